"""Core files, and the commands that take one."""

import json
import re
import shlex
import shutil
import tomllib
from xml.etree import ElementTree

import pytest
from vcdvcd import VCDVCD

from lc3hw import Machine, assemble
from lc3hw.errors import Error
from lc3hw.sim.cores.runner import TimedStore, append_stores
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.engines.core.core_file import read_core_file
from lc3hw.sim.runtime.run_config import RunConfig
from tests.sim.cores.injected_bugs import EXAMPLES
from tests.toolchain.commands import run_cli

TEXTBOOK = (EXAMPLES / "textbook.toml").read_text()
ECHO = """.ORIG x4000
LOOP GETC
     OUT
     ADD R1, R0, #-10
     BRnp LOOP
     HALT
     .END"""


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ("clock =", "clok =", "no key `clok`; did you mean `clock`?"),
        ('top = "textbook"', "", "`top` must be given"),
        ('top = "textbook"', 'top = "a; b"', "a Verilog identifier"),
        ('"RTI"', '"RIT"', "did you mean `RTI`?"),
        ("edition = 2", "edition = 4", "expected 2 or 3"),
        ("start = 0x3000", "start = x3000", "write numbers as"),
        ("[registers]", "[registers]\nedition = 2", "belongs at the top"),
        ("[memory]", '[memory]\narray = "ram"', "cannot be given with `array`"),
        ('write_enable = "mem_we"', "", "`write_enable` must be given"),
    ],
)
def test_an_error_in_a_core_file(tmp_path, old, new, expected):
    (path := tmp_path / "core.toml").write_text(TEXTBOOK.replace(old, new))
    with pytest.raises(Error, match=re.escape(expected)):
        read_core_file(path)


def test_a_core_file_as_people_save_it(tmp_path):
    (path := tmp_path / "core.toml").write_text(TEXTBOOK)
    expected = read_core_file(path)
    text = (
        TEXTBOOK.replace("PC =", "pc =")
        .replace("skip_opcodes", "Skip-Opcodes")
        .replace("RTI", "rti")
    )
    path.write_text(text.replace("start = 0x3000", 'start = "x3000"'), "utf-8-sig", newline="\r\n")
    assert read_core_file(path) == expected


def test_a_program_runs_on_a_core_and_steps_backwards():
    options = {"core": EXAMPLES / "textbook.toml"}
    expected = Machine(assemble(ECHO), edition=2, key_delay=7).run("hi\n")
    actual = Machine(assemble(ECHO), key_delay=7, check=True, **options).run("hi\n")
    assert (actual.output, actual.instructions, actual.registers) == (
        b"hi\n",
        expected.instructions,
        expected.registers,
    )
    debugger = Debugger([assemble(ECHO)], RunConfig(options, [("R3", [7])], input=b"a\n"))
    debugger.step_cycles(9, lambda _: None)
    debugger.step_back_cycles(6)
    assert (debugger.machine.state.cycles, debugger.machine["R3"]) == (3, 7)


@pytest.mark.slow
def test_a_failure_leaves_a_program_a_waveform_and_reports(tmp_path):
    source = (EXAMPLES / "textbook.v").read_text()
    (tmp_path / "textbook.v").write_text(source.replace("~sr1_out", "-sr1_out"))
    (tmp_path / "core.toml").write_text(TEXTBOOK)
    line = "verify core.toml echo.asm --input a\\n --instructions 0 --json r.json --junit r.xml"
    result = run_cli(tmp_path, line, echo=ECHO)
    assert result.exit_code == 1
    assert re.search(
        r"operands: R2 = x0001\n +expected +actual\n +R1 +xFFFE +xFFFF\n", result.stdout
    )
    assert re.search(r"echo.asm: pass, \d+ instructions, halted", result.stdout)
    statuses = [
        entry["status"] for entry in json.loads((tmp_path / "r.json").read_text())["opcodes"]
    ]
    assert [statuses.count(status) for status in ("pass", "fail", "skipped")] == [13, 1, 2]
    assert ElementTree.parse(tmp_path / "r.xml").find("*/*/failure/..").get("name") == "NOT"
    waveform = VCDVCD(str(tmp_path / "core-failures/NOT.vcd"))
    assert waveform["lc3.textbook.registers.data"].tv[-1][1] == "1" * 16

    replay = shlex.split(re.search("replay: (.*)", result.stdout)[1])
    result = run_cli(tmp_path, " ".join(replay[1:]))
    assert result.exit_code == 1 and "the core went wrong on `NOT R1, R2`" in result.stderr

    (tmp_path / "core.toml").write_text(TEXTBOOK.replace("registers.words", "words"))
    result = run_cli(tmp_path, line)
    assert result.exit_code == 1 and "did you mean `registers.words`" in result.stderr
    assert "did you mean" in json.loads((tmp_path / "r.json").read_text())["error"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["textbook", "compact"])
def test_the_draft_of_an_example_is_its_core_file(tmp_path, name):
    expected = tomllib.loads((EXAMPLES / f"{name}.toml").read_text())
    expected["memory"].pop("range", None)
    expected["skip_opcodes"].sort()
    for source in expected["sources"]:
        shutil.copy(EXAMPLES / source, tmp_path)
    result = run_cli(tmp_path, f"verify --init {' '.join(expected['sources'])}")
    assert tomllib.loads(result.stdout) == expected and "TODO" not in result.stdout


@pytest.mark.slow
def test_our_own_export_verifies_and_proves(tmp_path):
    shutil.copy(EXAMPLES / "export.toml", tmp_path)
    run_cli(tmp_path, "verilog -o lc3_cpu.v")
    result = run_cli(tmp_path, "verify export.toml --instructions 40000")
    assert result.exit_code == 0 and result.stdout.count(" pass ") == 16, result.output
    assert "interrupts: pass" in result.stdout
    result = run_cli(tmp_path, "prove --core export.toml")
    assert result.exit_code == 0 and "STR, TRAP, RESERVED\n" in result.stdout, result.output


def test_a_store_after_the_end_does_not_replace_the_last():
    expected, actual = [TimedStore(1, 5, 0), TimedStore(2, 6, 1)], []
    append_stores(actual, [(1, 4, 0), (1, 5, 0), (2, 6, 1), (2, 7, 2)], expected)
    assert actual == expected
