"""An extension's semantics, on every tier of the behavioural engine."""

from random import Random

import pytest

from lc3hw import Error, Machine, isa
from lc3hw.extensions import (
    DR,
    SR,
    SR1,
    Countdown,
    Device,
    Extension,
    Interrupt,
    Register,
    immediate,
)
from lc3hw.extensions.loader import resolve_extensions
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.model.state import State
from tests.sim.engines.jit.test_tiers import assert_engines_match
from tests.sim.engines.jit.tiers import Delayed, Eager, Native, Untranslated
from tests.sim.random_programs import create_program_state
from tests.sim.runtime.test_waiting import SlowConsole
from tests.sim.suite import assemble_program

sampler = Extension("sampler", requires=["timer"])


@sampler.device
class Accumulator(Device):
    """Below the book's device space, and one range of addresses."""

    addresses = {"SUM": 0x5008, "DELAY": 0x5009, "WINDOW": range(0x5010, 0x5018)}
    interrupt = Interrupt(2, 0x90)
    total = Register(32, initial=7)
    is_armed = Register(1)
    delay = Countdown()

    def is_requesting(self):
        return self.is_armed & self.delay.is_expired

    def read(self, address):
        self.is_armed = 0
        return (self.total >> 3) + address

    def write(self, address, word):
        self.total = self.total * 5 + word
        if address == 0x5009:
            self.is_armed = 1
            self.delay.start(word & 63)


@sampler.instruction("ROL", "1101 ... ... 00", DR, SR1, immediate(3, 0, signed=False))
def rotate_left(m, dr, sr1, count):
    m.set_result(dr, m.registers[sr1] << count | m.registers[sr1] >> 16 - count)
    m.get_device(Accumulator).total += m.cc


@sampler.instruction("FILL", "1101 ... ... 01", SR, SR1)
def fill(m, sr, base):
    for offset in range(4):
        m.store(m.registers[base] + offset, m.registers[sr] - offset)


@sampler.instruction("DIVJ", "1101 ... ... 10", DR, SR1)
def divide_or_skip(m, dr, sr1):
    if m.registers[sr1]:
        m.registers[dr] = m.load(m.registers[dr]) // m.registers[sr1]
    else:
        m.pc += 1


def create_state(seed, extensions):
    """A random program, in which some words are instructions or addresses of the extensions."""
    random, stock = Random(seed), create_program_state(seed, 2 + seed % 2)
    state = State(stock.edition, extensions=resolve_extensions(extensions))
    vars(state).update(vars(stock), architecture=state.architecture)
    for address in range(0x3000, 0x3090):
        if state.memory[address] and random.random() < 0.3:
            words = [0xD000 | random.getrandbits(12), 0xFE08, 0xFE0A, 0x5008, 0x5009, 0x5012]
            state.memory[address] = random.choices(words, [5, 1, 1, 1, 1, 1])[0]
    state.registers[:3] = 0xFE08, 0x5009, 1
    return state


@pytest.mark.parametrize("extensions", [[sampler], ["multiply", "timer"]], ids=["sampler", "stock"])
@pytest.mark.parametrize("seed", range(10))
def test_random_programs_agree_on_every_tier(seed, extensions):
    for kind in Untranslated, Eager, Delayed:
        assert_engines_match(Native(kind), create_state(seed, extensions), [700, 2000])
    assert_engines_match(Native(Eager), create_state(seed, extensions), [700], record=True)


ENGINES = {"python": Interpreter, "native": lambda: Native(Eager)}
every_tier = pytest.mark.parametrize("create_engine", ENGINES.values(), ids=list(ENGINES))


def run(body, create_engine, extensions, keys="", limit=100_000, **options):
    machine = Machine(assemble_program(body), extensions=extensions, **options)
    machine.engine = create_engine()
    return machine.run(keys, limit=limit)


@every_tier
def test_multiply(create_engine):
    body = "ADD R1, R1, #-7\nADD R2, R2, #6\n.FILL xD642\n.FILL xD8FD\nHALT"
    registers = run(body, create_engine, ["multiply"]).registers
    assert [isa.to_signed(registers[name]) for name in ("R3", "R4")] == [-42, 126]
    assert registers["PSR"] & 7 == isa.P


@every_tier
def test_an_encoding_that_is_not_declared_is_still_illegal(create_engine):
    assert "illegal opcode" in run("NOP\n.FILL xD030", create_engine, [sampler]).message


TIMER = "TMR .FILL xFE08\nTMI .FILL xFE0A\nON .FILL x4000\nKBSR .FILL xFE00"


@every_tier
def test_the_timer_is_ready_after_its_interval(create_engine):
    poll = "L ADD R1, R1, #1\nLDI R0, TMR\nBRzp L"
    body = f"ADD R0, R0, #3\nSTI R0, TMI\n{poll}\nLDI R2, TMR\nHALT\n{TIMER}"
    registers = run(body, create_engine, ["timer"]).registers
    assert (registers["R1"], registers["R2"]) == (1001, 0)


NESTED = f"""LEA R0, KEY\nSTI R0, V80\nLEA R0, TICK\nSTI R0, V81\nADD R0, R1, #1\nSTI R0, TMI
             LD R0, ON\nSTI R0, TMR\nSTI R0, KBSR\nIDLE BR IDLE
             KEY ADD R2, R2, #0\nBRz KEY\nHALT\nTICK LDI R0, TMR\nADD R2, R2, #1\nRTI
             V80 .FILL x180\nV81 .FILL x181\n{TIMER}"""


@every_tier
def test_the_timer_preempts_the_keyboards_handler(create_engine):
    result = run(NESTED, create_engine, ["timer"], "k")
    assert (result.stop, result.registers["PSR"] >> 8) == ("halt", isa.KEYBOARD_PRIORITY)


