"""Amaranth values as Verilog expressions.

Every expression is unsigned and exactly as wide as its context. So Verilog's rules of implicit
extension never apply, and a linter finds no mismatch of widths.
"""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from amaranth import Cat, Const, Mux, Signal, Value
from amaranth.hdl import _ast

from lc3hw.errors import Error
from lc3hw.sim.backends.verilog_writer.drivers import Branch, merge_cases

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
REDUCTIONS = {"b": "|", "r|": "|", "r&": "&", "r^": "^"}
MAX_DECIMAL_WIDTH = 6  #: a wider literal above 9 is hexadecimal


class Expression(NamedTuple):
    text: str
    operator: str = ""  #: the outermost, or "{" for a concatenation
    constant: int | None = None

    @property
    def operand(self) -> str:
        return self.text if self.operator in ("", "{", "~") else f"({self.text})"


class Scope(Protocol):
    """What an expression needs of the module that it is in."""

    def get_name(self, signal: Signal) -> str: ...
    def add_wire(self, width: int, text: str) -> str: ...
    def declare_constant(self, signal: Signal, value: int) -> str | None: ...


def create_literal(value: int, width: int) -> Expression:
    value &= (1 << width) - 1
    if width == 1:
        return Expression(f"1'b{value}", constant=value)
    is_decimal = width <= MAX_DECIMAL_WIDTH or value < 10
    digits = f"d{value}" if is_decimal else f"h{value:0{(width + 3) // 4}X}"
    return Expression(f"{width}'{digits}", constant=value)


def format_slice(name: str, total_width: int, offset: int, width: int) -> str:
    if width == total_width:
        return name
    return f"{name}[{offset}]" if width == 1 else f"{name}[{offset + width - 1}:{offset}]"


def _concatenate(parts: Sequence[Expression]) -> Expression:
    """`parts` starts with the least significant."""
    texts = [part.text[1:-1] if part.operator == "{" else part.text for part in reversed(parts)]
    return parts[0] if len(parts) == 1 else Expression("{" + ", ".join(texts) + "}", "{")


def _apply_binary(symbol: str, left: Expression, right: Expression) -> Expression:
    is_chain = left.operator == symbol and symbol in ("&", "|", "^", "+")
    return Expression(f"{left.text if is_chain else left.operand} {symbol} {right.operand}", symbol)


def _apply_bitwise(symbol: str, left: Expression, right: Expression, width: int) -> Expression:
    identity = (1 << width) - 1 if symbol == "&" else 0
    if left.constant is not None and right.constant is not None:
        return create_literal(BITWISE[symbol](left.constant, right.constant), width)
    for constant, other in (left, right), (right, left):
        if constant.constant == identity:
            return other
        if constant.constant == 0 or (symbol == "|" and constant.constant == (1 << width) - 1):
            return constant
    return _apply_binary(symbol, left, right)


def _apply_unary(symbol: str, inner: Expression, kind: str = "unary") -> Expression:
    return Expression(
        symbol + (f"({inner.text})" if inner.operator == "~" else inner.operand), kind
    )


def _get_range(value: Value, expression: Expression) -> tuple[int, int]:
    """Return the least and the greatest number that `value` can be."""
    if expression.constant is not None:
        return (Const(expression.constant, value.shape()).value,) * 2
    low = -(1 << len(value) - 1) if value.shape().signed else 0
    return low, low + (1 << len(value)) - 1


