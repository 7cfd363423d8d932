"""Defers the analysis of an edit until no more input is queued, since a later edit replaces it."""

import asyncio
import time
from collections.abc import Callable
from typing import BinaryIO

#: A read that has blocked for this long shows that no message is queued.
IDLE_SECONDS = 0.003
#: After the last edit, the longest that other messages can delay its analysis.
MAX_DELAY_SECONDS = 0.25


class MonitoredInput:
    """The server's input. pygls reads header lines and bodies from it, on another thread."""

    def __init__(self, stream: BinaryIO) -> None:
        self.read = stream.read
        self._stream = stream
        self._wait_start_time: float | None = None

    def readline(self) -> bytes:
        self._wait_start_time = time.monotonic()
        line = self._stream.readline()
        self._wait_start_time = None
        return line

    def is_idle(self) -> bool:
        start_time = self._wait_start_time
        return start_time is not None and time.monotonic() - start_time >= IDLE_SECONDS


class EditQueue:
    """Calls `analyze` with the URI of each edited document, once `is_idle` returns True."""

    def __init__(self, analyze: Callable[[str], None], is_idle: Callable[[], bool]) -> None:
        self._analyze, self._is_idle = analyze, is_idle
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def add_edit(self, uri: str) -> None:
        self.discard_edit(uri)
        self._tasks[uri] = asyncio.create_task(self._analyze_when_idle(uri))

    def discard_edit(self, uri: str) -> None:
        if task := self._tasks.pop(uri, None):
            task.cancel()

    def flush_edits(self) -> None:
        for uri in list(self._tasks):
            self.discard_edit(uri)
            self._analyze(uri)

    async def _analyze_when_idle(self, uri: str) -> None:
        deadline = time.monotonic() + MAX_DELAY_SECONDS
        while not self._is_idle() and time.monotonic() < deadline:
            await asyncio.sleep(IDLE_SECONDS / 3)
        del self._tasks[uri]
        self._analyze(uri)
