"""The semantics run on Python's integers: slow, but with no start-up time."""

from typing import Any

from lc3hw.sim.model import bus, semantics
from lc3hw.sim.model.abstract_machine import AbstractMachine
from lc3hw.sim.model.engine import BREAK, NO_MARKS, WATCH, AdvanceResult, Engine
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_condition import StopCondition
from lc3hw.sim.model.trace_record import pack_record
from lc3hw.sim.model.word import Word

MAX_SLICE_LENGTH = 5_000


class Interpreter(AbstractMachine, Engine):
    """During a slice it holds the state's variables as its own attributes."""

    instructions: Word

    def advance(
        self,
        state: State,
        instructions: int,
        *,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        self.load_state(state, instructions, marks)
        log = bytearray()
        with self.forbid_new_fields():
            for _ in range(MAX_SLICE_LENGTH):
                address = self.pc
                is_interrupt = self.step()
                if record:
                    log += pack_record(address, self.word, is_interrupt, self, self.stores)
                if self.instructions >= self.limit or marks[self.pc] & BREAK:
                    break
        self.store_state(state)
        return AdvanceResult(bytes(log), self.watched)

    def peek(self, state: State, address: int) -> int:
        """Return what a load would, without its side effects."""
        if address not in state.architecture.device_addresses:
            return state.memory[address]
        self.load_state(state)
        self.output = bytearray()
        bus.poll(self)
        return int(bus.read(self, address))

    def poke(self, state: State, address: int, word: int) -> None:
        """Do what a store would."""
        if address not in state.architecture.device_addresses:
            state.memory[address] = word
        else:
            self.load_state(state)
            bus.poll(self)
            bus.write(self, address, word)
            self.store_state(state)

    def load_state(self, state: State, instructions: int = 0, marks: bytes = NO_MARKS) -> None:
        vars(self).update(state.export_variables())
        self.architecture = architecture = state.architecture
        vars(self).update((variable.name, 0) for variable in architecture.slice_variables)
        self.edition, self.protect = architecture.edition, architecture.protect
        self.first_device_address = architecture.first_device_address
        self.memory: Any = state.memory
        self.registers, self.output = state.registers, state.output
        self.arrays: Any = state.arrays
        self.keys, self.key_count, self.keys_read = state.keys, len(state.keys), state.keys_read
        self.limit = instructions
        self.marks = marks
        self.watched: int | None = None
        self.word: Word = 0  #: that the last step fetched
        self.stores: list[Word] = []  #: the address and value of each that the last step made

    def store_state(self, state: State) -> None:
        state.import_variables(vars(self), int(self.instructions))
        state.keys_read = int(self.keys_read)

    def step(self) -> bool:
        """Enter an interrupt handler and return True, or else run an instruction."""
        self.word, self.stores = 0, []
        if self.instructions >= self.next_event_time:
            bus.poll(self)
            if semantics.run_interrupt(self):
                return True
        semantics.run_instruction(self)
        self.instructions += 1
        return False

    def decode(self, word: Word) -> Word:
        self.word = word
        return word

    def read(self, address: Word) -> Any:
        if address >= self.first_device_address:
            return bus.read(self, address)
        return self.memory[address]

    def write(self, address: Any, word: Word) -> None:
        self.stores += address, word
        if self.marks[address] & WATCH:
            self.watched = address
            self.end_slice()
        if address >= self.first_device_address:
            bus.write(self, address, word)
        else:
            self.memory[address] = word

    def read_ram(self, address: Word) -> Any:
        return self.memory[address]

    def write_ram(self, address: Word, word: Word) -> None:
        self.memory[address] = word

    def load_array(self, name: str, index: Word) -> Any:
        return self.arrays[name][index]

    def store_array(self, name: str, index: Word, value: Word) -> None:
        self.arrays[name][index] = value

    def get_next_key(self) -> Word:
        return self.keys[self.keys_read]

    def write_output(self, byte: Word) -> None:
        self.output.append(byte)
