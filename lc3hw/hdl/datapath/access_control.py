"""The 3rd edition's ACV register. The 2nd edition's microcode never loads it."""

from amaranth import Module
from amaranth.lib.wiring import In, Out

from lc3hw import isa
from lc3hw.hdl.component import DatapathComponent


class AccessControl(DatapathComponent):
    """Checks the address on the bus as MAR loads it. A later state tests the result."""

    ld_acv: In(1)
    bus: In(16)
    user: In(1)
    protect: In(1)

    acv: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        privileged = (self.bus < isa.USER_SPACE) | (self.bus >= isa.DEVICE_SPACE)
        with m.If(self.ld_acv):
            m.d.sync += self.acv.eq(self.protect & self.user & privileged)
        return m
