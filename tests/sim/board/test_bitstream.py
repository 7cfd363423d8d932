"""The parts of a build that need no FPGA tools."""

import sys

import pytest

from lc3hw.errors import Error, UsageError
from lc3hw.sim.board import bitstream
from lc3hw.sim.board.boards import BOARDS


@pytest.mark.parametrize(
    ("clock", "baud", "cycles"), [(12e6, 115_200, 104), (25e6, 115_200, 217), (12e6, 3_000_000, 4)]
)
def test_the_divisor(clock, baud, cycles):
    assert bitstream.compute_divisor(clock, baud) == cycles


@pytest.mark.parametrize(
    ("baud", "nearest"),
    [(2_330_000, "2,400,000"), (2_200_000, "2,400,000"), (6_000_000, "3,000,000")],
)
def test_a_rate_that_the_clock_cannot_make(baud, nearest):
    with pytest.raises(UsageError, match=f"12 MHz clock cannot make .* the nearest is {nearest}"):
        bitstream.compute_divisor(12e6, baud)


def test_missed_timing_in_the_report_is_an_error():
    def read_report(achieved):
        report = {
            "utilization": {"ICESTORM_LC": {"used": 7, "available": 9}},
            "fmax": {"clk": {"achieved": achieved, "constraint": 12}},
        }
        return bitstream.read_report(BOARDS["icebreaker"], b"bits", report)

    assert read_report(12.5) == (b"bits", 7, 9, 12.5, 12)
    assert read_report(12).megahertz == 12
    with pytest.raises(Error, match="reaches 11.99 MHz, and the board's clock is 12.00 MHz"):
        read_report(11.99)


def test_a_missing_tool_says_how_to_install_it():
    with pytest.raises(Error, match=r"pip install '\.\[fpga\]'"):
        bitstream.find_tool_command("nextpnr-none")


def test_a_tool_that_fails_is_quoted_and_a_first_start_is_explained(tmp_path):
    notes = []
    tool = [sys.executable, "-c", "print('Preparing to run it', flush=True); exit('ERROR: full')"]
    with pytest.raises(Error, match="(?s)packing failed with status 1\n.*ERROR: full$"):
        bitstream.run_tool("packing", tool, str(tmp_path), notes.append)
    assert notes == ["  (a tool's first start compiles it, which can take minutes)"]
