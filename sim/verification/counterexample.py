"""A failed proof, and a state from which it can be simulated."""

import shlex
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import z3

from lc3hw import isa
from lc3hw.sim.model.state import MAX_DEADLINE
from lc3hw.sim.verification.replay import StartState
from lc3hw.sim.verification.solver import Term, evaluate_term, solve
from lc3hw.sim.verification.variables import (
    ACCESS_COUNT,
    FETCHED,
    FIRST_WORD,
    RAM,
    format_access_field,
    get_start_variables,
)
from lc3hw.toolchain.disassembler.instruction import format_instruction

if TYPE_CHECKING:
    from lc3hw.sim.verification.paths import ExecutionPath
    from lc3hw.sim.verification.prover import Prover

INVISIBLE_NOTE = "note: a replay compares registers, devices and stores, so it may not show this"
HIDDEN_REGISTER_NOTE = (
    "note: this depends on an added flip-flop's earlier value, which a replay cannot set"
)


class Counterexample:
    """A start that satisfies `conditions`, and on which the hardware takes `path`, if one is given.

    It prefers one that a simulation can show, with as many variables as possible at their defaults.
    """

    def __init__(
        self, prover: Prover, path: ExecutionPath | None, conditions: Sequence[Term] = ()
    ) -> None:
        self.design, self.expected, self.path = prover.design, prover.expected, path
        self.max_access_count = prover.max_access_count
        self.notes: list[str] = []
        self.conditions = [*conditions, self.expected[FIRST_WORD] == FETCHED]
        self.mismatches: dict[str, Term] = {}
        if path:
            self.conditions += path.conditions
        if path and path.is_complete:
            self.mismatches = {name: path.differs(name, t) for name, t in self.expected.items()}
            self.conditions.append(z3.Or(list(self.mismatches.values())))
        self._apply_preferences()
        self._apply_defaults()

    def _apply_preferences(self) -> None:
        design, path = self.design, self.path
        deadlines = design.architecture.deadlines
        preferences = [
            (z3.Or(list(self._iterate_visible_mismatches())), INVISIBLE_NOTE),
            (z3.And(path.simulator_constraints if path else ()), INVISIBLE_NOTE),
            (z3.And([z3.ULE(design.variables[name], MAX_DEADLINE) for name in deadlines]), ""),
            (z3.And([t == init for t, init in design.hidden_registers]), HIDDEN_REGISTER_NOTE),
            (z3.And([term == 0 for term in design.internal_registers.values()]), ""),
            (design.variables["pc"] == isa.USER_SPACE, ""),
        ]
        if (model := solve(*self.conditions, *(term for term, _ in preferences))) is None:
            model = solve(*self.conditions)
            for preference, note in preferences:
                if (better_model := solve(*self.conditions, preference)) is not None:
                    model = better_model
                    self.conditions.append(preference)
                elif note and note not in self.notes:
                    self.notes.append(note)
        else:
            self.conditions += (term for term, _ in preferences)
        assert model is not None, "the path cannot be taken"
        self.model = model

    def _iterate_visible_mismatches(self) -> Iterator[Term]:
        if not (self.path and self.mismatches):
            yield z3.BoolVal(True)
            return
        yield from (term for name, term in self.mismatches.items() if " " not in name)
        for index in range(self.max_access_count):
            names = [format_access_field(field, index) for field in ("store", "address", "word")]
            is_store = z3.Or(self.path.differs(names[0], 0), self.expected[names[0]] == 1)
            yield z3.And(is_store, z3.Or([self.mismatches[name] for name in names]))

    def _apply_defaults(self) -> None:
        """Set `defaults` to the variables that can take their default, without solving again."""
        self.defaults: list[tuple[Term, Term]] = []
        is_counterexample = z3.If(z3.And(self.conditions), z3.BitVecVal(1, 1), 0)
        for term, default in self.settings.values():
            self.defaults.append((term, z3.BitVecVal(default, term.size())))
            if not self.evaluate(is_counterexample):
                self.defaults.pop()

    @cached_property
    def settings(self) -> dict[str, tuple[Term, int]]:
        """By name, the term and default value of all that a replay can set."""
        design = self.design
        return {
            **{name: (term, 0) for name, term in design.internal_registers.items()},
            **{
                variable.name: (design.variables[variable.name], variable.initial)
                for variable in get_start_variables(design.architecture)
            },
        }

    def evaluate(self, term: Term) -> int:
        return evaluate_term(self.model, z3.substitute(term, self.defaults))

    def get_start_state(self) -> StartState:
        values = {
            name: value
            for name, (term, default) in self.settings.items()
            if (value := self.evaluate(term)) != default
        }
        access_count = self.evaluate(self.expected[ACCESS_COUNT])
        terms = [self.expected[format_access_field("address", i)] for i in range(access_count)]
        if self.path:
            terms += (access["address"] for access in self.path.accesses)
            values |= {"latency": self.path.wait_count + 1} if self.path.wait_count else {}
        addresses = map(self.evaluate, terms)
        return StartState(values, {address: self.evaluate(RAM(address)) for address in addresses})

    def describe_step(self) -> str:
        word, address, is_interrupt = (
            self.evaluate(self.expected[name]) for name in ("word", "address", "interrupt")
        )
        instruction_set = self.design.architecture.extensions.instruction_set
        text = format_instruction(word, address, {}, instruction_set)
        return f"{'an interrupt' if is_interrupt else f'`{text}` (x{word:04X})'} at x{address:04X}"

    def describe_path(self) -> Iterator[str]:
        if not (path := self.path):
            return
        states = path.states
        listed = states if len(states) <= 40 else (*states[:30], "...", *states[-5:])
        yield f"states {', '.join(map(str, listed))}"
        for name, is_different in self.mismatches.items():
            if self.evaluate(z3.If(is_different, z3.BitVecVal(1, 1), 0)):
                actual, expected = map(self.evaluate, (path.get_result(name), self.expected[name]))
                yield f"{name}: the hardware has x{actual:04X}, but it should be x{expected:04X}"


class ProofFailure(AssertionError):
    """A `claim` fails. `detail` says where, or what to do."""

    def __init__(self, claim: str, detail: str = "") -> None:
        super().__init__(claim)
        self.claim, self.detail = claim, detail

    def __str__(self) -> str:
        return self.format_report()

    def format_report(self, flags: Sequence[str] = ()) -> str:
        """Return the failure as text. `flags` are those of any printed replay command."""
        return f"{self.claim}, {self.detail}"


class StepFailure(ProofFailure):
    """A failure that has a `Counterexample`. Finding that takes time, so it waits until needed."""

    def __init__(
        self,
        claim: str,
        prover: Prover,
        path: ExecutionPath | None,
        conditions: Sequence[Term] = (),
        detail: str = "",
    ) -> None:
        super().__init__(claim, detail)
        self.prover, self.path, self.conditions = prover, path, conditions

    @cached_property
    def counterexample(self) -> Counterexample:
        return Counterexample(self.prover, self.path, self.conditions)

    def format_report(self, flags: Sequence[str] = ()) -> str:
        example = self.counterexample
        lines = [
            f"{self.claim}: {example.describe_step()}",
            *example.describe_path(),
            *filter(None, (self.detail, *example.notes)),
            "to run it:",
            shlex.join(["lc3hw", "prove", *flags, "--replay", str(example.get_start_state())]),
        ]
        return "\n".join(lines)
