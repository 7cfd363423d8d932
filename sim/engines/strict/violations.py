"""The messages for what strict checking finds."""

from lc3hw import isa
from lc3hw.sim.engines.strict import shadow
from lc3hw.sim.engines.strict.shadow import Violation
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_reason import UNLOADED_ADDRESS_HELP, StopReason

SUBJECTS = {
    Violation.BRANCH: "this branch",
    Violation.JUMP: "this jump",
    Violation.LOAD_ADDRESS: "the address of this load",
    Violation.STORE_ADDRESS: "the address of this store",
    Violation.OUTPUT: "the output",
    Violation.DEVICE_SETTING: "this device setting",
    Violation.INSTRUCTION: "this instruction",
}
REGISTER_HELP = {
    "CC": "an ADD, AND, NOT or load must come before the first conditional branch",
    "R6": "load the stack pointer first, for example with xFE00",
    "R7": "only a call puts a return address in R7; the main program ends with HALT",
}
NULL_POINTER_HELP = (
    "the pointer is null or was never set; test for the end of a list before LDR or STR"
)


def format_origin(program: LoadedProgram, origin: int) -> str:
    location = origin & isa.WORD
    if origin & shadow.FROM_REGISTER:
        return "condition codes" if location == shadow.CC else shadow.TAGGED_REGISTERS[location]
    image = program.find_image(location)
    labels = image.symbols.items() if image else ()
    address, name = max(((at, name) for name, at in labels if at <= location), default=(0, ""))
    offset = f"+{location - address}" if location > address else ""
    return f"M[x{location:04X}] ({name}{offset})" if name else f"M[x{location:04X}]"


def create_violation_stop(program: LoadedProgram, state: State) -> StopReason:
    """Describe the violation that `state` holds. The instruction at PC has not run."""
    violation = Violation(getattr(state, shadow.VIOLATION))
    detail, origin = (getattr(state, name) for name in shadow.DETAILS)
    caller, address = _get_address(state, shadow.CALLER), state.pc
    if is_in_system := program.in_system[address] and caller is not None:
        address = caller or 0
    if violation in SUBJECTS:
        subject = SUBJECTS[violation]
        if is_in_system:  # the book's routines act on nothing of the program's but what they print
            is_added = program.find_image(state.pc) in program.system[2:]
            subject = "this trap" if is_added else "the output"
        return _create_uninitialized_stop(program, address, subject, detail, origin)
    if violation is Violation.EXECUTED_DATA:
        return _create_executed_data_stop(program, state)
    if violation is Violation.OVERWRITTEN_CODE:
        cause = f"storing over the instruction in x{detail:04X}"
        help_text = "check the pointer, and that an array or the stack has the room it needs"
        events = (("that instruction is", detail),)
        return StopReason("exception", cause, address, help_text, events, "overwritten-code")
    if violation in (Violation.STALE_RETURN, Violation.RETURN_TO_DATA):
        return _create_clobbered_link_stop(state, violation, address, detail)
    return _create_null_pointer_stop(state, violation, address, detail)


def _get_address(state: State, variable: str) -> int | None:
    address: int = getattr(state, variable)
    return None if address == shadow.NO_ADDRESS else address


def _create_uninitialized_stop(
    program: LoadedProgram, address: int, subject: str, taint: int, origin: int
) -> StopReason:
    cause = f"{subject} depends on {format_origin(program, origin)}, which nothing has written,"
    location, first_use = origin & isa.WORD, taint >> 16
    is_known = not (origin & shadow.NOT_USED or program.in_system[first_use])
    if origin & shadow.FROM_REGISTER:
        name = shadow.TAGGED_REGISTERS[location]
        default = f"a register may hold anything at first: clear it with `AND {name}, {name}, #0`"
        events = [("its value was first used", first_use if is_known else None)]
        help_text, kind = REGISTER_HELP.get(name, default), "uninitialized-register"
    else:
        events, kind = [("it was loaded", first_use if is_known else None)], "uninitialized-memory"
        help_text = "store to the word first, or give it a value with .FILL; a string ends with a 0"
        if program.find_image(location):
            events.append(("it was reserved, with no value,", location))
        elif not program.find_image(location - 1):
            help_text = (
                f"nothing was loaded at x{location:04X}: if the program expects data there, "
                f"give the file that holds it too, or use --set x{location:04X}=VALUE"
            )
    return StopReason("exception", cause, address, help_text, tuple(events), kind)


def _create_executed_data_stop(program: LoadedProgram, state: State) -> StopReason:
    last_step = getattr(state, shadow.LAST_STEP)
    previous = None if last_step >= 2 * shadow.NO_ADDRESS else last_step & isa.WORD
    if previous is not None and program.in_system[previous]:
        previous = _get_address(state, shadow.CALLER)
    cause, help_text = "executing data", "put a HALT, RET or branch before the data"
    if program.find_image(state.pc) is None:
        cause, help_text = "executing memory that holds no code", UNLOADED_ADDRESS_HELP
    events = (("the last instruction was", previous),)
    return StopReason("exception", cause, state.pc, help_text, events, "executed-data")


def _create_clobbered_link_stop(
    state: State, violation: Violation, address: int, target: int
) -> StopReason:
    cause = "returning through a clobbered R7"
    if violation is Violation.STALE_RETURN:
        help_text = (
            "a call overwrites R7, as does a 2nd-edition TRAP: save R7 before it (on the stack, "
            "if the routine is recursive) and restore it after"
        )
        event = "R7 holds the return address of a call that is over, made", target - 1 & isa.WORD
        return StopReason("exception", cause, address, help_text, (event,), "clobbered-link")
    help_text = "keep the return address in R7, or restore it from the word where it was saved"
    events = (("R7 was last written", _get_address(state, shadow.LINK_WRITER)),)
    cause = f"{cause}, to x{target:04X},"
    return StopReason("exception", cause, address, help_text, events, "clobbered-link")


def _create_null_pointer_stop(
    state: State, violation: Violation, address: int, target: int
) -> StopReason:
    access = {Violation.SYSTEM_LOAD: "loading from", Violation.SYSTEM_STORE: "storing to"}
    cause = f"{access.get(violation, 'printing a string at')} x{target:04X}, in system memory,"
    help_text = (
        "a program's data lies from x3000 up; for data that is below, load its file or use --set"
    )
    if violation is Violation.SYSTEM_STRING:
        help_text = "R0 must hold the string's address: load it with LEA, not LD"
    elif target < 1 << isa.OFFSET6.width:
        help_text = NULL_POINTER_HELP
    elif isa.SR1(state.memory[state.pc]) == isa.SP and target >= isa.USER_SPACE - 0x100:
        help_text = "x3000 is the base of the supervisor's stack: load R6 with xFE00 instead"
    return StopReason("exception", cause, address, help_text, (), "null-pointer")
