"""The formatter: aligns labels, mnemonics and comments in columns."""

import os
from codecs import BOM_UTF8

from lc3hw.errors import AssemblyError, Error
from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.files import Path, read_bytes, rewrite_file
from lc3hw.isa.instruction_table import REGISTERS
from lc3hw.text import get_display_width
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.assembly import analyze_source
from lc3hw.toolchain.assembler.mnemonics import (
    LABEL_ONLY,
)
from lc3hw.toolchain.assembler.parser import (
    MAX_LINE_LENGTH,
    MAX_SOURCE_SIZE,
    ParsedSource,
    Statement,
    parse_source,
)
from lc3hw.toolchain.loader import check_is_source, decode_source

_TAB_WIDTH = 4  # columns are multiples of this
_MNEMONIC_COLUMNS = range(8, 25)
_COMMENT_COLUMNS = range(32, 57)


def format_source(
    source: str, name: str = "<source>", extensions: ExtensionSet = NO_EXTENSIONS
) -> str:
    """Return `source` formatted. Raises `AssemblyError` if it cannot be parsed.

    Only white space, separators and the case of mnemonics and registers change. What follows
    `.END` stays as it is, and so does the kind of line ending. Raises `Error` if the result would
    assemble differently.
    """
    parsed = parse_source(source, name, extensions)
    for statement in parsed.statements:
        token = statement.tokens[-1]
        if token[0] == '"' and not lexer.is_string(token) and not parsed.log.error_count:
            parsed.reporter.report_unterminated_string(statement, len(statement.tokens) - 1)
    if parsed.log.error_count:
        raise AssemblyError(parsed.log.diagnostics)
    lines = _format_lines(parsed)
    while not lines[-1]:
        lines.pop()
    ending = "\r\n" if "\r\n" in source else "\n"
    formatted = ending.join(lines) + ending
    is_within_limit = len(lexer.encode_text(formatted)) < MAX_SOURCE_SIZE - len(BOM_UTF8)
    if formatted == source or not is_within_limit or max(map(len, lines)) > MAX_LINE_LENGTH:
        return source
    if _summarize_assembly(formatted, extensions) != _summarize_assembly(source, extensions):
        raise Error(f"{name} was not formatted: that would change its words or labels")
    return formatted


def _summarize_assembly(source: str, extensions: ExtensionSet) -> object:
    """Return what formatting must preserve, even for a source with undefined labels."""
    assembly = analyze_source(source, extensions=extensions)
    blocks = [(section.origin, section.words, section.kinds) for section in assembly.sections]
    return blocks, assembly.symbols, assembly.parsed.log.error_count


def format_bytes(data: bytes, name: str, extensions: ExtensionSet = NO_EXTENSIONS) -> bytes:
    """Format the content of a source file. Its byte order mark and non-UTF-8 bytes are kept."""
    check_is_source(name, data)
    bom = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    return bom + lexer.encode_text(format_source(decode_source(data), name, extensions))


def format_file(path: Path, write: bool = True, extensions: ExtensionSet = NO_EXTENSIONS) -> bool:
    """Return whether formatting changes the file, and rewrite it unless `write` is False."""
    data = read_bytes(path, MAX_SOURCE_SIZE)
    formatted = format_bytes(data, os.fspath(path), extensions)
    if write and formatted != data:
        rewrite_file(path, formatted)
    return formatted != data


def _format_lines(parsed: ParsedSource) -> list[str]:
    statements = parsed.statements
    inline_labels = [_format_labels(s) for s in statements if s.spec is not LABEL_ONLY]
    indent = _choose_column(
        [get_display_width(labels) + 1 for labels in inline_labels], _MNEMONIC_COLUMNS
    )
    code = {s.line: _format_code(s, indent).partition("\n")[0] for s in statements}
    comments = [lexer.get_comment(line).rstrip() for line in parsed.lines]
    column = _choose_column(
        [get_display_width(code[n]) + 2 for n in code if comments[n]], _COMMENT_COLUMNS
    )
    verbatim = parsed.continuation_lines | {
        statement.line for statement in parsed.ignored_statements
    }

    lines = []
    previous_comment = None  # the old and the new column of the preceding trailing comment
    for number, (line, comment) in enumerate(zip(parsed.lines, comments, strict=True)):
        start = get_display_width(line.rstrip().removesuffix(comment).expandtabs())
        if number in code:
            prefix = _pad_text(code[number] + "  ", column) if comment else code[number]
            previous_comment = (start, get_display_width(prefix.expandtabs())) if comment else None
        elif number in verbatim:
            prefix, comment, previous_comment = line, "", None
        elif comment and previous_comment and start == previous_comment[0]:  # a continuation
            prefix = " " * previous_comment[1]
        else:
            prefix, previous_comment = " " * (indent if start and comment else 0), None
        lines.append(prefix + comment)
    return lines


def _choose_column(widths: list[int], allowed: range) -> int:
    """Return the first tab stop at or after all `widths`, ignoring those outside `allowed`."""
    max_width = max((width for width in widths if width in allowed), default=allowed.start)
    return -(-max_width // _TAB_WIDTH) * _TAB_WIDTH


def _pad_text(text: str, column: int) -> str:
    return text + " " * (column - get_display_width(text))


def _format_labels(statement: Statement) -> str:
    return " ".join(statement.tokens[: statement.label_count])


def _format_code(statement: Statement, indent: int) -> str:
    if statement.spec is LABEL_ONLY:
        return _format_labels(statement)
    key = statement.get_normalized_token(statement.label_count)
    mnemonic = "BR" + key[2:].lower() if statement.spec.is_branch else key
    operands = [
        token.upper() if token in REGISTERS else token
        for token in statement.tokens[statement.label_count + 1 :]
    ]
    labels = _pad_text(_format_labels(statement) + " ", indent)
    return f"{labels}{mnemonic} {', '.join(operands)}".rstrip()
