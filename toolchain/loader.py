"""Loads sources and object files as images."""

import os
import re
from collections.abc import Iterable, Sequence
from copy import copy
from typing import NamedTuple

from lc3hw.arguments import check_path
from lc3hw.errors import AssemblyError, Error
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.extensions.loader import ExtensionSource, resolve_extensions
from lc3hw.files import Path, read_bytes
from lc3hw.toolchain.assembler.assembly import analyze_source, assemble, build_image
from lc3hw.toolchain.assembler.mnemonics import ORIG
from lc3hw.toolchain.assembler.numbers import parse_number
from lc3hw.toolchain.assembler.parser import ALONE, MAX_SOURCE_SIZE, Placement, parse_source
from lc3hw.toolchain.objects.image import INSTRUCTION, RESERVED, Image
from lc3hw.toolchain.objects.linker import find_overlaps, link
lazy from lc3hw.diagnostics import Diagnostic
lazy from lc3hw.toolchain.objects import formats

type FileContent = tuple[str, bytes]  #: a file's name and data


class _Source(NamedTuple):
    name: str
    text: str


def load(
    path: Path, extensions: Iterable[ExtensionSource] = (), *, allow_declared: bool = True
) -> Image:
    """Assemble a source, or read an object file and the `.sym` beside it.

    If `allow_declared` is False, declaring an extension beyond `extensions` is an error.
    """
    return load_files([check_path("path", path)], extensions, allow_declared=allow_declared)[0]


def load_files(
    files: Iterable[Image | Path | FileContent],
    extensions: Iterable[ExtensionSource] = (),
    *,
    allow_declared: bool = True,
) -> list[Image]:
    """Load the files of one program as `load` does, ready for `link`.

    A source with no `.ORIG` is placed after the file before it, and shares labels with that file.
    """
    extensions = resolve_extensions(extensions)
    items = [_read_item(file, extensions) for file in files]
    images: list[Image] = []
    for item, placement in zip(items, _plan_placements(items, extensions), strict=True):
        if isinstance(item, _Source):
            if placement.origin is not None:
                placement = placement._replace(origin=_get_end_address(images[-1]))
            image = build_image(
                analyze_source(item.text, item.name, extensions, allow_declared, placement)
            )
        else:
            image = item
        if not any(block.words for block in image.blocks):
            raise Error(f"{image.name} holds no instructions or data")
        images.append(image)
    return _check_overlaps(images) if len(images) > 1 else images


def _read_item(file: Image | Path | FileContent, extensions: ExtensionSet) -> Image | _Source:
    if isinstance(file, Image):
        return file
    if not isinstance(file, tuple):
        file = os.fspath(file), read_bytes(file, MAX_SOURCE_SIZE)
    name, data = file
    if _is_plain_source(name, data) or (image := formats.read_object(name, data)) is None:
        return _Source(name, decode_source(data))
    image.extensions = extensions  # no object format records them
    return image


def _plan_placements(items: list[Image | _Source], extensions: ExtensionSet) -> list[Placement]:
    """A fragment gets the `origin` 0, since its address depends on the files before it."""
    if len(items) == 1:
        return [ALONE]
    groups: list[list[int]] = []  # the indexes of a file and of the fragments that follow it
    all_labels: list[set[str]] = []
    for index, item in enumerate(items):
        if isinstance(item, Image):
            labels, is_fragment = set(item.spellings), False
        else:
            parsed = parse_source(item.text, item.name, extensions)
            labels = {
                label.upper() for statement in parsed.statements for label in statement.labels
            }
            statements = *parsed.statements, *parsed.ignored_statements
            is_fragment = bool(index) and not any(s.spec is ORIG for s in statements)
        groups += [] if is_fragment else [[]]
        groups[-1].append(index)
        all_labels.append(labels)
    owners = {key: item.name for item, keys in zip(items, all_labels, strict=True) for key in keys}
    placements = []
    for group in groups:
        shared = {key for index in group for key in all_labels[index] if parse_number(key) is None}
        for index in group:
            origin = None if index == group[0] else 0
            placements.append(Placement(origin, index != group[-1], shared, owners))
    return placements


def _get_end_address(image: Image) -> int:
    origin, words, _ = next(block for block in reversed(image.blocks) if block.words)
    return origin + len(words)


def _check_overlaps(images: list[Image]) -> list[Image]:
    """A later file may fill in an earlier one's `.BLKW`, and with a warning replace other words."""
    is_linked = any(image.references or image.is_fragment for image in images)
    results = images[:]
    for image, error, kind in find_overlaps(images):
        if kind == INSTRUCTION and is_linked:
            raise AssemblyError([error])
        if kind != RESERVED:
            results[images.index(image)] = result = copy(image)
            result.warnings = [*image.warnings, error._replace(severity="warning")]
    return results


def assemble_file(path: Path, extensions: Iterable[ExtensionSource] = ()) -> Image:
    """Assemble a source, or machine code in text. Unlike `load`, this refuses an object file."""
    name, data = os.fspath(path), read_bytes(path, MAX_SOURCE_SIZE)
    check_is_source(name, data, allow_text_words=True)
    item = _read_item((name, data), resolve_extensions(extensions))
    return item if isinstance(item, Image) else assemble(item.text, name, extensions)


def diagnose_files(
    paths: Sequence[str], extensions: Iterable[ExtensionSource] = (), is_linked: bool = False
) -> Sequence[Diagnostic]:
    """Return the errors and warnings of one source or, if `is_linked`, of a program's files."""
    try:
        if not is_linked:
            return assemble_file(paths[0], extensions).warnings
        images = link(load_files(paths, extensions))
        return [warning for image in images for warning in image.warnings]
    except Error as error:
        default_file = paths[0] if len(paths) == 1 else ""
        return [item._replace(file=item.file or default_file) for item in error.diagnostics]


def check_is_source(name: str, data: bytes, allow_text_words: bool = False) -> None:
    """Raise unless `data` is assembly language, or `hex` or `bin` with `allow_typed_words`."""
    format = None if _is_plain_source(name, data) else formats.identify_format(name, data)
    if format and not (allow_text_words and format in formats.HAND_WRITTEN_FORMATS):
        raise Error(f"{name} is machine code, not a source; `lc3hw dis` makes a source of it")


def decode_source(data: bytes) -> str:
    """Decode `data`, keeping non-UTF-8 bytes, which comments and strings may hold."""
    return data.decode("utf-8", "surrogateescape").removeprefix("\ufeff")


def _is_plain_source(name: str, data: bytes) -> bool:
    """Detect the usual case, comments and then `.ORIG`, without importing other formats."""
    starts_with_origin = re.match(rb"(?i)(?:\xef\xbb\xbf)?(?:\s|;[^\r\n]*)*+\.orig", data)
    return name.lower().endswith(".asm") and b"\0" not in data and bool(starts_with_origin)
