"""A listing: each source line beside its address and the words that it made."""

import re
from codecs import BOM_UTF8

from lc3hw.text import escape_control_characters
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.objects.image import Image

_HEADER = "Addr   Hex    Binary               Line  Source"
#: A line that begins with `.ORIG`, or a listing's row: an address, then a word in both bases.
_ORIGIN_OR_ROW = (
    rb"(?i)(?:^|[\r\n])[ \t]*+(?:(?:[a-z_]\w*+:?[ \t]*+)?\.orig"
    rb"|(?P<row>\(?x?[0-9a-f]{4}[) \t|]++x?[0-9a-f]{4}[ \t|]++(?:[01] ?){16}))"
)


def is_listing(data: bytes) -> bool:
    """Detect an lc3hw or LC3Edit listing. A source may quote one after its `.ORIG`."""
    match = re.search(_ORIGIN_OR_ROW, data.removeprefix(BOM_UTF8))
    return bool(match and match["row"])


def format_listing(image: Image) -> str:
    """List every line of a source, `.hex` or `.bin` file. A `.BLKW` shows its first word."""
    cells_by_line: dict[int, list[str]] = {}
    for origin, words, _ in image.blocks:
        for address, word in enumerate(words, origin):
            cell = f"x{address:04X}  x{word:04X}  {word:019_b}".replace("_", " ")
            cells_by_line.setdefault(image.lines[address].number, []).append(cell)
    lines = image.source
    rows = [_HEADER]
    for number, line in enumerate(lines if lines[-1] else lines[:-1], 1):
        first, *other_cells = cells_by_line.get(number, [""])
        if other_cells and ".BLKW" in map(str.upper, lexer.tokenize_line(line)):
            other_cells = []
        rows += [
            f"{first:33} {number:5}  {escape_control_characters(line.expandtabs())}".rstrip(),
            *other_cells,
        ]
    return "\n".join(rows)
