"""Verilog expressions over a netlist's hierarchical names, as a core file has them."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from lc3hw.errors import Error
from lc3hw.sim.backends.netlist.circuit import Bits, create_constant
from lc3hw.sim.backends.netlist.operators import add_comparison
from lc3hw.sim.backends.verilog.cells import UnsupportedCellError, resize_bits
from lc3hw.sim.backends.verilog.declarations import LITERAL, Declarations, parse_literal
from lc3hw.sim.backends.verilog.reader import Phase

#: Binary operators, from the lowest precedence up
PRECEDENCE = (
    *(("||",), ("&&",), ("|",), ("^",), ("&",)),
    *(("==", "!="), ("<", ">", "<=", ">="), ("+", "-")),
)
NODE_OPS = {"||": "or", "&&": "and", "|": "or", "^": "xor", "&": "and", "+": "add", "-": "sub"}
MAX_EXPRESSION_LENGTH = 2000
MAX_LITERAL_WIDTH = 1024
_NAME = r"`?[A-Za-z_][\w$]*(?:::\w+|(?:\[\d+\])?\.[A-Za-z_][\w$]*)*"
_TOKEN = re.compile(rf"{LITERAL}|{_NAME}|\|\||&&|[=!<>]=|\S")


def describe_unknown_name(kind: str, name: str, names: Iterable[str]) -> str:
    """Return an error message with "did you mean", which also finds `name` at another level."""
    names, leaf = sorted(names, key=lambda name: (name.count("."), name)), name.rpartition(".")[2]
    by_lower_case = {other.lower(): other for other in reversed(names)}
    matches = [other for other in names if other.rpartition(".")[2].lower() == leaf.lower()]
    matches += map(by_lower_case.__getitem__, get_close_matches(name.lower(), by_lower_case))
    choices = " or ".join(f"`{match}`" for match in list(dict.fromkeys(matches))[:3])
    if not choices and 0 < len(names) <= 20:
        return f"there is no {kind} `{name}`; the choices are {', '.join(names)}"
    return f"there is no {kind} `{name}`" + (f"; did you mean {choices}?" if choices else "")


class ExpressionParser:
    """Builds the logic of an expression. Operands are unsigned, and as wide as the wider one."""

    def __init__(self, phase: Phase, declarations: Declarations) -> None:
        self.phase, self.declarations = phase, declarations
        self.circuit, self.module = phase.netlist.circuit, phase.netlist.module
        self._tokens: list[str] = []

    def parse_expression(self, text: str) -> Bits:
        if len(text) > MAX_EXPRESSION_LENGTH:
            raise Error(f"an expression may have at most {MAX_EXPRESSION_LENGTH:,} characters")
        outer_tokens, self._tokens = self._tokens, ["", *reversed(_TOKEN.findall(text))]
        try:
            bits = self._parse_binary()
            self._expect("")
        except UnsupportedCellError as error:
            raise Error(f"{error} is not supported") from None
        finally:
            self._tokens = outer_tokens  # evaluating a signal may parse another expression
        return bits

    def _accept(self, *options: str) -> str | None:
        return self._tokens.pop() if self._tokens[-1] in options else None

    def _expect(self, token: str) -> None:
        if self._accept(token) is None:
            raise self._create_syntax_error(f"`{token}`" if token else "an operator")

    def _create_syntax_error(self, expected: str) -> Error:
        actual = f"`{self._tokens[-1]}`" if self._tokens[-1] else "the end of the expression"
        return Error(f"expected {expected}, not {actual}")

    def _parse_binary(self, level: int = 0) -> Bits:
        if level == len(PRECEDENCE):
            return self._parse_unary()
        left = self._parse_binary(level + 1)
        while operator := self._accept(*PRECEDENCE[level]):
            left = self._apply_operator(operator, left, self._parse_binary(level + 1))
        return left

    def _apply_operator(self, operator: str, a: Bits, b: Bits) -> Bits:
        circuit = self.circuit
        if operator in ("||", "&&"):
            a, b = circuit.add_is_nonzero(a), circuit.add_is_nonzero(b)
        a, b = (resize_bits(bits, max(len(a), len(b))) for bits in (a, b))
        if operator in NODE_OPS:
            return circuit.add_binary(NODE_OPS[operator], a, b)
        if operator in ("==", "!="):
            is_equal = circuit.add_binary("eq", a, b)
            return is_equal if operator == "==" else circuit.add_not(is_equal)
        return add_comparison(circuit, operator, a, b, is_signed=False)

    def _parse_unary(self) -> Bits:
        if self._accept("!"):
            return self.circuit.add_not(self.circuit.add_is_nonzero(self._parse_unary()))
        if self._accept("~"):
            return self.circuit.add_not(self._parse_unary())
        if self._accept("("):
            bits = self._parse_binary()
            self._expect(")")
            return bits
        if self._accept("{"):
            bits = self._parse_binary()
            while self._accept(","):
                bits = self._parse_binary() + bits
            self._expect("}")
            return bits
        if re.fullmatch(_NAME, self._tokens[-1]):
            return self._parse_name(self._tokens.pop())
        return self._create_literal(*self._parse_number("a name or a number"))

    def _parse_number(self, expected: str) -> tuple[int, int | None]:
        literal = parse_literal(self._tokens[-1])
        if not literal or (literal[1] or 0) > MAX_LITERAL_WIDTH:
            raise self._create_syntax_error(expected)
        self._tokens.pop()
        return literal

    def _create_literal(self, value: int, width: int | None = None) -> Bits:
        return create_constant(value, width or value.bit_length() or 1)

    def _parse_name(self, name: str) -> Bits:
        module = self.module
        if name not in module.signals and name not in module.arrays:
            name = name.removeprefix(f"{module.name}.")
        if name in module.signals:
            nets, offset, is_ascending, _ = module.signals[name]
            return self._parse_select(name, self.phase.get_bits(nets), offset, is_ascending)
        if name in module.arrays or any(other.startswith(f"{name}[") for other in module.signals):
            if not self._accept("["):
                raise Error(f"`{name}` is an array: give an index, as in `{name}[0]`")
            index, _ = self._parse_number("an index")
            self._expect("]")
            return self._parse_select(name, self.get_array_word(name, index), 0, False)
        constants = self.declarations.constants
        if (constant := re.split(r"::|[.`]", name)[-1]) in constants:
            return self._create_literal(constants[constant])
        raise Error(describe_unknown_name("signal", name, [*self.get_names(), *constants]))

    def get_names(self) -> set[str]:
        return {
            re.sub(r"\[\d+\]$", "", name) for name in (*self.module.signals, *self.module.arrays)
        }

    def get_array_word(self, name: str, index: int) -> Bits:
        """Return a word of an array, which Yosys may have turned into a signal for each word."""
        if signal := self.module.signals.get(f"{name}[{index}]"):
            return self.phase.get_bits(signal.nets)
        cell = self.module.arrays.get(name)
        if not cell or not 0 <= index - cell.get_parameter("OFFSET") < cell.get_parameter("SIZE"):
            raise Error(f"`{name}` has no word {index}")
        address = create_constant(index, cell.get_parameter("ABITS"))
        return self.phase.netlist.read_array(cell, address, self.phase)

    def _parse_select(self, name: str, bits: Bits, offset: int, is_ascending: bool) -> Bits:
        if not self._accept("["):
            return bits
        first = last = self._parse_number("an index")[0]
        if self._accept(":"):
            last = self._parse_number("an index")[0]
        self._expect("]")
        if len(bits) == 8 * 16 and first == last < 8:  # a register file in one vector
            index = 7 - first if self.declarations.is_ascending_array(name) else first
            return self._parse_select(name, bits[16 * index : 16 * index + 16], 0, False)
        positions = [index - offset for index in (first, last)]
        if not all(0 <= position < len(bits) for position in positions):
            raise Error(f"`{name}` has only the bits {offset} to {offset + len(bits) - 1}")
        low, high = sorted(len(bits) - 1 - p if is_ascending else p for p in positions)
        return bits[low : high + 1]
