"""Non-blocking reads of a descriptor that cannot be polled, such as a socket on Windows."""

import os
import threading
from contextlib import suppress
from queue import Empty, Queue

READ_SIZE = 0x10000
#: How long the thread gets to deliver bytes that may have arrived already.
QUEUE_TIMEOUT_SECONDS = 0.1


class ReaderThread:
    def __init__(self, descriptor: int) -> None:
        self.chunks: Queue[bytes] = Queue(maxsize=1)
        self.timeout = QUEUE_TIMEOUT_SECONDS
        self.ended = False
        threading.Thread(target=self._read_chunks, args=(descriptor,), daemon=True).start()

    def read(self, wait: bool) -> bytes | None:
        """Return None if nothing has arrived, and b"" at the end of input."""
        while not self.ended:
            try:
                chunk = self.chunks.get(timeout=QUEUE_TIMEOUT_SECONDS if wait else self.timeout)
            except Empty:
                self.timeout = 0
                if not wait:
                    return None
            else:
                self.timeout, self.ended = QUEUE_TIMEOUT_SECONDS, not chunk
                return chunk
        return b""

    def _read_chunks(self, descriptor: int) -> None:
        with suppress(OSError):
            while chunk := os.read(descriptor, READ_SIZE):
                self.chunks.put(chunk)
        self.chunks.put(b"")
