"""One suite of programs, unchanged on every engine."""

import pytest

from lc3hw.sim.engines.interpreter import Interpreter
from tests.sim.engines.jit import tiers
from tests.sim.suite import CASES

pytestmark = pytest.mark.parametrize("case", CASES, ids=str)


def test_python_interpreter(case):
    machine = case.create_machine()
    machine.engine = Interpreter()
    case.check(machine)


def test_webassembly_interpreter(case):
    machine = case.create_machine()
    machine.engine = tiers.Native(tiers.Untranslated)
    case.check(machine)


def test_translator(case):
    machine = case.create_machine()
    machine.engine = tiers.create_pretranslated_engine(machine, case.keys, case.limit)
    assert machine.engine.cache.regions
    case.check(machine)


@pytest.mark.parametrize("engine", ["amaranth", "compiled"])
def test_hardware_in_lockstep(case, engine):
    result = case.check(case.create_machine(engine=engine, check=True))
    if case.stop != "input":
        assert result.instructions == case.check(case.create_machine()).instructions
