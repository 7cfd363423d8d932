"""Selects some of the cases of a grading file."""

from collections.abc import Sequence
from difflib import get_close_matches

from lc3hw.errors import UsageError
from lc3hw.sim.grading.coverage import Coverage
from lc3hw.sim.grading.grader import grade
from lc3hw.sim.grading.spec import Spec
from lc3hw.sim.grading.submission import Submission


def select_cases(spec: Spec, only: Sequence[str]) -> Spec:
    """Return `spec` with the cases that `only` gives by name or number, or all if it is empty."""
    indexes = sorted({_find_case_index(spec, name) for name in only})
    return spec._replace(cases=[spec.cases[index] for index in indexes]) if only else spec


def measure_visible_coverage(spec: Spec, submission: Submission | str) -> Coverage | None:
    """Run the visible cases again for their coverage, if `spec` has both them and hidden ones."""
    cases = [case for case in spec.cases if not case.hidden]
    if len(cases) in (0, len(spec.cases)):
        return None
    return grade(spec._replace(cases=cases), submission, coverage=True).coverage


def _find_case_index(spec: Spec, name: str) -> int:
    names = [case.name for case in spec.cases]
    folded_names = list(map(str.casefold, names))
    numbers = [str(number) for number in range(1, len(names) + 1)]
    for key, keys in ((name, names), (name.casefold(), folded_names), (name, numbers)):
        if keys.count(key) == 1:
            return keys.index(key)
    if matches := get_close_matches(name, names, 1):
        help_text = f'did you mean "{matches[0]}"?'
    else:
        help_text = f'give a name, such as "{names[0]}", or a number from 1 to {len(names)}'
    raise UsageError(f'`only`: {spec.path} has no case "{name}"; {help_text}', options=["only"])
