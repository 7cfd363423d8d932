"""Runs directed tests, random programs and the user's programs, and collects the results."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle
from random import Random
from typing import NamedTuple

from lc3hw import isa
from lc3hw.isa import Opcode
from lc3hw.sim.cores.builder import GeneratedProgram, PlacementError
from lc3hw.sim.cores.cases import Case, Setup, list_setups
from lc3hw.sim.cores.coverage import get_bins
from lc3hw.sim.cores.directed import DirectedTests
from lc3hw.sim.cores.given_programs import GivenProgram, create_interrupt_test
from lc3hw.sim.cores.random_programs import RandomLoop
from lc3hw.sim.cores.runner import ProgramRunner, RunResult
from lc3hw.sim.cores.shrinking import FailedRun, shrink_failure
from lc3hw.sim.engines.core.core_file import OPERATIONS, get_operation
from lc3hw.sim.engines.core.mismatch import StepAccesses, get_step
from lc3hw.sim.engines.core.model import CoreModel
from lc3hw.sim.model.trace_record import get_opcodes

DEFAULT_INSTRUCTION_COUNT = 1_000_000
RANDOM_PROGRAM_STEPS = 4000
MAX_PLACEMENT_ATTEMPTS = 300
READY_LATENCIES = (None, 3, None, 2, 7)  #: None is the default, at which CPI is measured
#: The setup's own opcodes come first, so that the others are tested without any that is wrong.
TEST_ORDER = "BR LD ST JMP ADD AND NOT LEA LDR STR LDI STI JSR TRAP RTI RESERVED"


class Failure(NamedTuple):
    name: str  #: an opcode, or the name of a program
    run: FailedRun
    origin: str  #: the kind of test that found it
    is_shrunk: bool


class OpcodeResult:
    def __init__(self, opcode: Opcode, is_skipped: bool) -> None:
        self.opcode, self.is_skipped = opcode, is_skipped
        self.test_count = self.failed_count = 0  #: of directed tests
        self.instruction_count = 0  #: that were checked and right
        self.timed_count = self.cycle_count = 0
        self.missed_bins = dict(get_bins(opcode))
        self.failure: Failure | None = None

    @property
    def status(self) -> str:
        if self.failure:
            return "fail"
        return "skipped" if self.is_skipped else "pass" if self.test_count else "untested"

    @property
    def cpi(self) -> float | None:
        return self.cycle_count / self.timed_count if self.timed_count else None


class ProgramResult(NamedTuple):
    name: str
    instruction_count: int
    ending: str  #: why the run ended, if it is right
    failure: Failure | None


class Campaign:
    def __init__(self, model: CoreModel) -> None:
        self.model, self.core = model, model.core
        self.runner = ProgramRunner(model)
        self.opcodes = {
            opcode: OpcodeResult(opcode, opcode.name in self.core.skip_opcodes)
            for opcode in sorted(
                Opcode, key=lambda opcode: (opcode == Opcode.RESERVED, opcode.name)
            )
        }
        self.programs: list[ProgramResult] = []
        self.random_program_count = 0
        self.timed_count = self.cycle_count = 0
        self.operations = set(OPERATIONS) - self.core.skip_opcodes  #: that have not failed
        self.setups = list_setups(self.operations, needs_stores=not model.has_steps)
        #: Failed only with some setups, so it is reported if no opcode explains it
        self._unexplained_run: FailedRun | None = None
        is_variable = self.core.memory.ready and self.core.memory.latency is None
        self.latencies = READY_LATENCIES if is_variable else (None,)

    @property
    def failures(self) -> list[Failure]:
        results: list[OpcodeResult | ProgramResult] = [*self.opcodes.values(), *self.programs]
        return [result.failure for result in results if result.failure]

    @property
    def instruction_count(self) -> int:
        return sum(result.instruction_count for result in self.opcodes.values())

    def run_directed_tests(self, opcodes: Sequence[str] = TEST_ORDER.split()) -> None:
        tests = DirectedTests(self.runner.reset_state, self.model.test_addresses)
        for result in (self.opcodes[Opcode[name]] for name in opcodes):
            for case, latency in zip(tests.generate_cases(result.opcode), cycle(self.latencies)):
                operations = {get_operation(word) for word, _ in case.instructions}
                helpers = operations - {result.opcode.name, "JSRR"}
                if operations.isdisjoint(self.core.skip_opcodes) and helpers <= self.operations:
                    self._run_directed_test(result, case._replace(latency=latency))
        if self._unexplained_run and not self.failures:
            self._add_failure(self._unexplained_run, "a directed test")

    def _iterate_runs(
        self, case: Case
    ) -> Iterator[tuple[Setup, GeneratedProgram, RunResult, Sequence[StepAccesses]]]:
        """Run `case` with each setup in turn."""
        for setup in list(self.setups):
            builder = self.runner.create_builder()
            is_branch = isa.OPCODE(case.instructions[-1].word) == Opcode.BR
            with suppress(PlacementError):
                own_setup = setup._replace(can_branch=False) if is_branch else setup
                program = own_setup.build_program(builder, case)
                yield setup, program, self.runner.run_program(program), builder.accesses

    def _run_directed_test(self, result: OpcodeResult, case: Case) -> None:
        failed_run = None
        for setup, program, run, accesses in self._iterate_runs(case):
            if not run.mismatch:
                self._count_steps(program, run)
                index = program.tested_steps[-1]
                step = get_step(program.expected, index)
                assert step
                bins = result.missed_bins.items()
                result.missed_bins = {
                    name: test for name, test in bins if not test(accesses[index], step)
                }
                result.test_count += 1
                if failed_run:
                    self._unexplained_run = self._unexplained_run or failed_run
                    self.setups.sort(key=lambda other: other != setup)
                return
            if isa.OPCODE(run.mismatch.accesses.word) != result.opcode:  # in the setup
                self._add_failure(FailedRun(program, run.mismatch), "a directed test")
                continue
            failed_run = failed_run or FailedRun(program, run.mismatch)
            if self.model.has_steps or result.failure:
                break
        if failed_run:
            result.test_count += 1
            result.failed_count += 1
            self._add_failure(failed_run, "a directed test")

    def check_case(self, case: Case) -> FailedRun | None:
        """Return the run of `case` if it fails, and not because of its setup."""
        failed_run = None
        for _, program, run, _ in self._iterate_runs(case):
            if not run.mismatch:
                return None
            if run.mismatch.step_index in program.tested_steps:
                failed_run = failed_run or FailedRun(program, run.mismatch)
                if self.model.has_steps:
                    break
        return failed_run

    def create_failure(self, run: FailedRun, origin: str, name: str = "") -> Failure:
        shrunk_run = None if run.mismatch.is_interrupt else shrink_failure(run, self.check_case)
        run = shrunk_run or run
        name = name or Opcode(isa.OPCODE(run.mismatch.accesses.word)).name
        return Failure(name, run, origin, shrunk_run is not None)

    def _add_failure(self, run: FailedRun, origin: str) -> None:
        """Keep the first failure of each opcode, and use that opcode in no later setup or loop."""
        if self.opcodes[Opcode(isa.OPCODE(run.mismatch.accesses.word))].failure:
            return
        failure = self.create_failure(run, origin)
        result = self.opcodes[Opcode[failure.name]]
        result.failure = result.failure or failure
        self.operations -= {failure.name, *["JSRR"] * (failure.name == "JSR")}
        setups = list_setups(self.operations, needs_stores=not self.model.has_steps)
        order = [setup[:3] for setup in self.setups]
        self.setups = sorted(
            setups, key=lambda s: order.index(s[:3]) if s[:3] in order else len(order)
        )

    def _count_steps(self, program: GeneratedProgram, run: RunResult) -> None:
        opcodes = get_opcodes(program.expected)[: run.step_count]
        for opcode in set(opcodes):
            self.opcodes[Opcode(opcode)].instruction_count += opcodes.count(opcode)
        if program.latency is None:
            self.timed_count += run.step_count
            self.cycle_count += run.cycle_count
            for (opcode, cycles), count in Counter(
                zip(opcodes, run.step_cycles, strict=False)
            ).items():
                self.opcodes[Opcode(opcode)].timed_count += count
                self.opcodes[Opcode(opcode)].cycle_count += count * cycles

    def run_random_programs(
        self, instruction_count: int = DEFAULT_INSTRUCTION_COUNT, seed: int = 0
    ) -> None:
        """Check at least `instruction_count` more, unless too little of the core works."""
        random, end = Random(seed), self.instruction_count + instruction_count
        latencies, fruitless_count = cycle(self.latencies), 0
        while (
            (count := self.instruction_count) < end
            and self.setups
            and fruitless_count < MAX_PLACEMENT_ATTEMPTS
        ):
            fruitless_count += 1
            loop = RandomLoop(self.runner.create_builder(), random, self.operations)
            try:
                program = loop.build_program(random.choice(self.setups), RANDOM_PROGRAM_STEPS)
            except PlacementError:
                continue
            run = self.runner.run_program(program := program._replace(latency=next(latencies)))
            self.random_program_count += 1
            self._count_steps(program, run)
            if run.mismatch:
                origin = f"random program {self.random_program_count} of seed {seed}"
                self._add_failure(FailedRun(program, run.mismatch), origin)
                fruitless_count += MAX_PLACEMENT_ATTEMPTS // 20
            elif self.instruction_count > count:
                fruitless_count = 0

    def run_given_program(self, given: GivenProgram) -> None:
        run, failure = self.runner.run_program(given.program), None
        self._count_steps(given.program, run)
        if run.mismatch:
            line = given.loaded_program.find_line(run.mismatch.accesses.address)
            position = f"{line.file}:{line.number}" if line else given.name
            origin = f"{position}, at instruction {run.mismatch.step_index + 1:,}"
            failure = self.create_failure(
                FailedRun(given.program, run.mismatch), origin, given.name
            )
        self.programs.append(ProgramResult(given.name, run.step_count, given.ending, failure))

    def run_interrupt_test(self) -> None:
        if (
            self.core.interrupt
            and self.model.has_steps
            and {"RTI", "LD", "LDI", "STI", "ADD", "BR"} <= self.operations
        ):
            self.run_given_program(create_interrupt_test(self.runner))
