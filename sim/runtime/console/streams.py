"""The three standard file descriptors, with the same behaviour on every operating system."""

import io
import os
import stat
import sys
import time
from collections.abc import Buffer, Callable
from contextlib import suppress
from errno import EINVAL, EPIPE
from functools import cache
lazy import _winapi
lazy import codecs
lazy import msvcrt
lazy import select

from lc3hw.errors import Error
lazy from lc3hw.sim.runtime.console import win32
lazy from lc3hw.sim.runtime.console.reader_thread import ReaderThread

STDIN, STDOUT, STDERR = range(3)
POLL_SECONDS = 0.01
READ_SIZE = 0x10000


def is_terminal(descriptor: int) -> bool:
    """Return `os.isatty`, except for Windows character devices that are no console, as NUL."""
    if sys.platform == "win32":
        return os.isatty(descriptor) and win32.get_console_mode(descriptor) is not None
    return os.isatty(descriptor)


def read_stdin(wait: bool) -> bytes | None:
    """Return the bytes that have arrived: None if there are none yet, b"" at the end of input.

    The descriptor is polled, so whatever is already in a pipe is returned by the first calls.
    """
    try:
        is_ready = _poll_stdin(wait)
    except BrokenPipeError:  # how Windows reports the end of a pipe
        return b""
    except OSError:
        return _start_reader_thread().read(wait)
    try:
        return os.read(STDIN, READ_SIZE) if is_ready else None
    except OSError:  # not open for reading, or a terminal that has hung up
        return b""


@cache
def _start_reader_thread() -> ReaderThread:
    return ReaderThread(STDIN)


def _poll_stdin(wait: bool) -> bool:
    """Return whether a read would not block. O_NONBLOCK would affect other processes too."""
    if sys.platform == "win32":
        is_pipe = stat.S_ISFIFO(os.fstat(STDIN).st_mode)
        while is_pipe and not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(STDIN), 0)[0]:
            if not wait:
                return False
            time.sleep(POLL_SECONDS)  # Ctrl-C does not interrupt a blocking read
        return True
    return bool(select.select([STDIN], [], [], None if wait else 0)[0])


def _raise_error(error: Exception) -> None:
    raise error from None


class OutputStream(io.BufferedIOBase):
    """Standard output or error. It has no buffer, so a failed write is not retried at exit.

    A write raises `BrokenPipeError` if the reader has gone. Any other failure raises `Error` on
    standard output, and is ignored on standard error, where it could not be reported.
    """

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.name = "<stdout>" if descriptor == STDOUT else "<stderr>"
        self.is_terminal = is_terminal(descriptor)
        self.on_error: Callable[[Exception], None] = _raise_error
        self.decoder: codecs.IncrementalDecoder | None = None
        if sys.platform == "win32" and self.is_terminal:
            # Python's console file never accepts an incomplete UTF-8 sequence, such as a last xE9.
            self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
            self.is_terminal = win32.enable_escape_sequences(descriptor)

    def fileno(self) -> int:
        return self.descriptor

    def isatty(self) -> bool:
        return self.is_terminal

    def writable(self) -> bool:
        return True

    def write(self, data: Buffer, /) -> int:
        try:
            self._write_all(self.decoder.decode(data).encode() if self.decoder else data)
        except OSError as error:
            # EINVAL is what the Windows C library makes of a pipe without a reader.
            if error.errno == EPIPE or sys.platform == "win32" and error.errno == EINVAL:
                self.on_error(BrokenPipeError(EPIPE, error.strerror))
            elif self.descriptor == STDOUT:
                self.on_error(Error(f"cannot write to standard output: {error.strerror}"))
        return memoryview(data).nbytes

    def flush_decoder(self) -> None:
        """Show the incomplete UTF-8 sequence, if any, that the last write ended with."""
        if self.decoder:
            self.write(self.decoder.decode(b"", final=True).encode())

    def _write_all(self, data: Buffer) -> None:
        remaining = memoryview(data).cast("B")
        with open(self.descriptor, "wb", buffering=0, closefd=False) as file:
            while remaining:
                if written_count := file.write(remaining):
                    remaining = remaining[written_count:]
                else:  # another process has made the descriptor non-blocking, and it is full
                    time.sleep(POLL_SECONDS)


def configure_streams() -> None:
    """Put `OutputStream`s under `sys.stdout` and `sys.stderr`, unless those were redirected."""
    _reserve_closed_descriptors()
    if sys.stdin is None:
        sys.stdin = io.TextIOWrapper(io.BytesIO(), "utf-8")
    if sys.stdout is sys.__stdout__:
        sys.stdout = _open_text_stream(STDOUT, getattr(sys.stdout, "encoding", "utf-8"))
    if sys.stderr is sys.__stderr__:
        sys.stderr = _open_text_stream(STDERR, getattr(sys.stderr, "encoding", "utf-8"))


def _reserve_closed_descriptors() -> None:
    """Reopen closed standard descriptors, or else an output file could become descriptor 1.

    The null device is opened read-only, so a read gives the end of input and a write still fails.
    """
    with suppress(OSError):
        while (descriptor := os.open(os.devnull, os.O_RDONLY)) <= STDERR:
            os.set_inheritable(descriptor, True)
        os.close(descriptor)


def _open_text_stream(descriptor: int, encoding: str) -> io.TextIOWrapper[OutputStream]:
    stream = OutputStream(descriptor)
    return io.TextIOWrapper(stream, encoding, "backslashreplace", newline="\n", write_through=True)
