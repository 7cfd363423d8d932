"""Proves that a core runs one instruction correctly, from any state at a boundary.

The unnamed registers are constrained only by invariants. Each is guessed from simulation, and kept
only if every instruction is proved to preserve it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import z3

from lc3hw import isa
from lc3hw.isa import Opcode
from lc3hw.sim.cores.builder import GeneratedProgram
from lc3hw.sim.cores.campaign import Campaign, Failure
from lc3hw.sim.cores.directed import SERVICE_VECTORS
from lc3hw.sim.cores.invariants import ONE_HOT_CC, RELATIONS, Invariant, guess_invariants
from lc3hw.sim.cores.shrinking import FailedRun
from lc3hw.sim.cores.symbolic_core import ADDRESS, STORE_SIGNALS, Path, SymbolicCore
from lc3hw.sim.engines.core.engine import set_variables
from lc3hw.sim.engines.core.mismatch import Mismatch, trace_step_at
from lc3hw.sim.engines.core.model import CoreModel
from lc3hw.sim.engines.core.testbench import VARIABLE_WIDTHS
from lc3hw.sim.model.architecture import get_architecture
from lc3hw.sim.model.trace_record import MAX_LOGGED_STORES
from lc3hw.sim.verification.solver import Model, Term, TermBundle, evaluate_term, solve
from lc3hw.sim.verification.specification import build_specification
from lc3hw.sim.verification.variables import (
    ACCESS_COUNT,
    FETCHED,
    RAM,
    create_start_terms,
    format_access_field,
)

READY_LATENCIES = (1, 2, 3)
PRIVILEGE_VARIABLES = {"user", "priority", "saved_ssp", "saved_usp"}
OPERANDS = z3.BitVec("operands", 12)


class Counterexample(NamedTuple):
    failure: Failure | None  #: if simulation from reset confirms it
    details: Sequence[str]


class Verdict(NamedTuple):
    is_proved: bool
    counterexamples: Mapping[Opcode, Counterexample]
    coverage: Sequence[str]  #: what was proved, and what was not


class Problem(NamedTuple):
    """One opcode at one latency."""

    opcode: Opcode
    latency: int
    start: Path
    start_signals: Mapping[str, Term]
    expected: Mapping[str, Term]
    paths: Sequence[Path]


def _read_ram(ram: Term, address: Term) -> Term:
    return z3.substitute_vars(ram, address)


class CoreProver:
    def __init__(self, model: CoreModel, max_cycles: int) -> None:
        model.require_registers("a proof")
        self.model, self.core, self.max_cycles = model, model.core, max_cycles
        self.campaign, self.circuit = Campaign(model), SymbolicCore(model.testbench)
        testbench, netlist = model.testbench, model.testbench.netlist
        self.named_variables = testbench.named_variables
        self.addresses = range(
            model.test_addresses.start, min(model.test_addresses.stop, isa.DEVICE_SPACE)
        )
        self.latencies = (
            READY_LATENCIES if len(self.campaign.latencies) > 1 else (testbench.memory.latency,)
        )
        privileged = {Opcode.RTI, Opcode.RESERVED, *[Opcode.TRAP] * (self.core.edition == 3)}
        opcodes = [o for o, result in self.campaign.opcodes.items() if not result.is_skipped]
        self.unprovable = (
            []
            if self.named_variables >= PRIVILEGE_VARIABLES
            else [o for o in opcodes if o in privileged]
        )
        self.opcodes = [opcode for opcode in opcodes if opcode not in self.unprovable]
        settings = {"reset": 0, "device_start": isa.DEVICE_SPACE, "interrupt.request": 0}
        self.constants = {
            self.circuit.get_term(testbench.signals[n]): v for n, v in settings.items()
        }
        self.constants |= self.circuit.constants
        # Only some of the test bench's own registers have a bearing on the core.
        own_names = (
            *settings,
            "latency",
            *STORE_SIGNALS,
            "last_store",
            "r7_before_trap",
            "cc_before_trap",
        )
        own_names += tuple(VARIABLE_WIDTHS.keys() - self.named_variables)
        own = netlist.find_dependencies(
            (testbench.signals[n] for n in own_names), is_sequential=False
        )
        named_wires = {
            netlist.stored_wires.get(w, w)
            for n in self.named_variables
            for w in testbench.signals[n]
        }
        self.hidden_elements = [
            index
            for index in self.circuit.live_indices
            if index not in own
            and not named_wires.issuperset(netlist.state_elements[index].current)
        ]
        self.invariants = [
            invariant
            for invariant in guess_invariants(self.campaign, self.hidden_elements)
            if invariant is ONE_HOT_CC
            or invariant.relation
            or netlist.state_elements[invariant.element].current[invariant.bit] not in named_wires
        ]

    def prove(self, report_progress: Callable[[str], None] = lambda _: None) -> Verdict:
        problems: list[Problem] = []
        pending = [(opcode, latency) for latency in self.latencies for opcode in self.opcodes]
        report_progress("running each instruction symbolically")
        while len(problems) < len(pending):
            problems.append(problem := self._create_problem(*pending[len(problems)]))
            if self._drop_broken_invariants(problem):
                problems.clear()
        report_progress("comparing with the semantics")
        counterexamples: dict[Opcode, Counterexample] = {}
        for problem in problems:
            if problem.opcode not in counterexamples and (
                counterexample := self._check_problem(problem)
            ):
                counterexamples[problem.opcode] = counterexample
        proved = [p for p in problems if p.paths and p.opcode not in counterexamples]
        coverage = list(self._describe_coverage(proved, counterexamples))
        return Verdict(bool(proved) and not counterexamples, counterexamples, coverage)

    def _express_invariant(
        self, invariant: Invariant, path: Path, signals: Mapping[str, Term]
    ) -> Term:
        if invariant is ONE_HOT_CC:
            return z3.Or([signals["cc"] == cc for cc in (isa.N, isa.Z, isa.P)])
        value = path.values[self.circuit.variables[invariant.element]]
        if not invariant.relation:
            return z3.Extract(invariant.bit, invariant.bit, value) == invariant.value
        source, increment = RELATIONS[invariant.relation]
        return value == (
            signals["pc"] + increment if source == "pc" else _read_ram(path.ram, signals["pc"])
        )

    def _create_start_values(self, latency: int) -> dict[Term, Term]:
        circuit = self.circuit
        constants = self.constants | {
            circuit.get_term(self.model.testbench.signals["latency"]): latency
        }
        values = {
            r: z3.BitVecVal(constants[r], r.size()) if r in constants else r for r in circuit.next
        }
        bit_invariants = (invariant for invariant in self.invariants if not invariant.relation)
        for index, group in groupby(bit_invariants, lambda invariant: invariant.element):
            register, known = circuit.variables[index], {i.bit: i.value for i in group}
            bits = [
                z3.BitVecVal(known[bit], 1) if bit in known else z3.Extract(bit, bit, register)
                for bit in reversed(range(register.size()))
            ]
            values[register] = z3.simplify(z3.Concat(bits) if len(bits) > 1 else bits[0])
        return values

    def _create_problem(self, opcode: Opcode, latency: int) -> Problem:
        values, word = (
            self._create_start_values(latency),
            z3.Concat(z3.BitVecVal(opcode, 4), OPERANDS),
        )
        pc = self.circuit.evaluate_cycle(values, RAM(ADDRESS))["pc"]
        start = Path([], values, z3.If(pc == ADDRESS, word, RAM(ADDRESS)))
        signals = self.circuit.evaluate_cycle(values, start.ram)
        expected, addresses = self._specify_step(signals, word, start.ram)
        conditions = [signals["boundary"] == 1, self._is_valid_word(opcode, word), *addresses]
        conditions += (
            self._express_invariant(i, start, signals) for i in self.invariants if i.relation
        )
        start = start._replace(conditions=[z3.simplify(z3.And(conditions))])
        paths = (
            []
            if solve(*start.conditions) is None
            else list(self.circuit.explore_paths(start, self.max_cycles))
        )
        return Problem(opcode, latency, start, signals, expected, paths)

    def _is_valid_word(self, opcode: Opcode, word: Term) -> Term:
        """Whether the bits that the instruction does not use are as the assembler sets them."""
        match opcode:
            case Opcode.ADD | Opcode.AND:
                return z3.Or(word & 0x20 != 0, word & 0x18 == 0)
            case Opcode.NOT:
                return word & 0x3F == 0x3F
            case Opcode.JMP:
                return word & 0xE3F == 0
            case Opcode.JSR:
                return z3.Or(
                    word & 0x800 != 0,
                    z3.And(word & 0xE3F == 0, "JSRR" not in self.core.skip_opcodes),
                )
            case Opcode.RTI:
                return word & 0xFFF == 0
            case Opcode.TRAP:
                return z3.And(
                    word & 0xF00 == 0, *(word & 0xFF != vector for vector in SERVICE_VECTORS)
                )
        return z3.BoolVal(True)

    def _specify_step(
        self, signals: Mapping[str, Term], word: Term, ram: Term
    ) -> tuple[dict[str, Term], list[Term]]:
        """Return the results of the semantics, and the conditions that keep its accesses in RAM."""
        architecture = get_architecture(self.core.edition)
        specification = build_specification(architecture)
        bundle = TermBundle(specification.results)
        bundle.packed = z3.substitute_funs(bundle.packed, (RAM, ram))
        pairs = [
            (term, signals.get(name, 0)) for name, term in create_start_terms(architecture).items()
        ]
        results = bundle.substitute([*pairs, (FETCHED, word)])
        expected = {name: results[name] for name in sorted(self.named_variables)}
        expected |= dict.fromkeys(STORE_SIGNALS, z3.BitVecVal(0, 16))
        conditions = []
        for index in range(specification.max_access_count):
            address, data, store = (
                results[format_access_field(f, index)] for f in ("address", "word", "store")
            )
            is_made = z3.UGT(results[ACCESS_COUNT], index)
            is_in_ram = z3.ULT(address - self.addresses.start, len(self.addresses))
            conditions.append(z3.Implies(is_made, is_in_ram))
            is_store, count = z3.And(is_made, store == 1), expected["store_count"]
            for number in range(MAX_LOGGED_STORES):
                for name, value in (
                    (f"store_address_{number}", address),
                    (f"store_data_{number}", data),
                ):
                    expected[name] = z3.If(z3.And(is_store, count == number), value, expected[name])
            expected["store_count"] = z3.If(is_store, count + 1, count)
            expected[f"access {index}"] = address
        return expected, conditions

    def _drop_broken_invariants(self, problem: Problem) -> bool:
        count = len(self.invariants)
        for path in (path for path in problem.paths if path.signals):
            terms = {i: self._express_invariant(i, path, path.signals) for i in self.invariants}
            while (model := solve(*path.conditions, z3.Not(z3.And(*terms.values())))) is not None:
                terms = {
                    i: t
                    for i, t in terms.items()
                    if z3.is_true(model.eval(t, model_completion=True))
                }
            self.invariants = list(terms)
        return len(self.invariants) < count

    def _check_problem(self, problem: Problem) -> Counterexample | None:
        for path in problem.paths:
            names = [name for name in problem.expected if name in path.signals]
            is_wrong = (
                z3.Or([path.signals[n] != problem.expected[n] for n in names])
                if names
                else z3.BoolVal(True)
            )
            # The condition codes that a program can set make a counterexample easier to confirm.
            is_usual = self._express_invariant(ONE_HOT_CC, problem.start, problem.start_signals)
            if (model := solve(*path.conditions, is_wrong)) is not None:
                usual_model = solve(*path.conditions, is_wrong, is_usual)
                return self._replay_model(
                    problem, path, model if usual_model is None else usual_model
                )
        return None

    def _replay_model(self, problem: Problem, path: Path, model: Model) -> Counterexample:
        state = self.campaign.runner.reset_state.copy()
        set_variables(
            state, {n: evaluate_term(model, problem.start_signals[n]) for n in VARIABLE_WIDTHS}
        )
        for address in (
            term for name, term in problem.expected.items() if name.startswith("access")
        ):
            state.memory[evaluate_term(model, address)] = evaluate_term(
                model, _read_ram(problem.start.ram, address)
            )
        values = {
            n: [f"x{evaluate_term(model, t[n]):04X}" for t in (problem.expected, path.signals)]
            for n in problem.expected
            if n in path.signals
        }
        differences = {name: (a, b) for name, (a, b) in values.items() if a != b}
        hang = (
            "" if path.signals else f"the instruction has not ended after {self.max_cycles} cycles"
        )
        mismatch = Mismatch(0, trace_step_at(state, 0), differences, hang=hang)
        latency = problem.latency if problem.latency != self.latencies[0] else None
        run = FailedRun(GeneratedProgram(state, b"", latency=latency), mismatch)
        failure = self.campaign.create_failure(run, "the solver")
        start_values = problem.start.values
        hidden_values = [
            f"{name} = x{evaluate_term(model, start_values[self.circuit.variables[index]]):X}"
            for index in self.hidden_elements
            if (name := self._find_register_name(index))
        ]
        details = [
            mismatch.format_subject(),
            *mismatch.format_details(),
            f"from: {', '.join(hidden_values)}",
        ]
        return Counterexample(failure if failure.is_shrunk else None, details)

    def _find_register_name(self, index: int) -> str | None:
        netlist, testbench = self.circuit.netlist, self.model.testbench
        register = netlist.state_elements[index].current
        if testbench.state_machine and register == testbench.signals["state_index"]:
            return None
        return next(iter(testbench.netlist.register_names.get(register, ())), None)

    def _describe_invariants(self) -> Iterator[str]:
        for index, group in groupby(self.invariants, lambda invariant: invariant.element):
            invariants = list(group)
            if invariants == [ONE_HOT_CC]:
                yield ONE_HOT_CC.relation
            elif name := self._find_register_name(index):
                bits = {i.bit: str(i.value) for i in invariants if not i.relation}
                width = self.circuit.variables[index].size()
                if bits:
                    digits = "".join(bits.get(bit, "?") for bit in reversed(range(width)))
                    yield f"{name} = {width}'b{digits}"
                yield from (f"{name} = {i.relation}" for i in invariants if i.relation)

    def _describe_coverage(
        self, proved: Sequence[Problem], failed: Mapping[Opcode, object]
    ) -> Iterator[str]:
        opcodes = [opcode for opcode in self.opcodes if any(p.opcode == opcode for p in proved)]
        first, last = self.addresses.start, self.addresses.stop - 1
        if proved:
            cycle_count = max(path.cycle_count for problem in proved for path in problem.paths)
            names = sorted(
                name.upper() for name in self.named_variables if not name.startswith("R")
            )
            yield f"proved for edition {self.core.edition}: {', '.join(o.name for o in opcodes)}"
            yield f"  from any boundary, one instruction ends within {cycle_count} cycles"
            yield f"  with the same R0 to R7, {', '.join(names)} and stores as the semantics"
            yield f"  if it accesses only x{first:04X} to x{last:04X}"
            yield "  and its unused bits are as the assembler sets them"
            if not self.core.memory.array:
                yield f"  with a memory latency of {' or '.join(map(str, self.latencies))}"
            if invariants := list(self._describe_invariants()):
                yield "  and if these hold, as they do after reset and after each instruction:"
                yield from (f"    {text}" for text in invariants)
        skipped = [o.name for o in self.campaign.opcodes if o not in opcodes and o not in failed]
        skipped += ["JSRR"] * ("JSRR" in self.core.skip_opcodes and Opcode.JSR in opcodes)
        skipped += ["TRAP x20 to x27"] * (Opcode.TRAP in opcodes)
        yield f"not covered: {', '.join([*skipped, 'devices', 'interrupts', 'reset'])}"
        if self.unprovable:
            opcode_names = ", ".join(opcode.name for opcode in self.unprovable)
            yield f"  for {opcode_names}, name PSR, Saved_SSP and Saved_USP in [registers]"
