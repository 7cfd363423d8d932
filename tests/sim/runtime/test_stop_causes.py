"""A run that goes wrong names the real cause and its source line."""

import pytest

from lc3hw import Machine, assemble
from lc3hw.sim.runtime.interruption import describe_interruption
from tests.sim.suite import assemble_program

every_engine = pytest.mark.parametrize("engine", ["behavioural", "compiled", "amaranth"])


def assert_exception(result, expected_text, line):
    assert result.stop == "exception"
    assert expected_text in result.message and f"case.asm:{line + 1}:" in result.message


@every_engine
@pytest.mark.parametrize(
    ("body", "expected_text", "line"),
    [
        ("ADD R0, R0, #1", "missing HALT", 1),
        ("ADD R0, R0, #1\nL ADD R0, R0, #-1\nBRp L", "missing HALT", 3),
        ("JSR S\nHALT\nS NOT R0, R0", "missing HALT", 3),
        ('LEA R0, T\nPUTS\nT .STRINGZ "hi"', "a HALT is missing", 2),
        ("LD R0, N\nN .FILL #5\n.BLKW 3", "data in x3001 N was executed", 1),
        ("LD R4, K\nK .FILL #-49\nHALT", "data in x3001 K was executed", 1),
        ("BR K\nHALT\nK .FILL x8000", "data was executed", 3),
        ("LD R1, P\nJMP R1\nP .FILL xFE04", "a jump went to xFE04", 2),
        ("ADD R0, R0, #1\nRET", "RET went to x0000", 2),
        ("LD R1, P\nJMP R1\nP .FILL x5000", "a jump went to x5000", 2),
        ("LD R1, P\nSTR R1, R0, #5\nTRAP 5\nP .FILL x5000", "x0005, has been overwritten", 3),
        ("ADD R0, R0, #1\n.END\n.ORIG x4000\n.FILL 7", "missing HALT", 1),
    ],
)
def test_execution_that_leaves_the_code(body, expected_text, line, engine):
    result = Machine(assemble_program(body), engine=engine).run(limit=100)
    assert_exception(result, expected_text, line)


def test_an_interrupt_handler_that_was_not_loaded():
    machine = Machine(assemble_program("L BR L"))
    machine["x0180"], machine["xFE00"] = 0x1500, 0x4000
    assert "no keyboard interrupt handler was loaded at x1500" in machine.run("k", limit=9).message


def test_a_missing_halt_with_randomized_memory():
    result = Machine(assemble_program("ADD R0, R0, #1"), randomize=1).run(limit=100)
    assert_exception(result, "missing HALT", 1)


def test_a_jump_astray_after_translation():
    body = "L ADD R1, R1, #1\nBRnp L\nADD R2, R2, #8\nBRp L\nLD R1, P\nJSRR R1\nHALT\nP .FILL x5000"
    assert_exception(Machine(assemble_program(body)).run(limit=10**9), "a jump went to x5000", 6)


@pytest.mark.parametrize(
    "body",
    [
        "LD R0, H\nLD R1, P\nSTR R0, R1, #2\nJMP R1\nH .FILL xF025\nP .FILL x5000",
        "ADD R0, R0, #1\n.END\n.ORIG x3010\nHALT",
        "ADD R0, R0, #1\n.FILL 0\nHALT",
    ],
    ids=["code made at run time", "no-ops up to the next block", "harmless data"],
)
def test_execution_outside_the_assembled_code_that_is_meant(body):
    assert Machine(assemble_program(body)).run(limit=100).stop == "halt"


@pytest.mark.parametrize(
    ("body", "expected_text", "line"),
    [
        ("STR R0, R5, #-2\nHALT", "through R5", 1),
        ("ADD R1, R1, #1\nSTR R0, R1, #-3\nHALT", "through R1", 2),
        ("ADD R5, R5, #-1\nSTR R0, R5, #-1\nHALT", "through R5", 2),
        ("L ADD R4, R4, #-1\nSTR R0, R4, #0\nBR L", "through R4", 2),
        ("L STR R0, R2, #0\nADD R2, R2, #-1\nBR L", "through R2", 1),
    ],
)
def test_a_store_through_a_null_pointer_that_stops_the_clock(body, expected_text, line):
    assert_exception(Machine(assemble_program(body)).run(limit=100), expected_text, line)


