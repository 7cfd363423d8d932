"""Converts between a file's bytes and the editor's text, in which every line ends with LF."""

import codecs
import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple
lazy from difflib import SequenceMatcher

from lc3hw.errors import Error
from lc3hw.toolchain.assembler.lexer import split_lines

_LINE_END = re.compile("\r\n|\r|\n")
#: A byte order mark and an encoding, in the order tried. Latin-1 accepts whatever is left.
_ENCODINGS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "latin-1"),
    (b"", "cp1252"),
)


class TextFile(NamedTuple):
    content: str = ""  #: with its own line ends
    encoding: str = "utf-8"
    byte_order_mark: bytes = b""

    @property
    def text(self) -> str:
        return "\n".join(split_lines(self.content))

    def encode_text(self, text: str) -> bytes:
        """Return `text` with this file's byte order mark, encoding and line ends."""
        try:
            return self.byte_order_mark + self._restore_line_ends(text).encode(self.encoding)
        except UnicodeEncodeError as error:
            line_number = len(split_lines(error.object[: error.start]))
            raise Error(
                f"line {line_number} has the character {error.object[error.start]!r}, "
                f"which the file's encoding ({self.encoding}) lacks"
            ) from None

    def _restore_line_ends(self, text: str) -> str:
        """Where line ends are mixed, an unchanged line keeps its own and others get the usual."""
        old_ends = _LINE_END.findall(self.content)
        counts = Counter(old_ends or ["\n"])
        *lines, last_line = text.split("\n")
        ends = [counts.most_common(1)[0][0]] * len(lines)
        if len(counts) > 1:
            matcher = SequenceMatcher(None, split_lines(self.content)[:-1], lines)
            for tag, old_start, old_end, start, end in matcher.get_opcodes():
                if tag in ("equal", "replace") and old_end - old_start == end - start:
                    ends[start:end] = old_ends[old_start:old_end]
        return "".join(map(str.__add__, lines, ends, strict=True)) + last_line


def decode_file(data: bytes) -> TextFile:
    """Choose an encoding in which `data` can be written back exactly."""
    for mark, encoding in _ENCODINGS:
        if data.startswith(mark):
            with suppress(UnicodeDecodeError):
                return TextFile(data[len(mark) :].decode(encoding), encoding, mark)
    return TextFile(data.decode("latin-1"), "latin-1")
