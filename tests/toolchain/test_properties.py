"""Seeded random input: nothing raises but `Error`, and `fmt` and `dis` keep every word."""

import random

import pytest

from lc3hw import Error, assemble
from lc3hw.isa.instruction_table import STANDARD_INSTRUCTIONS
from lc3hw.toolchain.assembler.mnemonics import build_mnemonic_table
from lc3hw.toolchain.loader import decode_source
from lc3hw.toolchain.objects import formats
from lc3hw.toolchain.objects.image import INSTRUCTION, UNKNOWN, Block, Image
from tests.toolchain.samples import HI, check_image, check_source

FRAGMENTS = [
    *build_mnemonic_table(STANDARD_INSTRUCTIONS),
    *("R0", "r7", "R8", "#1", "x-1", "xA", "b1", "65535", "GO", "Msg", "GO:", "é", "\udce9", "“"),
    *('"a;b"', '"', "'", "'a'", "\\", ";", "//", "/", ".", ",", ":", "#", "\x1b", "\x0c", "\u2028"),
    *(" ", "\t", "\n", "\r") * 8,
]


def test_any_bytes():
    rng = random.Random(1)
    for _ in range(300):
        assert not check_source(decode_source(rng.randbytes(rng.randrange(80))))


def test_mutated_programs():
    rng, valid_count = random.Random(2), 0
    for _ in range(2500):
        source = HI
        for _ in range(rng.randint(1, 3)):
            index = rng.randrange(len(source))
            fragment = "".join(rng.choices(FRAGMENTS, k=rng.randrange(4)))
            source = source[:index] + fragment + source[index + rng.randrange(3) :]
        valid_count += check_source(source)
    assert valid_count > 200


@pytest.mark.parametrize("kind, step", [(INSTRUCTION, 7), (UNKNOWN, 11)])
def test_dis_keeps_words_of_every_opcode(kind, step):
    words = range(0, 0x10000, step)
    check_image(Image("a", [Block(0x3000, words, bytes([kind]) * len(words))]))


@pytest.mark.slow
@pytest.mark.timeout(300)
@pytest.mark.parametrize("kind", [INSTRUCTION, UNKNOWN])
@pytest.mark.parametrize("words", [range(0x10000), [0] * 0x10000, [65] * 0xFFFF + [0]])
def test_dis_keeps_a_full_memory(kind, words):
    check_image(Image("a", [Block(0, words, bytes([kind]) * 0x10000)]))


def test_dis_keeps_any_image_with_any_symbols():
    rng = random.Random(3)
    for _ in range(200):
        blocks, symbols = [], {}
        for origin in rng.sample([0, 0x180, 0x3000, 0x3020, 0xFFE0], rng.randint(1, 3)):
            common_words = [
                0,
                0,
                34,
                65,
                92,
                10,
                0xC3,
                0xA9,
                0x3002,
                0x0E01,
                0x4802,
                0x21FE,
                0xC000,
            ]
            words = [rng.choice([*common_words, rng.randrange(0x10000)]) for _ in range(32)]
            blocks.append(Block(origin, words, bytes(32)))
            for _ in range(6):
                name = "".join(rng.choices([*FRAGMENTS, "L_3002"], k=rng.randint(1, 2)))
                symbols[name] = origin + rng.randrange(34) & 0xFFFF
        check_image(Image("a\nb", blocks, symbols))


@pytest.mark.parametrize("format", ["classic", "lc3tools", "ensemble", "hex", "bin"])
def test_corrupted_objects(format):
    rng, rejected_count = random.Random(4), 0
    original = formats.FORMATS[format].write(assemble(HI))
    for _ in range(200):
        index = rng.randrange(len(original))
        data = (
            original[:index]
            + rng.randbytes(rng.randrange(3))
            + original[index + rng.choice([1, 999]) :]
        )
        try:
            image = formats.read_object("damaged" + formats.FORMATS[format].suffix, data)
        except Error as error:
            assert "damaged." in str(error)
            rejected_count += 1
        else:
            assert all(block.origin + len(block.words) <= 0x10000 for block in image.blocks)
    assert rejected_count > 20
