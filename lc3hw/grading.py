"""What a grader that is written in Python imports. See docs/python-graders.md."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

from lc3hw.arguments import check_choice, check_type, create_argument_error
from lc3hw.sim.grading.differences import IGNORED_BYTES, normalize_output
from lc3hw.sim.grading.function_runner import score_check
from lc3hw.sim.grading.python_grader import CASES_ATTRIBUTE
from lc3hw.sim.grading.readers import MAX_POINTS
from lc3hw.sim.runtime.machine import RunError

__all__ = ["RunError", "case", "check", "normalize_text"]


def case(
    function: Callable[..., Any] | None = None,
    /,
    *,
    parameters: Iterable[Any] | None = None,
    **keys: Any,
) -> Any:
    """Decorate a function as a case with these `keys`, or as one case for each of `parameters`."""
    if parameters is not None:
        check_type("parameters", parameters, Iterable, "a list")
        keys["parameters"] = list(parameters)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        if not callable(function):
            raise create_argument_error("function", function, "a function; write `name=...`")
        setattr(function, CASES_ATTRIBUTE, [keys, *getattr(function, CASES_ATTRIBUTE, [])])
        return function

    return decorate if function is None else decorate(function)


def check(name: str, points: float = 1) -> AbstractContextManager[None]:
    """Return a block that earns `points` of its case. If it fails, the function continues."""
    check_type("name", name, str, "a str")
    if type(points) not in (int, float) or not 0 <= points <= MAX_POINTS:
        raise create_argument_error("points", points, f"a number from 0 to {MAX_POINTS:,}")
    return score_check(name, points)


def normalize_text(text: str, *ignore: str) -> str:
    """Return `text` as the key `ignore` compares it: "case", "whitespace" or "punctuation"."""
    check_type("text", text, str, "a str")
    kinds = [check_choice("ignore", kind, IGNORED_BYTES) for kind in ignore]
    data = normalize_output(text.encode(errors="surrogateescape"), kinds)
    return data.decode(errors="surrogateescape")
