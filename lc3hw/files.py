"""Reading and writing files: the output policy of every command (see docs/outputs.md)."""

import errno
import io
import os
import stat
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO
lazy import shutil

from lc3hw.errors import Error, UsageError
lazy from lc3hw.file_formats import OutputFormat, check_extension, is_generated

Path = str | os.PathLike[str]

FIRST_READ_SIZE = 1 << 16
STANDARD_OUTPUT = "-"
_MAX_SYMLINK_DEPTH = 40

#: The path of each open output by its identity, so that no two are the same file.
_open_outputs: dict[Hashable, str] = {}


@contextmanager
def translate_os_errors(action: str, path: Path) -> Iterator[None]:
    """Turn an OSError into "cannot `action` `path`". A closed pipe is not an error to report."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"cannot {action} {path}: {error.strerror or error}") from None


def read_bytes(path: Path, limit: int) -> bytes:
    """Return the content of `path`, or raise if it has more than `limit` bytes."""
    with translate_os_errors("read", path), open(path, "rb") as file:
        return _read_limited(file, path, limit)


def read_standard_input(limit: int) -> bytes:
    """Return all of standard input, or raise if it has more than `limit` bytes."""
    with translate_os_errors("read", "standard input"):
        return _read_limited(sys.stdin.buffer, "standard input", limit) if sys.stdin else b""


def _read_limited(file: BinaryIO, name: Path, limit: int) -> bytes:
    # A read allocates its whole size first, and most files are far below the limit.
    data = file.read(min(limit + 1, FIRST_READ_SIZE))
    if len(data) == FIRST_READ_SIZE:
        data += file.read(limit + 1 - FIRST_READ_SIZE)
    if len(data) > limit:
        raise Error(f"{name} is too large: the limit is {limit:,} bytes")
    return data


class OutputFile:
    """An open output. Only its own OSErrors are reported under its name."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file = file
        self.name = name

    def write(self, data: bytes) -> int:
        with translate_os_errors("write", self.name):
            return self._file.write(data)

    def flush(self) -> None:
        """Flush each of several outputs in the block, so that a full disk replaces none of them."""
        with translate_os_errors("write", self.name):
            self._file.flush()


def is_stream(path: Path) -> bool:
    """Return whether `path` is `-`, a descriptor, a pipe or a device: these get no sidecars."""
    if _find_descriptor(os.fspath(path)) is not None:
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def is_standard_output(path: Path) -> bool:
    """Return whether `path` is `-`, /dev/stdout or the target of its redirection."""
    return _find_descriptor(os.fspath(path)) == 1


def get_identity(path: Path) -> Hashable:
    """Return a key that is equal for every path and link to one file, existing or not."""
    descriptor = _find_descriptor(os.fspath(path))
    with suppress(OSError):
        status = os.stat(path if descriptor is None else descriptor)
        if descriptor is None or stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    if descriptor is not None:
        return descriptor
    resolved = os.path.normcase(os.path.realpath(path))
    return resolved.casefold() if sys.platform == "darwin" else resolved


def check_output(
    path: Path,
    format: OutputFormat | None = None,
    *,
    inputs: Iterable[Path] = (),
    force: bool = False,
    is_reproducible: Callable[[], bool] = lambda: False,
) -> None:
    """Raise unless the policy allows writing `path`. Nothing is created.

    The extension must suit `format`, and the file must be neither one of `inputs` nor read-only.
    An existing file that may be written by hand needs `force`, unless `is_reproducible()` says
    that the caller can generate its content again.
    """
    path = os.fspath(path)
    if not path:
        raise UsageError("the output path is empty")
    identity = get_identity(path)
    for source in filter(os.path.isfile, inputs):
        if get_identity(os.path.abspath(source)) == identity:
            raise Error(f"will not write {_get_display_name(path)} over the input {source}")
    if identity in _open_outputs and identity != get_identity(os.devnull):
        names = " and ".join(dict.fromkeys([_open_outputs[identity], _get_display_name(path)]))
        raise UsageError(f"two outputs cannot be written to the same file: {names}")
    if is_stream(path):
        return
    with translate_os_errors("write", path):
        if os.path.isdir(path) or not os.path.basename(path):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if format:
            check_extension(path, format)
        if not os.path.exists(path):
            with suppress(FileNotFoundError):
                os.stat(path)  # reports a symlink loop, or a name that is too long
            return
        _check_writable(path)
        if not (force or is_generated(path) or is_reproducible()):
            raise Error(
                f"will not replace {path} without `force`: it may have been written by hand",
                options=["force"],
            )


