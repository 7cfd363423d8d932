"""A program's names, source and output are never parsed as HTML."""

import pytest

from lc3hw import Machine, assemble
from lc3hw.toolchain.objects.image import Image
from tests.sim.view.runs import create_machine, read_every_cycle

pytestmark = pytest.mark.slow

HOSTILE = (
    "</script></title></pre><script>alert(1)</script><img src=x onerror=alert(2)>"
    "<!-- '>&amp; $script ${alert(3)}"
)
MARKUP = "[...document.querySelectorAll('script, img, link, iframe')].map((each) => each.localName)"


def create_printing_machine(text):
    return create_machine(f'LEA R0, S\nPUTS\nHALT\nS .STRINGZ "{text}"')


def test_hostile_text_is_shown_as_it_is(view):
    name = '"><img src=x onerror=alert(4)>&lt;$title.asm'
    source = f'; {HOSTILE}\n.ORIG x3000\nLEA R0, S\nPUTS\nHALT\nS .STRINGZ "{HOSTILE}"\n.END'
    image = assemble(source, name)
    image.symbols = {HOSTILE: 0x3003}  # as a symbol file could have it
    tab = view(Machine(image, engine="compiled"))
    assert tab.title() == f"{name} · LC-3 datapath"
    assert tab.text_content("h1") == tab.get_attribute("h1", "title") == name
    assert tab.text_content("#file") == tab.text_content("#source .file") == name
    assert tab.text_content("#source [data-row='1'] em") == f"; {HOSTILE}"
    assert tab.text_content("#instruction") == f"LEA R0, {HOSTILE}"
    tab.keyboard.press("End")
    assert tab.text_content("#console") == tab.text_content("#screen") == HOSTILE
    assert tab.evaluate(MARKUP) == ["link", "script", "script", "script"]


def test_the_page_runs_no_script_but_its_own(browser, view):
    tab = browser.new_page()
    tab.set_content(
        view(create_machine("HALT")).content() + "<script>document.title = 'ran'</script>"
    )
    assert tab.title() == "p.asm · LC-3 datapath"


def test_the_page_reports_disabled_scripts(browser, view):
    tab = view(create_machine("HALT"))
    plain = browser.new_page(java_script_enabled=False)
    plain.goto(tab.url)
    assert plain.is_visible("text=It needs JavaScript") and not tab.is_visible("#opening")


def test_unprintable_characters_are_escaped(view):
    image = assemble("; caf\udce9 \u202e\n.ORIG x3000\nHALT\n.END", "\udcff\x1b.asm")
    tab = view(Machine(image, engine="compiled"))
    assert tab.text_content("h1") == r"\udcff\x1b.asm"
    assert tab.text_content("#source [data-row='1'] em") == r"; caf\udce9 \u202e"


def test_the_console_follows_a_clearing_of_the_screen_and_drops_colours(view):
    tab = view(create_printing_machine(r"old\e[2J\e[H\e[1;32mnew\e[0m\r\né\a!"))
    texts = list(dict.fromkeys(read_every_cycle(tab, "() => all('#console')[0].textContent")))
    assert texts[:7] == ["", "o", "ol", "old", "n", "ne", "new"]
    assert texts[-1] == "new\né␇!"


def test_several_programs_and_one_without_source(view):
    main = assemble(".ORIG x3000\nLD R1, FAR\nJMP R1\nFAR .FILL x4000\n.END", "main.asm")
    bare = Image("part.obj", assemble(".ORIG x4000\nNOT R2, R3\n.END").blocks)
    machine = Machine(main, bare, engine="compiled")
    machine[0x4001] = [0x1020] * 3  # code that no file holds
    tab = view(machine, limit=5)
    assert tab.text_content("h1") == "main.asm, part.obj"
    for key in "ArrowDown", "ArrowDown":
        tab.keyboard.press(key)
    assert tab.text_content("#file") == "part.obj"
    assert " ".join(tab.text_content("#source .current").split()) == "x4000 NOT R2, R3 ; x94FF"
    tab.keyboard.press("ArrowDown")
    assert tab.text_content("#file") == "none for this address"
    assert tab.locator("#source .current").count() == 0