@pytest.mark.parametrize(
    "body",
    [
        "LD R1, P\nSTR R0, R1, #0\nP .FILL xFFFE",
        "LD R1, P\nSTR R0, R1, #2\nP .FILL xFFFC",
        "ADD R1, R1, #-2\nSTR R0, R1, #0",
        "STI R0, P\nP .FILL xFFFE",
    ],
)
def test_a_deliberate_store_to_the_mcr_halts(body):
    assert Machine(assemble_program(body)).run(limit=100).stop == "halt"


@pytest.mark.parametrize(
    ("body", "expected_text"),
    [
        ("LDR R0, R1, #9\nHALT", "access to x0009"),
        ("STI R0, P\nHALT\nP .FILL xFE06", "access to xFE06"),
        ("LD R0, #-5\nHALT", "access to x2FFC"),
        ("LD R1, P\nJMP R1\nP .FILL x1234", "execution of x1234"),
    ],
)
def test_an_access_violation_names_the_address(body, expected_text):
    result = Machine(assemble_program(body), protect=True).run(limit=100)
    assert result.stop == "exception" and expected_text in result.message


LOADED = "JSR SUB\nTRAP x26\nHALT\nSUB RET\nMINE {}\n.END\n.ORIG x26\n.FILL MINE"
INSTALLED = "LEA R0, MINE\nSTI R0, V\nTRAP x26\nHALT\nMINE {}\nV .FILL x26"
WHOLE_SYSTEM = "OUT\nOUT\nHALT\n.END\n.ORIG x21\n.FILL MINE\n.END\n.ORIG x450\nMINE {}"


@every_engine
@pytest.mark.parametrize("template", [LOADED, INSTALLED, WHOLE_SYSTEM], ids=range(3))
@pytest.mark.parametrize(("routine", "edition"), [("RET", 2), ("RTI", 3)])
def test_a_trap_routine_of_the_other_edition(template, routine, edition, engine):
    image = assemble_program(template.format(f"ADD R1, R1, #1\nBRn MINE\n{routine}"))
    assert Machine(image, edition=edition, engine=engine).run(limit=100).stop == "halt"
    result = Machine(image, edition=5 - edition, engine=engine).run(limit=100)
    assert result.stop == "exception" and f"--edition {edition}" in result.message


def test_the_vector_that_was_taken_is_named_if_two_share_a_routine():
    body = "TRAP x27\nHALT\nTRAP x26\nMINE RET\n.END\n.ORIG x26\n.FILL MINE\n.FILL MINE"
    assert "TRAP x27" in Machine(assemble_program(body)).run(limit=100).message


def test_the_operating_system_runs_from_x0200():
    image = assemble_program("OUT\nHALT\n.END\n.ORIG x0290\n.BLKW x2970")
    machine = Machine(image)
    assert (machine["OS_GETC"], machine.run(limit=100).stop) == (machine[0x0200], "halt")


@pytest.mark.parametrize(
    "body",
    [
        "JSR MINE\nHALT\nTRAP x26\nMINE RET\n.END\n.ORIG x26\n.FILL MINE",
        LOADED.format("LDR R7, R6, #0\nADD R6, R6, #2\nRET"),
        LOADED.format("JSR SUB\nRTI"),
    ],
    ids=["only called with JSR", "pops its own frame", "calls a subroutine"],
)
def test_a_ret_that_is_right_in_the_3rd_edition(body):
    assert Machine(assemble_program(body)).run(limit=100).stop == "halt"


@pytest.mark.parametrize(
    ("body", "expected_text"),
    [
        ("JSR A\nHALT\nA JSR B\nRET\nB RET", "the call at x3002 overwrote R7"),
        (
            "L AND R0, R0, #0\nADD R1, R1, #1\nADD R0, R0, #0\nBRz L\nHALT",
            "x3000 to x3003 can never",
        ),
        ("GETC\nHALT", "x3000\n --> case.asm:2:1\n2 | GETC\n  = note: the program is waiting"),
    ],
)
def test_an_interruption_names_a_loop_that_cannot_end(body, expected_text):
    machine = Machine(assemble_program(body))
    machine.run(limit=1000)
    assert expected_text in describe_interruption(machine.state, machine.program)


def test_an_interruption_does_not_call_a_long_loop_endless():
    machine = Machine(assemble(".ORIG x3000\nL ADD R1, R1, #1\nBRnp L\nHALT\n.END"))
    machine.run(limit=1000)
    assert "note" not in describe_interruption(machine.state, machine.program)
