"""Files other than plain sources, in each command that takes a program."""

import json
import subprocess
import sys

import pytest

from tests.toolchain.commands import run_cli
from tests.toolchain.samples import HI

TYPED_BIN = "; five\n0011 0000 0000 0000\n0001 000 000 1 00101 ; add five\n1111000000100101\n"
LC3EDIT_LISTING = (
    "(0000) 3000  0011000000000000 (   1)                 .ORIG x3000\r\n"
    "(3000) F025  1111000000100101 (   2)                 TRAP  x25\r\n"
)
LC3HW_LISTING = (
    "a.asm\nAddr   Hex    Binary               Line  Source\n"
    "                                      1  .ORIG x3000\n"
    "x3000  xF025  1111 0000 0010 0101     2  HALT\n"
)
REFUSED_FILES = {
    "LC3Edit": (LC3EDIT_LISTING.encode("utf-8-sig"), "listing"),
    "listing": (LC3HW_LISTING.encode(), "listing"),
    "RTF": (b"{\\rtf1\\ansi .ORIG x3000\nHALT\n.END\n}", "rich text"),
    "RTF after a BOM": (b"\xef\xbb\xbf\r\n{\\rtf1 .ORIG x3000\\par HALT}\0", "rich text"),
    "UTF-16": (HI.encode("utf-16"), "UTF-16"),
    "UTF-16LE": (f"; 循环\r\n{HI}".encode("utf-16-le"), "UTF-16"),
    "UTF-16BE": (HI.encode("utf-16-be"), "UTF-16"),
    "UTF-16LE words": ("3000\nF025\n".encode("utf-16-le"), "UTF-16"),
}


@pytest.mark.parametrize("kind", REFUSED_FILES)
def test_a_foreign_file_is_refused_by_name(tmp_path, kind):
    data, expected_message = REFUSED_FILES[kind]
    for name in ("a.asm", "a.obj", "a.hex", "a.bin", "a.lst", "a"):
        (tmp_path / name).write_bytes(data)
        for command in ("asm -o b.obj", "check", "fmt", "dis", "run --limit 9"):
            result = run_cli(tmp_path, f"{command} {name}")
            assert result.exit_code == 1
            assert f"{name} is not an LC-3 program" in result.stderr
            assert expected_message in result.stderr
        assert (tmp_path / name).read_bytes() == data


def test_a_source_may_quote_a_listing(tmp_path):
    assert run_cli(tmp_path, "check a.asm", a=f"GO2 {HI}{LC3HW_LISTING[-46:]}").exit_code == 0


def test_typed_words_are_checked_assembled_and_listed(tmp_path):
    (tmp_path / "a.bin").write_text(TYPED_BIN)
    assert run_cli(tmp_path, "check --json a.bin").stdout == "[]\n"
    rows = run_cli(tmp_path, "asm a.bin --listing").stdout.splitlines()
    assert rows[3] == "x3000  x1025  0001 0000 0010 0101     3  0001 000 000 1 00101 ; add five"
    assert (tmp_path / "a.obj").read_bytes() == bytes.fromhex("3000 1025 F025")


def test_the_debugger_shows_typed_lines(tmp_path):
    (tmp_path / "a.bin").write_text(TYPED_BIN)
    command = [sys.executable, "-m", "lc3hw", "debug", "a.bin"]
    script = "list\nbreak 4\ncontinue\n"
    output = subprocess.check_output(command, input=script, cwd=tmp_path, text=True, timeout=60)
    assert "; five" in output and "; add five" in output and "x3001  a.bin:4" in output


@pytest.mark.parametrize(
    "name, text, expected",
    [
        (
            "a.bin",
            "0011000000000000\n000100000010010\n0001 000 000 1 0O101\n1111000000100101 halt",
            [(2, 1, "found 15"), (3, 17, "`O` is not a binary digit"), (4, 18, "`h` is not")],
        ),
        ("a.hex", ".ORIG x3000\n xF0255", [(1, 1, "`.` is not"), (2, 2, "4 hexadecimal digits")]),
        ("a.hex", "FFFF\n0000\n0000\n0000", [(3, 1, "past xFFFF")]),
        ("a.hex", "?\n" * 200, [(n, 1, "`?`") for n in range(1, 101)] + [(101, 1, "more than")]),
    ],
    ids=["digits", "directive", "overflow", "limit"],
)
def test_each_wrong_word_is_reported_at_its_line(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    result = run_cli(tmp_path, f"check --json {name}")
    assert result.exit_code == 1
    for record, (line, column, message) in zip(json.loads(result.stdout), expected, strict=True):
        assert (record["line"], record["column"]) == (line, column)
        assert message in record["message"]
