import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest
from click.testing import CliRunner

from lc3hw.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples/grading"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def run_test_command(*arguments):
    return CliRunner().invoke(main, ["test", *arguments], catch_exceptions=False)


def test_a_correct_submission_passes():
    result = run_test_command("multiply.toml", "right.asm")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "pass  6 times 7 (2/2)" in result.stdout


def test_a_class_with_every_report():
    reports = ["--json", "r.json", "--junit", "r.xml", "--csv", "r.csv"]
    result = run_test_command("multiply.toml", "gone.asm", "wrong.asm", "right.asm", *reports)
    assert result.exit_code == 1
    assert "R2: expected 0 (x0000), got 5 (x0005)" in result.stdout
    assert Path("r.csv").read_text().splitlines()[1:] == [
        "gone.asm,0,5,0,0,0,0",
        "wrong.asm,3,5,2,0,0,1",
        "right.asm,5,5,2,1,1,1",
    ]
    results = json.loads(Path("r.json").read_text())["submissions"]
    assert [result["points"] for result in results] == [0, 3, 5]
    assert Path("r.xml").read_text().count("<failure") == 2


def test_a_report_in_place_of_the_table():
    result = run_test_command("multiply.toml", "right.asm", "--json", "-")
    assert json.loads(result.stdout)["submissions"][0]["passed"]


def test_a_report_is_utf_8_whatever_the_locale():
    Path("é.toml").write_text('[[case]]\nname = "Größe"\nstop = "halt"', encoding="utf-8")
    result = CliRunner(charset="cp1252").invoke(
        main, ["test", "é.toml", "right.asm", "--junit", "-"]
    )
    assert 'name="Größe"'.encode() in result.stdout_bytes


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--csv", "right.asm", "wrong.asm"], "its extension is .csv, not .asm"),
        (["right.txt", "--csv", "right.txt"], "over the input"),
        (["right.asm", "--csv", "r", "--json", "./r"], "the same file"),
        (["right.asm", "--csv", "no/such/directory"], "cannot write"),
    ],
)
def test_an_invalid_report_path_writes_nothing(arguments, expected_message):
    shutil.copy("right.asm", "right.txt")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run_test_command("multiply.toml", *arguments)
    assert expected_message in result.stderr and result.exit_code and not result.stdout
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("length", [3, 300], ids=["spelled out", "from the file"])
@pytest.mark.posix
def test_the_replay_command_gives_the_same_run(length):
    name = "-it's $(touch oops)\x1b.asm"
    Path(name).write_text(
        ".ORIG x3000\nF ST R7, S\nGETC\nADD R2, R2, R0\nGETC\nADD R2, R2, R0\nLDR R0, R6, #1\n"
        "ADD R2, R2, R0\nLDI R0, P\nADD R2, R2, R0\nLDR R0, R1, #2\nADD R2, R2, R0\n"
        "ADD R2, R2, R7\nLD R7, S\nRET\nS .BLKW 1\nP .FILL x5000\n.END"
    )
    Path("some data.asm").write_text(".ORIG x5000\n.FILL 1234\nTABLE .BLKW 300\n.END")
    Path("s.toml").write_text(
        "edition = 2\nrandomize = 7\nkey_delay = 50\nsupport = ['some data.asm']\n[[case]]\n"
        f"call = 'F'\nstack = [-1, 9]\ninput = \"'\\n\\\\\"\nexpect = {{R2 = 0}}\n"
        f"set = {{R1 = 'TABLE', TABLE = '{'x' * length}'}}\n"
    )
    result = run_test_command("s.toml", "--json", "-", "--", name)
    (case,) = json.loads(result.stdout)["submissions"][0]["cases"]
    assert case["replay"].isprintable() and ("--case" in case["replay"]) == (length > 3)
    environment = {**os.environ, "PATH": os.path.dirname(sys.executable) + os.pathsep + os.defpath}
    replayed = subprocess.check_output(
        ["bash", "-c", case["replay"]], input=b"continue\nprint R2\nregisters\n", env=environment
    ).decode()
    assert "F returned" in replayed and f"\n{case['instructions']} instructions" in replayed
    assert f"R2 = {case['problems'][0][-6:-1]}" in replayed
    assert not Path("oops").exists()


def test_the_debugger_resolves_labels_as_the_grader_does():
    Path("main.asm").write_text(".ORIG x3000\nLD R2, N\nHALT\nN .FILL 1\n.END")
    Path("p.asm").write_text(".ORIG x4000\nRET\nN .FILL 2\n.END")
    Path("s.toml").write_text("[[case]]\nsupport = 'main.asm'\nset = {N = 9}\nexpect = {R2 = 0}")
    result = run_test_command("s.toml", "p.asm", "--json", "-")
    (case,) = json.loads(result.stdout)["submissions"][0]["cases"]
    assert case["problems"] == ["R2: expected 0 (x0000), got 9 (x0009)"]
    for arguments in case["replay"].split()[1:], ["debug", "p.asm", "--case", "s.toml", "1"]:
        stdout = subprocess.check_output(
            [sys.executable, "-m", "lc3hw", *arguments],
            input="continue\nprint R2\nprint N\n",
            text=True,
        )
        assert "R2 = x0009" in stdout and "x0009" in stdout.splitlines()[-1]


@pytest.mark.posix
def test_the_progress_bar_is_drawn_and_erased():
    command = ["-m", "lc3hw", "test", "multiply.toml", "right.asm", "right.asm"]
    output = pexpect.spawn(sys.executable, command, timeout=60).read()
    assert b"[###############               ] 1/2" in output
    assert output.endswith(b"the mean is 5/5\r\n\r\x1b[K")
