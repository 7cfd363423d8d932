"""SIGTERM and SIGHUP end every command after the clean-up that Ctrl-C gets."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from lc3hw.sim.runtime.console.termination import Terminated, handle_termination

pytestmark = pytest.mark.posix
SIGNAL_NAMES = ["SIGTERM", "SIGHUP"]
ENDLESS_PROGRAM = ".ORIG x3000\nLD R0, C\nOUT\nL ADD R1, R1, #1\nBR L\nC .FILL '@'\n.END\n"


@contextmanager
def start_command(directory, *arguments, stdin=b"", ready=b"@", prefix=()):
    """Yield the process once it has printed the byte `ready`. Its standard input stays open."""
    (directory / "p.asm").write_text(ENDLESS_PROGRAM)
    command = [*prefix, sys.executable, "-m", "lc3hw", *arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=directory, bufsize=0, **pipes) as process:
        try:
            process.stdin.write(stdin)
            assert ready in iter(lambda: process.stdout.read(1), b"")
            yield process
        finally:
            process.kill()


def assert_signal_ends(process, signal_name):
    process.send_signal(signal.Signals[signal_name])
    assert process.wait(30) == 128 + signal.Signals[signal_name]
    assert b"Traceback" not in process.stderr.read()


@pytest.mark.parametrize("signal_name", SIGNAL_NAMES)
def test_a_run_leaves_no_temporary_file(tmp_path, signal_name):
    with start_command(tmp_path, "run", "p.asm", "--json", "out.json") as process:
        assert_signal_ends(process, signal_name)
    assert os.listdir(tmp_path) == ["p.asm"]


def test_the_debugger_exits_during_a_command(tmp_path):
    with start_command(tmp_path, "debug", "p.asm", stdin=b"continue\ncontinue\n") as process:
        assert_signal_ends(process, "SIGTERM")


def test_the_language_server_exits(tmp_path):
    body = b'{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}'
    request = b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    with start_command(tmp_path, "lsp", stdin=request, ready=b"{") as process:
        assert_signal_ends(process, "SIGTERM")


def test_nohup_keeps_sighup_ignored(tmp_path):
    nohup = ["sh", "-c", 'trap "" HUP; exec "$@"', "sh"]
    with start_command(tmp_path, "run", "p.asm", prefix=nohup) as process:
        process.send_signal(signal.SIGHUP)
        assert_signal_ends(process, "SIGTERM")


def test_a_repeated_signal_does_not_abort_the_clean_up():
    is_clean = False
    with pytest.raises(Terminated), handle_termination():
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)
            is_clean = True
    assert is_clean
