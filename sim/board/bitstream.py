"""From Amaranth to a bitstream, through the Yosys and nextpnr that pip installs."""

import json
import os
import pkgutil
import subprocess
import sys
from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from lc3hw.errors import Error, UsageError
from lc3hw.extensions.loader import resolve_extensions
from lc3hw.files import translate_os_errors
from lc3hw.hdl import Computer
from lc3hw.hdl.control.word import Microcode
from lc3hw.hdl.extension import Extensions
from lc3hw.hdl.extension_check import check_extension_hardware
from lc3hw.hdl.fpga.system import BoardSystem
from lc3hw.hdl.fpga.top import Top
from lc3hw.hdl.fpga.uart import MIN_DIVISOR
from lc3hw.sim.board.boards import BAUD, Board
from lc3hw.sim.board.encoding import build_boot_rom
from lc3hw.sim.model.state import State

MISSING_TOOLS_MESSAGE = (
    "the FPGA tools are not installed: in lc3hw's directory, run `pip install '.[fpga]'`"
)
STEPS = ("synthesising", "placing and routing", "packing")
BAUD_TOLERANCE = 0.02


class Bitstream(NamedTuple):
    data: bytes
    cells: int  #: logic cells used
    cells_available: int
    megahertz: float  #: the design's maximum clock frequency
    board_megahertz: float


def build_bitstream(
    board: Board,
    state: State | None = None,
    *,
    edition: int = 3,
    microcode: Microcode | None = None,
    extensions: Extensions = (),
    baud: int = BAUD,
    report_progress: Callable[[str], None] = lambda step: None,
) -> Bitstream:
    """Build a system that starts from `state` at power-on, or without one waits for an upload."""
    extensions = resolve_extensions(extensions)
    check_extension_hardware(edition, microcode, extensions)
    boot = build_boot_rom(state) if state else b""
    if len(boot) > board.boot_bytes:
        raise Error(
            f"the program and operating system take {len(boot):,} bytes, and this board's boot ROM "
            f"holds {board.boot_bytes:,}: build without PROGRAM, and send it with `lc3hw upload`"
        )
    try:
        platform = pkgutil.resolve_name(board.platform)()
    except ImportError:
        raise Error(MISSING_TOOLS_MESSAGE) from None
    cycles = compute_divisor(platform.default_clk_frequency, baud)
    system = BoardSystem(Computer(edition, microcode, extensions), divisor=cycles, boot=boot)
    plan = platform.prepare(
        Top(system, board.held_high),
        # The monitor clears the RAM, and Yosys keeps RAM with contents out of the iCE40's SPRAM.
        script_after_read="delete top.system.ram/t:$meminit_v2",
        synth_opts=board.synthesis,
        nextpnr_opts="--report report.json --timing-allow-fail",
    )
    return _execute_plan(board, plan, report_progress)


def _execute_plan(board: Board, plan: Any, report_progress: Callable[[str], None]) -> Bitstream:
    """Run the commands of Amaranth's `BuildPlan` in a temporary directory."""
    commands = json.loads(plan.files["build_top.json"])["commands"]
    commands = [[*find_tool_command(tool), *arguments] for tool, *arguments in commands]
    with (
        translate_os_errors("build in", "a temporary directory"),
        TemporaryDirectory(prefix="lc3hw-") as directory,
    ):
        for name, text in plan.files.items():
            Path(directory, name).write_text(text, encoding="utf-8")
        for step, command in zip(STEPS, commands, strict=True):
            report_progress(step)
            run_tool(step, command, directory, report_progress)
        report = json.loads(Path(directory, "report.json").read_bytes())
        return read_report(board, Path(directory, f"top{board.suffix}").read_bytes(), report)


def compute_divisor(clock: float, baud: int) -> int:
    """Return the number of clock cycles per bit on the serial line."""
    cycles = max(round(clock / baud), MIN_DIVISOR)
    if abs(clock / cycles / baud - 1) > BAUD_TOLERANCE:
        raise UsageError(
            f"a {clock / 1e6:g} MHz clock cannot make {baud:,} baud: "
            f"the nearest is {clock / cycles:,.0f}"
        )
    return cycles


def find_tool_command(tool: str) -> list[str]:
    """Return the command for a YoWASP tool in this Python environment, without using PATH."""
    for script in entry_points(group="console_scripts", name=f"yowasp-{tool}"):
        return [sys.executable, "-c", f"import {script.module} as tool; tool.{script.attr}()"]
    raise Error(MISSING_TOOLS_MESSAGE)


def run_tool(
    step: str, command: list[str], directory: str, report_progress: Callable[[str], None]
) -> None:
    output_lines = []
    with subprocess.Popen(
        command,
        cwd=directory,
        env=os.environ | {"TMPDIR": directory},  # a killed tool leaves temporary files
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as tool:
        try:
            for line in tool.stdout or ():
                if line.startswith("Preparing to run"):
                    report_progress("  (a tool's first start compiles it, which can take minutes)")
                output_lines.append(line)
            tool.wait()
        finally:
            tool.kill()
    if tool.returncode:
        raise Error(
            f"{step} failed with status {tool.returncode}\n{''.join(output_lines[-10:])}".rstrip()
        )


def read_report(board: Board, data: bytes, report: Any) -> Bitstream:
    """Read nextpnr's report, and raise if the design is too slow for the board's clock."""
    cells = report["utilization"][board.logic_cell]
    clock = min(report["fmax"].values(), key=lambda entry: entry["achieved"])
    achieved, required = clock["achieved"], clock["constraint"]
    if achieved < required:
        raise Error(
            f"timing is missed: the design reaches {achieved:.2f} MHz, "
            f"and the board's clock is {required:.2f} MHz"
        )
    return Bitstream(data, cells["used"], cells["available"], achieved, required)
