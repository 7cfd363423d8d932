"""Control stores with one field of one row changed, and an incremental prover for them."""

from dataclasses import replace

from amaranth import Module, Mux, Signal

from lc3hw.hdl import Computer
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.store import PAUSED
from lc3hw.hdl.control.word import FIELDS, STATE_COUNT, Micro, get_control_fields
from lc3hw.sim.verification.counterexample import ProofFailure
from lc3hw.sim.verification.design import SymbolicDesign
from lc3hw.sim.verification.prover import WAIT_DEPENDENCE, Prover

MAX_CYCLES = 24  #: lower than the default, so that a mutant that loops is quick to detect


def iterate_mutants(edition):
    """Yield (state, row) for each other value of each field, or for J each flipped bit."""
    for state, row in sorted(MICROCODE[edition].items()):
        for field in get_control_fields(edition):
            correct = field.get_value(row)
            flipped = [correct ^ 1 << bit for bit in range(field.width)]
            for mutated in field.choices or flipped:
                if mutated != correct:
                    yield state, replace(row, **{field.attribute: mutated})


class MutantProver:
    """A prover whose control store takes its row from inputs, so the netlist is built only once."""

    def __init__(self, edition):
        computer = Computer(edition)
        store = computer.cpu.control_store
        self.inputs = {
            field: Signal(field.width, name=f"row_{field.attribute}") for field in FIELDS
        }

        def elaborate(platform):
            m = Module()
            for field, row_input in self.inputs.items():
                output = getattr(store.control, field.attribute)
                m.d.comb += output.eq(Mux(store.paused, field.get_value(PAUSED), row_input))
            return m

        store.elaborate = elaborate
        self.design = SymbolicDesign(computer, self.inputs.values())
        rows = self.design.microcode
        cycles = {
            state: self.create_cycle(state, rows.get(state, Micro()))
            for state in range(STATE_COUNT)
        }
        self.prover = Prover(self.design, cycles, max_cycles=MAX_CYCLES)
        self.prover.prove()

    def create_cycle(self, state, row):
        return self.design.specialise_state(
            state, [(signal, field.get_value(row)) for field, signal in self.inputs.items()]
        )

    def prove(self, state, row):
        cycle = self.create_cycle(state, row)
        try:
            return self.prover.replace_cycles({state: cycle}).prove()
        except ProofFailure as failure:
            if failure.claim != WAIT_DEPENDENCE:
                raise
        # LD.PC in a memory state counts the wait cycles, which is harmless if PC is reloaded.
        return self.prover.replace_cycles({state: cycle.havoc_register("pc")}).prove()