class ExpressionWriter:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        # These are keyed by the id of a value, and hold the value so that its id stays in use.
        self._cache: dict[tuple[int, int, int], tuple[Value, Expression]] = {}
        self._wires: dict[int, tuple[Value, str]] = {}

    def convert(self, value: Any, width: int | None = None, offset: int = 0) -> Expression:
        """Return `width` bits of `value` from `offset` up, extended as its shape requires."""
        key = id(value), max(len(value), 1) if width is None else width, offset
        if key not in self._cache:
            self._cache[key] = value, self._convert_extended(value, *key[1:])
        return self._cache[key][1]

    def _convert_extended(self, value: Any, width: int, offset: int) -> Expression:
        length = len(value)
        if isinstance(value, Const) or not length:
            return create_literal((value.value if length else 0) >> offset, width)
        inner_width = max(min(width, length - offset), 0)
        parts = [self._convert_bits(value, inner_width, offset)] if inner_width else []
        if count := width - inner_width:
            if not value.shape().signed:
                parts.append(create_literal(0, count))
            else:
                sign = self._convert_bits(value, 1, length - 1)
                parts.append(sign if count == 1 else Expression(f"{{{count}{{{sign.text}}}}}"))
        return _concatenate(parts)

    def convert_branches(
        self, branches: Iterable[Branch], width: int
    ) -> list[tuple[Expression | None, Expression]]:
        """Return the condition and value of each reachable branch. None always holds."""
        converted: list[tuple[Expression | None, Expression]] = []
        for conditions, value, offset in branches:
            condition = create_literal(1, 1)
            for term in conditions:
                condition = _apply_bitwise("&", condition, self.convert(term), 1)
            if condition.constant == 0:
                continue
            result = self.convert(value, width, offset)
            if converted and converted[-1][1] == result:  # neighbours share one branch
                condition = _apply_bitwise("|", converted.pop()[0] or condition, condition, 1)
            if condition.constant == 1:
                return [*converted, (None, result)]
            converted.append((condition, result))
        return converted

    def convert_choice(self, branches: Sequence[Branch], width: int) -> Expression:
        """Return a chain of `?:` for `branches`, of which the last has no condition."""
        *choices, (_, default) = self.convert_branches(branches, width)
        match choices:
            case [(Expression() as condition, value)] if width == 1 and default.constant == 0:
                return _apply_bitwise("&", condition, value, 1)
        text = "".join(
            f"{condition.operand if condition.operator == '?' else condition.text} ? "
            f"{value.operand if value.operator == '?' else value.text} : "
            for condition, value in choices
            if condition
        )
        return Expression(text + default.text, "?") if choices else default

    def _convert_bits(self, value: Any, width: int, offset: int) -> Expression:
        """As `convert`, for bits that `value` has."""
        match value:
            case Signal():
                return Expression(
                    format_slice(self.scope.get_name(value), len(value), offset, width)
                )
            case _ast.Slice():
                return self.convert(value.value, width, offset + value.start)
            case _ast.Concat():
                parts = []
                for part in value.parts:
                    start, stop = max(offset, 0), min(offset + width, len(part))
                    parts += [self.convert(part, stop - start, start)] if start < stop else []
                    offset -= len(part)
                return _concatenate(parts)
            case _ast.Part():
                amount = value.offset if value.stride == 1 else value.offset * value.stride
                return self.convert(value.value >> amount, width, offset)
            case _ast.SwitchValue(cases=[([zeros], low), (None, high)]) if set(zeros) == {"0"}:
                branches = [Branch((value.test.bool(),), high, offset), Branch((), low, offset)]
                return self.convert_choice(branches, width)
            case _ast.SwitchValue():
                cases = [(patterns, [Branch((), item, offset)]) for patterns, item in value.cases]
                branches = [*merge_cases(value.test, cases), Branch((), Const(0))]
                return self.convert_choice(branches, width)
            case _ast.Operator(operands=[inner]):
                return self._convert_unary(value, inner, width, offset)
            case _ast.Operator(operands=[left, right]):
                return self._convert_binary(value, left, right, width, offset)
        raise Error(f"cannot export an Amaranth {type(value).__name__} as Verilog")

    def _convert_unary(self, value: Any, inner: Value, width: int, offset: int) -> Expression:
        symbol = value.operator
        if symbol in ("u", "s"):
            return self.convert(inner, width, offset)
        if symbol == "-":
            if offset:
                return self._select_from_wire(value, width, offset)
            return _apply_unary("-", self.convert(inner, width))
        if symbol == "~":
            operand = self.convert(inner, width, offset)
            if operand.constant is not None:
                return create_literal(~operand.constant, width)
            return _apply_unary("~", operand, "~")
        if len(inner) <= 1:
            return self.convert(inner) if len(inner) else create_literal(symbol == "r&", 1)
        return _apply_unary(REDUCTIONS[symbol], self.convert(inner))

    def _convert_binary(
        self, value: Any, left: Any, right: Any, width: int, offset: int
    ) -> Expression:
        symbol, is_signed = value.operator, left.shape().signed or right.shape().signed
        if symbol in COMPARISONS:
            return self._convert_comparison(symbol, left, right)
        if symbol in BITWISE:
            first, second = (self.convert(item, width, offset) for item in (left, right))
            return _apply_bitwise(symbol, first, second, width)
        if symbol == ">>" and isinstance(right, Const):
            return self.convert(left, width, offset + right.value)
        if symbol == "<<" and isinstance(right, Const):
            shifted = Cat(Const(0, right.value), left)
            return self.convert(shifted.as_signed() if is_signed else shifted, width, offset)
        if symbol in ("//", "%") and is_signed:  # Verilog rounds toward zero, and Amaranth down
            quotient, is_inexact = abs(left) // abs(right), abs(left) % abs(right) != 0
            floor = Mux((left < 0) ^ (right < 0), -(quotient + is_inexact), quotient)
            result = floor if symbol == "//" else Mux(right, left - right * floor, 0)
            return self.convert(result, width, offset)
        # Verilog selects bits only from a name. These operators' low bits need no higher ones.
        if offset or (width < len(value) and symbol not in ("+", "-", "*", "<<")):
            return self._select_from_wire(value, width, offset)
        if symbol in ("//", "%"):
            size = max(len(left), len(right))
            dividend, divisor = self.convert(left, size), self.convert(right, size)
            division = _apply_binary(symbol[0], dividend, divisor).text
            text = f"{self.convert(right.bool()).operand} ? {division} : {size}'d0"
            return Expression(format_slice(self.scope.add_wire(size, text), size, 0, width))
        first = self.convert(left, width)
        second = self.convert(right, None if symbol in ("<<", ">>") else width)
        if symbol == ">>" and is_signed:
            return Expression(f"$unsigned($signed({first.text}) >>> {second.operand})")
        return _apply_binary(symbol, first, second)

    def _convert_comparison(self, symbol: str, left: Any, right: Any) -> Expression:
        compare = COMPARISONS[symbol]
        (a, b), (c, d) = (_get_range(item, self.convert(item)) for item in (left, right))
        results = {compare(a, d), compare(b, c)}
        # A linter rejects a comparison that the operands' ranges decide.
        if len(results) == 1 and (symbol not in ("==", "!=") or b < c or d < a or a == b == c == d):
            return create_literal(results.pop(), 1)
        common = (left | right).shape()
        first, second = self.convert(left, common.width), self.convert(right, common.width)
        if symbol not in ("==", "!=") and common.signed:
            return Expression(f"$signed({first.text}) {symbol} $signed({second.text})", symbol)
        if isinstance(left, _ast.Slice) and len(left) == len(left.value):
            left = left.value
        if isinstance(left, Signal) and len(left) == common.width and second.constant is not None:
            second = Expression(self.scope.declare_constant(left, second.constant) or second.text)
        return _apply_binary(symbol, first, second)

    def _select_from_wire(self, value: Value, width: int, offset: int) -> Expression:
        if id(value) not in self._wires:
            text = self.convert(value).text
            self._wires[id(value)] = value, self.scope.add_wire(len(value), text)
        return Expression(format_slice(self._wires[id(value)][1], len(value), offset, width))
