"""R0 to R7, with DRMUX and SR1MUX choosing among them."""

from typing import Any

from amaranth import Module, Mux, Value
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from lc3hw import isa
from lc3hw.hdl.component import DatapathComponent
from lc3hw.hdl.control.word import DrMux, Sr1Mux


class RegisterFile(DatapathComponent):
    """The registers start at 0. They are a small RAM, so a reset leaves them as they are."""

    ld_reg: In(1)
    drmux: In(DrMux)
    sr1mux: In(Sr1Mux)
    ir: In(16)
    bus: In(16)
    panel_select: In(3)
    preset: In(1)
    preset_value: In(16)

    dr: Out(3)
    sr1: Out(3)
    sr1_out: Out(16)
    sr2_out: Out(16)
    panel_out: Out(16)

    def __init__(self, control: Any = None, **signals_by_port: Value) -> None:
        super().__init__(control, **signals_by_port)
        self.registers = Memory(shape=16, depth=8, init=[])

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.registers = self.registers

        with m.Switch(self.drmux):
            with m.Case(DrMux.IR_11_9):
                m.d.comb += self.dr.eq(self.ir[isa.DR.bits])
            with m.Case(DrMux.R7):
                m.d.comb += self.dr.eq(isa.LINK)
            with m.Default():
                m.d.comb += self.dr.eq(isa.SP)
        with m.Switch(self.sr1mux):
            with m.Case(Sr1Mux.IR_11_9):
                m.d.comb += self.sr1.eq(self.ir[isa.DR.bits])
            with m.Case(Sr1Mux.IR_8_6):
                m.d.comb += self.sr1.eq(self.ir[isa.SR1.bits])
            with m.Default():
                m.d.comb += self.sr1.eq(isa.SP)
        self.select_added_inputs(m, drmux=self.dr, sr1mux=self.sr1)

        sr1_port = self.registers.read_port(domain="comb")
        sr2_port = self.registers.read_port(domain="comb")
        panel_port = self.registers.read_port(domain="comb")
        for read, index, output in (
            (sr1_port, self.sr1, self.sr1_out),
            (sr2_port, self.ir[isa.SR2.bits], self.sr2_out),
            (panel_port, self.panel_select, self.panel_out),
        ):
            m.d.comb += [read.addr.eq(index), output.eq(read.data)]

        write = self.registers.write_port()
        m.d.comb += [
            write.en.eq(self.ld_reg | self.preset),
            write.addr.eq(Mux(self.preset, self.panel_select, self.dr)),
            write.data.eq(Mux(self.preset, self.preset_value, self.bus)),
        ]
        return m
