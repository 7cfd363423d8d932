"""One case of a grading file, built from its keys."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.extensions.loader import is_extension_file
from lc3hw.sim.grading.differences import normalize_output
from lc3hw.sim.grading.readers import MACHINE_OPTIONS
from lc3hw.sim.grading.word_readers import NUMERIC_LABEL, RandomInput, WordRange
from lc3hw.sim.runtime.locations import is_pointer_expression
from lc3hw.sim.runtime.machine import DEFAULT_LIMIT
from lc3hw.sim.runtime.run_config import STACK_BASE, Preset, RunConfig, WordValue

if TYPE_CHECKING:
    from lc3hw.sim.grading.python_grader import FunctionReference
    from lc3hw.sim.grading.random_inputs import RandomTrials

OUTPUT_CHECKS = ("output", "output_contains", "output_lacks", "output_matches")
CHECKS = (
    *("expect", *OUTPUT_CHECKS, "compare", "preserve", "returns", "calls", "call_counts"),
    *("read_only", "max_instructions", "max_words", "stop"),
)
#: A preserved register starts with this plus its number. From zero, clearing it would pass.
CANARY_BASE = 0x7A50
MAX_STACK_WORDS = STACK_BASE - isa.USER_SPACE
DEFAULT_REPEAT = 20


class Case(NamedTuple):
    name: str
    setup: RunConfig
    number: int = 1  #: its position in the grading file
    points: float = 1
    hidden: bool = False  #: whether reports for students omit its inputs and expected values
    limit: int = DEFAULT_LIMIT
    support: Sequence[str] = ()  #: files to load after the submission
    stop: str = "halt"
    expect: Sequence[Preset] = ()
    output: bytes | None = None
    output_contains: Sequence[bytes] = ()
    output_lacks: Sequence[bytes] = ()
    output_matches: Sequence[bytes] = ()
    ignore: Sequence[str] = ()
    preserve: Sequence[WordRange] = ()
    returns: WordValue | None = None
    calls: Sequence[str] = ()
    call_counts: Mapping[str, int] = {}
    read_only: Sequence[WordRange] = ()
    max_instructions: int | None = None
    max_words: int | None = None
    reference: Sequence[str] = ()  #: the files of the reference solution
    compare: Sequence[WordRange] = ()  #: with the reference; also "output" and "returns"
    random: Sequence[RandomInput] = ()
    repeat: int = DEFAULT_REPEAT
    seed: int = 0
    trials: RandomTrials | None = None  #: if there are `random` inputs
    function: FunctionReference | None = None  #: that runs the machine, in a Python grader
    timeout: float | None = None  #: CPU seconds, for `function`

    @property
    def needs_log(self) -> bool:
        has_budget = self.max_instructions is not None
        return has_budget or bool(self.calls or self.call_counts or self.read_only)

    @property
    def checks_output(self) -> bool:
        has_text = self.output_contains or self.output_lacks or self.output_matches
        return self.output is not None or bool(has_text)

    def get_location_names(self) -> set[str]:
        """Return every register, label and number that the case's locations are made of."""
        setup = self.setup
        locations = [
            *filter(None, [setup.call, setup.options.get("start")]),
            *(location for location, _ in (*setup.presets, *self.expect)),
            *(entry.location for entry in (*self.preserve, *self.read_only, *self.compare)),
            *(entry.location for entry in self.random),
            *self.calls,
            *self.call_counts,
        ]
        return {
            name
            for text in locations
            for name in (
                re.findall(r"[\w.]+", text) if is_pointer_expression(text) else text.split("+")[:1]
            )
        }

    def get_value_names(self) -> set[str]:
        """Return the values that are text, without offsets: labels, and numbers such as x3000."""
        tables = (*self.setup.presets, *self.expect)
        values = [*self.setup.stack, self.returns, *(word for _, words in tables for word in words)]
        return {value.partition("+")[0] for value in values if isinstance(value, str)}


