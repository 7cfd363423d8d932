import atexit
import gc
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from operator import methodcaller

import click

from lc3hw.cli import options
from lc3hw.errors import UsageError
from lc3hw.file_formats import CSV_TABLE, JSON_REPORT, JUNIT_REPORT
from lc3hw.files import OutputFile, is_standard_output, open_output
from lc3hw.sim.grading.course.canvas import CanvasReport, check_unique_students
from lc3hw.sim.grading.course.discovery import UploadFinder
from lc3hw.sim.grading.course.file_selection import FileSelector, format_name_list
from lc3hw.sim.grading.course.gradescope import GradescopeReport
from lc3hw.sim.grading.course.students import Upload
from lc3hw.sim.grading.grader import grade_all
from lc3hw.sim.grading.reports import (
    CsvReport,
    JsonReport,
    JunitReport,
    Report,
    TableReport,
    round_points,
)
from lc3hw.sim.grading.selection import measure_visible_coverage, select_cases
from lc3hw.sim.grading.spec import Spec, read_spec
from lc3hw.sim.runtime.machine_config import ENGINES
from lc3hw.text import escape_line
lazy from lc3hw.sim.grading.course.feedback import FeedbackWriter
lazy from lc3hw.sim.grading.course.roster import Roster

FORMATS = {"json": JSON_REPORT, "junit": JUNIT_REPORT, "csv": CSV_TABLE, "gradescope": JSON_REPORT}
BAR_WIDTH = 30
ERASE_LINE = "\r\x1b[K"


@click.command("test")
@click.argument("spec_path", metavar="SPEC")
@click.argument("programs", metavar="PROGRAM...", nargs=-1, required=True)
@click.option("--json", metavar="FILE", help="Write every result to FILE, hidden cases too.")
@click.option("--junit", metavar="FILE", help="Write JUnit XML to FILE.")
@click.option("--csv", metavar="FILE", help="Write the points to FILE, for a gradebook.")
@click.option(
    "--csv-format",
    type=click.Choice(["canvas", "cases"]),
    help="What Canvas imports, or a column for each case.  [default: canvas if students have IDs]",
)
@click.option("--assignment", metavar="NAME", help="The column for Canvas.  [default: from SPEC]")
@click.option("--roster", metavar="FILE", help="Match the students to a Canvas gradebook export.")
@click.option("--feedback", metavar="DIRECTORY", help="Write a text file for each student.")
@click.option("--gradescope", metavar="FILE", help="Write an autograder's results.json to FILE.")
@options.force
@click.option("--only", metavar="NAME", multiple=True, help="Run only this case. Repeats.")
@click.option("--coverage", is_flag=True, help="List the lines and branches that no case reached.")
@click.option("--brief", is_flag=True, help="Print the table without the failures.")
@click.option("--engine", type=click.Choice(ENGINES), help="Override the engine in SPEC.")
@click.option(
    "-j", "--jobs", type=options.Count(1), help="Maximum processes.  [default: the cores]"
)
def command(
    spec_path: str,
    programs: Sequence[str],
    csv_format: str | None,
    assignment: str | None,
    roster: str | None,
    feedback: str | None,
    force: bool,
    only: Sequence[str],
    coverage: bool,
    brief: bool,
    engine: str | None,
    jobs: int | None,
    **files: str | None,
) -> None:
    """Grade programs against a TOML file of cases, or a Python grader.

    A PROGRAM is a submission, or a class as a directory or zip archive, such as a download from
    Canvas or Gradescope. Each case starts from a fresh machine. The status is 1 if any case
    fails. A FILE of `-` is standard output, in place of the table.

    \b
    Examples:
      lc3hw test multiply.toml multiply.asm --only "times zero"
      lc3hw test multiply.toml submissions.zip --csv grades.csv --feedback feedback
    """
    atexit.register(gc.freeze)  # collecting garbage on the way out would only cost time
    report_paths = {name: path for name, path in files.items() if path is not None}
    if "csv" not in report_paths and (csv_format or assignment):
        raise UsageError(f"{'--csv-format' if csv_format else '--assignment'} needs --csv")
    spec = select_cases(read_spec(spec_path, **({"engine": engine} if engine else {})), only)
    own_inputs = [*spec.get_input_paths(), *filter(None, [roster])]
    inputs = [*own_inputs, *programs]
    is_single = "gradescope" in report_paths
    selector = FileSelector(spec, use_disk_paths=feedback is None and not is_single)
    has_failures = False
    with ExitStack() as stack:
        excluded_paths = [*own_inputs, *report_paths.values(), *filter(None, [feedback])]
        finder = UploadFinder(selector, stack, excluded_paths, is_single)
        finder.add_paths(programs)
        uploads = finder.uploads
        if finder.skipped_names:
            print_warning(f"not part of any submission: {format_name_list(finder.skipped_names)}")
        gradebook = None if roster is None else Roster(roster)
        for warning in gradebook.match_uploads(uploads) if gradebook else ():
            print_warning(warning)
        reports: dict[str, Report] = {
            "json": JsonReport(spec),
            "junit": JunitReport(spec),
            "csv": CsvReport(spec),
            "gradescope": GradescopeReport(spec),
        }
        has_ids = assignment or gradebook or any(upload.is_exported for upload in uploads)
        if "csv" in report_paths and (csv_format == "canvas" if csv_format else has_ids):
            reports["csv"] = create_canvas_report(spec, uploads, assignment, gradebook)
        table = TableReport(spec, [upload.name for upload in uploads], brief)
        outputs = ReportOutputs(stack, table, len(uploads))
        outputs.open_reports(reports, report_paths, inputs, force)
        writer = (
            None if feedback is None else FeedbackWriter(spec, feedback, uploads, inputs, force)
        )

        outputs.write_part(methodcaller("format_header"))
        grades = grade_all(spec, map(selector.read_submission, uploads), jobs, coverage=coverage)
        for index, grade in enumerate(stack.enter_context(closing(grades))):
            upload, visible_coverage = uploads[index], None
            if grade.coverage and table.has_hidden_cases:
                visible_coverage = measure_visible_coverage(spec, selector.read_submission(upload))
            has_failures |= bool(grade.failures)
            format_row = methodcaller("format_row", grade, upload, visible_coverage)
            outputs.progress.completed_count += 1
            outputs.write_part(format_row)
            if writer:
                writer.write_feedback(index, format_row(writer.report))
        outputs.write_part(methodcaller("format_footer"))
        outputs.flush_files()
    sys.exit(int(has_failures))


