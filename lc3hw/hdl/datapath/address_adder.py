"""The address adder, with ADDR1MUX and ADDR2MUX before it and MARMUX after it."""

from amaranth import Module, Mux
from amaranth.lib.wiring import In, Out

from lc3hw import isa
from lc3hw.hdl.component import DatapathComponent
from lc3hw.hdl.control.word import Addr1Mux, Addr2Mux, MarMux

OFFSETS = {
    Addr2Mux.OFFSET6: isa.OFFSET6,
    Addr2Mux.PCOFFSET9: isa.PCOFFSET9,
    Addr2Mux.PCOFFSET11: isa.PCOFFSET11,
}


class AddressAdder(DatapathComponent):
    addr1mux: In(Addr1Mux)
    addr2mux: In(Addr2Mux)
    marmux: In(MarMux)
    ir: In(16)
    pc: In(16)
    sr1_out: In(16)

    addr1mux_out: Out(16)
    addr2mux_out: Out(16)
    adder_out: Out(16)
    marmux_out: Out(16)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.addr1mux_out.eq(Mux(self.addr1mux == Addr1Mux.PC, self.pc, self.sr1_out))
        with m.Switch(self.addr2mux):
            with m.Case(Addr2Mux.ZERO):
                m.d.comb += self.addr2mux_out.eq(0)
            for choice, offset in OFFSETS.items():
                with m.Case(choice):
                    m.d.comb += self.addr2mux_out.eq(self.ir[offset.bits].as_signed())
        m.d.comb += self.adder_out.eq(self.addr1mux_out + self.addr2mux_out)

        trapvect8 = self.ir[isa.TRAPVECT8.bits]
        m.d.comb += self.marmux_out.eq(Mux(self.marmux == MarMux.ADDER, self.adder_out, trapvect8))
        self.select_added_inputs(
            m, addr1mux=self.addr1mux_out, addr2mux=self.addr2mux_out, marmux=self.marmux_out
        )
        return m
