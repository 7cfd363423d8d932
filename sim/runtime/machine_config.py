"""The options of a machine. The API, the commands and grading files all take them from here."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

from lc3hw import isa
from lc3hw.arguments import (
    check_boolean,
    check_choice,
    check_integer,
    check_path,
    check_type,
    create_argument_error,
)
from lc3hw.errors import UsageError
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.sim.model.state import MAX_KEY_DELAY

ENGINES = ("behavioural", "amaranth", "compiled")
#: The kinds of finding of strict checking
FINDINGS = (
    *("uninitialized-register", "uninitialized-memory", "null-pointer"),
    *("executed-data", "overwritten-code", "clobbered-link"),
)

type Location = int | str  #: a register, a label or an address


class Option(NamedTuple):
    """How an option's value is written and checked."""

    kind: Literal[
        "flag", "choice", "count", "seed", "location", "microcode", "path", "extensions", "names"
    ]
    help: str
    choices: tuple[Any, ...] = ()
    minimum: int = 0  #: of a count
    maximum: int | None = None
    needs_hardware: bool = False


class MachineConfig(NamedTuple):
    engine: Annotated[str, Option("choice", "What runs the program.", ENGINES)] = ENGINES[0]
    edition: Annotated[int, Option("choice", "Of the textbook.", isa.EDITIONS)] = 3
    protect: Annotated[bool, Option("flag", "Turn on the 3rd edition's access control.")] = False
    start: Annotated[
        Location | None, Option("location", "The first instruction: a label or an address.")
    ] = None
    key_delay: Annotated[
        int,
        Option(
            "count",
            "Instructions from the start, or from reading a key, until the next is ready.",
            maximum=MAX_KEY_DELAY,
        ),
    ] = 0
    randomize: Annotated[
        int | None, Option("seed", "Fill registers and unwritten user memory with random words.")
    ] = None
    strict: Annotated[
        bool, Option("flag", "Stop at bugs that pass by luck, such as an uninitialised register.")
    ] = False
    allow: Annotated[
        tuple[str, ...], Option("names", "Turn off one check of --strict. Repeats.", FINDINGS)
    ] = ()
    memory_latency: Annotated[
        int,
        Option("count", "Cycles that each memory access takes.", minimum=1, needs_hardware=True),
    ] = 1
    #: A path, or a mapping of states to `Micro`s
    microcode: Annotated[
        Any,
        Option("microcode", "Use this control store (see `lc3hw microcode`).", needs_hardware=True),
    ] = None
    core: Annotated[
        str | None,
        Option(
            "path", "Run on the Verilog core that this core file describes.", needs_hardware=True
        ),
    ] = None
    check: Annotated[
        bool,
        Option("flag", "Compare with the behavioural engine at every step.", needs_hardware=True),
    ] = False

    #: Names of built-in extensions, paths of Python files, or `Extension`s
    extensions: Annotated[
        tuple[Any, ...],
        Option("extensions", "Add a built-in extension, or the one in a Python file. Repeats."),
    ] = ()

    @property
    def is_hardware(self) -> bool:
        return self.engine != "behavioural" or self.core is not None

    def get_changes(self) -> dict[str, Any]:
        """Return the options that differ from their defaults."""
        return {name: value for name, value in self._asdict().items() if value != DEFAULTS[name]}


OPTIONS: dict[str, Option] = {
    name: annotation.__metadata__[0] for name, annotation in MachineConfig.__annotations__.items()
}
DEFAULTS = MachineConfig._field_defaults


def create_config(options: Mapping[str, Any]) -> MachineConfig:
    """Check each of `options`, and that they go together."""
    config = MachineConfig(**{name: _check_option(name, value) for name, value in options.items()})
    if config.protect and config.edition != 3:
        message = "`protect` needs edition 3: the 2nd has no protection"
        raise UsageError(message, options=["protect"])
    for name in "microcode", "protect", "strict":
        if config.core is not None and getattr(config, name):
            raise UsageError(f"`{name}` cannot be used with `core`", options=[name, "core"])
    if config.allow and not config.strict:
        raise UsageError("`allow` needs `strict`", options=["allow", "strict"])
    if config.strict and config.is_hardware:
        message = f"`strict` needs the behavioural engine, not {config.engine}"
        raise UsageError(message, options=["strict"])
    for name in () if config.is_hardware else config.get_changes():
        if OPTIONS[name].needs_hardware:
            message = f"`{name}` needs a hardware engine: amaranth or compiled"
            raise UsageError(message, options=[name])
    return config


def _check_option(name: str, value: Any) -> Any:
    if name not in OPTIONS:
        raise UsageError(f"unknown option `{name}`: the options are {', '.join(OPTIONS)}")
    if value is None and DEFAULTS[name] is None:
        return None
    match option := OPTIONS[name]:
        case Option(kind="flag"):
            return check_boolean(name, value)
        case Option(kind="choice"):
            return check_choice(name, value, option.choices)
        case Option(kind="count"):
            return check_integer(name, value, option.minimum, option.maximum)
        case Option(kind="seed"):
            return check_integer(name, value)
        case Option(kind="extensions"):
            check_type(name, value, list | tuple | ExtensionSet, "a list")
            return tuple(value)
        case Option(kind="names"):
            check_type(name, value, list | tuple | set, "a list")
            return tuple(check_choice(name, item, option.choices) for item in value)
        case Option(kind="path"):
            return check_path(name, value)
        case Option(kind="location"):
            return check_location(name, value)
    check_type(name, value, Mapping | str | os.PathLike, "a path or a mapping")
    return value if isinstance(value, Mapping) else check_path(name, value)


def check_location(name: str, value: object) -> Location:
    if isinstance(value, str):
        return value
    try:
        return check_integer(name, value)
    except UsageError:
        raise create_argument_error(name, value, "an integer or a name") from None
