"""The assembler's entry points: run the passes in order, and build an image from the result."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from lc3hw.arguments import check_boolean, check_path, check_type
from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.extensions.loader import ExtensionSource, resolve_extensions
from lc3hw.toolchain.assembler.layout import Assembly, run_layout
from lc3hw.toolchain.assembler.lint import run_lints
from lc3hw.toolchain.assembler.parser import (
    ALONE,
    ErrorLimitError,
    ParsedSource,
    Placement,
    parse_source,
)
from lc3hw.toolchain.objects.image import Block, Image, SourceLine
lazy from lc3hw.errors import AssemblyError


def assemble(
    source: str,
    name: str = "<source>",
    extensions: Iterable[ExtensionSource] = (),
    *,
    allow_declared: bool = True,
) -> Image:
    """Assemble `source`, or raise `AssemblyError` with all of its errors.

    The source may declare more built-in extensions, unless `allow_declared` is False.
    """
    check_type("source", source, str, "a str of assembly language (for a file, use `load`)")
    name = check_path("name", name)
    allow_declared = check_boolean("allow_declared", allow_declared)
    return build_image(analyze_source(source, name, resolve_extensions(extensions), allow_declared))


def build_image(assembly: Assembly) -> Image:
    """Raise `AssemblyError` if `assembly` has errors."""
    parsed, sections = assembly.parsed, assembly.sections
    if parsed.log.error_count:
        raise AssemblyError(assembly.diagnostics)
    # An empty block matters only for its labels. It goes last, so that it is not the entry point.
    retained = [s for s in sections if s.words]
    retained += [s for s in sections if not s.words and any(t.label_count for t in s.statements)]
    blocks = [Block(s.origin, s.words, bytes(s.kinds)) for s in retained or sections[:1]]
    line_table = _LineTable(parsed)
    image = Image(
        parsed.name,
        blocks,
        assembly.symbols,
        line_table,
        assembly.diagnostics,
        parsed.lines,
        parsed.extensions,
    )
    image.references, image.is_fragment = assembly.references, parsed.placement.origin is not None
    return image


def analyze_source(
    source: str,
    name: str = "<source>",
    extensions: ExtensionSet = NO_EXTENSIONS,
    allow_declared: bool = True,
    placement: Placement = ALONE,
) -> Assembly:
    """Parse, lay out and lint `source`. This never raises: errors are in `diagnostics`."""
    assembly = Assembly(parse_source(source, name, extensions, allow_declared, placement))
    if assembly.parsed.is_complete:
        with suppress(ErrorLimitError):
            run_layout(assembly)
            run_lints(assembly)
    return assembly


class _LineTable(Mapping[int, SourceLine]):
    """The source line of each address, computed on first use."""

    def __init__(self, parsed: ParsedSource) -> None:
        self._parsed = parsed

    @cached_property
    def _line_indexes(self) -> dict[int, int]:
        return {
            address: statement.line
            for statement in self._parsed.statements
            for address in range(statement.address, statement.address + statement.size)
        }

    def __getitem__(self, address: int) -> SourceLine:
        line = self._line_indexes[address]
        return SourceLine(self._parsed.name, line + 1, self._parsed.lines[line])

    def __iter__(self) -> Iterator[int]:
        return iter(self._line_indexes)

    def __len__(self) -> int:
        return len(self._line_indexes)
