"""Address ranges, device registers and vectors (Patt and Patel, Appendix A)."""

from lc3hw.isa.encodings import Field

MEMORY_WORDS = 0x10000

TRAP_TABLE = 0x0000
INTERRUPT_TABLE = 0x0100  #: exceptions, then interrupts from x0180
SYSTEM_SPACE = 0x0200
USER_SPACE = 0x3000
DEVICE_SPACE = 0xFE00

KBSR = 0xFE00
KBDR = 0xFE02
DSR = 0xFE04
DDR = 0xFE06
PSR = 0xFFFC  #: mapped in the 3rd edition only
MCR = 0xFFFE
READY = Field(15, 15)  #: of KBSR and DSR
INTERRUPT_ENABLE = Field(14, 14)  #: of KBSR
CLOCK_ENABLE = Field(15, 15)  #: of MCR

# Entries of the interrupt table
PRIVILEGE_VECTOR = 0x00
ILLEGAL_OPCODE_VECTOR = 0x01
ACCESS_VECTOR = 0x02
KEYBOARD_VECTOR = 0x80
KEYBOARD_PRIORITY = 4

TRAPS = {"GETC": 0x20, "OUT": 0x21, "PUTS": 0x22, "IN": 0x23, "PUTSP": 0x24, "HALT": 0x25}
