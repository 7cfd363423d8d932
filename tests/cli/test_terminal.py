"""`run` and `sim` on a pseudo-terminal."""

import os
import signal
import sys
import time
lazy import termios

import pexpect
import psutil
import pytest

pytestmark = pytest.mark.posix
ECHO = "LD R0, MARK\nOUT\nL GETC\nADD R1, R0, #-10\nBRz END\nADD R0, R0, #1\nOUT\nBR L\nEND HALT"
BUSY_LOOP = "LD R0, MARK\nOUT\nL ADD R1, R1, #1\nBR L"
COUNTING = "LD R0, MARK\nOUT\nL ADD R1, R1, #1\nLDI R0, SR\nBRzp L\nHALT\nSR .FILL xFE00"


@pytest.fixture
def spawn(tmp_path):
    children = []

    def spawn_command(body, *arguments):
        (tmp_path / "p.asm").write_text(f".ORIG x3000\n{body}\nMARK .FILL '>'\n.END\n")
        command = ["-m", "lc3hw", *(arguments or ["run"]), "p.asm"]
        children.append(pexpect.spawn(sys.executable, command, cwd=tmp_path, timeout=60))
        return children[-1]

    yield spawn_command
    for child in children:
        child.close(force=True)


def is_canonical_mode(child):
    flags = termios.ICANON | termios.ECHO
    return termios.tcgetattr(child.child_fd)[3] & flags == flags


def test_keys_are_unbuffered_and_not_echoed(spawn):
    child = spawn(ECHO)
    child.expect(">")
    child.send("a")
    assert child.read(1) == b"b"
    child.send("\r")
    assert child.read() == b"\r\nhalted at x3008 (p.asm:10)\r\n"
    assert is_canonical_mode(child) and child.wait() == 0


def test_registers_are_printed_for_a_program_without_output(spawn):
    lines = spawn("ADD R3, R3, #-2\nHALT").read().decode().splitlines()
    assert lines[1].endswith("R3 xFFFE -2") and lines[3].endswith("CC N")


@pytest.mark.parametrize("body", [ECHO, BUSY_LOOP], ids=["waiting", "busy"])
def test_ctrl_c(spawn, body):
    child = spawn(body)
    child.expect(">")
    child.sendintr()
    assert b"interrupted at x" in child.read()
    assert is_canonical_mode(child) and child.wait() == 130


@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGHUP", "SIGQUIT"])
def test_a_signal_restores_the_terminal(spawn, signal_name):
    number = signal.Signals[signal_name]
    child = spawn(BUSY_LOOP)
    child.expect(">")
    assert not is_canonical_mode(child)
    os.kill(child.pid, number)
    child.read()
    assert is_canonical_mode(child) and child.wait() == 128 + number


def get_status(child):
    return psutil.Process(child.pid).status()


def wait_until(condition):
    return any(condition() or time.sleep(0.02) for _ in range(1000))


def test_terminal_mode_is_restored_while_suspended(spawn):
    child = spawn(BUSY_LOOP)
    child.expect(">")
    os.kill(child.pid, signal.SIGTSTP)
    assert wait_until(lambda: get_status(child) == "stopped") and is_canonical_mode(child)
    os.kill(child.pid, signal.SIGCONT)
    assert wait_until(lambda: not is_canonical_mode(child))


@pytest.mark.parametrize("command", ["run", "sim"])
@pytest.mark.parametrize("body", [ECHO, COUNTING], ids=["idle", "counting"])
def test_a_waiting_program_sleeps(spawn, body, command):
    child = spawn(body, command)
    child.expect(">")
    assert wait_until(
        lambda: all(time.sleep(0.005) or get_status(child) == "sleeping" for _ in range(10))
    )
    child.send("\r")
    child.expect("halted")


def test_a_long_simulation_shows_progress_and_clears_it(spawn):
    child = spawn(BUSY_LOOP, "sim")
    child.expect(r"\x1b7[^\n]* \[[\d,]+ cycles, [\d,]+ a second\][^\n]*?\x1b8")
    child.sendintr()
    child.expect(r"\x1b\[K\x1b\[\?7h\x1b8\r\ninterrupted")


@pytest.mark.parametrize("body", [None, ECHO, BUSY_LOOP], ids=["prompt", "waiting", "busy"])
def test_sigterm_ends_the_debugger(spawn, body):
    child = spawn(body or BUSY_LOOP, "debug")
    child.expect_exact("(lc3)")
    if body:
        child.send("continue\r")
        child.expect(">")
    os.kill(child.pid, signal.SIGTERM)
    assert b"Traceback" not in child.read()
    assert is_canonical_mode(child) and child.wait() == 128 + signal.SIGTERM


def test_a_long_debugger_command_shows_progress_and_clears_it(spawn):
    child = spawn(BUSY_LOOP, "debug")
    child.expect_exact("(lc3)")
    child.send("continue\r")
    child.expect(r"\[at instruction [\d,]+; Ctrl-C interrupts\]")
    child.sendintr()
    child.expect(r"\x1b\[K\x1b\[\?7h\x1b8\r\n-+\r\ninterrupted")
