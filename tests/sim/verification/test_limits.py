"""Long instructions are proved, and what exceeds a limit is refused with a message."""

import pytest
import z3
from amaranth import Signal

from lc3hw import Error
from lc3hw.extensions import DR, SR1, Extension, immediate
from lc3hw.hdl import Computer
from lc3hw.sim.model import architecture
from lc3hw.sim.model.variables import Variable
from lc3hw.sim.verification import limits
from lc3hw.sim.verification.design import SymbolicDesign
from lc3hw.sim.verification.prover import EXCESS_ACCESSES, RESULT_MISMATCH, STEP_TIMEOUT, Prover
from lc3hw.sim.verification.solver import solve
from tests.sim.verification.verdicts import find_failure

pytestmark = pytest.mark.slow


def create_prover(extension, **options):
    return Prover(SymbolicDesign(Computer(2, None, [extension])), **options)


def add_counter(hw, start):
    """Add COUNT, which state 13 loads with `start`, the signal DEC, and a branch on COUNT = 0."""
    count = Signal(8)
    with hw.m.If(hw.add_signal("START")):
        hw.m.d.sync += count.eq(start)
    with hw.m.If(hw.add_signal("DEC")):
        hw.m.d.sync += count.eq(count - 1)
    hw.add_condition("DONE", count == 0, bit=0)
    return count


def create_iterative_shift(count_bits=4):
    """SHL doubles a register `amount` times, in 2 cycles each. It takes up to 37 cycles."""
    extension = Extension("iterative")

    @extension.instruction("SHL", "1101", DR, SR1, immediate(3, 0, signed=False))
    def shift_left(m, dr, sr1, amount):
        m.set_result(dr, m.registers[sr1] << amount)

    @extension.hardware
    def build_hardware(hw):
        add_counter(hw, hw.ir[:count_bits])
        total = hw.add_register("TEMP")
        hw.add_choice("ALUK", "TEMP", total)
        hw.add_choice("ALUK", "DOUBLE", total << 1)
        hw.add_state(13, "START SR1MUX=IR[8:6] ALUK=PASSA GateALU LD.TEMP", j=55)
        hw.add_state(55, "COND=DONE", j=56)
        hw.add_state(56, "DEC ALUK=DOUBLE GateALU LD.TEMP", j=55)
        hw.add_state(57, "ALUK=TEMP GateALU LD.REG LD.CC", j=18)

    return extension


def create_repeated_load(expected_count, actual_count):
    """DEREF follows a chain of pointers, from the address in DR."""
    extension = Extension("chain")

    @extension.instruction("DEREF", "1101", DR)
    def follow_pointers(m, dr):
        for _ in range(expected_count):
            m.registers[dr] = m.load(m.registers[dr])

    @extension.hardware
    def build_hardware(hw):
        add_counter(hw, actual_count - 1)
        hw.add_state(13, "START ALUK=PASSA GateALU LD.MAR", j=60)
        hw.add_state(60, "MIO.EN LD.MDR COND=R", j=60)
        hw.add_state(62, "GateMDR LD.MAR DEC COND=DONE", j=60)
        hw.add_state(61, "GateMDR LD.REG", j=18)

    return extension


def test_an_iterative_instruction_is_proved_within_the_cycle_limit():
    paths = create_prover(create_iterative_shift()).prove()
    assert max(len(path.states) - 1 for path in paths) == 37
    failure = find_failure(create_prover(create_iterative_shift(), max_cycles=36).prove)
    assert str(failure).startswith(f"{STEP_TIMEOUT}: `SHL R")
    assert "it has not ended after 36 cycles" in str(failure)


def test_a_fault_in_a_late_iteration_is_detected():
    failure = find_failure(create_prover(create_iterative_shift(count_bits=5)).prove)
    assert failure.claim == RESULT_MISMATCH and len(failure.path.states) > 37


def test_the_number_of_accesses_follows_the_semantics():
    paths = create_prover(create_repeated_load(7, 7)).prove()
    assert max(len(path.accesses) for path in paths) == 8


@pytest.mark.parametrize(
    ("actual_count", "claim"), [(6, RESULT_MISMATCH), (8, RESULT_MISMATCH), (9, EXCESS_ACCESSES)]
)
def test_a_wrong_number_of_accesses_is_detected(actual_count, claim):
    failure = find_failure(create_prover(create_repeated_load(7, actual_count)).prove)
    assert str(failure).startswith(f"{claim}: `DEREF R")


def test_too_many_accesses_are_refused():
    with pytest.raises(Error, match="at most 32 memory accesses in a step"):
        create_prover(create_repeated_load(limits.MAX_ACCESS_COUNT, 1))


def test_semantics_that_loop_on_a_word_are_refused_at_their_line():
    extension = Extension("loop")
    extension.hardware(lambda hw: hw.add_state(13, "", j=18))

    @extension.instruction("CLEAR", "1101", DR)
    def count_down(m, dr):
        value = m.registers[dr]
        while value:
            value = value - 1 & 0xFFFF

    with pytest.raises(Error, match=r"(?s)2,000 paths of 100 tests.*while value:"):
        create_prover(extension)


def test_too_many_paths_through_the_control_store_are_refused():
    extension = Extension("branches")
    extension.instruction("IDLE", "1101")(lambda m: None)

    @extension.hardware
    def build_hardware(hw):
        hw.add_condition("BIT", hw.sr1_out.bit_select(add_counter(hw, 15), 1), bit=0)
        hw.add_state(13, "START", j=56)
        hw.add_state(56, "COND=BIT", j=62)
        hw.add_state(62, "DEC COND=DONE", j=56)
        hw.add_state(63, "DEC COND=DONE", j=56)
        hw.add_state(57, "", j=18)

    with pytest.raises(Error, match="allows a step 300 paths"):
        create_prover(extension).prove()


def test_a_query_that_times_out_is_an_error(monkeypatch):
    monkeypatch.setattr(limits, "SOLVER_TIMEOUT_SECONDS", 0.05)
    a, b = z3.BitVecs("a b", 32)
    with pytest.raises(Error, match="nothing is proved or disproved"):
        solve(z3.UDiv(a, b) * b + z3.URem(a, b) != a)


def test_a_variable_of_the_schema_cannot_be_left_out(monkeypatch):
    variables = (*architecture.CPU_VARIABLES, Variable("carry", 1))
    monkeypatch.setattr(architecture, "CPU_VARIABLES", variables)
    with pytest.raises(LookupError, match="no 1-bit register for the variable `carry`"):
        SymbolicDesign(Computer(2, None, [Extension("uncached")]))
