import os
import random
import shlex

import pytest
from click.testing import CliRunner

from lc3hw import Error
from lc3hw.cli import main
from lc3hw.sim.engines.jit.engine import JitEngine
from lc3hw.sim.grading import output_checks, resident_machine
from lc3hw.sim.grading.grader import grade
from tests.sim.grading.helpers import SUM, create_spec, grade_case, grade_problems, write_source

pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def print_text(text):
    return f'LEA R0, S; PUTS; HALT; S .STRINGZ "{text}"'


TOTAL = print_text("Total: 42!\\n")
IGNORE_ALL = "ignore = ['case', 'whitespace', 'punctuation']"
LIST = "HALT; HEAD .FILL NODE; NODE .FILL 0; .FILL 7; TABLE .BLKW 3"
SQUARE = "ST R0, T; HALT; T .BLKW 2"
TRAP3 = ".FILL R; .END; .ORIG x1000; R ADD R0, R0, #1; RTI"
TRAP2 = TRAP3.replace("RTI", "RET")
CASES = [
    (TOTAL, r"output_matches = ['\d+!', '^Total']", ""),
    (TOTAL, r"output_matches = '\d{3}'", r'expected it to match /\d{3}/, got "Total: 42!\n"'),
    (TOTAL, "output_lacks = ['43', 'total']", ""),
    (TOTAL, "output_lacks = '42'", 'expected it not to contain "42", got "Total: 42!'),
    (TOTAL, "output_lacks = 'total'; ignore = 'case'", "output (ignoring case): expected it not"),
    (TOTAL, "output = 'total42'; ignore = ['case', 'whitespace', 'punctuation']", ""),
    (TOTAL, "output = 'total: 42!'; ignore = 'whitespace'", 'expected "total: 42!", got "Total'),
    (TOTAL, "output = 'Total 42'; ignore = 'whitespace'", "ignoring whitespace"),
    (TOTAL, "output_contains = 'Total = 42'; ignore = ['whitespace', 'punctuation']", ""),
    (
        TOTAL,
        r"output_matches = 'TOTAL\s+[=-] (?:\d){1,2}\.$'; " + IGNORE_ALL,
        "",
    ),
    (TOTAL, r"output_matches = 'Total = \d{3}'; ignore = ['whitespace', 'punctuation']", "match"),
    ("ADD R0, R0, #-1; HALT", "expect = {CC = 'n'}", ""),
    ("ADD R0, R0, #-1; HALT", "expect = {cc = 'P'}", "CC: expected P, got N"),
    ("ADD R0, R0, #-1; HALT", "expect = {CC = 'N'}; edition = 2", ""),
    ("BRn L; ADD R0, R0, #1; L HALT", "set = {CC = 'N'}; preserve = 'R0'; strict = true", ""),
    ("ADD R0, R0, #1; HALT", "preserve = 'CC'", "CC was not preserved: expected Z, got P"),
    ("HALT; CC .FILL 5", "expect = {CC = 5, '$CC' = 'Z'}", ""),
    (LIST, "expect = {'[HEAD]' = 0, '[HEAD]+1' = 7, 'TABLE-1' = 7}", ""),
    (LIST, "expect = {'[HEAD] + 1' = 8}", "[HEAD]+1 (from x3003): expected 8 (x0008), got 7"),
    (LIST, "set = {HEAD = ['x4000'], '[HEAD]+1' = 'a'}; expect = {x4001 = 'a'}", ""),
    (LIST, "set = {R1 = 'NODE'}; expect = {'[R1]' = 0, '[R1+1]' = 7, 'R1+1' = 7}", ""),
    (LIST, "expect = {'[TAIL]+1' = 0}", "`TAIL` is neither a number nor a label"),
    ("LEA R0, A; ST R0, P; HALT; P .FILL 0; A .FILL 9", "expect = {'[P]' = 9}", ""),
    (LIST, "set = {'TABLE:3' = 5}; expect = {'TABLE:3' = [5, 5, 5]}", ""),
    (LIST, "set = {'TABLE:2' = 'ab'}; expect = {'TABLE:3' = 'ab'}", ""),
    (SQUARE, "set = {R0 = 1}; preserve = 'T-1:3'", "T-1+1 was not preserved: expected 0"),
    (SQUARE, "read_only = 'T+1:5'", ""),
    (SQUARE, "read_only = 'T:2'", "T:2 is read-only, but x3002 is written at x3000 (p.asm:2)"),
    ("ADD R0, R0, #1; HALT", "read_only = 'x0000:x0200'", ""),
    (SUM, "call = 'SUM'; stack = [5]; call_counts = {SUM = 5}", ""),
    (SUM, "call = 'SUM'; stack = [5]; call_counts = {SUM = 0}", "calls of SUM: expected 0, got 5"),
    (TOTAL, "max_instructions = 3; max_words = 15", ""),
    (TOTAL, "max_instructions = 2", "instructions executed: expected at most 2, got 3"),
    (TOTAL, "max_words = 14", "words of memory: expected at most 14, got 15"),
    ("L BR L", "max_instructions = 5", "reached the limit of 1,000,000 instructions"),
    ("HALT", "trap = 0x21; set = {R0 = 65}; output = 'A'; preserve = ['R6', 'R7']", ""),
    ("HALT", "trap = 0x26; output = ''", "TRAP x26 has no service routine"),
]
TRAP_CASES = [
    (TRAP3, "protect = true; preserve = ['R1', 'R6', 'R7']", ""),
    (TRAP3, "strict = true; stack = [4]; returns = 4", ""),
    (TRAP2, "edition = 2; preserve = ['R1', 'R6']; strict = true", ""),
    (TRAP2, "", "returns with RET, as in the 2nd edition, but `edition` is 3"),
    (TRAP3, "edition = 2", "returns with RTI, as in the 3rd edition, but `edition` is 2"),
]


