"""Every command, with standard streams that are full, closed, open for ever or not UTF-8."""

import os
import subprocess
import sys

import pytest

from lc3hw.sim.runtime.console.reader_thread import ReaderThread

INITIALIZE = '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}'
FILES = {
    "hi.asm": '.ORIG x3000\nLEA R0, T\nPUTS\nHALT\nT .STRINGZ "hi"\n.END\n',
    "echo.asm": ".ORIG x3000\nL GETC\nOUT\nBR L\n.END\n",
    "flood.asm": ".ORIG x3000\nADD R0, R0, #10\nL OUT\nBR L\n.END\n",
    "bad.asm": ".ORIG x3000\nADD R0, R0, #99 ; \N{RIGHTWARDS ARROW}\nHALT\n.END\n",
    "arrow.asm": ".ORIG x3000\nHALT ; \N{RIGHTWARDS ARROW} \N{CJK UNIFIED IDEOGRAPH-4E2D}\n.END\n",
    "spec.toml": '[[case]]\nname = "\N{RIGHTWARDS ARROW}"\noutput = "\N{EURO SIGN}"\n',
    "request": f"Content-Length: {len(INITIALIZE)}\r\n\r\n{INITIALIZE}",
    "support.toml": '[[case]]\nsupport = ["\N{RIGHTWARDS ARROW}.asm"]\noutput = ""\n',
}
LC3HW = [sys.executable, "-m", "lc3hw"]
PRINTING_COMMANDS = [
    "--help",
    "--version",
    "run --help",
    "run hi.asm",
    "sim hi.asm",
    "dis hi.asm",
    "debug hi.asm",
    "test spec.toml hi.asm",
    "microcode",
    "lsp <request",
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")


def run_command(arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run([*LC3HW, *arguments.split()], timeout=60, **options)


def run_redirected(arguments):
    command = ["sh", "-c", f'exec "$@" {arguments}', "sh", *LC3HW]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)


@pytest.mark.linux
@pytest.mark.parametrize("arguments", PRINTING_COMMANDS)
def test_a_full_stdout_is_an_error(arguments):
    result = run_redirected(f"{arguments} >/dev/full")
    assert result.stderr == b"error: cannot write to standard output: No space left on device\n"
    assert result.returncode == 1


@pytest.mark.posix
@pytest.mark.parametrize("arguments", ["--help", "dis hi.asm", "run hi.asm --json out.json"])
def test_a_closed_stdout_is_an_error(arguments):
    result = run_redirected(f"{arguments} >&-")
    assert result.stderr == b"error: cannot write to standard output: Bad file descriptor\n"
    assert result.returncode == 1


@pytest.mark.linux
@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
@pytest.mark.parametrize(
    ("arguments", "status"), [("run hi.asm --stats", 0), ("run echo.asm", 5), ("nonsense", 2)]
)
def test_an_unusable_stderr_keeps_the_status(arguments, status, redirection):
    assert run_redirected(f"{arguments} {redirection}").returncode == status


@pytest.mark.posix
@pytest.mark.parametrize(
    ("arguments", "status"), [("run echo.asm", 5), ("debug hi.asm", 0), ("lsp", 0)]
)
def test_a_closed_stdin_is_the_end_of_input(arguments, status):
    result = run_redirected(f"{arguments} <&-")
    assert result.returncode == status and b"Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "stream"),
    [("--help", "stdout"), ("run flood.asm", "stdout"), ("run flood.asm --trace", "stderr")],
)
def test_a_pipe_without_a_reader_ends_the_command_silently(arguments, stream):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "wb") as pipe:
        result = run_command(arguments, **{stream: pipe})
    assert result.returncode == 141 and not result.stderr


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize(
    ("arguments", "status"),
    [("check bad.asm", 1), ("debug arrow.asm", 0), ("test spec.toml hi.asm", 1)],
)
def test_unencodable_characters_are_escaped(arguments, status, encoding):
    locale = {"PYTHONIOENCODING": encoding, "PYTHONUTF8": "0", "LC_ALL": "C"}
    result = run_command(arguments, input=b"list\n", env=os.environ | locale)
    output = result.stdout + result.stderr
    # click takes ASCII for a misconfiguration, and writes UTF-8.
    assert rb"\u2192" in output or encoding == "ascii" and "\u2192".encode() in output
    assert result.returncode == status and b"Traceback" not in output


@pytest.mark.linux
def test_a_file_name_that_the_locale_cannot_encode_is_an_error():
    locale = {"PYTHONUTF8": "0", "LC_ALL": "C"}
    result = run_command("test support.toml hi.asm", env=os.environ | locale)
    assert result.returncode == 1 and result.stderr.startswith(b"error: ")


def test_a_pipe_is_byte_exact():
    data = bytes(range(256)) + b"\r\n\xe9"
    assert run_command("run echo.asm", input=data).stdout == data


def test_an_open_pipe_does_not_block_a_run():
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as stdin, open(write_end, "wb"):
        assert run_command("run hi.asm", stdin=stdin).stdout == b"hi"


def test_bytes_already_in_an_open_pipe_reach_the_first_instruction(tmp_path):
    source = ".ORIG x3000\nLDI R0, KBDR\nOUT\nHALT\nKBDR .FILL xFE02\n.END\n"
    (tmp_path / "first.asm").write_text(source)
    read_end, write_end = os.pipe()
    os.write(write_end, b"k")
    with open(read_end, "rb") as stdin, open(write_end, "wb"):
        assert run_command("run first.asm", stdin=stdin).stdout == b"k"


def test_the_null_device_is_not_a_terminal():
    result = run_command("run echo.asm")
    assert result.returncode == 5 and b"R0 x" not in result.stderr


def test_a_run_without_a_terminal_does_not_import_prompt_toolkit():
    result = run_command("run hi.asm", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert b"click" in result.stderr and b"prompt_toolkit" not in result.stderr


def test_the_reader_thread_does_not_block():
    read_end, write_end = os.pipe()
    reader = ReaderThread(read_end)
    assert reader.read(wait=False) is None
    os.write(write_end, b"abc")
    os.close(write_end)
    assert [reader.read(wait=True) for _ in range(3)] == [b"abc", b"", b""]
    os.close(read_end)
