"""The whole machine behind a serial line, a button and two LEDs, for any board."""

from typing import Any

from amaranth import Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out, connect

from lc3hw import isa
from lc3hw.hdl.computer import Computer
from lc3hw.hdl.fpga.monitor import Monitor
from lc3hw.hdl.fpga.protocol import (
    CC_BEFORE_TRAP,
    EXTENSION_WORDS,
    KEY_QUEUE_DEPTH,
    R7_BEFORE_TRAP,
    encode_extensions,
)
from lc3hw.hdl.fpga.ram import SharedRAM
from lc3hw.hdl.fpga.response_encoder import ResponseEncoder
from lc3hw.hdl.fpga.rom import BootROM
from lc3hw.hdl.fpga.uart import Receiver, Transmitter
from lc3hw.hdl.ports import Register


class BoardSystem(wiring.Component):
    """After power-on or the button, the monitor receives `boot`, and then the serial line.

    A bit on the line lasts `divisor` cycles. The status has `at_backstop` once the program has
    polled for a key for 2 ** `backstop_bits` instructions with no I/O.
    """

    rx: In(1, init=1)
    tx: Out(1, init=1)
    button: In(1)
    keys_lost: Out(1)  #: a key arrived while the queue was full; `upload` never lets that happen
    running: Out(1)

    def __init__(
        self, computer: Computer, *, divisor: int, boot: bytes, backstop_bits: int = 30
    ) -> None:
        super().__init__()
        self.computer = computer
        self.ram = SharedRAM()
        self.divisor = divisor
        self.backstop_bits = backstop_bits
        self.boot = boot

    def elaborate(self, platform: object) -> Module:
        m = Module()
        computer, monitor, encoder = self.computer, Monitor(), ResponseEncoder()
        queue = SyncFIFOBuffered(width=8, depth=KEY_QUEUE_DEPTH)
        pressed, reset = Signal(), Signal()
        m.submodules.button = FFSynchronizer(self.button, pressed)
        m.submodules.receiver = receiver = Receiver(self.divisor)
        m.submodules.transmitter = transmitter = Transmitter(self.divisor)
        m.submodules.ram = ram = self.ram
        m.submodules.monitor = ResetInserter(pressed)(monitor)
        m.submodules.computer = ResetInserter(reset)(computer)
        m.submodules.queue = ResetInserter(reset)(queue)
        m.submodules.encoder = ResetInserter(reset)(encoder)

        connect(m, receiver.received, monitor.received)
        if self.boot:
            m.submodules.rom = rom = ResetInserter(pressed)(BootROM(self.boot))
            m.d.comb += rom.wait.eq(monitor.clearing)
            with m.If(rom.active):
                m.d.comb += monitor.received.valid.eq(rom.bytes_out.valid)
                m.d.comb += monitor.received.payload.eq(rom.bytes_out.payload)

        connect(m, monitor.ram, ram.service)
        connect(m, monitor.panel, computer.panel)
        connect(m, computer.ram, ram.port)
        connect(m, queue.r_stream, computer.keys)
        connect(m, computer.characters, encoder.characters)
        connect(m, encoder.sending, transmitter.sending)
        for name in (
            "host_connected",
            "status_requested",
            "page_requested",
            "clearing",
            "address",
            "word",
        ):
            m.d.comb += getattr(encoder, name).eq(getattr(monitor, name))
        m.d.comb += [
            receiver.rx.eq(self.rx),
            self.tx.eq(transmitter.tx),
            self.running.eq(monitor.started & computer.running),
            reset.eq(pressed | monitor.reset),
            queue.w_en.eq(monitor.keys.valid),
            queue.w_data.eq(monitor.keys.payload),
            computer.pause.eq(monitor.pause | encoder.output_quota_exhausted),
            computer.protect.eq(monitor.protect),
            ram.paused.eq(computer.paused),
            monitor.advance.eq(encoder.advance),
            encoder.paused.eq(computer.paused),
            encoder.status.keys.eq(queue.level),
            encoder.status.started.eq(monitor.started),
            encoder.status.halted.eq(~computer.running),
            encoder.status.key_interrupts.eq(computer.key_interrupts),
            encoder.status.third_edition.eq(computer.cpu.edition == 3),
        ]
        m.d.sync += self.keys_lost.eq(Mux(reset, 0, self.keys_lost | queue.w_en & ~queue.w_rdy))
        self._add_poll_counter(m, reset, encoder.status)
        if computer.cpu.edition == 2:
            self._add_trap_registers(m, monitor.panel)
        self._add_extension_words(m, monitor.panel)
        return m

    def _add_extension_words(self, m: Module, panel: Any) -> None:
        words = encode_extensions(self.computer.cpu.added.extensions)
        for number, word in zip(EXTENSION_WORDS, words, strict=True):
            if word:
                with m.If(panel.select == number):
                    m.d.comb += panel.read_data.eq(self.computer.panel.read_data ^ word)

    def _add_trap_registers(self, m: Module, panel: Any) -> None:
        """Keep R7 and the condition codes from before a TRAP, for the report of a HALT."""
        computer, r7, cc = self.computer, Signal(16), Signal(3)
        with m.If(~computer.paused):
            m.d.comb += computer.panel.select.eq(Register.R7)
        with m.If(
            computer.retire.decoding & (computer.retire.word[isa.OPCODE.bits] == isa.Opcode.TRAP)
        ):
            m.d.sync += [r7.eq(computer.panel.read_data), cc.eq(computer.psr[isa.PSR_CC.bits])]
        for number, value in ((R7_BEFORE_TRAP, r7), (CC_BEFORE_TRAP, cc)):
            with m.If(panel.select == number):
                m.d.comb += panel.read_data.eq(value)

    def _add_poll_counter(self, m: Module, reset: Value, status: Any) -> None:
        """Report whether, and for how many instructions, the program has polled for a key."""
        computer, access = self.computer, self.computer.access
        polled, count = Signal(), Signal(self.backstop_bits + 1)
        is_poll = access.valid & ~access.write & access.address.matches(isa.KBSR, isa.KBDR)
        is_listening = polled | computer.key_interrupts
        with m.If(reset | computer.keys.valid | computer.characters.valid):
            m.d.sync += [polled.eq(0), count.eq(0)]
        with m.Elif(is_poll):
            m.d.sync += polled.eq(1)
        with m.Elif(computer.retire.valid & is_listening & ~count[-1]):
            m.d.sync += count.eq(count + 1)
        m.d.comb += [status.polled.eq(polled), status.at_backstop.eq(count[-1])]
