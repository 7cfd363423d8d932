"""Every engine carries every variable of the schema, and refuses any other."""

import pytest

from lc3hw import Machine
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.engines.jit.interpreter import compile_interpreter
from lc3hw.sim.engines.rtl.engine import HardwareEngine
from lc3hw.sim.model import semantics
from lc3hw.sim.model.state import State
from lc3hw.sim.model.variables import UndeclaredFieldError
from tests.sim.engines.jit.tiers import Untranslated
from tests.sim.suite import assemble_program


@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize(
    "variable", State().architecture.variables, ids=lambda variable: variable.name
)
def test_each_variable_survives_a_slice_on_each_engine(variable, edition):
    start = State(edition)
    start.instructions, start.key_due = 2**40, 2**40 + 1
    base = start.instructions if variable.name in start.architecture.deadlines else 0
    setattr(start, variable.name, base + (1 << min(variable.bits, 30)) - 1)
    for engine in (
        Interpreter(),
        Untranslated(start.architecture),
        HardwareEngine(edition, "compiled"),
    ):
        state, expected = start.copy(), start.copy()
        engine.advance(state, 1)  # x0000 does nothing
        expected.pc, expected.instructions = start.pc + 1 & 0xFFFF, start.instructions + 1
        expected.cycles = state.cycles
        assert vars(state) == vars(expected)


def test_an_undeclared_field_of_a_state_is_an_error():
    with pytest.raises(UndeclaredFieldError, match="`timer`"):
        State().timer = 1


@pytest.mark.parametrize(
    "run",
    [
        lambda: Interpreter().advance(State(), 1),
        lambda: compile_interpreter.__wrapped__(State().architecture, False, False),
    ],
    ids=["interpreter", "JIT"],
)
def test_an_undeclared_field_in_the_semantics_is_an_error(run, monkeypatch):
    monkeypatch.setattr(semantics, "INSTRUCTIONS", [lambda m, word: setattr(m, "timer", 1)] * 16)
    with pytest.raises(UndeclaredFieldError, match="`timer`"):
        run()


@pytest.mark.parametrize(
    "options", [{}, {"strict": True}, {"engine": "amaranth"}, {"engine": "compiled", "check": True}]
)
def test_a_run_repeats_from_a_snapshot(options):
    machine = Machine(
        assemble_program("AND R1, R1, #0\nST R2, V\nBRz E\nE HALT\nV .BLKW 1"), **options
    )
    snapshot = machine.engine.take_snapshot(machine.state)
    machine["R2"] = 5
    machine.run(limit=100)
    for _ in range(2):
        machine.engine.restore(machine.state, snapshot)
        assert machine.state == snapshot.state
        assert (machine.run(limit=100).stop, machine["V"]) == ("halt", 0)
        assert not machine.strict or machine.strict.find_uninitialized_origin("R2") == "R2"
