"""Whether commands are linear in blocks, labels, files, options, cases and diagnostics.

Usage: python -m tests.bench.scaling. It reports a missed target without failing.
tests/test_scaling.py runs the same workloads, and counts executed lines instead of time.
"""

import gc
import os
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

from click.testing import CliRunner

from lc3hw import load
from lc3hw.cli import main
from lc3hw.toolchain.objects.writer import save
from tests.bench.run import format_verdict

SMALL_COUNT, LARGE_COUNT = 2_000, 20_000
MAX_RATIO = 20  #: of their times: 10 is linear, and 100 is quadratic
MAIN = ".ORIG x3000\nMAIN HALT\n.END\n"

#: By name: a command line, its standard input and its exit status. `{name}` is a list of items.
WORKLOADS = {
    "--show, a range": ("run data.asm --show x4000:{count}", "", 0),
    "--show, --set": ("run data.obj {options}", "", 0),
    "--trace": ("run chain.asm --start x4000 --trace", "", 0),
    "entry point": ("run code.asm", "", 0),
    "files": ("run main.asm {files} {options}", "", 0),
    "asm --listing": ("asm data.asm --listing -o listed.obj", "", 0),
    "warnings": ("check unfinished.asm", "", 0),
    "suppressed errors": ("check distant.asm", "", 1),
    "dis": ("dis data.obj", "", 0),
    "fmt": ("fmt --check code.asm", "", 1),
    "test, strings": ("test strings.toml data.asm", "", 1),
    "test, cases": ("test cases.toml main.asm", "", 1),
    "debug, list": ("debug data.asm", "{listings}", 0),
    "debug, break": ("debug data.asm", "{breakpoints}", 0),
}


def generate_blocks(count, body, stride=2):
    return "".join(f".ORIG x{0x4000 + stride * n:04X}\nL{n} {body}\n.END\n" for n in range(count))


def write_inputs(count):
    """Write the files of WORKLOADS, with `count` blocks, and return the values of its fields."""
    numbers = range(count)
    sources = {
        "main.asm": MAIN,
        "support.asm": generate_blocks(count, ".FILL L0"),
        "data.asm": MAIN + generate_blocks(count, ".FILL L0"),
        "code.asm": MAIN + generate_blocks(count, "ADD R0, R0, #1\nRET"),
        "chain.asm": generate_blocks(count, "NOP", 1) + f".ORIG {0x4000 + count:#x}\nHALT\n.END",
        "unfinished.asm": generate_blocks(count, "ADD R0, R0, #1"),
        "distant.asm": MAIN + generate_blocks(count, "LD R0, MAIN") + ".ORIG NOWHERE\n.END",
        "strings.toml": "[[case]]\noutput = 'x'\n[case.set]\n"
        + "".join(f"L{n} = 'a'\n" for n in numbers),
        "cases.toml": "support = ['support.asm']\n"
        + "".join(f"[[case]]\nset.L{n} = 'a'\nexpect.L{n} = 1\n" for n in numbers[::10]),
        **{f"{n}.asm": f".ORIG x{0x4000 + n:04X}\nL{n} .FILL 0\n.END" for n in numbers},
    }
    for name, text in sources.items():
        Path(name).write_text(text)
    save(load("data.asm"), "data.obj")
    return {
        "count": count,
        "files": " ".join(f"{n}.asm" for n in numbers),
        "options": " ".join(f"--set L{n}=L{n} --show L{n}" for n in numbers),
        "listings": "".join(f"list data.asm:{3 * n + 1}\n" for n in numbers[::10]),
        "breakpoints": "".join(f"break data.asm:{3 * n + 1}\ndelete\n" for n in numbers[::10]),
    }


def run_workload(name, fields):
    command_line, stdin, status = WORKLOADS[name]
    arguments = command_line.format(**fields).split()
    result = CliRunner().invoke(main, arguments, stdin.format(**fields), catch_exceptions=False)
    assert result.exit_code == status, result.output[-1000:]


@contextmanager
def discard_stdout():
    """The debugger writes to descriptor 1, which `CliRunner` does not capture."""
    with open(os.dup(1), "w") as original, open(os.devnull, "w") as null:
        os.dup2(null.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 1)


def measure_workloads(count, repeats):
    """Return the least CPU time of each workload."""
    seconds = dict.fromkeys(WORKLOADS, float("inf"))
    with tempfile.TemporaryDirectory() as directory, chdir(directory), discard_stdout():
        fields = write_inputs(count)
        for name in [*WORKLOADS] * repeats:
            gc.collect()
            start = time.process_time()
            run_workload(name, fields)
            seconds[name] = min(seconds[name], time.process_time() - start)
    return seconds


if __name__ == "__main__":
    small, large = (measure_workloads(count, 3) for count in (SMALL_COUNT, LARGE_COUNT))
    print(f"{'seconds':<18}{SMALL_COUNT:>7,}{LARGE_COUNT:>8,}{'ratio':>7}")
    for workload in WORKLOADS:
        ratio = large[workload] / small[workload]
        print(
            f"{workload:<18}{small[workload]:7.2f}{large[workload]:8.2f}{ratio:7.1f}  "
            f"{format_verdict(ratio <= MAX_RATIO, f'at most {MAX_RATIO}')}"
        )
