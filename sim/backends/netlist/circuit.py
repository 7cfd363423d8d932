"""Logic as a graph of word operations, with constant folding as it is built."""

import operator
from collections.abc import Callable, Mapping
from itertools import filterfalse
from typing import NamedTuple

#: Wires, the least significant first. 0 and 1 are the constants; see `Circuit.locate_wire`.
Bits = tuple[int, ...]
ZERO: Bits = (0,)
ONE: Bits = (1,)
NODE_SHIFT = 16

ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
}


class CircuitNode(NamedTuple):
    """`op` is one of these, all unsigned:

    - add, sub, mul, and, or, xor: two inputs as wide as the result
    - eq, lt: two inputs of one width, and a 1-bit result
    - mux: a select bit, the result if it is 1, and the result if it is 0
    - read: the word of the memory with that `number`, at an address
    - stored: the register or input with that `number`
    """

    op: str
    width: int
    inputs: tuple[Bits, ...] = ()
    number: int = 0


def create_constant(value: int, width: int) -> Bits:
    return tuple(value >> bit & 1 for bit in range(width))


def is_constant(bits: Bits) -> bool:
    return max(bits, default=0) <= 1


def get_min_value(bits: Bits) -> int:
    """Return the value with each unknown bit at 0, which for a constant is its value."""
    return sum(1 << position for position, bit in enumerate(bits) if bit == 1)


def get_max_value(bits: Bits) -> int:
    return sum(1 << position for position, bit in enumerate(bits) if bit)


class Circuit:
    """Holds the nodes. Adding the same operation twice returns the same wires."""

    def __init__(self) -> None:
        self.nodes = [CircuitNode("constants", 2)]
        self._outputs: dict[CircuitNode, Bits] = {}

    @staticmethod
    def locate_wire(wire: int) -> tuple[int, int]:
        """Return the index of the node that drives `wire`, and the bit of that node's result."""
        return divmod(wire, 1 << NODE_SHIFT)

    def add_node(self, op: str, width: int, *inputs: Bits, number: int = 0) -> Bits:
        node = CircuitNode(op, width, inputs, number)
        if node not in self._outputs:
            first = len(self.nodes) << NODE_SHIFT
            self.nodes.append(node)
            self._outputs[node] = tuple(range(first, first + width))
        return self._outputs[node]

    def add_binary(self, op: str, a: Bits, b: Bits) -> Bits:
        if op == "eq":
            return self._add_equality(a, b)
        if op == "lt":
            if get_max_value(a) < get_min_value(b) or get_min_value(a) >= get_max_value(b):
                return ONE if get_max_value(a) < get_min_value(b) else ZERO
            return self.add_node(op, 1, a, b)
        if op in ARITHMETIC:
            if is_constant(a + b):
                return create_constant(ARITHMETIC[op](get_min_value(a), get_min_value(b)), len(a))
            return a if op != "mul" and not any(b) else self.add_node(op, len(a), a, b)
        wires = tuple(_fold_gate(op, x, y) for x, y in zip(a, b, strict=True))
        return self.add_node(op, len(a), a, b) if NOT_FOLDED in wires else wires

    def _add_equality(self, a: Bits, b: Bits) -> Bits:
        if a == b:
            return ONE
        if any(x + y == 1 for x, y in zip(a, b, strict=True)):
            return ZERO
        return a if b == ONE else self.add_node("eq", 1, a, b)

    def add_mux(self, select: Bits, if_one: Bits, if_zero: Bits) -> Bits:
        if select == ONE or if_one == if_zero:
            return if_one
        if select == ZERO:
            return if_zero
        if if_zero == ZERO:
            return self.add_binary("and", select, if_one)
        if if_one == ONE:
            return self.add_binary("or", select, if_zero)
        return self.add_node("mux", len(if_one), select, if_one, if_zero)

    def add_not(self, bits: Bits) -> Bits:
        return self.add_binary("xor", bits, ONE * len(bits))

    def add_is_zero(self, bits: Bits) -> Bits:
        return self.add_binary("eq", bits, ZERO * len(bits))

    def create_simplifier(self, known: Mapping[int, int]) -> Callable[[Bits], Bits]:
        """Return a function that constant-folds any bits, given the wire values in `known`."""
        results = {0: 0, 1: 1, **known}  # by wire

        def simplify(bits: Bits) -> Bits:
            for wire in filterfalse(results.__contains__, bits):
                number, bit = self.locate_wire(wire)
                rebuilt = self._rebuild_node(self.nodes[number], simplify)
                wires = range(wire - bit, wire - bit + len(rebuilt))
                results.update(
                    zip(wires, map(known.get, rebuilt, rebuilt, strict=True), strict=True)
                )
                if not known.keys().isdisjoint(wires):
                    results.update(known)
            return tuple(map(results.__getitem__, bits))

        return simplify

    def _rebuild_node(self, node: CircuitNode, simplify: Callable[[Bits], Bits]) -> Bits:
        if node.op == "mux":
            select = simplify(node.inputs[0])
            if is_constant(select):
                return simplify(node.inputs[1 if select == ONE else 2])
            return self.add_mux(select, simplify(node.inputs[1]), simplify(node.inputs[2]))
        inputs = [simplify(bits) for bits in node.inputs]
        if node.op in ("read", "stored"):
            return self.add_node(node.op, node.width, *inputs, number=node.number)
        return self.add_binary(node.op, *inputs)


NOT_FOLDED = -1


def _fold_gate(op: str, x: int, y: int) -> int:
    """Return the wire that equals `x op y`, or NOT_FOLDED if that needs a gate."""
    x, y = min(x, y), max(x, y)
    if x == 0:
        return 0 if op == "and" else y
    if x == y:
        return 0 if op == "xor" else x
    if x == 1 and op != "xor":
        return y if op == "and" else 1
    return NOT_FOLDED
