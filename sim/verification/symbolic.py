"""Solver terms that behave as Python integers. `execution` runs ordinary code on them."""

import operator
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING

import z3

from lc3hw.sim.model.word import Operation, Word, WordOperators
from lc3hw.sim.verification.solver import Term, create_product

if TYPE_CHECKING:
    from lc3hw.sim.verification.execution import SymbolicExecution

MAX_SHIFT = 64  #: any longer left shift has the same low 64 bits
COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le)
DIVISIONS = (operator.floordiv, operator.mod)
SHIFTS = (operator.lshift, operator.rshift)
#: A context variable, because an operator or a truth test can take no further argument.
CURRENT_EXECUTION: ContextVar[SymbolicExecution] = ContextVar("current_execution")


class Number(WordOperators):
    """A signed bit vector that widens rather than overflow. Its bounds determine its width."""

    #: For a difference, its operands. For a product with a flag, the flag and the other factor.
    difference: tuple[Number, Number] | None = None
    gated: tuple[Number, Number] | None = None

    def __init__(self, term: Term, minimum: int, maximum: int) -> None:
        self.minimum, self.maximum = minimum, maximum
        self.width = get_signed_width(minimum, maximum)
        self.term = resize_term(term, self.width)

    @classmethod
    def convert(cls, value: Word) -> Number:
        if isinstance(value, cls):
            return value
        number = int(value)
        return cls(z3.BitVecVal(number, get_signed_width(number)), number, number)

    @classmethod
    def convert_unsigned(cls, term: Term) -> Number:
        return cls(z3.ZeroExt(1, term), 0, (1 << term.size()) - 1)

    @cached_property
    def is_nonzero(self) -> Term:
        return z3.simplify(self.term != 0)

    def get_low_bits(self, width: int) -> Term:
        """Return the low `width` bits, in two's complement."""
        if self.minimum >= 0 and width >= self.width > 1:  # shows the solver that the rest is 0
            return z3.ZeroExt(width - self.width + 1, resize_term(self.term, self.width - 1))
        return resize_term(self.term, width)

    def apply(self, operation: Operation, left: Word, right: Word) -> Word:
        execution = CURRENT_EXECUTION.get(None)
        return (execution.apply if execution else compute_operation)(operation, left, right)

    def __bool__(self) -> bool:
        return CURRENT_EXECUTION.get().decide_truth(self)

    def __index__(self) -> int:
        value = sum(bool(self & 1 << bit) << bit for bit in range(self.width))
        return value - (value >> self.width - 1 << self.width)


def get_signed_width(*values: int) -> int:
    return max(max(value, ~value).bit_length() for value in values) + 1


def resize_term(term: Term, width: int) -> Term:
    extension_count = width - term.size()
    if extension_count < 0:
        return z3.Extract(width - 1, 0, term)
    return z3.SignExt(extension_count, term) if extension_count else term


def get_bounds(value: Word) -> tuple[int, int]:
    return (value.minimum, value.maximum) if isinstance(value, Number) else (int(value), int(value))


def compute_bounds(operation: Operation, a: Number, b: Number) -> tuple[int, int]:
    """Return bounds on `operation(a, b)`."""
    unsigned_maxima = [number.maximum for number in (a, b) if number.minimum >= 0]
    if operation is operator.and_ and unsigned_maxima:
        return 0, min(unsigned_maxima)
    if operation in (operator.and_, operator.or_, operator.xor, *DIVISIONS):
        limit = 1 << max(a.width, b.width) - 1
        if len(unsigned_maxima) == 2:
            return 0, limit - 1
        return -limit, limit if operation is operator.floordiv else limit - 1
    if operation is operator.mul and len(unsigned_maxima) == 2:  # as wide as PRODUCT can make it
        return 0, (1 << a.maximum.bit_length() + b.maximum.bit_length()) - 1
    corners = [operation(x, y) for x in get_bounds(a) for y in get_bounds(b)]
    return min(corners), max(corners)


def compute_operation(operation: Operation, left: Word, right: Word) -> Word:
    """Return what Python's integers give, unless they would raise an exception."""
    a, b = Number.convert(left), Number.convert(right)
    if operation in COMPARISONS:
        width = max(a.width, b.width)
        is_true = operation(a.get_low_bits(width), b.get_low_bits(width))
        return Number(z3.If(is_true, z3.BitVecVal(1, 2), z3.BitVecVal(0, 2)), 0, 1)
    if operation in SHIFTS:
        b = limit_shift_amount(b, MAX_SHIFT if operation is operator.lshift else a.width)
    if operation is operator.mul:
        for flag, other in (a, b), (b, a):
            if get_bounds(flag) == (0, 1):
                result = compute_mux(flag, other, 0)
                result.gated = flag, other
                return result
    if operation is operator.add and b.gated:
        flag, addend = b.gated
        if addend.difference and addend.difference[1] is a:  # `a + flag * (other - a)` selects
            return compute_mux(flag, addend.difference[0], a)
    minimum, maximum = compute_bounds(operation, a, b)
    width = max(a.width, b.width, get_signed_width(minimum, maximum))
    x, y = a.get_low_bits(width), b.get_low_bits(width)
    if operation is operator.floordiv:  # z3's `/` truncates, but its `%` is Python's
        x, y = z3.SignExt(1, x), z3.SignExt(1, y)
        term = (x if minimum == 0 else x - x % y) / y
    else:
        term = create_product(x, y) if operation is operator.mul else operation(x, y)
    result = Number(term, minimum, maximum)
    result.difference = (a, b) if operation is operator.sub else None
    return result


def limit_shift_amount(amount: Number, limit: int) -> Number:
    minimum, maximum = (min(max(bound, 0), limit) for bound in get_bounds(amount))
    if amount.maximum > limit:
        amount = compute_mux(compute_operation(operator.lt, limit, amount), limit, amount)
    return Number(amount.term, minimum, maximum)


def compute_mux(condition: Word, if_true: Word, if_false: Word) -> Number:
    bounds = (*get_bounds(if_true), *get_bounds(if_false))
    width = get_signed_width(*bounds)
    terms = (Number.convert(value).get_low_bits(width) for value in (if_true, if_false))
    return Number(z3.If(Number.convert(condition).is_nonzero, *terms), min(bounds), max(bounds))


def compute_range_violation(value: Word, width: int) -> Word:
    """Return a word that is 0 only if `value` is an unsigned number of `width` bits."""
    minimum, maximum = get_bounds(value)
    is_in_range = minimum >= 0 and not maximum >> width
    return 0 if is_in_range else compute_operation(operator.rshift, value, width)
