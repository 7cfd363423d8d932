"""Help for a mnemonic of another assembler: LC-3 code with the operands that were written."""

from collections.abc import Sequence

from lc3hw.isa.instruction_table import (
    REGISTERS,
)
from lc3hw.toolchain.assembler.mnemonics import (
    EXTENSIONS_BY_MNEMONIC,
    FOREIGN_MNEMONICS,
)
from lc3hw.toolchain.assembler.numbers import parse_number

_BRANCHES = {
    "BEQ": "BRz",
    "BNE": "BRnp",
    "BLT": "BRn",
    "BLE": "BRnz",
    "BGT": "BRp",
    "BGE": "BRzp",
    "JZ": "BRz",
    "JNZ": "BRnp",
    "CALL": "JSR",
}
#: For each instruction with one register operand, its replacement.
_UNARY_TEMPLATES = {
    "INC": ("ADD {0}, {0}, #1",),
    "DEC": ("ADD {0}, {0}, #-1",),
    "CLR": ("AND {0}, {0}, #0",),
    "PUSH": ("ADD R6, R6, #-1", "STR {0}, R6, #0"),
    "POP": ("LDR {0}, R6, #0", "ADD R6, R6, #1"),
}
_DESCRIPTIONS = {
    "RTT": "return with `RTI` or `RET`",
    "JMPT": "use `JMP`, or `RTI` to enter user mode",
    "RETS": "call with `JSR`, and return with `RET`",
    "PUTN": "convert R0 to digits, and print each with `OUT`",
    "REG": "to see the registers, use `lc3hw run --show` or `lc3hw debug`",
    "SUB": "negate with `NOT` and `ADD` #1, then `ADD`",
    "MUL": "multiply by adding in a loop",
    "DIV": "divide by subtracting in a loop",
    "UDIV": "divide by subtracting in a loop",
    "OR": "A OR B is NOT (NOT A AND NOT B)",
    "XOR": "build it from `AND` and `NOT`",
    "MOV": "copy a register with `ADD DR, SR, #0`",
    "NEG": "negate with `NOT`, then `ADD` #1",
    "CMP": "subtract (`NOT`, `ADD` #1, `ADD`), then branch with `BRn`, `BRz` or `BRp`",
    ".BREAK": "set a breakpoint in `lc3hw debug`",
    ".WORD": "write `.FILL`",
    ".ASCIIZ": "write `.STRINGZ`",
}
_ASSEMBLERS = FOREIGN_MNEMONICS | {"SUB": "PennSim", "MUL": "PennSim and complx", ".BREAK": "lace"}
_IMMEDIATES = range(-16, 16)


def describe_replacement(mnemonic: str, operands: Sequence[str] = ()) -> str:
    """Return what to write instead of the upper-case `mnemonic`; empty if it is unknown."""
    operands = [operand.upper() if operand in REGISTERS else operand[:40] for operand in operands]
    if instructions := _build_replacement(mnemonic, operands):
        help_text = "to negate and add, write " if mnemonic == "SUB" else "write "
        help_text += ", then ".join(f"`{text}`" for text in instructions)
        if ".FILL" in instructions[-1]:
            help_text += " among the data"
    else:
        help_text = _DESCRIPTIONS.get(mnemonic, "")
    if extension_help := describe_extension(mnemonic):
        help_text = f"{extension_help}; without it, {help_text}"
    assembler = _ASSEMBLERS.get(mnemonic)
    return f"it is an extension in {assembler}; {help_text}" if assembler else help_text


def describe_extension(mnemonic: str) -> str:
    """Return how to enable the upper-case `mnemonic`; empty if no built-in extension has it."""
    name = EXTENSIONS_BY_MNEMONIC.get(mnemonic)
    return f"enable it with `;@extension {name}` or `--extension {name}`" if name else ""


def _build_replacement(mnemonic: str, operands: list[str]) -> list[str]:
    """Return equivalent instructions that change no other register, if there are any."""
    has_register = bool(operands) and operands[0] in REGISTERS
    if mnemonic in _UNARY_TEMPLATES:
        register = operands[0] if has_register else "SR" if mnemonic == "PUSH" else "DR"
        return [template.format(register) for template in _UNARY_TEMPLATES[mnemonic]]
    if mnemonic in _BRANCHES:
        name = _BRANCHES[mnemonic]
        if mnemonic == "CALL" and has_register:
            return [f"JSRR {operands[0]}"]
        return [f"{name} {operands[0]}" if len(operands) == 1 and not has_register else name]
    if not has_register:
        return []
    destination, source = operands[0], operands[-1]
    if mnemonic == "NEG" and len(operands) <= 2 and source in REGISTERS:
        return [f"NOT {destination}, {source}", f"ADD {destination}, {destination}, #1"]
    if mnemonic == "MOV" and len(operands) == 2:
        return _build_move(destination, source)
    if mnemonic == "SUB" and len(operands) in (2, 3) and operands[-2] in REGISTERS:
        return _build_subtraction(destination, operands[-2], source)
    return []


def _build_move(destination: str, source: str) -> list[str]:
    value = parse_number(source)
    if source in REGISTERS:
        return [f"ADD {destination}, {source}, #0"]
    if value is None:
        return [f"LD {destination}, {source}"]
    if value not in _IMMEDIATES:
        return [f"LD {destination}, VALUE", f"VALUE .FILL {source}"]
    clear = f"AND {destination}, {destination}, #0"
    return [clear, f"ADD {destination}, {destination}, #{value}"] if value else [clear]


def _build_subtraction(destination: str, minuend: str, subtrahend: str) -> list[str]:
    value = parse_number(subtrahend)
    if value is not None and -value in _IMMEDIATES:
        return [f"ADD {destination}, {minuend}, #{-value}"]
    if subtrahend not in REGISTERS:
        return []
    if minuend == subtrahend:
        return [f"AND {destination}, {destination}, #0"]
    invert, add = f"NOT {destination}, ", f"ADD {destination}, {destination}, "
    if destination == minuend:  # A - B = NOT (NOT A + B)
        return [invert + minuend, add + subtrahend, invert + destination]
    return [invert + subtrahend, add + "#1", add + minuend]
