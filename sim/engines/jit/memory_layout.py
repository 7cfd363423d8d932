"""The layout of the memory that Python and the generated code share."""

import struct
from functools import lru_cache

from lc3hw.errors import Error
from lc3hw.isa import MEMORY_WORDS, WORD
from lc3hw.sim.engines.jit.values import ALL_BITS, get_low_half_wat, get_wat
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.stop_condition import MAX_CONDITION_TABLES, MAX_CONDITION_VARIABLES
from lc3hw.sim.model.trace_record import RECORD_WORDS
from lc3hw.sim.model.variables import CPU_VARIABLES, SLICE_VARIABLES, Variable
from lc3hw.sim.model.word import Word


class WasmArray:
    """`length` unsigned numbers of `size` bytes each."""

    allocated_size = 0  #: of the fixed arrays so far

    def __init__(self, length: int, size: int, start: int | None = None) -> None:
        """Without a `start`, it is one of the fixed arrays, and follows the last of them."""
        self.start = WasmArray.allocated_size if start is None else start
        self.length = length
        self.size = size
        self.possible_bits = {1: 0xFF, 2: WORD, 4: ALL_BITS}[size]
        self.load_op = {1: "i32.load8_u", 2: "i32.load16_u", 4: "i32.load"}[size]
        self.store_op = {1: "i32.store8", 2: "i32.store16", 4: "i32.store"}[size]
        self.span = slice(self.start, self.start + length * size)
        # An odd number of cache lines, so that one index falls in a different set in each array.
        self.next_start = self.span.stop + 5 * 64 & -64
        if start is None:
            WasmArray.allocated_size = self.next_start

    def get_view(self, memory: memoryview) -> memoryview:
        return memory[self.span].cast("B" if self.size == 1 else "H" if self.size == 2 else "I")

    def format_offset(self, index: Word) -> str:
        return get_wat(index << self.size // 2)

    def format_value(self, value: Word) -> str:
        """Return the cheapest code for a value that is to be stored here."""
        return get_wat(value) if self.size > 2 else get_low_half_wat(value)

    def load(self, index: Word) -> str:
        return f"({self.load_op} offset={self.start} {self.format_offset(index)})"

    def store(self, index: Word, wat: str) -> str:
        return f"({self.store_op} offset={self.start} {self.format_offset(index)} {wat})"


JIT_VARIABLES = (
    Variable("output_size", 32),
    Variable("quota", 32),  # steps that the interpreter may still take
    Variable("crossing_count", 32),  # exits from a region by a jump
    Variable("log_size", 32),  # in words
    Variable("store_count", 32),
    Variable("watched", 32),  # one more than the address, or 0
    Variable("code_changed", 1),
    Variable("is_condition_met", 1),
)
#: These have the same slots in every architecture.
FIXED_VARIABLES = (*CPU_VARIABLES, *SLICE_VARIABLES, *JIT_VARIABLES)
FIXED_SLOTS = {variable.name: slot for slot, variable in enumerate(FIXED_VARIABLES)}
MAX_VARIABLE_COUNT = 1024


class VariableLayout:
    """Where the variables of an architecture lie in VARIABLES, and where its arrays lie."""

    def __init__(self, architecture: Architecture) -> None:
        variables = (*FIXED_VARIABLES, *architecture.variables, *architecture.slice_variables)
        #: By variable, the bits that it may set.
        self.masks = {v.name: ALL_BITS if v.bits == 32 else (1 << v.bits) - 1 for v in variables}
        self.slots = {name: slot for slot, name in enumerate(self.masks)}
        self.struct = struct.Struct(f"<{len(self.slots)}I")
        self.arrays: dict[str, WasmArray] = {}
        self.memory_size = FIXED_SIZE
        for name, bits, length, _ in architecture.arrays:
            self.arrays[name] = WasmArray(length, bits // 8, self.memory_size)
            self.memory_size = self.arrays[name].next_start
        if len(self.slots) > MAX_VARIABLE_COUNT:
            raise Error(f"the machine has more than {MAX_VARIABLE_COUNT:,} state variables")


get_variable_layout = lru_cache(maxsize=64)(VariableLayout)

RAM = WasmArray(MEMORY_WORDS, 2)
REGISTERS = WasmArray(8, 2)
VARIABLES = WasmArray(MAX_VARIABLE_COUNT, 4)
KEYS = WasmArray(0x4000, 1)
OUTPUT = WasmArray(0x40000, 1)
LOG_STEPS = 0x4000
LOG = WasmArray(LOG_STEPS * RECORD_WORDS, 2)

CONDITION_VARIABLES = WasmArray(MAX_CONDITION_VARIABLES, 4)
CONDITION_TABLES = [WasmArray(MEMORY_WORDS, 4) for _ in range(MAX_CONDITION_TABLES)]

#: The engine's marks, for the test of BREAK.
MARKS = WasmArray(MEMORY_WORDS, 1)
#: For each address, its WATCH mark and these. A store to a word with any takes the slow path.
GUARDS = WasmArray(MEMORY_WORDS, 1)
TRANSLATED, DEVICE = 4, 8
#: For each address, 0 or where its translation starts: a function's number << 16 | a label's.
ENTRIES = WasmArray(MEMORY_WORDS, 4)

# The profile, by address.
EXECUTION_COUNTS = WasmArray(MEMORY_WORDS, 4)  #: times interpreted
OBSERVED_BITS = WasmArray(
    MEMORY_WORDS, 4
)  #: the bits ever 1 in the instruction, and above them ever 0
IS_JUMP_TARGET = WasmArray(MEMORY_WORDS, 1)  #: 1 if reached by a jump, or from translated code
JUMP_SOURCES = WasmArray(MEMORY_WORDS, 2)  #: the address of the last such jump

FIXED_SIZE = WasmArray.allocated_size


def emit_get_variable(name: str) -> str:
    return VARIABLES.load(FIXED_SLOTS[name])


def emit_set_variable(name: str, text: str) -> str:
    return VARIABLES.store(FIXED_SLOTS[name], text)
