"""The shadow state: what strict checking knows of each register and word, besides its value.

A *tag* is two 32-bit numbers, both 0 for an ordinary initialised word:

    taint    bits 15:0   the uninitialised bits
             bits 31:16  the instruction that first used the uninitialised value
    origin   bits 15:0   the address or register number that was never written
             bits 23:16  the flags below
             bits 31:24  the factor: see `taint.py`
"""

from array import array
from collections.abc import Collection
from enum import IntEnum, auto

from lc3hw import isa
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.variables import ArraySpec, Role, Variable
from lc3hw.toolchain.objects import image

# Flags of an origin
FROM_REGISTER = 1 << 16
NOT_LOADED = 1 << 17  #: no instruction has loaded this word of memory
NOT_USED = 1 << 18  #: no instruction has computed with this register's value
RETURN_ADDRESS = 1 << 19  #: as a call left it in R7
HAS_RETURNED = 1 << 20  #: a RET has been through this return address
STORED = 1 << 21  #: in memory only: the program has stored here
IS_CODES = 1 << 22  #: for CC only: the taint has the possible codes, not the bits of a result
FACTOR_SHIFT, FACTOR_ZERO = 24, 128

# Flags of an address, in USES
CODE = 1
MAYBE_CODE = 2  #: loaded from an object file, which does not say; it becomes CODE when it runs
SYSTEM = 4  #: part of the operating system
RESERVED_FOR_SYSTEM = 8  #: below x3000, and not loaded or set by the user
DEVICE = 16

#: What has a tag besides memory, by index in the register arrays
TAGGED_REGISTERS = (*(f"R{number}" for number in range(8)), "CC", "Saved_USP", "R7 before TRAP")
CC, SAVED_USP, R7_BEFORE_TRAP = 8, 9, 10

USES = "strict.uses"
MEMORY_TAGS = "strict.memory_taint", "strict.memory_origin"
REGISTER_TAGS = "strict.register_taint", "strict.register_origin"
ARRAYS = (
    ArraySpec(USES, 8, isa.MEMORY_WORDS, is_stable=True),
    *(ArraySpec(name, 32, isa.MEMORY_WORDS) for name in MEMORY_TAGS),
    *(ArraySpec(name, 32, len(TAGGED_REGISTERS)) for name in REGISTER_TAGS),
)

LAST_STEP = "strict.last_step"  #: its address, and MAY_RUN_STORED
MAY_RUN_STORED = 1 << 16  #: that step was a jump, or was itself stored at run time
CALLER = "strict.caller"  #: the last instruction outside the operating system that jumped
LAST_RESULT = "strict.last_result"  #: that set CC, if CC is tainted
LINK_WRITER = "strict.link_writer"  #: the last instruction outside the system to write R7
LINK_SOURCE = "strict.link_source"  #: the address that R7 was last loaded from
SUSPENSION = "strict.suspension"  #: a countdown, during which nothing is reported
VIOLATION = "strict.violation"  #: a `Violation`, or 0
DETAILS = "strict.detail_0", "strict.detail_1"  #: its tag, or the address that it is about
NO_ADDRESS = 1 << 16
VARIABLES = (
    *(Variable(n, 17, NO_ADDRESS, Role.BOOKKEEPING) for n in (CALLER, LINK_WRITER)),
    *(
        Variable(n, 32, 0, Role.BOOKKEEPING)
        for n in (LAST_RESULT, LINK_SOURCE, VIOLATION, *DETAILS)
    ),
    Variable(LAST_STEP, 18, 2 * NO_ADDRESS, Role.BOOKKEEPING),
    Variable(SUSPENSION, 32, 0, Role.DEADLINE),
)


class Violation(IntEnum):
    # An uninitialised value decides...
    BRANCH = auto()
    JUMP = auto()
    LOAD_ADDRESS = auto()
    STORE_ADDRESS = auto()
    OUTPUT = auto()
    DEVICE_SETTING = auto()
    INSTRUCTION = auto()  #: what an extension's instruction does

    EXECUTED_DATA = auto()
    OVERWRITTEN_CODE = auto()
    STALE_RETURN = auto()
    RETURN_TO_DATA = auto()
    SYSTEM_LOAD = auto()
    SYSTEM_STORE = auto()
    SYSTEM_STRING = auto()


_USE_BY_KIND = bytes(
    {image.INSTRUCTION: CODE, image.UNKNOWN: MAYBE_CODE}.get(k, 0) for k in range(256)
)
_ADD_SYSTEM = bytes(use | SYSTEM | RESERVED_FOR_SYSTEM for use in range(256))
_FACTOR_ONE = FACTOR_ZERO + 1 << FACTOR_SHIFT
_BLANK_ORIGINS = array("I", range(_FACTOR_ONE | NOT_LOADED, (_FACTOR_ONE | NOT_LOADED) + 0x10000))


def initialize_shadow(state: State, program: LoadedProgram, allowed: Collection[str]) -> None:
    """Fill the arrays of a `state` that has just booted. `allowed` names kinds of finding."""
    uses, taints, origins = (state.arrays[name] for name in (USES, *MEMORY_TAGS))
    uses[: isa.USER_SPACE] = array("B", [RESERVED_FOR_SYSTEM]) * isa.USER_SPACE
    if "uninitialized-memory" not in allowed:
        taints[:], origins[:] = array("I", [isa.WORD]) * isa.MEMORY_WORDS, _BLANK_ORIGINS
    for layer in program.layers:
        for origin, _, kinds in layer.blocks:
            block_uses = kinds.translate(_USE_BY_KIND)
            if layer in program.system:
                block_uses = block_uses.translate(_ADD_SYSTEM)
            uses[origin : origin + len(kinds)] = array("B", block_uses)
            for address, kind in enumerate(kinds, origin):
                if kind != image.RESERVED:
                    taints[address] = origins[address] = 0
    for address in state.architecture.device_addresses:
        uses[address], taints[address], origins[address] = DEVICE, 0, 0

    taints, origins = (state.arrays[name] for name in REGISTER_TAGS)
    for index in () if "uninitialized-register" in allowed else range(R7_BEFORE_TRAP):
        if index != isa.SP or state.user:
            taints[index] = isa.PSR_CC.mask if index == CC else isa.WORD
            flags = IS_CODES if index == CC else _FACTOR_ONE
            origins[index] = index | FROM_REGISTER | NOT_USED | flags
