"""Tokens to statements: the one front end of the assembler, the formatter and the editor support.

program   = { label } block { ignored-line | block }
block     = [ label ] ".ORIG" address { statement } [ [ label ] ".END" ]
statement = label | [ label ] mnemonic { operand }

A statement is one line, unless it has a multi-line string. A statement with a syntax error is
reported and stays in the list, with the spec INVALID.
"""

from collections.abc import Container, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.isa.instruction_table import REGISTERS, InstructionSet, InstructionSpec
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.mnemonics import (
    BLKW,
    END,
    EXTERNAL,
    INVALID,
    LABEL_ONLY,
    ORIG,
    STRINGZ,
    UNRESERVED_MNEMONICS,
    build_mnemonic_table,
)
from lc3hw.toolchain.assembler.numbers import parse_number_with_base
lazy from lc3hw.diagnostics import MAX_REPORTS, Diagnostic, SourceSpan
lazy from lc3hw.toolchain.assembler.declarations import apply_declarations
lazy from lc3hw.toolchain.assembler.messages.syntax import SyntaxReporter

MAX_SOURCE_SIZE = 8 << 20  #: bytes of a file, or characters of a string
MAX_LINE_COUNT = 400_000
MAX_LINE_LENGTH = 100_000  #: characters: enough for one string that fills the memory
_MAX_PORTABLE_LABEL_LENGTH = 64
_MAX_IGNORED_TOKEN_COUNT = 8  #: kept of a line after `.END`: enough to distinguish code from prose

#: Punctuation that word processors and input methods put in place of what was typed.
LOOKALIKES = dict(zip("“”„‘’；，：＃．–—−－", '"""\'\';,:#.----', strict=True))


class ErrorLimitError(Exception):
    """Aborts the analysis of a source after more than `MAX_REPORTS` errors."""


class DiagnosticLog:
    """The errors and warnings of one source, at most `MAX_REPORTS` of each."""

    def __init__(self) -> None:
        self._diagnostics: list[Diagnostic] = []
        self.error_count = 0

    def add_diagnostic(self, diagnostic: Diagnostic) -> None:
        is_error = diagnostic.severity == "error"
        count = self.error_count if is_error else len(self._diagnostics) - self.error_count
        self.error_count += is_error
        if count < MAX_REPORTS:
            self._diagnostics.append(diagnostic)
        elif count == MAX_REPORTS:
            self._diagnostics.append(diagnostic.create_overflow_notice())
            if is_error:
                raise ErrorLimitError

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """In source order."""
        return sorted(self._diagnostics, key=lambda diagnostic: diagnostic.sort_key)


class Statement:
    """The tokens of a line: `label_count` labels, then the mnemonic and its operands, if any."""

    __slots__ = ("address", "label_count", "line", "size", "spec", "tokens")

    def __init__(
        self, line: int, tokens: list[str], label_count: int, spec: InstructionSpec
    ) -> None:
        self.line = line  #: counted from 0
        self.tokens = tokens
        self.label_count = label_count  #: also the index of the mnemonic
        self.spec = spec
        self.address = 0  #: set by the layout pass, as is `size`, the word count
        self.size = 0

    def get_token(self, index: int) -> str:
        """Return a token without the colon that a label may have."""
        return self.tokens[index].removesuffix(":")

    def get_normalized_token(self, index: int) -> str:
        """Return a token in upper case and without a colon, as mnemonics are compared."""
        return self.tokens[index].removesuffix(":").upper()

    @property
    def labels(self) -> list[str]:
        """The labels that this statement defines."""
        return [self.get_token(index) for index in range(self.label_count)]

    @property
    def has_label_operand(self) -> bool:
        """Whether the last token is an operand that may be a label."""
        if self.spec is BLKW:
            return len(self.tokens) == self.label_count + 3
        return self.spec.takes_label


