"""The `lc3hw` command. Each subcommand is the `command` of the module with its name."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
lazy import locale

import click

from lc3hw.errors import Error, UsageError
from lc3hw.sim.backends.address_space import configure_child_processes, get_address_space_limit
from lc3hw.sim.runtime.console.streams import OutputStream, configure_streams
from lc3hw.sim.runtime.console.termination import (
    Terminated,
    exit_without_clean_up,
    handle_termination,
)
lazy from lc3hw.cli.completion import add_file_completion
lazy from lc3hw.cli.wildcards import add_wildcard_expansion

COMMAND_GROUPS = {
    "Write and run programs": ("gui", "run", "debug", "asm", "check", "fmt", "dis", "examples"),
    "Grade a class": ("test",),
    "Study and build the hardware": (
        *("sim", "view", "microcode", "prove", "verify", "verilog", "vectors", "fpga", "upload"),
    ),
    "Serve an editor": ("lsp", "dap"),
}
COMMANDS = tuple(name for names in COMMAND_GROUPS.values() for name in names)
PROGRAM_SUFFIXES = (".asm", ".obj", ".hex", ".bin")
INTERRUPTED_STATUS = 130
PIPE_CLOSED_STATUS = 141
EXPANDS_WILDCARDS = sys.platform == "win32"


def print_error(error: Error) -> None:
    """Print an error. click drops the colour unless standard error is a terminal."""
    click.echo(error.report(colour=True), err=True)


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Turn the exceptions that are not bugs into a message and an exit status."""
    try:
        try:
            yield
        except MemoryError:
            limit = get_address_space_limit()
            cause = f": `ulimit -v` allows {limit >> 20:,} MiB" if limit else ""
            raise Error(f"out of memory{cause}") from None
        except UnicodeEncodeError as error:  # a file name that was read from a file, for one
            excerpt = error.object[max(error.start - 30, 0) : error.end + 30]
            raise Error(
                f"cannot encode {excerpt!a} in this locale ({locale.getencoding()})"
            ) from None
    except Error as error:
        with suppress(BrokenPipeError):
            print_error(error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except Terminated as termination:
        sys.exit(termination.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_STATUS)
    except BrokenPipeError:
        sys.exit(PIPE_CLOSED_STATUS)


def exit_immediately(error: Exception) -> None:
    if isinstance(error, Error):
        print_error(error)
    os._exit(PIPE_CLOSED_STATUS if isinstance(error, BrokenPipeError) else 1)


class LazyCommandGroup(click.Group):
    """Imports a subcommand only when it is asked for, and turns errors into exit statuses."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"lc3hw.cli.{cmd_name}").command
        if ctx.resilient_parsing:  # which is how click runs for shell completion
            add_file_completion(command)
        return add_wildcard_expansion(command) if EXPANDS_WILDCARDS else command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, *others = args
        if name == "help" and not others:
            click.echo(ctx.get_help())
            ctx.exit()
        if name == "help":
            args = [others[0], "--help"]
        elif name.lower().endswith(PROGRAM_SUFFIXES) and not ctx.resilient_parsing:
            ctx.fail(f"a command must come before the file, as in `lc3hw run {name}`")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands by group, each with its whole summary."""
        width = max(map(len, COMMANDS))
        for title, names in COMMAND_GROUPS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), c.get_short_help_str(200)) for name, c in commands if c]
                )

    def main(self, *args: Any, **kwargs: Any) -> Any:
        configure_streams()
        configure_child_processes()
        with exit_on_error():
            # click would also expand option values, variables and square brackets.
            return super().main(*args, **{**kwargs, "windows_expand_args": False})

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with exit_on_error():  # --help and --version print from here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if os.environ.get("NO_COLOR"):
            ctx.color = False
        with exit_on_error(), handle_termination():
            return super().invoke(ctx)


@click.group(cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lc3hw")
def main() -> None:
    """The LC-3 computer: assemble programs, run them fast, or watch them on the hardware.

    \b
    Example:
      lc3hw run hello.asm

    `lc3hw help COMMAND` explains a command.
    """
    if click.get_current_context().invoked_subcommand == "lsp":
        # pygls logs a failed write and continues, and at exit joins a thread that reads stdin.
        exit_without_clean_up()
        if isinstance(stream := sys.stdout.buffer, OutputStream):
            stream.on_error = exit_immediately
