"""Starts `lc3hw gui`, and operates its page as a user does."""

import signal
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


class Server:
    def __init__(self, directory, *arguments):
        command = [sys.executable, "-m", "lc3hw", "gui", "--no-browser", *map(str, arguments)]
        self.process = subprocess.Popen(
            command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()

    def stop(self, signal_number=signal.SIGINT):
        """Return what the server wrote on standard error after its first line."""
        self.process.send_signal(signal_number)
        with self.process:
            return self.process.stderr.read().partition("\n")[2]


class Tab:
    def __init__(self, page, url):
        self.page = page
        page.goto(url)
        self.wait_until_ready()

    def wait_until_ready(self):
        self.page.wait_for_selector("body.ready")

    def reload(self):
        self.page.reload()
        self.wait_until_ready()

    def click_button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def press_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def expect_text(self, selector, text):
        from playwright.sync_api import expect

        expect(self.page.locator(selector)).to_contain_text(text, timeout=20_000)

    def expect_status(self, text):
        self.expect_text("#status", text)

    def get_cell(self, label):
        return self.page.get_by_label(label, exact=True)

    def expect_cell(self, label, value):
        from playwright.sync_api import expect

        expect(self.get_cell(label)).to_have_value(value, timeout=20_000)

    def enter_text(self, label, text):
        self.get_cell(label).fill(text)
        self.press_keys("Enter")

    def get_line(self, text):
        return self.page.locator(".cm-line", has_text=text).first

    def click_gutter(self, text, button="left"):
        """Click left of the line that has `text`."""
        self.get_line(text).scroll_into_view_if_needed()
        gutter = self.page.locator(".breakpoint-gutter").bounding_box()
        line = self.get_line(text).bounding_box()
        self.page.mouse.click(gutter["x"] + 10, line["y"] + 8, button=button)

    def type_at_start(self, text):
        self.page.locator(".cm-content").focus()
        self.press_keys("Control+Home")
        self.page.keyboard.type(text)
