"""Works out from a machine's state why its clock stopped."""

from lc3hw import isa
from lc3hw.isa import SP, WORD, Opcode
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.model import semantics
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_reason import UNLOADED_ADDRESS_HELP, StopReason
from lc3hw.toolchain.objects.image import DATA, INSTRUCTION, RESERVED

#: By default handler: the cause, and help.
CAUSES = {
    "OS_NO_TRAP": (
        "TRAP x{vector:02X} has no service routine",
        "the operating system provides x20 to x25; put your own routine's address at x{vector:04X}",
    ),
    "OS_PRIVILEGE": (
        "privilege violation: RTI in user mode",
        "RTI ends a trap or interrupt handler; a subroutine ends with RET",
    ),
    "OS_ILLEGAL": (
        "illegal opcode in x{word:04X}",
        "opcode 1101 is reserved; if this word is data, put a HALT or a branch before it",
    ),
    "OS_ACCESS": (
        "access control violation: {access}",
        "user mode may only reach x3000 to xFDFF; use the traps, or run without --protect",
    ),
    "OS_NO_HANDLER": (
        "{device} interrupt with no handler",
        "put the handler's address at x{entry:04X} before {enabling}",
    ),
}
UNSET_STACK = (
    "a push through R6 reached the MCR and stopped the clock",
    "the stack pointer was never set: load R6 first, for example with xFE00",
)


def find_user_address(state: State, program: LoadedProgram) -> int:
    """Return PC or, inside GETC or IN, the address of the program's own TRAP."""
    address = state.pc
    if program.in_system[address]:
        if state.edition == 2:
            links = [state.registers[isa.LINK], state.memory[program.system[1].symbols["OS_IN_R7"]]]
        else:  # IN calls GETC, which pushes two more words
            links = [state.memory[state.registers[SP] + depth & WORD] for depth in (0, 2)]
        calls = (link - 1 & WORD for link in links)
        address = next((call for call in calls if not program.in_system[call]), address)
    return address


def create_end_of_input_stop(
    state: State, program: LoadedProgram, proved: bool = True
) -> StopReason:
    """Input has ended. Unless the wait is `proved`, the program has reached the backstop."""
    cause = "input ended while waiting for a key"
    if not proved:
        cause = "input ended, and the program looks for a key for a billion instructions or more"
    return StopReason("input", cause, find_user_address(state, program))


def create_executed_data_stop(program: LoadedProgram, address: int) -> StopReason | None:
    """If the word that ran at `address` is data, blame the instruction that ran on into it."""
    if program.get_kind(address) not in (DATA, RESERVED):
        return None
    start = address
    while program.get_kind(start - 1) in (DATA, RESERVED):
        start -= 1
    if program.get_kind(start - 1) == INSTRUCTION and program.can_fall_through(
        program.get_word(start - 1)
    ):
        cause = f"the data in {program.format_location(start)} was executed after the instruction"
        help_text = "a HALT is missing, or a RET or BR: put it before the data, or move the data"
        return StopReason("exception", cause, start - 1, help_text)
    help_text = (
        "a jump, a call or the start address leads to this word, which is not an instruction"
    )
    return StopReason("exception", "data was executed", address, help_text)


def stop_machine(state: State, program: LoadedProgram) -> StopReason:
    """Return why the clock stopped, and leave `state` as the program had it, able to run again."""
    handler = find_default_handler(state, program)
    priority = state.priority
    if handler:
        leave_default_handler(state, program, handler)
    state.running = 1
    return decode_stop(state, program, handler, priority)


def find_default_handler(state: State, program: LoadedProgram) -> str | None:
    """Return the name of the operating system's handler that stopped the clock, if one did."""
    address, handlers = state.pc - 1, program.system[0]
    if program.find_image(address) is not handlers:
        return None
    starts = [(handlers.symbols[name], name) for name in ("OS_HALT", *CAUSES)]
    return max((start for start in starts if start[0] <= address), default=(0, None))[1]


def leave_default_handler(state: State, program: LoadedProgram, handler: str) -> None:
    """Return `state` to just before the instruction that led to `handler`."""
    is_trap = handler in ("OS_HALT", "OS_NO_TRAP")
    registers = state.registers
    registers[0] = state.memory[program.system[0].symbols["OS_SAVED_R0"]]
    if is_trap and state.edition == 2:
        state.pc, registers[isa.LINK] = registers[isa.LINK], state.r7_before_trap
        state.cc = state.cc_before_trap
    else:
        interpreter = Interpreter()
        interpreter.load_state(state)
        semantics.return_from_handler(interpreter)
        interpreter.store_state(state)
    if is_trap:
        state.pc = state.pc - 1 & WORD


