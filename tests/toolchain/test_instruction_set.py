"""Every tool uses the instruction set that it is given, and no other."""

import pytest

from lc3hw import Error, assemble
from lc3hw.extensions import DR, SR1, SR2_OR_IMM5, Extension
from lc3hw.extensions.loader import resolve_extensions
from lc3hw.toolchain.assembler.assembly import analyze_source
from lc3hw.toolchain.assembler.mnemonics import INVALID
from lc3hw.toolchain.assembler.parser import Statement, parse_source
from lc3hw.toolchain.disassembler.image import disassemble
from lc3hw.toolchain.disassembler.instruction import format_instruction
from lc3hw.toolchain.editor.formatter import format_source
from lc3hw.toolchain.editor.lsp.document import Document
from tests.toolchain.samples import get_words

extension = Extension("course")
extension.alias("BREAK", 0xF030, "stop in the debugger")
extension.alias("PUTN", 0xF031, "print a number")


@extension.instruction("MULT", "1101", DR, SR1, SR2_OR_IMM5)
def multiply(m, dr, sr1, operand):
    """multiply"""


EXTENDED = resolve_extensions([extension])
SOURCE = ".ORIG x3000\nL mult R1, R2, #-1\nbreak\nputn\nBR L\n.END\n"
WORDS = [(0x3000, [0xD2BF, 0xF030, 0xF031, 0x0FFC])]


def test_added_mnemonics_apply_to_one_assembly():
    image = assemble(SOURCE, extensions=EXTENDED)
    assert (get_words(image), image.warnings) == (WORDS, [])
    assert parse_source(SOURCE, extensions=EXTENDED).extensions is EXTENDED
    with pytest.raises(Error, match="`mult` is not an LC-3 instruction"):
        assemble(SOURCE)


def test_a_removed_mnemonic_takes_its_aliases_with_it():
    replacing = Extension("replacing")
    replacing.instruction("EMIT", "1111 0000 00100001", replaces=True)(lambda m: None)
    image = assemble(".ORIG x3000\nOUT\nPUTC\nHALT", extensions=[replacing])
    assert (get_words(image), list(image.symbols)) == ([(0x3000, [0xF025])], ["OUT", "PUTC"])
    assert format_instruction(0xF021, 0, None, image.extensions.instruction_set) == "EMIT"


@pytest.mark.parametrize(
    "line, expected_help",
    [
        ("BRAEK", "did you mean `BREAK`?"),
        ("BREAK:", "did you mean `BREAK`?"),
        ("MLUT R0, R0, R0", "did you mean `MULT`?"),
        ("MULT R0", "write `MULT DR, SR1, SR2|imm5`"),
    ],
)
def test_lints_and_messages_know_added_mnemonics(line, expected_help):
    (diagnostic,) = analyze_source(f".ORIG x3000\n{line}\nHALT", "a", EXTENDED).diagnostics
    assert diagnostic.help == expected_help


def test_disassembler_and_formatter():
    image = assemble(SOURCE, extensions=EXTENDED)
    image.symbols = {"BREAK": 0x3000}  # no longer a valid label
    text = disassemble(image)
    assert "L_3000  MULT R1, R2, #-1" in text and "TRAP" not in text
    assert get_words(assemble(text, extensions=EXTENDED)) == WORDS
    assert format_instruction(0xF030, 0, None, EXTENDED.instruction_set) == "BREAK"
    assert format_instruction(0xF030, 0) == "TRAP x30"
    assert format_source(SOURCE, extensions=EXTENDED).split()[3:8:4] == ["MULT", "BREAK"]


def test_editor_document():
    document = Document(analyze_source(SOURCE, "a", EXTENDED))
    assert "multiply\nAt x3000: xD2BF = 1101 001 010 1 11111" in document.get_hover(1, 3, False)[1]
    assert "MULT" in [item.text for item in document.get_completions(2, 0)[1]]
    with pytest.raises(Error, match="cannot be a label"):
        document.check_new_name("L", "break")


@pytest.mark.parametrize("line", ["ADD: R0", "L HLAT R0", "L \u201cx"])
def test_reporters_do_not_modify_a_statement(line):
    statement = Statement(1, line.split(), 1, INVALID)
    parsed = parse_source(f".ORIG x3000\n{line}")
    parsed.reporter.report_invalid_statement(statement)
    assert parsed.log.error_count == 2
    assert (statement.label_count, statement.spec) == (1, INVALID)
