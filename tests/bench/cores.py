"""A Verilog core: its simulation against Verilator's, and the time to a verdict.

Usage: python -m tests.bench.cores [PART...], where the parts are verilator and verdict. It fails if
two results differ, and reports a missed target without failing.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lc3hw import Machine
from tests.bench.hardware import run_verilator
from tests.bench.run import EXAMPLES, HERE, LC3HW

CORES = EXAMPLES / "cores"
PROGRAMS = ("fib", "sieve", "muldiv", "sort", "chatter")
INSTRUCTION_COUNT = 3_000_000


def compare_with_verilator(directory):
    sources = [CORES / "textbook.v", HERE / "core_harness.cpp"]
    harness = run_verilator(directory, "Vtextbook", "-Wno-fatal", "-Wno-lint", *sources)
    print("program   M cycles/s  Verilator  ratio (target: 2)")
    for name in PROGRAMS:
        for limit in 10, INSTRUCTION_COUNT:  # the first run compiles
            machine = Machine(HERE / f"programs/{name}.asm", core=CORES / "textbook.toml")
            (memory := Path(directory, "memory")).write_bytes(machine.state.memory)
            start_time = time.process_time()
            result = machine.run(limit=limit)
            seconds = time.process_time() - start_time
        command = [harness, memory, str(result.cycles)]
        other = subprocess.run(command, check=True, capture_output=True)
        assert (other.stdout, memory.read_bytes()) == (result.output, bytes(machine.state.memory))
        rate, other_rate = (result.cycles / 1e6 / s for s in (seconds, float(other.stderr)))
        print(f"{name:<8}  {rate:10.0f}  {other_rate:9.1f}  {rate / other_rate:5.1f}")


def time_verdicts(directory):
    for name in "textbook", "compact":
        before = os.times()
        command = [LC3HW, "verify", CORES / f"{name}.toml", "--failures", directory]
        verdict = subprocess.check_output(command, text=True).splitlines()[-1]
        seconds = sum(os.times()[2:4]) - sum(before[2:4])
        print(f"{name}: {seconds:.1f} s of CPU time (target: 15 s); {verdict}")


if __name__ == "__main__":
    parts = {"verilator": compare_with_verilator, "verdict": time_verdicts}
    with tempfile.TemporaryDirectory() as build_directory:
        for part in sys.argv[1:] or parts:
            parts[part](build_directory)
