"""Finds the first step at which a core's log differs from the semantics', and describes it."""

from array import array
from collections.abc import Iterator, Set
from functools import lru_cache
from operator import ne
from typing import Any, NamedTuple

from lc3hw import isa
from lc3hw.sim.engines.behavioural import BehaviouralEngine
from lc3hw.sim.engines.core.core_file import REGISTER_FILE
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.model.engine import EVERY_STEP, NO_MARKS
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import RECORD, RECORD_WORDS, Column, Step, iterate_steps
from lc3hw.sim.model.word import Word
from lc3hw.toolchain.disassembler.instruction import format_instruction

#: By variable, its column of a trace record and its bits there
FIELDS = {
    name: (Column[name.upper()], isa.WORD) for name in (*REGISTER_FILE, "saved_ssp", "saved_usp")
}
FIELDS |= {
    name: (Column.PSR, field.encode(-1))
    for name, field in {
        "user": isa.PSR_USER,
        "priority": isa.PSR_PRIORITY,
        "cc": isa.PSR_CC,
    }.items()
}


class TracedRegisters(list[Any]):
    """Notes the registers that are read before they are written."""

    def __init__(self, values: list[int]) -> None:
        super().__init__(values)
        self.inputs: dict[int, int] = {}
        self.outputs: set[int] = set()

    def __getitem__(self, number: Any) -> Any:
        if number not in self.outputs:
            self.inputs[number] = super().__getitem__(number)
        return super().__getitem__(number)

    def __setitem__(self, number: Any, word: Any) -> None:
        self.outputs.add(number)
        super().__setitem__(number, word)


class StepAccesses(NamedTuple):
    """What one step of the semantics read and wrote."""

    address: int
    word: int
    cc: int  #: before the step
    registers: dict[int, int]  #: that it read
    written_registers: set[int]
    loads: list[tuple[int, int]]  #: the address and value of each, other than the fetch


class StepTracer(Interpreter):
    def trace_step(self, state: State) -> StepAccesses:
        """Advance `state` by one step."""
        self.load_state(state, 1)
        self.registers = registers = TracedRegisters(state.registers)
        self.loads: list[tuple[int, int]] = []
        address, cc = state.pc, state.cc
        is_interrupt = self.step()
        self.store_state(state)
        state.registers[:] = list(registers)
        loads = self.loads[not is_interrupt :]
        return StepAccesses(address, int(self.word), cc, registers.inputs, registers.outputs, loads)

    def read(self, address: Word) -> Any:
        self.loads.append((int(address), word := super().read(address)))
        return word


