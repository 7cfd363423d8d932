"""The thread that owns a tab's debugger, and the order in which it serves requests."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from enum import Enum, auto
from typing import Any, NamedTuple

#: A request waits this long for a move to end by itself, so that a held key does not cut one short.
MOVE_GRACE_SECONDS = 0.25
IDLE_SECONDS = 0.06


class RequestKind(Enum):
    """What a request does when it arrives during a move."""

    PASSIVE = auto()  #: is served between two slices
    CHANGE = auto()  #: interrupts the move; a run continues afterwards
    STOP = auto()  #: ends the move
    FORWARD = auto()  #: is dropped
    BACKWARD = auto()  #: ends a move forwards, and is dropped during a search


class Request(NamedTuple):
    kind: RequestKind
    function: Callable[[], Any]
    future: Future[Any]

    def serve(self) -> None:
        if self.future.set_running_or_notify_cancel():
            try:
                self.future.set_result(self.function())
            except Exception as error:
                self.future.set_exception(error)


class Worker:
    """A move blocks the thread, so it calls `poll_requests` many times a second."""

    def __init__(self, after_request: Callable[[], None], on_idle: Callable[[], None]) -> None:
        """`on_idle` is called once no request has arrived for IDLE_SECONDS."""
        self._after_request, self._on_idle = after_request, on_idle
        self._requests: deque[Request] = deque()
        self._has_request = threading.Event()
        self._is_closed = False
        self._thread = threading.Thread(target=self._serve_requests, name="debugger", daemon=True)
        self._thread.start()

    def submit_request(self, kind: RequestKind, function: Callable[[], Any]) -> Future[Any]:
        """Any thread may call this, and `close`."""
        self._requests.append(request := Request(kind, function, Future()))
        self._has_request.set()
        return request.future

    def close(self) -> None:
        self._is_closed = True
        self.submit_request(RequestKind.STOP, lambda: None)
        self._thread.join(2)

    def _serve_requests(self) -> None:
        while not self._is_closed:
            if self._requests:
                self._requests.popleft().serve()
                self._call_hook(self._after_request)
            elif not self.wait_for_request(IDLE_SECONDS):
                self._call_hook(self._on_idle)
                self.wait_for_request(None)

    def _call_hook(self, hook: Callable[[], None]) -> None:
        try:
            hook()
        except Exception:  # a bug, which must not leave the tab without its thread
            logging.getLogger(__name__).exception("internal error")

    def wait_for_request(self, timeout: float | None) -> bool:
        self._has_request.clear()
        return bool(self._requests) or self._has_request.wait(timeout)

    @property
    def next_kind(self) -> RequestKind | None:
        return self._requests[0].kind if self._requests else None

    def poll_requests(self, move_start_time: float, is_forward: bool) -> bool:
        """Serve or drop requests during a move. Return whether the next one ends the move."""
        while kind := self.next_kind:
            if kind is RequestKind.PASSIVE:
                self._requests.popleft().serve()
            elif time.monotonic() - move_start_time < MOVE_GRACE_SECONDS:
                return False
            elif kind is RequestKind.FORWARD or kind is RequestKind.BACKWARD and not is_forward:
                self._requests.popleft()._replace(function=lambda: None).serve()
            else:
                return True
        return False
