"""How a run starts: what a grading case and its replay in the debugger have in common."""

import json
import re
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.extensions.loader import resolve_extensions
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.runtime.machine import Machine
from lc3hw.sim.runtime.machine_config import DEFAULTS
from lc3hw.toolchain.assembler.numbers import parse_number
from lc3hw.toolchain.objects.image import Image
lazy from lc3hw.sim.runtime.trap_entry import enter_trap

WordValue = int | str  #: a number, or the text of one, or a label with an optional `+N`
Preset = tuple[str, Sequence[WordValue]]  #: a location, and the words to store from it on

STACK_BASE = isa.DEVICE_SPACE
REGISTER_NUMBERS = {f"R{number}": number for number in range(8)}
TRAP_CALL = re.compile(r"(?i)TRAP +0?x0*([0-9A-F]{1,2})")


class RunConfig(NamedTuple):
    options: Mapping[str, Any] = {}  #: for `Machine`
    presets: Sequence[Preset] = ()
    #: A subroutine to start in, as if it had been called. `TRAP x26` is a trap routine.
    call: str | None = None
    stack: Sequence[WordValue] = ()  #: its arguments; the first ends up on top
    input: bytes = b""
    strings: Mapping[str, str] = {}  #: by location, the presets that were given as text
    required_labels: Collection[str] = ()  #: names such as B1, which must not be read as numbers

    @property
    def edition(self) -> int:
        return int(self.options.get("edition", DEFAULTS["edition"]))

    @property
    def extensions(self) -> ExtensionSet:
        return resolve_extensions(self.options.get("extensions", ()))

    def start(self, programs: Sequence[Image], support: Sequence[Image] = ()) -> Machine:
        """Return a machine at the start of the run. See `load_with_support` for the arguments."""
        return self.create_machine(
            load_with_support(programs, support, self.edition, self.extensions)
        )

    @property
    def trap_vector(self) -> int | None:
        match = TRAP_CALL.fullmatch(self.call) if self.call and " " in self.call else None
        return int(match[1], 16) if match else None

    def get_boot_options(self) -> Mapping[str, Any]:
        """Return the options for a `Machine` that `apply_presets` can be given."""
        if self.call is None:
            return self.options
        return {**self.options, "start": self.call if self.trap_vector is None else isa.USER_SPACE}

    def create_machine(self, program: LoadedProgram) -> Machine:
        """Return a machine at the start of the run. Many runs can share one `program`."""
        machine = Machine(program, **self.get_boot_options())
        self.apply_presets(machine)
        if (vector := self.trap_vector) is not None:
            enter_trap(machine, vector)
        return machine

    def apply_presets(self, machine: Machine) -> None:
        """Set the registers and memory of a `machine` that has just booted."""
        program = machine.program
        for name in sorted(self.required_labels):
            if not program.has_label(name):
                raise Error(f"`{name}` is not a label of the program")
        if self.call is not None:
            _apply_preset(machine, "R6", [STACK_BASE])
            if self.trap_vector is None:
                _apply_preset(machine, "R7", [program.return_address])
        for location, values in self.presets:
            if location in self.strings:
                address = int(machine.resolve_locations(location)[0])
                check_string_fits(location, address, self.strings[location], program)
            _apply_preset(machine, location, values)
        if self.stack:
            machine.push_words(self.stack)


def _apply_preset(machine: Machine, location: str, values: Sequence[WordValue]) -> None:
    """Set `machine[location]`. Argument checks are skipped for registers, to speed up grading."""
    if location in REGISTER_NUMBERS and len(values) == 1:
        machine.state.registers[REGISTER_NUMBERS[location]] = machine.program.parse_word(values[0])
        machine.engine.notify_write(location)
    else:
        machine[location] = values


def load_with_support(
    programs: Sequence[Image], support: Sequence[Image], edition: int, extensions: ExtensionSet
) -> LoadedProgram:
    """Load `support` after `programs`. Its labels hide any of theirs with the same name."""
    support_labels = get_label_names(support)
    visible_images = [_hide_labels(image, support_labels) for image in programs]
    images = [*visible_images, *support]
    declared = (extension for image in images for extension in image.extensions)
    return LoadedProgram(images, edition, resolve_extensions([*extensions, *declared]))


def get_label_names(images: Sequence[Image]) -> set[str]:
    """Return the labels that `images` define, in upper case."""
    return {name.upper() for image in images for name in image.symbols}


def check_string_fits(location: str, start: int, text: str, program: LoadedProgram) -> None:
    """Raise if `text` and its terminator, stored from `start`, would cover another label."""
    word_count, labels = len(text.encode()) + 1, program.sorted_labels
    index = bisect_left(labels, (start + 1,))
    if index == len(labels) or labels[index][0] >= start + word_count:
        return
    address, name = labels[index]
    literal = json.dumps(text[:40], ensure_ascii=False) + ("..." if len(text) > 40 else "")
    message = (
        f"`set`: the string {literal} takes {word_count:,} words from {location}, "
        f"so it would overwrite {name}, which is at {location}+{address - start}"
    )
    if text.partition("+")[0].strip().upper() in get_label_names(program.images):
        message += f"; to store the label's address, write {location} = [{literal}]"
    elif parse_number(text.strip()) is not None:
        message += f"; to store the number, write {location} = [{literal}]"
    raise Error(message)


def _hide_labels(image: Image, names: set[str]) -> Image:
    if not names:
        return image
    result = copy(image)
    result.symbols = {
        name: address for name, address in image.symbols.items() if name.upper() not in names
    }
    return result
