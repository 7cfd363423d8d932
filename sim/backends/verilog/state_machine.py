"""Chooses the register on whose values the compiled engine specialises a design."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from lc3hw.sim.backends.netlist.circuit import Bits, create_constant, get_min_value, is_constant
from lc3hw.sim.backends.netlist.netlist import WritePort
from lc3hw.sim.backends.verilog.declarations import Declarations
from lc3hw.sim.backends.verilog.reader import VerilogNetlist

MAX_STATE_BITS = 7
MIN_STATE_COUNT = 3
STATE_NAME = re.compile(r"state|fsm|upc|stage|phase|^(cs|ps)$", re.I)


class StateMachine(NamedTuple):
    name: str
    register: Bits
    values: list[int]  #: that it is assigned, or else that the sources declare for it
    is_complete: bool  #: whether it can have no other value


def find_state_machines(
    netlist: VerilogNetlist, declarations: Declarations, indices: Iterable[int]
) -> list[StateMachine]:
    """Return the state elements among `indices` that may be a state register, likeliest first."""
    names = {
        register: max(aliases, key=_is_state_name)
        for register, aliases in netlist.register_names.items()
    }
    registers = (netlist.state_elements[index].current for index in sorted(indices))
    machines = []
    for register in filter(names.__contains__, registers):
        name, values = names[register], _find_values(netlist, register)
        declared = (
            declarations.find_state_names(name) if not values and _is_state_name(name) else {}
        )
        declared_values = [value for value in declared if not value >> len(register)]
        values_or_guess = values or declared_values[: (1 << MAX_STATE_BITS) - 1]
        machines.append(StateMachine(name, register, values_or_guess, bool(values)))
    return sorted(
        (m for m in machines if m.values or len(m.register) <= MAX_STATE_BITS),
        key=lambda m: (_is_state_name(m.name), len(m.values), len(m.register)),
        reverse=True,
    )


def _is_state_name(name: str) -> bool:
    leaf = name.rpartition(".")[2]
    return bool(STATE_NAME.search(leaf)) and not re.search("next|nxt|ret|prev|last", leaf, re.I)


def _find_values(netlist: VerilogNetlist, register: Bits) -> list[int]:
    init, _, next_value = netlist.state_elements[netlist.get_element_index(register)]
    values = {init}

    def collect_leaf(leaf: Bits) -> Bits | None:
        values.add(get_min_value(leaf) if is_constant(leaf) else init)
        return leaf if is_constant(leaf) or leaf == register else None

    is_enumerable = netlist.circuit.map_leaves(next_value, collect_leaf)
    return (
        sorted(values)
        if is_enumerable and MIN_STATE_COUNT <= len(values) <= 1 << MAX_STATE_BITS
        else []
    )


def recode_state(
    netlist: VerilogNetlist, machine: StateMachine
) -> tuple[Bits, Callable[[Bits], Bits]]:
    """Replace a wide state register, such as a one-hot one, by an index into its values.

    Return the new register, and a function that rewrites other logic to use it.
    """
    circuit, (_, register, values, is_complete) = netlist.circuit, machine
    if len(register) <= MAX_STATE_BITS:
        return register, tuple
    init, _, next_value = netlist.state_elements[netlist.get_element_index(register)]
    words = [create_constant(value, len(register)) for value in values]
    # One more index may stand for any other value, which the old register then holds.
    words += [] if is_complete else [register]
    width = (len(words) - 1).bit_length()
    index = netlist.add_register(width, values.index(init) if init in values else len(values))

    def encode_leaf(leaf: Bits) -> Bits:
        if leaf == register:
            return index
        result = create_constant(len(values), width)
        for number, word in enumerate(words[: len(values)]):
            is_equal = circuit.add_binary("eq", leaf, word)
            result = circuit.add_mux(is_equal, create_constant(number, width), result)
        return result

    netlist.set_next(index, circuit.map_leaves(next_value, encode_leaf) or index)
    decoded = circuit.add_selection(index, words)
    rewrite = circuit.create_simplifier(dict(zip(register, decoded, strict=True)))
    netlist.state_elements[:] = [e._replace(next=rewrite(e.next)) for e in netlist.state_elements]
    netlist.set_next(register, register, (int(is_complete),))
    netlist.writes[:] = [WritePort(w.memory, *map(rewrite, w[1:])) for w in netlist.writes]
    return index, rewrite
