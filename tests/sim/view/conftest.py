import shutil

import pytest

from lc3hw.sim.view.page import render_page
from lc3hw.sim.view.recorder import record_run


@pytest.fixture(scope="module")  # no wider, since Playwright keeps asyncio's loop to itself
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def view(browser, tmp_path):
    """Opens the page of a run. The test fails if the page logs anything or makes a request."""
    context = browser.new_context(viewport={"width": 1366, "height": 768}, offline=True)
    context.set_default_timeout(20_000)
    files, requests, log_messages = [], [], []
    context.on("request", lambda request: requests.append(request.url))
    context.on("console", lambda message: log_messages.append(message.text))
    context.on("weberror", lambda error: log_messages.append(error.error))
    context.on("dialog", lambda dialog: (log_messages.append(dialog.message), dialog.dismiss()))

    def view(machine, keys=b"", link="", **window):
        path = tmp_path / f"{len(files)}.html"
        path.write_text(render_page(record_run(machine, keys, **window)), encoding="utf-8")
        files.append(path.as_uri())
        tab = context.new_page()
        tab.goto(f"{files[-1]}#{link}")
        tab.wait_for_selector("body.ready")
        return tab

    yield view
    context.close()
    assert log_messages == []
    assert set(requests) == set(files)
