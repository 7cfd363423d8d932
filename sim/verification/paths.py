"""A path of the hardware through one step, and how a clock cycle extends it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import z3

from lc3hw import isa
from lc3hw.hdl.control.word import FETCH
from lc3hw.sim.verification.design import CycleLogic
from lc3hw.sim.verification.solver import Term, evaluate_term, get_term_ids, solve
from lc3hw.sim.verification.variables import (
    ACCESS_COUNT,
    FETCHED,
    Terms,
    flatten_accesses,
    read_ram,
)

type Conditions = tuple[Term, ...]


@dataclass(frozen=True, eq=False)
class ExecutionPath:
    """A prefix of a step, with the machine's registers as terms over the start variables."""

    states: tuple[int, ...]  #: one for each cycle so far, and the one that comes next
    registers: Terms
    key_ready: Term
    wait_count: int  #: cycles that each access waits
    waited_count: int = 0  #: wait cycles of the current access so far
    accesses: tuple[Terms, ...] = ()
    conditions: Conditions = ()  #: under which the hardware takes this path
    #: Under which the invalid data is what the simulated RAM drives.
    simulator_constraints: Conditions = ()

    @cached_property
    def key(self) -> Hashable:
        accessed = [term for access in self.accesses for term in access.values()]
        terms = get_term_ids(*self.registers.values(), self.key_ready, *accessed, *self.conditions)
        return self.states, self.wait_count, self.waited_count, terms

    @property
    def is_complete(self) -> bool:
        return self.states[-1] == FETCH and len(self.states) > 1

    @cached_property
    def results(self) -> Terms:
        counts = {"key_ready": self.key_ready, ACCESS_COUNT: z3.BitVecVal(len(self.accesses), 16)}
        return {**self.registers, **counts, **flatten_accesses(self.accesses)}

    def get_result(self, name: str) -> Term:
        """The fields of an access that was not made are 0."""
        is_missing_access = " of access " in name and name not in self.results
        return z3.BitVecVal(0, 16) if is_missing_access else self.results[name]

    def differs(self, name: str, expected: Term | int) -> Term:
        actual = self.get_result(name)
        return (
            actual if isinstance(expected, int) else zero_extend(actual, expected.size())
        ) != expected

    def run_cycle(self, cycle: CycleLogic, is_accessing: bool) -> tuple[ExecutionPath, Term]:
        """Return the path with the registers after `cycle`, and the next state."""
        is_last_cycle = is_accessing and self.waited_count == self.wait_count
        cycle_number, constraints = len(self.states), self.simulator_constraints
        read_data = z3.BitVec(f"invalid data in cycle {cycle_number}", 16)
        display_ready = z3.BitVec(f"display in cycle {cycle_number}", 1)
        if is_accessing:
            word = read_ram(self.accesses, cycle.get_output("ram_address", self.registers))
            display_ready = int(is_last_cycle)
            if is_last_cycle:
                read_data = word
            else:
                constraints = (*constraints, read_data == ~word)
        outputs = cycle.run(
            self.registers,
            ready=int(is_last_cycle),
            read_data=read_data,
            key_ready=self.key_ready,
            display_ready=display_ready,
        )
        path = replace(
            self,
            registers={name: outputs[name] for name in self.registers},
            key_ready=z3.simplify(self.key_ready & ~outputs["reads_key"]),
            waited_count=self.waited_count + 1 if is_accessing and not is_last_cycle else 0,
            accesses=(*self.accesses, create_access(outputs)) if is_last_cycle else self.accesses,
            simulator_constraints=constraints,
        )
        return path, outputs["state"]


def zero_extend(term: Term, width: int = 16) -> Term:
    return z3.ZeroExt(width - term.size(), term) if term.size() < width else term


def find_branches(state: Term, conditions: Conditions) -> list[tuple[int, Conditions]]:
    """Return each possible value of the term `state`, with its path conditions."""
    if z3.is_bv_value(state):
        return [(state.as_long(), conditions)]
    states: list[int] = []
    while (model := solve(*conditions, *(state != value for value in states))) is not None:
        states.append(evaluate_term(model, state))
    return [(value, (*conditions, state == value)) for value in sorted(states)]


def specialise_word(fetched: Term, conditions: Conditions) -> Term:
    """Return FETCHED, with a constant opcode if `conditions` allow `fetched` only one.

    All other instructions then simplify away, which more than halves the solver's time.
    """
    opcode = z3.Extract(15, isa.OPCODE.low, fetched)
    model = solve(*conditions)
    assert model is not None, "the path cannot be taken"
    value = z3.BitVecVal(evaluate_term(model, opcode), isa.OPCODE.width)
    if solve(*conditions, opcode != value) is not None:
        return FETCHED
    return z3.Concat(value, z3.Extract(isa.OPCODE.low - 1, 0, FETCHED))


def create_access(outputs: Terms) -> Terms:
    fields = {
        "address": outputs["ram_address"],
        "store": outputs["store"],
        "word": z3.If(outputs["store"] == 1, outputs["write_data"], outputs["loaded"]),
        "writes RAM": outputs["writes RAM"],
        "prints": outputs["character_valid"],
        "character": z3.If(outputs["character_valid"] == 1, outputs["character"], 0),
    }
    return {name: z3.simplify(zero_extend(term)) for name, term in fields.items()}
