"""Turns a flat module into a `Netlist`.

Logic that cannot be simulated becomes a *defect*: a placeholder register with a diagnostic. It is
an error only if something that matters depends on it, so an unused display driver may have any.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from lc3hw.diagnostics import Diagnostic
from lc3hw.sim.backends.netlist.circuit import ONE, ZERO, Bits, create_constant
from lc3hw.sim.backends.netlist.expressions import MAX_WIDTH
from lc3hw.sim.backends.netlist.netlist import MemoryInit, Netlist, StateElement, WritePort
from lc3hw.sim.backends.verilog.cells import (
    BUFFERS,
    UnsupportedCellError,
    WideCircuit,
    resize_bits,
    split_bits,
    split_cell,
    translate_cell,
)
from lc3hw.sim.backends.verilog.module import UNDEFINED, Cell, FlatModule, Nets, parse_constant
from lc3hw.sim.backends.verilog.sources import SourceError

FLIP_FLOPS = ("$dff", "$dffe", "$adff", "$adffe", "$aldff", "$aldffe", "$dffsr", "$dffsre")
LATCHES = ("$dlatch", "$adlatch")
MAX_FOLDED_ROM_WORDS = 256  #: a ROM up to this size becomes logic, which folds in each state
MAX_ARRAY_WORDS = 1 << 18
RECURSION_LIMIT = 50_000  #: translation and compilation recurse along the longest path
LATCH_HELP = (
    "assign it on every path, with a default at the top of the block or a `default` case; "
    "`allow_latches = true` simulates latches"
)
CLOCK_HELP = "clock every register with `clock`, and make the other signal an enable"


class Clocking(NamedTuple):
    clock: str
    reset: str | None = None
    reset_level: int = 1
    allows_latches: bool = False


class ExternalArray(NamedTuple):
    """Stands in for an array. Both take addresses that count from its first word."""

    read: Callable[[Bits], Bits]
    write: Callable[[Bits, Bits, Bits], None]  #: takes the enable, the address and the data


class CombinationalLoop(Exception):
    def __init__(self, cells: list[Cell]) -> None:
        self.cells = cells


class Phase:
    """The values of the nets while the clock is high, or after its falling edge."""

    def __init__(self, netlist: VerilogNetlist, is_low: bool) -> None:
        self.netlist, self.is_low = netlist, is_low
        self._wires = {0: 0, 1: 1, UNDEFINED: 0}
        self._outputs: dict[Cell, Bits] = {}
        self._active_cells: dict[Cell, None] = {}

    def get_bits(self, nets: Nets) -> Bits:
        while True:
            is_outermost = not self._active_cells
            try:
                return tuple(self._wires.get(net) or self._evaluate_net(net) for net in nets)
            except CombinationalLoop as loop:
                if not is_outermost:
                    raise
                self.netlist.break_loop(loop.cells)

    def _evaluate_net(self, net: int) -> int:
        """The drivers of a tri-state bus are combined with OR, since a floating one gives 0."""
        if net not in self._wires:
            drivers = self.netlist.get_drivers(net)
            wires = [(self._evaluate_cell(cell)[index],) for cell, index in drivers]
            if len(drivers) > 1 and len({cell.output for cell, _ in drivers}) == 1:
                word = self.netlist.circuit.add_or(*(self._outputs[cell] for cell, _ in drivers))
                wires = [(word[drivers[0][1]],)]  # one operation for the whole bus
            (self._wires[net],) = self.netlist.circuit.add_or(ZERO, *wires)
        return self._wires[net]

    def _evaluate_cell(self, cell: Cell) -> Bits:
        if cell not in self._outputs:
            if cell in self._active_cells:
                cells = list(self._active_cells)
                raise CombinationalLoop(cells[cells.index(cell) :])
            self._active_cells[cell] = None
            try:
                self._outputs[cell] = self.netlist.translate_output(cell, self)
            finally:
                del self._active_cells[cell]
        return self._outputs[cell]


class VerilogNetlist(Netlist):
    """Drive the inputs and replace any arrays, and then call `translate_module`."""

    circuit: WideCircuit

    def __init__(self, module: FlatModule, clocking: Clocking) -> None:
        super().__init__(WideCircuit())
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
        self.module, self.clocking = module, clocking
        self.external_arrays: dict[Cell, ExternalArray] = {}
        self._defects: dict[int, tuple[str, str, str]] = {}  #: by the index of a placeholder
        self._drivers: dict[int, list[tuple[Cell, int]]] = defaultdict(list)
        self._callbacks: dict[Cell, Callable[[Phase], Bits]] = {}
        self._registers: dict[Cell, Bits] = {}
        self._array_numbers: dict[Cell, int] = {}
        self._array_writes: dict[tuple[Cell, int], WritePort] = {}
        self._reset_inputs: dict[int, int] = {}  #: by output, what `always @(posedge reset)` loads
        #: By the output of a register with an asynchronous reset, the wire that stores it
        self.stored_wires: dict[int, int] = {}
        for cell in module.cells:
            if cell.type == "$mem_v2":
                self._add_read_ports(cell)
            else:
                self._add_driver(cell)
        self._merge_reset_blocks()
        clock_defect = (
            "the clock is used as data",
            module.signals[clocking.clock].location,
            CLOCK_HELP,
        )
        self.drive_input(clocking.clock, lambda _: self._add_defect(1, *clock_defect))

        clocks = [self._get_edge(cell) for cell in module.cells if cell.type in FLIP_FLOPS]
        clocks += [edge for cell in module.arrays.values() for edge in self._get_write_edges(cell)]
        self.high = Phase(self, is_low=False)
        self.low = Phase(self, is_low=True) if "falling" in clocks else self.high

    # What a test bench builds with

    def add_register(self, width: int, init: int = 0) -> Bits:
        """Return a new register, which keeps its value unless `set_next` is called."""
        current = self.circuit.add_node("stored", width, number=len(self.state_elements))
        self.state_elements.append(StateElement(init, current, current))
        return current

    def get_element_index(self, register: Bits) -> int:
        return self.circuit.nodes[self.circuit.locate_wire(register[0])[0]].number

    def set_next(self, register: Bits, value: Bits, enable: Bits = ONE) -> None:
        """If `enable`, load `value` instead of what earlier calls would."""
        index = self.get_element_index(register)
        element = self.state_elements[index]
        value = self.circuit.add_mux(enable, value, element.next)
        self.state_elements[index] = element._replace(next=value)

    def add_memory(self, width: int, init: Iterable[int]) -> int:
        self.memories.append(MemoryInit(width, tuple(init)))
        return len(self.memories) - 1

    def drive_input(self, name: str, get_value: Callable[[Phase], Bits]) -> None:
        nets = self.module.signals[name].nets
        self._add_callback("$input", nets, lambda phase: resize_bits(get_value(phase), len(nets)))

    def read_array(self, cell: Cell, address: Bits, phase: Phase) -> Bits:
        """Return a word of an array. `address` is the index in the Verilog."""
        address = self._subtract_offset(cell, address)
        word = self._read_word(cell, address)
        for port, edge in enumerate(self._get_write_edges(cell) if phase.is_low else ()):
            if edge == "falling":
                word = self._forward_write(self._translate_write(cell, port), address, word)
        return word

    def translate_module(self) -> None:
        """Translate every register, array and named signal."""
        for cell in self.module.cells:
            if cell.type in FLIP_FLOPS + LATCHES and self._is_driver(cell):
                self.low.get_bits(cell.output)
                if cell in self._registers:
                    values = split_bits(self._translate_next_value(cell))
                    for register, value in zip(
                        split_bits(self._registers[cell]), values, strict=True
                    ):
                        self.set_next(register, value)
        for cell in self.module.arrays.values():
            self.low.get_bits(cell.output)
            edges = self._get_write_edges(cell)
            for port in sorted(range(len(edges)), key=lambda port: edges[port] != "falling"):
                write = self._translate_write(cell, port)
                if cell in self.external_arrays:
                    self.external_arrays[cell].write(*write[1:])
                elif cell.get_parameter("WIDTH") <= MAX_WIDTH:
                    self.writes.append(write._replace(memory=self._get_array_number(cell)))
        for signal in self.module.signals.values():
            self.high.get_bits(signal.nets)

    @cached_property
    def register_names(self) -> dict[Bits, list[str]]:
        """By the wires of a register, its names. Those nearest to the top come first."""
        names: dict[Bits, list[str]] = {}
        for name in sorted(self.module.signals, key=lambda name: (name.count("."), name)):
            wires = self.high.get_bits(self.module.signals[name].nets)
            if all(wire in self.stored_wires for wire in wires):
                names.setdefault(tuple(map(self.stored_wires.__getitem__, wires)), []).append(name)
        return names

    def find_defective_nodes(self) -> set[int]:
        """Return the indices of the nodes that depend on a defect within a cycle."""
        indices: set[int] = set()
        for index, (op, _, inputs, number) in enumerate(self.circuit.nodes):
            sources = (self.circuit.locate_wire(wire)[0] for bits in inputs for wire in bits)
            if op == "stored" and number in self._defects or not indices.isdisjoint(sources):
                indices.add(index)
        return indices

    def check_defects(self, roots: Iterable[Bits]) -> None:
        """Raise if `roots` depend on any logic that cannot be simulated."""
        indices = self._defects.keys() & self.find_dependencies(roots)
        create_diagnostic = self.module.sources.create_diagnostic
        errors: set[Diagnostic] = {create_diagnostic(*self._defects[index]) for index in indices}
        if errors:
            raise SourceError(sorted(errors, key=lambda d: (d.file, d.sort_key, d.message)))

    def find_undriven_signals(self) -> list[str]:
        """Return the names of signals that some cell reads and none drives."""
        inputs = {net for cell in self.module.cells for nets in cell.ports.values() for net in nets}
        undriven = {net for net in inputs if net > 1 and not self._drivers.get(net)}
        names = {
            s.nets: self.module.find_signal_name(s.nets[0])
            for s in self.module.signals.values()
            if s.nets and undriven.issuperset(s.nets)
        }
        return sorted(filter(None, names.values()))

    # Drivers

    def _add_driver(self, cell: Cell) -> None:
        for index, net in enumerate(cell.output):
            self._drivers[net].append((cell, index))

    def _remove_driver(self, cell: Cell) -> None:
        for net in cell.output:
            self._drivers[net] = [entry for entry in self._drivers[net] if entry[0] is not cell]

    def _is_driver(self, cell: Cell) -> bool:
        return any(driver is cell for net in cell.output for driver, _ in self._drivers[net])

    def _add_callback(
        self, type: str, nets: Nets, callback: Callable[[Phase], Bits], location: str = ""
    ) -> None:
        cell = Cell(type, {"Y": nets}, {}, location)
        self._callbacks[cell] = callback
        self._add_driver(cell)

    def _add_read_ports(self, cell: Cell) -> None:
        def add_port(address: Nets, data: Nets) -> None:
            def read_word(phase: Phase) -> Bits:
                return self.read_array(cell, phase.get_bits(address), phase)

            self._add_callback("$read", data, read_word, cell.location)

        for port in range(cell.get_parameter("RD_PORTS")):
            add_port(*(_get_port_nets(cell, name, port) for name in ("RD_ADDR", "RD_DATA")))

    def _merge_reset_blocks(self) -> None:
        """Let a block that only the reset triggers share its registers with a clocked block."""
        for cell in self.module.cells:
            is_shared = all(len(self._drivers[net]) > 1 for net in cell.output)
            if cell.type == "$dff" and is_shared and self._get_edge(cell) == "reset":
                self._remove_driver(cell)
                self._reset_inputs.update(zip(cell.output, cell.ports["D"], strict=True))

    def get_drivers(self, net: int) -> list[tuple[Cell, int]]:
        drivers = self._drivers.get(net, [])
        if len(drivers) > 1 and not self._can_float(net, set()):
            location = max(cell.location for cell, _ in drivers)
            message = f"{self._describe_net(net)} has more than one driver"
            help_text = "assign it in one block only; each driver of a tri-state bus needs a z"
            self._drivers[net] = []
            self._add_callback(
                "$defect", (net,), lambda _: self._add_defect(1, message, location, help_text)
            )
        return self._drivers.get(net, [])

    def _can_float(self, net: int, visited: set[int]) -> bool:
        """Whether every driver of `net` can leave it undefined."""
        if net <= 1 or net in visited:
            return net == UNDEFINED
        visited.add(net)

        def can_release(cell: Cell, index: int) -> bool:
            if cell.type not in (*BUFFERS, "$mux", "$pmux", *FLIP_FLOPS, *LATCHES):
                return cell.type in ("$tribuf", "$input")
            inputs = (cell.ports.get(name, ())[index :: len(cell.output)] for name in "ABD")
            return any(self._can_float(source, visited) for source in chain(*inputs))

        return all(can_release(*driver) for driver in self._drivers.get(net, []))

    def break_loop(self, cells: list[Cell]) -> None:
        """Split `cells` into bits, since a carry chain only seems to loop, or else add a defect."""
        splits = {cell: parts for cell in cells if (parts := split_cell(cell))}
        for cell, parts in splits.items():
            self._remove_driver(cell)
            for part in parts:
                self._add_driver(part)
        if not splits:
            names = dict.fromkeys(self.module.find_signal_name(c.output[0]) for c in cells[::-1])
            path = ", ".join(f"`{name}`" for name in names if name) or "this logic"
            cell = next((cell for cell in cells if ".sv:" in cell.location), cells[0])
            location = (
                cell.location if ".sv:" in cell.location else self._locate_net(cell.output[0])
            )
            defect = f"a combinational loop runs through {path}", location, "put a register in it"
            self._remove_driver(cell)
            self._add_callback(
                "$defect", cell.output, lambda _: self._add_defect(len(cell.output), *defect)
            )

    def _add_defect(self, width: int, message: str, location: str, help_text: str = "") -> Bits:
        placeholder = self.add_register(1)
        self._defects[self.get_element_index(placeholder)] = message, location, help_text
        return placeholder * width

    def _describe_net(self, net: int) -> str:
        name = self.module.find_signal_name(net)
        return f"`{name}`" if name else "a signal"

    def _locate_net(self, net: int) -> str:
        name = self.module.find_signal_name(net)
        return self.module.signals[name].location if name else ""

    # Clocks

    def _get_edge(self, cell: Cell, port: int | None = None) -> str | None:
        """Return "rising" or "falling" for the clock, "reset", or None for any other trigger."""
        prefix, index = ("", 0) if port is None else ("WR_", port)
        polarity = cell.get_parameter(f"{prefix}CLK_POLARITY") >> index & 1
        net, is_inverted = trace_net(self._drivers, cell.ports[f"{prefix}CLK"][index])
        clock, reset = (self.module.signals.get(name or "") for name in self.clocking[:2])
        if clock and (net,) == clock.nets:
            return "rising" if polarity != is_inverted else "falling"
        return "reset" if reset and (net,) == reset.nets else None

    def _get_write_edges(self, cell: Cell) -> list[str | None]:
        return [self._get_edge(cell, port) for port in range(cell.get_parameter("WR_PORTS"))]

    def _add_clock_defect(self, width: int, net: int, location: str) -> Bits:
        message = f"{self._describe_net(net)} is used as a second clock"
        return self._add_defect(width, message, location, CLOCK_HELP)

    def _get_reset(self) -> Bits:
        level = self.low.get_bits(self.module.signals[self.clocking.reset or ""].nets)
        return level if self.clocking.reset_level else self.circuit.add_not(level)

    # Cells

    def translate_output(self, cell: Cell, phase: Phase) -> Bits:
        try:
            if cell in self._callbacks:
                return self._callbacks[cell](phase)
            if cell.type in FLIP_FLOPS + LATCHES:
                return self._translate_register(cell, phase)
            return translate_cell(self.circuit, cell, phase.get_bits)
        except UnsupportedCellError as error:
            return self._add_defect(len(cell.output), f"{error} is not supported", cell.location)

    def _translate_register(self, cell: Cell, phase: Phase) -> Bits:
        width, edge = len(cell.output), cell.type in LATCHES or self._get_edge(cell)
        if not edge:
            return self._add_clock_defect(width, cell.ports["CLK"][0], cell.location)
        if cell.type in LATCHES and not self.clocking.allows_latches:
            message = f"{self._describe_net(cell.output[0])} is a latch"
            return self._add_defect(width, message, cell.location, LATCH_HELP)
        if cell not in self._registers:
            self._registers[cell] = ()
            for nets in split_bits(cell.output):
                init = sum(1 << bit for bit, net in enumerate(nets) if net in self.module.high_nets)
                self._registers[cell] += self.add_register(len(nets), init)
        value = self._registers[cell]
        if cell.type in LATCHES or edge == "falling" and phase.is_low:
            value = self._add_load(cell, phase if cell.type in LATCHES else self.high, value)
        output = self._add_asynchronous_inputs(cell, phase, value)
        if value == self._registers[cell]:
            self.stored_wires.update(zip(output, value, strict=True))
        return output

    def _translate_next_value(self, cell: Cell) -> Bits:
        value, phase = self._registers[cell], self.low
        if cell.type in LATCHES or (edge := self._get_edge(cell)) == "falling":
            value = phase.get_bits(cell.output)
        elif edge == "reset":
            value = self.circuit.add_mux(self._get_reset(), phase.get_bits(cell.ports["D"]), value)
        else:
            value = self._add_asynchronous_inputs(cell, phase, self._add_load(cell, phase, value))
        if self._reset_inputs.keys() & cell.output:
            inputs = phase.get_bits(tuple(self._reset_inputs.get(net, net) for net in cell.output))
            value = self.circuit.add_mux(self._get_reset(), inputs, value)
        return value

    def _get_control(self, cell: Cell, name: str, phase: Phase) -> Bits:
        level = phase.get_bits(cell.ports[name])
        return level if cell.get_parameter(f"{name}_POLARITY") else self.circuit.add_not(level)

    def _add_load(self, cell: Cell, phase: Phase, value: Bits) -> Bits:
        enable = self._get_control(cell, "EN", phase) if "EN" in cell.ports else ONE
        return self.circuit.add_mux(enable, phase.get_bits(cell.ports["D"]), value)

    def _add_asynchronous_inputs(self, cell: Cell, phase: Phase, value: Bits) -> Bits:
        circuit = self.circuit
        if "ARST" in cell.ports:
            constant = create_constant(cell.get_parameter("ARST_VALUE"), len(value))
            return circuit.add_mux(self._get_control(cell, "ARST", phase), constant, value)
        if "ALOAD" in cell.ports:
            load = self._get_control(cell, "ALOAD", phase)
            return circuit.add_mux(load, phase.get_bits(cell.ports["AD"]), value)
        if "SET" in cell.ports:
            set_bits, clear_bits = (self._get_control(cell, name, phase) for name in ("SET", "CLR"))
            return circuit.add_and(circuit.add_or(value, set_bits), circuit.add_not(clear_bits))
        return value

    # Arrays

    def _subtract_offset(self, cell: Cell, address: Bits) -> Bits:
        if not (offset := cell.get_parameter("OFFSET")):
            return address
        return self.circuit.add_binary("sub", resize_bits(address, 32), create_constant(offset, 32))

    def _get_array_number(self, cell: Cell) -> int:
        if cell not in self._array_numbers:
            words = _iterate_initial_words(cell)
            self._array_numbers[cell] = self.add_memory(cell.get_parameter("WIDTH"), words)
        return self._array_numbers[cell]

    def _read_word(self, cell: Cell, address: Bits) -> Bits:
        if cell in self.external_arrays:
            return self.external_arrays[cell].read(address)
        width, size = cell.get_parameter("WIDTH"), cell.get_parameter("SIZE")
        if not cell.get_parameter("WR_PORTS"):
            if (names := self.module.sources.missing_names) and not cell.parameters["INIT"].strip(
                "x"
            ):
                message = f"this array is never initialised: cannot find {', '.join(names)}"
                return self._add_defect(
                    width, message, cell.location, "add its directory to `include_directories`"
                )
            if size <= MAX_FOLDED_ROM_WORDS:
                words = [create_constant(word, width) for word in _iterate_initial_words(cell)]
                return self.circuit.add_selection(address, words)
        if width > MAX_WIDTH:
            raise UnsupportedCellError(f"an array of words wider than {MAX_WIDTH} bits")
        return self.add_read(self._get_array_number(cell), address)

    def _translate_write(self, cell: Cell, port: int) -> WritePort:
        """Return a write of a whole word. Its `memory` is not set."""
        if (cell, port) in self._array_writes:
            return self._array_writes[cell, port]
        circuit, edge = self.circuit, self._get_edge(cell, port)
        phase = self.high if edge == "falling" else self.low
        mask, address, data = (
            phase.get_bits(_get_port_nets(cell, name, port))
            for name in ("WR_EN", "WR_ADDR", "WR_DATA")
        )
        address = self._subtract_offset(cell, address)
        enable = circuit.map_leaves(mask, lambda leaf: leaf[:1] if len({*leaf}) == 1 else None)
        if not enable:  # it writes part of a word
            enable, word = circuit.add_is_nonzero(mask), self._read_word(cell, address)
            for earlier_port in range(port):
                word = self._forward_write(self._translate_write(cell, earlier_port), address, word)
            data = circuit.add_bitwise_mux(mask, data, word)
        if not edge:
            enable = self._add_clock_defect(1, cell.ports["WR_CLK"][port], cell.location)
        elif edge == "reset":
            enable = circuit.add_and(enable, self._get_reset())
        enable = circuit.add_and(enable, self.add_range_check(address, cell.get_parameter("SIZE")))
        write = self._array_writes[cell, port] = WritePort(0, enable, address, data)
        return write

    def _forward_write(self, write: WritePort, address: Bits, word: Bits) -> Bits:
        is_same_address = self.circuit.add_binary("eq", write.address, address)
        return self.circuit.add_mux(
            self.circuit.add_and(write.enable, is_same_address), write.data, word
        )


def trace_net(drivers: dict[int, list[tuple[Cell, int]]], net: int) -> tuple[int, bool]:
    """Follow `net` back through buffers and inverters. Return its source, and if it is inverted."""
    is_inverted, visited = False, set()
    while len(drivers.get(net, ())) == 1 and net not in visited:
        visited.add(net)
        ((cell, index),) = drivers[net]
        inputs = cell.ports.get("A", ())
        is_inverter = cell.type == "$not" or cell.type == "$logic_not" and len(inputs) == 1
        if not (is_inverter or cell.type in BUFFERS) or index >= len(inputs):
            break
        net, is_inverted = inputs[index], is_inverted != is_inverter
    return net, is_inverted


def _get_port_nets(cell: Cell, name: str, port: int) -> Nets:
    width = cell.get_parameter("ABITS" if name.endswith("ADDR") else "WIDTH")
    return cell.ports[name][port * width : (port + 1) * width]


def _iterate_initial_words(cell: Cell) -> Iterator[int]:
    width, size = cell.get_parameter("WIDTH"), cell.get_parameter("SIZE")
    if size > MAX_ARRAY_WORDS:
        raise UnsupportedCellError(f"an array of more than {MAX_ARRAY_WORDS:,} words")
    digits = cell.parameters["INIT"].rjust(width * size, "0")
    return (parse_constant(digits[end - width : end]) for end in range(len(digits), 0, -width))
