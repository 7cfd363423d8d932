"""`lc3hw verilog`, and the exported system under Icarus Verilog and Verilator."""

import re
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from lc3hw import Machine
from lc3hw.cli import main
from lc3hw.sim.engines.rtl.export import write_system
from lc3hw.sim.model.trace_record import iterate_steps
from tests.bench.hardware import build_harness, get_program_path, run_harness
from tests.sim.engines import custom_extensions
from tests.sim.suite import CASES, Case

ROOT = Path(__file__).parents[4]
HELLO = str(ROOT / "examples/hello.asm")


@pytest.fixture(autouse=True)
def in_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_cli(*arguments):
    return CliRunner().invoke(main, ["verilog", *arguments])


def get_ports(text, module):
    header = re.search(rf"^module {module}\((.*?)\);", text, re.M | re.S)[1]
    return set(re.findall(r"(?m)(\w+),?$", header))


@pytest.mark.parametrize(
    "arguments, module",
    [([], "lc3_cpu"), (["--devices"], "lc3_computer"), ([HELLO], "lc3_system")],
)
def test_ports_are_documented_and_no_path_leaks(arguments, module, tmp_path):
    assert run_cli(*arguments, "-o", str(tmp_path / "out.v")).exit_code == 0
    text = Path("out.v").read_text()
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/verilog.md").read_text()))
    assert get_ports(text, module) - documented == set()
    assert {"ld_mar", "gate_pc", "pcmux", "bus"} <= set(re.findall(r"\w+", text))
    assert ".py" not in text and str(tmp_path) not in text and str(ROOT) not in text


@pytest.mark.parametrize(
    "arguments, status, expected_message",
    [
        ([HELLO], 2, "needs -o OUT.v"),
        (["--protect"], 2, "--protect is for a whole system"),
        (["--memory-latency", "2"], 2, "--memory-latency is for a whole system"),
        ([HELLO, "-o", "out.memh"], 2, "its extension is .v, not .memh"),
        (
            [HELLO, "-o", "out.v", "--memory-latency", "5000"],
            2,
            "--memory-latency must be from 1 to 1,000",
        ),
        (["mine.asm", "-o", "mine.asm"], 1, "over the input"),
        (["missing.asm", "-o", "out.v"], 1, "cannot read missing.asm"),
    ],
)
def test_invalid_arguments(arguments, status, expected_message):
    Path("mine.asm").write_text(".ORIG x3000\nHALT\n.END\n")
    result = run_cli(*arguments)
    assert (result.exit_code, expected_message in result.stderr) == (status, True)
    assert [path.name for path in Path().iterdir()] == ["mine.asm"]


@pytest.mark.slow
@pytest.mark.parametrize("number, case", list(enumerate(CASES)), ids=list(map(str, CASES)))
def test_the_suite_under_icarus(number, case):
    check_system_under_icarus(case, latency=1 + number % 3)


@pytest.mark.slow
def test_added_devices_under_icarus():
    # Each random number decides a branch, until the timer's first period ends.
    body = """AND R0, R0, #0\nADD R0, R0, #1\nSTI R0, TMI\nL LDI R1, RNG\nMUL R1, R1, R1\nBRn L
        LDI R0, TMR\nBRzp L\nHALT\nTMR .FILL xFE08\nTMI .FILL xFE0A\nRNG .FILL xFEED"""
    source = f";@extension timer\n;@extension random\n;@extension multiply\n.ORIG x3000\n{body}"
    check_system_under_icarus(Case("devices", 3, source=f"{source}\n.END\n"), latency=2)


def check_system_under_icarus(case, latency):
    machine, steps = case.create_machine(engine="compiled", memory_latency=latency), []
    write_system(machine.state, "system.v", memory_latency=latency)
    listeners = [lambda result: steps.extend(iterate_steps(result.log))]
    # A program that waits for a key is simulated for a short time only.
    limit = 2_000 if case.stop == "input" else case.limit
    result = machine.run(case.keys, limit=limit, record=True, listeners=listeners)

    Path("keys.bin").write_bytes(case.keys)
    bench = Path(__file__).with_name("system_bench.v")
    subprocess.run(["iverilog", "-o", "bench", bench, "system.v"], check=True)
    settings = [f"+instructions={result.instructions}", f"+key_delay={case.key_delay}"]
    events = {"character": [], "step": [], "end": []}
    for line in subprocess.check_output(["vvp", "bench", *settings], text=True).splitlines():
        kind, *numbers = line.split()
        events[kind].append(tuple(map(int, numbers)))
    assert events["character"] == [(byte,) for byte in case.stdout.encode("latin-1")]
    assert events["step"] == [step[:3] for step in steps]
    assert events["end"] == [(result.cycles, result.stop in ("limit", "input"))]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"edition": 2, "memory_latency": 3},
        {"microcode": ROOT / "examples/microcode/sub.csv"},
        {"extensions": ["multiply", "timer", "random", ROOT / "examples/extensions/leds.py"]},
        {"extensions": [ROOT / "examples/extensions/shift.py"]},
        {"extensions": [custom_extensions.muxes, custom_extensions.window]},
    ],
)
def test_names_are_plain_and_lint_is_clean(options):
    machine = Machine(HELLO, engine="compiled", **options)
    hardware = machine.hardware
    write_system(
        machine.state, "out.v", memory_latency=hardware.memory_latency, microcode=hardware.microcode
    )
    text = Path("out.v").read_text()
    assert not re.search(r"\\|\$(?!readmemh|signed|unsigned)", text)
    assert re.findall(r"lint_off (\w+)", text) == re.findall(r"(?m)^//   ([A-Z]+): ", text)
    assert re.findall(r"lint_off (\w+)", text) == ["DECLFILENAME", "UNUSED"]
    rows = re.findall(r"// State (\d+)\b.*\n *6'd(\d+):", text)
    assert rows == [(str(state), str(state)) for state in sorted(hardware.microcode)]
    lint = subprocess.run(["verilator", "--lint-only", "-Wall", "out.v"], capture_output=True)
    assert (lint.returncode, lint.stderr.decode()) == (0, "")


@pytest.mark.slow
def test_the_documented_names_resolve():
    run_cli("-o", "cpu.v")
    page = (ROOT / "docs/verilog.md").read_text()
    names = re.findall(r"`([\w.]+)`", page[page.index("| Register |") : page.index("## Ports")])
    assert len(names) > 15
    reads = "".join(f"initial $display(cpu.{name});" for name in names if name[-9:] != "registers")
    Path("bench.v").write_text(f"module bench; lc3_cpu cpu (); {reads} endmodule")
    subprocess.run(["iverilog", "bench.v", "cpu.v"], check=True)


@pytest.mark.slow
def test_the_computer_under_verilator():
    result = Machine(get_program_path("fib"), engine="compiled").run(limit=10_000)
    harness = build_harness("model", run_cli("--devices").stdout)
    assert run_harness(harness, "fib", 10_000)[:2] == (result.output, result.cycles)
