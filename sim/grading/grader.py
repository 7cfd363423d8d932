"""Grades submissions, in order, in a process pool when that is faster."""

import os
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from lc3hw.arguments import (
    check_boolean,
    check_integer,
    check_path,
    check_type,
    create_argument_error,
)
from lc3hw.errors import Error
from lc3hw.files import Path
from lc3hw.sim.grading.case import Case
from lc3hw.sim.grading.case_runner import CaseRunner, GraderError
from lc3hw.sim.grading.coverage import Coverage, CoverageCollector
from lc3hw.sim.grading.replay import format_replay_command
from lc3hw.sim.grading.spec import Spec
from lc3hw.sim.grading.submission import Submission, get_submission_name, load_submission
from lc3hw.sim.model.engine import EngineError
from lc3hw.sim.runtime.driver import Listener
from lc3hw.text import escape_control_characters
lazy from lc3hw.sim.grading.function_runner import run_function
lazy from lc3hw.sim.grading.timeout import can_interrupt_thread
lazy from lc3hw.sim.grading.workers import can_fork, map_in_workers

SERIAL_SAMPLE_SECONDS = 0.02  #: of serial grading, to estimate whether a pool is faster
#: The estimated remaining time that justifies a pool, if its workers are forked and if spawned
MIN_FORK_SECONDS, MIN_SPAWN_SECONDS = 0.1, 1.0
MAX_LOOKAHEAD = 256  #: submissions that are read to estimate that time
CHUNK_SECONDS = 0.02
START_UP_SECONDS = 0.2
MAX_MESSAGE_LENGTH = 2_000  #: characters
MAX_PROBLEM_COUNT = 100  #: of one case


class Outcome(NamedTuple):
    """The result of one case for one submission. All its text is printable."""

    name: str
    points: float  #: earned
    possible: float
    problems: Sequence[str] = ()
    replay: str | None = None  #: a command, if the case ran and failed
    instructions: int = 0

    @property
    def passed(self) -> bool:
        return not self.problems


class Grade(NamedTuple):
    path: str
    outcomes: Sequence[Outcome]
    error: str | None = None  #: why it could not be loaded
    coverage: Coverage | None = None  #: if it was requested, and the submission loaded

    @property
    def points(self) -> float:
        return sum(outcome.points for outcome in self.outcomes)

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.passed]


def grade(spec: Spec, path: Path | Submission, *, coverage: bool = False) -> Grade:
    """Grade a file, or a `Submission`. Any error in it is part of the result, and is not raised.

    Microcode that never finishes an instruction is an error in the grading file, so it is raised,
    as is a Python function whose checks are worth more than its case.
    """
    check_type("spec", spec, Spec, "the result of read_spec")
    submission = _check_submission("path", path)
    name = get_submission_name(submission)
    collector = CoverageCollector() if check_boolean("coverage", coverage) else None
    try:
        images = load_submission(submission, spec.cases[0].setup.extensions, spec.get_input_paths())
    except Error as error:
        return _create_failed_grade(spec, name, error)
    runner = CaseRunner(images, spec.support)
    listeners = [collector.observe_slice] if collector else []
    outcomes = [_grade_case(spec, case, name, runner, listeners) for case in spec.cases]
    return Grade(name, outcomes, coverage=collector.summarize(images) if collector else None)


def _check_submission(name: str, value: object) -> Submission | str:
    return value if isinstance(value, Submission) else check_path(name, value)


def _grade_case(
    spec: Spec, case: Case, name: str, runner: CaseRunner, listeners: Sequence[Listener]
) -> Outcome:
    try:
        if case.function:
            verdict = run_function(case, runner, listeners)
        elif case.trials:
            verdict = case.trials.run(runner, listeners)
        else:
            verdict = runner.run_case(case, listeners).verdict
    except GraderError as error:
        raise Error(f"{spec.path}: {case.name}: {error}") from None
    except Error as error:  # such as a missing label
        if isinstance(error, EngineError) and (microcode := case.setup.options.get("microcode")):
            context = f"{spec.path}: {case.name}: {microcode}, running {name}"
            raise Error(f"{context}: {error}") from None
        message = str(error).removeprefix("error: ")
        return Outcome(case.name, 0, case.points, [_sanitize_message(message)])
    if not verdict.problems:
        return Outcome(case.name, case.points, case.points, (), None, verdict.instruction_count)
    problems = list(map(_sanitize_message, verdict.problems[:MAX_PROBLEM_COUNT]))
    replay = verdict.setup and format_replay_command(spec, case, verdict.setup, runner.images)
    points = verdict.partial_points
    return Outcome(case.name, points, case.points, problems, replay, verdict.instruction_count)


