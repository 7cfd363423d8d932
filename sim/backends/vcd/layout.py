"""The memory that the encoder's Python half and its generated code share."""

import struct
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from lc3hw.sim.backends.simulator import MAX_SAMPLE_BYTES, count_words

BLOCK_BYTES = 1 << 20  #: a block of output ends with the cycle that passes this size
MAX_TEXT_BYTES = 1 << 16  #: of one transition of a key, and of one cycle's other changes
MAX_MISS_COUNT = 128  #: a pass ends with the cycle that requests this many texts from Python
SLOT_BITS = 18  #: of the index into a key's hash table
TIME_DIGITS = 32

#: The generated function's parameters and results, which are its locals, from address 0.
PARAMETERS = {"row": 32, "end": 32, "time_length": 32, "output": 32, "miss": 32, "cycle": 64}
PARAMETER_STRUCT = struct.Struct(f"<{len(PARAMETERS)}Q")

TIME = PARAMETER_STRUCT.size  #: decimal digits, padded with 0 on the left
BYTE_DIGITS = TIME + 2 * TIME_DIGITS  #: the eight binary digits of each byte
MISSES = BYTE_DIGITS + 8 * 256  #: the address of each slot that needs its text
#: For each numeric column: the text after its digits, and the lengths before and after them.
AFFIXES, AFFIX_STRUCT = MISSES + 8 * MAX_MISS_COUNT, struct.Struct("<8sII")
INPUT = 1 << 16  #: the last row that was encoded, then the new ones
TEXTS = INPUT + 2 * MAX_SAMPLE_BYTES
OUTPUT = TEXTS + (32 << 20)


class NumericColumn(NamedTuple):
    """One VCD variable, of up to 64 bits."""

    width: int
    code: str  #: its identifier code

    @property
    def suffix(self) -> str:
        return f"{' ' * (self.width > 1)}{self.code}\n"


class KeyColumn(NamedTuple):
    """Bits that determine the values of several variables, or of a string variable."""

    width: int
    #: Takes the old and the new key. If the old one is None, it writes every variable.
    format_changes: Callable[[int | None, int], bytes]


type Column = NumericColumn | KeyColumn


class HashTable(NamedTuple):
    """A slot has its text's address (0 if it is free) and length, the old key and the new key."""

    start: int
    key_bytes: int  #: a multiple of 8
    index_bits: int

    @property
    def slot_bytes(self) -> int:
        return 8 + 2 * self.key_bytes

    @property
    def end(self) -> int:
        return self.start + (self.slot_bytes << self.index_bits)


class EncoderLayout:
    """A row has `columns` in order, each padded to 16-bit words. Hash tables follow the output."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        sizes = (2 * count_words(column.width) for column in columns)
        *self.offsets, self.row_bytes = accumulate(sizes, initial=0)
        keys = {index: key for index, key in enumerate(columns) if isinstance(key, KeyColumn)}
        self.block_end = OUTPUT + BLOCK_BYTES
        self.size = self.block_end + (len(keys) + 1) * MAX_TEXT_BYTES
        self.tables: dict[int, HashTable] = {}  #: by the index of a key column
        for index, key in keys.items():
            self.tables[index] = HashTable(self.size, 8 * -(-key.width // 64), SLOT_BITS)
            self.size = self.tables[index].end
