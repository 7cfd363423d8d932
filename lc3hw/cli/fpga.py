from collections.abc import Sequence
from typing import Any

import click

from lc3hw.cli import options
from lc3hw.cli.design import load_design
from lc3hw.cli.run_common import write_stderr
from lc3hw.errors import UsageError
from lc3hw.file_formats import OutputFormat, has_typed_words
from lc3hw.files import is_stream, open_output
from lc3hw.sim.board.boards import BAUD, BOARDS
from lc3hw.text import escape_control_characters
lazy from lc3hw.sim.board.bitstream import build_bitstream

baud = click.option(
    "--baud",
    type=click.IntRange(300, 12_000_000),
    metavar="N",
    default=BAUD,
    show_default=True,
    help="Of the serial line; the same for `fpga` and `upload`.",
)


@click.command("fpga")
@click.argument("programs", metavar="[PROGRAM]...", nargs=-1)
@click.option(
    "--board",
    "name",
    type=click.Choice(list(BOARDS), case_sensitive=False),
    default="icebreaker",
    show_default=True,
    help="The ULX3S is the one with the 85F chip.",
)
@click.option("-o", "--output", metavar="OUT", help="By default lc3.bin, or lc3.bit for an ECP5.")
@options.force
@options.booting
@click.option("--microcode", metavar="FILE", help="Use this control store (see `lc3hw microcode`).")
@baud
def command(
    programs: Sequence[str],
    name: str,
    output: str | None,
    force: bool,
    edition: int,
    microcode: str | None,
    baud: int,
    **booting: Any,
) -> None:
    """Build the whole computer as a bitstream for an FPGA board.

    At power-on it starts PROGRAM, or with none waits for `lc3hw upload`. Its keyboard and display
    are the board's serial port. This needs the `fpga` extra, and has not been tried on hardware.

    \b
    Examples:
      lc3hw fpga --board icebreaker -o lc3.bin
      lc3hw fpga --board ulx3s hello.asm -o hello.bit
    """
    has_presets = any(value for name, value in booting.items() if name != "extensions")
    if not programs and (has_presets or booting["randomize"] == 0):
        raise UsageError("--protect, --start, --set and --randomize need a PROGRAM to apply to")
    board = BOARDS[name]
    output = f"lc3{board.suffix}" if output is None else output
    state, edition, extensions, control_store = load_design(programs, edition, microcode, booting)
    format = OutputFormat(f"a bitstream for the {name} board", (board.suffix,))
    inputs = [*programs, *filter(None, [microcode])]
    with open_output(
        output,
        format,
        inputs=inputs,
        force=force,
        is_reproducible=lambda: output.endswith(".bin") and not has_typed_words(output),
    ) as file:
        result = build_bitstream(
            board,
            state,
            edition=edition,
            microcode=control_store,
            extensions=extensions,
            baud=baud,
            report_progress=write_stderr,
        )
        file.write(result.data)
    write_stderr(f"logic cells: {result.cells:,} of {result.cells_available:,}")
    write_stderr(
        f"clock: {result.megahertz:.1f} MHz reached, {result.board_megahertz:.1f} MHz needed"
    )
    if not is_stream(output):
        write_stderr(
            escape_control_characters(f"wrote {output}; to flash it: {board.flash} {output}")
        )
