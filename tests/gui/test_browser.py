"""The whole application in Chromium."""

import re
import shutil
import signal

import pytest

from tests.gui.driver import EXAMPLES

pytestmark = pytest.mark.slow

HALT = ".ORIG x3000\nHALT\n.END\n"
MARKUP = "<img src=x onerror=alert(1)>"
COLOUR_ECHO = rf"""; {MARKUP}
.ORIG x3000
LEA R0, TEXT
PUTS
LOOP GETC
OUT
BR LOOP
TEXT .STRINGZ "old\e[2J\e[H\e[31mred\e[0m {MARKUP}\n"
.END
"""


@pytest.fixture
def factorial(directory):
    return shutil.copy(EXAMPLES / "factorial.asm", directory)


def debug_factorial(tab):
    tab.expect_text(".current-line", "LD R6, STACK")
    tab.click_gutter("BRp RECURSE")
    tab.expect_text("#breakpoints", "factorial.asm:18")
    for value in "x0007", "x0006":
        tab.click_button("Run")
        tab.expect_cell("R0 hex", value)
    tab.expect_text("#calls", re.compile("FACTORIAL.*18FACTORIAL.*26main"))
    tab.expect_text("#stack .pointed", "R6xFDFE")
    tab.press_keys("F11", "F11")
    tab.expect_text(".current-line", "STR R7, R6, #0")
    tab.expect_text(".register.changed >> nth=0", "R6")
    tab.press_keys("Shift+F10")
    tab.expect_cell("R6 hex", "xFDFE")
    tab.press_keys("Shift+F5", "Shift+F5")
    tab.expect_cell("R0 hex", "x0007")
    tab.click_button("Remove factorial.asm:18")
    tab.enter_text("R0 decimal", "3")
    tab.expect_cell("R0 hex", "x0003")
    tab.enter_text("R1 decimal", "2")
    tab.press_keys("F5")
    tab.expect_status("Halted")
    tab.expect_text(".xterm-rows", re.compile(r"^6\s*$"))


def step_datapath(tab):
    tab.click_button("Restart")
    tab.expect_status("Ready")
    tab.click_button("Datapath")
    frame = tab.page.frame_locator("iframe")
    frame.locator("body.ready").wait_for()
    for keys, instruction, state in [
        (["ArrowRight"] * 5, "LD R6, STACK", "2"),
        (["ArrowDown", "ArrowDown", "ArrowRight"], "JSR FACTORIAL", "33"),
        (["ArrowLeft", "ArrowLeft"], "LD R0, N", "27"),
    ]:
        tab.press_keys(*keys)
        frame.locator("#instruction", has_text=instruction).wait_for()
        frame.locator("#state", has_text=re.compile(f"^{state}$")).wait_for()
    tab.expect_status("x3001")
    return frame


def test_debugging(factorial, start_server, open_tab):
    tab = open_tab(start_server(factorial))
    debug_factorial(tab)

    tab.enter_text("Go to an address or label", "RESULT")
    row = tab.page.locator("[data-address=x3009].selected")
    row.get_by_label("Who last wrote this word?").click()
    tab.expect_text(".message.answer", "set from x0000 to x0006 by ST R0, RESULT")
    tab.click_button("Go back to it")
    tab.expect_text(".current-line", "ST R0, RESULT")
    tab.expect_text(".xterm-rows", re.compile(r"^\s*$"))
    tab.reload()
    tab.expect_cell("R0 hex", "x0006")

    tab.click_button("Restart")
    tab.enter_text("Add a watch expression", "R0+1")
    tab.click_gutter("BRp RECURSE", "right")
    tab.page.keyboard.type("R0 == NOTHING\n")
    tab.expect_text("#breakpoint-dialog .error", "NOTHING")
    tab.enter_text("Only if", "R0 == 4")
    tab.page.wait_for_selector(".cm-gutters .conditional")
    tab.press_keys("F5")
    tab.expect_text("#watches", "x0005 5")
    tab.press_keys("Shift+F11")
    tab.expect_cell("R0 decimal", "24")
    tab.enter_text("Go to an address or label", "3009")
    row.get_by_label("Stop when this word is written").click()
    tab.press_keys("F5")
    tab.expect_status("Watchpoint: x3009 RESULT was set from x0000 to x13B0")
    tab.page.wait_for_selector("[data-address=x3009].changed")
    tab.press_keys("F10")
    tab.expect_text(".xterm-rows", "5040")
    tab.get_line("HALT").click()
    tab.click_button("To line")
    tab.expect_text(".current-line", "HALT")

    tab.page.locator("[data-address=x300A]").get_by_label("Follow this pointer").click()
    tab.expect_text("[data-address=xFE00].selected", "KBSR")
    tab.enter_text("xFDFF instruction", "NOT R1, R2")
    tab.expect_cell("xFDFF hex", "x92BF")
    tab.press_keys(*["ArrowUp"] * 2)
    tab.page.wait_for_selector("[aria-label='xFDFD instruction']:focus")
    tab.page.locator("#memory-scroller").evaluate("(box) => (box.scrollTop = 1e9)")
    tab.page.wait_for_selector("[data-address=xFFFF]")

    tab.click_button("Restart")
    tab.get_cell("Speed").select_option("30")
    tab.press_keys("F5")
    tab.expect_status("Running step by step")
    tab.expect_status("Breakpoint")


