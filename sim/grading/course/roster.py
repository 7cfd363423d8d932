"""Reads the students and assignments of a gradebook that Canvas exported."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from unicodedata import normalize

from lc3hw.errors import Error
from lc3hw.files import read_bytes
from lc3hw.foreign_files import describe_file_type
from lc3hw.sim.grading.course.canvas import POINTS_ROW_TITLE, STUDENT_COLUMNS
from lc3hw.sim.grading.course.file_selection import format_name_list
from lc3hw.sim.grading.course.students import Student, Upload

MAX_ROSTER_BYTES = 16 << 20
MAX_TITLE_LINES = 20
SEPARATORS = ",;\t"
ASSIGNMENT_TITLE = re.compile(r"(.*) \(\d+\)", re.DOTALL)
#: The account that Canvas creates for Student View.
TEST_STUDENT_NAMES = ("Student, Test", "Test Student")


def _fold_text(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split())


def _fold_heading(text: str) -> str:
    return re.sub(r"[\W_]", "", _fold_text(text))


def _fold_identifier(text: str) -> str:
    """A spreadsheet drops the leading zeros of a number."""
    return text.lstrip("0") or text if text.isdecimal() else _fold_text(text)


class Roster:
    def __init__(self, path: str) -> None:
        self.path = path
        self.students: list[Student] = []
        self._titles, *rows = _read_rows(path)
        self._possible_points: dict[str, str] = {}
        headings = list(map(_fold_heading, self._titles))
        for row in rows:
            cells = dict(zip_longest(headings, row, fillvalue=""))
            name, *fields = (cells.get(_fold_heading(title), "") for title in STUDENT_COLUMNS)
            fields = [
                re.sub(r"^(\d+)\.0$", r"\1", field) for field in fields
            ]  # as pandas saves IDs
            name = name or ", ".join(filter(None, map(cells.get, ("lastname", "firstname"))))
            if _fold_text(name) == _fold_text(POINTS_ROW_TITLE):
                self._possible_points = dict(zip(self._titles, row, strict=False))
            elif (student := Student(name, *fields)).identifier:
                self._add_student(student)
        if not self.students:
            raise Error(f"{path} lists no students")
        self._index: dict[tuple[str, str], set[Student]] = defaultdict(set)
        for student in self.students:
            for key in _iterate_keys(student):
                self._index[key].add(student)

    def _add_student(self, student: Student) -> None:
        if not re.fullmatch(r"[0-9]*", student.canvas_id):
            problem = f"the ID of {student.name:.60} is {student.canvas_id:.30}, not a whole number"
            raise Error(f"{self.path}: {problem}; export the gradebook from Canvas again")
        self.students.append(student)

    def find_student(self, student: Student) -> Student | None:
        """Return the only match. A name is compared only if it is all that is known."""
        keys = list(_iterate_keys(student._replace(name="")))
        if student.name == student.login:  # the name of a directory or file
            keys = [(field, _fold_identifier(student.name)) for field in Student._fields[:4]]
            matches = {match for key in keys for match in self._index.get(key, ())}
        else:
            matches = next(filter(None, map(self._index.get, keys)), set())
        return next(iter(matches)) if len(matches) == 1 else None

    def match_uploads(self, uploads: Sequence[Upload]) -> Iterator[str]:
        """Replace the students of `uploads` by those of the roster, and yield warnings."""
        unmatched_names, matched = [], set()
        for upload in uploads:
            students = []
            for student in upload.students:
                if (match := self.find_student(student)) is None:
                    unmatched_names.append(student.format_label())
                matched.add(match)
                students.append(match or student)
            upload.students = students
            if upload.attachment_ids:  # its name so far is the one in the file names
                upload.name = students[0].format_label()
        if unmatched_names:
            yield f"not in {self.path}: {', '.join(unmatched_names)}"
        absent_names = [
            student.format_label()
            for student in self.students
            if student not in matched and student.name not in TEST_STUDENT_NAMES
        ]
        if absent_names:
            yield f"no submission, so no grade: {'; '.join(absent_names)}"

    def find_assignment(self, name: str) -> tuple[str, float | None]:
        """Return the title of the column for `name`, with Canvas's ID, and its possible points."""
        matches = list(filter(None, map(ASSIGNMENT_TITLE.fullmatch, self._titles)))
        titles = [
            match[0]
            for match in matches
            if _fold_heading(name) in map(_fold_heading, match.group(0, 1))
        ]
        if len(titles) != 1:
            choices = format_name_list(titles or [match[0] for match in matches]) or "none"
            raise Error(
                f"{self.path} has {len(titles) or 'no'} assignments named {name}: "
                f"set `assignment` to one of its columns ({choices})",
                options=["assignment"],
            )
        with suppress(ValueError):
            points = float(self._possible_points.get(titles[0], "").replace(",", "."))
            if 0 <= points < float("inf"):
                return titles[0], points
        return titles[0], None


def _iterate_keys(student: Student) -> Iterator[tuple[str, str]]:
    for field, value in zip(Student._fields[:4], student, strict=False):
        if value:
            yield field, _fold_identifier(value)


def _read_rows(path: str) -> list[list[str]]:
    """Return the header row and those after it. Any title above it is skipped."""
    data = read_bytes(path, MAX_ROSTER_BYTES)
    if description := describe_file_type(data):
        raise Error(f"{path} is not a CSV file: it is {description}")
    try:
        lines = io.StringIO(data.decode("utf-8-sig"), newline=None).readlines()
        for start, line in enumerate(lines[:MAX_TITLE_LINES]):
            separator = max(SEPARATORS, key=line.count)
            headings = set(map(_fold_heading, line.split(separator)))
            if "id" in headings and not headings.isdisjoint(("student", "lastname")):
                rows = csv.reader(
                    lines[start:], delimiter=separator, skipinitialspace=True, strict=True
                )
                return [[cell.strip() for cell in row] for row in rows]
    except UnicodeError:
        raise Error(f"{path} is not UTF-8 text: save it as CSV (UTF-8)") from None
    except csv.Error as error:
        raise Error(f"{path} is not valid CSV: {error}") from None
    raise Error(f"{path} has no header row with `Student` and `ID`: export it from Canvas's Grades")
