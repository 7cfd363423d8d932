"""`lc3hw vectors`, and its test bench under Icarus on right and wrong cores."""

import re
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from lc3hw import Machine
from lc3hw.cli import main
from lc3hw.sim.model.trace_record import RECORD
from lc3hw.sim.vectors.directory import ASSETS, write_vectors
from lc3hw.sim.vectors.trace import COLUMN_NAMES
from tests.sim.suite import CASES, assemble_program

ROOT = Path(__file__).parents[3]
INTERRUPT = str(ROOT / "examples/interrupt.asm")
SMALL_CORE = Path(__file__).with_name("small_core.v").read_text()
COUNTDOWN = "LD R1, N\nL ST R1, M\nADD R1, R1, #-1\nBRp L\nHALT\nN .FILL 2\nM .FILL 0"
TIMER = """LEA R0, ISR\nSTI R0, ENTRY\nLD R0, ENABLE\nSTI R0, TMR\nAND R0, R0, #0\nADD R0, R0, #1
STI R0, TMI\nL LDI R1, RNG\nMUL R2, R1, R1\nBR L\nISR LDI R3, TMR\nRTI\nENTRY .FILL x0181
ENABLE .FILL x4000\nTMR .FILL xFE08\nTMI .FILL xFE0A\nRNG .FILL xFEED"""


@pytest.fixture(autouse=True)
def in_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_cli(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def create_machine(body, **options):
    image = assemble_program(body, options.get("extensions", ()))
    return Machine(image, engine="compiled", **options)


def read_rows():
    lines = Path("vectors/trace.txt").read_text().splitlines()
    return [[int(n, 16) for n in line.split()[:23]] for line in lines if not line.startswith("//")]


def build_bench(core, output="bench"):
    """`core` is Verilog, which gets the default adapter unless it has its own."""
    Path("core.v").write_text(core)
    adapter = [] if "module lc3_adapter" in core else [ASSETS / "adapter.v"]
    subprocess.run(
        ["iverilog", "-o", output, ASSETS / "testbench.v", *adapter, "core.v"], check=True
    )
    return output


def run_bench(bench, *arguments):
    command = ["vvp", bench, "+vectors=vectors", *arguments]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (process.returncode == 0) == ("PASS" in process.stdout)
    return process.stdout


@pytest.fixture(scope="module")
def export_benches(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory := tmp_path_factory.mktemp("benches"))
        return {
            edition: build_bench(run_cli("verilog", "--edition", name).stdout, directory / name)
            for edition, name in ((2, "2"), (3, "3"))
        }


def test_the_files_agree_with_the_behavioural_engine():
    result = run_cli("vectors", INTERRUPT, "--input", r"\x61.", "--key-delay", "30")
    assert (result.exit_code, result.stdout) == (0, "")
    reference, records = Machine(INTERRUPT, key_delay=30), []
    image = [int(word, 16) for word in Path("vectors/memory.memh").read_text().split()]
    assert image == list(reference.state.memory)
    reference.run(
        "a.", record=True, listeners=[lambda r: records.extend(RECORD.iter_unpack(r.log))]
    )

    start, *steps = read_rows()
    assert start == [0x3000, 0, 0, *[0] * 8, 0x3000, 0x8002, 0x3000, *[0] * 9]
    assert [tuple(step[:20]) for step in steps] == records
    assert [step[20] for step in steps if step[2] or step[20]] == [0x80, 0x80]
    assert bytes(step[22] for step in steps if step[21] == 0xFE02) == b"a."
    assert f"wrote {len(steps)} steps" in result.stderr
    assert Path("vectors/trace.txt").read_text().endswith(f"// end: {len(steps)} steps, halt\n")


def test_every_column_is_documented():
    documented = re.findall(r"`(\w+)`", (ROOT / "docs/vectors.md").read_text())
    assert set(COLUMN_NAMES) - set(documented) == {f"r{number}" for number in range(1, 7)}


def test_edited_files_are_kept():
    assert "--input" in run_cli("vectors", INTERRUPT).stderr
    assert "--limit" in run_cli("vectors", INTERRUPT, "--limit", "2").stderr
    for name in "adapter.v", "testbench.v":
        Path("vectors", name).write_text("// mine\n")
    result = run_cli("vectors", INTERRUPT)
    assert result.exit_code == 1 and "testbench.v without --force" in result.stderr
    assert len(read_rows()) == 3
    assert run_cli("vectors", INTERRUPT, "--force").exit_code == 0
    assert Path("vectors/adapter.v").read_text() == "// mine\n"


@pytest.mark.parametrize(
    "arguments, status, expected_message",
    [
        (["--limit", "2e6"], 2, "--limit must be from 1 to 1,000,000"),
        (["-o", "-"], 2, "need a directory"),
        (["-o", "p.asm"], 1, "cannot create the directory p.asm"),
        (["-o", "."], 1, "step 3 reads the device registers at xFE0A and xFE04"),
    ],
)
def test_errors(arguments, status, expected_message):
    # The pointer of the LDI is the timer's interval, at xFE0A.
    body = "LD R0, DSR\nST R0, #24\nLDI R0, #23\nHALT\nDSR .FILL xFE04"
    Path("p.asm").write_text(f";@extension timer\n.ORIG xFDF0\n{body}\n.END\n")
    result = run_cli("vectors", "p.asm", *arguments)
    assert (result.exit_code, expected_message in result.stderr) == (status, True), result.stderr
    assert [path.name for path in Path().iterdir()] == ["p.asm"]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES[::3], ids=str)
