"""One tab's WebSocket. A request is {id, method, parameters}; its reply has `result` or `error`."""

import asyncio
import json
import logging
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from lc3hw.errors import Error, UsageError
from lc3hw.gui.analysis import AnalysisCommands
from lc3hw.gui.drafts import DraftStore
from lc3hw.gui.file_commands import FileCommands
from lc3hw.gui.machine_commands import REQUEST_KINDS, MachineCommands
from lc3hw.gui.program import ProgramSources
from lc3hw.gui.session import Session, describe_error

logger = logging.getLogger(__name__)


class Connection:
    def __init__(self, socket: WebSocket, session: Session, drafts: DraftStore) -> None:
        self._socket, self._session, self._drafts = socket, session, drafts
        self._loop = asyncio.get_running_loop()
        self._outbox: asyncio.Queue[str] = asyncio.Queue()
        self._tasks: set[asyncio.Task[None]] = set()
        workspace = session.sources.workspace
        self._sources = ProgramSources(workspace)
        self._files = FileCommands(workspace, drafts, self._update_source)
        self._analysis = AnalysisCommands(self._sources, session)
        self._machine = MachineCommands(session)

    async def serve_requests(self) -> None:
        """Return when the tab has gone. Its machine is then paused, and its drafts released."""
        self._session.send_event = self.send_event
        self._start_task(self._send_messages())
        try:
            async for text in self._socket.iter_text():
                self._receive_message(text)
        finally:
            self._session.send_event = None
            self._call_machine("pause")
            self._drafts.release_drafts(self._files)
            for task in self._tasks:
                task.cancel()

    def send_event(self, name: str, data: Any) -> None:
        """Any thread may call this."""
        with suppress(RuntimeError):  # the loop has closed
            text = json.dumps({"event": name, "data": data})
            self._loop.call_soon_threadsafe(self._outbox.put_nowait, text)

    async def _send_messages(self) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):
            while True:
                await self._socket.send_text(await self._outbox.get())

    def _start_task(self, coroutine: Any) -> None:
        # Eager, so that requests take effect in the order in which they arrive.
        self._tasks.add(task := self._loop.create_task(coroutine, eager_start=True))
        task.add_done_callback(self._tasks.discard)

    def _receive_message(self, text: str) -> None:
        with suppress(ValueError):
            match json.loads(text):
                case {"method": "acknowledge_frame"}:
                    self._session.is_frame_drawn = True
                case {"id": int(number), "method": str(method), "parameters": dict(parameters)}:
                    self._start_task(self._reply(number, method, parameters))

    async def _reply(self, number: int, method: str, parameters: dict[str, Any]) -> None:
        reply: dict[str, Any] = {"id": number}
        try:
            reply["result"] = await self._call_method(method, parameters)
        except Error as error:
            reply["error"] = describe_error(error)
        except Exception as error:
            logger.exception("internal error in %r", method)
            reply["error"] = {"message": f"internal error in {method}: {error!r}"}
        self._outbox.put_nowait(json.dumps(reply))

    async def _call_method(self, method: str, parameters: dict[str, Any]) -> Any:
        if method in REQUEST_KINDS:
            return await asyncio.shield(
                asyncio.wrap_future(self._call_machine(method, **parameters))
            )
        if not method.startswith("_"):
            if function := getattr(self._files, method, None):
                return function(**parameters)
            if function := getattr(self._analysis, method, None):
                return await asyncio.to_thread(partial(function, **parameters))
        raise UsageError(f"unknown `method` {method!r}")

    def _call_machine(self, method: str, /, **parameters: Any) -> Future[Any]:
        function = partial(getattr(self._machine, method), **parameters)
        return self._session.worker.submit_request(REQUEST_KINDS[method], function)

    def _update_source(self, name: str, text: str | None) -> None:
        if text is None:
            self._sources.texts.pop(name, None)
        else:
            self._sources.texts[name] = text
        self._call_machine("update_source", name=name, text=text)
