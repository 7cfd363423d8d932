import shutil

import pytest

from tests.gui.driver import Server, Tab


@pytest.fixture
def directory(tmp_path, monkeypatch):
    """The directory that is served. `secret.asm` lies outside it."""
    (tmp_path / "secret.asm").write_text("; secret\n")
    (tmp_path / "lab").mkdir()
    monkeypatch.chdir(tmp_path / "lab")
    return tmp_path / "lab"


@pytest.fixture(scope="module")  # no wider, since Playwright keeps asyncio's loop to itself
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def start_server(directory):
    """The test fails if a server logs anything."""
    servers = []

    def start_server(*arguments):
        servers.append(Server(directory, *arguments))
        return servers[-1]

    yield start_server
    assert "".join(server.stop() for server in servers if server.process.returncode is None) == ""


@pytest.fixture
def open_tab(browser, start_server):
    """The test fails if a page has an error, opens a dialog or asks another server for anything."""
    contexts, errors, urls, requests = [], [], [], []

    def open_tab(server, is_new_browser=False):
        if is_new_browser or not contexts:
            contexts.append(context := browser.new_context(viewport={"width": 1280, "height": 720}))
            context.set_default_timeout(20_000)
            context.on("weberror", lambda error: errors.append(error.error))
            context.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
            context.on("request", lambda request: requests.append(request.url))
        urls.append(server.url)
        return Tab(contexts[-1].new_page(), server.url)

    yield open_tab
    for context in contexts:
        context.close()
    assert errors == []
    assert [url for url in requests if not url.startswith((*urls, "data:", "blob:"))] == []
