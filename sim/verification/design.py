"""The `Computer`'s netlist as a function from one clock cycle to the next."""

from collections.abc import Iterable, Sequence

import z3
from amaranth import Signal, Value
from amaranth.lib.wiring import In

from lc3hw.errors import Error
from lc3hw.hdl import Computer
from lc3hw.hdl.extension import ExtensionHardware
from lc3hw.sim.backends.netlist.netlist import UnsupportedDesignError
from lc3hw.sim.engines.rtl.signals import REGISTER_FILE, get_observable_signals
from lc3hw.sim.engines.rtl.state_transfer import check_variable_registers
from lc3hw.sim.model.architecture import get_architecture
from lc3hw.sim.verification.circuit import SymbolicCircuit
from lc3hw.sim.verification.solver import Term, TermBundle, get_term_ids, substitute_terms
from lc3hw.sim.verification.variables import (
    KEY_DUE,
    Terms,
    create_start_terms,
    get_compared_variables,
)

type Settings = Iterable[tuple[Signal, Term | int]]

#: The inputs that change from cycle to cycle.
INPUTS = ("ready", "read_data", "key_ready", "display_ready")
INTERNAL_REGISTERS = {"IR": 16, "MAR": 16, "MDR": 16, "BEN": 1, "ACV": 1, "Table": 8, "Vector": 8}


def get_internal_register_widths(added: ExtensionHardware) -> dict[str, int]:
    """Return the named registers whose values at the start of a step must not affect it."""
    return INTERNAL_REGISTERS | {name: len(register) for name, register in added.registers.items()}


