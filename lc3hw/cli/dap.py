"""`lc3hw dap`: the debug adapter."""

import sys

import click

lazy from lc3hw.sim.debugger.dap.connection import Connection
lazy from lc3hw.sim.debugger.dap.requests import HANDLERS
lazy from lc3hw.sim.debugger.dap.session import Session


@click.command()
def command() -> None:
    """Serve an editor's debugger over standard input and output.

    It speaks the Debug Adapter Protocol. `launch` takes `program`, `stopOnEntry` and the options
    of a machine.

    \b
    Example, as the adapter's command in an editor's settings:
      lc3hw dap
    """
    # A reader of its own: at exit, Python needs the lock of sys.stdin, which a thread would hold.
    reader = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
    Session(Connection(reader, sys.stdout.buffer), HANDLERS).serve()
