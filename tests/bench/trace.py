"""`--trace` to a file, in lines a second of CPU time, with start-up left out.

Usage: python -m tests.bench.trace [LC3HW], where LC3HW is the command of version 0.1.0. With it,
the two must write the same text. It reports a missed target without failing.
"""

import filecmp
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench.run import LC3HW, format_verdict, read_keys, read_source

LINE_COUNT = 2_000_000
REPEATS = 3  #: version 0.1.0 runs once
BASELINE_RATE = 300_000  #: of version 0.1.0, for when it is not given
COMMANDS = ("run",), ("sim", "--engine", "compiled")
INTERRUPTS = """.ORIG x3000
        LEA R0, HANDLER
        STI R0, VECTOR
        LD R0, ENABLE
        STI R0, KBSR
LOOP    ADD R1, R1, #1
        ST R1, COUNT
        BR LOOP
HANDLER LDI R0, KBDR
        ADD R2, R2, R0
        RTI
VECTOR  .FILL x0180
ENABLE  .FILL x4000
KBSR    .FILL xFE00
KBDR    .FILL xFE02
COUNT   .BLKW 1
        .END
"""
MULTIPLY = """;@extension multiply
        .ORIG x3000
LOOP    ADD R1, R1, #3
        MUL R2, R1, R1
        ADD R3, R3, R2
        BR LOOP
        .END
"""
#: By name, the source, the keys and more options.
PROGRAMS = {
    **{
        name: (read_source(name), read_keys(name), ())
        for name in ("fib", "forth", "chatter", "patch", "wide")
    },
    "interrupts": (INTERRUPTS, b"key" * 100_000, ("--key-delay", "20")),
    "multiply": (MULTIPLY, b"", ()),
}


def measure_process(command, stderr_path):
    """Return the CPU seconds and the peak megabytes of a command that reaches its limit."""
    with open("stdin") as stdin, open(stderr_path, "w") as stderr:
        process = subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 4, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def measure_rates(executables, arguments):
    """Return the lines a second of each executable, and the peak megabytes of the first."""
    samples = {}
    for repeat in range(REPEATS):
        for index, executable in enumerate(executables[:1] if repeat else executables):
            for limit in 1, LINE_COUNT:
                command = [executable, *arguments, "--trace", "--limit", str(limit)]
                samples.setdefault((index, limit), []).append(measure_process(command, f"{index}"))
    assert len(executables) == 1 or filecmp.cmp("0", "1", shallow=False), "the traces differ"
    rates = [
        LINE_COUNT / (min(samples[index, LINE_COUNT])[0] - min(samples[index, 1])[0])
        for index in range(len(executables))
    ]
    return rates, max(megabytes for _, megabytes in samples[0, LINE_COUNT])


def measure_programs(baseline):
    print(f"{'M lines/s':<16}{'now':>6}{'0.1.0':>7}{'ratio':>7}{'MB':>5}")
    for command in COMMANDS:
        for name, (source, keys, options) in PROGRAMS.items():
            Path(f"{name}.asm").write_text(source)
            Path("stdin").write_bytes(keys)
            executables = [LC3HW] if ";@extension" in source else [LC3HW, *baseline]
            rates, megabytes = measure_rates(executables, [*command, f"{name}.asm", *options])
            rate, old_rate, *_ = *rates, BASELINE_RATE
            verdict = format_verdict(rate >= 5 * old_rate and megabytes < 300, "5, in 300 MB")
            print(
                f"{command[0]:<4}{name:<12}{rate / 1e6:6.1f}{old_rate / 1e6:7.2f}"
                f"{rate / old_rate:7.1f}{megabytes:5}  {verdict}"
            )


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    baseline_commands = [os.path.abspath(path) for path in sys.argv[1:2]]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        measure_programs(baseline_commands)
