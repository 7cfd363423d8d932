import re
import struct
from pathlib import Path

import pytest

from lc3hw import Error, assemble, load
from lc3hw.toolchain.disassembler.image import disassemble
from lc3hw.toolchain.objects.image import RESERVED
from lc3hw.toolchain.objects.writer import save
from tests.toolchain.samples import HI, HI_WORDS, TWO_BLOCKS, get_words

CLASSIC = bytes.fromhex("3000 E002 F022 F025 0048 0069 0000 0000 0000 FFFE")
SYMBOLS = (
    "// Symbol table\n// Scope level 0:\n//\tSymbol Name       Page Address\n"
    "//\t----------------  ------------\n//\tGO                3000\n//\tMsg               3003\n"
    "//\tBUF               3006\n//\tA_label_longer_than_16  3008\n\n"
)
READABLE_FORMATS = ["classic", "lc3tools", "ensemble", "hex", "bin"]
ENSEMBLE = "# a note\nLC-3 OBJ FILE\n\n.TEXT\n3000\n2\nF025\n????\n"


def write_file(path, data):
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def test_classic_bytes(tmp_path):
    assert save(assemble(HI), tmp_path / "a.obj") == "classic"
    assert (tmp_path / "a.obj").read_bytes() == CLASSIC
    assert (tmp_path / "a.sym").read_text() == SYMBOLS


def test_lc3tools_bytes(tmp_path):
    save(assemble(HI), tmp_path / "a.obj", "lc3tools")
    data = (tmp_path / "a.obj").read_bytes()
    assert data.startswith(b"\x1c0\x15\xc0\1\1\1\0\x30\1\x0b\0\0\0.ORIG x3000\2\xe0\0\x0e\0\0\0GO ")
    assert len(data) == 183


def test_memh_has_addresses_and_no_origin_word(tmp_path):
    save(assemble(TWO_BLOCKS), tmp_path / "a.memh")
    assert (tmp_path / "a.memh").read_text() == "@5000\nF025\n@4000\n0001\n"


@pytest.mark.parametrize("name", ["a.obj", "a", "A.HEX", "a.bin"])
@pytest.mark.parametrize("format", READABLE_FORMATS)
def test_each_format_round_trips_under_any_name(tmp_path, format, name):
    save(assemble(HI), tmp_path / "a", format)
    (tmp_path / "a").rename(tmp_path / name)
    (tmp_path / "a.sym").rename((tmp_path / name).with_suffix(".sym"))
    image = load(tmp_path / name)
    assert get_words(image) == HI_WORDS
    assert {name.upper(): address for name, address in image.symbols.items()}["MSG"] == 0x3003


@pytest.mark.parametrize(
    "source",
    [
        TWO_BLOCKS,
        ".ORIG x1C30\n.FILL x15C0\n.FILL x0101\n.FILL x0100",  # begins as an lc3tools file does
        ".ORIG x4142\n.FILL x4344\n.FILL x4546",  # reads as text
        ".ORIG xFEFF\n.BLKW 9",  # reads as UTF-16
    ],
)
def test_the_default_format_always_round_trips(tmp_path, source):
    assert save(assemble(source), tmp_path / "a.obj") == "lc3tools"
    assert get_words(load(tmp_path / "a.obj")) == get_words(assemble(source))


@pytest.mark.parametrize("format", ["classic", "hex", "bin"])
def test_a_format_that_cannot_hold_the_program_writes_nothing(tmp_path, format):
    with pytest.raises(Error, match="2 blocks"):
        save(assemble(TWO_BLOCKS), tmp_path / "a", format)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name, data",
    [
        ("a.hex", "\ufeff; title\r\n\r\nx3000\r\n0xf025 ; halt\r\n0000"),
        ("a.bin", "0011 0000 0000 0000\n1111 0000 00100101 ; halt\n\n0000000000000000\n"),
        ("a.obj", ENSEMBLE.replace("\n", "\r\n") + ".DEBUG\nLABEL | INDEX\n====\n"),
        ("a.obj", b"obj!\x10\0\1\0\0\x30\2\0\xff\x25\xf0\0\0\0\3" + struct.pack("<Q", 1) + b";"),
        ("a.txt", b".orig x3000 ; caf\xe9 \a\nhalt\n.blkw 1"),
    ],
)
def test_files_from_other_tools(tmp_path, name, data):
    assert get_words(load(write_file(tmp_path / name, data))) == [(0x3000, [0xF025, 0])]


def test_ensemble_keeps_unwritten_words(tmp_path):
    assert load(write_file(tmp_path / "a.obj", ENSEMBLE)).blocks[0].kinds[1] == RESERVED


@pytest.mark.parametrize(
    "table, symbols",
    [
        ("//\tMsg  3003\r\n//\t$  3000\r\n", {"Msg": 0x3003}),  # PennSim
        ("face      x3003\n", {"face": 0x3003}),  # laser
        ("3003\tBEEF\n", {"BEEF": 0x3003}),  # complx
        ("//\tMsg  3003\n//\tOTHER  4000\n", {}),  # of another program
        ("\0\1\2", {}),
    ],
)
def test_symbols_beside_an_object(tmp_path, table, symbols):
    write_file(tmp_path / "a.sym", table)
    assert load(write_file(tmp_path / "a.obj", CLASSIC)).symbols == symbols


def test_embedded_labels_override_a_stale_symbol_file(tmp_path):
    save(assemble(HI), tmp_path / "a.obj", "lc3tools")
    write_file(tmp_path / "a.sym", SYMBOLS.replace("3006", "3005"))
    assert load(tmp_path / "a.obj").symbols["BUF"] == 0x3006


