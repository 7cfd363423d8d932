"""Random moves, each checked against a list of every state that the run went through."""

import random

import pytest

from lc3hw import Machine, assemble
from lc3hw.sim.debugger import search, timeline
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.run_control import RunControl
from lc3hw.sim.engines import behavioural
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.model.engine import EVERY_STEP
from lc3hw.sim.model.trace_record import RECORD, iterate_steps
from lc3hw.sim.runtime.console import BufferedConsole
from lc3hw.sim.runtime.run_config import RunConfig
from tests.sim.engines.jit.tiers import Eager

SOURCE = """
        .ORIG x0180
        .FILL HANDLER
        .END
        .ORIG x3000
        LD R6, STACK
        LD R0, ENABLE
        STI R0, KBSR
        LD R5, ROUNDS
ROUND   AND R0, R5, #3
        JSR TREE
        LD R0, DOT
        OUT
        ST R5, LAST
        ADD R5, R5, #-1
        BRp ROUND
        HALT
TREE    ADD R6, R6, #-2
        STR R7, R6, #0
        ADD R0, R0, #-1
        BRn LEAVE
        STR R0, R6, #1
        JSR TREE
        LDR R0, R6, #1
        JSR TREE
LEAVE   LDR R7, R6, #0
        ADD R6, R6, #2
        RET
HANDLER ST R0, SAVED
        LDI R0, KBDR
        ST R0, KEY
        LD R0, SAVED
        RTI
STACK   .FILL xFE00
ENABLE  .FILL x4000
KBSR    .FILL xFE00
KBDR    .FILL xFE02
ROUNDS  .FILL 9
DOT     .FILL x2E
LAST    .FILL 0
KEY     .FILL 0
SAVED   .BLKW 1
        .END
"""
IMAGE = assemble(SOURCE, "tree.asm")
KEYS = b"abcdefghijklmnop"
CALL_OPCODES = (0b0100, 0b1111)


class Oracle:
    """Runs one step at a time, and keeps every state and call stack."""

    def __init__(self, edition):
        machine = Machine(IMAGE, edition=edition, key_delay=37)
        state, stack = machine.state, ()
        state.keys = KEYS
        self.states, self.steps, self.stacks = [state.copy()], [None], [stack]
        while state.memory[state.pc] != 0xF025:
            log = Interpreter().advance(state, 1, marks=EVERY_STEP, record=True).log
            (step,) = iterate_steps(log)
            if step.interrupt or step.word >> 12 in CALL_OPCODES:
                stack = (step.address, *stack)
            elif step.word in (0xC1C0, 0x8000):
                stack = stack[1:]
            self.states.append(state.copy())
            self.steps.append(step)
            self.stacks.append(stack)
        self.end = len(self.states) - 1
        self.visible = [
            i for i, state in enumerate(self.states) if not machine.program.in_system[state.pc]
        ]

    def find_earlier_step(self, index, count=1):
        earlier = [i for i in self.visible if i < index]
        return earlier[-count] if count <= len(earlier) else 0

    def find_later_step(self, index, count=1):
        later = [i for i in self.visible if i > index]
        return later[count - 1] if count <= len(later) else self.end

    def find_next(self, index, predicate):
        return next(filter(predicate, range(index + 1, self.end + 1)), self.end)

    def find_step_over(self, index):
        state, depth = self.states[index], len(self.stacks[index])
        if state.memory[state.pc] >> 12 not in CALL_OPCODES:
            return self.find_later_step(index)
        call = self.find_next(index, lambda i: self.steps[i].word >> 12 in CALL_OPCODES)
        return self.find_next(call, lambda i: len(self.stacks[i]) == depth)


def add_random_breakpoint(rng, table, oracle):
    """Return the breakpoint, and a predicate for the states that it stops at."""
    states, symbols = oracle.states, IMAGE.symbols
    kind = rng.randrange(7)
    if kind == 0:
        label = rng.choice(["ROUND", "LEAVE", "HANDLER"])
        return table.add_breakpoint(label), lambda i: states[i].pc == symbols[label]
    if kind == 1:
        return (
            table.add_breakpoint("LEAVE", "R0 < 0 && [R6+3] == 1"),
            lambda i: (
                states[i].pc == symbols["LEAVE"]
                and states[i].registers[0] >> 15
                and states[i].memory[states[i].registers[6] + 3] == 1
            ),
        )
    if kind == 2:
        address = symbols[rng.choice(["LAST", "KEY"])]
        return table.add_watchpoint(address), lambda i: address in dict(oracle.steps[i].stores)
    if kind == 3:  # only Python can read a device
        spec = table.add_breakpoint("ROUND", "[xFE02] > 'c'")
        return (
            spec,
            lambda i: (
                states[i].pc == symbols["ROUND"]
                and Interpreter().peek(states[i], 0xFE02) > ord("c")
            ),
        )
    if kind == 4:
        spec = table.add_watchpoint("LAST", "[LAST] & 1 || CC == N")
        return spec, lambda i: dict(oracle.steps[i].stores).get(symbols["LAST"], 0) & 1
    if kind == 5:
        return (
            table.add_watchpoint("R5", "!(R5 & 1)"),
            lambda i: (
                states[i].registers[5] != states[i - 1].registers[5]
                and not states[i].registers[5] & 1
            ),
        )
    spec = table.add_watchpoint("R5")
    return spec, lambda i: states[i].registers[5] != states[i - 1].registers[5]


