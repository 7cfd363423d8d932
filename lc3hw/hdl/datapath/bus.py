"""The bus and its eight gates."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Value
from amaranth.lib.wiring import In, Out

from lc3hw.hdl.component import DatapathComponent


class Bus(DatapathComponent):
    """An OR replaces the book's tri-state drivers, so the bus is 0 while no gate is enabled."""

    gate_pc: In(1)
    gate_mdr: In(1)
    gate_alu: In(1)
    gate_marmux: In(1)
    gate_vector: In(1)
    gate_pc_minus_1: In(1)
    gate_psr: In(1)
    gate_sp: In(1)
    pc: In(16)
    mdr: In(16)
    alu_out: In(16)
    marmux_out: In(16)
    table: In(8)
    vector: In(8)
    psr: In(16)
    spmux_out: In(16)

    bus: Out(16)

    added_gates: Sequence[tuple[Value, Value]] = ()  #: the enable and input of each

    def elaborate(self, platform: object) -> Module:
        m = Module()
        value = (
            Mux(self.gate_pc, self.pc, 0)
            | Mux(self.gate_mdr, self.mdr, 0)
            | Mux(self.gate_alu, self.alu_out, 0)
            | Mux(self.gate_marmux, self.marmux_out, 0)
            | Mux(self.gate_vector, Cat(self.vector, self.table), 0)
            | Mux(self.gate_pc_minus_1, (self.pc - 1)[:16], 0)
            | Mux(self.gate_psr, self.psr, 0)
            | Mux(self.gate_sp, self.spmux_out, 0)
        )
        for enable, source in self.added_gates:
            value |= Mux(enable, source, 0)
        m.d.comb += self.bus.eq(value)
        return m
