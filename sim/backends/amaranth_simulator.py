"""Amaranth's own simulator on the flattened design, driven a clock edge at a time.

A testbench takes most of a second to fill 64K words, and longer to read a cycle's signals than
the simulator takes to evaluate them. So this reads and writes the simulator's value slots, which
are private to Amaranth, and leaves all evaluation to it.
"""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

from amaranth import Cat, Shape, Signal, Value, sim
from amaranth.sim._pyrtl import _PythonEmitter, _RHSValueCompiler

from lc3hw.sim.backends.flattening import FlatDesign
from lc3hw.sim.backends.simulator import (
    Design,
    MemoryWord,
    Probe,
    SimulationResult,
    get_array_typecode,
)


class Reader(NamedTuple):
    read_values: Callable[[], list[int]]
    reads_optional_registers: bool


class AmaranthSimulator:
    cycles_per_batch = 750

    def __init__(self, design: Design) -> None:
        self._signals = design.signals
        self._flat = flat = FlatDesign(design)
        self._engine: Any = sim.Simulator(flat.fragment)._engine
        self._state = state = self._engine.state
        self._memories = {name: self._get_slot(memory) for name, memory in design.memories.items()}
        self._slots_by_name = {
            name: (self._get_slot(signal.memory), signal.address)
            if isinstance(signal, MemoryWord)
            else (self._get_slot(signal), None)
            for name, signal in design.signals.items()
        }
        clocks = [flat.clock, flat.optional_clock, *(clock for clock, _ in flat.gated_clocks)]
        self._clocks = list(map(self._get_slot, clocks))
        enables = [enable for _, enable in flat.gated_clocks]
        self._controls = self._compile_reader([*self._get_words((design.stop,)), *enables])
        self._get_reader = cache(
            lambda *columns: self._compile_reader([w for c in columns for w in self._get_words(c)])
        )
        slots = [state.slots[index] for index in state.signals.values()]
        self._register_slots = [
            slot for slot in slots if not slot.is_comb and slot not in self._clocks
        ]
        for slot in self._memories.values():
            slot.data = array(get_array_typecode(Shape.cast(slot.shape).width), slot.data)

    def _get_slot(self, target: Any) -> Any:
        """Return the simulator's storage for a `Signal` or a `Memory`."""
        if isinstance(target, Signal):
            return self._state.slots[self._state.get_signal(target)]
        return self._state.slots[self._state.get_memory(target.data)]

    def _get_words(self, names: Sequence[str]) -> list[Value | MemoryWord]:
        """Return the 16-bit words of a probe's column."""
        signals = [self._signals[name] for name in names]
        if isinstance(signals[0], MemoryWord):
            return [signals[0]]
        value: Any = self._flat.inline(Cat(signals))
        if len(value) <= 16:
            return [value]
        return [value[start : start + 16] for start in range(0, len(value), 16)]

    def _compile_reader(self, values: Sequence[Value | MemoryWord]) -> Reader:
        """Compile `values` as the simulator compiles the right-hand side of an assignment."""
        emitter = _PythonEmitter()
        compiler = _RHSValueCompiler(self._state, emitter, mode="curr")
        emitter.append("def read_values():")
        with emitter.indent():
            items = [
                f"slots[{self._state.get_memory(value.memory.data)}].data[{value.address}]"
                if isinstance(value, MemoryWord)
                else compiler.sign(value)
                for value in values
            ]
            emitter.append(f"return [{', '.join(items)}]")
        namespace: dict[str, Any] = {"slots": self._state.slots, **compiler.helpers}
        exec(emitter.flush(), namespace)
        expressions = [value for value in values if isinstance(value, Value)]
        return Reader(namespace["read_values"], self._flat.reads_optional_registers(expressions))

    def get_values(self, names: Iterable[str]) -> list[int]:
        return [
            slot.next if address is None else slot.data[address]
            for slot, address in map(self._slots_by_name.__getitem__, names)
        ]

    def set_values(self, values: Mapping[str, int]) -> None:
        for name, value in values.items():
            slot, address = self._slots_by_name[name]
            if address is None:
                slot.curr = slot.next = value
            else:
                slot.data[address] = value

    def save(self) -> list[int]:
        return [slot.next for slot in self._register_slots]

    def restore(self, saved: list[int]) -> None:
        for slot, value in zip(self._register_slots, saved, strict=True):
            slot.curr = slot.next = value

    def get_memory(self, name: str) -> memoryview:
        return memoryview(self._memories[name].data)

    def _settle_logic(self) -> None:
        """Re-evaluate every signal, discarding a clock edge that Ctrl-C interrupted."""
        for slot in self._state.pending:
            if hasattr(slot, "write_queue"):
                slot.write_queue.clear()
            else:
                slot.next = slot.curr
        self._state.pending.clear()
        for clock in self._clocks:
            clock.curr = clock.next = 0
        for process in self._engine._processes:
            process.reset()
        self._engine.step_design()

    def run(self, cycles: int, probes: Sequence[Probe] = ()) -> SimulationResult:
        self._settle_logic()
        samples = [array("H") for _ in probes]
        samplers, readers = [], [self._controls]
        for rows, probe in zip(samples, probes, strict=True):
            row = self._get_reader(*probe.columns)
            condition = self._get_reader(*[(probe.when,)] if probe.when else ())
            samplers.append((rows, condition.read_values, row.read_values))
            readers += [row, condition]
        updates_optional = any(reader.reads_optional_registers for reader in readers)
        read_controls, step = self._controls.read_values, self._engine.step_design
        cycle_count = 0
        while True:
            for rows, read_condition, read_row in samplers:
                if all(read_condition()):
                    rows.fromlist(read_row())
            stop, *enables = read_controls()
            if stop or cycle_count == cycles:
                return SimulationResult(cycle_count, [memoryview(rows) for rows in samples])
            clocks = list(compress(self._clocks, (True, updates_optional, *enables)))
            for clock in clocks:
                clock.update(1)
            step()
            for clock in clocks:
                clock.curr = clock.next = 0  # nothing happens on the falling edge
            cycle_count += 1
