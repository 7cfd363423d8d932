"""The grader, the debugger, --strict and --trace follow an extension with no code of their own."""

import shlex
from pathlib import Path

import pytest

from lc3hw import Error, Machine, assemble
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.grading.grader import grade
from lc3hw.sim.grading.spec import read_spec
from lc3hw.sim.runtime.run_config import RunConfig
from lc3hw.sim.runtime.trace import TracePrinter
from tests.sim.model.test_extensions import NESTED
from tests.sim.suite import assemble_program

NEGATE = """\
from lc3hw.extensions import DR, SR1, Extension
extension = Extension("negate")
@extension.instruction("NEG", "1101", DR, SR1)
def negate(m, dr, sr1):
    m.set_result(dr, -m.registers[sr1])
"""
CASE = "[[case]]\nset = { R1 = 5 }\nexpect = { R0 = -5 }\n"


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lab").mkdir()
    Path("lab/negate.py").write_text(NEGATE)


def grade_body(spec_text, body, header=""):
    Path("lab/spec.toml").write_text(spec_text)
    Path("a.asm").write_text(f"{header}.ORIG x3000\n{body}\nHALT\n.END\n")
    return grade(read_spec("lab/spec.toml"), "a.asm")


def test_a_grading_file_loads_an_extension_beside_it():
    spec_text = f'extensions = ["negate.py", "timer"]\n{CASE}'
    assert grade_body(spec_text, "NEG R0, R1", ";@extension timer\n").points == 1
    (failure,) = grade_body(spec_text, "NEG R0, R2").failures
    words = " ".join(shlex.split(failure.replay.replace("\\", "/")))
    assert "--extension lab/negate.py --extension timer" in words


def test_a_submission_gets_only_the_extensions_that_are_listed():
    result = grade_body(CASE, "MUL R0, R1, #-1", ";@extension multiply\n")
    assert result.points == 0 and "multiply" in result.error


@pytest.mark.parametrize(
    ("spec_text", "expected_message"),
    [
        (f'extensions = ["absent.py"]\n{CASE}', "absent.py"),
        (f'{CASE}{CASE}extensions = ["timer"]\n', "the same in every case"),
    ],
)
def test_a_wrong_extension_is_the_grading_files_mistake(spec_text, expected_message):
    with pytest.raises(Error, match=expected_message):
        grade_body(spec_text, "NOP")


def test_strict_follows_an_uninitialized_operand_through_an_added_instruction():
    body = "AND R1, R1, #0\nADD R1, R1, #3\nMUL R0, R1, R2\nOUT\nHALT"
    image = assemble(f";@extension multiply\n.ORIG x3000\n{body}\n.END")
    assert "the output depends on R2" in Machine(image, strict=True).run(limit=99).message


def test_the_trace_names_each_interrupts_device():
    machine, lines = Machine(assemble_program(NESTED), extensions=["timer"]), []
    printer = TracePrinter(machine.program, machine.state, lines.append)
    machine.run("k", limit=5000, record=True, listeners=[printer])
    text = "".join(lines)
    assert 0 < text.index("keyboard interrupt") < text.index("timer interrupt")


def test_stepping_back_through_nested_interrupts_retraces_every_state():
    config = RunConfig({"extensions": ["timer"]}, input=b"k")
    debugger = Debugger([assemble_program(NESTED)], config)
    debugger.step_into(1000)
    states = [debugger.machine.state.copy()]
    for _ in range(12):
        debugger.step_into()
        states.append(debugger.machine.state.copy())
    assert {state.priority for state in states} == {4, 6}
    for expected in reversed(states[:-1]):
        debugger.step_back()
        assert debugger.machine.state == expected
