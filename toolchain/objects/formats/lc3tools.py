"""The object file of lc3tools: a header, then a record for each origin and each word."""

import struct
from functools import lru_cache

from lc3hw.isa import MEMORY_WORDS
from lc3hw.isa.instruction_table import STANDARD_INSTRUCTIONS
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.mnemonics import build_mnemonic_table
from lc3hw.toolchain.assembler.parser import is_label, is_portable_label
from lc3hw.toolchain.objects.formats.blocks import ObjectFormatError, create_block
from lc3hw.toolchain.objects.image import Image

MAGIC = bytes.fromhex("1C3015C001")
_HEADER = MAGIC + b"\1\1"
_RECORD = struct.Struct("<HBI")  # the value; whether it is an origin; the length of its text
_MAX_TEXT_LENGTH = 100  # so that a full memory stays within the size that we read
_MNEMONICS = build_mnemonic_table(STANDARD_INSTRUCTIONS)  # the format records no instruction set


def read(name: str, data: bytes) -> Image:
    if len(data) >= len(_HEADER) and not data.startswith(_HEADER):
        raise ObjectFormatError(f"its version is {data[5]}.{data[6]}, and only 1.1 is known")
    segments: list[tuple[int, list[int]]] = []
    labels: dict[str, int] = {}
    offset, record_count, previous_text = len(_HEADER), 0, b""
    string_length = 0  # A character's record has at most one byte of text; a statement's has more.
    while offset + _RECORD.size <= len(data):
        value, is_origin, length = _RECORD.unpack_from(data, offset)
        offset += _RECORD.size + length
        record_count += 1
        if is_origin > 1 or not (is_origin or segments) or record_count > 2 * MEMORY_WORDS:
            raise ObjectFormatError(
                f"record {record_count} is neither an origin nor a word of a block"
            )
        if is_origin:
            segments.append((value, []))
            string_length = 0
            continue
        origin, words = segments[-1]
        text = data[offset - length : offset]
        if length > 1 and text != previous_text:
            names, is_string = _parse_labels(text[:_MAX_TEXT_LENGTH])
            for label in names:  # a string's line is on its terminator
                labels.setdefault(label, origin + len(words) - string_length * is_string)
        string_length = 0 if length > 1 else string_length + 1
        words.append(value)
        previous_text = text
    if offset != len(data):
        raise ObjectFormatError("it is truncated")
    return Image(name, [create_block(origin, words) for origin, words in segments], labels)


def _parse_labels(text: bytes) -> tuple[list[str], bool]:
    """Return the labels in a record's source text, and whether its statement is a `.STRINGZ`."""
    tokens = lexer.tokenize_line(text.decode("utf-8", "replace"))
    for index, token in enumerate(tokens):
        if token.upper() in _MNEMONICS:
            names = (label.removesuffix(":") for label in tokens[:index])
            return list(filter(is_label, names)), token.upper() == ".STRINGZ"
    return [], False


def write(image: Image) -> bytes:
    output = bytearray(_HEADER)
    extract_code = lru_cache(maxsize=1)(_extract_code)
    labels_by_address: dict[int, list[str]] = {}
    for label, address in image.symbols.items():
        labels_by_address.setdefault(address, []).append(label)
    for origin, words, _ in image.blocks:
        text = f".ORIG x{origin:04X}".encode()
        output += _RECORD.pack(origin, 1, len(text)) + text
        pending_labels = []
        for address, word in enumerate(words, origin):
            line = image.lines.get(address)
            text, is_string = extract_code(line.text) if line else (b"", False)
            pending_labels += labels_by_address.get(address, [])
            if is_string and line == image.lines.get(address + 1):
                text = bytes([word]) if word < 0x80 else b""
            elif pending_labels:
                text, pending_labels = text and _prepend_labels(text, pending_labels), []
            output += _RECORD.pack(word, 0, len(text)) + text
    return bytes(output)


def _prepend_labels(text: bytes, labels: list[str]) -> bytes:
    """Add the `labels` that are on earlier lines, since only this text can hold them."""
    present_labels, _ = _parse_labels(text)
    missing_labels = (label for label in labels if label not in present_labels)
    prefix = "".join(
        f"{label} " for label in missing_labels if is_portable_label(label, _MNEMONICS)
    )
    return (lexer.encode_text(prefix) + text)[:_MAX_TEXT_LENGTH]


def _extract_code(line: str) -> tuple[bytes, bool]:
    """Return `line` without its comment, and whether it ends in a string."""
    spans = lexer.get_token_spans(line)
    text = line[spans[0][0] : spans[-1][1]]
    return lexer.encode_text(text)[:_MAX_TEXT_LENGTH], line[spans[-1][0]] == '"'
