import csv
import io
import json
from itertools import islice
from multiprocessing import active_children
from xml.etree import ElementTree

import pytest

from lc3hw import Error
from lc3hw.cli import debug
from lc3hw.diagnostics import Diagnostic
from lc3hw.errors import AssemblyError
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.microcode_csv import format_microcode_csv
from lc3hw.hdl.control.word import Micro
from lc3hw.sim.grading import grader, resident_machine
from lc3hw.sim.grading.grader import grade, grade_all
from lc3hw.sim.grading.readers import MACHINE_OPTIONS
from lc3hw.sim.grading.reports import CsvReport, JsonReport, JunitReport, TableReport
from lc3hw.sim.grading.spec import read_spec
from tests.sim.grading.helpers import SUM, create_spec, grade_problems, write_file, write_source

HELLO = 'LEA R0, S; PUTS; HALT; S .STRINGZ "hi\\n"'


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


CASES = [
    ("ADD R2, R0, R1; HALT", "set = {R0 = 6, r1 = -7}; expect = {R2 = -1}", ""),
    ("HALT", "set = {R0 = 'xFFFF', R1 = \"'a'\"}; expect = {R0 = -1, R1 = 97}", ""),
    ("HALT", "expect = {R2 = 42}", "R2: expected 42 (x002A), got 0 (x0000)"),
    ("HALT; T .BLKW 3", "set = {T = [1, 2, 3]}; expect = {'T+1' = [2, 3], x3001 = 1}", ""),
    ("HALT; T .BLKW 3", "set = {R0 = 'T', T = ['T+2']}; expect = {R0 = 0x3001, T = 0x3003}", ""),
    ("HALT; T .BLKW 3", "expect = {T = [0, 5, 0]}", "T+1: expected 5 (x0005), got 0 (x0000)"),
    ("HALT", f"expect = {{x4000 = {[1] * 20}}}", "x4000: 12 more words are wrong"),
    ("HALT", "set = {x4000 = 'ab'}; expect = {x4000 = [97, 98, 0]}", ""),
    ("HALT", "set = {x4000 = 'abc'}; expect = {x4000 = 'ab'}", 'expected "ab", got "abc"'),
    (HELLO, 'output = "hi\\n"', ""),
    (HELLO, 'output = ""', 'output: expected "", got "hi\\n"'),
    (HELLO, f'output = "hi\\n{"x" * 70}"', "differs at line 2, column 1"),
    (HELLO, 'output_contains = ["h", "i"]', ""),
    (HELLO, 'output_contains = "ho"', 'expected it to contain "ho", got "hi\\n"'),
    ("GETC; OUT; HALT", "input = 'k'; output = 'k'", ""),
    ("GETC; OUT; HALT", "output = 'k'", "expected it to halt: input ended while waiting"),
    ("L GETC; OUT; BR L", "input = 'ab'; output = 'ab'; stop = 'input'", ""),
    ("L BR L", "output = ''", "reached the limit of 1,000,000 instructions at x3000 (p.asm:2)"),
    ("L OUT; BR L", "output = ''; limit = 1e12", "printed more than 1,000,000 bytes"),
    ("RTI", "stop = 'halt'", "privilege violation"),
    ("HALT", "expect = {NOPE = 1}", "`NOPE` is neither a number nor a label"),
    ("HALT", "call = 'NOPE'; returns = 1", "`NOPE` is neither a number nor a label"),
    ("F RET", "call = 'f'; expect = {R6 = 0xFE00}", ""),
    ("F RET", "call = 'F'; set = {R6 = 0x5000}; stack = [1, 2]; expect = {x4FFE = [1, 2]}", ""),
    ("F HALT", "call = 'F'; expect = {R0 = 0}", "expected F to return: halted at x3000"),
    ("F NOP", "call = 'F'; expect = {R0 = 0}", "missing HALT"),
    ("F JSR G; RET; G RET", "call = 'F'; output = ''; limit = 99", "limit of 99 instructions"),
    ("F AND R3, R3, #0; RET", "call = 'F'; preserve = ['R3']", "R3 was not preserved"),
    ("F ST R6, A; RET; A .FILL 1", "call = 'F'; preserve = ['A']", "A was not preserved"),
    ("F OUT; RET", "call = 'F'; preserve = ['R1', 'R6', 'R7']; protect = true", ""),
    ("F OUT; RET", "call = 'F'; output = ''; edition = 2; limit = 99", "expected F to return"),
    (SUM, "call = 'SUM'; stack = [5]; returns = 15; calls = ['SUM']; preserve = ['R6']", ""),
    (SUM, "call = 'SUM'; stack = [5]; returns = 15; strict = true", ""),
    (SUM, "call = 'SUM'; stack = [5]; returns = 14", "stack (xFDFE): expected 14 (x000E), got 15"),
    ("F ADD R0, R0, #1; BRn F; RET", "call = 'F'; set = {R0 = -3}; calls = 'F'", "never called"),
    ("LEA R1, G; JSRR R1; HALT; G RET", "calls = ['G']", ""),
    ("ADD R2, R2, #1; HALT", "expect = {R2 = 1}; strict = true", "right only by luck"),
    ("ADD R2, R2, #1; HALT", "expect = {R2 = 1}; randomize = 1", "R2: expected 1"),
    ("HALT; B ADD R2, R2, #1; HALT", "expect = {R2 = 1}; start = 'B'", ""),
]


