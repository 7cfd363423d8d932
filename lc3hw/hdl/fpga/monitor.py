"""The boot loader: executes the commands among the received bytes, and forwards the keys."""

from amaranth import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import enum, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from lc3hw import isa
from lc3hw.hdl.fpga.protocol import ESCAPE, Code
from lc3hw.hdl.fpga.ram import ServicePort
from lc3hw.hdl.fpga.uart import ByteStrobe
from lc3hw.hdl.ports import PanelPort


class ReceiveState(enum.Enum, shape=2):
    """How data bytes are interpreted."""

    KEYS = 0
    ADDRESS = 1
    WORDS = 2
    CHECKSUM = 3


class Monitor(wiring.Component):
    """Takes a byte in every other cycle at most. While `clearing`, only STATUS is valid."""

    received: In(ByteStrobe)
    keys: Out(ByteStrobe)
    ram: Out(ServicePort)
    panel: Out(PanelPort)

    reset: Out(1)  #: for one cycle
    clearing: Out(1)
    started: Out(1)
    host_connected: Out(1)  #: from RESET to RELEASE
    pause: Out(1)
    protect: Out(1)

    status_requested: Out(1)  #: for one cycle
    page_requested: Out(1)  #: for one cycle
    address: Out(16)  #: of the selected word or register
    word: Out(16)  #: the value at `address`, a cycle later
    advance: In(1)  #: increment `address`

    def elaborate(self, platform: object) -> Module:
        m = Module()
        byte_valid, byte = self.received.valid, self.received.payload
        receive_state, registers_selected = Signal(ReceiveState), Signal()

        # Separate codes from data bytes.
        escaped, data_valid, value = Signal(), Signal(), Signal(8)
        with m.If(byte_valid):
            m.d.sync += escaped.eq(byte == ESCAPE)
        m.d.comb += [
            data_valid.eq(byte_valid & Mux(escaped, byte == Code.LITERAL, byte != ESCAPE)),
            value.eq(Mux(escaped, ESCAPE, byte)),
            self.keys.valid.eq(data_valid & (receive_state == ReceiveState.KEYS)),
            self.keys.payload.eq(value),
        ]

        def is_command(code: Code) -> Value:
            return (
                byte_valid & escaped & (byte == code) & (self.host_connected | (code == Code.RESET))
            )

        # Pair the bytes into words, and store them. Clearing is a store of zero in every cycle.
        received_word, has_high_byte, word_valid, store = Signal(16), Signal(), Signal(), Signal()
        m.d.sync += word_valid.eq(data_valid & has_high_byte)
        with m.If(data_valid & (receive_state != ReceiveState.KEYS)):
            m.d.sync += [
                received_word.eq(Cat(value, received_word)),
                has_high_byte.eq(~has_high_byte),
            ]
        m.d.comb += store.eq(
            self.clearing | word_valid & (receive_state == ReceiveState.WORDS) & ~self.started
        )
        with m.If(store | self.advance):
            m.d.sync += self.address.eq(self.address + 1)
        with m.If(word_valid & (receive_state == ReceiveState.ADDRESS)):
            m.d.sync += [self.address.eq(received_word), receive_state.eq(ReceiveState.WORDS)]
        with m.If(self.address == isa.WORD):
            m.d.sync += self.clearing.eq(0)
        m.d.comb += [
            self.ram.address.eq(self.address),
            self.ram.write.eq(store & ~registers_selected),
            self.ram.write_data.eq(received_word),
            self.panel.select.eq(self.address),
            self.panel.write.eq(store & registers_selected),
            self.panel.write_data.eq(received_word),
            self.word.eq(Mux(registers_selected, self.panel.read_data, self.ram.read_data)),
        ]

        # A reset takes far fewer cells than the CRC's own `start`.
        crc = CRC32_ISO_HDLC(data_width=8).create()
        m.submodules.crc = ResetInserter(is_command(Code.REGISTERS))(crc)
        m.d.comb += [crc.valid.eq(byte_valid), crc.data.eq(byte)]
        with m.If((receive_state == ReceiveState.CHECKSUM) & crc.match_detected):
            m.d.sync += [self.started.eq(1), receive_state.eq(ReceiveState.KEYS)]

        m.d.comb += [
            self.reset.eq(is_command(Code.RESET)),
            self.status_requested.eq(is_command(Code.STATUS)),
            self.page_requested.eq(is_command(Code.READ)),
            self.pause.eq(~self.started | (receive_state != ReceiveState.KEYS)),
        ]
        effects = {
            Code.RESET: [
                *(signal.eq(0) for signal in (self.started, self.protect, self.address)),
                *(signal.eq(0) for signal in (registers_selected, received_word, has_high_byte)),
                self.clearing.eq(1),
                self.host_connected.eq(1),
                receive_state.eq(ReceiveState.KEYS),
            ],
            Code.REGISTERS: [
                registers_selected.eq(1),
                self.address.eq(0),
                receive_state.eq(ReceiveState.WORDS),
            ],
            Code.MEMORY: [registers_selected.eq(0), receive_state.eq(ReceiveState.ADDRESS)],
            Code.PROTECT: [self.protect.eq(1)],
            Code.START: [receive_state.eq(ReceiveState.CHECKSUM)],
            Code.STATUS: [receive_state.eq(ReceiveState.KEYS), has_high_byte.eq(0)],
            Code.RELEASE: [receive_state.eq(ReceiveState.KEYS), self.host_connected.eq(0)],
        }
        for code, effect in effects.items():
            with m.If(is_command(code)):
                m.d.sync += effect
        return m
