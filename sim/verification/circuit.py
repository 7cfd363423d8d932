"""Translates a design's netlist, as the compiled engine reads it, into solver terms."""

import operator
from collections.abc import Callable, Sequence

import z3
from amaranth import Elaboratable, Signal, Value
from amaranth.lib.memory import Memory

from lc3hw.sim.backends.netlist.amaranth_reader import AmaranthNetlist
from lc3hw.sim.backends.netlist.circuit import Bits, CircuitNode
from lc3hw.sim.backends.netlist.netlist import Netlist
from lc3hw.sim.verification.solver import Term, create_product

ONE, ZERO = z3.BitVecVal(1, 1), z3.BitVecVal(0, 1)
OPERATIONS: dict[str, Callable[..., Term]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": create_product,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "eq": lambda a, b: z3.If(a == b, ONE, ZERO),
    "lt": lambda a, b: z3.If(z3.ULT(a, b), ONE, ZERO),
    "mux": lambda select, a, b: z3.If(select == 1, a, b),
}


def extract_bits(term: Term, high: int, low: int) -> Term:
    return term if high - low + 1 == term.size() else z3.Extract(high, low, term)


class SymbolicCircuit:
    """Inputs, registers and memory words are variables. `circuit[signal]` is a term over them."""

    def __init__(self, netlist: Netlist) -> None:
        self.netlist = netlist
        self.nodes: dict[int, Term] = {}
        self.variables = [
            z3.BitVec(f"stored {index}", len(element.current))
            for index, element in enumerate(netlist.state_elements)
        ]
        self.memories = [
            [z3.BitVec(f"memory {index} word {address}", width) for address in range(len(init))]
            for index, (width, init) in enumerate(netlist.memories)
        ]

        #: For each register and word: its value in the next cycle, and at power-on.
        self.next: dict[Term, Term] = {}
        self.init: dict[Term, int] = {}

    @classmethod
    def elaborate_design(cls, top: Elaboratable, inputs: Sequence[Signal]) -> SymbolicCircuit:
        circuit = cls(AmaranthNetlist.elaborate_design(top, inputs))
        circuit.translate_next_values(len(inputs))
        return circuit

    def translate_next_values(self, input_count: int) -> None:
        netlist = self.netlist
        pairs = list(zip(self.variables, netlist.state_elements, strict=True))
        for variable, element in pairs[input_count:]:
            self.next[variable], self.init[variable] = self.get_term(element.next), element.init
        for words, memory in zip(self.memories, netlist.memories, strict=True):
            self.next.update(zip(words, words, strict=True))
            self.init.update(zip(words, memory.init, strict=True))
        for memory_index, *port in netlist.writes:
            enable, address, data = map(self.get_term, port)
            for index, word in enumerate(self.memories[memory_index]):
                self.next[word] = z3.If(
                    z3.And(enable == 1, address == index), data, self.next[word]
                )

    def __getitem__(self, signal: object) -> Term:
        return self.get_term(self.netlist.get_signal_bits(Value.cast(signal)))

    def get_memory_words(self, memory: Memory) -> list[Term]:
        return self.memories[self.netlist.get_memory_index(memory)]

    def get_term(self, wires: Bits) -> Term:
        # Each is a node, and the highest and lowest of a run of its adjacent bits.
        runs: list[list[int]] = []
        for number, bit in map(self.netlist.circuit.locate_wire, wires):
            if runs and runs[-1][:2] == [number, bit - 1]:
                runs[-1][1] = bit
            else:
                runs.append([number, bit, bit])
        parts = [
            extract_bits(self.get_node_term(number), high, low)
            for number, high, low in reversed(runs)
        ]
        return z3.Concat(parts) if len(parts) > 1 else parts[0]

    def get_node_term(self, number: int) -> Term:
        if number not in self.nodes:
            self.nodes[number] = self.translate_node(self.netlist.circuit.nodes[number])
        return self.nodes[number]

    def translate_node(self, node: CircuitNode) -> Term:
        if node.op == "constants":
            return z3.Concat(ONE, ZERO)
        if node.op == "stored":
            return self.variables[node.number]
        inputs = [self.get_term(wires) for wires in node.inputs]
        if node.op == "read":
            word, *others = self.memories[node.number]
            for address, other in enumerate(others[: (1 << inputs[0].size()) - 1], 1):
                word = z3.If(inputs[0] == address, other, word)
            return word
        return OPERATIONS[node.op](*inputs)