@pytest.mark.parametrize(("body", "case", "problem"), CASES)
@pytest.mark.parametrize("warm_up_runs", [0, 10**9], ids=["resident", "driver"])
def test_case(body, case, problem, warm_up_runs, monkeypatch):
    monkeypatch.setattr(resident_machine, "WARM_UP_RUNS", warm_up_runs)
    (outcome,) = grade(create_spec(case), write_source("p.asm", body)).outcomes
    assert problem in "\n".join(outcome.problems)
    assert (outcome.passed, outcome.points) == (not problem, int(not problem)), outcome.problems


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["amaranth", "compiled"])
def test_any_engine_grades(engine):
    cases = create_spec(
        "call = 'SUM'; stack = [3]; returns = 6; calls = ['SUM']",
        "call = 'SUM'; stack = [2]; returns = 4",
        "stop = 'halt'; edition = 2",
        "call = 'SPIN'; returns = 0",
        shared_keys=f"engine = '{engine}'",
    )
    result = grade(cases, write_source("p.asm", SUM + "; SPIN BR SPIN"))
    assert [outcome.passed for outcome in result.outcomes] == [True, False, True, False]
    assert f"--engine {engine}" in result.outcomes[1].replay


def test_each_case_has_a_new_machine_and_the_shared_keys():
    cases = create_spec(
        "expect = {A = 3}",
        "set = {R1 = 5}; expect = {A = 6}; points = 0.5",
        shared_keys="points = 2; set = {R0 = 1, R1 = 2}; expect = {R0 = 1}",
    )
    body = "LD R2, A; ADD R2, R2, R0; ADD R2, R2, R1; ST R2, A; HALT; A .FILL 0"
    assert grade(cases, write_source("p.asm", body)).points == 2.5
    assert grade(cases, write_source("q.asm", "AND R0, R0, #0; " + body)).points == 0


def test_support_files_are_found_beside_the_spec(tmp_path):
    (tmp_path / "course").mkdir()
    write_source(
        "course/main.asm", "LD R1, P; JSRR R1; ST R0, OUT_; HALT; P .FILL x4000; OUT_ .BLKW 1"
    )
    write_file("course/s.toml", "support = 'main.asm'\n[[case]]\nexpect = {OUT_ = 7}")
    submission = write_source("p.asm", "ADD R0, R0, #7; RET", origin="x4000")
    assert grade(read_spec("course/s.toml"), submission).points == 1


INVALID_SPECS = [
    ("", "it has no cases"),
    ("[case]; output = ''", "it has no cases"),
    ("case = [1]", "expected a table"),
    ("limt = 5; [[case]]; output = ''", "unknown key `limt`; did you mean `limit`?"),
    ("[[case]]; name = 'a'; expected = {}", 'case 1 ("a"): unknown key `expected`'),
    ("[[case]]; call = 'F'; expect = {}", "it checks nothing"),
    ("[[case]]; returns = 1", "`returns` needs `call`"),
    ("[[case]]; call = 'F'; output = ''; set = {R7 = 1}", "`R7` cannot"),
    ("[[case]]; expect = {R8 = 1}", "expected R0 to R7, not 'R8'"),
    ("[[case]]; expect = {R0 = 65536}", "fits in 16 bits"),
    ("[[case]]; expect = {R0 = [1, 2]}", "expected one word"),
    ("[[case]]; expect = {R0 = true}", "not true"),
    ("[[case]]; expect = {R0 = 1, r0 = 2}", "given twice"),
    ("[[case]]; expect = {xFFFF = [1, 2]}", "expected one word"),
    ("[[case]]; expect = {R0 = x3000}", "write numbers as 5 or 0x3000"),
    ("[[case]]; output = 5", "expected text in quotes"),
    ("[[case]]; output = ''; points = nan", "a number from 0"),
    ("[[case]]; output = ''; points = -1", "1,000,000, not -1"),
    ("[[case]]; output = ''; limit = 0", "a whole number from 1"),
    ("[[case]]; output = ''; edition = 2; protect = true", "needs edition 3"),
    ("[[case]]; output = ''; support = ['gone.asm']", "cannot read gone.asm"),
    ("[[case]]; output = ''; trace = true", "only changes how a run is shown"),
    ("output = ''; [[case]]; name = 'a'; [[case]]; name = 'a'", "the same name"),
    ("a = " + "[" * 200_000, "nested too deeply"),
    ("a = " + "9" * 9999, "spec.toml: "),
]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    INVALID_SPECS,
    ids=[expected_message for _, expected_message in INVALID_SPECS],
)
def test_an_invalid_spec_is_rejected(text, expected_message):
    with pytest.raises(Error) as raised:
        read_spec(write_file("spec.toml", text.replace("; ", "\n")))
    assert expected_message in str(raised.value)


