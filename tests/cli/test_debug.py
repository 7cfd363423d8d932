import csv
import subprocess
import sys
from pathlib import Path
lazy import termios

import pexpect
import pytest
from click.testing import CliRunner

from lc3hw.cli import main

SOURCE = """\
        .ORIG x3000
        LD R1, N
; three times round
LOOP    JSR BUMP
        ADD R1, R1, #-1
        BRp LOOP
        LEA R0, TEXT
        PUTS
        HALT
BUMP    LD R2, COUNT
        ADD R2, R2, #1
        ST R2, COUNT
        RET
N       .FILL 3
COUNT   .FILL 0
TEXT    .STRINGZ "done"
        .END
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.asm").write_text(SOURCE)


def write_program(body):
    Path("p.asm").write_text(f".ORIG x3000\n{body}\n.END\n".replace("; ", "\n"))


@pytest.fixture
def debug(capfd):
    """Return a function that runs a script, and returns its last command's output and errors."""

    def run_script(script, *options, program="p.asm"):
        lines = script.replace("; ", "\n")
        result = CliRunner().invoke(
            main, ["debug", program, *options], lines, catch_exceptions=False
        )
        return capfd.readouterr().out.rpartition("(lc3) ")[2].partition("\n")[2] + result.output

    return run_script


@pytest.mark.parametrize(
    ("script", "expected_output"),
    [
        ("step", "   R1: x0000 -> x0003 (3)\n   CC: Z -> P\n=> x3001  p.asm:4  LOOP    JSR BUMP\n"),
        ("s 2", "=> x3007  p.asm:10"),
        ("n 2", "x300C COUNT: x0000 -> x0001 (1)\n=> x3002"),
        ("s 3; finish", "=> x3002"),
        ("s 3; bt", "#0  BUMP  x3008  p.asm:11  ADD R2, R2, #1\n#1  main  x3001  p.asm:4"),
        ("b 3", "breakpoint 1: p.asm:3, at x3001 (p.asm:4)"),
        ("b p.asm:12; c", "breakpoint 1\n"),
        ("b x3002; c 3; p R1", "R1 = x0001 (1)"),
        ("b bump if COUNT == 2; c; p r1", "R1 = x0001 (1)"),
        ("b BUMP; n 9", "breakpoint 1\n"),
        ("b LOOP; w R2; d 1; info", "watch 2: R2\n"),
        ("b LOOP; w R2; d 2, 1", "deleted breakpoint 1\ndeleted watch 2\n"),
        ("b LOOP; w R2; d; info", "no breakpoints or watches\n"),
        ("b LOOP; w R2; d; c", "done\n--------------\nhalted"),
        ("b LOOP; b BUMP; d 1; c", "breakpoint 2\n"),
        ("b LOOP; d 1; b BUMP", "breakpoint 2: BUMP"),
        ("b LOOP; d 1, 3; c", "breakpoint 1\n"),
        ("s; b", "breakpoint 1: x3001, at x3001 (p.asm:4)"),
        ("w TEXT:2 if R1", "watch 1: TEXT:2 if R1, at x300D\n"),
        ("p psr", "PSR = x8002 (user, priority 0, Z)"),
        ("set PSR = x0402", "   PSR: x8002 -> x0402 (supervisor, priority 4, Z)"),
        ("set x4000 = 1,2,3,4,5,6,7,8,9", "x0008 (8)\n   and 1 more words, up to x4008\n"),
        ("watch COUNT; c", "x300C COUNT: x0000 -> x0001 (1)\n   by x3009  p.asm:12  ST R2, COUNT"),
        ("c; watch COUNT; rc", "x0002 -> x0003 (3)\n   by x3009"),
        ("c; watch COUNT; rc; rc; p COUNT", "x300C COUNT = x0001 (1)"),
        ("until 7; watch R1; c", "done\n--------------\nhalted at x3006 (p.asm:9)"),
        ("until 8; s", "done\n--------------\n=> x3006"),
        ("until 8; os on; s", "<os>/traps3.asm"),
        ("c; back", "=> x3005"),
        ("s; back", "=> x3000"),
        ("s; back 2", "reached the start of the run"),
        ("set N = 1; c; p COUNT", "COUNT = x0001 (1)"),
        ("s; set R1 1; c; back 999; c; p COUNT", "COUNT = x0001 (1)"),
        ("c; back 999; set N = 2; c; p COUNT", "COUNT = x0002 (2)"),
        ('set TEXT = "a,b"; c', "a,b\n--------------\nhalted"),
        ("set x4000 = 1, ',', -1; x x4000 3", "x4000  x0001 x002C xFFFF"),
        ("set CC = N; p cc", "CC = N"),
        ("set PC = BUMP", "=> x3007"),
        ("set [LOOP] = xF025; s", "JSR BUMP  [now HALT]"),
        ("set xFFFE = 0; s", "=> x3001"),
        ("x/2x N", "x300B  x0003 x0000   "),
        ("p TEXT:2", "x300D TEXT = x0064 (100, 'd')\nx300E = x006F (111, 'o')"),
        ("p [N] + 1", "[N] + 1 = x0004 (4)"),
        ("b LOOP; l", "3  ; three times round\n*   x3001    4  LOOP"),
        ("l; l", "x3008   11"),
        ("dis LOOP:1", "x3001  x4805  LOOP  JSR BUMP"),
        ("c; input abc; restart; input", 'unread keys: ""'),
        ("c; restart; regs", "\n0 instructions"),
        ("help rc", "who last wrote"),
        ("b x3000; c; run", "breakpoint 1\n=> x3000"),
        ("set N = 1; run; p COUNT", "COUNT = x0001"),
        ("c; run; p COUNT", "COUNT = x0003"),
        ("b COUNT", "note: that is data"),
        ("s 3; bt 1", "there may be more"),
        ("stpe", "error: unknown command `stpe`; did you mean `step`"),
        ("step x", "error: expected a count"),
        ("print", "error: the usage is `print EXPRESSION`"),
        ("b 99", "error: p.asm has no code from line 99 on"),
        ("b LOOP if", "error: `if` needs a condition"),
        ("watch PC", "error: a watch is on memory, or"),
        ("delete 3", "error: there is no breakpoint or watch 3"),
        ("finish", "error: this is the main program"),
        ("cycle", "--engine amaranth"),
        (r"input \q", "has a bad escape"),
        ("p \x1b[2J", r"`\x1b`"),
    ],
)
def test_command(debug, script, expected_output):
    assert expected_output in debug(script)


