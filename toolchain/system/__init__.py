"""The operating system: LC-3 source that every engine loads and executes like any other."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.toolchain.assembler.assembly import assemble
from lc3hw.toolchain.objects.image import Image
lazy from lc3hw.toolchain.system.trap_routines import assemble_trap_routines, count_routine_words

DEFAULT_ORIGIN, CODE_LENGTH = 0x0770, 0x90  #: of all but the vector tables
STACK_CLEARANCE = 0x400  #: words below x3000 and xFE00, where the two stacks usually lie


def find_system_origin(images: Sequence[Image], routine_length: int = 0) -> int:
    """Return an origin for the system's code that overlaps no block of `images`.

    The extensions' trap routines take the `routine_length` words below that origin.
    """
    default_start, total_length = DEFAULT_ORIGIN - routine_length, routine_length + CODE_LENGTH
    blocks = [block for image in images for block in image.blocks if block.words]
    extents = sorted((block.origin, block.origin + len(block.words)) for block in blocks)
    if default_start >= isa.SYSTEM_SPACE and all(
        end <= default_start or start >= DEFAULT_ORIGIN + CODE_LENGTH for start, end in extents
    ):
        return DEFAULT_ORIGIN
    for low, high in (isa.SYSTEM_SPACE, isa.USER_SPACE), (isa.USER_SPACE, isa.DEVICE_SPACE):
        high -= STACK_CLEARANCE
        gaps = []
        for start, end in (*extents, (high, high)):
            gaps.append((min(start, high) - low, low))
            low = max(low, end)
        length, start = max(gaps)
        if length >= total_length:
            # The middle, since a program often uses the words that follow its blocks.
            return start + (length - total_length) // 2 + routine_length
    if default_start < isa.SYSTEM_SPACE:
        raise Error(f"the extensions' trap routines do not fit in memory: {routine_length:,} words")
    return DEFAULT_ORIGIN


def load_system(
    images: Sequence[Image], edition: int, extensions: ExtensionSet
) -> tuple[Image, ...]:
    """Return the operating system and then the extensions' trap routines, clear of `images`."""
    if not extensions.traps:
        return assemble_operating_system(edition, find_system_origin(images))
    routine_length = count_routine_words(extensions, edition)
    origin = find_system_origin(images, routine_length)
    routines = assemble_trap_routines(extensions, edition, origin - routine_length)
    return *assemble_operating_system(edition, origin), *routines


@lru_cache(maxsize=32)
def assemble_operating_system(edition: int, origin: int = DEFAULT_ORIGIN) -> tuple[Image, Image]:
    """Return the default handlers, then the service routines, which overwrite their vectors."""
    return _assemble_resource("handlers.asm", origin), _assemble_resource(
        f"traps{edition}.asm", origin
    )


def _assemble_resource(name: str, origin: int) -> Image:
    def relocate_origin(match: re.Match[str]) -> str:
        return f".ORIG x{int(match[1], 16) - DEFAULT_ORIGIN + origin:04X}"

    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        source = file.read()
    if origin != DEFAULT_ORIGIN:
        source = re.sub(r"\.ORIG x(07\w\w)", relocate_origin, source)
    return assemble(source, f"<os>/{name}")
