"""MAR and MDR, through which every access to memory or a device goes."""

from amaranth import Module, Mux
from amaranth.lib.wiring import In, Out

from lc3hw.hdl.component import DatapathComponent


class MemoryInterface(DatapathComponent):
    """A read loads MDR in every cycle. The data is valid only in the last, when R is high."""

    ld_mar: In(1)
    ld_mdr: In(1)
    mio_en: In(1)
    bus: In(16)
    read_data: In(16)

    mar: Out(16)
    mdr: Out(16)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        with m.If(self.ld_mar):
            m.d.sync += self.mar.eq(self.bus)
        with m.If(self.ld_mdr):
            m.d.sync += self.mdr.eq(Mux(self.mio_en, self.read_data, self.bus))
        return m