class SymbolicDesign:
    """`extra_inputs` are signals that a test added. `tied_inputs` pairs inputs with terms."""

    def __init__(
        self, computer: Computer, extra_inputs: Sequence[Signal] = (), tied_inputs: Settings = ()
    ) -> None:
        cpu, ram = computer.cpu, computer.ram
        self.edition, self.microcode = cpu.edition, cpu.microcode
        self.architecture = get_architecture(cpu.edition, extensions=cpu.added.extensions)
        self.variables = variables = create_start_terms(self.architecture)
        is_key_ready = z3.And(variables["key_count"] != 0, variables[KEY_DUE] == 0)
        #: `keys.valid` at the start of a step, as the test bench drives it.
        self.key_ready = z3.If(is_key_ready, z3.BitVecVal(1, 1), z3.BitVecVal(0, 1))
        ports = [
            Value.cast(signal)
            for _, port, signal in computer.signature.flatten(computer)
            if port.flow == In
        ]
        try:
            circuit = SymbolicCircuit.elaborate_design(computer, [*ports, *extra_inputs])
        except UnsupportedDesignError as error:
            reason = str(error).rpartition(";")[0]
            raise Error(f"the proof uses the compiled engine's netlist, and {reason}") from None
        self.circuit = circuit

        inputs = (ram.ready, ram.read_data, computer.keys.valid, computer.characters.ready)
        self.inputs = dict(zip(INPUTS, (circuit[signal] for signal in inputs), strict=True))
        self.state = circuit[cpu.state]
        self._name_registers(computer)
        self._bundle_terms(computer, tied_inputs)

    def _name_registers(self, computer: Computer) -> None:
        circuit, cpu = self.circuit, computer.cpu
        compared_variables = get_compared_variables(self.architecture)
        check_variable_registers(compared_variables, computer.variable_registers)
        words = circuit.get_memory_words(cpu.register_file.registers)
        named_registers = dict(zip(REGISTER_FILE, words, strict=True)) | {
            **{v.name: circuit[computer.variable_registers[v.name]] for v in compared_variables},
            "address": circuit[computer.retire.address],
            "word": circuit[computer.retire.word],
            "interrupt": circuit[computer.retire.interrupt],
            "MAR": circuit[cpu.mar_mdr.mar],
            "sent": circuit[computer.display.sent],
        }
        # The write report drives nothing but the retire port, and lockstep checks it.
        write_report = [circuit[register] for register in cpu.retirement.writes.values()]
        excluded_terms = {self.state, *named_registers.values(), *write_report}
        #: Every flip-flop, except the state register and the write report.
        self.registers = named_registers | {
            str(term): term for term in circuit.next if term not in excluded_terms
        }
        #: At the start of a step. MAR, MDR, IR and the rest are unconstrained.
        self.start = {name: self.variables.get(name, term) for name, term in self.registers.items()}
        self.start |= {"running": z3.BitVecVal(1, 1), "sent": z3.BitVecVal(0, 1)}
        signals = get_observable_signals(computer)
        self.internal_registers = {
            name: circuit[signals[name]] for name in get_internal_register_widths(cpu.added)
        }
        settable_terms = {*named_registers.values(), *self.internal_registers.values()}
        #: Flip-flops that a replay cannot set, with their values at reset.
        self.hidden_registers = [
            (term, circuit.init[term])
            for term in self.registers.values()
            if term not in settable_terms
        ]
        #: The registers whose values matter from one step to the next.
        self.persistent_registers = [
            name for name, term in self.registers.items() if not term.eq(self.start[name])
        ]

    def _bundle_terms(self, computer: Computer, tied_inputs: Settings) -> None:
        """Set `terms` to the outputs and next register values, with the fixed inputs applied."""
        circuit, cpu, ram = self.circuit, computer.cpu, computer.ram
        gate_fields = (field for field in cpu.control_store.fields if field.is_gate)
        gates = [circuit[getattr(cpu.control, field.attribute)] for field in gate_fields]
        outputs = {
            "state": circuit.next[self.state],
            "gates": sum(z3.ZeroExt(7, gate) for gate in gates),
            "retire_valid": circuit[computer.retire.valid],
            "accessing": circuit[cpu.memory.enable],
            "store": circuit[cpu.memory.write],
            "loaded": circuit[cpu.memory.read_data],
            "enable": circuit[ram.enable],
            "ram_address": circuit[ram.address],
            "writes RAM": circuit[ram.write],
            "write_data": circuit[ram.write_data],
            "reads_key": circuit[computer.keys.ready],
            "character_valid": circuit[computer.characters.valid],
            "character": circuit[computer.characters.payload],
        }
        tied_inputs = [
            (computer.pause, 0),
            (computer.panel.write, 0),
            (computer.protect, self.variables["protect"]),
            (computer.keys.payload, self.variables["key"]),
            *tied_inputs,
        ]
        terms = outputs | {name: circuit.next[term] for name, term in self.registers.items()}
        self.terms = TermBundle(
            TermBundle(terms).substitute((circuit[signal], term) for signal, term in tied_inputs)
        )

    def specialise_state(self, state: int, settings: Settings = ()) -> CycleLogic:
        """Return the logic of `state`, with the (signal, value) pairs of `settings` applied."""
        pairs = [(self.circuit[signal], number) for signal, number in settings]
        return CycleLogic(self, self.terms.substitute([(self.state, state), *pairs]))


class CycleLogic:
    def __init__(self, design: SymbolicDesign, terms: Terms) -> None:
        self.design = design
        self.logic = terms
        self.terms = TermBundle(terms)
        self.key = get_term_ids(self.terms.packed)

    def havoc_register(self, name: str) -> CycleLogic:
        """Return this logic, but with an unconstrained next value for the register `name`."""
        unconstrained = z3.BitVec(f"unconstrained {name}", self.logic[name].size())
        return CycleLogic(self.design, {**self.logic, name: unconstrained})

    def run(self, registers: Terms, **inputs: Term | int) -> Terms:
        """Return the outputs, and the next value of the state and each register under its name."""
        design = self.design
        pairs = [(term, registers[name]) for name, term in design.registers.items()]
        return self.terms.substitute(
            pairs + [(design.inputs[name], inputs[name]) for name in INPUTS]
        )

    def get_output(self, name: str, registers: Terms) -> Term:
        """Return an output that depends only on `registers`."""
        pairs = [(term, registers[name]) for name, term in self.design.registers.items()]
        return substitute_terms(self.logic[name], pairs)
