"""The control word, the book's microcode, and the components that execute it."""

import re

import pytest
from amaranth import Signal

from lc3hw.errors import Error
from lc3hw.hdl.control import word as w
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.sequencer import Microsequencer
from lc3hw.hdl.control.store import ControlStore
from lc3hw.hdl.control.transfers import format_register_transfer, get_successor_states
from lc3hw.hdl.control.word import Cond, Micro
from tests.hdl.component_testbench import check_cycles, simulate

UNUSED_STATES = {2: {17, 19, 46, 53, 55, 56, 57, 58, 60, 61, 62, 63}, 3: {50, 58, 62, 63}}


def test_control_words_are_as_wide_as_the_books():
    # The 2nd edition's table leaves out LD.Priority, and so counts 49.
    assert [sum(field.width for field in w.get_control_fields(e)) for e in (2, 3)] == [50, 52]


@pytest.mark.parametrize("edition", [2, 3])
def test_the_states_reached_from_fetch_are_the_books(edition):
    rows, reached = MICROCODE[edition], [w.FETCH]
    for state in reached:
        reached += set(get_successor_states(rows[state])) - set(reached)
    assert set(reached) == set(rows) == set(range(64)) - UNUSED_STATES[edition]


@pytest.mark.parametrize(
    "rows, edition, expected_message",
    [
        ({64: Micro()}, 3, "there is no state 64"),
        ({1: Micro(j=64)}, 3, "state 1: J cannot be 64"),
        ({1: Micro(pcmux=3)}, 3, "state 1: PCMUX cannot be 3"),
        ({2: Micro(ld_acv=1)}, 2, "state 2: LD.ACV cannot be 1 in edition 2"),
        ({3: Micro(cond=Cond.ACV)}, 2, "state 3: COND cannot be 6 in edition 2"),
    ],
)
def test_out_of_range_rows_are_rejected(rows, edition, expected_message):
    with pytest.raises(Error, match=re.escape(expected_message)):
        w.check_microcode(rows, edition, w.get_control_fields(edition))


@pytest.mark.parametrize(
    "edition, state, text, successors",
    [
        (2, 18, "MAR<-PC, PC<-PC+1, [INT]", (33, 49)),
        (3, 18, "MAR<-PC, PC<-PC+1, set ACV, [INT]", (33, 49)),
        (3, 32, "BEN<-IR[11]&N|IR[10]&Z|IR[9]&P, [IR[15:12]]", tuple(range(16))),
        (3, 1, "DR<-SR1+OP2, set CC", (18,)),
        (2, 6, "MAR<-BaseR+off6", (25,)),
        (2, 28, "MDR<-M[MAR], R7<-PC, [R]", (28, 30)),
        (3, 16, "M[MAR]<-MDR, [R]", (16, 18)),
        (3, 20, "R7<-PC, PC<-BaseR", (18,)),
        (3, 42, "PSR<-MDR", (34,)),
        (3, 45, "SP<-Saved_SSP, Saved_USP<-SP", (37,)),
        (3, 47, "Table<-x00, Vector<-IR[7:0], PSR[15]<-0, [PSR[15]]", (37, 45)),
        (2, 44, "MDR<-PSR, Vector<-x00, PSR[15]<-0", (45,)),
        (3, 51, "nothing", (18,)),
    ],
)
def test_transfers_of_the_books_states(edition, state, text, successors):
    row = MICROCODE[edition][state]
    assert (format_register_transfer(row, edition), get_successor_states(row)) == (text, successors)


def test_transfers_are_derived_from_the_signals():
    assert format_register_transfer(Micro(ld_mar=1), 3) == "MAR<-0"
    assert format_register_transfer(Micro(ld_ir=1, gate_pc=1, gate_mdr=1), 3) == "IR<-PC|MDR"
    assert (
        format_register_transfer(Micro(ld_cc=1, psrmux=1, gate_pc_minus_1=1), 3)
        == "PSR[2:0]<-(PC-1)[2:0]"
    )
    assert get_successor_states(Micro(cond=Cond.READY, j=18)) == (18,)


def test_microsequencer():
    inputs = {"ready": 1, "user": 1, "interrupt": 1, "acv": 1, "ir": 0x0800}
    tests = [
        (Cond.ADDRESSING_MODE, "ir", 1),
        (Cond.READY, "ready", 2),
        (Cond.PRIVILEGE, "user", 8),
        (Cond.INTERRUPT, "interrupt", 16),
        (Cond.ACV, "acv", 32),
    ]
    check_cycles(
        Microsequencer(),
        (inputs | {"j": 40}, {"state": 40}),
        (inputs | {"ird": 1, "j": 63, "ir": 0xD000}, {"state": 13}),
        *(({"cond": cond, name: inputs[name]}, {"state": bit}) for cond, name, bit in tests),
        *((inputs | {"cond": cond, name: 0}, {"state": 0}) for cond, name, _ in tests),
        ({"ld_ben": 1, "ir": 0b110 << 9, "cc": 0b010}, {"ben": 1}),
        ({"cond": Cond.BRANCH, "j": 18}, {"state": 22}),
        ({"ld_ben": 1, "ir": 0b110 << 9, "cc": 0b001}, {"ben": 0}),
        ({"cond": Cond.BRANCH, "j": 18}, {"state": 18}),
    )


def test_the_control_store_outputs_each_row():
    store = ControlStore(MICROCODE[3], state=Signal(6), paused=Signal())

    def read_row(ctx):
        return Micro(
            **{f.attribute: ctx.get(getattr(store.control, f.attribute)) for f in w.FIELDS}
        )

    async def testbench(ctx):
        for state in range(64):
            ctx.set(store.state, state)
            assert read_row(ctx) == MICROCODE[3].get(state, Micro())
        ctx.set(store.paused, 1)
        assert read_row(ctx) == Micro(j=18)

    simulate(store, testbench)
