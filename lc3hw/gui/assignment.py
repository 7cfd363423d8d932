"""Turns what is typed into a cell into a value for the debugger."""

import re

from lc3hw.errors import UsageError
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.assembly import assemble


def convert_cell_text(text: str, notation: str, target: int | str, program: LoadedProgram) -> str:
    """Return the `value` for `Debugger.assign_value`. Any cell takes an expression too."""
    if notation == "character" and len(text) == 1:
        return str(min(ord(text), 0xFFFF))
    text = text.strip()
    if not text:
        raise UsageError("type a value, or press Escape to keep the old one")
    if notation == "hex" and re.fullmatch("[0-9A-Fa-f]{1,4}", text) and not program.has_label(text):
        return f"x{text}"
    if notation == "character" and text[0] not in "'\"":
        codes, _ = lexer.decode_literal(f'"{text}"')
        return ",".join(map(str, codes if len(codes) == 1 else [*codes, 0]))
    if notation == "instruction" and isinstance(target, int):
        return ",".join(f"x{word:04X}" for word in _assemble_statement(text, target, program))
    return text


def _assemble_statement(text: str, address: int, program: LoadedProgram) -> list[int]:
    """Assemble `text` at `address`, with an empty block for each label or address that it names."""
    tokens, blocks = lexer.tokenize_line(text), ""
    spec = program.extensions.instruction_set.specs_by_mnemonic.get("".join(tokens[:1]).upper())
    if len(tokens) > 1:
        operand = tokens[-1]
        if spec and spec.takes_label and re.fullmatch("[xX][0-9A-Fa-f]{4}", operand):
            blocks = f".ORIG {operand}\nAT_{operand}\n.END"  # as the disassembler writes a target
            text = " ".join([*tokens[:-1], f"AT_{operand}"])
        elif (target := program.find_label(operand)) is not None:
            blocks = f".ORIG x{target:04X}\n{operand}\n.END"
    source = f".ORIG x{address:04X}\n{text}\n.END\n{blocks}"
    words = list(assemble(source, "", program.extensions).blocks[0].words)
    if not words:
        raise UsageError(f"`{text}` is not an instruction")
    return words
