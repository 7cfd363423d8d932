"""Claims about the semantics alone, which the comparison with the hardware assumes."""

from collections.abc import Mapping

import z3

from lc3hw.sim.model import bus
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.word import Word
from lc3hw.sim.verification.execution import UNMASKED_OPERAND, SymbolicExecution, Violation
from lc3hw.sim.verification.solver import Model, Term, solve
from lc3hw.sim.verification.specification import SymbolicInterpreter, build_specification
from lc3hw.sim.verification.symbolic import Number
from lc3hw.sim.verification.variables import FETCHED, FIRST_WORD, create_start_terms, create_terms

MISSED_POLL = "the semantics miss an interrupt or a countdown's expiry"


class AnyAccessInterpreter(SymbolicInterpreter):
    """Each access has any address and data. That is more general, and leaves less to solve."""

    def create_word(self, name: str) -> Number:
        return self.execution.convert_unsigned(z3.BitVec(f"{name} {len(self.accesses)}", 16))

    def read(self, address: Word) -> Word:
        word = super().read(self.create_word("address"))
        return word if len(self.accesses) == 1 else self.create_word("loaded word")

    def write(self, address: Word, word: Word) -> None:
        super().write(self.create_word("address"), self.create_word("stored word"))


def has_no_request(m: SymbolicInterpreter) -> Word:
    is_idle: Word = 1
    for _, is_pending in bus.iterate_requests(m):
        is_idle &= is_pending == 0
    return is_idle


def has_current_countdowns(m: SymbolicInterpreter) -> Word:
    """Return 1 if each `is_expired` is right, and stays right until `next_event_time`."""
    is_current: Word = 1
    for name in m.architecture.deadlines:
        deadline, is_expired = m.get_variable(name), m.get_variable(f"{name}.is_expired")
        is_current &= is_expired == (m.instructions >= deadline)
        is_current &= is_expired | (m.next_event_time <= deadline)
    return is_current


def is_poll_due(m: SymbolicInterpreter) -> Word:
    return m.instructions >= m.next_event_time


def get_polling_invariant(m: SymbolicInterpreter) -> Word:
    """Return 1 if a poll is due, or if no poll before `next_event_time` would have an effect."""
    return is_poll_due(m) | has_no_request(m) & has_current_countdowns(m)


def has_same_timing(m: SymbolicInterpreter, other: SymbolicInterpreter) -> Word:
    """Return 1 if all that `is_poll_due` and `has_current_countdowns` read is equal."""
    deadlines = m.architecture.deadlines
    flags = [f"{name}.is_expired" for name in deadlines]
    is_same: Word = 1
    for name in "instructions", "next_event_time", *deadlines, *flags:
        is_same &= m.get_variable(name) == other.get_variable(name)
    return is_same


def find_missed_poll(architecture: Architecture) -> Model | None:
    """Return a state, anywhere in a slice, from which a step breaks the polling invariant.

    Unless a step requests a poll, it may change the timing only by polling and by counting an
    instruction. Those two are checked on `reference`, so that the solver does their 32-bit
    arithmetic once and not for each path.
    """
    execution = SymbolicExecution()
    start = create_start_terms(architecture) | create_terms(architecture.slice_variables)

    def run_induction_step() -> Mapping[str, Word]:
        m, reference = (AnyAccessInterpreter(execution, architecture, start) for _ in range(2))
        held_before = get_polling_invariant(m)
        if is_poll_due(reference):
            bus.poll(reference)
        if not m.step():
            reference.instructions += 1
        return {
            "poll": held_before & ~(is_poll_due(reference) | has_current_countdowns(reference)),
            "requests": held_before & ~(is_poll_due(m) | has_no_request(m)),
            "timing": (m.next_event_time != 0) & ~has_same_timing(m, reference),
        }

    violations = execution.merge_paths(run_induction_step).values()
    models = (solve(Number.convert(is_violated).is_nonzero) for is_violated in violations)
    return next((model for model in models if model is not None), None)


def find_range_violation(
    architecture: Architecture, *assumptions: Term
) -> tuple[Violation, Term] | None:
    """Return a violation that can occur under `assumptions`, and its exact condition.

    An unmasked operand counts only if it makes native code differ from Python's integers.
    """
    specification = build_specification(architecture)
    results = specification.results
    for violation, condition in specification.violations.items():
        conditions = [condition, results[FIRST_WORD] == FETCHED, *assumptions]
        if solve(*conditions) is None:
            continue
        if violation.claim == UNMASKED_OPERAND:
            native_results = build_specification(architecture, is_native=True).results
            conditions.append(z3.Or([t != native_results.get(n, 0) for n, t in results.items()]))
        if solve(*conditions) is not None:
            return violation, z3.And(conditions)
    return None
