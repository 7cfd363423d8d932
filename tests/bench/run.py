"""`lc3hw run` against a tuned C interpreter: whole processes, taking turns, best of a few.

Usage: python -m tests.bench.run [PART...], where the parts are programs, options, sweep, start,
peer and memory. It fails if two outputs differ, and reports a missed target without failing.
"""

import os
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import geometric_mean

from lc3hw import Machine, assemble
from tests.bench import wide

HERE = Path(__file__).parent
EXAMPLES = HERE.parent.parent / "examples"
LC3HW = shutil.which("lc3hw", path=os.path.dirname(sys.executable))
REPEATS = 5
ORDINARY = ("spin", "fib", "sieve", "muldiv", "sort", "strings", "frames")
TARGETS = {"forth": 4, "wide": 4, "patch": 1}


def read_source(name):
    if name == "wide":
        return wide.read_source()
    directory = EXAMPLES if name in ("forth", "hello") else HERE / "programs"
    return (directory / f"{name}.asm").read_text()


def read_keys(name):
    return (HERE / "programs/primes.fth").read_bytes() if name == "forth" else b""


def build_object(name, text=None):
    """A classic object file, which is all that the baseline reads."""
    ((origin, words, _),) = assemble(text or read_source(name)).blocks
    Path(f"{name}.obj").write_bytes(struct.pack(f">{len(words) + 1}H", origin, *words))
    return f"{name}.obj"


def time_commands(*commands, stdin=b"", repeats=REPEATS, same_output=True):
    """The least seconds that each command takes."""
    Path("stdin").write_bytes(stdin)
    best, outputs = [float("inf")] * len(commands), set()
    for _ in range(repeats):
        for number, command in enumerate(commands):
            with open("stdin") as stdin_file, open("stdout", "w") as stdout_file:
                start = time.perf_counter()
                result = subprocess.run(
                    command, stdin=stdin_file, stdout=stdout_file, stderr=subprocess.PIPE
                )
                best[number] = min(best[number], time.perf_counter() - start)
            assert result.returncode in (0, 4), result.stderr
            outputs.add(Path("stdout").read_bytes())
    assert len(outputs) == 1 or not same_output, f"the outputs of {commands} differ"
    return best


def format_verdict(met, target):
    return f"target {target}: {'met' if met else 'MISSED'}"


@cache
def build_baseline():
    flags = ["-O3", "-march=native", HERE / "switch_vm.c", "-o", "switch_vm"]
    subprocess.run(["cc", *flags], check=True)
    return "./switch_vm"


def programs():
    compiler = shutil.which("cc")
    print(f"{'program':<9}{'C':>8}{'lc3hw':>8}{'ratio':>8}{'Machine.run':>13}{'steady ratio':>14}")
    ratios, seconds = {}, {}
    for name in (*ORDINARY, *TARGETS, "chatter"):
        path = build_object(name)
        baseline = [[build_baseline(), path]] if compiler else []
        run_time, *peer_time = time_commands([LC3HW, "run", path], *baseline, stdin=read_keys(name))
        c = peer_time[0] if peer_time else float("nan")
        first, again = (time_in_python(path, read_keys(name)) for _ in range(2))
        ratios[name], seconds[name] = c / run_time, run_time
        note = (
            format_verdict(c / run_time >= TARGETS[name], TARGETS[name]) if name in TARGETS else ""
        )
        print(
            f"{name:<9}{c:8.2f}{run_time:8.2f}{c / run_time:8.1f}"
            f"{first:13.2f}{c / again:14.1f}  {note}"
        )
    mean = geometric_mean(ratios[name] for name in ORDINARY) if compiler else float("nan")
    print(f"ordinary code, geometric mean: {mean:.1f}  {format_verdict(mean >= 6.7, 6.7)}")
    share = seconds["chatter"] / seconds["spin"]
    print(f"chatter over spin: {share:.2f}  {format_verdict(share <= 1, 1)}")


def time_in_python(path, stdin):
    start = time.perf_counter()
    Machine(path).run(stdin)
    return time.perf_counter() - start


def options():
    enable = ".ORIG x3000\nLD R0, #2\nSTI R0, #2\nBR #2\n.FILL x4000\n.FILL xFE00\nAND R0, R0, #0"
    print(f"{'time over plain':<16}{'interrupts on':>14}{'--protect':>11}{'--limit':>9}")
    for name in "spin", "fib", "sieve":
        plain = [LC3HW, "run", build_object(name)]
        listening = [
            LC3HW,
            "run",
            build_object("listening", read_source(name).replace(".ORIG x3000", enable)),
        ]
        base, *others = time_commands(
            plain, listening, [*plain, "--protect"], [*plain, "--limit", "2e9"]
        )
        print(f"{name:<16}" + "{:14.2f}{:11.2f}{:9.2f}".format(*(item / base for item in others)))


def sweep():
    names = ("fib", "forth", "wide")
    print(f"{'milliseconds':<13}" + "".join(f"{name:>8}" for name in names))
    paths = [build_object(name) for name in names]
    for limit in (first * 10**power for power in range(3, 9) for first in (1, 3)):
        commands = [[LC3HW, "run", path, "--limit", str(limit)] for path in paths]
        times = time_commands(*commands, stdin=read_keys("forth"), same_output=False)
        print(f"{limit:>13,}" + "".join(f"{1000 * seconds:8.0f}" for seconds in times))


def start():
    commands = [LC3HW, "run", EXAMPLES / "hello.asm"], [sys.executable, "-c", "import click"]
    run_time, click = time_commands(*commands, repeats=40, same_output=False)
    print(
        f"hello: {1000 * run_time:.0f} ms, {run_time / click:.2f} times importing click",
        end="  ",
    )
    print(format_verdict(run_time / click <= 1.5, 1.5))
    image, count, start_time = assemble(read_source("hello")), 10_000, time.perf_counter()
    for _ in range(count):
        Machine(image).run()
    print(f"hello from Python: {(time.perf_counter() - start_time) / count * 1e6:.0f} µs a machine")


def peer():
    lc3lab = shutil.which("lc3lab")
    if not lc3lab:
        print("lc3lab is not on the PATH: `pip install lc3lab` to compare with it")
        return
    for rounds in 1, 10:
        Path("fib.asm").write_text(read_source("fib").replace("#1100", f"#{rounds}"))
        commands = [LC3HW, "run", "fib.asm"], [lc3lab, "run", "fib.asm", "--max", "100000000"]
        run_time, peer_time = time_commands(*commands, repeats=2, same_output=False)
        print(f"fib, {rounds} rounds: lc3lab {peer_time:.2f} s, lc3hw {run_time:.2f} s")


def memory():
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    )
    endless = read_source("patch").replace("BRp ROUND", "BR ROUND")
    runs = [(build_object("spin"), "2e9"), (build_object("wide"), "2e9")]
    for path, limit in [*runs, *((build_object("rewriting", endless), n) for n in ("1e9", "1e10"))]:
        command = [sys.executable, "-c", script, LC3HW, "run", path, "--limit", limit]
        peak = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True).strip()
        print(f"peak memory of {path}, up to {limit} instructions: {peak} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (programs, options, sweep, start, peer, memory)}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()
