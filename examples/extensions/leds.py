"""Eight LEDs, in a device register at xFE20."""

from lc3hw.extensions import Device, Extension, Register

extension = Extension("leds")


@extension.device
class Leds(Device):
    addresses = {"LEDR": 0xFE20}
    pattern = Register(8)

    def read(self, address):
        return self.pattern

    def write(self, address, word):
        self.pattern = word


@extension.hardware
def build_hardware(hw):
    leds = hw.add_device(Leds)
    leds.m.d.comb += leds.read_data.eq(leds.pattern)
    with leds.m.If(leds.is_written("LEDR")):
        leds.m.d.sync += leds.pattern.eq(leds.write_data)
