"""An extension's hardware, against its semantics."""

from pathlib import Path
from random import Random

import pytest

from lc3hw import Machine, assemble, isa
from lc3hw.extensions.loader import resolve_extensions
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.transfers import get_successor_states
from lc3hw.sim.engines.lockstep import LockstepEngine
from lc3hw.sim.engines.rtl.engine import HardwareEngine
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import iterate_steps
from tests.sim.engines.custom_extensions import ALARMS, muxes, window
from tests.sim.random_programs import create_program_state

EXAMPLES = Path(__file__).parents[3] / "examples" / "extensions"
EXTENSION_SETS = {
    "multiply and timer": ["multiply", "timer"],
    "stack and leds": [EXAMPLES / "stack.py", EXAMPLES / "leds.py"],
    "shift and random": [EXAMPLES / "shift.py", "random"],
    "muxes": [muxes],
    "devices": [*ALARMS, window],
}


def create_random_state(seed, edition, extensions):
    """Return a random program that often uses opcode 1101 and the added devices."""
    random, stock = Random(seed), create_program_state(seed, edition, protect=seed % 4 == 0)
    state = State(edition, stock.protect and edition == 3, extensions=extensions)
    vars(state).update(vars(stock), architecture=state.architecture)
    address_map = state.architecture.address_map
    addresses = [random.choice(item) for item, device in address_map if not device.is_stock]
    for address in range(0x3000, 0x3080):
        if extensions.instructions and random.random() < 0.2:
            state.memory[address] = 0xD000 | random.getrandbits(12)
        elif addresses and random.random() < 0.1:  # LDI or STI, a branch over the pointer, and it
            state.memory[address] = random.choice([0xA001, 0xB001]) | random.getrandbits(3) << 9
            state.memory[address + 1] = 0x0E01
            state.memory[address + 2] = random.choice(addresses)
    return state


def run_random_programs(name, edition, simulator, seeds, instruction_count):
    """Return the hardware, the control states that it visited, and the steps that it ran."""
    extensions = resolve_extensions(EXTENSION_SETS[name])
    hardware = HardwareEngine(edition, simulator, memory_latency=edition - 1, extensions=extensions)
    engine, visited, steps = LockstepEngine(hardware), set(), []
    with hardware.observing(["state"], lambda trace: visited.update(trace.columns["state"])):
        for seed in seeds:
            state = create_random_state(seed, edition, extensions)
            for _ in range(3):
                steps += iterate_steps(engine.advance(state, instruction_count, record=True).log)
    return hardware, visited, steps


@pytest.mark.parametrize("edition", [pytest.param(2, marks=pytest.mark.slow), 3])
@pytest.mark.parametrize("name", EXTENSION_SETS)
def test_random_programs_pass_the_lockstep_check(name, edition):
    hardware, visited, steps = run_random_programs(name, edition, "compiled", range(40), 60)
    for state, row in hardware.microcode.items():
        if row != MICROCODE[edition].get(state):
            assert {state, *get_successor_states(row)} <= visited
    stored_addresses = {address for step in steps for address, _ in step.stores}
    assert not hardware.extensions.devices or (
        stored_addresses & hardware.extensions.visible_addresses
    )


@pytest.mark.parametrize("name", EXTENSION_SETS)
def test_random_programs_pass_on_amaranths_simulator(name):
    _, _, steps = run_random_programs(name, 3, "amaranth", range(1, 4), 20)
    assert len(steps) > 100


COMPETING_SOURCES = """
        .ORIG x3000
        LD  R0, MASK
        STI R0, LOW         ; the priority is 7, so all four requests wait
        STI R0, HIGH
        STI R0, MIDDLE
        STI R0, KBSR
        LEA R5, LOG
        AND R0, R0, #0
        STR R0, R6, #1
        LEA R0, DONE
        STR R0, R6, #0
        RTI                 ; to priority 0
DONE    HALT
MASK    .FILL x4000
KBSR    .FILL xFE00
KBDR    .FILL xFE02
LOW     .FILL x5001
HIGH    .FILL xFE01
MIDDLE  .FILL x5002
LOG     .BLKW 5
ON_LOW  LDI R0, LOW
        LD  R0, TWO
        BR  APPEND
ON_KEY  LDI R0, KBDR
        BR  APPEND
ON_MID  LDI R0, MIDDLE
        ADD R0, R0, #4
        BR  APPEND
ON_HIGH LDI R0, HIGH
        ADD R0, R0, #6
APPEND  STR R0, R5, #0
        ADD R5, R5, #1
        RTI
TWO     .FILL 2
        .END
"""


@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize("engine", ["amaranth", "compiled"])
def test_competing_requests_are_taken_in_order_of_priority(engine, edition):
    image = assemble(COMPETING_SOURCES)
    machine = Machine(image, edition=edition, engine=engine, extensions=ALARMS, check=True)
    machine["PSR"], machine["R6"] = 0x0702, 0x2F00
    handlers = {0x92: "ON_LOW", 0x80: "ON_KEY", 0x95: "ON_MID", 0x97: "ON_HIGH"}
    for vector, label in handlers.items():
        machine[isa.INTERRUPT_TABLE + vector] = label
    assert machine.run(b"\4", limit=500).stop == "halt"
    assert machine.read("LOG", 5) == [7, 5, 4, 2, 0]


@pytest.mark.parametrize("engine", ["amaranth", "compiled"])
def test_a_device_below_xfe00_hides_only_its_own_addresses(engine):
    source = """.ORIG x3000
        LD R1, BASE
        LDR R2, R1, #0
        STR R1, R1, #-1
        STR R1, R1, #16
        STR R1, R1, #15
        LDR R3, R1, #15
        HALT
        BASE .FILL x5008
        .END"""
    machine = Machine(assemble(source), engine=engine, extensions=[window], check=True)
    registers = machine.run(limit=100).registers
    assert (registers["R2"], registers["R3"]) == (0x5008 ^ 0x1234, 0x5017 ^ 0x5008)
    assert list(machine.state.memory[0x5007:0x5019]) == [0x5008, *[0] * 16, 0x5008]