class Placement(NamedTuple):
    """How a source stands among the files that it is loaded with. Names are in upper case."""

    origin: int | None = None  #: where it begins, if it has no `.ORIG`
    is_continued: bool = False  #: a file with no `.ORIG` follows it
    shared_labels: Container[str] = ()  #: which it may use with no `.EXTERNAL`
    private_labels: Mapping[str, str] = {}  #: any others, each with the file that defines it


ALONE = Placement()


class ParsedSource:
    """The result of `parse_source`. Later passes add their diagnostics to `log`."""

    def __init__(self, name: str, extensions: ExtensionSet, placement: Placement) -> None:
        self.name, self.placement = name, placement
        self.extensions = extensions  #: with those that the source declares, once it is parsed
        self.lines: list[str] = []
        self.statements: list[Statement] = []
        self.ignored_statements: list[Statement] = []  #: those after an `.END`
        self.continuation_lines: set[int] = set()  #: lines that begin inside a string
        self.log = DiagnosticLog()
        self.is_complete = False  #: False if a limit stopped the parser

    @property
    def instruction_set(self) -> InstructionSet:
        return self.extensions.instruction_set

    @cached_property
    def mnemonics(self) -> dict[str, InstructionSpec]:
        return build_mnemonic_table(self.instruction_set)

    @cached_property
    def reporter(self) -> SyntaxReporter:
        """Created on first use, so that a correct program imports no message text."""
        return SyntaxReporter(self)

    @cached_property
    def referenced_names(self) -> set[str]:
        """Every operand that may be a label, as written."""
        return {
            s.get_token(-1) for s in self.statements if s.has_label_operand or s.spec is INVALID
        }

    @cached_property
    def referenced_keys(self) -> set[str]:
        """`referenced_names` in upper case."""
        return set(map(str.upper, self.referenced_names))

    def get_span(
        self, statement: Statement, index: int, label: str = "", last_index: int = 0
    ) -> SourceSpan:
        """Return the span of token `index`, or of `index` to `last_index`, without a colon."""
        text = self.lines[statement.line]
        spans = lexer.get_token_spans(text)
        last_index = last_index or index
        end = min(spans[last_index][0] + len(statement.get_token(last_index)), len(text))
        return SourceSpan(statement.line, spans[index][0], end, text, label)


def parse_source(
    source: str,
    name: str = "<source>",
    extensions: ExtensionSet = NO_EXTENSIONS,
    allow_declared: bool = True,
    placement: Placement = ALONE,
) -> ParsedSource:
    """Parse `source`. This never raises: errors are in the result's `log`."""
    parsed, text = ParsedSource(name, extensions, placement), source.rstrip("\0")
    if len(source) > MAX_SOURCE_SIZE or max(map(source.count, "\n\r")) > MAX_LINE_COUNT:
        parsed.reporter.report_source_too_large()
    elif "\0" in text:
        parsed.reporter.report_binary_file()
    else:
        parsed.lines = lexer.split_lines(text)
        if max(map(len, parsed.lines)) > MAX_LINE_LENGTH:
            parsed.reporter.report_line_too_long()
        elif ";@" in text:
            with suppress(ErrorLimitError):
                apply_declarations(parsed, allow_declared)
    if not parsed.log.error_count:
        with suppress(ErrorLimitError):
            _StatementParser(parsed).parse_lines()
            parsed.is_complete = True
    return parsed


