"""The editor's questions about a text, which the assembler and the language server answer.

Lines count from 1, and columns from 0 in UTF-16 code units, as in CodeMirror.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from lc3hw.diagnostics import Diagnostic, SourceSpan
from lc3hw.errors import Error
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.gui.program import ProgramSources
from lc3hw.gui.session import Session
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.assembly import analyze_source
from lc3hw.toolchain.disassembler.instruction import format_instruction
from lc3hw.toolchain.editor.colouring import classify_tokens
from lc3hw.toolchain.editor.formatter import format_source
from lc3hw.toolchain.editor.lsp.document import Document
from lc3hw.toolchain.objects.formats import HAND_WRITTEN_FORMATS, identify_format
from lc3hw.toolchain.objects.image import Image


@lru_cache(maxsize=4)
def _analyze_document(text: str, name: str, extensions: ExtensionSet) -> Document:
    return Document(analyze_source(text, name, extensions))


def _count_units(line: str, column: int) -> int:
    if line.isascii():
        return column
    return len(line[:column].encode("utf-16-le", "surrogatepass")) // 2


def _convert_span(span: SourceSpan) -> dict[str, int]:
    start, end = (_count_units(span.text, column) for column in (span.start, span.end))
    return {"line": span.line + 1, "start": start, "end": end}


def convert_diagnostic(diagnostic: Diagnostic) -> dict[str, Any]:
    notes = [f"line {span.line + 1}: {span.label}" for span in diagnostic.related]
    return {
        "severity": diagnostic.severity,
        "message": ": ".join(filter(None, [diagnostic.message, diagnostic.span.label])),
        "notes": [*notes, *([f"help: {diagnostic.help}"] if diagnostic.help else [])],
        **_convert_span(diagnostic.span),
    }


def _iterate_tokens(line: str, document: Document | None) -> Iterator[tuple[int, int, str]]:
    """Without a `document`, the line is machine code."""
    for start, end, kind in classify_tokens(line, document.parsed.mnemonics if document else ()):
        is_word = not document and kind != "comment"
        yield _count_units(line, start), _count_units(line, end), "number" if is_word else kind


def _disassemble_lines(image: Image, numbers: range) -> dict[int, str]:
    labels = {address: label for label, address in image.symbols.items()}
    return {
        line.number: format_instruction(word, address, labels, image.extensions.instruction_set)
        for origin, words, _ in image.blocks
        for address, word in enumerate(words, origin)
        if (line := image.lines.get(address)) and line.number in numbers
    }


class AnalysisCommands:
    """Each public method is a request of one tab. They change nothing, so any thread may call."""

    def __init__(self, sources: ProgramSources, session: Session) -> None:
        """`sources` has the texts as last received, which may be newer than those of `session`."""
        self._sources, self._texts, self._session = sources, sources.texts, session

    def _get_extensions(self) -> ExtensionSet:
        return self._session.config.extensions

    def _is_disassembly(self, name: str) -> bool:
        if name.lower().endswith(".asm"):
            return False
        return isinstance(self._sources.read_content(name), bytes)

    def _get_document(self, name: str) -> Document | None:
        """Return None for machine code in text, and for what is no program at all."""
        text = self._texts.get(name, "")
        try:
            is_source = self._is_disassembly(name) or not (
                text.strip() and identify_format(name, lexer.encode_text(text))
            )
        except Error:
            is_source = False
        if not is_source:
            return None
        if not text.strip() and name.lower().rpartition(".")[2] in HAND_WRITTEN_FORMATS:
            return None
        return _analyze_document(text, name, self._get_extensions())

    def _resolve_position(self, name: str, line: int, column: int) -> tuple[int, int]:
        text = "".join(self._texts.get(name, "").split("\n")[line - 1 : line])
        prefix = text.encode("utf-16-le", "surrogatepass")[: 2 * column]
        return line - 1, len(prefix.decode("utf-16-le", "surrogatepass"))

    def analyze_file(self, name: str, first_line: int, last_line: int) -> dict[str, Any]:
        """Return all the diagnostics, and the tokens and addresses of the given lines."""
        text, document = self._texts.get(name, ""), self._get_document(name)
        names = self._session.names if name in self._session.names else [name]
        diagnostics: Sequence[Diagnostic] = ()
        addresses: dict[int, int] = {}
        hints: dict[int, str] = {}
        if document and len(names) == 1:
            diagnostics = document.assembly.diagnostics if text.strip() else ()
            addresses = {s.line + 1: s.address for s in document.parsed.statements if s.size}
        else:  # a source may take its address and labels from the other files
            try:
                contents = {other: self._sources.read_content(other) for other in names}
                images = self._sources.load_images(contents, self._get_extensions())
            except Error as error:
                diagnostics = [item for item in error.diagnostics if item.file in (name, "")]
            else:
                diagnostics = (image := images[list(contents).index(name)]).warnings
                addresses = {line.number: a for a, line in reversed(list(image.lines.items()))}
                if not document:
                    hints = _disassemble_lines(image, range(first_line, last_line + 1))

        lines = [
            {
                "number": number,
                "tokens": list(_iterate_tokens(line, document)),
                "address": addresses.get(number),
                "hint": hints.get(number),
            }
            for number, line in enumerate(text.split("\n")[first_line - 1 : last_line], first_line)
        ]
        return {"lines": lines, "diagnostics": list(map(convert_diagnostic, diagnostics))}

    def get_hover(self, name: str, line: int, column: int) -> dict[str, Any] | None:
        document, position = self._get_document(name), self._resolve_position(name, line, column)
        hover = document and document.get_hover(*position, markdown=False)
        return {"text": hover[1], **_convert_span(hover[0])} if hover else None

    def get_completions(self, name: str, line: int, column: int) -> dict[str, Any] | None:
        if not (document := self._get_document(name)):
            return None
        span, items = document.get_completions(*self._resolve_position(name, line, column))
        return {"items": items, **_convert_span(span)}

    def find_definition(self, name: str, line: int, column: int) -> dict[str, int]:
        document, position = self._get_document(name), self._resolve_position(name, line, column)
        if not (document and (label := document.find_label(*position))):
            raise Error("the cursor is not on a label that this file defines")
        return _convert_span(document.assembly.get_definition_span(label))

    def format_file(self, name: str) -> str:
        if not self._get_document(name):
            raise Error(f"{name} is machine code: only assembly language is formatted")
        return format_source(self._texts.get(name, ""), name, self._get_extensions())
