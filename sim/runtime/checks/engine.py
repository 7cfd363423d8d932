"""Stops a run at mistakes that the machine itself would pass over, on any engine."""

from collections.abc import Sequence
from typing import Protocol

from lc3hw.sim.model.engine import (
    NO_MARKS,
    WATCH,
    AdvanceResult,
    Engine,
    EngineWrapper,
    merge_marks,
)
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_condition import StopCondition
from lc3hw.sim.model.stop_reason import StopReason
from lc3hw.sim.runtime.checks.stray_execution import StrayExecutionCheck
from lc3hw.sim.runtime.checks.trap_conventions import TrapConventionCheck


class RuntimeCheck(Protocol):
    def get_marks(self, state: State) -> bytes:
        """Return the marks at which slices must end for `check` to see the mistake."""

    def check(self, state: State, earlier: State | None) -> StopReason | None:
        """Return why the next step must not be taken. `earlier` is where the last slice began."""


class CheckedEngine(EngineWrapper):
    """An `Engine` that runs `checks` before each slice of another. They cost nothing in between."""

    def __init__(self, engine: Engine, checks: Sequence[RuntimeCheck]) -> None:
        super().__init__(engine)
        self.checks = checks
        self._earlier: State | None = None

    def advance(
        self,
        state: State,
        instructions: int,
        *,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        for check in self.checks:
            if stop := check.check(state, self._earlier):
                return AdvanceResult(stop_reason=stop)
        merged = merge_marks(bytes(marks), *(check.get_marks(state) for check in self.checks))
        self._earlier = state.copy()
        try:
            result = self.engine.advance(
                state, instructions, marks=merged, record=record, condition=condition
            )
        except KeyboardInterrupt:  # which may have come in the middle of an instruction
            state.restore(self._earlier)
            raise
        if result.watched is not None and not marks[result.watched] & WATCH:
            return result._replace(watched=None)
        return result


def add_runtime_checks(
    engine: Engine, program: LoadedProgram, state: State, strict: bool
) -> Engine:
    """Wrap `engine` for a `state` that has just booted. Strict mode has its own stray check."""
    checks: list[RuntimeCheck] = [TrapConventionCheck(program)]
    if not strict:
        checks.append(StrayExecutionCheck(program, state))
    return CheckedEngine(engine, checks)
