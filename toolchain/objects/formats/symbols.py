"""Symbol files: written as lc3as writes them, and read in the layouts of other tools too."""

import os
import re
from collections.abc import Iterable
lazy import zlib

from lc3hw.errors import Error
from lc3hw.files import read_bytes
from lc3hw.isa import MEMORY_WORDS, WORD
from lc3hw.toolchain.assembler.lexer import encode_text
from lc3hw.toolchain.assembler.parser import MAX_SOURCE_SIZE
from lc3hw.toolchain.objects.formats.blocks import ObjectFormatError, iterate_rows
from lc3hw.toolchain.objects.image import Image

_HEADER = (
    "// Symbol table\n// Scope level 0:\n"
    "//\tSymbol Name       Page Address\n//\t----------------  ------------\n"
)
_ADDRESS = re.compile("(?:0?[xX])?([0-9A-Fa-f]{1,4})")


def get_sidecar_path(name: str) -> str:
    return os.path.splitext(name)[0] + ".sym"


def write(image: Image, checksums: Iterable[str] = ()) -> bytes:
    """Put `checksums` after the table, as one-field lines that other tools skip."""
    table = "".join(f"//\t{name:<16}  {address:04X}\n" for name, address in image.symbols.items())
    trailer = "".join(f"//crc32={checksum}\n" for checksum in checksums)
    return encode_text(f"{_HEADER}{table}\n{trailer}")


def compute_checksum(data: bytes) -> str:
    """Ignore carriage returns, because version control may convert line endings."""
    return f"{zlib.crc32(data.replace(b'\r', b'')):08X}"


def read_checksums(path: str) -> list[str]:
    """Return the checksums of generated `.hex` and `.bin` files in the symbol file `path`."""
    data = read_bytes(path, MAX_SOURCE_SIZE) if os.path.isfile(path) else b""
    return re.findall("(?m)^//crc32=([0-9A-F]{8})", data.decode("ascii", "replace"))


def read(data: bytes) -> dict[str, int]:
    """Parse rows of a name and an address. complx writes the address first, then a tab."""
    symbols = {}
    for _, text in iterate_rows(data, ";"):
        cells = text.removeprefix("//").split(maxsplit=2)
        if len(cells) != 2:
            continue
        name, address = cells
        if re.fullmatch(r"[0-9a-f]{1,4}\t\S+", text) and not re.fullmatch(
            "x[0-9A-Fa-f]{4}", address
        ):
            address, name = cells
        # PennSim lists every instruction under the name `$`.
        if (match := _ADDRESS.fullmatch(address)) and name != "$" and name.isprintable():
            symbols[name] = int(match[1], 16)
    return symbols


def load_sidecar_symbols(image: Image) -> dict[str, int]:
    """Return the symbols in the `.sym` beside `image`, or its embedded ones if they conflict."""
    embedded = dict(image.symbols)
    path = get_sidecar_path(image.name)
    if not os.path.isfile(path):
        path = path.removesuffix(".sym") + ".SYM"
    try:
        sidecar = read(read_bytes(path, MAX_SOURCE_SIZE)) if os.path.isfile(path) else {}
    except Error, ObjectFormatError:
        return embedded
    covered = bytearray(MEMORY_WORDS)
    for origin, words, _ in image.blocks:
        covered[origin : origin + len(words)] = b"\1" * len(words)
        covered[origin + len(words) & WORD] = 1  # a label may follow the last word
    by_key = {name.upper(): address for name, address in sidecar.items()}
    is_consistent = all(
        sidecar.get(name, by_key.get(name.upper())) == address for name, address in embedded.items()
    )
    return (
        sidecar
        if is_consistent and all(covered[address] for address in sidecar.values())
        else embedded
    )
