"""Takes the expected values of a case from a run of the reference solution."""

from collections.abc import Mapping, Sequence
from typing import Any

from lc3hw.errors import Error
from lc3hw.sim.grading.case import Case
from lc3hw.sim.grading.case_runner import CaseRunner, replace_slow_engine
from lc3hw.sim.grading.state_checks import StateChecks
from lc3hw.toolchain.loader import load_files
from lc3hw.toolchain.objects.image import Image


class Reference:
    """It runs on a machine of its own, so none of its words is in a submission's memory."""

    def __init__(self, images: Sequence[Image], support: Mapping[str, Image]) -> None:
        self.runner = CaseRunner(images, support)

    def __reduce__(self) -> tuple[Any, ...]:
        return Reference, (self.runner.images, self.runner.support)

    def add_expected_values(self, case: Case) -> Case:
        """Return `case` with `compare` turned into checks. Raise if the reference fails it."""
        try:
            run = self.runner.run_case(replace_slow_engine(case))
            if not (problems := run.verdict.problems):
                machine, expect = run.machine, list(case.expect)
                for location, length in case.compare:
                    if length:
                        expect.append((location, machine.read(location, length)))
                    elif location == "output":
                        case = case._replace(output=run.output)
                    else:
                        case = case._replace(returns=machine[machine["R6"]])
                case = case._replace(expect=expect)
                # In strict mode, a compared word must also be initialised.
                problems = StateChecks(case._replace(preserve=()), machine).find_problems()
        except Error as error:
            problems = [str(error)]
        if problems:
            raise Error(f"the reference fails: {problems[0]}")
        return case


def load_reference(case: Case, support: Mapping[str, Image]) -> Reference:
    try:
        images = load_files(case.reference, case.setup.extensions, allow_declared=False)
    except Error as error:
        raise Error(f"the reference does not load:\n{error.report()}") from None
    return Reference(images, support)
