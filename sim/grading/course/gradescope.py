"""Gradescope: the metadata in "Export Submissions", and an autograder's `results.json`.

The latter follows https://gradescope-autograders.readthedocs.io/en/latest/specs/.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any
lazy from base64 import b64decode

lazy import yaml

from lc3hw.errors import Error
from lc3hw.sim.grading.course.archives import Entry, translate_read_errors
from lc3hw.sim.grading.course.students import Student, Upload
from lc3hw.sim.grading.grader import Grade, Outcome
from lc3hw.sim.grading.reports import Report, format_details, round_points

METADATA_NAME = "submission_metadata.yml"
MAX_METADATA_DEPTH = 100
NULL_SCALARS = ("", "~", "null")


def read_submitters(metadata: Entry) -> dict[str, list[Student]]:
    """Return the students of each submission, by the name of its directory."""
    assert metadata.open
    submitters: dict[str, dict[object, dict[object, str]]] = {}
    with translate_read_errors(metadata.display_path), metadata.open() as file:
        for path, value in _iterate_scalars(yaml.parse(file, yaml.CBaseLoader)):
            keys = [key.lstrip(":") if isinstance(key, str) else key for key in path[:5]]
            match keys:
                case [str(directory), "submitters", index, field]:
                    submitters.setdefault(directory, {}).setdefault(index, {})[field] = value
    if not submitters:
        raise Error(f"{metadata.display_path} lists no submitters")
    return {
        directory: list(map(_create_student, group.values()))
        for directory, group in submitters.items()
    }


def _create_student(fields: dict[object, str]) -> Student:
    name, sis_id, email = (fields.get(key, "").strip() for key in ("name", "sid", "email"))
    return Student(name or email, sis_id=sis_id, login=email)


def _iterate_scalars(events: Iterable[Any]) -> Iterator[tuple[list[str | int | None], str]]:
    """Yield each scalar with the keys and indexes that lead to it.

    The file holds the results of every attempt of every student, so no tree is built of it.
    """
    path: list[str | int | None] = []  # None in a mapping whose key is next
    anchors: dict[str, str] = {}
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            path.append(None if isinstance(event, yaml.MappingStartEvent) else 0)
            if len(path) > MAX_METADATA_DEPTH:
                raise ValueError(f"it is nested more than {MAX_METADATA_DEPTH} levels deep")
            continue
        value = ""
        if isinstance(event, yaml.CollectionEndEvent):
            path.pop()
        elif isinstance(event, yaml.AliasEvent):
            value = anchors.get(str(event.anchor), "")
        elif isinstance(event, yaml.ScalarEvent):
            value = _decode_scalar(event)
            if event.anchor:
                anchors[event.anchor] = value
        if not path:
            continue
        if path[-1] is None:
            path[-1] = value
            continue
        if value:
            yield path, value
        path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None


def _decode_scalar(event: Any) -> str:
    if (event.tag or "").endswith("binary"):  # Ruby writes some non-ASCII strings so
        return b64decode(event.value).decode(errors="replace")
    return "" if not event.style and event.value in NULL_SCALARS else str(event.value)


class GradescopeReport(Report):
    """The results of one submission. Every format is `text`, since the default renders HTML."""

    signature = rb'\{\s+"extra_data": \{\s+"generator": "lc3hw"'

    def format_grade(self, grade: Grade, upload: Upload) -> str:
        results = {
            "extra_data": {"generator": "lc3hw"},
            "score": round_points(grade.points),
            "output": grade.error or self.format_notes(grade, upload),
            "output_format": "text",
            "test_output_format": "text",
            "test_name_format": "text",
            "stdout_visibility": "hidden",
            "tests": list(map(self.create_test, grade.outcomes)),
        }
        return json.dumps(results, indent=2) + "\n"

    def create_test(self, outcome: Outcome) -> dict[str, object]:
        # With unlimited attempts, even the status of a hidden case would reveal its inputs.
        return {
            "name": outcome.name,
            "score": round_points(outcome.points),
            "max_score": round_points(outcome.possible),
            "status": "passed" if outcome.passed else "failed",
            "output": format_details(outcome),
            "visibility": "after_published" if self.is_hidden(outcome) else "visible",
        }
