"""The interface of the debugger. It never prints and parses no commands: front ends do that."""

from collections.abc import Callable, Sequence

from lc3hw.arguments import check_integer
from lc3hw.errors import Error, UsageError
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.files import Path
from lc3hw.sim.debugger.breakpoints import BreakpointSpec, BreakpointTable
from lc3hw.sim.debugger.call_stack import CallStack
from lc3hw.sim.debugger.evaluator import Evaluator
from lc3hw.sim.debugger.execution import ClockCycle, Execution, MoveResult
from lc3hw.sim.debugger.run_control import MoveCancelledError, RunControl
from lc3hw.sim.debugger.search import TriggerHit
from lc3hw.sim.debugger.source_map import SourcePosition, format_code_location
from lc3hw.sim.debugger.stepping import StepCounter
from lc3hw.sim.debugger.stop_event import BreakpointHit, StopEvent, StopEventKind, WatchedWrite
from lc3hw.sim.debugger.triggers import Breakpoint, Watchpoint
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_reason import StopReason
from lc3hw.sim.runtime.console import BufferedConsole
from lc3hw.sim.runtime.machine import Machine, require
from lc3hw.sim.runtime.machine_config import Location
from lc3hw.sim.runtime.run_config import RunConfig
from lc3hw.toolchain.loader import load_files
from lc3hw.toolchain.objects.image import Image


