"""The settings of every move, and the request to cancel one."""

from collections.abc import Callable
from dataclasses import dataclass

from lc3hw.sim.runtime.console import Console


class MoveCancelledError(Exception):
    """Ends a search of the history. It never leaves the debugger."""


@dataclass
class RunControl:
    """A front end may change these between moves. They outlast a restart."""

    console: Console
    limit: int | None = None  #: instructions for each move
    speed: float | None = None  #: instructions a second
    on_wait: Callable[[], None] = lambda: None  #: called before sleeping until a key arrives
    #: Is called many times a second during a move or search, with the current instruction count.
    on_progress: Callable[[int], None] = lambda instruction_count: None
    is_cancel_requested: bool = False

    def check_cancellation(self) -> None:
        if self.is_cancel_requested:
            raise MoveCancelledError
