"""`lc3hw microcode` and `sim --microcode`, from the worksheet to the worked example."""

import csv
import io
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

from lc3hw import Machine, isa
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.microcode_csv import read_microcode_csv
from lc3hw.sim.engines.rtl.engine import SIMULATORS, HardwareEngine
from lc3hw.sim.model.state import State
from tests.toolchain.commands import list_files, run_cli

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
SUB = EXAMPLES / "microcode/sub.csv"


def export_rows(directory, options=""):
    """Return the output of `lc3hw microcode`, by state and then by heading."""
    result = run_cli(directory, f"microcode {options}")
    assert (result.exit_code, result.stderr) == (0, "")
    return {int(row["state"]): row for row in csv.DictReader(io.StringIO(result.stdout))}


def write_rows(directory, rows):
    with open(directory / "my.csv", "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[18], delimiter=";")
        writer.writeheader()
        writer.writerows(rows.values())


def run_sim(directory, *options):
    command = [sys.executable, "-m", "lc3hw", "sim", EXAMPLES / "hello.asm", *options]
    return subprocess.run(command, cwd=directory, input="", capture_output=True, text=True)


@pytest.mark.parametrize("edition, states, bits", [(2, 52, 50), (3, 60, 52)])
def test_the_export_is_the_books_table(tmp_path, edition, states, bits):
    rows = export_rows(tmp_path, f"--edition {edition}")
    assert len(rows) == states
    assert {len("".join(row.values())) - len(row["state"]) for row in rows.values()} == {bits}
    assert {name: cell for name, cell in rows[1].items() if cell.strip("0")} == {
        "state": "1",
        "J": "010010",
        "SR1MUX": "01",
        "LD.REG": "1",
        "LD.CC": "1",
        "GateALU": "1",
    }


def test_the_names_option(tmp_path):
    row = export_rows(tmp_path, "--names")[21]
    assert (row["PCMUX"], row["DRMUX"], row["ADDR2MUX"]) == ("ADDER", "R7", "PCoffset11")
    assert row["comment"] == "R7<-PC, PC<-PC+off11 then 18"


def test_a_worksheet_filled_in_bit_by_bit(tmp_path):
    worksheet, answers = export_rows(tmp_path, "--blank"), export_rows(tmp_path)
    assert worksheet.keys() == answers.keys()
    assert {name for row in worksheet.values() for name in row if row[name]} == {"state", "comment"}

    for state in 18, 33:
        worksheet[state] |= answers[state]
    write_rows(tmp_path, worksheet)
    result = run_cli(tmp_path, "microcode my.csv")
    assert result.exit_code == 0
    assert result.stderr == "warning: these states can be reached, but are empty: 28, 49, 60\n"

    write_rows(tmp_path, {state: worksheet[state] | answers[state] for state in worksheet})
    assert export_rows(tmp_path, "my.csv") == answers


def test_output_never_replaces_the_input(tmp_path):
    assert run_cli(tmp_path, "microcode --names -o my.csv").output == ""
    before = (tmp_path / "my.csv").read_bytes()
    result = run_cli(tmp_path, "microcode my.csv -o my.csv")
    assert (result.exit_code, (tmp_path / "my.csv").read_bytes()) == (1, before)
    assert "over the input" in result.stderr
    assert read_microcode_csv(tmp_path / "my.csv", 3) == MICROCODE[3]


@pytest.mark.parametrize("command", ["microcode my.csv -o out.csv", "sim p.asm --microcode my.csv"])
def test_an_invalid_file_is_rejected(tmp_path, command):
    rows = export_rows(tmp_path)
    rows[1]["GatePC"] = "1"
    write_rows(tmp_path, rows)
    result = run_cli(tmp_path, command, p=".ORIG x3000\nHALT\n.END\n")
    assert (result.exit_code, result.stdout, list_files(tmp_path)) == (1, "", ["my.csv", "p.asm"])
    assert result.stderr == (
        "error: in state 1, GatePC and GateALU both drive the bus: open one gate at a time\n"
        " --> my.csv:3:20 (row 3, column T)\n"
    )


@pytest.mark.slow
@pytest.mark.parametrize("engine", SIMULATORS)
@pytest.mark.parametrize(
    "cell, options, status, expected_message",
    [
        ({}, ["--check"], 0, ""),
        ({"LD.REG": "x"}, ["--check"], 1, "R0: the hardware has x0000, but it should be x3003"),
        ({"J": "1110"}, ["--check"], 1, "it passed through states 18, 33, 28, 30, 32, 14, ..."),
        ({"J": "1110"}, [], 1, "error: the microcode never returns to fetch"),
    ],
)
def test_sim_runs_and_checks_edited_microcode(
    tmp_path, engine, cell, options, status, expected_message
):
    rows = export_rows(tmp_path)
    rows[14] |= cell
    write_rows(tmp_path, rows)
    result = run_sim(tmp_path, "--microcode", "my.csv", "--engine", engine, *options)
    assert (result.returncode, result.stdout) == (status, "" if status else "Hello, LC-3!\n")
    assert expected_message in result.stderr


@pytest.mark.parametrize("engine", SIMULATORS)
def test_the_worked_example(engine):
    result = Machine(SUB.with_suffix(".asm"), engine=engine, microcode=SUB).run(limit=100)
    assert (result.stop, result.registers["R2"], result.registers["R3"]) == ("halt", 42, 37)


def test_the_worked_example_changes_three_states():
    rows = read_microcode_csv(SUB, 3)
    assert [s for s in range(64) if rows.get(s) != MICROCODE[3].get(s)] == [13, 50, 58]


def test_the_worked_example_subtracts():
    hardware = HardwareEngine(3, "compiled", microcode=read_microcode_csv(SUB, 3))
    values = [0, 1, 5, 0x7FFF, 0x8000, 0x8001, 0xFFFF, 0x1234]
    operands = {number: values[number] for number in range(8)} | {0x2F: 15, 0x30: -16}
    for dr, sr1, operand in product(range(8), range(8), operands):
        if operand != dr:
            state = State()
            state.registers[:] = expected = values[:]
            state.memory[state.pc] = 0xD000 | dr << 9 | sr1 << 6 | operand
            hardware.advance(state, 1)
            expected[dr] = word = values[sr1] - operands[operand] & isa.WORD
            cc = isa.N if word >> 15 else isa.P if word else isa.Z
            assert (state.registers, state.cc) == (expected, cc)


def test_only_an_unedited_export_is_overwritten(tmp_path):
    for options in "--names --edition 2", "--blank", "":
        assert run_cli(tmp_path, f"microcode {options} -o my.csv").exit_code == 0
    (tmp_path / "my.csv").write_bytes(SUB.read_bytes())
    assert run_cli(tmp_path, "microcode -o my.csv").exit_code == 1
    assert (tmp_path / "my.csv").read_bytes() == SUB.read_bytes()
