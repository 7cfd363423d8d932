"""The user's breakpoints and watchpoints, which share one sequence of numbers."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from lc3hw.errors import UsageError
from lc3hw.sim.debugger.evaluator import Evaluator, parse_register
from lc3hw.sim.debugger.source_map import SourcePosition, format_code_location
from lc3hw.sim.debugger.triggers import (
    Breakpoint,
    MemoryWatchpoint,
    RegisterWatchpoint,
    Trigger,
    Watchpoint,
)
from lc3hw.sim.runtime.expressions import parse_expression
from lc3hw.sim.runtime.machine import REGISTERS
from lc3hw.sim.runtime.machine_config import Location


class BreakpointSpec(NamedTuple):
    """It keeps its location as text, so that it follows a label when the source is edited."""

    number: int
    is_watchpoint: bool
    location: str
    condition: str
    address: int | None  #: the first that `location` resolved to; None for a register
    trigger: Trigger


class BreakpointTable:
    def __init__(self, evaluator: Evaluator, visible: bytearray) -> None:
        self._evaluator, self._visible = evaluator, visible
        self._specs: dict[int, BreakpointSpec] = {}
        self._last_number = 0

    def __iter__(self) -> Iterator[BreakpointSpec]:
        return iter(self._specs.values())

    def add_breakpoint(
        self, location: Location | SourcePosition, condition: str = ""
    ) -> BreakpointSpec:
        """Stop before an address, a source line, or a text such as `LOOP` or `sum.asm:12`."""
        return self._add_spec(False, location, condition)

    def add_watchpoint(self, location: Location, condition: str = "") -> BreakpointSpec:
        """Stop at a store to an address or a range such as `TABLE:10`, or a change of R0 to R7."""
        return self._add_spec(True, location, condition)

    def delete_breakpoints(self, numbers: Collection[int] | None = None) -> list[BreakpointSpec]:
        """Remove and return those with `numbers`, or all. An unknown number removes none."""
        numbers = set(self._specs if numbers is None else numbers)
        if missing := numbers - self._specs.keys():
            raise UsageError(f"there is no breakpoint or watch {min(missing)}")
        return [self._specs.pop(number) for number in sorted(numbers)]

    def resolve_again(
        self, evaluator: Evaluator, visible: bytearray
    ) -> list[tuple[BreakpointSpec, UsageError]]:
        """Resolve all against a reloaded program. Delete and return those that fail."""
        self._evaluator, self._visible = evaluator, visible
        failures = []
        for spec in list(self):
            try:
                self._store_spec(spec.number, spec.is_watchpoint, spec.location, spec.condition)
            except UsageError as error:
                failures.append((self._specs.pop(spec.number), error))
        return failures

    def create_watchpoint(self, location: Location) -> Watchpoint:
        """Return the trigger that `add_watchpoint` would use, without adding it."""
        text = format_code_location(location)
        if (register := parse_register(text)) is None:
            return MemoryWatchpoint(self._evaluator.resolve_range(text))
        if not register.startswith("R"):
            raise UsageError(f"a watch is on memory, or on one of R0 to R7, not on {register}")
        return RegisterWatchpoint(REGISTERS.index(register), self._visible)

    def _add_spec(
        self, is_watchpoint: bool, location: Location | SourcePosition, condition: str
    ) -> BreakpointSpec:
        text = format_code_location(location)
        spec = self._store_spec(self._last_number + 1, is_watchpoint, text, condition)
        self._last_number = spec.number
        return spec

    def _store_spec(
        self, number: int, is_watchpoint: bool, location: str, condition: str
    ) -> BreakpointSpec:
        evaluator, machine = self._evaluator, self._evaluator.machine
        trigger: Trigger
        address: int | None
        if not is_watchpoint:
            location = str(evaluator.source_map.parse_position(location, machine["PC"]) or location)
            trigger = Breakpoint(address := evaluator.resolve_code_address(location))
        else:
            trigger = self.create_watchpoint(location)
            address = trigger.addresses[0] if isinstance(trigger, MemoryWatchpoint) else None
        trigger.condition = parse_expression(condition, machine.program) if condition else None
        spec = BreakpointSpec(number, is_watchpoint, location, condition, address, trigger)
        self._specs[number] = spec
        return spec
