"""Slows a run down: to a requested speed, and while a program polls a terminal."""

import sys
import time

#: A program that polls this often does little else.
MAX_POLL_INTERVAL = 200
POLLING_GRACE_SECONDS = 0.05  #: of polling at full speed, so that short timeouts take no longer
POLLING_CPU_SHARE = 0.05
MIN_POLLING_SPEED = 1_000_000  #: instructions a second; a slower engine is not slowed further
POLLING_SLICE_LENGTH = 1_000_000
IMPERCEPTIBLE_SECONDS = 0.02


class Pacer:
    def __init__(self, speed: float | None) -> None:
        self.speed = speed
        self.due = time.monotonic()
        self.polling_seconds = 0.0
        #: Instructions that run in too short a time for a person to notice.
        self.imperceptible_count = 16

    @property
    def slice_limit(self) -> int:
        if self.speed:
            return max(int(self.speed / 100), 1)
        return POLLING_SLICE_LENGTH if self.polling_seconds else sys.maxsize

    def pace_slice(self, length: int, seconds: float, poll_count: int) -> None:
        """Sleep after a slice of `length` instructions, which took `seconds` to run."""
        rate = min(length / max(seconds, 1e-6), self.speed or sys.maxsize)
        self.imperceptible_count = max(self.imperceptible_count, int(rate * IMPERCEPTIBLE_SECONDS))
        if self.speed:
            self.due = max(self.due + length / self.speed, time.monotonic() - 0.1)  # no catching up
            time.sleep(max(self.due - time.monotonic(), 0))
        elif poll_count * MAX_POLL_INTERVAL > length:
            self.polling_seconds += seconds
            if self.polling_seconds > POLLING_GRACE_SECONDS:
                period = min(seconds / POLLING_CPU_SHARE, length / MIN_POLLING_SPEED)
                time.sleep(max(period - seconds, 0))
        else:
            self.polling_seconds = 0.0
