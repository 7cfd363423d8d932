"""The instruction register."""

from amaranth import Module
from amaranth.lib.wiring import In, Out

from lc3hw.hdl.component import DatapathComponent


class InstructionRegister(DatapathComponent):
    ld_ir: In(1)
    bus: In(16)

    ir: Out(16)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        with m.If(self.ld_ir):
            m.d.sync += self.ir.eq(self.bus)
        return m
