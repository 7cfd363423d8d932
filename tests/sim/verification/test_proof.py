"""The proof. docs/verification.md says what it claims."""

import pytest
import z3
from amaranth import Signal

from lc3hw.hdl import Computer
from lc3hw.hdl.control.transfers import get_successor_states
from lc3hw.hdl.control.word import FETCH, STATE_COUNT
from lc3hw.sim.verification.design import SymbolicDesign
from lc3hw.sim.verification.prover import Prover
from lc3hw.sim.verification.solver import solve
from lc3hw.sim.verification.specification import ANY_PRIORITY, ANY_VECTOR
from tests.sim.verification.injected_faults import inject_fault

pytestmark = pytest.mark.slow

UNUSED_STATES = {2: {17, 19, 46, 53, 55, 56, 57, 58, 60, 61, 62, 63}, 3: {50, 58, 62, 63}}
PATH_COUNTS = {2: 23, 3: 33}
MAX_STEP_CYCLES = {2: 15, 3: 20}  #: RTI in user mode; STI whose second address is protected


@pytest.fixture(scope="module", params=[2, 3])
def prover(request):
    return Prover(SymbolicDesign(Computer(request.param)))


def test_the_computer_implements_the_semantics(prover):
    paths = prover.prove()
    assert len(paths) == PATH_COUNTS[prover.design.edition]
    assert max(len(path.states) - 1 for path in paths) == MAX_STEP_CYCLES[prover.design.edition]


def test_every_start_takes_one_path_and_every_path_can_be_taken(prover):
    path_conditions = [z3.And(path.conditions) for path in prover.prove()]
    assert all(solve(condition) is not None for condition in path_conditions)
    assert solve(z3.Not(z3.PbEq([(condition, 1) for condition in path_conditions], 1))) is None


def test_the_paths_are_the_state_diagram(prover):
    paths, design = prover.compare_paths(wait_count=1), prover.design
    arcs = {arc for path in paths for arc in zip(path.states, path.states[1:], strict=False)}
    assert arcs == {
        (state, successor)
        for state, row in design.microcode.items()
        for successor in get_successor_states(row)
    }
    assert set(range(STATE_COUNT)) - {state for state, _ in arcs} == UNUSED_STATES[design.edition]


def test_power_on_is_a_start_that_the_proof_covers(prover):
    design = prover.design
    assert design.circuit.init[design.state] == FETCH
    fixed = {name: term.as_long() for name, term in design.start.items() if z3.is_bv_value(term)}
    assert fixed == {"running": 1, "sent": 0}
    assert fixed == {name: design.circuit.init[design.registers[name]] for name in fixed}


@pytest.mark.parametrize("edition", [2, 3])
def test_an_interrupt_of_any_priority_and_vector(edition):
    computer, priority, vector = Computer(edition), Signal(3), Signal(8)

    def drive_interrupt_source(m, keyboard):
        m.d.comb += [keyboard.interrupt.priority.eq(priority), keyboard.interrupt.vector.eq(vector)]

    inject_fault(computer.keyboard, drive_interrupt_source)
    tied_inputs = [(priority, ANY_PRIORITY), (vector, ANY_VECTOR)]
    design = SymbolicDesign(computer, [priority, vector], tied_inputs)
    assert len(Prover(design, any_interrupt_source=True).prove()) == PATH_COUNTS[edition]
