"""Resolves the names and expressions of a core file in its netlist."""

from collections.abc import Callable

from lc3hw.errors import Error
from lc3hw.sim.backends.netlist.circuit import ONE, ZERO, Bits, create_constant
from lc3hw.sim.backends.verilog.cells import resize_bits
from lc3hw.sim.backends.verilog.declarations import Declarations
from lc3hw.sim.backends.verilog.expressions import ExpressionParser, describe_unknown_name
from lc3hw.sim.backends.verilog.module import FlatModule
from lc3hw.sim.backends.verilog.reader import Clocking, Phase, VerilogNetlist
from lc3hw.sim.engines.core.core_file import CoreFile
from lc3hw.toml import prefix_errors


class CorePorts:
    """Each `key` is the name of a setting, for errors."""

    def __init__(self, core: CoreFile, module: FlatModule, declarations: Declarations) -> None:
        self.core, self.module, self.declarations = core, module, declarations
        self._keys_by_input: dict[str, str] = {}
        clock, is_inverted = self._claim_input("clock", core.clock, 1)
        if is_inverted:
            raise Error(
                f"{core.path}: `clock`: give the name alone; both of its edges are simulated"
            )
        reset, is_inverted = (
            self._find_input("reset", core.reset, 1) if core.reset else (None, False)
        )
        clocking = Clocking(clock, reset, int(not is_inverted), core.allow_latches)
        self.netlist = VerilogNetlist(module, clocking)
        self.default_inputs: list[str] = []  #: that the core file does not mention

    def _find_input(self, key: str, text: str, width: int | None) -> tuple[str, bool]:
        """Return the name of an input, and whether it is active low."""
        name, directions = text.lstrip("!~ "), self.module.directions
        with prefix_errors(f"{self.core.path}: `{key}`"):
            if directions.get(name) == "output":
                raise Error(f"`{name}` is an output of `{self.core.top}`, but lc3hw drives this")
            if name not in directions:
                inputs = (name for name in directions if directions[name] != "output")
                raise Error(describe_unknown_name("input", name, inputs))
            if name in self._keys_by_input:
                raise Error(f"`{name}` is already given as `{self._keys_by_input[name]}`")
            _check_width(name, len(self.module.signals[name].nets), width)
        return name, name != text

    def _claim_input(self, key: str, text: str, width: int | None) -> tuple[str, bool]:
        name, is_inverted = self._find_input(key, text, width)
        self._keys_by_input[name] = key
        return name, is_inverted

    def drive_input(
        self, key: str, text: str, width: int | None, value: Bits | Callable[[Phase], Bits]
    ) -> None:
        name, is_inverted = self._claim_input(key, text, width)

        def get_value(phase: Phase) -> Bits:
            bits = value(phase) if callable(value) else value
            return self.netlist.circuit.add_not(bits) if is_inverted else bits

        self.netlist.drive_input(name, get_value)

    def tie_remaining_inputs(self) -> None:
        for name, value in self.core.inputs.items():
            self.drive_input("inputs", name, None, create_constant(value, 64))
            if value >> (width := len(self.module.signals[name].nets)):
                raise Error(
                    f"{self.core.path}: `inputs`: {value} does not fit the {width}-bit `{name}`"
                )
        for name, direction in self.module.directions.items():
            if direction == "input" and name not in self._keys_by_input:
                self.default_inputs.append(name)
                self.drive_input("inputs", name, None, ZERO)

    def get_value(self, key: str, text: str, phase: Phase, width: int | None = None) -> Bits:
        """Return the value of an expression, which must have `width` bits if that is given."""
        with prefix_errors(f"{self.core.path}: `{key}`"):
            bits = ExpressionParser(phase, self.declarations).parse_expression(text)
            _check_width(text, len(bits), width)
        return bits

    def get_condition(self, key: str, text: str | None, phase: Phase) -> Bits:
        """Return whether an expression is nonzero. One that is not given is true."""
        return (
            self.netlist.circuit.add_is_nonzero(self.get_value(key, text, phase)) if text else ONE
        )

    def get_address(self, key: str, text: str, phase: Phase) -> Bits:
        """Return 16 bits. A narrower address repeats the block of memory that `start` is in."""
        bits = self.get_value(key, text, phase)
        return resize_bits(bits + create_constant(self.core.start, 16)[len(bits) :], 16)


def _check_width(name: str, width: int, expected: int | None) -> None:
    if expected not in (None, width):
        raise Error(f"`{name}` has {width} bit{'s' * (width != 1)}, but this needs {expected}")
