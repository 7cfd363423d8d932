"""How a source gets its extensions, and what the lints and `dis` make of their instructions."""

import pytest

from lc3hw import Error, Image, Machine, assemble, load
from lc3hw.extensions import DR, PCOFFSET9, Extension
from lc3hw.toolchain.assembler.assembly import analyze_source
from lc3hw.toolchain.disassembler.image import disassemble
from lc3hw.toolchain.editor.formatter import format_source
from lc3hw.toolchain.objects.image import Block
from tests.toolchain.samples import get_words

PRODUCT = ".ORIG x3000\nADD R0, R0, #6\nMUL R0, R0, #7\nHALT\n.END\n"


def create_extension(mnemonic, encoding, *operands, **options):
    extension = Extension("course")
    extension.instruction(mnemonic, encoding, *operands, **options)(lambda m, *values: None)
    return extension


@pytest.mark.parametrize(
    "line",
    [";@extension multiply", "\t;@Extension  Multiply ; why", ";@plugin filename=lc3_multiply"],
)
def test_a_declaration_enables_its_extension(line):
    image = assemble(f"{line}\n{PRODUCT}")
    assert image.extensions.names == ("multiply",)
    assert Machine(image).run().registers["R0"] == 42
    assert assemble(format_source(f"{line}\n{PRODUCT}")).extensions is image.extensions


@pytest.mark.parametrize("line", ["; @extension timer", ";@extensions", ";;@plugin x", ";@break"])
def test_other_comments_are_not_declarations(line):
    assert not assemble(f"{line}\n.ORIG x3000\nHALT ;@extension timer").extensions


@pytest.mark.parametrize(
    "line, expected_message",
    [
        (";@extension multipy", "`multipy` is not a built-in extension; did you mean `multiply`?"),
        (";@extension", "takes one name, but has none"),
        (";@extension timer multiply", "takes one name, but has 2"),
        (";@extension mine.py", "a source cannot load the file `mine.py`"),
        (";@extension ../loader", "is not a built-in extension"),
        (";@plugin", "needs `filename=NAME`"),
        (";@plugin filename=lc3_bwlcd width=8", "`lc3_bwlcd` is not supported"),
        (";@plugin filename=lc3_udiv vector=x30", "only with `vector=x80`"),
        (";@plugin filename=lc3_random address=xFEED seed=3", "only with `address=xFEED`"),
        (";@plugin filename=lc3_multiply opcode=8", "only with no parameters"),
    ],
)
def test_an_invalid_declaration_is_the_only_error(line, expected_message):
    (diagnostic,) = analyze_source(f"; title\n{line}\n{PRODUCT}").diagnostics
    assert (diagnostic.severity, diagnostic.span.line) == ("error", 1)
    assert expected_message in diagnostic.message


def test_a_clash_is_reported_at_the_declaration():
    with pytest.raises(Error, match=r"(?s)an encoding of .*a\.asm:1:1"):
        assemble(f";@extension multiply\n{PRODUCT}", "a.asm", [create_extension("OP", "1101")])


def test_declarations_can_be_limited_to_the_given_extensions(tmp_path):
    path = tmp_path / "a.asm"
    path.write_text(f";@extension multiply\n{PRODUCT}")
    assert load(path, ["multiply"], allow_declared=False).extensions.names == ("multiply",)
    with pytest.raises(Error, match=r"`multiply` is not allowed here \(enabled: timer\)"):
        load(path, ["timer"], allow_declared=False)


def test_a_machine_has_the_union_of_its_option_and_its_images(tmp_path):
    path = tmp_path / "a.asm"
    path.write_text(PRODUCT)
    library = assemble(";@extension timer\n.ORIG x4000\nRET")
    machine = Machine(path, library, extensions=["multiply"])
    assert machine.extensions.names == ("multiply", "timer")
    assert machine.program.format_instruction(0xD027, 0x3001) == "MUL R0, R0, #7"
    assert machine.program.format_instruction(0xD019, 0x3001) == "MUL R0, R0, R1"
    assert Machine(machine.program).program is machine.program


def test_extensions_must_be_a_list():
    with pytest.raises(Error, match="`extensions` must be a list"):
        assemble(PRODUCT, extensions="multiply")


@pytest.mark.parametrize("falls_through, warning_count", [(True, 1), (False, 0), (None, 0)])
@pytest.mark.parametrize("encoding", ["1101", "0001 ... ... 011"])
@pytest.mark.parametrize("rest", ["", "A .BLKW 2"])
def test_lints_warn_only_of_a_certain_fallthrough(falls_through, warning_count, encoding, rest):
    extension = create_extension("OP", encoding, falls_through=falls_through)
    assert len(assemble(f".ORIG x3000\nOP\n{rest}", "a", [extension]).warnings) == warning_count


def test_an_added_instruction_on_the_opcode_of_br_is_no_branch():
    extension = create_extension("SKIP", "0000 000", PCOFFSET9, replaces=True)
    image = assemble(".ORIG x3000\nSKIP LAST\nHALT\nLAST", "a", [extension])
    assert not image.warnings
    assert "SKIP LAST" in disassemble(image)


def test_running_past_an_added_instruction_is_a_missing_halt():
    result = Machine(assemble(".ORIG x3000\nMUL R0, R0, R0", "a", ["multiply"])).run()
    assert "missing HALT" in result.message


@pytest.mark.parametrize("word, is_declared", [(0xD027, True), (0x1027, False)])
def test_the_disassembly_declares_what_it_needs(word, is_declared):
    extensions = assemble(PRODUCT, extensions=["multiply", "timer"]).extensions
    image = Image("a.obj", [Block(0x3000, [word, 0xF025], bytes(2))], extensions=extensions)
    text = disassemble(image)
    assert (";@extension multiply" in text, ";@extension timer" in text) == (is_declared, True)
    assert get_words(assemble(text)) == get_words(image)


def test_the_disassembly_does_not_declare_other_extensions():
    image = assemble(".ORIG x3000\nOP R1\nHALT", "a", [create_extension("OP", "1101", DR)])
    text = disassemble(image)
    assert ";@" not in text and "Needs the extension `course`" in text
