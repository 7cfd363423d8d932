"""`lc3hw prove` as a process: its messages for bad input, and its signals."""

import signal
import subprocess
import sys

import pytest

from tests.sim.verification.verdicts import run_prove

#: Runs the command on a query that z3 cannot finish, and prints a line once z3 has been called.
ENDLESS_PROOF = """
import z3
from lc3hw.cli import main
from lc3hw.sim.verification import prover, solver

def check(self):
    print("solving", flush=True)
    return z3_check(self)

a, b = z3.BitVecs("a b", 64)
z3_check, z3.Solver.check = z3.Solver.check, check
prover.Prover.__init__ = lambda *_, **__: solver.solve(z3.UDiv(a, b) * b + z3.URem(a, b) != a)
main(["prove", "--edition", "2"])
"""


@pytest.mark.posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_command_while_the_solver_runs(number):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", ENDLESS_PROOF], text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "solving\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            process.send_signal(number)
            assert process.wait(30) == 128 + number
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['z3'] = None; from lc3hw.cli import main; main(['prove'])"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (1, "")
    assert process.stderr == (
        "error: the solver is not installed: in lc3hw's directory, run `pip install '.[verify]'`\n"
    )


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ('extension.instruction("IDLE", "1101")(lambda m: None)', "no hardware for IDLE: call"),
        (
            'extension.device(type("Lamp", (Device,), {"addresses": {"LAMP": 0xFE20}}))',
            "no hardware for Lamp: call `add_device`",
        ),
        (
            'extension.hardware(lambda hw: hw.add_gate("GateDIV", hw.mar // hw.mdr))',
            "the proof uses the compiled engine's netlist, and",
        ),
    ],
)
def test_hardware_that_is_missing_or_unsupported_is_named(tmp_path, declaration, message):
    path = tmp_path / "mine.py"
    path.write_text(f'from lc3hw.extensions import *\nextension = Extension("mine")\n{declaration}')
    result = run_prove("--extension", path)
    assert result.exit_code == 1 and message in result.stderr and "mine.py:3" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "--replay takes pairs such as R0=x002A, not ``"),
        ("R0=42", "--replay takes pairs such as R0=x002A, not `R0=42`"),
        ("timer.interval=x1", "`timer.interval` is not an address or one of: pc, user,"),
        ("cc=x8", "`cc` must be from x0 to x7, got x8"),
        ("latency=x0", "`latency` must be from x1 to xF, got x0"),
        ("x3000=x10000", "`x3000` must be from x0 to xFFFF, got x10000"),
    ],
)
def test_an_invalid_start_state_is_refused(text, message):
    result = run_prove("--replay", text)
    assert result.exit_code == 2 and message in result.stderr
