from pathlib import Path

import pytest

from lc3hw import Machine, assemble
from lc3hw.sim.runtime.machine_config import FINDINGS
from lc3hw.toolchain.objects.image import Block, Image
from tests.sim.suite import CASES, assemble_program

EXAMPLES = sorted((Path(__file__).parents[4] / "examples").glob("*.asm"))
TEST = "BRz DONE; DONE HALT"


def run(body, keys="", **options):
    machine = Machine(assemble_program(body.replace("; ", "\n")), strict=True, **options)
    return machine.run(keys, limit=5000)


# The program, the finding, and the lines that it quotes in order. Line 1 is the .ORIG.
VIOLATIONS = [
    (f"ADD R1, R2, #1; ADD R1, R1, #1; {TEST}", "this branch depends on R2", [4, 2]),
    (TEST, "this branch depends on condition codes", [2]),
    (f"LD R1, A; ADD R1, R1, #1; {TEST}; A .BLKW 1", "depends on M[x3004] (A)", [4, 2, 6]),
    (f"LDI R1, P; {TEST}; P .FILL x4000", "depends on M[x4000], which", [3, 2]),
    (f"ST R3, A; LD R1, A; {TEST}; A .FILL 0", "this branch depends on R3", [4]),
    (f"AND R1, R1, #1; {TEST}", "this branch depends on R1", [3, 2]),
    ("LDR R0, R1, #0; HALT", "the address of this load depends on R1", [2]),
    ("ADD R6, R6, #-1; STR R0, R6, #0; HALT", "the address of this store depends on R6", [3, 2]),
    ("STI R0, P; HALT; P .BLKW 1", "this store depends on M[x3002] (P)", [2, 4]),
    ("JSRR R4", "this jump depends on R4", [2]),
    ("RET", "this jump depends on R7", [2]),
    ("ADD R0, R0, #10; OUT; HALT", "the output depends on R0", [3, 2]),
    ("LEA R0, S; PUTS; HALT; S .FILL x41; .BLKW 1", "output depends on M[x3004] (S+1)", [3, 6]),
    ("STI R2, P; HALT; P .FILL xFE00", "this device setting depends on R2", [2]),
    ("AND R0, R0, #0; A .FILL 5; HALT", "executing data", [3, 2]),
    ("LEA R0, A; ST R0, A; A .BLKW 1; HALT", "executing data", [4, 3]),
    ("AND R0, R0, #0", "executing memory that holds no code at x3001", [2]),
    ("LEA R0, A; ST R0, A; A HALT", "storing over the instruction in x3002", [3, 4]),
    ("JSR F; HALT; F JSR G; RET; G RET", "returning through a clobbered R7", [5, 4]),
    ("JSR F; HALT; F AND R7, R7, #0; RET", "a clobbered R7, to x0000", [5, 4]),
    (
        "AND R0, R0, #0; JSR F; HALT; F ST R7, S; ADD R0, R0, #-1; ADD R1, R0, #1; BRn E; JSR F; "
        "E LD R7, S; RET; S .BLKW 1",
        "returning through a clobbered R7",
        [11, 9],
    ),
]


@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize(("body", "expected_message", "lines"), VIOLATIONS)
def test_violation(body, expected_message, lines, edition):
    result = run(body, edition=edition)
    assert result.stop == "exception"
    assert expected_message in result.message.splitlines()[0]
    quoted = [line.split(":")[1] for line in result.message.splitlines() if "-->" in line]
    assert list(map(int, quoted)) == lines


CORRECT_PROGRAMS = [
    "ST R1, A; LD R1, A; HALT; A .BLKW 1",
    f"AND R1, R1, #0; {TEST}",
    f"AND R1, R1, #0; AND R2, R2, R1; {TEST}",
    f"NOT R1, R2; AND R1, R1, R2; {TEST}",
    f"NOT R1, R2; ADD R1, R1, #1; ADD R1, R1, R2; {TEST}",
    "ADD R1, R1, R1; " * 16 + TEST,
    f"AND R1, R1, #7; ADD R1, R1, #8; {TEST}",
    "AND R1, R1, #7; BRn DONE; DONE HALT",
    "BR DONE; DONE HALT",
    "ADD R1, R1, #1; GETC; NOP; BR DONE; DONE HALT",
    'LEA R0, S; PUTS; LEA R0, S; PUTSP; IN; OUT; HALT; S .STRINGZ "a"',
    "JSR F; JSR F; HALT; F ST R7, S; JSR G; LD R7, S; RET; G RET; S .BLKW 1",
    "JSR F; .FILL 3; HALT; F LDR R0, R7, #0; ADD R7, R7, #1; RET",
    "LEA R7, BACK; BR F; BACK HALT; F RET",
    "JSR F; HALT; F ADD R5, R7, #0; JSR G; ADD R7, R5, #0; RET; G RET",
    "LD R0, I; ST R0, B; JSR B; HALT; I RET; B .BLKW 1",
]


@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize("body", CORRECT_PROGRAMS)
def test_no_false_alarm(body, edition):
    result = run(body, "k", edition=edition)
    assert result.stop == "halt", result.message


def test_a_trap_clobbers_r7_in_the_second_edition_only():
    body = "JSR F; HALT; F GETC; RET"
    assert run(body, "k").stop == "halt"
    assert "clobbered R7" in run(body, "k", edition=2).message


def test_a_finding_leaves_the_instruction_undone():
    result = run("AND R7, R7, #0; JSRR R4")
    assert (result.instructions, result.registers["PC"], result.registers["R7"]) == (1, 0x3001, 0)


