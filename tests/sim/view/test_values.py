"""Every value on the page, in every cycle of the tour, against Amaranth's own simulator."""

import pytest

from lc3hw.hdl.control.transfers import format_register_transfer
from lc3hw.sim.engines.rtl.signals import REGISTER_FILE
from tests.sim.view.runs import create_tour_machine, read_every_cycle

pytestmark = pytest.mark.slow

READ_VALUES = """() => {
  const text = (selector) => all(selector).map((item) => item.textContent).join(", ");
  const table = (selector, entry) => Object.fromEntries(all(selector).map(entry));
  const toEntry = ({ dataset, textContent }) => [dataset.show, textContent];
  return {
    parts: table(":is(.units, .registers, #register-rows) [data-show]", toEntry),
    tags: all(".tags .lit text").map(toEntry),
    incoming: table(".tags .lit.next text", (item) => [item.dataset.on, item.textContent]),
    loading: all("#datapath .loading").map((item) => item.id || item.children[1].textContent),
    registers: table("#register-panel div div", ({ children: [name, ...rest] }) =>
      [name.textContent, rest.map((item) => item.textContent)]),
    control: table("[data-signal]", (item) =>
      [item.dataset.signal, item.lastElementChild?.textContent ?? `${+item.matches(".on")}`]),
    states: [text("#state"), text("#trail .current"), text("#map .node.current text"),
      text("#states .node.current .number")],
    arc: all("#states .arc.current").map((item) => item.dataset.arc),
    transfer: text("#transfer span"),
    address: text("#address"),
    line: [text("#source .current b"), text("#source .current i")],
    access: text("#accesses .current span").trim(),
    console: text("#console"),
  };
}"""
#: By the id of each register in the drawing: its signal, and which bits of it.
REGISTERS = {
    **{name: (name, 0xFFFF) for name in REGISTER_FILE},
    **{name.lower(): (name, 0xFFFF) for name in ("PC", "IR", "MAR", "MDR", "BEN", "ACV")},
    **{name.lower(): (name, 0xFFFF) for name in ("Table", "Vector")},
    "saved-ssp": ("Saved_SSP", 0xFFFF),
    "saved-usp": ("Saved_USP", 0xFFFF),
    "priv": ("PSR", 0x8000),
    "priority": ("PSR", 0x0700),
    "cc": ("PSR", 0x0007),
}
WORDS = (*REGISTER_FILE, "PC", "IR", "MAR", "MDR", "Saved_SSP", "Saved_USP", "KBSR", "KBDR", "DSR")
SMALL_REGISTER_FORMATS = {
    "N": lambda cycle: f"{cycle['NZP'] >> 2}",
    "Z": lambda cycle: f"{cycle['NZP'] >> 1 & 1}",
    "P": lambda cycle: f"{cycle['NZP'] & 1}",
    "Priority": lambda cycle: f"{cycle['PSR'] >> 8 & 7}",
    "Priv": lambda cycle: f"{cycle['PSR'] >> 15}",
    "Table": lambda cycle: f"x{cycle['Table']:02X}",
    "Vector": lambda cycle: f"x{cycle['Vector']:02X}",
    "BEN": lambda cycle: f"{cycle['BEN']}",
    "ACV": lambda cycle: f"{cycle['ACV']}",
}


def format_word(value):
    return f"x{value:04X}"


def check_datapath(page, current, following):
    assert [page["parts"][name] for name in WORDS] == [format_word(current[name]) for name in WORDS]
    for name in SMALL_REGISTER_FORMATS.keys() & page["parts"].keys():
        old, new = SMALL_REGISTER_FORMATS[name](current), SMALL_REGISTER_FORMATS[name](following)
        text = page["parts"][name].split()[0]
        assert text == (old if old == new else f"{old}→{new}")
    assert page["parts"]["INT"] == str(current["INT"])
    for name, text in page["tags"]:
        waits = name == "INMUX.out" and not current["R"]
        number = name in ("DR", "SR1")
        assert text == (
            "wait" if waits else f"{name} {current[name]}" if number else format_word(current[name])
        )
    gates = [name for name, value in current.items() if name.startswith("Gate") and value]
    assert page["registers"]["BUS"] == (
        [format_word(current["BUS"]), gates[0].removeprefix("Gate")] if gates else ["idle", ""]
    )
    assert bool(page["tags"]) or not current["BUS"]


def check_loads(page, current, following):
    changed = {
        key for key, (name, bits) in REGISTERS.items() if (current[name] ^ following[name]) & bits
    }
    assert changed <= set(page["loading"])
    targets = {
        "pcmux": "PC",
        "bus-registers": f"R{current['DR']}",
        "bus-ir": "IR",
        "bus-mar": "MAR",
    }
    targets |= {"bus-mdr": "MDR", "inmux-mdr": "MDR", "decoder": "MDR"}
    for wire, text in page["incoming"].items():
        assert text in ("wait", format_word(following[targets[wire]]))
    for name in (*REGISTER_FILE, "PC", "IR", "PSR", "MAR", "MDR"):
        value, note = page["registers"][name]
        assert value == format_word(current[name])
        assert note == f"→{format_word(following[name])}" or (
            current[name] == following[name] and "→" not in note
        )


def check_control(page, current, hardware):
    state, edition = current["state"], hardware.edition
    assert page["states"] == [str(state)] * 4
    assert page["arc"] == [f"{state}>{current['next_state']}"]
    assert page["transfer"].replace("←", "<-") == format_register_transfer(
        hardware.microcode[state], edition
    )
    assert page["control"] == {
        name: choices[current[name]].label if choices else f"{current[name]:0{width}b}"
        for _, name, width, choices, *_ in hardware.control_fields
    }


@pytest.mark.parametrize("edition, latency", [(3, 1), (2, 2)])
def test_the_page_shows_the_simulators_values(view, edition, latency):
    pages = read_every_cycle(
        view(create_tour_machine(edition, memory_latency=latency), b"k"), READ_VALUES
    )
    reference = create_tour_machine(edition, "amaranth", memory_latency=latency)
    reference.state.keys = b"k"
    cycles = [reference.hardware.cycle(reference.state) for _ in pages]
    assert not reference.state.running and cycles[-1]["MCR.run"]

    printed = ""
    for page, current, following in zip(pages, cycles, [*cycles[1:], cycles[-1]], strict=True):
        check_datapath(page, current, following)
        check_loads(page, current, following)
        check_control(page, current, reference.hardware)

        address = current["PC"] if current["state"] == 18 else current["step.address"]
        assert page["address"] == format_word(address)
        assert page["line"] == [
            format_word(address),
            str(reference.program.find_line(address).number),
        ]
        arrow, value = ("←", current["MDR"]) if current["R.W"] else ("→", current["INMUX.out"])
        assert page["access"] == (
            f"{format_word(current['MAR'])} {arrow} {format_word(value)}" if current["R"] else ""
        )
        assert page["parts"]["DDR"] == format_word(ord(printed or "\0"))
        assert page["parts"]["MCR"] == "x8000"
        printed += chr(current["DDR"]) if current["LD.DDR"] else ""
        assert page["console"] == printed
    assert printed == "A"
