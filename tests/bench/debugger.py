"""The debugger against `run`, going back after a billion instructions, and repeated moves.

Usage: python -m tests.bench.debugger. It reports a missed target without failing.
"""

import os
import resource
import tempfile
import time
from pathlib import Path

from lc3hw import assemble
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.repl.commands import COMMANDS
from lc3hw.sim.debugger.repl.session import ReplSession
from tests.bench.run import LC3HW, format_verdict, read_source, time_commands

PROGRAMS = ("spin", "fib", "sieve", "muldiv")
#: Each is timed from the breakpoint at the end of the run, with these commands first.
HISTORY_COMMANDS = {
    "back": [],
    "back 1000": [],
    "backtrace": [],
    "rc, to a recent write": ["watch R4"],
    "rc, to the start": ["watch x8FFF"],
}


def measure_continue():
    print(f"{'seconds':<9}{'run':>7}{'continue':>10}{'speed':>7}")
    for name in PROGRAMS:
        Path("p.asm").write_text(read_source(name))
        run, debug = time_commands(
            [LC3HW, "run", "p.asm"],
            [LC3HW, "debug", "p.asm"],
            stdin=b"break REPORT\ncontinue\n",
            same_output=False,
        )
        assert "breakpoint 1\n" in Path("stdout").read_text()
        print(
            f"{name:<9}{run:7.2f}{debug:10.2f}{run / debug:7.2f}  "
            f"{format_verdict(run >= debug / 2, 0.5)}"
        )


def create_session(source):
    return ReplSession(Debugger([assemble(source)]), lambda line: None)


def time_last_command(session, *lines):
    """Run the commands in `lines`, and return the seconds that the last one takes."""
    for line in lines:
        start = time.perf_counter()
        command, text = COMMANDS.parse_line(line)
        command.handler(session, text)
    return time.perf_counter() - start


def measure_history():
    print(f"{'seconds, a billion in':<23}" + "".join(f"{name:>8}" for name in PROGRAMS))
    for command_line, setup_lines in HISTORY_COMMANDS.items():
        row = []
        for name in PROGRAMS:
            session = create_session(read_source(name))
            time_last_command(session, "until REPORT")
            assert session.debugger.machine.state.instructions > 950_000_000
            row.append(time_last_command(session, *setup_lines, command_line.partition(",")[0]))
        note = format_verdict(max(row) < 1, "1 s")
        print(f"{command_line:<23}" + "".join(f"{seconds:8.2f}" for seconds in row) + f"  {note}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"peak memory: {peak} MB  {format_verdict(peak < 300, 300)}")


def measure_repetition():
    """Each is timed after a first run in the same process, which pays for start-up."""
    recursion = ".ORIG x3000\nF ADD R0, R0, #1\nJSR F\n.END"
    for source, target, *lines in (
        (read_source("fib"), 0.2, "break FIB", "continue 10000"),
        (read_source("muldiv"), 0.2, "next 20000"),
        (read_source("sort"), 0.2, "next 20000"),
        (recursion, 2, "step 20000000", "backtrace all"),
    ):
        _, seconds = (time_last_command(create_session(source), *lines) for _ in range(2))
        print(f"{lines[-1]:<23}{seconds:8.2f}  {format_verdict(seconds <= target, f'{target} s')}")


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for measure in measure_continue, measure_history, measure_repetition:
            measure()
            print()
