"""Moving through a recording, by real clicks and key presses."""

import pytest

from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.word import Micro
from lc3hw.sim.view import recorder
from tests.sim.view.runs import HELLO, INTERRUPT, create_machine, read_every_cycle

pytestmark = pytest.mark.slow

# In HELLO, LEA takes cycles 0 to 5, PUTS 6 to 21 and HALT 783 to 798. The last is 823.
LOOP = """AND R1, R1, #0
L: ; a label
; a comment
ADD R1, R1, #1
LD R2, N
ADD R2, R1, R2
BRn L
HALT
N
.FILL #-3"""


def get_cycle(tab):
    return int(tab.input_value("#cycle"))


def press_keys(tab, keys):
    """Press each key, and return the cycle after each."""
    return [(tab.keyboard.press(key), get_cycle(tab))[1] for key in keys.split()]


def click_elements(tab, *selectors):
    return [(tab.click(selector), get_cycle(tab))[1] for selector in selectors]


def wait_for_selector(tab, condition):
    tab.locator(condition).wait_for(state="attached")


def test_keys_move_by_cycle_and_instruction(view):
    tab = view(create_machine(HELLO))
    assert press_keys(tab, "ArrowLeft ArrowRight ArrowRight ArrowLeft") == [0, 1, 2, 1]
    assert press_keys(tab, "ArrowDown PageDown ArrowRight ArrowUp PageUp") == [6, 22, 23, 22, 6]
    assert press_keys(tab, "End ArrowRight ArrowDown") == [823, 823, 823]
    assert "halted at x3002" in tab.inner_text(".note")
    assert press_keys(tab, "Home Control+ArrowRight") == [0, 0]


def test_buttons_move_and_leave_the_keys_working(view):
    tab = view(create_machine(HELLO))
    buttons = "#next-instruction", "#next-cycle", "#next-cycle", "#previous-cycle"
    assert click_elements(tab, *buttons, *["#previous-instruction"] * 2) == [6, 7, 8, 7, 6, 0]
    tab.keyboard.press("Space")
    assert tab.inner_text("#play") == "Pause"


def test_keys_are_shortcuts_after_a_click_on_any_control(view):
    tab = view(create_machine(HELLO))
    tab.clock.install()
    tab.clock.pause_at(2**31)
    for selector in "#speed", "#skip", "text=Skip OS", "#scrubber", "#cycle", "#show-help", "#link":
        tab.click(selector)
        if selector in ("#speed", "#show-help"):
            tab.keyboard.press("Escape")
        cycle, is_skipping = get_cycle(tab), tab.is_checked("#skip")
        assert press_keys(tab, "ArrowRight") == [cycle + 1], selector
        tab.focus(selector if selector.startswith("#") else "#skip")
        press_keys(tab, "Space")
        assert tab.inner_text("#play") == "Pause", selector
        assert (tab.input_value("#speed"), tab.is_checked("#skip")) == ("2", is_skipping)
        assert not tab.is_visible("#help")
        press_keys(tab, "Home")

    tab.focus("#next-cycle")  # with Tab, a control keeps its own keys
    assert press_keys(tab, "Tab Space Tab ArrowDown") == [0, 6, 6, 6]
    assert tab.input_value("#speed") == "5"


def test_playing_and_pausing(view):
    tab = view(create_machine(HELLO))
    tab.clock.install()
    tab.clock.pause_at(2**31)
    tab.click("#play")
    tab.clock.run_for(2200)
    assert (get_cycle(tab), tab.inner_text("#play")) == (
        5,
        "Pause",
    )  # one at once, then two a second
    assert press_keys(tab, "Space") == [5]
    tab.clock.run_for(2000)
    assert (get_cycle(tab), tab.inner_text("#play")) == (5, "Play")

    press_keys(tab, "+ + + + + - Space")
    assert tab.input_value("#speed") == "1000"
    tab.clock.run_for(1000)
    assert (get_cycle(tab), tab.inner_text("#play")) == (823, "Play")
    tab.select_option("#speed", "1")
    assert click_elements(tab, "#play") == [0]


