"""Extensions are proved, and a wrong one gets a counterexample that its printed command replays."""

from pathlib import Path

import pytest
import z3

from lc3hw import isa
from lc3hw.extensions.loader import resolve_extensions
from lc3hw.hdl import Computer
from lc3hw.hdl.control.microcode_csv import read_microcode_csv
from lc3hw.sim.verification.design import SymbolicDesign
from lc3hw.sim.verification.execution import NEGATIVE_SHIFT, UNMASKED_OPERAND, ZERO_DIVISOR
from lc3hw.sim.verification.prover import RESULT_MISMATCH, Prover
from lc3hw.sim.verification.variables import FETCHED
from tests.sim.verification.verdicts import run_printed_command, run_prove

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
EXAMPLES, BUILTIN = ROOT / "examples/extensions", ROOT / "lc3hw/extensions/builtin"
SUB_ROWS, SUB_SEMANTICS = (ROOT / f"examples/microcode/sub.{suffix}" for suffix in ("csv", "py"))
AGREEMENT = "the hardware and the semantics agree on this step\n"

#: An instruction of two registers, `a` and `b`, whose hardware is one gate.
OPERATION = """\
from lc3hw.extensions import DR, SR1, SR2_OR_IMM5, Extension

extension = Extension("operation")


@extension.instruction("OP", "1101", DR, SR1, SR2_OR_IMM5)
def compute(m, dr, sr1, b):
    a = m.registers[sr1]
    m.set_result(dr, {semantics})


@extension.hardware
def build_hardware(hw):
    a, b = hw.sr1_out, hw.sr2mux_out
    hw.add_gate("GateOP", {gate})
    hw.add_state(13, "SR1MUX=IR[8:6] GateOP LD.REG LD.CC", j=18)
"""


def write_operation(directory, semantics, gate):
    path = directory / "operation.py"
    path.write_text(OPERATION.format(semantics=semantics, gate=gate))
    return path


@pytest.mark.parametrize(
    ("edition", "extensions", "path_count"),
    [
        (3, ["multiply"], 32),
        (3, ["timer"], 33),
        (3, [EXAMPLES / "stack.py"], 35),
        (2, [EXAMPLES / "shift.py"], 23),
        (2, [EXAMPLES / "leds.py", "random", "video"], 23),
    ],
    ids=["multiply", "timer", "stack", "shift", "leds, random and video"],
)
def test_an_extension_is_proved(edition, extensions, path_count):
    flags = [argument for name in extensions for argument in ("--extension", name)]
    result = run_prove("--edition", edition, *flags)
    assert result.exit_code == 0
    assert result.stdout.startswith(f"proved, on all {path_count} paths")


def test_the_sub_rows_are_proved_unless_dr_is_the_subtracted_register():
    """docs/microcode.md states that restriction."""
    extensions = resolve_extensions([SUB_SEMANTICS])
    computer = Computer(3, read_microcode_csv(SUB_ROWS, 3, extensions), extensions)
    is_restricted = z3.And(
        isa.OPCODE(FETCHED) == isa.Opcode.RESERVED.value,
        isa.IMMEDIATE(FETCHED) == 0,
        isa.DR(FETCHED) == isa.SR2(FETCHED),
    )
    paths = Prover(SymbolicDesign(computer), assumptions=(z3.Not(is_restricted),)).prove()
    assert (18, 33, 28, 30, 32, 13, 50, 58, 18) in [path.states for path in paths]

    result = run_prove("--microcode", SUB_ROWS, "--extension", SUB_SEMANTICS)
    assert result.exit_code == 1 and result.stdout.startswith(f"{RESULT_MISMATCH}: `SUB R")
    assert "went wrong on `SUB R" in run_printed_command(result.stdout).stderr


