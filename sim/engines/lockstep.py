"""Runs the hardware beside the behavioural engine, and stops where they first differ.

Whole slices are compared, which is quick. One that differs is bisected.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from lc3hw import isa
from lc3hw.diagnostics import Diagnostic, Note
from lc3hw.hdl.control.transfers import format_register_transfer
from lc3hw.isa.instruction_table import InstructionSet
from lc3hw.sim.engines.behavioural import BehaviouralEngine
from lc3hw.sim.engines.rtl.engine import HardwareEngine, SignalTrace, StuckMicrocodeError
from lc3hw.sim.model.engine import (
    EVERY_STEP,
    NO_MARKS,
    AdvanceResult,
    EngineError,
    EngineWrapper,
)
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_condition import StopCondition
from lc3hw.sim.model.trace_record import Step, iterate_steps
from lc3hw.toolchain.disassembler.instruction import format_instruction

MAX_LISTED_STATES = 30


class LockstepMismatchError(EngineError):
    """The two models disagree. The `State` is left as the hardware had it after the wrong step."""

    def __init__(self, diagnostic: Diagnostic, log: bytes = b"") -> None:
        super().__init__(diagnostic.report(show_severity=False))
        self.result = AdvanceResult(log)  #: the slice, as far as that step


class SliceComparison(NamedTuple):
    """One slice on both models."""

    result: AdvanceResult
    expected: bytes  #: the behavioural engine's log
    reference_state: State  #: after the behavioural engine
    stuck: StuckMicrocodeError | None
    agrees: bool


class LockstepEngine(EngineWrapper):
    """Checks `hardware` against the behavioural engine. A `program` adds source lines."""

    def __init__(self, hardware: HardwareEngine, program: LoadedProgram | None = None) -> None:
        super().__init__(hardware)
        self.hardware = hardware
        self.reference = BehaviouralEngine()
        self.program = program

    def advance(
        self,
        state: State,
        instructions: int,
        *,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        before, forked_engine = state.copy(), self.hardware.fork()
        comparison = self.compare_slice(self.hardware, state, instructions, marks)
        if comparison.agrees:
            return comparison.result
        self.hardware.discard_partial_step()
        suspect_count, end = state.instructions - before.instructions + 1, state.cycles
        state.restore(before)
        raise self.bisect_mismatch(forked_engine, state, suspect_count, end)

    def compare_slice(
        self, hardware: HardwareEngine, state: State, instructions: int, marks: bytes
    ) -> SliceComparison:
        reference_state = state.copy()
        try:
            result = hardware.advance(state, instructions, marks=marks, record=True)
        except StuckMicrocodeError as stuck:
            expected = self.reference.advance(reference_state, 1, marks=EVERY_STEP, record=True).log
            return SliceComparison(AdvanceResult(), expected, reference_state, stuck, agrees=False)
        logs, size = [], 0
        while size < len(result.log) and reference_state.running:
            remaining_count = state.instructions - reference_state.instructions
            # The hardware's slice may end with an interrupt entry, which counts for nothing.
            until = NO_MARKS if remaining_count > 0 and marks is not EVERY_STEP else EVERY_STEP
            logs.append(
                self.reference.advance(
                    reference_state, max(remaining_count, 1), marks=until, record=True
                ).log
            )
            size += len(logs[-1])
        expected, reference_state.cycles = b"".join(logs), state.cycles
        return SliceComparison(
            result,
            expected,
            reference_state,
            None,
            expected == result.log and reference_state == state,
        )

    def bisect_mismatch(
        self, hardware: HardwareEngine, state: State, suspect_count: int, end: int
    ) -> LockstepMismatchError:
        """Run to the first wrong step: among the next `suspects`, and before cycle `end`."""
        log = bytearray()
        while suspect_count > 1 and state.cycles < end and state.running:
            before, forked_engine = state.copy(), hardware.fork()
            comparison = self.compare_slice(hardware, state, suspect_count // 2, NO_MARKS)
            if comparison.agrees:
                log += comparison.result.log
                suspect_count -= state.instructions - before.instructions
            else:
                hardware, suspect_count = forked_engine, suspect_count // 2
                state.restore(before)
        while state.cycles < end and state.running:
            traces: list[SignalTrace] = []
            with hardware.observing(["state"], traces.append):
                comparison = self.compare_slice(hardware, state, 1, EVERY_STEP)
            log += comparison.result.log
            if not comparison.agrees:
                states = [item for trace in traces for item in trace.columns["state"]]
                return LockstepMismatchError(
                    self.create_report(comparison, state, states), bytes(log)
                )
        message = (
            f"the models differed by instruction {state.instructions:,}, but agreed when run again "
            "in smaller slices: the fault is in one of lc3hw's simulators, not in the design"
        )
        return LockstepMismatchError(Diagnostic("error", "", message))

    def create_report(
        self, comparison: SliceComparison, state: State, states: Sequence[int]
    ) -> Diagnostic:
        expected = next(iterate_steps(comparison.expected))
        if comparison.stuck:
            details = [str(comparison.stuck)]
        else:
            actual = next(iterate_steps(comparison.result.log))
            details = [
                *describe_differences(format_step_fields(actual), format_step_fields(expected))
            ]
            details = details or [
                *describe_differences(*format_unlogged_state(state, comparison.reference_state))
            ]
        opcode = isa.OPCODE(expected.word)
        if opcode == isa.Opcode.RESERVED and not state.architecture.added_instructions[opcode]:
            details.append("note: the check knows opcode 1101 only as the book's exception")
        labels = self.program.labels if self.program else {}
        subject = describe_step(expected, labels, self.hardware.extensions.instruction_set)
        count = comparison.reference_state.instructions
        message = f"the hardware went wrong on {subject} {count:,}, at x{expected.address:04X}"
        first_cycle = state.cycles - len(states)
        details.append(
            "\n".join(self.describe_states(states, first_cycle, loops=bool(comparison.stuck)))
        )
        notes = tuple(map(Note, details))
        if self.program:
            return self.program.create_diagnostic(message, expected.address, notes=notes)
        return Diagnostic("error", "", message, notes=notes)

    def describe_states(
        self, states: Sequence[int], first_cycle: int, loops: bool
    ) -> Iterator[str]:
        """Yield the states visited, then the register transfer of each."""
        visits = [state for state, _ in groupby(states)]
        if loops:
            visits = list(dict.fromkeys(visits))
        more = ", ..." if loops or len(visits) > MAX_LISTED_STATES else ""
        listed = ", ".join(map(str, visits[:MAX_LISTED_STATES]))
        yield f"from cycle {first_cycle:,} it passed through states {listed}{more}"
        for state in dict.fromkeys(visits):
            row = self.hardware.microcode.get(state)
            transfer = (
                format_register_transfer(row, self.hardware.edition)
                if row
                else "(this state is empty)"
            )
            yield f"{state:>8}  {transfer}"


def describe_step(step: Step, labels: Mapping[int, str], instruction_set: InstructionSet) -> str:
    """Return the words that come before the instruction count in a report."""
    if step.interrupt:
        return "the interrupt after instruction"
    if not step.word and step.store_count:  # a real x0000 pushes nothing
        return "a fetch that should be denied, instruction"
    return f"`{format_instruction(step.word, step.address, labels, instruction_set)}`, instruction"


def describe_differences(actual: dict[str, str], expected: dict[str, str]) -> Iterator[str]:
    for name, value in actual.items():
        if value != expected[name]:
            yield f"{name}: the hardware has {value}, but it should be {expected[name]}"


def format_step_fields(step: Step) -> dict[str, str]:
    words = {f"R{number}": word for number, word in enumerate(step.registers)}
    words |= {"PC": step.pc, "PSR": step.psr, "IR": step.word}
    words |= {"Saved_SSP": step.saved_ssp, "Saved_USP": step.saved_usp}
    stores = [f"M[x{address:04X}] = x{word:04X}" for address, word in step.stores]
    if step.store_count > len(stores):
        stores.append("more")
    return {name: f"x{word:04X}" for name, word in words.items()} | {
        "PSR": f"x{step.psr:04X} (CC {isa.format_condition_codes(step.psr)})",
        "stores": ", ".join(stores) or "none",
        "the step": "an interrupt" if step.interrupt else f"the instruction at x{step.address:04X}",
    }


def format_unlogged_state(state: State, reference_state: State) -> Iterator[dict[str, str]]:
    """Yield, for each state, what no trace record shows: the devices, the output and RAM itself."""
    addresses = [
        address
        for address, word in enumerate(state.memory)
        if word != reference_state.memory[address]
    ][:4]
    for item in state, reference_state:
        values = vars(item) | {"output": bytes(item.output[-20:]), "memory": None}
        named = {  # an extension's variable keeps the name that it has in the waveform
            name if "." in name else name.replace("_", " "): repr(value)
            for name, value in values.items()
        }
        yield named | {
            f"M[x{address:04X}]": f"x{item.memory[address]:04X}" for address in addresses
        }
