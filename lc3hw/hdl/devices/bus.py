# amaranth: UnusedElaboratable=no
"""The device bus, and the base class of every device on it: the book's, and an extension's."""

from collections.abc import Mapping

from amaranth import Elaboratable, Module, Signal, Value

from lc3hw.extensions.device import Interrupt
from lc3hw.hdl.ports import InterruptPort


class DeviceBus:
    """The signals that all devices share."""

    def __init__(self) -> None:
        self.address = Signal(16, name="memory__address")  #: MAR
        self.write = Signal(name="memory__write")  #: R.W
        self.write_data = Signal(16, name="memory__write_data")  #: MDR
        self.retiring = Signal()  #: an instruction ends in this cycle


class DeviceRegister:
    """The address decoder's outputs for one device register, or one range of addresses."""

    def __init__(self, name: str, addresses: int | range) -> None:
        self.addresses = (
            range(addresses, addresses + 1) if isinstance(addresses, int) else addresses
        )
        self.select = Signal(name=f"{name}_select")  #: high in every cycle of an access
        # A memory state repeats until R, so these are high only in its last cycle.
        self.load = Signal(name=f"{name}_read")
        self.store = Signal(name=f"ld_{name}")

    def matches(self, address: Value) -> Value:
        if len(self.addresses) == 1:
            return address == self.addresses.start
        return (address >= self.addresses.start) & (address < self.addresses.stop)


class BusDevice(Elaboratable):
    """A device's logic goes in the module `m`, and drives `read_data`, `request` and `busy`."""

    def __init__(
        self,
        module_name: str,
        bus: DeviceBus,
        addresses: Mapping[str, int | range],
        source: Interrupt | None = None,
    ) -> None:
        self.module_name = module_name
        self.m = Module()
        self.address, self.write_data = bus.address, bus.write_data
        self.device_registers = {
            key: DeviceRegister(key.lower(), value) for key, value in addresses.items()
        }
        self.read_data = Signal(16, name=f"{module_name}_read_data")
        self.busy = Signal(name=f"{module_name}_busy")  #: stalls the current access
        #: By the name of a state variable, its register. A countdown's holds the remaining count.
        self.variable_registers: dict[str, Signal] = {}

        self.interrupt_source = source
        self.interrupt = InterruptPort.create(path=(f"{module_name}_interrupt",))
        self.request = self.interrupt.request
        if source:
            self.m.d.comb += self.interrupt.priority.eq(source.priority)
            self.m.d.comb += self.interrupt.vector.eq(source.vector)

    def is_addressed(self, name: str) -> Signal:
        return self._get_register(name).select

    def is_read(self, name: str) -> Signal:
        return self._get_register(name).load

    def is_written(self, name: str) -> Signal:
        return self._get_register(name).store

    def _get_register(self, name: str) -> DeviceRegister:
        if name not in self.device_registers:
            raise ValueError(
                f"`{name}` is not in `addresses`: it has {', '.join(self.device_registers)}"
            )
        return self.device_registers[name]

    def elaborate(self, platform: object) -> Module:
        return self.m
