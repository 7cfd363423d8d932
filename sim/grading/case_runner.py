"""Runs a case on a program, and describes each check that fails."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.sim.grading.case import Case
from lc3hw.sim.grading.differences import format_excerpt
from lc3hw.sim.grading.output_checks import check_output
from lc3hw.sim.grading.resident_machine import ResidentMachine, is_resident_faster
from lc3hw.sim.grading.state_checks import StateChecks
from lc3hw.sim.model.engine import BREAK, AdvanceResult, build_marks
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.stop_reason import StopReason
from lc3hw.sim.runtime.console import BufferedConsole
from lc3hw.sim.runtime.driver import Driver, Listener
from lc3hw.sim.runtime.machine import Machine, describe_unexpected_stop
from lc3hw.sim.runtime.machine_config import ENGINES, OPTIONS
from lc3hw.sim.runtime.run_config import RunConfig, load_with_support
from lc3hw.toolchain.loader import load_files
from lc3hw.toolchain.objects.image import Image
lazy from lc3hw.sim.grading.trace_checks import TraceChecks
lazy from lc3hw.sim.runtime.trap_entry import describe_wrong_return, enter_trap

MAX_OUTPUT_LENGTH = 1_000_000  #: bytes, beyond what the case expects
EXPECTED_STOPS = {"halt": "halt", "input": "wait for a key", "limit": "run until the limit"}


class GraderError(Error):
    """A mistake in the grading file that shows only when a submission runs."""


class Verdict(NamedTuple):
    problems: Sequence[str]
    instruction_count: int
    setup: RunConfig | None  #: that reproduces the run, if one does
    partial_points: float = 0


class CaseRunner:
    """For one submission or reference. Cases share a loaded program where they can."""

    def __init__(self, images: Sequence[Image], support: Mapping[str, Image]) -> None:
        self.images, self.support = images, support
        self._programs: dict[object, LoadedProgram] = {}
        self._residents: dict[object, ResidentMachine] = {}

    def load_program(self, case: Case) -> LoadedProgram:
        setup = case.setup
        if (key := (setup.edition, case.support)) not in self._programs:
            support = [self.support[path] for path in case.support]
            if support and any(image.references for image in (*self.images, *support)):
                load_files([*self.images, *support])  # which reports code that another overlaps
            self._programs[key] = load_with_support(self.images, support, key[0], setup.extensions)
        return self._programs[key]

    def run_case(self, case: Case, listeners: Sequence[Listener] = ()) -> CaseRun:
        """`listeners` get the log of the run. Its machine is valid only until the next run."""
        needs_log = case.needs_log
        fast_case = replace_slow_engine(case) if "engine" in case.setup.options else case
        if fast_case is not case or needs_log and _is_behavioural(case) and not listeners:
            # Logging and Amaranth are slow, so first find out whether the run ends.
            run = self._run_once(fast_case, bool(listeners), listeners)
            if run.exceeded_limit:
                return run
        return self._run_once(case, needs_log or bool(listeners), listeners)

    def _run_once(self, case: Case, record: bool, listeners: Sequence[Listener]) -> CaseRun:
        setup = case.setup
        if _is_behavioural(case) and case.stop != "input" and is_resident_faster():
            key = case.support, setup.call, repr(setup.options) if setup.options else None
            if not (resident := self._residents.get(key)):
                machine = Machine(self.load_program(case), **setup.get_boot_options())
                resident = self._residents[key] = ResidentMachine(machine, setup.call is not None)
            run = CaseRun(case, resident.reset(), self.images, record, listeners)
            if stop := resident.run(setup.input, case.limit, run.max_output_length, run.listeners):
                run.finish(stop, bytes(resident.machine.state.output))
                return run
        machine = Machine(self.load_program(case), **setup.get_boot_options())
        run = CaseRun(case, machine, self.images, record, listeners)
        run.drive()
        return run


def _is_behavioural(case: Case) -> bool:
    return bool(case.setup.options.get("engine", ENGINES[0]) == ENGINES[0])


def replace_slow_engine(case: Case) -> Case:
    """Return `case` on the behavioural engine if it is for Amaranth with the stock microcode."""
    options = case.setup.options
    if options.get("engine") != "amaranth" or "microcode" in options:
        return case
    options = {name: options[name] for name in options if not OPTIONS[name].needs_hardware}
    return case._replace(setup=case.setup._replace(options=options | {"engine": ENGINES[0]}))


class CaseRun:
    """The constructor sets up a `machine` that has just booted. `finish` sets `verdict`."""

    verdict: Verdict
    output: bytes
    exceeded_limit = False  #: whether it failed by running or printing for too long
    trace_checks: TraceChecks | None = None

    def __init__(
        self,
        case: Case,
        machine: Machine,
        images: Sequence[Image],
        record: bool,
        listeners: Sequence[Listener],
    ) -> None:
        self.case, self.machine, self.images = case, machine, images
        self.listeners = listeners  #: that need a log
        self.max_output_length = MAX_OUTPUT_LENGTH + len(case.output or b"")
        case.setup.apply_presets(machine)
        self.state_checks = StateChecks(case, machine)
        if record and case.needs_log:
            self.trace_checks = TraceChecks(case, machine, self._mark_own_code())
            self.listeners = [*listeners, self.trace_checks.observe_slice]
        if (vector := case.setup.trap_vector) is not None:
            enter_trap(machine, vector)

    def _mark_own_code(self) -> bytes:
        program, flags = self.machine.program, bytearray([1]) * isa.MEMORY_WORDS
        own_images = program.images[: len(self.images)]
        for layer in program.layers:
            for origin, words, _ in layer.blocks:
                flags[origin : origin + len(words)] = bytes([layer in own_images]) * len(words)
        return bytes(flags)

    def drive(self) -> None:
        """Run the machine to its stop, on any engine, and then `finish`."""
        case, machine = self.case, self.machine
        console = BufferedConsole(case.setup.input)
        driver = Driver(machine.engine, machine.state, machine.program, console)

        def limit_output(_: AdvanceResult) -> None:
            driver.cancelled = len(console.output) > self.max_output_length

        stop = driver.run(
            case.limit,
            marks=build_marks([machine.program.return_address] if case.setup.call else [], BREAK),
            record=bool(self.listeners),
            listeners=[limit_output, *self.listeners],
        )
        self.finish(stop, bytes(console.output))

    def finish(self, stop: StopReason, output: bytes) -> None:
        case, self.output = self.case, output
        if len(output) > self.max_output_length:
            problems, self.exceeded_limit = [describe_excess_output(output)], True
        elif stop.kind != ("mark" if case.setup.call else case.stop):
            problems, self.exceeded_limit = [self._describe_stop(stop)], stop.kind == "limit"
            if self.trace_checks and self.trace_checks.violation:  # which may be the cause
                problems.append(self.trace_checks.violation)
        else:
            problems = self.find_problems(output)
        self.verdict = Verdict(problems, self.machine.state.instructions, case.setup)

    def _describe_stop(self, stop: StopReason) -> str:
        setup, machine = self.case.setup, self.machine
        goal = (
            f"{setup.call} to return" if setup.call else f"it to {EXPECTED_STOPS[self.case.stop]}"
        )
        note = (
            "" if (vector := setup.trap_vector) is None else describe_wrong_return(machine, vector)
        )
        return describe_unexpected_stop(stop, machine.program, goal) + note

    def find_problems(self, output: bytes) -> list[str]:
        """Apply every check of the case, other than how the run stopped."""
        case, problems = self.case, self.state_checks.find_problems()
        if self.trace_checks:
            problems += self.trace_checks.find_problems()
        if case.max_words is not None:
            word_count = sum(len(block.words) for image in self.images for block in image.blocks)
            if word_count > case.max_words:
                budget = f"at most {case.max_words:,}"
                problems.append(f"words of memory: expected {budget}, got {word_count:,}")
        if case.checks_output:
            problems += check_output(case, output)
        return problems


def describe_excess_output(output: bytes | bytearray) -> str:
    return f"printed more than {MAX_OUTPUT_LENGTH:,} bytes, from {format_excerpt(output)}"
