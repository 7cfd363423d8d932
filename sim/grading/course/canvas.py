"""Canvas: the file names in "Download Submissions", and the CSV that its gradebook imports.

Both follow the source of canvas-lms: `ContentZipper` and `GradebookImporter`.
"""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lc3hw.errors import Error
from lc3hw.sim.grading.course.archives import Entry
from lc3hw.sim.grading.course.students import Student, Upload
from lc3hw.sim.grading.grader import Grade
from lc3hw.sim.grading.reports import Report, escape_formula, round_points
from lc3hw.sim.grading.spec import Spec
from lc3hw.text import escape_line

_ATTACHMENT = r"(?:(?P<attachment_id>\d{1,20})_(?P<file>.+)|(?P<page>(?:text|link)\.html))"
#: The student chooses the end of the name, so each pattern takes the first number as the ID.
FILE_NAME_PATTERNS = (
    rf"(?P<late>late_)?(?P<name>anon_[a-z0-9]{{5}})(?P<id>)_{_ATTACHMENT}",
    rf"(?P<name>\D*?)(?P<late>)_?(?P<id>\d{{1,20}})_question_\d{{1,20}}_{_ATTACHMENT}",  # a quiz
    rf"(?P<name>.*?)(?P<late>[_-]late)?_(?P<id>\d{{1,20}})_{_ATTACHMENT}",
)
STUDENT_COLUMNS = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")
#: Canvas reads any row whose first cell contains this as the assignments' maximum points.
POINTS_ROW_TITLE = "Points Possible"


class CanvasFileName(NamedTuple):
    student: Student
    is_late: bool
    attachment_id: int  #: 0 for the page that holds a text entry or a URL
    original_name: str


def parse_file_name(name: str) -> CanvasFileName | None:
    """Parse a name such as `student_LATE_1001_5001_lab3-1.asm`."""
    for pattern in FILE_NAME_PATTERNS:
        if match := re.fullmatch(pattern, name, re.IGNORECASE | re.DOTALL | re.ASCII):
            student = Student(match["name"], match["id"])
            attachment_id = int(match["attachment_id"] or 0)
            original_name = match["file"] or match["page"]
            return CanvasFileName(student, bool(match["late"]), attachment_id, original_name)
    return None


def add_entries(uploads: dict[str, Upload], entries: Iterable[Entry]) -> list[Upload]:
    """Add each entry to its student's item of `uploads`, and return the items that are new."""
    new_uploads = []
    for entry in entries:
        if not (parsed := parse_file_name(entry.parts[0])):
            continue
        student, name = parsed.student, parsed.original_name
        key = student.canvas_id or student.name
        if key not in uploads:
            uploads[key] = Upload(student.format_label(), [student], is_exported=True)
            new_uploads.append(uploads[key])
        upload = uploads[key]
        upload.is_late |= parsed.is_late
        upload.attachment_ids[name] = max(parsed.attachment_id, upload.attachment_ids.get(name, 0))
        upload.entries.append(entry._replace(parts=(name, *entry.parts[1:])))
    return new_uploads


def check_unique_students(uploads: Sequence[Upload]) -> None:
    """Raise if a student would have two rows, of which Canvas would silently keep one."""
    first_uploads: dict[tuple[str, ...], Upload] = {}
    for upload in uploads:
        for student in upload.students:
            key = student[1:4] if student.identifier else (student.name,)
            if (first := first_uploads.setdefault(key, upload)) is not upload:
                names = f"{first.name} and {upload.name}"
                raise Error(f"{student.format_label()} has two submissions: {names}")


class CanvasReport(Report):
    """A row for each student. Any further column would be imported as another assignment."""

    # A gradebook that Canvas exported, or that a spreadsheet saved, has no such quotation marks.
    signature = rb'Student,ID,SIS User ID,SIS Login ID,Section,"[^\r\n]*"\r\n"Points Possible",'

    def __init__(self, spec: Spec, assignment: str, possible_points: float) -> None:
        super().__init__(spec)
        self.assignment, self.possible_points = assignment, possible_points

    def format_header(self) -> str:
        titles = f"{','.join(STUDENT_COLUMNS)},{self.format_line(self.assignment)}"
        points = round_points(self.possible_points)
        return titles + self.format_line(*Student(POINTS_ROW_TITLE), points)

    def format_grade(self, grade: Grade, upload: Upload) -> str:
        rows = []
        for name, *identifiers in upload.students:
            name = name.replace(POINTS_ROW_TITLE, POINTS_ROW_TITLE.lower())
            rows.append(self.format_line(name, *identifiers, round_points(grade.points)))
        return "".join(rows)

    def format_line(self, *cells: str | float) -> str:
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_STRINGS).writerow(
            (escape_formula(escape_line(cell)) or None) if isinstance(cell, str) else cell
            for cell in cells
        )
        return text.getvalue()
