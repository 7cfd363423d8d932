import os
import subprocess
import sys

import pytest

from tests.toolchain.commands import list_files, run_cli

HALTS = ".ORIG x3000\nHALT\n.END\n"
SPINS = ".ORIG x3000\nL BR L\n.END\n"
ECHOES = ".ORIG x3000\nGETC\nOUT\nHALT\n.END\n"


@pytest.fixture(autouse=True)
def no_keys():
    """The command reads the real standard input, which CliRunner does not replace."""
    with open(os.devnull) as null_device, open(os.dup(0)) as saved:
        os.dup2(null_device.fileno(), 0)
        yield
        os.dup2(saved.fileno(), 0)


def test_the_page_goes_beside_the_program_by_default(tmp_path):
    result = run_cli(tmp_path, "view p.asm", p=HALTS)
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr == "wrote p.html, cycles 0 to 40: halted at x3000\n"
    assert (tmp_path / "p.html").read_text().startswith("<!doctype html>")


@pytest.mark.parametrize(
    "source, options, expected_message",
    [
        (SPINS, "", "0 to 99,999: cut after 100,000 cycles, while the program was running\n  = "),
        (SPINS, "--cycles 70:99", "cycles 70 to 99: cut after 30 cycles"),
        (SPINS, "--limit 3", "cycles 0 to 20: reached the limit of 3 instructions at x3000"),
        (ECHOES, "", "input ended while waiting for a key"),
        (".ORIG x3000\nRTI\n.END", "", "RTI in user mode at x3000\n  = help: RTI ends a trap"),
    ],
)
def test_the_stop_reason_is_reported(tmp_path, source, options, expected_message):
    result = run_cli(tmp_path, f"view p.asm -o out.html {options}", p=source)
    assert result.exit_code == 0 and expected_message in result.stderr
    assert list_files(tmp_path) == ["out.html", "p.asm"]


@pytest.mark.parametrize(
    "options, status, expected_message",
    [
        ("-o p.asm", 1, "will not write p.asm over the input p.asm"),
        ("-o nowhere/p.html", 1, "cannot write nowhere/p.html"),
        ("missing.asm", 1, "cannot read missing.asm"),
        ("--cycles 900:", 1, "there is no cycle 900 to record: the run ended after 41 cycles"),
        ("--cycles 0:1e6", 2, "a page holds 1 to 1,000,000 cycles, not 1,000,001"),
        ("--cycles 9:3", 2, "it must be at least 9"),
        ("--cycles 9", 2, "write it as FIRST:LAST"),
    ],
)
def test_a_failure_writes_nothing(tmp_path, options, status, expected_message):
    result = run_cli(tmp_path, f"view p.asm {options}", p=HALTS)
    assert result.exit_code == status and expected_message in result.stderr
    assert list_files(tmp_path) == ["p.asm"] and (tmp_path / "p.asm").read_text() == HALTS


def test_the_page_is_the_same_on_either_engine_and_names_no_directory(tmp_path):
    run_cli(tmp_path, "view p.asm -o a.html", p=HALTS)
    run_cli(tmp_path, f"view {tmp_path}/p.asm -o b.html --engine amaranth")
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


def test_keys_come_from_a_pipe_and_output_goes_only_to_the_page(tmp_path):
    (tmp_path / "p.asm").write_text(ECHOES)
    command = [sys.executable, "-m", "lc3hw", "view", "p.asm", "--engine", "amaranth"]
    result = subprocess.run(command, input=b"k", capture_output=True, cwd=tmp_path, timeout=60)
    assert (result.returncode, result.stdout) == (0, b"")
    assert result.stderr.endswith(b": halted at x3002\n")


def test_a_missing_halt_ends_the_recording(tmp_path):
    result = run_cli(tmp_path, "view p.asm", p=".ORIG x3000\nADD R0, R0, #1\n.END\n")
    assert "cycles 0 to 5: missing HALT" in result.stderr
