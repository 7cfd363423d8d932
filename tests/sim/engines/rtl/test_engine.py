"""`HardwareEngine`: cycle counts, slices, single cycles, observers and bad microcode."""

import gc
import re
from copy import copy
from dataclasses import replace
from pathlib import Path

import pytest

from lc3hw import Machine, isa
from lc3hw.errors import UsageError
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.word import Cond, Micro
from lc3hw.sim.engines.rtl import engine
from lc3hw.sim.engines.rtl.engine import SIMULATORS, HardwareEngine, StuckMicrocodeError
from lc3hw.sim.engines.rtl.testbench import KEY_QUEUE_DEPTH, OUTPUT_QUEUE_DEPTH
from lc3hw.sim.model.engine import BREAK, EVERY_STEP, WATCH
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import iterate_steps
from lc3hw.sim.model.variables import Variable
from tests.sim.suite import assemble_program

each_simulator = pytest.mark.parametrize("simulator", SIMULATORS)


def load_state(body, edition=3):
    return Machine(assemble_program(body), edition=edition).state


# One step from x3000: its word, changes to the state, and its cycles in the 2nd and the 3rd edition
# as a number plus so many memory accesses. Pointers lead to x0000, which is protected.
SUPERVISOR, PROTECT = {"user": 0}, {"protect": True}
KEY = {"keys": b"k", "key_interrupts": 1}
CYCLES = {
    "ADD": (0x1000, {}, (4, 1), (5, 1)),
    "AND": (0x5000, {}, (4, 1), (5, 1)),
    "NOT": (0x903F, {}, (4, 1), (5, 1)),
    "LEA": (0xE000, {}, (4, 1), (5, 1)),
    "JMP": (0xC000, {}, (4, 1), (5, 1)),
    "BR not taken": (0x0A00, {}, (4, 1), (5, 1)),
    "BR taken": (0x0400, {}, (5, 1), (6, 1)),
    "JSR": (0x4800, {}, (5, 1), (6, 1)),
    "JSRR": (0x4000, {}, (5, 1), (6, 1)),
    "LD": (0x2000, {}, (5, 2), (7, 2)),
    "LDR": (0x6000, {}, (5, 2), (7, 2)),
    "LDR of a device": (0x6000, {"registers": [isa.DSR] * 8}, (5, 2), (7, 2)),
    "ST": (0x3000, {}, (5, 2), (6, 2)),
    "STR": (0x7000, {}, (5, 2), (6, 2)),
    "STR to a device": (0x7000, {"registers": [isa.DDR] * 8}, (5, 2), (6, 2)),
    "LDI": (0xA000, {}, (6, 3), (9, 3)),
    "STI": (0xB000, {}, (6, 3), (8, 3)),
    "TRAP": (0xF025, {}, (5, 2), (12, 4)),
    "TRAP in supervisor mode": (0xF025, SUPERVISOR, (5, 2), (11, 4)),
    "RTI in supervisor mode": (0x8000, SUPERVISOR, (9, 3), (10, 3)),
    "RTI": (0x8000, {}, (11, 4), (12, 4)),
    "interrupt": (0, KEY, (8, 3), (8, 3)),
    "interrupt in supervisor mode": (0, KEY | SUPERVISOR, (7, 3), (7, 3)),
    "reserved opcode": (0xD000, {}, (10, 4), (11, 4)),
    "reserved opcode in supervisor mode": (0xD000, SUPERVISOR, (9, 4), (10, 4)),
    "denied fetch": (0, PROTECT | {"pc": 0x2000}, None, (9, 3)),
    "denied LDR": (0x6000, PROTECT, None, (13, 4)),
    "denied STR": (0x7000, PROTECT, None, (13, 4)),
    "denied LDI": (0xA000, PROTECT, None, (15, 5)),
    "denied STI": (0xB000, PROTECT, None, (15, 5)),
}


