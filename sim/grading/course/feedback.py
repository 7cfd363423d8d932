"""A text file for each student, with all that the student may see of the grade."""

import ntpath
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from unicodedata import normalize

from lc3hw.errors import UsageError
from lc3hw.files import check_output, get_identity, open_output, translate_os_errors
from lc3hw.sim.grading.course.students import Student, Upload
from lc3hw.sim.grading.grader import Grade
from lc3hw.sim.grading.reports import Report, format_cases, format_score
from lc3hw.sim.grading.spec import Spec
from lc3hw.text import escape_line

MAX_NAME_LENGTH = 30  #: characters, of each part of a file name
TITLE = "lc3hw feedback for "


class FeedbackReport(Report):
    signature = TITLE.encode()

    def format_grade(self, grade: Grade, upload: Upload) -> str:
        score = format_score(grade.points, self.spec.points)
        summary = f"{TITLE}{escape_line(grade.path)}\nscore: {score}\n"
        cases = f"{grade.error}\n" if grade.error else "".join(format_cases(grade.outcomes))
        notes = self.format_notes(grade, upload)
        return "\n".join(filter(None, [summary, cases, notes]))


class FeedbackWriter:
    """The constructor checks every path, so that a refusal comes before any grading."""

    def __init__(
        self,
        spec: Spec,
        directory: str,
        uploads: Sequence[Upload],
        inputs: Iterable[str] = (),
        force: bool = False,
    ) -> None:
        if not directory:
            raise UsageError("the output path is empty")
        self.report = FeedbackReport(spec)
        self._paths = list(_create_paths(directory, uploads))
        inputs_by_identity = {get_identity(path): [path] for path in inputs}
        for path in chain.from_iterable(self._paths):
            check_output(
                path,
                inputs=inputs_by_identity.get(get_identity(path), ()),
                force=force,
                is_reproducible=partial(self.report.is_earlier_output, path),
            )
        with translate_os_errors("create the directory", directory):
            os.makedirs(directory, exist_ok=True)

    def write_feedback(self, index: int, text: str) -> None:
        """Write `text`, a row of `report`, for each student of `uploads[index]`."""
        for path in self._paths[index]:
            with open_output(path, force=True) as file:
                file.write(text.encode())


def _create_paths(directory: str, uploads: Iterable[Upload]) -> Iterator[Sequence[str]]:
    """Yield a distinct path in `directory` for each student of each upload."""
    counts: Counter[str] = Counter()
    for upload in uploads:
        paths = []
        for student in upload.students:
            stem = _create_stem(student, upload)
            counts[stem] += 1
            suffix = f".{counts[stem]}" if counts[stem] > 1 else ""  # a stem has no full stop
            paths.append(os.path.join(directory, f"{stem}{suffix}.txt"))
        yield paths


def _create_stem(student: Student, upload: Upload) -> str:
    """Return letters and digits, joined by `-` and `_`, whatever the student's name holds."""
    name = _create_slug(student.name) or "student"
    if student.canvas_id and (attachment_id := max(upload.attachment_ids.values(), default=0)):
        # "Re-Upload Submissions" in Canvas takes the first two numbers as these IDs.
        name = f"student-{name}" if name.isdecimal() else name
        return f"{name}_{_create_slug(student.canvas_id)}_{attachment_id}_feedback"
    identifier = _create_slug(student.identifier)
    stem = name if identifier in ("", name) else f"{name}_{identifier}"
    return f"student-{stem}" if ntpath.isreserved(stem) else stem


def _create_slug(text: str) -> str:
    words = re.findall(r"[^\W_]+", normalize("NFKC", text).casefold())
    return "-".join(words)[:MAX_NAME_LENGTH].rstrip("-")
