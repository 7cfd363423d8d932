"""The host's end of the serial line: it sends requests and receives replies."""

import errno
import os
import re
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

from serial import Serial

from lc3hw.errors import Error
from lc3hw.hdl.fpga.protocol import ESCAPE, OUTPUT_CREDITS, PAGE_WORDS, Code, Status
from lc3hw.hdl.fpga.uart import FRAME_BITS
from lc3hw.sim.board.encoding import encode_codes, encode_words

READ_TIMEOUT = 0.05  #: a USB adapter holds bytes back for up to 16 ms
REPLY_TIMEOUT = 2.0
MAX_UPLOAD_LENGTH = 0x50000  #: bytes, if all of memory had to be escaped

OPEN_ERROR_MESSAGES = {
    errno.ENOENT: "no such port; `pyserial-ports` lists the ones there are",
    errno.EACCES: "permission denied; on Linux, join the group that owns it, such as `dialout`",
    errno.EAGAIN: "another program is using it",
    errno.EBUSY: "another program is using it",
}


class BoardTimeoutError(Error):
    """The board did not reply in time."""


class SerialConnection:
    """`port` is a pyserial port whose reads time out after QUIET_SECONDS."""

    def __init__(self, port: Serial) -> None:
        self.port = port
        self.name = port.name
        self.output = bytearray()  #: printed by the program, and not yet passed to the console

    def reset(self) -> Any:
        """Stop and clear the board, whatever it was doing, and return its status."""
        deadline = time.monotonic() + REPLY_TIMEOUT
        self.send(encode_codes(Code.RESET))
        while self.receive() and time.monotonic() < deadline:
            pass  # discard an earlier program's output and replies to an earlier host
        # The first may have been lost to a glitch as the port was opened.
        status = self.get_status(encode_codes(Code.RESET))
        self.output.clear()
        return status

    def get_status(self, prefix: bytes = b"") -> Any:
        """Send `prefix` and a STATUS request, and return the `Status`."""
        (word,) = self.send_request(prefix + encode_codes(Code.STATUS), 1)
        return cast(Any, Status).from_bits(word)

    def read_registers(self) -> tuple[int, ...]:
        """Return words indexed by `Register`. Any read pauses the program until `get_status`."""
        return self.send_request(encode_codes(Code.REGISTERS, Code.READ), PAGE_WORDS)

    def read_page(self, number: int) -> tuple[int, ...]:
        return self.send_request(
            encode_codes(Code.MEMORY)
            + encode_words([number * PAGE_WORDS])
            + encode_codes(Code.READ),
            PAGE_WORDS,
        )

    def send_request(self, request: bytes, word_count: int) -> tuple[int, ...]:
        """Return the reply of `word_count` words. Bytes around it are added to `output`."""
        transfer_seconds = (len(request) + 4 * word_count) * FRAME_BITS / self.port.baudrate
        deadline = time.monotonic() + transfer_seconds + REPLY_TIMEOUT
        self.send(request)
        received = b""
        while len(received) < 8 * OUTPUT_CREDITS:
            is_late = time.monotonic() > deadline  # before reading, in case of a suspension
            received += self.receive()
            before, _, after = map(unescape_data, received.partition(encode_codes(Code.REPLY)))
            if len(after) >= 2 * word_count and received[-1] != ESCAPE:
                self.output += before + after[2 * word_count :]
                return struct.unpack_from(f">{word_count}H", after)
            if is_late:
                break
        raise BoardTimeoutError(f"the board on {self.name} has stopped answering: was it reset?")

    def send(self, data: bytes) -> None:
        with self.translate_io_errors():
            self.port.write(data)

    def receive(self) -> bytes:
        with self.translate_io_errors():
            return self.port.read(self.port.in_waiting or 1)

    @contextmanager
    def translate_io_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Error(f"lost {self.name}: {error.strerror or error}") from None


def unescape_data(data: bytes) -> bytes:
    return data.replace(encode_codes(Code.LITERAL), bytes([ESCAPE]))


def describe_open_error(error: Exception) -> str:
    number = getattr(error, "errno", None)
    # On Windows, pyserial gives the cause only as the repr of an OSError inside its message.
    if sys.platform == "win32" and (match := re.search(r": \w+Error\((\d+), ", str(error))):
        number = int(match[1])
        if number == errno.EACCES:  # how Windows reports a port that is already open
            number = errno.EBUSY
        elif number not in OPEN_ERROR_MESSAGES:
            number = None
    return OPEN_ERROR_MESSAGES.get(number, os.strerror(number)) if number else str(error)


@contextmanager
def open_connection(name: str, baud: int) -> Iterator[SerialConnection]:
    """Open the port. On exit, send RELEASE, so that any serial terminal can use the board."""
    write_timeout = REPLY_TIMEOUT + MAX_UPLOAD_LENGTH * FRAME_BITS / baud
    try:
        port = Serial(name, baud, timeout=READ_TIMEOUT, write_timeout=write_timeout, exclusive=True)
    except (OSError, ValueError) as error:
        reason = describe_open_error(error)
        raise Error(f"cannot open the serial port {name}: {reason}") from None
    with port:
        connection = SerialConnection(port)
        try:
            yield connection
        finally:
            with suppress(Error):
                connection.send(encode_codes(Code.RELEASE))
