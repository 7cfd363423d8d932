"""Opcodes, and the bit fields of instructions and of the PSR (Patt and Patel, Appendix A)."""

from enum import IntEnum
from typing import Any

WORD = 0xFFFF


class Opcode(IntEnum):
    """Bits 15:12 of an instruction."""

    BR = 0b0000
    ADD = 0b0001
    LD = 0b0010
    ST = 0b0011
    JSR = 0b0100
    AND = 0b0101
    LDR = 0b0110
    STR = 0b0111
    RTI = 0b1000
    NOT = 0b1001
    LDI = 0b1010
    STI = 0b1011
    JMP = 0b1100
    RESERVED = 0b1101
    LEA = 0b1110
    TRAP = 0b1111


class Field:
    """Bits `high` down to `low` of a word. Calling it extracts them from a word."""

    def __init__(self, high: int, low: int, *, signed: bool = False) -> None:
        self.low = low
        self.width = high - low + 1
        self.signed = signed
        self.mask = (1 << self.width) - 1
        self.bits = slice(low, high + 1)  #: indexes an Amaranth value
        self._sign = 1 << self.width - 1 if signed else 0

    def __call__[T](self, word: T) -> T:
        bits: Any = word  # an integer, or a symbolic word
        value: T = ((bits >> self.low & self.mask) ^ self._sign) - self._sign
        return value

    def encode(self, value: int) -> int:
        """Return a word with `value` in this field and zeros elsewhere."""
        return (value & self.mask) << self.low


OPCODE = Field(15, 12)
DR = Field(11, 9)  #: also the register that a store writes out
NZP = Field(11, 9)
SR1 = Field(8, 6)  #: also BaseR
SR2 = Field(2, 0)
IMMEDIATE = Field(5, 5)  #: ADD and AND: 1 selects IMM5, 0 selects SR2
RELATIVE = Field(11, 11)  #: 1 is JSR, 0 is JSRR
IMM5 = Field(4, 0, signed=True)
OFFSET6 = Field(5, 0, signed=True)
PCOFFSET9 = Field(8, 0, signed=True)
PCOFFSET11 = Field(10, 0, signed=True)
TRAPVECT8 = Field(7, 0)

SP = 6  #: R6 is the stack pointer
LINK = 7  #: R7 holds the return address

# The processor status register
PSR_USER = Field(15, 15)
PSR_PRIORITY = Field(10, 8)
PSR_CC = Field(2, 0)
N, Z, P = 0b100, 0b010, 0b001


def to_signed(word: int) -> int:
    """Return the two's complement value of a word."""
    return (word ^ 0x8000) - 0x8000


def format_condition_codes(psr: int) -> str:
    """Return the condition codes that are set, as letters."""
    return "".join(letter for letter, bit in zip("NZP", (N, Z, P), strict=True) if psr & bit) or "-"
