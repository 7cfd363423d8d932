"""Builds a test program by running it on the semantics, and placing words as they are read."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

from lc3hw import isa
from lc3hw.sim.engines.core.mismatch import StepAccesses, TracedRegisters
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import pack_record
from lc3hw.sim.model.word import Word


class PlacementError(Exception):
    """A program needs an address that is taken or outside the memory, or a register that is."""


class GeneratedProgram(NamedTuple):
    start: State  #: after reset, with the program in memory
    expected: bytes  #: the log of the semantics
    words: Mapping[int, int] = {}  #: by address
    code_addresses: Set[int] = frozenset()
    tested_steps: range = range(0)  #: those before set up, and those after store the results
    #: By address, the register or condition code that a store there reports
    observations: Mapping[int, str] = {}
    latency: int | None = None  #: of a memory that signals ready


def encode_instruction(opcode: isa.Opcode, dr: int = 0, sr1: int = 0, low_bits: int = 0) -> int:
    return isa.OPCODE.encode(opcode) | isa.DR.encode(dr) | isa.SR1.encode(sr1) | low_bits


def encode_immediate(value: int) -> int:
    return isa.IMMEDIATE.encode(1) | isa.IMM5.encode(value)


def encode_jsr(offset: int) -> int:
    low_bits = isa.RELATIVE.encode(1) | isa.PCOFFSET11.encode(offset)
    return encode_instruction(isa.Opcode.JSR, low_bits=low_bits)


class ProgramBuilder(Interpreter):
    def __init__(self, reset_state: State, addresses: range) -> None:
        """The program may use `addresses`, other than those of devices."""
        self.start = reset_state.copy()
        self.load_state(reset_state.copy(), 1)
        self.addresses: Any = addresses
        self.words: dict[int, int] = {}
        self.code_addresses: set[int] = set()
        self.reserved_addresses: set[int] = set()  #: that are stored to
        self.defined_registers: set[int] = set()
        self.log = bytearray()
        self.accesses: list[StepAccesses] = []
        self._loads: list[tuple[int, int]] = []
        self._pending_words: list[int] = []

    @property
    def address(self) -> int:
        """Of the next instruction."""
        return int(self.pc)

    def is_available(self, address: int) -> bool:
        return address in self.addresses and address not in self.architecture.device_addresses

    def is_free(self, address: int) -> bool:
        is_taken = address in self.words or address in self.reserved_addresses
        return not is_taken and self.is_available(address)

    def find_free_address(self, candidates: Iterable[int], count: int = 1) -> int:
        """Return the first of `candidates` at which `count` words are free."""
        for address in candidates:
            if all(map(self.is_free, range(address, address + count))):
                return address
        raise PlacementError

    def reserve_addresses(self, addresses: Iterable[int]) -> None:
        """Keep `addresses` for stores."""
        for address in addresses:
            if address in self.code_addresses or not self.is_available(address):
                raise PlacementError
            self.reserved_addresses.add(address)

    def place_word(self, address: int, word: int, *, is_code: bool = False) -> None:
        is_repeat = self.words.get(address) == word and address not in self.reserved_addresses
        if not (is_repeat or self.is_free(address)):
            raise PlacementError
        self.words[address] = self.memory[address] = self.start.memory[address] = word
        if is_code:
            self.code_addresses.add(address)

    def execute(self, word: int, loads: Sequence[int] = ()) -> None:
        """Place `word` at PC and run it. `loads` are the words that it finds at free addresses."""
        address, cc = self.address, int(self.cc)
        self.place_word(address, word, is_code=True)
        self._loads, self._pending_words = [], [word, *loads]
        self.registers = registers = TracedRegisters(list(self.registers))
        self.step()
        is_clear = word & 0xF03F == encode_instruction(isa.Opcode.AND, 0, 0, encode_immediate(0))
        if not is_clear and not self.defined_registers.issuperset(registers.inputs):
            raise PlacementError
        self.defined_registers |= registers.outputs
        inputs, loads_made = dict(registers.inputs), self._loads[1:]
        self.accesses.append(StepAccesses(address, word, cc, inputs, registers.outputs, loads_made))
        self.log += pack_record(address, word, False, self, self.stores)

    def read(self, address: Any) -> Any:
        word = self._pending_words.pop(0) if self._pending_words else 0
        if self.is_free(address):
            self.place_word(address, word)
        elif not self.is_available(address):
            raise PlacementError
        self._loads.append((address, self.memory[address]))
        return self.memory[address]

    def write(self, address: Any, word: Word) -> None:
        self.reserve_addresses([address])
        super().write(address, word)

    def get_program(self, **fields: Any) -> GeneratedProgram:
        return GeneratedProgram(
            self.start, bytes(self.log), self.words, self.code_addresses, **fields
        )
