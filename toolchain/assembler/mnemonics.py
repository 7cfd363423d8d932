"""What the assembler accepts besides an instruction set: directives and alternative spellings."""

from lc3hw.isa import Field
from lc3hw.isa.instruction_table import InstructionSet, InstructionSpec, Operand

_WORD_FIELD = Field(15, 0)
ADDRESS = Operand("address", value_field=_WORD_FIELD)
COUNT = Operand("count", value_field=_WORD_FIELD)
VALUE = Operand("value", value_field=_WORD_FIELD, allows_label=True)
STRING = Operand('"text"')
LABEL = Operand("LABEL", allows_label=True)

ORIG = InstructionSpec(".ORIG", 0, (ADDRESS,), "begin a block at this address")
END = InstructionSpec(".END", 0, (), "end the block")
FILL = InstructionSpec(".FILL", 0, (VALUE,), "one word: a number, a character or a label's address")
BLKW = InstructionSpec(".BLKW", 0, (COUNT,), "reserve this many words; a second operand fills them")
STRINGZ = InstructionSpec(".STRINGZ", 0, (STRING,), "one word for each character, then a zero word")
EXTERNAL = InstructionSpec(".EXTERNAL", 0, (LABEL,), "declare a label that another file defines")
DIRECTIVES = (ORIG, END, FILL, BLKW, STRINGZ, EXTERNAL)

LABEL_ONLY = InstructionSpec("", 0, (), "a line that has only labels")
INVALID = InstructionSpec("", 0, (), "a line with a syntax error")

_ALIASES = {"PUTC": "OUT", "BRZN": "BRNZ", "BRPN": "BRNP", "BRPZ": "BRZP"}
_ALIASES |= dict.fromkeys(("BRNPZ", "BRZNP", "BRZPN", "BRPNZ", "BRPZN"), "BRNZP")

#: Mnemonics that the book lacks, so that programs written for it may have them as labels.
UNRESERVED_MNEMONICS = {"NOP", *_ALIASES}
#: Mnemonics that would parse as a label when alone on a line, and the assembler that has each.
FOREIGN_MNEMONICS = {
    "RTT": "PennSim",
    "JMPT": "PennSim",
    "UDIV": "complx",
    "PUTN": "lace",
    "REG": "lace",
    "RETS": "lace",
}
#: The built-in extension that has each mnemonic.
EXTENSIONS_BY_MNEMONIC = {
    "MUL": "multiply",
    "UDIV": "udiv",
    "SUB": "pennsim",
    "JMPT": "pennsim",
    "RTT": "pennsim",
}


def build_mnemonic_table(instruction_set: InstructionSet) -> dict[str, InstructionSpec]:
    """Return the spec of every instruction, alias and directive, by upper-case mnemonic."""
    specs = instruction_set.specs_by_mnemonic
    aliases = {alias: specs[name] for alias, name in _ALIASES.items() if name in specs}
    return aliases | specs | {spec.name: spec for spec in DIRECTIVES}
