import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from lc3hw import Error
from lc3hw.grading import check, normalize_text
from lc3hw.sim.grading.grader import grade, grade_all
from lc3hw.sim.grading.spec import read_spec
from tests.sim.grading.helpers import SUM, write_file, write_source

ECHO = "L GETC; OUT; BR L"
STALL = """
    @case(timeout=0.05)
    def test(machine):
        import re
        re.fullmatch("(a|aa)+", machine.send("a" * 80 + "!"))
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create_grader(text):
    source = "from lc3hw.grading import case, check\n" + textwrap.dedent(text)
    return read_spec(write_file("grader.py", source))


def grade_outcomes(text, body, origin="x3000"):
    return grade(create_grader(text), write_source("p.asm", body, origin)).outcomes


@pytest.mark.parametrize(
    ("body", "statement", "problem"),
    [
        (SUM, "assert m.call('SUM', 4).return_value == 10", ""),
        ("HALT", "assert m['R0'] == 5", "m['R0']: expected 5 (x0005), got 0 (x0000)"),
        ("HALT", "assert 5 == m['R0']", "m['R0']: expected 5 (x0005), got 0 (x0000)"),
        ("NOT R0, R0; HALT", "m.run(); assert m['R0'] == -1", "`read_signed` reads a signed word"),
        ("HALT", "assert m['R1'] == 0 and m['R0'] > 5", "`m['R0'] > 5` is false: 0 > 5"),
        ("HALT", "assert m['R0'], 'R0 is zero'", "R0 is zero"),
        ("HALT", "assert m[0x4000]", "`m[0x4000]` is false"),
        ("F BR F", "m.step(); m.call('F')", "expected F to return: reached the limit of 1,000,000"),
        ("HALT", "assert m['R0']", "`m['R0']` is false"),
        ("HALT", "return m['R0'] == 1", "test returned False"),
        (ECHO, "m.send('a'); assert 'a' in m.send('b')", 'is false: "a" in "b"'),
        (ECHO, r"assert m.send('a\nb') == 'a\nc'", '  - "c"\n  + "b"'),
        (ECHO, "m.run(); assert m['R0']", "note: the last run stopped because input ended"),
        ("HALT", "m.read('NOPE')", "nor a label of the program (grader.py:3)"),
        ("HALT", "[][m['R0']]", "IndexError: list index out of range (grader.py:3)"),
        ("HALT", "raise SystemExit(0)", "SystemExit: 0"),
        ("RTI", "m.run()", "privilege violation"),
        ("F RTI", "m.call('F')", "privilege violation"),
        ("L BR L", "m.run()", "expected it to stop: reached the limit of 1,000,000 instructions"),
        ("L BR L", "assert m.run(limit=50).stop == 'limit'", ""),
        ("L BR L", "[m.run(limit=400_000) for _ in iter(int, 1)]", "limit of 1,000,000"),
    ],
)
def test_plain_function(body, statement, problem):
    (outcome,) = grade_outcomes(f"def test(m):\n    {statement}", body)
    assert problem in "\n".join(outcome.problems)
    assert (outcome.passed, outcome.points) == (not problem, int(not problem)), outcome.problems


def test_each_check_has_its_points():
    grader = """
        def test_parts(machine):
            with check("first", 2):
                assert machine["R0"] == 1
            with check("second", points=0.5):
                assert machine["R0"] == 0

        @case(points=10)
        def test_abort(machine):
            with check("first", 3):
                pass
            assert machine["R0"], "R0 is zero"
            with check("second", 3):
                pass

        @case(read_only="T")
        def test_key(machine):
            with check("runs"):
                machine.run()
    """
    parts, abort, key = grade_outcomes(grader, "ST R0, T; HALT; T .FILL 0")
    assert parts[:4] == (
        *("test_parts", 0.5, 2.5),
        ['first (0/2): machine["R0"]: expected 1 (x0001), got 0 (x0000)'],
    )
    assert abort[1:4] == (3, 10, ["R0 is zero"])
    assert key.points == 0 and "T is read-only" in key.problems[0]


def test_checks_worth_more_than_their_case_are_an_error():
    grader = "def test(m):\n    for _ in range(3):\n        with check('a'):\n            pass"
    with pytest.raises(Error, match="grader.py: test: its checks add up to 3 points"):
        grade_outcomes(grader, "HALT")


def test_settings_decorators_and_parameters():
    spec = create_grader("""
        settings = {"files": "lab.asm", "limit": 500, "set": {"R1": 2, 0x4000: (1, 2)}}

        @case(points=3, parameters=[1, 2])
        @case(name="secret", hidden=True, parameters=[(77,)], edition=2)
        def compare_sum(machine, n):
            assert machine.read(0x4000, 2) == [1, machine["R1"]]
            assert machine.call("SUM", n).return_value == n * (n + 1) // 2
    """)
    names = ["compare_sum[1]", "compare_sum[2]", "secret[#1]"]
    assert ([case.name for case in spec.cases], spec.files) == (names, ("lab.asm",))
    result = grade(spec, write_source("p.asm", SUM))
    assert result.points == 6 and "limit of 500" in result.failures[0].problems[0]


def test_the_replay_command_repeats_what_the_function_did():
    grader = """
        def test_call(machine):
            machine["R2"] = 0x4000
            machine.write_string("R2", "hi")
            assert machine.call("SUM", 2, R1=-1).return_value == 0

        def test_dialogue(machine):
            machine.send("a")
            assert machine.send("b")

        def test_two_calls(machine):
            machine.call("SUM", 1)
            assert not machine.call("SUM", 2)
    """
    assert [outcome.replay for outcome in grade_outcomes(grader, SUM)] == [
        "lc3hw debug p.asm --call SUM --set R2=x4000 --set 'x4000=\"hi\"' --set R1=-1 --stack 2 "
        "--limit 1000000",
        "lc3hw debug p.asm --input ab --limit 1000000",
        None,
    ]


def test_a_submission_of_only_a_trap_routine():
    grader = "def test(m):\n    assert m.call_trap(0x26, R0=1).registers['R0'] == 2"
    body = ".FILL R; .END; .ORIG x1000; R ADD R0, R0, R0; RTI"
    assert grade_outcomes(grader, body, "x26")[0].passed


def test_random_is_seeded_and_print_stays_out_of_reports(capsys):
    grader = "import random\ndef test(m):\n    print('hello')\n    assert random.random() > 1"
    assert grade_outcomes(grader, "HALT") == grade_outcomes(grader, "HALT")
    assert capsys.readouterr() == ("", "hello\n" * 2)


def test_coverage_includes_a_functions_runs():
    spec = create_grader("def test(m):\n    m.call('SUM', 1)")
    assert grade(spec, write_source("p.asm", SUM), coverage=True).coverage[:4] == (16, 17, 2, 2)


def test_output_is_limited():
    grader = "@case(limit=1e12)\ndef test(m):\n    m.run()"
    assert "printed more than 1,000,000" in grade_outcomes(grader, "L OUT; BR L")[0].problems[0]


@pytest.mark.posix
def test_a_function_cannot_stall():
    (outcome,) = grade_outcomes(STALL, ECHO)
    assert outcome.problems == ["the case took more than its timeout of 0.05 s"]


@pytest.mark.slow
def test_a_grader_runs_in_a_worker_where_no_signal_can_interrupt_it():
    spec = create_grader(STALL.replace("0.05", "1"))
    paths = [write_source("a.asm", ECHO), write_source("b.asm", "HALT")]
    with ThreadPoolExecutor() as executor:
        grades = executor.submit(list, grade_all(spec, paths)).result()
    assert [result.points for result in grades] == [0, 1]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "it has no cases"),
        ("def test(:", "line 2: SyntaxError"),
        ("import missing", "line 2: ModuleNotFoundError"),
        ("def test(): pass", "test: it is called with a machine"),
        ("def test(m): pass\ndef test(m): pass", "at line 2, and again at line 3"),
        ("def test(m): yield", "plain function"),
        ("def test(m): assert (1, 'a')", "line 2: SyntaxError: an `assert` of a tuple"),
        ("@case(pionts=1)\ndef test(m): pass", "did you mean `points`?"),
        ("@case('a')\ndef test(m): pass", "write `name=...`"),
        ("@case(call='F')\ndef test(m): pass", "`call` is a key of TOML files only"),
        ("settings = {'limit': 0}", "`settings`: `limit`: expected a whole number"),
    ],
)
def test_an_invalid_grader_is_rejected(text, expected_message):
    with pytest.raises(Error, match="^grader.py: ") as raised:
        create_grader(text)
    assert expected_message in str(raised.value)


def test_a_check_outside_a_grader_raises():
    with pytest.raises(AssertionError), check("a", 2):
        assert normalize_text("A, b", "case", "punctuation") != "a b"
