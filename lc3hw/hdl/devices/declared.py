# amaranth: UnusedElaboratable=no
"""An extension's device, with the registers and countdowns that its class declares."""

from typing import Any

from amaranth import Elaboratable, Module, Signal

from lc3hw.extensions.device import MAX_COUNTDOWN, Countdown, Device
from lc3hw.hdl.devices.bus import BusDevice, DeviceBus


class CountdownRegister(Elaboratable):
    """Counts retired instructions down to 0."""

    def __init__(self, name: str, retiring: Signal) -> None:
        self.remaining = Signal(Countdown.bits, name=name)
        self.is_expired = self.remaining == 0
        self._retiring = retiring
        self._is_starting = Signal()
        self._start_count = Signal(range(MAX_COUNTDOWN + 1))

    def start(self, count: Any) -> Any:
        """Return `comb` statements: expire `count` instructions after the current one."""
        return [self._is_starting.eq(1), self._start_count.eq(count)]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        with m.If(self._is_starting):  # the current instruction counts, unless it ends now
            m.d.sync += self.remaining.eq(self._start_count + ~self._retiring)
        with m.Elif(self._retiring & ~self.is_expired):
            m.d.sync += self.remaining.eq(self.remaining - 1)
        return m


class DeclaredDevice(BusDevice):
    """Has an attribute for each `Register` and `Countdown` of `declaration`."""

    def __init__(self, bus: DeviceBus, declaration: type[Device]) -> None:
        name = f"device_{declaration.__name__.lower()}"
        super().__init__(name, bus, declaration.addresses, declaration.interrupt)
        self.declaration = declaration
        for field in declaration.get_fields():
            name = field.name.replace(".", "_")
            if hasattr(self, field.attribute):
                raise ValueError(f"`{field.attribute}` is a reserved attribute: rename the field")
            if isinstance(field, Countdown):
                self.m.submodules[name] = countdown = CountdownRegister(name, bus.retiring)
                self.variable_registers[field.name] = countdown.remaining
                setattr(self, field.attribute, countdown)
            else:
                register = Signal(field.bits, init=field.initial, name=name)
                self.m.d.sync += register.eq(register)  # a register, even if nothing assigns it
                self.variable_registers[field.name] = register
                setattr(self, field.attribute, register)
