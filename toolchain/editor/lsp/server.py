"""The Language Server Protocol, on pygls. Each handler only translates to and from `Document`."""

import gc
import os
import sys
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO, cast

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from lc3hw.diagnostics import Diagnostic, SourceSpan
from lc3hw.errors import Error
from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.text import escape_control_characters
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.assembly import analyze_source
from lc3hw.toolchain.assembler.mnemonics import (
    BLKW,
    FILL,
    STRINGZ,
)
from lc3hw.toolchain.editor.colouring import classify_tokens
from lc3hw.toolchain.editor.formatter import format_source
from lc3hw.toolchain.editor.lsp.document import Document
from lc3hw.toolchain.editor.lsp.edit_queue import EditQueue, MonitoredInput
from lc3hw.toolchain.editor.lsp.linked_files import (
    LabelUsers,
    find_label_users,
    read_sibling_sources,
)

GC_THRESHOLD = 100_000  #: allocations between collections


class AssemblyServer(LanguageServer):
    extensions: ExtensionSet = NO_EXTENSIONS  #: of every document, besides those that it declares
    edit_queue: EditQueue

    def serve_stdio(self) -> None:
        # An analysis allocates several objects a line, which would trigger many collections.
        gc.freeze()
        gc.set_threshold(GC_THRESHOLD)
        stdin = MonitoredInput(sys.stdin.buffer)
        self.edit_queue = EditQueue(publish_diagnostics, stdin.is_idle)
        self.start_io(cast(BinaryIO, stdin))


# Whole texts, since pygls applies partial edits by Python's idea of a line, not the protocol's.
server = AssemblyServer(
    "lc3hw", version("lc3hw"), text_document_sync_kind=types.TextDocumentSyncKind.Full
)

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
#: The protocol's standard types, which every colour theme knows.
_TOKEN_TYPES = {
    "mnemonic": "keyword",
    "directive": "type",
    "register": "variable",
    "label": "function",
    **{kind: kind for kind in ("number", "string", "comment")},
}
_COMPLETION_KINDS = {
    "mnemonic": types.CompletionItemKind.Keyword,
    "register": types.CompletionItemKind.Variable,
    "label": types.CompletionItemKind.Reference,
}


@lru_cache(maxsize=4)
def _analyze_document(source: str, uri: str) -> Document:
    return Document(analyze_source(source, uri, server.extensions))


def _get_document(uri: str) -> Document:
    return _analyze_document(server.workspace.get_text_document(uri).source, uri)


def _find_label_users(document: Document, label: str) -> LabelUsers:
    """Search the sources in the directory of `document`, as the editor has them if it does."""
    uri, open_documents = document.parsed.name, server.workspace.text_documents.values()
    own_path = server.workspace.get_text_document(uri).path
    sources = {path: (Path(path).as_uri(), text) for path, text in read_sibling_sources(own_path)}
    for item in open_documents:
        if os.path.dirname(item.path) == os.path.dirname(own_path):
            sources[item.path] = item.uri, item.source
    others = (
        _analyze_document(text, other_uri)
        for path, (other_uri, text) in sorted(sources.items())
        if path != own_path and label.upper() in text.upper()
    )
    return find_label_users(document, label, others)


def _get_location(document: Document, span: SourceSpan) -> types.Location:
    return types.Location(document.parsed.name, _convert_span(span))


def _get_capability(field: str) -> Any:
    """Return the client's `textDocument` capability with the dotted name `field`, or None."""
    capability: Any = server.client_capabilities.text_document
    for name in field.split("."):
        capability = capability and getattr(capability, name)
    return capability


def _resolve_position(uri: str, position: types.Position) -> tuple[Document, int, int]:
    """Return the document, line and column of a request."""
    document = _get_document(uri)
    # Only this line is passed, with its terminator: the codec moves a position past the last line
    # onto that line, and one past the end of a line to before its last character.
    text = "".join(document.parsed.lines[position.line : position.line + 1])
    codec, line_position = server.workspace.position_codec, types.Position(0, position.character)
    column = codec.position_from_client_units([text + "\n"], line_position).character
    return document, position.line, min(column, len(text))


