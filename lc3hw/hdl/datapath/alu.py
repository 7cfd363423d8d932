"""The ALU, and SR2MUX in front of its B input."""

from amaranth import Module, Mux
from amaranth.lib.wiring import In, Out

from lc3hw import isa
from lc3hw.hdl.component import DatapathComponent
from lc3hw.hdl.control.word import AluK


class ALU(DatapathComponent):
    aluk: In(AluK)
    ir: In(16)
    sr1_out: In(16)
    sr2_out: In(16)

    sr2mux_out: Out(16)
    alu_out: Out(16)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        a, b = self.sr1_out, self.sr2mux_out
        imm5 = self.ir[isa.IMM5.bits].as_signed()
        m.d.comb += b.eq(Mux(self.ir[isa.IMMEDIATE.bits], imm5, self.sr2_out))
        with m.Switch(self.aluk):
            with m.Case(AluK.ADD):
                m.d.comb += self.alu_out.eq(a + b)
            with m.Case(AluK.AND):
                m.d.comb += self.alu_out.eq(a & b)
            with m.Case(AluK.NOT):
                m.d.comb += self.alu_out.eq(~a)
            with m.Case(AluK.PASSA):
                m.d.comb += self.alu_out.eq(a)
        self.select_added_inputs(m, aluk=self.alu_out)
        return m
