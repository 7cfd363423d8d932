"""The contract of every engine: advance a `State` by a slice of instructions."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_condition import StopCondition
from lc3hw.sim.model.stop_reason import StopReason

# Marks are one byte of flags for each address.
BREAK = 1  #: end the slice when a step leaves this address in PC
WATCH = 2  #: end the slice after a step that stores to this address
NO_MARKS = bytes(isa.MEMORY_WORDS)
EVERY_STEP = bytes([BREAK]) * isa.MEMORY_WORDS


def build_marks(addresses: Iterable[int], mark: int) -> bytes:
    return _build_marks(frozenset(addresses), mark)


@lru_cache(maxsize=16)
def _build_marks(addresses: frozenset[int], mark: int) -> bytes:
    """Cached, since marks are compared and hashed at no cost when they are the same object."""
    marks = bytearray(NO_MARKS)
    for address in addresses:
        marks[address] = mark
    return bytes(marks)


@lru_cache(maxsize=16)
def merge_marks(*all_marks: bytes) -> bytes:
    merged = 0
    for marks in all_marks:
        merged |= int.from_bytes(marks)
    return merged.to_bytes(isa.MEMORY_WORDS)


class AdvanceResult(NamedTuple):
    log: bytes = b""  #: a trace record for each step, if that was requested
    watched: int | None = None  #: the WATCH address that the last step stored to
    stop_reason: StopReason | None = None  #: why a checking engine refuses the next step
    is_condition_met: bool = False  #: or uncertain, by the last step


class EngineError(Error):
    """An engine cannot continue. The state, its output included, is as far as it got."""

    result = AdvanceResult()


class Snapshot(NamedTuple):
    state: State
    engine_data: Any = None  #: whatever else the engine needs to continue from there


class Engine(Protocol):
    """Engines inherit from this, for the defaults."""

    #: Whether it runs at native speed, and a slice has no effect that `restore` cannot undo.
    is_fast: bool = False

    def advance(
        self,
        state: State,
        instructions: int,
        *,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        """Take at least one step from a running `state`, changing it in place.

        The slice ends right after the last of `instructions`, at a mark, or when the clock stops.
        It may end sooner, between any two steps, and does so within some tens of milliseconds so
        that keys and Ctrl-C are seen. Between slices `state` may be changed or replaced.
        Only an engine that `is_fast` takes a `condition`, and not with `record`.
        """

    def take_snapshot(self, state: State) -> Snapshot:
        """Between two steps, save all that `restore` needs."""
        return Snapshot(state.copy())

    def restore(self, state: State, snapshot: Snapshot) -> None:
        """Return `state` and the engine to a `snapshot`, which stays valid."""
        state.restore(snapshot.state)

    def notify_write(self, location: int | str) -> None:
        """Learn that the caller has set this address or register."""
        return


class EngineWrapper(Engine):
    """Base of an engine that adds behaviour to the `advance` of another."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.is_fast = engine.is_fast

    def take_snapshot(self, state: State) -> Snapshot:
        return self.engine.take_snapshot(state)

    def restore(self, state: State, snapshot: Snapshot) -> None:
        self.engine.restore(state, snapshot)

    def notify_write(self, location: int | str) -> None:
        self.engine.notify_write(location)
