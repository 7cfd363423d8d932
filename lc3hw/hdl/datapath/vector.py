"""Table and Vector: the two halves of the address that holds a handler's address."""

from amaranth import Module
from amaranth.lib.wiring import In, Out

from lc3hw import isa
from lc3hw.hdl.component import DatapathComponent
from lc3hw.hdl.control.word import TableMux, VectorMux

EXCEPTIONS = {
    VectorMux.PRIVILEGE: isa.PRIVILEGE_VECTOR,
    VectorMux.OPCODE: isa.ILLEGAL_OPCODE_VECTOR,
    VectorMux.ACV: isa.ACCESS_VECTOR,
}


class VectorRegister(DatapathComponent):
    """The 2nd edition is this component with TableMUX tied to x01."""

    ld_vector: In(1)
    tablemux: In(TableMux)
    vectormux: In(VectorMux)
    bus: In(16)
    intv: In(8)

    vectormux_out: Out(8)
    table: Out(8, init=isa.INTERRUPT_TABLE >> 8)
    vector: Out(8)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        with m.Switch(self.vectormux):
            with m.Case(VectorMux.INTV):
                m.d.comb += self.vectormux_out.eq(self.intv)
            for choice, vector in EXCEPTIONS.items():
                with m.Case(choice):
                    m.d.comb += self.vectormux_out.eq(vector)
        self.select_added_inputs(m, vectormux=self.vectormux_out)

        with m.If(self.ld_vector):
            with m.If(self.tablemux == TableMux.TRAPS):
                m.d.sync += self.table.eq(isa.TRAP_TABLE >> 8)
                m.d.sync += self.vector.eq(self.bus[isa.TRAPVECT8.bits])
            with m.Else():
                m.d.sync += self.table.eq(isa.INTERRUPT_TABLE >> 8)
                m.d.sync += self.vector.eq(self.vectormux_out)
        return m
