"""Explores every path of the hardware from state 18 to state 18, and compares the semantics."""

from collections import ChainMap, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, MutableMapping
from copy import copy
from dataclasses import replace
from typing import Any

import z3

from lc3hw.errors import Error
from lc3hw.hdl.control.word import FETCH, STATE_COUNT
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.verification import lemmas
from lc3hw.sim.verification.counterexample import ProofFailure, StepFailure
from lc3hw.sim.verification.design import CycleLogic, SymbolicDesign
from lc3hw.sim.verification.invariants import MISSED_POLL, find_missed_poll, find_range_violation
from lc3hw.sim.verification.limits import DEFAULT_MAX_CYCLES, MAX_HARDWARE_PATH_COUNT
from lc3hw.sim.verification.paths import Conditions, ExecutionPath, find_branches, specialise_word
from lc3hw.sim.verification.solver import Model, evaluate_term, get_term_ids, solve
from lc3hw.sim.verification.specification import build_specification
from lc3hw.sim.verification.variables import FETCHED, FIRST_WORD

#: Paths after so many are compared only once all are known, so that too many are refused quickly.
EAGER_PATH_COUNT = 40

# The claims of a `ProofFailure`
BUS_CONFLICT = "two gates drive the bus"
UNUSED_STATE = "an unused state is reached"
STEP_TIMEOUT = "a step exceeds the cycle limit"
EXCESS_ACCESSES = "a step makes more memory accesses than the semantics can"
RESULT_MISMATCH = "the hardware differs from the semantics"
PROTOCOL_VIOLATION = "a port violates its protocol"
KEY_DEPENDENCE = "a key that arrives during a step disturbs it"
WAIT_DEPENDENCE = "waiting for memory changes the result"

type ProgressCallback = Callable[[str], None]


