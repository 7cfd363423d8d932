"""Files from earlier releases still open whole. Never regenerate or edit a sample.

In 0.1.0/, the object, symbol and microcode files are the output of that release's `asm` and
`microcode` commands, from the sources beside them. It passes multiply.asm on both grading files.
"""

from pathlib import Path

import pytest

from lc3hw import load
from lc3hw.file_formats import is_generated
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.microcode_csv import read_microcode_csv
from lc3hw.sim.grading.grader import grade
from lc3hw.sim.grading.spec import read_spec

SAMPLES = Path(__file__).with_name("0.1.0")
ONE_BLOCK = (
    {0x3000: [0xE004, 0xF022, 0xF025, 0, 0, ord("H"), ord("i"), 0, 0xBEEF]},
    {"START": 0x3000, "Buffer": 0x3003, "TEXT": 0x3005, "LAST": 0x3008},
)
TWO_BLOCKS = (
    {0x3000: [0xA001, 0xF025, 0x4000], 0x4000: [42]},
    {"POINTER": 0x3002, "VALUE": 0x4000},
)
OBJECTS = {
    "one_block_classic.obj": ONE_BLOCK,
    "one_block_lc3tools.obj": ONE_BLOCK,
    "one_block_ensemble.obj": ONE_BLOCK,
    "one_block_hex.hex": ONE_BLOCK,
    "one_block_bin.bin": ONE_BLOCK,
    "two_blocks_lc3tools.obj": TWO_BLOCKS,
    "two_blocks_ensemble.obj": TWO_BLOCKS,
}


@pytest.mark.parametrize("name", OBJECTS)
def test_object_and_symbol_files(name):
    image, (expected_blocks, expected_symbols) = load(SAMPLES / name), OBJECTS[name]
    assert {block.origin: list(block.words) for block in image.blocks} == expected_blocks
    if "ensemble" in name:  # the format holds labels in upper case
        expected_symbols = {label.upper(): address for label, address in expected_symbols.items()}
    assert image.symbols == expected_symbols


@pytest.mark.parametrize(
    "name", [name for name in OBJECTS if name.endswith(".obj")] + ["two_blocks_memh.memh"]
)
def test_an_old_output_is_replaced_without_force(name):
    assert is_generated(str(SAMPLES / name))


@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize("form", ["binary", "names"])
def test_microcode_files(edition, form):
    assert (
        read_microcode_csv(SAMPLES / f"edition{edition}_{form}.csv", edition) == MICROCODE[edition]
    )


def test_a_worksheet_that_is_filled_in(tmp_path):
    header, *rows = (SAMPLES / "edition3_blank.csv").read_text().splitlines()
    values = (SAMPLES / "edition3_binary.csv").read_text().splitlines()[1:]
    filled = [
        f"{signals},{row.split(',', signals.count(',') + 1)[-1]}"
        for signals, row in zip(values, rows, strict=True)
    ]
    (tmp_path / "filled.csv").write_text("\n".join([header, *filled]))
    assert read_microcode_csv(tmp_path / "filled.csv", 3) == MICROCODE[3]


@pytest.mark.parametrize(
    ("name", "expected_points"), [("multiply.toml", [2, 1, 1, 1]), ("every_key.toml", [1.5, 1])]
)
def test_grading_files(name, expected_points):
    result = grade(read_spec(SAMPLES / name), SAMPLES / "multiply.asm")
    assert [outcome.points for outcome in result.outcomes] == expected_points, result.failures