def test_the_export_passes_the_suite(case, export_benches):
    latency = 1 + len(case.name) % 3
    machine = case.create_machine(engine="compiled", memory_latency=latency)
    step_count, result = write_vectors(machine, "vectors", case.keys, limit=min(case.limit, 2000))
    output = run_bench(export_benches[case.edition], f"+latency={latency}")
    assert output == f"PASS: {step_count} steps in {result.cycles} cycles\n"


@pytest.mark.slow
def test_added_devices_and_instructions():
    machine = create_machine(TIMER, extensions=["timer", "random", "multiply"], randomize=1)
    write_vectors(machine, "vectors", limit=1100)
    assert [row[20] for row in read_rows() if row[2]] == [0x81]
    assert "PASS" in run_bench(build_bench(run_cli("verilog", "--extension", "multiply").stdout))


@pytest.mark.slow
@pytest.mark.parametrize(
    "old, new, expected_output",
    [
        ("", "", "PASS: 7 steps in 14 cycles"),
        ("16'h3000", "16'h0200", "FAIL: before the first step\n  PC is x0200, expected x3000"),
        (
            "{11{ir[4]}}",
            "11'd0",
            "FAIL: step 3, x127f at x3002 // ADD R1, R1, #-1\n  R1 is x0021, expected x0001",
        ),
        (
            "result ? 1 : 2",
            "1",
            "step 6, x127f at x3002 // ADD R1, R1, #-1\n  NZP is 001, expected 010",
        ),
        ("& nzp", "", "step 7, x03fd at x3003 // BRp L\n  PC is x3001, expected x3004"),
        ("data_out = r[ir[11:9]]", "data_out = r[0]", "xxxxx at x3006, expected x0002 at x3006"),
        ("ir[15:12] == 3", "0", "step 2, x3204 at x3001 // ST R1, M\n  made 0 stores, expected 1"),
        ("ir[15:12] == 3", "ir[15:12] != 2", "expected 0 stores"),
        ("nzp <= result[15]", "r[5] <= 1; nzp <= result[15]", "R5 is x0001, expected x0000"),
        (
            "is_executing <= 0",
            "is_executing <= ir[15:12] == 3",
            "stored x0002 at x3006, expected 1",
        ),
        ("is_executing <= 0", "is_executing <= 1", "boundary has not been high for 1000 cycles"),
    ],
)
def test_another_core_passes_and_its_bugs_are_found(old, new, expected_output):
    write_vectors(create_machine(COUNTDOWN), "vectors", limit=7)
    assert old in SMALL_CORE
    assert expected_output in run_bench(build_bench(SMALL_CORE.replace(old, new)))


@pytest.mark.slow
def test_the_bench_does_not_pass_on_bad_input():
    write_vectors(create_machine(COUNTDOWN), "vectors", limit=7)
    bench, trace = build_bench(SMALL_CORE), Path("vectors/trace.txt")
    assert "FAIL: step 1" in run_bench(bench, "+latency=2")  # this core does not wait
    assert "+latency must be" in run_bench(bench, "+latency=0")
    text = trace.read_text()
    lines = text.splitlines(keepends=True)
    for new_text, expected_output in (
        (text.replace("\n", "\r\n"), "PASS"),
        ("".join(lines[:-1]), "truncated or malformed after step 7"),
        ("".join(lines[:-2] + lines[-1:]), "truncated or malformed after step 6"),
        (text[:-80], "truncated or malformed after step 6"),
        ("", "is not a trace"),
    ):
        trace.write_text(new_text, newline="")
        assert expected_output in run_bench(bench)
    trace.unlink()
    assert "cannot open vectors/trace.txt" in run_bench(bench)
