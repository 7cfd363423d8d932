"""The Python API refuses a wrong argument with an `Error` that names the parameter and value."""

import gc

import pytest

from lc3hw import Error, Machine, assemble
from lc3hw.hdl import CPU, Computer
from lc3hw.hdl.control.word import Micro
from lc3hw.sim.grading.grader import grade, grade_all
from lc3hw.sim.grading.spec import Spec, read_spec

ECHO = assemble(".ORIG x3000\nL GETC\nOUT\nBR L\n.END")
SPEC = Spec("spec.toml", [], {})

MACHINE_OPTIONS = {
    "engine": [None, ["compiled"], "fast"],
    "edition": ["3", None, [3], 4],
    "protect": ["no", None],
    "start": [1.5, ["L"], b"L"],
    "key_delay": ["5", None, 0.5, -1, True],
    "randomize": ["seed", True, 0.5],
    "memory_latency": ["1", 0, None],
    "microcode": [5, b"a.csv", [1]],
    "check": ["yes"],
    "strict": ["false"],
}
RUN_OPTIONS = {
    "input": [12, None, ["a"], "\ud800"],
    "limit": ["9", 1.5, -1, True, float("inf"), float("nan")],
    "speed": ["fast", 0, float("nan"), float("inf")],
    "console": [5, "stdin"],
    "vcd": [1, True, "a\0.vcd"],
    "cycles": [5, "1:2", (1,), (2, 1), (-1, 2)],
    "force": ["yes"],
    "stats": ["yes"],
    "listeners": [5, [5]],
}
CALLS = [
    *[
        (name, value, lambda value, name=name: Machine(ECHO, **{name: value}))
        for name, values in MACHINE_OPTIONS.items()
        for value in values
    ],
    *[
        (name, value, lambda value, name=name: Machine(ECHO).run(**{"limit": 9, name: value}))
        for name, values in RUN_OPTIONS.items()
        for value in values
    ],
    ("programs", ["a.asm"], Machine),
    ("programs", 0, Machine),
    ("location", None, lambda value: Machine(ECHO)[value]),
    ("location", slice(1, 2), lambda value: Machine(ECHO)[value]),
    ("location", 0.5, lambda value: Machine(ECHO).__setitem__(value, 1)),
    ("count", "2", lambda value: Machine(ECHO).read("L", value)),
    ("value", None, lambda value: Machine(ECHO).__setitem__("R0", value)),
    ("value", {1: 2}, lambda value: Machine(ECHO).__setitem__("L", value)),
    ("value", 0.5, lambda value: Machine(ECHO).__setitem__("L", [1, value])),
    ("microcode[1]", "row", lambda value: Machine(ECHO, engine="compiled", microcode={1: value})),
    ("microcode[1].j", "18", lambda value: CPU(microcode={1: Micro(j=value)})),
    ("microcode", "a.csv", lambda value: CPU(microcode=value)),
    ("edition", "3", CPU),
    ("edition", [], Computer),
    ("path", 0, read_spec),
    ("limit", "9", lambda value: read_spec("spec.toml", limit=value)),
    ("spec", "spec.toml", lambda value: grade(value, "a.asm")),
    ("path", None, lambda value: grade(SPEC, value)),
    ("paths", "a.asm", lambda value: grade_all(SPEC, value)),
    ("jobs", "2", lambda value: grade_all(SPEC, [], value)),
]


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
@pytest.mark.parametrize(
    ("name", "value", "call"), CALLS, ids=[f"{name}={value!a}" for name, value, _ in CALLS]
)
def test_a_wrong_argument(name, value, call):
    with pytest.raises(Error) as raised:
        call(value)
    assert f"`{name}`" in str(raised.value) and repr(value) in str(raised.value)
    if name.startswith(("microcode", "edition")):
        del raised
        gc.collect()  # Amaranth warns of a half-built CPU when it is freed


def test_a_whole_float_is_an_integer():
    machine = Machine(ECHO, edition=3.0, key_delay=1e1)
    machine["R1"] = 1e3
    result = machine.run(b"a" * 100, limit=1e2)
    assert (result.instructions, result.registers["R1"]) == (100, 1000)


@pytest.mark.parametrize("engine", ["behavioural", "compiled"])
@pytest.mark.parametrize("limit", [0, 1, 30])
def test_unread_input_stays_queued(engine, limit):
    machine = Machine(ECHO, engine=engine)
    results = [machine.run("abc", limit=limit), machine.run("de", limit=0), machine.run(limit=999)]
    assert b"".join(result.output for result in results) == b"abcde"


def test_input_is_queued_behind_a_long_backlog():
    machine, backlog = Machine(ECHO), bytes(range(1, 251)) * 600
    first, second = machine.run(backlog, limit=1), machine.run("end", limit=1)
    assert first.output + second.output + machine.run(limit=10**7).output == backlog + b"end"


def test_an_exception_drops_neither_input_nor_output():
    def interrupt(_):
        if machine.state.keys_read:
            raise KeyboardInterrupt

    machine = Machine(ECHO)
    with pytest.raises(KeyboardInterrupt):
        machine.run("abcdef", limit=50, listeners=[interrupt])
    assert machine.run(limit=999).output == b"abcdef"
    assert machine.run("g", limit=999).output == b"g"
