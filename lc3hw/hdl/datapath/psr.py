"""The processor status register: privilege, priority and the condition codes."""

from amaranth import Module, Mux
from amaranth.lib.wiring import In, Out

from lc3hw import isa
from lc3hw.hdl.component import DatapathComponent
from lc3hw.hdl.control.word import PsrMux


class StatusRegister(DatapathComponent):
    ld_priv: In(1)
    ld_priority: In(1)
    ld_cc: In(1)
    psrmux: In(PsrMux)
    set_priv: In(1)
    bus: In(16)
    interrupt_priority: In(3)
    preset: In(1)
    preset_value: In(16)

    user: Out(1, init=1)
    priority: Out(3)
    cc: Out(3, init=isa.Z)
    psr: Out(16)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sign = Mux(self.bus[15], isa.N, Mux(self.bus == 0, isa.Z, isa.P))
        for register, field, load, individual in (
            (self.user, isa.PSR_USER, self.ld_priv, self.set_priv),
            (self.priority, isa.PSR_PRIORITY, self.ld_priority, self.interrupt_priority),
            (self.cc, isa.PSR_CC, self.ld_cc, sign),
        ):
            m.d.comb += self.psr[field.bits].eq(register)
            with m.If(self.preset):
                m.d.sync += register.eq(self.preset_value[field.bits])
            with m.Elif(load):
                from_bus = self.psrmux == PsrMux.BUS
                m.d.sync += register.eq(Mux(from_bus, self.bus[field.bits], individual))
        return m