@pytest.mark.parametrize(("body", "case", "problem"), CASES)
def test_check(body, case, problem):
    problems = grade_problems(case, body)
    assert problem in problems and bool(problems) == bool(problem), problems


@pytest.mark.parametrize(("body", "keys", "problem"), TRAP_CASES)
def test_trap_routine(body, keys, problem):
    case = f"trap = 0x26; set = {{R0 = 4}}; expect = {{R0 = 5}}; {keys}"
    problems = grade_problems(case, body, "x26")
    assert problem in problems and bool(problems) == bool(problem), problems


@pytest.mark.parametrize(
    ("case", "expected_message"),
    [
        ("output_matches = '(a'", "/(a/ is not a regular expression"),
        ("output_lacks = ' '; ignore = 'whitespace'", "`ignore` leaves nothing"),
        ("output = ''; ignore = 'digits'", "expected 'case' or"),
        ("expect = {CC = 'NZ'}", 'expected "N", "Z" or "P"'),
        ("expect = {'[HEAD' = 1}", "lacks a `]`"),
        ("expect = {'T:3' = [1, 2]}", "one number, or 3 words"),
        ("preserve = 'R0:2'", "a count from 1 to 1"),
        ("read_only = 'xFFFF:2'", "a count from 1 to 1"),
        ("read_only = 'R1'", "a location in memory"),
        ("trap = 256; output = ''", "a trap vector"),
        ("trap = 0x26; call = 'F'; output = ''", "either `call` or `trap`"),
        ("call_counts = {F = -1}", "a whole number from 0"),
        ("output = ''; timeout = 1", "is for Python graders"),
    ],
)
def test_an_invalid_check_is_a_spec_error(case, expected_message):
    with pytest.raises(Error, match="^spec.toml: case 1: ") as raised:
        create_spec(case)
    assert expected_message in str(raised.value)


def test_wrong_output_shows_a_diff():
    case = r'output = "a\nb\nc\nd\ne\nf\ng\n"'
    assert grade_problems(case, print_text(r"a\nb\nC \nd\ne\nf\ng")).splitlines() == [
        "output: differs at line 3, column 1 (- expected, + got)",
        *(r'    "b\n"', r'  - "c\n"', r'  + "C \n"', r'    "d\n"', "  ..."),
        *(r'    "f\n"', r'  - "g\n"', '  + "g"'),
    ]
    assert grade_problems(
        case + "; ignore = 'whitespace'", print_text(r"a \n\nb\nd\ne\nf\ng")
    ).splitlines()[1:] == [*(r'    "b\n"', r'  - "c\n"', r'    "d\n"')]


def test_a_regular_expression_cannot_stall(monkeypatch):
    monkeypatch.setattr(output_checks, "REGEX_TIMEOUT", 0.02)
    problems = grade_problems("output_matches = '^(a|aa)+$'", print_text("a" * 80 + "!"))
    assert "was not found within 0.02 s" in problems


