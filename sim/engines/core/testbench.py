"""The logic around a core: its reset, a trace record for each step, and the end of a slice.

Its signals have the names that those of the Amaranth design's test bench have.
"""

from collections.abc import Callable

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.sim.backends.netlist.circuit import ONE, ZERO, Bits, create_constant
from lc3hw.sim.backends.netlist.expressions import MAX_WIDTH
from lc3hw.sim.backends.netlist.netlist import WritePort
from lc3hw.sim.backends.verilog.cells import resize_bits
from lc3hw.sim.backends.verilog.declarations import Declarations
from lc3hw.sim.backends.verilog.module import FlatModule
from lc3hw.sim.backends.verilog.state_machine import (
    StateMachine,
    find_state_machines,
    recode_state,
)
from lc3hw.sim.engines.core.core_file import REGISTER_FILE, CoreFile
from lc3hw.sim.engines.core.memory import CoreMemory
from lc3hw.sim.engines.core.ports import CorePorts
from lc3hw.sim.model.engine import BREAK, WATCH
from lc3hw.sim.model.trace_record import MAX_LOGGED_STORES

CORE_PREFIX = "core."  #: of the names of the core's own signals
MAX_LISTED_WORDS = 16  #: an array up to this size has a signal for each word
START_PULSE = 0b1110  #: the start button in the cycles after reset, from bit 0 on
INTERRUPT_WIDTHS = {"request": 1, "priority": 3, "vector": 8}
#: The registers of a `State`, and their widths
VARIABLE_WIDTHS = dict.fromkeys((*REGISTER_FILE, "pc", "saved_ssp", "saved_usp"), 16)
VARIABLE_WIDTHS |= {"cc": 3, "priority": 3, "user": 1, "r7_before_trap": 16, "cc_before_trap": 3}