@pytest.mark.parametrize(
    ("source", "old", "new", "reported", "replayed"),
    [
        pytest.param(
            EXAMPLES / "stack.py", "SPMUX=SP+1", "SPMUX=SP-1", "R6: ", "R6: ", id="microcode row"
        ),
        pytest.param(
            EXAMPLES / "shift.py",
            "hw.sr1_out >> amount",
            "hw.sr1_out.as_signed() >> amount",
            "`SHR R",
            "went wrong on `SHR R",
            id="gate",
        ),
        pytest.param(
            BUILTIN / "multiply.py",
            "hw.sr1_out * hw.sr2mux_out",
            "hw.sr1_out[:15] * hw.sr2mux_out",
            "`MUL R",
            "went wrong on `MUL R",
            id="multiplier",
        ),
        pytest.param(
            EXAMPLES / "leds.py",
            "leds.pattern.eq(leds.write_data)",
            "leds.pattern.eq(leds.write_data | leds.pattern)",
            "leds.pattern=x",
            "leds.pattern: the hardware has",
            id="device register",
        ),
        pytest.param(
            BUILTIN / "timer.py",
            'timer.is_read("TMR") & is_ready',
            'timer.is_read("TMR") & (timer.interval != 0)',
            "timer.countdown=x",
            "timer.countdown: the hardware has",
            id="countdown",
        ),
        pytest.param(
            BUILTIN / "timer.py",
            "request.eq(is_ready & timer.interrupt_enable)",
            "request.eq(is_ready)",
            "timer.interval=x",
            "passed through states 18, 49,",
            id="interrupt request",
        ),
        pytest.param(
            BUILTIN / "random.py",
            'device.is_read("RNG")',
            'device.is_addressed("RNG")',
            "latency=x0002",
            "went wrong on",
            id="side effect in each wait cycle",
        ),
    ],
)
def test_wrong_hardware_gets_a_counterexample(tmp_path, source, old, new, reported, replayed):
    text, path = source.read_text(), tmp_path / "wrong.py"
    assert old in text
    path.write_text(text.replace(old, new))
    result = run_prove("--edition", 2, "--extension", path)
    assert result.exit_code == 1 and result.stdout.startswith(RESULT_MISMATCH)
    assert reported in result.stdout and "note:" not in result.stdout
    replay = run_printed_command(result.stdout)
    assert replay.exit_code == 1 and replayed in replay.stderr
    assert run_printed_command(result.stdout.replace(str(path), str(source))).stdout == AGREEMENT


def test_a_counterexample_sets_an_added_register(tmp_path):
    path = write_operation(tmp_path, "a", 'a | hw.add_register("TEMP")')
    report = run_prove("--edition", 2, "--extension", path).stdout
    assert "TEMP=x" in report and "went wrong on `OP R" in run_printed_command(report).stderr


@pytest.mark.parametrize(
    ("semantics", "gate", "claim"),
    [
        ("a + b >> 1", "(a + b)[1:16]", RESULT_MISMATCH),  # the carry is kept
        ("a - b < 0", "a < b", UNMASKED_OPERAND),  # right in Python, but not in native code
        ("a // b", "a", ZERO_DIVISOR),
        ("a << b - 1", "a", NEGATIVE_SHIFT),
    ],
)
def test_wrong_semantics_get_a_counterexample(tmp_path, semantics, gate, claim):
    path = write_operation(tmp_path, semantics, gate)
    result = run_prove("--edition", 2, "--extension", path)
    assert result.exit_code == 1 and result.stdout.startswith(f"{claim}: `OP R")
    replay = run_printed_command(result.stdout)
    assert replay.exit_code == 1
    if claim == RESULT_MISMATCH:
        assert "went wrong on `OP R" in replay.stderr
    else:
        assert f"operation.py:9: m.set_result(dr, {semantics})" in result.stdout
        assert claim in replay.stderr and "operation.py:9:" in replay.stderr


def test_an_unmasked_operand_that_changes_no_result_is_accepted(tmp_path):
    path = write_operation(tmp_path, "(a ^ 0x8000) - 0x8000 >> (b & 15)", "a.as_signed() >> b[:4]")
    assert run_prove("--edition", 2, "--extension", path).stdout.startswith("proved")


def test_a_key_may_overtake_a_device_of_lower_priority(tmp_path):
    path = tmp_path / "low.py"
    text = (EXAMPLES / "leds.py").read_text().replace("Extension, R", "Extension, Interrupt, R")
    interrupt = "interrupt = Interrupt(2, 0x90)\n    is_requesting = lambda self: self.pattern\n"
    text = text.replace("addresses =", f"{interrupt}    addresses =")
    path.write_text(f"{text}    leds.m.d.comb += leds.request.eq(leds.pattern.any())\n")
    assert run_prove("--edition", 2, "--extension", path).stdout.startswith("proved")
