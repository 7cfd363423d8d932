"""Runs a core on solver terms, from one boundary to the next, along every path of its states."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import NamedTuple

import z3

from lc3hw.errors import Error
from lc3hw.sim.backends.netlist.circuit import CircuitNode
from lc3hw.sim.backends.netlist.netlist import MemoryInit
from lc3hw.sim.engines.core.testbench import VARIABLE_WIDTHS, Testbench
from lc3hw.sim.verification.circuit import SymbolicCircuit
from lc3hw.sim.verification.solver import WORD_SORT, Term, TermBundle, evaluate_term, solve

MAX_ARRAY_WORDS = 1024
MAX_PATH_COUNT = 500  #: of one opcode
STORE_SIGNALS = (
    "store_count",
    "store_address_0",
    "store_data_0",
    "store_address_1",
    "store_data_1",
)
SIGNALS = (
    *VARIABLE_WIDTHS,
    *STORE_SIGNALS,
    "boundary",
    "store.enable",
    "store.address",
    "store.data",
)
CURRENT_RAM = z3.Function("current RAM", WORD_SORT, WORD_SORT)
ADDRESS = z3.Var(0, WORD_SORT)  #: the parameter of a term that stands for the RAM


class Path(NamedTuple):
    conditions: Sequence[Term]
    values: Mapping[Term, Term]  #: by register
    ram: Term  #: over ADDRESS
    cycle_count: int = 0
    signals: Mapping[str, Term] = {}  #: at the boundary that ends it; empty if it reaches none


class SymbolicCore(SymbolicCircuit):
    def __init__(self, testbench: Testbench) -> None:
        self.testbench, original = testbench, testbench.netlist
        roots = [testbench.signals[name] for name in SIGNALS]
        self.live_indices = sorted(original.find_dependencies(roots))
        nodes = map(original.circuit.nodes.__getitem__, original.find_nodes(roots))
        arrays = {node.number for node in nodes if node.op == "read"} - {testbench.memory.ram}
        if any(len(original.memories[number].init) > MAX_ARRAY_WORDS for number in arrays):
            raise Error(f"the proof allows no array of over {MAX_ARRAY_WORDS:,} words but the RAM")
        netlist = copy(original)
        netlist.memories = [
            m if n in arrays else MemoryInit(m.width, ()) for n, m in enumerate(original.memories)
        ]
        netlist.writes = [port for port in original.writes if port.memory in arrays]
        super().__init__(netlist)
        self.translate_next_values(len(netlist.state_elements))  # so only those of the arrays
        written = {port.memory for port in netlist.writes}
        self.constants = {w: self.init[w] for n in arrays - written for w in self.memories[n]}
        for index in self.live_indices:
            self.next[self.variables[index]] = self.get_term(netlist.state_elements[index].next)
        self.state = self.get_term(testbench.signals["state_index"])
        terms = {name: self.get_term(testbench.signals[name]) for name in SIGNALS}
        self._bundle = TermBundle(
            terms | {str(register): term for register, term in self.next.items()}
        )
        self._register_names = {register: str(register) for register in self.next}

    def translate_node(self, node: CircuitNode) -> Term:
        if node.op == "read" and node.number == self.testbench.memory.ram:
            return CURRENT_RAM(self.get_term(node.inputs[0]))
        return super().translate_node(node)

    def evaluate_cycle(self, values: Mapping[Term, Term], ram: Term) -> dict[str, Term]:
        """Return SIGNALS and, by the name of each register, its next value."""
        term = z3.substitute(self._bundle.packed, list(values.items()))
        term = z3.simplify(z3.substitute_funs(term, (CURRENT_RAM, ram)))
        return dict(zip(self._bundle.names, term.children(), strict=True))

    def explore_paths(self, start: Path, max_cycles: int) -> Iterator[Path]:
        """Yield each path as far as the next boundary, or `max_cycles` if it has none by then."""
        pending, path_count = [start], 0
        while pending:
            path = pending.pop()
            state = path.values.get(self.state)
            if state is not None and not z3.is_bv_value(state):
                for value, conditions in _enumerate_values(state, path.conditions):
                    pending.append(
                        path._replace(
                            conditions=conditions, values={**path.values, self.state: value}
                        )
                    )
                continue
            terms = self.evaluate_cycle(path.values, path.ram)
            is_end = terms["boundary"] if path.cycle_count else z3.BitVecVal(0, 1)
            for value, conditions in _enumerate_values(is_end, path.conditions):
                if value.as_long() or path.cycle_count == max_cycles:
                    if (path_count := path_count + 1) > MAX_PATH_COUNT:
                        raise Error(
                            f"the proof allows at most {MAX_PATH_COUNT} paths for an opcode"
                        )
                    yield path._replace(
                        conditions=conditions, signals=terms if value.as_long() else {}
                    )
                else:
                    is_written = z3.And(
                        terms["store.enable"] == 1, terms["store.address"] == ADDRESS
                    )
                    ram = z3.simplify(z3.If(is_written, terms["store.data"], path.ram))
                    values = {
                        register: terms[name] for register, name in self._register_names.items()
                    }
                    pending.append(Path(conditions, values, ram, path.cycle_count + 1))


def _enumerate_values(
    term: Term, conditions: Sequence[Term]
) -> Iterator[tuple[Term, Sequence[Term]]]:
    """Yield each value that `term` can have, with the conditions under which it does."""
    if z3.is_bv_value(term):
        yield term, conditions
        return
    exclusions: list[Term] = []
    while (model := solve(*conditions, *exclusions)) is not None:
        value = z3.BitVecVal(evaluate_term(model, term), term.size())
        exclusions.append(term != value)
        yield value, [*conditions, term == value]
