"""Reads a core file: where a Verilog core's sources are, and what its signals mean."""

import glob
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from lc3hw import isa
from lc3hw.arguments import check_path
from lc3hw.errors import Error
from lc3hw.files import Path
from lc3hw.sim.backends.verilog.expressions import describe_unknown_name
from lc3hw.sim.backends.verilog.sources import read_text
from lc3hw.sim.backends.verilog.yosys import FRONTENDS
from lc3hw.toml import parse_toml, prefix_errors

REGISTER_FILE = tuple(f"R{number}" for number in range(8))
#: JSRR can be skipped alone. Skipping JSR skips both.
OPERATIONS = (*(opcode.name for opcode in isa.Opcode), "JSRR")
MAX_LATENCY = 100

type Reader = Callable[[Any], Any]


class MemorySpec(NamedTuple):
    """`read_data`, `instruction_data` and `ready` name inputs. Other signals are expressions."""

    address: str | None = None
    read_data: str | None = None
    write_data: str | None = None
    read_enable: str | None = None
    write_enable: str | None = None
    latency: int | None = None
    ready: str | None = None
    instruction_address: str | None = None
    instruction_data: str | None = None
    array: Sequence[str] = ()
    range: Sequence[int] = ()  #: the first and last address that generated tests may use


class CoreFile(NamedTuple):
    """docs/verify.md describes each key."""

    path: str
    sources: Sequence[str]
    top: str
    clock: str
    memory: MemorySpec
    reset: str | None = None
    edition: int = 3
    skip_opcodes: frozenset[str] = frozenset()
    start: int = isa.USER_SPACE
    start_psr: int | None = None
    start_ssp: int = isa.USER_SPACE
    start_pulse: str | None = None
    boundary: str | None = None
    state: str | None = None
    max_cycles: int = 1000
    allow_latches: bool = False
    frontend: str | None = None
    include_directories: Sequence[str] = ()
    parameters: Mapping[str, int | str] = {}
    defines: Mapping[str, int | str] = {}
    inputs: Mapping[str, int] = {}
    registers: Mapping[str, str] = {}
    interrupt: Mapping[str, str] = {}


def get_operation(word: int) -> str:
    """Return the member of OPERATIONS that `word` is."""
    opcode = isa.Opcode(isa.OPCODE(word))
    return "JSRR" if opcode == isa.Opcode.JSR and not isa.RELATIVE(word) else opcode.name


def _check_value(value: Any, is_valid: object, expected: str) -> Any:
    if not is_valid:
        raise Error(f"expected {expected}, not {value!r:.80}")
    return value


def _read_string(value: Any) -> str:
    is_valid = isinstance(value, str) and value.strip() and "\0" not in value
    return str(_check_value(value, is_valid, "text in quotes")).strip()


def _read_identifier(value: Any) -> str:
    is_valid = re.fullmatch(r"[A-Za-z_][\w$]*", name := _read_string(value), re.ASCII)
    return str(_check_value(name, is_valid, "a Verilog identifier"))


def _read_strings(value: Any) -> list[str]:
    return [_read_string(item) for item in (value if isinstance(value, list) else [value])]


def _read_integer(value: Any, minimum: int = 0, maximum: int = isa.WORD) -> int:
    if isinstance(value, str) and re.fullmatch("0?x[0-9a-f]+", value.lower()):
        value = int(value.lower().partition("x")[2], 16)
    is_valid = type(value) is int and minimum <= value <= maximum
    return int(_check_value(value, is_valid, f"a whole number from {minimum:,} to {maximum:,}"))


def _read_choice(choices: Sequence[Any], value: Any) -> Any:
    is_valid = any(type(value) is type(choice) and value == choice for choice in choices)
    return _check_value(value, is_valid, " or ".join(str(choice).lower() for choice in choices))


def _read_opcodes(value: Any) -> frozenset[str]:
    names = {name.upper() for name in _read_strings(value)}
    for name in sorted(names.difference(OPERATIONS)):
        raise Error(describe_unknown_name("opcode", name, OPERATIONS))
    return frozenset(names | {"JSRR"} if "JSR" in names else names)


def _read_range(value: Any) -> list[int]:
    _check_value(value, isinstance(value, list) and len(value) == 2, "[FIRST, LAST]")
    first = _read_integer(value[0])
    return [first, _read_integer(value[1], first)]


def _read_setting(value: Any) -> int | str:
    is_text = isinstance(value, str) and value.isprintable()
    is_valid = is_text or isinstance(value, int) and -(1 << 31) <= value < 1 << 32
    setting: int | str = _check_value(value, is_valid, "a 32-bit number or one line of text")
    return setting


def _read_input_value(value: Any) -> int:
    return _read_integer(int(value) if isinstance(value, bool) else value, 0, (1 << 63) - 1)


