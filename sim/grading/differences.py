"""Describes how actual words or text differ from the expected ones."""

import string
from collections.abc import Collection, Iterator
from itertools import islice, takewhile
from operator import eq
lazy from difflib import SequenceMatcher

from lc3hw import isa
from lc3hw.sim.runtime.console.escapes import escape_keys

MAX_REPORTED_WORDS = 8  #: of one array
EXCERPT_LENGTH = 60  #: bytes
DIFF_LINE_LENGTH = 100  #: bytes
MAX_DIFF_ROWS = 14
DIFF_WINDOW = 100  #: lines, from the first that differs; comparing them takes cubic time at worst
#: By value of `ignore`, the bytes that it removes.
IGNORED_BYTES = {
    "case": b"",
    "whitespace": string.whitespace.encode(),
    "punctuation": string.punctuation.encode(),
}


def get_ignored_bytes(ignore: Collection[str]) -> bytes:
    return b"".join(IGNORED_BYTES[kind] for kind in ignore)


def normalize_output(text: bytes, ignore: Collection[str]) -> bytes:
    if not ignore:
        return text
    return (text.lower() if "case" in ignore else text).translate(None, get_ignored_bytes(ignore))


def describe_word_mismatches(
    name: str, expected: list[int], actual: list[int], remark: str = ""
) -> Iterator[str]:
    """Yield one message if `expected` is a zero-terminated string, and otherwise one per word."""
    *text, terminator = expected
    is_string = text and not terminator and all(0x20 <= word < 0x7F for word in text)
    if is_string and max(actual) <= 0xFF:
        mismatch = format_text_mismatch(bytes(text), bytes(actual).removesuffix(bytes(1)))
        yield f"{name}{remark}: {mismatch}"
        return
    indexes = [index for index, word in enumerate(expected) if actual[index] != word]
    for index in indexes[:MAX_REPORTED_WORDS]:
        location = f"{name}+{index}" if len(expected) > 1 else name
        yield f"{location}{remark}: {format_word_mismatch(expected[index], actual[index])}"
    if len(indexes) > MAX_REPORTED_WORDS:
        yield f"{name}: {len(indexes) - MAX_REPORTED_WORDS:,} more words are wrong"


def format_word(word: int) -> str:
    return f"{isa.to_signed(word)} (x{word:04X})"


def format_word_mismatch(expected: int, actual: int) -> str:
    return f"expected {format_word(expected)}, got {format_word(actual)}"


def format_excerpt(text: bytes | bytearray, start: int = 0, length: int = EXCERPT_LENGTH) -> str:
    end = start + length
    escaped = escape_keys(bytes(text[start:end])).replace('"', '\\"')
    return f'{"..." if start else ""}"{escaped}"{"..." if end < len(text) else ""}'


def format_tail(text: bytes) -> str:
    return format_excerpt(text, max(len(text) - EXCERPT_LENGTH, 0))


def format_text_mismatch(expected: bytes, actual: bytes, ignore: Collection[str] = ()) -> str:
    """Return a diff if either text has several lines, and otherwise both near their difference."""
    expected_offset, actual_offset = offsets = _find_difference(expected, actual, ignore)
    line = expected.count(b"\n", 0, expected_offset) + 1
    column = expected_offset - expected.rfind(b"\n", 0, expected_offset)
    position = f"differs at line {line}, column {column}"
    if b"\n" in expected[:-1] or b"\n" in actual[:-1]:
        start = _choose_excerpt_start(column - 1, DIFF_LINE_LENGTH)
        rows = list(islice(_iterate_diff_rows(expected, actual, ignore, start), MAX_DIFF_ROWS + 1))
        rows[MAX_DIFF_ROWS:] = ["..."] * (len(rows) > MAX_DIFF_ROWS)
        return "\n  ".join([f"{position} (- expected, + got)", *rows])
    starts = (_choose_excerpt_start(offset, EXCERPT_LENGTH) for offset in offsets)
    first, second = map(format_excerpt, (expected, actual), starts, strict=True)
    if len(first) + len(second) < EXCERPT_LENGTH:
        return f"expected {first}, got {second}"
    return f"{position}\n  expected {first}\n  got      {second}"


def _choose_excerpt_start(offset: int, length: int) -> int:
    return offset - length // 2 if offset > length - 10 else 0


def _count_common_prefix[T](first: Collection[T], second: Collection[T]) -> int:
    return sum(takewhile(bool, map(eq, first, second, strict=False)))


def _find_difference(expected: bytes, actual: bytes, ignore: Collection[str]) -> list[int]:
    """Return the offset in each text of the first byte that differs and is not ignored."""
    texts, ignored = (expected, actual), get_ignored_bytes(ignore)
    count = _count_common_prefix(*(normalize_output(text, ignore) for text in texts))
    if not ignored:
        return [count, count]
    offsets = []
    for text in texts:
        kept_offsets = (offset for offset, byte in enumerate(text) if byte not in ignored)
        offsets.append(next(islice(kept_offsets, count, None), len(text)))
    return offsets


def _split_lines(text: bytes, ignore: Collection[str]) -> list[bytes]:
    """Return the lines that are not wholly ignored. Only a line feed ends one."""
    *lines, rest = text.split(b"\n")
    lines = [*(line + b"\n" for line in lines), rest]
    return [line for line in lines if normalize_output(line, ignore)]


def _iterate_diff_rows(
    expected: bytes, actual: bytes, ignore: Collection[str], start: int
) -> Iterator[str]:
    """The first changed line of each text is shown from the offset `start`."""
    old, new = _split_lines(expected, ignore), _split_lines(actual, ignore)
    old_keys, new_keys = ([normalize_output(line, ignore) for line in side] for side in (old, new))
    common_count = _count_common_prefix(old_keys, new_keys)
    window = slice(first := max(common_count - 1, 0), first + DIFF_WINDOW)
    is_truncated = max(len(old), len(new)) > window.stop
    matcher = SequenceMatcher(None, old_keys[window], new_keys[window], autojunk=False)
    for number, group in enumerate(matcher.get_grouped_opcodes(1)):
        if number:
            yield "..."
            if is_truncated and group[-1][0] != "equal":  # the window's end may be its only cause
                return
        for tag, old_start, old_end, new_start, new_end in group:
            sides = [(" " if tag == "equal" else "-", old, range(old_start, old_end))]
            sides += [] if tag == "equal" else [("+", new, range(new_start, new_end))]
            for sign, lines, indexes in sides:
                for index in indexes:
                    offset = start if first + index == common_count else 0
                    yield f"{sign} {format_excerpt(lines[first + index], offset, DIFF_LINE_LENGTH)}"
