"""A `BoardSystem` connected to a board's pins, by the names that amaranth-boards gives them."""

from collections.abc import Iterable
from typing import Any

from amaranth import Elaboratable, Module
from amaranth.lib.io import Buffer

from lc3hw.hdl.fpga.system import BoardSystem


class Top(Elaboratable):
    """The platform supplies the clock and the power-on reset, and inverts active-low pins.

    `held_high` names further pins, each by its resource and subsignal.
    """

    def __init__(self, system: BoardSystem, held_high: Iterable[tuple[str, str]] = ()) -> None:
        self.system = system
        self.held_high = held_high

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.system = system = self.system

        def request_resource(name: str, number: int = 0) -> Any:
            return platform.request(name, number, dir="-")

        def add_buffer(direction: str, pin: Any) -> Any:
            io_buffer = Buffer(direction, pin)
            m.submodules += io_buffer
            return io_buffer

        uart = request_resource("uart")
        m.d.comb += [
            system.rx.eq(add_buffer("i", uart.rx).i),
            system.button.eq(add_buffer("i", request_resource("button")).i),
            add_buffer("o", uart.tx).o.eq(system.tx),
            add_buffer("o", request_resource("led", 0)).o.eq(system.keys_lost),
            add_buffer("o", request_resource("led", 1)).o.eq(system.running),
        ]
        for resource, subsignal in self.held_high:
            m.d.comb += add_buffer("o", getattr(request_resource(resource), subsignal)).o.eq(1)
        return m
