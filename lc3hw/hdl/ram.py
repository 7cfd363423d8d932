"""64K words of RAM for a `Computer`, with a configurable latency."""

from collections.abc import Iterable
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In

from lc3hw import isa
from lc3hw.arguments import check_integer
from lc3hw.hdl.ports import MemoryPort

MAX_LATENCY = 1000


def check_latency(latency: int) -> int:
    return check_integer("memory_latency", latency, 1, MAX_LATENCY)


def add_read_response(m: Module, port: Any, word: Value, latency: int) -> Value:
    """Drive a `MemoryPort` with `word` in the last of `latency` cycles. Return the write enable.

    Earlier cycles drive the inverted word, so microcode that does not wait for R reads wrong data.
    """
    wait_count = Signal(range(latency))
    m.d.comb += port.ready.eq(port.enable & (wait_count == latency - 1))
    m.d.comb += port.read_data.eq(Mux(port.ready, word, ~word))
    m.d.sync += wait_count.eq(Mux(port.enable & ~port.ready, wait_count + 1, 0))
    return port.ready & port.write


class RAM(wiring.Component):
    """Each access takes `latency` cycles. `init` gives the words from address 0."""

    port: In(MemoryPort)

    def __init__(self, latency: int = 1, init: Iterable[int] = ()) -> None:
        self.latency = check_latency(latency)
        super().__init__()
        self.words = Memory(shape=16, depth=isa.MEMORY_WORDS, init=init)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = self.words
        read_port, write_port = self.words.read_port(domain="comb"), self.words.write_port()
        m.d.comb += [
            read_port.addr.eq(self.port.address),
            write_port.addr.eq(self.port.address),
            write_port.data.eq(self.port.write_data),
            write_port.en.eq(add_read_response(m, self.port, read_port.data, self.latency)),
        ]
        return m
