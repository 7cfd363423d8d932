"""Why a run stopped."""

from typing import Literal, NamedTuple

from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.text import escape_control_characters
lazy from lc3hw.diagnostics import Note

#: The last three occur only under a debugger or grader.
type StopKind = Literal["halt", "exception", "limit", "input", "mark", "cancelled", "start"]

UNLOADED_ADDRESS_HELP = "nothing was loaded there: is a HALT missing, or is a jump or return wrong?"


class StopReason(NamedTuple):
    kind: StopKind
    cause: str
    address: int  #: of the instruction that is to blame
    help_text: str = ""
    #: Each is an event that led to the stop, and the address of its instruction if that is known.
    events: tuple[tuple[str, int | None], ...] = ()
    finding: str = ""  #: for `--strict`, the name of its kind

    def describe(self, program: LoadedProgram, *, show_severity: bool = True) -> str:
        """Return one line, or for an exception a diagnostic with the source line and help."""
        message = f"{self.cause} at x{self.address:04X}"
        if self.kind != "exception":
            line = program.find_line(self.address)
            position = f" ({line.file}:{line.number})" if line else ""
            return escape_control_characters(message + position)
        notes = tuple(
            Note(f"note: {event} at x{address:04X}", program.find_span(address))
            for event, address in self.events
            if address is not None and address != self.address
        )
        if self.finding:
            notes += (Note(f"note: --allow {self.finding} turns this check off"),)
        diagnostic = program.create_diagnostic(message, self.address, self.help_text, notes)
        return diagnostic.report(show_severity=show_severity)
