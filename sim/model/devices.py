"""The book's devices: the keyboard, the display, and the MCR and PSR."""

from typing import Any

from lc3hw import isa
from lc3hw.extensions.device import Countdown, Device, Interrupt, Register
from lc3hw.sim.model.variables import pack_psr, unpack_psr
from lc3hw.sim.model.word import Word


class Keyboard(Device):
    is_stock = True
    addresses = {"KBSR": isa.KBSR, "KBDR": isa.KBDR}
    interrupt = Interrupt(isa.KEYBOARD_PRIORITY, isa.KEYBOARD_VECTOR)

    last_key = Register(8)  #: what KBDR reads while no key is ready
    key_interrupts = Register(1)  #: KBSR[14]
    key_due = Countdown()  #: from the start, or from reading a key, until the next is ready

    def is_ready(self) -> Any:
        return (self.machine.keys_read < self.machine.key_count) & self.key_due.is_expired

    def is_requesting(self) -> Any:
        return self.is_ready() & self.key_interrupts

    def read(self, address: int) -> Any:
        m, is_ready = self.machine, self.is_ready()
        m.empty_polls += is_ready ^ 1
        if address == isa.KBSR:
            return is_ready << isa.READY.low | self.key_interrupts << isa.INTERRUPT_ENABLE.low
        if m.is_unlikely(is_ready):
            self.last_key = m.get_next_key()
            m.keys_read += 1
            m.empty_polls = 0
            self.key_due.start(m.key_delay)
        return self.last_key

    def write(self, address: int, word: Word) -> None:
        if address == isa.KBSR:
            self.key_interrupts = isa.INTERRUPT_ENABLE(word)


class Display(Device):
    is_stock = True
    addresses = {"DSR": isa.DSR, "DDR": isa.DDR}

    def read(self, address: int) -> Any:
        return isa.READY.encode(address == isa.DSR)

    def write(self, address: int, word: Word) -> None:
        if address == isa.DDR:
            self.machine.empty_polls = 0
            self.machine.write_output(word & 0xFF)


class MachineControl(Device):
    is_stock = True
    addresses = {"MCR": isa.MCR}

    def read(self, address: int) -> Any:
        return self.machine.running << isa.CLOCK_ENABLE.low

    def write(self, address: int, word: Word) -> None:
        m = self.machine
        m.running = isa.CLOCK_ENABLE(word)
        if m.is_unlikely(m.running ^ 1):
            m.end_slice()


class MappedPsr(Device):
    """Only the 3rd edition has it."""

    is_stock = True
    addresses = {"PSR": isa.PSR}

    def read(self, address: int) -> Any:
        return pack_psr(self.machine)

    def write(self, address: int, word: Word) -> None:
        unpack_psr(self.machine, word)
