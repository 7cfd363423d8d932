"""The behavioural engine: Python for short runs, machine code once that has paid for its start."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.model.engine import NO_MARKS, AdvanceResult, Engine
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_condition import StopCondition
lazy from lc3hw.sim.engines.jit.engine import JitEngine

WARM_UP_INSTRUCTIONS = 10_000  #: in Python, which take about as long as starting wasmtime
MIN_NATIVE_SLICE_LENGTH = 30  #: fewer are done sooner than the state is copied in and out


class Tiers:
    """What a thread's machines share, so that only the first of them pays for warming up."""

    def __init__(self, warm_up_count: int = WARM_UP_INSTRUCTIONS) -> None:
        self.warm_up_count = warm_up_count  #: instructions that are still to run in Python
        self._jit_engines: dict[object, JitEngine] = {}

    def get_jit_engine(self, state: State, has_marks: bool, has_condition: bool) -> JitEngine:
        """A change of marks or condition discards all translations, so each use has its own."""
        key = state.architecture, has_marks, has_condition
        if key not in self._jit_engines:
            self._jit_engines[key] = JitEngine(state.architecture)
        return self._jit_engines[key]


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.tiers = Tiers()


_thread = _ThreadState()


@contextmanager
def use_tiers(tiers: Tiers) -> Iterator[None]:
    """Within the block, this thread's choice of tier does not depend on what ran before it."""
    previous, _thread.tiers = _thread.tiers, tiers
    try:
        yield
    finally:
        _thread.tiers = previous


class BehaviouralEngine(Engine):
    """Gives each slice to the tier that will finish it first."""

    is_fast = True

    def __init__(self) -> None:
        self._interpreter = Interpreter()

    def advance(
        self,
        state: State,
        instructions: int,
        *,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        tiers, start = _thread.tiers, state.instructions
        if condition or tiers.warm_up_count <= 0 and instructions >= MIN_NATIVE_SLICE_LENGTH:
            engine = tiers.get_jit_engine(state, marks is not NO_MARKS, condition is not None)
            return engine.advance(
                state, instructions, marks=marks, record=record, condition=condition
            )
        result = self._interpreter.advance(state, instructions, marks=marks, record=record)
        tiers.warm_up_count -= state.instructions - start
        return result
