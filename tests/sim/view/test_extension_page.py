"""The page of a machine with extensions."""

from pathlib import Path

import pytest

from lc3hw import Machine

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[3] / "examples/extensions"


def open_example(view, name, link):
    source = EXAMPLES / name
    machine = Machine(f"{source}.asm", engine="compiled", extensions=[f"{source}.py"])
    return view(machine, link=link)


def test_the_diagram_has_the_added_states_and_arcs(view):
    tab = open_example(view, "stack", "cycle=23&figure=states")
    assert (tab.inner_text("#instruction"), tab.inner_text("#next-state")) == ("PUSH R1", "13 → 58")
    assert tab.text_content('#states .node[data-state="13"] .opcode') == "PUSH/POP"
    assert tab.locator('#states .node[data-state="63"]').count() == 1
    assert tab.inner_text('.on[data-signal="COND"] b') == "IR[5]"


def test_the_control_word_has_the_added_signals(view):
    tab = open_example(view, "shift", "cycle=22")
    assert tab.inner_text("#instruction") == "SHR R2, R2, #3"
    assert tab.inner_text('.on[data-signal="SHFK"] b') == "RIGHT"
    assert tab.locator('.on[data-signal="GateSHF"]').count() == 1


def test_an_added_device_is_named_and_its_registers_are_shown(view):
    tab = open_example(view, "leds", "cycle=19")
    assert tab.inner_text("#accesses .current i") == "LEDR"
    assert tab.text_content("#added-registers .loading") == "leds.patternx0000→x002A"
