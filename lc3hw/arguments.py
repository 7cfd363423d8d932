"""Argument checks for the Python API. Each error names the parameter and its value."""

import operator
import os
import reprlib
from collections.abc import Collection
from types import UnionType
from typing import Any

from lc3hw.errors import UsageError

_REPR = reprlib.Repr(maxstring=60, maxother=60)
#: Parameters whose range is checked here although the value may come from a command's option.
_COMMAND_OPTIONS = ("key_delay", "memory_latency", "cycles")


def create_argument_error(name: str, value: object, expected: str) -> UsageError:
    """Return the error for a parameter whose `value` is not what `expected` describes."""
    message = f"`{name}` must be {expected}, got {_REPR.repr(value)}"
    return UsageError(message, options=[name] if name in _COMMAND_OPTIONS else [])


def check_type(name: str, value: object, types: type | UnionType, expected: str) -> None:
    """Raise unless `value` is an instance of `types`, which `expected` describes."""
    if not isinstance(value, types):
        raise create_argument_error(name, value, expected)


def check_boolean(name: str, value: object) -> bool:
    """Return `value` as a bool. 0 and 1 are accepted."""
    if not isinstance(value, int) or value not in (0, 1):
        raise create_argument_error(name, value, "True or False")
    return bool(value)


def check_integer(
    name: str, value: Any, minimum: int | None = None, maximum: int | None = None
) -> int:
    """Return `value` as an int. A whole float such as 1e6 is accepted, and a bool is not."""
    if isinstance(value, float) and value.is_integer():
        number = int(value)
    elif hasattr(value, "__index__") and not isinstance(value, bool):
        number = operator.index(value)
    else:
        raise create_argument_error(name, value, "an integer")
    if minimum is not None and maximum is not None and not minimum <= number <= maximum:
        raise create_argument_error(name, value, f"from {minimum:,} to {maximum:,}")
    if minimum is not None and number < minimum:
        raise create_argument_error(name, value, f"at least {minimum:,}")
    if maximum is not None and number > maximum:
        raise create_argument_error(name, value, f"at most {maximum:,}")
    return number


def check_range(name: str, value: object) -> tuple[int, int]:
    """Return `value` as the integers (first, last), where 0 <= first <= last."""
    if isinstance(value, tuple | list) and len(value) == 2:
        first, last = (check_integer(f"{name}[{index}]", value[index]) for index in (0, 1))
        if 0 <= first <= last:
            return first, last
    raise create_argument_error(name, value, "(first, last) with 0 <= first <= last")


def check_choice[T](name: str, value: object, choices: Collection[T]) -> T:
    """Return the member of `choices` that equals `value`."""
    if isinstance(value, str | int | float | None):
        for choice in choices:
            if choice == value:
                return choice
    *others, last = map(repr, choices)
    raise create_argument_error(name, value, f"{', '.join(others)} or {last}" if others else last)


def check_path(name: str, value: object) -> str:
    """Return `value` as a str. An int, which `open` takes for a file descriptor, is refused."""
    path = os.fsdecode(value) if isinstance(value, str | os.PathLike) else None
    if path is None or "\0" in path:
        raise create_argument_error(name, value, "a path")
    return path
