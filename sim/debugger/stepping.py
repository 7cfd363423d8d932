"""The triggers that count steps, and the condition that joins all the triggers of one move."""

from collections.abc import Hashable, Iterable, Sequence
from enum import IntEnum
from heapq import merge
from typing import Any

from lc3hw.errors import UsageError
from lc3hw.isa import WORD, Opcode
from lc3hw.sim.debugger.step_log import LoggedStep, StepLog
from lc3hw.sim.debugger.triggers import Trigger, has_opcode
from lc3hw.sim.model.control_flow import CALL_OPCODES, RETURN_OPCODES
from lc3hw.sim.model.engine import BREAK, build_marks
from lc3hw.sim.model.stop_condition import MAX_CONDITION_VARIABLES, StepView, StopCondition, is_zero
from lc3hw.sim.model.trace_record import Column, get_opcodes


class Slot(IntEnum):
    """The variables of a move."""

    HITS = 0  #: of breakpoints and watchpoints, that remain
    STEPS = 1  #: that remain
    CALL = 2  #: that is being passed over, as `encode_call` gives it, or 0
    SITE = 3  #: its address
    DEPTH = 4  #: calls from there that have not returned


def encode_call(return_opcode: Opcode, other_return_address: int) -> int:
    """A call returns to the word after it, or to one other address."""
    return return_opcode << 16 | other_return_address


def count_down(step: StepView, slot: Slot, is_counted: Any) -> Any:
    """Return 1 if this brings the variable to 0."""
    if is_zero(is_counted):
        return 0
    step.variables[slot] -= is_counted
    return is_counted & (step.variables[slot] == 0)


class StepCounter(Trigger):
    """Matches the last of `step_count` steps that end at a `visible` address.

    A call that is in the table `calls` is one step, with any recursive calls from its site.
    """

    is_marked_exactly = False

    def __init__(self, step_count: int, visible: bytearray, calls: Sequence[int] = ()) -> None:
        self.visible, self.calls = visible, calls
        self.variables = [0] * len(Slot)  #: the move's
        self.variables[Slot.STEPS] = step_count

    def enter_call(self, site: int, call: int) -> None:
        """Begin inside a call, or inside the handler that interrupted `site`."""
        self.variables[Slot.CALL : Slot.DEPTH + 1] = call, site, 1

    @property
    def is_in_call(self) -> bool:
        return bool(self.variables[Slot.CALL])

    @property
    def marks(self) -> bytes | None:
        if not self.is_in_call:
            return None if self.calls else bytes(self.visible)  # BREAK is 1
        call, site = self.variables[Slot.CALL], self.variables[Slot.SITE]
        return build_marks([site, site + 1 & WORD, call & WORD], BREAK)

    def is_candidate(self, step: StepView) -> Any:
        variables, address = step.variables, step.get_field(Column.ADDRESS)
        is_step = step.look_up(self.visible, step.get_field(Column.PC))
        if not self.calls:
            return count_down(step, Slot.STEPS, is_step)
        if not step.may_hold(is_outside := variables[Slot.CALL] == 0):
            return count_down(step, Slot.STEPS, self._is_return(step))
        call = is_outside * step.look_up(self.visible, address) * step.look_up(self.calls, address)
        variables[Slot.CALL] += call
        variables[Slot.SITE] += is_outside * (address - variables[Slot.SITE])
        is_step &= variables[Slot.CALL] == 0
        return count_down(step, Slot.STEPS, is_step | self._is_return(step))

    def _is_return(self, step: StepView) -> Any:
        variables, pc = step.variables, step.get_field(Column.PC)
        call, site = variables[Slot.CALL], variables[Slot.SITE]
        is_at_site = (step.get_field(Column.ADDRESS) == site) & (call != 0)
        is_interrupted = (call & WORD) == site  # a handler is not entered by running `site`
        variables[Slot.DEPTH] += has_opcode(step, CALL_OPCODES) & is_at_site & (is_interrupted ^ 1)
        is_return = has_opcode(step, RETURN_OPCODES) & has_opcode(step, [call >> 16])
        is_return &= (pc == (site + 1 & WORD)) | (pc == (call & WORD))
        if not is_zero(is_last := count_down(step, Slot.DEPTH, is_return)):
            variables[Slot.CALL] *= is_last ^ 1
        return is_last

    def find_candidate_rows(self, log: StepLog) -> Iterable[int]:
        if not self.calls:
            return log.find_visible_rows(self.visible)
        opcodes, variables = CALL_OPCODES + RETURN_OPCODES, self.variables
        rows = enumerate(get_opcodes(log.data))
        return (row for row, opcode in rows if opcode in opcodes or not variables[Slot.CALL])


