"""The command that starts the debugger where a case starts."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache

from lc3hw import isa
from lc3hw.errors import format_flag
from lc3hw.sim.grading.case import Case
from lc3hw.sim.grading.spec import Spec
from lc3hw.sim.grading.state_checks import format_codes
from lc3hw.sim.runtime.console.escapes import escape_keys
from lc3hw.sim.runtime.locations import CC
from lc3hw.sim.runtime.machine_config import OPTIONS
from lc3hw.sim.runtime.run_config import RunConfig, WordValue
from lc3hw.text import escape_control_characters
from lc3hw.toolchain.objects.image import Image

MAX_OPTIONS_LENGTH = 400  #: characters; a longer command refers to the grading file instead
MAX_COMMAND_LENGTH = 8_000  #: characters, which every shell accepts
ADDRESS_REGISTERS = ("R6", "R7", "PC", "PSR")


def format_replay_command(
    spec: Spec, case: Case, setup: RunConfig, images: Sequence[Image]
) -> str | None:
    """Return the command for a run of `case` on the submission's `images`, unless it is too long.

    `setup` is the case's, with any random inputs or a Python function's assignments added.
    """
    paths = [image.name for image in images]
    files = [*paths, *case.support]
    options = [*_iterate_machine_options(setup), *_iterate_inputs(setup)]
    options += "--limit", str(case.limit)
    if case.support and _has_shared_label(spec, case._replace(setup=setup), images):
        # Only then, as --support also hides labels such as LOOP that the student may break at.
        files = paths
        options[:0] = [word for path in case.support for word in ("--support", _format_path(path))]
    if sum(map(len, options)) > MAX_OPTIONS_LENGTH:
        additions = _remove_common_inputs(setup, case.setup)
        addition_length = sum(map(len, _iterate_inputs(additions)))
        if sum(map(len, options)) - addition_length > MAX_OPTIONS_LENGTH:
            engine = setup.options.get("engine")  # which may have come from the command line
            files, options = paths, ["--case", _format_path(spec.path), str(case.number)]
            options += [*_iterate_inputs(additions), *(["--engine", engine] if engine else [])]
    words = ["lc3hw", "debug", *map(_format_path, files), *options]
    command = " ".join(map(_quote_for_powershell if os.name == "nt" else _quote_for_posix, words))
    return command if len(command) <= MAX_COMMAND_LENGTH else None


def _has_shared_label(spec: Spec, case: Case, images: Sequence[Image]) -> bool:
    """Whether `case` uses a label that both the submission and a support file define."""
    names = {name.upper() for name in case.get_location_names() | case.get_value_names()}
    own_names = {name for name in names if any(name in image.spellings for image in images)}
    return any(spec.support[path].spellings.keys() & own_names for path in case.support)


def _remove_common_inputs(setup: RunConfig, base: RunConfig) -> RunConfig:
    return setup._replace(
        presets=setup.presets[len(base.presets) :],
        call=None if setup.call == base.call else setup.call,
        stack=() if setup.stack == base.stack else setup.stack,
        input=b"" if setup.input == base.input else setup.input,
    )


def _iterate_machine_options(setup: RunConfig) -> Iterator[str]:
    for name, value in setup.options.items():
        flag = format_flag(name)
        if OPTIONS[name].kind in ("extensions", "names"):
            yield from (word for source in value for word in (flag, _format_path(source)))
        elif OPTIONS[name].kind != "flag":
            yield from (flag, str(value))
        elif value:
            yield flag


def _iterate_inputs(setup: RunConfig) -> Iterator[str]:
    if setup.call is not None:
        yield from ("--call", setup.call)
    for location, values in setup.presets:
        yield from ("--set", f"{location}={_format_preset(setup, location, values)}")
    if setup.stack:
        yield from ("--stack", ",".join(map(_format_value, setup.stack)))
    if setup.input:
        yield from ("--input", escape_keys(setup.input))


def _format_preset(setup: RunConfig, location: str, values: Sequence[WordValue]) -> str:
    if location == CC:
        return format_codes(int(values[0]))
    if location in setup.strings and [*(text := setup.strings[location].encode()), 0] == values:
        return f'"{escape_keys(text)}"'
    if location in ADDRESS_REGISTERS and isinstance(values[0], int):
        return f"x{values[0] & isa.WORD:04X}"
    return ",".join(map(_format_value, values))


def _format_value(value: WordValue) -> str:
    """TOML does not keep a number's base, so one that is probably an address is in hexadecimal."""
    is_address = isinstance(value, int) and (
        value >= isa.USER_SPACE or value >= isa.SYSTEM_SPACE and not value % 0x100
    )
    return f"x{value:04X}" if is_address else str(value)


def _format_path(path: str) -> str:
    """Return `path` in a form that is not parsed as an option."""
    return os.path.join(os.curdir, path) if path.startswith("-") else path


def _quote_for_powershell(word: str) -> str:
    if re.fullmatch(r"[\w\\/=-]+|\w[\w\\/.:-]*", word):
        return word
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", escape_control_characters(word)) + "'"


@lru_cache(maxsize=1024)
def _quote_for_posix(word: str) -> str:
    """Quote `word` for a POSIX shell, with control characters escaped."""
    if word.isprintable():
        return shlex.quote(word)
    literals = {*range(0x20, 0x7F)} - {*b"'\\"}
    parts = (chr(byte) if byte in literals else f"\\{byte:03o}" for byte in os.fsencode(word))
    return f"$'{''.join(parts)}'"
