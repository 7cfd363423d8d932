"""Writes sources and grading files in the working directory. `; ` separates their lines."""

from pathlib import Path

from lc3hw.sim.grading.grader import grade
from lc3hw.sim.grading.spec import read_spec

SUM = (  # by the book's convention: SUM(n) = n + SUM(n - 1)
    "HALT; SUM ADD R6, R6, #-2; STR R7, R6, #0; LDR R0, R6, #2; BRz END; ADD R0, R0, #-1; "
    "ADD R6, R6, #-1; STR R0, R6, #0; JSR SUM; LDR R0, R6, #0; ADD R6, R6, #2; LDR R1, R6, #2; "
    "ADD R0, R0, R1; END STR R0, R6, #1; LDR R7, R6, #0; ADD R6, R6, #1; RET"
)


def write_file(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def write_source(name, body, origin="x3000"):
    return write_file(name, f".ORIG {origin}\n{body}\n.END\n".replace("; ", "\n"))


def create_spec(*cases, shared_keys=""):
    text = shared_keys + "".join(f"\n[[case]]\n{case}\n" for case in cases)
    return read_spec(write_file("spec.toml", text.replace("; ", "\n")))


def grade_case(case, body, origin="x3000"):
    (outcome,) = grade(create_spec(case), write_source("p.asm", body, origin)).outcomes
    return outcome


def grade_problems(case, body, origin="x3000"):
    return "\n".join(grade_case(case, body, origin).problems)