def test_budgets_leave_out_support_files():
    write_source("main.asm", ".EXTERNAL F; ST R0, T; JSR F; HALT; T .BLKW 9")
    case = "support = 'main.asm'; read_only = 'T'; max_words = 2; max_instructions = "
    assert grade_problems(case + "2", "F ADD R0, R0, #1; RET", "x3100") == ""
    assert "at most 1, got 2" in grade_problems(case + "1", "F ADD R0, R0, #1; RET", "x3100")
    assert "`F` is not defined" in grade_problems(case + "2", "G RET", "x3100")
    assert "main.asm overlaps p.asm" in grade_problems(case + "2", "F RET")


def test_the_replay_command_has_addresses_strings_and_traps(capfd):
    body = ".FILL R; .END; .ORIG x1000; R LDR R2, R1, #3; RTI; P .FILL x4000"
    presets = r"""set = {R1 = 0x4000, CC = 'N', '[P]' = "a,=\"\n"}"""
    outcome = grade_case(f"trap = 0x26; {presets}; expect = {{R2 = 0}}", body, "x26")
    assert outcome.problems == ["R2: expected 0 (x0000), got 34 (x0022)"]
    if os.name == "posix":
        arguments = shlex.split(outcome.replay)[1:]
        assert arguments[2:-2] == [
            *("--call", "TRAP x26", "--set", "R1=x4000", "--set", "$CC=N"),
            *("--set", r'[P]="a,="\n"'),
        ]
        CliRunner().invoke(main, arguments, input="continue\nprint R2\n")
        output = capfd.readouterr().out
        assert "TRAP x26 returned" in output and "x0022" in output


@pytest.mark.posix
def test_a_submission_cannot_link_to_the_graders_files():
    write_source("solution.asm", "HALT")
    spec = create_spec("reference = 'solution.asm'; compare = 'R0'")
    for target in ("solution.asm", "spec.toml"):
        os.symlink(target, name := f"link-{target}.asm")
        assert grade(spec, name).error == f"error: {name} is a link to a file of the grader"
    os.mkfifo("fifo")
    os.symlink("fifo", "stall.asm")
    assert "not to a regular file" in grade(spec, "stall.asm").error
    assert grade(spec, "solution.asm").points == 1


def test_no_word_outlives_its_case(monkeypatch):
    monkeypatch.setattr(resident_machine, "WARM_UP_RUNS", 0)
    write_source("solution.asm", "ADD R0, R0, #7; STI R0, P; HALT; P .FILL x4000; .FILL 9")
    spec = create_spec("reference = 'solution.asm'; compare = 'R0'", "expect = {x3004 = 0}")
    result = grade(spec, write_source("p.asm", "LDI R0, P; HALT; P .FILL x4000"))
    assert [outcome.problems for outcome in result.outcomes] == [
        ["R0: expected 7 (x0007), got 0 (x0000)"],
        (),
    ]


INSTRUCTIONS = [
    *("ADD R0, R0, R1", "ADD R1, R1, #-1", "NOT R2, R0", "BRp L{}", "BRn L{}", "BR L{}", "JSR L{}"),
    *("LD R0, L{}", "ST R0, L{}", "STR R0, R1, #0", "STI R1, L{}", "OUT", "GETC", "HALT", "RET"),
]


@pytest.mark.parametrize("program_count", [6, pytest.param(100, marks=pytest.mark.slow)])
def test_a_resident_machine_agrees_with_the_driver(program_count, monkeypatch):
    monkeypatch.setattr(JitEngine, "min_window_length", 2_000)
    keys = "limit = 30_000; expect = {R0 = 1, L3 = 0}; output = 'a'"
    spec = create_spec(
        "set = {R1 = 33}; input = 'ab'",
        "set = {R1 = 9000, L2 = 0x1021}; input = 'ab'",
        "call = 'L1'; set = {R0 = 1, R1 = 2}; strict = true",
        "call = 'L1'; set = {R0 = 7, R1 = 900}; strict = true",
        "call = 'L1'; edition = 2; randomize = 1; max_instructions = 3",
        shared_keys=keys,
    )
    generator = random.Random(1)
    for _ in range(program_count):
        lines = (generator.choice(INSTRUCTIONS).format(generator.randrange(8)) for _ in range(8))
        path = write_source("p.asm", "; ".join(f"L{n} {line}" for n, line in enumerate(lines)))
        grades = []
        for warm_up_runs in (0, 10**9):
            monkeypatch.setattr(resident_machine, "WARM_UP_RUNS", warm_up_runs)
            grades.append(grade(spec, path))
        assert grades[0] == grades[1]
