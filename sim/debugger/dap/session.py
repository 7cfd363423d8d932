"""Serves one editor: takes its requests in order, runs the moves, and reports each stop."""

import codecs
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from lc3hw.errors import Error, UsageError
from lc3hw.sim.debugger.dap.breakpoints import EditorBreakpoints
from lc3hw.sim.debugger.dap.connection import Connection, Json
from lc3hw.sim.debugger.dap.inspection import Inspector
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.run_control import RunControl
from lc3hw.sim.debugger.stop_event import StopEvent

THREAD_ID = 1
ENDING_COMMANDS = ("disconnect", "terminate", "restart")
STOP_REASONS = {
    "breakpoint": "breakpoint",
    "watchpoint": "data breakpoint",
    **dict.fromkeys(("entry", "start"), "entry"),
    **dict.fromkeys(("exception", "error"), "exception"),
    **dict.fromkeys(("cancelled", "limit", "input"), "pause"),
}
INPUT_HINT = "The program is waiting for a key. Type a line in the debug console.\n"

type Handler = Callable[[Session, Json], Json | None]


class Move(NamedTuple):
    run: Callable[[], StopEvent]
    #: Takes it up again after it was cancelled to serve a request. Without this, requests wait.
    resume: Callable[[], StopEvent] | None = None


class Session:
    """It is also the program's `Console`. Everything runs on one thread."""

    live, ended = True, False

    def __init__(self, connection: Connection, handlers: dict[str, Handler]) -> None:
        self.connection, self._handlers = connection, handlers
        self.control = RunControl(self, on_wait=self._print_hint, on_progress=self._poll_requests)
        self.breakpoints = EditorBreakpoints()
        self.client_options: Json = {}
        self.launch_options: Json = {}
        self.inspector: Inspector | None = None  #: set once the program is loaded
        self.is_configured = self.has_started = self.is_closed = False
        self.move: Move | None = None  #: that is running, or is next
        self.is_pause_requested = False
        self.events: list[tuple[str, Json]] = []  #: to be sent after the current response
        self.keys = bytearray()
        self._deferred: deque[Json | Error | None] = deque()
        self._is_moving = self._has_printed_hint = False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def get_inspector(self) -> Inspector:
        if not self.inspector:
            raise UsageError("no program is loaded: send `launch` first")
        return self.inspector

    @property
    def debugger(self) -> Debugger:
        return self.get_inspector().debugger

    def serve(self) -> None:
        while not self.is_closed:
            if self.move and not self._deferred:
                self._run_move(self.move)
                continue
            request = self._deferred.popleft() if self._deferred else self.connection.requests.get()
            if isinstance(request, Error):
                raise request
            if request is None:
                return
            self._handle_request(request)

    def _handle_request(self, request: Json) -> None:
        command = request["command"]
        try:
            if command not in self._handlers:
                raise UsageError(f"the request `{command}` is not supported")
            body = self._handlers[command](self, request.get("arguments") or {})
        except Error as error:
            self._send_error(request, error.report().removeprefix("error: "))
        except (KeyError, TypeError, AttributeError) as error:
            self._send_error(request, f"an argument of `{command}` is missing or invalid: {error}")
        else:
            self.connection.send_response(request, body or {})
        while self.events:
            event, body = self.events.pop(0)
            self.connection.send_event(event, **body)

    def _send_error(self, request: Json, message: str) -> None:
        """The text is a variable, since braces in a format would be taken for placeholders."""
        error = {"id": 1, "format": "{_text}", "variables": {"_text": message}}
        error["showUser"] = request["command"] in ("launch", "restart", "stepOut", "setVariable")
        self.connection.send_response(request, {"error": error}, message)

    def _poll_requests(self, *_: object) -> None:
        """During a move, answer what needs no machine, and interrupt the move for the rest."""
        while self._is_moving and self.move and not self.connection.requests.empty():
            request = self.connection.requests.get()
            if isinstance(request, dict) and _needs_no_machine(request):
                self._handle_request(request)
                continue
            self._deferred.append(request)
            is_urgent = not isinstance(request, dict) or request["command"] in ENDING_COMMANDS
            if self.move.resume or is_urgent:
                self.debugger.cancel_move()

    def _run_move(self, move: Move) -> None:
        self._is_moving = True
        try:
            event = move.run()
        except UsageError as error:  # such as stepping out of the main program
            self.print_message(f"{error}\n")
            event = self.debugger.last_stop._replace(kind="step", hits=(), reason=None)
        finally:
            self._is_moving = False
        if event.kind == "cancelled" and not self.is_pause_requested:
            self.move = move._replace(run=move.resume) if move.resume else None
            return
        self.move, self.is_pause_requested = None, False
        self._report_stop(event)

    def _report_stop(self, event: StopEvent) -> None:
        text = self.describe_stop(event)
        if event.kind in ("halt", "exception", "error"):
            self.print_message(f"\n{text}\n")
        has_ended = event.kind == "halt" and not self.launch_options.get("stopOnHalt")
        if has_ended or self.launch_options.get("noDebug"):
            self.connection.send_event("exited", exitCode=0 if event.kind == "halt" else 3)
            self.connection.send_event("terminated")
            return
        self.connection.send_event(
            "stopped",
            reason=STOP_REASONS.get(event.kind, "step"),
            threadId=THREAD_ID,
            allThreadsStopped=True,
            hitBreakpointIds=self.breakpoints.record_hits({hit.number for hit in event.hits}),
            **({"text": text.partition("\n")[0]} if text else {}),
        )

    def describe_stop(self, event: StopEvent) -> str:
        if event.reason:
            return event.reason.describe(self.debugger.machine.program, show_severity=False)
        return str(event.error or "")

    def print_message(self, text: str) -> None:
        self.connection.send_event("output", category="console", output=text)

    def _print_hint(self) -> None:
        if not (self._has_printed_hint or self.keys):
            self._has_printed_hint = True
            self.print_message(INPUT_HINT)

    def read(self, wait: bool) -> bytes:
        self._poll_requests()
        keys, self.keys = bytes(self.keys), bytearray()
        return keys

    def write(self, output: bytes) -> None:
        self.connection.send_event("output", category="stdout", output=self._decoder.decode(output))


def _needs_no_machine(request: Json) -> bool:
    match request:
        case {"command": "pause" | "threads"}:
            return True
        case {"command": "evaluate", "arguments": {"context": "repl"}}:
            return True  # it is a line of input
    return False
