"""Lists and reads the files of a directory or an archive in place. Nothing is extracted."""

import io
import os
import re
import stat
from collections.abc import Callable, Container, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import IO, NamedTuple, NoReturn
lazy import gzip
lazy import tarfile
lazy import zipfile

from lc3hw.errors import Error
from lc3hw.files import get_identity, translate_os_errors

MAX_ENTRY_COUNT = 200_000  #: in a download
MAX_UNPACKED_BYTES = 4 << 30  #: of a download that is a zip archive
MAX_NESTED_ENTRY_COUNT = 5_000  #: in all the archives of one submission
MAX_NESTED_BYTES = 64 << 20  #: of those archives, and of their unpacked files
MAX_NESTING_DEPTH = 2
#: Bounds a zip's central directory, which `zipfile` parses whole before it can be counted.
MAX_INDEX_BYTES_PER_ENTRY = 250
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
SYSTEM_NAMES = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini")
ENCRYPTED_FLAG = 0x1
UTF8_FLAG = 0x800


class Entry(NamedTuple):
    """A file or a directory. Its `parts` come from students, so they are never used as a path."""

    parts: tuple[str, ...]
    size: int = 0
    open: Callable[[], IO[bytes]] | None = None  #: None for a directory
    disk_path: str | None = None  #: None inside an archive

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def display_path(self) -> str:
        return "/".join(self.parts)

    @property
    def is_archive(self) -> bool:
        return self.open is not None and self.name.lower().endswith(ARCHIVE_SUFFIXES)

    def remove_parent(self) -> Entry:
        return self._replace(parts=self.parts[1:])

    def read_bytes(self, limit: int) -> bytes:
        """Return the content, or raise if it has more than `limit` bytes."""
        assert self.open
        if self.size <= limit:
            with translate_read_errors(self.display_path), self.open() as file:
                if len(data := file.read(limit + 1)) <= limit:
                    return data
        raise Error(f"{self.display_path} is too large: the limit is {limit:,} bytes")


@contextmanager
def translate_read_errors(name: str) -> Iterator[None]:
    """Turn a failure to read or decompress `name` into an `Error`."""
    try:
        yield
    except Error:
        raise
    except Exception as error:  # each format and decompressor has its own classes
        reason = getattr(error, "strerror", None) or str(error) or "its data ends early"
        raise Error(f"cannot read {name}: {reason}") from None


def is_system_name(name: str) -> bool:
    """Return whether `name` is hidden, or is created by an operating system or a tool."""
    return name.startswith(".") or name.casefold() in SYSTEM_NAMES


def create_disk_entry(path: str, parts: tuple[str, ...]) -> Entry:
    return Entry(parts, 0, partial(_open_disk_file, path), path)


def _open_disk_file(path: str) -> IO[bytes]:
    return open(path, "rb")


def list_directory(root: str, excluded: Container[Hashable]) -> list[Entry]:
    """Return all below `root`, except what has an identity in `excluded`."""
    entries: list[Entry] = []
    pending: list[tuple[str, tuple[str, ...]]] = [(root, ())]
    while pending:
        directory, parents = pending.pop()
        with suppress(Error) if parents else ExitStack():  # its student's files are then missing
            with translate_os_errors("read", directory), os.scandir(directory) as children:
                for child in children:
                    if is_system_name(child.name):
                        continue
                    if not child.is_symlink() and get_identity(child.path) in excluded:
                        continue
                    entries.append(_create_child_entry(child, (*parents, child.name)))
                    if entries[-1].open is None:
                        pending.append((child.path, entries[-1].parts))
        _check_entry_count(root, len(entries), MAX_ENTRY_COUNT)
    return entries


def _create_child_entry(child: os.DirEntry[str], parts: tuple[str, ...]) -> Entry:
    if child.is_dir(follow_symlinks=False) and not child.is_junction():
        return Entry(parts)
    if child.is_file(follow_symlinks=False):
        return create_disk_entry(child.path, parts)
    return Entry(parts, 0, _refuse_special_file)


def _refuse_special_file() -> NoReturn:
    """A link could lead to the reference solution, and a pipe could block forever."""
    raise OSError("it is a link or a special file, not a regular file")


def list_zip_file(path: str, stack: ExitStack) -> list[Entry]:
    """Return the entries of the zip archive at `path`, which `stack` keeps open."""
    with translate_read_errors(path):
        file = stack.enter_context(io.FileIO(path))
        entries = _list_zip(file, path, MAX_ENTRY_COUNT)
    _check_unpacked_size(path, sum(entry.size for entry in entries), MAX_UNPACKED_BYTES)
    return _remove_system_entries(entries)


