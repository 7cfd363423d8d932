"""Random programs and raw noise, on the hardware and the behavioural engine at once."""

import pytest

from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.transfers import get_successor_states
from lc3hw.sim.engines.lockstep import LockstepMismatchError
from tests.sim.soak import Coverage, run_random_machines
from tests.sim.verification.injected_faults import use_fault


@pytest.mark.parametrize("edition", [2, 3])
def test_random_machines_cover_every_state_transition(edition):
    coverage = Coverage()
    run_random_machines(edition, range(100), 200, coverage=coverage)
    run_random_machines(edition, range(100, 200), 200, coverage=coverage, memory_latency=3)
    assert coverage.arcs == {
        (state, successor)
        for state, row in MICROCODE[edition].items()
        for successor in get_successor_states(row)
    }
    assert len(coverage.events) == 5
    assert min(coverage.events.values()) >= 100


@pytest.mark.parametrize("edition", [2, 3])
def test_amaranths_simulator(edition):
    assert run_random_machines(edition, range(10), 40, simulator="amaranth", memory_latency=2) > 300


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("fault_name", ["xfe00_is_not_protected", "an_equal_priority_interrupts"])
def test_random_machines_detect_an_injected_fault(fault_name):
    with use_fault(fault_name), pytest.raises(LockstepMismatchError):
        run_random_machines(3, range(1000), 200)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize("latency", [1, 2, 4])
def test_twenty_five_million_instructions(edition, latency):
    first = 10_000 * latency
    seeds = range(first, first + 2_700)
    assert run_random_machines(edition, seeds, 10_000, memory_latency=latency) >= 25_000_000
