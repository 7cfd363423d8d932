"""The command loop, which reads a prompt on a terminal, or else the lines of standard input."""

import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

lazy from prompt_toolkit import PromptSession
lazy from prompt_toolkit.completion import WordCompleter
lazy from prompt_toolkit.output.plain_text import PlainTextOutput
lazy from prompt_toolkit.shortcuts import CompleteStyle

from lc3hw.errors import Error, UsageError
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.repl.commands import COMMANDS
from lc3hw.sim.debugger.repl.session import ReplSession
from lc3hw.sim.runtime.console.status_note import StatusNote
from lc3hw.sim.runtime.console.stdio import StdioConsole, open_stdio_console
from lc3hw.sim.runtime.console.termination import (
    TERMINATION_SIGNALS,
    Terminated,
    check_termination,
    install_handlers,
    raise_terminated,
)
from lc3hw.toolchain.loader import decode_source

PROMPT = "(lc3) "
OUTPUT_START, OUTPUT_END = "--- output ---", "--------------"
MAX_LINE_LENGTH = 1_000_000
WAITING_NOTE = "(the program is waiting for a key; Ctrl-C comes back to the prompt)"


class DebuggerConsole(StdioConsole):
    """The program's console. It has a keyboard only if the commands come from a terminal."""

    def __init__(self) -> None:
        super().__init__()
        self.ended = not self.live
        self._has_printed_note = self._is_in_output = False
        self.progress = StatusNote()
        self.before_io = self.progress.erase

    def write(self, output: bytes) -> None:
        """Write the program's output, between two rules."""
        if not self._is_in_output:
            self.write_line(OUTPUT_START)
        self._is_in_output = True
        super().write(output)

    def write_line(self, line: str) -> None:
        """Write a line of the debugger, after ending any output of the program."""
        prefix = "" if self.is_at_line_start else "\n"
        prefix += f"{OUTPUT_END}\n" if self._is_in_output else ""
        self._is_in_output = False
        super().write(f"{prefix}{line}\n".encode(sys.stdout.encoding, "backslashreplace"))

    def print_waiting_note(self) -> None:
        """Print the note once, unless the program has printed a prompt."""
        self.progress.erase()
        if self.live and not self._has_printed_note and self.is_at_line_start:
            self._has_printed_note = True
            self.write_line(WAITING_NOTE)


def run_repl(
    debugger: Debugger, console: DebuggerConsole, print_error: Callable[[Error], None]
) -> None:
    """Run commands until `quit` or the end of input."""
    session = ReplSession(debugger, console.write_line)

    def show_progress(instruction_count: int) -> None:
        is_waiting = console.live and debugger.machine.state.is_listening
        if console.progress.is_due and sys.stderr.isatty() and not is_waiting:
            console.progress.draw(f"at instruction {instruction_count:,}; Ctrl-C interrupts")

    debugger.control.on_wait = console.print_waiting_note
    debugger.control.on_progress = show_progress
    session.print_stop(debugger.last_stop)
    repeated_line = ""
    for line in _read_prompt_lines(session) if console.live else _read_piped_lines(session):
        if not (line := line.strip() or repeated_line) or line[0] in "#;":
            continue
        try:
            repeated_line = ""
            command, text = COMMANDS.parse_line(line)
            if command.repeats and console.live:
                repeated_line = "list" if command is COMMANDS["list"] else line
            console.progress.erase()
            with _cancel_on_interrupt(debugger, console.live):
                try:
                    command.handler(session, text)
                finally:
                    console.progress.erase()
        except Error as error:
            print_error(error)
        if session.has_quit:
            return


@contextmanager
def _cancel_on_interrupt(debugger: Debugger, is_interactive: bool) -> Iterator[None]:
    """Give the terminal to the program. Ctrl-C cancels the move, and also ends a script."""
    is_interrupted = debugger.control.is_cancel_requested = False

    def handle_interrupt(*_: object) -> None:
        nonlocal is_interrupted
        is_interrupted = True
        debugger.cancel_move()

    previous_handler = signal.signal(signal.SIGINT, handle_interrupt)
    try:
        with open_stdio_console() if is_interactive else nullcontext():
            yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
        check_termination()
    if is_interrupted and not is_interactive:
        raise KeyboardInterrupt


def _read_command_line() -> bytes:
    try:
        return sys.stdin.buffer.readline(MAX_LINE_LENGTH)
    except OSError as error:
        raise Error(f"cannot read standard input: {error.strerror}") from None


def _read_piped_lines(session: ReplSession) -> Iterator[str]:
    """Echo each command, so that the output reads like a session at the prompt."""
    while data := _read_command_line():
        if len(data) == MAX_LINE_LENGTH:
            raise UsageError(f"a command may have up to {MAX_LINE_LENGTH:,} characters")
        if line := decode_source(data).strip():
            session.print_lines(PROMPT + line)
            yield line


def _read_prompt_lines(session: ReplSession) -> Iterator[str]:
    def get_completions() -> list[str]:
        first, space, _ = prompt.default_buffer.document.text_before_cursor.lstrip().partition(" ")
        if not space or first == "help":
            return list(COMMANDS)
        machine = session.debugger.machine
        labels = (name for image in machine.program.images for name in image.symbols)
        return [*labels, *machine.registers]

    session.print_lines("`help` lists the commands, Tab completes, and Enter repeats a step")
    prompt: PromptSession[str] = PromptSession(
        PROMPT,
        completer=WordCompleter(get_completions, ignore_case=True, pattern=re.compile(r"[\w-]+")),
        complete_style=CompleteStyle.READLINE_LIKE,
        enable_suspend=True,
        # On Windows, the default output raises unless standard output is a console.
        output=None if sys.stdout.isatty() else PlainTextOutput(sys.stdout),
    )

    def exit_prompt(signal_number: int, frame: object) -> None:
        """An exception that is raised inside the prompt's event loop would be printed by it."""
        try:
            raise_terminated(signal_number, frame)
        except Terminated:
            if not prompt.app.loop:
                raise
            prompt.app.loop.call_soon_threadsafe(partial(prompt.app.exit, result=""))

    while True:
        try:
            with install_handlers(dict.fromkeys(TERMINATION_SIGNALS, exit_prompt)):
                line = prompt.prompt()
        except KeyboardInterrupt:
            line = None
        except EOFError:
            return
        check_termination()
        if line is not None:
            yield line
