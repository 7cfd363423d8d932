"""Follows a routine's branches through memory, without running it."""

from collections.abc import Callable

from lc3hw import isa
from lc3hw.isa import Opcode
from lc3hw.isa.instruction_table import InstructionSet

RET = isa.OPCODE.encode(Opcode.JMP) | isa.SR1.encode(isa.LINK)
RTI = isa.OPCODE.encode(Opcode.RTI)
HALT = isa.OPCODE.encode(Opcode.TRAP) | isa.TRAPS["HALT"]
CALL_OPCODES = (Opcode.JSR, Opcode.TRAP)
RETURN_OPCODES = (Opcode.JMP, Opcode.RTI)
MAX_ROUTINE_LENGTH = 4096


def can_fall_through(word: int, instruction_set: InstructionSet) -> bool:
    """Whether the instruction at the next address can follow this one. Calls do return."""
    if added := instruction_set.find_added_spec(word):
        return added.falls_through is not False
    opcode = isa.OPCODE(word)
    if opcode == Opcode.BR:
        return isa.NZP(word) != 0b111
    return opcode not in (Opcode.JMP, Opcode.RTI, Opcode.RESERVED) and word != HALT


def find_exits(
    read_word: Callable[[int], int | None], entry: int, instruction_set: InstructionSet
) -> dict[int, int]:
    """Return, by address, each RET, RTI and HALT that the routine at `entry` can reach.

    `read_word` returns None for an address that holds no code.
    """
    exits, pending = {}, [entry]
    visited: set[int] = set()
    while pending and len(visited) < MAX_ROUTINE_LENGTH:
        address = pending.pop() & isa.WORD
        word = None if address in visited else read_word(address)
        visited.add(address)
        if word is None:
            continue
        if not instruction_set.find_added_spec(word):
            if word in (RET, RTI, HALT):
                exits[address] = word
            if isa.OPCODE(word) == Opcode.BR and isa.NZP(word):
                pending.append(address + 1 + isa.PCOFFSET9(word))
        if can_fall_through(word, instruction_set):
            pending.append(address + 1)
    return exits
