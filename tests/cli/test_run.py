import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
HELLO = ROOT / "examples/hello.asm"
LC3HW = [sys.executable, "-m", "lc3hw"]


@pytest.fixture
def run(tmp_path):
    """Runs a command on a program with this body, in a process of its own."""

    def run(body, *options, stdin=b"", command="run"):
        (tmp_path / "p.asm").write_text(f".ORIG x3000\n{body}\n.END\n")
        arguments = [*LC3HW, command, "p.asm", *options]
        return subprocess.run(arguments, input=stdin, capture_output=True, cwd=tmp_path, timeout=60)

    return run


def test_a_halt_is_silent_through_pipes(run):
    result = run('LEA R0, S\nPUTS\nHALT\nS .STRINGZ "hi\\e"')
    assert (result.returncode, result.stdout, result.stderr) == (0, b"hi\x1b", b"")


@pytest.mark.parametrize("command, options", [("run", []), ("sim", ["--engine", "compiled"])])
def test_machine_code_is_freed_quietly(run, command, options):
    result = run("L ADD R0, R0, #1\nBRp L\nHALT", *options, command=command)
    assert (result.returncode, result.stderr) == (0, b"")


def test_every_byte_passes_through(run):
    data = bytes(range(256)) * 1000
    result = run("L GETC\nOUT\nBR L", stdin=data)
    assert (result.returncode, result.stdout) == (5, data)


@pytest.mark.parametrize(
    "body, options, status, expected_message",
    [
        ("RTI", [], 3, "error: privilege violation: RTI in user mode at x3000\n --> p.asm:2:1"),
        ("L BR L", ["--limit", "1e3"], 4, "limit of 1,000 instructions at x3000 (p.asm:2)"),
        ("GETC\nHALT", [], 5, "input ended"),
        ("ADD R0", [], 1, "p.asm:2:"),
        ("HALT", ["missing.obj"], 1, "cannot read missing.obj"),
        ("HALT", ["--json", "p.asm"], 1, "over the input"),
        ("HALT", ["--json", "no/such.json"], 1, "cannot write no/such.json"),
        ("HALT", ["--edition", "2", "--protect"], 2, "needs edition 3"),
        ("HALT", ["--set", "R0"], 2, "LOC=VALUE"),
        ("HALT", ["--set", "R0=seven"], 2, "`seven`"),
        ("HALT", ["--show", "xFFFF:2"], 2, "does not have 2 words"),
        ("HALT", ["--start", "NOWHERE"], 2, "`NOWHERE`"),
        ("HALT", ["--limit", "-1"], 2, "not a whole number"),
        ("HALT", ["--speed", "0"], 2, "at least 1"),
    ],
)
def test_statuses(run, body, options, status, expected_message):
    result = run(body, *options)
    assert (result.returncode, result.stdout) == (status, b"")
    assert expected_message in result.stderr.decode()


@pytest.mark.parametrize("command", ["run", "sim"])
def test_set_show_and_json(run, tmp_path, command):
    body = "HALT\nGO LD R1, A\nADD R1, R1, R0\nST R1, B\nHALT\nA .BLKW 1\nB .BLKW 1"
    options = "--start go --set R0=-5 --set a=x2,9 --show A:2 --show r1 --json out.json"
    result = run(body, *options.split(), command=command)
    assert result.stderr == b"x3005 A = x0002 (2)\nx3006 B = xFFFD (-3)\nR1 = xFFFD (-3)\n"
    zeros = {f"R{n}": 0 for n in range(8)}
    assert json.loads((tmp_path / "out.json").read_text()) == {
        "stop": "halt",
        "instructions": 7,
        **({"cycles": 9 + 6 + 8 + 16 + 8 + 6 + 11} if command == "sim" else {}),
        "registers": zeros | {"R0": 0xFFFB, "R1": 0xFFFD, "PC": 0x3004, "PSR": 0x8004},
        "memory": {"x3005": 2, "x3006": 0xFFFD},
    }


def test_trace_has_a_line_for_each_instruction(run):
    result = run(
        "L ADD R0, R0, #-1 ; \x1b[2J\nST R0, N\nBR L\nN .BLKW 1", "--trace", "--limit", "3"
    )
    assert [" ".join(line.split()) for line in result.stderr.decode().splitlines()[:-1]] == [
        "x3000 x103F ADD R0, R0, #-1 R0=xFFFF CC=N p.asm:2: L ADD R0, R0, #-1 ; \\x1b[2J",
        "x3001 x3001 ST R0, N M[x3003]=xFFFF p.asm:3: ST R0, N",
        "x3002 x0FFD BR L p.asm:4: BR L",
    ]


def test_stats_of_the_hardware(run):
    result = run(
        "L ADD R0, R0, #1\nNOT R1, R0\nADD R0, R0, #1\nBR L",
        "--stats",
        "--limit",
        "8",
        "--memory-latency",
        "5",
        command="sim",
    )
    lines = [" ".join(line.split()) for line in result.stderr.decode().splitlines()]
    assert lines[1].startswith("8 instructions in ")
    assert lines[2].startswith("82 cycles: ") and lines[2].endswith("CPI 10.25")
    assert lines[3:] == [
        "",
        "opcode count % cycles % CPI",
        "ADD 4 50.0% 40 48.8% 10.00",
        "BR 2 25.0% 22 26.8% 11.00",
        "NOT 2 25.0% 20 24.4% 10.00",
        "",
        "subroutine calls instructions cycles % total instr. total cycles %",
        "L 0 8 82 100.0% 8 82 100.0%",
    ]


def test_the_json_report_has_the_subroutines_that_the_text_omits(run):
    calls = "".join(f"JSR F{number}\n" for number in range(40))
    source = calls + "HALT\n" + "".join(f"F{number} RET\n" for number in range(40))
    result = run(source, "--stats", "--json", "-", "--limit", "80", command="sim")
    assert result.stderr.decode().endswith("\nand 11 more, which --json lists\n")
    stats = json.loads(result.stdout)["stats"]
    assert stats["opcodes"][0] == {"name": "JSR", "steps": 40, "cycles": 280}
    assert len(stats["subroutines"]) == 41
    assert stats["subroutines"][1] == {
        "name": "F0",
        "address": 0x3029,
        "calls": 1,
        "instructions": 1,
        "cycles": 6,
        "total_instructions": 1,
        "total_cycles": 6,
    }


def test_a_closed_output_pipe_ends_the_run_quietly(tmp_path):
    (tmp_path / "p.asm").write_text(".ORIG x3000\nL OUT\nBR L\n.END")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*LC3HW, "run", "p.asm", "--limit", "1e10"], cwd=tmp_path, **pipes) as p:
        p.stdout.read(10)
        p.stdout.close()
        assert (p.wait(30), p.stderr.read()) == (141, b"")


def test_a_dialogue_through_open_pipes(tmp_path):
    (tmp_path / "p.asm").write_text(".ORIG x3000\nIN\nHALT\n.END")
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen([*LC3HW, "run", "p.asm"], cwd=tmp_path, bufsize=0, **pipes) as p:
        assert p.stdout.read(100) == b"\nInput a character> "
        p.stdin.write(b"k")
        assert (p.stdout.read(), p.wait(30)) == (b"k\n", 0)


@pytest.mark.parametrize("arguments", [["run", HELLO], ["--help"]], ids=["run", "help"])
def test_a_short_command_imports_nothing_heavy(arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *LC3HW[1:], *arguments],
        input="",
        capture_output=True,
        text=True,
        timeout=60,
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint(["amaranth", "wasmtime", "pygls", "prompt_toolkit"])
