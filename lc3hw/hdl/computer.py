"""The CPU with its devices, and the address decoder that selects among them."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect

from lc3hw import isa
from lc3hw.hdl.control.word import Microcode
from lc3hw.hdl.cpu import CPU
from lc3hw.hdl.devices.bus import BusDevice
from lc3hw.hdl.devices.display import DisplayDevice
from lc3hw.hdl.devices.keyboard import KeyboardDevice
from lc3hw.hdl.devices.priority_encoder import PriorityEncoder
from lc3hw.hdl.devices.processor import MachineControlDevice, StatusDevice
from lc3hw.hdl.extension import Extensions
from lc3hw.hdl.ports import AccessPort, ByteStream, MemoryPort, PanelPort, RetirePort


class Computer(wiring.Component):
    """Everything but the RAM.

    The RAM times every access. For a device register it is given a read, whose word is ignored, so
    that all memory states are equally long, as in the book.
    """

    ram: Out(MemoryPort)
    keys: In(ByteStream)
    characters: Out(ByteStream)
    protect: In(1)
    pause: In(1)
    paused: Out(1)  #: waiting in state 18, for `pause` or because the clock is stopped
    running: Out(1, init=1)  #: MCR[15]; once a program clears it, only a reset sets it again
    panel: In(PanelPort)
    retire: Out(RetirePort)
    access: Out(AccessPort)
    psr: Out(16)
    key_interrupts: Out(1)  #: KBSR[14]

    def __init__(
        self, edition: int = 3, microcode: Microcode | None = None, extensions: Extensions = ()
    ) -> None:
        self.cpu = cpu = CPU(edition, microcode, extensions)
        cpu.added.check_devices()
        super().__init__()
        self.device_bus = bus = cpu.added.device_bus
        self.added_devices = cpu.added.devices
        self.keyboard = KeyboardDevice(bus)
        self.display = DisplayDevice(bus)
        self.devices: list[BusDevice] = [
            self.keyboard,
            self.display,
            MachineControlDevice(bus, self.running),
            *([StatusDevice(bus, cpu.psr, cpu.store_psr)] if edition == 3 else []),
            *self.added_devices,
        ]
        #: An access is in progress at xFE00 or above, or at a device below that.
        self.device_space = Signal()
        # Sharing the signals, as `DatapathComponent` does, saves Amaranth's simulator copying them.
        self.retire, self.psr, self.panel = cpu.retire, cpu.psr, cpu.panel
        self.protect, self.paused = cpu.protect, cpu.paused
        self.keys, self.characters = self.keyboard.keys, self.display.characters
        access = cpu.memory
        access.address, access.write, access.write_data = bus.address, bus.write, bus.write_data
        self.key_interrupts = self.keyboard.interrupt_enable
        #: By the name of a state variable, its register. A countdown's holds the remaining count.
        self.variable_registers: dict[str, Signal] = {
            "pc": cpu.counter.pc,
            "user": cpu.status.user,
            "priority": cpu.status.priority,
            "cc": cpu.status.cc,
            "saved_ssp": cpu.stacks.saved_ssp,
            "saved_usp": cpu.stacks.saved_usp,
        }
        for device in self.devices:
            self.variable_registers |= device.variable_registers

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.cpu = cpu = self.cpu
        m.submodules.priority_encoder = encoder = PriorityEncoder(self.devices)
        for device in self.devices:
            m.submodules[device.module_name] = device
        access, ram, bus = cpu.memory, self.ram, self.device_bus

        connect(m, encoder.interrupt, cpu.interrupt)
        m.d.comb += [
            cpu.pause.eq(self.pause | ~self.running),
            ram.enable.eq(access.enable),
            ram.write.eq(access.write),
            ram.address.eq(access.address),
            ram.write_data.eq(access.write_data),
            access.read_data.eq(ram.read_data),
            access.ready.eq(ram.ready),
            self.access.valid.eq(ram.ready),
            self.access.write.eq(access.write),
            self.access.address.eq(access.address),
        ]
        if self.added_devices:
            m.d.comb += bus.retiring.eq(self.retire.valid & ~self.retire.interrupt)
        self._add_address_decoder(m)
        return m

    def _add_address_decoder(self, m: Module) -> None:
        """The book's address control logic, and INMUX."""
        access, ram = self.cpu.memory, self.ram
        registers = [
            (d, register) for d in self.devices for register in d.device_registers.values()
        ]
        low_matches = [
            register.matches(access.address)
            for _, register in registers
            if register.addresses.start < isa.DEVICE_SPACE
        ]
        is_in_range = Cat(access.address >= isa.DEVICE_SPACE, *low_matches).any()
        m.d.comb += self.device_space.eq(access.enable & is_in_range)
        with m.If(self.device_space):
            for device, register in registers:
                with m.If(register.matches(access.address)):
                    m.d.comb += [
                        register.select.eq(1),
                        register.load.eq(ram.ready & ~access.write),
                        register.store.eq(ram.ready & access.write),
                        access.read_data.eq(device.read_data),
                        ram.enable.eq(~device.busy),
                        ram.write.eq(0),
                    ]