def test_presets_count_as_written():
    machine = Machine(
        assemble_program("LD R1, A\nADD R1, R1, R2\nBRz D\nD HALT\nA .BLKW 1"), strict=True
    )
    machine["A"] = machine["R2"] = 0
    assert machine.run(limit=100).stop == "halt"


def test_uninitialized_origins_after_a_halt():
    machine = Machine(
        assemble_program("ADD R0, R3, #1\nAND R1, R1, #0\nST R0, A\nHALT\nA .FILL 0"), strict=True
    )
    machine.run(limit=100)
    origins = [
        machine.strict.find_uninitialized_origin(location)
        for location in ("R0", "R1", "R6", 0x3004, 0x3000, 0x4000)
    ]
    assert origins == ["R3", None, "R6", "R3", None, "M[x4000]"]


def test_a_bare_object_file_learns_its_code_by_running_it():
    def strip_kinds(body):
        words = assemble_program(body).blocks[0].words
        image = Image("a.obj", [Block(0x3000, words, bytes(len(words)))])
        return Machine(image, strict=True).run(limit=100)

    assert strip_kinds("LD R0, A\nBRz D\nD ST R0, A\nHALT\nA .BLKW 1").stop == "halt"
    assert "storing over the instruction" in strip_kinds("A LEA R0, A\nST R0, A\nHALT").message


@pytest.mark.parametrize("case", CASES, ids=str)
def test_it_is_the_same_machine_up_to_any_finding(case):
    strict, plain = case.create_machine(strict=True), case.create_machine()
    actual = strict.run(case.keys, limit=min(case.limit, 1500))
    expected = plain.run(case.keys, limit=actual.instructions)
    assert (actual.output, actual.registers) == (expected.output, expected.registers)
    assert strict.state.memory == plain.state.memory


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_are_clean(path):
    machine = Machine(assemble(path.read_text(), path.name), strict=True)
    result = machine.run("5 3 + .\nq\n", limit=30_000)
    assert result.stop != "exception", result.message


NULL = "AND R1, R1, #0"
PROGRAM_BY_FINDING = {
    "uninitialized-register": f"ADD R1, R2, #1; {TEST}",
    "uninitialized-memory": f"LD R1, A; {TEST}; A .BLKW 1",
    "null-pointer": f"{NULL}; LDR R2, R1, #1; HALT",
    "executed-data": "AND R0, R0, #0; .FILL 5; HALT",
    "overwritten-code": "A LEA R0, A; ST R0, A; HALT",
    "clobbered-link": "JSR F; HALT; F LEA R7, D; RET; D .FILL xF025",
}


@pytest.mark.parametrize("finding", FINDINGS)
def test_each_kind_of_finding_can_be_allowed_on_its_own(finding):
    body, others = PROGRAM_BY_FINDING[finding], [name for name in FINDINGS if name != finding]
    result = run(body, allow=others)
    assert result.stop == "exception"
    assert f"--allow {finding}" in result.message
    assert f"--allow {finding}" not in run(body, allow=[finding]).message


@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize(
    ("body", "cause", "help_text"),
    [
        (f"{NULL}; LDR R2, R1, #1; HALT", "loading from x0001", "the pointer is null"),
        (f"{NULL}; STR R1, R1, #0; HALT", "storing to x0000", "the pointer is null"),
        ("LDI R1, P; HALT; P .FILL 0", "loading from x0000", "the pointer is null"),
        ("STI R1, P; HALT; P .FILL x2000", "storing to x2000", "from x3000 up"),
        ('LD R0, S; PUTS; HALT; S .STRINGZ "Hi"', "string at x0048", "LEA, not LD"),
        ('LD R0, S; PUTSP; HALT; S .STRINGZ "Hi"', "string at x0048", "LEA, not LD"),
        ("LD R6, P; STR R6, R6, #-1; HALT; P .FILL x3000", "storing to x2FFF", "load R6 with"),
    ],
)
def test_a_null_pointer_is_found(body, cause, help_text, edition):
    result = run(body, edition=edition)
    assert result.stop == "exception"
    assert cause in result.message.splitlines()[0] and help_text in result.message


@pytest.mark.parametrize(
    "body",
    [
        "LDI R0, V; LEA R1, H; STI R1, V; STI R0, V; HALT; H RTI; V .FILL x180",
        "LEA R1, H; STI R1, V; TRAP x30; HALT; H RTI; V .FILL x30",
        "LDI R1, P; HALT; P .FILL x2000; .END; .ORIG x2000; .FILL 7",
    ],
)
def test_deliberate_use_of_system_memory_is_no_finding(body):
    assert (result := run(body)).stop == "halt", result.message


def test_data_that_was_never_loaded_gets_its_own_help():
    body = f"LDI R1, P; {TEST}; P .FILL x4000"
    assert "give the file that holds it too, or use --set x4000=VALUE" in run(body).message
    assert "--set" not in run(f"LD R1, A; {TEST}; A .BLKW 1").message


def test_a_return_address_is_fresh_in_a_reused_stack_slot():
    leaf, save = "G RET", "F ST R7, S; JSR G; LD R7, S; RET"
    body = "AND R1, R1, #0; L JSR F; JSR G; ADD R1, R1, #1; ADD R2, R1, #-3; BRn L; HALT"
    assert run(f"{body}; {save}; {leaf}; S .BLKW 1").stop == "halt"
