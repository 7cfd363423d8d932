"""The profile of a run on the hardware."""

from collections import Counter

import pytest

from lc3hw import Machine, assemble, isa
from lc3hw.errors import UsageError
from lc3hw.sim.engines.rtl import profiler
from lc3hw.sim.model.trace_record import iterate_steps
from tests.bench.run import EXAMPLES, HERE
from tests.sim.suite import CASES, assemble_program


def run_profile(source, limit=1000, keys=b"", **options):
    """Return calls, instructions and total instructions, by subroutine."""
    machine = Machine(assemble_program(source), engine="compiled", **options)
    rows = machine.run(keys, limit=limit, stats=True).stats.subroutines
    return {row.name: (row.calls, row.instructions, row.total_instructions) for row in rows}


def test_cycles_of_opcodes_and_nested_calls():
    source = "MAIN JSR A\nJSR B\nNOP\nA ADD R5, R7, #0\nJSR B\nJMP R5\nB NOT R0, R0\nRET"
    stats = Machine(assemble_program(source), engine="amaranth").run(limit=10, stats=True).stats
    assert stats.opcodes[:2] == [("JSR", 3, 21), ("JMP", 3, 18)]
    assert stats.subroutines == [
        ("B", 0x3006, 2, 4, 24, 4, 24),
        ("MAIN", 0x3000, 0, 3, 20, 10, 63),
        ("A", 0x3003, 1, 3, 19, 5, 31),
    ]


RECURSION = """MAIN LD R6, STACK\nADD R0, R0, #3\nJSR F\nNOP\nSTACK .FILL x4000
F ADD R0, R0, #-1\nBRz DONE\nADD R6, R6, #-1\nSTR R7, R6, #0\nJSR F\nLDR R7, R6, #0
ADD R6, R6, #1\nDONE RET"""


@pytest.mark.parametrize(
    "source, limit, expected",
    [
        (RECURSION, 23, {"MAIN": (0, 4, 23), "F": (3, 19, 19)}),
        (RECURSION, 9, {"MAIN": (0, 3, 9), "F": (2, 6, 6)}),
        # RET as a jump within the subroutine, as lcc compiles a loop
        (
            "M JSR F\nNOP\nF ADD R5, R7, #0\nLEA R7, L\nRET\nL ADD R7, R5, #0\nRET",
            7,
            {"M": (0, 2, 7), "F": (1, 5, 5)},
        ),
        # inline arguments
        (
            'M JSR F\n.STRINGZ "abc"\nNOP\nF ADD R7, R7, #4\nRET',
            4,
            {"M": (0, 2, 4), "F": (1, 2, 2)},
        ),
        ("M JSR F\nNOP\nNOP\nF ADD R7, R7, #1\nRET", 4, {"M": (0, 2, 4), "F": (1, 2, 2)}),
        # one jump out of two calls
        (
            "M JSR F\nNOP\nF ADD R5, R7, #0\nJSR G\nNOP\nG JMP R5",
            5,
            {"M": (0, 2, 5), "F": (1, 2, 3), "G": (1, 1, 1)},
        ),
        ("M LEA R7, L\nRET\nL NOP", 3, {"M": (0, 3, 3)}),
        ("LEA R1, #2\nJSRR R1\nNOP\nRET", 4, {"x3000": (0, 3, 4), "x3003": (1, 1, 1)}),
    ],
)
def test_calls_and_returns(source, limit, expected):
    assert run_profile(source, limit) == expected


def test_more_open_calls_than_frames():
    count = 5 * profiler.MAX_FRAME_COUNT
    assert run_profile("M NOP\nL JSR F\nJSR L\nF RET", 1 + 3 * count) == {
        "M": (0, 3, 1 + 3 * count),
        "L": (count, 2 * count - 2, 3 * count - 3),
        "F": (count, count, count),
    }


@pytest.mark.parametrize("edition", [2, 3])
def test_a_trap_routine_returns(edition):
    profile = run_profile("M OUT\nOUT\nNOP\nHALT", edition=edition)
    assert (profile["M"][:2], profile["OS_OUT"][0]) == ((0, 4), 2)


def test_an_interrupt_handler_has_the_cycles_of_its_entry():
    machine = Machine(EXAMPLES / "interrupt.asm", engine="compiled")
    stats = machine.run(b"abc", stats=True).stats
    handler, main = stats.subroutines
    assert ("interrupt", 3, 33) in stats.opcodes
    assert (handler.name, handler.calls, main.instructions, main.cycles) == ("HANDLER", 3, 3, 29)


def test_an_exception_is_a_call_of_its_handler():
    image = assemble(
        ".ORIG x3000\nM .FILL xD000\nNOP\nNOP\n.END\n.ORIG x0101\n.FILL H\n.END\n"
        ".ORIG x1000\nH LDR R0, R6, #0\nADD R0, R0, #1\nSTR R0, R6, #0\nRTI\n.END"
    )
    rows = Machine(image, engine="compiled").run(limit=7, stats=True).stats.subroutines
    assert {row.name: (row.calls, row.instructions) for row in rows} == {"M": (0, 3), "H": (1, 4)}


def test_a_denied_fetch_is_not_a_branch():
    machine = Machine(assemble_program("JMP R0"), engine="compiled", protect=True)
    assert machine.run(limit=2, stats=True).stats.opcodes == [
        ("denied fetch", 1, 12),
        ("JMP", 1, 6),
    ]


@pytest.mark.parametrize("case", CASES[::3], ids=str)
def test_the_rows_add_up_to_the_run(case):
    result = case.create_machine(engine="compiled").run(case.keys, limit=case.limit, stats=True)
    opcodes, subroutines = result.stats
    assert sum(row.steps for row in opcodes if row.name != "interrupt") == result.instructions
    assert sum(row.instructions for row in subroutines) == result.instructions
    assert sum(row.cycles for row in opcodes) == result.cycles
    assert sum(row.cycles for row in subroutines) == result.cycles


def test_a_long_run_agrees_with_its_log():
    counts = Counter()

    def count_opcodes(result):
        counts.update(isa.Opcode(step.word >> 12).name for step in iterate_steps(result.log))

    path = HERE / "programs/fib.asm"
    Machine(path).run(limit=250_000, record=True, listeners=[count_opcodes])
    stats = Machine(path, engine="compiled").run(limit=250_000, stats=True).stats
    assert {row.name: row.steps for row in stats.opcodes} == counts
    assert sum(row.calls for row in stats.subroutines) == counts["JSR"] + counts["TRAP"]


def test_engines_and_modes_agree(tmp_path):
    def get_stats(engine, check=False, **options):
        machine = Machine(EXAMPLES / "hello.asm", engine=engine, check=check)
        return machine.run(stats=True, **options).stats

    expected = get_stats("amaranth")
    assert get_stats("compiled") == get_stats("compiled", check=True) == expected
    assert get_stats("amaranth", vcd=tmp_path / "run.vcd", cycles=(5, 100)) == expected


def test_stats_are_of_one_run():
    machine = Machine(assemble_program("NOP\nL ADD R0, R0, #1\nBR L"), engine="amaranth")
    assert machine.run(limit=1).stats is None
    assert machine.run(limit=0, stats=True).stats == ([], [])
    assert machine.run(limit=1, stats=True).stats.subroutines == [("L", 0x3001, 0, 1, 6, 1, 6)]


def test_stats_need_hardware():
    with pytest.raises(UsageError, match="`stats` needs a hardware engine"):
        Machine(assemble_program("HALT")).run(stats=True)