def build_case(keys: dict[str, Any], directory: str) -> Case:
    """Return the case for the result of `read_keys`. Its paths are relative to `directory`."""
    _check_key_combination(keys)
    fields = {key: keys[key] for key in Case._fields if key in keys}
    fields["expect"] = [(entry.location, entry.words) for entry in keys["expect"]]
    for key in ("support", "reference"):
        paths = (os.path.join(directory, path) for path in keys.get(key, ()))
        fields[key] = tuple({os.path.realpath(path): path for path in paths}.values())
    case = Case(setup=_build_run_config(keys, directory), **fields)
    return case._replace(setup=case.setup._replace(required_labels=_find_numeric_labels(case)))


def _check_key_combination(keys: dict[str, Any]) -> None:
    if "function" not in keys and all(keys.get(key) in (None, [], {}) for key in CHECKS):
        raise Error(f"it checks nothing: give it one of {', '.join(CHECKS)}")
    if "call" in keys and "trap" in keys:
        raise Error("give either `call` or `trap`")
    if keys.get("compare") and not keys.get("reference"):
        raise Error("`compare` needs `reference`")
    entry_key = next((key for key in ("call", "trap") if key in keys), None)
    compared_names = [entry.location for entry in keys.get("compare", ())]
    for key in ("stack", "returns"):
        if (key in keys or key == "returns" and key in compared_names) and not entry_key:
            raise Error(f"`{key}` needs `call` or `trap`")
    links = {"PC", "R7"} if entry_key == "call" else {"PC"}
    conflicts = {"start", "stop"} & set(keys) | links & _get_input_names(keys)
    if entry_key and conflicts:
        message = f"sets the start and return addresses, so `{min(conflicts)}` cannot"
        raise Error(f"`{entry_key}` {message}")
    if len(keys.get("stack", ())) > MAX_STACK_WORDS:
        raise Error(f"`stack` has {len(keys['stack']):,} words: the limit is {MAX_STACK_WORDS:,}")
    for key in ("output_contains", "output_lacks"):
        if not all(normalize_output(text, keys.get("ignore", ())) for text in keys.get(key, ())):
            raise Error(f"`{key}` has a text of which `ignore` leaves nothing")
    for entry in keys["random"]:
        if entry.position is not None and entry.position >= len(keys.get(entry.location, ())):
            raise Error(f"`random`: `{entry.location}` has no element {entry.position} to replace")


def _get_input_names(keys: dict[str, Any]) -> set[str]:
    return {entry.location.upper() for entry in (*keys["set"], *keys["random"])}


def _build_run_config(keys: dict[str, Any], directory: str) -> RunConfig:
    options = {
        name: os.path.join(directory, keys[name]) if option.kind == "microcode" else keys[name]
        for name, option in MACHINE_OPTIONS.items()
        if name in keys
    }
    if "extensions" in options:
        options["extensions"] = tuple(
            os.path.join(directory, source) if is_extension_file(source) else source
            for source in options["extensions"]
        )
    unset_names = {entry.location for entry in keys.get("preserve", ())} - _get_input_names(keys)
    unset_names -= {"R6", "R7"} if "call" in keys else {"R6"}
    canaries = [(f"R{n}", [CANARY_BASE + n]) for n in range(8) if f"R{n}" in unset_names]
    return RunConfig(
        options=options,
        presets=[*canaries, *((entry.location, entry.words) for entry in keys["set"])],
        call=f"TRAP x{keys['trap']:02X}" if "trap" in keys else keys.get("call"),
        stack=keys.get("stack", ()),
        input=keys.get("input", b""),
        strings={entry.location: entry.text for entry in keys["set"] if entry.text is not None},
    )


def _find_numeric_labels(case: Case) -> set[str]:
    labels = {name for name in case.get_location_names() if NUMERIC_LABEL.fullmatch(name.upper())}
    return labels | set(filter(NUMERIC_LABEL.fullmatch, case.get_value_names()))