def test_assignment_prints_only_the_change(debug):
    assert debug("set R0 = 1") == "   R0: x0000 -> x0001 (1)\n"


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("--stack 1", "--stack holds the arguments of --call: give both"),
        ("--start LOOP --call BUMP", "give either --start or --call"),
    ],
)
def test_conflicting_options(debug, options, expected_message):
    assert debug("", *options.split()) == f"error: {expected_message}\n"


def test_quit(debug):
    assert debug("quit; step") == ""


def test_keys_are_not_read_from_the_script(debug):
    write_program("L GETC; OUT; BR L")
    assert debug("c", "--input", r"a\x62\n").startswith(
        "--- output ---\nab\n--------------\ninput ended while waiting"
    )
    assert "\nin x3000  p.asm:2  L GETC\n=> x077" in debug("c")
    assert debug("c; input xy; c").startswith("--- output ---\nxy\n--------------\ninput ended")
    assert "watch 1: R0: x0079 (121, 'y')\n   by x3000" in debug("input xy; c; watch R0; rc")


def test_a_polling_loop_can_be_stepped_through(debug):
    write_program("L LDI R0, K; BRzp L; HALT; K .FILL xFE00")
    assert debug("s 51") == "=> x3001  p.asm:3  BRzp L\n"


def test_run_continues_after_a_fixed_exception_or_violation(debug):
    write_program("ADD R1, R2, #0; BRz A; A RTI; HALT")
    assert "privilege violation" in debug("c")
    assert "halted" in debug("c; set A = 0; c")
    assert "depends on R2" in debug("c; back; c", "--strict")
    assert "privilege violation" in debug("c; back; set R2 = 0; c", "--strict")


def test_a_call_ends_when_it_returns(debug):
    assert debug("c", "--call", "BUMP").startswith("BUMP returned\n")
    assert "BUMP has returned" in debug("finish; s", "--call", "BUMP")
    assert "=> x300A" in debug("s 99; back", "--call", "BUMP")


def test_history_of_a_long_run(debug):
    write_program(
        "JSR A; HALT; A ST R7, S; JSR B; LD R7, S; RET; S .BLKW 1; N .FILL 300; "
        "B LD R2, N; O JSR C; ADD R1, R1, #1; BRnp O; ADD R2, R2, #-1; BRp O; E HALT; C RET"
    )
    assert [line[:6] for line in debug("until E; bt 9").splitlines()] == [
        "#0  B ",
        "#1  A ",
        "#2  ma",
    ]
    assert "by x3002" in debug("c; watch S; rc")
    assert "limit of 1,000 instructions" in debug("c", "--limit", "1e3")


def test_an_object_file_has_no_lines(debug):
    Path("p.obj").write_bytes(bytes.fromhex("3000 1261 f025"))
    assert "=> x3001  HALT" in debug("s", program="p.obj")
    assert "x3000  x1261    ADD R1, R1, #1" in debug("list", program="p.obj")
    assert "no source lines" in debug("b 1", program="p.obj")


