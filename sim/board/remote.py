"""The state of a paused board, read lazily over the serial line."""

from collections.abc import Sequence
from typing import Any

from lc3hw.errors import UsageError
from lc3hw.hdl.fpga.protocol import CC_BEFORE_TRAP, PAGE_WORDS, R7_BEFORE_TRAP
from lc3hw.hdl.ports import Register
from lc3hw.sim.board.serial_connection import SerialConnection
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.model.state import State
from lc3hw.sim.runtime.lookahead import Lookahead, SearchRound


class RemoteMemory:
    """Stores stay on the host. Copies share the pages that have been read."""

    def __init__(self, connection: SerialConnection) -> None:
        self.connection = connection
        self.pages: dict[int, tuple[int, ...]] = {}
        self.changes: dict[int, int] = {}

    def read_board_word(self, address: int) -> int:
        number, offset = divmod(address, PAGE_WORDS)
        if number not in self.pages:
            self.pages[number] = self.connection.read_page(number)
        return self.pages[number][offset]

    def __getitem__(self, address: int) -> int:
        return self.changes[address] if address in self.changes else self.read_board_word(address)

    def __setitem__(self, address: int, word: int) -> None:
        self.changes[address] = word
        if word == self.read_board_word(address):
            del self.changes[address]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RemoteMemory) and self.changes == other.changes

    def __copy__(self) -> RemoteMemory:
        memory = RemoteMemory(self.connection)
        memory.pages, memory.changes = self.pages, self.changes.copy()
        return memory


def check_readable(state: State, locations: Sequence[int | str]) -> None:
    """Raise if any of `locations` is an added device's, whose state the monitor cannot read."""
    for addresses, device in state.architecture.address_map:
        for location in () if device.is_stock else locations:
            if location in addresses:
                raise UsageError(
                    f"--show cannot read x{location:04X}, which is a device of an extension: "
                    "have the program load it into a register"
                )


def read_remote_state(connection: SerialConnection, state: State, status: Any) -> None:
    """Pause the board, and make `state` a view of it for as long as it stays paused."""
    words = connection.read_registers()
    state.registers = list(words[: Register.PC])
    state.pc, state.psr = words[Register.PC], words[Register.PSR]
    state.saved_ssp, state.saved_usp = words[Register.SAVED_SSP], words[Register.SAVED_USP]
    state.key_interrupts = status.key_interrupts
    state.r7_before_trap, state.cc_before_trap = words[R7_BEFORE_TRAP], words[CC_BEFORE_TRAP]
    vars(state).update(memory=RemoteMemory(connection))


def is_waiting_for_key(
    connection: SerialConnection, template: State, status: Any, rounds: Sequence[SearchRound]
) -> bool:
    """Pause the board, and return whether the program's state recurs until a key arrives."""
    state = State(template.edition, template.protect, extensions=template.architecture.extensions)
    read_remote_state(connection, state, status)
    cycle = Lookahead(Interpreter()).find_cycle(state, rounds, keyboard_only=True)
    return cycle is not None and cycle.reads_keyboard
