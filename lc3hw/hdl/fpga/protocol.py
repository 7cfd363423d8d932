"""The serial protocol between a board and its host.

A byte is a key, or a character for the display, unless it follows ESCAPE: then it is a `Code`.
That is so in every state, so RESET is recognised even in the middle of a truncated upload.
Words are big-endian.
"""

from binascii import crc_hqx
from enum import IntEnum

from amaranth.lib import data

from lc3hw.extensions.extension_set import ExtensionSet

ESCAPE = 0xC1  #: not in any UTF-8 text, and not what a glitch on an idle line reads as
KEY_QUEUE_DEPTH = 512  #: keys that the board holds for the program
OUTPUT_CREDITS = 1024  #: characters that the program may print between one STATUS and the next
PAGE_WORDS = 16  #: words in the reply to READ

# After the panel's registers, a 2nd-edition board reports what its last TRAP overwrote.
R7_BEFORE_TRAP, CC_BEFORE_TRAP = 12, 13
#: Then come the words of `encode_extensions`, each XORed with the register in its low three bits.
#: So a board with no extension, which repeats R6 and R7 there, reports 0 with no logic.
EXTENSION_WORDS = (14, 15)
FLAGGED_EXTENSIONS = ("multiply", "timer")  #: by bit of the first word


class Code(IntEnum):
    """The board sends LITERAL and REPLY, and ignores all but LITERAL and RESET until a RESET."""

    LITERAL = 0x80  #: the byte ESCAPE itself
    RESET = 0x81  #: stop, reset the computer, and clear its RAM and keys
    REGISTERS = 0x82  #: pause and select R0; words that follow are stored, until the start
    MEMORY = 0x83  #: the same for RAM, with the address as the first word
    PROTECT = 0x84  #: turn on access control
    START = 0x85  #: start when the bytes that follow complete a CRC-32 of all since REGISTERS
    READ = 0x86  #: reply with the words from the selected one to the end of its page
    STATUS = 0x87  #: end a pause, renew the output credits, and reply with a `Status`
    RELEASE = 0x88  #: the host disconnects: run without credits, and send characters unescaped
    REPLY = 0x89  #: the requested words follow


class Status(data.Struct):
    keys: range(KEY_QUEUE_DEPTH + 1)  #: unread
    started: 1
    halted: 1
    polled: 1  #: KBSR or KBDR was read with no key, since the last key or output
    key_interrupts: 1
    third_edition: 1
    at_backstop: 1  #: the program has polled for a key for about a billion instructions


def get_hardware_names(extensions: ExtensionSet) -> list[str]:
    """Return the names of the extensions that a board must be built with."""
    return [
        extension.name
        for extension in extensions
        if extension.devices or any(instruction.semantics for instruction in extension.instructions)
    ]


def encode_extensions(extensions: ExtensionSet) -> tuple[int, int]:
    """Return a bit for each of FLAGGED_EXTENSIONS, and a checksum of the other names, or 0."""
    names = get_hardware_names(extensions)
    flags = sum(1 << bit for bit, name in enumerate(FLAGGED_EXTENSIONS) if name in names)
    others = " ".join(name for name in names if name not in FLAGGED_EXTENSIONS)
    return flags, (crc_hqx(others.encode(), 0) or 1) if others else 0
