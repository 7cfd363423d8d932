import pytest

from lc3hw import Machine
from lc3hw.errors import Error, UsageError
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.word import Micro
from lc3hw.sim.view import recorder
from lc3hw.sim.view.page import build_page_data
from lc3hw.sim.view.recorder import PAGE_SIGNALS, record_run
from tests.sim.view.runs import HELLO, INTERRUPT, create_machine

GREETING = b"Hello, LC-3!\n"


def get_steps(recording):
    data = build_page_data(recording)
    return [data["instructions"][number] for number in data["step_instructions"]]


def test_a_window_holds_the_signals_of_amaranths_simulator():
    recording = record_run(create_machine(HELLO), first=20, last=59)
    reference = create_machine(HELLO, "amaranth")
    cycles = [reference.hardware.cycle(reference.state) for _ in range(60)][20:]
    assert (recording.first, recording.length, recording.stop) == (20, 40, None)
    for name in PAGE_SIGNALS:
        assert list(recording.columns[name][:40]) == [cycle[name] for cycle in cycles], name


def test_a_whole_run_has_every_cycle_and_all_the_output():
    recording = record_run(create_machine(HELLO))
    assert recording.length == create_machine(HELLO).run().cycles
    assert (recording.output, recording.stop.kind) == (GREETING, "halt")


@pytest.mark.parametrize("latency", [1, 3])
def test_a_window_has_the_output_before_and_within_it(latency):
    whole = record_run(create_machine(HELLO, memory_latency=latency))
    first, last = whole.output_cycles[3], whole.output_cycles[7] - 1
    part = record_run(create_machine(HELLO, memory_latency=latency), first=first, last=last)
    assert len(whole.output_cycles) == len(GREETING)
    assert part.output == GREETING[:7]
    assert [first + offset for offset in part.output_cycles] == whole.output_cycles[3:7]


def test_an_endless_program_is_cut(monkeypatch):
    monkeypatch.setattr(recorder, "DEFAULT_CYCLES", 500)
    recording = record_run(create_machine("L BR L"), first=10_000)
    assert recording.summary == (
        "cycles 10,000 to 10,499: cut after 500 cycles, while the program was running"
    )


def test_a_window_that_ends_with_the_run_is_not_cut():
    last = create_machine(HELLO).run().cycles - 1
    assert record_run(create_machine(HELLO), last=last).stop.kind == "halt"
    assert record_run(create_machine(HELLO), last=last - 1).stop is None


def test_a_wait_for_a_key_does_not_fill_the_window():
    recording = record_run(create_machine("GETC\nGETC\nHALT"), b"a")
    assert recording.stop.kind == "input" and recording.length < 2000


def test_stuck_microcode_is_recorded():
    microcode = {**MICROCODE[3], 13: Micro(j=50), 50: Micro(j=13)}
    recording = record_run(create_machine(".FILL xD000", microcode=microcode))
    assert "loops through 13, 50" in recording.summary
    assert list(recording.columns["state"][4:9]) == [32, 13, 50, 13, 50]


def test_windows_that_cannot_be_recorded():
    with pytest.raises(Error, match="no cycle 5,000 to record: the run ended after 824 cycles"):
        record_run(create_machine(HELLO), first=5000)
    with pytest.raises(UsageError, match="1 to 1,000,000 cycles, not 1,000,001"):
        record_run(create_machine(HELLO), last=1_000_000)
    with pytest.raises(UsageError, match="needs a hardware engine"):
        record_run(Machine(HELLO))


def test_the_listing_is_the_whole_source():
    data = build_page_data(record_run(create_machine(INTERRUPT), b"."))
    rows = [row["text"] for row in data["rows"] if row["file"] == 0]
    assert rows == ["interrupt.asm", *INTERRUPT.read_text().split("\n")]
    assert data["files"][1].endswith(".asm (operating system)")


def test_a_step_names_the_word_that_was_fetched():
    steps = get_steps(
        record_run(create_machine("LD R0, NEW\nST R0, OLD\nOLD NOT R1, R1\nNEW HALT"))
    )
    assert [step["text"] for step in steps[:3]] == ["LD R0, NEW", "ST R0, OLD", "HALT"]
    assert [step["system"] for step in steps[:4]] == [False, False, False, True]


def test_a_window_that_starts_and_ends_inside_an_instruction_still_names_it():
    (step,) = get_steps(record_run(create_machine(HELLO), first=1, last=2))
    assert (step["address"], step["text"]) == (0x3000, "LEA R0, GREETING")


def test_an_interrupt_is_a_step_of_its_own():
    steps = get_steps(record_run(create_machine(INTERRUPT), b"."))
    assert [step["text"] for step in steps[1:4]] == ["STI R0, KBSR", "interrupt", "ADD R6, R6, #-2"]
