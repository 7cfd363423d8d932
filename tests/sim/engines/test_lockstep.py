"""What `--check` reports when the hardware is wrong."""

from dataclasses import replace

import pytest

from lc3hw import Machine
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.word import Cond, Micro, VectorMux
from lc3hw.sim.engines.lockstep import LockstepMismatchError
from lc3hw.sim.engines.rtl.engine import SIMULATORS
from lc3hw.sim.model.trace_record import iterate_steps
from lc3hw.sim.runtime.console import BufferedConsole
from tests.sim.suite import assemble_program

BOOK = MICROCODE[3]


def edit_microcode(state, **signals):
    return BOOK | {state: replace(BOOK[state], **signals)}


def create_checked_machine(body, microcode, engine="amaranth", **options):
    return Machine(
        assemble_program(body), engine=engine, check=True, microcode=microcode, **options
    )


def get_mismatch_report(machine, *keys, **options):
    with pytest.raises(LockstepMismatchError) as mismatch:
        machine.run(*keys, limit=1_000_000, **options)
    return str(mismatch.value)


@pytest.mark.parametrize("engine", SIMULATORS)
def test_the_report_has_the_instruction_states_and_value(engine):
    machine = create_checked_machine(
        "ADD R1, R1, #1\nNOT R2, R1\nADD R1, R1, #1", edit_microcode(9, ld_cc=0), engine
    )
    first, location, *rest = get_mismatch_report(machine).splitlines()
    assert first == "the hardware went wrong on `NOT R2, R1`, instruction 2, at x3001"
    assert location.endswith(":3:1")
    assert rest == [
        "3 | NOT R2, R1",
        "  = PSR: the hardware has x8001 (CC P), but it should be x8004 (CC N)",
        "  = from cycle 6 it passed through states 18, 33, 28, 30, 32, 9",
        "      18  MAR<-PC, PC<-PC+1, set ACV, [INT]",
        "      33  [ACV]",
        "      28  MDR<-M[MAR], [R]",
        "      30  IR<-MDR",
        "      32  BEN<-IR[11]&N|IR[10]&Z|IR[9]&P, [IR[15:12]]",
        "       9  DR<-NOT(SR1)",
    ]


@pytest.mark.parametrize("iteration_count", [1, 2, 1000, 65536])
def test_a_transient_mismatch_is_found_and_later_output_is_discarded(iteration_count):
    body = f"""
        LD R1, TURNS
        LD R0, MARK
        STI R0, DDR
    L   ADD R1, R1, #-1
        BRnp L
        NOT R2, R1
        STI R0, DDR
        ADD R2, R2, #0
        HALT
    TURNS .FILL x{iteration_count & 0xFFFF:04X}
    MARK .FILL x21
    DDR .FILL xFE06"""
    machine, console, results = (
        create_checked_machine(body, edit_microcode(9, ld_cc=0), "compiled"),
        BufferedConsole(b""),
        [],
    )
    report = get_mismatch_report(machine, console=console, record=True, listeners=[results.append])
    count = 2 * iteration_count + 4
    assert f"`NOT R2, R1`, instruction {count:,}, at x3005" in report
    assert (machine.state.instructions, machine["PC"], console.output) == (count, 0x3006, b"!")
    assert sum(len(list(iterate_steps(result.log))) for result in results) == count


INTERRUPTED = "LD R0, ON\nSTI R0, KBSR\nL BR L\nON .FILL x4000\nKBSR .FILL xFE00"
CASES = {
    "a store": (
        "ST R0, #5",
        edit_microcode(16, r_w=0),
        {},
        ["stores: the hardware has none, but it should be M[x3006] = x0000"],
    ),
    "an empty state": (
        "NOT R0, R0",
        {state: row for state, row in BOOK.items() if state != 9},
        {},
        ["R0: the hardware has x0000, but it should be xFFFF", "9  (this state is empty)"],
    ),
    "not waiting for R": (
        "LD R0, #5",
        edit_microcode(25, cond=Cond.NONE, j=27),
        {"memory_latency": 2},
        ["R0: the hardware has xFFFF, but it should be x0000", "18, 33, 28, 30, 32, 2, 35, 25, 27"],
    ),
    "an interrupt": (
        INTERRUPTED,
        edit_microcode(49, ld_priority=0),
        {},
        ["on the interrupt after instruction 2, at x3002", "should be x0401", "18, 49, 45, 37"],
    ),
    "a missed interrupt": (
        INTERRUPTED,
        edit_microcode(18, cond=Cond.NONE),
        {},
        ["the step: the hardware has the instruction at x3002, but it should be an interrupt"],
    ),
    "a denied fetch": (
        "JMP R0",
        edit_microcode(60, vectormux=VectorMux.OPCODE),
        {"protect": True},
        ["on a fetch that should be denied, instruction 2, at x0000", "18, 33, 60, 45"],
    ),
    "only a device": (
        "STI R0, KBDR\nKBDR .FILL xFE02",
        edit_microcode(16, j=48, cond=Cond.NONE) | {48: Micro(mio_en=1, j=18)},
        {},
        ["keys read: the hardware has 1, but it should be 0"],
    ),
    "a loop": (
        "NOT R0, R0\nADD R0, R0, #1",
        edit_microcode(1, j=50) | {50: Micro(j=58), 58: Micro(j=50)},
        {"engine": "compiled"},
        [
            "`ADD R0, R0, #1`, instruction 2, at x3001",
            "never returns to fetch (state 18)",
            "from cycle 6 it passed through states 18, 33, 28, 30, 32, 1, 50, 58, ...\n",
        ],
    ),
    "a new opcode": (".FILL xD000", BOOK | {13: Micro(j=18)}, {}, ["knows opcode 1101 only as"]),
}


@pytest.mark.parametrize("name", CASES)
def test_report_contents(name):
    body, microcode, options, phrases = CASES[name]
    report = get_mismatch_report(create_checked_machine(body, microcode, **options), "k")
    assert [phrase for phrase in phrases if phrase not in report] == [], report


def test_other_states_with_the_same_result_pass():
    microcode = edit_microcode(1, j=50) | {50: Micro(j=18)}
    result = create_checked_machine("ADD R1, R1, #5\nHALT", microcode).run(limit=100)
    assert (result.stop, result.registers["R1"]) == ("halt", 5)


def test_an_unrepeatable_mismatch_is_reported(monkeypatch):
    machine = create_checked_machine("ADD R1, R1, #5\nHALT", BOOK)
    reference = machine.engine.engine.reference

    def advance_with_fault(state, *arguments, **options):
        monkeypatch.undo()
        state.registers[2] = 1
        return reference.advance(state, *arguments, **options)

    monkeypatch.setattr(reference, "advance", advance_with_fault)
    assert "agreed when run again" in get_mismatch_report(machine)
