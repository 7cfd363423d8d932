"""Runs one case of a Python grader: its function, on a machine that keeps to the case's limits."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.sim.engines.behavioural import Tiers, use_tiers
from lc3hw.sim.grading.case import Case
from lc3hw.sim.grading.case_runner import (
    CaseRun,
    CaseRunner,
    GraderError,
    Verdict,
    describe_excess_output,
)
from lc3hw.sim.grading.python_grader import describe_exception, isolate_grader
from lc3hw.sim.grading.timeout import FunctionTimeout, limit_cpu_time
from lc3hw.sim.model.engine import AdvanceResult, EngineError
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.runtime.driver import Listener
from lc3hw.sim.runtime.machine import Machine, Result, RunError
from lc3hw.sim.runtime.machine_config import Location
from lc3hw.sim.runtime.run_config import RunConfig

DEFAULT_TIMEOUT = 10.0  #: CPU seconds
HARDWARE_TIMEOUT = 600.0


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.tiers = Tiers()


_thread = _ThreadState()


class CaseMachine(Machine):
    """All its runs share the case's limit. A crash raises `RunError`, as does using up that limit.

    It also keeps the `RunConfig` that reproduces what has been done to it, while there is one.
    """

    _default_limit = None
    case_run: CaseRun

    def __init__(self, program: LoadedProgram, case: Case) -> None:
        super().__init__(program, **_get_boot_options(program, case))
        self.replay_setup: RunConfig | None = None
        self.total_output = bytearray()
        self.last_result: Result | None = None  #: of `run`

    def __setitem__(self, location: Location, value: int | str | Iterable[int | str]) -> None:
        value = list(value) if isinstance(value, Iterator) else value
        if self.replay_setup is None or self.state.instructions:
            self.replay_setup = None
            return super().__setitem__(location, value)
        (target,) = self.resolve_locations(location)
        super().__setitem__(location, value)
        is_list = isinstance(value, Sequence) and not isinstance(value, str)
        if words := self.read(target, len(value) if is_list else 1):  # type: ignore[arg-type]
            name = target if isinstance(target, str) else f"x{target:04X}"
            values = [isa.to_signed(word) if word >= 0xFF00 else word for word in words]
            presets = [*self.replay_setup.presets, (name, values)]
            self.replay_setup = self.replay_setup._replace(presets=presets)
        return None

    def run(self, *arguments: Any, **options: Any) -> Result:
        self.last_result = super().run(*arguments, **options)
        return self.last_result

    def write_string(self, location: Location, text: str | bytes) -> None:
        super().write_string(location, text)
        if (setup := self.replay_setup) and isinstance(text, str):
            strings = {**setup.strings, setup.presets[-1][0]: text}
            self.replay_setup = setup._replace(strings=strings)

    def _call_routine(
        self,
        target: int,
        is_trap: bool,
        arguments: Sequence[int | str],
        registers: Mapping[str, int | str],
        input: bytes | str,
        limit: int | None,
    ) -> Result:
        setup = None if self.state.instructions else self.replay_setup
        if setup:
            name = self.program.labels.get(target, f"x{target:04X}")
            setup = setup._replace(
                options={key: value for key, value in setup.options.items() if key != "start"},
                presets=[*setup.presets, *((key, [value]) for key, value in registers.items())],
                call=f"TRAP x{target:02X}" if is_trap else name,
                stack=arguments,
                input=setup.input + (input.encode() if isinstance(input, str) else bytes(input)),
            )
        self.replay_setup = None
        try:
            return super()._call_routine(target, is_trap, arguments, registers, input, limit)
        finally:
            self.replay_setup = setup

    def _drive(self, keys: bytes, limit: int | None, **options: Any) -> Result:
        case, listeners = self.case_run.case, self.case_run.listeners
        if (remaining_count := case.limit - self.state.instructions) <= 0:
            raise RunError(f"reached the limit of {case.limit:,} instructions")
        if setup := self.replay_setup:
            self.replay_setup = None if setup.call else setup._replace(input=setup.input + keys)
        options["record"] = options.get("record", False) or bool(listeners)
        options["listeners"] = [*options.get("listeners", ()), *listeners, self._limit_output]
        is_own_limit = limit is not None and limit <= remaining_count
        result = super()._drive(keys, limit if is_own_limit else remaining_count, **options)
        self.total_output += result.output
        is_exhausted = result.stop == "limit" and not is_own_limit and case.stop != "limit"
        if is_exhausted:
            cause = f"reached the limit of {case.limit:,} instructions"
            result.reason = result.reason._replace(cause=cause)
        if "marks" not in options:  # else the caller raises, and names its goal
            self._require_stop(
                result, not is_exhausted and result.stop != "exception", "it to stop"
            )
        return result

    def _limit_output(self, _: AdvanceResult) -> None:
        if len(self.total_output) + len(self._unreturned_output) > self.case_run.max_output_length:
            raise RunError(describe_excess_output(self.total_output + self._unreturned_output))


def _get_boot_options(program: LoadedProgram, case: Case) -> Mapping[str, Any]:
    try:
        _ = program.entry_point
    except Error:  # it has only trap routines or handlers, which the function will call
        return {"start": isa.USER_SPACE, **case.setup.options}
    return case.setup.options


class Scorecard:
    """The results of the `check` blocks of one function."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.problems: list[str] = []
        self.earned_points = self.possible_points = 0.0

    def add_failure(self, error: BaseException, title: str = "") -> None:
        line, message = describe_exception(error, self.path)
        if not isinstance(error, AssertionError | RunError) and line:
            message += f" ({os.path.basename(self.path)}:{line})"
        self.problems.append(f"{title}: {message}" if title else message)


