"""Recognising files that are given by mistake, so that an error can say what they are."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE

UTF16_DESCRIPTION = "UTF-16 text; save it as UTF-8"
_SIGNATURES = {
    b"%PDF-": "a PDF",
    b"PK\3\4": "a zip archive or an office document",
    b"\xd0\xcf\x11\xe0": "an office document",
    b"\x89PNG": "a picture",
    b"GIF8": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x1f\x8b\x08": "a gzip archive",
    b"\x7fELF": "a program for another machine",
    b"\xcf\xfa\xed\xfe": "a program for another machine",
    b"MZ\x90\0": "a program for another machine",
    b"\0\5\x16\7": "a macOS resource fork",
}
_SAMPLE_BYTES = 65536


def describe_file_type(data: bytes) -> str | None:
    """Describe `data` if its signature is that of neither plain text nor an object file."""
    if data.removeprefix(BOM_UTF8).lstrip().startswith(b"{\\rtf"):
        return "rich text (RTF); save it as plain text"
    # Up to 6 bytes may be a classic object file for xFFFE.
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and len(data) > 6:
        return UTF16_DESCRIPTION
    return next((name for magic, name in _SIGNATURES.items() if data.startswith(magic)), None)


def sample_unmarked_utf16(data: bytes) -> str:
    """Return the start of `data` decoded, if it is UTF-16 with no byte order mark, else ""."""
    for encoding in ("utf-16-le", "utf-16-be"):
        text = data[:_SAMPLE_BYTES].decode(encoding, "ignore")
        is_mostly_ascii = 2 * len(text.encode("ascii", "ignore")) > len(text)
        if is_mostly_ascii and text[0].isascii() and not re.search(r"[\0-\x08\x0e-\x19]", text):
            return text
    return ""