def _convert_position(line: int, preceding_text: str) -> types.Position:
    if preceding_text.isascii():  # the codec looks at each character in Python
        return types.Position(line, len(preceding_text))
    return types.Position(line, server.workspace.position_codec.client_num_units(preceding_text))


def _convert_span(span: SourceSpan) -> types.Range:
    start, end = (_convert_position(span.line, span.text[:i]) for i in (span.start, span.end))
    return types.Range(start, end)


def _convert_diagnostic(diagnostic: Diagnostic) -> types.Diagnostic:
    parts = [
        diagnostic.message,
        diagnostic.span.label,
        diagnostic.help and f"help: {diagnostic.help}",
    ]
    related = [
        types.DiagnosticRelatedInformation(
            types.Location(diagnostic.file, _convert_span(note)), note.label
        )
        for note in diagnostic.related
    ]
    if not _get_capability("publish_diagnostics.related_information"):
        parts += [f"line {note.line + 1}: {note.label}" for note in diagnostic.related]
        related = []
    return types.Diagnostic(
        _convert_span(diagnostic.span),
        escape_control_characters("\n".join(filter(None, parts))),
        _SEVERITIES[diagnostic.severity],
        source="lc3hw",
        related_information=related or None,
    )


def publish_diagnostics(uri: str) -> None:
    diagnostics = list(map(_convert_diagnostic, _get_document(uri).assembly.diagnostics))
    has_version_support = _get_capability("publish_diagnostics.version_support")
    document_version = server.workspace.get_text_document(uri).version
    server.text_document_publish_diagnostics(
        types.PublishDiagnosticsParams(
            uri, diagnostics, document_version if has_version_support else None
        )
    )


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def open_document(params: types.DidOpenTextDocumentParams) -> None:
    publish_diagnostics(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def queue_edit(params: types.DidChangeTextDocumentParams) -> None:
    """pygls has stored the new text, which a request will analyse if it comes first."""
    server.edit_queue.add_edit(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def clear_diagnostics(params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.edit_queue.discard_edit(uri)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


@server.feature(types.SHUTDOWN)
def flush_edits(params: None) -> None:
    server.edit_queue.flush_edits()


@server.feature(types.TEXT_DOCUMENT_HOVER)
def get_hover(params: types.HoverParams) -> types.Hover | None:
    document, line, column = _resolve_position(params.text_document.uri, params.position)
    # The client lists its formats in order of preference.
    kind, *_ = _get_capability("hover.content_format") or [types.MarkupKind.PlainText]
    if hover := document.get_hover(line, column, markdown=kind == types.MarkupKind.Markdown):
        span, text = hover
        content = types.MarkupContent(kind, escape_control_characters(text))
        return types.Hover(content, _convert_span(span))
    return None


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def find_definition(params: types.DefinitionParams) -> types.Location | list[types.Location] | None:
    document, line, column = _resolve_position(params.text_document.uri, params.position)
    if not (label := document.find_label(line, column)):
        return None
    if label in document.assembly.labels:
        return _get_location(document, document.assembly.get_definition_span(label))
    return [
        _get_location(other, other.assembly.get_definition_span(name))
        for other, name in _find_label_users(document, label).definers
    ]


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
def find_references(params: types.ReferenceParams) -> list[types.Location] | None:
    document, line, column = _resolve_position(params.text_document.uri, params.position)
    if not (label := document.find_label(line, column)):
        return None
    definers, importers = _find_label_users(document, label)
    locations = []
    for user, name in *definers, *importers:
        spans = user.find_occurrences(name)
        if name in user.assembly.labels and not params.context.include_declaration:
            spans.remove(user.assembly.get_definition_span(name))
        locations += [_get_location(user, span) for span in spans]
    return locations


@server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def prepare_rename(params: types.PrepareRenameParams) -> types.Range | None:
    document, line, column = _resolve_position(params.text_document.uri, params.position)
    token = document.find_token(line, column)
    if token and document.find_label(line, column):
        return _convert_span(document.parsed.get_span(*token))
    return None


@server.feature(types.TEXT_DOCUMENT_RENAME)
def rename_label(params: types.RenameParams) -> types.WorkspaceEdit | None:
    uri = params.text_document.uri
    document, line, column = _resolve_position(uri, params.position)
    label = document.find_label(line, column)
    if label is None:
        return None
    definers, importers = _find_label_users(document, label)
    changes = {}
    try:
        if importers and len(_find_label_users(*importers[0]).definers) > 1:
            raise Error(f"`{label}` is imported, and several files of this directory define it")
        for user, name in *definers, *importers:
            user.check_new_name(name, params.new_name)
            ranges = map(_convert_span, user.find_occurrences(name))
            changes[user.parsed.name] = [types.TextEdit(item, params.new_name) for item in ranges]
    except Error as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed.value) from None
    return types.WorkspaceEdit(changes=changes)


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["."]))
def get_completions(params: types.CompletionParams) -> list[types.CompletionItem]:
    document, line, column = _resolve_position(params.text_document.uri, params.position)
    span, items = document.get_completions(line, column)
    prefix = _convert_span(span)
    return [
        types.CompletionItem(
            text,
            kind=_COMPLETION_KINDS[kind],
            detail=detail,
            text_edit=types.TextEdit(prefix, text),
        )
        for text, kind, detail in items
    ]


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def get_symbols(
    params: types.DocumentSymbolParams,
) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
    uri = params.text_document.uri
    document = _get_document(uri)
    symbols = []
    for label, statement in document.assembly.labels.items():
        span = document.assembly.get_definition_span(label)
        is_data = statement.spec in (FILL, BLKW, STRINGZ)
        symbol = types.DocumentSymbol(
            name=escape_control_characters(span.text[span.start : span.end]),
            kind=types.SymbolKind.Variable if is_data else types.SymbolKind.Function,
            range=_convert_span(span._replace(start=0, end=len(span.text))),
            selection_range=_convert_span(span),
            detail=f"x{statement.address:04X}",
        )
        symbols.append(symbol)
    if _get_capability("document_symbol.hierarchical_document_symbol_support"):
        return symbols
    return [
        types.SymbolInformation(types.Location(uri, symbol.range), symbol.name, symbol.kind)
        for symbol in symbols
    ]


@server.feature(
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL,
    types.SemanticTokensLegend(list(_TOKEN_TYPES.values()), []),
)
def get_semantic_tokens(params: types.SemanticTokensParams) -> types.SemanticTokens:
    """Each token is five numbers, whose position is relative to that of the token before."""
    parsed, kinds = _get_document(params.text_document.uri).parsed, list(_TOKEN_TYPES)
    data: list[int] = []
    previous = types.Position(0, 0)
    for line, text in enumerate(parsed.lines):
        for start, end, kind in classify_tokens(text, parsed.mnemonics):
            first, last = (_convert_position(line, text[:column]) for column in (start, end))
            offset = first.character - (previous.character if line == previous.line else 0)
            length = last.character - first.character
            data += line - previous.line, offset, length, kinds.index(kind), 0
            previous = first
    return types.SemanticTokens(data)


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def format_document(params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    uri = params.text_document.uri
    source = server.workspace.get_text_document(uri).source
    try:
        formatted = format_source(source, uri, server.extensions)
    except Error:
        return None
    *lines, last = lexer.split_lines(source)
    whole = types.Range(types.Position(0, 0), _convert_position(len(lines), last))
    return [] if formatted == source else [types.TextEdit(whole, formatted)]