class Testbench:
    def __init__(self, core: CoreFile, module: FlatModule, declarations: Declarations) -> None:
        self.core = core
        self.ports = ports = CorePorts(core, module, declarations)
        self.netlist = netlist = ports.netlist
        self.circuit = netlist.circuit
        self.signals: dict[str, Bits] = {}
        self.memory = memory = CoreMemory(ports)
        self._drive_inputs()
        netlist.translate_module()
        memory.connect_port()
        self.memories = {"ram": memory.ram}
        self.memories |= {
            n: netlist.add_memory(8, bytes(isa.MEMORY_WORDS)) for n in ("marks", "output")
        }
        self.signals |= {"device_start": memory.device_start, "latency": memory.ready_latency}

        boundary = ports.get_condition("boundary", core.boundary or "0", netlist.high)
        #: Of the registers of a `State`, those that the core file names
        self.named_variables = self._add_variables()
        self._add_step_logic(boundary)
        self._add_store_logic()
        self._add_stop_logic()
        roots = list(self.signals.values())
        netlist.check_defects(roots)
        self.live_indices = netlist.find_dependencies(roots)
        self.state_machine = self._choose_state_machine(boundary)
        self._add_core_signals()
        self.signals["no_state"] = state = self.netlist.add_register(1)
        self.rewrite_logic: Callable[[Bits], Bits] = tuple
        if self.state_machine:
            self.signals["state"] = self.state_machine.register
            state, self.rewrite_logic = recode_state(netlist, self.state_machine)
        self.signals = {name: self.rewrite_logic(bits) for name, bits in self.signals.items()}
        self.signals["state_index"] = state

    def _add_register(self, name: str, width: int) -> Bits:
        self.signals[name] = register = self.netlist.add_register(width)
        return register

    def _add_increment(self, value: Bits, bit: Bits = ONE) -> Bits:
        return self.circuit.add_binary("add", value, resize_bits(bit, len(value)))

    def _drive_inputs(self) -> None:
        core, ports = self.core, self.ports
        reset, pulse = self._add_register("reset", 1), self._add_register("start_pulse", 4)
        if core.reset:
            ports.drive_input("reset", core.reset, 1, reset)
        if core.start_pulse:
            self.netlist.set_next(pulse, pulse[1:] + ZERO)
            ports.drive_input("start_pulse", core.start_pulse, 1, pulse[:1])
        for key, width in INTERRUPT_WIDTHS.items():
            register = self._add_register(f"interrupt.{key}", width)
            if key in core.interrupt:
                ports.drive_input(key, core.interrupt[key], width, register)
        ports.tie_remaining_inputs()

    def _add_variables(self) -> set[str]:
        """A register that is not named has a stand-in, which the core does not change."""
        values: dict[str, Bits] = {}
        for key, text in self.core.registers.items():
            bits = self.ports.get_value(key, text, self.netlist.high, 3 if key == "CC" else 16)
            if key == "PSR":
                fields = {"user": isa.PSR_USER, "priority": isa.PSR_PRIORITY, "cc": isa.PSR_CC}
                values = {name: bits[field.bits] for name, field in fields.items()} | values
            else:
                values[key if key in REGISTER_FILE else key.lower()] = bits
        signals = self.signals
        for name, width in VARIABLE_WIDTHS.items():
            signals[name] = values.get(name) or self.netlist.add_register(width)
        signals["PSR"] = signals["cc"] + ZERO * 5 + signals["priority"] + ZERO * 4 + signals["user"]
        signals |= {name: signals[name.lower()] for name in ("PC", "Saved_SSP", "Saved_USP")}
        return set(values)

    def _add_step_logic(self, boundary: Bits) -> None:
        circuit, netlist, signals = self.circuit, self.netlist, self.signals
        if self.memory.is_waiting != ZERO:  # a first state that waits for memory counts once
            was_waiting = self._add_register("was_waiting", 1)
            netlist.set_next(was_waiting, circuit.add_and(boundary, self.memory.is_waiting))
            boundary = circuit.add_and(boundary, circuit.add_not(was_waiting))
        signals["boundary"] = boundary = circuit.add_and(
            boundary, circuit.add_not(signals["reset"])
        )
        # A run starts on the cycle that the previous one ended on, which was sampled then.
        is_resumed = self._add_register("is_resumed", 1)
        netlist.set_next(is_resumed, ZERO)
        signals["between_steps"] = circuit.add_and(boundary, circuit.add_not(is_resumed))

        is_unmasked = circuit.add_binary("lt", signals["priority"], signals["interrupt.priority"])
        is_interrupt = circuit.add_and(signals["interrupt.request"], is_unmasked)
        is_interrupt = is_interrupt if self.core.interrupt else ZERO
        word = circuit.add_mux(
            is_interrupt, ZERO * 16, netlist.add_read(self.memory.ram, signals["pc"])
        )
        signals["next_word"] = word
        step = {"address": signals["pc"], "word": word, "interrupt": is_interrupt}
        for name, value in step.items():
            netlist.set_next(self._add_register(f"step.{name}", len(value)), value, boundary)
        signals["step.fetched"] = circuit.add_not(signals["step.interrupt"])
        count, cycles = (
            self._add_register("instructions", 32),
            self._add_register("step_cycles", 16),
        )
        netlist.set_next(count, self._add_increment(count, circuit.add_not(is_interrupt)), boundary)
        netlist.set_next(cycles, self._add_increment(circuit.add_mux(boundary, ZERO * 16, cycles)))
        netlist.set_next(cycle := self._add_register("cycle", 32), self._add_increment(cycle))
        if self.core.edition == 2:
            is_trap = circuit.add_binary(
                "eq", word[isa.OPCODE.bits], create_constant(isa.Opcode.TRAP, 4)
            )
            for name in "R7", "cc":
                register = signals[f"{name.lower()}_before_trap"]
                netlist.set_next(register, signals[name], circuit.add_and(boundary, is_trap))

    def _add_store_logic(self) -> None:
        """Consecutive cycles that write to one address are one store, of the last word."""
        circuit, netlist, signals, memory = self.circuit, self.netlist, self.signals, self.memory
        enable, address, data = memory.store
        boundary, enable = (
            signals["boundary"],
            circuit.add_and(enable, circuit.add_not(signals["reset"])),
        )
        signals |= {"store.enable": enable, "store.address": address, "store.data": data}
        memory.add_write_port(enable)
        last_store = self._add_register("last_store", 17)
        netlist.set_next(last_store, circuit.add_mux(enable, address + ONE, ZERO * 17))
        is_repeated = circuit.add_binary("eq", last_store, address + ONE)
        is_new = circuit.add_and(enable, circuit.add_or(boundary, circuit.add_not(is_repeated)))

        count = self._add_register("store_count", 16)
        next_count = self._add_increment(circuit.add_mux(boundary, ZERO * 16, count), is_new)
        netlist.set_next(count, next_count)
        for index in range(MAX_LOGGED_STORES):
            is_logged = circuit.add_and(enable, memory.is_address(next_count, index + 1))
            for name, value in ("address", address), ("data", data):
                register = self._add_register(f"store_{name}_{index}", 16)
                netlist.set_next(register, ZERO * 16, boundary)
                netlist.set_next(register, value, is_logged)

        is_ddr, output_count = (
            memory.is_address(address, isa.DDR),
            self._add_register("output_count", 16),
        )
        is_output = circuit.add_and(is_new, is_ddr)
        netlist.set_next(output_count, self._add_increment(output_count), is_output)
        netlist.writes.append(WritePort(self.memories["output"], is_output, output_count, data[:8]))
        is_served = self._add_register("store.is_served", 1)
        netlist.set_next(is_served, ZERO, enable)
        is_known = circuit.add_or(is_ddr, is_served)
        signals["store.is_request"] = circuit.add_and(
            is_new, memory.is_device_address(address), circuit.add_not(is_known)
        )

    def _add_stop_logic(self) -> None:
        circuit, netlist, signals = self.circuit, self.netlist, self.signals

        def has_mark(address: Bits, mark: int) -> Bits:
            return (netlist.add_read(self.memories["marks"], address)[mark.bit_length() - 1],)

        limit, watched = self._add_register("limit", 32), self._add_register("watched", 17)
        is_watched = circuit.add_and(
            signals["store.enable"], has_mark(signals["store.address"], WATCH)
        )
        netlist.set_next(watched, signals["store.address"] + ONE, is_watched)
        netlist.set_next(limit, ZERO * 32, is_watched)
        is_at_limit = circuit.add_not(circuit.add_binary("lt", signals["instructions"], limit))
        is_last = circuit.add_or(is_at_limit, has_mark(signals["pc"], BREAK))
        signals["is_slice_end"] = circuit.add_and(signals["between_steps"], is_last)
        requests = [signals["store.is_request"], signals["output_count"][-1:]]
        for number, read in enumerate(self.memory.device_reads):
            signals |= {f"read{number}.{name}": bits for name, bits in read._asdict().items()}
            requests.append(circuit.add_and(read.is_request, circuit.add_not(signals["reset"])))
            if self.core.memory.read_enable:  # so the address of the next instruction is not stale
                netlist.set_next(read.served_address, ZERO * 16, signals["boundary"])
        signals["stop"] = circuit.add_or(signals["is_slice_end"], *requests)

    def _choose_state_machine(self, boundary: Bits) -> StateMachine | None:
        netlist, core = self.netlist, self.core
        indices = self.live_indices
        for bits in (self.signals[name] for name in self.named_variables):
            indices = indices - netlist.find_dependencies([bits], is_sequential=False)
        if core.state:
            boundary = self.ports.get_value("state", core.state, netlist.high)
        boundary_indices = netlist.find_dependencies([boundary], is_sequential=False)
        machines = [
            m
            for m in find_state_machines(netlist, self.ports.declarations, indices)
            if m.register != self.signals["reset"]
        ]
        likeliest = [
            m for m in machines if netlist.get_element_index(m.register) in boundary_indices
        ]
        if core.state and not likeliest:
            raise Error(
                f"{core.path}: `state`: `{core.state}` must be a register that has at most 7 bits "
                "or is only assigned constants"
            )
        return next(iter(likeliest + machines), None)

    def _add_core_signals(self) -> None:
        netlist, module = self.netlist, self.ports.module
        values = {name: netlist.high.get_bits(s.nets) for name, s in module.signals.items()}
        for name, cell in module.arrays.items():
            first, size = cell.get_parameter("OFFSET"), cell.get_parameter("SIZE")
            is_listed = size <= MAX_LISTED_WORDS and cell.get_parameter("WIDTH") <= MAX_WIDTH
            for index in (
                range(first, first + size)
                if is_listed and cell not in netlist.external_arrays
                else ()
            ):
                address = create_constant(index, cell.get_parameter("ABITS"))
                values[f"{name}[{index}]"] = netlist.read_array(cell, address, netlist.high)
        defective_nodes = netlist.find_defective_nodes()
        for name, bits in values.items():
            if bits and defective_nodes.isdisjoint(self.circuit.locate_wire(w)[0] for w in bits):
                is_wide = len(bits) > MAX_WIDTH
                for low in range(0, len(bits), 16) if is_wide else [0]:
                    suffix = f"[{min(low + 16, len(bits)) - 1}:{low}]" * is_wide
                    self.signals[CORE_PREFIX + name + suffix] = (
                        bits[low : low + 16] if is_wide else bits
                    )
