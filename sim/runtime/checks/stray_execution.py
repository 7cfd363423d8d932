"""Detects execution of memory into which no code was loaded, and finds what led there."""

from lc3hw import isa
from lc3hw.isa import Opcode
from lc3hw.sim.model.control_flow import RET
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_reason import StopReason
from lc3hw.sim.runtime.lookahead import Lookahead
from lc3hw.sim.runtime.stop_decoding import create_executed_data_stop
from lc3hw.toolchain.objects.image import INSTRUCTION, UNKNOWN

MAX_LEADING_NO_OPS = 16  #: before code that was stored at run time


class StrayExecutionCheck:
    """A `RuntimeCheck`. The operating system's vector tables count as holding no code."""

    def __init__(self, program: LoadedProgram, state: State) -> None:
        self.program = program
        self.initial_memory = state.memory[:]
        self.marks = program.unloaded_marks

    def get_marks(self, state: State) -> bytes:
        return self.marks

    def check(self, state: State, earlier: State | None) -> StopReason | None:
        address = state.pc
        is_denied = (
            state.protect and state.user and not isa.USER_SPACE <= address < isa.DEVICE_SPACE
        )
        if not self.marks[address] or is_denied:
            return None
        start, end = self.marks.rfind(0, 0, address) + 1, (self.marks + b"\0").find(0, address)
        if self._is_intended(state, end):
            self.marks = self.marks[:start] + bytes(end - start) + self.marks[end:]
            return None
        return self._create_stop(state, _find_previous_address(state, earlier))

    def _is_intended(self, state: State, end: int) -> bool:
        """Whether PC is in code made at run time, or in no-ops that lead somewhere."""
        nearby = slice(state.pc, min(state.pc + MAX_LEADING_NO_OPS, end))
        if state.pc >= isa.SYSTEM_SPACE and state.memory[nearby] != self.initial_memory[nearby]:
            return True
        if state.memory[state.pc] != self.initial_memory[state.pc]:
            return True
        if any(state.memory[state.pc : end]):
            return False
        if state.takes_key_interrupt and state.unread_key_count:
            return True
        image = self.program.find_image(end)
        is_code = self.program.get_kind(end) in (INSTRUCTION, UNKNOWN)
        return is_code and image not in self.program.system

    def _create_stop(self, state: State, source: int | None) -> StopReason:
        program, target = self.program, state.pc
        device, (priority, vector) = state.architecture.find_interrupt_source(state.priority)
        entry = isa.INTERRUPT_TABLE + vector
        if target == state.memory[entry] and state.priority == priority:
            help_text = f"give the handler's file too, or correct the vector at x{entry:04X}"
            cause = f"no {device} interrupt handler was loaded"
            return StopReason("exception", cause, target, help_text)
        if source is None and program.find_image(target - 1 & isa.WORD):
            source = target - 1 & isa.WORD
        if source is None:
            help_text = "check the start address, and the target of the last jump or return"
            return StopReason("exception", "no code was loaded", target, help_text)
        if stop := create_executed_data_stop(program, source):
            return stop
        word = state.memory[source]
        if target == source + 1 and program.can_fall_through(word) or word == 0:
            help_text = "end the program with HALT, and a subroutine with RET"
            return StopReason(
                "exception", "missing HALT after the last instruction", source, help_text
            )
        name, help_text = "a jump", "check how the address of the target was computed"
        if word == RET:
            name = "RET"
            help_text = "R7 does not hold a return address; the main program ends with HALT"
        elif isa.OPCODE(word) == Opcode.RTI:
            name, help_text = "RTI", "the top of the stack does not hold a return address: check R6"
        elif isa.OPCODE(word) == Opcode.TRAP:
            vector = isa.TRAPVECT8(word)
            name = f"TRAP x{vector:02X}"
            help_text = f"its vector, the word at x{vector:04X}, has been overwritten"
        cause = f"{name} went to x{target:04X}, where no code was loaded,"
        return StopReason("exception", cause, source, help_text)


def _find_previous_address(state: State, earlier: State | None) -> int | None:
    """Return the address of the instruction that led to `state`, by replaying `earlier`."""
    if earlier is None or earlier.instructions >= state.instructions:
        return None
    lookahead = Lookahead()
    previous = lookahead.run_ahead(earlier, state.instructions - earlier.instructions - 1)
    return previous.pc if lookahead.run_ahead(previous, 1).pc == state.pc else None