def test_datapath_and_export(factorial, start_server, open_tab):
    tab = open_tab(start_server(factorial))
    frame = step_datapath(tab)
    for button, expected in ("Waveform", "$enddefinitions"), ("Web page", "LC-3 datapath</title>"):
        frame.get_by_text("Export…").click()
        tab.get_cell("Cycles").fill("50")
        with tab.page.expect_download() as download:
            tab.click_button(button)
        assert expected in download.value.path().read_text()
        tab.expect_text("#notice", "cycles 0 to 49")
    tab.press_keys("F10", "F10")
    frame.locator("#instruction", has_text="ST R0, RESULT").wait_for()
    frame.locator("#speed").select_option("100")
    frame.locator("#play").click()
    tab.expect_status("factorial.asm:7")
    tab.press_keys("F7")
    tab.page.wait_for_selector(".current-line")


def test_editing(directory, start_server, open_tab):
    tab = open_tab(start_server())
    tab.page.get_by_role("button", name="hello.asm").click()
    tab.press_keys("F5")
    tab.expect_text(".xterm-rows", "Hello, LC-3!")
    assert list(directory.iterdir()) == []

    tab.click_button("New")
    tab.enter_text("Name", "../lab1")
    tab.expect_text("#name-dialog .error", "is outside")
    tab.enter_text("Name", "lab1")
    tab.page.wait_for_selector(".tab.active:has-text('lab1.asm')")
    tab.page.wait_for_selector(".cm-focused")
    tab.page.keyboard.type("COUNTER add r1,r1,#20")
    tab.expect_text("#problems", re.compile("line 2.*does not fit.*help: add in two steps"))
    tab.press_keys("F5")
    tab.expect_status("lab1.asm:2: immediate")
    tab.expect_text("#notice", "does not fit")
    tab.page.wait_for_selector(".cm-focused")
    tab.press_keys("End", "Backspace", "Enter")
    tab.page.keyboard.type("brz COU")
    tab.page.get_by_role("option", name="COUNTER").click()
    tab.press_keys("F12")
    tab.expect_text(".cm-activeLine", "add r1")
    tab.page.locator(".token-mnemonic", has_text="add").hover()
    tab.expect_text(".hover", "0001 001 001 1 00010")
    tab.press_keys("Alt+Shift+F")
    tab.expect_text(".cm-activeLine", "COUNTER ADD R1, R1, #2")
    tab.press_keys("Control+s")
    tab.page.wait_for_selector(".tab.modified", state="detached")
    assert "BRz COUNTER" in (directory / "lab1.asm").read_text()

    tab.click_button("Settings")
    tab.page.get_by_label("Strict").check()
    tab.page.get_by_label("video").check()
    tab.click_button("Apply")
    tab.page.wait_for_selector("#screen[src]")
    tab.press_keys("F5")
    tab.expect_text(".cm-content .message.error", "R1, which nothing has written")
    tab.expect_status("lab1.asm:")


