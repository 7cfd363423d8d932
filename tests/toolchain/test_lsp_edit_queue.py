"""Of the edits that are queued, the language server analyses only the latest."""

import asyncio
import io
import subprocess
import sys

from lc3hw.toolchain.editor.lsp import edit_queue
from lc3hw.toolchain.editor.lsp.edit_queue import EditQueue
from tests.bench.editor import (
    URI,
    encode_edit,
    encode_initialization,
    encode_message,
    encode_opening,
    read_message,
)

OTHER_URI = "file:///other.asm"


def create_source(number):
    return f".ORIG x3000\n.FILL #{number}\n.FILL UNDEFINED_{number}\n.END"


def exchange_messages(*messages):
    """Queue `messages` at once. Return the published diagnostics, and the results by id."""
    ending = encode_message("shutdown", None, id="last") + encode_message("exit", None)
    data = b"".join([encode_initialization(), encode_opening(create_source(0)), *messages, ending])
    command = [sys.executable, "-m", "lc3hw", "lsp"]
    process = subprocess.run(command, input=data, capture_output=True, timeout=60)
    assert (process.returncode, process.stderr) == (0, b"")
    stdout = io.BytesIO(process.stdout)
    replies = list(iter(lambda: read_message(stdout), None))
    results = {reply["id"]: reply["result"] for reply in replies if "id" in reply}
    return [reply["params"] for reply in replies if "method" in reply], results


def test_queued_edits_are_skipped_and_a_request_sees_the_text_before_it():
    edits = [encode_edit(create_source(n), n) for n in range(1, 101)]
    position = {"textDocument": {"uri": URI}, "position": {"line": 1, "character": 7}}
    published, results = exchange_messages(
        *edits[:50], encode_message("textDocument/hover", position, id=1), *edits[50:]
    )
    assert results[1]["contents"]["value"].startswith("#50 = ")
    assert published[-1]["version"] == 100
    for params in published:
        assert f"`UNDEFINED_{params['version']}`" in params["diagnostics"][0]["message"]
    assert len(published) < 50  # 2, unless the thread that reads is descheduled


def test_each_document_is_analysed_unless_it_is_closed():
    published, _ = exchange_messages(
        encode_opening(create_source(0), OTHER_URI),
        encode_edit(create_source(1), 1),
        encode_edit(create_source(2), 2, OTHER_URI),
        encode_message("textDocument/didClose", {"textDocument": {"uri": OTHER_URI}}),
    )
    latest = {params["uri"]: params for params in published}
    assert latest[URI]["version"] == 1 and latest[OTHER_URI]["diagnostics"] == []


def test_edits_wait_until_the_input_is_idle(monkeypatch):
    monkeypatch.setattr(edit_queue, "MAX_DELAY_SECONDS", 1000)
    analyzed, is_idle = [], False

    async def run():
        nonlocal is_idle
        queue = EditQueue(analyzed.append, lambda: is_idle)
        for uri in "abaab":
            queue.add_edit(uri)
            await asyncio.sleep(0.005)
        assert analyzed == []
        is_idle = True
        await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})

    asyncio.run(run())
    assert sorted(analyzed) == ["a", "b"]


def test_other_messages_cannot_delay_an_edit_for_ever(monkeypatch):
    monkeypatch.setattr(edit_queue, "MAX_DELAY_SECONDS", 0.01)

    async def run():
        analyzed = asyncio.Queue()
        EditQueue(analyzed.put_nowait, lambda: False).add_edit("a")
        return await asyncio.wait_for(analyzed.get(), 30)

    assert asyncio.run(run()) == "a"