def _create_failed_grade(spec: Spec, path: str, error: Error) -> Grade:
    first_error = next(report for report in error.diagnostics if report.severity == "error")
    problems = [_sanitize_message(first_error.report(show_severity=False).partition("\n")[0])]
    outcomes = [Outcome(case.name, 0, case.points, problems) for case in spec.cases]
    return Grade(path, outcomes, _sanitize_message(error.report()))


def _sanitize_message(text: str) -> str:
    """Return `text` with control characters escaped, and truncated to MAX_MESSAGE_LENGTH."""
    ellipsis = "..." if len(text) > MAX_MESSAGE_LENGTH else ""
    return escape_control_characters(text[:MAX_MESSAGE_LENGTH]) + ellipsis


def grade_all(
    spec: Spec, paths: Iterable[Path | Submission], jobs: int | None = 1, *, coverage: bool = False
) -> Generator[Grade]:
    """Yield grades in the order of `paths`, using up to `jobs` processes (None: one per core).

    `paths` is consumed lazily, a bounded number of items ahead of the grades.
    """
    check_type("spec", spec, Spec, "the result of read_spec")
    if isinstance(paths, str | bytes | Submission) or not isinstance(paths, Iterable):
        raise create_argument_error("paths", paths, "a list of paths")
    jobs = os.process_cpu_count() or 1 if jobs is None else check_integer("jobs", jobs, 1)
    submissions = (_check_submission(f"paths[{index}]", path) for index, path in enumerate(paths))
    return _iterate_grades(spec, submissions, jobs, coverage)


def _iterate_grades(
    spec: Spec, submissions: Iterator[Submission | str], jobs: int, coverage: bool
) -> Generator[Grade]:
    def create_failure(submission: Submission | str, reason: str) -> Grade:
        name = get_submission_name(submission)
        message = f"{name} was not graded: in two attempts, the worker process {reason}"
        return _create_failed_grade(spec, name, Error(message))

    grade_submission = partial(grade, spec, coverage=coverage)
    # A function that exceeds its timeout is interrupted by a signal, or else its process exits.
    needs_worker = bool(spec.cases[0].function) and not can_interrupt_thread()
    upcoming: deque[Submission | str] = deque(islice(submissions, 1))
    graded_count, sample_seconds, mean_seconds = 0, 0.0, 1.0
    while upcoming and not needs_worker:
        start_time = time.perf_counter()
        result = grade_submission(upcoming.popleft())
        seconds = time.perf_counter() - start_time
        # The first grade includes the start-up of the engine.
        sample_seconds += seconds if graded_count else max(seconds - START_UP_SECONDS, 0)
        graded_count += 1
        yield result
        if jobs > 1 and sample_seconds > SERIAL_SAMPLE_SECONDS:
            mean_seconds = max(sample_seconds / graded_count, 1e-4)
            min_seconds = MIN_FORK_SECONDS if can_fork() else MIN_SPAWN_SECONDS
            min_count = min(max(int(min_seconds / mean_seconds), 2), MAX_LOOKAHEAD)
            upcoming.extend(islice(submissions, max(max(min_count, jobs) - len(upcoming), 0)))
            needs_worker = len(upcoming) >= min_count
        elif not upcoming:
            upcoming.extend(islice(submissions, 1))
    if upcoming:
        upcoming.extend(islice(submissions, max(jobs - len(upcoming), 0)))
        worker_count, chunk_size = min(jobs, len(upcoming)), int(CHUNK_SECONDS / mean_seconds) + 1
        remaining = chain(upcoming, submissions)
        yield from map_in_workers(
            grade_submission, remaining, worker_count, chunk_size, create_failure
        )