def test_console_screen_and_markup(directory, start_server, open_tab):
    (directory / f"{MARKUP}.asm").write_text(COLOUR_ECHO)
    (directory / "flood.asm").write_text(".ORIG x3000\nLD R0, A\nL OUT\nBR L\nA .FILL x41\n.END")
    tab = open_tab(start_server(f"{MARKUP}.asm"))
    tab.press_keys("F5")
    tab.expect_status("Waiting for a key")
    tab.page.keyboard.type("wasd")
    tab.expect_text(".xterm-rows", re.compile(rf"^red {re.escape(MARKUP)}\s*wasd"))
    tab.expect_text(".xterm-rows .xterm-fg-1", "red")
    tab.expect_text(".tab", MARKUP)
    assert tab.page.locator("img[src=x], .tab.modified").count() == 0

    tab.click_button("Open")
    tab.click_button("flood.asm")
    tab.click_button("Load it alone")
    tab.expect_status("Ready")
    tab.press_keys("F5")
    tab.expect_text("#instruction-count", re.compile(r"\d,\d{3},\d{3}"))
    tab.press_keys("Control+c")
    tab.expect_status("Paused")
    tab.expect_text(".xterm-rows", "A" * 200)

    tab.click_button("Open")
    tab.page.get_by_role("button", name="catch.asm").click()
    blank_image = tab.page.locator("#screen[src]").get_attribute("src")
    tab.press_keys("F5")
    tab.page.wait_for_selector(f"#screen:not([src='{blank_image}'])")
    tab.press_keys("q")
    tab.expect_status("Halted")


def test_files_are_loaded_together(directory, start_server, open_tab):
    (directory / "main.asm").write_text(
        ".ORIG x3000\n.EXTERNAL N\nLDI R1, P\nHALT\nP .FILL N\n.END"
    )
    (directory / "data.asm").write_text(".ORIG x4000\nN .FILL 42\n.END")
    tab = open_tab(start_server("main.asm"))
    tab.click_button("Program: main.asm")
    tab.page.get_by_label("data.asm").check()
    tab.click_button("Load")
    tab.expect_text("#choose-program", "+ data.asm")
    tab.press_keys("F5")
    tab.expect_cell("R1 decimal", "42")


def test_typed_text_is_never_lost(directory, start_server, open_tab):
    (file := directory / "a.asm").write_bytes(HALT.replace("\n", "\r\n").encode())
    tab = open_tab(server := start_server("a.asm"))
    tab.type_at_start(";reload")
    tab.reload()
    tab.type_at_start(";close")
    tab.page.close(run_before_unload=True)
    tab = open_tab(server, is_new_browser=True)
    tab.expect_text(".cm-content", ";close;reload.ORIG")

    server.stop(signal.SIGKILL)
    tab.expect_text("#offline", "The server has stopped")
    tab.type_at_start(";offline")
    tab.page.close()
    tab = open_tab(start_server("a.asm"))
    tab.expect_text(".cm-content", ";offline;close;reload.ORIG")
    assert tab.page.locator(".tab").count() == 1

    file.write_bytes(b"; theirs\r\n")
    tab.press_keys("Control+s")
    tab.expect_text("#notice", "not saved, because it has changed on disk")
    tab.click_button("Save mine as…")
    tab.enter_text("Name", "mine")
    tab.page.wait_for_selector(".tab.modified", state="detached")
    assert (directory / "mine.asm").read_bytes().startswith(b";offline;close;reload.ORIG x3000\r\n")
    assert file.read_bytes() == b"; theirs\r\n"
    assert sorted(path.name for path in directory.iterdir()) == ["a.asm", "mine.asm"]


def test_two_tabs_are_independent(directory, start_server, open_tab):
    (file := directory / "a.asm").write_text(HALT)
    server = start_server("a.asm")
    first, second = open_tab(server), open_tab(server)
    first.enter_text("R1 decimal", "5")
    first.expect_cell("R1 hex", "x0005")
    first.type_at_start(";first\n")
    first.press_keys("Control+s")
    second.expect_text(".cm-content", ";first")
    second.expect_cell("R1 hex", "x0000")

    for tab, text in (first, ";one"), (second, ";two"):
        tab.type_at_start(text)
    first.press_keys("Control+s")
    second.page.wait_for_selector("#conflict:visible")
    assert file.read_text().startswith(";one;first")
    first.type_at_start(";three")
    for tab in first, second:
        tab.page.close(run_before_unload=True)
    third, texts = open_tab(server), set()
    for name in "a.asm", "a-2.asm":
        third.click_button(f"{name} (modified)")
        texts.add(third.page.locator(".cm-line").first.text_content())
    assert texts == {";three;one;first", ";two;first"}
