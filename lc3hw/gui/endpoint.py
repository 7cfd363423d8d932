"""Where the server listens, and which requests it accepts."""

import secrets
import socket
import zlib
from collections.abc import Mapping

from lc3hw.files import translate_os_errors

LOOPBACK = "127.0.0.1"
DEFAULT_PORTS = range(20_000, 30_000)  #: below every operating system's ephemeral ports


class Endpoint:
    """A listening socket on the loopback interface, and the token that starts every path."""

    def __init__(self, directory: str, port: int | None = None) -> None:
        """The default `port` depends on `directory`, so that the browser's storage is found again.

        If that port is in use, or if `port` is 0, the operating system chooses one.
        """
        with translate_os_errors("listen on port", str(port or 0)):
            try:
                index = zlib.crc32(ascii(directory).encode()) % len(DEFAULT_PORTS)
                address = LOOPBACK, DEFAULT_PORTS[index] if port is None else port
                self.socket = socket.create_server(address)
            except OSError:
                if port is not None:
                    raise
                self.socket = socket.create_server((LOOPBACK, 0))
        self.port: int = self.socket.getsockname()[1]
        self.token = secrets.token_urlsafe(24)
        self.url = f"http://{LOOPBACK}:{self.port}/{self.token}/"

    def is_authorized(self, path: str, headers: Mapping[str, str]) -> bool:
        """The Host check stops DNS rebinding, and the Origin check stops other sites' scripts."""
        host, origin = headers.get("host"), headers.get("origin")
        token = path.removeprefix("/").partition("/")[0]
        return (
            host in (f"{LOOPBACK}:{self.port}", f"localhost:{self.port}")
            and origin in (None, f"http://{host}")
            and secrets.compare_digest(token.encode(errors="replace"), self.token.encode())
        )
