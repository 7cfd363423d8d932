"""The keys of a grading file, and for each a function that checks and converts its value."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
lazy from difflib import get_close_matches

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.sim.grading.differences import IGNORED_BYTES
from lc3hw.sim.grading.word_readers import (
    WordRange,
    check_value,
    read_address,
    read_list,
    read_memory_range,
    read_random_table,
    read_range,
    read_word,
    read_word_table,
)
from lc3hw.sim.runtime.machine_config import OPTIONS, Option
from lc3hw.text import escape_control_characters
from lc3hw.toml import prefix_errors
from lc3hw.toolchain.assembler.numbers import parse_number

type Reader = Callable[[Any], Any]

MAX_POINTS = 1_000_000
MAX_REPEAT = 10_000
#: `check` and `core` test hardware, not a submission.
MACHINE_OPTIONS = {
    name: option for name, option in OPTIONS.items() if name not in ("check", "core")
}
DISPLAY_OPTIONS = ("show", "speed", "trace", "stats", "json")


def normalize_keys(table: Any) -> dict[str, Any]:
    """Return `table` with its keys in lower case, and with `_` for `-`."""
    check_value(table, isinstance(table, dict), "a table that starts with a line `[[case]]`")
    normalized = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(normalized) < len(table):
        raise Error("a key is given twice, in two spellings")
    return normalized


def read_keys(table: dict[str, Any], valid_keys: Sequence[str] = ()) -> dict[str, Any]:
    """Return `table` with each value converted. By default every key of a case is valid."""
    valid_keys = valid_keys or CASE_KEYS
    values = {}
    for key, value in table.items():
        if key not in valid_keys:
            raise Error(_describe_invalid_key(key, valid_keys))
        with prefix_errors(f"`{key}`"):
            values[key] = READERS[key](value)
    return values


def _describe_invalid_key(key: str, valid_keys: Sequence[str]) -> str:
    if key in DISPLAY_OPTIONS:
        return f"`{key}` only changes how a run is shown, so it is not a key of a grading file"
    if key == "timeout":
        return "`timeout` is for Python graders: `limit` ends a run"
    if key == "name":
        return "`name` belongs to a case: put a line `[[case]]` above it"
    if key == "files":
        return "`files` holds for every case: put it above the first line `[[case]]`"
    if matches := get_close_matches(key, valid_keys, 1):
        return f"unknown key `{key}`; did you mean `{matches[0]}`?"
    return f"unknown key `{key}`; the keys are {', '.join(valid_keys)}"


def _read_text(value: Any) -> str:
    return str(check_value(value, isinstance(value, str), "text in quotes"))


def _read_bytes(value: Any) -> bytes:
    return value if isinstance(value, bytes) else _read_text(value).encode()


def _read_substring(value: Any) -> bytes:
    return _read_bytes(check_value(value, _read_bytes(value), "some text"))


def _read_name(value: Any) -> str:
    check_value(value, _read_text(value).strip(), "a name")
    return escape_control_characters(" ".join(value.split()))


def _read_path(value: Any) -> str:
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    return str(check_value(value, _read_text(value) and "\0" not in value, "the name of a file"))


def _read_file_names(value: Any) -> tuple[str, ...]:
    names = read_list(_read_path, value)
    is_unique = len({name.casefold() for name in names}) == len(names)
    check_value(value, names and is_unique, "one or more different file names")
    return tuple(names)


def _read_flag(value: Any) -> bool:
    return bool(check_value(value, isinstance(value, bool), "true or false"))


def _read_count(minimum: int, value: Any) -> int:
    is_integer = type(value) is int or type(value) is float and value.is_integer()
    is_valid = is_integer and minimum <= value < 2**63
    return int(check_value(value, is_valid, f"a whole number from {minimum}"))


def _read_choice(choices: Sequence[Any], value: Any) -> Any:
    value = value.lower() if isinstance(value, str) else value
    check_value(value, value in choices, " or ".join(map(repr, choices)))
    return choices[choices.index(value)]


def read_points(value: Any) -> Any:
    is_valid = type(value) in (int, float) and 0 <= value <= MAX_POINTS
    return check_value(value, is_valid, f"a number from 0 to {MAX_POINTS:,}")


def _read_repeat(value: Any) -> int:
    return int(check_value(value, _read_count(1, value) <= MAX_REPEAT, f"at most {MAX_REPEAT:,}"))


def _read_seconds(value: Any) -> float:
    is_valid = type(value) in (int, float) and 0 < value <= 1e6
    return float(check_value(value, is_valid, "a number of seconds above 0"))


def _read_trap_vector(value: Any) -> int:
    vector = parse_number(value) if isinstance(value, str) else value
    is_valid = type(vector) is int and 0 <= vector <= isa.TRAPVECT8.mask
    check_value(value, is_valid, "a trap vector from 0 to 0xFF")
    return int(vector or 0)


def _read_compared(value: Any) -> WordRange:
    """In lower case, `output` and `returns` are the checks. `OUTPUT` is a label."""
    return WordRange(value, 0) if value in ("output", "returns") else read_range(value)


def _read_call_counts(table: Any) -> dict[str, int]:
    check_value(table, isinstance(table, dict), "a table such as { F = 3 }")
    return {read_address(key): _read_count(0, value) for key, value in table.items()}


def _get_option_reader(option: Option) -> Reader:
    readers: dict[str, Reader] = {
        "flag": _read_flag,
        "choice": partial(_read_choice, option.choices),
        "count": partial(_read_count, option.minimum),
        "names": partial(read_list, partial(_read_choice, option.choices)),
        "seed": partial(_read_count, 0),
        "location": read_address,
        "microcode": _read_path,
        "extensions": partial(read_list, _read_path),
    }
    return readers[option.kind]


READERS: dict[str, Reader] = {
    "name": _read_name,
    "points": read_points,
    "hidden": _read_flag,
    "files": _read_file_names,
    "limit": partial(_read_count, 1),
    "support": partial(read_list, _read_path),
    "set": read_word_table,
    "call": read_address,
    "trap": _read_trap_vector,
    "stack": partial(read_list, read_word),
    "input": _read_bytes,
    "stop": partial(_read_choice, ("halt", "input", "limit")),
    "expect": read_word_table,
    "output": _read_bytes,
    "output_contains": partial(read_list, _read_substring),
    "output_lacks": partial(read_list, _read_substring),
    "output_matches": partial(read_list, _read_substring),
    "ignore": partial(read_list, partial(_read_choice, tuple(IGNORED_BYTES))),
    "preserve": partial(read_list, read_range),
    "returns": read_word,
    "calls": partial(read_list, read_address),
    "call_counts": _read_call_counts,
    "read_only": partial(read_list, read_memory_range),
    "max_instructions": partial(_read_count, 0),
    "max_words": partial(_read_count, 1),
    "reference": partial(read_list, _read_path),
    "compare": partial(read_list, _read_compared),
    "random": read_random_table,
    "repeat": _read_repeat,
    "seed": partial(_read_count, 0),
    "timeout": _read_seconds,
    **{name: _get_option_reader(option) for name, option in MACHINE_OPTIONS.items()},
}
CASE_KEYS = [key for key in READERS if key not in ("files", "timeout")]
