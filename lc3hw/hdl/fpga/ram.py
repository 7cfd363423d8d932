"""FPGA block RAM: a single port, with one cycle of read latency."""

from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out, Signature

from lc3hw import isa
from lc3hw.hdl.ports import MemoryPort
from lc3hw.hdl.ram import add_read_response

#: A write takes one cycle. In the cycle after any other, `read_data` is the word at `address`.
ServicePort = Signature(
    {"address": Out(16), "write": Out(1), "write_data": Out(16), "read_data": In(16)}
)


class SharedRAM(wiring.Component):
    """The computer's accesses take two cycles. While it is `paused`, `service` has the RAM."""

    port: In(MemoryPort)
    paused: In(1)
    service: In(ServicePort)

    def __init__(self) -> None:
        super().__init__()
        self.words = Memory(shape=16, depth=isa.MEMORY_WORDS, init=[])

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = self.words
        reader, writer = self.words.read_port(), self.words.write_port()
        port, service = self.port, self.service
        m.d.comb += [
            writer.addr.eq(Mux(self.paused, service.address, port.address)),
            writer.data.eq(Mux(self.paused, service.write_data, port.write_data)),
            writer.en.eq(service.write | add_read_response(m, port, reader.data, latency=2)),
            reader.addr.eq(writer.addr),
            reader.en.eq(~writer.en),  # the iCE40's large RAM cannot do both at once
            service.read_data.eq(reader.data),
        ]
        return m
