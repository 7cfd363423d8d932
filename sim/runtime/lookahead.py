"""Predicts what a machine will do if no more keys arrive, by running copies of its state."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from lc3hw.sim.engines.behavioural import BehaviouralEngine
from lc3hw.sim.model.engine import WATCH, Engine, build_marks
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import Step, iterate_steps

MAX_KEY_ADDRESSES = 8  #: memory words in the key by which `_search_cycle` looks up a state


class SearchRound(NamedTuple):
    """Finds a cycle of up to `stride * sample_count` instructions."""

    stride: int
    sample_count: int


#: In order of cost. The third finds a 16-bit counter in a short loop, the fourth in a long one.
SEARCH_ROUNDS = (
    SearchRound(12, 1),
    SearchRound(256, 16),
    SearchRound(2048, 256),
    SearchRound(16384, 1024),
)


class Cycle(NamedTuple):
    """A loop that the machine repeats for ever unless a key arrives. It prints nothing."""

    state: State  #: one that recurs
    period: int  #: instructions; a multiple of the shortest period
    reads_keyboard: bool  #: whether a key could end the loop


class Lookahead:
    """No method changes the states that it is given."""

    def __init__(self, engine: Engine | None = None) -> None:
        self.engine = engine or BehaviouralEngine()
        self.instruction_count = 0  #: run so far, as a measure of cost

    def run_ahead(self, state: State, count: int, *, stop_at_output: bool = False) -> State:
        """Return the state `count` instructions later, or an earlier one if the clock stops."""
        ahead = state.copy()
        self._advance(ahead, count, stop_at_output)
        return ahead

    def _advance(self, state: State, count: int, stop_at_output: bool) -> None:
        end, stalled_count = state.instructions + count, 0
        while state.instructions < end and state.running and not (stop_at_output and state.output):
            start = state.instructions
            self.engine.advance(state, end - start)
            self.instruction_count += state.instructions - start
            stalled_count = 0 if state.instructions > start else stalled_count + 1
            if stalled_count > 2:  # endless interrupts, or a strict violation
                state.running = 0

    def iterate_steps(self, state: State, count: int) -> Iterator[Step]:
        """Yield the steps of the next `count` instructions."""
        ahead, end = state.copy(), state.instructions + count
        while (start := ahead.instructions) < end and ahead.running:
            yield from iterate_steps(self.engine.advance(ahead, end - start, record=True).log)
            if ahead.instructions == start:
                return

    def bisect(
        self, states: Sequence[State], count: int, predicate: Callable[..., bool]
    ) -> Sequence[State]:
        """Advance `states` together to the last instruction count at which `predicate` is false.

        It must be false now and true after `count` instructions.
        """
        while count > 1:
            middle = [self.run_ahead(state, count // 2) for state in states]
            if predicate(*middle):
                count //= 2
            else:
                states, count = middle, count - count // 2
        return states

    def is_animated(self, cycle: Cycle) -> bool:
        """Whether `cycle` stores to the framebuffer or to a device of an extension."""
        extensions = cycle.state.architecture.extensions
        if not (extensions.framebuffer or extensions.devices):
            return False
        marks, ahead = build_marks(extensions.visible_addresses, WATCH), cycle.state.copy()
        end = ahead.instructions + cycle.period
        while ahead.instructions < end:
            if (
                self.engine.advance(ahead, end - ahead.instructions, marks=marks).watched
                is not None
            ):
                return True
        return False

    def find_cycle(
        self,
        state: State,
        rounds: Sequence[SearchRound] = SEARCH_ROUNDS,
        *,
        keyboard_only: bool = False,
    ) -> Cycle | None:
        """Return the cycle that `state` leads to, unless it first prints, reads a key or stops.

        With `keyboard_only`, give up early on code that is not looking for a key.
        """
        ahead = state.copy()
        ahead.output.clear()
        for stride, sample_count in rounds:
            poll_count = ahead.empty_polls
            # Skip the code that leads to the loop. This is also the cheap way to see output.
            self._advance(ahead, stride * sample_count, stop_at_output=True)
            if ahead.output or not ahead.running or ahead.unread_key_count:
                return None
            listening = ahead.key_interrupts or ahead.empty_polls > poll_count
            if keyboard_only and sample_count > 1 and not listening:
                return None
            if cycle := self._search_cycle(ahead, stride, sample_count):
                return cycle
        return None

    def _search_cycle(self, start: State, stride: int, sample_count: int) -> Cycle | None:
        """Baby-step giant-step: index `stride` states in a row, then look up every `stride`th."""
        baby_steps = list(self.iterate_steps(start, stride))
        devices = start.architecture.device_addresses
        addresses = (address for step in baby_steps for address, _ in step.stores)
        stored = dict.fromkeys(address for address in addresses if address not in devices)
        words = {address: start.memory[address] for address in islice(stored, MAX_KEY_ADDRESSES)}
        offsets, offset, countdowns = {}, 0, start.get_countdowns()
        for step in baby_steps:
            words.update((address, word) for address, word in step.stores if address in words)
            if not step.interrupt:
                offset += 1
                remaining = (max(count - offset, 0) for count in countdowns)
                offsets[(*step.registers, step.pc, step.psr, *words.values(), *remaining)] = offset

        sample = self.run_ahead(start, stride)
        for _ in range(sample_count):
            self._advance(sample, stride, stop_at_output=True)
            if sample.output or not sample.running:
                break
            key = (*sample.registers, sample.pc, sample.psr, *map(sample.memory.__getitem__, words))
            key += tuple(sample.get_countdowns())
            if key in offsets and State.has_same_future(
                match := self.run_ahead(start, offsets[key]), sample
            ):
                reads_keyboard = sample.empty_polls > match.empty_polls or match.takes_key_interrupt
                return Cycle(match, sample.instructions - match.instructions, reads_keyboard)
        return None