def test_the_scrubber_and_the_cycle_box(view):
    tab = view(create_machine(HELLO), first=100, last=700)
    tab.click("#scrubber")
    assert 390 < get_cycle(tab) < 410
    for typed, expected in ("555", 555), ("", 555), ("9999", 700), ("3", 100):
        tab.fill("#cycle", typed)
        assert press_keys(tab, "Enter") == [expected]
        assert tab.input_value("#scrubber") == str(expected)
        assert tab.locator(".note").all_inner_texts() == (
            [] if typed == "555" else ["This recording has cycles 100 to 700"]
        )
        tab.evaluate("document.querySelector('.note')?.remove()")
    assert press_keys(tab, "ArrowRight") == [101]
    tab.click("#cycle")
    assert press_keys(tab, "2 3 4 Enter ArrowRight")[-2:] == [234, 235]
    tab.click("#cycle")
    assert press_keys(tab, "9 Escape ArrowRight") == [9, 235, 236]


def test_a_click_on_a_source_line_goes_to_its_next_use(view):
    tab = view(create_machine(LOOP))
    tab.set_viewport_size({"width": 1920, "height": 950})
    line = "#source-rows div:has-text('{}')".format
    assert click_elements(tab, *[line("ADD R1")] * 4) == [6, 34, 62, 6]
    assert click_elements(tab, line(".FILL")) == [19]
    assert tab.inner_text("#accesses .current").split() == ["x3006", "→", "xFFFD", "N"]
    assert click_elements(tab, line("a comment")) == [19]
    assert tab.inner_text(".note") == "This line has no instruction or data"
    assert click_elements(tab, line("a label"), "#source [data-row='11']") == [34, 47]


def test_a_click_during_play_takes_the_element_that_was_pressed(view):
    tab = view(create_machine(LOOP.replace("#-3", "#-99")))
    tab.set_viewport_size({"width": 1920, "height": 950})
    tab.clock.install()
    tab.clock.pause_at(2**31)
    tab.select_option("#speed", "100")
    for selector, result_selector, expected in (
        ("#source-rows div:has-text('BRn')", "#instruction", "BRn L"),
        ("#trail a:text-is('32')", "#state", "32"),
        ("#map [data-state='27']", "#state", "27"),
        ("#accesses div:has-text('x3000')", "#accesses .current span", "x3000 → x5260"),
    ):
        press_keys(tab, "Home ArrowDown Space")
        tab.hover(selector)
        tab.mouse.down()
        tab.clock.run_for(130)
        assert get_cycle(tab) > 15
        tab.mouse.up()
        assert tab.inner_text("#play") == "Play"
        assert tab.inner_text(result_selector).strip() == expected


def test_only_the_read_of_an_instruction_is_a_fetch(view):
    tab = view(create_machine("SELF LD R0, SELF\nHALT"), link="cycle=8")
    assert tab.locator("#accesses i").all_inner_texts() == ["SELF", "fetch"]
    assert click_elements(tab, "#next-interrupt") == [8]
    assert tab.inner_text(".note") == "No interrupt in this recording"


def test_clicks_on_states_and_accesses(view):
    tab = view(create_machine(LOOP))
    assert click_elements(tab, "#map [data-state='27']", "#trail a:text-is('32')") == [20, 16]
    assert click_elements(tab, "#accesses div:has-text('x3000')") == [2]
    assert click_elements(tab, "#show-states", *["#states [data-state='22']"] * 2) == [2, 33, 61]


def test_the_next_interrupt(view):
    tab = view(create_machine(INTERRUPT), b"a.")
    first, second, again = press_keys(tab, "i I i")
    assert first == again < second
    assert click_elements(tab, "#next-interrupt", "#next-interrupt") == [second, first]
    assert tab.inner_text("#instruction") == "interrupt"
    assert tab.inner_text("#trail").split()[:3] == ["18", "49", "45"]


