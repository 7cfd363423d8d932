"""The hardware's commands, with the example extensions and the built-in ones."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from lc3hw import Machine
from lc3hw.cli import main

ROOT = Path(__file__).parents[2]

#: Each leaves 42 in R2, as the examples do.
PROGRAMS = {
    "multiply": "ADD R1, R1, #-7\nMUL R2, R1, #-2\nADD R3, R3, #3\nMUL R2, R2, R3\nHALT",
    "random": """
        STI R1, RNG
        LDI R2, RNG
        STI R1, RNG
        LDI R3, RNG     ; the same seed gives the same word
        NOT R3, R3
        ADD R2, R2, R3
        LD R1, REST
        ADD R2, R2, R1
        HALT
REST    .FILL #43
RNG     .FILL xFEED""",
    "timer": """
        ADD R1, R1, #1
        STI R1, TMI
WAIT    LDI R0, TMR
        BRzp WAIT
        LDI R2, TMI
        LD R1, REST
        ADD R2, R2, R1
        HALT
REST    .FILL #41
TMR     .FILL xFE08
TMI     .FILL xFE0A""",
}
EXAMPLES = ("stack", "shift", "leds")
NAMES = (*PROGRAMS, *EXAMPLES)


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    for name in "extensions", "microcode":
        shutil.copytree(ROOT / "examples" / name, tmp_path, dirs_exist_ok=True)
    for name, body in PROGRAMS.items():
        (tmp_path / f"{name}.asm").write_text(f".ORIG x3000\n{body}\n.END\n")
    monkeypatch.chdir(tmp_path)


def get_source(name):
    return name if name in PROGRAMS else f"{name}.py"


def run_cli(command, keys=""):
    return CliRunner().invoke(main, command.split(), input=keys, catch_exceptions=False)


def run_example(command, name, options="", keys=""):
    return run_cli(f"{command} {name}.asm --extension {get_source(name)} {options}", keys)


@pytest.mark.parametrize("edition", [pytest.param(2, marks=pytest.mark.slow), 3])
@pytest.mark.parametrize("engine", ["amaranth", "compiled"])
@pytest.mark.parametrize("name", NAMES)
def test_sim_passes_the_check(name, engine, edition):
    options = f"--engine {engine} --edition {edition} --check --limit 2000 --show R2"
    result = run_example("sim", name, options)
    assert (result.exit_code, result.output) == (0, "R2 = x002A (42)\n")


@pytest.mark.parametrize("name", ["multiply", "stack", "shift"])
def test_an_exported_control_store_runs(name):
    assert run_cli(f"microcode --extension {get_source(name)} -o store.csv").output == ""
    result = run_example("sim", name, "--microcode store.csv --check --show R2")
    assert (result.exit_code, result.output) == (0, "R2 = x002A (42)\n")


def test_the_csv_follows_an_added_condition():
    lines = run_cli("microcode --extension stack.py --names").stdout.splitlines()
    assert any(re.fullmatch(r"13,0,IR\[5\],.*,\[IR\[5\]\] then 58 or 62", line) for line in lines)
    Path("store.csv").write_text("\n".join(line for line in lines if not line.startswith("62,")))
    result = run_cli("microcode store.csv --extension stack.py")
    assert result.stderr == "warning: these states can be reached, but are empty: 62\n"


@pytest.mark.parametrize("engine", ["amaranth", "compiled"])
def test_rows_from_a_file_are_checked_against_the_semantics(engine):
    options = f"--microcode sub.csv --engine {engine} --check --show R3"
    assert run_example("sim", "sub", options).output == "R3 = x0025 (37)\n"
    Path("sub.asm").write_text(".ORIG x3000\nADD R1, R1, #3\nSUB R1, R4, R1\nHALT\n.END\n")
    result = run_example("sim", "sub", options)
    assert result.exit_code == 1
    assert "the hardware went wrong on `SUB R1, R4, R1`" in result.stderr
    assert "R1: the hardware has x0001, but it should be xFFFD" in result.stderr


@pytest.mark.parametrize(
    ("name", "old", "new", "expected_lines"),
    [
        (
            "shift",
            "_out >> amount",
            "_out >> 2",
            ["`SHR R2, R2, #3`", "62  DR<-SHF, set CC, SHFK=RIGHT"],
        ),
        ("leds", "eq(leds.write_data)", "eq(1)", ["leds.pattern: the hardware has 1, but it"]),
    ],
)
def test_the_check_reports_wrong_hardware(name, old, new, expected_lines):
    source = Path(f"{name}.py")
    source.write_text(source.read_text().replace(old, new))
    result = run_example("sim", name, "--check")
    assert result.exit_code == 1
    assert [line for line in expected_lines if line not in result.stderr] == []


@pytest.mark.parametrize("command", ["sim", "view", "verilog -o out.v", "fpga"])
@pytest.mark.parametrize(
    ("name", "expected_message"),
    [("shift", "no hardware for SHL: call `add_state`"), ("leds", "Leds: call `add_device`")],
)
def test_an_extension_without_hardware_is_refused(command, name, expected_message):
    source = Path(f"{name}.py")
    source.write_text(source.read_text().partition("@extension.hardware")[0])
    result = run_example(command, name)
    assert (result.exit_code, expected_message in result.stderr) == (1, True)
    assert f"--> {name}.py:" in result.stderr


@pytest.mark.parametrize("edition", [2, 3])
def test_an_extension_with_only_ram_or_traps_needs_no_hardware(edition):
    body = "ADD R0, R0, #13\nADD R1, R1, #4\nUDIV\nSTI R0, PIXEL\nHALT\nPIXEL .FILL xC000"
    Path("p.asm").write_text(f".ORIG x3000\n{body}\n.END\n")
    options = f"--edition {edition} --engine compiled --check --show xC000"
    result = run_cli(f"sim p.asm --extension udiv --extension video {options}")
    assert result.output == "xC000 = x0003 (3)\n"


def test_a_device_that_forbids_access_is_refused():
    source = Path("leds.py")
    method = "    def forbids_access(self, address):\n        return 0\n\n    def read("
    source.write_text(source.read_text().replace("    def read(", method))
    assert "no hardware for Leds.forbids_access" in run_example("sim", "leds").stderr


def run_process(command):
    """Return the standard error of a process, which is where Amaranth's warnings go at exit."""
    arguments = [sys.executable, "-m", "lc3hw", *command.split()]
    return subprocess.run(arguments, capture_output=True, text=True).stderr


