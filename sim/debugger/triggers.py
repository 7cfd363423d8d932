"""What can end a move. `matches` defines a trigger; its marks and candidate rows only save time."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from heapq import merge
from itertools import compress, count
from operator import ne
from typing import Any

from lc3hw import isa
from lc3hw.isa import WORD, Opcode
from lc3hw.sim.debugger.step_log import LoggedStep, StepLog
from lc3hw.sim.debugger.stop_event import WatchedWrite
from lc3hw.sim.model.control_flow import RETURN_OPCODES
from lc3hw.sim.model.engine import BREAK, WATCH, build_marks, merge_marks
from lc3hw.sim.model.stop_condition import StepView, is_zero
from lc3hw.sim.model.trace_record import Column, find_rows_by_opcode
from lc3hw.sim.runtime.expressions import Expression

KEY_TRAPS = [isa.OPCODE.encode(Opcode.TRAP) | isa.TRAPS[name] for name in ("GETC", "IN")]


def is_any(word: Any, values: Iterable[int]) -> Any:
    result: Any = 0
    for value in values:
        result |= word == value
    return result


def has_opcode(step: StepView, opcodes: Iterable[int]) -> Any:
    return is_any(isa.OPCODE(step.get_field(Column.WORD)), opcodes)


class Trigger(ABC):
    condition: Expression | None = None
    skip_count = 0  #: matches that moves forwards have yet to pass over

    @property
    def marks(self) -> bytes | None:
        """Where it can match, or None for anywhere."""
        return None

    @property
    def key(self) -> Hashable:
        """Changes if `matches` does."""
        return self

    @property
    def is_marked_exactly(self) -> bool:
        """Whether it matches at every one of its marks."""
        return self.condition is None

    @abstractmethod
    def is_candidate(self, step: StepView) -> Any:
        """Return 1 if `step` matches regardless of `condition`. See `StopCondition.is_met`."""

    @abstractmethod
    def find_candidate_rows(self, log: StepLog) -> Iterable[int]:
        """Return in order at least the steps that `is_candidate` must see."""

    def matches(self, step: StepView) -> Any:
        was_uncertain, step.is_uncertain = step.is_uncertain, 0
        is_match = is_candidate = self.is_candidate(step)
        if self.condition and not is_zero(is_candidate):
            is_match = is_candidate & (self.condition.evaluate(step, step.read_word) != 0)
        step.is_uncertain = was_uncertain | is_candidate & step.is_uncertain
        return is_match

    def find_rows(self, log: StepLog) -> Iterator[int]:
        """Yield the steps that match, in order."""
        return (row for row in self.find_candidate_rows(log) if self.matches(LoggedStep(log, row)))


def merge_trigger_marks(triggers: Sequence[Trigger]) -> bytes | None:
    """There may be thousands of breakpoints, so their marks are built together."""
    addresses = [trigger.address for trigger in triggers if isinstance(trigger, Breakpoint)]
    others = [trigger.marks for trigger in triggers if not isinstance(trigger, Breakpoint)]
    return None if None in others else merge_marks(build_marks(addresses, BREAK), *others)


class Breakpoint(Trigger):
    def __init__(self, address: int) -> None:
        self.address = address

    @property
    def marks(self) -> bytes:
        return build_marks([self.address], BREAK)

    def is_candidate(self, step: StepView) -> Any:
        return step.get_field(Column.PC) == self.address

    def find_candidate_rows(self, log: StepLog) -> Iterable[int]:
        return log.find_rows(Column.PC, self.address)


class Watchpoint(Trigger):
    @abstractmethod
    def get_write(self, log: StepLog, row: int) -> WatchedWrite:
        """Return what the step in `row` wrote."""


class MemoryWatchpoint(Watchpoint):
    """Matches every store, even one that does not change the word."""

    def __init__(self, addresses: range) -> None:
        self.addresses = addresses
        self._marks = build_marks(addresses, WATCH)

    @property
    def marks(self) -> bytes:
        return self._marks

    def is_candidate(self, step: StepView) -> Any:
        result: Any = 0
        for index, column in enumerate((Column.STORE_ADDRESS_0, Column.STORE_ADDRESS_1)):
            offset = step.get_field(column) - self.addresses.start & WORD
            result |= (step.get_field(Column.STORE_COUNT) > index) & (offset < len(self.addresses))
        return result

    def find_candidate_rows(self, log: StepLog) -> Iterable[int]:
        return (row for row, address, _ in log.iterate_stores() if address in self.addresses)

    def get_write(self, log: StepLog, row: int) -> WatchedWrite:
        address = next(
            address
            for store_row, address, _ in log.iterate_stores()
            if store_row == row and address in self.addresses
        )
        old_value, new_value = log.read_word(row - 1, address), log.read_word(row, address)
        return WatchedWrite(address, old_value, new_value, log.get_field(row, Column.ADDRESS))


class RegisterWatchpoint(Watchpoint):
    """Matches every change, except those that the hidden operating system makes and restores."""

    is_marked_exactly = False

    def __init__(self, number: int, visible: bytearray) -> None:
        self.number, self.visible = number, visible

    @property
    def key(self) -> Hashable:
        return self, bytes(self.visible)

    def is_candidate(self, step: StepView) -> Any:
        pc = step.get_field(Column.PC)
        starts_visible = step.look_up(self.visible, step.get_field(Column.ADDRESS))
        ends_visible = step.look_up(self.visible, pc)
        is_link = self.number == isa.LINK  # which a 2nd-edition TRAP overwrites permanently
        result = step.has_changed(self.number) & starts_visible & (is_link | ends_visible)
        leaves_system = has_opcode(step, RETURN_OPCODES) & ends_visible & (starts_visible ^ 1)
        if self.number == 0 and not is_zero(leaves_system):
            result |= leaves_system & is_any(step.read_word(pc - 1 & WORD), KEY_TRAPS)
        return result

    def find_candidate_rows(self, log: StepLog) -> Iterable[int]:
        after = log.get_column(Column.R0 + self.number)
        before = after[:-1]
        before.insert(0, log.before.registers[self.number])
        changes = compress(count(), map(ne, before, after, strict=False)) if before != after else ()
        returns = find_rows_by_opcode(log.data, *RETURN_OPCODES) if self.number == 0 else ()
        return merge(changes, returns)

    def get_write(self, log: StepLog, row: int) -> WatchedWrite:
        name, address = f"R{self.number}", log.get_field(row, Column.ADDRESS)
        new_value = log.get_registers(row)[self.number]
        if not self.visible[address]:  # the return from GETC or IN: the writer is the TRAP
            return WatchedWrite(name, None, new_value, log.get_field(row, Column.PC) - 1)
        return WatchedWrite(name, log.get_registers(row - 1)[self.number], new_value, address)