def test_restart_assembles_again():
    command = [sys.executable, "-m", "lc3hw", "debug", "p.asm"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as child:

        def send_command(line, expected_text):
            child.stdin.write(line + "\n")
            return next(line for line in child.stdout if expected_text in line)

        send_command("break BUMP\nwatch TEXT", "watch 2:")
        write_program("FROB R1")
        assert "error" in send_command("restart", "error")
        assert "x3001" in send_command("step", "=> ")
        write_program("NOP; NOP; BUMP HALT")
        assert "`TEXT`" in send_command("restart", "deleted watch 2")
        assert "x3002" in send_command("continue", "BUMP HALT")
        child.stdin.close()
    assert child.returncode == 0


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    monkeypatch.setenv("TERM", "xterm")
    write_program("LD R0, M; OUT; GETC; OUT; GETC; OUT; SPIN BR SPIN; M .FILL x7E")
    child = pexpect.spawn(sys.executable, ["-m", "lc3hw", "debug", "p.asm"], timeout=30)

    def send_command(keys, expected_output):
        child.expect_exact("\x1b[?2004h")  # bracketed paste: the prompt is reading
        child.send(keys)
        child.expect_exact(expected_output)

    child.send_command = send_command
    yield child
    child.close(force=True)


@pytest.mark.posix
def test_keyboard_alternates_between_program_and_prompt(terminal):
    terminal.send_command("cont\t\r", "~")
    terminal.send("q")
    terminal.expect_exact("q")
    terminal.sendintr()  # while it waits
    terminal.expect_exact("interrupted at")
    terminal.send_command("\x1b[A\r", "\x1b[?2004l")
    terminal.send("z")
    terminal.expect_exact("z")
    terminal.sendintr()  # while it spins
    terminal.expect_exact("interrupted at x3006")
    terminal.send_command("rc\r", "reached the start")
    terminal.send_command("until sp\t\r", "~qz\r\n")
    terminal.send_command("back\r", "=> x3005")
    terminal.send_command("\r", "=> x3004")
    terminal.send_command("\x04", "\x1b[?2004l")
    terminal.expect(pexpect.EOF)
    assert termios.tcgetattr(terminal.child_fd)[3] & termios.ECHO and terminal.wait() == 0


def test_cycles(debug):
    write_program("ADD R1, R1, #5; OUT; HALT")
    hardware = ("--engine", "amaranth", "--set", "R0=65")
    assert debug("cycle", *hardware) == (
        "cycle 0: state 18 -> 33: MAR<-PC, PC<-PC+1, set ACV, [INT]\n"
        "   bus x3000  PC x3000  IR x0000  MAR x0000  MDR x0000\n"
        "   signals: LD.MAR LD.PC LD.ACV GatePC PCMUX=PC+1\n"
        "=> x3000  p.asm:2  ADD R1, R1, #5\n"
    )
    assert debug("cycle 5; bt; cycle", *hardware).endswith(
        "signals: LD.REG LD.CC GateALU DRMUX=IR[11:9] SR1MUX=IR[8:6] ALUK=ADD\n"
        "   R1: x0000 -> x0005 (5)\n   CC: Z -> P\n=> x3001  p.asm:3  OUT\n"
    )
    for script in "cycle 6", "cycle 3; step", "cycle 9; back", "cycle 9; back 2; step":
        assert "1 instructions, 6 cycles" in debug(f"{script}; regs", *hardware)
    assert "under way" in debug("cycle; set R0 = 1", *hardware)
    output = debug("cycle 9999", *hardware)
    assert "\nA\n" in output and output.endswith("=> x3002  p.asm:4  HALT\n")


def test_stuck_microcode_can_be_examined(debug):
    write_program("ADD R1, R1, #5; NOT R1, R1; HALT")
    microcode_csv = CliRunner().invoke(main, ["microcode"]).stdout
    rows = list(csv.DictReader(microcode_csv.splitlines()))
    next(row for row in rows if row["state"] == "9")["J"] = "001001"
    with open("m.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    hardware = ("--engine", "compiled", "--microcode", "m.csv")
    assert "error" not in debug("step", *hardware)
    assert "never returns to fetch" in debug("continue", *hardware)
    assert "cycle 13: state 9 -> 9" in debug("continue; cycle 8", *hardware)


def test_machine_code_in_text_is_shown_with_its_instruction(debug):
    Path("p.hex").write_text("3000\n1021\nF025 ; stop\n")
    assert "F025 ; stop  [HALT]" in debug("step", program="p.hex")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("display COUNT; display R1; n 2", "COUNT = x0001 (1)\n   R1 = x0003 (3)\n"),
        ("display R1; display PC; undisplay r1; s", "JSR BUMP\n   PC = x3001 (12289)\n"),
        ("x x300B x300C", "x300B  x0003 x0000" + " " * 38 + "..\n"),
        ("x N COUNT", "x300B  x0003 x0000" + " " * 38 + "..\n"),
        ("x 4000:1", "warning: 4000 is decimal, which is x0FA0; did you mean x4000?\n"),
        (
            "set R6 = xFDFE; set R5 = xFDFF; set [R6] = 7, LOOP + 1; stack",
            "   R6 -> xFDFE  x0007 (7)\n"
            "   R5 -> xFDFF  x3002 (12290)         "
            "returns after x3001  p.asm:4  LOOP    JSR BUMP\n",
        ),
    ],
)
def test_displays_ranges_and_the_stack(debug, script, expected):
    assert debug(script).endswith(expected)