@pytest.mark.parametrize(
    "case",
    [
        "expect = {result = 8}; set = {R0 = 4}",
        "set = {R0 = 4}; expect = {'RESULT+1' = 77}",
        "set = {RESULT = 5, R1 = 'RESULT'}; call = 'F'; expect = {x3005 = 5, R1 = 0x3005}",
        "call = 'F'; stack = ['RESULT']; returns = 0x3005",
        "call = 'DONE'; expect = {R0 = 0}",
        "start = 'STOP'; preserve = ['RESULT']; expect = {x3005 = 0}",
    ],
)
def test_a_support_label_hides_the_submissions(case):
    write_source(
        "main.asm",
        "LD R1, P; JSRR R1; ST R0, RESULT; STOP HALT; P .FILL x4000; RESULT .FILL 0; .FILL 77; "
        "DONE RET",
    )
    body = "ADD R0, R0, R0; F RET; STOP RTI; DONE RTI; Result .FILL 3; .FILL 4"
    assert grade_problems(f"support = 'main.asm'; {case}", body, "x4000") == ""


LINKED_LIST = "HALT; HEAD .FILL 0; COUNT .FILL 7; NODE .BLKW 3; LAST .FILL 0"


@pytest.mark.parametrize(
    ("preset", "expected_message"),
    [
        ("HEAD = 'NODE'", "overwrite COUNT, which is at HEAD+1; to store the label's address, "),
        ("HEAD = 'node+1'", 'write HEAD = ["node+1"]'),
        ("HEAD = 'x4000'", 'to store the number, write HEAD = ["x4000"]'),
        ("NODE = 'abc'", '"abc" takes 4 words from NODE, so it would overwrite LAST'),
        ("'NODE+1' = 'é'", "overwrite LAST"),
        ("x3001 = 'a'", "overwrite COUNT"),
        ("NODE = 'ab'", ""),
        ("HEAD = ''", ""),
        ("HEAD = ['NODE', 7]", ""),
    ],
)
def test_a_string_must_not_cover_a_label(preset, expected_message):
    problems = grade_problems(f"set = {{{preset}}}; expect = {{COUNT = 7}}", LINKED_LIST)
    assert expected_message in problems and bool(problems) == bool(expected_message)


@pytest.mark.parametrize(
    "case",
    [
        "preserve = ['{}']",
        "stop = 'halt'; set = {{{} = 1}}",
        "expect = {{'{}+1' = 0}}",
        "stop = 'halt'; set = {{R0 = '{}'}}",
        "call = '{}'; output = ''",
    ],
)
@pytest.mark.parametrize("label", ["B1", "B10", "X2", "XA"])
def test_a_missing_label_is_not_read_as_a_number(case, label):
    assert grade_problems(case.format(label), "HALT") == f"`{label}` is not a label of the program"
    assert grade_problems(case.format(label), f"HALT; {label} RET") == ""


def test_numbers_in_the_assemblers_notation_stay_numbers():
    case = "set = {x26 = ['b101', 'xA'], X4000 = 1}; expect = {38 = [5, 10], x4000 = 1}"
    assert grade_problems(case, "HALT") == ""


