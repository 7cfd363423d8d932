"""Lines to tokens, and quoted tokens to the bytes that they stand for. Nothing here raises.

A token is a substring of its line: a string, a character in single quotes, or a word. Only
diagnostics and editors need its columns, so `get_token_spans` computes them on demand.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

# Spaces, commas, colons, and invisible characters that editors and web pages leave.
_SEPARATORS = r"\s,:\x1a\ufeff\u200b"
_DIRECTIVE = "(?i:fill|blkw|stringz|orig)"
_TOKEN = re.compile(
    rf"[{_SEPARATORS}]*(?:("
    # A word keeps its colon. It may hold `/` and `.`, but ends where `//` or `.FILL` begins.
    rf"""(?:[^{_SEPARATORS};"'/.]|/(?!/)|\.(?!{_DIRECTIVE}[-#\dxX])|'(?!(?:[^\\]|\\.\w*)'))"""
    rf"""[^{_SEPARATORS};"/.]*(?:(?:/(?!/)|\.(?!{_DIRECTIVE}\b))[^{_SEPARATORS};"/.]*)*:?"""
    r'|"[^"\\]*(?:\\.?[^"\\]*)*"?'  # a string, closed or not
    r"|'(?:[^\\]|\\.\w*)'"  # a character
    rf"|\.{_DIRECTIVE}"  # a directive that touches its number
    r")|.*)"  # the comment, if any
)
_ESCAPE = r"(?s)\\(x[0-9A-Fa-f]{2}|[0-3][0-7]{2}|.?)"
ESCAPES = dict(zip("nrtabfve0\\\"'", b"\n\r\t\a\b\f\v\x1b\0\\\"'", strict=True))

#: The tokens of a line, then one or two empty strings.
scan_line = _TOKEN.findall


def split_lines(source: str) -> list[str]:
    """Split at LF, CRLF or CR only, as editors do."""
    return source.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def tokenize_line(line: str) -> list[str]:
    return list(filter(None, scan_line(line)))


@lru_cache(maxsize=4)  # a line may have a diagnostic for each of many labels
def get_token_spans(line: str) -> Sequence[tuple[int, int]]:
    """Return the start and end column of each token of `line`."""
    return [match.span(1) for match in _TOKEN.finditer(line) if match[1]]


def get_comment(line: str) -> str:
    """Return the comment of `line`, including its `;` or `//`."""
    rest = next(match[0] for match in _TOKEN.finditer(line) if not match[1])
    return re.sub(f"^[{_SEPARATORS}]*", "", rest)


def is_string(token: str) -> bool:
    """Return whether `token` is a string with its closing quote."""
    content = token[1:-1]
    backslash_count = len(content) - len(content.rstrip("\\"))
    return len(token) > 1 and token[0] == token[-1] == '"' and backslash_count % 2 == 0


def is_character(token: str) -> bool:
    return len(token) > 2 and token[0] == token[-1] == "'"


def encode_text(text: str) -> bytes:
    """Return the bytes that `text` was decoded from."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # a lone surrogate, which an editor can send
        return text.encode("utf-8", "replace")


def decode_literal(token: str) -> tuple[bytes, list[int]]:
    """Return the bytes of a string or character, and the offsets of its unknown escapes."""
    content = token[1:-1]
    if "\\" not in content:
        return encode_text(content), []
    data, unknown_offsets, offset = bytearray(), [], 0
    for match in re.finditer(_ESCAPE, content):
        data += encode_text(content[offset : match.start()])
        offset, code = match.end(), match[1]
        if len(code) == 3:
            data.append(int(code[1:], 16) if code[0] == "x" else int(code, 8))
        elif code in ESCAPES:
            data.append(ESCAPES[code])
        else:
            data += encode_text(match[0])
            unknown_offsets.append(match.start() + 1)
    return bytes(data + encode_text(content[offset:])), unknown_offsets
