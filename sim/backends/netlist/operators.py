"""Operators that every netlist reader builds from the nodes of a `Circuit`."""

from functools import partial, reduce

from lc3hw.sim.backends.netlist.circuit import ONE, ZERO, Bits, Circuit
from lc3hw.sim.backends.netlist.netlist import UnsupportedDesignError


def add_unary(circuit: Circuit, op: str, a: Bits) -> Bits:
    match op:
        case "~":
            return circuit.add_not(a)
        case "-":
            return circuit.add_binary("sub", ZERO * len(a), a)
        case "b" | "r|":
            return circuit.add_not(circuit.add_is_zero(a))
        case "r&":
            return circuit.add_binary("eq", a, ONE * len(a))
        case "r^":
            return reduce(partial(circuit.add_binary, "xor"), ((wire,) for wire in a), ZERO)
    raise UnsupportedDesignError(f"the operator {op}")


def add_comparison(circuit: Circuit, op: str, a: Bits, b: Bits, *, is_signed: bool) -> Bits:
    if is_signed:  # inverting the sign bits maps signed order to unsigned order
        a, b = (x[:-1] + circuit.add_not(x[-1:]) for x in (a, b))
    less = circuit.add_binary("lt", *((a, b) if op in ("<", ">=") else (b, a)))
    return circuit.add_not(less) if op.endswith("=") else less


def add_shift_right(
    circuit: Circuit, value: Bits, amount: Bits, fill: Bits, stride: int = 1
) -> Bits:
    for position, wire in enumerate(amount):
        shift_amount = min(stride << position, len(value))
        value = circuit.add_mux((wire,), value[shift_amount:] + fill * shift_amount, value)
    return value
