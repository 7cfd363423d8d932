"""A design as the compiled engine and the prover take it. A reader for each language builds one."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from lc3hw.errors import Error
from lc3hw.sim.backends.netlist.circuit import ONE, ZERO, Bits, Circuit, create_constant


class UnsupportedDesignError(Error):
    def __init__(self, feature: str, cell: Any = None) -> None:
        location = getattr(cell, "src_loc", None)
        super().__init__(
            f"the compiled engine does not support {feature}"
            + (f" ({location[0]}:{location[1]})" if location else "")
            + "; use the amaranth engine"
        )


class StateElement(NamedTuple):
    """A register, or an input, whose `next` equals its `current`."""

    init: int
    current: Bits
    next: Bits


class MemoryInit(NamedTuple):
    width: int
    init: tuple[int, ...]


class WritePort(NamedTuple):
    memory: int
    enable: Bits
    address: Bits
    data: Bits


class Netlist:
    """A design with one clock: its registers, its memories, and their next-state logic."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.state_elements: list[StateElement] = []
        self.memories: list[MemoryInit] = []
        self.writes: list[WritePort] = []  #: of two to one word, the later has effect

    def get_signal_bits(self, signal: Any) -> Bits:
        """Return the wires of a signal of the design's language. By default it is those wires."""
        return tuple(signal)

    def get_memory_index(self, memory: Any) -> int:
        """Likewise for the index of a memory."""
        return int(memory)

    def find_nodes(self, roots: Iterable[Bits], *, is_sequential: bool = True) -> set[int]:
        """Return the indices of the nodes that `roots` depend on.

        If `is_sequential`, that includes what they depend on through registers and memories.
        """
        nodes, pending = self.circuit.nodes, list(roots)
        visited: set[int] = set()
        while pending:
            for index in {self.circuit.locate_wire(wire)[0] for wire in pending.pop()} - visited:
                visited.add(index)
                op, _, inputs, number = nodes[index]
                pending += inputs
                if is_sequential and op == "stored":
                    pending.append(self.state_elements[number].next)
                elif is_sequential and op == "read":
                    pending += (
                        b for port in self.writes if port.memory == number for b in port[1:]
                    )
        return visited

    def find_dependencies(self, roots: Iterable[Bits], *, is_sequential: bool = True) -> set[int]:
        """Return the indices of the state elements among `find_nodes(roots)`."""
        indices = self.find_nodes(roots, is_sequential=is_sequential)
        nodes = map(self.circuit.nodes.__getitem__, indices)
        return {node.number for node in nodes if node.op == "stored"}

    def add_read(self, number: int, address: Bits) -> Bits:
        width, init = self.memories[number]
        # The load is made even if the address is out of range, so it must stay near the memory.
        index = address[: max((len(init) - 1).bit_length(), 1)]
        word = self.circuit.add_node("read", width, index, number=number)
        return self.circuit.add_mux(self.add_range_check(address, len(init)), word, ZERO * width)

    def add_range_check(self, address: Bits, depth: int) -> Bits:
        if depth >> len(address):
            return ONE
        return self.circuit.add_binary("lt", address, create_constant(depth, len(address)))
