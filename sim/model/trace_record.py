"""The trace record: what every engine logs for each step. A log is records end to end."""

import struct
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from itertools import compress, count
from typing import Any, NamedTuple

from lc3hw import isa
from lc3hw.sim.model.variables import pack_psr


class Column(IntEnum):
    """The 16-bit fields of a record, in order. Registers are as the step left them."""

    ADDRESS = 0  #: PC before the step
    WORD = auto()  #: 0 if nothing was fetched: an interrupt, or a fetch that was denied
    INTERRUPT = auto()  #: 1 for the entry into an interrupt handler
    R0, R1, R2, R3, R4, R5, R6, R7 = range(3, 11)
    PC = auto()
    PSR = auto()
    SAVED_SSP = auto()
    SAVED_USP = auto()
    STORE_COUNT = auto()  #: device registers included
    STORE_ADDRESS_0 = auto()  #: these four are 0 for a store that was not made
    STORE_VALUE_0 = auto()
    STORE_ADDRESS_1 = auto()
    STORE_VALUE_1 = auto()


RECORD_WORDS = len(Column)
RECORD = struct.Struct(f"<{RECORD_WORDS}H")
MAX_LOGGED_STORES = (RECORD_WORDS - Column.STORE_ADDRESS_0) // 2
_NO_STORES = (0, 0) * MAX_LOGGED_STORES
_OPCODE_BY_HIGH_BYTE = bytes(isa.OPCODE(byte << 8) for byte in range(256))


class Step(NamedTuple):
    """A record, unpacked: one instruction, or one entry into an interrupt handler."""

    address: int
    word: int
    interrupt: bool
    registers: tuple[int, ...]
    pc: int
    psr: int
    saved_ssp: int
    saved_usp: int
    store_count: int
    stores: tuple[tuple[int, int], ...]  #: the address and value of each that is logged


def get_recorded_registers(m: Any) -> list[Any]:
    """Return the columns R0 to SAVED_USP of a `State` or an `AbstractMachine`."""
    return [*(m.registers[n] for n in range(8)), m.pc, pack_psr(m), m.saved_ssp, m.saved_usp]


def pack_record(address: Any, word: Any, interrupt: bool, m: Any, stores: Sequence[Any]) -> bytes:
    """`stores` has the address and then the value of each store."""
    logged = (*stores, *_NO_STORES)[: len(_NO_STORES)]
    registers = get_recorded_registers(m)
    return RECORD.pack(address, word, interrupt, *registers, len(stores) // 2, *logged)


def iterate_steps(log: bytes) -> Iterator[Step]:
    r0, pc, stores = int(Column.R0), int(Column.PC), int(Column.STORE_ADDRESS_0)
    for row in RECORD.iter_unpack(log):
        address, word, interrupt = row[:r0]
        next_pc, psr, ssp, usp, store_count = row[pc:stores]
        logged: Any = (row[stores : stores + 2], row[stores + 2 :])[:store_count]
        yield Step(
            address, word, bool(interrupt), row[r0:pc], next_pc, psr, ssp, usp, store_count, logged
        )


# These read a log by column, so that most of its steps are never looked at in Python.


def get_column(log: bytes, column: int) -> memoryview:
    return memoryview(log).cast("H")[column::RECORD_WORDS]


def get_opcodes(log: bytes) -> bytes:
    """Return each step's opcode. An interrupt has the word 0, and so looks like a BR."""
    return log[2 * Column.WORD + 1 :: RECORD.size].translate(_OPCODE_BY_HIGH_BYTE)


def count_interrupts(log: bytes, row_count: int | None = None) -> int:
    """Return how many of the steps, or of the first `row_count`, enter an interrupt handler."""
    end = None if row_count is None else row_count * RECORD.size
    return log[2 * Column.INTERRUPT : end : RECORD.size].count(1)


def find_rows_by_opcode(log: bytes, *opcodes: int) -> Iterator[int]:
    flags = bytes(opcode in opcodes for opcode in isa.Opcode).ljust(256, b"\0")
    return compress(count(), get_opcodes(log).translate(flags))
