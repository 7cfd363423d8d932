"""How fast the assembler is, alone and beside lc3lab (`pip install lc3lab`).

Usage: python -m tests.bench.assembler. It reports a missed target without failing.
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lc3hw import assemble
from tests.bench.run import format_verdict

ROUTINE = """\
; Routine {n}: adds up a table.
SUM{n}  ST R7, SAVE{n}
        LEA R{a}, TABLE{n}      ; where it begins
        AND R{b}, R{b}, #0
        LD R{c}, COUNT{n}

LOOP{n} LDR R0, R{a}, #{offset}
        ADD R{b}, R{b}, R0
        ADD R{a}, R{a}, #{step}
        ADD R{c}, R{c}, #-1     ; one fewer to go
        BRp LOOP{n}
        NOT R0, R{b}
        STR R0, R6, #{step}
        OUT
        LD R7, SAVE{n}
        RET
SAVE{n} .BLKW 1
COUNT{n} .FILL #{count}
TABLE{n} .FILL x{word:04X}
NAME{n} .STRINGZ "sum {n}"
"""
STARTUP = """
import click, sys, time
start = time.process_time()
from lc3hw import load
load(sys.argv[1])
print(time.process_time() - start)
"""


def generate_program(lines, seed=0):
    rng = random.Random(seed)
    routines = []
    for n in range(lines // ROUTINE.count("\n")):
        a, b, c = rng.sample(range(1, 6), 3)
        numbers = {"offset": rng.randrange(-32, 32), "step": rng.randrange(1, 16)}
        numbers |= {"count": rng.randrange(999), "word": rng.randrange(0x10000)}
        routines.append(ROUTINE.format(n=n, a=a, b=b, c=c, **numbers))
    return f".ORIG x0200\n{''.join(routines)}.END\n"


def measure_minimum_times(*jobs, rounds=15):
    """Run the jobs alternately, and return the minimum CPU time of each."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        for job, elapsed in zip(jobs, times, strict=True):
            start = time.process_time()
            job()
            elapsed.append(time.process_time() - start)
    return [min(elapsed) for elapsed in times]


def compare_with_lc3lab():
    try:
        from lc3lab.assembler import assemble as assemble_with_lc3lab
    except ImportError:
        print("lc3lab is not installed: `pip install lc3lab` to compare with it")
        return
    source = generate_program(14_000)
    assert [(b.origin, b.words) for b in assemble(source).blocks] == assemble_with_lc3lab(
        source
    ).segments
    lc3hw_time, lc3lab_time = measure_minimum_times(
        lambda: assemble(source), lambda: assemble_with_lc3lab(source)
    )
    print(
        f"14,000 lines: {lc3hw_time * 1e3:.0f} ms, lc3lab {lc3lab_time * 1e3:.0f} ms, "
        f"{lc3hw_time / lc3lab_time:.2f} of its time; "
        f"{format_verdict(lc3hw_time <= 2 * lc3lab_time, 'at most 2')}"
    )


def measure_scaling():
    small, full = generate_program(5_000), generate_program(50_000)
    small_time, full_time = measure_minimum_times(
        lambda: assemble(small), lambda: assemble(full), rounds=7
    )
    words = len(assemble(full).blocks[0].words)
    print(
        f"50,000 lines ({words:,} words): {full_time * 1e3:.0f} ms, "
        f"{full_time / small_time:.1f} times "
        f"the time of 5,000; {format_verdict(full_time <= 15 * small_time, 'at most 15')}"
    )


def measure_many_files(directory):
    paths = [Path(directory, f"{n}.asm") for n in range(1000)]
    for n, path in enumerate(paths):
        path.write_text(generate_program(260, n))
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "lc3hw", "asm", *paths], check=True)
    elapsed = time.perf_counter() - start
    print(
        f"1,000 files of 260 lines at once: {elapsed:.1f} s; "
        f"{format_verdict(elapsed <= 10, '10 s')}"
    )
    command = [sys.executable, "-c", STARTUP, paths[0]]
    startup_time = min(float(subprocess.check_output(command)) for _ in range(15))
    print(f"importing the assembler and loading one of them: {startup_time * 1e3:.1f} ms")


if __name__ == "__main__":
    compare_with_lc3lab()
    measure_scaling()
    with tempfile.TemporaryDirectory() as directory:
        measure_many_files(directory)
