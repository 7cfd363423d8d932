"""Decides when a program is waiting for a key: when its whole state recurs without one."""

import sys
from typing import NamedTuple

from lc3hw.sim.model.state import State
from lc3hw.sim.runtime.lookahead import SEARCH_ROUNDS, Cycle, Lookahead

#: After the end of input, a program may look for a key for this many instructions with no output.
BACKSTOP_INSTRUCTIONS = 1_000_000_000
#: Slices start short and grow, so that a wait is found soon after it begins.
FIRST_SLICE_LENGTH, SLICE_GROWTH, MAX_PREDICTION_LENGTH = 1024, 8, 1 << 24
MAX_BACKOFF = 500_000_000  #: instructions between two costly searches
#: The factor by which those are rarer in a program that has only enabled keyboard interrupts. It
#: runs at full speed, at which a search takes as long as hundreds of millions of instructions.
INTERRUPT_BACKOFF_FACTOR = 16


class KeyWait(NamedTuple):
    """Instruction counts. From `first_poll` on, the program prints nothing until a key arrives."""

    first_poll: int  #: until here, it makes no difference whether a key has arrived
    loop_start: int  #: the loop that waits begins here
    period: int


class IdleDetector:
    """Finds waits in one run, and limits slices so that the machine stops where a wait begins.

    A slow engine is kept from overrunning that point by running the fast one ahead of it
    (`predicts`). On the fast engine, the caller can undo the slice that overran it.
    """

    def __init__(self, predicts: bool, is_watched: bool) -> None:
        self.predicts = predicts
        self.is_watched = is_watched  #: by a person, for whom an animation must keep moving
        self.lookahead = Lookahead()
        self.slice_length = FIRST_SLICE_LENGTH
        self.silent_count = 0  #: instructions spent looking for a key since the last I/O
        self.reset()

    def reset(self) -> None:
        """Forget all predictions, since keys have arrived."""
        self.wait: KeyWait | None = None
        self.predicted_until = 0
        self.backoff, self.next_full_search = 0, 0
        self.has_checked_backstop = False

    def restart(self) -> None:
        """Begin again after a wait, since the next may follow soon."""
        self.reset()
        self.slice_length = FIRST_SLICE_LENGTH

    def get_slice_limit(self, state: State, stop_at_first_poll: bool) -> int:
        """Return how many instructions may run next: 0 if the program is waiting now."""
        now = state.instructions
        if not self.wait and now >= self.predicted_until:
            length = self.slice_length
            self.slice_length = min(SLICE_GROWTH * length, MAX_PREDICTION_LENGTH)
            if not self.predicts:
                return length if length < MAX_PREDICTION_LENGTH else sys.maxsize
            self.predicted_until = now + length
            if state.unread_key_count < length:
                self.find_wait(state, self.lookahead.run_ahead(state, length), thorough=True)
        if self.wait:
            return max(
                (self.wait.first_poll if stop_at_first_poll else self.wait.loop_start) - now, 0
            )
        return self.predicted_until - now

    def find_wait(self, before: State, after: State, thorough: bool) -> bool:
        """Return whether `after` leads to a new `wait`, which may have begun since `before`."""
        if self.wait or not (after.running and after.is_listening):
            return False
        thorough = thorough or after.instructions >= self.next_full_search
        rounds = SEARCH_ROUNDS if thorough else SEARCH_ROUNDS[:1]
        self.lookahead.instruction_count = 0
        cycle = self.lookahead.find_cycle(after, rounds, keyboard_only=True)
        if (
            cycle
            and cycle.reads_keyboard
            and not (self.is_watched and self.lookahead.is_animated(cycle))
        ):
            start = self._find_first_poll(before, after)
            self.wait = KeyWait(
                start.instructions, self._find_loop_start(start, cycle), cycle.period
            )
        elif thorough:
            cost = self.lookahead.instruction_count
            self.backoff = min(4 * max(self.backoff, cost), MAX_BACKOFF)
            factor = 1 if after.empty_polls else INTERRUPT_BACKOFF_FACTOR
            self.next_full_search = after.instructions + factor * self.backoff
        return self.wait is not None

    def _find_first_poll(self, before: State, after: State) -> State:
        """Return the state after the last I/O and just before the keyboard is next looked at."""

        def is_past_io(state: State) -> bool:
            return (state.keys_read, len(state.output)) == (after.keys_read, len(after.output))

        def has_polled(state: State) -> bool:
            return is_past_io(state) and state.is_listening

        if has_polled(before):
            return before
        count = after.instructions - before.instructions
        (state,) = self.lookahead.bisect([before], count, has_polled)
        return state if is_past_io(state) else self.lookahead.run_ahead(state, 1)

    def _find_loop_start(self, start: State, cycle: Cycle) -> int:
        """Return the count of the first state that recurs, or of the poll that leads into it."""
        pair = start, self.lookahead.run_ahead(start, cycle.period)
        if State.has_same_future(*pair):
            return start.instructions
        count = cycle.state.instructions - start.instructions
        last, _ = self.lookahead.bisect(pair, count, State.has_same_future)
        is_poll = self.lookahead.run_ahead(last, 1).empty_polls > last.empty_polls
        return last.instructions if is_poll else last.instructions + 1

    def count_slice(self, state: State, length: int, poll_count: int, had_io: bool) -> None:
        """Add a slice of `length` instructions and `poll_count` empty polls to `silent_count`."""
        if had_io:
            self.silent_count, self.has_checked_backstop = 0, False
        elif state.is_listening and (poll_count or state.takes_key_interrupt):
            self.silent_count += length

    def is_at_backstop(self, state: State, remaining_count: int) -> bool:
        """After the end of input: whether to give up on a program whose state does not recur."""
        distance = BACKSTOP_INSTRUCTIONS - self.silent_count
        if distance <= 0:
            return True
        # A slow engine would take days to get there, so the fast one finds out what it would do.
        if not self.predicts or not self.silent_count or self.wait or self.has_checked_backstop:
            return False
        self.has_checked_backstop = True
        if remaining_count < distance:
            return False
        ahead = self.lookahead.run_ahead(state, distance, stop_at_output=True)
        if ahead.output or not ahead.running:
            return False
        later = self.lookahead.run_ahead(ahead, MAX_PREDICTION_LENGTH)
        return ahead.takes_key_interrupt or later.empty_polls != ahead.empty_polls
