"""Evaluates expressions, locations and assignments against the current state of a machine."""

import re
from collections.abc import Sequence

from lc3hw import isa
from lc3hw.errors import UsageError
from lc3hw.sim.debugger.source_map import SourceMap
from lc3hw.sim.runtime.console.escapes import unescape_keys
from lc3hw.sim.runtime.expressions import CONDITION_CODES, parse_expression
from lc3hw.sim.runtime.machine import REGISTERS, Machine
from lc3hw.sim.runtime.machine_config import Location


def parse_register(text: str) -> str | None:
    """Return the register that `text` names, in upper case, or None. CC counts as one."""
    name = text.upper().removeprefix("$")
    return name if name in (*REGISTERS, "CC") else None


class Evaluator:
    """No method changes the machine."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.source_map = SourceMap(machine.program)

    def evaluate(self, text: str) -> int:
        expression = parse_expression(text, self.machine.program)
        registers = list(self.machine.registers.values())
        return int(expression.evaluate(registers, self.machine.__getitem__))

    def inspect_expression(self, text: str) -> list[tuple[Location, int]]:
        """Return the names and values to show for `text`.

        A label, an address or a range gives the words there, each named by its address.
        """
        if re.search(r":(?!')", text) or parse_expression(text, self.machine.program).is_address:
            return [(address, self.machine[address]) for address in self.resolve_range(text)]
        return [(parse_register(text) or text, self.evaluate(text))]

    def resolve_address(self, text: str) -> int:
        """Return the address that `text` names. `[R6]` and `*R6` name the same word as `R6`."""
        inner = text.removeprefix("M[").removeprefix("m[").removeprefix("[")
        if inner != text and inner.endswith("]") and "]" not in inner[:-1].partition("[")[0]:
            return self.evaluate(inner[:-1])
        return self.evaluate(text.removeprefix("*"))

    def resolve_code_address(self, text: str) -> int:
        """Resolve as `resolve_address` does, except that `12` and `sum.asm:12` are lines."""
        position = self.source_map.parse_position(text, self.machine.state.pc)
        return self.source_map.get_address(position) if position else self.resolve_address(text)

    def resolve_range(self, text: str, default_count: int = 1) -> range:
        """Return the addresses of `ADDRESS`, `ADDRESS:COUNT` or `ADDRESS COUNT`, up to xFFFF.

        In the last form, a label or hexadecimal number from ADDRESS up is the last address.
        """
        address, colon, count = re.sub(r"(?<=[\w\])])\s+(?=[#\w]+$)", ":", text).partition(":")
        start = self.resolve_address(address)
        word_count = self.evaluate(count) if colon else default_count
        is_last_address = colon and ":" not in text and word_count >= start
        if is_last_address and parse_expression(count, self.machine.program).is_address:
            word_count -= start - 1
        if not word_count:
            raise UsageError(f"the count in `{text}` must be 1 or more")
        return range(start, min(start + word_count, isa.MEMORY_WORDS))

    def resolve_assignment(self, target: Location, text: str) -> tuple[Location, Sequence[int]]:
        """Return the location and words for storing `text`, a list or a string, in `target`."""
        if isinstance(target, str):
            target = parse_register(target) or self.resolve_address(target)
        if target == "CC":
            if (code := CONDITION_CODES.get(text.upper())) is None:
                raise UsageError(f"CC is N, Z or P, not `{text}`")
            return "PSR", [self.machine.state.psr & ~isa.PSR_CC.mask | code]
        if len(text) > 1 and text[0] == text[-1] == '"':
            return target, [*unescape_keys(text[1:-1]), 0]
        return target, [self.evaluate(value) for value in re.split(r",(?!'(?!.'))", text)]
