import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from lc3hw.cli import main
from lc3hw.file_formats import is_generated
from lc3hw.sim.board import bitstream
from lc3hw.sim.board.boards import BOARDS

SOURCE = ".ORIG x3000\nHALT\n{}\n.END\n"
FPGA = [sys.executable, "-m", "lc3hw", "fpga"]
OLD_BITSTREAM = bytes.fromhex("FF0000FF 7EAA997E 5100")  # how icepack begins one


@pytest.fixture
def directory(tmp_path, monkeypatch):
    """The working directory, which is also TMPDIR. It has an older bitstream."""
    (tmp_path / "p.asm").write_text(SOURCE.format(""))
    (tmp_path / "lc3.bin").write_bytes(OLD_BITSTREAM)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path


def run_fpga(*arguments):
    return CliRunner().invoke(main, ["fpga", *arguments], catch_exceptions=False)


def is_untouched(directory):
    return sorted(os.listdir(directory)) == ["lc3.bin", "p.asm"] and (
        (directory / "lc3.bin").read_bytes() == OLD_BITSTREAM
    )


def test_a_missing_extra_is_reported_in_one_line(directory, monkeypatch):
    monkeypatch.setitem(sys.modules, "amaranth_boards", None)
    result = run_fpga("p.asm")
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.count("\n") == 1 and "pip install '.[fpga]'" in result.stderr
    assert is_untouched(directory)


@pytest.mark.parametrize(
    ("arguments", "status", "expected_message"),
    [
        (["--board", "basys3"], 2, "'icebreaker', 'ulx3s'"),
        (["--protect"], 2, "need a PROGRAM"),
        (["--randomize", "0"], 2, "need a PROGRAM"),
        (["missing.asm"], 1, "cannot read missing.asm"),
        (["p.asm", "-o", "p.asm"], 1, "will not write p.asm over the input"),
        (["-o", "no/lc3.bin"], 1, "cannot write no/lc3.bin"),
        (["--microcode", "p.asm"], 1, "p.asm"),
    ],
)
def test_errors_are_reported_before_the_build(directory, arguments, status, expected_message):
    result = run_fpga(*arguments)
    assert result.exit_code == status and expected_message in result.stderr
    assert is_untouched(directory)


def test_the_icebreaker_boot_rom_holds_6400_words_and_any_number_of_zeros(directory, monkeypatch):
    monkeypatch.setitem(sys.modules, "amaranth_boards", None)
    (directory / "p.asm").write_text(SOURCE.format(".BLKW 6400 x1234\n.BLKW 40000"))
    assert "pip install" in run_fpga("p.asm").stderr
    (directory / "p.asm").write_text(SOURCE.format(".BLKW 6600 x1234"))
    result = run_fpga("p.asm")
    assert result.exit_code == 1
    assert "holds 14,336: build without PROGRAM, and send it with `lc3hw upload`" in result.stderr
    assert is_untouched(directory)


def test_the_options_reach_the_build(directory, monkeypatch):
    def build_bitstream(board, state, edition, microcode, extensions, baud, report_progress):
        assert extensions.names == ("multiply",)
        assert (board, edition, microcode, baud) == (BOARDS["ulx3s"], 2, None, 9600)
        assert (state.edition, state.registers[1], state.memory[0x3000]) == (2, 7, 0xF025)
        return bitstream.Bitstream(b"bits", 1234, 5280, 31.26, 25)

    monkeypatch.setattr("lc3hw.cli.fpga.build_bitstream", build_bitstream)
    result = run_fpga(
        "p.asm",
        "--board",
        "ULX3S",
        "--edition",
        "2",
        "--set",
        "R1=7",
        "--baud",
        "9600",
        "--extension",
        "multiply",
    )
    assert result.stderr.splitlines() == [
        "logic cells: 1,234 of 5,280",
        "clock: 31.3 MHz reached, 25.0 MHz needed",
        "wrote lc3.bit; to flash it: openFPGALoader -b ulx3s -f lc3.bit",
    ]
    assert (directory / "lc3.bit").read_bytes() == b"bits"


@pytest.mark.slow
@pytest.mark.parametrize(("board", "output"), [("icebreaker", "lc3.bin"), ("ulx3s", "lc3.bit")])
def test_a_real_build_needs_no_path_and_leaves_only_the_bitstream(directory, board, output):
    environment = os.environ | {"PATH": ""}
    result = subprocess.run(
        [*FPGA, "--board", board], env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    steps = [line.split(":")[0] for line in result.stderr.splitlines() if line[0] != " "]
    assert steps[:5] == [*bitstream.STEPS, "logic cells", "clock"]
    assert set(os.listdir(directory)) == {"p.asm", "lc3.bin", output}
    assert (directory / output).stat().st_size > 100_000
    assert is_generated(str((directory / output).rename("bitstream")))


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_leaves_nothing(directory, number):
    with subprocess.Popen(FPGA, stderr=subprocess.PIPE) as build:
        while not list(directory.glob("lc3hw-*/top.rpt")):
            with pytest.raises(subprocess.TimeoutExpired):
                build.wait(0.1)
        build.send_signal(number)
        assert build.wait() == 128 + number
    assert is_untouched(directory)
