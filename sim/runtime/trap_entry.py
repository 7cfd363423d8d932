"""Starts a trap routine as a TRAP instruction would, so that it can be run alone."""

from typing import TYPE_CHECKING

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.model import semantics
from lc3hw.sim.model.control_flow import find_exits
from lc3hw.sim.runtime.checks.trap_conventions import MESSAGES, RETURNS
lazy from lc3hw.sim.engines.strict.shadow import REGISTER_TAGS, SAVED_USP

if TYPE_CHECKING:
    from lc3hw.sim.runtime.machine import Machine


def enter_trap(machine: Machine, vector: int) -> None:
    """Go to the routine for `vector`. It will return to the program's `return_address`."""
    state, program = machine.state, machine.program
    if state.memory[vector] == program.system[0].symbols["OS_NO_TRAP"]:
        raise Error(f"TRAP x{vector:02X} has no service routine: put its address at x{vector:04X}")
    if machine.strict and state.edition == 3 and state.user:
        for name in REGISTER_TAGS:
            state.arrays[name][SAVED_USP] = state.arrays[name][isa.SP]
    state.pc = program.return_address
    interpreter = Interpreter()
    interpreter.load_state(state)
    semantics.execute_trap(interpreter, vector)
    interpreter.store_state(state)
    for address in interpreter.stores[::2]:
        machine.engine.notify_write(int(address))
    machine.engine.notify_write("R7" if state.edition == 2 else "R6")


def describe_wrong_return(machine: Machine, vector: int) -> str:
    """Return a line of help if the routine for `vector` returns as the other edition's do."""
    state, instruction_set = machine.state, machine.extensions.instruction_set

    def read_word(address: int) -> int | None:
        return state.memory[address] or None

    exits = set(find_exits(read_word, state.memory[vector], instruction_set).values())
    if RETURNS[state.edition] in exits or exits.isdisjoint(RETURNS.values()):
        return ""
    cause, _ = MESSAGES[state.edition]
    return f"\nnote: {cause.format(vector)} but `edition` is {state.edition}"
