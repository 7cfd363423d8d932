"""A program is waiting only if its whole state recurs without a key."""

import pytest

from lc3hw import Machine
from lc3hw.sim.runtime import idle_detection, pacing
from lc3hw.sim.runtime.console import BufferedConsole
from tests.sim.suite import assemble_program

DEVICES = "KBSR .FILL xFE00\nKBDR .FILL xFE02\nENABLE .FILL x4000\nN .FILL 0\nM .FILL 0"
ENABLE_INTERRUPTS = "LEA R0, ISR\nSTI R0, VECTOR\nLD R0, ENABLE\nSTI R0, KBSR"
HANDLER = "ISR LDI R0, KBDR\nOUT\nHALT\nVECTOR .FILL x180"
PRINT_KEY = "LDI R0, KBDR\nOUT\nHALT"

#: Each waits for one key, prints it and halts.
WAITS = {
    "GETC": "GETC\nOUT\nHALT",
    "after a computation": "LD R1, C\nL ADD R1, R1, #-1\nBRp L\nGETC\nOUT\nHALT\nC .FILL #300",
    "KBDR alone": "L LDI R0, KBDR\nBRz L\nOUT\nHALT",
    "16-bit seed": f"L ADD R1, R1, #1\nLDI R0, KBSR\nBRzp L\n{PRINT_KEY}",
    "seed in memory": f"L LD R0, N\nADD R0, R0, #1\nST R0, N\nLDI R0, KBSR\nBRzp L\n{PRINT_KEY}",
    "seed modulo a prime": "L ADD R1, R1, #-1\nBRp P\nLD R1, PRIME\nP LDI R0, KBSR\nBRzp L\n"
    f"{PRINT_KEY}\nPRIME .FILL #32749",
    "interrupt": f"{ENABLE_INTERRUPTS}\nL BR L\n{HANDLER}",
    "interrupt and a seed": f"{ENABLE_INTERRUPTS}\nL ADD R1, R1, #1\nBR L\n{HANDLER}",
    "interrupt and a delay": f"{ENABLE_INTERRUPTS}\nL LD R1, C\nD ADD R1, R1, #-1\nBRp D\nBR L\n"
    f"C .FILL #2000\n{HANDLER}",
}
LONG_LOOP = f"L ADD R1, R1, #1\n{'ADD R2, R1, #1\n' * 100}LDI R0, KBSR\nBRzp L\n{PRINT_KEY}"
#: Polls R2 * 65,536 times, then prints `t`.
TIMEOUT = """L LDI R0, KBSR\nBRn KEY\nADD R1, R1, #-1\nBRnp L\nADD R2, R2, #-1\nBRp L
             LD R0, T\nOUT\nKEY HALT\nT .FILL 't'"""
COUNTER_32 = f"L ADD R1, R1, #1\nBRnp P\nADD R2, R2, #1\nP LDI R0, KBSR\nBRzp L\n{PRINT_KEY}"
ENGINES = {
    "behavioural": {},
    "strict": {"strict": True},
    "compiled": {"engine": "compiled", "check": True},
    "amaranth": {"engine": "amaranth"},
}

every_wait = pytest.mark.parametrize("body", WAITS.values(), ids=list(WAITS))
every_engine = pytest.mark.parametrize("options", ENGINES.values(), ids=list(ENGINES))


def create_machine(body, **options):
    machine = Machine(assemble_program(f"{body}\n{DEVICES}"), **options)
    machine["R1"] = machine["R2"] = 0
    return machine


class SlowConsole(BufferedConsole):
    """Gives one key each time that the program blocks on it, and none before."""

    def __init__(self, keys, live=False):
        super().__init__(keys)
        self.live = live

    def read(self, wait):
        if not wait:
            return b""
        key, self.keys = self.keys[:1], self.keys[1:]
        self.ended = not key
        return key


def summarize(result):
    return result.stop, result.instructions, result.registers


@every_wait
@every_engine
def test_a_slow_pipe_gives_the_result_and_count_of_a_fast_one(body, options):
    expected = create_machine(body).run("k", limit=1000)
    console = SlowConsole(b"k")
    actual = create_machine(body, **options).run(console=console, limit=1000)
    assert (summarize(actual), console.output) == (summarize(expected), b"k")


@pytest.mark.parametrize("key_delay", [0, 40])
def test_a_slow_pipe_with_many_waits_between_outputs(key_delay):
    body = "L ADD R1, R1, #1\nLDI R0, KBSR\nBRzp L\nLDI R0, KBDR\nOUT\nBR L"
    expected = create_machine(body, key_delay=key_delay).run("abc", limit=1000)
    console = SlowConsole(b"abc")
    actual = create_machine(body, key_delay=key_delay).run(console=console, limit=1000)
    assert (summarize(actual), console.output) == (summarize(expected), b"abc")


