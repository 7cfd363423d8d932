"""Grades as a table, JSON, JUnit XML or CSV. Each is formatted row by row, as grades arrive."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent
lazy from xml.etree import ElementTree

from lc3hw.files import translate_os_errors
from lc3hw.sim.grading.course.students import Upload
from lc3hw.sim.grading.coverage import Coverage, format_coverage
from lc3hw.sim.grading.grader import Grade, Outcome
from lc3hw.sim.grading.spec import Spec
from lc3hw.text import escape_line

MAX_NAME_WIDTH = 60
MAX_SIGNATURE_BYTES = 4096
HIDDEN_PROBLEM = "this case is hidden, so its details are not shown"
VISIBLE_COVERAGE_NOTE = "this coverage leaves out the hidden cases"
FORMULA_START = re.compile(r"(^|;)(?=[ \"]*[-+=@])")


def escape_formula(cell: str) -> str:
    """Keep a spreadsheet from evaluating `cell`. In some locales a semicolon starts a cell too."""
    return FORMULA_START.sub("\\g<0>'", cell)


def round_points(points: float) -> float:
    """Round away floating-point error, and return an int if the result is whole."""
    rounded = round(points, 6)
    return int(rounded) if rounded == int(rounded) else rounded


def format_score(points: float, possible: float) -> str:
    return f"{round_points(points)}/{round_points(possible)}"


def format_details(outcome: Outcome) -> str:
    text = "\n".join(outcome.problems)
    return f"{text}\nreplay: {outcome.replay}" if outcome.replay else text


def format_cases(outcomes: Iterable[Outcome]) -> Iterator[str]:
    for outcome in outcomes:
        score = format_score(outcome.points, outcome.possible)
        yield f"{'pass' if outcome.passed else 'FAIL'}  {outcome.name} ({score})\n"
        if not outcome.passed:
            yield indent(format_details(outcome), " " * 6) + "\n"


class Report:
    """A subclass formats a grade from which the details of hidden cases are already removed."""

    shows_hidden_cases = False
    signature: bytes | None = None  #: a pattern for the start, if `is_generated` knows none

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._visible_names = {case.name for case in spec.cases if not case.hidden}
        self.has_hidden_cases = any(case.hidden for case in spec.cases)

    def is_earlier_output(self, path: str) -> bool:
        """Return whether the file at `path` is a report of this kind, and so may be replaced."""
        with translate_os_errors("read", path), open(path, "rb") as file:
            return bool(self.signature and re.match(self.signature, file.read(MAX_SIGNATURE_BYTES)))

    def is_hidden(self, outcome: Outcome) -> bool:
        return outcome.name not in self._visible_names

    def redact_outcome(self, outcome: Outcome) -> Outcome:
        """Keep only the name and points of a hidden case, since a program can echo its inputs."""
        if not self.is_hidden(outcome):
            return outcome
        problems = [] if outcome.passed else [HIDDEN_PROBLEM]
        return Outcome(outcome.name, outcome.points, outcome.possible, problems)

    def format_header(self) -> str:
        return ""

    def format_row(
        self, grade: Grade, upload: Upload | None = None, visible_coverage: Coverage | None = None
    ) -> str:
        """`visible_coverage` is that of the visible cases alone.

        It replaces the grade's, since the branches that a hidden case takes can spell its inputs.
        """
        if self.has_hidden_cases and not self.shows_hidden_cases and not grade.error:
            outcomes = list(map(self.redact_outcome, grade.outcomes))
            grade = Grade(grade.path, outcomes, coverage=visible_coverage)
        return self.format_grade(grade, upload or Upload(grade.path, ()))

    def format_notes(self, grade: Grade, upload: Upload) -> str:
        """Return the lines that follow the cases."""
        coverage = format_coverage(grade.coverage) if grade.coverage else ""
        notes = [VISIBLE_COVERAGE_NOTE] if coverage and self.has_hidden_cases else []
        notes += ["submitted late"] if upload.is_late else []
        return coverage + "".join(f"note: {escape_line(note)}\n" for note in notes + upload.notes)

    def format_grade(self, grade: Grade, upload: Upload) -> str:
        raise NotImplementedError

    def format_footer(self) -> str:
        return ""


class TableReport(Report):
    """A row for each submission, then its failed cases. A single submission lists all cases."""

    def __init__(self, spec: Spec, paths: Sequence[str], brief: bool = False) -> None:
        super().__init__(spec)
        self.brief, self.is_single = brief, len(paths) == 1
        self.width = min(max(len("submission"), *map(len, paths)), MAX_NAME_WIDTH)
        self.graded_count = self.passed_count = 0
        self.total_points = 0.0

    def format_columns(self, name: str, cases: str, points: str, result: str) -> str:
        return f"{name:<{self.width}}  {cases:>7}  {points:>9}  {result}\n"

    def format_header(self) -> str:
        return self.format_columns("submission", "cases", "points", "result")

    def format_grade(self, grade: Grade, upload: Upload) -> str:
        count, failed_count = len(grade.outcomes), len(grade.failures)
        self.graded_count += 1
        self.passed_count += not failed_count
        self.total_points += grade.points
        points = format_score(grade.points, self.spec.points)
        result = "ERROR" if grade.error else "FAIL" if failed_count else "pass"
        text = self.format_columns(
            escape_line(grade.path), f"{count - failed_count}/{count}", points, result
        )
        if self.brief:
            return text
        outcomes = grade.outcomes if self.is_single else grade.failures
        lines = [f"{grade.error}\n"] if grade.error else list(format_cases(outcomes))
        return text + indent("".join(lines) + self.format_notes(grade, upload), "  ")

    def format_footer(self) -> str:
        if self.is_single:
            return ""
        mean = format_score(round(self.total_points / self.graded_count, 2), self.spec.points)
        counts = f"{self.passed_count:,} of {self.graded_count:,}"
        return f"\n{counts} passed every case; the mean is {mean}\n"


class JsonReport(Report):
    """The only report that is for the instructor alone."""

    shows_hidden_cases = True
    separator = ""

    def format_header(self) -> str:
        return f'{{"spec": {json.dumps(self.spec.path)}, "submissions": ['

    def format_grade(self, grade: Grade, upload: Upload) -> str:
        cases = [
            {**outcome._asdict(), "passed": outcome.passed, "hidden": self.is_hidden(outcome)}
            for outcome in grade.outcomes
        ]
        entry = {
            "file": grade.path,
            "passed": not grade.failures,
            "points": round_points(grade.points),
            "possible": round_points(self.spec.points),
            "error": grade.error,
            "students": [student._asdict() for student in upload.students],
            "late": upload.is_late,
            "notes": upload.notes,
            "cases": cases,
            "coverage": grade.coverage and self.convert_coverage(grade.coverage),
        }
        separator, self.separator = self.separator, ","
        return f"{separator}\n{json.dumps(entry)}"

    def convert_coverage(self, coverage: Coverage) -> dict[str, object]:
        return coverage._asdict() | {"gaps": [gap._asdict() for gap in coverage.gaps]}

    def format_footer(self) -> str:
        return "\n]}\n"


class JunitReport(Report):
    """A `testsuite` element for each submission. Only one is in memory at a time."""

    def format_header(self) -> str:
        return '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n'

    def format_grade(self, grade: Grade, upload: Upload) -> str:
        name, failed_count = escape_line(grade.path), len(grade.failures)
        tag, error_count = ("error", failed_count) if grade.error else ("failure", 0)
        suite = ElementTree.Element("testsuite", name=name, tests=str(len(grade.outcomes)))
        suite.attrib.update(failures=str(failed_count - error_count), errors=str(error_count))
        for outcome in grade.outcomes:
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=outcome.name)
            if not outcome.passed:
                message = outcome.problems[0].partition("\n")[0]
                problem = ElementTree.SubElement(case, tag, message=message)
                problem.text = grade.error or format_details(outcome)
        ElementTree.indent(suite, level=1)
        return f"  {ElementTree.tostring(suite, encoding='unicode')}\n"

    def format_footer(self) -> str:
        return "</testsuites>\n"


class CsvReport(Report):
    """A row for each submission, and a column for each case."""

    def format_header(self) -> str:
        names = (case.name for case in self.spec.cases)
        return self.format_line("submission", "points", "possible", *names)

    def format_grade(self, grade: Grade, upload: Upload) -> str:
        scores = (grade.points, self.spec.points, *(outcome.points for outcome in grade.outcomes))
        return self.format_line(escape_line(grade.path), *map(round_points, scores))

    def format_line(self, *cells: str | float) -> str:
        text = io.StringIO()
        csv.writer(text).writerow(
            escape_formula(cell) if isinstance(cell, str) else cell for cell in cells
        )
        return text.getvalue()