_scorecard: ContextVar[Scorecard | None] = ContextVar("scorecard", default=None)


@contextmanager
def score_check(name: str, points: float) -> Iterator[None]:
    """Outside `run_function`, as under pytest, a failure propagates."""
    if not (scorecard := _scorecard.get()):
        yield
        return
    scorecard.possible_points += points
    problem_count = len(scorecard.problems)
    try:
        yield
    except EngineError:
        raise
    except Exception as error:
        scorecard.add_failure(error, f"{name} (0/{points:g})")
    if len(scorecard.problems) == problem_count:
        scorecard.earned_points += points


def run_function(case: Case, runner: CaseRunner, listeners: Sequence[Listener]) -> Verdict:
    """A failed case keeps the points of the checks that passed, unless one of its keys fails."""
    assert case.function
    function, arguments, _ = case.function.resolve()
    machine = CaseMachine(runner.load_program(case), case)
    machine.case_run = run = CaseRun(case, machine, runner.images, True, listeners)
    machine.state.queue_keys(case.setup.input)
    machine.replay_setup = case.setup
    scorecard = Scorecard(case.function.path)
    timeout = case.timeout or (HARDWARE_TIMEOUT if machine.hardware else DEFAULT_TIMEOUT)
    is_complete = False
    try:
        with _scorecard.set(scorecard), isolate_grader(scorecard.path, case.name):
            with use_tiers(_thread.tiers), limit_cpu_time(timeout):
                returned = function(machine, *arguments)
        if returned is not None and not returned:
            scorecard.problems.append(f"{function.__name__} returned {returned!r:.60}")
        is_complete = True
    except FunctionTimeout:
        _thread.tiers = Tiers()  # it may have come while the JIT was changing its tables
        scorecard.problems.append(f"the case took more than its timeout of {timeout:g} s")
    except EngineError, KeyboardInterrupt:
        raise
    except BaseException as error:  # pytest.fail and sys.exit raise no `Exception`
        scorecard.add_failure(error)
    if scorecard.possible_points > case.points + 1e-9:
        totals = f"{scorecard.possible_points:g} points or more, but the case has {case.points:g}"
        raise GraderError(f"its checks add up to {totals}: give the total as `@case(points=...)`")

    problems, points = scorecard.problems, round(scorecard.earned_points, 9)
    if problems and (result := machine.last_result) and result.stop == "input":
        problems.append(f"note: the last run stopped because {result.message}")
    key_problems = run.find_problems(bytes(machine.total_output)) if is_complete or points else []
    count, setup = machine.state.instructions, machine.replay_setup
    return Verdict([*problems, *key_problems], count, setup, 0 if key_problems else points)
