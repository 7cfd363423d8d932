"""A note to the right of the cursor, on standard error, while a long job prints nothing."""

import sys
import time

DRAW_DELAY_SECONDS = 1.0
REDRAW_SECONDS = 0.25
SAVE_CURSOR, RESTORE_CURSOR, ERASE_TO_END = "\x1b7", "\x1b8", "\x1b[K"
NO_WRAP, WRAP, DIM, NORMAL = "\x1b[?7l", "\x1b[?7h", "\x1b[2m", "\x1b[0m"


class StatusNote:
    """The cursor never moves, so other output is unaffected if the note is erased before it."""

    def __init__(self) -> None:
        self._is_visible = False
        self.erase()

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next_draw_time

    def draw(self, text: str) -> None:
        self._is_visible = True  # before drawing, which Ctrl-C may interrupt
        self._next_draw_time = time.monotonic() + REDRAW_SECONDS
        self._write(f"{DIM} [{text}]{NORMAL}")

    def erase(self) -> None:
        """Remove the note, and start the delay again."""
        if self._is_visible:
            self._write("")
        self._is_visible, self._next_draw_time = False, time.monotonic() + DRAW_DELAY_SECONDS

    def _write(self, text: str) -> None:
        sys.stderr.write(SAVE_CURSOR + NO_WRAP + ERASE_TO_END + text + WRAP + RESTORE_CURSOR)
        sys.stderr.flush()
