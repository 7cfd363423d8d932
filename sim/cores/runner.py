"""Runs a program on a core from reset, and compares each step, or else the sequence of stores."""

from array import array
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import compress
from typing import NamedTuple

from lc3hw import isa
from lc3hw.sim.cores.builder import GeneratedProgram, ProgramBuilder
from lc3hw.sim.engines.core.engine import CYCLE_COUNT_PROBE, CoreEngine, HungCoreError
from lc3hw.sim.engines.core.mismatch import (
    Mismatch,
    compare_logs,
    find_first_difference,
    format_stores,
    get_step,
    trace_step_at,
)
from lc3hw.sim.engines.core.model import CoreModel
from lc3hw.sim.model.engine import EngineError
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import RECORD, Column, count_interrupts, get_column

TYPICAL_STEP_CYCLES = 12
MAX_BATCH_CYCLES = 100_000


class RunResult(NamedTuple):
    mismatch: Mismatch | None
    step_count: int  #: that were right
    cycle_count: int  #: of those steps
    step_cycles: Sequence[int] = ()  #: of each step, if the core's steps can be seen


class TimedStore(NamedTuple):
    address: int
    word: int
    time: int  #: the index of its step, or its cycle


def append_stores(
    stores: list[TimedStore],
    writes: Iterable[tuple[int, int, int]],
    expected: Sequence[TimedStore] = (),
) -> None:
    """Successive writes to one address are merged, since a store may take several cycles.

    The core runs on past the program's end, so writes after the last of `expected` are dropped.
    """
    for write in writes:
        if stores and len(stores) == len(expected) and stores[-1][:2] == expected[-1][:2]:
            return
        if stores and stores[-1].address == write[0]:
            stores.pop()
        stores.append(TimedStore(*write))


def list_stores(log: bytes) -> list[TimedStore]:
    counts, *columns = (get_column(log, n) for n in range(Column.STORE_COUNT, len(Column)))
    stores: list[TimedStore] = []
    append_stores(
        stores,
        (
            (columns[2 * n][index], columns[2 * n + 1][index], index)
            for index in compress(range(len(counts)), counts)
            for n in range(counts[index])
        ),
    )
    return stores


class ProgramRunner:
    def __init__(self, model: CoreModel) -> None:
        self.model, self.core = model, model.core
        self.reset_state = state = State(self.core.edition)
        state.pc, state.saved_ssp = self.core.start, self.core.start_ssp
        state.user = int(state.pc >= isa.USER_SPACE)
        if self.core.start_psr is not None:
            state.psr = self.core.start_psr
        if model.has_steps:
            self.create_engine().reset(state)

    def create_engine(self, latency: int | None = None) -> CoreEngine:
        return CoreEngine(self.model, latency=latency)

    def create_builder(self) -> ProgramBuilder:
        return ProgramBuilder(self.reset_state, self.model.test_addresses)

    def run_program(self, program: GeneratedProgram, engine: CoreEngine | None = None) -> RunResult:
        engine = engine or self.create_engine(program.latency)
        return (self._compare_steps if self.model.has_steps else self._compare_stores)(
            program, engine
        )

    def _compare_steps(self, program: GeneratedProgram, engine: CoreEngine) -> RunResult:
        state, expected, named_variables = (
            program.start.copy(),
            program.expected,
            self.model.testbench.named_variables,
        )
        end = state.instructions + len(expected) // RECORD.size - count_interrupts(expected)
        log, cycles, hang = bytearray(), array("H"), ""
        with engine.sampling(
            CYCLE_COUNT_PROBE, lambda _, __, rows: cycles.frombytes(rows.cast("B"))
        ):
            while len(log) < len(expected) and state.running and not hang:
                try:
                    records = engine.advance(
                        state, max(end - state.instructions, 1), record=True
                    ).log
                except HungCoreError as error:
                    records, hang = error.result.log, str(error)
                except EngineError as error:  # a wrong store has enabled an interrupt, for one
                    records, hang = b"", str(error)
                expected_records = expected[len(log) : len(log) + len(records)]
                log += records
                if find_first_difference(expected_records, records, named_variables) is not None:
                    break
        mismatch = compare_logs(program.start, expected, bytes(log), named_variables, hang)
        step_count = mismatch.step_index if mismatch else len(expected) // RECORD.size
        return RunResult(mismatch, step_count, sum(cycles[:step_count]), cycles[:step_count])

    def _compare_stores(self, program: GeneratedProgram, engine: CoreEngine) -> RunResult:
        expected, state = list_stores(program.expected), program.start.copy()
        actual: list[TimedStore] = []
        batch = min(
            TYPICAL_STEP_CYCLES * len(program.expected) // RECORD.size + 20, MAX_BATCH_CYCLES
        )
        index, hang = 0, ""
        with closing(engine.iterate_writes(state, batch)) as batches:
            while index < len(expected):
                append_stores(actual, next(batches), expected)
                while (
                    index < min(len(expected), len(actual))
                    and expected[index][:2] == actual[index][:2]
                ):
                    index += 1
                if index == len(expected):
                    break
                last_step, last_cycle = (
                    s[index - 1].time if index else 0 for s in (expected, actual)
                )
                timeout = (expected[index].time - last_step + 1) * self.core.max_cycles
                if index < len(actual) - 1 or state.cycles - last_cycle > timeout:
                    if index == len(actual):
                        hang = f"the core makes no further store{engine.describe_hang()}"
                    break
        step_count, cycle_count = (
            (expected[index - 1].time + 1, actual[index - 1].time) if index else (0, 0)
        )
        if index == len(expected):
            return RunResult(None, step_count, cycle_count)
        step_index = min(expected[index].time, (program.tested_steps or [expected[index].time])[-1])
        differences = _describe_stores(program, expected[index:], actual[index:])
        mismatch = Mismatch(
            step_index, trace_step_at(program.start, step_index), differences, hang=hang
        )
        return RunResult(mismatch, step_count, cycle_count)


def _describe_stores(
    program: GeneratedProgram, expected: list[TimedStore], actual: list[TimedStore]
) -> dict[str, tuple[str, str]]:
    """Name the register that the first stores, which differ, stand for."""
    names = [
        [program.observations.get(store.address, "") for store in stores]
        for stores in (expected, actual)
    ]
    if actual and expected[0].address == actual[0].address and names[0][0].startswith("R"):
        return {names[0][0]: (f"x{expected[0].word:04X}", f"x{actual[0].word:04X}")}
    if actual and "the end" in names[1] and {names[0][0], names[1][0]} <= {*"NZP", "the end"}:
        step = get_step(program.expected, expected[0].time)
        codes = isa.format_condition_codes(step.psr if step else 0)
        clear = [{*own_names[: own_names.index("the end")]} for own_names in names]
        actual_codes = "".join(c for c in "NZP" if (c in codes) != (c in clear[0] ^ clear[1]))
        return {"CC": (codes, actual_codes or "-")}
    expected_text, actual_text = (
        format_stores(s[:2] for s in stores[:1]) for stores in (expected, actual)
    )
    is_misplaced = names[0][0].startswith("R") and (not actual or names[1][0])
    return {
        "next store (is PC wrong?)" if is_misplaced else "next store": (expected_text, actual_text)
    }
