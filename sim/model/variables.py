"""The schema of the machine's state. `Architecture.variables` adds those of the devices.

Snapshots, the native memory layout and the transfer to hardware are all built from it.
"""

from enum import Enum, auto
from typing import Any, NamedTuple

from lc3hw import isa


class Role(Enum):
    REGISTER = auto()  #: decides what the program does
    BOOKKEEPING = auto()  #: does not, or never changes
    #: The instruction count at which a countdown expires, or the current count if it has.
    #: During a slice it counts from the slice's start.
    DEADLINE = auto()


class Variable(NamedTuple):
    """An unsigned number that every engine keeps."""

    name: str
    bits: int
    initial: int = 0
    role: Role = Role.REGISTER


class ArraySpec(NamedTuple):
    """An array of unsigned numbers that every behavioural tier keeps. It starts as zeros."""

    name: str
    bits: int  #: 8 or 32
    length: int
    #: Whether an element never changes once the instruction at its index has run, so that the
    #: translator may take it for a constant.
    is_stable: bool = False


CPU_VARIABLES = (
    Variable("pc", 16, isa.USER_SPACE),
    Variable("user", 1, 1),  # PSR[15]
    Variable("priority", 3),  # PSR[10:8]
    Variable("cc", 3, isa.Z),  # PSR[2:0]; RTI can make it any three bits
    Variable("saved_ssp", 16, isa.USER_SPACE),
    Variable("saved_usp", 16),
    Variable("running", 1, 1),  # MCR[15]; clearing it stops the machine after that instruction
    Variable("key_delay", 31, role=Role.BOOKKEEPING),
    # Reads of KBSR or KBDR that found no key, since the last key or output
    Variable("empty_polls", 32, role=Role.BOOKKEEPING),
    # A 2nd-edition TRAP saves neither, and the report of a HALT needs both.
    Variable("r7_before_trap", 16, role=Role.BOOKKEEPING),
    Variable("cc_before_trap", 3, role=Role.BOOKKEEPING),
)

#: What an `AbstractMachine` has only during a slice, besides each countdown's `is_expired`.
SLICE_VARIABLES = (
    Variable("instructions", 32),
    Variable("limit", 32),  # the instruction count at which the slice ends
    Variable("next_event_time", 32),  # until this count, the devices need no polling
    Variable("key_count", 32),
    Variable("keys_read", 32),
)


class UndeclaredFieldError(AttributeError):
    def __init__(self, name: str) -> None:
        super().__init__(f"`{name}` is not a declared state variable")


def pack_psr(state: Any) -> Any:
    """Return the PSR of a `State`, or of any machine with the same three variables."""
    return state.user << isa.PSR_USER.low | state.priority << isa.PSR_PRIORITY.low | state.cc


def unpack_psr(state: Any, word: Any) -> None:
    state.user = isa.PSR_USER(word)
    state.priority = isa.PSR_PRIORITY(word)
    state.cc = isa.PSR_CC(word)
