"""Text with one word on each line: `.hex` and `.bin`, origin first, and Verilog's `$readmemh`."""

import re
from itertools import islice
from typing import NamedTuple

from lc3hw.isa import MEMORY_WORDS
from lc3hw.toolchain.objects.formats.blocks import (
    ObjectFormatError,
    create_block,
    decode_lines,
    iterate_rows,
)
from lc3hw.toolchain.objects.image import Image, SourceLine
lazy from lc3hw.diagnostics import MAX_REPORTS, Diagnostic, SourceSpan
lazy from lc3hw.errors import AssemblyError
lazy from lc3hw.toolchain.assembler.messages.reporter import quote_token

_MAX_CODE_LENGTH = 200
#: Spaces, and the invisible characters that editors and web pages leave.
_BLANK = r"[\s\x1a\ufeff\u200b]"


class _Notation(NamedTuple):
    name: str
    base: int
    digit_count: int
    digit: str  #: a regular expression, as is `prefix`
    prefix: str

    def parse_word(self, code: str) -> int | None:
        match = re.fullmatch(f"{self.prefix}({self.digit}{{{self.digit_count}}})", code)
        return int(match[1], self.base) if match else None


_HEX = _Notation("hexadecimal", 16, 4, "[0-9a-fA-F]", "(?:0?[xX])?")
_BIN = _Notation("binary", 2, 16, "[01]", "(?:0?[bB])?")


def _strip_comment(line: str) -> str:
    return line.partition(";")[0].partition("//")[0]


def _extract_code(line: str) -> str:
    """Return `line` without its comment or any spaces."""
    return re.sub(_BLANK, "", _strip_comment(line))[:_MAX_CODE_LENGTH]


def recognize_format(data: bytes) -> str | None:
    """Return `hex` or `bin` if the first two words of `data` are in that notation."""
    codes = list(
        islice(
            filter(None, (_extract_code(text) for _, text in iterate_rows(data[:65536], ";"))), 2
        )
    )
    for format, notation in (("hex", _HEX), ("bin", _BIN)):
        if len(codes) == 2 and None not in map(notation.parse_word, codes):
            return format
    return None


def _read_words(name: str, data: bytes, notation: _Notation) -> Image:
    """Raise `AssemblyError` with a diagnostic for each line that is not a word."""
    source = decode_lines(data)
    words: list[int] = []  # the origin first
    lines: dict[int, SourceLine] = {}
    diagnostics: list[Diagnostic] = []
    for index, line in enumerate(source):
        if not (code := _extract_code(line)):
            continue
        word = notation.parse_word(code)
        if word is None:
            diagnostics.append(_diagnose_word(name, index, line, notation))
            if len(diagnostics) > MAX_REPORTS:
                diagnostics[-1] = diagnostics[-1].create_overflow_notice()
                break
        elif words:
            address = words[0] + len(words) - 1
            if address >= MEMORY_WORDS:
                message = f"the words run past xFFFF from the origin x{words[0]:04X}"
                help_text = "the first word of the file is the address of the rest, such as x3000"
                span = _locate_code(index, line)
                diagnostics.append(Diagnostic("error", name, message, span, help=help_text))
                break
            lines[address] = SourceLine(name, index + 1, line)
        words.append(word or 0)
    if diagnostics:
        raise AssemblyError(diagnostics)
    if not words:
        raise ObjectFormatError("it has no words")
    return Image(name, [create_block(words[0], words[1:])], lines=lines, source=source)


def _locate_code(index: int, line: str) -> SourceSpan:
    code = _strip_comment(line).rstrip()
    return SourceSpan(index, len(code) - len(code.lstrip()), len(code), line)


def _diagnose_word(name: str, index: int, line: str, notation: _Notation) -> Diagnostic:
    span, code = _locate_code(index, line), _extract_code(line)
    valid = re.match(
        f"{_BLANK}*{notation.prefix}((?:{notation.digit}|{_BLANK})*+)", line[: span.end]
    )
    assert valid
    digit_count = len(re.sub(_BLANK, "", valid[1]))
    message = f"expected {notation.digit_count} {notation.name} digits, found {digit_count}"
    help_text = "write one whole word on each line"
    if valid.end() < span.end:
        message = f"{quote_token(line[valid.end()])} is not a {notation.name} digit"
        span = span._replace(start=valid.end(), end=valid.end() + 1)
        help_text = "if this is a comment, put `;` before it"
    other_notation = _HEX if notation is _BIN else _BIN
    if code.upper().startswith((".ORIG", ".END")):
        help_text = "machine code has no directives; a source is named NAME.asm"
    elif other_notation.parse_word(code) is not None and code.strip("01"):
        help_text = f"every word of this file must be {notation.name}"
    return Diagnostic("error", name, message, span, help=help_text)


def read_hex(name: str, data: bytes) -> Image:
    return _read_words(name, data, _HEX)


def read_bin(name: str, data: bytes) -> Image:
    return _read_words(name, data, _BIN)


def _write_words(image: Image, layout: str) -> bytes:
    ((origin, words, _),) = image.blocks
    return "".join(f"{word:{layout}}\n" for word in (origin, *words)).encode()


def write_hex(image: Image) -> bytes:
    return _write_words(image, "04X")


def write_bin(image: Image) -> bytes:
    return _write_words(image, "016b")


def write_memh(image: Image) -> bytes:
    lines = []
    for origin, words, _ in image.blocks:
        lines += [f"@{origin:04X}\n", *(f"{word:04X}\n" for word in words)]
    return "".join(lines).encode()
