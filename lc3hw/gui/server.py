"""The HTTP server: the page, its scripts, and a session for each tab."""

import asyncio
import contextlib
import mimetypes
import secrets
from importlib.util import find_spec
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send
from starlette.websockets import WebSocket

from lc3hw.gui.connection import Connection
from lc3hw.gui.drafts import MAX_DRAFT_SIZE, DraftStore
from lc3hw.gui.endpoint import Endpoint
from lc3hw.gui.session import Session
from lc3hw.gui.workspace import Workspace
from lc3hw.sim.runtime.run_config import RunConfig
lazy from lc3hw.sim.view.page import fill_template

ASSETS = Path(__file__).with_name("assets")
MAX_DETACHED_SESSION_COUNT = 3  #: kept for tabs that may be reloading
RELOAD_SECONDS = 0.5  #: that a tab waits for its previous connection to close
RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "Referrer-Policy": "no-referrer",  # the path holds the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
FORBIDDEN_MESSAGE = "Open the URL that `lc3hw gui` printed. It changes each time that it starts.\n"


def find_bundle(name: str) -> Path:
    """Return NiceGUI's build of a JavaScript library. Importing NiceGUI would take a second."""
    spec = find_spec("nicegui")
    assert spec and spec.origin
    return Path(spec.origin).parent / "elements" / name / "dist"


def serve_datapath_page(request: Request) -> HTMLResponse:
    """Return the page of `lc3hw view` without a recording. It has a stricter policy of its own."""
    script, style = ((ASSETS / f"live.{suffix}").read_text("utf-8") for suffix in ("js", "css"))
    headers = {"Content-Security-Policy": "frame-ancestors 'self'"}
    return HTMLResponse(fill_template(script, style=style), headers=headers)


class Application:
    """The ASGI application. No request gets past it without the endpoint's token."""

    def __init__(self, endpoint: Endpoint, workspace: Workspace, config: RunConfig) -> None:
        self.endpoint, self.workspace, self.config = endpoint, workspace, config
        self.drafts = DraftStore(workspace)
        self.sessions: dict[str, Session] = {}  #: by key, in the order of their last use
        mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say otherwise
        routes = [
            WebSocketRoute("/socket", self.serve_socket),
            Route("/datapath.html", serve_datapath_page),
            Mount("/codemirror", StaticFiles(directory=find_bundle("codemirror"))),
            Mount("/xterm", StaticFiles(directory=find_bundle("xterm"))),
            Mount("/view", StaticFiles(packages=[("lc3hw.sim.view", "assets")])),
            Mount("/", StaticFiles(directory=ASSETS, html=True)),
        ]
        self.router = Starlette(routes=[Mount(f"/{endpoint.token}", routes=routes)])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in RESPONSE_HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        is_socket = scope["type"] == "websocket"
        is_authorized = self.endpoint.is_authorized(scope["path"], Headers(scope=scope))
        if is_authorized and (not is_socket or scope["path"] == f"/{self.endpoint.token}/socket"):
            await self.router(scope, receive, send_with_headers)
        elif is_socket:
            await send({"type": "websocket.close"})  # before the handshake, this is status 403
        else:
            await PlainTextResponse(FORBIDDEN_MESSAGE, 403)(scope, receive, send_with_headers)

    async def serve_socket(self, socket: WebSocket) -> None:
        """A reloaded tab gets its session back. A duplicated tab has the same key, but does not."""
        await socket.accept()
        key = socket.query_params.get("session", "")
        if key in self.sessions and self.sessions[key].send_event:
            await asyncio.sleep(RELOAD_SECONDS)
        if key not in self.sessions or self.sessions[key].send_event:
            key = secrets.token_hex(8)
        session = self.sessions.pop(key, None) or Session(self.workspace, self.config)
        self.sessions[key] = session
        connection = Connection(socket, session, self.drafts)
        connection.send_event("session", key)
        try:
            await connection.serve_requests()
        finally:
            self.sessions[key] = self.sessions.pop(key)
            detached = [key for key, session in self.sessions.items() if not session.send_event]
            for key in detached[:-MAX_DETACHED_SESSION_COUNT]:
                self.sessions.pop(key).worker.close()


def run_server(endpoint: Endpoint, workspace: Workspace, config: RunConfig) -> None:
    """Serve until a signal arrives."""
    application = Application(endpoint, workspace, config)
    settings = uvicorn.Config(
        application,
        loop="asyncio",
        ws="websockets-sansio",
        ws_max_size=MAX_DRAFT_SIZE,
        ws_per_message_deflate=False,
        lifespan="off",
        log_config=None,
        log_level="error",
        proxy_headers=False,
        timeout_graceful_shutdown=1,
    )
    with contextlib.chdir(workspace.root):
        try:
            uvicorn.Server(settings).run([endpoint.socket])
        finally:
            for session in application.sessions.values():
                session.worker.close()
