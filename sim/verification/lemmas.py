"""Properties of one control state that hold for all register values. Each returns a bool."""

from collections.abc import Iterable

import z3

from lc3hw import isa
from lc3hw.hdl.control.word import FETCH
from lc3hw.sim.verification.design import CycleLogic
from lc3hw.sim.verification.solver import Term, solve
from lc3hw.sim.verification.variables import Terms

PORT_OUTPUTS = ("accessing", "store", "ram_address", "writes RAM")
#: These follow MDR, which holds invalid data while a load waits.
STORE_DATA = ("write_data", "character")


def is_valid(*claims: Term) -> bool:
    return solve(z3.Not(z3.And(claims))) is None


def are_equal(left: Terms, right: Terms, names: Iterable[str]) -> Term:
    return z3.And([left[name] == right[name] for name in names])


def check_single_bus_driver(cycle: CycleLogic) -> bool:
    return is_valid(z3.ULE(cycle.logic["gates"], 1))


def check_port_protocol(state: int, cycle: CycleLogic) -> bool:
    """Check that the ports follow their protocols, and that a stopped clock changes nothing."""
    logic, design = cycle.logic, cycle.design
    registers, inputs = design.registers, design.inputs
    is_stopped = z3.And(state == FETCH, registers["running"] == 0)
    is_idle = logic["accessing"] == 0
    is_unchanged = are_equal(logic, registers, design.persistent_registers)
    return is_valid(
        z3.Implies(is_idle, logic["enable"] | logic["character_valid"] | logic["reads_key"] == 0),
        z3.Implies(logic["accessing"] & inputs["display_ready"] == 1, logic["enable"] == 1),
        (logic["retire_valid"] == 1) == z3.And(logic["state"] == FETCH, z3.Not(is_stopped)),
        z3.Implies(is_stopped, z3.And(is_idle, logic["state"] == FETCH)),
        z3.Implies(z3.And(is_stopped, inputs["ready"] == 0), is_unchanged),  # no access, no answer
    )


def check_key_independence(state: int, cycle: CycleLogic, fetch: CycleLogic | None) -> bool:
    """Check that after state 18 a key affects only accesses to KBSR and KBDR.

    If `state` always follows `fetch`, a key may also act as if it had been there a cycle earlier.
    That is how it overtakes a device of lower priority, in the state that loads the vector.
    """
    design, logic = cycle.design, cycle.logic
    without_key, with_key = apply_key_inputs(cycle)
    reads_keyboard = z3.Or(logic["ram_address"] == isa.KBSR, logic["ram_address"] == isa.KBDR)
    compared_names = [name for name in logic if name != "loaded"]  # undefined between accesses
    may_see_key = z3.Or(state == FETCH, z3.And(logic["accessing"] == 1, reads_keyboard))
    is_independent = z3.Or(may_see_key, are_equal(without_key, with_key, compared_names))
    if is_valid(is_independent):
        return True
    if fetch is None:
        return False
    without_key, with_key = apply_key_inputs(fetch)
    pairs = [(term, without_key[name]) for name, term in design.registers.items()]
    is_independent = z3.substitute(is_independent, pairs)
    is_same_fetch = are_equal(without_key, with_key, compared_names)
    return is_valid(z3.Or(without_key["state"] != state, is_same_fetch, is_independent))


def apply_key_inputs(cycle: CycleLogic) -> list[Terms]:
    """Return the logic of `cycle` without a key, and with one."""
    return [cycle.terms.substitute([(cycle.design.inputs["key_ready"], bit)]) for bit in (0, 1)]


def check_wait_invariance(state: int, cycle: CycleLogic) -> bool:
    """Check the induction step: an access that waits one cycle ends as if it had not waited.

    It holds for any register values, so the wait cycles of an access can be removed one at a time.
    During a wait, the read data and the display's ready signal are unconstrained.
    """
    if is_valid(cycle.logic["accessing"] == 0):
        return True
    registers = cycle.design.registers
    invalid_data, word = z3.BitVecs("invalid_data word", 16)
    key, ready_before, ready_at_end = z3.BitVecs("key_ready ready_before ready_at_end", 1)

    def run_cycle(start: Terms, ready: int, read_data: Term, display: Term) -> Terms:
        start = {name: start[name] for name in registers}
        return cycle.run(
            start, ready=ready, read_data=read_data, key_ready=key, display_ready=display
        )

    def count_output(outputs: Terms, display: Term) -> Term:
        return z3.ZeroExt(1, outputs["character_valid"] & display)

    immediate = run_cycle(registers, 1, word, 1)
    wait = run_cycle(registers, 0, invalid_data, ready_before)
    results = (*registers, *PORT_OUTPUTS, "state", "reads_key")
    store = immediate["store"] == 1
    claims = [
        wait["state"] == state,
        wait["reads_key"] == 0,
        are_equal(wait, immediate, PORT_OUTPUTS),
        z3.Implies(store, are_equal(wait, immediate, STORE_DATA)),
    ]
    for start, before in (wait, count_output(wait, ready_before)), (registers, 0):
        last = run_cycle(start, 1, word, ready_at_end)
        # The RAM responds only when enabled, and the semantics' DSR always reads as ready.
        is_possible = z3.And(last["enable"] == 1, z3.Or(ready_at_end == 1, store))
        prints_once = before + count_output(last, ready_at_end) == count_output(immediate, 1)
        data = z3.If(
            store, are_equal(last, immediate, STORE_DATA), last["loaded"] == immediate["loaded"]
        )
        claims.append(
            z3.Implies(is_possible, z3.And(prints_once, data, are_equal(last, immediate, results)))
        )
    claims.append(
        z3.Implies(
            wait["enable"] == 1, run_cycle(wait, 0, invalid_data, ready_at_end)["enable"] == 1
        )
    )
    return is_valid(z3.Implies(immediate["accessing"] == 1, z3.And(claims)))
