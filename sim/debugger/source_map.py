"""Maps the lines of a program's source files to addresses."""

import os
import re
from bisect import bisect_left
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from lc3hw.errors import UsageError
from lc3hw.sim.model.loaded_program import LoadedProgram

POSITION_PATTERN = re.compile(r"(?:(.*):)?(\d{1,9})")


class SourcePosition(NamedTuple):
    file: str
    line_number: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line_number}"


def format_code_location(location: int | str | SourcePosition) -> str:
    return f"x{location:04X}" if isinstance(location, int) else str(location)


class SourceMap:
    def __init__(self, program: LoadedProgram) -> None:
        self.program = program
        self.lines_by_file = {image.name: image.source for image in program.layers}

    @cached_property
    def addresses(self) -> dict[str, dict[int, int]]:
        """By file and line number, the address of the line's first word."""
        addresses: dict[str, dict[int, int]] = {}
        for image in (*self.program.images, *self.program.system):
            for address, line in image.lines.items():
                addresses.setdefault(line.file, {}).setdefault(line.number, address)
        return addresses

    def parse_position(self, text: str, pc: int) -> SourcePosition | None:
        """Parse `sum.asm:12`, or `12` in the file of `pc`. Return None for any other form."""
        if not (match := POSITION_PATTERN.fullmatch(text)):
            return None
        file = self._find_file(match[1]) if match[1] else self._get_default_file(pc)
        return SourcePosition(file, int(match[2]))

    @cached_property
    def _files_by_name(self) -> dict[str, list[str]]:
        """By absolute path, and by base name."""
        files: dict[str, list[str]] = {}
        for file in self.addresses:
            for name in os.path.abspath(file), os.path.basename(file):
                files.setdefault(name, []).append(file)
        return files

    def _find_file(self, name: str) -> str:
        files = self._files_by_name.get(os.path.abspath(name)) or self._files_by_name.get(name, [])
        if len(files) != 1:
            raise UsageError(f"`{name}` is not the name of one source of the program")
        return files[0]

    def _get_default_file(self, pc: int) -> str:
        line = self.program.find_line(pc)
        files = chain([line.file] if line else [], self.addresses)
        if (file := next((file for file in files if not file.startswith("<os>")), None)) is None:
            raise UsageError("the program has no source lines: give a label, or an address (x3000)")
        return file

    @cached_property
    def _line_numbers(self) -> dict[str, list[int]]:
        return {file: sorted(addresses) for file, addresses in self.addresses.items()}

    def get_address(self, position: SourcePosition) -> int:
        """Return the address of the first line from `position` on that produces a word."""
        file, first = position
        line_numbers = self._line_numbers[file]
        if (index := bisect_left(line_numbers, first)) == len(line_numbers):
            raise UsageError(f"{file} has no code from line {first} on; an address starts with x")
        return self.addresses[file][line_numbers[index]]
