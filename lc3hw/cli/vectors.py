from typing import Any

import click

from lc3hw.cli import options
from lc3hw.cli.run_common import write_stderr
from lc3hw.text import escape_control_characters
lazy from lc3hw.sim.vectors.directory import write_vectors

HELP_BY_STOP = {"input": "give the keys with --input TEXT", "limit": "--limit N sets the length"}


@click.command("vectors")
@click.option(
    "-o",
    "--output",
    metavar="DIRECTORY",
    default="vectors",
    show_default=True,
    help="Where to write the files.",
)
@options.force
@options.machine
@options.keys
@click.option(
    "--limit",
    type=options.Count(1),
    help="Stop after N instructions, up to a million.  [default: 100,000]",
)
@options.create_config_option("microcode")
def command(output: str, force: bool, keys: bytes, limit: int | None, **settings: Any) -> None:
    """Write test vectors for your own simulator or Verilog core.

    They are a memory image for $readmemh, a trace of each step, a self-checking test bench, and
    adapter.v, which you edit to connect your core.

    \b
    Example:
      lc3hw vectors hello.asm --edition 2
      iverilog -o bench vectors/*.v my_cpu.v && vvp bench +vectors=vectors
    """
    machine = options.create_machine(**settings, engine="compiled")
    step_count, result = write_vectors(machine, output, keys, limit=limit, force=force)
    write_stderr(escape_control_characters(f"wrote {step_count:,} steps to {output}"))
    write_stderr(result.message)
    if help_text := HELP_BY_STOP.get(result.stop):
        write_stderr(f"  = help: {help_text}")