def print_warning(message: str) -> None:
    click.echo(f"warning: {escape_line(message)}", err=True)


def create_canvas_report(
    spec: Spec, uploads: Sequence[Upload], assignment: str | None, roster: Roster | None
) -> CanvasReport:
    check_unique_students(uploads)
    title, points = assignment or os.path.splitext(os.path.basename(spec.path))[0], None
    if roster:
        title, points = roster.find_assignment(title)
    if points is not None and round_points(points) != round_points(spec.points):
        print_warning(
            f"{title} is out of {round_points(points)} points in Canvas, and the cases add up to "
            f"{round_points(spec.points)}; scores are not scaled"
        )
    return CanvasReport(spec, title, spec.points if points is None else points)


class ReportOutputs:
    """The report on standard output, which is `table` unless another replaces it, and the files."""

    def __init__(self, stack: ExitStack, table: TableReport, submission_count: int) -> None:
        self.stack = stack
        self.stdout_report: Report = table
        self.file_reports: list[tuple[Report, OutputFile]] = []
        progress = ProgressOutput(submission_count, sys.stdout.encoding)
        self.progress = stack.enter_context(closing(progress))

    def open_reports(
        self,
        reports: Mapping[str, Report],
        paths: Mapping[str, str],
        inputs: Sequence[str],
        force: bool,
    ) -> None:
        for name, path in paths.items():
            is_earlier_output = partial(reports[name].is_earlier_output, path)
            output = open_output(
                path, FORMATS[name], inputs=inputs, force=force, is_reproducible=is_earlier_output
            )
            file = self.stack.enter_context(output)
            if is_standard_output(path):
                self.stdout_report, self.progress.encoding = reports[name], "utf-8"
            else:
                self.file_reports.append((reports[name], file))

    def write_part(self, format_part: Callable[[Report], str]) -> None:
        for report, file in self.file_reports:
            file.write(format_part(report).encode())
        self.progress.write(format_part(self.stdout_report))

    def flush_files(self) -> None:
        for _, file in self.file_reports:
            file.flush()


class ProgressOutput:
    """Standard output, with a progress bar below it while standard error is a terminal."""

    def __init__(self, total_count: int, encoding: str) -> None:
        self.total_count, self.completed_count = total_count, 0
        self.encoding = encoding
        self.start_time = time.monotonic()
        self.has_bar = sys.stderr.isatty()

    def write(self, text: str) -> None:
        self.close()
        click.echo(text.encode(self.encoding, "backslashreplace"), nl=False)
        if sys.stdout.isatty() and not text.endswith("\n"):
            self.has_bar = False  # erasing it would erase `text`
        if self.has_bar and self.completed_count < self.total_count:
            click.echo(self._format_bar(), err=True, nl=False)

    def _format_bar(self) -> str:
        count, total = self.completed_count, self.total_count
        bar = f"[{'#' * (BAR_WIDTH * count // total):<{BAR_WIDTH}}] {count:,}/{total:,}"
        elapsed = time.monotonic() - self.start_time
        return f"{bar}, {elapsed * (total / count - 1):.0f} s left" if count else bar

    def close(self) -> None:
        if self.has_bar:
            click.echo(ERASE_LINE, err=True, nl=False)
