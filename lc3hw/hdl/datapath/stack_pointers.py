"""Saved_SSP, Saved_USP and SPMUX."""

from amaranth import Module
from amaranth.lib.wiring import In, Out

from lc3hw import isa
from lc3hw.hdl.component import DatapathComponent
from lc3hw.hdl.control.word import SpMux


class StackPointers(DatapathComponent):
    """R6 comes from the register file, not the bus, so that the stacks swap in one cycle."""

    ld_saved_ssp: In(1)
    ld_saved_usp: In(1)
    spmux: In(SpMux)
    sr1_out: In(16)
    preset_ssp: In(1)
    preset_usp: In(1)
    preset_value: In(16)

    saved_ssp: Out(16, init=isa.USER_SPACE)
    saved_usp: Out(16)
    spmux_out: Out(16)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        with m.Switch(self.spmux):
            with m.Case(SpMux.INCREMENT):
                m.d.comb += self.spmux_out.eq(self.sr1_out + 1)
            with m.Case(SpMux.DECREMENT):
                m.d.comb += self.spmux_out.eq(self.sr1_out - 1)
            with m.Case(SpMux.SAVED_SSP):
                m.d.comb += self.spmux_out.eq(self.saved_ssp)
            with m.Case(SpMux.SAVED_USP):
                m.d.comb += self.spmux_out.eq(self.saved_usp)
        self.select_added_inputs(m, spmux=self.spmux_out)

        for saved, load, preset in (
            (self.saved_ssp, self.ld_saved_ssp, self.preset_ssp),
            (self.saved_usp, self.ld_saved_usp, self.preset_usp),
        ):
            with m.If(preset):
                m.d.sync += saved.eq(self.preset_value)
            with m.Elif(load):
                m.d.sync += saved.eq(self.sr1_out)
        return m
