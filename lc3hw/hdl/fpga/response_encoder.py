"""Multiplexes the program's characters and the monitor's replies on the line to the host."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lc3hw.hdl.fpga.protocol import ESCAPE, OUTPUT_CREDITS, PAGE_WORDS, Code, Status
from lc3hw.hdl.ports import ByteStream


class ResponseEncoder(wiring.Component):
    """A reply has priority over characters. Each byte takes several cycles to send."""

    characters: In(ByteStream)
    sending: Out(ByteStream)
    host_connected: In(1)
    output_quota_exhausted: Out(
        1
    )  #: the program must pause, or a host that is not reading would lose output

    status_requested: In(1)
    page_requested: In(1)
    clearing: In(1)  #: delays a status reply
    paused: In(1)  #: enables a page reply
    status: In(Status)
    address: In(16)
    word: In(16)
    advance: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        out, characters = self.sending, self.characters
        status_pending, page_pending, literal_pending = Signal(), Signal(), Signal()
        can_send = out.ready & ~literal_pending
        word = Signal(16)

        def send_byte(byte: object, is_data: bool) -> None:
            m.d.comb += [out.valid.eq(1), out.payload.eq(byte)]
            if is_data:
                with m.If(can_send):
                    m.d.sync += literal_pending.eq(self.host_connected & (out.payload == ESCAPE))

        with m.FSM():
            with m.State("CHARACTERS"):
                m.d.comb += characters.ready.eq(can_send)
                with m.If(characters.valid):
                    send_byte(characters.payload, is_data=True)
                with m.If(status_pending & ~self.clearing | page_pending & self.paused):
                    m.next = "ESCAPE"
            with m.State("ESCAPE"):
                send_byte(ESCAPE, is_data=False)
                with m.If(can_send):
                    m.next = "REPLY"
            with m.State("REPLY"):
                send_byte(Code.REPLY, is_data=False)
                with m.If(can_send):
                    m.next = "WORD"
            with m.State("WORD"):
                m.d.sync += word.eq(Mux(page_pending, self.word, self.status))
                m.d.comb += self.advance.eq(page_pending)
                with m.If(~page_pending | ((self.address & PAGE_WORDS - 1) == PAGE_WORDS - 1)):
                    m.d.sync += [status_pending.eq(0), page_pending.eq(0)]
                m.next = "HIGH"
            with m.State("HIGH"):
                send_byte(word[8:], is_data=True)
                with m.If(can_send):
                    m.next = "LOW"
            with m.State("LOW"):
                send_byte(word[:8], is_data=True)
                with m.If(can_send & page_pending):
                    m.next = "WORD"
                with m.Elif(can_send):
                    m.next = "CHARACTERS"
        with m.If(literal_pending):
            send_byte(Code.LITERAL, is_data=False)
            m.d.sync += literal_pending.eq(~out.ready)
        with m.If(self.status_requested):
            m.d.sync += status_pending.eq(1)
        with m.If(self.page_requested):
            m.d.sync += page_pending.eq(1)
        self._count_output(m)
        return m

    def _count_output(self, m: Module) -> None:
        printed_count = Signal(range(OUTPUT_CREDITS + 1))
        m.d.comb += self.output_quota_exhausted.eq(printed_count >= OUTPUT_CREDITS)
        with m.If(self.status_requested | ~self.host_connected):
            m.d.sync += printed_count.eq(0)
        with m.Elif(self.characters.valid & self.characters.ready):
            m.d.sync += printed_count.eq(printed_count + 1)
