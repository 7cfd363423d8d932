"""Divides files, directories and zip archives into one upload for each student."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from itertools import filterfalse

from lc3hw.errors import Error, UsageError
from lc3hw.files import get_identity
from lc3hw.sim.grading.course import canvas, gradescope
from lc3hw.sim.grading.course.archives import (
    ARCHIVE_SUFFIXES,
    Entry,
    create_disk_entry,
    list_directory,
    list_zip_file,
)
from lc3hw.sim.grading.course.file_selection import (
    SOURCE_SUFFIXES,
    FileSelector,
    fold_name,
    is_program_name,
)
from lc3hw.sim.grading.course.students import Student, Upload

MAX_WRAPPER_DEPTH = 8


class UploadFinder:
    """Collects `uploads` in the order of the paths. `stack` keeps their archives open.

    Files and directories in `excluded_paths` are left out of a directory, unless they are required.
    With `is_single`, a directory is one submission, and a class is an error.
    """

    def __init__(
        self,
        selector: FileSelector,
        stack: ExitStack,
        excluded_paths: Iterable[str] = (),
        is_single: bool = False,
    ) -> None:
        self.selector, self.stack, self.is_single = selector, stack, is_single
        self.uploads: list[Upload] = []
        self.skipped_names: list[str] = []  #: of files that belong to no submission
        self._excluded = {
            get_identity(path)
            for path in excluded_paths
            if not selector.find_required_name(
                os.path.basename(path)
            )  # the reference may be graded
        }
        self._canvas_uploads: dict[str, Upload] = {}
        self._uploads_by_directory: dict[str, Upload] = {}

    def add_paths(self, paths: Sequence[str]) -> None:
        for path in paths:
            is_zip = path.lower().endswith(".zip") and not self._is_canvas_attachment(path)
            if not is_zip and not os.path.isdir(path):
                self._add_file(path)
            elif self.is_single or len(paths) > 1:
                self._add_submission_or_class(path)
            else:
                self._add_class(*self._unwrap(path, self._list_entries(path, self.stack)))
        if self.is_single and len(self.uploads) > 1:
            raise UsageError(
                f"`gradescope` describes one submission, but there are {len(self.uploads):,}",
                options=["gradescope"],
            )

    def _is_canvas_attachment(self, path: str) -> bool:
        name = os.path.basename(path)
        return bool(canvas.parse_file_name(name)) and not self.selector.find_required_name(name)

    def _add_file(self, path: str) -> None:
        """A file is a submission, unless the grading file says that one has several."""
        directory, name = os.path.split(path)
        entry, required_count = create_disk_entry(path, (name,)), len(self.selector.required_names)
        if (required_count or entry.is_archive) and self._is_canvas_attachment(path):
            self.uploads += canvas.add_entries(self._canvas_uploads, [entry])
        elif entry.is_archive:
            self._add_upload(path, _remove_suffix(name), [entry])
        elif required_count > 1:
            key = "" if self.is_single else os.path.abspath(directory)
            if key not in self._uploads_by_directory:
                label = os.path.basename(os.path.abspath(directory))
                self._uploads_by_directory[key] = self._add_upload(directory or label, label, [])
            self._uploads_by_directory[key].entries.append(entry)
        else:
            upload = self._add_upload(path, _remove_suffix(name), [])
            upload.path = path
            if parsed := canvas.parse_file_name(name):
                upload.students, upload.is_late = [parsed.student], parsed.is_late

    def _add_upload(self, name: str, label: str, entries: list[Entry]) -> Upload:
        """Add an upload whose student is known only by `label`, which may be a login."""
        self.uploads.append(Upload(name, [Student(label, login=label)], entries))
        return self.uploads[-1]

    def _list_entries(self, path: str, stack: ExitStack) -> list[Entry]:
        is_directory = os.path.isdir(path)
        entries = (
            list_directory(path, self._excluded) if is_directory else list_zip_file(path, stack)
        )
        return sorted(entries, key=lambda entry: entry.parts)

    def _add_submission_or_class(self, path: str) -> None:
        """Add `path`, which is one student's unless it plainly holds several."""
        name = os.path.basename(os.path.abspath(path))
        is_directory = os.path.isdir(path)
        with ExitStack() as stack:  # thousands of archives cannot all stay open
            entries = []
            with nullcontext() if is_directory else suppress(Error):  # the result will state it
                entries = self._list_entries(path, stack)
            _, root_entries, _ = download = self._unwrap(path, entries)
            has_several = not self.is_single and self._count_programs(root_entries) > 1
            if has_several or self._is_export(root_entries):
                self._add_class(*download)
                self.stack.push(stack.pop_all())
            elif is_directory:
                self._add_upload(path, name, entries)
            else:
                self._add_upload(path, _remove_suffix(name), [create_disk_entry(path, (name,))])

    def _count_programs(self, entries: list[Entry]) -> int:
        """Count the top-level names that hold the program, or the first of the required files."""
        if self.selector.required_names:
            holders = self.selector.find_named(self.selector.required_names[0], entries)
        else:
            holders = [entry for entry in entries if entry.name.lower().endswith(SOURCE_SUFFIXES)]
        holders += [entry for entry in entries if entry.is_archive and len(entry.parts) == 1]
        return len({entry.parts[0] for entry in holders})

    def _unwrap(self, path: str, entries: list[Entry]) -> tuple[str, list[Entry], list[str]]:
        """Descend while a directory is alone. Return its path and entries, and what is skipped."""
        skipped_names: list[str] = []
        for _ in range(MAX_WRAPPER_DEPTH):
            directories, files = _split_top_level(entries)
            if len(directories) != 1 or any(map(self._is_relevant, files)):
                break
            if self._is_export(entries):
                break
            skipped_names += [os.path.join(path, file.name) for file in files]
            ((wrapper, entries),) = directories.items()
            path = os.path.join(path, wrapper)
        return path, entries, skipped_names

    def _add_class(
        self, path: str, entries: list[Entry], skipped_names: Iterable[str] = ()
    ) -> None:
        self.skipped_names += skipped_names
        directories, files = _split_top_level(entries)
        if metadata := _find_gradescope_metadata(entries):
            self._add_gradescope_export(path, metadata, directories, files)
        elif self._is_canvas_export(entries):
            self.uploads += canvas.add_entries(self._canvas_uploads, entries)
            names = dict.fromkeys(entry.parts[0] for entry in entries)
            other_names = filterfalse(canvas.parse_file_name, names)
            self.skipped_names += [os.path.join(path, name) for name in other_names]
        elif directories and all(
            map(self._is_export, directories.values())
        ):  # one for each section
            self._skip_files(path, files)
            for name, children in directories.items():
                self._add_class(os.path.join(path, name), children)
        elif self._is_one_submission(directories, files):
            label = _remove_suffix(os.path.basename(os.path.abspath(path)))
            self._add_upload(path, label, entries)
        elif not directories and (zip_path := self._find_lone_zip(files)):
            self._skip_files(path, filterfalse(self._is_relevant, files))
            self._add_submission_or_class(zip_path)
        else:
            self._add_children(path, directories, files)

    def _find_lone_zip(self, files: list[Entry]) -> str | None:
        match list(filter(self._is_relevant, files)):
            case [file] if file.name.lower().endswith(".zip"):
                return file.disk_path
        return None

    def _is_export(self, entries: list[Entry]) -> bool:
        return bool(_find_gradescope_metadata(entries)) or self._is_canvas_export(entries)

    def _is_canvas_export(self, entries: list[Entry]) -> bool:
        """Return whether at least half of the names at the top are as Canvas writes them."""
        names = {entry.parts[0] for entry in entries}
        return 2 * sum(map(self._is_canvas_attachment, names)) >= len(names) > 0

    def _is_relevant(self, file: Entry) -> bool:
        name = file.name
        return file.is_archive or is_program_name(name) or self._is_required(file)

    def _is_required(self, entry: Entry) -> bool:
        return entry.open is not None and self.selector.find_required_name(entry.name) is not None

    def _is_one_submission(self, directories: dict[str, list[Entry]], files: list[Entry]) -> bool:
        """Return whether a required file is at the top, and is not just a class's starter code."""
        holder_count = sum(any(map(self._is_required, child)) for child in directories.values())
        holder_count += sum(file.is_archive for file in files)
        return any(map(self._is_required, files)) and holder_count < 2

    def _add_children(
        self, parent: str, directories: dict[str, list[Entry]], files: list[Entry]
    ) -> None:
        """Add each directory, archive and program as a submission."""
        first_index = len(self.uploads)
        for name, entries in directories.items():
            self._add_upload(os.path.join(parent, name), name, entries)
        files_by_stem = defaultdict(list)
        for file in files:
            files_by_stem[fold_name(_remove_suffix(file.name))].append(file)
        for group in files_by_stem.values():
            sidecars = [file for file in group if file.name.lower().endswith(".sym")]
            has_source = any(file.name.lower().endswith(SOURCE_SUFFIXES) for file in group)
            for file in group:
                if file in sidecars or (has_source and file.name.lower().endswith(".obj")):
                    continue  # the assembler's outputs
                if not self._is_relevant(file):
                    self._skip_files(parent, [file])
                    continue
                name, label = os.path.join(parent, file.name), _remove_suffix(file.name)
                upload = self._add_upload(name, label, [file, *sidecars])
                upload.is_program = not file.is_archive and len(self.selector.required_names) < 2
        if len(self.uploads) == first_index:
            raise Error(f"{parent} holds no submission: it has no program, directory or archive")
        self.uploads[first_index:] = sorted(self.uploads[first_index:], key=lambda item: item.name)

    def _add_gradescope_export(
        self, parent: str, metadata: Entry, directories: dict[str, list[Entry]], files: list[Entry]
    ) -> None:
        submitters = gradescope.read_submitters(metadata)
        for name in dict.fromkeys([*submitters, *directories]):
            students = submitters.get(name, [Student(name)])
            label = ", ".join(student.format_label() for student in students)
            self.uploads.append(
                Upload(label, students, directories.get(name, []), is_exported=True)
            )
        self._skip_files(parent, (file for file in files if file is not metadata))

    def _skip_files(self, parent: str, files: Iterable[Entry]) -> None:
        self.skipped_names += [os.path.join(parent, file.name) for file in files]


def _find_gradescope_metadata(entries: Sequence[Entry]) -> Entry | None:
    if not any(entry.parts[0].removeprefix("submission_").isdecimal() for entry in entries):
        return None
    files = (entry for entry in entries if entry.open)
    return next((file for file in files if file.parts == (gradescope.METADATA_NAME,)), None)


def _split_top_level(entries: Sequence[Entry]) -> tuple[dict[str, list[Entry]], list[Entry]]:
    """Return the entries below each top-level directory, and the top-level files."""
    directories: dict[str, list[Entry]] = {}
    files = []
    for entry in entries:
        if len(entry.parts) > 1:
            directories.setdefault(entry.parts[0], []).append(entry.remove_parent())
        elif entry.open is None:
            directories.setdefault(entry.name, [])
        else:
            files.append(entry)
    return directories, files


def _remove_suffix(name: str) -> str:
    suffixes = (*ARCHIVE_SUFFIXES, *SOURCE_SUFFIXES)
    suffix = next(filter(name.lower().endswith, suffixes), os.path.splitext(name)[1])
    return name[: len(name) - len(suffix)]
