"""The specification of one step: the behavioural interpreter, run on solver terms."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import lru_cache
from typing import Any, NamedTuple

import z3

from lc3hw.errors import Error
from lc3hw.extensions import Interrupt
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.engines.rtl.signals import REGISTER_FILE
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.devices import Keyboard
from lc3hw.sim.model.state import State
from lc3hw.sim.model.variables import Role
from lc3hw.sim.model.word import Word
from lc3hw.sim.verification.execution import SymbolicExecution, Violation
from lc3hw.sim.verification.limits import MAX_ACCESS_COUNT
from lc3hw.sim.verification.solver import Term
from lc3hw.sim.verification.symbolic import Number, get_bounds
from lc3hw.sim.verification.variables import (
    ACCESS_COUNT,
    ACCESS_FIELDS,
    FETCHED,
    Terms,
    create_start_terms,
    flatten_accesses,
    get_compared_variables,
    read_ram,
)

OUT_OF_RANGE = "the semantics compute a result or an address that is out of range"
#: With `any_interrupt_source`, these replace the keyboard's.
ANY_PRIORITY, ANY_VECTOR = z3.BitVec("interrupt_priority", 3), z3.BitVec("interrupt_vector", 8)


class Specification(NamedTuple):
    """Its terms are over the start variables, RAM and FETCHED."""

    results: dict[str, Term]
    max_access_count: int
    violations: dict[Violation, Term]  #: the condition under which each occurs


class SymbolicRegisters(list[Any]):
    """The register file, indexed by a `Number`."""

    execution: SymbolicExecution

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, int):
            return super().__getitem__(number)
        word = self[0]
        for other in range(1, 8):
            word = self.execution.select(number == other, self[other], word)
        return word

    def __setitem__(self, number: Any, word: Any) -> None:
        if isinstance(number, int):
            super().__setitem__(number, word)
        else:
            for other in range(8):
                self[other] = self.execution.select(number == other, word, self[other])


class SymbolicMemory:
    """RAM during one access, where `word` is at its address."""

    def __init__(self, word: Word) -> None:
        self.word = word
        self.written: tuple[Word, Word] | None = None

    def __getitem__(self, address: Word) -> Word:
        return self.word

    def __setitem__(self, address: Word, word: Word) -> None:
        self.written = address, word


class NoMarks:
    def __getitem__(self, address: Word) -> int:
        return 0


class SymbolicInterpreter(Interpreter):
    """Starts from the terms of `start`, and otherwise as the first step of a slice does."""

    def __init__(
        self, execution: SymbolicExecution, architecture: Architecture, start: Terms
    ) -> None:
        marks: Any = NoMarks()
        state = State(architecture.edition, extensions=architecture.extensions)
        self.load_state(state, instructions=1, marks=marks)
        self.execution = execution
        vars(self).update({name: execution.convert_unsigned(term) for name, term in start.items()})
        self.registers = SymbolicRegisters(vars(self).pop(name) for name in REGISTER_FILE)
        self.registers.execution = execution
        self.protect = self.protect if self.edition == 3 else False
        self.accesses: list[dict[str, Word]] = []

    def get_next_key(self) -> Word:
        return self.key

    def read(self, address: Word) -> Word:
        return self.run_access(Interpreter.read, address)

    def write(self, address: Word, word: Word) -> None:
        self.run_access(Interpreter.write, address, word)

    def run_access(self, method: Callable[..., Any], address: Word, *word: Word) -> Word:
        """Run one access, merging its paths through the devices at once to avoid path explosion."""
        if len(self.accesses) == MAX_ACCESS_COUNT:
            raise Error(f"the proof allows at most {MAX_ACCESS_COUNT} memory accesses in a step")
        execution = self.execution
        before = {name: v for name, v in vars(self).items() if isinstance(v, int | Number)}
        ram_word = self.read_symbolic_ram(address)

        keys = {field: f"{field} of the access" for field in ACCESS_FIELDS}  # unlike any variable

        def run_method() -> dict[str, Word]:
            vars(self).update(before, memory=SymbolicMemory(ram_word), output=[])
            loaded = method(self, address, *word)
            written, printed = self.memory.written, self.output or [0]
            accessed_address, data = written or (address, word[0] if word else loaded)
            effects = accessed_address, len(word), data, bool(written), len(self.output), *printed
            variables = {name: getattr(self, name) for name in before}
            return variables | dict(zip(keys.values(), effects, strict=True))

        after = execution.merge_paths(run_method)
        access = {field: after.pop(key) for field, key in keys.items()}
        vars(self).update(after)
        for value in address, *access.values():
            execution.check_range(OUT_OF_RANGE, 16, value)
        self.accesses.append(access)
        return execution.convert_unsigned(FETCHED) if len(self.accesses) == 1 else access["word"]

    def read_symbolic_ram(self, address: Word) -> Number:
        def get_term(word: Word) -> Term:
            return Number.convert(word).get_low_bits(16)

        stores = [
            {field: get_term(access[field]) for field in ("writes RAM", "address", "word")}
            for access in self.accesses
            if get_bounds(access["writes RAM"]) != (0, 0)
        ]
        return self.execution.convert_unsigned(read_ram(stores, get_term(address)))


def run_step(m: SymbolicInterpreter) -> Mapping[str, Word]:
    """Return the results of one step, and record any that are out of range."""
    execution, architecture = m.execution, m.architecture
    results: dict[str, Word] = {"address": m.pc, "interrupt": m.step(), "word": m.word}
    results |= zip(REGISTER_FILE, m.registers, strict=True)
    for word in m.registers:
        execution.check_range(OUT_OF_RANGE, 16, word)
    for variable in architecture.variables:
        if variable.name != "empty_polls":  # a statistic, which may overflow
            execution.check_range(OUT_OF_RANGE, variable.bits, m.get_variable(variable.name))
    for name, _, _, role in get_compared_variables(architecture):
        results[name] = value = m.get_variable(name)
        if role is Role.DEADLINE:
            results[name] = (value > m.instructions) * (value - m.instructions)
    results |= {"key_ready": Keyboard(m).is_ready(), ACCESS_COUNT: len(m.accesses)}
    return results | flatten_accesses(m.accesses)


def build_specification(
    architecture: Architecture, any_interrupt_source: bool = False, is_native: bool = False
) -> Specification:
    """With `any_interrupt_source`, the keyboard's priority and vector are variables."""
    return _build_specification(architecture, any_interrupt_source, is_native)


@lru_cache(maxsize=8)  # which would tell a default argument from an explicit one
def _build_specification(
    architecture: Architecture, any_interrupt_source: bool, is_native: bool
) -> Specification:
    execution, start = SymbolicExecution(is_native), create_start_terms(architecture)
    modified_architecture = copy(architecture)
    if any_interrupt_source:
        fields: list[Any] = [Number.convert_unsigned(term) for term in (ANY_PRIORITY, ANY_VECTOR)]
        modified_architecture.interrupt_sources = [
            (Interrupt(*fields) if device is Keyboard else source, device)
            for source, device in architecture.interrupt_sources
        ]

    def run_path() -> Mapping[str, Word]:
        machine = SymbolicInterpreter(execution, architecture, start)
        machine.architecture = modified_architecture
        return run_step(machine)

    results = execution.merge_paths(run_path)
    widths = {variable.name: variable.bits for variable in architecture.variables}
    terms = {
        name: z3.simplify(Number.convert(value).get_low_bits(widths.get(name, 16)))
        for name, value in results.items()
    }
    return Specification(terms, get_bounds(results[ACCESS_COUNT])[1], execution.violations)
