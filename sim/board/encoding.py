"""A machine's starting state as the bytes that a board's monitor receives."""

import re
import struct
import zlib
from collections.abc import Sequence

from lc3hw.errors import UsageError
from lc3hw.hdl.fpga.protocol import ESCAPE, Code
from lc3hw.sim.engines.rtl.state_transfer import check_no_device_presets
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import get_recorded_registers

#: A run of non-zero words, including gaps that take fewer bytes than a new address.
SEGMENT = re.compile(rb"\x01+(?:\x00{1,2}\x01+)*")


def encode_codes(*codes: Code) -> bytes:
    return b"".join(bytes([ESCAPE, code]) for code in codes)


def escape_data(data: bytes) -> bytes:
    return data.replace(bytes([ESCAPE]), encode_codes(Code.LITERAL))


def encode_words(values: Sequence[int]) -> bytes:
    return escape_data(struct.pack(f">{len(values)}H", *values))


def encode_upload(state: State) -> bytes:
    """Return the bytes that start a board from `state`, after a RESET has completed."""
    if state.key_interrupts or state.output or not state.running:
        raise UsageError("--set cannot preset a board's KBSR, DDR or MCR: have the program do it")
    check_no_device_presets(state)
    body = encode_words(get_recorded_registers(state))
    for segment in SEGMENT.finditer(bytes(map(bool, state.memory))):
        first, end = segment.span()
        body += encode_codes(Code.MEMORY) + encode_words([first, *state.memory[first:end]])
    body += encode_codes(Code.PROTECT, Code.START) if state.protect else encode_codes(Code.START)
    while ESCAPE in (checksum := zlib.crc32(body).to_bytes(4, "little")):
        body += b"\0"  # the checksum is of the bytes as sent, so it cannot be escaped itself
    return encode_codes(Code.REGISTERS) + body + checksum


def build_boot_rom(state: State) -> bytes:
    """Return the bytes that start a board from `state` at power-on, with no host."""
    return encode_codes(Code.RESET) + encode_upload(state) + encode_codes(Code.RELEASE)
