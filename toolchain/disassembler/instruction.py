"""Disassembly of a single word."""

from collections.abc import Mapping

from lc3hw import isa
from lc3hw.isa.instruction_table import (
    STANDARD_INSTRUCTIONS,
    TRAPVECT8,
    InstructionSet,
    InstructionSpec,
)


def get_target_address(spec: InstructionSpec, word: int, address: int) -> int | None:
    """Return the address that the instruction at `address` refers to, if it takes a label."""
    field = spec.operands[-1].value_field if spec.takes_label else None
    return address + 1 + field(word) & isa.WORD if field else None


def format_operands(spec: InstructionSpec, word: int, label: str | None = None) -> str:
    """Return the operands of `word`. Without `label`, a PC offset is written as a number."""
    texts = []
    for operand in spec.operands:
        field = operand.select_field(word)
        if field is operand.register_field:
            texts.append(f"R{field(word)}")
        elif operand.allows_label and label:
            texts.append(label)
        else:
            texts.append(f"x{field(word):02X}" if operand is TRAPVECT8 else f"#{field(word)}")
    return ", ".join(texts)


def _normalize_ignored_bits(word: int) -> int:
    """Return `word` with the bits that the machine ignores set as the assembler sets them."""
    match isa.OPCODE(word):
        case isa.Opcode.BR if not isa.NZP(word):
            return 0
        case isa.Opcode.ADD | isa.Opcode.AND if not isa.IMMEDIATE(word):
            return word & 0xFFE7
        case isa.Opcode.NOT:
            return word | 0x003F
        case isa.Opcode.JMP:
            return word & 0xF1C0
        case isa.Opcode.JSR if not isa.RELATIVE(word):
            return word & 0xF1C0
        case isa.Opcode.RTI:
            return word & 0xF000
        case isa.Opcode.TRAP:
            return word & 0xF0FF
    return word


def format_instruction(
    word: int,
    address: int,
    labels: Mapping[int, str] | None = None,
    instruction_set: InstructionSet = STANDARD_INSTRUCTIONS,
) -> str:
    """Return the text of `word` at `address`, such as `LD R0, COUNT` or `BRz x3007`.

    A target with no label is shown as its address. An undefined opcode is shown as `.FILL`.
    """
    spec = instruction_set.decode_word(word) or instruction_set.find_added_spec(word)
    if spec is None:
        word = _normalize_ignored_bits(word)
        spec = instruction_set.decode_word(word)
    if spec is None:
        return f".FILL x{word:04X}"
    target = get_target_address(spec, word, address)
    label = None if target is None else (labels and labels.get(target)) or f"x{target:04X}"
    return f"{spec.name} {format_operands(spec, word, label)}".rstrip()
