"""Symbolic words: an operation on one gives the WebAssembly text that computes the result."""

import operator
from collections.abc import Callable
from typing import Any

from lc3hw.isa import WORD
from lc3hw.sim.model.word import Operation, Word, WordOperators

ALL_BITS = -1
MAX_CASE_COUNT = 256  #: for indexing a Python list with a symbolic value

#: Instructions whose low 16 bits depend only on the low 16 bits of their operands
_MODULAR = {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.or_: "or",
    operator.xor: "xor",
    operator.and_: "and",
}
_EXACT = {
    operator.floordiv: "div_u",
    operator.mod: "rem_u",
    operator.eq: "eq",
    operator.ne: "ne",
    operator.lt: "lt_u",
    operator.le: "le_u",
}


class WasmValue(WordOperators):
    """An unsigned 32-bit expression.

    `low_half_wat` is a cheaper one that agrees with it in the low 16 bits. Sums are made of those,
    so a word is masked only where its upper bits would show.
    """

    __slots__ = ("choose_case", "low_half_wat", "possible_bits", "wat")

    def __init__(
        self,
        choose_case: Callable[[WasmValue, int], int],
        wat: str,
        possible_bits: int = ALL_BITS,
        low_half_wat: str = "",
    ) -> None:
        self.choose_case = choose_case  #: returns which of a number of cases this path takes
        self.wat = wat
        self.possible_bits = possible_bits  #: ones in every bit that may be set
        self.low_half_wat = low_half_wat or wat

    def __bool__(self) -> bool:
        return bool(self.choose_case(self, 2))

    def __index__(self) -> int:
        if not 0 <= self.possible_bits < MAX_CASE_COUNT:
            raise TypeError(f"a word used as an index must be masked to below {MAX_CASE_COUNT}")
        return self.choose_case(self, self.possible_bits + 1)

    def apply(self, operation: Operation, left: Any, right: Any) -> Any:
        other = right if left is self else left
        if not isinstance(other, int | WasmValue):
            return NotImplemented  # it wraps values of this class
        if operation is operator.and_:
            return self._apply_and(other)
        if operation in (operator.lshift, operator.rshift):
            return self._apply_shift(operation, left, right)
        if name := _MODULAR.get(operation):
            if name != "mul" and (_is_zero(right) or name != "sub" and _is_zero(left)):
                return self
            is_bitwise = name in ("or", "xor")
            bits = get_possible_bits(left) | get_possible_bits(right) if is_bitwise else ALL_BITS
            return self._create_modular(name, left, right, bits)
        name = _EXACT[operation]
        bits = _fill_low_bits(get_possible_bits(left)) if name in ("div_u", "rem_u") else 1
        return WasmValue(self.choose_case, f"(i32.{name} {get_wat(left)} {get_wat(right)})", bits)

    def _apply_and(self, other: Any) -> Any:
        bits = self.possible_bits & get_possible_bits(other)
        if not bits:
            return 0
        if isinstance(other, int):
            if bits == self.possible_bits:
                return self
            if 0 <= other <= WORD:
                wat = f"(i32.and {self.low_half_wat} (i32.const {other:d}))"
                low_half_wat = self.low_half_wat if other == WORD else wat
                return WasmValue(self.choose_case, wat, bits, low_half_wat)
        return self._create_modular("and", self, other, bits)

    def _apply_shift(self, operation: Operation, left: Any, amount: Any) -> Any:
        is_left, bits = operation is operator.lshift, get_possible_bits(left)
        if isinstance(amount, int):
            if not 0 < amount < 32:
                return 0 if amount else left
            if is_left:
                return self._create_modular("shl", left, amount, bits << amount)
            bits >>= amount
        else:
            bits = ALL_BITS if is_left else _fill_low_bits(bits)
        wat = f"(i32.{'shl' if is_left else 'shr_u'} {get_wat(left)} {get_wat(amount)})"
        if not 0 <= get_possible_bits(amount) < 32:  # WebAssembly takes the amount modulo 32
            wat = f"(select {wat} (i32.const 0) {get_wat(amount < 32)})"
        return WasmValue(self.choose_case, wat, bits)

    def _create_modular(self, name: str, left: Any, right: Any, bits: int) -> WasmValue:
        wat = f"(i32.{name} {get_wat(left)} {get_wat(right)})"
        low_half_wat = f"(i32.{name} {get_low_half_wat(left)} {get_low_half_wat(right)})"
        return WasmValue(self.choose_case, wat, bits, low_half_wat)


def _is_zero(value: Word) -> bool:
    return isinstance(value, int) and value == 0


def _fill_low_bits(bits: int) -> int:
    """Return the possible bits of any number that is no greater than `bits`."""
    return ALL_BITS if bits < 0 else (1 << bits.bit_length()) - 1


def get_possible_bits(value: Word) -> int:
    return value.possible_bits if isinstance(value, WasmValue) else int(value)


def get_wat(value: Word) -> str:
    return value.wat if isinstance(value, WasmValue) else f"(i32.const {int(value)})"


def get_low_half_wat(value: Word) -> str:
    if isinstance(value, WasmValue):
        return value.low_half_wat
    return f"(i32.const {(int(value) & WORD ^ 0x8000) - 0x8000})"  # small negatives encode shorter
