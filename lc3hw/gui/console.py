"""The program's console: the keys typed in a tab, and the output that its terminal shows."""

import codecs
from collections.abc import Callable
from typing import Any

MAX_TRANSCRIPT_SIZE = 1 << 20  #: bytes kept, for going backwards
MAX_UPDATE_SIZE = 128 << 10  #: bytes sent at a stop; earlier ones would scroll out of the terminal
MAX_LIVE_UPDATE_SIZE = 8 << 10  #: bytes sent in one frame of a run


class BrowserConsole:
    """A `Console` whose output can be rewound. Only the session's thread may use it."""

    live, ended = True, False

    def __init__(self, on_read: Callable[[], None]) -> None:
        self.keys = bytearray()
        self._on_read = on_read
        self._transcript = bytearray()  #: the last of all `_output_count` bytes
        self._output_count = 0
        self._sent_count: int | None = None  #: None if the terminal must be drawn again
        self._has_gap = False  #: whether a frame has left output out
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def read(self, wait: bool) -> bytes:
        self._on_read()
        return self.take_keys()

    def take_keys(self) -> bytes:
        keys, self.keys = bytes(self.keys), bytearray()
        return keys

    def write(self, output: bytes) -> None:
        self._transcript += output
        self._output_count += len(output)
        del self._transcript[:-MAX_TRANSCRIPT_SIZE]

    def rewind_output(self, output_count: int) -> None:
        """Discard all but the first `output_count` bytes of the run."""
        if output_count < self._output_count:
            del self._transcript[output_count - self._output_count :]
            self._output_count = output_count
            self.request_redraw()

    @property
    def has_update(self) -> bool:
        return self._sent_count != self._output_count

    def get_recent_output(self) -> bytes:
        return bytes(self._transcript[-MAX_LIVE_UPDATE_SIZE:])

    def request_redraw(self) -> None:
        self._sent_count = None

    def take_update(self, is_running: bool) -> dict[str, Any]:
        """Return the text that the terminal lacks, and whether to clear the terminal first."""
        limit = MAX_LIVE_UPDATE_SIZE if is_running else MAX_UPDATE_SIZE
        count = self._output_count - (self._sent_count or 0)
        is_reset = self._sent_count is None or count > limit or self._has_gap and not is_running
        if is_reset:
            self._decoder.reset()
            count = min(limit, len(self._transcript))
            self._has_gap = is_running and count < len(self._transcript)
        self._sent_count = self._output_count
        text = self._decoder.decode(self._transcript[len(self._transcript) - count :])
        return {"isReset": is_reset, "text": text}