@contextmanager
def open_output(
    path: Path,
    format: OutputFormat | None = None,
    *,
    inputs: Iterable[Path] = (),
    force: bool = False,
    is_reproducible: Callable[[], bool] = lambda: False,
) -> Iterator[OutputFile]:
    """Open an output after `check_output`. Enter it before the work that produces the content.

    A regular file is replaced atomically when the block ends without an exception. A stream is
    written directly, and never truncated.
    """
    path = os.fspath(path)
    check_output(path, format, inputs=inputs, force=force, is_reproducible=is_reproducible)
    name, identity = _get_display_name(path), get_identity(path)
    with ExitStack() as stack:
        stack.callback(_open_outputs.pop, identity, None)
        _open_outputs[identity] = name
        temporary_path = None
        with translate_os_errors("write", name):
            if is_stream(path):
                file = _open_stream(path, stack)
            else:
                target = os.path.realpath(path)
                file, temporary_path = _create_temporary_file(target, stack)
        yield OutputFile(file, name)
        with translate_os_errors("write", name):
            file.flush()
            if temporary_path:
                file.close()
                with suppress(OSError):  # a new file, or a file system without permissions
                    os.chmod(temporary_path, stat.S_IMODE(os.stat(target).st_mode))
                    _copy_owner(target, temporary_path)
                os.replace(temporary_path, target)


def write_output(
    path: Path,
    data: bytes,
    format: OutputFormat | None = None,
    *,
    inputs: Iterable[Path] = (),
    force: bool = False,
) -> None:
    """Write `data` through `open_output`. A file that already holds `data` needs no `force`."""
    with open_output(
        path, format, inputs=inputs, force=force, is_reproducible=lambda: has_content(path, data)
    ) as file:
        file.write(data)


def has_content(path: Path, data: bytes) -> bool:
    """Return whether the regular file at `path` holds exactly `data`."""
    with translate_os_errors("read", path), open(path, "rb") as file:
        return file.read(len(data) + 1) == data


def rewrite_file(path: Path, data: bytes) -> None:
    """Give an existing file new content, keeping its mode, owner and hard links.

    This is atomic if a new file can have all three. Otherwise the file is overwritten in place.
    """
    with translate_os_errors("write", path):
        if not os.path.isfile(path):
            raise Error(f"cannot rewrite {path}: it is not a regular file")
        _check_writable(path)
        target = os.path.realpath(path)
        if os.stat(target).st_nlink == 1:
            with suppress(PermissionError), ExitStack() as stack:
                file, temporary_path = _create_temporary_file(target, stack)
                _copy_owner(target, temporary_path)
                shutil.copystat(target, temporary_path)
                file.write(data)
                file.close()
                os.replace(temporary_path, target)
                return
        _overwrite_in_place(target, data)


def _overwrite_in_place(path: str, data: bytes) -> None:
    """Write without truncating first, so that the old content still fits after a failure."""

    def write_content(content: bytes) -> None:
        with open(path, "r+b") as file:
            file.write(content)
            file.truncate()

    with open(path, "rb") as file:
        original = file.read()
    try:
        write_content(data)
    except BaseException:
        write_content(original)
        raise


def _check_writable(path: Path) -> None:
    """Check the mode explicitly, since both a rename and root ignore it."""
    if not os.stat(path).st_mode & 0o222 or not os.access(path, os.W_OK):
        raise Error(f"cannot write {path}: the file is read-only")


def _copy_owner(source: str, destination: str) -> None:
    if sys.platform != "win32":
        status = os.stat(source)
        os.chown(destination, status.st_uid, status.st_gid)


def _create_temporary_file(target: str, stack: ExitStack) -> tuple[BinaryIO, str]:
    """Create a file in the directory of `target`, which `stack` closes and removes."""
    path = os.path.join(os.path.dirname(target), f".lc3hw-{os.urandom(6).hex()}.tmp")
    stack.callback(_remove_if_present, path)  # first, as a signal may arrive
    return stack.enter_context(_open_for_writing(path, "xb")), path


def _open_stream(path: str, stack: ExitStack) -> BinaryIO:
    """Duplicate a descriptor, since reopening it would lose the offset and append mode."""
    descriptor = _find_descriptor(path)
    if descriptor == 1:
        if sys.stdout is None:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):
            return sys.stdout.buffer
    target = path if descriptor is None else os.dup(descriptor)
    return stack.enter_context(_open_for_writing(target, "wb"))


@contextmanager
def _open_for_writing(target: str | int, mode: str) -> Iterator[BinaryIO]:
    """Discard unflushed data on exit, so that a failed write cannot mask an exception."""
    with open(target, mode, buffering=0) as raw_file:
        yield io.BufferedWriter(raw_file)


def _remove_if_present(path: str) -> None:
    with suppress(OSError):
        os.remove(path)


def _get_display_name(path: str) -> str:
    return "standard output" if path == STANDARD_OUTPUT else path


def _find_descriptor(path: str) -> int | None:
    """Return the file descriptor that `path` names, through any symlinks, or None.

    The file that standard output or error is redirected to counts as that descriptor, because
    replacing it would lose what is printed.
    """
    if path == STANDARD_OUTPUT:
        return 1
    for _ in range(_MAX_SYMLINK_DEPTH):
        directory, name = os.path.split(path)
        is_number = name.isdecimal() and len(name) < 10
        if is_number and os.path.realpath(directory) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(directory, os.readlink(path))
    for descriptor in (1, 2) if os.path.isfile(path) else ():
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.stat(descriptor)):
                return descriptor
    return None