@pytest.mark.parametrize("latency", [1, 5])
@pytest.mark.parametrize("edition", [2, 3])
def test_cycle_counts_are_the_books(edition, latency):
    hardware, actual, expected = HardwareEngine(edition, memory_latency=latency), {}, {}
    for name, (word, changes, *counts) in CYCLES.items():
        if counts[edition - 2]:
            changes = dict(changes)
            state = State(edition, changes.pop("protect", False))
            for attribute, value in changes.items():
                setattr(state, attribute, copy(value))
            state.memory[0x3000] = word
            hardware.advance(state, 1, marks=EVERY_STEP)
            fixed, accesses = counts[edition - 2]
            actual[name], expected[name] = state.cycles, fixed + accesses * latency
    assert actual == expected


def test_the_documented_cycle_counts():
    page = (Path(__file__).parents[4] / "docs/hardware.md").read_text()
    documented = {}
    for names, *cells in re.findall(r"^\| (.*) \| ?(\S*) \| (\d+\+\d*N) \|$", page, re.M):
        terms = [cell and re.findall(r"(\d+)\+(\d*)N", cell)[0] for cell in cells]
        counts = [(int(item[0]), int(item[1] or 1)) if item else None for item in terms]
        documented |= dict.fromkeys(names.split(", "), counts)
    assert documented == {
        name: list(row[2:]) for name, row in CYCLES.items() if "device" not in name
    }


@each_simulator
def test_marks_end_a_slice(simulator):
    hardware, marks = HardwareEngine(3, simulator), bytearray(isa.MEMORY_WORDS)
    state = load_state("L ADD R0, R0, #1\nST R0, V\nADD R1, R1, #1\nBR L\nV .BLKW 1")
    marks[0x3000], marks[0x3004] = BREAK, WATCH
    ends = [(hardware.advance(state, 99, marks=marks).watched, state.pc) for _ in range(3)]
    assert ends == [(0x3004, 0x3002), (None, 0x3000), (0x3004, 0x3002)]


@each_simulator
@pytest.mark.parametrize("register", ["xFE00", "xFE02"])
def test_reads_of_the_keyboard_with_no_key_are_counted(simulator, register):
    state = load_state(f"L LDI R0, S\nBR L\nS .FILL {register}")
    hardware = HardwareEngine(3, simulator)
    while state.instructions < 7:
        hardware.advance(state, 7 - state.instructions)
    assert state.empty_polls == 4


