"""Words that carry a tag, and how each operator propagates uninitialised bits.

The value and the tag are `Word`s of some back end, so the same code runs in Python and is traced
into WebAssembly. Past the test for an uninitialised operand, it has no branches.

A word with a *factor* is that multiple of its origin's value plus a known amount. That is how
subtracting a register from itself is seen to clear it. The tag holds the factor plus FACTOR_ZERO,
or 0 if there is none.
"""

import operator
from typing import Any, Protocol

from lc3hw.isa import WORD, N, P, Z
from lc3hw.sim.engines.strict.shadow import (
    FACTOR_SHIFT,
    FACTOR_ZERO,
    FROM_REGISTER,
    IS_CODES,
    NOT_LOADED,
    NOT_USED,
    Violation,
)
from lc3hw.sim.model.abstract_machine import AbstractMachine
from lc3hw.sim.model.word import Operation, WordOperators

LOCATION_BITS = WORD | FROM_REGISTER
BITWISE_OPERATIONS = (operator.and_, operator.or_, operator.xor, operator.rshift)


class TaintContext(Protocol):
    inner: AbstractMachine
    address: Any  #: of the instruction

    def check(self, violation: Violation, condition: Any, *details: Any) -> None: ...


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`condition` is 0 or 1."""
    return if_false + condition * (if_true - if_false)


class TaggedWord(WordOperators):
    __slots__ = ("context", "is_tested", "is_wide", "origin", "source", "taint", "value")

    def __init__(self, context: TaintContext, value: Any, taint: Any = 0, origin: Any = 0) -> None:
        self.context = context
        self.value, self.taint, self.origin = value, taint, origin
        self.is_tested = False  #: it comes from an operand that was found to be uninitialised
        self.is_wide = False  #: it may have uninitialised bits above bit 15
        self.source: Any = 0  #: the address that it has just been loaded from, if any

    @property
    def bits(self) -> Any:
        return self.taint & WORD

    @property
    def factor(self) -> Any:
        return self.origin >> FACTOR_SHIFT

    def require_initialized(self, violation: Violation, mask: Any = WORD) -> Any:
        """Return the value, unless any of the bits in `mask` are uninitialised."""
        self.context.check(violation, self.taint & mask, self.taint, self.origin)
        return self.value

    def __bool__(self) -> bool:
        return bool(self.require_initialized(Violation.INSTRUCTION))

    def __index__(self) -> int:
        return operator.index(self.require_initialized(Violation.INSTRUCTION))

    def apply(self, operation: Operation, left: Any, right: Any) -> Any:
        m, other = self.context.inner, right if left is self else left
        if operation is operator.and_ and isinstance(other, int) and other == 0:
            return 0
        a, b = tag_word(self.context, left), tag_word(self.context, right)
        value = operation(a.value, b.value)
        if not (a.is_tested or b.is_tested or m.is_unlikely(a.bits | b.bits)):
            a.taint = b.taint = 0  # known from here on, so that a trace tests each word once
            return value
        a.is_tested = b.is_tested = True
        bits, factor = map(m.store_common, _propagate(operation, a, b))
        is_left = a.bits != 0
        origin = m.store_common(select(is_left, a.origin, b.origin))
        first_use = select(is_left, a.taint, b.taint) >> 16
        first_use = select((origin & (NOT_USED | NOT_LOADED)) != 0, self.context.address, first_use)
        is_tainted = m.store_common((bits != 0) & (factor != FACTOR_ZERO))
        origin = origin & LOCATION_BITS | factor << FACTOR_SHIFT
        parts = value, is_tainted * (bits | first_use << 16), is_tainted * origin
        result = TaggedWord(self.context, *map(m.store_common, parts))
        result.is_tested = True
        is_masked = operation is operator.and_ and not (a.is_wide and b.is_wide)
        result.is_wide = not is_masked and (
            operation not in BITWISE_OPERATIONS or a.is_wide or b.is_wide
        )
        return result


def tag_word(context: TaintContext, word: Any) -> TaggedWord:
    return word if isinstance(word, TaggedWord) else TaggedWord(context, word)


def _propagate(operation: Operation, a: TaggedWord, b: TaggedWord) -> tuple[Any, Any]:
    """Return the result's uninitialised bits and its factor."""
    left, right = a.value & WORD, b.value & WORD
    is_same = (left == right) & (a.taint == b.taint) & (a.origin == b.origin)
    is_all_ones = (a.bits == 0) & (left == WORD) | (b.bits == 0) & (right == WORD)
    single_factor = select(a.bits != 0, a.factor, b.factor)
    any_bits = WORD * ((a.bits | b.bits) != 0)
    match operation:
        case operator.add:
            bits = select(is_same, a.bits << 1 & WORD, _get_sum_bits(left, a.bits, right, b.bits))
            return bits, _get_sum_factor(a, b)
        case operator.sub:
            bits = _get_sum_bits(left, a.bits, -right & WORD, 0)
            return select(b.bits == 0, bits, WORD), (b.bits == 0) * a.factor
        case operator.and_:
            is_complement = ((left ^ right) == WORD) & (_get_sum_factor(a, b) == FACTOR_ZERO)
            bits = (a.bits | b.bits) & (left | a.bits) & (right | b.bits)
            return (is_complement ^ 1) * bits, (is_same | is_all_ones) * single_factor
        case operator.or_:
            return a.bits | b.bits, 0
        case operator.xor:
            return a.bits | b.bits, is_all_ones * (-single_factor & 0xFF)
        case operator.rshift if not a.is_wide:
            return select(b.bits == 0, a.bits >> b.value, WORD), 0
        case operator.lt | operator.le | operator.eq | operator.ne:
            return any_bits & 1, 0
    return any_bits, 0


