"""Detects a trap routine that returns as the other edition's do."""

from collections.abc import Collection

from lc3hw import isa
from lc3hw.isa import Opcode
from lc3hw.sim.model.control_flow import RET, RTI, find_exits
from lc3hw.sim.model.engine import BREAK, NO_MARKS, WATCH, build_marks, merge_marks
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_reason import StopReason

TRAP_PREFIX = isa.OPCODE.encode(Opcode.TRAP)
RETURNS = {2: RET, 3: RTI}
#: By the machine's edition: the cause, and help.
MESSAGES = {
    3: (
        "the routine for TRAP x{:02X} returns with RET, as in the 2nd edition,",
        "run it with --edition 2; in the 3rd edition a trap routine ends with RTI",
    ),
    2: (
        "the routine for TRAP x{:02X} returns with RTI, as in the 3rd edition,",
        "run it with --edition 3; in the 2nd edition a trap routine ends with RET",
    ),
}


class TrapConventionCheck:
    """A `RuntimeCheck`. It marks such a routine's returns, and watches for vectors to change."""

    def __init__(self, program: LoadedProgram) -> None:
        self.program = program
        self.table: bytes | None = None
        self.marks = NO_MARKS
        self.vectors_by_return: dict[int, list[int]] = {}

    def get_marks(self, state: State) -> bytes:
        table = state.memory[isa.TRAP_TABLE : isa.INTERRUPT_TABLE].tobytes()
        if table != self.table:
            self.table = table
            self._find_wrong_returns(state, self.program.trap_vectors)
        return self.marks

    def _find_wrong_returns(self, state: State, vectors: Collection[int]) -> None:
        def read_word(address: int) -> int | None:
            return None if self.program.in_system[address] else state.memory[address] or None

        self.vectors_by_return = {}
        for vector in vectors:
            if self.program.in_system[state.memory[vector]]:
                continue
            exits = find_exits(
                read_word, state.memory[vector], self.program.extensions.instruction_set
            )
            if RETURNS[state.edition] not in exits.values():
                for address in (address for address, word in exits.items() if word in (RET, RTI)):
                    self.vectors_by_return.setdefault(address, []).append(vector)
        self.marks = merge_marks(
            build_marks(vectors, WATCH), build_marks(self.vectors_by_return, BREAK)
        )

    def check(self, state: State, earlier: State | None) -> StopReason | None:
        self.get_marks(state)
        vectors = self.vectors_by_return.get(state.pc)
        if not vectors or state.memory[state.pc] not in (RET, RTI):
            return None
        link, stack_top = state.registers[isa.LINK], state.registers[isa.SP]
        return_address = state.memory[stack_top] if state.edition == 3 else link
        vector = state.memory[return_address - 1 & isa.WORD] ^ TRAP_PREFIX
        if state.edition == 3:
            # The same code may also be called with JSR, or may have popped the frame itself.
            is_wrong = not state.user and vector in vectors and link != return_address
        else:
            is_wrong = bool(state.user) or stack_top == state.saved_ssp
        return (
            self.create_stop(state, vector if vector in vectors else vectors[0])
            if is_wrong
            else None
        )

    def create_stop(self, state: State, vector: int) -> StopReason:
        cause, help_text = MESSAGES[state.edition]
        return StopReason("exception", cause.format(vector), state.pc, help_text)
