"""`upload` in a process of its own, on a pseudo-terminal that leads to the simulated pins."""

import os
import select
import subprocess
import sys
import threading
from contextlib import contextmanager
lazy import tty

import pexpect
import pytest
from click.testing import CliRunner

from lc3hw.cli import main
from lc3hw.sim.board import serial_connection
from tests.hdl.fpga.bench import create_simulated_port
from tests.hdl.fpga.programs import EVERY_BYTE

ECHO = "LD R0, MARK\nOUT\nAGAIN GETC\nOUT\nBR AGAIN\nMARK .FILL x3E"


@pytest.fixture
def write_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda body: (tmp_path / "p.asm").write_text(f".ORIG x3000\n{body}\n.END\n")


@contextmanager
def open_pseudo_terminal():
    controller_fd, terminal_fd = os.openpty()
    tty.setraw(terminal_fd)
    with open(controller_fd, "r+b", buffering=0) as controller, open(terminal_fd):
        yield controller, os.ttyname(terminal_fd)


@pytest.fixture
def board():
    """The command for a board that runs until the test ends."""
    port, finished = create_simulated_port(), threading.Event()
    port.budget *= 20  # it runs on while a busy machine starts the command

    def serve_board(controller):
        while not finished.is_set():
            if select.select([controller], [], [], 0 if port.in_waiting else 0.002)[0]:
                port.write(controller.read(64))
            controller.write(port.read_after(0.05))

    with open_pseudo_terminal() as (controller, path):
        server = threading.Thread(target=serve_board, args=[controller])
        server.start()
        # A pseudo-terminal has no rate. A low one makes `upload` wait for a busy machine.
        yield [sys.executable, "-m", "lc3hw", "upload", "--port", path, "--baud", "300", "p.asm"]
        finished.set()
        server.join()


def run_command(command, keys=b""):
    result = subprocess.run(command, input=keys, capture_output=True, timeout=100)
    return result.returncode, result.stdout, result.stderr.decode()


@pytest.mark.linux
def test_piped_keys_come_back_and_end_with_status_5(write_program, board):
    write_program(ECHO)
    status, output, stderr = run_command(board, EVERY_BYTE)
    assert (status, output) == (5, b">" + EVERY_BYTE)
    assert stderr.startswith("input ended while waiting for a key")


@pytest.mark.slow
@pytest.mark.linux
def test_one_program_after_another(write_program, board):
    write_program(ECHO)
    with pexpect.spawn(board[0], board[1:], timeout=100) as terminal:
        terminal.expect(r"sending [\d,]+ bytes; Ctrl-C leaves\s+>")
        terminal.send("a\r")
        assert terminal.read(3) == b"a\r\n"
        assert "another program is using it" in run_command(board)[2]
        terminal.sendintr()
        assert terminal.read() == b"" and terminal.wait() == 130

    write_program("ADD R1, R0, #3\nST R1, SUM\nHALT\nSUM .BLKW 1")
    assert run_command([*board, "--set", "R0=4", "--show", "SUM"]) == (
        0,
        b"",
        "x3003 SUM = x0007 (7)\n",
    )

    write_program("RTI")
    status, _, stderr = run_command(board)
    assert status == 3 and "RTI in user mode at x3000\n --> p.asm:2:1" in stderr


def get_upload_error(port, program="p.asm"):
    result = CliRunner().invoke(main, ["upload", "--port", port, program], catch_exceptions=False)
    assert result.exit_code == 1
    return result.stderr


def test_a_port_that_cannot_be_opened(write_program, tmp_path):
    write_program("HALT")
    assert "cannot open the serial port nowhere: no such port" in get_upload_error("nowhere")
    assert "cannot open the serial port p.asm" in get_upload_error("p.asm")
    assert (tmp_path / "p.asm").read_text().startswith(".ORIG")
    assert "cannot read missing.asm" in get_upload_error("nowhere", "missing.asm")


@pytest.mark.linux
def test_a_port_with_nothing_on_it(write_program, monkeypatch):
    write_program("HALT")
    monkeypatch.setattr(serial_connection, "REPLY_TIMEOUT", 0.1)
    with open_pseudo_terminal() as (_, port):
        assert f"no LC-3 answers on {port} at 115,200 baud" in get_upload_error(port)


@pytest.mark.linux
def test_a_board_that_is_unplugged(write_program):
    write_program("HALT")
    with open_pseudo_terminal() as (controller, port):
        unplug = threading.Thread(target=lambda: (controller.read(1), controller.close()))
        unplug.start()
        assert get_upload_error(port).startswith(f"error: lost {port}: ")
        unplug.join()
