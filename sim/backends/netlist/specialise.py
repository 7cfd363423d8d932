"""Partially evaluates a cycle's logic for each value of the state register.

In any one state nearly every mux select and register enable is constant, so a few operations
remain of hundreds.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from lc3hw.sim.backends.netlist.circuit import (
    ZERO,
    Bits,
    Circuit,
    create_constant,
    get_max_value,
    get_min_value,
    is_constant,
)
from lc3hw.sim.backends.netlist.netlist import StateElement, WritePort


class ClockEdge(NamedTuple):
    """The register and memory updates of one clock edge."""

    next_state: Bits
    registers: dict[int, StateElement]  #: by index, those that may change
    writes: list[WritePort]
    unlikely_conditions: list[Bits]

    def simplify_logic(self, simplify: Callable[[Bits], Bits]) -> ClockEdge:
        registers = {
            index: old._replace(next=new)
            for index, old in self.registers.items()
            if (new := simplify(old.next)) != simplify(old.current)
        }
        writes = [
            WritePort(old.memory, enable, simplify(old.address), simplify(old.data))
            for old in self.writes
            if (enable := simplify(old.enable)) != ZERO
        ]
        unlikely_conditions = [
            new for old in self.unlikely_conditions if not is_constant(new := simplify(old))
        ]
        return ClockEdge(simplify(self.next_state), registers, writes, unlikely_conditions)


class ConditionalEdge(NamedTuple):
    """A branch on `wire`, with the edge specialised for each of its values."""

    wire: int
    if_one: ClockEdge | ConditionalEdge
    if_zero: ClockEdge | ConditionalEdge


class ProbeLogic(NamedTuple):
    when: Bits
    values: list[Bits]


class StateLogic(NamedTuple):
    """The logic of one state, in evaluation order."""

    samples: list[ProbeLogic]
    stop: Bits
    edge: ClockEdge | ConditionalEdge


def specialise_states(
    circuit: Circuit,
    state: Bits,
    known: Mapping[int, int],
    samples: list[ProbeLogic],
    stop: Bits,
    edge: ClockEdge,
) -> dict[int, StateLogic]:
    """Return the logic for each value of `state`, given the wire values in `known`."""
    logic_by_state = {}
    for value in range(1 << len(state)):
        in_state = zip(state, create_constant(value, len(state)), strict=True)
        simplify = circuit.create_simplifier({**known, **dict(in_state)})
        logic_by_state[value] = StateLogic(
            [ProbeLogic(simplify(when), list(map(simplify, values))) for when, values in samples],
            simplify(stop),
            _split_edge(circuit, edge.simplify_logic(simplify)),
        )
    return logic_by_state


def _split_edge(circuit: Circuit, edge: ClockEdge) -> ClockEdge | ConditionalEdge:
    """Branch on each unlikely condition, and on a next state with only two possible values."""
    unknown = {wire for wire in edge.next_state if wire > 1}
    if edge.unlikely_conditions:
        (wire,) = edge.unlikely_conditions[0]
    elif len(unknown) == 1:
        (wire,) = unknown
    else:
        return edge
    branches = (edge.simplify_logic(circuit.create_simplifier({wire: value})) for value in (1, 0))
    return ConditionalEdge(wire, *(_split_edge(circuit, branch) for branch in branches))


def order_states(logic_by_state: Mapping[int, StateLogic], start: int) -> list[int]:
    """Return the states in reverse postorder from `start`, then the unreachable ones."""
    finished: list[int] = []
    seen = set()

    def visit(state: int) -> None:
        if state not in seen:
            seen.add(state)
            for successor in _iterate_successors(logic_by_state[state].edge):
                visit(successor)
            finished.append(state)

    visit(start)
    return finished[::-1] + [state for state in logic_by_state if state not in seen]


def _iterate_successors(edge: ClockEdge | ConditionalEdge) -> Iterator[int]:
    if isinstance(edge, ConditionalEdge):
        yield from _iterate_successors(edge.if_one)
        yield from _iterate_successors(edge.if_zero)
    else:
        ones, possible = get_min_value(edge.next_state), get_max_value(edge.next_state)
        yield from (state for state in range(possible + 1) if state & possible | ones == state)
