"""A serial port: eight data bits, no parity, one stop bit, and `divisor` cycles per bit."""

from amaranth import Cat, Const, Module, Signal, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from lc3hw.hdl.ports import ByteStream

FRAME_BITS = 10
MIN_DIVISOR = 4

#: A byte stream without backpressure: each is valid for one cycle.
ByteStrobe = stream.Signature(unsigned(8), always_ready=True)


class Receiver(wiring.Component):
    """Samples the middle of each bit. A glitch, a break or a bad stop bit gives no byte."""

    rx: In(1, init=1)
    received: Out(ByteStrobe)

    def __init__(self, divisor: int) -> None:
        super().__init__()
        self.divisor = divisor

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line, previous_line = Signal(init=1), Signal(init=1)
        m.submodules.synchronizer = FFSynchronizer(self.rx, line, init=1)
        timer, remaining_bits = Signal(range(self.divisor)), Signal(range(FRAME_BITS + 1))
        byte = self.received.payload

        m.d.sync += [previous_line.eq(line), self.received.valid.eq(0)]
        with m.If(remaining_bits == 0):
            with m.If(previous_line & ~line):
                m.d.sync += [remaining_bits.eq(FRAME_BITS), timer.eq(self.divisor // 2 - 1)]
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [remaining_bits.eq(remaining_bits - 1), timer.eq(self.divisor - 1)]
            with m.If((remaining_bits == FRAME_BITS) & line):
                m.d.sync += remaining_bits.eq(0)
            with m.Elif(remaining_bits == 1):
                m.d.sync += self.received.valid.eq(line)
            with m.Else():
                m.d.sync += byte.eq(Cat(byte[1:], line))
        return m


class Transmitter(wiring.Component):
    """Takes a byte in the last cycle of a stop bit, or while the line is idle."""

    sending: In(ByteStream)
    tx: Out(1, init=1)

    def __init__(self, divisor: int) -> None:
        super().__init__()
        self.divisor = divisor

    def elaborate(self, platform: object) -> Module:
        m = Module()
        timer, remaining_bits = Signal(range(self.divisor)), Signal(range(FRAME_BITS))
        shift_register = Signal(8)
        frame = Cat(self.tx, shift_register)

        m.d.comb += self.sending.ready.eq((timer == 0) & (remaining_bits == 0))
        with m.If(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Elif(remaining_bits != 0):
            m.d.sync += frame.eq(Cat(shift_register, Const(1)))
            m.d.sync += [remaining_bits.eq(remaining_bits - 1), timer.eq(self.divisor - 1)]
        with m.Elif(self.sending.valid):
            m.d.sync += frame.eq(Cat(Const(0), self.sending.payload))
            m.d.sync += [remaining_bits.eq(FRAME_BITS - 1), timer.eq(self.divisor - 1)]
        return m