class Debugger:
    """Each move blocks, and returns a `StopEvent`. An invalid request raises `UsageError`.

    Only `cancel_move` may be called while another method is running.
    """

    machine: Machine  #: for reading; `restart` replaces it, and `evaluator` too
    evaluator: Evaluator
    last_stop: StopEvent

    def __init__(
        self,
        programs: Sequence[Image | Path],
        config: RunConfig | None = None,
        control: RunControl | None = None,
        *,
        support: Sequence[Image | Path] = (),
        load_programs: Callable[[Sequence[Image | Path], ExtensionSet], list[Image]] = load_files,
        on_load: Callable[[Machine], None] = lambda machine: None,
    ) -> None:
        """Stop before the first instruction. Each start calls `load_programs` and `on_load`."""
        self.programs, self.support = programs, support
        self.config = config = config or RunConfig()
        self.control = control or RunControl(BufferedConsole())
        self._load_programs, self._on_load = load_programs, on_load
        self._is_system_visible = False
        if config.call is None:
            message = "`stack` holds the arguments of `call`: give both"
            require(not config.stack, message, "stack", "call")
        else:
            require("start" not in config.options, "give either `start` or `call`", "start", "call")
        self._start_execution()
        self.breakpoints = BreakpointTable(self.evaluator, self._execution.visible)

    def _start_execution(self) -> None:
        programs, support = (
            self._load_programs(files, self.config.extensions) if files else []
            for files in (self.programs, self.support)
        )
        self.machine = machine = self.config.start(programs, support)
        self.evaluator = Evaluator(machine)
        self._execution = Execution(machine, self.control, self.config.call)
        self._execution.set_system_visible(self._is_system_visible)
        self.queue_keys(self.config.input)
        self.last_stop = StopEvent("entry", machine.state.pc)
        self._on_load(machine)

    def restart(self) -> list[tuple[BreakpointSpec, UsageError]]:
        """Load the programs again, and return the breakpoints deleted for a lost location.

        If loading raises an error, the current run is unaffected.
        """
        self._start_execution()
        return self.breakpoints.resolve_again(self.evaluator, self._execution.visible)

    @property
    def is_system_visible(self) -> bool:
        """Whether steps enter the operating system, and its writes are reported."""
        return self._is_system_visible

    @is_system_visible.setter
    def is_system_visible(self, is_visible: bool) -> None:
        self._is_system_visible = is_visible
        self._execution.set_system_visible(is_visible)

    @property
    def has_returned(self) -> bool:
        """Whether the subroutine `config.call` has returned, so that no instruction is next."""
        return self._execution.has_returned

    @property
    def output_count(self) -> int:
        """The bytes printed from the start until now. A move backwards lowers it."""
        return self._execution.timeline.output_count

    def cancel_move(self) -> None:
        """From any thread or a signal handler, stop the current move or, if none, the next."""
        self.control.is_cancel_requested = True

    # Moves

    def step_into(self, count: int = 1) -> StopEvent:
        goal = StepCounter(check_integer("count", count, 1), self._execution.visible)
        return self._run_move(lambda: self._execution.run_to(goal))

    def step_over(self, count: int = 1) -> StopEvent:
        """Run `count` steps, with a whole call as one step."""
        return self._run_move(lambda: self._execution.step_over(check_integer("count", count, 1)))

    def step_out(self) -> StopEvent:
        """Run until the current subroutine, trap or handler returns."""
        return self._run_move(self._execution.step_out)

    def step_back(self, count: int = 1) -> StopEvent:
        return self._run_move(lambda: self._execution.step_back(check_integer("count", count, 1)))

    def resume(self, count: int = 1) -> StopEvent:
        """Run until breakpoints and watchpoints have been hit `count` times."""
        check_integer("count", count, 1)
        return self._run_move(lambda: self._execution.run_to(hit_count=count))

    def resume_from_entry(self) -> StopEvent:
        """Resume, unless a breakpoint at the current instruction applies."""
        hits = []
        for spec in self.breakpoints:
            if spec.is_watchpoint or spec.address != self._execution.pc:
                continue
            if not spec.condition or self.evaluator.evaluate(spec.condition):
                hits += [] if spec.trigger.skip_count else [BreakpointHit(spec.number)]
                spec.trigger.skip_count = max(spec.trigger.skip_count - 1, 0)
        if not hits:
            return self.resume()
        return self._report_stop("breakpoint", self.machine.state, tuple(hits))

    def resume_backward(self) -> StopEvent:
        """Go to the previous breakpoint hit, or to just before the last watched write."""
        return self._run_move(self._execution.resume_backward)

    def return_to_last_write(self, location: Location) -> StopEvent:
        """Go to just before the write that `find_last_write` finds, ignoring breakpoints."""
        watchpoint = self.breakpoints.create_watchpoint(location)

        def move() -> MoveResult:
            if (hit := self._execution.find_previous_hit([watchpoint])) is None:
                raise UsageError(f"no instruction has written {format_code_location(location)}")
            return self._execution.return_to_hit(hit)

        return self._run_move(move)

    def run_to(self, location: Location | SourcePosition) -> StopEvent:
        """Run to `location`, which is as for `BreakpointTable.add_breakpoint`."""
        goal = Breakpoint(self.evaluator.resolve_code_address(format_code_location(location)))
        return self._run_move(lambda: self._execution.run_to(goal))

    def step_cycles(
        self, count: int = 1, on_cycle: Callable[[ClockCycle], None] = lambda cycle: None
    ) -> StopEvent:
        """Run `count` clock cycles, ignoring breakpoints, and pass each to `on_cycle`."""
        self._check_cycle_count(count)
        return self._run_move(lambda: self._execution.run_cycles(count, on_cycle))

    def step_back_cycles(self, count: int = 1) -> StopEvent:
        self._check_cycle_count(count)
        return self._run_move(lambda: self._execution.undo_cycles(count))

    def _check_cycle_count(self, count: int) -> None:
        check_integer("count", count, 1)
        message = "a clock cycle needs the hardware: start with `engine` amaranth or compiled"
        require(self.machine.config.is_hardware, message, "engine")

    def _run_move(self, move: Callable[[], MoveResult]) -> StopEvent:
        before = self.machine.state.copy()
        self._execution.triggers = [spec.trigger for spec in self.breakpoints]
        try:
            result = move()
        except MoveCancelledError:
            result = StopReason("cancelled", "interrupted", self._execution.pc)
        except UsageError:
            raise
        except Error as error:  # the machine may have moved, so this is a stop too
            return self._report_stop("error", before, error=error)
        finally:
            self.control.is_cancel_requested = False
        if isinstance(result, StopReason):
            return self._report_stop(result.kind, before, reason=result)
        hits = self._describe_hits(result) if result else ()
        kind: StopEventKind = "step"
        # A replayed assignment to PC may have moved the machine since the return.
        if self.has_returned or result and self._execution.call_end in result.triggers:
            kind = "returned"
        elif hits:
            kind = "watchpoint" if hits[0].write else "breakpoint"
        return self._report_stop(kind, before, hits)

    def _describe_hits(self, hit: TriggerHit) -> tuple[BreakpointHit, ...]:
        return tuple(
            BreakpointHit(spec.number, spec.trigger.get_write(hit.log, hit.row))
            if isinstance(spec.trigger, Watchpoint)
            else BreakpointHit(spec.number)
            for spec in self.breakpoints
            if spec.trigger in hit.triggers
        )

    def _report_stop(
        self,
        kind: StopEventKind,
        before: State,
        hits: tuple[BreakpointHit, ...] = (),
        reason: StopReason | None = None,
        error: Error | None = None,
    ) -> StopEvent:
        execution = self._execution
        caller, changes = execution.find_caller_address(), tuple(execution.find_changes(before))
        self.last_stop = StopEvent(kind, execution.pc, caller, hits, reason, error, changes)
        return self.last_stop

    # State

    def get_call_stack(
        self, max_call_count: int | None = None, timeout: float | None = None
    ) -> CallStack:
        """Return the frames, innermost first, by searching the history.

        If `max_call_count`, `timeout` or `cancel_move` ends the search, the last has no name.
        """
        calls = self._execution.find_open_calls(max_call_count, timeout)
        self.control.is_cancel_requested = False
        labels = self.machine.program.labels
        return CallStack(calls, self._execution.pc, labels, self.config.call or "main")

    def find_last_write(self, location: Location) -> WatchedWrite | None:
        """Return the last write that a watchpoint on `location` would have stopped at, if any."""
        watchpoint = self.breakpoints.create_watchpoint(location)
        try:
            hit = self._execution.find_previous_hit([watchpoint])
        except MoveCancelledError:
            raise Error("the search was interrupted") from None
        finally:
            self.control.is_cancel_requested = False
        return watchpoint.get_write(hit.log, hit.row) if hit else None

    def find_previous_state(self, count: int = 1) -> State | None:
        """Return the state `count` instructions or interrupts ago, or None before the start."""
        return self._execution.find_previous_state(check_integer("count", count, 1))

    def find_caller_address(self) -> int | None:
        """Return what `StopEvent.caller_address` would be now. `control.on_wait` may call this."""
        return self._execution.find_caller_address()

    def assign_value(self, target: Location, value: str) -> StopEvent:
        """Set a register, CC or memory to `value`: expressions with commas, or a quoted string.

        Any later history is discarded, and its keys are queued.
        """
        machine, before = self.machine, self.machine.state.copy()
        location, words = self.evaluator.resolve_assignment(target, value)
        self._check_between_instructions()
        machine.resolve_locations(location, len(words))

        def apply_edit() -> None:
            machine[location] = words
            machine.state.running = 1  # only the program may stop the clock

        self._execution.timeline.add_event(edit=apply_edit)
        self._execution.finding_timestamp = None  # check the instruction again
        return self._report_stop("assignment", before)

    def queue_keys(self, keys: bytes) -> None:
        self._check_between_instructions()
        self._execution.timeline.add_event(keys)

    def _check_between_instructions(self) -> None:
        if self._execution.instruction_start:
            raise UsageError("an instruction is under way: step to its end, or back to its start")
