"""Resolves the labels that one image imports from another, and joins images into one."""

import os
from collections import ChainMap
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import islice

from lc3hw import isa
from lc3hw.errors import AssemblyError
from lc3hw.toolchain.objects.image import (
    INSTRUCTION,
    RESERVED,
    Block,
    Image,
    Reference,
    encode_target,
)
lazy from lc3hw.diagnostics import MAX_REPORTS, Diagnostic, Note, SourceSpan
lazy from lc3hw.toolchain.assembler.messages.reporter import (
    describe_distance,
    quote_token,
    suggest_indirection,
)
lazy from lc3hw.toolchain.assembler.messages.spelling import get_spelling_index

MAX_DEFINITION_COUNT = 4  #: shown for an ambiguous label
SIMILARITY_CUTOFF = 0.75

type Definition = tuple[Image, str]


def link(images: Sequence[Image]) -> Sequence[Image]:
    """Return `images` with every reference resolved, or raise `AssemblyError`."""
    if not any(image.references for image in images):
        return images
    linker = _Linker(images)
    linked = [linker.resolve_references(image) if image.references else image for image in images]
    if linker.errors:
        raise AssemblyError(linker.errors)
    return linked


class _Linker:
    def __init__(self, images: Sequence[Image]) -> None:
        self.images = images
        self.errors: list[Diagnostic] = []
        self.reported_keys: set[str] = set()
        self.definitions: dict[str, list[Definition]] = {}  #: by upper-case name
        for image in images:
            for name in image.symbols:
                self.definitions.setdefault(name.upper(), []).append((image, name))

    def resolve_references(self, image: Image) -> Image:
        patches: dict[int, int] = {}
        for reference in image.references:
            if len(self.errors) < MAX_REPORTS and (bits := self.encode_reference(image, reference)):
                patches |= dict.fromkeys(reference.addresses, bits)
        result = copy(image)
        result.references = ()
        result.blocks = [
            Block(origin, [word | patches.get(a, 0) for a, word in enumerate(words, origin)], kinds)
            for origin, words, kinds in image.blocks
        ]
        return result

    def encode_reference(self, image: Image, reference: Reference) -> int | None:
        key = reference.label.upper()
        matches = self.definitions.get(key, [])
        # As within a file, case matters only between labels that differ in nothing else.
        if len({owner for owner, _ in matches}) == 1:
            matches = [match for match in matches if match[1] == reference.label] or matches
        if len(matches) != 1:
            if key not in self.reported_keys:
                self.reported_keys.add(key)
                self.report_unresolved(image, reference, matches)
            return None
        owner, name = matches[0]
        address = reference.addresses.start
        bits, distance = encode_target(reference.field, address, owner.symbols[name])
        if bits is None:
            message, remark = describe_distance(name, reference.mnemonic, distance, reference.field)
            help_text = suggest_indirection(reference.mnemonic)
            self.add_error(image, reference, message, remark, help_text, matches)
        return bits

    def report_unresolved(
        self, image: Image, reference: Reference, matches: list[Definition]
    ) -> None:
        label = quote_token(reference.label)
        if matches:
            message, help_text = f"the label {label} is ambiguous", "rename all but one of them"
        elif len(self.images) == 1:
            message = f"the label {label} is external, and no other file was given"
            help_text = "give the file that defines it too; `lc3hw asm` also needs --link"
        else:
            message = f"the label {label} is not defined in any file"
            names = ", ".join(other.name for other in self.images if other is not image)
            help_text = f"the other files are {names}"
            index = get_spelling_index(tuple(self.definitions))
            if key := index.find_closest_match(reference.label.upper(), SIMILARITY_CUTOFF):
                matches = self.definitions[key][:1]
                help_text = f"did you mean {quote_token(matches[0][1])}?"
        self.add_error(image, reference, message, "", help_text, matches)

    def add_error(
        self,
        image: Image,
        reference: Reference,
        message: str,
        remark: str,
        help_text: str,
        definitions: list[Definition],
    ) -> None:
        notes = [
            Note(
                f"note: {owner.name} defines {quote_token(name)} at x{owner.symbols[name]:04X}",
                owner.find_span(owner.symbols[name]),
            )
            for owner, name in definitions[:MAX_DEFINITION_COUNT]
        ]
        span = reference.span and reference.span._replace(label=remark)
        address = reference.addresses.start
        self.errors.append(_create_diagnostic(message, image, address, span, help_text, notes))


def _create_diagnostic(
    message: str,
    image: Image,
    address: int,
    span: SourceSpan | None,
    help_text: str,
    notes: Sequence[Note],
) -> Diagnostic:
    """An object file has no lines, so its location is a note."""
    if span:
        return Diagnostic("error", image.name, message, span, help=help_text, notes=tuple(notes))
    location = Note(f"note: this is at x{address:04X} in {image.name}")
    return Diagnostic("error", "", message, help=help_text, notes=(location, *notes))


def find_overlaps(images: Sequence[Image]) -> Iterator[tuple[Image, Diagnostic, int]]:
    """For each image that replaces words of an earlier one: it, an error, and those words' kind.

    The kind is RESERVED only if all of them are, and INSTRUCTION if any is.
    """
    owners: list[tuple[Image, int] | None] = [None] * isa.MEMORY_WORDS
    for image in images:
        addresses: dict[int, tuple[int, Image]] = {}  # by kind, the first that is replaced
        for origin, _, kinds in image.blocks:
            for address, kind in enumerate(kinds, origin):
                if owner := owners[address]:
                    addresses.setdefault(owner[1], (address, owner[0]))
                owners[address] = image, kind
        if addresses:
            kind = min(addresses, key=lambda kind: (kind != INSTRUCTION, kind == RESERVED))
            address, other = addresses[kind]
            message = f"{image.name} overlaps {other.name} at x{address:04X}"
            note = Note(f"note: it replaces this word of {other.name}", other.find_span(address))
            span, help_text = image.find_span(address), "move one of them, by changing its `.ORIG`"
            yield image, _create_diagnostic(message, image, address, span, help_text, [note]), kind


def merge_images(images: Sequence[Image]) -> Image:
    """Link `images` into one. A label that several define is `FILE.LABEL` in all but the first."""
    images = link(images)
    if errors := [error for _, error, _ in islice(find_overlaps(images), MAX_REPORTS)]:
        raise AssemblyError(errors)
    blocks: list[Block] = []
    symbols: dict[str, int] = {}
    taken_keys: set[str] = set()
    for image in images:
        for index, block in enumerate(image.blocks):
            if not index and blocks and blocks[-1].origin + len(blocks[-1].words) == block.origin:
                origin, words, kinds = blocks.pop()
                block = Block(origin, [*words, *block.words], kinds + block.kinds)
            blocks.append(block)
        for name, address in image.symbols.items():
            symbols[qualify_label(image, name) if name.upper() in taken_keys else name] = address
        taken_keys.update(image.spellings)
    lines = ChainMap(*(dict(image.lines) for image in images))
    return Image(images[0].name, blocks, symbols, lines, extensions=images[0].extensions)


def qualify_label(image: Image, name: str) -> str:
    stem = os.path.splitext(os.path.basename(image.name))[0]
    return "".join(c if c.isalnum() else "_" for c in stem) + f".{name}"