class MoveCondition(StopCondition):
    """Is met by any of `goals`, or by the last of `hit_count` steps that match `breakpoints`."""

    def __init__(
        self, goals: Sequence[Trigger], breakpoints: Sequence[Trigger], hit_count: int
    ) -> None:
        self.goals, self.breakpoints = goals, breakpoints
        self.triggers = [*goals, *breakpoints]
        self.counter = next((goal for goal in goals if isinstance(goal, StepCounter)), None)
        self.variables = self.counter.variables if self.counter else [0] * len(Slot)
        self.variables[Slot.HITS] = hit_count
        self.counts_hits = hit_count > 1
        #: By breakpoint that has a `skip_count`, the index of the variable that holds it.
        self.skip_slots = {
            trigger: index
            for index, trigger in enumerate((t for t in breakpoints if t.skip_count), len(Slot))
        }
        self.variables += [trigger.skip_count for trigger in self.skip_slots]
        if len(self.variables) > MAX_CONDITION_VARIABLES:
            limit = MAX_CONDITION_VARIABLES - len(Slot)
            raise UsageError(f"at most {limit} breakpoints may have a hit count")
        self.key: Hashable = (
            self.counts_hits,
            len(goals),
            tuple(self.skip_slots),
            *(t.key for t in self.triggers),
        )

    @property
    def is_marked_exactly(self) -> bool:
        is_counting = self.counts_hits or self.skip_slots
        return not is_counting and all(trigger.is_marked_exactly for trigger in self.triggers)

    def is_met(self, step: StepView) -> Any:
        is_hit = match_any((t for t in self.breakpoints if t not in self.skip_slots), step)
        for trigger, slot in self.skip_slots.items():
            if not is_zero(is_match := trigger.matches(step)):
                is_skipped = is_match & (step.variables[slot] != 0)
                step.variables[slot] -= is_skipped
                is_hit |= is_match ^ is_skipped
        if self.counts_hits:
            is_hit = count_down(step, Slot.HITS, is_hit)
        return is_hit | match_any(self.goals, step)

    def store_skip_counts(self) -> None:
        for trigger, slot in self.skip_slots.items():
            trigger.skip_count = self.variables[slot]

    def find_first_row(self, log: StepLog) -> int | None:
        previous_row = None
        for row in merge(*(trigger.find_candidate_rows(log) for trigger in self.triggers)):
            if row != previous_row and self.is_met(LoggedStep(log, row, self.variables)):
                return row
            previous_row = row
        return None


class MatchCounter(StopCondition):
    """Counts down the steps that may match any of `triggers`, and is met at 0."""

    def __init__(self, triggers: Sequence[Trigger]) -> None:
        self.triggers, self.variables = triggers, [0]
        self.key: Hashable = tuple(trigger.key for trigger in triggers)

    def is_met(self, step: StepView) -> Any:
        is_match = match_any(self.triggers, step) | step.is_uncertain
        step.is_uncertain = 0
        return count_down(step, Slot.HITS, is_match)


def match_any(triggers: Iterable[Trigger], step: StepView) -> Any:
    result: Any = 0
    for trigger in triggers:
        result |= trigger.matches(step)
    return result