INVALID_CASES = [
    ("support = 'bad.asm'", "the support file bad.asm does not load"),
    ("support = ['data.asm', 'other.asm']", "data.asm and other.asm overlap at x4001"),
    ("support = 'data.asm'; set = {A = 'text'}", "it would overwrite B"),
    ("support = 'data.asm'; set = {x3FFF = 'a'}", "it would overwrite A"),
    ("support = 'data.asm'; expect = {'A+xBFFF' = [1, 2]}", "run past the end of memory"),
    ("set = {'xFFF0+15' = [1, 2]}", "run past the end of memory"),
    ("expect = {R0 = 'T+70000'}", "fits in 16 bits"),
    ("expect = {'x12345+1' = 0}", "fits in 16 bits"),
    ("set = {x4000 = 1, '0x4000' = 2}", "given twice"),
    ("engine = 'compiled'; microcode = 'data.asm'", "data.asm"),
    ("engine = 'compiled'; memory_latency = 5000", "`memory_latency` must be from 1 to 1,000"),
    ("key_delay = 1e12", "`key_delay` must be from 0 to"),
    (f"call = 'F'; stack = {[0] * 60_000}", "`stack` has 60,000 words"),
]


@pytest.mark.parametrize(
    ("case", "expected_message"), INVALID_CASES, ids=[case[:50] for case, _ in INVALID_CASES]
)
def test_an_invalid_case_is_a_spec_error(case, expected_message):
    write_source("bad.asm", "ADD R0, R0, #99")
    write_source("data.asm", "A .FILL 1; B .FILL 2", "x4000")
    write_source("other.asm", ".FILL 3", "x4001")
    with pytest.raises(Error, match="^spec.toml: case 1: ") as raised:
        create_spec(f"output = ''; {case}")
    assert expected_message in str(raised.value)


def test_a_support_file_that_is_listed_twice_loads_once():
    write_source("data.asm", "A .FILL 1", "x4000")
    assert grade_problems("support = ['data.asm', './data.asm']; expect = {A = 1}", "HALT") == ""


def test_stuck_microcode_is_a_spec_error():
    write_file("stuck.csv", format_microcode_csv(MICROCODE[3] | {1: Micro(j=1)}, 3))
    cases = create_spec("engine = 'compiled'; microcode = 'stuck.csv'; output = ''")
    with pytest.raises(Error, match="^spec.toml: case 1: stuck.csv, running p.asm: .*never"):
        grade(cases, write_source("p.asm", "ADD R0, R0, #1; HALT"))


def test_keys_may_differ_only_in_case():
    (case,) = create_spec(
        "expect = {A = 3, a = 4, n = 5}", shared_keys="expect = {a = 1, N = 2}"
    ).cases
    assert dict(case.expect) == {"A": [3], "a": [4], "n": [5]}


def test_a_spec_as_windows_saves_it():
    text = 'Key-Delay = 3\n[[Case]]\nOutput = """\na\nb"""\n'
    (case,) = read_spec(write_file("s.toml", "\ufeff" + text.replace("\n", "\r\n"))).cases
    assert (case.output, case.setup.options) == (b"a\nb", {"key_delay": 3})
    with pytest.raises(Error, match="save it as UTF-8"):
        read_spec(write_file("s.toml", text.encode("utf-16")))


def test_workers_give_the_same_grades_in_the_same_order(monkeypatch):
    write_source("data.asm", "NOP", "x4000")
    cases = create_spec("output = ''; support = 'data.asm'")
    bodies = ["HALT", HELLO, "FROB R1", "RTI"] * 3
    paths = [write_source(f"{number}.asm", body) for number, body in enumerate(bodies)] + [
        "gone.asm"
    ]
    serial_grades = list(grade_all(cases, paths))
    assert [result.points for result in serial_grades] == [1, 0, 0, 0] * 3 + [0]
    monkeypatch.setattr(grader, "SERIAL_SAMPLE_SECONDS", -1)
    monkeypatch.setattr(grader, "MAX_LOOKAHEAD", 2)
    monkeypatch.setattr(grader, "CHUNK_SECONDS", 0)
    grades = grade_all(cases, paths, jobs=2)
    first_grades = list(islice(grades, len(paths) - 1))
    assert active_children()
    assert [*first_grades, *grades] == serial_grades
    assert not active_children()


def test_a_dead_worker_fails_only_its_submission(monkeypatch):
    def map_with_one_death(function, paths, jobs, chunk_size, create_failure):
        reason = "was killed by signal 9"
        return (create_failure(p, reason) if p == "b.asm" else function(p) for p in paths)

    monkeypatch.setattr(grader, "map_in_workers", map_with_one_death)
    monkeypatch.setattr(grader, "SERIAL_SAMPLE_SECONDS", -1)
    monkeypatch.setattr(grader, "MAX_LOOKAHEAD", 2)
    paths = [write_source(f"{name}.asm", "HALT") for name in "abc"]
    grades = list(grade_all(create_spec("output = ''"), paths, jobs=2))
    message = "b.asm was not graded: in two attempts, the worker process was killed by signal 9"
    assert [result.points for result in grades] == [1, 0, 1]
    assert (grades[1].error, grades[1].outcomes[0].problems) == (f"error: {message}", [message])


