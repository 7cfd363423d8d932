"""What a move of the debugger returns: why and where it stopped, and what it changed."""

from typing import Literal, NamedTuple

from lc3hw.errors import Error
from lc3hw.sim.model.stop_reason import StopKind, StopReason
from lc3hw.sim.runtime.machine_config import Location

type StopEventKind = (
    StopKind  # halt, exception, input, limit, cancelled, or the start of the history
    | Literal[
        "entry",  # the program has just been loaded
        "step",  # the move went as far as was requested
        "breakpoint",
        "watchpoint",
        "returned",  # from the subroutine of `RunConfig.call`
        "assignment",
        "error",  # the engine cannot continue
    ]
)


class ValueChange(NamedTuple):
    location: Location  #: an address, or one of R0 to R7, PC and PSR
    old_value: int
    new_value: int


class WatchedWrite(NamedTuple):
    location: Location
    old_value: int | None  #: None for the key that GETC or IN returns in R0
    new_value: int
    writer_address: int


class BreakpointHit(NamedTuple):
    number: int
    write: WatchedWrite | None = None  #: set for a watchpoint


class StopEvent(NamedTuple):
    kind: StopEventKind
    address: int  #: of the instruction that is next, or partly executed
    #: If `address` is in the hidden operating system, the program's instruction that led there.
    caller_address: int | None = None
    hits: tuple[BreakpointHit, ...] = ()  #: in order of number
    reason: StopReason | None = None  #: set if `kind` is a `StopKind`
    error: Error | None = None  #: set if `kind` is "error"
    #: Registers, then memory by address, without the hidden operating system's scratch words.
    changes: tuple[ValueChange, ...] = ()
