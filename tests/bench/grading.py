"""Grading a class, and ten times a class, as whole processes with every report written.

Usage: python -m tests.bench.grading [--baseline LC3HW] [--ensemble PYTHON]. LC3HW is the `lc3hw`
command of version 0.1.0, and PYTHON is an interpreter that has `lc3-ensemble-test`. It reports a
missed target without failing.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.bench.run import EXAMPLES, LC3HW, format_verdict

CASE_COUNT = 20
REPORTS = ["--json", "r.json", "--junit", "r.xml", "--csv", "r.csv"]
MEASURE_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""
#: The same cases in one process, with no test runner and no report, which favours that library.
ENSEMBLE_SCRIPT = """
import json, sys, tomllib
from ensemble_test.autograder import LC3UnitTestCase
cases = tomllib.load(open("spec.toml", "rb"))["case"]
LC3UnitTestCase.setUpClass()

def run_case(source, case):
    test = LC3UnitTestCase()
    test.setUp()
    try:
        test.loadCode(source)
        test.defineSubroutine("MULT", {0: "a", 1: "b"}, ret=2)
        test.callSubroutine("MULT", list(case["set"].values()), max_instrs_run=1_000_000)
        test.assertReturned()
        test.assertReg(2, case["expect"]["R2"])
        test.assertRegsPreserved([1, 3])
    except Exception:
        return False
    return True

sources = (open(path).read() for path in sys.argv[1:])
results = [{"passed": all([run_case(source, case) for case in cases])} for source in sources]
json.dump({"submissions": results}, open("r.json", "w"))
"""


class Measurement(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  #: of the largest process

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} s of CPU, {self.megabytes:.0f} MB"


def write_class(size, shared_keys=""):
    """Of every 20 submissions, 14 are right, 4 wrong, 1 does not assemble and 1 spins."""
    rng = random.Random(size)
    with open("spec.toml", "w") as spec:
        spec.write(shared_keys)
        for _ in range(CASE_COUNT):
            a, b = rng.randrange(-99, 100), rng.randrange(100)
            spec.write(f'[[case]]\ncall = "MULT"\nset = {{ R0 = {a}, R1 = {b} }}\n')
            spec.write(f'expect = {{ R2 = {a * b} }}\npreserve = ["R1", "R3"]\n')
    right, wrong = ((EXAMPLES / f"grading/{name}.asm").read_text() for name in ("right", "wrong"))
    broken, spinning = right.replace("BRz DONE", "BRz DOEN"), right.replace("BRp AGAIN", "BR AGAIN")
    kinds = [right] * 14 + [wrong] * 4 + [broken, spinning]
    for number in range(size):  # each has different words, and code at another address
        padding = f".FILL {number}\n.BLKW {rng.randrange(1, 200)}\nMULT "
        source = kinds[number % 20].replace("\nMULT ", "\n" + padding)
        Path(f"{number}.asm").write_text(source.replace(", xF", ", #15"))  # as all tools accept
    return [f"{number}.asm" for number in range(size)]


def measure_commands(commands, paths, round_count):
    """Return each command's least figures. They take turns, and must pass the same submissions."""
    rounds = []
    for command in commands * round_count:
        for report in REPORTS[1::2]:
            Path(report).unlink(missing_ok=True)
        output = subprocess.check_output([sys.executable, "-c", MEASURE_SCRIPT, *command, *paths])
        results = json.loads(Path("r.json").read_text())["submissions"]
        assert [result["passed"] for result in results] == [int(p[:-4]) % 20 < 14 for p in paths]
        rounds.append(list(map(float, output.split())))
    by_command = (rounds[index :: len(commands)] for index in range(len(commands)))
    return [Measurement(*map(min, zip(*figures, strict=True))) for figures in by_command]


def create_command(program, *options):
    return [program, "test", "spec.toml", *REPORTS, *options]


def compare_with_baseline(baseline, paths):
    for options in ([], ["--jobs", "1"]):
        commands = [create_command(program, *options) for program in (LC3HW, baseline)]
        new, old = measure_commands(commands, paths, 5)
        ratio = new.seconds / old.seconds
        print(f"beside 0.1.0{' with --jobs 1' if options else ''}: {new}; 0.1.0 {old}")
        print(f"  {ratio:.2f} of its time, {new.cpu_seconds / old.cpu_seconds:.2f} of its CPU time")
        print(" ", format_verdict(ratio <= 0.5, "half"))


def compare_with_ensemble(python, paths):
    commands = [create_command(LC3HW, "--jobs", "1"), [python, "-c", ENSEMBLE_SCRIPT]]
    finite_paths = [path for number, path in enumerate(paths) if number % 20 < 19]
    for title, selection in (("all", paths), ("without the endless loops", finite_paths)):
        own, other = measure_commands(commands, selection, 1)
        ratio = other.cpu_seconds / own.cpu_seconds
        print(f"beside lc3-ensemble-test, {title}: {own}; it {other}")
        print(f"  {ratio:.1f} times as fast  {format_verdict(ratio >= 5, '5 times')}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--baseline", type=os.path.abspath)
    parser.add_argument("--ensemble", type=os.path.abspath)
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        (strict,) = measure_commands(
            [create_command(LC3HW)], write_class(400, "strict = true\n"), 1
        )
        print(f"400 strict submissions of {CASE_COUNT} cases: {strict}")
        (large,) = measure_commands([create_command(LC3HW)], write_class(4000), 1)
        paths = write_class(400)
        (small,) = measure_commands([create_command(LC3HW)], paths, 1)
        print(f"400 submissions: {small}\n4,000 submissions: {large}")
        print(" ", format_verdict(large.megabytes < 1.25 * small.megabytes, "flat memory"))
        if arguments.baseline:
            compare_with_baseline(arguments.baseline, paths)
        if arguments.ensemble:
            compare_with_ensemble(arguments.ensemble, paths)


if __name__ == "__main__":
    main()
