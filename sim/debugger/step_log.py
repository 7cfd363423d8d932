"""The log of a slice with the state before it, which together give the machine after any step."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress, count

from lc3hw import isa
from lc3hw.sim.debugger.timeline import compute_timestamp
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_condition import StepView
from lc3hw.sim.model.trace_record import (
    RECORD,
    RECORD_WORDS,
    Column,
    count_interrupts,
    get_recorded_registers,
)

_R0, _AFTER_PSR = int(Column.R0), Column.PSR + 1  # plain integers, for the loop over conditions


class StepLog:
    """A row for each step. Row -1 is the state before the first."""

    def __init__(self, before: State, data: bytes) -> None:
        self.before = before
        self.data = data

    @cached_property
    def words(self) -> array[int]:
        return array("H", self.data)

    def __len__(self) -> int:
        return len(self.data) // RECORD.size

    def get_control_flow(self) -> tuple[bytes, ...]:
        """Return a value that is equal for logs that run the same instructions in order."""
        offsets = range(2 * Column.ADDRESS, 2 * Column.WORD + 2)
        last_pc = self.data[-RECORD.size :][2 * Column.PC : 2 * Column.PC + 2]
        return last_pc, *(self.data[offset :: RECORD.size] for offset in offsets)

    def get_field(self, row: int, column: int) -> int:
        return self.words[row * RECORD_WORDS + column]

    def get_column(self, column: int) -> array[int]:
        return self.words[column::RECORD_WORDS]

    def find_rows(self, column: int, word: int) -> Iterator[int]:
        """Yield the rows that have `word` in `column`."""
        fields, pattern, offset = self.get_column(column).tobytes(), word.to_bytes(2, "little"), -1
        while (offset := fields.find(pattern, offset + 1)) >= 0:
            if not offset & 1:
                yield offset >> 1

    def find_visible_rows(self, visible: Sequence[int]) -> list[int]:
        """Return the steps that end at an address where `visible[address]` is 1."""
        return list(compress(count(), map(visible.__getitem__, self.get_column(Column.PC))))

    def get_registers(self, row: int) -> Sequence[int]:
        """Return R0 to R7, PC and PSR after a step."""
        if row < 0:
            return get_recorded_registers(self.before)
        return self.words[row * RECORD_WORDS + _R0 : row * RECORD_WORDS + _AFTER_PSR]

    def get_timestamp(self, row: int) -> int:
        retired_count = row + 1 - count_interrupts(self.data, row + 1)
        priority = isa.PSR_PRIORITY(self.get_field(row, Column.PSR))
        return compute_timestamp(self.before.instructions + retired_count, priority)

    def iterate_stores(self) -> Iterator[tuple[int, int, int]]:
        """Yield the row, address and word of each store."""
        words = self.words
        for row in compress(count(), self.get_column(Column.STORE_COUNT)):
            offset = row * RECORD_WORDS + Column.STORE_ADDRESS_0
            yield row, words[offset], words[offset + 1]
            if words[offset - 1] > 1:
                yield row, words[offset + 2], words[offset + 3]

    @cached_property
    def _stores_by_address(self) -> dict[int, list[tuple[int, int]]]:
        stores: dict[int, list[tuple[int, int]]] = {}
        for row, address, word in self.iterate_stores():
            stores.setdefault(address, []).append((row, word))
        return stores

    def read_word(self, row: int, address: int) -> int:
        """Return the word at `address` after a step."""
        stores = self._stores_by_address.get(address, [])
        if store_count := bisect_right(stores, (row, isa.WORD)):
            return stores[store_count - 1][1]
        return Interpreter().peek(self.before, address)


class LoggedStep(StepView):
    def __init__(self, log: StepLog, row: int, variables: list[int] | None = None) -> None:
        self.log, self.row, self.variables = log, row, variables or []

    def get_field(self, column: int) -> int:
        return self.log.words[self.row * RECORD_WORDS + column]

    def has_changed(self, register_number: int) -> bool:
        return bool(self[register_number] != self.log.get_registers(self.row - 1)[register_number])

    def read_word(self, address: int) -> int:
        return self.log.read_word(self.row, address)
