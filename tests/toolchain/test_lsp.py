"""The language server, through a real client over standard input and output."""

import sys
from itertools import batched

import pytest
import pytest_lsp
from lsprotocol import types as t
from pygls.exceptions import JsonRpcException

URI = "file:///lab.asm"
DOCUMENT = t.TextDocumentIdentifier(URI)
# The emoji is two UTF-16 units, and U+2028 ends a line for Python but not for an editor.
SOURCE = ".ORIG x3000 ; \u2028\r\n😀é BRz loop\r\nLoop: ADD R1, R1, #-1\r\nBR LOOP\r\n.END"

pytestmark = pytest.mark.asyncio(loop_scope="module")


SERVER = pytest_lsp.ClientServerConfig(server_command=[sys.executable, "-m", "lc3hw", "lsp"])


async def start_session(client, capabilities):
    await client.initialize_session(t.InitializeParams(capabilities))
    client.text_document_did_open(
        t.DidOpenTextDocumentParams(t.TextDocumentItem(URI, "lc3", 1, ""))
    )
    await client.wait_for_notification(t.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)


@pytest_lsp.fixture(scope="module", config=SERVER)
async def client(lsp_client: pytest_lsp.LanguageClient):
    capabilities = t.TextDocumentClientCapabilities(
        hover=t.HoverClientCapabilities(content_format=[t.MarkupKind.Markdown]),
        document_symbol=t.DocumentSymbolClientCapabilities(
            hierarchical_document_symbol_support=True
        ),
        publish_diagnostics=t.PublishDiagnosticsClientCapabilities(related_information=True),
    )
    await start_session(lsp_client, t.ClientCapabilities(text_document=capabilities))
    yield
    await lsp_client.shutdown_session()


@pytest_lsp.fixture(scope="module", config=SERVER)
async def minimal_client(lsp_client: pytest_lsp.LanguageClient):
    await start_session(lsp_client, t.ClientCapabilities())
    yield
    await lsp_client.shutdown_session()


