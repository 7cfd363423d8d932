"""Parsing TOML that people write, with errors that say where the mistake is."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lc3hw.errors import Error


@contextmanager
def prefix_errors(prefix: str) -> Iterator[None]:
    """Put `prefix` before the message of any `Error` that the block raises."""
    try:
        yield
    except Error as error:
        raise Error(f"{prefix}: {error}") from None


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.encode().decode())
    except UnicodeError:
        raise Error("it is not UTF-8 text: save it as UTF-8") from None
    except RecursionError:
        raise Error("it is nested too deeply") from None
    except ValueError as error:
        lines = [str(error)]
        if match := re.search(r"line (\d+), column \d+", lines[0]):
            lines.append(text.split("\n")[int(match[1]) - 1].strip()[:200])
        if match and lines[0].startswith("Invalid value"):  # TOML has no `x3000` or `#5`
            lines.append("write numbers as 5 or 0x3000, and put text in quotes")
        raise Error("\n  ".join(lines)) from None
