"""What the commands share: the debugger, the output, and the state of the prompt itself."""

from collections.abc import Callable, Iterable

from lc3hw.errors import UsageError
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.repl.formatting import DebuggerFormatter, format_title
from lc3hw.sim.debugger.source_map import SourcePosition
from lc3hw.sim.debugger.stop_event import StopEvent
from lc3hw.text import escape_control_characters


class ReplSession:
    def __init__(self, debugger: Debugger, write_line: Callable[[str], None]) -> None:
        self.debugger, self._write_line = debugger, write_line
        self.formatter = DebuggerFormatter(debugger)
        self.next_listing: SourcePosition | None = None  #: the centre of a repeated `list`
        self.displays: list[str] = []  #: expressions to print at every stop
        self.has_quit = False

    def print_lines(self, lines: str | Iterable[str]) -> None:
        for line in [lines] if isinstance(lines, str) else lines:
            self._write_line(escape_control_characters(line))

    def print_stop(self, event: StopEvent) -> None:
        self.next_listing = None
        self.print_lines(self.formatter.format_stop(event))
        self.print_displays()

    def print_displays(self) -> None:
        for text in self.displays:
            try:
                self.print_lines(f"   {line}" for line in self.formatter.format_expression(text))
            except UsageError as error:  # a label may be gone after `restart`
                self.print_lines(f"   {text}: {error}")

    def restart_program(self) -> None:
        for spec, error in self.debugger.restart():
            self.print_lines(f"deleted {format_title(spec)}: {error}")
