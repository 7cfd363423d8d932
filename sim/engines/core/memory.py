"""The RAM that a core is given, behind its port or in place of its array, and the way to devices.

The semantics model the devices, so a simulation stops for each access to one. Only the display is
here too, since programs use it so often.
"""

from functools import partial
from typing import NamedTuple

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.sim.backends.netlist.circuit import ONE, ZERO, Bits, create_constant
from lc3hw.sim.backends.netlist.netlist import WritePort
from lc3hw.sim.backends.verilog.cells import resize_bits
from lc3hw.sim.backends.verilog.expressions import describe_unknown_name
from lc3hw.sim.backends.verilog.reader import ExternalArray, Phase
from lc3hw.sim.engines.core.ports import CorePorts

DEFAULT_LATENCY = 1
LATENCY_BITS = 16


class DeviceRead(NamedTuple):
    """A read port's access to devices. An access lasts for as long as the address is unchanged."""

    is_device: Bits
    is_request: Bits
    address: Bits
    served_address: Bits  #: a register: the address of the access that `word` answers, or 0
    word: Bits  #: a register


class Store(NamedTuple):
    enable: Bits
    address: Bits
    data: Bits


class CoreMemory:
    """Create it before the module is translated, and call `connect_port` afterwards."""

    def __init__(self, ports: CorePorts) -> None:
        self.ports, self.spec, self.netlist = ports, ports.core.memory, ports.netlist
        self.circuit = self.netlist.circuit
        self.ram = self.netlist.add_memory(16, bytes(isa.MEMORY_WORDS))
        self.device_start = self.netlist.add_register(16, isa.DEVICE_SPACE)
        self.latency = DEFAULT_LATENCY if self.spec.latency is None else self.spec.latency
        #: A register with the latency of a memory that signals ready
        self.ready_latency = self.netlist.add_register(LATENCY_BITS, self.latency)
        self.device_reads: list[DeviceRead] = []
        self.store = Store(ZERO, ZERO * 16, ZERO * 16)
        self.is_waiting = ZERO  #: an access is in progress, and not ready
        self.addresses = range(isa.MEMORY_WORDS)  #: that the core can tell apart
        self._reads: dict[tuple[Bits, Bits], Bits] = {}
        self._delays: list[tuple[str, list[Bits]]] = []
        self._ready = self.netlist.add_register(1)
        self._last_access = self.netlist.add_register(17)
        for name in self.spec.array:
            self._replace_array(name)
        if self.spec.read_data:
            self._drive_data("read_data", "address")
        if self.spec.instruction_data:
            self._drive_data("instruction_data", "instruction_address")
        if self.spec.ready:
            ports.drive_input("ready", self.spec.ready, 1, self._get_ready)

    def is_device_address(self, address: Bits) -> Bits:
        return self.circuit.add_not(self.circuit.add_binary("lt", address, self.device_start))

    def is_address(self, address: Bits, value: int) -> Bits:
        return self.circuit.add_binary("eq", address, create_constant(value, 16))

    def _add_read(self, address: Bits, enable: Bits) -> Bits:
        """Return the word of RAM or of a device."""
        if (address, enable) not in self._reads:
            circuit, netlist = self.circuit, self.netlist
            served_address, word = netlist.add_register(16), netlist.add_register(16)
            is_device = circuit.add_and(enable, self.is_device_address(address))
            is_served = circuit.add_binary("eq", address, served_address)
            is_dsr, is_ddr = (self.is_address(address, value) for value in (isa.DSR, isa.DDR))
            is_known = circuit.add_or(is_served, is_dsr, is_ddr)
            is_request = circuit.add_and(is_device, circuit.add_not(is_known))
            netlist.set_next(
                served_address, ZERO * 16, circuit.add_not(circuit.add_and(is_device, is_served))
            )
            self.device_reads.append(
                DeviceRead(is_device, is_request, address, served_address, word)
            )
            device_word = circuit.add_mux(is_served, word, ZERO * 15 + is_dsr)
            ram_word = netlist.add_read(self.ram, address)
            self._reads[address, enable] = circuit.add_mux(is_device, device_word, ram_word)
        return self._reads[address, enable]

    def add_write_port(self, enable: Bits) -> None:
        _, address, data = self.store
        enable = self.circuit.add_and(enable, self.circuit.add_not(self.is_device_address(address)))
        self.netlist.writes.append(WritePort(self.ram, enable, address, data))

    # RAM inside the core

    def _replace_array(self, name: str) -> None:
        core, arrays, circuit = self.ports.core, self.ports.module.arrays, self.circuit
        if not (cell := arrays.get(name, arrays.get(name.removeprefix(f"{core.top}.")))):
            raise Error(f"{core.path}: `array`: {describe_unknown_name('array', name, arrays)}")
        if (width := cell.get_parameter("WIDTH")) != 16:
            raise Error(f"{core.path}: `array`: the words of `{name}` have {width} bits, not 16")
        size, first = (
            min(cell.get_parameter("SIZE"), isa.MEMORY_WORDS),
            cell.get_parameter("OFFSET"),
        )
        if not first and core.start >= size:  # the core drops the high bits of its addresses
            first = core.start & -(1 << (size - 1).bit_length())
        self._limit_addresses(first, size)

        def get_address(index: Bits) -> Bits:
            return circuit.add_binary("add", resize_bits(index, 16), create_constant(first, 16))

        def read_word(index: Bits) -> Bits:
            enable = self.ports.get_condition(
                "read_enable", self.spec.read_enable, self.netlist.low
            )
            word = self._add_read(get_address(index), enable)
            return circuit.add_mux(self.netlist.add_range_check(index, size), word, ZERO * 16)

        def write_word(enable: Bits, index: Bits, data: Bits) -> None:
            new = Store(ONE, get_address(index), data)
            if self.store.enable != ZERO:
                new = Store(*map(partial(circuit.add_mux, enable), new, self.store, strict=True))
            self.store = new._replace(enable=circuit.add_or(enable, self.store.enable))

        self.netlist.external_arrays[cell] = ExternalArray(read_word, write_word)

    def _limit_addresses(self, first: int, size: int) -> None:
        self.addresses = range(
            max(first, self.addresses.start), min(first + size, self.addresses.stop)
        )

    # RAM behind a port

    def _drive_data(self, key: str, address_key: str) -> None:
        """A memory that signals ready has one register, and any other a pipeline of `latency`."""
        stage_count = min(self.latency, 1) if self.spec.ready else self.latency
        stages = [self.netlist.add_register(16) for _ in range(stage_count)]
        self._delays.append((address_key, stages))

        def get_data(phase: Phase) -> Bits:
            word = stages[-1] if stages else self._read_port(address_key, phase)
            if self.ports.module.directions.get(getattr(self.spec, key)) != "inout":
                return word
            return self.circuit.add_mux(self._get_read_enable(phase), word, ZERO * 16)

        self.ports.drive_input(key, getattr(self.spec, key), 16, get_data)

    def _get_address(self, phase: Phase, key: str = "address") -> Bits:
        return self.ports.get_address(key, getattr(self.spec, key), phase)

    def _get_enables(self, phase: Phase) -> list[Bits]:
        keys = "read_enable", "write_enable"
        return [self.ports.get_condition(key, getattr(self.spec, key), phase) for key in keys]

    def _get_read_enable(self, phase: Phase) -> Bits:
        read, write = self._get_enables(phase)
        return self.circuit.add_and(read, self.circuit.add_not(write))

    def _read_port(self, address_key: str, phase: Phase) -> Bits:
        address = self._get_address(phase, address_key)
        if address_key != "address":
            return self.netlist.add_read(self.ram, address)
        return self._add_read(address, self._get_read_enable(phase))

    def _is_same_access(self, phase: Phase) -> Bits:
        """Without a read enable, a new address or direction starts a new access."""
        if self.spec.read_enable:
            return ONE
        access = self._get_address(phase) + self._get_enables(phase)[1]
        self.netlist.set_next(self._last_access, access, ONE if phase is self.netlist.low else ZERO)
        return self.circuit.add_binary("eq", access, self._last_access)

    def _get_ready(self, phase: Phase) -> Bits:
        if not self.latency:
            return self.circuit.add_or(*self._get_enables(phase))
        return self.circuit.add_and(self._ready, self._is_same_access(phase))

    def connect_port(self) -> None:
        if not self.spec.address:
            return
        netlist, phase = self.netlist, self.netlist.low
        size = 1 << min(len(self.ports.get_value("address", self.spec.address, phase)), 16)
        self._limit_addresses(self.ports.core.start & -size, size)
        read, write = self._get_enables(phase)
        if self.spec.ready and self.latency:
            is_done = self._add_ready_counter(self.circuit.add_or(read, write))
            read, write = self.circuit.add_and(read, is_done), self.circuit.add_and(write, is_done)
        for key, stages in self._delays:
            word, enable = self._read_port(key, phase), read if key == "address" else ONE
            for stage in stages:
                netlist.set_next(stage, word, enable)
                word, enable = stage, ONE
        data = self.ports.get_value("write_data", self.spec.write_data or "", phase, 16)
        self.store = Store(write, self._get_address(phase), data)

    def _add_ready_counter(self, is_access: Bits) -> Bits:
        """Return whether the access is made at the end of this cycle, to be ready in the next."""
        circuit, netlist = self.circuit, self.netlist
        zero, register = ZERO * LATENCY_BITS, netlist.add_register(LATENCY_BITS)
        self.is_waiting = circuit.add_and(is_access, circuit.add_not(self._get_ready(netlist.low)))
        count = circuit.add_mux(self._is_same_access(netlist.low), register, zero)
        count = circuit.add_binary("add", count, create_constant(1, LATENCY_BITS))
        is_early = circuit.add_binary("lt", count, self.ready_latency)
        is_done = circuit.add_and(self.is_waiting, circuit.add_not(is_early))
        netlist.set_next(
            register, circuit.add_mux(circuit.add_and(self.is_waiting, is_early), count, zero)
        )
        netlist.set_next(self._ready, is_done)
        return is_done
