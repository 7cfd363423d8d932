"""Every command that runs WebAssembly, under `ulimit -v`."""

import subprocess
import sys

import pytest

from lc3hw.sim.backends import wasm
from lc3hw.sim.engines.rtl.engine import build_model
from tests.toolchain.commands import run_cli

pytestmark = pytest.mark.linux
LOOP = ".ORIG x3000\nL ADD R0, R0, #1\nBR L\n.END\n"


def run_limited(directory, arguments, stdin=""):
    (directory / "loop.asm").write_text(LOOP)
    script = f'ulimit -v 1000000; exec "$0" -m lc3hw {arguments}'
    command = ["bash", "-c", script, sys.executable]
    return subprocess.run(command, cwd=directory, input=stdin, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        ("run loop.asm --limit 1e8", 4, "100,000,000 instructions"),
        ("sim loop.asm --engine compiled --check --limit 1e5", 4, "100,000 instructions"),
        ("view loop.asm --cycles 0:100", 0, "wrote loop.html"),
        pytest.param("verilog", 0, "module lc3_cpu", marks=pytest.mark.slow),
        ("debug loop.asm --limit 1e8", 0, "100,000,000 instructions"),
    ],
)
def test_a_command_runs_in_one_gigabyte(tmp_path, arguments, status, expected):
    result = run_limited(tmp_path, arguments, "continue\nback\n")
    assert result.returncode == status and expected in result.stdout + result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("engine", "limit"), [("behavioural", 10**8), ("compiled", 10**5)])
def test_grading_workers_run_in_one_gigabyte(tmp_path, engine, limit):
    (tmp_path / "spec.toml").write_text(f"[[case]]\nlimit = {limit}\nexpect = {{ R0 = 1 }}\n")
    arguments = f"test spec.toml --engine {engine} -j 2 --json - {'loop.asm ' * 100}"
    result = run_limited(tmp_path, arguments)
    assert result.stdout.count(f'"instructions": {limit}') == 100 and not result.stderr


def test_a_failed_reservation_is_an_error(tmp_path, monkeypatch):
    def fail_to_reserve(*arguments):
        raise wasm.wasmtime.WasmtimeError("mmap failed")

    monkeypatch.setattr(wasm.wasmtime, "Memory", fail_to_reserve)
    build_model.cache_clear()  # a model that an earlier test built would need no memory
    result = run_cli(tmp_path, "sim loop.asm --engine compiled --limit 9", loop=LOOP)
    assert result.exit_code == 1 and "error: out of memory" in result.output
