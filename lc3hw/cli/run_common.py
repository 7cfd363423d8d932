"""What `run` and `sim` have in common: their options, and how a run is reported."""

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NoReturn

import click

from lc3hw.cli import options
from lc3hw.errors import UsageError
from lc3hw.files import is_standard_output, open_output
from lc3hw.sim.runtime.console.stdio import StdioConsole, open_stdio_console
from lc3hw.sim.runtime.driver import Listener
from lc3hw.sim.runtime.machine import Machine, Result
from lc3hw.sim.runtime.machine_config import Location
from lc3hw.sim.runtime.run_report import (
    format_json_report,
    format_registers,
    format_statistics,
    format_word,
)
lazy from lc3hw.cli.progress import Progress
lazy from lc3hw.file_formats import JSON_REPORT, PNG_IMAGE
lazy from lc3hw.sim.runtime.interruption import describe_interruption
lazy from lc3hw.sim.runtime.screenshot import encode_screenshot
lazy from lc3hw.sim.runtime.trace import TracePrinter

STATUSES = {"halt": 0, "exception": 3, "limit": 4, "input": 5}

run_options = options.combine_options(
    options.machine,
    options.keys,
    options.show,
    options.limit,
    click.option("--speed", type=options.Count(1), help="At most N instructions a second."),
    click.option("--trace", is_flag=True, help="Print each instruction as it runs."),
    click.option(
        "--stats", is_flag=True, help="Print counts and speed at the end; for sim, a profile too."
    ),
    click.option("--json", "json_path", metavar="FILE", help="Write how the run ended to FILE."),
    click.option("--screenshot", metavar="FILE.png", help="Write the video memory at the end."),
    options.force,
)


def write_stderr(text: str) -> None:
    click.echo(text, err=True)


def write_trace(text: str) -> None:
    """`color` stops click from searching for escape sequences, which a trace has escaped."""
    click.echo(text, err=True, color=True)


class StderrConsole:
    """A console whose output goes to standard error, while a file has standard output."""

    def __init__(self, console: StdioConsole) -> None:
        self._console = console

    def __getattr__(self, name: str) -> Any:
        return getattr(self._console, name)

    def write(self, output: bytes) -> None:
        click.echo(output, err=True, nl=False)


def run_programs(
    show: Sequence[str],
    limit: int | None,
    speed: int | None,
    trace: bool,
    stats: bool,
    json_path: str | None,
    screenshot: str | None,
    force: bool,
    vcd: str | None = None,
    cycles: tuple[int, int] | None = None,
    signals: Sequence[str] = (),
    **settings: Any,
) -> NoReturn:
    """Run with the standard console, report, and exit with the run's status."""
    machine = options.create_machine(**settings)
    requested_locations = [
        location for request in show for location in resolve_show_option(machine, request)
    ]
    listeners = [TracePrinter(machine.program, machine.state, write_trace)] if trace else []
    with ExitStack() as files:
        if json_path is not None:
            json_file = files.enter_context(
                open_output(json_path, JSON_REPORT, inputs=machine.files, force=force)
            )
        if screenshot is not None:
            if not (framebuffer := machine.extensions.framebuffer):
                raise UsageError("--screenshot needs a framebuffer: add --extension video")
            image_file = files.enter_context(
                open_output(screenshot, PNG_IMAGE, inputs=machine.files, force=force)
            )
        is_stdout_taken = any(path and is_standard_output(path) for path in (vcd, screenshot))
        start_time = time.perf_counter()
        with open_stdio_console() as console:
            arguments: dict[str, Any] = {
                "limit": limit,
                "speed": speed,
                "cycles": cycles,
                "signals": signals or None,
                "force": force,
                "stats": stats and machine.config.is_hardware,
            }
            result = run_on_console(
                machine, console, listeners, not trace, is_stdout_taken, vcd=vcd, **arguments
            )
        seconds = time.perf_counter() - start_time
        if json_path is not None:
            if is_standard_output(json_path) and console.last_byte not in (b"", b"\n"):
                json_file.write(b"\n")
            json_file.write(format_json_report(machine, result, requested_locations))
            json_file.flush()
        if screenshot is not None and framebuffer:
            image_file.write(encode_screenshot(machine.state.memory, framebuffer))

    print_result(machine, result, console, requested_locations)
    if stats:
        write_stderr(format_statistics(result, seconds))
    sys.exit(STATUSES[result.stop])


def run_on_console(
    machine: Machine,
    console: StdioConsole,
    log_listeners: Sequence[Listener],
    show_progress: bool,
    is_stdout_taken: bool,
    **arguments: Any,
) -> Result:
    """Call `machine.run`, with progress on a terminal and a report if it is interrupted."""
    listeners = list(log_listeners)
    try:
        with ExitStack() as display:
            display.callback(console.end_line)
            if machine.config.is_hardware and sys.stderr.isatty() and show_progress:
                progress = Progress(
                    machine.state, console, "compiled" if machine.core else machine.config.engine
                )
                listeners.append(display.enter_context(progress))
            return machine.run(
                console=StderrConsole(console) if is_stdout_taken else console,
                record=bool(log_listeners),
                listeners=listeners,
                **arguments,
            )
    except KeyboardInterrupt:
        write_stderr(describe_interruption(machine.state, machine.program))
        write_stderr(format_registers(machine.registers))
        raise


def print_result(
    machine: Machine, result: Result, console: StdioConsole, requested_locations: Sequence[Location]
) -> None:
    """Print how the run ended, and what --show asked for."""
    if sys.stderr.isatty() or result.stop != "halt":
        console.end_line()
        write_stderr(result.message)
        if sys.stderr.isatty() and not console.last_byte:
            write_stderr(format_registers(result.registers))
    for location in requested_locations:
        write_stderr(format_word(machine, location))


def resolve_show_option(machine: Machine, request: str) -> Sequence[Location]:
    """Return the locations that one --show names."""
    location, _, text = request.partition(":")
    count = machine.program.parse_word(text) if text else 1
    if count < 1:
        raise UsageError(f"--show {request} names no words")
    return machine.resolve_locations(location, count)