def run_reference(state: State, step_count: int) -> bytes:
    """Advance `state` on the semantics by `step_count` steps or until it halts. Return the log."""
    engine, log = BehaviouralEngine(), bytearray()
    while state.running and (remaining_count := step_count - len(log) // RECORD.size):
        # A step that enters an interrupt handler is no instruction, so leave room for those.
        can_interrupt = (
            remaining_count <= 8 or len(state.architecture.interrupt_sources) > 1 or state.keys
        )
        length = remaining_count // 8 if can_interrupt else remaining_count
        marks = NO_MARKS if length else EVERY_STEP
        log += engine.advance(state, length or 1, marks=marks, record=True).log
    return bytes(log)


@lru_cache(maxsize=8)
def _get_record_mask(named_variables: frozenset[str]) -> bytes:
    mask = array("H", [isa.WORD] * RECORD_WORDS)
    for name in FIELDS.keys() - named_variables:
        column, bits = FIELDS[name]
        mask[column] &= ~bits
    return mask.tobytes()


def find_first_difference(expected: bytes, actual: bytes, named_variables: Set[str]) -> int | None:
    """Return the index of the first record of `expected` that `actual` lacks or differs in."""
    if actual.startswith(expected):
        return None
    size = min(len(expected), len(actual))
    mask = _get_record_mask(frozenset(named_variables)) * (size // RECORD.size)
    bits = int.from_bytes(expected[:size]) ^ int.from_bytes(actual[:size])
    if bits := bits & int.from_bytes(mask):
        return (8 * size - bits.bit_length()) // (8 * RECORD.size)
    return size // RECORD.size if size < len(expected) else None


def get_step(log: bytes, index: int) -> Step | None:
    return next(iterate_steps(log[index * RECORD.size : (index + 1) * RECORD.size]), None)


def format_stores(stores: Any) -> str:
    return ", ".join(f"M[x{address:04X}] = x{word:04X}" for address, word in stores) or "none"


def format_fields(step: Step, named_variables: Set[str]) -> dict[str, str]:
    words = dict(zip(REGISTER_FILE, step.registers, strict=True)) | {"PC": step.pc}
    words |= {"Saved_SSP": step.saved_ssp, "Saved_USP": step.saved_usp}
    names = (name for name in words if not {name, name.lower()}.isdisjoint(named_variables))
    fields = {name: f"x{words[name]:04X}" for name in names}
    if "cc" in named_variables:
        fields["CC"] = isa.format_condition_codes(step.psr)
    if "user" in named_variables:
        fields["privilege"] = "user" if isa.PSR_USER(step.psr) else "supervisor"
        fields["priority"] = str(isa.PSR_PRIORITY(step.psr))
    fields["stores"] = format_stores(step.stores) + ", ..." * (step.store_count > len(step.stores))
    return fields | {
        "step": "an interrupt" if step.interrupt else f"x{step.word:04X} at x{step.address:04X}"
    }


class Mismatch(NamedTuple):
    """The first wrong step."""

    step_index: int
    accesses: StepAccesses
    #: By register or `stores`, the expected and the actual value
    differences: dict[str, tuple[str, str]]
    is_interrupt: bool = False
    hang: str = ""  #: if the step did not end, how the core is stuck

    def format_subject(self) -> str:
        address, word, *_ = self.accesses
        if self.is_interrupt:
            return f"the interrupt at x{address:04X}"
        return f"`{format_instruction(word, address)}` (x{word:04X}) at x{address:04X}"

    def format_operands(self) -> str:
        _, word, cc, registers, _, loads = self.accesses
        operands = [f"R{number} = x{value:04X}" for number, value in registers.items()]
        if isa.OPCODE(word) == isa.Opcode.BR:
            operands.append(f"CC = {isa.format_condition_codes(cc)}")
        return ", ".join([*operands, *[format_stores(loads)] * bool(loads)])

    def format_details(self) -> Iterator[str]:
        if operands := self.format_operands():
            yield f"operands: {operands}"
        if self.hang:
            yield self.hang
        if self.differences:
            rows = {"": ("expected", "actual"), **self.differences}
            name_width, width = max(map(len, rows)), max(len(row[0]) for row in rows.values())
            for name, (expected, actual) in rows.items():
                yield f"{name:<{name_width}}  {expected:<{width}}  {actual}"


def trace_step_at(start: State, index: int) -> StepAccesses:
    """Return what the semantics access in the step `index` after `start`."""
    run_reference(state := start.copy(), index)
    return StepTracer().trace_step(state)


def compare_logs(
    start: State, expected: bytes, actual: bytes, named_variables: Set[str], hang: str = ""
) -> Mismatch | None:
    """Both logs begin at `start`. `hang` says why `actual` may be shorter."""
    if (index := find_first_difference(expected, actual, named_variables)) is None:
        return None
    expected_step, actual_step = get_step(expected, index), get_step(actual, index)
    assert expected_step
    mismatch = Mismatch(index, trace_step_at(start, index), {}, expected_step.interrupt)
    if not actual_step:
        return mismatch._replace(hang=hang or "the core has stopped the clock")
    fields = [format_fields(step, named_variables) for step in (expected_step, actual_step)]
    pairs = {name: (fields[0][name], fields[1][name]) for name in fields[0]}
    return mismatch._replace(differences={n: pair for n, pair in pairs.items() if ne(*pair)})
