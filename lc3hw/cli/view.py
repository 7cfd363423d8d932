import os
from typing import Any

import click

from lc3hw.cli import options
from lc3hw.cli.run_common import write_stderr
from lc3hw.file_formats import WEB_PAGE
from lc3hw.files import open_output
from lc3hw.sim.runtime.console.stdio import StdioConsole
from lc3hw.text import escape_control_characters
lazy from lc3hw.sim.view.page import render_page
lazy from lc3hw.sim.view.recorder import record_run

NO_END = 10**18  #: what `options.parse_cycle_range` returns for an omitted LAST
CYCLES_HELP = "choose other cycles with --cycles FIRST:LAST"
INPUT_HELP = "give the keys with --input, as in `lc3hw view ... --input abc`"


@click.command("view")
@click.option(
    "-o", "--output", metavar="FILE", help="The page to write.  [default: NAME.html by the program]"
)
@click.option(
    "--cycles",
    metavar="FIRST:LAST",
    callback=options.parse_cycle_range,
    help="The cycles to record, up to a million.  [default: the first 100,000]",
)
@options.force
@options.machine
@options.keys
@options.limit
@options.create_engine_option("compiled", "amaranth")
@options.hardware
def command(
    output: str | None,
    force: bool,
    cycles: tuple[int, int] | None,
    limit: int | None,
    **settings: Any,
) -> None:
    """Write a web page that plays a run on the datapath, cycle by cycle.

    The page is one file, and needs no network. Keys come from --input or a pipe.

    \b
    Examples:
      lc3hw view hello.asm -o hello.html
      lc3hw view game.asm --input wasd --cycles 50000:60000
    """
    machine = options.create_machine(**settings)
    if output is None:
        output = f"{os.path.splitext(settings['programs'][0])[0]}.html"
    first, last = cycles or (0, NO_END)
    stdin = StdioConsole()
    with open_output(output, WEB_PAGE, inputs=machine.files, force=force) as file:
        keys = b"" if stdin.live else stdin
        recording = record_run(
            machine, keys, first=first, last=None if last == NO_END else last, limit=limit
        )
        file.write(render_page(recording).encode())

    write_stderr(escape_control_characters(f"wrote {file.name}, {recording.summary}"))
    if stop := recording.stop:
        help_text = INPUT_HELP if stop.kind == "input" else stop.help_text
    else:
        help_text = CYCLES_HELP if last == NO_END else ""
    if help_text:
        write_stderr(f"  = help: {help_text}")
