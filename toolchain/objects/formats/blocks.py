"""What the readers of all formats share."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from lc3hw.isa import MEMORY_WORDS
from lc3hw.toolchain.assembler.lexer import split_lines
from lc3hw.toolchain.assembler.parser import MAX_LINE_COUNT
from lc3hw.toolchain.objects.image import Block


class ObjectFormatError(Exception):
    """A file breaks the rules of its format, at `line` if it is text."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


def create_block(origin: int, words: Sequence[int], kinds: bytes | None = None) -> Block:
    """Return a block, or raise if it does not fit in memory. `kinds` defaults to UNKNOWN."""
    if origin + len(words) > MEMORY_WORDS:
        raise ObjectFormatError(f"its {len(words):,} words from x{origin:04X} on run past xFFFF")
    return Block(origin, words, bytes(len(words)) if kinds is None else kinds)


def check_no_overlap(blocks: Sequence[Block]) -> None:
    extents = sorted((b.origin, b.origin + len(b.words)) for b in blocks if b.words)
    for (_, end), (start, _) in pairwise(extents):
        if start < end:
            raise ObjectFormatError(f"two of its blocks overlap at x{start:04X}")


def decode_lines(data: bytes) -> list[str]:
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LINE_COUNT:
        raise ObjectFormatError(f"it has more than {MAX_LINE_COUNT:,} lines")
    return split_lines(data.decode("utf-8-sig", "replace"))


def iterate_rows(data: bytes, comment: str) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line that is neither empty nor a comment."""
    for number, line in enumerate(decode_lines(data), 1):
        text = line.strip().strip("\x1a")
        if text and not text.startswith(comment):
            yield number, text
