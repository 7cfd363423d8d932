import atexit
import gc
from typing import Any

import click

from lc3hw.cli import options
from lc3hw.cli.run_common import run_options, run_programs


@click.command("run")
@run_options
@options.strict
def command(**settings: Any) -> None:
    """Run programs at full speed.

    A PROGRAM is a source or an object file; several load in order. The program has standard input
    and output, and everything else is said on standard error.

    \b
    Examples:
      lc3hw run hello.asm
      lc3hw run multiply.asm --set R0=6 --set R1=7 --show R2
    """
    atexit.register(gc.freeze)  # collecting garbage on the way out takes a tenth of a short run
    run_programs(**settings)
