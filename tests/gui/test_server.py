"""The command, and the requests that its server refuses."""

from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner

from lc3hw.cli import gui, main

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def test_a_missing_extra_is_one_line(monkeypatch):
    monkeypatch.setattr(gui, "find_spec", lambda name: None)
    result = CliRunner().invoke(main, ["gui"])
    assert result.exit_code == 1
    assert result.stderr.count("\n") == 1 and "pip install '.[gui]'" in result.stderr


@pytest.mark.slow
def test_every_request_needs_the_token_the_host_and_the_origin(start_server):
    url = urlsplit(start_server("--port", 0).url)

    def get_status(path, **headers):
        connection = HTTPConnection(url.netloc, timeout=20)
        connection.request("GET", path, headers=headers)
        with connection.sock:
            return connection.getresponse().status

    for name, headers, expected in [
        *((name, {}, 200) for name in ("", "main.js", "xterm/index.js", "view/common.js")),
        ("socket", UPGRADE, 101),
    ]:
        path = url.path + name
        assert get_status(path, **headers, Origin=f"http://{url.netloc}") == expected
        assert get_status(path, **headers, Host=f"localhost:{url.port}") == expected
        for prefix in "/", url.path[:-2] + "/", "/%C3%A9/":
            assert get_status(prefix + name, **headers) == 403
        for host in "other.invalid", f"other.invalid:{url.port}", "127.0.0.1":
            assert get_status(path, **headers, Host=host) == 403
        for origin in "null", "http://other.invalid", "http://127.0.0.1:1":
            assert get_status(path, **headers, Origin=origin) == 403
    for name in "../server.py", "%2e%2e/server.py", "xterm/../../xterm.py":
        assert get_status(url.path + name) == 404
