"""The highlights in each control state, against paths written out from the book's transfers."""

import pytest

from lc3hw import isa
from lc3hw.hdl.control.microcode import MICROCODE
from tests.sim.view.runs import EXAMPLES, create_machine, create_tour_machine, read_every_cycle

pytestmark = pytest.mark.slow

# A path is the parts that a value passes, by their ids in datapath.svg.
SR1 = "sr1-ir sr1mux sr1-out"
SR = "sr1-dr sr1mux sr1-out"
SP = "sr1-sp sr1mux sr1-out"
OFF9 = ["pc addr1mux adder", "ir sext9 addr2mux adder"]
OFF6 = [f"{SR1} addr1mux adder", "ir sext6 addr2mux adder"]
BASE = [f"{SR1} addr1mux adder", "zero addr2mux adder"]
ADDRESS, JUMP, ALU = "adder marmux gate-marmux bus", "adder pcmux pc", "alu gate-alu bus"
TRAP_VECTOR, MDR = "ir zext marmux gate-marmux bus", "mdr gate-mdr bus"
DR, CC = ["bus registers", "dr-ir drmux registers"], "bus logic cc-mux cc"
LINK = ["pc gate-pc bus registers", "dr-r7 drmux registers"]
NEW_SP = ["spmux gate-sp bus registers", "dr-sp drmux registers"]
NEXT_PC, SUPERVISOR = "pc increment pcmux pc", "set-priv priv-mux priv"
SAVE_PSR = "priv+priority+cc gate-psr bus mdr-mux mdr"
READ, WRITE = ["READ inmux mdr-mux mdr", "mar decoder", "ready control"], ["WRITE", "mar decoder"]
MODE = "priv control"


def get_expected_paths(edition):
    third = edition == 3
    mar = ["bus mar", *(["bus acv", "priv acv"] if third else [])]
    allowed = ["acv control"] if third else []
    table = ["table-1 tablemux table"] if third else []
    traps = ["table-0 tablemux table", "bus vector"]

    def enter(vector):
        return [SAVE_PSR, SUPERVISOR, f"{vector} vectormux vector", *table]

    by_states = {
        (18,): ["pc gate-pc bus", *mar, NEXT_PC, "request int control", "priority int"],
        (30 if third else 35,): [f"{MDR} ir"],
        (32,): ["ir control", "nzp-bits ben", "cc ben"],
        (0,): ["ben control"],
        (22,): [*OFF9, JUMP],
        (1, 5): [f"{SR1} {ALU}", "OP2 sr2mux alu", *DR, CC],
        (9,): [f"{SR1} {ALU}", *DR, CC],
        (14,): [*OFF9, ADDRESS, *DR, *([] if third else [CC])],
        (12,): [*BASE, JUMP],
        (4,): ["ir control"],
        (20,): [*BASE, JUMP, *LINK],
        (21,): ["pc addr1mux adder", "ir sext11 addr2mux adder", JUMP, *LINK],
        (2, 3, 10, 11): [*OFF9, ADDRESS, *mar],
        (6, 7): [*OFF6, ADDRESS, *mar],
        (26, 31): [MDR, *mar],
        (27,): [MDR, *DR, CC],
        (23,): [f"{SR} {ALU} mdr-mux mdr", *allowed],
        (24, 25, 29, 36, 40, *((28, 53) if third else (33, 52))): READ,
        (16, 41, 52 if third else 48): [*WRITE, "ready control"],
        (8,): [f"{SP} {ALU} mar", MODE],
        (38, *((55,) if third else (30, 54))): [f"{MDR} pcmux pc"],
        (39,): [f"{SP} sp-up spmux", *NEW_SP, "bus mar"],
        (42,): [f"{MDR} priv-mux priv", "bus priority-mux priority", "bus cc-mux cc"],
        (34,): [f"{SP} sp-up spmux", *NEW_SP, MODE],
        (51,): [],
        (59,): [f"{SP} saved-ssp", "saved-usp spmux", *NEW_SP],
        (45,): [f"{SP} saved-usp", "saved-ssp spmux", *NEW_SP],
        (37, 46 if third else 47): [f"{SP} sp-down spmux", *NEW_SP, "bus mar"],
        (43,): ["pc decrement gate-pc-1 bus mdr-mux mdr"],
        (54 if third else 50,): ["table+vector gate-vector bus mar"],
        (49,): [*enter("intv"), "device-priority priority-mux priority", MODE],
        (44,): enter("vector-0"),
        (13,): [*enter("vector-1"), MODE],
    }
    if third:
        by_states |= {
            (17, 19, 33, 35): allowed,
            (48, 56, 57, 60, 61): enter("vector-2"),
            (15,): [SAVE_PSR, NEXT_PC, *traps],
            (47,): [TRAP_VECTOR, *traps, SUPERVISOR, MODE],
        }
    else:
        by_states |= {(15,): [f"{TRAP_VECTOR} mar"], (28,): [*READ, *LINK]}
    return {state: item for states, item in by_states.items() for state in states}