def make_random_move(rng, debugger, oracle, index):
    """Return the index of the state that `debugger` must be in after the move."""
    move = rng.choice(["step", "back", "resume", "resume", "reverse", "out", "over"])
    count, depth = rng.choice([1, 1, 2, 7, 90]), len(oracle.stacks[index])
    debugger.breakpoints.delete_breakpoints()
    if move == "step":
        debugger.step_into(count)
        return oracle.find_later_step(index, count)
    if move == "back":
        debugger.step_back(count)
        return oracle.find_earlier_step(index, count)
    if move == "over":
        debugger.step_over(count := min(count, 20))
        for _ in range(count):
            index = oracle.find_step_over(index)
        return index
    if move == "out":
        if not depth:
            return index
        debugger.step_out()
        return oracle.find_next(index, lambda i: len(oracle.stacks[i]) < depth)
    spec, is_hit = add_random_breakpoint(rng, debugger.breakpoints, oracle)
    if move == "resume":
        debugger.resume(count := min(count, 3))
        for _ in range(count):
            index = oracle.find_next(index, is_hit)
        return index
    debugger.resume_backward()
    if spec.is_watchpoint:
        return oracle.find_earlier_step(max(filter(is_hit, range(1, index + 1)), default=0))
    return max(filter(is_hit, range(1, index)), default=0)


def states_equal(state, other):
    names = ("instructions", "pc", "psr", "registers", "memory", "last_key", "key_interrupts")
    return all(getattr(state, name) == getattr(other, name) for name in names)


@pytest.mark.parametrize(
    ("edition", "options", "move_count"),
    [
        (3, {}, 150),
        (2, {}, 150),
        pytest.param(3, {"native": True}, 300, marks=pytest.mark.slow),
        (2, {"translated": True}, 60),
        (3, {"strict": True}, 80),
        pytest.param(3, {"translated": True}, 400, marks=pytest.mark.slow),
        pytest.param(2, {"translated": True, "strict": True}, 90, marks=pytest.mark.slow),
        pytest.param(3, {"engine": "compiled"}, 300, marks=pytest.mark.slow),
    ],
)
def test_random_moves(edition, options, move_count, monkeypatch, tiers):
    options = {**options, "edition": edition, "key_delay": 37}
    tiers.warm_up_count = 0 if options.pop("native", False) else 10**18
    if options.pop("translated", False):
        monkeypatch.setattr(search, "LOGGED_START_LENGTH", 0)
        monkeypatch.setattr(search, "MAX_LOG_LENGTH", 2)
        monkeypatch.setattr(behavioural, "JitEngine", Eager)
    monkeypatch.setattr(timeline, "MIN_CHECKPOINT_GAP", 1)
    monkeypatch.setattr(timeline, "MAX_CHECKPOINT_COUNT", 12)
    monkeypatch.setattr(timeline, "CHECKPOINT_SECONDS", -1)  # after every slice, not by wall time
    monkeypatch.setattr(search, "MAX_LOGGED_GAP", 30)
    if move_count == 300:
        monkeypatch.setattr(search, "MAX_LOG_LENGTH", 4)
    rng = random.Random(edition + move_count)
    debugger = Debugger([IMAGE], RunConfig(options, input=KEYS))
    oracle, index = Oracle(edition), 0
    for number in range(move_count):
        index = make_random_move(rng, debugger, oracle, index)
        assert states_equal(debugger.machine.state, oracle.states[index]), number
        if number % 4 == 0:
            callers = debugger.get_call_stack()[1:]
            assert tuple(frame.address for frame in callers) == oracle.stacks[index]
    assert len(debugger._execution.timeline.checkpoints) <= 12


def test_long_wait_in_the_system_is_not_logged(monkeypatch):
    image = assemble(".ORIG x3000\nGETC\nHALT\n.END")
    debugger = Debugger([image], RunConfig({"key_delay": 20_000_000}, input=b"k"))
    machine = debugger.machine
    record_counts, advance = [], machine.engine.advance

    def count_records(*arguments, **options):
        result = advance(*arguments, **options)
        record_counts.append(len(result.log) // RECORD.size)
        return result

    monkeypatch.setattr(machine.engine, "advance", count_records)
    debugger.step_into()
    assert (machine["PC"], machine["R0"]) == (0x3001, ord("k"))
    debugger.step_back()
    assert machine.state.instructions == 0 and sum(record_counts) < 1_000_000


class InteractiveConsole(BufferedConsole):
    """Returns one key after each call of `type_key`."""

    live = True
    typed_count = 0

    def type_key(self):
        self.typed_count = 1

    def read(self, wait):
        count, self.typed_count = self.typed_count, 0
        key, self.keys = self.keys[:count], self.keys[count:]
        return key


def test_typed_keys_are_replayed_at_the_same_instructions():
    image = assemble(
        ".ORIG x3000\nPOLL ADD R1, R1, #1\nLDI R0, KBSR\nBRzp POLL\nLDI R0, KBDR\nOUT\n"
        "ADD R2, R2, R1\nADD R0, R0, #-10\nBRnp POLL\nHALT\n"
        "KBSR .FILL xFE00\nKBDR .FILL xFE02\n.END"
    )
    console = InteractiveConsole(b"ab\n")
    debugger = Debugger([image], control=RunControl(console, 10_000_000, on_wait=console.type_key))
    state = debugger.machine.state
    assert debugger.resume().kind == "halt"
    final_state = state.copy()
    debugger.resume_backward()
    assert state.instructions == 0
    console.keys = b"never read"
    assert debugger.resume().kind == "halt"
    assert states_equal(state, final_state)
    assert (console.output, console.keys) == (b"ab\nab\n", b"never read")

    debugger.resume_backward()
    debugger.assign_value("R3", "1")  # discards the later history, but not its keys
    assert debugger.resume().kind == "halt"
    assert (console.output, state.registers[3]) == (b"ab\n" * 3, 1)
