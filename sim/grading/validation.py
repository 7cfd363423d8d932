"""Finds the errors in a case that would fail every submission."""

from collections.abc import Mapping
from copy import copy
from itertools import pairwise
from typing import Any

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.sim.grading.case import Case
from lc3hw.sim.grading.output_checks import compile_patterns
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.runtime.locations import is_pointer_expression
from lc3hw.sim.runtime.machine import REGISTERS, Machine
from lc3hw.sim.runtime.run_config import check_string_fits, get_label_names
from lc3hw.toml import prefix_errors
from lc3hw.toolchain.assembler.numbers import parse_number
from lc3hw.toolchain.loader import load
from lc3hw.toolchain.objects.image import Block, Image


class CaseValidator:
    """Loads each support file once, and checks each set of machine options once."""

    def __init__(self) -> None:
        self.support: dict[str, Image] = {}  #: by path
        self.extensions: ExtensionSet | None = None
        self._valid_options: list[dict[str, Any]] = []
        #: By edition and support paths: the files as loaded, and their labels in upper case.
        self._support_programs: dict[object, tuple[LoadedProgram, set[str]]] = {}

    def check_case(self, case: Case) -> None:
        self._check_options(case.setup.options)
        if self.extensions not in (None, extensions := case.setup.extensions):
            raise Error("`extensions` must be the same in every case: put it above the first")
        self.extensions = extensions
        key = case.setup.edition, tuple(case.support)
        if key not in self._support_programs:
            support = {path: self._load_support(path, extensions) for path in case.support}
            check_support_overlap(support)
            images = list(support.values())
            program = LoadedProgram(list(map(_drop_references, images)), key[0])
            self._support_programs[key] = program, get_label_names(images)
        check_fixed_locations(case, *self._support_programs[key])
        for pattern in case.output_matches:
            with prefix_errors("`output_matches`"):
                compile_patterns(pattern, tuple(case.ignore))

    def _check_options(self, options: Mapping[str, Any]) -> None:
        """Build a `Machine`, which rejects invalid microcode and conflicting options."""
        options = {**options, "start": isa.USER_SPACE, "randomize": None}
        if options not in self._valid_options:
            Machine(Image("", [Block(isa.USER_SPACE, [0], b"\0")]), **options)
            self._valid_options.append(options)

    def _load_support(self, path: str, extensions: ExtensionSet) -> Image:
        if path not in self.support:
            try:
                self.support[path] = load(path, extensions)
            except Error as error:
                raise Error(f"the support file {path} does not load:\n{error.report()}") from None
        return self.support[path]


def _drop_references(image: Image) -> Image:
    """A support file may use labels that only a submission defines."""
    result = copy(image)
    result.references = ()
    return result


def check_support_overlap(support: Mapping[str, Image]) -> None:
    """Raise if two of the `support` files, which are keyed by path, load the same address."""
    spans = sorted(
        (block.origin, block.origin + len(block.words), path)
        for path, image in support.items()
        for block in image.blocks
        if block.words
    )
    for (_, end, first), (start, _, second) in pairwise(spans):
        if start < end:
            raise Error(f"the support files {first} and {second} overlap at x{start:04X}")


def check_fixed_locations(case: Case, program: LoadedProgram, support_labels: set[str]) -> None:
    """Check the locations that are addresses or support labels: the same in every submission."""
    setup = case.setup
    for key, table in (("set", setup.presets), ("expect", case.expect)):
        for location, values in table:
            base = location.partition("+")[0]
            is_address = parse_number(base) is not None and base not in setup.required_labels
            is_fixed = is_address or base.upper() in support_labels
            if not is_fixed or location in REGISTERS or is_pointer_expression(location):
                continue
            address = program.parse_word(location)
            if address + len(values) > isa.MEMORY_WORDS:
                raise Error(
                    f"`{key}`: `{location}`: {len(values):,} words from x{address:04X} "
                    "run past the end of memory"
                )
            if key == "set" and location in setup.strings:
                check_string_fits(location, address, setup.strings[location], program)