def expand_wires(listed, cycle, edition):
    devices = {getattr(isa, name): name.lower() for name in ("KBSR", "KBDR", "DSR", "DDR", "MCR")}
    device = (devices | {isa.PSR: "mapped-psr"} if edition == 3 else devices).get(cycle["MAR"])
    placeholders = {
        "OP2": "ir sext5" if cycle["IR"] & 0x20 else "sr2-ir sr2-out",
        "READ": device or "mar memory",
        "WRITE": f"mdr {device}" if device else "mdr memory,mar memory",
    }
    text = ",".join(listed)
    for placeholder, parts in placeholders.items():
        text = text.replace(placeholder, parts)
    chains = [path.split() for path in text.split(",")]
    return {f"{a}>{b}" for chain in chains for a, b in zip(chain, chain[1:], strict=False)}


READ_PATH = """() => ({
  state: Number(all("#state")[0].textContent),
  IR: parseInt(all("#ir .value")[0].textContent.slice(1), 16),
  MAR: parseInt(all("#mar .value")[0].textContent.slice(1), 16),
  wires: all("#lit-wires path").filter((wire) => getComputedStyle(wire).display !== "none")
    .map(({ dataset }) => `${dataset.from.replaceAll(" ", "+")}>${dataset.to}`),
  parts: all("#datapath [id].lit:not(path)").map((part) => part.id),
})"""


@pytest.mark.parametrize("edition", [2, 3])
def test_each_state_highlights_exactly_its_path(view, edition):
    cycles, expected = (
        read_every_cycle(view(create_tour_machine(edition), b"k"), READ_PATH),
        get_expected_paths(edition),
    )
    assert {cycle["state"] for cycle in cycles} == set(MICROCODE[edition]) == set(expected)
    for cycle in cycles:
        lit = expand_wires(expected[cycle["state"]], cycle, edition)
        parts = {part for wire in lit for part in wire.replace("+", ">").split(">")}
        assert set(cycle["wires"]) == lit, cycle
        assert set(cycle["parts"]) == parts | {"control"}, cycle


def test_custom_microcode_highlights_its_paths(view):
    directory = EXAMPLES / "microcode"
    tab = view(create_machine(directory / "sub.asm", microcode=directory / "sub.csv"))
    expected = {
        13: [f"{SR1} {ALU}", *DR],
        50: [f"{SR} {ALU}", "OP2 sr2mux alu", *DR],
        58: [f"{SR} {ALU}", *DR, CC],
    }
    cycles = [cycle for cycle in read_every_cycle(tab, READ_PATH) if cycle["state"] in expected]
    assert [cycle["state"] for cycle in cycles] == [13, 50, 58] * 2
    for cycle in cycles:
        assert set(cycle["wires"]) == expand_wires(expected[cycle["state"]], cycle, 3)
    assert "DR←SR+OP2" in tab.text_content("#states [data-state='50']")
    assert "custom microcode" in tab.inner_text("#summary")
