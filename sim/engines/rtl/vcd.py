"""Writes Value Change Dump files (IEEE 1364, with GTKWave's string variables)."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from io import Writer
from itertools import accumulate, count, product
from typing import Any, NamedTuple

from lc3hw.sim.backends.simulator import Probe
from lc3hw.sim.backends.vcd.encoder import TICKS_PER_CYCLE, VcdEncoder
from lc3hw.sim.backends.vcd.layout import Column, KeyColumn, NumericColumn

TOP_SCOPE = "lc3"
MAX_STRING_BYTES = 1000  #: a longer value is truncated
KEY_CACHE_SIZE = 4096
#: Printable ASCII, without the characters that begin a keyword or a time
CODE_CHARACTERS = [chr(code) for code in range(ord("!"), ord("~") + 1) if chr(code) not in "#$"]
ESCAPES = {
    byte: f"\\{byte:03o}" for byte in range(256) if not re.fullmatch(r"[!-\[\]-~]", chr(byte))
}


class VcdVariable(NamedTuple):
    scope: tuple[str, ...]  #: below the top scope
    name: str
    sources: tuple[str, ...]  #: the signals that it shows: one, if it is numeric
    width: int = 0  #: in bits, of a numeric variable
    format_value: Callable[..., str] | None = None  #: of a string variable; takes the sources
    #: Variables that change together in few ways share a key, and their changes are cached.
    key: str | None = None

    @property
    def identifier(self) -> str:
        """The name without punctuation, because a dot would start a scope."""
        return re.sub(r"\W", "_", self.name)

    @property
    def path(self) -> str:
        return ".".join((TOP_SCOPE, *self.scope, self.identifier))


CLOCK = VcdVariable((), "clock", (), 1)
CYCLE = VcdVariable((), "cycle", (), 64)


class VcdWriter:
    """Writes the header, then the rows that `probe` samples. `widths` is by signal."""

    def __init__(
        self, file: Writer[Any], variables: Sequence[VcdVariable], widths: Mapping[str, int]
    ) -> None:
        self.file = file
        self.first_cycle: int | None = None
        self.end_cycle: int | None = None  #: the cycle after the last that was written
        self._codes = dict(zip([CLOCK, CYCLE, *variables], _generate_codes(), strict=False))
        clock, cycle = (NumericColumn(v.width, self._codes[v]) for v in (CLOCK, CYCLE))
        sources: list[tuple[str, ...]] = []
        columns: list[Column] = []
        for variable in variables:
            if not variable.key:
                sources.append(variable.sources)
                columns.append(NumericColumn(variable.width, self._codes[variable]))
        for key in dict.fromkeys(variable.key for variable in variables if variable.key):
            members = [variable for variable in variables if variable.key == key]
            # Reversed, the control signals are in the order of the control word's bits.
            names = dict.fromkeys(name for member in members[::-1] for name in member.sources)
            sources.append(tuple(names))
            columns.append(self._create_key(members, {name: widths[name] for name in names}))
        if not columns:  # the number of rows still counts the cycles
            sources, columns = [("state",)], [KeyColumn(widths["state"], lambda *_: b"")]
        self.probe = Probe(tuple(sources))
        self._encoder = VcdEncoder(clock, cycle, columns)
        header = ["$version lc3hw $end", "$timescale 100 ns $end"]
        self._write_lines([*header, *self._declare_scope(()), "$enddefinitions $end"])

    def write_rows(self, first_cycle: int, _cycle_count: int, rows: memoryview) -> None:
        if self.first_cycle is None:
            self.first_cycle = first_cycle
        for end_cycle, block in self._encoder.encode_rows(first_cycle, rows.cast("B")):
            # Set before the write, or Ctrl-C during it would make `close` write an earlier time.
            self.end_cycle = end_cycle
            self.file.write(block)

    def close(self) -> None:
        """Write the end time of the last cycle."""
        self._write_lines([f"#{TICKS_PER_CYCLE * (self.end_cycle or 0)}"])

    def _write_lines(self, lines: list[str]) -> None:
        self.file.write("".join(f"{line}\n" for line in lines).encode())

    def _declare_scope(self, scope: tuple[str, ...]) -> Iterator[str]:
        yield f"$scope module {(TOP_SCOPE, *scope)[-1]} $end"
        children: dict[tuple[str, ...], None] = {}
        for variable, code in self._codes.items():
            if variable.scope == scope:
                kind = "string 1" if variable.format_value else f"wire {variable.width}"
                yield f"$var {kind} {code} {variable.identifier} $end"
            elif variable.scope[: len(scope)] == scope:
                children[variable.scope[: len(scope) + 1]] = None
        for child in children:
            yield from self._declare_scope(child)
        yield "$upscope $end"

    def _create_key(self, variables: Sequence[VcdVariable], widths: Mapping[str, int]) -> KeyColumn:
        """Return the column that concatenates the signals in `widths`."""
        *shifts, total_width = accumulate(widths.values(), initial=0)
        codes = [self._codes[variable] for variable in variables]

        @lru_cache(KEY_CACHE_SIZE)
        def format_lines(key: int) -> list[str]:
            fields = zip(widths.items(), shifts, strict=True)
            values = {name: key >> shift & (1 << width) - 1 for (name, width), shift in fields}
            return [
                _format_line(variable, code, [values[name] for name in variable.sources])
                for variable, code in zip(variables, codes, strict=True)
            ]

        def format_changes(old: int | None, new: int) -> bytes:
            old_lines = set(() if old is None else format_lines(old))
            return "".join(line for line in format_lines(new) if line not in old_lines).encode()

        return KeyColumn(total_width, format_changes)


def _generate_codes() -> Iterator[str]:
    for length in count(1):
        yield from map("".join, product(CODE_CHARACTERS, repeat=length))


def _format_line(variable: VcdVariable, code: str, values: Sequence[int]) -> str:
    if variable.format_value:
        return f"s{_escape_string(variable.format_value(*values))} {code}\n"
    return f"{values[0]}{code}\n" if variable.width == 1 else f"b{values[0]:b} {code}\n"


def _escape_string(text: str) -> str:
    """Escape `text` in octal, because whitespace would end a VCD value."""
    data = text.encode(errors="replace")[:MAX_STRING_BYTES]
    return data.decode("latin-1").translate(ESCAPES)
