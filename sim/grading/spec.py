"""Reads a grading file, and reports any error in it before a submission is run."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

from lc3hw.arguments import check_path
from lc3hw.errors import Error, UsageError
from lc3hw.files import Path, read_bytes
from lc3hw.sim.grading.case import Case, build_case
from lc3hw.sim.grading.readers import CASE_KEYS, normalize_keys, read_keys
from lc3hw.sim.grading.validation import CaseValidator
from lc3hw.sim.grading.word_readers import RandomInput, TableEntry
from lc3hw.toml import parse_toml, prefix_errors
from lc3hw.toolchain.loader import decode_source
from lc3hw.toolchain.objects.image import Image
lazy from lc3hw.sim.grading.python_grader import read_python_cases
lazy from lc3hw.sim.grading.random_inputs import RandomTrials
lazy from lc3hw.sim.grading.reference import Reference, load_reference

MAX_SPEC_BYTES = 4_000_000
TOP_LEVEL_KEYS = (*(key for key in CASE_KEYS if key != "name"), "files", "case")

type Keys = dict[str, Any]


class Spec(NamedTuple):
    path: str
    cases: Sequence[Case]
    support: dict[str, Image]  #: by path
    files: tuple[str, ...] = ()  #: the names of the files that make up one submission

    @property
    def points(self) -> float:
        return sum(case.points for case in self.cases)

    def get_input_paths(self) -> list[str]:
        """Return the grading file and every file that it names."""
        paths = {case.setup.options.get("microcode") for case in self.cases}
        paths.update(path for case in self.cases for path in case.reference)
        extension_paths = (extension.origin.file for extension in self.cases[0].setup.extensions)
        return [self.path, *self.support, *filter(None, paths), *extension_paths]


def read_spec(path: Path, **overrides: Any) -> Spec:
    """Read a grading file, or run a Python grader. `overrides` replace its keys, in every case."""
    path = check_path("path", path)
    try:
        overrides = read_keys(overrides)
    except Error as error:
        raise UsageError(f"`overrides`: {error}") from None
    data = read_bytes(path, MAX_SPEC_BYTES)
    is_python = path.lower().endswith(".py")
    with prefix_errors(path):
        shared_keys, tables = read_python_cases(path, data) if is_python else _read_toml(data)
        cases: dict[str, Case] = {}
        validator = CaseValidator()
        references: dict[Sequence[str], Reference] = {}
        for number, (title, own_keys) in enumerate(tables, 1):
            with prefix_errors(title):
                keys = _merge_keys(shared_keys, own_keys, overrides)
                keys = {"name": f"case {number}", "number": number, **keys}
                case = build_case(keys, os.path.dirname(path))
                if case.name in cases:
                    raise Error("an earlier case has the same name")
                validator.check_case(case)
                if case.compare and case.reference not in references:
                    references[case.reference] = load_reference(case, validator.support)
                cases[case.name] = _complete_case(case, references.get(case.reference))
        return Spec(path, list(cases.values()), validator.support, shared_keys.get("files", ()))


def _complete_case(case: Case, reference: Reference | None) -> Case:
    """Draw the random inputs, and take the expected values from `reference`."""
    reference = reference if case.compare else None
    if case.random:
        return case._replace(trials=RandomTrials(case, reference))
    return reference.add_expected_values(case) if reference else case


def _read_toml(data: bytes) -> tuple[Keys, Iterator[tuple[str, Keys]]]:
    """Return the shared keys, and each case's title and keys."""
    document = normalize_keys(parse_toml(decode_source(data)))
    tables = document.pop("case", None)
    shared_keys = read_keys(document, TOP_LEVEL_KEYS)
    if not tables or not isinstance(tables, list):
        raise Error("it has no cases: start each with a line `[[case]]`")
    return shared_keys, map(_read_case_table, range(1, len(tables) + 1), tables, strict=True)


def _read_case_table(number: int, table: Any) -> tuple[str, Keys]:
    name = table.get("name") if isinstance(table, dict) else None
    title = f'case {number} ("{name}")' if name else f"case {number}"
    with prefix_errors(title):
        return title, read_keys(normalize_keys(table))


def _merge_keys(*layers: Keys) -> Keys:
    """Let each layer's keys replace the earlier ones, except that three tables add up."""
    keys = {key: value for layer in layers for key, value in layer.items()}
    for key in ("set", "expect"):
        keys[key] = reduce(_merge_tables, (layer.get(key, []) for layer in layers))
    random_inputs: dict[object, RandomInput] = {}
    for layer in layers:
        for entry in layer.get("set", ()):
            random_inputs.pop((entry.location.upper(), None), None)
        random_inputs |= {(e.location.upper(), e.position): e for e in layer.get("random", ())}
    return keys | {"random": list(random_inputs.values())}


def _merge_tables(base: list[TableEntry], update: list[TableEntry]) -> list[TableEntry]:
    """Let a key of `update` replace one of `base` in any letter case, unless a table has both."""
    ambiguous_names = {
        name
        for table in (base, update)
        for name, count in Counter(entry.location.upper() for entry in table).items()
        if count > 1
    }

    def get_key(entry: TableEntry) -> str:
        name = entry.location.upper()
        return entry.location if name in ambiguous_names else name

    return list({get_key(entry): entry for entry in (*base, *update)}.values())
