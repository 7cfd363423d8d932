"""Checks and converts the values in a grading file that are words or locations."""

import re
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from lc3hw import isa
from lc3hw.errors import Error, UsageError
from lc3hw.sim.runtime.locations import (
    CC,
    CONDITION_CODES,
    evaluate_address,
    is_pointer_expression,
)
from lc3hw.sim.runtime.machine import REGISTERS
from lc3hw.sim.runtime.run_config import WordValue
from lc3hw.toml import prefix_errors
from lc3hw.toolchain.assembler.numbers import parse_number

#: Common labels that also parse as small numbers. As a location, such a name is always a label. As
#: a value, it is a label if it is in upper case.
NUMERIC_LABEL = re.compile("B[01]{1,15}|X[0-9A-F]")
#: Stands for a program that has every label, to check the syntax of an expression.
_ANY_PROGRAM: Any = SimpleNamespace(
    has_label=lambda _: True, parse_word=lambda token: int(bool(read_word(token)))
)


class WordRange(NamedTuple):
    location: str
    length: int = 1


class TableEntry(NamedTuple):
    """One key of `set` or `expect`."""

    location: str
    words: Sequence[WordValue]
    text: str | None  #: if the words were given as a string


class RandomInput(NamedTuple):
    """One key of `random`: `length` words, each from `low` to `high`."""

    location: str
    length: int
    low: int
    high: int
    position: int | None = None  #: the index, if `location` is the key "stack" or "input"


def check_value(value: Any, is_valid: object, expected: str) -> Any:
    """Return `value` if `is_valid` is true, and otherwise raise."""
    if not is_valid:
        actual = str(value).lower() if isinstance(value, bool) else f"{value!r:.80}"
        raise UsageError(f"expected {expected}, not {actual}")
    return value


def read_list(read_item: Callable[[Any], Any], value: Any) -> list[Any]:
    """Read a list, or a single item as a list of one."""
    items = value if isinstance(value, list | tuple | range) else [value]
    return [read_item(item) for item in items]


def read_word(value: Any) -> WordValue:
    """Read a number, a character in single quotes, or a label with an optional `+N`."""
    check_value(value, type(value) in (int, str), "a number or a label")
    if isinstance(value, str) and re.fullmatch("'[ -~]'", value):
        return ord(value[1])
    text = str(value).strip()
    if (number := parse_number(text)) is not None:
        check_value(value, -0x8000 <= number <= isa.WORD, "a number that fits in 16 bits")
        return value if isinstance(value, int) else text  # `B1` may still be a label
    base, plus, offset = (part.strip() for part in text.partition("+"))
    is_label = re.fullmatch(r"[^\W\d][^\s,;:=\"]*", base) and not re.fullmatch(r"[Rr]\d+", base)
    has_valid_offset = not plus or parse_number(offset) is not None
    check_value(value, is_label and has_valid_offset, "a number or a label")
    for number in filter(None, map(parse_number, (base, offset))):
        check_value(value, -0x8000 <= number <= isa.WORD, "a number that fits in 16 bits")
    return base + plus + offset


def read_address(value: Any) -> str:
    word = read_word(value)
    return f"x{word & isa.WORD:04X}" if isinstance(word, int) else word


def read_location(value: Any) -> str:
    name = str(value).strip().upper()
    check_value(value, name in REGISTERS or not re.fullmatch(r"R\d+", name), "R0 to R7")
    if name in (*REGISTERS, CC):
        return name
    if isinstance(value, str) and is_pointer_expression(value):
        evaluate_address(value, _ANY_PROGRAM, [0] * len(REGISTERS), lambda _: 0)
        return "".join(value.split())
    return read_address(value)


def _get_capacity(location: str) -> int:
    """Return how many words there can be from `location` on."""
    return 1 if location in (*REGISTERS, CC) else isa.MEMORY_WORDS - (_get_address(location) or 0)


def _get_address(location: str) -> int | None:
    return None if NUMERIC_LABEL.fullmatch(location.upper()) else parse_number(location)


def read_range(value: Any) -> WordRange:
    """Read a location, with an optional `:COUNT`."""
    if not isinstance(value, str) or ":" not in value:
        return WordRange(read_location(value))
    start, _, count = value.rpartition(":")
    location, length = read_location(start), parse_number(count.strip()) or 0
    capacity = _get_capacity(location)
    check_value(value, 0 < length <= capacity, f"a count from 1 to {capacity:,} after the colon")
    return WordRange(location, length)


def read_memory_range(value: Any) -> WordRange:
    result = read_range(value)
    check_value(
        value, result.location.upper() not in (*REGISTERS, CC, "CC"), "a location in memory"
    )
    return result


def read_word_table(table: Any) -> list[TableEntry]:
    check_value(table, isinstance(table, dict), "a table such as { R0 = 5 }")
    entries: dict[WordValue, TableEntry] = {}
    for key, value in table.items():
        with prefix_errors(f"`{key}`"):
            entry = _read_table_entry(key, value)
            address = _get_address(entry.location)
            # Two labels may differ only in case.
            if (
                entries.setdefault(entry.location if address is None else address, entry)
                is not entry
            ):
                raise Error("it is given twice")
    return list(entries.values())


def _read_table_entry(key: Any, value: Any) -> TableEntry:
    location, length = read_range(key)
    if location == CC or location.upper() == "CC" and isinstance(value, str):
        codes = CONDITION_CODES.get(str(value).upper())
        check_value(value, codes, '"N", "Z" or "P"')
        return TableEntry(CC, [codes or 0], None)
    text = value if isinstance(value, str) and location not in REGISTERS else None
    words = read_list(read_word, value if text is None else [*text.encode(), 0])
    if ":" in str(key):
        is_fill = type(value) is int
        has_implicit_end = text is not None and len(words) == length + 1
        words, text = words * length if is_fill else words[: -1 if has_implicit_end else None], None
        check_value(value, len(words) == length, f"one number, or {length:,} words")
    capacity = _get_capacity(location)
    expected = f"one word or up to {capacity:,}" if capacity > 1 else "one word"
    check_value(value, 0 < len(words) <= capacity, expected)
    return TableEntry(location, words, text)


def read_random_table(table: Any) -> list[RandomInput]:
    check_value(table, isinstance(table, dict), "a table such as { R0 = [-99, 99] }")
    entries = []
    for key, value in table.items():
        with prefix_errors(f"`{key}`"):
            words = read_list(read_word, value)
            bounds = [word if isinstance(word, int) else parse_number(word) for word in words]
            low, high = bounds if len(bounds) == 2 else (None, None)
            check_value(value, None not in (low, high), "a range such as [-99, 99]")
            assert low is not None and high is not None
            check_value(value, low <= high, "the lower bound first")
            if element := re.fullmatch(r"(stack|input)\[(\d{1,9})\]", str(key)):
                is_valid = element[1] == "stack" or low >= 0 and high <= 0xFF
                check_value(value, is_valid, "bytes, from 0 to 255")
                entries.append(RandomInput(element[1], 1, low, high, int(element[2])))
            else:
                location, length = read_range(key)
                check_value(key, location.upper() not in (CC, "CC"), "a register or memory")
                entries.append(RandomInput(location, length, low, high))
    return entries
