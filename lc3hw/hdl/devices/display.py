"""The display: DSR and DDR."""

from amaranth import Mux, Signal

from lc3hw import isa
from lc3hw.hdl.devices.bus import BusDevice, DeviceBus
from lc3hw.hdl.ports import ByteStream


class DisplayDevice(BusDevice):
    """A store to DDR stalls until the stream `characters` accepts its byte, so none is lost."""

    def __init__(self, bus: DeviceBus) -> None:
        super().__init__("display", bus, {"DSR": isa.DSR, "DDR": isa.DDR})
        self.characters = ByteStream.create()
        self.dsr = Signal(16)
        self.sent = Signal()  #: the stream has accepted this store's byte
        self.storing = self.is_addressed("DDR") & bus.write

        m, out, sent = self.m, self.characters, self.sent
        m.d.comb += [
            out.payload.eq(self.write_data),
            out.valid.eq(self.storing & ~sent),
            self.busy.eq(out.valid & ~out.ready),
            self.dsr[isa.READY.bits].eq(out.ready),
            self.read_data.eq(Mux(self.is_addressed("DSR"), self.dsr, 0)),
        ]
        with m.If(self.storing):
            m.d.sync += sent.eq((sent | out.ready) & ~self.is_written("DDR"))
