"""Chooses the files to grade from an upload, or states why that is not possible."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from unicodedata import normalize

from lc3hw.errors import Error
from lc3hw.sim.grading.course.archives import Entry, NestedArchiveReader, is_system_name
from lc3hw.sim.grading.course.students import Upload
from lc3hw.sim.grading.spec import Spec
from lc3hw.sim.grading.submission import Submission, SubmittedFile
from lc3hw.toolchain.assembler.parser import MAX_SOURCE_SIZE

SOURCE_SUFFIXES = (".asm", ".asm.txt", ".s", ".lc3")
#: In order of preference, where the grading file does not name the files.
PROGRAM_SUFFIXES = (SOURCE_SUFFIXES, (".bin", ".hex"), (".obj",))
#: Canvas adds `-1` to a name that the student has uploaded before, and a browser adds ` (1)`.
COPY_SUFFIX = re.compile(
    r"(?:-(\d{1,4})| ?\((\d{1,4})\)|(?i:[-_]late))(?=(?:\.[A-Za-z]\w*){1,2}\Z)"
)
MAX_COPY_SUFFIXES = 4
MAX_LISTED_NAMES = 8
MAX_LISTED_NAME_LENGTH = 100


def fold_name(name: str) -> str:
    """Return `name` without the differences in case and Unicode form between file systems."""
    return normalize("NFC", name).casefold()


def is_program_name(name: str) -> bool:
    return any(map(name.lower().endswith, PROGRAM_SUFFIXES))


def iterate_original_names(name: str) -> Iterator[str]:
    """Yield `name`, and then what it was before each suffix was added to it."""
    yield name
    if name.lower().endswith(".txt") and is_program_name(name[:-4]):  # as Notepad saves it
        yield (name := name[:-4])
    for _ in range(MAX_COPY_SUFFIXES):
        name, count = COPY_SUFFIX.subn("", name, 1)
        if not count:
            return
        yield name


def format_name_list(names: Collection[str]) -> str:
    listed = (name[:MAX_LISTED_NAME_LENGTH] for name in islice(names, MAX_LISTED_NAMES))
    omitted_count = len(names) - MAX_LISTED_NAMES
    return ", ".join(listed) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")


def _format_entries(entries: Iterable[Entry]) -> str:
    return format_name_list(sorted(entry.display_path for entry in entries))


def _split_required_name(name: str) -> list[str]:
    return re.split(r"[/\\]", fold_name(name))


class FileSelector:
    """With `use_disk_paths`, a file is named by its path if it has one, not as its student did."""

    def __init__(self, spec: Spec, use_disk_paths: bool = True) -> None:
        self.required_names = spec.files
        self.use_disk_paths = use_disk_paths
        self._required_keys = {_split_required_name(name)[-1] for name in spec.files}
        self._support_keys = {fold_name(os.path.basename(path)) for path in spec.support}

    def find_required_name(self, name: str) -> str | None:
        """Return `name` without its suffixes, if that is one of the grading file's `files`."""
        names = iterate_original_names(name)
        return next((name for name in names if fold_name(name) in self._required_keys), None)

    def read_submission(self, upload: Upload) -> Submission | str:
        """Return what to grade, and set `upload.notes`. A problem is part of the result."""
        if upload.path is not None:
            return upload.path
        entries, upload.notes = _expand_archives(upload.entries)
        try:
            chosen = self._choose_entries(upload, entries)
            files = [file for entry in chosen for file in self._read_files(upload, entry, entries)]
        except Error as error:
            problem, upload.notes = "\n".join([*upload.notes, str(error)]), []
            return Submission(upload.name, problem=problem)
        return Submission(upload.name, files)

    def _choose_entries(self, upload: Upload, entries: Sequence[Entry]) -> list[Entry]:
        if upload.is_program:
            return upload.entries[:1]
        if self.required_names:
            candidates = {name: self.find_named(name, entries) for name in self.required_names}
        else:
            candidates = {"the program": self._find_programs(entries)}
        if missing_names := [name for name, matches in candidates.items() if not matches]:
            missing = ", ".join(missing_names) if self.required_names else "an .asm file"
            content = _format_entries(entries) or "no files"
            raise Error(f"missing {missing}: the submission has {content}")
        return [_choose_version(upload, name, matches) for name, matches in candidates.items()]

    def find_named(self, required_name: str, entries: Sequence[Entry]) -> list[Entry]:
        *parents, key = _split_required_name(required_name)
        matches = [
            entry
            for entry in entries
            if fold_name(self.find_required_name(entry.name) or "") == key
        ]
        in_parents = [
            entry
            for entry in matches
            if [*map(fold_name, entry.parts[-len(parents) - 1 : -1])] == parents
        ]
        return in_parents or matches

    def _find_programs(self, entries: Sequence[Entry]) -> list[Entry]:
        """Return those of the preferred type. Students also hand back copies of support files."""
        for suffixes in PROGRAM_SUFFIXES:
            if programs := [entry for entry in entries if entry.name.lower().endswith(suffixes)]:
                own_programs = [
                    entry
                    for entry in programs
                    if self._support_keys.isdisjoint(
                        map(fold_name, iterate_original_names(entry.name))
                    )
                ]
                return own_programs or programs
        return []

    def _read_files(
        self, upload: Upload, entry: Entry, entries: Sequence[Entry]
    ) -> Iterator[SubmittedFile]:
        """Yield `entry`, and the symbol file beside it if it is machine code."""
        name = entry.name
        if self.use_disk_paths and entry.disk_path:
            name = entry.disk_path
        elif upload.attachment_ids and len(entry.parts) == 1:
            name = self.find_required_name(name) or re.sub(r"-\d+(?=\.\w+\Z)", "", name)
        yield SubmittedFile(name, entry.read_bytes(MAX_SOURCE_SIZE))
        if not name.lower().endswith(SOURCE_SUFFIXES):
            key = fold_name(os.path.splitext(entry.display_path)[0] + ".sym")
            for sidecar in entries:
                if fold_name(sidecar.display_path) == key:
                    data = sidecar.read_bytes(MAX_SOURCE_SIZE)
                    yield SubmittedFile(os.path.splitext(name)[0] + ".sym", data)
                    return


