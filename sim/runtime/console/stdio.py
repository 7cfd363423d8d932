"""The console of a command: standard input and output, as pipes, files or a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from lc3hw.sim.runtime.console.streams import STDIN, STDOUT, OutputStream, is_terminal, read_stdin
lazy from lc3hw.sim.runtime.console.terminal import read_terminal, use_cbreak_mode


class StdioConsole:
    def __init__(self) -> None:
        self.live = is_terminal(STDIN)
        self.stdout = OutputStream(STDOUT)
        self.ended = False
        self.last_byte = b""  #: of the program's output
        self.before_io: Callable[[], None] = lambda: None  #: called before printing or sleeping

    @property
    def is_at_line_start(self) -> bool:
        return self.last_byte in (b"", b"\n")

    def read(self, wait: bool) -> bytes:
        if self.ended:
            return b""
        if wait:
            self.before_io()
        keys = read_terminal(wait) if self.live else read_stdin(wait)
        self.ended = keys == b""
        return keys or b""

    def write(self, output: bytes) -> None:
        self.before_io()
        self.last_byte = output[-1:]
        self.stdout.write(output)

    def end_line(self) -> None:
        """On a terminal, end the program's unfinished line, so that a message can follow."""
        self.stdout.flush_decoder()
        if sys.stderr.isatty() and not self.is_at_line_start:
            self.last_byte = b"\n"
            print(file=sys.stderr)


@contextmanager
def open_stdio_console() -> Iterator[StdioConsole]:
    """Yield the console. Inside the block, a terminal has no line editing and no echo."""
    console = StdioConsole()
    with use_cbreak_mode() if console.live else nullcontext():
        yield console
