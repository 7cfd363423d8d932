"""Drives any engine slice by slice: feeds it keys, takes its output, and decides when to stop."""

import sys
import time
from collections.abc import Callable, Sequence

from lc3hw.sim.model.engine import BREAK, NO_MARKS, AdvanceResult, Engine, EngineError
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_reason import StopReason
from lc3hw.sim.runtime.console import Console
from lc3hw.sim.runtime.idle_detection import IdleDetector, KeyWait
from lc3hw.sim.runtime.pacing import Pacer
from lc3hw.sim.runtime.stop_decoding import create_end_of_input_stop, stop_machine

KEY_READ_AHEAD = 0x10000  #: more than a slice can read, so that the queue never empties in one
MAX_EMPTY_SLICES = 20
ENDLESS_INTERRUPTS = StopReason(
    "exception",
    "interrupts follow one another with no instruction between",
    0,
    "the supervisor stack has run into the PSR: check R6",
)

type Listener = Callable[[AdvanceResult], None]


class Driver:
    def __init__(
        self, engine: Engine, state: State, program: LoadedProgram, console: Console
    ) -> None:
        self.engine = engine
        self.state = state
        self.program = program
        self.console = console
        self.can_undo = engine.is_fast  #: whether to undo a slice that ran into a wait
        self.cancelled = False  #: set it, from a signal handler say, to stop after this slice

    def run(
        self,
        limit: int | None = None,
        *,
        speed: float | None = None,
        marks: bytes = NO_MARKS,
        record: bool = False,
        listeners: Sequence[Listener] = (),
    ) -> StopReason:
        """Run for at most `limit` more instructions, and `speed` a second.

        `listeners` are called with each slice's result, which has a log if `record` is set.
        """
        state = self.state
        self.end = sys.maxsize if limit is None else state.instructions + limit
        self.detector = IdleDetector(predicts=not self.engine.is_fast, is_watched=self.console.live)
        self.pacer = Pacer(speed)
        self.empty_slice_count = 0
        while state.instructions < self.end:
            if length := self._plan_slice():
                stop = self._run_slice(length, marks, record, listeners)
            else:
                stop = self._wait_for_input()
            if stop:
                return stop
        return StopReason("limit", f"reached the limit of {limit:,} instructions", state.pc)

    def _plan_slice(self) -> int:
        """Return how many instructions to run next: 0 if the program is waiting for a key."""
        if self.feed_keys(wait=False) or not self.may_wait():
            self.detector.reset()
        length = min(self.end - self.state.instructions, self.pacer.slice_limit)
        if not self.may_wait():
            return length
        # Stopping at the first poll makes a slow pipe act as a fast one.
        return min(length, self.detector.get_slice_limit(self.state, self._is_open_pipe))

    @property
    def _is_open_pipe(self) -> bool:
        return not (self.console.live or self.console.ended)

    def _wait_for_input(self) -> StopReason | None:
        assert self.detector.wait
        was_open_pipe = self._is_open_pipe
        if self.await_key(self.detector.wait):
            self.detector.restart()
        elif self.cancelled:
            return StopReason("cancelled", "interrupted", self.state.pc)
        elif not (was_open_pipe and self.console.ended):  # else it must first run on to its loop
            return create_end_of_input_stop(self.state, self.program)
        return None

    def _run_slice(
        self, length: int, marks: bytes, record: bool, listeners: Sequence[Listener]
    ) -> StopReason | None:
        state = self.state
        before, start_time = state.copy(), time.perf_counter()
        try:
            result = self.engine.advance(state, length, marks=marks, record=record)
        except EngineError as error:
            self._publish_result(error.result, listeners)
            raise
        seconds, length = time.perf_counter() - start_time, state.instructions - before.instructions
        is_at_mark = result.watched is not None or bool(marks[state.pc] & BREAK)
        if self.engine.is_fast and self.may_wait() and not (result.stop_reason or is_at_mark):
            earliest, is_last = before if self.can_undo else state, state.instructions >= self.end
            if self.detector.find_wait(earliest, state, thorough=is_last) and self.can_undo:
                state.restore(before)
                return None
        had_io = bool(state.output) or state.keys_read != before.keys_read
        poll_count = 0 if had_io else state.empty_polls - before.empty_polls
        self.detector.count_slice(state, length, poll_count, had_io)
        self.pacer.pace_slice(length, seconds, poll_count if self.console.live else 0)
        self.empty_slice_count = 0 if length else self.empty_slice_count + 1
        self._publish_result(result, listeners)
        return result.stop_reason or self._find_stop(is_at_mark)

    def _find_stop(self, is_at_mark: bool) -> StopReason | None:
        state = self.state
        if not state.running:
            return stop_machine(state, self.program)
        if is_at_mark:
            return StopReason("mark", "stopped", state.pc)
        if self.cancelled:
            return StopReason("cancelled", "interrupted", state.pc)
        if self.empty_slice_count > MAX_EMPTY_SLICES:
            return ENDLESS_INTERRUPTS._replace(address=state.pc)
        remaining_count = self.end - state.instructions
        if self.console.ended and self.detector.is_at_backstop(state, remaining_count):
            return create_end_of_input_stop(state, self.program, proved=False)
        return None

    def _publish_result(self, result: AdvanceResult, listeners: Sequence[Listener]) -> None:
        self.flush_output()
        for listener in listeners:
            listener(result)

    def flush_output(self) -> None:
        if self.state.output:
            output, self.state.output = bytes(self.state.output), bytearray()
            self.console.write(output)

    def feed_keys(self, wait: bool) -> bool:
        """Queue the keys that have arrived, and return whether there were any."""
        has_fed = False
        while self.state.unread_key_count < KEY_READ_AHEAD:
            if not (keys := self.console.read(wait and not has_fed)):
                break
            self.state.queue_keys(keys)
            has_fed = True
        return has_fed

    def may_wait(self) -> bool:
        """Whether the machine may be held here until a key arrives."""
        return True

    def await_key(self, wait: KeyWait) -> bool:
        """Sleep until there is a key, or return False if there will be none."""
        if not self.feed_keys(wait=True):
            return False
        if self.console.live:
            # Games seed their random numbers by counting polls, so the key's time must still show.
            lag = time.monotonic_ns() // 1000 % min(wait.period, self.pacer.imperceptible_count)
            self.state.key_due = max(self.state.key_due, self.state.instructions + lag)
        return True
