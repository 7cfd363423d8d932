"""Students, and what each of them uploaded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lc3hw.sim.grading.course.archives import Entry


class Student(NamedTuple):
    """The fields are the first columns of a Canvas gradebook. An unknown one is empty."""

    name: str
    canvas_id: str = ""
    sis_id: str = ""  #: the institution's student number
    login: str = ""
    section: str = ""

    @property
    def identifier(self) -> str:
        return self.canvas_id or self.sis_id or self.login

    def format_label(self) -> str:
        has_suffix = self.identifier not in ("", self.name)
        return f"{self.name} ({self.identifier})" if has_suffix else self.name


@dataclass(slots=True)
class Upload:
    """All the files of one student or group, before those to grade are chosen."""

    name: str  #: in reports
    students: Sequence[Student]
    entries: list[Entry] = field(default_factory=list)
    path: str | None = None  #: in place of `entries`: a file that was named on the command line
    is_program: bool = False  #: whether the first entry is graded whatever its name
    is_exported: bool = False  #: whether it comes from Canvas or Gradescope
    is_late: bool = False
    #: The Canvas ID of each uploaded file, by name. A later upload has a greater ID.
    attachment_ids: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  #: on the choice of files, once they are read
