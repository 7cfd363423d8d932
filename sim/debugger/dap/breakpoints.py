"""The editor's breakpoints. It sets each group whole, perhaps before the program is loaded."""

import re
import sys
from collections.abc import Collection, Iterator
from itertools import count

from lc3hw.errors import UsageError
from lc3hw.sim.debugger.breakpoints import BreakpointSpec
from lc3hw.sim.debugger.dap.connection import Json
from lc3hw.sim.debugger.debugger import Debugger

HIT_CONDITION = re.compile(r"\s*(==?|>=?|%|)\s*([0-9]{1,18})\s*")


class EditorBreakpoint:
    def __init__(self, identifier: int, location: str, is_watchpoint: bool, options: Json) -> None:
        self.identifier, self.location, self.is_watchpoint = identifier, location, is_watchpoint
        self.condition, self.hit_condition = options.get("condition"), options.get("hitCondition")
        self.spec: BreakpointSpec | None = None
        self.message = "the program is not loaded yet"
        self.later_skip_count = 0  #: hits to pass over after each stop

    def install(self, debugger: Debugger) -> None:
        table = debugger.breakpoints
        add = table.add_watchpoint if self.is_watchpoint else table.add_breakpoint
        try:
            skip_count = self._parse_hit_condition()
            self.spec = add(self.location, self.condition or "")
            self.spec.trigger.skip_count = skip_count
        except UsageError as error:
            self.spec, self.message = None, str(error)

    def _parse_hit_condition(self) -> int:
        """Return how many hits to pass over before the first stop."""
        if not self.hit_condition:
            return 0
        if not (match := HIT_CONDITION.fullmatch(self.hit_condition)):
            raise UsageError("a hit count is written 5, >5, >=5 or %5")
        operator, skip_count = match[1], max(int(match[2]) - (match[1] != ">"), 0)
        self.later_skip_count = {">": 0, ">=": 0, "%": skip_count}.get(operator, sys.maxsize)
        return skip_count


class EditorBreakpoints:
    def __init__(self) -> None:
        self._groups: dict[object, list[EditorBreakpoint]] = {}
        self._identifiers = count(1)

    def __iter__(self) -> Iterator[EditorBreakpoint]:
        return (item for group in self._groups.values() for item in group)

    def replace_group(
        self, key: object, requests: list[tuple[str, Json]], debugger: Debugger | None
    ) -> list[EditorBreakpoint]:
        """`requests` has the location and options of each. An unchanged one keeps its count."""
        old_items = {
            (b.location, b.condition, b.hit_condition): b for b in self._groups.get(key, [])
        }
        self._groups[key] = group = []
        for location, options in requests:
            item = old_items.pop(
                (location, options.get("condition"), options.get("hitCondition")), None
            )
            group.append(
                item or EditorBreakpoint(next(self._identifiers), location, key == "data", options)
            )
            if debugger and not item:
                group[-1].install(debugger)
        if debugger:
            numbers = [item.spec.number for item in old_items.values() if item.spec]
            debugger.breakpoints.delete_breakpoints(numbers)
        return group

    def record_hits(self, numbers: Collection[int]) -> list[int]:
        """Return the identifiers of the debugger's breakpoints `numbers`, and count anew."""
        identifiers = []
        for item in self:
            if item.spec and item.spec.number in numbers:
                item.spec.trigger.skip_count = item.later_skip_count
                identifiers.append(item.identifier)
        return identifiers
