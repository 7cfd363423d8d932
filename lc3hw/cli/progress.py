"""The progress of a long hardware run, on a terminal."""

import time
from typing import Self

import click

from lc3hw.sim.model.engine import AdvanceResult
from lc3hw.sim.model.state import State
from lc3hw.sim.runtime.console.status_note import DRAW_DELAY_SECONDS, StatusNote
from lc3hw.sim.runtime.console.stdio import StdioConsole

HINT_DELAY_SECONDS = 5.0
HINT = "`--engine compiled` runs the same design thousands of times faster"


class Progress:
    """A listener that shows a note while the program is silent."""

    def __init__(self, state: State, console: StdioConsole, engine: str) -> None:
        self.state = state
        self.console = console
        self.is_hint_pending = engine == "amaranth"
        self.busy_seconds = 0.0  #: seconds spent simulating
        self.last_slice_time = time.monotonic()
        self.note = StatusNote()

    def __enter__(self) -> Self:
        self.console.before_io = self.note.erase
        return self

    def __exit__(self, *_: object) -> None:
        self.note.erase()
        self._print_hint()

    def __call__(self, result: AdvanceResult) -> None:
        now = time.monotonic()
        # A longer interval was a wait for a key.
        self.busy_seconds += min(now - self.last_slice_time, DRAW_DELAY_SECONDS)
        self.last_slice_time = now
        if self.console.is_at_line_start:
            self._print_hint()
        if self.note.is_due:
            cycles = self.state.cycles
            self.note.draw(f"{cycles:,} cycles, {cycles / self.busy_seconds:,.0f} a second")

    def _print_hint(self) -> None:
        if self.is_hint_pending and self.busy_seconds > HINT_DELAY_SECONDS:
            self.is_hint_pending = False
            self.note.erase()
            self.console.end_line()
            click.echo(f"note: {HINT}", err=True)
