"""Locations that depend on the state of the machine: pointers and the condition codes."""

import re
from collections.abc import Callable, Sequence

from lc3hw import isa
from lc3hw.sim.model.loaded_program import LoadedProgram
lazy from lc3hw.sim.runtime.expressions import parse_expression

CONDITION_CODES = {"N": isa.N, "Z": isa.Z, "P": isa.P}
CC = "$CC"  #: unlike `CC`, this is never a label
_REGISTER = re.compile(r"(?i)(?<![\w.])(R[0-7]|PC)(?![\w.])")
_OUTER_DEREFERENCE = re.compile(r"(?i)m?\[((?:[^\[\]]|\[[^\[\]]*\])*)\]|\*(\$?\w+)")


def is_condition_codes(location: str, program: LoadedProgram) -> bool:
    """`location` is in upper case."""
    return location == CC or location == "CC" and not program.has_label("CC")


def is_pointer_expression(location: str) -> bool:
    return bool(re.search(r"[][*()]", location) or _REGISTER.search(location))


def evaluate_address(
    text: str, program: LoadedProgram, registers: Sequence[int], read_word: Callable[[int], int]
) -> int:
    """Return the value of a debugger expression. `[R6]` names the word that R6 points to."""
    match = _OUTER_DEREFERENCE.fullmatch(text.strip())
    if match and _REGISTER.search(text):
        text = match[1] or match[2] or text
    return int(parse_expression(text, program).evaluate(registers, read_word))
