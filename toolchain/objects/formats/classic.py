"""The book's object file: big-endian words, of which the first is the address of the rest."""

import struct

from lc3hw.toolchain.objects.formats.blocks import ObjectFormatError, create_block
from lc3hw.toolchain.objects.image import Image


def read(name: str, data: bytes) -> Image:
    if len(data) % 2:
        raise ObjectFormatError(
            "it has an odd number of bytes, so it is truncated or of another kind"
        )
    if len(data) > 0x20002:
        raise ObjectFormatError("it is larger than the LC-3's memory")
    origin, *words = struct.unpack(f">{len(data) // 2}H", data)
    return Image(name, [create_block(origin, words)])


def write(image: Image) -> bytes:
    ((origin, words, _),) = image.blocks
    return struct.pack(f">{len(words) + 1}H", origin, *words)
