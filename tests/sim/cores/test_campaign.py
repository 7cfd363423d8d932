"""The example cores pass, and each injected bug is found, blamed on its opcodes and shrunk."""

import pytest

from lc3hw.isa import Opcode
from lc3hw.sim.cores.campaign import Campaign
from lc3hw.sim.cores.prover import CoreProver
from tests.sim.cores.injected_bugs import BUGS, RARE_BUG, create_model

pytestmark = pytest.mark.slow
STORES_ONLY = {"boundary": None, "registers": {}}


def run_campaign(model, opcodes=None, instruction_count=0):
    campaign = Campaign(model)
    campaign.run_directed_tests(*[opcodes] * bool(opcodes))
    campaign.run_random_programs(instruction_count)
    return campaign


def list_failed_names(campaign):
    return " ".join(failure.name for failure in campaign.failures)


@pytest.mark.parametrize("name, changes", [("textbook", {}), ("compact", STORES_ONLY)])
def test_an_example_passes(name, changes):
    campaign = run_campaign(create_model(name, **changes), instruction_count=40_000)
    results = [result for result in campaign.opcodes.values() if not result.is_skipped]
    assert [result.status for result in results] == ["pass"] * 14
    assert campaign.instruction_count > 50_000
    if not changes:
        assert [result.missed_bins for result in results] == [{}] * 14
        assert (campaign.opcodes[Opcode.ADD].cpi, campaign.opcodes[Opcode.LDI].cpi) == (6, 12)


@pytest.mark.parametrize("name", BUGS)
def test_a_bug_is_found_and_shrunk(name):
    bug = BUGS[name]
    needs_history = "after" in name
    # STI stands for the opcodes that the bug must not be blamed on.
    opcodes = list(dict.fromkeys([*bug.opcodes.split(), "STI"]))
    campaign = run_campaign(create_model(bug.core, bug), opcodes, 20_000 * needs_history)
    assert list_failed_names(campaign) == bug.opcodes
    assert campaign.opcodes[Opcode.STI].test_count > 100
    for failure in campaign.failures:
        assert failure.is_shrunk and len(failure.run.program.tested_steps) == 1 + needs_history
    if name == "TRAP hangs":
        assert "`state` stays in S_TRAP_READ (28)" in failure.run.mismatch.hang


@pytest.mark.parametrize("name", ["loads set no codes", "NOT of R5 reads R4", "JMP drops bit 15"])
def test_stores_alone_show_a_bug(name):
    bug = BUGS[name]
    opcodes = list(dict.fromkeys(["BR", *bug.opcodes.split(), "LEA"]))
    campaign = run_campaign(create_model(bug.core, bug, **STORES_ONLY), opcodes)
    assert list_failed_names(campaign) == bug.opcodes
    assert any(
        map(
            str.startswith,
            campaign.failures[0].run.mismatch.differences,
            [("CC", "R", "next")],
            strict=False,
        )
    )


def test_a_skipped_opcode_is_never_generated():
    skipped = frozenset(["LD", "LDI", "LEA", "ST", "STI", "TRAP", "JSRR", "RTI", "RESERVED"])
    campaign = run_campaign(
        create_model("compact", BUGS["JSRR R7 uses the new R7"], skip_opcodes=skipped),
        ["JSR"],
        20_000,
    )
    assert not campaign.failures
    assert {o.name for o, r in campaign.opcodes.items() if not r.instruction_count} == skipped - {
        "JSRR"
    }


def test_a_proof_finds_what_tests_miss():
    skipped = frozenset(opcode.name for opcode in Opcode) - {"AND", "LD", "ST"}
    model = create_model("compact", RARE_BUG, skip_opcodes=skipped)
    assert not run_campaign(model, ["AND"]).failures
    verdict = CoreProver(model, 20).prove()
    ((opcode, (failure, _)),) = verdict.counterexamples.items()
    assert (opcode, verdict.is_proved, verdict.coverage[0]) == (
        Opcode.AND,
        False,
        "proved for edition 2: LD, ST",
    )
    assert sorted(failure.run.mismatch.accesses.registers.values()) == [0x1234, 0xBEEF]


def test_a_counterexample_that_needs_hidden_state_is_unconfirmed():
    skipped = frozenset(opcode.name for opcode in Opcode) - {"ADD", "STR", "AND"}
    model = create_model("textbook", BUGS["ADD after STR is wrong"], skip_opcodes=skipped)
    ((failure, details),) = CoreProver(model, 20).prove().counterexamples.values()
    assert failure is None and "ir = x7" in details[-1]
