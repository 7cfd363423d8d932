"""Lists the subroutine and trap calls that a program makes, with their arguments."""

from itertools import compress, count
from typing import NamedTuple

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.isa import WORD, Opcode, to_signed
from lc3hw.sim.model.engine import AdvanceResult
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import (
    RECORD,
    Column,
    Step,
    find_rows_by_opcode,
    get_column,
    iterate_steps,
)

MAX_CALL_COUNT = 100_000
MAX_UNWOUND_FRAMES = 8  #: that one return may leave


class Call(NamedTuple):
    """Registers and arguments are signed, and as they were at the call."""

    name: str  #: the target's label or address, or `TRAP x22`
    address: int  #: the target
    site: int  #: the address of the JSR, JSRR or TRAP
    depth: int  #: the traced calls that had not returned
    registers: tuple[int, ...]  #: R0 to R7
    arguments: tuple[int, ...]  #: from the top of the stack


class CallTracer:
    """An observer of a machine. It leaves out the calls that the operating system makes."""

    def __init__(self, program: LoadedProgram, argument_count: int) -> None:
        self.program, self.argument_count = program, argument_count
        self.calls: list[Call] = []
        self._return_addresses: list[int] = []

    def start_run(self, state: State) -> None:
        """A log has no loads, so the arguments are read from a copy that follows its stores."""
        self._memory = state.memory[:]

    def observe_slice(self, result: AdvanceResult) -> None:
        log = result.log
        rows = set(find_rows_by_opcode(log, Opcode.JSR, Opcode.TRAP, Opcode.JMP, Opcode.RTI))
        if self.argument_count:
            rows.update(compress(count(), get_column(log, Column.STORE_COUNT)))
        records = b"".join(log[row * RECORD.size : (row + 1) * RECORD.size] for row in sorted(rows))
        for step in iterate_steps(records):
            opcode = isa.OPCODE(step.word)
            if opcode in (Opcode.JMP, Opcode.RTI):
                self._leave_call(step.pc)
            elif opcode in (Opcode.JSR, Opcode.TRAP) and not self.program.in_system[step.address]:
                self._enter_call(step)
            for address, word in step.stores:
                self._memory[address] = word

    def _leave_call(self, target: int) -> None:
        addresses = self._return_addresses
        for depth in range(1, min(len(addresses), MAX_UNWOUND_FRAMES) + 1):
            if addresses[-depth] == target:
                del addresses[-depth:]
                return

    def _enter_call(self, step: Step) -> None:
        if len(self.calls) == MAX_CALL_COUNT:
            raise Error(f"the program made more than {MAX_CALL_COUNT:,} traced calls")
        name, registers = self.program.labels.get(step.pc, f"x{step.pc:04X}"), [*step.registers]
        if isa.OPCODE(step.word) == Opcode.TRAP:
            name = f"TRAP x{isa.TRAPVECT8(step.word):02X}"
            if step.stores:  # the 3rd edition has pushed PSR and PC, on the supervisor stack
                was_user = isa.PSR_USER(step.stores[0][1])
                registers[isa.SP] = step.saved_usp if was_user else registers[isa.SP] + 2 & WORD
        addresses = range(registers[isa.SP], registers[isa.SP] + self.argument_count)
        arguments = tuple(to_signed(self._memory[address & WORD]) for address in addresses)
        depth, signed_registers = len(self._return_addresses), tuple(map(to_signed, registers))
        self.calls.append(Call(name, step.pc, step.address, depth, signed_registers, arguments))
        self._return_addresses.append(step.address + 1 & WORD)
