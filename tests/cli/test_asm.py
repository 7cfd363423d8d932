import sys

import pexpect
import pytest

from tests.toolchain.commands import list_files, run_cli
from tests.toolchain.samples import HI, TWO_BLOCKS


def test_continues_after_a_failure_and_keeps_its_earlier_output(tmp_path):
    (tmp_path / "bad.obj").write_text("earlier")
    result = run_cli(tmp_path, "asm bad.asm none.asm hi.asm ./hi.asm", bad="HALT", hi=HI)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "bad.asm:1:1" in result.stderr and "cannot read none.asm" in result.stderr
    assert "\x1b" not in result.stderr
    assert list_files(tmp_path) == ["bad.asm", "bad.obj", "hi.asm", "hi.obj", "hi.sym"]
    assert (tmp_path / "bad.obj").read_text() == "earlier"


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
@pytest.mark.posix
def test_a_terminal_gets_colour_unless_no_color_is_set(tmp_path, monkeypatch, no_color, coloured):
    (tmp_path / "bad.asm").write_text("HALT")
    monkeypatch.setenv("NO_COLOR", no_color)
    command = ["-m", "lc3hw", "asm", "bad.asm"]
    output = pexpect.spawn(sys.executable, command, cwd=tmp_path, timeout=60).read()
    assert b"bad.asm:1:1" in output and (b"\x1b" in output) == coloured


def test_warnings_and_a_change_of_format_are_reported(tmp_path):
    result = run_cli(tmp_path, "asm a.asm", a=TWO_BLOCKS.replace("HALT", "TRAP 25"))
    assert result.exit_code == 0
    assert "warning" in result.stderr and "lc3tools" in result.stderr


def test_listing(tmp_path):
    rows = run_cli(tmp_path, "asm a.asm --listing", a=HI).stdout.splitlines()
    assert rows[2] == "x3000  xE002  1110 0000 0000 0010     2  GO LEA R0, Msg ; hi"
    assert rows[6] == "x3004  x0069  0000 0000 0110 1001"


def test_output_directory_takes_several_outputs(tmp_path):
    (tmp_path / "out").mkdir()
    assert run_cli(tmp_path, "asm a.asm b.asm -o out --format hex", a=HI, b=HI).exit_code == 0
    assert list_files(tmp_path / "out") == ["a.hex", "a.sym", "b.hex", "b.sym"]


@pytest.mark.parametrize(
    "line, status, expected_text",
    [
        ("a.asm b.asm -o c.obj", 2, "--output must be a directory"),
        ("a.asm a.txt", 1, "would both be written to a.obj"),
        ("a.asm -o a.asm", 1, "will not write a.asm"),
        ("a.asm -o b.asm", 1, "will not write b.asm"),
        ("a.txt -o a.txt", 1, "over the input"),
        ("a.asm -o c.sym", 1, "will not write"),
        ("a.asm -o link.obj", 1, "over the input"),
        ("b.asm -o directory.obj", 1, "cannot write directory.sym"),
        ("a.asm -o none/a.obj", 1, "cannot write none/a.obj"),
        ("directory.sym", 1, "cannot read"),
    ],
)
@pytest.mark.posix
def test_an_invalid_output_modifies_no_file(tmp_path, line, status, expected_text):
    (tmp_path / "a.txt").write_text(HI)
    (tmp_path / "link.obj").symlink_to("a.asm")
    (tmp_path / "directory.sym").mkdir()
    result = run_cli(tmp_path, f"asm {line}", a=HI, b=HI)
    assert (result.exit_code, expected_text in result.stderr) == (status, True)
    assert list_files(tmp_path) == ["a.asm", "a.txt", "b.asm", "directory.sym", "link.obj"]
    assert {(tmp_path / name).read_text() for name in ("a.asm", "a.txt", "b.asm")} == {HI}


@pytest.mark.parametrize(
    "options",
    ["a.hex --format classic", "a.obj --format bin", "a.hex --format memh", "a.lst", "a.mif"],
)
def test_the_extension_must_match_the_format(tmp_path, options):
    result = run_cli(tmp_path, f"asm a.asm --force -o {options}", a=HI)
    assert (result.exit_code, "so its extension is" in result.stderr) == (1, True)
    assert list_files(tmp_path) == ["a.asm"]


def test_a_dash_is_standard_output(tmp_path):
    result = run_cli(tmp_path, "asm a.asm -o -", a=".ORIG x3000\nHALT")
    assert result.stdout_bytes == bytes.fromhex("3000 F025")
    assert run_cli(tmp_path, "asm a.asm -o - --format hex").stdout == "3000\nF025\n"
    assert run_cli(tmp_path, "asm a.asm -o - --listing").exit_code == 2
    assert list_files(tmp_path) == ["a.asm"]


@pytest.mark.parametrize("earlier_command", ["check a.asm", "asm a.asm", "asm a.asm --format hex"])
@pytest.mark.parametrize("typed", [b"3000\nF025\n", b"x3000 ; origin\r\nF025\r\n", b"3000\nF02"])
def test_typed_words_are_replaced_only_with_force(tmp_path, earlier_command, typed):
    run_cli(tmp_path, earlier_command, a=HI)
    (tmp_path / "a.hex").write_bytes(typed)
    run_cli(tmp_path, "asm a.hex")
    result = run_cli(tmp_path, "asm a.asm --format hex")
    assert (result.exit_code, "--force" in result.stderr) == (1, True)
    assert run_cli(tmp_path, "asm a.hex --format hex --force").exit_code == 1
    assert (tmp_path / "a.hex").read_bytes() == typed
    assert run_cli(tmp_path, "asm a.asm --format hex --force").exit_code == 0
    assert (tmp_path / "a.hex").read_text().startswith("3000\nE002\n")


def test_generated_files_are_replaced_without_force(tmp_path):
    for value in (1, 2):
        for format in ("hex", "bin", "classic", "memh", "ensemble"):
            result = run_cli(
                tmp_path, f"asm a.asm --format {format}", a=f".ORIG x3000\n.FILL {value}"
            )
            assert (result.exit_code, result.stderr) == (0, "")
    assert (tmp_path / "a.hex").read_text() == "3000\n0002\n"
