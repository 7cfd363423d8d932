"""The interrupt priority encoder."""

from collections.abc import Iterable

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import Out, connect, flipped

from lc3hw.hdl.devices.bus import BusDevice
from lc3hw.hdl.ports import InterruptPort


class PriorityEncoder(wiring.Component):
    """Passes on the request of the highest priority. The CPU compares that with its own."""

    interrupt: Out(InterruptPort)

    def __init__(self, devices: Iterable[BusDevice]) -> None:
        super().__init__()
        ports = {d.interrupt_source.priority: d.interrupt for d in devices if d.interrupt_source}
        self.ports = [ports[priority] for priority in sorted(ports)]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lowest, *higher = self.ports
        connect(m, lowest, flipped(self.interrupt))
        for port in higher:  # the last assignment wins
            with m.If(port.request):
                connect(m, port, flipped(self.interrupt))
        return m