def _read_mapping(read_value: Reader, table: Any) -> dict[str, Any]:
    values = {}
    for key, value in _check_value(table, isinstance(table, dict), "a table").items():
        with prefix_errors(f"`{key}`"):
            values[_read_identifier(key)] = read_value(value)
    return values


def _read_table(readers: Mapping[str, Reader], table: Any) -> dict[str, Any]:
    """Keys may be in any letter case, and have `-` for `_`."""
    keys, values = {key.lower(): key for key in readers}, {}
    for spelling, value in _check_value(table, isinstance(table, dict), "a table").items():
        if not (key := keys.get(spelling.lower().replace("-", "_"))):
            if spelling in READERS:
                raise Error(f"`{spelling}` belongs at the top of the file, above every table")
            raise Error(describe_unknown_name("key", spelling, readers))
        if key in values:
            raise Error(f"`{key}` is given twice, in two spellings")
        with prefix_errors(f"`{key}`"):
            values[key] = readers[key](value)
    return values


def _require_keys(table: Mapping[str, Any], *keys: str) -> None:
    if missing_keys := [f"`{key}`" for key in keys if table.get(key, []) == []]:
        raise Error(f"{' and '.join(missing_keys)} must be given")


def _read_memory(value: Any) -> MemorySpec:
    readers: dict[str, Reader] = dict.fromkeys(MemorySpec._fields, _read_string)
    readers |= {"array": _read_strings, "range": _read_range}
    table = _read_table(readers | {"latency": partial(_read_integer, maximum=MAX_LATENCY)}, value)
    if "array" in table:
        _require_keys(table, "array")
        for key in sorted(table.keys() - {"array", "range", "read_enable"}):
            raise Error(f"`{key}` describes a port, so it cannot be given with `array`")
    else:
        _require_keys(table, "address", "read_data", "write_data", "write_enable")
        if table.keys() & (fetch_keys := ("instruction_address", "instruction_data")):
            _require_keys(table, *fetch_keys)
    return MemorySpec(**table)


def _read_registers(value: Any) -> dict[str, str]:
    names = ("R", *REGISTER_FILE, "PC", "CC", "PSR", "Saved_SSP", "Saved_USP")
    return expand_register_file(_read_table(dict.fromkeys(names, _read_string), value))


def expand_register_file(registers: Mapping[str, str]) -> dict[str, str]:
    """Return `registers` with R0 to R7 in place of R."""
    table = dict(registers)
    if array_name := table.pop("R", None):
        return {name: f"{array_name}[{n}]" for n, name in enumerate(REGISTER_FILE)} | table
    return table


def _read_interrupt(value: Any) -> dict[str, str]:
    table = _read_table(dict.fromkeys(("request", "priority", "vector"), _read_string), value)
    _require_keys(table, "request")
    return table


READERS: dict[str, Reader] = {
    **dict.fromkeys(("sources", "include_directories"), _read_strings),
    **dict.fromkeys(("clock", "reset", "start_pulse", "boundary", "state"), _read_string),
    **dict.fromkeys(("start", "start_psr", "start_ssp"), _read_integer),
    **dict.fromkeys(("parameters", "defines"), partial(_read_mapping, _read_setting)),
    "top": _read_identifier,
    "edition": partial(_read_choice, isa.EDITIONS),
    "skip_opcodes": _read_opcodes,
    "max_cycles": partial(_read_integer, minimum=1, maximum=10_000_000),
    "allow_latches": partial(_read_choice, (True, False)),
    "frontend": partial(_read_choice, FRONTENDS),
    "inputs": partial(_read_mapping, _read_input_value),
    "memory": _read_memory,
    "registers": _read_registers,
    "interrupt": _read_interrupt,
}


def read_core_file(path: Path) -> CoreFile:
    path = check_path("core", path)
    if path.lower().endswith((".v", ".sv")):
        raise Error(f"{path} is a source, not a core file: `lc3hw verify --init {path}` drafts one")
    text, directory = read_text(path), os.path.dirname(path)
    with prefix_errors(path):
        table = _read_table(READERS, parse_toml(text))
        _require_keys(table, "sources", "top", "clock", "memory")

    def resolve_path(name: str) -> str:
        return os.path.normpath(os.path.join(directory, name.replace("\\", "/")))

    def expand_pattern(name: str) -> list[str]:
        matches = (
            []
            if os.path.exists(resolve_path(name))
            else glob.glob(name, root_dir=directory or None)
        )
        return [resolve_path(match) for match in sorted(matches) or [name]]

    table["sources"] = [match for name in table["sources"] for match in expand_pattern(name)]
    names = [".", *table.get("include_directories", ())]
    table["include_directories"] = list(map(resolve_path, names))
    return CoreFile(path, **table)
