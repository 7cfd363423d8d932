"""Every simulator command follows the output policy, also when a signal ends it."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from lc3hw.cli import main

LC3HW = [sys.executable, "-m", "lc3hw"]

#: A command up to its output path, the extension, and text that the output holds.
COMMANDS = [
    ("run a.asm --json", ".json", '"instructions"'),
    ("sim a.asm --limit 9 --engine compiled --json", ".json", '"cycles"'),
    ("sim a.asm --limit 9 --engine compiled --vcd", ".vcd", "$enddefinitions"),
    ("view a.asm -o", ".html", "<!doctype html>"),
    ("test spec.toml a.asm --json", ".json", '"submissions"'),
    ("test spec.toml a.asm --junit", ".xml", "<testsuites>"),
    ("test spec.toml a.asm --csv", ".csv", "submission,points"),
    ("microcode -o", ".csv", "state,IRD"),
    pytest.param("verilog -o", ".v", "module lc3_cpu", marks=pytest.mark.slow),
]
every_command = pytest.mark.parametrize(("command", "extension", "expected_text"), COMMANDS)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.asm").write_text(".ORIG x3000\nHALT\n.END\n")
    Path("hi.asm").write_text('.ORIG x3000\nLEA R0, S\nPUTS\nHALT\nS .STRINGZ "hi"\n.END\n')
    Path("count.asm").write_text(".ORIG x3000\nL ADD R0, R0, #1\nBR L\n.END\n")
    Path("spec.toml").write_text("[[case]]\nstop = 'halt'\n")


def invoke(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def read_directory():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@every_command
def test_regenerating_needs_no_flag(command, extension, expected_text):
    for path in (f"out{extension}", "plain") * 2:
        result = invoke(f"{command} {path}")
        assert "error" not in result.stderr
        assert expected_text in Path(path).read_text(encoding="utf-8")


@every_command
def test_a_source_is_replaced_only_with_force(command, extension, expected_text):
    Path("lab1").write_text(".ORIG x3000 ; mine\n")
    before = read_directory()
    result = invoke(f"{command} lab1")
    assert (result.exit_code, read_directory()) == (1, before)
    assert "will not replace lab1 without --force" in result.stderr
    invoke(f"{command} lab1 --force")
    assert expected_text in Path("lab1").read_text(encoding="utf-8")


@every_command
def test_a_dash_is_standard_output(command, extension, expected_text):
    before = read_directory()
    assert expected_text in invoke(f"{command} -").stdout
    assert read_directory() == before


@every_command
@pytest.mark.parametrize("name", ["out.pdf", "out.fst", "out.xlsx", "out.json.gz", "hi.asm"])
def test_another_formats_extension_is_refused(command, extension, expected_text, name):
    before = read_directory()
    result = invoke(f"{command} {name}")
    assert (result.exit_code, read_directory()) == (2, before)
    assert f"its extension is {extension}, not" in result.stderr


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("sim count.asm --vcd out --json ./out", "two outputs"),
        ("sim count.asm --vcd - --json -", "two outputs"),
        ("sim count.asm --vcd a.vcd --json a.gtkw", "its extension is .json"),
        ("sim count.asm --vcd missing/a.vcd --json a.json", "cannot write missing/a.vcd"),
        ("sim count.asm --vcd a.vcd --json missing/a.json", "cannot write missing/a.json"),
        ("run count.asm --json count.asm --force", "over the input"),
        ("test spec.toml a.asm --csv - --json -", "two outputs"),
        ("verilog a.asm -o -", "a system is two files"),
        ("fpga --board ulx3s -o a.bin", "its extension is .bit"),
        ("sim count.asm --signals PC", "--signals chooses what --vcd records"),
        ("sim count.asm --vcd a.vcd --signals PC,BUSS", "--signals has 'BUSS', which matches no"),
        ("sim count.asm --cycles 1:2", "--cycles is the window for --vcd"),
        ("run count.asm --edition 2 --protect", "--protect needs edition 3"),
        ("run count.asm --key-delay 1e12", "--key-delay must be from 0 to"),
    ],
)
def test_invalid_options_are_rejected_before_the_run(line, expected_message):
    before = read_directory()
    result = invoke(line)
    assert result.exit_code in (1, 2) and expected_message in result.stderr
    assert read_directory() == before


@pytest.mark.parametrize(
    ("line", "name", "content"),
    [
        ("fpga -o", "typed.bin", "0011000000000000 ; origin\n"),
        ("verilog -o", "cpu.v", "module mine;\nendmodule\n"),
        ("verilog a.asm -o a.v", "a.memh", "// my ROM\n1234\n"),
        ("test spec.toml a.asm --csv", "roster.csv", "id,section\n1,A\n"),
    ],
)
def test_a_hand_written_file_of_the_same_format_is_kept(line, name, content):
    Path(name).write_text(content)
    before = read_directory()
    result = invoke(line if line.endswith(".v") else f"{line} {name}")
    assert f"will not replace {name}" in result.stderr and read_directory() == before


def test_microcode_is_protected_once_it_is_edited():
    for options in "--names", "--edition 2", "--blank", "":
        assert invoke(f"microcode {options} -o mine.csv").exit_code == 0
    edited = Path("mine.csv").read_text().replace("100001", "100011", 1)
    Path("mine.csv").write_text(edited)
    assert invoke("microcode -o mine.csv").exit_code == 1
    assert Path("mine.csv").read_text() == edited


def test_a_layout_saved_from_gtkwave_is_kept():
    layout = "[*]\n[*] GTKWave Analyzer v3.3.118 (w)1999-2023 BSI\nlc3.PC[15:0]\n"
    Path("a.gtkw").write_text(layout)
    assert invoke("sim a.asm --engine compiled --vcd a.vcd").exit_code == 0
    assert Path("a.gtkw").read_text() == layout
    invoke("sim a.asm --engine compiled --vcd a.vcd --force")
    assert "lc3.cpu.BUS" in Path("a.gtkw").read_text()


def test_a_compressed_waveform_holds_the_same_bytes():
    for name in "plain.vcd", "a.vcd.gz", "a.vcd.gz":
        assert invoke(f"sim a.asm --engine compiled --vcd {name}").exit_code == 0
    assert gzip.decompress(Path("a.vcd.gz").read_bytes()) == Path("plain.vcd").read_bytes()
    assert 'a.vcd.gz"' in Path("a.gtkw").read_text()


def test_a_waveform_on_standard_output_has_no_program_output_in_it():
    result = invoke("sim hi.asm --engine compiled --vcd -")
    invoke("sim hi.asm --engine compiled --vcd a.vcd")
    assert (result.stdout_bytes, result.stderr) == (Path("a.vcd").read_bytes(), "hi")


@pytest.mark.posix
@pytest.mark.parametrize("path", ["-", "/dev/stdout", "/dev/fd/1", "log"])
def test_redirected_standard_output_is_appended_to(path):
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        command = [*LC3HW, "run", "hi.asm", "--json", path]
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, check=True)
    earlier, output, report = Path("log").read_text().split("\n", 2)
    assert (earlier, output, json.loads(report)["stop"]) == ("earlier", "hi", "halt")


@pytest.mark.parametrize("count", ["1,5", "1,50", "1,5000", ",500", "1,,000", "0,500", "1_", "1e"])
def test_a_malformed_count_is_a_usage_error(count):
    assert invoke(f"run count.asm --limit {count}").exit_code == 2


@pytest.mark.parametrize("count", ["1,500", "1_500", "15e2", "15E2"])
def test_count_spellings(count):
    assert "limit of 1,500 instructions" in invoke(f"run count.asm --limit {count}").stderr


@pytest.mark.posix
@pytest.mark.parametrize("name", ["a.vcd", "a.vcd.gz"])
def test_sigterm_keeps_the_waveform_and_no_temporary_file(name):
    before = set(os.listdir())
    options = ["--engine", "compiled", "--limit", "1e7", "--vcd", name, "--json", "a.json"]
    with subprocess.Popen([*LC3HW, "sim", "count.asm", *options], stdin=subprocess.DEVNULL) as run:
        try:
            wait_until(lambda: any(path.stat().st_size > 200_000 for path in Path().iterdir()))
        finally:
            run.terminate()
    assert run.returncode == 128 + signal.SIGTERM
    assert set(os.listdir()) - before == {name, "a.gtkw"}
    data = Path(name).read_bytes()
    lines = (gzip.decompress(data) if name.endswith("z") else data).splitlines()
    *_, last_time, clock_edge, end_time = lines
    assert clock_edge == b"0!" and int(end_time[1:]) > int(last_time[1:])


def find_workers(parent):
    children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
    return [
        int(pid) for pid in children if "tracker" not in Path(f"/proc/{pid}/cmdline").read_text()
    ]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.linux
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_grading_worker_outlives_the_command(signal_name):
    Path("spec.toml").write_text("[[case]]\nstop = 'halt'\nlimit = 1e12\n")
    before = read_directory()
    submissions = ["a.asm", "count.asm", "count.asm", "count.asm"]
    script = (
        "from lc3hw.cli import main; from lc3hw.sim.grading import grader;"
        "grader.SERIAL_SAMPLE_SECONDS, grader.MAX_LOOKAHEAD, grader.CHUNK_SECONDS = -1, 2, 0;"
        "main()"
    )
    command = [
        sys.executable,
        "-c",
        script,
        "test",
        "spec.toml",
        *submissions,
        "-j2",
        "--csv=a.csv",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as grading:
        try:
            wait_until(lambda: len(find_workers(grading)) == 2)
            workers = find_workers(grading)
            wait_until(lambda: all(len(os.listdir(f"/proc/{pid}/task")) > 1 for pid in workers))
        finally:
            grading.send_signal(signal.Signals[signal_name])
        assert b"Traceback" not in grading.stderr.read()
    wait_until(lambda: not any(map(is_running, workers)))
    assert signal_name == "SIGKILL" or read_directory() == before
