"""Runs ordinary code on `Number`s: once for each path, whose results are then merged."""

import operator
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import FrameType
from typing import Any, NamedTuple

import z3

from lc3hw.errors import Error
from lc3hw.extensions.errors import Origin, extension_files
from lc3hw.sim.model.word import Operation, Word
from lc3hw.sim.verification import symbolic
from lc3hw.sim.verification.limits import MAX_SEMANTICS_PATH_COUNT, MAX_SEMANTICS_PATH_DEPTH
from lc3hw.sim.verification.solver import Term
from lc3hw.sim.verification.symbolic import CURRENT_EXECUTION, Number

NATIVE_BITS = 32  #: the width that native code computes in

# The claims of a `Violation`
UNMASKED_OPERAND = "the semantics use a negative or over 32-bit value where it must be masked"
ZERO_DIVISOR = "the semantics divide by 0"
NEGATIVE_SHIFT = "the semantics shift by a negative amount"


class Violation(NamedTuple):
    claim: str
    origin: Origin | None  #: the line of an extension that was running


class DecisionTrace:
    """One path: the result of each truth test of a `Number`."""

    def __init__(self, decisions: Sequence[bool], path_number: int) -> None:
        self.decisions = list(decisions)
        self.path_number = path_number
        self.tested_numbers: list[Number] = []
        self.decision_by_id: dict[int, bool] = {}
        self.violations: dict[Violation, Word] = {}  #: each has occurred if its word is not 0

    def decide_truth(self, number: Number) -> bool:
        condition = number.is_nonzero
        if z3.is_true(condition) or z3.is_false(condition):
            return z3.is_true(condition)
        if (key := condition.get_id()) not in self.decision_by_id:
            depth = len(self.tested_numbers)
            if depth >= MAX_SEMANTICS_PATH_DEPTH or self.path_number > MAX_SEMANTICS_PATH_COUNT:
                raise Error(
                    f"the proof allows the semantics {MAX_SEMANTICS_PATH_COUNT:,} paths of "
                    f"{MAX_SEMANTICS_PATH_DEPTH} tests, and each test of a word doubles them: loop "
                    "a fixed number of times, and write `x += bit * y` for `if bit: x += y`"
                )
            if depth == len(self.decisions):
                self.decisions.append(False)
            self.decision_by_id[key] = self.decisions[depth]
            self.tested_numbers.append(number)
        return self.decision_by_id[key]


class SymbolicExecution:
    """With `is_native`, operands are truncated to NATIVE_BITS, as in the code that `run` generates.

    The paths repeat most operations, so their results are cached.
    """

    def __init__(self, is_native: bool = False) -> None:
        self.is_native = is_native
        self.path = DecisionTrace((), 0)
        self._cache: dict[Hashable, tuple[Any, tuple[Any, ...]]] = {}

    @property
    def violations(self) -> dict[Violation, Term]:
        """After `merge_paths`, the condition under which each violation occurs."""
        return {key: Number.convert(word).is_nonzero for key, word in self.path.violations.items()}

    def memoize_call[T](self, function: Callable[..., T], *arguments: Any) -> T:
        key = function, *((id(item),) if isinstance(item, Number) else item for item in arguments)
        if key not in self._cache:
            self._cache[key] = function(*arguments), arguments  # which keeps their IDs valid
        return self._cache[key][0]

    def convert_unsigned(self, term: Term) -> Number:
        key = Number, term.get_id()
        if key not in self._cache:
            self._cache[key] = Number.convert_unsigned(term), (term,)
        return self._cache[key][0]

    def compute(self, operation: Operation, left: Word, right: Word) -> Word:
        return self.memoize_call(symbolic.compute_operation, operation, left, right)

    def select(self, condition: Word, if_true: Word, if_false: Word) -> Word:
        if if_true is if_false:
            return if_true
        return self.memoize_call(symbolic.compute_mux, condition, if_true, if_false)

    def apply(self, operation: Operation, left: Word, right: Word) -> Word:
        """Return `operation(left, right)`, and record where it breaks the rules of `Word`."""
        if operation in symbolic.SHIFTS and symbolic.get_bounds(right)[0] < 0:
            self.record_violation(NEGATIVE_SHIFT, self.compute(operator.lt, right, 0))
        if operation in symbolic.DIVISIONS:
            self.record_violation(ZERO_DIVISOR, self.compute(operator.eq, right, 0))
        if operation in (operator.rshift, *symbolic.DIVISIONS, *symbolic.COMPARISONS):
            left, right = self.check_operand(left), self.check_operand(right)
        elif operation is operator.lshift:
            right = self.check_operand(right)
        return self.compute(operation, left, right)

    def decide_truth(self, number: Number) -> bool:
        return self.path.decide_truth(Number.convert(self.check_operand(number)))

    def check_operand(self, value: Word) -> Word:
        if self.check_range(UNMASKED_OPERAND, NATIVE_BITS, value) or not self.is_native:
            return value
        return self.compute(operator.and_, value, (1 << NATIVE_BITS) - 1)

    def check_range(self, claim: str, width: int, value: Word) -> bool:
        """Return True if `value` always fits `width` bits, or else record when it does not."""
        is_violated = self.memoize_call(symbolic.compute_range_violation, value, width)
        if isinstance(is_violated, Number):
            self.record_violation(claim, is_violated)
        return not isinstance(is_violated, Number)

    def record_violation(self, claim: str, is_violated: Word) -> None:
        self._add_violations({Violation(claim, find_extension_line()): is_violated})

    def _add_violations(self, added: Mapping[Violation, Word]) -> None:
        violations = self.path.violations
        for key, word in added.items():
            violations[key] = self.compute(operator.or_, violations.get(key, 0), word)

    def merge_paths[K](self, function: Callable[[], Mapping[K, Word]]) -> dict[K, Word]:
        """Run `function` on every path, and merge its results. One that a path lacks is 0 there."""
        path_count = 0

        def run_paths(decisions: Sequence[bool]) -> tuple[dict[K, Word], dict[Violation, Word]]:
            nonlocal path_count
            path_count += 1
            self.path = path = DecisionTrace(decisions, path_count)
            results, violations = dict(function()), path.violations
            for index in reversed(range(len(decisions), len(path.decisions))):
                other_results, other_violations = run_paths([*path.decisions[:index], True])
                condition = path.tested_numbers[index]
                results = self._select_items(condition, other_results, results)
                violations = self._select_items(condition, other_violations, violations)
            return results, violations

        outer_path = self.path
        with CURRENT_EXECUTION.set(self):
            results, violations = run_paths(())
        self.path = outer_path
        self._add_violations(violations)
        return results

    def _select_items[K](
        self, condition: Word, if_true: dict[K, Word], if_false: dict[K, Word]
    ) -> dict[K, Word]:
        return {
            key: self.select(condition, if_true.get(key, 0), if_false.get(key, 0))
            for key in if_false | if_true
        }


def find_extension_line() -> Origin | None:
    """Return the innermost line of an extension that is running."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename not in extension_files:
        frame = frame.f_back
    return Origin(frame.f_code.co_filename, frame.f_lineno) if frame else None