def decode_stop(
    state: State, program: LoadedProgram, handler: str | None, priority: int
) -> StopReason:
    """Return why the clock stopped, given a `state` that has left `handler`.

    `priority` is the one that the handler ran at.
    """
    if handler is None:
        return _decode_mcr_stop(state, program)
    if handler == "OS_HALT":
        return StopReason("halt", "halted", state.pc)
    word = state.memory[state.pc]
    if handler != "OS_NO_HANDLER" and word == program.get_word(state.pc):
        # A reserved opcode right after an instruction may have been meant as one.
        is_deliberate = handler == "OS_ILLEGAL" and program.get_kind(state.pc - 1) != DATA
        if not is_deliberate and (stop := create_executed_data_stop(program, state.pc)):
            return stop
    if handler != "OS_ACCESS" and state.pc >= isa.DEVICE_SPACE and not program.find_image(state.pc):
        return StopReason(
            "exception", "execution ran into the device registers", state.pc, UNLOADED_ADDRESS_HELP
        )
    access = _describe_denied_access(state) if handler == "OS_ACCESS" else ""
    fields = {"word": word, "vector": isa.TRAPVECT8(word), "access": access}
    device, interrupt = state.architecture.find_interrupt_source(priority)
    enabling = "setting bit 14 of KBSR" if device == "keyboard" else "enabling the interrupt"
    fields |= {
        "device": device,
        "entry": isa.INTERRUPT_TABLE + interrupt.vector,
        "enabling": enabling,
    }
    cause, help_text = (text.format(**fields) for text in CAUSES[handler])
    if handler == "OS_ACCESS" and not state.protect:
        checkers = state.architecture.access_checkers
        names = " or ".join(name for checker in checkers for name in checker.addresses)
        help_text = f"{names or 'a device'} denies user mode this address; use a trap"
    return StopReason(
        "exception",
        cause,
        state.pc,
        help_text if program.find_image(state.pc) else UNLOADED_ADDRESS_HELP,
    )


def _describe_denied_access(state: State) -> str:
    """Name the access of the instruction at PC that access control denied."""
    interpreter = Interpreter()
    interpreter.load_state(state)
    interpreter.registers = state.registers[:]
    try:
        semantics.fetch_and_execute(interpreter)
    except semantics.InstructionFault as fault:
        return (
            f"{'execution of' if fault.address == state.pc else 'access to'} x{fault.address:04X}"
        )
    return "access"


def _decode_mcr_stop(state: State, program: LoadedProgram) -> StopReason:
    """The program cleared the MCR itself, or a null pointer wrapped around to it."""
    address = state.pc - 1 & WORD
    word = state.memory[address]
    opcode, base = isa.OPCODE(word), isa.SR1(word)
    if program.extensions.instruction_set.find_added_spec(word):
        return StopReason("halt", "halted by a store to the MCR", address)
    if opcode not in (Opcode.ST, Opcode.STI, Opcode.STR):  # so a trap or interrupt pushed
        return StopReason("exception", UNSET_STACK[0], state.pc, UNSET_STACK[1])
    if opcode == Opcode.STR and base == SP:
        return StopReason("exception", UNSET_STACK[0], address, UNSET_STACK[1])
    if opcode == Opcode.STR and _is_null_store(state, program, address):
        cause = f"a store through R{base} reached the MCR and stopped the clock"
        help_text = f"R{base} is x{state.registers[base]:04X}: load an address into it first"
        return StopReason("exception", cause, address, help_text)
    return StopReason("halt", "halted by a store to the MCR", address)


def _is_null_store(state: State, program: LoadedProgram, address: int) -> bool:
    """Whether the base register of the STR at `address` is 0, or has been counted on from 0."""
    word = state.memory[address]
    base = isa.SR1(word)
    increment = isa.OPCODE.encode(Opcode.ADD) | isa.DR.encode(base) | isa.SR1.encode(base) | 0x20
    neighbours = state.memory[address - 1], state.memory[address + 1 & WORD]
    if increment | isa.IMM5.encode(-1) in neighbours:
        return True
    # A pointer to a device register is loaded from a constant, or is -2 itself.
    pointer = state.registers[base]
    is_constant = any(pointer in block.words for image in program.images for block in image.blocks)
    return pointer != isa.MCR and not (pointer >= isa.DEVICE_SPACE and is_constant)
