"""Faults injected into the semantics, which the comparison with the hardware cannot detect."""

import pytest

from lc3hw import Error
from lc3hw.hdl import Computer
from lc3hw.isa import SP
from lc3hw.sim.model import bus, semantics
from lc3hw.sim.verification import specification
from lc3hw.sim.verification.design import SymbolicDesign
from lc3hw.sim.verification.invariants import MISSED_POLL
from lc3hw.sim.verification.prover import Prover
from lc3hw.sim.verification.replay import replay
from lc3hw.sim.verification.specification import OUT_OF_RANGE
from tests.sim.verification.verdicts import find_failure, read_documented_table

pytestmark = pytest.mark.slow


def pop_without_mask(m):
    stack_top = m.registers[SP]
    m.registers[SP] = stack_top + 1
    return m.read(stack_top)


#: By the claim that fails, the attribute to replace. `bus.write` tests for `MappedPsr` to decide
#: whether to call `allow_interrupt`.
SEMANTIC_FAULTS = {
    OUT_OF_RANGE: (semantics, "pop", pop_without_mask),
    MISSED_POLL: (bus, "MappedPsr", type(None)),
}


def prove_with_fault(monkeypatch, claim):
    uncached = specification._build_specification.__wrapped__
    monkeypatch.setattr(specification, "_build_specification", uncached)
    monkeypatch.setattr(*SEMANTIC_FAULTS[claim])
    failure = find_failure(Prover(SymbolicDesign(Computer(3))).prove)
    assert failure.claim == claim
    return failure


def test_an_unmasked_stack_pointer_is_detected(monkeypatch):
    counterexample = prove_with_fault(monkeypatch, OUT_OF_RANGE).counterexample
    start = counterexample.get_start_state()
    assert counterexample.describe_step().startswith("`RTI`")
    assert start.values["R6"] in (0xFFFE, 0xFFFF)
    with pytest.raises(Error, match=OUT_OF_RANGE):
        replay(start, 3)
    monkeypatch.undo()
    replay(start, 3)


def test_a_psr_store_without_allow_interrupt_is_detected(monkeypatch):
    prove_with_fault(monkeypatch, MISSED_POLL)


def test_the_page_counts_these_faults():
    _, counts, _ = read_documented_table("Faults").values()
    assert counts == [len(SEMANTIC_FAULTS), len(SEMANTIC_FAULTS), 0]
