"""The proof can fail. The counts here are those of docs/verification.md."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from lc3hw.hdl import Computer
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.microcode_csv import format_microcode_csv
from lc3hw.hdl.control.word import DrMux
from lc3hw.sim.engines.lockstep import LockstepMismatchError
from lc3hw.sim.verification.design import SymbolicDesign
from lc3hw.sim.verification.prover import RESULT_MISMATCH, WAIT_DEPENDENCE, Prover
from lc3hw.sim.verification.replay import replay
from tests.sim.soak import run_random_machines
from tests.sim.verification.injected_faults import FAULTY_COMPUTERS, use_fault
from tests.sim.verification.mutants import MutantProver, iterate_mutants
from tests.sim.verification.stuck_bits import StuckBitProver
from tests.sim.verification.verdicts import (
    find_failure,
    read_documented_table,
    run_printed_command,
    run_prove,
)

pytestmark = pytest.mark.slow

EQUIVALENT = "Proved equivalent"
#: Faults that only the wait lemma detects, with the state in which it fails.
BY_INDUCTION = {
    "a_character_is_sent_in_every_cycle_of_a_store": 16,
    "a_key_is_taken_before_the_load_ends": 24,
}


@pytest.fixture(scope="module", params=[2, 3])
def mutant_prover(request):
    return MutantProver(request.param)


@pytest.mark.timeout(3000)
def test_every_mutant_is_detected_or_proved_equivalent(mutant_prover):
    edition = mutant_prover.design.edition
    failures = (find_failure(mutant_prover.prove, *mutant) for mutant in iterate_mutants(edition))
    verdicts = Counter(f"Detected: {item.claim}" if item else EQUIVALENT for item in failures)
    verdicts["All mutants"] = verdicts.total()
    expected = Counter(
        {name: counts[edition - 2] for name, counts in read_documented_table("Verdict").items()}
    )
    assert verdicts == expected


def test_simulation_confirms_a_sample_of_the_verdicts(mutant_prover):
    """These mutants are built and run, as a user's microcode would be."""
    edition, checked = mutant_prover.design.edition, Counter()
    for state, row in Random(edition).sample(list(iterate_mutants(edition)), 40):
        microcode = MICROCODE[edition] | {state: row}
        failure = find_failure(mutant_prover.prove, state, row)
        if failure is None:
            run_random_machines(edition, seeds=range(20), instructions=300, microcode=microcode)
            checked[EQUIVALENT] += 1
        elif failure.claim == RESULT_MISMATCH and row.mio_en == MICROCODE[edition][state].mio_en:
            with pytest.raises(LockstepMismatchError):
                replay(failure.counterexample.get_start_state(), edition, microcode)
            checked[RESULT_MISMATCH] += 1
    assert min(checked[EQUIVALENT], checked[RESULT_MISMATCH]) >= 10


def test_the_jsrr_erratum_prints_a_counterexample_that_can_be_replayed(tmp_path):
    """The first printings of the 2nd edition wrote R7 in state 4, too soon for JSRR R7."""
    book, csv_path = MICROCODE[2], tmp_path / "early.csv"
    early = book | {4: replace(book[4], gate_pc=1, drmux=DrMux.R7, ld_reg=1)}
    csv_path.write_text(format_microcode_csv(early, 2))
    arguments = ["--microcode", csv_path, "--edition", "2"]
    result = run_prove(*arguments)
    claim, states, difference, _, command = result.stdout.splitlines()
    assert result.exit_code == 1
    assert claim.startswith(f"{RESULT_MISMATCH}: `JSRR R7`")
    assert states == "states 18, 33, 35, 32, 4, 20, 18"
    assert difference.startswith("pc: the hardware has ")
    replayed = run_printed_command(command)
    assert replayed.exit_code == 1 and difference.replace("pc", "PC") in replayed.output

    csv_path.write_text(format_microcode_csv(book, 2))
    assert run_printed_command(command).exit_code == 0
    assert run_prove(*arguments).stdout.startswith("proved")


def test_a_counterexample_sets_internal_registers():
    microcode = MICROCODE[2] | {18: replace(MICROCODE[2][18], ird=1)}
    failure = find_failure(Prover(SymbolicDesign(Computer(2, microcode))).prove)
    start = failure.counterexample.get_start_state()
    opcode = start.values["IR"] >> 12
    with pytest.raises(LockstepMismatchError, match=f"passed through states 18, {opcode}, "):
        replay(start, 2, microcode)


@pytest.mark.parametrize("name", FAULTY_COMPUTERS)
def test_an_injected_fault_is_detected(name):
    failure = find_failure(Prover(SymbolicDesign(FAULTY_COMPUTERS[name]())).prove)
    if name in BY_INDUCTION:
        assert str(failure) == f"{WAIT_DEPENDENCE}, in state {BY_INDUCTION[name]}"
    else:
        assert failure.claim == RESULT_MISMATCH
        with use_fault(name), pytest.raises(LockstepMismatchError):
            replay(failure.counterexample.get_start_state(), 3)


def test_every_stuck_bit_is_detected_or_proved_equivalent():
    stuck = StuckBitProver(3)
    faults = [(wire, level) for wire in stuck.wires for level in (0, 1)]
    equivalent_faults = [fault for fault in faults if find_failure(stuck.prove, *fault) is None]
    assert equivalent_faults == [("vectors.table[7]", 0)]  # the tables are at x00 and x01
    design_faults, _, bits = read_documented_table("Faults").values()
    assert bits == [len(faults), len(faults) - len(equivalent_faults), len(equivalent_faults)]
    assert design_faults == [len(FAULTY_COMPUTERS), len(FAULTY_COMPUTERS), 0]
