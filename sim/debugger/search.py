"""Finds the next or the previous step that matches a trigger, logging as few steps as possible."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lc3hw.sim.debugger.step_log import LoggedStep, StepLog
from lc3hw.sim.debugger.stepping import MatchCounter, MoveCondition, Slot
from lc3hw.sim.debugger.timeline import TICKS_PER_INSTRUCTION, Checkpoint, Poll, Timeline
from lc3hw.sim.debugger.triggers import Trigger, Watchpoint, merge_trigger_marks
from lc3hw.sim.model.engine import BREAK, NO_MARKS, AdvanceResult, EngineWrapper
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_condition import StopCondition
from lc3hw.sim.model.stop_reason import StopReason

MIN_LOG_LENGTH, MAX_LOG_LENGTH = 2, 16_384  #: instructions
MAX_LOGGED_GAP = 5_000  #: instructions between marks, above which an unlogged run is faster
#: A move's first instructions are logged, as that is sooner done than compiling its condition.
LOGGED_START_LENGTH = 1024


class TriggerHit(NamedTuple):
    triggers: Sequence[Trigger]  #: all that match the step
    log: StepLog
    row: int


class TriggerEngine(EngineWrapper):
    """An `Engine` whose slices end with the first step that meets a move's `condition`.

    It runs without logging until that may have happened: a fast engine tests the condition itself,
    and a slow one stops at the triggers' marks. It then replays that step with logging. If such
    stops are at most MAX_LOGGED_GAP apart, it logs continuously, doubling the window up to
    MAX_LOG_LENGTH. Steps past the hit are undone.
    """

    def __init__(self, timeline: Timeline, condition: MoveCondition) -> None:
        super().__init__(timeline.machine.engine)
        self.timeline, self.condition = timeline, condition
        self.is_native = self.is_fast and not condition.is_marked_exactly
        self.start_count = timeline.state.instructions
        self.window_length = MIN_LOG_LENGTH
        self.hit: TriggerHit | None = None
        self.clock_stop: Checkpoint | None = None  #: taken just after the clock stopped

    def advance(
        self,
        state: State,
        instructions: int,
        *,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        result = self._run_to_next_mark(
            state, TICKS_PER_INSTRUCTION * (state.instructions + instructions)
        )
        if not state.running:
            self.clock_stop = self.timeline.take_checkpoint()
        return result

    def _run_to_next_mark(self, state: State, end: int) -> AdvanceResult:
        timeline, start_count = self.timeline, state.instructions
        condition = self.condition if self.is_native else None
        marks = NO_MARKS if condition else merge_trigger_marks(self.condition.triggers)
        is_starting = condition and start_count - self.start_count < LOGGED_START_LENGTH
        if marks is not None and not marks[state.pc] & BREAK and not is_starting:
            before, variables = timeline.take_checkpoint(), self.condition.variables[:]
            result = timeline.run_slice(end, marks, condition=condition)
            if result.watched is None and not (marks[state.pc] & BREAK or result.is_condition_met):
                timeline.commit_slice()
                return result
            count_before_mark = state.instructions - 1
            timeline.restore(before)
            self.condition.variables[:] = variables
            timeline.replay_to(TICKS_PER_INSTRUCTION * count_before_mark, marks, condition)
            if count_before_mark - start_count > MAX_LOGGED_GAP:
                self.window_length = MIN_LOG_LENGTH
        return self._run_with_log(
            state, min(end, TICKS_PER_INSTRUCTION * (state.instructions + self.window_length))
        )

    def _run_with_log(self, state: State, end: int) -> AdvanceResult:
        timeline, before = self.timeline, self.timeline.take_checkpoint()
        self.window_length = min(2 * self.window_length, MAX_LOG_LENGTH)
        result = timeline.run_slice(end, record=True)
        log = StepLog(before.snapshot.state, result.log)
        row = self.condition.find_first_row(log)
        if row is None or row == len(log) - 1 and not state.running:
            timeline.commit_slice()
            return AdvanceResult(stop_reason=result.stop_reason)
        if row < len(log) - 1:
            timeline.restore(before)
            timeline.replay_to(log.get_timestamp(row))
        timeline.commit_slice()
        step, counter = LoggedStep(log, row), self.condition.counter
        matches = [t for t in self.condition.triggers if t is not counter and t.matches(step)]
        self.hit = TriggerHit(matches, log, row)
        return AdvanceResult(stop_reason=StopReason("mark", "stopped", state.pc))


def iterate_logs_backward(
    timeline: Timeline, marks: bytes | None, poll: Poll, counter: MatchCounter | None = None
) -> Iterator[StepLog]:
    """Yield the run so far, latest slice first. This moves `timeline`.

    Long segments that reach none of the `marks`, or have no match for `counter`, are left out.
    """
    end, window_length = timeline.now, 8
    while end > timeline.start:
        poll()
        timeline.seek(end - TICKS_PER_INSTRUCTION * window_length, poll)
        start, logs = timeline.now, []
        while timeline.now < end:
            before = timeline.state.copy()
            log = StepLog(before, timeline.run_slice(end, record=True).log)
            timeline.apply_pending_events()
            if not log:
                break
            logs.append(log)
        yield from reversed(logs)
        end, window_length = start, min(4 * window_length, 16 * MAX_LOG_LENGTH)
        if counter and window_length > LOGGED_START_LENGTH:
            end = _find_last_match(timeline, counter, end, poll)
        elif marks is not None and window_length > MAX_LOG_LENGTH:
            end = _skip_unmarked_steps(
                timeline, marks, end, TICKS_PER_INSTRUCTION * window_length, poll
            )


def _find_last_match(timeline: Timeline, counter: MatchCounter, end: int, poll: Poll) -> int:
    """Return the timestamp after the last step up to `end` that `counter` counts, or the start."""
    while end > timeline.start:
        checkpoint = timeline.find_checkpoint_before(end)
        counter.variables[Slot.HITS] = 0
        timeline.restore(checkpoint)
        timeline.replay_to(end, condition=counter, poll=poll)
        if match_count := -counter.variables[Slot.HITS]:
            counter.variables[Slot.HITS] = match_count
            timeline.restore(checkpoint)
            timeline.replay_to(end, condition=counter, poll=poll)
            return timeline.now
        end = checkpoint.timestamp
    return end


def _skip_unmarked_steps(
    timeline: Timeline, marks: bytes, end: int, tolerance: int, poll: Poll
) -> int:
    """Return a timestamp that follows the last mark before `end`, by about `tolerance` at most."""
    length = tolerance
    while end > timeline.start:
        poll()
        start = max(end - length, timeline.find_checkpoint_before(end).timestamp)
        if not _reaches_mark(timeline, marks, start, end):
            end, length = start, 2 * length
        elif (length := (end - start) // 2) < tolerance:
            break
    return end


def _reaches_mark(timeline: Timeline, marks: bytes, start: int, end: int) -> bool:
    state = timeline.state
    timeline.seek(start)
    while not marks[state.pc] & BREAK:
        if timeline.now >= end:
            return False
        result = timeline.run_slice(end, marks)
        if result.watched is not None or result.stop_reason or not state.running:
            break
        timeline.apply_pending_events()
    return True


def find_previous_hit(
    timeline: Timeline, triggers: Sequence[Trigger], poll: Poll
) -> TriggerHit | None:
    """Search backwards, where a watchpoint stops before its step and a breakpoint after."""
    now = timeline.now
    is_native = timeline.machine.engine.is_fast and not all(t.is_marked_exactly for t in triggers)
    counter = MatchCounter(triggers) if is_native else None
    for log in iterate_logs_backward(timeline, merge_trigger_marks(triggers), poll, counter):
        past_row_count = len(log) - (log.get_timestamp(len(log) - 1) >= now)
        triggers_by_stop: dict[tuple[int, bool], list[Trigger]] = {}
        for trigger in triggers:
            is_watch = isinstance(trigger, Watchpoint)
            if rows := [row for row in trigger.find_rows(log) if is_watch or row < past_row_count]:
                triggers_by_stop.setdefault((rows[-1] - is_watch, is_watch), []).append(trigger)
        if triggers_by_stop:
            stop_row, is_watch = max(triggers_by_stop)
            return TriggerHit(triggers_by_stop[stop_row, is_watch], log, stop_row + is_watch)
    return None
