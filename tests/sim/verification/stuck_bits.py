"""Stuck-at-0 and stuck-at-1 faults on the datapath's outputs."""

from functools import partial

from amaranth import Signal
from amaranth.lib.wiring import Out

from lc3hw.hdl import Computer
from lc3hw.hdl.component import DatapathComponent
from lc3hw.sim.verification.design import SymbolicDesign
from lc3hw.sim.verification.prover import Prover
from tests.sim.verification.injected_faults import inject_fault


class StuckBitProver:
    """Proves a computer with inputs that force the first or last bit of a datapath output."""

    def __init__(self, edition):
        computer, fault_free = Computer(edition), Computer(edition)
        circuit = SymbolicDesign(fault_free).circuit
        self.select, self.level = Signal(8), Signal()
        self.wires = []  #: indexed by `select` - 1
        for name, component in vars(fault_free.cpu).items():
            if (
                not isinstance(component, DatapathComponent)
                or ".datapath." not in type(component).__module__
            ):
                continue
            for port, member in component.signature.members.items():
                if member.flow == Out and port != "panel_out":  # the panel is not proved
                    term = circuit[getattr(component, port)]
                    domain = "sync" if term in circuit.next else "comb"
                    for bit in sorted({0, term.size() - 1}):
                        self.wires.append(f"{name}.{port}[{bit}]")
                        fault = partial(self.force_bit, len(self.wires), domain, port, bit)
                        inject_fault(getattr(computer.cpu, name), fault)
        self.design = SymbolicDesign(computer, [self.select, self.level])
        self.prover = Prover(self.design, self.create_cycles(0, 0))
        self.prover.prove()

    def force_bit(self, select, domain, port, bit, m, component):
        with m.If(self.select == select):
            m.d[domain] += getattr(component, port)[bit].eq(self.level)

    def create_cycles(self, select, level):
        settings = [(self.select, select), (self.level, level)]
        return {
            state: self.design.specialise_state(state, settings) for state in self.design.microcode
        }

    def prove(self, wire, level):
        return self.prover.replace_cycles(
            self.create_cycles(self.wires.index(wire) + 1, level)
        ).prove()
