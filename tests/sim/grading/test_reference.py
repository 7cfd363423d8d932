import pickle

import pytest

from lc3hw import Error
from lc3hw.sim.grading.grader import grade
from lc3hw.sim.grading.random_inputs import shrink_values
from lc3hw.sim.grading.reference import Reference
from lc3hw.sim.grading.word_readers import RandomInput
from tests.sim.grading.helpers import SUM, create_spec, grade_case, grade_problems, write_source

ABSOLUTE = "F ADD R0, R0, #0; BRzp DONE; NOT R0, R0; ADD R0, R0, #1; DONE RET"
RANDOM_CASE = "call = 'F'; reference = 'solution.asm'; compare = 'R0'; random = {R0 = [-99, 99]}"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_source("solution.asm", ABSOLUTE)


def test_expected_values_come_from_the_reference():
    body = "GETC; OUT; ST R0, T; HALT; T .FILL 0; .FILL 2"
    write_source("solution.asm", body)
    case = "input = 'a'; reference = 'solution.asm'; compare = ['output', 'R0', 'T:2']"
    assert grade_problems(case, "NOP; " + body) == ""
    assert grade_problems(case, body.replace("OUT", "ADD R0, R0, #1; OUT")).splitlines() == [
        "R0: expected 97 (x0061), got 98 (x0062)",
        "T+0: expected 97 (x0061), got 98 (x0062)",
        'output: expected "a", got "b"',
    ]


def test_a_failing_random_case_shows_its_smallest_input():
    assert grade_case(RANDOM_CASE, ABSOLUTE).passed
    outcome = grade_case(RANDOM_CASE, "F RET")
    assert outcome.problems == [
        "smallest failing input found: R0 = -1",
        "R0: expected 1 (x0001), got -1 (xFFFF)",
    ]
    assert "--set R0=-1 " in outcome.replay


def test_random_arguments_and_keys():
    write_source("solution.asm", SUM)
    keys = "stack = [0]; random = {'stack[0]' = [0, 30]}; compare = 'returns'; preserve = 'R6'"
    body = SUM.replace("ADD R0, R0, R1", "ADD R0, R0, R1; AND R0, R0, #15")
    problems = grade_problems(f"call = 'SUM'; reference = 'solution.asm'; {keys}", body)
    assert "stack[0] = 6\nthe top of the stack (xFDFE): expected 21" in problems
    case = """input = '?'; random = {'input[0]' = ["'0'", "'9'"]}; output_matches = '[0-6]'"""
    assert "input[0] = '7'" in grade_problems(case, "GETC; OUT; HALT")


def test_inputs_depend_only_on_the_name_and_seed():
    def draw_inputs(*cases):
        return create_spec(*cases, shared_keys=RANDOM_CASE).cases[-1].trials.inputs

    inputs = draw_inputs("name = 'a'")
    assert {(-99,), (0,), (99,)} < set(inputs) and len(inputs) > 10
    assert all(-99 <= value <= 99 for (value,) in inputs)
    assert draw_inputs("name = 'b'", "name = 'a'") == inputs != draw_inputs("name = 'a'; seed = 1")


def test_the_reference_runs_once_for_each_input(monkeypatch):
    spec = pickle.loads(pickle.dumps(create_spec(RANDOM_CASE)))
    wrong_path = write_source("p.asm", "F RET")
    first_grade = grade(spec, wrong_path)
    monkeypatch.delattr(Reference, "add_expected_values")
    assert grade(spec, "solution.asm").points == 1
    assert grade(spec, wrong_path) == first_grade


def test_a_case_may_fix_a_shared_random_input():
    spec = create_spec("set = {R0 = 5}", shared_keys=RANDOM_CASE)
    assert grade(spec, write_source("p.asm", "F RET")).points == 1


@pytest.mark.parametrize(
    ("values", "is_failure", "expected"),
    [
        ((90, -70), lambda values: values[0] >= 37, (37, 0)),
        ((-90, 5), lambda values: abs(values[0]) > 50, (51, 0)),
        ((77, 33), lambda values: values[0] % 2, (1, 0)),
        ((50,) * 40, lambda values: values[17] > 9, (0,) * 17 + (10,) + (0,) * 22),
    ],
)
def test_shrinking(values, is_failure, expected):
    inputs = [RandomInput("T", 1, -99, 99)] * len(values)
    assert shrink_values(values, inputs, is_failure) == expected


@pytest.mark.parametrize(
    ("case", "expected_message"),
    [
        ("compare = 'R0'", "`compare` needs `reference`"),
        ("reference = 'solution.asm'", "it checks nothing"),
        ("reference = 'gone.asm'; compare = 'R0'", "the reference does not load"),
        (RANDOM_CASE.replace("'R0'", "'T'"), "the reference fails: `T` is neither"),
        ("reference = 'solution.asm'; compare = 'returns'", "`returns` needs `call`"),
        (f"{RANDOM_CASE}; max_instructions = 3", "the reference fails: instructions executed"),
        (RANDOM_CASE.replace("= 'R0'", "= 'R3'; strict = true"), "R3 is right only by luck"),
        ("output = ''; random = {R0 = [5, 1]}", "the lower bound first"),
        ("output = ''; random = {R0 = 5}", "a range such as"),
        ("output = ''; random = {'input[0]' = [0, 1]}", "has no element 0"),
        ("output = ''; random = {'T:60000' = [0, 1]}", "more than 1,000,000 words"),
        ("output = ''; repeat = 10_001", "at most 10,000"),
    ],
)
def test_a_mistake_is_a_spec_error(case, expected_message):
    with pytest.raises(Error, match="^spec.toml: case 1: ") as raised:
        create_spec(case)
    assert expected_message in str(raised.value)
