"""The parts of the Windows support that can be exercised on any system."""

import sys

import pytest
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys
from serial import SerialException

from lc3hw.sim.board.serial_connection import describe_open_error
from lc3hw.sim.runtime.console import streams
from lc3hw.sim.runtime.console.terminal import encode_keys
from tests.toolchain.commands import list_files, run_cli

SOURCE = ".ORIG x3000\nHALT\n.END\n"


@pytest.fixture
def run_with_wildcards(tmp_path, monkeypatch):
    monkeypatch.setattr("lc3hw.cli.EXPANDS_WILDCARDS", True)
    return lambda line: run_cli(tmp_path, line, **dict.fromkeys(("hw1", "hw[1]", "lab"), SOURCE))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("hw[1].asm", ["hw[1].obj"]),
        ("hw[1]*.asm", ["hw[1].obj"]),
        ("hw?.asm", ["hw1.obj"]),
        ("*.asm", ["hw1.obj", "hw[1].obj", "lab.obj"]),
    ],
)
def test_only_stars_and_question_marks_expand(run_with_wildcards, tmp_path, pattern, expected):
    assert run_with_wildcards(f"asm {pattern}").exit_code == 0
    assert [name for name in list_files(tmp_path) if name.endswith(".obj")] == expected


@pytest.mark.parametrize(
    ("line", "status", "expected_output"),
    [
        ("dis l*.asm", 0, "HALT"),
        ("dis *.asm", 2, "*.asm matches 3 files, expected one"),
        ("check z*.asm", 1, "no file matches z*.asm"),
        ("check la[b].asm", 1, "cannot read la[b].asm"),
        ("run lab.asm --start l*", 2, "l*"),
    ],
)
def test_wildcard_results(run_with_wildcards, line, status, expected_output):
    result = run_with_wildcards(line)
    assert result.exit_code == status and expected_output in result.output


def test_key_events_become_terminal_bytes():
    presses = [
        KeyPress(Keys.Up, "\x1b[A"),
        KeyPress(Keys.WindowsMouseEvent, "LEFT;MOUSE_DOWN;1;1"),
        KeyPress("\xe9"),
        KeyPress(Keys.ControlM, "\r"),
    ]
    assert encode_keys(presses) == b"\x1b[A\xc3\xa9\n"


def test_a_console_is_sent_only_whole_characters(monkeypatch, capfdbinary):
    class Win32:
        enable_escape_sequences = staticmethod(lambda descriptor: True)

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(streams, "is_terminal", lambda descriptor: True)
        patch.setitem(vars(streams), "win32", Win32)
        stream = streams.OutputStream(streams.STDOUT)
    stream.write(b"a\xc3")
    assert capfdbinary.readouterr().out == b"a"
    stream.write(b"\xa9\xe9")
    stream.flush_decoder()
    assert capfdbinary.readouterr().out.decode() == "\xe9\N{REPLACEMENT CHARACTER}"


@pytest.mark.parametrize(
    ("cause", "expected"),
    [
        ("FileNotFoundError(2, 'The system cannot find the file.', None, 2)", "no such port"),
        ("PermissionError(13, 'Access is denied.', None, 5)", "another program is using it"),
        ("OSError(22, 'The semaphore timeout period has expired.', None, 121)", "semaphore"),
    ],
)
def test_serial_port_error_message(monkeypatch, cause, expected):
    error = SerialException(f"could not open port 'COM4': {cause}")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        description = describe_open_error(error)
    assert expected in description
