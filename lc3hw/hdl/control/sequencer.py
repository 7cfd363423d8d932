"""The microsequencer, which picks the next state, and the BEN register that it tests."""

from amaranth import Module, Value
from amaranth.lib.wiring import In, Out

from lc3hw import isa
from lc3hw.hdl.component import DatapathComponent
from lc3hw.hdl.control.word import FETCH, Cond, get_branch_bit


class Microsequencer(DatapathComponent):
    ird: In(1)
    cond: In(Cond)
    j: In(6)
    ld_ben: In(1)
    ir: In(16)
    cc: In(3)
    ready: In(1)  #: R
    user: In(1)  #: PSR[15]
    interrupt: In(1)  #: INT
    acv: In(1)

    ben: Out(1)
    next_state: Out(6)
    state: Out(6, init=FETCH)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        conditions: dict[int, Value] = {
            Cond.ADDRESSING_MODE: self.ir[isa.RELATIVE.bits],
            Cond.READY: self.ready,
            Cond.BRANCH: self.ben,
            Cond.PRIVILEGE: self.user,
            Cond.INTERRUPT: self.interrupt,
            Cond.ACV: self.acv,
        }
        # The 2nd edition has no ACV, so an added condition can have its code.
        for choice, value in self.added_inputs.get("cond", {}).items():
            conditions.pop(choice, None)
            conditions[choice] = value
        with m.If(self.ird):
            m.d.comb += self.next_state.eq(self.ir[isa.OPCODE.bits])
        with m.Else(), m.Switch(self.cond):
            for cond, is_true in conditions.items():
                with m.Case(cond):
                    m.d.comb += self.next_state.eq(self.j | is_true << get_branch_bit(cond))
            with m.Default():
                m.d.comb += self.next_state.eq(self.j)
        m.d.sync += self.state.eq(self.next_state)

        with m.If(self.ld_ben):
            m.d.sync += self.ben.eq((self.ir[isa.NZP.bits] & self.cc).any())
        return m