@pytest.mark.parametrize("command", ["verilog", "fpga"])
def test_a_refusal_causes_no_warning(command):
    stderr = run_process(f"{command} --extension sub.py")
    assert "no hardware for SUB" in stderr and "UnusedElaboratable" not in stderr


def test_a_submodule_causes_no_warning():
    source = Path("shift.py")
    submodule = """
    from amaranth.lib.fifo import SyncFIFO

    hw.m.submodules.queue = SyncFIFO(width=1, depth=2)
"""
    source.write_text(source.read_text() + submodule)
    stderr = run_process("view shift.asm --extension shift.py")
    assert re.fullmatch(r"wrote shift.html, .*\n", stderr)


def test_stats_name_the_added_instructions():
    stderr = run_example("sim", "stack", "--stats").stderr
    counts = {
        name: int(count) for name, count in re.findall(r"^(\w+) +(\d+) .*% +[\d.]+$", stderr, re.M)
    }
    assert (counts["PUSH"], counts["POP"], "RESERVED" in counts) == (1, 1, False)
    assert sum(counts.values()) == int(stderr.split()[0])


@pytest.mark.parametrize(
    ("name", "expected_texts"),
    [
        ("multiply", [r"sMUL\040R2,\040R2,\040R3 ", "sMUL ", r"sDR<-MUL(SR1,OP2),"]),
        ("shift", [" GateSHF $end", " SHFK $end", "sRIGHT ", "sIR[5] "]),
        ("leds", [" leds_pattern $end"]),
    ],
)
def test_the_waveform_names_what_is_added(name, expected_texts):
    assert run_example("sim", name, "--vcd run.vcd").exit_code == 0
    waveform = Path("run.vcd").read_text()
    assert [text for text in expected_texts if text not in waveform] == []


def test_the_debuggers_cycles_show_the_added_signals(capfd):
    run_example("debug", "shift", "--engine compiled", "step 2\ncycle 8\n")
    output = capfd.readouterr().out
    assert "state 13 -> 62: [IR[5]]" in output
    assert re.search("signals: .* SHFK=RIGHT GateSHF", output)


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("verilog leds.asm --set xFE20=1 -o out.v", "cannot preset `leds.pattern`"),
        ("fpga leds.asm --set xFE20=1", "cannot preset `leds.pattern`"),
        ("upload leds.asm --port missing --show xFE20", "--show cannot read xFE20"),
        ("verilog", "Leds is a device, so it needs --devices or a PROGRAM"),
    ],
)
def test_device_state_that_no_port_reaches_is_refused(command, expected_message):
    result = run_cli(f"{command} --extension leds.py")
    assert (result.exit_code, expected_message in result.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize("name", NAMES)
def test_the_exported_system_runs_under_icarus(name, edition):
    source = Path(f"{name}.asm")
    source.write_text(source.read_text().replace("HALT", "ADD R0, R2, #0\nOUT\nHALT"))
    assert run_example("verilog", name, f"--edition {edition} -o system.v").exit_code == 0
    machine = Machine(source, edition=edition, engine="compiled", extensions=[get_source(name)])
    expected = machine.run(limit=2000)
    Path("keys.bin").touch()
    bench = ROOT / "tests/sim/engines/rtl/system_bench.v"
    subprocess.run(["iverilog", "-o", "bench", bench, "system.v"], check=True)
    settings = [f"+instructions={expected.instructions}", "+key_delay=0"]
    lines = subprocess.check_output(["vvp", "bench", *settings], text=True).splitlines()
    events = [line.split() for line in lines if not line.startswith("step")]
    assert events == [["character", "42"], ["end", str(expected.cycles), "0"]]