def _expand_archives(entries: Sequence[Entry]) -> tuple[list[Entry], list[str]]:
    """Return the files with each archive replaced by its own, and the errors of archives."""
    reader = NestedArchiveReader()
    pending, files, errors = sorted(entries, key=lambda entry: entry.parts), [], []
    for entry in pending:
        if entry.open is None or is_system_name(entry.name):
            continue
        try:
            if entry.is_archive:
                pending += reader.list_archive(entry)
                continue
        except Error as error:
            errors.append(str(error))
        files.append(entry)
    return files, errors[:MAX_LISTED_NAMES]


def _choose_version(upload: Upload, description: str, candidates: Sequence[Entry]) -> Entry:
    """Return the one candidate that counts. Identical copies are not ambiguous."""
    latest = _find_latest_versions(upload, candidates)
    first, *others = sorted(latest, key=lambda entry: len(entry.display_path))
    if len(others) >= MAX_LISTED_NAMES or any(
        entry.read_bytes(MAX_SOURCE_SIZE) != first.read_bytes(MAX_SOURCE_SIZE) for entry in others
    ):
        raise Error(f"ambiguous: {description} could be any of {_format_entries(latest)}")
    if len(latest) < len(candidates):
        earlier = _format_entries(entry for entry in candidates if entry not in latest)
        upload.notes.append(f"graded {first.display_path}, which was uploaded after {earlier}")
    return first


def _find_latest_versions(upload: Upload, candidates: Sequence[Entry]) -> Sequence[Entry]:
    """Drop what a Canvas resubmission replaces: the same name, with a lower ID and suffix."""
    names = {entry.parts[0] for entry in candidates}
    if len(names) == 1 or not upload.attachment_ids:
        return candidates
    latest_name = max(names, key=upload.attachment_ids.__getitem__)
    original_name, version = _parse_version(latest_name)
    for name in names - {latest_name}:
        other_name, other_version = _parse_version(name)
        if other_name != original_name or other_version >= version:
            return candidates
    return [entry for entry in candidates if entry.parts[0] == latest_name]


def _parse_version(name: str) -> tuple[str, int]:
    """Return the original name, and the number in the last suffix or else 0."""
    *_, original_name = iterate_original_names(name)
    match = COPY_SUFFIX.search(name)
    return fold_name(original_name), int(match[1] or match[2] or 0) if match else 0