def _get_sum_bits(left: Any, left_bits: Any, right: Any, right_bits: Any) -> Any:
    """A carry is uninitialised wherever the least and the greatest possible sum differ."""
    minimum = (left & ~left_bits) + (right & ~right_bits)
    maximum = (left | left_bits) + (right | right_bits)
    return (left_bits | right_bits | minimum ^ maximum) & WORD


def _get_sum_factor(a: TaggedWord, b: TaggedWord) -> Any:
    total = a.factor + b.factor
    is_related = (((a.origin ^ b.origin) & LOCATION_BITS) == 0) & (a.factor != 0) & (b.factor != 0)
    is_in_range = (total > FACTOR_ZERO) & (total < FACTOR_ZERO + 0x100)
    joint_factor = (is_related & is_in_range) * (total - FACTOR_ZERO)
    return select(a.bits == 0, b.factor, select(b.bits == 0, a.factor, joint_factor))


class TaggedCodes(TaggedWord):
    """The condition codes. Their tag is that of the result that set them, unless IS_CODES."""

    __slots__ = ("result",)

    result: Any

    def apply(self, operation: Operation, left: Any, right: Any) -> Any:
        codes: Any = self.value
        if self.context.inner.is_unlikely(self.bits):
            possible = self._get_possible_codes()
            bits = (possible != self.value) * possible
            origin = self.origin & (LOCATION_BITS | NOT_USED)
            codes = TaggedWord(self.context, self.value, self.taint & ~WORD | bits, origin)
            codes.is_tested = True
            if operation is operator.and_:  # a branch, which may go the same way in any case
                taken = bits & tag_word(self.context, right if left is self else left).value
                codes = codes.require_initialized(Violation.BRANCH, (taken != bits) * taken)
        return operation(codes if left is self else left, codes if right is self else right)

    def _get_possible_codes(self) -> Any:
        minimum, maximum = self.result & ~self.bits, self.result | self.bits
        is_positive = (minimum < 0x8000) & ((maximum & 0x7FFF) != 0)
        codes = N * (maximum >> 15) | Z * (minimum == 0) | P * is_positive
        return self.context.inner.store_common(
            select((self.origin & IS_CODES) != 0, self.bits, codes)
        )
