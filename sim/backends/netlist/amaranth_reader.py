"""Turns Amaranth's elaborated netlist, which is a private API, into a `Circuit`."""

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import Any, Self

from amaranth import ClockDomain, Fragment, Module, Signal
from amaranth.hdl import _ir, _nir

from lc3hw.sim.backends.netlist.circuit import ZERO, Bits, Circuit, create_constant
from lc3hw.sim.backends.netlist.netlist import (
    MemoryInit,
    Netlist,
    StateElement,
    UnsupportedDesignError,
    WritePort,
)
from lc3hw.sim.backends.netlist.operators import add_comparison, add_shift_right, add_unary

BINARY = {"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor", "==": "eq"}
REGISTERS = _nir.FlipFlop | _nir.SyncReadPort


class AmaranthNetlist(Netlist):
    """Its state elements are the inputs, then the registers."""

    @classmethod
    def elaborate_design(cls, top: Any, inputs: Sequence[Signal] = ()) -> Self:
        """Return the netlist of `top`. `inputs` are the signals that nothing in it drives."""
        wrapper = Module()
        wrapper.domains.sync = domain = ClockDomain(reset_less=True)
        wrapper.submodules.top = top
        netlist = cls(Fragment.get(wrapper, None), domain.clk, inputs)
        netlist._translate_state_elements(inputs)
        netlist._translate_remaining_cells()
        return netlist

    def __init__(self, fragment: Any, clock: Signal, inputs: Sequence[Signal]) -> None:
        super().__init__(Circuit())
        self._nir: Any = _ir.build_netlist(fragment, ports=[clock, *inputs])
        self._clock = self._nir.signals[clock][0]
        self._cells: dict[int, Bits | None] = {}

        cells = dict(enumerate(self._nir.cells))
        memories = {index: cell for index, cell in cells.items() if isinstance(cell, _nir.Memory)}
        self._memory_numbers = {cell_index: index for index, cell_index in enumerate(memories)}
        self.memories = [MemoryInit(cell.width, cell.init) for cell in memories.values()]
        self._memory_data = [id(memory._data) for memory in _iterate_memories(fragment)]
        self._stored_wires: dict[int, int] = {}

    def _translate_state_elements(self, inputs: Iterable[Signal]) -> None:
        sources: list[Any] = [(signal.init, self._nir.signals[signal], None) for signal in inputs]
        for index, cell in enumerate(self._nir.cells):
            if isinstance(cell, REGISTERS):
                self._check_clock(cell)
                sources.append((getattr(cell, "init", 0), sorted(cell.output_nets(index)), cell))
        # Create all their wires first, because logic loops back through them.
        for index, (_, nets, _) in enumerate(sources):
            wires = self.circuit.add_node("stored", len(nets), number=index)
            self._stored_wires.update(zip(nets, wires, strict=True))
        for init, nets, cell in sources:
            current = self._get_bits(nets)
            next_value = self._translate_next_value(cell, current)
            self.state_elements.append(StateElement(init % (1 << len(nets)), current, next_value))

    def _translate_remaining_cells(self) -> None:
        """Translate the write ports, and unused cells too, so that unsupported ones raise."""
        for index, cell in enumerate(self._nir.cells[1:], 1):
            if isinstance(cell, _nir.SyncWritePort):
                self.writes.append(self._translate_write_port(cell))
            elif not isinstance(cell, REGISTERS | _nir.Memory):
                self._get_cell_bits(index)

    def get_signal_bits(self, signal: Signal) -> Bits:
        if signal not in self._nir.signals:  # nothing drives or reads it
            return create_constant(signal.init, len(signal))
        return self._get_bits(self._nir.signals[signal])

    def get_memory_index(self, memory: Any) -> int:
        return self._memory_data.index(id(memory.data))

    def _check_clock(self, cell: Any) -> None:
        if cell.clk != self._clock or cell.clk_edge != "pos" or getattr(cell, "arst", 0) != 0:
            raise UnsupportedDesignError("a second clock or an asynchronous reset", cell)

    def _translate_next_value(self, cell: Any, current: Bits) -> Bits:
        """Return the value of an input (no `cell`), flip-flop or read port after the edge."""
        if not isinstance(cell, _nir.SyncReadPort):
            return self._get_bits(cell.data) if cell else current
        circuit, address = self.circuit, self._get_bits(cell.addr)
        word = self.add_read(self._memory_numbers[cell.memory], address)
        for port in (self._nir.cells[cell_index] for cell_index in cell.transparent_for):
            is_same_address = circuit.add_binary("eq", self._get_bits(port.addr), address)
            word = circuit.add_mux(
                circuit.add_binary("and", self._get_bits(port.en[:1]), is_same_address),
                self._get_bits(port.data),
                word,
            )
        return circuit.add_mux(self._get_bits([cell.en]), word, current)

    def _translate_write_port(self, cell: Any) -> WritePort:
        self._check_clock(cell)
        if len(set(cell.en)) > 1:
            raise UnsupportedDesignError("writing part of a memory word", cell)
        number, address = self._memory_numbers[cell.memory], self._get_bits(cell.addr)
        is_in_range = self.add_range_check(address, len(self.memories[number].init))
        enable = self.circuit.add_binary("and", self._get_bits(cell.en[:1]), is_in_range)
        return WritePort(number, enable, address, self._get_bits(cell.data))

    def _get_bits(self, nets: Iterable[Any]) -> Bits:
        return tuple(
            int(net)
            if net.is_const
            else self._stored_wires.get(net) or self._get_cell_bits(net.cell)[net.bit]
            for net in nets
        )

    def _get_cell_bits(self, cell_index: int) -> Bits:
        if cell_index not in self._cells:
            self._cells[cell_index] = None
            self._cells[cell_index] = self._translate_cell(self._nir.cells[cell_index])
        bits = self._cells[cell_index]
        if bits is None:
            raise UnsupportedDesignError(
                "a signal that depends on its own other bits", self._nir.cells[cell_index]
            )
        return bits

    def _translate_cell(self, cell: Any) -> Bits:
        circuit, bits = self.circuit, self._get_bits
        match cell:
            case _nir.Operator():
                return self._translate_operator(cell, *map(bits, cell.inputs))
            case _nir.Matches():
                value = bits(cell.value)
                matches = (self._add_pattern_match(value, pattern) for pattern in cell.patterns)
                return reduce(partial(circuit.add_binary, "or"), matches, ZERO)
            case _nir.PriorityMatch():
                cases: Bits = ()
                is_unmatched = bits([cell.en])
                for case in bits(cell.inputs):
                    cases += circuit.add_binary("and", is_unmatched, (case,))
                    is_unmatched = circuit.add_binary("and", is_unmatched, circuit.add_not((case,)))
                return cases
            case _nir.AssignmentList():
                value = bits(cell.default)
                for assignment in cell.assignments:
                    start, new = assignment.start, bits(assignment.value)
                    old = value[start : start + len(new)]
                    new = circuit.add_mux(bits([assignment.cond]), new[: len(old)], old)
                    value = value[:start] + new + value[start + len(old) :]
                return value
            case _nir.Part():
                value = bits(cell.value)
                fill = value[-1:] if cell.value_signed else ZERO
                value += fill * cell.width
                shifted = add_shift_right(circuit, value, bits(cell.offset), fill, cell.stride)
                return shifted[: cell.width]
            case _nir.AsyncReadPort():
                return self.add_read(self._memory_numbers[cell.memory], bits(cell.addr))
            case _nir.Top():
                raise UnsupportedDesignError("the clock used as data")
        raise UnsupportedDesignError(f"{type(cell).__name__} cells", cell)

    def _add_pattern_match(self, value: Bits, pattern: str) -> Bits:
        significant_bits = [
            pair for pair in zip(value, reversed(pattern), strict=True) if pair[1] != "-"
        ]
        expected = tuple(int(digit) for _, digit in significant_bits)
        return self.circuit.add_binary("eq", tuple(wire for wire, _ in significant_bits), expected)

    def _translate_operator(self, cell: Any, *inputs: Bits) -> Bits:
        circuit = self.circuit
        match cell.operator, inputs:
            case op, [a]:
                return add_unary(circuit, op, a)
            case "m", [select, a, b]:
                return circuit.add_mux(select, a, b)
            case "!=", [a, b]:
                return circuit.add_not(circuit.add_binary("eq", a, b))
            case "<<", [a, b]:
                return add_shift_right(circuit, a[::-1], b, ZERO)[::-1]
            case "u>>" | "s>>" as op, [a, b]:
                return add_shift_right(circuit, a, b, a[-1:] if op == "s>>" else ZERO)
            case op, [a, b] if op in BINARY:
                return circuit.add_binary(BINARY[op], a, b)
            case op, [a, b] if op[1:] in ("<", ">", "<=", ">="):
                return add_comparison(circuit, op[1:], a, b, is_signed=op[0] == "s")
        raise UnsupportedDesignError(f"the operator {cell.operator.lstrip('us')}", cell)


def _iterate_memories(fragment: Any) -> Iterable[Any]:
    """Yield the memory instances in the order of their netlist cells."""
    if hasattr(fragment, "_data"):
        yield fragment
    for child, *_ in fragment.subfragments:
        yield from _iterate_memories(child)
