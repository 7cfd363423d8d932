"""Runs a program on a board: uploads it, and is its console until it stops."""

import time
from bisect import bisect_right
from typing import Any

from lc3hw.errors import Error, UsageError
from lc3hw.hdl.fpga.protocol import (
    EXTENSION_WORDS,
    KEY_QUEUE_DEPTH,
    encode_extensions,
    get_hardware_names,
)
from lc3hw.sim.board.encoding import encode_upload, escape_data
from lc3hw.sim.board.remote import is_waiting_for_key, read_remote_state
from lc3hw.sim.board.serial_connection import BoardTimeoutError, SerialConnection
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_reason import StopReason
from lc3hw.sim.runtime.console import Console
from lc3hw.sim.runtime.lookahead import SEARCH_ROUNDS
from lc3hw.sim.runtime.stop_decoding import create_end_of_input_stop, stop_machine

POLL_INTERVAL = 0.01  #: between status requests while there is no I/O
#: The number of status requests without I/O from which each of SEARCH_ROUNDS is used.
IDLE_COUNT_BY_ROUND = (1, 4, 64, 4096)


class BoardSession:
    def __init__(
        self, connection: SerialConnection, state: State, program: LoadedProgram, console: Console
    ) -> None:
        self.connection = connection
        self.state = state
        self.program = program
        self.console = console
        self.upload_bytes = encode_upload(state)
        self.keys = b""  #: read from the console, and not yet sent

    def start(self) -> None:
        """Send the upload, and check that the board started."""
        connection = self.connection
        try:
            board_edition = 3 if connection.reset().third_edition else 2
        except BoardTimeoutError:
            raise Error(
                f"no LC-3 answers on {connection.name} at {connection.port.baudrate:,} baud: "
                "check the port, and that the board holds a bitstream from `lc3hw fpga`"
            ) from None
        if board_edition != self.state.edition:
            raise UsageError(
                f"the board was built for edition {board_edition}: use --edition {board_edition}"
            )
        self.check_extensions()
        try:
            # Piped keys go first, to be ready for the first instruction as in a simulated run.
            started = connection.get_status(
                self.pop_keys(KEY_QUEUE_DEPTH) + self.upload_bytes
            ).started
        except BoardTimeoutError:
            raise Error(
                f"the upload to {connection.name} was cut off: check the cable, and retry"
            ) from None
        if not started:
            raise Error(
                f"the upload to {connection.name} was damaged, and failed its checksum: retry"
            )

    def check_extensions(self) -> None:
        """Raise unless the board has the hardware of each of the program's extensions."""
        extensions = self.state.architecture.extensions
        if not (names := get_hardware_names(extensions)):
            return
        words = self.connection.read_registers()
        self.connection.get_status()  # ends the read
        board_flags, board_checksum = (words[n] ^ words[n % 8] for n in EXTENSION_WORDS)
        flags, checksum = encode_extensions(extensions)
        if flags & ~board_flags or checksum not in (0, board_checksum):
            raise UsageError(
                f"the board was not built with the program's extensions ({', '.join(names)}): "
                "give `lc3hw fpga` each with --extension"
            )

    def run_console_loop(self) -> StopReason:
        """Transfer keys and output until the program stops. `state` is then a view of the board."""
        connection, state = self.connection, self.state
        free_slots, idle_count, is_waiting = 0, 0, False
        while True:
            keys = self.pop_keys(free_slots)
            status = connection.get_status(keys)
            free_slots = KEY_QUEUE_DEPTH - status.keys
            idle_count = 0 if keys or connection.output else idle_count + 1
            self.flush_output()
            if status.halted:
                read_remote_state(connection, state, status)
                return stop_machine(state, self.program)
            if not status.started:
                raise Error(f"the board on {connection.name} was reset")
            if is_waiting:  # and it did not halt just before the lookahead
                read_remote_state(connection, state, status)
                self.flush_output()
                return create_end_of_input_stop(state, self.program, proved=not status.at_backstop)
            is_waiting = self.detect_input_wait(status, idle_count)
            if idle_count:
                time.sleep(POLL_INTERVAL)

    def pop_keys(self, max_count: int) -> bytes:
        """Remove up to `max_count` keys from the input, and return them escaped."""
        keys = self.keys or self.console.read(wait=False)
        self.keys = keys[max_count:]
        return escape_data(keys[:max_count])

    def detect_input_wait(self, status: Any, idle_count: int) -> bool:
        """Detect an input wait. Lookahead pauses the board, so `idle_count` must be 2 ** n."""
        if status.keys or self.keys or not self.console.ended:
            return False
        if not (status.polled or status.key_interrupts):
            return False
        has_unknown_state = bool(self.state.architecture.extensions.devices)  # cannot be read back
        if status.at_backstop or has_unknown_state or idle_count.bit_count() != 1:
            return bool(status.at_backstop)
        round_count = bisect_right(IDLE_COUNT_BY_ROUND, idle_count)
        return is_waiting_for_key(self.connection, self.state, status, SEARCH_ROUNDS[:round_count])

    def flush_output(self) -> None:
        if self.connection.output:
            self.console.write(bytes(self.connection.output))
            self.connection.output.clear()
