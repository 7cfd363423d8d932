"""The user's breakpoints and watchpoints, which also exist while their file is not loaded."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from lc3hw.errors import UsageError
from lc3hw.sim.debugger.breakpoints import BreakpointSpec
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.source_map import SourcePosition


@dataclass
class UserBreakpoint:
    location: SourcePosition | str
    condition: str = ""
    is_watchpoint: bool = False
    number: int = field(default_factory=count(1).__next__)
    spec: BreakpointSpec | None = None  #: set while the debugger has it
    error: str = ""  #: why the debugger refused it

    def install(self, debugger: Debugger) -> BreakpointSpec:
        table = debugger.breakpoints
        if self.is_watchpoint:
            self.spec = table.add_watchpoint(str(self.location), self.condition)
        else:
            self.spec = table.add_breakpoint(self.location, self.condition)
        return self.spec

    def to_json(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "location": str(self.location),
            "position": self.location if isinstance(self.location, SourcePosition) else None,
            "condition": self.condition,
            "isWatchpoint": self.is_watchpoint,
            "address": self.spec.address if self.spec else None,
            "error": self.error,
        }


def map_line(index: int, old_lines: Sequence[str], new_lines: Sequence[str]) -> int:
    """Return the index in `new_lines` of line `index` of `old_lines`, or of what replaced it."""
    shift = len(new_lines) - len(old_lines)
    if not shift or old_lines[: index + 1] == new_lines[: index + 1]:
        return index
    if index + shift >= 0 and old_lines[index:] == new_lines[index + shift :]:
        return index + shift
    text = "".join(old_lines[index : index + 1]).split()
    matches = [other for other, line in enumerate(new_lines) if text and line.split() == text]
    return min(matches or [min(index, len(new_lines) - 1)], key=lambda other: abs(other - index))


def _find_position(
    debugger: Debugger, address: int, files: Collection[str]
) -> SourcePosition | None:
    """Return the line of `files` whose first word is at `address`."""
    line = debugger.machine.program.find_line(address)
    if not line or line.file not in files:
        return None
    position = SourcePosition(line.file, line.number)
    return position if debugger.evaluator.source_map.get_address(position) == address else None


class BreakpointList:
    def __init__(self) -> None:
        self.items: list[UserBreakpoint] = []

    def install_all(self, debugger: Debugger, current_files: Collection[str]) -> None:
        """Give a new `debugger` all those that are in `current_files`, or in no file."""
        for item in self.items:
            item.spec, item.error = None, ""
            if isinstance(item.location, str) or item.location.file in current_files:
                try:
                    item.install(debugger)
                except UsageError as error:
                    item.error = str(error)

    def add_item(
        self, item: UserBreakpoint, debugger: Debugger, current_files: Collection[str]
    ) -> None:
        """Replace any at the same location. A line without code gives way to the next with code."""
        if isinstance(item.location, str) or item.location.file in current_files:
            address = item.install(debugger).address
            if not item.is_watchpoint and address is not None:
                item.location = _find_position(debugger, address, current_files) or item.location
        for other in self.items[:]:
            if (other.location, other.is_watchpoint) == (item.location, item.is_watchpoint):
                self.delete_item(other.number, debugger)
        self.items.append(item)

    def delete_item(self, number: int, debugger: Debugger) -> None:
        for item in self.items[:]:
            if item.number == number:
                self.items.remove(item)
                debugger.breakpoints.delete_breakpoints([item.spec.number] if item.spec else [])

    def follow_edit(self, file: str, old_text: str, new_text: str) -> None:
        for item in self.items:
            if isinstance(item.location, SourcePosition) and item.location.file == file:
                index = item.location.line_number - 1
                index = map_line(index, old_text.split("\n"), new_text.split("\n"))
                item.location = SourcePosition(file, index + 1)
