"""The boot ROM: an upload kept in the bitstream, for RAM that the bitstream cannot fill."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from lc3hw.hdl.fpga.uart import ByteStrobe


class BootROM(wiring.Component):
    """Outputs its bytes once after a reset, one in every other cycle."""

    wait: In(1)
    bytes_out: Out(ByteStrobe)
    active: Out(1)

    def __init__(self, contents: bytes) -> None:
        super().__init__()
        self.contents = contents

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.contents = rom = Memory(shape=8, depth=len(self.contents), init=self.contents)
        reader, out = rom.read_port(), self.bytes_out
        position = Signal(range(rom.depth + 1))
        m.d.comb += [
            reader.addr.eq(position),
            out.payload.eq(reader.data),
            self.active.eq(position != rom.depth),
        ]
        m.d.sync += out.valid.eq(self.active & ~self.wait & ~out.valid)
        with m.If(out.valid):
            m.d.sync += position.eq(position + 1)
        return m
