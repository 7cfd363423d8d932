"""Formats a clock cycle of the hardware."""

from collections.abc import Iterator

from lc3hw.hdl.control.transfers import format_register_transfer
from lc3hw.hdl.control.word import Micro
from lc3hw.sim.debugger.execution import ClockCycle
from lc3hw.sim.engines.rtl.engine import HardwareEngine

#: By mux, the signal that uses its output. A select of 0 is shown only while that is asserted.
ENABLES = {"pcmux": "ld_pc", "drmux": "ld_reg", "aluk": "gate_alu", "marmux": "gate_marmux"}


def format_cycle(hardware: HardwareEngine, cycle: ClockCycle) -> Iterator[str]:
    number, signals = cycle
    row = hardware.microcode.get(signals["state"], Micro())
    asserted, is_bus_driven = [], False
    for field in hardware.control_fields:
        code = signals[field.name]
        is_used = field.attribute in ENABLES and getattr(row, ENABLES[field.attribute])
        if field.name not in ("J", "COND") and (code or is_used):
            asserted.append(field.format_setting(code))
            is_bus_driven |= field.is_gate
    states = f"state {signals['state']} -> {signals['next_state']}"
    yield f"cycle {number:,}: {states}: {format_register_transfer(row, hardware.edition)}"
    bus = f"x{signals['BUS']:04X}" if is_bus_driven else "idle"
    names = ("PC", "IR", "MAR", "MDR", *hardware.added_registers)
    registers = "  ".join(f"{name} x{signals[name]:04X}" for name in names)
    yield f"   bus {bus:<5}  {registers}"
    yield f"   signals: {' '.join(asserted) or 'none'}"
