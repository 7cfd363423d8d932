"""The console: the source of a program's keys, and the destination of its output."""

from typing import Protocol


class Console(Protocol):
    live: bool  #: whether a person is typing the keys
    ended: bool  #: whether `read` has reached the end of input

    def read(self, wait: bool) -> bytes:
        """Return the keys that have arrived. With `wait`, block until one has or input ends."""

    def write(self, output: bytes) -> None: ...


class BufferedConsole:
    """A console whose input is given beforehand, and whose output is kept."""

    live = False

    def __init__(self, keys: bytes = b"") -> None:
        self.keys = keys
        self.ended = False
        self.output = bytearray()

    def read(self, wait: bool) -> bytes:
        keys, self.keys, self.ended = self.keys, b"", True
        return keys

    def write(self, output: bytes) -> None:
        self.output += output
