"""Options that several commands share."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from lc3hw.errors import UsageError, format_flag
from lc3hw.extensions.loader import ExtensionSource
from lc3hw.files import STANDARD_OUTPUT, Path
from lc3hw.sim.runtime.machine_config import DEFAULTS, ENGINES, OPTIONS
from lc3hw.text import escape_control_characters
from lc3hw.toolchain.loader import load_files
from lc3hw.toolchain.objects.image import Image
lazy from lc3hw.sim.runtime.console.escapes import unescape_keys
lazy from lc3hw.sim.runtime.machine import Machine

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

#: A comma separates groups of three digits. Any other comma may be a decimal comma.
COUNT_PATTERN = r"(?P<digits>[1-9]\d{0,2}(,\d{3})+|\d+(_\d+)*)(e(?P<exponent>\d{1,2}))?"


def combine_options(*options: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


class Count(click.types.IntParamType):
    """A whole number, which may be written 1_000_000, 1,000,000 or 1e6."""

    name = "n"

    def __init__(self, minimum: int = 0) -> None:
        self.minimum = minimum

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = re.fullmatch(COUNT_PATTERN, str(value).lower())
        digits = re.sub("[,_]", "", match["digits"]) if match else ""
        exponent = int(match["exponent"] or 0) if match else 0
        if not 0 < len(digits) <= 18 or exponent > 18:
            expected = "a whole number of up to 18 digits, such as 1500, 1,500 or 1e6"
            self.fail(f"{value!r} is not {expected}", param, ctx)
        number: int = int(digits) * 10**exponent
        if number < self.minimum:
            self.fail(f"it must be at least {self.minimum}", param, ctx)
        return number


def parse_cycle_range(
    ctx: click.Context, param: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    first, colon, last = text.partition(":")
    if not colon:
        raise click.BadParameter("write it as FIRST:LAST, such as 1000:2000")
    start = Count().convert(first or 0, param, ctx)
    return start, Count(start).convert(last or "1e18", param, ctx)


def create_config_option(name: str, choices: Sequence[Any] = ()) -> Decorator:
    """Return the option for a field of `MachineConfig`, or for some of its `choices`."""
    option = OPTIONS[name]
    settings: dict[str, dict[str, Any]] = {
        "flag": {"is_flag": True},
        "choice": {"type": click.Choice(choices or option.choices), "show_default": True},
        "count": {"type": Count(option.minimum)},
        "names": {"type": click.Choice(option.choices), "multiple": True, "metavar": "KIND"},
        "seed": {"type": int, "metavar": "SEED"},
        "location": {"metavar": "LOC"},
        "microcode": {"metavar": "FILE"},
        "path": {"metavar": "FILE"},
        "extensions": {"metavar": "NAME|FILE.py", "multiple": True},
    }
    flag, default = format_flag(name), choices[0] if choices else DEFAULTS[name]
    return click.option(flag, name, default=default, help=option.help, **settings[option.kind])


def create_config_options(*names: str) -> Decorator:
    return combine_options(*map(create_config_option, names))


edition = create_config_option("edition")
extensions = create_config_option("extensions")
strict = create_config_options("strict", "allow")
hardware = create_config_options("memory_latency", "microcode")

#: What decides the state that a machine starts in.
booting = combine_options(
    create_config_options("edition", "extensions", "protect", "start"),
    click.option(
        "--set",
        "presets",
        metavar="LOC=VALUE",
        multiple=True,
        help='Preset a register or word, several words (A=1,2,3) or a string (A="text"). Repeats.',
    ),
    create_config_option("randomize"),
)

#: What `create_machine` takes.
machine = combine_options(
    click.argument("programs", metavar="PROGRAM...", nargs=-1, required=True),
    booting,
    create_config_option("key_delay"),
)

show = click.option(
    "--show",
    metavar="LOC[:COUNT]",
    multiple=True,
    help="Print a register or words at the end. Repeats.",
)

keys = click.option(
    "--input",
    "keys",
    metavar="TEXT",
    default="",
    callback=lambda ctx, param, text: unescape_keys(text) if text else b"",
    help=r"The program's first keys, with \n and \xHH.",
)

limit = click.option(
    "--limit", type=Count(), help="Stop after exactly N instructions, the OS's included."
)

output = click.option(
    "-o",
    "--output",
    metavar="OUT",
    default=STANDARD_OUTPUT,
    help="Write to OUT instead of standard output.",
)

force = click.option(
    "--force", is_flag=True, help="Replace a file that may have been written by hand."
)


def create_engine_option(*choices: str) -> Decorator:
    return create_config_option("engine", choices or ENGINES)


def load_programs(
    programs: Sequence[Image | Path], extensions: Iterable[ExtensionSource] = ()
) -> list[Image]:
    """Load the programs, and show their warnings."""
    images = load_files(programs, extensions)
    for image in images:
        for warning in image.warnings:
            click.echo(warning.report(colour=True), err=True)
    return images


def parse_preset(text: str) -> tuple[str, Sequence[int | str]]:
    """Return the location and values of one --set. Text in double quotes is a string."""
    if match := re.fullmatch(r'(?s)([^"]+)="(.*)"', text):
        return match[1], [*unescape_keys(match[2]), 0]
    location, equals, values = text.rpartition("=")
    if not equals:
        raise UsageError(f"--set takes LOC=VALUE, such as R0=5, not `{text}`")
    return location, values.split(",")


def create_machine(
    programs: Sequence[str], presets: Sequence[str], keys: bytes = b"", **options: Any
) -> Machine:
    machine = Machine(*load_programs(programs, options.get("extensions", ())), **options)
    for location, values in map(parse_preset, presets):
        machine[location] = values
    machine.state.queue_keys(keys)
    print_entry_note(machine)
    return machine


def print_entry_note(machine: Machine) -> None:
    if machine.entry_note:
        click.echo(escape_control_characters(f"note: {machine.entry_note}"), err=True)
