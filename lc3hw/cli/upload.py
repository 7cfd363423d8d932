import sys
from collections.abc import Sequence
from typing import Any

import click

from lc3hw.cli import fpga, options, run_common
from lc3hw.sim.runtime.console.stdio import open_stdio_console
from lc3hw.sim.runtime.machine import Result
lazy from lc3hw.sim.board.remote import check_readable
lazy from lc3hw.sim.board.serial_connection import open_connection
lazy from lc3hw.sim.board.session import BoardSession


@click.command("upload")
@click.argument("programs", metavar="PROGRAM...", nargs=-1, required=True)
@click.option("--port", metavar="PORT", required=True, help="Such as /dev/ttyUSB1 or COM4.")
@fpga.baud
@options.booting
@options.show
def command(port: str, baud: int, show: Sequence[str], **booting: Any) -> None:
    """Send programs to an FPGA board, then be its console.

    The board holds a bitstream from `lc3hw fpga`; whatever it was running is stopped. The run ends
    as `lc3hw run` would end it. Ctrl-C leaves the program running on the board.

    \b
    Examples:
      lc3hw upload --port /dev/ttyUSB1 hello.asm
      lc3hw upload --port COM4 multiply.asm --set R0=6 --set R1=7 --show R2
    """
    machine = options.create_machine(**booting)
    requested_locations = [
        location
        for request in show
        for location in run_common.resolve_show_option(machine, request)
    ]
    check_readable(machine.state, requested_locations)
    with open_connection(port, baud) as connection, open_stdio_console() as console:
        session = BoardSession(connection, machine.state, machine.program, console)
        if sys.stderr.isatty():
            run_common.write_stderr(f"sending {len(session.upload_bytes):,} bytes; Ctrl-C leaves")
        try:
            session.start()
            stop = session.run_console_loop()
        finally:
            console.end_line()
        run_common.print_result(machine, Result(machine, stop, b""), console, requested_locations)
    sys.exit(run_common.STATUSES[stop.kind])
