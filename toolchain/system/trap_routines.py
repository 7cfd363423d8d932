"""Assembles the extensions' trap routines, as a part of the operating system."""

import linecache
from collections import Counter
from functools import lru_cache

from lc3hw import isa
from lc3hw.diagnostics import Diagnostic, SourceSpan
from lc3hw.errors import AssemblyError
from lc3hw.extensions.declaration import TrapRoutine
from lc3hw.extensions.errors import ExtensionError
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.toolchain.assembler.assembly import assemble
from lc3hw.toolchain.assembler.lexer import split_lines
from lc3hw.toolchain.objects.image import Image

#: By edition, the code that precedes the subroutine.
_WRAPPERS = {
    2: [],
    3: [
        "ADD R6, R6, #-1",
        "STR R7, R6, #0",
        "JSR OS_BODY",
        "LDR R7, R6, #0",
        "ADD R6, R6, #1",
        "RTI",
    ],
}


@lru_cache(maxsize=32)
def assemble_trap_routines(
    extensions: ExtensionSet, edition: int, origin: int = isa.SYSTEM_SPACE
) -> tuple[Image, ...]:
    """Return an image for each routine: its vector, then its code, consecutive from `origin`."""
    images = []
    for trap in extensions.traps:
        images.append(image := _assemble_routine(trap, extensions, edition, origin))
        origin += len(image.blocks[1].words)
    return tuple(images)


def count_routine_words(extensions: ExtensionSet, edition: int) -> int:
    return sum(len(image.blocks[1].words) for image in assemble_trap_routines(extensions, edition))


def _assemble_routine(
    trap: TrapRoutine, extensions: ExtensionSet, edition: int, origin: int
) -> Image:
    header = [f".ORIG x{trap.vector:04X}", f".FILL x{origin:04X}", ".END", f".ORIG x{origin:04X}"]
    header += [*_WRAPPERS[edition], "OS_BODY"]
    source = "".join(f"        {line}\n" for line in header) + trap.source
    name = f"<os>/{trap.mnemonic.lower()}.asm"
    try:
        image = assemble(source, name, extensions, allow_declared=False)
        diagnostics = image.warnings
    except AssemblyError as error:
        diagnostics = error.diagnostics
    # Nothing shows the operating system's warnings, so they count as errors.
    if diagnostics:
        locator = _SourceLocator(trap, len(header))
        raise AssemblyError([locator.relocate_diagnostic(d) for d in diagnostics])
    if len(image.blocks) != 2 or len(image.blocks[1].words) == len(_WRAPPERS[edition]):
        message = f"the `source` of {trap.mnemonic} must be one subroutine, with no .ORIG"
        raise ExtensionError(message, trap.origin)
    # The prefix keeps a label such as LOOP from standing in for one that a program lacks.
    prefix = f"OS_{trap.mnemonic.upper()}"
    symbols = {
        f"{prefix}_{label}": address
        for label, address in image.symbols.items()
        if label != "OS_BODY"
    }
    image.symbols = {prefix: origin} | symbols
    return image


class _SourceLocator:
    """Maps the lines of a routine's source to those of the Python file that holds it."""

    def __init__(self, trap: TrapRoutine, header_length: int) -> None:
        self.trap, self.header_length = trap, header_length
        self.file_lines = [line.rstrip() for line in linecache.getlines(trap.origin.file)]
        offsets = Counter(
            file_index - index
            for index, text in enumerate(map(str.strip, split_lines(trap.source)))
            for file_index, file_text in enumerate(self.file_lines)
            if text and text in file_text
        )
        #: The line of the file where the source begins: the best match, then the nearest.
        self.first_line = max(
            offsets, key=lambda line: (offsets[line], -abs(line - trap.origin.line)), default=0
        )

    def relocate_diagnostic(self, diagnostic: Diagnostic) -> Diagnostic:
        return diagnostic._replace(
            severity="error",
            file=self.trap.origin.file,
            span=self._relocate_span(diagnostic.span),
            related=tuple(map(self._relocate_span, diagnostic.related)),
        )

    def _relocate_span(self, span: SourceSpan) -> SourceSpan:
        """Fall back to the call of `trap` if the text was computed, or read from another file."""
        index, statement = span.line - self.header_length, span.text.strip()
        line = self.first_line + index
        text = self.file_lines[line] if 0 <= line < len(self.file_lines) else ""
        if index < 0 or not statement:
            return self.trap.origin.create_span()
        if statement not in text:
            return self.trap.origin.create_span(f"line {index + 1} of `source` is `{statement}`")
        shift = text.index(statement) - span.text.index(statement)
        return span._replace(line=line, start=span.start + shift, end=span.end + shift, text=text)
