"""The checks that need the log of a run: calls, stores and the count of instructions."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress, count

from lc3hw import isa
from lc3hw.sim.grading.case import Case
from lc3hw.sim.model.engine import AdvanceResult
from lc3hw.sim.model.stop_reason import StopReason
from lc3hw.sim.model.trace_record import (
    RECORD,
    Column,
    count_interrupts,
    find_rows_by_opcode,
    get_column,
    iterate_steps,
)
from lc3hw.sim.runtime.machine import Machine


class TraceChecks:
    """`is_own_code` has 0 for each address of the operating system and the support files."""

    def __init__(self, case: Case, machine: Machine, is_own_code: bytes) -> None:
        self.case, self.program, self.is_own_code = case, machine.program, is_own_code
        names = (*case.calls, *case.call_counts)
        self.entries = {name: machine.program.parse_word(name) for name in names}
        self.call_counts = Counter[int]()  #: by target
        self.instruction_count = 0
        self.read_only = {
            address: name if length == 1 else f"{name}:{length}"
            for name, length in case.read_only
            for address in machine.resolve_locations(name, length)
        }
        self.violation: str | None = None  #: the first store to `read_only`

    def observe_slice(self, result: AdvanceResult) -> None:
        log, is_own_code = result.log, self.is_own_code.__getitem__
        if self.entries:
            rows = find_rows_by_opcode(log, isa.Opcode.JSR, isa.Opcode.TRAP)
            self.call_counts.update(map(get_column(log, Column.PC).__getitem__, rows))
        if self.case.max_instructions is not None:
            addresses = get_column(log, Column.ADDRESS)
            self.instruction_count += sum(map(is_own_code, addresses))
            if count_interrupts(log):
                interrupted = compress(addresses, get_column(log, Column.INTERRUPT))
                self.instruction_count -= sum(map(is_own_code, interrupted))
        if self.read_only and not self.violation:
            self.violation = next(self._iterate_violations(log), None)

    def _iterate_violations(self, log: bytes) -> Iterator[str]:
        columns = Column.STORE_ADDRESS_0, Column.STORE_ADDRESS_1
        if all(self.read_only.keys().isdisjoint(get_column(log, column)) for column in columns):
            return
        for row in compress(count(), get_column(log, Column.STORE_COUNT)):
            (step,) = iterate_steps(log[row * RECORD.size : (row + 1) * RECORD.size])
            for address, _ in step.stores:
                if address in self.read_only and self.is_own_code[step.address]:
                    cause = f"{self.read_only[address]} is read-only, but x{address:04X} is written"
                    yield StopReason("mark", cause, step.address).describe(self.program)

    def find_problems(self) -> Iterator[str]:
        case = self.case
        for name in case.calls:
            if not self.call_counts[self.entries[name]]:
                yield f"{name} was never called"
        for name, expected in case.call_counts.items():
            if (actual := self.call_counts[self.entries[name]]) != expected:
                yield f"calls of {name}: expected {expected:,}, got {actual:,}"
        if self.violation:
            yield self.violation
        if case.max_instructions is not None and self.instruction_count > case.max_instructions:
            budget = f"at most {case.max_instructions:,}"
            yield f"instructions executed: expected {budget}, got {self.instruction_count:,}"
