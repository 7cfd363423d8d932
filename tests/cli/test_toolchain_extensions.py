"""`--extension` on the toolchain's commands."""

import pytest

from tests.toolchain.commands import run_cli

SOURCE = ".ORIG x3000\nmul r0 r0 #7\nHALT\n.END\n"


@pytest.mark.parametrize("command", ["asm", "check", "fmt", "dis"])
def test_a_command_takes_the_option(tmp_path, command):
    result = run_cli(tmp_path, f"{command} a.asm", a=SOURCE)
    assert result.exit_code == 1 and "--extension multiply" in result.stderr
    assert run_cli(tmp_path, f"{command} a.asm --extension multiply").exit_code == 0
    result = run_cli(tmp_path, f"{command} a.asm --extension multipy")
    assert result.exit_code == 2 and "did you mean `multiply`?" in result.stderr


def test_fmt_filters_with_the_option(tmp_path):
    assert "MUL R0, R0, #7" in run_cli(tmp_path, "fmt - --extension multiply", SOURCE).stdout


def test_the_disassembly_of_an_object_file_needs_no_option(tmp_path):
    run_cli(tmp_path, "asm a.asm --extension multiply", a=SOURCE)
    text = run_cli(tmp_path, "dis a.obj --extension multiply").stdout
    assert "MUL R0, R0, #7" in text and run_cli(tmp_path, "asm b.asm", b=text).exit_code == 0
    assert (tmp_path / "a.obj").read_bytes() == (tmp_path / "b.obj").read_bytes()
