"""Runs random machines in lockstep, and records their coverage."""

from collections import Counter
from contextlib import ExitStack
from itertools import pairwise
from random import Random

from lc3hw import isa
from lc3hw.sim.engines.lockstep import LockstepEngine
from lc3hw.sim.engines.rtl.engine import HardwareEngine
from lc3hw.sim.model.trace_record import iterate_steps
from tests.sim.random_programs import (
    EDGES,
    create_blank_state,
    create_maze_state,
    create_noise_state,
    create_program_state,
    write_words,
)


def create_nested_interrupt_state(seed, edition, protect):
    """Return a state whose keyboard handler lowers its priority, so keys can interrupt it."""
    state = create_program_state(seed, edition, protect)
    state.key_interrupts, state.priority, state.keys = 1, 0, bytes(range(200))
    state.memory[isa.INTERRUPT_TABLE + isa.KEYBOARD_VECTOR] = 0x2100
    handler = [
        0xA00A,  # LDI R0, KBDR
        0x1DBE,  # ADD R6, R6, #-2
        0x5020,  # AND R0, R0, #0
        0x7181,  # STR R0, R6, #1: supervisor mode, priority 0
        0xE002,  # LEA R0, the ADD below
        0x7180,  # STR R0, R6, #0
        0x8000,  # RTI
        0x1261,  # ADD R1, R1, #1
        0x1261,
        0x1261,
        0x8000,  # RTI
        isa.KBDR,
    ]
    write_words(state, 0x2100, handler)
    return state


def create_boundary_state(seed, edition, protect):
    """Return random words at an end of user space, with a handler that resumes at the next."""
    random = Random(seed)
    state = create_blank_state(random, edition, protect)
    state.user, state.key_interrupts = 1, 0
    state.pc = start = random.choice([isa.USER_SPACE, isa.DEVICE_SPACE - 64])
    write_words(state, start, [random.getrandbits(16) for _ in range(64)])
    state.registers = random.choices([*EDGES, isa.DEVICE_SPACE], k=8)
    handler = [
        0x6180,  # LDR R0, R6, #0: the PC that was pushed
        0x1021,  # ADD R0, R0, #1
        0x2205,  # LD R1, the mask
        0x5001,  # AND R0, R0, R1
        0x2204,  # LD R1, the start
        0x1001,  # ADD R0, R0, R1
        0x7180,  # STR R0, R6, #0
        0x8000,  # RTI
        63,
        start,
    ]
    write_words(state, 0, [0x2100] * isa.SYSTEM_SPACE)
    write_words(state, 0x2100, handler)
    return state


STATE_FACTORIES = (
    create_program_state,
    create_noise_state,
    create_nested_interrupt_state,
    create_maze_state,
    create_boundary_state,
)
MAX_SLICE_COUNT = 10  #: some machines keep stopping their clock, or take nothing but interrupts


class Coverage:
    def __init__(self):
        self.arcs = set()
        self.events = Counter()

    def record_cycles(self, trace):
        self.arcs.update(zip(trace.columns["state"], trace.columns["next_state"], strict=True))

    def record_steps(self, log):
        for previous, step in pairwise(iterate_steps(log)):
            mode = "user" if isa.PSR_USER(previous.psr) else "supervisor"
            self.events[f"{'interrupt' if step.interrupt else 'instruction'} in {mode} mode"] += 1
            if step.interrupt and 0x2100 <= step.address < 0x2110:
                self.events["interrupt in the keyboard's handler"] += 1


def run_random_machines(
    edition, seeds, instructions, *, simulator="compiled", coverage=None, **options
):
    """Run each seed's machine for up to `instructions`, and return the total count."""
    hardware = HardwareEngine(edition, simulator, **options)
    lockstep, total = LockstepEngine(hardware), 0
    with ExitStack() as stack:
        if coverage:
            stack.enter_context(hardware.observing(["state", "next_state"], coverage.record_cycles))
        for seed in seeds:
            state = STATE_FACTORIES[seed % len(STATE_FACTORIES)](
                seed, edition, edition == 3 and seed % 2 == 1
            )
            for _ in range(MAX_SLICE_COUNT):
                result = lockstep.advance(state, instructions - state.instructions, record=True)
                if coverage:
                    coverage.record_steps(result.log)
                if state.instructions == instructions:
                    break
                state.running = 1
            total += state.instructions
    return total