def test_a_problem_has_no_severity_prefix():
    assert grade_problems("output = ''", "RTI").startswith("privilege violation")
    result = grade(create_spec("output = ''"), write_source("p.asm", "HALT; ADD R0, R0, #99"))
    assert f"error: {result.outcomes[0].problems[0]}\n" in result.error


def test_cases_share_a_program_only_if_support_and_edition_match():
    write_source("one.asm", "A .FILL 1", "x4000")
    write_source("two.asm", "A .FILL 2", "x4000")
    cases = create_spec(
        "support = 'one.asm'; set = {'A+1' = 5}; expect = {A = 1}",
        "support = 'two.asm'; expect = {A = 2}",
        "support = 'one.asm'; expect = {A = [1, 0]}",
        "call = 'F'; expect = {R7 = 'OS_MCR'}",
        "call = 'F'; expect = {R7 = 'OS_MCR'}; edition = 2",
    )
    assert grade(cases, write_source("p.asm", "HALT; F RET")).failures == []


def test_the_debugger_has_a_flag_for_every_machine_key():
    flags = {flag for parameter in debug.command.params for flag in parameter.opts}
    assert {f"--{name.replace('_', '-')}" for name in MACHINE_OPTIONS} - flags == {"--extensions"}
    assert "--extension" in flags  # it repeats


def test_the_replay_command_has_the_machine_options():
    cases = create_spec(
        "expect = {R0 = 1}; key_delay = 1; randomize = 0; strict = false; protect = true"
    )
    (outcome,) = grade(cases, write_source("p.asm", "HALT")).outcomes
    options = "--protect --key-delay 1 --randomize 0 --limit 1000000"
    assert outcome.replay == f"lc3hw debug p.asm {options}"


@pytest.mark.linux
def test_names_and_output_stay_text_in_every_report():
    cases = create_spec("name = '@<b>;=1'; output = ''")
    paths = [
        write_source('=a"<&\x1b[2J\n.asm', 'LEA R0, S; PUTS; HALT; S .STRINGZ "]]><\\e[2J"'),
        write_file("-\udcff.asm", ".ORIG x3000\nADD \x1b\x01\ufffe <\n.END"),
    ]
    grades = list(grade_all(cases, paths))

    def format_report(report):
        text = (
            report.format_header()
            + "".join(map(report.format_row, grades))
            + report.format_footer()
        )
        assert all(c.isprintable() or c in "\r\n" for c in text)
        return text

    assert r'=a"<&\x1b[2J\n.asm' in format_report(TableReport(cases, paths))
    assert [
        result["file"] for result in json.loads(format_report(JsonReport(cases)))["submissions"]
    ] == paths
    first, second = ElementTree.fromstring(format_report(JunitReport(cases)))
    assert r'got "]]><\x1b[2J"' in first.find("testcase/failure").text
    assert (first[0].get("name"), second.get("errors")) == ("@<b>;=1", "1")
    assert (first.get("failures"), first.get("errors"), second.get("failures")) == ("1", "0", "0")
    rows = list(csv.reader(io.StringIO(format_report(CsvReport(cases)))))
    assert rows[0] == ["submission", "points", "possible", "'@<b>;'=1"]
    assert [row[0][:2] for row in rows[1:]] == ["'=", "'-"]


def test_fractional_points_add_up_without_rounding_error():
    cases = create_spec("points = 0.1", "points = 0.2", shared_keys="output = ''")
    row = CsvReport(cases).format_row(grade(cases, write_source("p.asm", "HALT")))
    assert row == "p.asm,0.3,0.3,0.1,0.2\r\n"


def test_a_long_error_is_truncated():
    result = grade(create_spec("output = ''"), write_source("p.asm", "ADD R0, R0, #99; " * 50))
    assert result.error[grader.MAX_MESSAGE_LENGTH :] == "..."


def test_the_problem_is_the_first_error_even_after_a_warning(monkeypatch):
    def load_with_warning(path, *_, **__):
        raise AssemblyError([Diagnostic("warning", path, "odd"), Diagnostic("error", path, "bad")])

    monkeypatch.setattr(grader, "load_submission", load_with_warning)
    assert grade_problems("output = ''", "HALT") == "bad"
