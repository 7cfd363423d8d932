"""How the semantics call an extension's code."""

from collections.abc import Callable
from typing import Any

from lc3hw.sim.model.word import WordOperators
lazy from lc3hw.extensions.errors import locate_errors


def call_extension(function: Callable[..., Any], *arguments: Any, returns: bool = False) -> Any:
    """Call `function`, and report any mistake in it at its own line."""
    try:
        result = function(*arguments)
        if returns and not isinstance(result, int | WordOperators):
            raise TypeError(f"`{function.__name__}` must return a word, not {result!r}")
    except Exception:
        with locate_errors(function):
            raise
    return result
