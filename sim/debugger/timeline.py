"""The history of a run: checkpoints and external events. Any other state is replayed from them."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import NamedTuple

from lc3hw.errors import Error
from lc3hw.sim.model.engine import EVERY_STEP, NO_MARKS, AdvanceResult, Snapshot, merge_marks
from lc3hw.sim.model.stop_condition import StopCondition
from lc3hw.sim.runtime.machine import Machine

CHECKPOINT_SECONDS = 0.02
MAX_CHECKPOINT_COUNT = 200  #: of about 130 KB each, or 720 KB with strict checking
TICKS_PER_INSTRUCTION = 8  #: a timestamp for each priority level
MIN_CHECKPOINT_GAP = 2000  #: in timestamps, on a slow engine; a shorter replay needs no checkpoint
_get_timestamp = attrgetter("timestamp")

type Poll = Callable[[], None]  #: is called often, and may raise to cancel a search


def compute_timestamp(instructions: int, priority: int) -> int:
    """Return a time that every step advances. An interrupt retires nothing, but raises priority."""
    return TICKS_PER_INSTRUCTION * instructions + priority


class ExternalEvent(NamedTuple):
    """Input or an edit. It is applied again whenever a replay reaches its timestamp."""

    timestamp: int
    keys: bytes
    key_due: int | None
    edit: Callable[[], None] | None


class Checkpoint(NamedTuple):
    timestamp: int
    snapshot: Snapshot
    applied_event_count: int
    output_count: int


class Timeline:
    """Moves a machine's `State`, in place, to any timestamp of its run."""

    def __init__(self, machine: Machine, on_slice: Callable[[int], None]) -> None:
        self.machine, self.state = machine, machine.state
        self.on_slice = on_slice  #: gets the instruction count
        self.events: list[ExternalEvent] = []
        self.applied_event_count = 0
        self.output_count = 0  #: bytes printed from the start until now
        self.start = self.now
        self.checkpoints = [self.take_checkpoint()]
        self.seconds_since_checkpoint = 0.0  #: of the engine's running time

    @property
    def now(self) -> int:
        return compute_timestamp(self.state.instructions, self.state.priority)

    @property
    def is_replaying(self) -> bool:
        return self.applied_event_count < len(self.events)

    def take_checkpoint(self) -> Checkpoint:
        snapshot = self.machine.engine.take_snapshot(self.state)
        return Checkpoint(self.now, snapshot, self.applied_event_count, self.output_count)

    def restore(self, checkpoint: Checkpoint) -> None:
        self.machine.engine.restore(self.state, checkpoint.snapshot)
        self.applied_event_count = checkpoint.applied_event_count
        self.output_count = checkpoint.output_count

    @contextmanager
    def count_output(self) -> Iterator[None]:
        """Add what the block prints to `output_count`."""
        length = len(self.state.output)
        yield
        self.output_count += len(self.state.output) - length

    def add_event(
        self, keys: bytes = b"", key_due: int | None = None, edit: Callable[[], None] | None = None
    ) -> None:
        """Apply an event now. It replaces all later events, and takes over their keys."""
        applied_count = self.applied_event_count
        later_keys = b"".join(event.keys for event in self.events[applied_count:])
        self.events[applied_count:] = [ExternalEvent(self.now, later_keys + keys, key_due, edit)]
        self.checkpoints[1:] = [
            checkpoint
            for checkpoint in self.checkpoints[1:]
            if checkpoint.timestamp < self.now and checkpoint.applied_event_count <= applied_count
        ]
        self.apply_pending_events()

    def apply_pending_events(self) -> None:
        while self.is_replaying:
            event = self.events[self.applied_event_count]
            if event.timestamp > self.now:
                break
            self.applied_event_count += 1
            self.state.queue_keys(event.keys)
            if event.key_due is not None:
                self.state.key_due = event.key_due
            if event.edit:
                with self.count_output():
                    event.edit()

    def run_slice(
        self,
        end: int,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        """Run one slice of the engine, no further than the timestamp `end` or the next event."""
        if self.is_replaying:
            end = min(end, self.events[self.applied_event_count].timestamp)
        engine, length = self.machine.engine, end // TICKS_PER_INSTRUCTION - self.state.instructions
        if length <= 0:  # only an interrupt lies between
            length, marks = 1, merge_marks(marks, EVERY_STEP)
        start_time = time.perf_counter()
        before = None if engine.is_fast else self.take_checkpoint()
        try:
            with self.count_output():
                result = engine.advance(
                    self.state, length, marks=marks, record=record, condition=condition
                )
        except Error:  # stuck microcode: stop before that instruction, so that it can be examined
            if before is None:
                raise
            retired_count = self.state.instructions
            self.restore(before)
            if retired_count == self.state.instructions:
                raise
            return self.run_slice(TICKS_PER_INSTRUCTION * retired_count, marks, record)
        self.seconds_since_checkpoint += time.perf_counter() - start_time
        self.on_slice(self.state.instructions)
        return result

    def commit_slice(self) -> None:
        """Finish a slice that will not be undone."""
        self.apply_pending_events()
        if self.seconds_since_checkpoint > CHECKPOINT_SECONDS:
            self._save_checkpoint()

    def replay_to(
        self,
        target: int,
        marks: bytes = NO_MARKS,
        condition: StopCondition | None = None,
        poll: Poll = lambda: None,
    ) -> None:
        """Run to the first timestamp from `target` on, which the run must have reached before.

        It stops sooner if `condition` is met.
        """
        self.apply_pending_events()
        while self.now < target and self.state.running:
            poll()
            result = self.run_slice(target, marks, condition=condition)
            self.commit_slice()
            if result.stop_reason or result.is_condition_met:
                break

    def seek(self, target: int, poll: Poll = lambda: None) -> None:
        """Go to the timestamp `target`, and discard the output of the replay.

        Checkpoints are saved ever closer together on the way, for the next step backwards.
        """
        index = bisect_right(self.checkpoints, target, key=_get_timestamp)
        self.restore(self.checkpoints[max(index - 1, 0)])
        min_gap = MIN_CHECKPOINT_GAP * (100 if self.machine.engine.is_fast else 1)
        try:
            while target - self.now > min_gap and self.state.running:
                self.replay_to(target - (target - self.now) // 3, poll=poll)
                self._save_checkpoint()
            self.replay_to(target, poll=poll)
        finally:
            self.state.output.clear()

    def find_checkpoint_before(self, timestamp: int) -> Checkpoint:
        index = bisect_left(self.checkpoints, timestamp, key=_get_timestamp)
        return self.checkpoints[max(index - 1, 0)]

    def _save_checkpoint(self) -> None:
        checkpoints, now = self.checkpoints, self.now
        self.seconds_since_checkpoint = 0.0
        index = bisect_left(checkpoints, now, key=_get_timestamp)
        is_duplicate = index < len(checkpoints) and checkpoints[index].timestamp == now
        if not self.state.running or not index or is_duplicate:
            return
        checkpoints.insert(index, self.take_checkpoint())
        checkpoints[index].snapshot.state.output.clear()

        def get_removal_cost(index: int) -> float:
            """Let the gaps between checkpoints grow with their distance from `now`."""
            gap = checkpoints[index + 1].timestamp - checkpoints[index - 1].timestamp
            return gap / (abs(checkpoints[index].timestamp - now) + 1)

        if len(checkpoints) > MAX_CHECKPOINT_COUNT:
            del checkpoints[min(range(1, len(checkpoints) - 1), key=get_removal_cost)]