class Prover:
    """Proves a `SymbolicDesign` whose logic in each state is `cycles[state]`.

    A step may take `max_cycles`, besides those spent waiting. The proof covers only the starts that
    satisfy `assumptions`, which are terms over the start variables and FETCHED.
    """

    def __init__(
        self,
        design: SymbolicDesign,
        cycles: Mapping[int, CycleLogic] | None = None,
        *,
        max_cycles: int = DEFAULT_MAX_CYCLES,
        any_interrupt_source: bool = False,
        assumptions: Conditions = (),
    ) -> None:
        self.design, self.max_cycles, self.assumptions = design, max_cycles, assumptions
        self.cycles = cycles or {
            state: design.specialise_state(state) for state in range(STATE_COUNT)
        }
        specification = build_specification(design.architecture, any_interrupt_source)
        self.expected = specification.results | {"sent": z3.BitVecVal(0, 1)}
        self.max_access_count = specification.max_access_count
        self.cache: MutableMapping[Hashable, Any] = {}
        self.recent_models: deque[Model] = deque(maxlen=30)

    def replace_cycles(self, cycles: Mapping[int, CycleLogic]) -> Prover:
        """Return a prover with `cycles` replaced, which reuses this one's cached results."""
        other = copy(self)
        other.cycles, other.cache = {**self.cycles, **cycles}, ChainMap({}, self.cache)
        return other

    def memoize_call[T](self, function: Callable[..., T], key: Hashable, *arguments: Any) -> T:
        key = function.__name__, key
        if key not in self.cache:
            self.cache[key] = function(*arguments), arguments  # which keeps the key's terms alive
        return self.cache[key][0]

    def prove(self, report_progress: ProgressCallback = lambda stage: None) -> list[ExecutionPath]:
        """Return every path that a step can take, or raise `ProofFailure`."""
        report_progress("checking the invariants of the semantics")
        self.memoize_call(self.check_invariants, None, self.design.architecture)
        report_progress("comparing each path with the semantics")
        for state, cycle in self.cycles.items():
            if not self.memoize_call(lemmas.check_single_bus_driver, cycle.key, cycle):
                raise ProofFailure(BUS_CONFLICT, f"in state {state}")
        paths = self.compare_paths(0, report_progress)
        report_progress("checking the ports and wait cycles of each state")
        late_states = {state for path in paths for state in path.states[2:]}
        for state in sorted({state for path in paths for state in path.states}):
            self.check_lemmas(state, None if state in late_states else self.cycles[FETCH])
        return paths

    def check_invariants(self, architecture: Architecture) -> None:
        if match := find_range_violation(architecture, *self.assumptions):
            (claim, origin), condition = match
            line = (
                f"{origin.file}:{origin.line}: {origin.create_span().text.strip()}"
                if origin
                else ""
            )
            raise StepFailure(claim, self, None, [condition], line)
        if (model := find_missed_poll(architecture)) is not None:
            word = evaluate_term(model, FETCHED)
            raise ProofFailure(
                MISSED_POLL, f"in a step that fetches x{word:04X} or takes an interrupt"
            )

    def check_lemmas(self, state: int, fetch: CycleLogic | None) -> None:
        """`fetch` is the logic of state 18, if `state` can only be a step's second."""
        cycle = self.cycles[state]
        key, location = (state, cycle.key), f"in state {state}"
        if not self.memoize_call(lemmas.check_port_protocol, key, state, cycle):
            raise ProofFailure(PROTOCOL_VIOLATION, location)
        fetch_key = key, fetch and fetch.key
        if not self.memoize_call(lemmas.check_key_independence, fetch_key, state, cycle, fetch):
            raise ProofFailure(KEY_DEPENDENCE, location)
        if not self.memoize_call(lemmas.check_wait_invariance, key, state, cycle):
            self.compare_paths(wait_count=1)  # prefer a counterexample that can be replayed
            raise ProofFailure(WAIT_DEPENDENCE, location)

    def compare_paths(
        self, wait_count: int, report_progress: ProgressCallback = lambda stage: None
    ) -> list[ExecutionPath]:
        """Return every path on which each access waits `wait_count` cycles, having checked it."""
        paths = []
        for path in self.iterate_paths(wait_count):
            paths.append(path)
            if len(paths) <= EAGER_PATH_COUNT:
                self.memoize_call(self.compare_results, path.key, path)
            elif len(paths) > MAX_HARDWARE_PATH_COUNT:
                raise Error(
                    f"the proof allows a step {MAX_HARDWARE_PATH_COUNT} paths through the control "
                    "store, and each branch inside a loop doubles them: select with a mux instead"
                )
        for number, path in enumerate(paths[EAGER_PATH_COUNT:], EAGER_PATH_COUNT + 1):
            if number % 10 == 0:
                report_progress(f"comparing path {number} of {len(paths)}")
            self.memoize_call(self.compare_results, path.key, path)
        return paths

    def iterate_paths(self, wait_count: int) -> Iterator[ExecutionPath]:
        unfinished = [self.memoize_call(self.create_start_path, wait_count, wait_count)]
        while unfinished:
            path = unfinished.pop()
            state = path.states[-1]
            waited_count = wait_count * len(path.accesses) + path.waited_count
            if path.is_complete:
                yield path
            elif state not in self.design.microcode:
                raise StepFailure(UNUSED_STATE, self, path)
            elif len(path.accesses) > self.max_access_count + 1:  # one more is easier to report
                raise StepFailure(EXCESS_ACCESSES, self, path)
            elif len(path.states) - waited_count > self.max_cycles:
                detail = (
                    f"it has not ended after {self.max_cycles} cycles: "
                    "if it does end later, raise --max-cycles"
                )
                raise StepFailure(STEP_TIMEOUT, self, path, detail=detail)
            else:
                cycle = self.cycles[state]
                unfinished += self.memoize_call(
                    self.extend_path, (path.key, cycle.key), path, cycle
                )

    def create_start_path(self, wait_count: int) -> ExecutionPath:
        return ExecutionPath((FETCH,), self.design.start, self.design.key_ready, wait_count)

    def extend_path(self, path: ExecutionPath, cycle: CycleLogic) -> list[ExecutionPath]:
        """Run one more cycle, and return a longer path for each possible next state."""
        is_accessing = cycle.get_output("accessing", path.registers)
        if not z3.is_bv_value(is_accessing):
            raise StepFailure(PROTOCOL_VIOLATION, self, path)
        after, next_state = path.run_cycle(cycle, bool(is_accessing.as_long()))
        key = get_term_ids(next_state, *path.conditions)
        branches = self.memoize_call(find_branches, key, next_state, path.conditions)
        return [
            replace(after, states=(*path.states, state), conditions=conditions)
            for state, conditions in branches
        ]

    def compare_results(self, path: ExecutionPath) -> None:
        """Check the results that have not been checked on another path with the same conditions.

        The semantics continue from the word that the hardware fetched. That is sound, because the
        word that they would have fetched is one of the results.
        """
        fetched = path.get_result(FIRST_WORD)
        conditions = get_term_ids(fetched, *path.conditions)
        keys = {n: (n, conditions, get_term_ids(path.get_result(n))) for n in self.expected}
        unchecked_names = [name for name, key in keys.items() if key not in self.cache]
        mismatch = z3.Or([path.differs(name, self.expected[name]) for name in unchecked_names])
        word = self.memoize_call(specialise_word, conditions, fetched, path.conditions)
        query = z3.And(*self.assumptions, *path.conditions, mismatch)
        query = z3.substitute(query, (fetched, word), (FETCHED, word))
        if solve(query, fetched == word, recent_models=self.recent_models) is not None:
            raise StepFailure(RESULT_MISMATCH, self, path, self.assumptions)
        self.cache.update({keys[name]: path for name in unchecked_names})
