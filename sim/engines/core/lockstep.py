"""Runs a core beside the semantics, and stops where they first differ."""

from lc3hw.diagnostics import Note
from lc3hw.sim.engines.core.core_file import get_operation
from lc3hw.sim.engines.core.engine import CoreEngine, HungCoreError
from lc3hw.sim.engines.core.mismatch import FIELDS, Mismatch, compare_logs, run_reference
from lc3hw.sim.model.engine import EVERY_STEP, NO_MARKS, AdvanceResult, EngineError, EngineWrapper
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_condition import StopCondition
from lc3hw.sim.model.trace_record import RECORD, count_interrupts


class CoreLockstepEngine(EngineWrapper):
    """After a mismatch, the `State` is as the core had it after the wrong step."""

    def __init__(self, core: CoreEngine, program: LoadedProgram) -> None:
        super().__init__(core)
        self.core, self.program = core, program

    def advance(
        self,
        state: State,
        instructions: int,
        *,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        before, hang = self.take_snapshot(state), ""
        try:
            result = self.core.advance(state, instructions, marks=marks, record=True)
        except HungCoreError as error:
            result, hang = error.result, str(error)
        reference_state = before.state.copy()
        expected = run_reference(reference_state, len(result.log) // RECORD.size + bool(hang))
        named_variables = self.core.model.testbench.named_variables
        if not (
            mismatch := compare_logs(before.state, expected, result.log, named_variables, hang)
        ):
            for name in FIELDS.keys() - named_variables:
                setattr(state, name, getattr(reference_state, name))
            return result
        log = result.log[: (mismatch.step_index + 1) * RECORD.size]
        self.restore(state, before)
        end = state.instructions + len(log) // RECORD.size - count_interrupts(log)
        with self.core.suspend_observers():
            while state.instructions < end and state.running:
                self.core.advance(state, end - state.instructions)
            if mismatch.is_interrupt and not mismatch.hang:
                self.core.advance(state, 1, marks=EVERY_STEP)
        failure = EngineError(self._format_report(mismatch, end + bool(mismatch.hang)))
        failure.result = AdvanceResult(log)
        raise failure

    def _format_report(self, mismatch: Mismatch, count: int) -> str:
        message = f"the core went wrong on {mismatch.format_subject()}, instruction {count:,}"
        notes, core = list(map(Note, mismatch.format_details())), self.core.core
        if (operation := get_operation(mismatch.accesses.word)) in core.skip_opcodes:
            notes.append(Note(f"note: {operation} is in `skip_opcodes` of {core.path}"))
        diagnostic = self.program.create_diagnostic(message, mismatch.accesses.address, notes=notes)
        return diagnostic.report(show_severity=False)
