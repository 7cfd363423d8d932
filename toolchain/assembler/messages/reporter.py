"""The base class of the reporters, and helpers for the text of messages."""

from lc3hw.diagnostics import Diagnostic, SourceSpan
from lc3hw.isa import Field
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.parser import LOOKALIKES, ParsedSource, Statement

_MAX_QUOTE_LENGTH = 40
#: What replaces each instruction when the label's address is kept in a `.FILL`.
_INDIRECT_ALTERNATIVES = {
    "LD": "use `LDI`",
    "ST": "use `STI`",
    "LEA": "use `LD`",
    "LDI": "use `LDI`, then `LDR`",
    "STI": "use `LDI`, then `STR`",
    "JSR": "use `LD`, then `JSRR`",
}


class DiagnosticReporter:
    def __init__(self, parsed: ParsedSource) -> None:
        self.parsed = parsed
        self.get_span = parsed.get_span

    def add_error(
        self, message: str, span: SourceSpan, help_text: str = "", *notes: SourceSpan
    ) -> None:
        diagnostic = Diagnostic("error", self.parsed.name, message, span, notes, help_text)
        self.parsed.log.add_diagnostic(diagnostic)

    def add_warning(
        self, message: str, span: SourceSpan, help_text: str = "", *notes: SourceSpan
    ) -> None:
        diagnostic = Diagnostic("warning", self.parsed.name, message, span, notes, help_text)
        self.parsed.log.add_diagnostic(diagnostic)

    def report_unterminated_string(self, statement: Statement, index: int) -> None:
        help_text = 'end it with `"` on the same line'
        if statement.tokens[index].rstrip().endswith('\\"'):
            help_text = '`\\"` is a quote inside the string; write `\\\\` for a backslash'
        elif "”" in statement.tokens[index]:
            help_text = '`”` (U+201D) is not the plain quote `"`; type that in its place'
        self.add_error("the string is never closed", self.get_span(statement, index), help_text)

    def report_invalid_character(self, statement: Statement, only_index: int | None = None) -> bool:
        """Report the first lookalike or invisible character outside strings. Return True if any."""
        for index, token in enumerate(statement.tokens):
            if only_index not in (None, index) or token[0] == '"' or lexer.is_character(token):
                continue
            for offset, c in enumerate(token):
                if c in LOOKALIKES:
                    kind = "quote" if LOOKALIKES[c] in "'\"" else "character"
                    message = f"`{c}` (U+{ord(c):04X}) is not the plain {kind} `{LOOKALIKES[c]}`"
                    help_text = f"type `{LOOKALIKES[c]}` in its place, in a plain text editor"
                elif "\udc80" <= c <= "\udcff":
                    message = f"stray byte x{ord(c) & 0xFF:02X}, which is not UTF-8 text"
                    help_text = "delete it, or save the file as UTF-8"
                elif not c.isprintable():
                    message, help_text = f"stray character U+{ord(c):04X}", "delete it"
                else:
                    continue
                span = self.get_span(statement, index)
                start = span.start + offset
                self.add_error(message, span._replace(start=start, end=start + 1), help_text)
                return True
        return False


def quote_token(text: str) -> str:
    return f"`{text}`" if len(text) <= _MAX_QUOTE_LENGTH else f"`{text[:_MAX_QUOTE_LENGTH]}...`"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_distance(label: str, mnemonic: str, distance: int, field: Field) -> tuple[str, str]:
    """Return the message for a `label` that is out of range, and the remark on its use."""
    limit = (field.mask + 1) // 2
    direction, excess = (
        ("ahead", distance - limit + 1) if distance > 0 else ("back", -distance - limit)
    )
    return (
        f"{quote_token(label)} is out of range by {format_count(excess, 'word')}",
        f"{abs(distance)} words {direction}; `{mnemonic}` reaches from {-limit} to {limit - 1}",
    )


def suggest_indirection(mnemonic: str) -> str:
    alternative = _INDIRECT_ALTERNATIVES.get(mnemonic, "use `LD`, then `JMP`")
    return f"move it closer, or keep its address in a `.FILL` nearby and {alternative}"
