from typing import Any

import click

from lc3hw.cli import options
from lc3hw.cli.run_common import run_options, run_programs


@click.command("sim")
@run_options
@options.create_engine_option("amaranth", "compiled")
@options.hardware
@options.create_config_option("core")
@options.create_config_option("check")
@click.option(
    "--vcd", metavar="FILE", help="Write a waveform (.vcd or .vcd.gz), and a GTKWave save file."
)
@click.option(
    "--cycles",
    metavar="FIRST:LAST",
    callback=options.parse_cycle_range,
    help="The window for --vcd.",
)
@click.option(
    "--signals",
    metavar="NAMES",
    multiple=True,
    help="Put only these in --vcd: names, scopes or patterns, as in 'PC,R?,alu'. Repeats.",
)
def command(**settings: Any) -> None:
    """Run programs on the hardware, cycle by cycle.

    \b
    Examples:
      lc3hw sim hello.asm --vcd hello.vcd
      lc3hw sim hello.asm --vcd hello.vcd --signals state,PC,alu
      lc3hw sim game.asm --engine compiled --check
      lc3hw sim game.asm --core core.toml
    """
    run_programs(**settings)