def test_more_keys_and_output_than_the_queues_hold():
    keys = bytes(range(256)) * (2 * max(KEY_QUEUE_DEPTH, OUTPUT_QUEUE_DEPTH) // 256)
    echo = assemble_program("L LDI R0, K\nSTI R0, D\nBR L\nK .FILL xFE02\nD .FILL xFE06")
    assert Machine(echo, engine="compiled").run(keys, limit=3 * len(keys)).output == keys


@each_simulator
def test_advance_completes_a_step_started_by_cycle(simulator):
    hardware, state = (
        HardwareEngine(3, simulator),
        load_state("ST R0, V\nADD R1, R1, #2\nV .BLKW 1"),
    )
    state.registers[0] = 7
    cycles = [hardware.cycle(state) for _ in range(6)]
    assert [cycle["state"] for cycle in cycles] == [18, 33, 28, 30, 32, 3]
    assert (cycles[0]["BUS"], cycles[0]["GatePC"], cycles[5]["ADDER.out"]) == (0x3000, 1, 0x3002)
    assert (hardware.control_state, state.instructions, state.cycles) == (23, 0, 6)

    # Another engine uses the shared simulator in between.
    HardwareEngine(3, simulator).advance(load_state("L BR L"), 5)
    first, second = iterate_steps(hardware.advance(state, 2, record=True).log)
    assert (first.address, first.stores, second.registers[1]) == (0x3000, ((0x3002, 7),), 2)
    assert (hardware.mid_instruction, state.instructions, state.cycles) == (False, 2, 14)


@each_simulator
@pytest.mark.parametrize("method", ["another state", "abandon"])
def test_a_partial_step_can_be_discarded(simulator, method):
    hardware, state = HardwareEngine(3, simulator), load_state("ADD R0, R0, #1")
    before = state.copy()
    for _ in range(4):
        hardware.cycle(state)
    if method == "abandon":
        state.restore(before)
        hardware.discard_partial_step()
    else:
        state = before
    hardware.advance(state, 1)
    assert (state.registers[0], state.pc, state.cycles) == (1, 0x3001, 6)


@each_simulator
def test_observers_receive_only_their_windows(simulator):
    hardware, state = HardwareEngine(2, simulator), load_state("L ADD R0, R0, #1\nBR L", edition=2)
    early, late = [], []
    with hardware.observing(["state"], early.append, (3, 6)):
        with hardware.observing(["R0", "state"], late.append, (5, 5)):
            while state.instructions < 10:
                hardware.advance(state, 10 - state.instructions)
    assert early[0].first == 3
    assert [item for trace in early for item in trace.columns["state"]] == [32, 1, 18, 33]
    assert [(t.first, t.cycles, list(t.columns["R0"])) for t in late] == [(5, 1, [1])]


@pytest.mark.parametrize(
    "simulator, row, states",
    [
        ("amaranth", {1: Micro(cond=Cond.READY, j=1)}, "state 1"),
        ("compiled", {1: replace(MICROCODE[3][1], j=33)}, "states 1, 33, 28, 30, 32"),
    ],
)
def test_microcode_that_never_returns_to_fetch(simulator, row, states):
    hardware = HardwareEngine(3, simulator, microcode=MICROCODE[3] | row)
    state = load_state("NOT R1, R1\nADD R0, R0, #1")
    with pytest.raises(StuckMicrocodeError, match=f"at x3001, it still loops through {states}$"):
        hardware.advance(state, 5)
    assert state.instructions == 1


@each_simulator
def test_ctrl_c_leaves_the_state_unchanged(simulator):
    def interrupt(trace):
        raise KeyboardInterrupt

    hardware, state = HardwareEngine(3, simulator), load_state("L ADD R0, R0, #1\nBR L")
    with pytest.raises(KeyboardInterrupt), hardware.observing(["BUS"], interrupt, (9, 9)):
        while True:
            before = state.copy()
            hardware.advance(state, 5)
    assert state == before


@pytest.mark.parametrize(
    "invalid_call, expected_message",
    [
        (lambda: HardwareEngine(4), "`edition` must be 2 or 3, got 4"),
        (lambda: HardwareEngine(3, "icarus"), "must be 'amaranth' or 'compiled', got 'icarus'"),
        (lambda: HardwareEngine(memory_latency=0), "must be from 1 to 1,000, got 0"),
        (lambda: HardwareEngine(memory_latency=1001), "must be from 1 to 1,000, got 1001"),
        (lambda: HardwareEngine(2).advance(State(3), 1), "`state.edition` must be 2, got 3"),
        (lambda: HardwareEngine().observing(["BUSS"], print).__enter__(), "no signal named 'BUSS'"),
        (
            lambda: HardwareEngine().observing(["BUS"], print, (2, 1)).__enter__(),
            "`window` must be",
        ),
    ],
)
def test_invalid_arguments(invalid_call, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        invalid_call()


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
@pytest.mark.parametrize("variable", [Variable("timer", 16), Variable("cc", 4)])
def test_a_variable_without_a_register_is_an_error(variable, monkeypatch):
    architecture = State().architecture
    monkeypatch.setattr(architecture, "variables", (*architecture.variables, variable))
    monkeypatch.setattr(engine, "build_model", engine.build_model.__wrapped__)  # uncached
    with pytest.raises(LookupError, match=f"no {variable.bits}-bit register .* `{variable.name}`"):
        HardwareEngine()
    gc.collect()  # so that Amaranth warns of the unused test bench now, while that is expected


@each_simulator
def test_a_store_made_by_cycle_is_logged_by_advance(simulator):
    hardware, state = HardwareEngine(3, simulator), load_state("TRAP x25")
    while hardware.control_state != 55:  # the last state, after both pushes
        hardware.cycle(state)
        assert state.cycles < 20
    (step,) = iterate_steps(hardware.advance(state, 1, record=True).log)
    assert step.stores == ((0x2FFF, 0x8002), (0x2FFE, 0x3001))


@pytest.mark.parametrize("edition", [2, 3])
def test_no_other_address_is_decoded_as_a_device_register(edition):
    registers = {isa.KBSR, isa.KBDR, isa.DSR, isa.DDR, isa.MCR}
    registers |= {isa.PSR} if edition == 3 else set()
    addresses = {register ^ 1 << bit for register in registers for bit in range(16)}
    addresses |= set(range(isa.DEVICE_SPACE, isa.MEMORY_WORDS))
    hardware, start = HardwareEngine(edition, "compiled"), State(edition)
    start.memory[0x3000], start.memory[0x3001] = 0x7040, 0x6440  # STR R0, R1, #0; LDR R2, R1, #0
    start.queue_keys(b"k")
    for address in sorted(addresses - registers):
        state = start.copy()
        state.registers[:2] = 0x4321, address  # would stop the clock, or enable key interrupts
        expected = state.copy()
        hardware.advance(state, 2)
        expected.memory[address] = expected.registers[2] = 0x4321
        expected.pc, expected.cc, expected.instructions = 0x3002, isa.P, 2
        expected.key_due = expected.instructions  # an expired deadline is the current count
        expected.cycles = state.cycles
        assert state == expected, f"x{address:04X}"


def test_a_watchpoint_ignores_loads():
    hardware, marks = HardwareEngine(3, "compiled"), bytearray(isa.MEMORY_WORDS)
    state = load_state("LD R0, V\nADD R0, R0, #1\nST R0, V\nADD R0, R0, #1\nV .BLKW 1")
    marks[0x3004] = WATCH
    assert (hardware.advance(state, 9, marks=marks).watched, state.pc) == (0x3004, 0x3003)
    assert hardware.advance(state, 1, marks=marks).watched is None


def test_the_empty_poll_count_saturates():
    state = load_state("LDI R0, S\nS .FILL xFE00")
    state.empty_polls = 1 << 32
    HardwareEngine(3, "compiled").advance(state, 1)
    assert state.empty_polls == (1 << 32) - 1


def test_a_slice_ends_before_the_output_queue_overflows():
    flood = assemble_program("L STI R0, D\nADD R0, R0, #1\nBR L\nD .FILL xFE06")
    state, hardware = Machine(flood).state, HardwareEngine(3, "compiled")
    while state.instructions < (limit := 6 * OUTPUT_QUEUE_DEPTH):
        hardware.advance(state, limit - state.instructions)
    assert state.output == bytes(range(256)) * (2 * OUTPUT_QUEUE_DEPTH // 256)


def test_a_fork_has_no_observers():
    hardware, traces = HardwareEngine(3, "compiled"), []
    with hardware.observing(["state"], traces.append):
        hardware.fork().advance(State(), 1)
        assert traces == []
        hardware.advance(State(), 1)
    assert [trace.cycles for trace in traces] == [6]


def test_restore_discards_a_partial_step():
    hardware, state = HardwareEngine(3, "compiled"), load_state("ADD R0, R0, #1")
    snapshot = hardware.take_snapshot(state)
    for _ in range(3):
        hardware.cycle(state)
    hardware.restore(state, snapshot)
    hardware.advance(state, 1)
    assert (state.registers[0], state.pc, state.cycles) == (1, 0x3001, 6)
