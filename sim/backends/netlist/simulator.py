"""Holds a design's state in WebAssembly memory, and compiles its clock function lazily."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate, batched, pairwise, starmap
from typing import Any

from lc3hw.sim.backends import wasm
from lc3hw.sim.backends.netlist.circuit import ONE, Bits, create_constant
from lc3hw.sim.backends.netlist.emit import FunctionEmitter
from lc3hw.sim.backends.netlist.expressions import SLOT_BYTES, NetlistLayout
from lc3hw.sim.backends.netlist.netlist import Netlist, StateElement
from lc3hw.sim.backends.netlist.specialise import ClockEdge, ProbeLogic, specialise_states
from lc3hw.sim.backends.simulator import (
    MAX_SAMPLE_BYTES,
    Design,
    MemoryWord,
    Probe,
    SimulationResult,
    get_array_typecode,
)
lazy from lc3hw.sim.backends.netlist.amaranth_reader import AmaranthNetlist


class CompiledSimulator:
    cycles_per_batch = 5_000_000

    def __init__(self, design: Design) -> None:
        self._design = design
        inputs: list[Any] = [design.signals[name] for name in design.inputs]
        netlist = design.top
        if not isinstance(netlist, Netlist):
            netlist = AmaranthNetlist.elaborate_design(design.top, inputs)
        self._netlist: Netlist = netlist
        self._layout = layout = NetlistLayout(netlist)
        self._size = layout.samples + MAX_SAMPLE_BYTES
        self._host = wasm.Host(self._size)
        #: By the settings and the probes, the function and the addresses of each probe's rows
        self._functions: dict[object, tuple[Callable[..., Any], list[range]]] = {}

        self._slots = self._host.memory[: SLOT_BYTES * len(netlist.state_elements)].cast("Q")
        self._slots[:] = array("Q", [element.init for element in netlist.state_elements])
        self._memories: list[memoryview] = []
        for (start, size), (width, init) in zip(layout.memories, netlist.memories, strict=True):
            typecode = get_array_typecode(width)
            words = self._host.memory[start : start + size * len(init)].cast(typecode)
            words[:] = array(typecode, init)
            self._memories.append(words)

        indices = {element.current: index for index, element in enumerate(netlist.state_elements)}
        self._storage_by_name: dict[str, tuple[memoryview, int]] = {}
        for name, signal in design.signals.items():
            if isinstance(signal, MemoryWord):
                words = self._memories[netlist.get_memory_index(signal.memory)]
                self._storage_by_name[name] = words, signal.address
            elif self._get_bits(name) in indices:
                self._storage_by_name[name] = self._slots, indices[self._get_bits(name)]

    def get_values(self, names: Iterable[str]) -> list[int]:
        return [words[index] for words, index in map(self._storage_by_name.__getitem__, names)]

    def set_values(self, values: Mapping[str, int]) -> None:
        for name, value in values.items():
            words, index = self._storage_by_name[name]
            words[index] = value

    def save(self) -> array[int]:
        return array("Q", self._slots.tobytes())

    def restore(self, saved: array[int]) -> None:
        self._slots[:] = saved

    def get_memory(self, name: str) -> memoryview:
        return self._memories[self._netlist.get_memory_index(self._design.memories[name])]

    def run(self, cycles: int, probes: Sequence[Probe] = ()) -> SimulationResult:
        key = (*self.get_values(self._design.settings), *probes)
        if key not in self._functions:
            logic = list(map(self._translate_probe, probes))
            buffers = self._allocate_buffers(logic)
            module = wasm.compile_module(self._emit_module(logic, buffers))
            self._functions[key] = self._host.instantiate(module)["run"], buffers
        function, buffers = self._functions[key]
        remaining_count, *ends = function(cycles) if probes else [function(cycles)]
        spans = zip(buffers, ends, strict=True)
        samples = [self._host.memory[buffer.start : end].cast("H") for buffer, end in spans]
        return SimulationResult(cycles - remaining_count, samples)

    def _allocate_buffers(self, probes: list[ProbeLogic]) -> list[range]:
        """Divide the sample memory so that each probe has room for as many rows."""
        row_sizes = [2 * len(probe.values) for probe in probes]
        row_count = MAX_SAMPLE_BYTES // max(sum(row_sizes), 1)
        bounds = accumulate((row_count * size for size in row_sizes), initial=self._layout.samples)
        return list(starmap(range, pairwise(bounds)))

    def _get_bits(self, name: str) -> Bits:
        signal, netlist = self._design.signals[name], self._netlist
        if isinstance(signal, MemoryWord):
            address = create_constant(signal.address, signal.address.bit_length())
            return netlist.add_read(netlist.get_memory_index(signal.memory), address)
        return netlist.get_signal_bits(signal)

    def _translate_probe(self, probe: Probe) -> ProbeLogic:
        columns = (sum(map(self._get_bits, names), ()) for names in probe.columns)
        words = [word for bits in columns for word in batched(bits, 16, strict=False)]
        return ProbeLogic(self._get_bits(probe.when) if probe.when else ONE, words)

    def _emit_module(self, samples: list[ProbeLogic], buffers: list[range]) -> str:
        design, netlist = self._design, self._netlist
        known: dict[int, int] = {}
        for name, value in zip(design.settings, self.get_values(design.settings), strict=True):
            wires = self._get_bits(name)
            known.update(zip(wires, create_constant(value, len(wires)), strict=True))
        stop = self._get_bits(design.stop)
        conditions = list(map(self._get_bits, design.unlikely_conditions))
        registers = self._find_live_registers(samples, stop)
        _, state_index = self._storage_by_name[design.state]
        state = registers.pop(state_index)
        edge = ClockEdge(state.next, registers, netlist.writes, conditions)
        logic = specialise_states(netlist.circuit, state.current, known, samples, stop, edge)
        function = FunctionEmitter(
            netlist, self._layout, state_index, logic, buffers
        ).emit_function()
        return f"(module {wasm.format_imports(self._size)}\n{function})"

    def _find_live_registers(self, probes: list[ProbeLogic], stop: Bits) -> dict[int, StateElement]:
        """Return the state elements by index, less the optional registers that nothing reads."""
        netlist = self._netlist
        optional = set(map(netlist.get_signal_bits, self._design.optional_registers))
        roots = [stop, *({element.current for element in netlist.state_elements} - optional)]
        roots += [bits for probe in probes for bits in (probe.when, *probe.values)]
        roots += [bits for port in netlist.writes for bits in port[1:]]
        live_indices = sorted(netlist.find_dependencies(roots))
        return {index: netlist.state_elements[index] for index in live_indices}
