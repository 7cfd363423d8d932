"""PennSim's timer, which can also interrupt. A millisecond is 1,000 instructions."""

from typing import Any

from lc3hw.extensions import Countdown, Device, Extension, Interrupt, Register

TMR, TMI = 0xFE08, 0xFE0A
INSTRUCTIONS_PER_MILLISECOND = 1000

extension = Extension("timer", speed=1000 * INSTRUCTIONS_PER_MILLISECOND)


@extension.device
class Timer(Device):
    addresses = {"TMR": TMR, "TMI": TMI}
    interrupt = Interrupt(priority=6, vector=0x81)

    interval = Register(16)  #: TMI, in milliseconds; 0 is off
    interrupt_enable = Register(1)  #: TMR[14]
    countdown = Countdown()

    def is_ready(self) -> Any:
        return (self.interval != 0) & self.countdown.is_expired

    def is_requesting(self) -> Any:
        return self.is_ready() & self.interrupt_enable

    def read(self, address: int) -> Any:
        if address == TMI:
            return self.interval
        is_ready = self.is_ready()
        if is_ready:
            self.countdown.start(self.interval * INSTRUCTIONS_PER_MILLISECOND)
        return is_ready << 15 | self.interrupt_enable << 14

    def write(self, address: int, word: Any) -> None:
        if address == TMI:
            self.interval = word
            self.countdown.start(word * INSTRUCTIONS_PER_MILLISECOND)
        else:
            self.interrupt_enable = word >> 14


@extension.hardware
def build_hardware(hw: Any) -> None:
    timer = hw.add_device(Timer)
    m, countdown = timer.m, timer.countdown
    is_ready = (timer.interval != 0) & countdown.is_expired
    m.d.comb += timer.request.eq(is_ready & timer.interrupt_enable)
    with m.If(timer.is_addressed("TMI")):
        m.d.comb += timer.read_data.eq(timer.interval)
    with m.Else():
        m.d.comb += timer.read_data.eq(is_ready << 15 | timer.interrupt_enable << 14)
    with m.If(timer.is_read("TMR") & is_ready):
        m.d.comb += countdown.start(timer.interval * INSTRUCTIONS_PER_MILLISECOND)
    with m.If(timer.is_written("TMI")):
        m.d.sync += timer.interval.eq(timer.write_data)
        m.d.comb += countdown.start(timer.write_data * INSTRUCTIONS_PER_MILLISECOND)
    with m.If(timer.is_written("TMR")):
        m.d.sync += timer.interrupt_enable.eq(timer.write_data[14])
