"""`udiv`, `random` and `pennsim`, against what complx and PennSim do."""

import re
from itertools import product
from math import fmod

import pytest

from lc3hw import Machine, assemble
from lc3hw.extensions.loader import get_builtin_names, resolve_extensions
from lc3hw.isa.instruction_table import STANDARD_INSTRUCTIONS
from lc3hw.sim.model.state import State
from lc3hw.toolchain.assembler.assembly import analyze_source
from lc3hw.toolchain.disassembler.image import disassemble
from tests.sim.engines.jit.test_tiers import assert_engines_match
from tests.sim.engines.jit.tiers import Eager, Native, Untranslated
from tests.toolchain.samples import get_words

#: The shape of PennSim's lc3os: one block, whose every vector leads to its own code.
PENNSIM_SYSTEM = """;@extension pennsim
        .ORIG x0000
        .BLKW x25 STOP
        .FILL STOP
        .FILL PLOT
        .BLKW xD9 STOP
        .BLKW x100 RESUME
        LD R0, PAGES
        STI R0, MPR
        LD R7, MAIN
        RTT
PLOT    STI R0, PIXEL
        RTT
STOP    AND R5, R5, #0
        STI R5, MCR
RESUME  RTI
        .END
PAGES   .FILL x0FF8
MPR     .FILL xFE12
MCR     .FILL xFFFE
MAIN    .FILL x3000
PIXEL   .FILL xC000
"""


def assemble_body(body, *extensions):
    return assemble(f".ORIG x3000\n{body.replace('|', '\n')}", "a.asm", extensions)


@pytest.mark.parametrize("name", get_builtin_names())
def test_the_error_for_a_mnemonic_names_its_extension(name):
    extension = next(e for e in resolve_extensions([name]) if e.name == name)
    for spec in (instruction.spec for instruction in extension.instructions):
        if spec.name not in STANDARD_INSTRUCTIONS.specs_by_mnemonic:
            line = spec.name + " R1" * len(spec.operands)
            (diagnostic,) = analyze_source(f".ORIG x3000\n{line}\nHALT").diagnostics
            assert f"`;@extension {name}` or `--extension {name}`" in diagnostic.help


def test_all_builtins_go_together():
    assert Machine(assemble_body("HALT", *get_builtin_names())).run().stop == "halt"


@pytest.mark.parametrize("edition", [2, 3])
def test_udiv_is_signed_and_keeps_other_registers(edition):
    image = assemble(";@plugin filename=lc3_udiv vector=x80\n.ORIG x3000\nudiv\nHALT")
    values = (-32768, -32767, -20000, -7, -1, 0, 1, 2, 7, 2000, 16385, 32767)
    for dividend, divisor in product(values, repeat=2):
        machine = Machine(image, edition=edition, randomize=1)
        machine["R0"], machine["R1"] = dividend, divisor
        results = (dividend / divisor, fmod(dividend, divisor)) if divisor else (-1, -1)
        expected = [int(value) & 0xFFFF for value in results] + machine.state.registers[2:7]
        assert machine.run(limit=300).stop == "halt"
        assert machine.state.registers[:7] == expected


def test_strict_blames_an_uninitialised_operand_on_the_trap():
    result = Machine(assemble_body("UDIV|HALT", "udiv"), strict=True).run()
    assert "this trap" in result.message and "a.asm:2" in result.message


def generate_random_words(seed, count):
    body = "STI R0, RNG|L LDI R0, RNG|STR R0, R1, #0|ADD R1, R1, #1|ADD R2, R2, #-1|BRp L|HALT"
    machine = Machine(assemble_body(f"{body}|RNG .FILL xFEED", "random"))
    machine["R0"], machine["R1"], machine["R2"] = seed, 0x4000, count
    machine.run()
    return machine.read(0x4000, count)


@pytest.mark.parametrize("seed", [0, 1, 0xFFFF])
def test_random_words_depend_only_on_the_seed(seed):
    words = generate_random_words(seed, 4000)
    assert words[:10] == generate_random_words(seed, 10) != generate_random_words(seed ^ 2, 10)
    assert len(set(words)) > 3800
    assert all(1850 < sum(word >> bit & 1 for word in words) < 2150 for bit in range(16))


def test_pennsim_encodings_and_data_after_end():
    image = assemble_body("LD R0, A|SUB R1, R2, R3|JMPT R2|RTT|.END|A .FILL 7|.END", "pennsim")
    assert get_words(image) == [(0x3000, [0x2003, 0x1293, 0xC081, 0xC1C1, 7])]
    assert not image.warnings
    text = disassemble(image)
    assert text.count(";@") == 1 and get_words(assemble(text)) == get_words(image)


@pytest.mark.parametrize("options", [{}, {"strict": True}, {"randomize": 1}])
def test_a_pennsim_system_starts_at_x0200_and_serves_traps(options):
    body = "AND R0, R0, #0|ADD R1, R0, #3|SUB R0, R0, R1|TRAP x26|HALT"
    machine = Machine(assemble_body(body, "pennsim"), assemble(PENNSIM_SYSTEM), **options)
    assert (machine["PC"], machine.config.edition) == (0x0200, 2)
    assert (machine.run(limit=100).stop, machine[0xC000]) == ("halt", 0xFFFD)


@pytest.mark.parametrize("options", [{}, {"randomize": 1}])
@pytest.mark.parametrize(
    "body, expected_message",
    [
        ("TRAP x26|STI R0, A|HALT|A .FILL xC000", "(?s)access to xC000 at x3001.*MPR denies"),
        ("LDI R0, A|HALT|A .FILL x2FFF", "access to x2FFF"),
        ("LD R0, A|JMP R0|A .FILL x0200", "execution of x0200"),
        ("RTI", "privilege violation"),
    ],
)
def test_a_pennsim_exception_stops_the_run(body, expected_message, options):
    result = Machine(assemble(PENNSIM_SYSTEM), assemble_body(body), **options).run(limit=100)
    assert result.stop == "exception" and re.search(expected_message, result.message)


def test_pennsim_needs_no_system_of_its_own():
    image = assemble_body("LD R0, A|STI R0, B|OUT|HALT|A .FILL x41|B .FILL xC000", "pennsim")
    result = Machine(image).run()
    assert (result.stop, result.output) == ("halt", b"A")


@pytest.mark.parametrize("kind", [Untranslated, Eager])
def test_every_tier_agrees(kind):
    body = "L LDI R0, RNG|SUB R1, R1, R0|TRAP x26|ADD R2, R2, #1|BRzp L|RNG .FILL xFEED"
    system = assemble(PENNSIM_SYSTEM.replace("x0FF8", "x8FF8"))
    program = Machine(system, assemble_body(body, "pennsim", "random")).program
    program.boot(state := State(2, extensions=program.extensions))
    assert_engines_match(Native(kind), state, [700, 5000])
