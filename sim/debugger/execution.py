"""One run of a machine, from loading to restart, and the moves through its timeline."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from lc3hw import isa
from lc3hw.errors import UsageError
from lc3hw.sim.debugger.call_stack import OpenCalls, StackUnwinder
from lc3hw.sim.debugger.input_recording import RecordingDriver
from lc3hw.sim.debugger.run_control import MoveCancelledError, RunControl
from lc3hw.sim.debugger.search import (
    TriggerEngine,
    TriggerHit,
    find_previous_hit,
    iterate_logs_backward,
)
from lc3hw.sim.debugger.stepping import MoveCondition, StepCounter, encode_call
from lc3hw.sim.debugger.stop_event import ValueChange
from lc3hw.sim.debugger.timeline import Checkpoint, Poll, Timeline
from lc3hw.sim.debugger.triggers import Breakpoint, Trigger, Watchpoint
from lc3hw.sim.model.engine import EVERY_STEP
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_reason import StopReason
from lc3hw.sim.model.trace_record import get_recorded_registers
from lc3hw.sim.runtime.machine import REGISTERS, Machine
from lc3hw.sim.runtime.stop_decoding import stop_machine

INVERT_FLAGS = bytes([1, 0]) + bytes(254)  #: a table for `bytes.translate`
TRAP_STACK_WORDS = 16  #: below the supervisor's stack pointer, which the system's traps may use

#: Why a move ended. None means that it went as far as was requested.
type MoveResult = StopReason | TriggerHit | None


class ClockCycle(NamedTuple):
    number: int
    signals: Mapping[str, int]  #: their values before the clock edge that ends the cycle


class Execution:
    def __init__(self, machine: Machine, control: RunControl, call: str | None) -> None:
        self.machine, self.state, self.program = machine, machine.state, machine.program
        self.control = control
        self.call = call  #: the subroutine that the machine was started in
        self.timeline = Timeline(machine, lambda count: control.on_progress(count))
        self.triggers: Sequence[Trigger] = ()  #: the user's breakpoints and watchpoints
        self.call_end = Breakpoint(self.program.return_address) if call else None
        self.user_code = bytearray(self.program.in_system.translate(INVERT_FLAGS))
        if self.call_end:
            self.user_code[self.call_end.address] = 1
        self.visible = self.user_code[:]  #: 1 for each address where a step may end
        #: Set while an instruction is partly executed. The timeline has only whole steps, so any
        #: other move starts from this checkpoint.
        self.instruction_start: Checkpoint | None = None
        self.finding_timestamp: int | None = None  #: at which strict checking last stopped

    def set_system_visible(self, is_visible: bool) -> None:
        self.visible[:] = EVERY_STEP if is_visible else self.user_code

    @property
    def pc(self) -> int:
        """The address of the instruction that is next, or partly executed."""
        start = self.instruction_start
        return start.snapshot.state.pc if start else self.state.pc

    @property
    def has_returned(self) -> bool:
        return self.call_end is not None and self.pc == self.call_end.address

    def _check_not_returned(self) -> None:
        if self.has_returned:
            raise UsageError(f"{self.call} has returned: step back, or restart")

    def _undo_partial_instruction(self) -> bool:
        """Return whether an instruction was partly executed."""
        start, self.instruction_start = self.instruction_start, None
        if start:
            self.timeline.restore(start)
        return start is not None

    # Forwards

    def run_to(self, *goals: Trigger, hit_count: int = 1) -> MoveResult:
        """Run until one of `goals` matches, `triggers` have `hit_count` times, or the end."""
        self._check_not_returned()
        self.control.check_cancellation()
        self._undo_partial_instruction()
        if self.machine.strict and self.finding_timestamp == self.timeline.now:
            self.timeline.add_event(edit=self.machine.strict.suspend_checks)
        all_goals = [*goals, *filter(None, [self.call_end])]
        condition = MoveCondition(all_goals, self.triggers, hit_count)
        engine = TriggerEngine(self.timeline, condition)
        driver = RecordingDriver(engine, self.timeline, self.control)
        driver.counter = condition.counter
        stop_reason = driver.run_move()
        condition.store_skip_counts()
        self.finding_timestamp = self.timeline.now if stop_reason.finding else None
        if engine.hit:
            return engine.hit if set(engine.hit.triggers) - set(goals) else None
        if engine.clock_stop:
            self._rewind_before_stop(engine.clock_stop)
        return stop_reason

    def _rewind_before_stop(self, clock_stop: Checkpoint) -> None:
        """Go to the instruction that stopped the clock, where the user can fix it and continue."""
        self.timeline.restore(clock_stop)
        self._seek(self._find_earlier_step(1, self.user_code))

    def step_over(self, step_count: int) -> MoveResult:
        calls = StackUnwinder(self.timeline).build_call_table()
        return self.run_to(StepCounter(step_count, self.visible, calls))

    def step_out(self) -> MoveResult:
        open_calls = self.find_open_calls(1)
        self.control.check_cancellation()
        if open_calls:
            site, _, is_interrupt = open_calls[0]
            calls = StackUnwinder(self.timeline).build_call_table()
            goal = StepCounter(1, self.visible, calls)
            is_call = calls[site] and not is_interrupt
            goal.enter_call(site, calls[site] if is_call else encode_call(isa.Opcode.RTI, site))
            return self.run_to(goal)
        if not self.call_end:
            raise UsageError("this is the main program: there is no call to finish")
        return self.run_to()

    # By cycle

    def run_cycles(self, cycle_count: int, on_cycle: Callable[[ClockCycle], None]) -> MoveResult:
        self._check_not_returned()
        for _ in range(cycle_count):
            self.control.check_cancellation()
            cycle, stop_reason = self._run_cycle(), None
            if not self.instruction_start and self.state.output:
                self.control.console.write(bytes(self.state.output))
                self.state.output.clear()
            if not self.instruction_start and not self.state.running:
                clock_stop = self.timeline.take_checkpoint()
                stop_reason = stop_machine(self.state, self.program)
                self._rewind_before_stop(clock_stop)
            on_cycle(cycle)
            if stop_reason or self.has_returned:
                return stop_reason
        return None

    def _run_cycle(self) -> ClockCycle:
        hardware = self.machine.hardware or self.machine.core
        assert hardware
        self.instruction_start = self.instruction_start or self.timeline.take_checkpoint()
        with self.timeline.count_output():
            cycle = ClockCycle(self.state.cycles, hardware.cycle(self.state))
        if not hardware.mid_instruction:
            self.instruction_start = None
            self.timeline.commit_slice()
        return cycle

    def undo_cycles(self, cycle_count: int) -> MoveResult:
        target, distance = self.state.cycles - cycle_count, 2
        self._undo_partial_instruction()
        while self.state.cycles > target and self.timeline.now > self.timeline.start:
            self.timeline.seek(self.timeline.now - distance)
            distance *= 2
        if self.state.cycles > target:
            return self._seek(None)
        self._replay_cycles(target)
        return None

    def _replay_cycles(self, target: int) -> None:
        while self.state.cycles < target:
            self._run_cycle()
            if not self.instruction_start:
                self.state.output.clear()

    # Backwards

    @contextmanager
    def _preserve_position(self) -> Iterator[None]:
        """Let the block move the timeline, and return to the same clock cycle however it ends."""
        cycles = self.state.cycles
        self._undo_partial_instruction()
        checkpoint = self.timeline.take_checkpoint()
        try:
            yield
        finally:
            self.timeline.restore(checkpoint)
            self._replay_cycles(cycles)

    def _find_earlier_step(
        self, step_count: int, visible: bytearray, poll: Poll = lambda: None
    ) -> int | None:
        """Return the timestamp `step_count` steps ago, or None if the run is shorter.

        Only steps that end at an address where `visible[address]` is 1 count.
        """
        now, start = self.timeline.now, self.timeline.start
        with self._preserve_position():
            for log in iterate_logs_backward(self.timeline, bytes(visible), poll):
                rows = log.find_visible_rows(visible)
                if rows and log.get_timestamp(rows[-1]) >= now:
                    rows.pop()
                if step_count <= len(rows):
                    return log.get_timestamp(rows[-step_count])
                step_count -= len(rows)
        return start if step_count == 1 and now > start else None

    def _seek(self, timestamp: int | None, poll: Poll = lambda: None) -> StopReason | None:
        """Go to `timestamp`. For None, go to the start and return that as the reason."""
        self.timeline.seek(self.timeline.start if timestamp is None else timestamp, poll)
        if timestamp is None:
            return StopReason("start", "reached the start of the run", self.state.pc)
        return None

    def step_back(self, step_count: int) -> MoveResult:
        step_count -= self._undo_partial_instruction()
        if not step_count:
            return None
        poll = self.control.check_cancellation
        return self._seek(self._find_earlier_step(step_count, self.visible, poll), poll)

    def resume_backward(self) -> MoveResult:
        self._undo_partial_instruction()
        if not self.triggers:
            return self._seek(None)
        hit = self.find_previous_hit(self.triggers)
        return self._seek(None) if hit is None else self.return_to_hit(hit)

    def return_to_hit(self, hit: TriggerHit) -> MoveResult:
        self._undo_partial_instruction()
        self._seek(hit.log.get_timestamp(hit.row), self.control.check_cancellation)
        if isinstance(hit.triggers[0], Watchpoint):
            self._seek(self._find_earlier_step(1, self.visible))
        return hit

    # Queries, which leave the machine as it is

    def find_previous_hit(self, triggers: Sequence[Trigger]) -> TriggerHit | None:
        with self._preserve_position():
            return find_previous_hit(self.timeline, triggers, self.control.check_cancellation)

    def find_previous_state(self, step_count: int) -> State | None:
        with self._preserve_position():
            timestamp = self._find_earlier_step(step_count, bytearray(EVERY_STEP))
            return None if self._seek(timestamp) else self.state.copy()

    def find_open_calls(self, max_count: int | None, timeout: float | None = None) -> OpenCalls:
        """Return the calls that have not returned, as far as the search gets."""
        start_time = time.monotonic()

        def poll() -> None:
            self.control.check_cancellation()
            if timeout is not None and time.monotonic() - start_time > timeout:
                raise MoveCancelledError

        calls = OpenCalls()
        with self._preserve_position(), suppress(MoveCancelledError):
            StackUnwinder(self.timeline).collect_calls(calls, max_count, poll)
        return calls

    def find_caller_address(self) -> int | None:
        """If PC is in the hidden operating system, return the last visible instruction."""
        if self.visible[self.pc] or self.instruction_start:
            return None
        with self._preserve_position():
            self._seek(self._find_earlier_step(1, self.visible))
            return self.state.pc

    def find_changes(self, before: State) -> Iterator[ValueChange]:
        state = self.state
        old_values, new_values = get_recorded_registers(before), get_recorded_registers(state)
        for name, old_value, new_value in zip(REGISTERS, old_values, new_values, strict=False):
            if old_value != new_value:
                yield ValueChange(name, old_value, new_value)
        if before.memory != state.memory:
            for address in compress(count(), map(ne, before.memory, state.memory, strict=True)):
                if not self._is_system_scratch(address):
                    yield ValueChange(address, before.memory[address], state.memory[address])

    def _is_system_scratch(self, address: int) -> bool:
        if not isa.SYSTEM_SPACE <= address < isa.USER_SPACE or 0 not in self.visible:
            return False
        stack_top = self.state.saved_ssp if self.state.user else self.state.registers[isa.SP]
        return not self.visible[address] or stack_top - TRAP_STACK_WORDS <= address < stack_top
