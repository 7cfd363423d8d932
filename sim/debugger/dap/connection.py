"""The protocol's messages: JSON after a Content-Length header, in both directions."""

import json
import threading
from http.client import HTTPException, parse_headers
from itertools import count
from queue import Queue
from typing import Any

from lc3hw.errors import Error

MAX_MESSAGE_SIZE = 16 << 20

type Json = dict[str, Any]


class Connection:
    """A thread reads the requests, so that they can be polled while the program runs."""

    def __init__(self, reader: Any, writer: Any) -> None:
        self._reader, self._writer = reader, writer
        self._sequence_numbers = count(1)
        #: Ends with None at the end of input, or with the error that made it unreadable.
        self.requests: Queue[Json | Error | None] = Queue()
        threading.Thread(target=self._read_requests, daemon=True).start()

    def _read_requests(self) -> None:
        try:
            while headers := parse_headers(self._reader):
                if not 0 <= (size := int(headers["Content-Length"])) <= MAX_MESSAGE_SIZE:
                    raise ValueError(f"Content-Length must be from 0 to {MAX_MESSAGE_SIZE:,}")
                match json.loads(self._reader.read(size)):
                    case {"type": "request", "seq": int(), "command": str()} as request:
                        self.requests.put(request)
            self.requests.put(None)
        except (ValueError, TypeError, HTTPException, RecursionError, OSError) as error:
            self.requests.put(Error(f"the input is not the Debug Adapter Protocol: {error}"))

    def send_event(self, event: str, **body: Any) -> None:
        self._send({"type": "event", "event": event, "body": body})

    def send_response(self, request: Json, body: Json, message: str | None = None) -> None:
        """A `message` says why the request failed."""
        response = {"type": "response", "request_seq": request["seq"], "success": message is None}
        response |= {"command": request["command"], "body": body}
        self._send(response if message is None else response | {"message": message})

    def _send(self, message: Json) -> None:
        data = json.dumps({"seq": next(self._sequence_numbers), **message}).encode()
        self._writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(data), data))
        self._writer.flush()
