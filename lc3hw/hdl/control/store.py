"""The control store: a ROM with one control word for each state."""

from collections.abc import Sequence

from amaranth import Elaboratable, Module, Signal
from amaranth.lib.wiring import Out, Signature

from lc3hw.hdl.control.word import FETCH, FIELDS, ControlField, Micro, Microcode

PAUSED = Micro(j=FETCH)  #: loads nothing, and stays in state 18


class ControlStore(Elaboratable):
    """`control` has a wire for each of FIELDS. `fields` may widen those, and add others."""

    def __init__(
        self,
        microcode: Microcode,
        fields: Sequence[ControlField] = (),
        *,
        state: Signal,
        paused: Signal,
    ) -> None:
        self.microcode = microcode
        self.fields = list({field.attribute: field for field in (*FIELDS, *fields)}.values())
        self.state = state
        self.paused = paused
        signature = Signature({field.attribute: Out(field.width) for field in self.fields})
        self.control = signature.create(path=())  # names the wires `ld_mar`, without a prefix

    def encode_row(self, row: Micro) -> int:
        """Return the bits of `row`, with IRD most significant, as in the book's table."""
        word = 0
        for field in self.fields:
            word = word << field.width | field.get_value(row)
        return word

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.rom = rom = Module()
        word = Signal(sum(field.width for field in self.fields))
        with rom.If(self.paused):
            rom.d.comb += word.eq(self.encode_row(PAUSED))
        with rom.Else(), rom.Switch(self.state):
            for state, row in sorted(self.microcode.items()):
                with rom.Case(state):
                    rom.d.comb += word.eq(self.encode_row(row))

        high = len(word)
        for field in self.fields:
            m.d.comb += getattr(self.control, field.attribute).eq(word[high - field.width : high])
            high -= field.width
        return m