def test_skipping_the_operating_system(view):
    tab = view(create_machine(HELLO), link="cycle=100")
    assert tab.inner_text("#file") == "traps3.asm (operating system)"
    assert press_keys(tab, "o ArrowLeft ArrowRight ArrowUp End") == [783, 21, 783, 6, 823]
    assert press_keys(tab, "ArrowLeft ArrowRight ArrowUp ArrowDown") == [798, 823, 783, 823]
    assert tab.inner_text("#console") == "Hello, LC-3!\n"
    assert click_elements(tab, "#scrubber") == [783]
    press_keys(tab, "Home")
    files = dict(read_every_cycle(tab, "() => [box.value, all('#file')[0].textContent]"))
    assert [cycle for cycle, file in files.items() if file != "hello.asm"] == ["823"]
    assert press_keys(tab, "ArrowLeft") == [798]
    tab.click("#skip")
    assert press_keys(tab, "ArrowRight") == [799]


def test_skipping_ends_with_the_output_of_the_last_trap(view):
    tab = view(create_machine("IN\nHALT"), link="os=skip")
    for keys in "End", "Home ArrowDown", "Home + + + + + Space":
        press_keys(tab, keys)
        wait_for_selector(tab, "#console:has-text('Input a character')")


def test_a_link_keeps_the_cycle_and_the_view(view):
    tab = view(create_machine(HELLO), first=5)
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press_keys(tab, "ArrowDown ArrowRight s o f t l")
    wait_for_selector(tab, ".note:text-is('Link copied')")
    link = tab.evaluate("navigator.clipboard.readText()")
    assert link.endswith("#cycle=7&figure=states&layout=slide&os=skip&theme=dark")

    other = tab.context.new_page()
    other.goto(link)
    wait_for_selector(other, "body.ready.slide")
    assert (get_cycle(other), other.is_checked("#skip"), other.is_visible("#states")) == (
        7,
        True,
        True,
    )
    assert other.evaluate("getComputedStyle(document.body).colorScheme") == "dark"
    other.goto(link.partition("#")[0] + "#cycle=1&figure=nonsense")
    wait_for_selector(other, ".note:text-is('This recording has cycles 5 to 823')")
    assert (get_cycle(other), other.is_visible("#datapath")) == (5, True)


@pytest.mark.parametrize("by_key", [True, False])
def test_figures_slide_theme_and_help(view, by_key):
    tab = view(create_machine(HELLO))

    def activate_control(key, button):
        tab.keyboard.press(key) if by_key else tab.click(button)

    figures = {"s": "states", "c": "screen", "d": "datapath"}
    for key, figure in figures.items():
        activate_control(key, f"#show-{figure}")
        assert [item for item in figures.values() if tab.is_visible(f"#{item}")] == [figure]
    for panels in False, True:
        activate_control("f", "#slide")
        assert tab.is_visible("#register-panel") == panels
    press_keys(tab, "f Escape")
    assert tab.is_visible("#register-panel")

    background_script = "getComputedStyle(document.querySelector('main')).backgroundColor"
    light = tab.evaluate(background_script)
    tab.emulate_media(color_scheme="dark")
    assert light == "rgb(255, 255, 255)" != tab.evaluate(background_script)
    activate_control("t", "#theme")
    assert tab.evaluate(background_script) == light

    activate_control("?", "#show-help")
    assert tab.is_visible("#help") and press_keys(tab, "ArrowRight Escape ArrowRight") == [0, 0, 1]


def test_microcode_that_never_returns_can_be_watched(view):
    microcode = {**MICROCODE[3], 13: Micro(j=50), 50: Micro(j=13)}
    tab = view(create_machine(".FILL xD000", microcode=microcode), link="cycle=9000")
    assert "loops through 13, 50" in tab.inner_text("#summary")
    assert (tab.inner_text("#state"), tab.inner_text("#trail .current")) == ("50", "50")
    assert press_keys(tab, "ArrowRight ArrowDown ArrowUp") == [9001, 9001, 0]


@pytest.mark.parametrize("link", ["", "layout=slide"])
def test_a_truncated_run_is_reported(view, link):
    tab = view(create_machine("L BR L"), link=link)
    assert tab.is_visible("#summary")
    assert f"cut after {recorder.DEFAULT_CYCLES:,} cycles" in tab.inner_text("#summary")
    assert press_keys(tab, "End") == [recorder.DEFAULT_CYCLES - 1]
