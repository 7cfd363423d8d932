"""The processor's own device registers: the MCR, and the 3rd edition's PSR."""

from amaranth import Signal

from lc3hw import isa
from lc3hw.hdl.devices.bus import BusDevice, DeviceBus


class MachineControlDevice(BusDevice):
    def __init__(self, bus: DeviceBus, running: Signal) -> None:
        super().__init__("mcr", bus, {"MCR": isa.MCR})
        self.variable_registers = {"running": running}
        self.m.d.comb += self.read_data[isa.CLOCK_ENABLE.bits].eq(running)
        with self.m.If(self.is_written("MCR")):
            self.m.d.sync += running.eq(self.write_data[isa.CLOCK_ENABLE.bits])


class StatusDevice(BusDevice):
    """`psr` and `store_psr` are the CPU's ports."""

    def __init__(self, bus: DeviceBus, psr: Signal, store_psr: Signal) -> None:
        super().__init__("mapped_psr", bus, {"PSR": isa.PSR})
        self.m.d.comb += [self.read_data.eq(psr), store_psr.eq(self.is_written("PSR"))]
