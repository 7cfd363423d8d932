"""The keyboard: KBSR and KBDR."""

from amaranth import Mux, Signal

from lc3hw import isa
from lc3hw.extensions.device import Interrupt
from lc3hw.hdl.devices.bus import BusDevice, DeviceBus
from lc3hw.hdl.ports import ByteStream


class KeyboardDevice(BusDevice):
    """A key stays in the stream `keys` until KBDR is read, so no input is lost."""

    def __init__(self, bus: DeviceBus) -> None:
        source = Interrupt(isa.KEYBOARD_PRIORITY, isa.KEYBOARD_VECTOR)
        super().__init__("keyboard", bus, {"KBSR": isa.KBSR, "KBDR": isa.KBDR}, source)
        self.keys = ByteStream.flip().create()
        self.kbsr = Signal(16)
        self.kbdr = Signal(16)
        self.interrupt_enable = Signal()
        self.last_key = Signal(8)
        self.read_kbdr = self.is_read("KBDR")
        self.variable_registers = {
            "last_key": self.last_key,
            "key_interrupts": self.interrupt_enable,
        }

        m, keys = self.m, self.keys
        m.d.comb += [
            self.kbsr[isa.READY.bits].eq(keys.valid),
            self.kbsr[isa.INTERRUPT_ENABLE.bits].eq(self.interrupt_enable),
            self.kbdr.eq(Mux(keys.valid, keys.payload, self.last_key)),
            self.read_data.eq(Mux(self.is_addressed("KBSR"), self.kbsr, self.kbdr)),
            keys.ready.eq(self.read_kbdr),
            self.request.eq(keys.valid & self.interrupt_enable),
        ]
        with m.If(keys.valid & keys.ready):
            m.d.sync += self.last_key.eq(keys.payload)
        with m.If(self.is_written("KBSR")):
            m.d.sync += self.interrupt_enable.eq(self.write_data[isa.INTERRUPT_ENABLE.bits])