class _StatementParser:
    def __init__(self, parsed: ParsedSource) -> None:
        self.parsed = parsed
        self.has_started = parsed.placement.origin is not None  #: whether a block has begun
        self.is_in_block = self.has_started
        self.ambiguous_keys: set[str] = set()  #: unreserved mnemonics that are alone on a line

    def parse_lines(self) -> None:
        parsed = self.parsed
        statements, find_spec = parsed.statements, parsed.mnemonics.get
        for line, tokens in enumerate(map(lexer.scan_line, parsed.lines)):
            if not tokens[0] or line in parsed.continuation_lines:
                continue
            while not tokens[-1]:
                tokens.pop()
            first_key = tokens[0].upper()
            label_count, spec = 0, find_spec(first_key)
            if spec is None:
                label_count = 1
                spec = find_spec(tokens[1].upper(), INVALID) if len(tokens) > 1 else LABEL_ONLY
            statement = Statement(line, tokens, label_count, spec)
            has_operand_count = len(tokens) == label_count + 1 + len(spec.operands)
            if spec is INVALID or not has_operand_count or first_key in UNRESERVED_MNEMONICS:
                self.add_statement(statement, self.parse_irregular_statement(statement))
            elif (
                self.is_in_block
                and spec is not END
                and spec is not STRINGZ
                and (not label_count or first_key.isidentifier() and first_key not in REGISTERS)
            ):
                statements.append(statement)  # the common case, which needs no further check
            else:
                self.add_statement(statement, True)
        if not self.has_started and not parsed.log.error_count:
            parsed.reporter.report_missing_origin()
        self.resolve_ambiguous_labels()

    def parse_irregular_statement(self, statement: Statement) -> bool:
        """Parse a line other than `[label] mnemonic operands`. Return False if it is invalid."""
        mnemonics, token_count = self.parsed.mnemonics, len(statement.tokens)
        if statement.spec is LABEL_ONLY:
            return True
        if token_count == 1 and statement.tokens[0].upper() in UNRESERVED_MNEMONICS:
            self.ambiguous_keys.add(statement.tokens[0].upper())
        for label_count in _get_possible_label_counts(statement, mnemonics):
            operand_count = token_count - label_count - 1
            if operand_count < 0:
                statement.label_count, statement.spec = label_count, LABEL_ONLY
                return True
            spec = mnemonics.get(statement.get_normalized_token(label_count))
            if spec and (
                operand_count == len(spec.operands) or spec is BLKW and operand_count == 2
            ):
                statement.label_count, statement.spec = label_count, spec
                return True
        return False

    def add_statement(self, statement: Statement, is_valid: bool) -> None:
        if not self.is_in_block and not self.accept_outside_block(statement, is_valid):
            return
        if statement.spec is END and not self.parsed.extensions.assembles_after_end:
            self.is_in_block = False
        self.parsed.statements.append(statement)
        first_token = statement.tokens[0]
        if not is_valid:
            self.parsed.reporter.report_invalid_statement(statement)
            _recover_from_error(statement)
        elif statement.label_count > 1 or (
            statement.label_count and (first_token in REGISTERS or not first_token.isidentifier())
        ):
            self.check_labels(statement)
        if statement.spec is STRINGZ and statement.tokens[-1][0] == '"':
            self.join_multiline_string(statement)

    def accept_outside_block(self, statement: Statement, is_valid: bool) -> bool:
        """Begin a block if `statement` needs one. Return False if it is ignored instead."""
        spec = statement.spec
        if spec is ORIG and not (self.has_started and _is_prose_about_origin(statement)):
            self.has_started = self.is_in_block = True
        elif self.has_started:
            del statement.tokens[_MAX_IGNORED_TOKEN_COUNT:]
            statement.spec = spec if is_valid and spec is not ORIG else INVALID
            self.parsed.ignored_statements.append(statement)
            return False
        elif is_valid and spec not in (LABEL_ONLY, EXTERNAL):
            self.parsed.reporter.report_code_before_origin(statement)
            self.has_started = self.is_in_block = True
        return True

    def check_labels(self, statement: Statement) -> None:
        for index in range(statement.label_count):
            if not is_label(statement.get_token(index)):
                self.parsed.reporter.report_invalid_label(statement, index)
                return

    def join_multiline_string(self, statement: Statement) -> None:
        """Continue an unterminated string as lc3as does, except over a line of code."""
        parsed, parts = self.parsed, [statement.tokens[-1]]
        if lexer.is_string(parts[0]):
            return
        for line in range(statement.line + 1, len(parsed.lines)):
            part, *trailing_tokens = lexer.tokenize_line(f'"{parsed.lines[line]}')
            if trailing_tokens or _looks_like_code(lexer.tokenize_line(part[1:]), parsed.mnemonics):
                return
            parts.append(part[1:])
            if lexer.is_string(part):
                statement.tokens[-1] = "\n".join(parts)
                parsed.continuation_lines.update(range(statement.line + 1, line + 1))
                return

    def resolve_ambiguous_labels(self) -> None:
        """Make a `NOP` or `PUTC` that is alone on its line a label, if an operand refers to it."""
        for key in self.ambiguous_keys:
            if key in self.parsed.referenced_keys:
                matches = [s for s in self.parsed.statements if s.get_normalized_token(0) == key]
                # The only match may be another line, such as `NOP .END`.
                if len(matches) == 1 and len(matches[0].tokens) == 1:
                    matches[0].label_count, matches[0].spec = 1, LABEL_ONLY