async def edit_document(client, text):
    change = t.TextDocumentContentChangeWholeDocument(text)
    document = t.VersionedTextDocumentIdentifier(version=2, uri=URI)
    client.text_document_did_change(t.DidChangeTextDocumentParams(document, [change]))
    await client.wait_for_notification(t.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    return list(client.diagnostics[URI])


def build_position(line, character):
    return {"text_document": DOCUMENT, "position": t.Position(line, character)}


def get_span(item):
    return item.range.start.line, item.range.start.character, item.range.end.character


async def test_diagnostics_follow_edits(client):
    (result,) = await edit_document(client, SOURCE.replace("loop", "lopp"))
    assert get_span(result) == (1, 8, 12)
    assert "did you mean `Loop`?" in result.message
    assert await edit_document(client, SOURCE) == []


async def test_hover(client):
    await edit_document(client, SOURCE)

    async def get_hover(*position):
        result = await client.text_document_hover_async(t.HoverParams(**build_position(*position)))
        return result and result.contents.value

    assert "At x3001: `x127F` = `0001 001 001 1 11111`" in await get_hover(2, 7)
    assert "go to LABEL if the last result was zero" in await get_hover(1, 4)
    assert "Label at x3001" in await get_hover(1, 9)
    assert "xFFFF" in await get_hover(2, 19)
    assert await get_hover(0, 13) is None
    assert await get_hover(99, 0) is None


async def test_definition_references_and_symbols(client):
    await edit_document(client, SOURCE)
    result = await client.text_document_definition_async(
        t.DefinitionParams(**build_position(1, 12))
    )
    assert get_span(result) == (2, 0, 4)
    params = t.ReferenceParams(context=t.ReferenceContext(False), **build_position(2, 0))
    uses = await client.text_document_references_async(params)
    assert list(map(get_span, uses)) == [(1, 8, 12), (3, 3, 7)]
    symbols = await client.text_document_document_symbol_async(t.DocumentSymbolParams(DOCUMENT))
    assert [(s.name, s.detail) for s in symbols] == [("😀é", "x3000"), ("Loop", "x3001")]


async def test_rename(client):
    await edit_document(client, SOURCE)
    result = await client.text_document_rename_async(
        t.RenameParams(new_name="NEXT", **build_position(3, 4))
    )
    assert list(map(get_span, result.changes[URI])) == [(1, 8, 12), (2, 0, 4), (3, 3, 7)]
    for name in ["ADD", "R1", "x10", "two words", "😀É", ""]:
        with pytest.raises(JsonRpcException, match="cannot be a label|already in use"):
            await client.text_document_rename_async(
                t.RenameParams(new_name=name, **build_position(3, 4))
            )


async def test_completion(client):
    await edit_document(client, '.ORIG x3000\nGO LD R0, \nN .FI ; note\n.STRINGZ "a\nb"')

    async def get_completions(*position):
        return await client.text_document_completion_async(
            t.CompletionParams(**build_position(*position))
        )

    assert [item.label for item in await get_completions(1, 10)] == ["GO"]
    assert [item.label for item in await get_completions(1, 7)] == [f"R{n}" for n in range(8)]
    fill = next(item for item in await get_completions(2, 5) if item.label == ".FILL")
    assert get_span(fill.text_edit) == (2, 2, 5)
    assert not await get_completions(2, 10)
    assert not await get_completions(4, 1)


async def test_a_position_past_the_end_of_a_line_is_clamped(client):
    await edit_document(client, ".ORIG x3000\n😀 LD R0, X")
    items = await client.text_document_completion_async(t.CompletionParams(**build_position(1, 99)))
    assert [(item.label, get_span(item.text_edit)) for item in items] == [("😀", (1, 10, 11))]


async def test_formatting(client):
    params = t.DocumentFormattingParams(DOCUMENT, t.FormattingOptions(4, True))
    await edit_document(client, SOURCE)
    (change,) = await client.text_document_formatting_async(params)
    assert change.range.end == t.Position(4, 4)
    assert "\r\nLoop:   ADD R1, R1, #-1\r\n" in change.new_text
    await edit_document(client, SOURCE.replace(", #-1", ""))
    assert await client.text_document_formatting_async(params) is None


CASE_SOURCE = ".ORIG x3000\nab BR AB\nAB BR ab\nBR AB"


async def test_labels_that_differ_in_case_are_distinct(client):
    (warning,) = await edit_document(client, CASE_SOURCE)
    assert get_span(warning.related_information[0].location) == (1, 0, 2)
    result = await client.text_document_rename_async(
        t.RenameParams(new_name="C", **build_position(1, 6))
    )
    assert list(map(get_span, result.changes[URI])) == [(1, 6, 8), (2, 0, 2), (3, 3, 5)]
    params = t.ReferenceParams(context=t.ReferenceContext(False), **build_position(1, 0))
    assert list(map(get_span, await client.text_document_references_async(params))) == [(2, 6, 8)]
    with pytest.raises(JsonRpcException, match="already in use"):
        await client.text_document_rename_async(
            t.RenameParams(new_name="ab", **build_position(1, 6))
        )


async def test_a_minimal_client_gets_plain_text_and_flat_symbols(minimal_client):
    (warning,) = await edit_document(minimal_client, CASE_SOURCE)
    assert not warning.related_information and "line 2: the other label" in warning.message
    hover = await minimal_client.text_document_hover_async(t.HoverParams(**build_position(3, 0)))
    expected_text = "BR LABEL: go to LABEL\nAt x3002: x0FFE = 0000 111 111111110"
    assert hover.contents == t.MarkupContent(t.MarkupKind.PlainText, expected_text)
    params = t.DocumentSymbolParams(DOCUMENT)
    symbols = await minimal_client.text_document_document_symbol_async(params)
    assert [(s.name, get_span(s.location)) for s in symbols] == [
        ("ab", (1, 0, 8)),
        ("AB", (2, 0, 8)),
    ]


EXTENDED_SERVER = pytest_lsp.ClientServerConfig(
    server_command=[*SERVER.server_command, "--extension", "multiply"]
)


@pytest_lsp.fixture(scope="module", config=EXTENDED_SERVER)
async def extended_client(lsp_client: pytest_lsp.LanguageClient):
    await start_session(lsp_client, t.ClientCapabilities())
    yield
    await lsp_client.shutdown_session()


async def test_extensions_come_from_the_option_and_from_declarations(extended_client):
    source = ".ORIG x3000\nMUL R0, R0, R0\nUDIV\nHALT"
    (diagnostic,) = await edit_document(extended_client, source)
    assert ";@extension udiv" in diagnostic.message
    assert await edit_document(extended_client, f";@extension udiv\n{source}") == []
    hover = await extended_client.text_document_hover_async(t.HoverParams(**build_position(3, 1)))
    assert "R0 = R0 / R1" in hover.contents.value


async def test_an_external_label_is_followed_across_files(client, tmp_path):
    main_uri, library_uri = ((tmp_path / name).as_uri() for name in ("main.asm", "my lib.asm"))
    (tmp_path / "my lib.asm").write_text(".ORIG x3100\nLOOP NOP\nDouble RET\n.END\n")
    (tmp_path / "other.asm").write_text(".ORIG x3000\nLOOP BR LOOP ; DOUBLE\n.END\n")
    source = ".EXTERNAL DOUBLE\n.ORIG x3000\nLOOP JSR DOUBLE\nBR LOOP\n.END\n"
    item = t.TextDocumentItem(main_uri, "lc3", 1, source)
    client.text_document_did_open(t.DidOpenTextDocumentParams(item))
    await client.wait_for_notification(t.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    assert not client.diagnostics[main_uri]

    async def rename(column, name):
        position = {**use, "position": t.Position(2, column)}
        edit = await client.text_document_rename_async(t.RenameParams(**position, new_name=name))
        return {uri: list(map(get_span, edits)) for uri, edits in edit.changes.items()}

    use = {"text_document": t.TextDocumentIdentifier(main_uri), "position": t.Position(2, 10)}
    (definition,) = await client.text_document_definition_async(t.DefinitionParams(**use))
    assert (definition.uri, get_span(definition)) == (library_uri, (2, 0, 6))
    assert await rename(10, "TWICE") == {
        library_uri: [(2, 0, 6)],
        main_uri: [(0, 10, 16), (2, 9, 15)],
    }
    assert list(await rename(0, "AGAIN")) == [main_uri]
    (tmp_path / "other.asm").write_text(".ORIG x4000\nDOUBLE RET\n.END\n")
    with pytest.raises(JsonRpcException, match="several files"):
        await rename(10, "TWICE")


async def test_semantic_tokens(client):
    await edit_document(client, '.ORIG x3000 ; é\n😀 ADD R1\n\n  .STRINGZ "a;b"')
    tokens = await client.text_document_semantic_tokens_full_async(t.SemanticTokensParams(DOCUMENT))
    names = ["keyword", "type", "variable", "function", "number", "string", "comment"]
    assert [(*item[:3], names[item[3]]) for item in batched(tokens.data, 5, strict=True)] == [
        *((0, 0, 5, "type"), (0, 6, 5, "number"), (0, 6, 3, "comment")),
        *((1, 0, 2, "function"), (0, 3, 3, "keyword"), (0, 4, 2, "variable")),
        *((2, 2, 8, "type"), (0, 9, 5, "string")),
    ]
