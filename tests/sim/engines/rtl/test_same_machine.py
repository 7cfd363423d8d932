"""Both simulators run the one design: they agree on every signal in every cycle."""

import pytest
from amaranth import Module

from lc3hw import Machine
from lc3hw.hdl.datapath.alu import ALU
from lc3hw.sim.engines.rtl import engine
from lc3hw.sim.engines.rtl.engine import SIMULATORS, HardwareEngine
from tests.sim.random_programs import create_noise_state, create_program_state
from tests.sim.suite import assemble_program


def record_all_signals(hardware, state, instructions):
    """Return each signal's values, the log, and the final state."""
    traces, log = [], b""
    with hardware.observing(hardware.signals, traces.append):
        for _ in range(instructions):
            if state.running and state.instructions < instructions:
                log += hardware.advance(state, instructions - state.instructions, record=True).log
    columns = {name: [v for t in traces for v in t.columns[name]] for name in hardware.signals}
    assert len(columns["state"]) == state.cycles > 0
    return columns | {"log": log, "final state": state}


def assert_simulators_match(edition, latency, protect, seeds, instructions):
    for seed in seeds:
        state = (create_program_state if seed % 3 else create_noise_state)(seed, edition, protect)
        reference, compiled = (
            record_all_signals(
                HardwareEngine(edition, item, memory_latency=latency), state.copy(), instructions
            )
            for item in SIMULATORS
        )
        assert [name for name in reference if reference[name] != compiled[name]] == [], seed


@pytest.mark.parametrize("edition, latency, protect", [(2, 1, False), (3, 1, True), (3, 3, False)])
def test_random_programs(edition, latency, protect):
    assert_simulators_match(edition, latency, protect, range(12), 80)


@pytest.mark.slow
@pytest.mark.parametrize("latency", [1, 2, 5])
@pytest.mark.parametrize("edition, protect", [(2, False), (3, False), (3, True)])
def test_many_random_programs(edition, protect, latency):
    assert_simulators_match(edition, latency, protect, range(100, 130), 150)


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_a_design_change_affects_the_result(simulator, monkeypatch):
    def elaborate_multiplier(self, platform):
        m = Module()
        m.d.comb += self.alu_out.eq(self.sr1_out * self.sr2_out)
        return m

    monkeypatch.setattr(ALU, "elaborate", elaborate_multiplier)
    monkeypatch.setattr(engine, "build_model", engine.build_model.__wrapped__)  # uncached
    machine = Machine(assemble_program("ADD R0, R1, R2"), engine=simulator)
    machine["R1"], machine["R2"] = 6, 7
    assert machine.run(limit=1).registers["R0"] == 42
