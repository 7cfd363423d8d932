"""Records each key in the timeline, so that a replay receives it at the same instruction."""

import time

from lc3hw.sim.debugger.run_control import RunControl
from lc3hw.sim.debugger.stepping import StepCounter
from lc3hw.sim.debugger.timeline import Timeline
from lc3hw.sim.model.engine import Engine
from lc3hw.sim.model.stop_reason import StopReason
from lc3hw.sim.runtime.console.streams import POLL_SECONDS
from lc3hw.sim.runtime.driver import Driver
from lc3hw.sim.runtime.idle_detection import KeyWait

TYPE_AHEAD_SECONDS = 0.2  #: keys typed this early in a move are left for the front end


class RecordingDriver(Driver):
    """Reads the console only while the program listens for keys, and never during a replay."""

    def __init__(self, engine: Engine, timeline: Timeline, control: RunControl) -> None:
        super().__init__(engine, timeline.state, timeline.machine.program, control.console)
        self.timeline, self.control = timeline, control
        self.can_undo = False  # triggers count the steps that they have seen
        self.start_time = time.monotonic()
        #: A polling loop whose steps this counts is stepped through instead of sleeping.
        self.counter: StepCounter | None = None

    def run_move(self) -> StopReason:
        control = self.control
        return self.run(control.limit, speed=control.speed, listeners=[self._poll_cancellation])

    def _poll_cancellation(self, *_: object) -> None:
        self.cancelled = self.control.is_cancel_requested

    def feed_keys(self, wait: bool) -> bool:
        if self.timeline.is_replaying or self.state.unread_key_count:
            return False
        is_type_ahead = time.monotonic() - self.start_time < TYPE_AHEAD_SECONDS
        if not wait and (is_type_ahead or not self.state.is_listening):
            return False
        if keys := self._wait_for_keys() if wait else self.console.read(False):
            self.timeline.add_event(keys)
        return bool(keys)

    def _wait_for_keys(self) -> bytes:
        """Poll the console, since another thread could not cancel a blocking read."""
        self.control.on_wait()
        while not self.control.is_cancel_requested:
            if (keys := self.console.read(False)) or self.console.ended:
                return keys
            time.sleep(POLL_SECONDS)
        self.cancelled = True
        return b""

    def may_wait(self) -> bool:
        counter = self.counter
        is_stepping = counter and not counter.is_in_call and counter.visible[self.state.pc]
        return not (self.timeline.is_replaying or is_stepping)

    def await_key(self, wait: KeyWait) -> bool:
        if not super().await_key(wait):
            return False
        self.timeline.add_event(key_due=self.state.key_due)
        return True
