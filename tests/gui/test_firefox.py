"""The main paths in Debian's Firefox, which Playwright cannot drive and Marionette can."""

import shutil
import socket

import pytest

from tests.gui.driver import EXAMPLES


@pytest.fixture
def firefox(tmp_path):
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    log = str(tmp_path / "gecko.log")
    client = Marionette(bin=shutil.which("firefox-esr"), port=port, headless=True, gecko_log=log)
    client.start_session()
    client.set_window_rect(width=1280, height=810)
    yield client
    client.cleanup()


@pytest.mark.slow
def test_main_paths(directory, start_server, firefox):
    from marionette_driver import Wait
    from marionette_driver.keys import Keys

    def wait_for_text(selector, text=""):
        script = "const e = document.querySelector(arguments[0]); return e?.value ?? e?.textContent"

        def has_text(_):
            actual = firefox.execute_script(script, [selector])
            return actual is not None and text in actual

        Wait(firefox, 30).until(has_text, message=f"{selector} lacks {text!r}")

    def press_keys(keys, modifier=Keys.NULL):
        actions = firefox.actions.sequence("key", "keyboard")
        if modifier != Keys.NULL:
            actions.key_down(modifier)
        actions.send_keys(keys).perform()
        firefox.actions.release()

    shutil.copy(EXAMPLES / "forth.asm", directory)
    firefox.navigate(start_server("forth.asm").url)
    wait_for_text("body.ready .token-comment", "FORTH")
    press_keys(";typed")
    firefox.refresh()
    wait_for_text("body.ready .cm-line", ";typed")
    press_keys("s", Keys.CONTROL)
    wait_for_text(".tab:not(.modified)")
    assert (directory / "forth.asm").read_text().startswith(";typed; A small")

    press_keys(Keys.F5)
    wait_for_text("#status", "Waiting for a key")
    press_keys(f"111 3 * .{Keys.RETURN}")
    wait_for_text(".xterm-rows", "333")
    press_keys(Keys.F6)
    wait_for_text("#status", "Paused")
    press_keys(Keys.F10, Keys.SHIFT)
    wait_for_text("#memory .current .address")
    wait_for_text(".current-line", "GETC")
    press_keys(Keys.F9)
    wait_for_text("#breakpoints", "forth.asm:")
    press_keys(Keys.F5, Keys.SHIFT)
    wait_for_text("#status", "Breakpoint")
    firefox.find_element("css selector", "[aria-label='R3 decimal']").click()
    press_keys(f"-2{Keys.RETURN}")
    wait_for_text("[aria-label='R3 hex']", "xFFFE")

    press_keys(Keys.F7)
    wait_for_text("iframe")
    firefox.switch_to_frame(firefox.find_element("css selector", "iframe"))
    wait_for_text("body.ready #instruction", "GETC")
    press_keys(Keys.RIGHT * 5)
    wait_for_text("#state", "15")
