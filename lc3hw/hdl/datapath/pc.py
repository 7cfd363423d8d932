"""The program counter and PCMUX."""

from amaranth import Module
from amaranth.lib.wiring import In, Out

from lc3hw import isa
from lc3hw.hdl.component import DatapathComponent
from lc3hw.hdl.control.word import PcMux


class ProgramCounter(DatapathComponent):
    ld_pc: In(1)
    pcmux: In(PcMux)
    bus: In(16)
    adder_out: In(16)
    preset: In(1)
    preset_value: In(16)

    pcmux_out: Out(16)
    pc: Out(16, init=isa.USER_SPACE)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        with m.Switch(self.pcmux):
            with m.Case(PcMux.INCREMENT):
                m.d.comb += self.pcmux_out.eq(self.pc + 1)
            with m.Case(PcMux.BUS):
                m.d.comb += self.pcmux_out.eq(self.bus)
            with m.Default():
                m.d.comb += self.pcmux_out.eq(self.adder_out)
        self.select_added_inputs(m, pcmux=self.pcmux_out)

        with m.If(self.preset):
            m.d.sync += self.pc.eq(self.preset_value)
        with m.Elif(self.ld_pc):
            m.d.sync += self.pc.eq(self.pcmux_out)
        return m