def test_an_interrupt_with_no_handler_names_its_device():
    body = f"ADD R0, R0, #1\nSTI R0, TMI\nLD R0, ON\nSTI R0, TMR\nL BR L\n{TIMER}"
    message = run(body, Interpreter, ["timer"]).message
    assert "timer interrupt with no handler" in message and "x0181" in message


def test_a_timeout_on_the_timer_is_not_waiting():
    body = f"ADD R0, R0, #15\nSTI R0, TMI\nL LDI R0, KBSR\nLDI R0, TMR\nBRzp L\nHALT\n{TIMER}"
    assert Machine(assemble_program(body), extensions=["timer"]).run(limit=10**6).stop == "halt"


def test_a_loop_that_ticks_until_a_key_comes_is_waiting():
    body = f"ADD R0, R0, #2\nSTI R0, TMI\nL LDI R0, TMR\nLDI R0, KBSR\nBRzp L\nHALT\n{TIMER}"
    assert Machine(assemble_program(body), extensions=["timer"]).run(limit=10**6).stop == "input"


def test_an_animation_keeps_running_for_a_person_who_watches_it():
    body = f"L STI R0, TMR\nLDI R1, KBSR\nBRzp L\nHALT\n{TIMER}"
    machine = Machine(assemble_program(body), extensions=["timer"])
    assert machine.run(console=SlowConsole(b"k", live=True), limit=5000).stop == "limit"


HEADER = "from lc3hw.extensions import *\nextension = Extension('mine')\n"
INSTRUCTION = "@extension.instruction('OP', '1101', DR)\ndef op(m, dr):\n"
DEVICE = "@extension.device\nclass Box(Device):\n    addresses = {'BOX': 0xFE20}\n"


@pytest.mark.parametrize(
    ("source", "line", "expected_text"),
    [
        ("x = = 1", 1, "SyntaxError"),
        ("import nothing_like_it", 1, "ModuleNotFoundError"),
        (f"{INSTRUCTION}    if m.registers[dr] == 77:\n        m.regs[0] = 1", 4, "regs"),
        (f"{INSTRUCTION}    m.counter = 1", 3, "counter"),
        (
            f"{INSTRUCTION}    while m.registers[dr]:\n        m.registers[dr] >>= 1",
            3,
            "too many paths",
        ),
        ("@extension.instruction('OP', '1101', DR)\ndef op(m): ...", 1, "arguments: m, DR"),
        ("extension.instruction('OP', '13')", 1, "`encoding` must be"),
        ("extension.instruction('OP', '1101 1', DR)", 1, "operand 1 (DR) overlaps"),
        (
            f"{DEVICE}    def write(self, address, word):\n        self.count = word",
            5,
            "not declared",
        ),
        (f"{DEVICE}    def read(self, address):\n        pass", 4, "must return a word"),
        (f"{DEVICE}    interrupt = Interrupt(8, 0x82)", 1, "`priority` must be from 1 to 7"),
        (f"{DEVICE}    value = Register(40)", 4, "`bits` must be from 1 to 32"),
    ],
)
def test_a_mistake_is_reported_at_its_own_line(source, line, expected_text, tmp_path):
    (path := tmp_path / "mine.py").write_text(HEADER + source)
    with pytest.raises(Error) as caught:
        Machine(assemble_program("HALT"), extensions=[path])
    assert (
        expected_text in caught.value.report() and f"mine.py:{line + 2}:" in caught.value.report()
    )


@pytest.mark.parametrize(
    ("source", "subject", "owner"),
    [
        (f"{INSTRUCTION}    pass", "an encoding of", "`multiply`"),
        ("extension.instruction('X', '1110')(lambda m: 0)", "an encoding of LEA", "the book's"),
        ("extension.alias('mul', 0)", "the mnemonic MUL", "`multiply`"),
        ("extension.alias('ADD', 0)", "the mnemonic ADD", "the book's"),
        ("extension.trap('X', 0x25, 'RET')", "the trap vector x25", "the book's"),
        (DEVICE.replace("0xFE20", "range(0xFE07, 0xFE09)"), "the address xFE08", "`timer`"),
        (DEVICE.replace("0xFE20", "0xFE02"), "the address xFE02", "the book's"),
        (f"{DEVICE}    interrupt = Interrupt(3, 0x81)", "the interrupt vector x81", "`timer`"),
    ],
)
def test_a_clash_names_both_owners(source, subject, owner, tmp_path):
    (path := tmp_path / "mine.py").write_text(HEADER + source)
    with pytest.raises(Error) as caught:
        resolve_extensions(["multiply", "timer", path])
    assert all(text in str(caught.value) for text in (subject, owner, "`mine`", "mine.py:"))


def test_an_instruction_of_the_book_can_be_replaced():
    extension = Extension("negate")
    extension.instruction("NEG", "1110", DR, SR1, replaces=True)(
        lambda m, dr, sr1: m.set_result(dr, -m.registers[sr1])
    )
    assert (
        run("ADD R1, R1, #5\n.FILL xE440\nHALT", Interpreter, [extension]).registers["R2"] == 0xFFFB
    )
    assert "LEA" not in resolve_extensions([extension]).instruction_set.specs_by_mnemonic


@pytest.mark.parametrize(
    ("source", "expected_text"),
    [("timmer", "did you mean `timer`"), ("absent.py", "cannot read"), (3, "`extensions` must be")],
)
def test_an_unknown_extension(source, expected_text):
    with pytest.raises(Error, match=expected_text):
        Machine(assemble_program("HALT"), extensions=[source])
