import pytest

from lc3hw import assemble
from lc3hw.toolchain.disassembler.image import disassemble
from lc3hw.toolchain.disassembler.instruction import format_instruction
from lc3hw.toolchain.objects.image import Block, Image

TEXTS = {
    0x1283: "ADD R1, R2, R3",
    0x129B: "ADD R1, R2, R3",  # the machine ignores bits 4:3
    0x503E: "AND R0, R0, #-2",
    0x9AC0: "NOT R5, R3",
    0x62A0: "LDR R1, R2, #-32",
    0x0FFF: "BR HERE",
    0x0402: "BRz x3003",
    0x0041: "NOP",
    0x4C00: "JSR x2C01",
    0x4080: "JSRR R2",
    0xC1C0: "RET",
    0x8123: "RTI",
    0xF025: "HALT",
    0xF126: "TRAP x26",
    0xD000: ".FILL xD000",
}


@pytest.mark.parametrize("word", TEXTS)
def test_one_word(word):
    assert format_instruction(word, 0x3000, {0x3000: "HERE"}) == TEXTS[word]


def test_object_words_are_classified_as_code_strings_and_data():
    source = """.ORIG x3000
        LD R1, P
        JSRR R1
        HALT
        P .FILL F
        N .FILL x1234
        S .STRINGZ "é\\n"
        .BLKW 3
        F LEA R0, S
        L LD R2, N
        BRz L
        RET"""
    ((origin, words, kinds),) = assemble(source).blocks
    text = disassemble(Image("a.obj", [Block(origin, words, bytes(len(kinds)))]))
    assert [" ".join(line.partition(";")[0].split()) for line in text.splitlines()[3:-1]] == [
        *("LD R1, DATA_3003", "JSRR R1", "HALT", "DATA_3003 .FILL SUB_300C"),
        *("DATA_3004 .FILL x1234", 'DATA_3005 .STRINGZ "é\\n"', ".BLKW 3"),
        *("SUB_300C LEA R0, DATA_3005", "L_300D LD R2, DATA_3004", "BRz L_300D", "RET"),
    ]
