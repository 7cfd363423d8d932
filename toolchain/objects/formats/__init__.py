"""Object and symbol files: which format a file is in, and reading and writing each."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from lc3hw.errors import Error
from lc3hw.foreign_files import UTF16_DESCRIPTION, describe_file_type, sample_unmarked_utf16
from lc3hw.toolchain.objects.formats import classic, ensemble, lc3tools, symbols, words
from lc3hw.toolchain.objects.formats.blocks import ObjectFormatError, check_no_overlap
from lc3hw.toolchain.objects.formats.listing import is_listing
from lc3hw.toolchain.objects.image import Image


class ObjectFormat(NamedTuple):
    extensions: tuple[str, ...]  #: that an output may have; the first is the default
    write: Callable[[Image], bytes]
    read: Callable[[str, bytes], Image] | None
    is_single_block: bool = False

    @property
    def suffix(self) -> str:
        return self.extensions[0]


FORMATS = {
    "classic": ObjectFormat(
        (".obj", ".o", ".lc3"), classic.write, classic.read, is_single_block=True
    ),
    "lc3tools": ObjectFormat((".obj", ".o", ".lc3"), lc3tools.write, lc3tools.read),
    "ensemble": ObjectFormat((".obj", ".o", ".lc3", ".txt"), ensemble.write, ensemble.read),
    "hex": ObjectFormat((".hex", ".txt"), words.write_hex, words.read_hex, is_single_block=True),
    "bin": ObjectFormat((".bin", ".txt"), words.write_bin, words.read_bin, is_single_block=True),
    "memh": ObjectFormat((".memh", ".mem", ".dat", ".txt"), words.write_memh, None),
}
#: The formats in which people also write programs by hand.
HAND_WRITTEN_FORMATS = ("hex", "bin")

_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19\x1c-\x1f]")


def identify_format(name: str, data: bytes) -> str | None:
    """Return the format of a file, or None for a source. Raises if it is neither."""
    suffix = os.path.splitext(name)[1].lower()
    if data.startswith(lc3tools.MAGIC) or data == lc3tools.MAGIC[:4]:
        return "lc3tools"
    if ensemble.has_signature(data):
        return "ensemble"
    if description := _describe_foreign_file(suffix, data):
        raise Error(f"{name} is not an LC-3 program: it is {description}")
    if suffix == ".sym":
        raise Error(f"{name} is a symbol table; give the object file beside it")
    if suffix == ".asm":
        return None
    if not data.strip():
        raise Error(f"{name} is empty")
    if suffix == ".memh":
        raise Error(f"{name} is for Verilog's $readmemh; give the source or an object file")
    return _identify_by_content(name, suffix, data)


def _identify_by_content(name: str, suffix: str, data: bytes) -> str | None:
    """Distinguish `classic`, `hex`, `bin` and source, none of which has a signature."""
    has_origin = b".orig" in data.lower()
    if _CONTROL.search(data) and (b"\0" in data or not has_origin):
        return "classic"
    if format := words.recognize_format(data):
        return format
    if suffix in (".hex", ".bin"):
        return suffix[1:]
    if suffix != ".obj":
        return None
    if has_origin or (data.isascii() and len(data) > 4):
        raise Error(f"{name} is text, not an LC-3 object file; a source is named NAME.asm")
    return "classic"


def _describe_foreign_file(suffix: str, data: bytes) -> str | None:
    if description := describe_file_type(data):
        return description
    if text := sample_unmarked_utf16(data):
        # A classic object file can read as UTF-16 too, so the text must also be a program.
        is_program = (
            ".orig" in text.lower() or "LC-3" in text or words.recognize_format(text.encode())
        )
        if is_program or suffix in (".asm", ".hex", ".bin", ".txt"):
            return UTF16_DESCRIPTION
    if is_listing(data):
        return "an assembler's listing; give the source or the object file"
    return None


def read_object(name: str, data: bytes) -> Image | None:
    """Return the image in an object file, with its sidecar symbols; None for a source."""
    format = identify_format(name, data)
    reader = FORMATS[format].read if format else None
    if reader is None:
        return None
    try:
        image = reader(name, data)
        check_no_overlap(image.blocks)
    except ObjectFormatError as error:
        location = f"{name}:{error.line}" if error.line else name
        raise Error(f"{location}: not a valid {format} file: {error}") from None
    if format != "ensemble" or not image.symbols:
        image.symbols = symbols.load_sidecar_symbols(image)
    return image
