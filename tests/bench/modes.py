"""Interrupts, strict checking and the debugger's conditions, against the C baseline's rate.

Usage: python -m tests.bench.modes [PART...], where the parts are interrupts, strict and conditions.
Rates are by CPU time, and leave out a first run in the same process, which pays for start-up.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from functools import cache, partial

from lc3hw import Machine, assemble
from lc3hw.sim.debugger.debugger import Debugger
from tests.bench.run import ORDINARY, build_baseline, build_object, format_verdict, read_source

#: Installs a handler for the vector that counts its calls, and enables the device's interrupt.
PROLOGUE = """.ORIG x3000
    LEA R0, HANDLER\nSTI R0, VECTOR\nLD R0, INTERVAL\nSTI R0, TMI\nLD R0, ENABLE\nSTI R0, STATUS
    BR MAIN
    HANDLER ST R0, SAVED\nLDI R0, DATA\nLD R0, CALLS\nADD R0, R0, #1\nST R0, CALLS\nLD R0, SAVED
    RTI
    SAVED .FILL 0\nCALLS .FILL 0\nENABLE .FILL x4000\nINTERVAL .FILL 1\nTMI .FILL xFE0A
    VECTOR .FILL {}\nSTATUS .FILL {}\nDATA .FILL {}
    MAIN AND R0, R0, #0"""
KEYBOARD, TIMER = PROLOGUE.format("x180", "xFE00", "xFE02"), PROLOGUE.format("x181", *["xFE08"] * 2)
ALLOWED_FINDINGS = {
    "sort": ["uninitialized-memory"],
    "wide": ["uninitialized-register", "uninitialized-memory"],
}
#: As in the usual assignment, a line is printed after each delay loop.
BANNER = """.ORIG x3000
    LD R5, LINES
    LINE LEA R0, TEXT\nPUTS\nLD R1, DELAY
    WAIT ADD R1, R1, #-1\nBRp WAIT\nADD R5, R5, #-1\nBRp LINE\nHALT
    LINES .FILL 30000\nDELAY .FILL 10000\nTEXT .STRINGZ "*** *** ***\\n"
    .END"""


@cache
def measure_baseline_rate(source):
    command, rates = [build_baseline(), build_object("program", source)], []
    for _ in range(2):
        start = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        report = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stderr
        seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - start
        rates.append(int(re.match(rb"\d+", report)[0]) / seconds)
    return max(rates)


def measure_rate(run):
    """`run` returns how many instructions it has run."""
    rates = []
    for _ in range(3):
        start = time.process_time()
        rates.append(run() / (time.process_time() - start))
    return max(rates[1:])


def print_row(title, source, run, floor):
    rate, baseline_rate = measure_rate(run), measure_baseline_rate(source)
    verdict = format_verdict(rate / baseline_rate >= floor, floor)
    print(f"{title:<52}{rate / 1e6:7.0f} M/s{rate / baseline_rate:7.2f} x C  {verdict}", flush=True)


def run_machine(source, keys=b"", limit=None, **options):
    result = Machine(assemble(source), **options).run(keys, limit=limit)
    assert result.stop in ("halt", "limit"), result.message
    return result.instructions


def interrupts():
    keys = {"keys": bytes(2_000_000), "key_delay": 1000}
    for name in "banner", "fib", "sort":
        for title, prologue, options in (
            ("no keys", KEYBOARD, {}),
            ("a key every 1,000 instructions", KEYBOARD, keys),
            ("a tick every 1,000 instructions", TIMER, {"extensions": ["timer"]}),
        ):
            source = BANNER if name == "banner" else read_source(name)
            source = source.replace(".ORIG x3000", prologue)
            run = partial(run_machine, source, **options)
            print_row(f"{name}, {title}", source, run, 3)


def strict():
    for name in (*ORDINARY, "wide"):
        run = partial(
            run_machine,
            source := read_source(name),
            limit=200_000_000,
            strict=True,
            allow=ALLOWED_FINDINGS.get(name, []),
        )
        print_row(f"{name}, --strict", source, run, 0.25)


def conditions():
    def run_move(debugger, move):
        start = debugger.machine.state.instructions
        assert move().kind in ("limit", "start")
        return abs(debugger.machine.state.instructions - start)

    for name, location, condition in (
        ("fib", "FIB", "R0 > 99"),
        ("fib", "FIB", "[R6+1] > 99 && R0 > 99"),
        ("fib", "R3", ""),
        ("fib", "R0", "R0 == x7777"),
        ("fib", "xEF00:256", "R6 < xE000"),
    ):
        debugger = Debugger([assemble(source := read_source(name))])
        debugger.control.limit, table = 300_000_000, debugger.breakpoints
        kind = "break" if location == "FIB" else "watch"
        (table.add_breakpoint if kind == "break" else table.add_watchpoint)(location, condition)
        title = f"{kind} {location}{condition and ' if '}{condition}"
        print_row(title, source, partial(run_move, debugger, debugger.resume), 0.5)
        end = debugger.machine.state.instructions

        def run_backward(debugger=debugger, end=end):
            debugger._execution.timeline.seek(8 * end)
            return run_move(debugger, debugger.resume_backward)

        print_row("    in reverse", source, run_backward, 0.5)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (interrupts, strict, conditions)}
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"peak memory: {peak} MB  {format_verdict(peak < 300, 300)}")