def _get_possible_label_counts(statement: Statement, mnemonics: Container[str]) -> tuple[int, ...]:
    """Return the label counts to try for an irregular statement, in order of preference."""
    tokens, get_key = statement.tokens, statement.get_normalized_token
    if len(tokens) > 1 and get_key(0) in UNRESERVED_MNEMONICS and get_key(1) in mnemonics:
        return 1, 0
    if statement.spec is not INVALID:
        return (statement.label_count,)
    # Several labels, each with a colon; a colon after the mnemonic; or two labels without colons,
    # which need an operand after them so that a few words of prose are not parsed as code.
    colon_count = next((i for i, token in enumerate(tokens) if token[-1] != ":"), len(tokens))
    if len(tokens) > 3 and get_key(0) not in mnemonics and is_label(statement.get_token(1)):
        return colon_count, 1, 0, 2
    return colon_count, 1, 0


def _recover_from_error(statement: Statement) -> None:
    """Keep only the parts of an invalid statement that prevent follow-on errors."""
    if statement.spec is INVALID:
        statement.label_count = 0
    elif statement.spec is ORIG:
        del statement.tokens[statement.label_count + 1 :]
    else:
        statement.spec = INVALID


def _is_prose_about_origin(statement: Statement) -> bool:
    """Return whether `.ORIG` is one of several words here, and no address follows it."""
    operand = "".join(statement.tokens[statement.label_count + 1 :][:1])
    is_address = any(map(str.isdigit, operand)) or parse_number_with_base(operand)
    return len(statement.tokens) > 2 and not is_address


def _looks_like_code(tokens: list[str], mnemonics: Mapping[str, InstructionSpec]) -> bool:
    """Require a mnemonic with its operands, since `and`, `not`, `in` and `out` may be English."""
    for index, token in enumerate(tokens[:2]):
        spec, rest = mnemonics.get(token.upper()), tokens[index + 1 :]
        if spec and len(rest) == len(spec.operands) and (len(rest) < 2 or rest[0] in REGISTERS):
            return True
    return False


def is_label(name: str) -> bool:
    """Return whether `name` may be a label: it is no register, decimal number or quoted text."""
    number = parse_number_with_base(name)
    return not (
        name in REGISTERS
        or (number and number[1] == 10)
        or name.startswith('"')
        or lexer.is_character(name)
        or not name.isprintable()
        or not LOOKALIKES.keys().isdisjoint(name)
    )


def is_portable_label(name: str, mnemonics: Container[str]) -> bool:
    """Return whether `name` parses as that label in any position, and shadows no hex number."""
    key = name.upper()
    return (
        0 < len(name) <= _MAX_PORTABLE_LABEL_LENGTH
        and lexer.tokenize_line(name) == [name]
        and is_label(name)
        and name[0] not in ".'"
        and name[-1] != ":"
        and key not in mnemonics
        and (parse_number_with_base(name) is None or key[0] == "B")
    )
