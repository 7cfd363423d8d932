"""Describes where a run was when the user interrupted it."""

from lc3hw import isa
from lc3hw.diagnostics import Note
from lc3hw.sim.model.control_flow import RET
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.runtime.lookahead import SEARCH_ROUNDS, Cycle, Lookahead
from lc3hw.sim.runtime.stop_decoding import find_user_address

MAX_TRACED_STEPS = 20_000


def describe_interruption(state: State, program: LoadedProgram) -> str:
    """Return the address, its source line, and a note if the program could never have ended."""
    lookahead, ahead = Lookahead(), state.copy()
    if not ahead.takes_key_interrupt:  # a loop that does not poll is endless with keys unread too
        ahead.keys = ahead.keys[: ahead.keys_read]
    cycle = lookahead.find_cycle(ahead, SEARCH_ROUNDS[:-1])
    note = help_text = ""
    if cycle and not cycle.reads_keyboard:
        note, help_text = _describe_endless_loop(lookahead, cycle, program)
    elif cycle and not state.unread_key_count:
        note = "the program is waiting for a key"
    address, notes = find_user_address(state, program), [Note(f"note: {note}")] if note else []
    message = f"interrupted at x{address:04X}"
    return program.create_diagnostic(message, address, help_text, notes).report(show_severity=False)


def _describe_endless_loop(
    lookahead: Lookahead, cycle: Cycle, program: LoadedProgram
) -> tuple[str, str]:
    """Return a note and help."""
    steps = lookahead.iterate_steps(cycle.state, min(cycle.period, MAX_TRACED_STEPS))
    words = {step.address: step.word for step in steps}
    addresses = [address for address in words if not program.in_system[address]] or words
    first, last = min(addresses), max(addresses)
    extent = f"at x{first:04X}" if first == last else f"from x{first:04X} to x{last:04X}"
    note = f"the loop {extent} can never end: the machine's whole state repeats"
    if RET not in words.values() or isa.Opcode.JSR in map(isa.OPCODE, words.values()):
        return note, "check that the loop changes the value that its branch tests"
    call = cycle.state.registers[isa.LINK] - 1 & isa.WORD
    return note, (
        f"RET goes back to x{call + 1:04X}, because the call at x{call:04X} overwrote R7: "
        "save R7 before that call, and restore it before RET"
    )
