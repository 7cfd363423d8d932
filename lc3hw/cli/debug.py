from collections.abc import Sequence
from typing import Any

import click
from click.core import ParameterSource

from lc3hw.cli import options, print_error
from lc3hw.errors import UsageError
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.repl.prompt import DebuggerConsole, run_repl
from lc3hw.sim.debugger.run_control import RunControl
from lc3hw.sim.runtime.run_config import RunConfig
lazy from lc3hw.sim.grading.spec import read_spec


@click.command("debug")
@options.machine
@options.strict
@options.create_engine_option()
@options.hardware
@options.create_config_option("core")
@click.option("--limit", type=options.Count(1), help="Stop any one command after N instructions.")
@click.option("--speed", type=options.Count(1), help="At most N instructions a second.")
@options.keys
@click.option("--call", metavar="LOC", help="Start in this subroutine, and stop when it returns.")
@click.option("--stack", metavar="VALUES", help="Its arguments (1,2,3). The first is on top.")
@click.option(
    "--support", metavar="FILE", multiple=True, help="Load FILE last; its labels win. Repeats."
)
@click.option("--case", type=(str, int), metavar="SPEC N", help="Start as a grading case does.")
def command(
    programs: Sequence[str],
    presets: Sequence[str],
    limit: int | None,
    speed: int | None,
    keys: bytes,
    call: str | None,
    stack: str | None,
    support: Sequence[str],
    case: tuple[str, int] | None,
    **settings: Any,
) -> None:
    """Step through a program, forwards and backwards.

    Commands come from a prompt, or from standard input if that is not a terminal. The command
    `help` lists them.

    \b
    Examples:
      lc3hw debug multiply.asm
      lc3hw debug multiply.asm --set R0=6 --input abc
    """
    config = RunConfig()
    if case:
        spec_path, number = case
        cases = read_spec(spec_path).cases
        if not 1 <= number <= len(cases):
            raise UsageError(f"{spec_path} has cases 1 to {len(cases)}")
        grading_case = cases[number - 1]
        config, limit = grading_case.setup, limit or grading_case.limit
        support = [*grading_case.support, *support]
    get_source = click.get_current_context().get_parameter_source
    explicit_settings = {
        name: value
        for name, value in settings.items()
        if get_source(name) is not ParameterSource.DEFAULT
    }
    config = config._replace(
        options={**config.options, **explicit_settings},
        presets=[*config.presets, *map(options.parse_preset, presets)],
        call=call or config.call,
        stack=stack.split(",") if stack else config.stack,
        input=keys or config.input,
    )
    console = DebuggerConsole()
    debugger = Debugger(
        programs,
        config,
        RunControl(console, limit, speed),
        support=support,
        load_programs=options.load_programs,
        on_load=options.print_entry_note,
    )
    run_repl(debugger, console, print_error)
