"""Simulates a counterexample, and converts it to and from the text of `--replay`."""

import re
from typing import NamedTuple

import z3

from lc3hw.errors import UsageError
from lc3hw.extensions.errors import ExtensionError
from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.hdl.control.word import Microcode
from lc3hw.hdl.extension import describe_hardware
from lc3hw.sim.engines.lockstep import LockstepEngine
from lc3hw.sim.engines.rtl.engine import HardwareEngine
from lc3hw.sim.engines.rtl.signals import REGISTER_FILE
from lc3hw.sim.model.architecture import Architecture, get_architecture
from lc3hw.sim.model.engine import EVERY_STEP
from lc3hw.sim.model.state import State
from lc3hw.sim.verification.design import get_internal_register_widths
from lc3hw.sim.verification.invariants import find_range_violation
from lc3hw.sim.verification.specification import build_specification
from lc3hw.sim.verification.variables import (
    RAM,
    create_start_terms,
    format_access_field,
    get_start_variables,
)

LATENCY_BITS = 4


class StartState(NamedTuple):
    """The machine before a step. What it leaves out has its value at reset, or else is 0."""

    values: dict[str, int]  #: of start variables, internal registers and the RAM's `latency`
    memory: dict[int, int]

    def __str__(self) -> str:
        words = {f"x{address:04X}": word for address, word in sorted(self.memory.items())}
        return ",".join(f"{name}=x{value:04X}" for name, value in (self.values | words).items())


def parse_start_state(text: str, edition: int, extensions: ExtensionSet) -> StartState:
    """Return the `StartState` whose `str` is `text`."""
    variables = get_start_variables(get_architecture(edition, extensions=extensions))
    widths = {variable.name: variable.bits for variable in variables} | {"latency": LATENCY_BITS}
    widths |= get_internal_register_widths(describe_hardware(edition, extensions))
    start = StartState({}, {})
    for pair in text.split(","):
        if not (match := re.fullmatch(r"([\w.]+)=x([0-9A-Fa-f]{1,8})", pair.strip())):
            raise UsageError(
                f"`replay` takes pairs such as R0=x002A, not `{pair}`", options=["replay"]
            )
        name, value = match[1], int(match[2], 16)
        is_address = re.fullmatch("x[0-9A-Fa-f]{4}", name)
        if not is_address and name not in widths:
            raise UsageError(f"`{name}` is not an address or one of: {', '.join(widths)}")
        minimum, maximum = int(name == "latency"), (1 << widths.get(name, 16)) - 1
        if not minimum <= value <= maximum:
            raise UsageError(f"`{name}` must be from x{minimum} to x{maximum:X}, got x{value:X}")
        if is_address:
            start.memory[int(name[1:], 16)] = value
        else:
            start.values[name] = value
    return start


def replay(
    start: StartState,
    edition: int,
    microcode: Microcode | None = None,
    extensions: ExtensionSet = NO_EXTENSIONS,
) -> None:
    """Run one step in lockstep. Raise `LockstepMismatchError` if the hardware's result differs."""
    architecture = get_architecture(edition, extensions=extensions)
    values = {v.name: v.initial for v in get_start_variables(architecture)} | start.values
    check_ranges(architecture, values, start.memory)
    state = State(edition, bool(values.pop("protect")) and edition == 3, extensions=extensions)
    state.registers[:] = (values.pop(name) for name in REGISTER_FILE)
    state.keys = bytes([values.pop("key")]) * values.pop("key_count")
    for name in architecture.initial_values.keys() & values.keys():
        setattr(state, name, values.pop(name))
    for address, word in start.memory.items():
        state.memory[address] = word
    latency = values.pop("latency", 1)
    hardware = HardwareEngine(
        edition, memory_latency=latency, microcode=microcode, extensions=extensions
    )
    hardware.set_registers(state, values)  # only the internal ones are left
    LockstepEngine(hardware).advance(state, 1, marks=EVERY_STEP)


def check_ranges(
    architecture: Architecture, values: dict[str, int], memory: dict[int, int]
) -> None:
    """Raise if the semantics break a rule of `Word` in this step, which lockstep cannot show."""
    specification = build_specification(architecture)
    assumptions = [term == values[name] for name, term in create_start_terms(architecture).items()]
    for index in range(specification.max_access_count):
        address = specification.results[format_access_field("address", index)]
        word = z3.BitVecVal(0, 16)
        for known_address, known_word in memory.items():
            word = z3.If(address == known_address, known_word, word)
        assumptions.append(RAM(address) == word)
    if match := find_range_violation(architecture, *assumptions):
        (claim, origin), _ = match
        raise ExtensionError(claim, *filter(None, [origin]))
