"""Where execution starts, and where the operating system lies."""

import pytest

from lc3hw import Image, Machine, assemble
from lc3hw.toolchain.objects.image import Block

MAIN = "ADD R1, R1, #1\nHALT"


def create_image(blocks):
    return assemble(
        "".join(f".ORIG x{origin:04X}\n{body}\n.END\n" for origin, body in blocks.items())
    )


def strip_kinds(image):
    return Image(image.name, [Block(b.origin, b.words, bytes(len(b.words))) for b in image.blocks])


@pytest.mark.parametrize("convert", [lambda image: image, strip_kinds], ids=["source", "object"])
@pytest.mark.parametrize(
    ("blocks", "expected", "is_clear"),
    [
        ({0x1000: "OUT\nHALT", 0x3000: f"{MAIN}\n.FILL x1000"}, 0x3000, True),
        ({0x0800: "OUT\nRTI", 0x3000: f"{MAIN}\n.FILL x0800"}, 0x3000, True),
        ({0x1000: "OUT\nRTI", 0x3000: MAIN}, 0x3000, True),
        ({0x1000: "OUT\nRTI\n.FILL x3000", 0x3000: f"{MAIN}\n.FILL x1000"}, 0x3000, True),
        ({0x0180: ".FILL x1000", 0x1000: MAIN, 0x4000: MAIN}, 0x4000, True),
        ({0x4000: ".FILL x41", 0x3100: MAIN}, 0x3100, True),
        ({0x3000: '.STRINGZ "hi"', 0x3100: MAIN}, 0x3100, True),
        ({0x4000: ".FILL x1234", 0x3100: f"{MAIN}\n.FILL x4000"}, 0x3100, True),
        ({0x4000: ".FILL x3100", 0x3100: MAIN}, 0x3100, True),
        ({0x4000: "NOT R0, R0\nRET", 0x5000: MAIN}, 0x5000, True),
        ({0x4000: "NOT R0, R0\nRET\n.FILL x3000", 0x3000: MAIN}, 0x3000, False),
        ({0x3000: "NOT R0, R0\nRET", 0x4000: f"{MAIN}\n.FILL x3000"}, 0x4000, False),
        ({0x0800: "LD R0, #1\nRTI\n.FILL x3000", 0x3000: MAIN}, 0x0800, True),
        ({0x3000: f"{MAIN}\n.FILL x200", 0x0200: "LD R7, #1\nRET\n.FILL x3000"}, 0x0200, True),
        ({0x0000: MAIN}, 0x0000, True),
        ({0x0000: f"{MAIN}\n.BLKW 40"}, 0x0000, True),
        ({0x0000: MAIN, 0x3000: MAIN}, 0x3000, False),
        ({0x0000: f"{MAIN}\n.FILL x4000", 0x4000: MAIN}, 0x0000, True),
        ({0x0000: ".BLKW x200 x0200\nHALT\n.FILL x3000", 0x3000: MAIN}, 0x3000, True),
        ({0x0020: ".FILL x4000", 0x3000: MAIN, 0x4000: "OUT\nHALT"}, 0x3000, True),
        ({0x4000: MAIN, 0x3000: MAIN}, 0x3000, False),
        ({0x5000: MAIN, 0x4000: MAIN}, 0x5000, False),
    ],
)
def test_the_entry_point(blocks, expected, is_clear, convert):
    machine = Machine(convert(create_image(blocks)))
    note = machine.program.entry_point.note
    assert machine["PC"] == expected
    assert not note if is_clear else note.startswith(f"starting at x{expected:04X}")


@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize(
    ("origin", "length"), [(0x0600, 0x1C0), (0x07FF, 1), (0x0770, 1), (0x0200, 0x2D00)]
)
def test_the_operating_system_moves_away_from_a_block(origin, length, edition):
    main = 'IN\nLEA R0, T\nPUTS\nPUTSP\nHALT\nT .STRINGZ "h"'
    image = create_image({0x3000: main, origin: f".BLKW {length} x55"})
    machine = Machine(image, edition=edition, protect=edition == 3)
    result = machine.run("k", limit=1000)
    assert (result.stop, result.output) == ("halt", b"\nInput a character> k\nhh")
    assert machine.read(origin, length) == [0x55] * length


def test_labels_that_differ_only_in_case_are_told_apart():
    machine = Machine(Image("a", [Block(0x3000, [0xF025, 1, 2], b"\1\2\2")], {"Ab": 1, "aB": 2}))
    assert (machine.program.parse_word("Ab"), machine.program.parse_word("aB")) == (1, 2)
    with pytest.raises(Exception, match="`ab` is ambiguous"):
        machine["ab"]
