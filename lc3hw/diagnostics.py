"""Errors and warnings as data, and their one renderer, in the manner of rustc."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from lc3hw.text import escape_control_characters, get_display_width

Severity = Literal["error", "warning"]

MAX_REPORTS = 100  #: errors for one file, and as many warnings
_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;36", "margin": "1;34", "message": "1"}
_CONTEXT_LENGTH = 80  #: characters shown on each side of the start of a span in a very long line


class SourceSpan(NamedTuple):
    """Characters `start` up to `end` of a line, all counted from 0."""

    line: int
    start: int
    end: int
    text: str  #: the whole line
    label: str = ""  #: printed beside the underline
    file: str = ""  #: if it is not the diagnostic's
    is_underlined: bool = True  #: False where the whole statement is meant


FILE_START = SourceSpan(0, 0, 0, "")


class Note(NamedTuple):
    """A line of explanation, and the source line that it is about."""

    message: str
    span: SourceSpan | None = None


class Diagnostic(NamedTuple):
    severity: Severity
    file: str  #: empty if it is about no file, in which case `span` is not shown
    message: str
    span: SourceSpan = FILE_START
    related: tuple[SourceSpan, ...] = ()
    help: str = ""
    is_last: bool = False  #: says that there are more, so it follows all others
    notes: tuple[Note, ...] = ()

    def create_overflow_notice(self) -> Diagnostic:
        """Return what is reported for this diagnostic and all later ones, past `MAX_REPORTS`."""
        message = f"more than {MAX_REPORTS} {self.severity}s; the rest are not shown"
        span = self.span._replace(text="", label="")
        return Diagnostic(self.severity, self.file, message, span, is_last=True)

    @property
    def sort_key(self) -> tuple[bool, int, int]:
        return self.is_last, self.span.line, self.span.start

    def report(self, colour: bool = False, *, show_severity: bool = True) -> str:
        """Return the message, the line with the span marked, related lines, notes and help."""
        return "\n".join(_Renderer(self, colour).render(show_severity))

    def to_json(self) -> dict[str, object]:
        """Lines and columns count from 1, and `end_column` is just past the span."""

        def convert_span(span: SourceSpan) -> dict[str, object]:
            columns = {"column": span.start + 1, "end_column": span.end + 1}
            return {"line": span.line + 1, **columns, "remark": _escape_line(span.label)}

        return {
            "file": self.file,
            "severity": self.severity,
            "message": _escape_line(self.message),
            **convert_span(self.span),
            "help": _escape_line(self.help),
            "notes": [convert_span(span) for span in self.related],
        }


class _Renderer:
    def __init__(self, diagnostic: Diagnostic, colour: bool) -> None:
        self.diagnostic, self.colour = diagnostic, colour
        noted = (note.span for note in diagnostic.notes if note.span)
        last_line = max(span.line for span in (diagnostic.span, *diagnostic.related, *noted))
        self.margin = " " * len(str(last_line + 1))

    def paint(self, text: str, role: str) -> str:
        return f"\x1b[{_COLOURS[role]}m{text}\x1b[0m" if self.colour else text

    def render(self, show_severity: bool) -> Iterator[str]:
        severity, file, message, span, related, help_text, _, notes = self.diagnostic
        # A message about a file may quote its text, which must not start a line of its own.
        message = _escape_line(message) if file else escape_control_characters(message)
        if show_severity:
            message = self.paint(severity, severity) + self.paint(f": {message}", "message")
        yield message
        if file:
            yield from self.render_span(span, "-->", "^", severity)
        for other in related:
            yield from self.render_span(other, ":::", "-", "note")
        equals = f"{self.margin} {self.paint('=', 'margin')}"
        for note in notes:
            yield f"{equals} {escape_control_characters(note.message)}"
            if note.span:
                yield from self.render_span(note.span, "-->", "-", "note")
        if help_text:
            yield f"{equals} help: {_escape_line(help_text)}"

    def render_span(self, span: SourceSpan, arrow: str, mark: str, role: str) -> Iterator[str]:
        position = f"{span.file or self.diagnostic.file}:{span.line + 1}:{span.start + 1}"
        yield f"{self.margin}{self.paint(arrow, 'margin')} {_escape_line(position)}"
        if not span.text:
            return
        before, within, after = _split_line(span)
        bar = self.paint("|", "margin")
        number = self.paint(str(span.line + 1).rjust(len(self.margin)), "margin")
        yield f"{number} {bar} {before}{within}{after}".rstrip()
        if span.is_underlined:
            marks = f"{mark * max(1, get_display_width(within))} {_escape_line(span.label)}"
            indent = " " * get_display_width(before)
            yield f"{self.margin} {bar} {indent}{self.paint(marks.rstrip(), role)}"


def _escape_line(text: str) -> str:
    return escape_control_characters(text.replace("\xa0", " ")).replace("\n", "\\n")


def _split_line(span: SourceSpan) -> list[str]:
    """Return the line before, within and after `span`, as it is shown."""
    text, start = span.text, span.start
    first, last = max(0, start - _CONTEXT_LENGTH), start + _CONTEXT_LENGTH
    end = min(span.end, last)
    before = f"...{text[first:start]}" if first else text[:start]
    after = f"{text[end:last]}..." if last < len(text) else text[end:]
    return [_escape_line(part).replace("\t", "    ") for part in (before, text[start:end], after)]