class NestedArchiveReader:
    """Opens the archives of one submission in memory. They share the limits."""

    def __init__(self) -> None:
        self.entry_count = self.packed_bytes = self.unpacked_bytes = 0

    def list_archive(self, archive: Entry) -> list[Entry]:
        """Return the entries of `archive`, with its path before theirs."""
        name = archive.display_path
        if sum(part.lower().endswith(ARCHIVE_SUFFIXES) for part in archive.parts) > (
            MAX_NESTING_DEPTH
        ):
            raise Error(f"{name} is nested too deeply: the limit is {MAX_NESTING_DEPTH} archives")
        self._check_limits(name)
        data = archive.read_bytes(MAX_NESTED_BYTES)
        self.packed_bytes += len(data)
        self._check_limits(name)
        with translate_read_errors(name):
            if name.lower().endswith(".zip"):
                entries = _list_zip(io.BytesIO(data), name, MAX_NESTED_ENTRY_COUNT)
            else:
                entries = self._list_tar(data, name)
        self.entry_count += len(entries)
        self.unpacked_bytes += sum(entry.size for entry in entries)
        self._check_limits(name)
        entries = _remove_system_entries(entries)
        return [entry._replace(parts=archive.parts + entry.parts) for entry in entries]

    def _check_limits(self, name: str) -> None:
        _check_entry_count(name, self.entry_count, MAX_NESTED_ENTRY_COUNT)
        _check_unpacked_size(name, max(self.packed_bytes, self.unpacked_bytes), MAX_NESTED_BYTES)

    def _list_tar(self, data: bytes, name: str) -> list[Entry]:
        if name.lower().endswith("gz"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_NESTED_BYTES + 1)
            self.packed_bytes += len(data)
            self._check_limits(name)
        archive = tarfile.TarFile(fileobj=io.BytesIO(data))
        entries = []
        for count, member in enumerate(archive, 1):
            _check_entry_count(name, count, MAX_NESTED_ENTRY_COUNT)
            if not member.isdir():
                opener = partial(_open_tar_member, archive, member)
                entries.append(Entry(_split_path(member.name), member.size, opener))
        return entries


def _open_tar_member(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    return (member.isfile() and archive.extractfile(member)) or _refuse_special_file()


class _IndexLimitedFile(io.BufferedReader):
    """Refuses a read of more than `max_read_size` bytes, which is that of a huge index."""

    max_read_size: int | None = None

    def read(self, size: int | None = -1, /) -> bytes:
        if size and self.max_read_size and size > self.max_read_size:
            raise OSError(f"its index is too large: the limit is {self.max_read_size:,} bytes")
        return super().read(size)


def _list_zip(raw_file: io.FileIO | io.BytesIO, name: str, max_entry_count: int) -> list[Entry]:
    file = _IndexLimitedFile(raw_file)
    file.max_read_size = max_entry_count * MAX_INDEX_BYTES_PER_ENTRY
    archive = zipfile.ZipFile(file)
    file.max_read_size = None
    _check_entry_count(name, len(archive.infolist()), max_entry_count)
    entries = []
    for member in archive.infolist():
        path = member.filename
        if not member.flag_bits & UTF8_FLAG:
            with suppress(UnicodeError):  # macOS writes UTF-8 without setting the flag
                path = path.encode("cp437").decode()
        opener = None if path.endswith(("/", "\\")) else partial(_open_zip_member, archive, member)
        entries.append(Entry(_split_path(path), member.file_size, opener))
    return entries


def _open_zip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if stat.S_ISLNK(member.external_attr >> 16):
        _refuse_special_file()
    if member.flag_bits & ENCRYPTED_FLAG:
        raise OSError("it is encrypted")
    return archive.open(member)


def _split_path(path: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[/\\]", path) if part not in ("", ".", ".."))


def _remove_system_entries(entries: list[Entry]) -> list[Entry]:
    """Replace each by its parent, so that a student who has only such files is still listed."""

    def truncate_entry(entry: Entry) -> Entry:
        indexes = (index for index, part in enumerate(entry.parts) if is_system_name(part))
        index = next(indexes, None)
        return entry if index is None else Entry(entry.parts[:index])

    return [entry for entry in map(truncate_entry, entries) if entry.parts]


def _check_entry_count(name: str, count: int, limit: int) -> None:
    if count > limit:
        raise Error(f"{name} has too many entries: the limit is {limit:,}")


def _check_unpacked_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise Error(f"{name} is too large when unpacked: the limit is {limit:,} bytes")