@pytest.mark.parametrize(
    "name, data, expected_text",
    [
        ("a.obj", b"", "empty"),
        ("a.asm", b"", "empty"),
        ("a.obj", CLASSIC[:-1], "truncated"),
        ("a.obj", CLASSIC[:2], "no instructions"),
        ("a.obj", b"\xff\xf0" + bytes(40), "past xFFFF"),
        ("a.obj", b"\x1c0\x15\xc0\1\1\1\0\x30\1\x0b\0\0\0.OR", "truncated"),
        ("a.obj", b"\x1c0\x15\xc0\1\2\1", "version"),
        ("a.obj", HI, "is text"),
        ("a.obj", ENSEMBLE[:-5], "truncated"),
        ("a.obj", ENSEMBLE + "3001\n1\n0000\n", "overlap"),
        ("a.obj", ENSEMBLE + ".LINKER_INFO\nADDR | LABEL\n5001 | F\n", "x5001, which it lacks"),
        ("a.asm", b"%PDF-1.7\n\0", "a PDF"),
        ("a.asm", HI.encode("utf-16"), "UTF-16"),
        ("a.asm", CLASSIC, "not a text file"),
        ("a.sym", SYMBOLS, "symbol table"),
        ("a.hex", "3000\nF02\n", "a.hex:2"),
        ("a.memh", "@3000\nF025\n", "readmemh"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_files(tmp_path, name, data, expected_text):
    with pytest.raises(Error, match=expected_text) as caught:
        load(write_file(tmp_path / name, data))
    assert name in str(caught.value)


@pytest.mark.parametrize("format", READABLE_FORMATS)
def test_labels_that_differ_in_case_survive_each_format(tmp_path, format):
    save(assemble(".ORIG x3000\nLD R0, n\nHALT\nN .FILL 1\nn .FILL 2"), tmp_path / "a", format)
    expected = {"N": 0x3002, "n": 0x3003}
    assert load(tmp_path / "a").symbols == expected
    assert assemble(disassemble(load(tmp_path / "a"))).symbols == expected
    (tmp_path / "a.sym").unlink()
    assert load(tmp_path / "a").symbols == (expected if format in ("lc3tools", "ensemble") else {})


def test_an_lc3tools_object_round_trips_every_label(tmp_path):
    image = assemble(
        'GO .ORIG x3000\nHALT\nS .STRINGZ "Hi"\nEMPTY: .STRINGZ ""\nABOVE\n.stringz "é\\n;\\0x"\n'
        f'ONE: TWO: .FILL 0\nLONG .STRINGZ "{"x" * 300}"\nSPLIT .STRINGZ "a\nb"\nREG:\n.BLKW 2\n'
        '.END\n.ORIG x4000\nFIRST .STRINGZ "a"'
    )
    save(image, tmp_path / "a.obj")
    (tmp_path / "a.sym").unlink()
    loaded = load(tmp_path / "a.obj")
    assert loaded.symbols == image.symbols == assemble(disassemble(loaded)).symbols


def test_a_string_label_in_the_records_that_lc3tools_writes(tmp_path):
    records = [(0x3000, 1, b".ORIG x3000"), (0xF025, 0, b"HALT"), (0x5C, 0, b"\\"), (0x65, 0, b"e")]
    records.append((0, 0, b'ESC .STRINGZ "\\e"'))
    data = b"".join(
        struct.pack("<HBI", *record[:2], len(record[2])) + record[2] for record in records
    )
    assert load(write_file(tmp_path / "a.obj", b"\x1c0\x15\xc0\1\1\1" + data)).symbols == {
        "ESC": 0x3001
    }


def test_typed_words_keep_their_lines_and_comments(tmp_path):
    path = write_file(tmp_path / "a.hex", "; title\r\nx3000\r\n\r\n1025 ; add five\r\nF025")
    image = load(path)
    assert image.lines == {
        0x3000: (str(path), 4, "1025 ; add five"),
        0x3001: (str(path), 5, "F025"),
    }
    assert image.source[0] == "; title"


@pytest.mark.parametrize(
    "data",
    [
        b"0\0\xe0\2\xf0%" + "type .ORIG x3000\n\0".encode("utf-16-be"),  # a string of source
        b"\x40\0" + b"\x7c\0\x0a\0" * 20,  # pixels
        b"\0\x26\0\x41",  # a trap vector
    ],
)
def test_a_classic_object_is_not_detected_as_utf16(tmp_path, data):
    assert len(load(write_file(tmp_path / "a.obj", data)).blocks[0].words) == len(data) // 2 - 1


@pytest.mark.parametrize(
    "function, arguments, expected_message",
    [
        (assemble, [b"HALT"], "`source` must be a str of assembly language"),
        (assemble, [Path("a.asm")], "use `load`"),
        (assemble, [HI, 3], "`name` must be a path, got 3"),
        (load, [0], "`path` must be a path, got 0"),
        (load, ["a\0"], "`path` must be a path"),
        (
            save,
            ["a.asm", "a.obj"],
            "`image` must be an Image from `assemble` or `load`, got 'a.asm'",
        ),
        (save, [assemble(HI), None], "`path` must be a path, got None"),
        (save, [assemble(HI), "a.obj", ["hex"]], "'memh' or None, got ['hex']"),
    ],
)
def test_arguments_are_checked(function, arguments, expected_message):
    with pytest.raises(Error, match=re.escape(expected_message)):
        function(*arguments)
