"""A program as every engine loads it: blocks of words, symbols and source lines."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.isa import WORD, Field, to_signed
lazy from lc3hw.diagnostics import Diagnostic, SourceSpan

# The kind of a word. Most object formats do not record it.
UNKNOWN, INSTRUCTION, DATA, RESERVED = range(4)


class Block(NamedTuple):
    """Words at consecutive addresses, which never run past xFFFF."""

    origin: int
    words: Sequence[int]
    kinds: bytes  #: UNKNOWN, INSTRUCTION, DATA or RESERVED for each word


class SourceLine(NamedTuple):
    file: str
    number: int  #: counted from 1
    text: str


class Reference:
    """A use of a label that another file defines. Its `field` is 0 until the linker fills it."""

    def __init__(
        self, label: str, addresses: range, field: Field, mnemonic: str, span: SourceSpan | None
    ) -> None:
        self.label, self.field, self.mnemonic, self.span = label, field, mnemonic, span
        self.addresses = addresses  #: several for a `.BLKW` with a value


def encode_target(field: Field, address: int, target: int) -> tuple[int | None, int]:
    """Return the bits by which the word at `address` refers to `target`, and its PC offset.

    A signed field is relative to PC. The bits are None if it cannot reach.
    """
    if not field.signed:
        return target & WORD, 0
    distance = to_signed(target - address - 1 & WORD)
    is_in_range = -field.mask <= 2 * distance + 1 <= field.mask
    return field.encode(distance) if is_in_range else None, distance


class Image:
    """An assembled or loaded program."""

    def __init__(
        self,
        name: str,
        blocks: Sequence[Block],
        symbols: Mapping[str, int] | None = None,
        lines: Mapping[int, SourceLine] | None = None,
        warnings: Sequence[Diagnostic] = (),
        source: Sequence[str] = (),
        extensions: ExtensionSet = NO_EXTENSIONS,
    ) -> None:
        self.name = name  #: the file that it came from
        self.blocks = blocks  #: in the order written
        self.symbols = symbols or {}  #: labels as spelled, in the order defined
        self._spelling_cache: tuple[Mapping[str, int], dict[str, list[str]]] = {}, {}
        self.lines = {} if lines is None else lines  #: by address, the line that made each word
        self.warnings = warnings  #: from the assembler; each has `report(colour)`
        self.source = source  #: every line of the file, comments included
        self.extensions = extensions  #: that it was assembled or loaded with
        self.references: Sequence[Reference] = ()  #: that are yet to be linked
        self.is_fragment = False  #: it has no `.ORIG`, and was placed after another file

    def find_span(self, address: int) -> SourceSpan | None:
        """Return the statement that made the word at `address`, if its source is known."""
        if not (line := self.lines.get(address)):
            return None
        start = len(line.text) - len(line.text.lstrip())
        return SourceSpan(line.number - 1, start, start, line.text, "", line.file, False)

    @property
    def spellings(self) -> Mapping[str, Sequence[str]]:
        """By upper-case name, the labels that are spelled so in any case."""
        if self._spelling_cache[0] is not self.symbols:
            self._spelling_cache = self.symbols, {}
            for name in self.symbols:
                self._spelling_cache[1].setdefault(name.upper(), []).append(name)
        return self._spelling_cache[1]
