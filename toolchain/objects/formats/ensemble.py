"""The object files of lc3-ensemble, which Georgia Tech's LC3Tools uses: text, and binary."""

import io
import re
import struct
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from lc3hw.isa import MEMORY_WORDS, Field
from lc3hw.toolchain.assembler.lexer import encode_text
from lc3hw.toolchain.objects.formats.blocks import ObjectFormatError, create_block, iterate_rows
from lc3hw.toolchain.objects.image import RESERVED, UNKNOWN, Block, Image, Reference

_TITLE = "LC-3 OBJ FILE"
_MAGIC = b"obj!\x10"
_UNINITIALIZED = "????"
_SECTIONS = (".TEXT", ".SYMBOL", ".LINKER_INFO", ".DEBUG")

Rows = list[tuple[int, str]]


def has_signature(data: bytes) -> bool:
    title = rb"(?:\xef\xbb\xbf)?(?:\s|#[^\r\n]*[\r\n])*" + _TITLE.encode()
    return data.startswith(_MAGIC) or data == _MAGIC[:4] or bool(re.match(title, data[:4096]))


def read(name: str, data: bytes) -> Image:
    if data.startswith(_MAGIC):
        return _read_binary(name, data)
    sections: dict[str, Rows] = {title: [] for title in _SECTIONS}
    current = None
    for line, text in islice(iterate_rows(data, "#"), 1, None):
        if text in sections:
            current = sections[text]
        elif current is None or text.startswith(".") and "|" not in text:
            raise ObjectFormatError(f"expected one of {', '.join(_SECTIONS)}", line)
        else:
            current.append((line, text))
    symbols = {}
    for line, text in sections[".SYMBOL"][1:]:
        cells = [cell.strip() for cell in text.split("|", 2)]
        if len(cells) != 3 or cells[1] not in ("0", "1"):
            raise ObjectFormatError("expected a row of ADDR | EXT | LABEL", line)
        if cells[1] == "0":
            symbols[cells[2]] = _parse_word(line, cells[0])
    imports = []
    for line, text in sections[".LINKER_INFO"][1:]:
        address, separator, label = (cell.strip() for cell in text.partition("|"))
        if not (separator and label):
            raise ObjectFormatError("expected a row of ADDR | LABEL", line)
        imports.append((_parse_word(line, address), label))
    return _create_image(name, list(_parse_blocks(sections[".TEXT"])), symbols, imports)


def _create_image(
    name: str, blocks: list[Block], symbols: dict[str, int], imports: list[tuple[int, str]]
) -> Image:
    """`imports` has each word that is to hold the address of another file's label."""
    missing = {address for address, _ in imports}
    addresses = frozenset(missing)
    for index, (origin, words, kinds) in enumerate(blocks if imports else ()):
        missing.difference_update(range(origin, origin + len(words)))
        cleared = [0 if a in addresses else word for a, word in enumerate(words, origin)]
        blocks[index] = Block(origin, cleared, kinds)
    if missing:
        raise ObjectFormatError(
            f"its linker information is for x{min(missing):04X}, which it lacks"
        )
    image = Image(name, blocks, symbols)
    image.references = [
        Reference(label, range(address, address + 1), Field(15, 0), ".FILL", None)
        for address, label in imports
    ]
    return image


def _parse_blocks(text: Rows) -> Iterator[Block]:
    offset = 0
    while offset < len(text):
        line, count = text[min(offset + 1, len(text) - 1)]
        if offset + 1 == len(text) or not re.fullmatch("[0-9]{1,5}", count):
            raise ObjectFormatError("expected an origin, then the number of words", line)
        body = text[offset + 2 : offset + 2 + int(count)]
        if len(body) < int(count):
            raise ObjectFormatError(f"it is truncated: {len(body)} of {count} words follow", line)
        words = [0 if word == _UNINITIALIZED else _parse_word(line, word) for line, word in body]
        kinds = bytes(RESERVED if word == _UNINITIALIZED else UNKNOWN for _, word in body)
        yield create_block(_parse_word(*text[offset]), words, kinds)
        offset += 2 + len(body)


def _parse_word(line: int, text: str) -> int:
    if not re.fullmatch("[0-9A-Fa-f]{4}", text):
        raise ObjectFormatError("expected four hexadecimal digits", line)
    return int(text, 16)


class _ByteReader(io.BytesIO):
    def read_bytes(self, size: int) -> bytes:
        data = self.read(min(size, sys.maxsize))
        if len(data) < size:
            raise ObjectFormatError("it is truncated")
        return data

    def read_fields(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self.read_bytes(struct.calcsize(layout)))


def _read_binary(name: str, data: bytes) -> Image:
    reader = _ByteReader(data)
    reader.seek(len(_MAGIC))
    read_bytes, read_fields = reader.read_bytes, reader.read_fields
    if read_bytes(2) != b"\0\1":
        raise ObjectFormatError("its version is not known")
    blocks: list[Block] = []
    symbols, imports = {}, []
    while reader.tell() < len(data) and len(blocks) <= MEMORY_WORDS:
        match read_bytes(1)[0]:
            case 0:
                origin, count = read_fields("<HH")
                cells = list(struct.iter_unpack("<BH", read_bytes(3 * count)))
                kinds = bytes(UNKNOWN if written else RESERVED for written, _ in cells)
                blocks.append(create_block(origin, [word for _, word in cells], kinds))
            case 1:
                address, external, _, size = read_fields("<HBQQ")
                label = read_bytes(size).decode("utf-8", "replace")
                if not external:
                    symbols[label] = address
            case 2:  # line numbers
                read_bytes(2 * read_fields("<QH")[1])
            case 3:  # the source
                read_bytes(read_fields("<Q")[0])
            case 4:
                address, size = read_fields("<HQ")
                imports.append((address, read_bytes(size).decode("utf-8", "replace")))
            case tag:
                raise ObjectFormatError(f"it has a part of the unknown kind {tag}")
    if reader.tell() < len(data):
        raise ObjectFormatError("it has more blocks than the memory has words")
    return _create_image(name, blocks, symbols, imports)


def write(image: Image) -> bytes:
    lines = [_TITLE, "", ".TEXT"]
    for origin, words, kinds in image.blocks:
        lines += [f"{origin:04X}", str(len(words))]
        lines += [
            _UNINITIALIZED if k == RESERVED else f"{w:04X}"
            for w, k in zip(words, kinds, strict=True)
        ]
    if image.symbols:
        lines += ["", ".SYMBOL", "ADDR | EXT | LABEL"]
        # lc3-ensemble's labels are upper case. Those that would then collide keep their spelling.
        counts = Counter(map(str.upper, image.symbols))
        table = sorted(
            (address, name.upper() if counts[name.upper()] == 1 else name)
            for name, address in image.symbols.items()
        )
        lines += [f"{address:04X} |   0 | {name}" for address, name in table]
    return encode_text("\n".join(lines) + "\n")