@every_wait
@every_engine
def test_the_end_of_input_stops_every_engine_where_the_wait_begins(body, options):
    expected = create_machine(body).run(limit=10**8)
    assert expected.stop == "input" and expected.instructions < 1000
    assert summarize(create_machine(body, **options).run(limit=1000)) == summarize(expected)


def test_a_seed_counter_in_a_long_loop_is_waiting():
    result = create_machine(LONG_LOOP).run(limit=1000)
    assert result.stop == "input" and result.instructions < 200


@pytest.mark.parametrize("body", [WAITS["GETC"], WAITS["16-bit seed"]])
def test_input_in_two_runs_is_as_input_in_one(body):
    machine = create_machine(body)
    assert [machine.run(limit=1000).stop for _ in range(2)] == ["input", "input"]
    expected = create_machine(body).run("k", limit=1000)
    assert summarize(machine.run("k", limit=1000)) == summarize(expected)


def test_the_work_between_a_poll_and_the_wait_is_done():
    machine = create_machine("LDI R0, KBSR\nADD R1, R1, #7\nST R1, N\nGETC\nHALT")
    assert (machine.run(limit=1000).stop, machine["N"]) == ("input", 7)


@pytest.mark.parametrize(
    "console", [BufferedConsole(), SlowConsole(b"k"), SlowConsole(b"k", live=True)]
)
@pytest.mark.parametrize(("engine", "rounds"), [("behavioural", 200), ("compiled", 3)])
def test_a_timeout_runs_to_its_end(console, engine, rounds):
    machine = create_machine(TIMEOUT, engine=engine)
    machine["R2"] = rounds
    console.output.clear()
    assert (machine.run(console=console, limit=10**8).stop, console.output) == ("halt", b"t")


def test_counting_in_memory_with_interrupts_on_is_not_waiting():
    count = "L LD R1, N\nADD R1, R1, #1\nST R1, N\nBRz END\nAND R1, R1, #0\nBR L\nEND HALT"
    machine = create_machine(f"{ENABLE_INTERRUPTS}\n{count}\n{HANDLER}")
    assert machine.run(limit=10**6).stop == "halt"


@pytest.mark.parametrize(
    "body", ["LDI R0, KBSR\nL BR L", "L LDI R0, KBSR\nOUT\nBR L", COUNTER_32], ids=range(3)
)
def test_a_loop_that_is_not_waiting_reaches_the_limit(body):
    assert create_machine(body).run(limit=100_000).stop == "limit"


@pytest.mark.parametrize("engine", ["behavioural", "amaranth"])
def test_the_backstop_ends_a_run_whose_state_does_not_recur(engine, monkeypatch):
    monkeypatch.setattr(idle_detection, "BACKSTOP_INSTRUCTIONS", 5_000_000)
    result = create_machine(COUNTER_32, engine=engine).run(limit=10**8)
    assert result.stop == "input" and "billion" in result.message
    assert engine == "amaranth" or result.instructions >= 5_000_000


def test_the_backstop_spares_a_computation_that_polled_once(monkeypatch):
    monkeypatch.setattr(idle_detection, "BACKSTOP_INSTRUCTIONS", 1_000_000)
    machine = create_machine("LDI R0, KBSR\nL ADD R1, R1, #1\nBRnp L\nADD R2, R2, #1\nBR L")
    assert machine.run(limit=50_000_000).stop == "limit"


@pytest.mark.parametrize(
    ("length", "poll_count", "expected_sleep"),
    [(10**8, 10**7, 1.9), (10**8, 10, 0), (10**5, 10**4, 0)],
    ids=["polling", "computing", "slow engine"],
)
def test_only_fast_polling_is_slowed(length, poll_count, expected_sleep, monkeypatch):
    sleeps = []
    monkeypatch.setattr(pacing.time, "sleep", sleeps.append)
    pacing.Pacer(None).pace_slice(length, 0.1, poll_count)
    assert sum(sleeps) == pytest.approx(expected_sleep)


def test_a_key_from_a_terminal_arrives_inside_the_loop():
    body = f"{ENABLE_INTERRUPTS}\nADD R2, R2, #5\nL BR L\n{HANDLER}"
    result = create_machine(body).run(console=SlowConsole(b"k", live=True), limit=1000)
    assert (result.stop, result.registers["R2"]) == ("halt", 5)
