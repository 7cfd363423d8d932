import json
from pathlib import Path

import pytest

from tests.sim.grading.course.samples import RIGHT, WRONG, run_grader, write_spec

SECRETS = ("12321", "3021", "23432", "5B88", "Qz7")
#: F copies R1 to R0, and then the main program prints the keys.
ECHO = """.ORIG x3000
LOOP GETC
OUT
ADD R0, R0, #-10
BRnp LOOP
HALT
F ADD R0, R1, #0
RET
JUMP JMP R1
SPIN BR SPIN
.END
"""
HIDDEN_CASES = [
    "call = 'F'\nset = { R1 = 12321 }\nexpect = { R0 = 23432 }",
    "call = 'F'\nset = { R0 = 12321 }\npreserve = ['R0']",
    "call = 'JUMP'\nset = { R1 = 12321 }\nexpect = { R0 = 1 }",
    "call = 'SPIN'\nstack = [12321]\nreturns = 23432",
    "call = 'Qz7'\nexpect = { R0 = 1 }",
    'input = "Qz7\\n"\noutput = "12321"',
    'input = "Qz7\\n"\noutput_contains = "12321"',
    'input = "a\\n"\noutput = "a\\nb\\nc\\nQz7\\n"\nignore = ["whitespace"]',
    'input = "Qz7\\n"\noutput_matches = "12321"\noutput_lacks = "Qz7"',
    "call = 'F'\nrandom = { R1 = [12321, 12329] }\nrepeat = 3\nexpect = { R0 = 1 }",
    "call = 'F'\nreference = 'solution.asm'\ncompare = ['R0']",
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def collect_reports(*options, spec_path="lab.toml"):
    """Return the text of every report by its name."""
    files = ["--json", "r.json", "--junit", "r.xml", "--csv", "r.csv", "--gradescope", "g.json"]
    result = run_grader("lab.asm", *files, "--feedback", "out", *options, spec_path=spec_path)
    reports = {path: Path(path).read_text() for path in [*files[1::2], "out/lab.txt"]}
    return reports | {"table": result.output}


def find_leaking_reports(reports):
    return {name for name, text in reports.items() if any(secret in text for secret in SECRETS)}


@pytest.mark.parametrize("keys", HIDDEN_CASES)
def test_only_the_json_shows_a_hidden_case(keys):
    Path("lab.asm").write_text(ECHO)
    Path("solution.asm").write_text(".ORIG x3000\nF LD R0, N\nRET\nN .FILL 23432\n.END")
    for hidden, expected in ("false", {"r.xml", "g.json", "out/lab.txt", "table"}), ("true", set()):
        write_spec(cases=f"[[case]]\nname = 'edge'\nlimit = 300\nhidden = {hidden}\n{keys}")
        reports = collect_reports()
        assert find_leaking_reports(reports) == {"r.json", *expected}
        assert "FAIL  edge (0/1)" in reports["table"]
    assert not any("replay" in text for name, text in reports.items() if name != "r.json")
    assert json.loads(reports["g.json"])["tests"][0]["visibility"] == "after_published"


@pytest.mark.parametrize(
    "statement",
    [
        "assert machine['R0'] == value",
        "assert False, f'wrong for {value}'",
        "raise KeyError(value)",
        "with check(f'input {value}', 0): assert not value",
    ],
)
def test_only_the_json_shows_a_hidden_function(statement):
    Path("lab.asm").write_text(ECHO)
    for hidden in False, True:
        Path("lab.py").write_text(
            "from lc3hw.grading import case, check\n"
            f"@case(hidden={hidden}, parameters=[12321])\n"
            f"def test_copy(machine, value):\n    {statement}\n"
        )
        reports = collect_reports(spec_path="lab.py")
        assert find_leaking_reports(reports) == ({"r.json"} if hidden else set(reports))


def test_a_hidden_case_earns_its_points_and_does_not_hide_a_load_error():
    write_spec(cases="[[case]]\nhidden = true\npoints = 3\ncall = 'F'\nexpect = { R0 = 1 }")
    Path("lab.asm").write_text(RIGHT)
    assert "pass  case 1 (3/3)" in collect_reports()["out/lab.txt"]
    Path("lab.asm").write_text(RIGHT.replace("#1", "#99"))
    assert all("#99" in text for name, text in collect_reports().items() if name != "r.csv")


@pytest.fixture
def three_cases():
    cases = (
        f"[[case]]\nname = '{name}'\nexpect = {{ R0 = {value} }}\n"
        for name, value in [("Low", 1), ("High", 2), ("1", 3)]
    )
    write_spec(cases=f"call = 'F'\nset = {{ x4000 = '{'x' * 900}' }}\n{''.join(cases)}")
    Path("lab.asm").write_text(WRONG)


@pytest.mark.usefixtures("three_cases")
@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["High"], ["High"]),
        (["2"], ["High"]),
        (["1"], ["1"]),
        (["high", "Low", "2"], ["Low", "High"]),
    ],
)
def test_only_selects_by_name_and_then_by_number(names, expected):
    result = run_grader("lab.asm", "--json", "-", *(f"--only={name}" for name in names))
    (submission,) = json.loads(result.stdout)["submissions"]
    assert [case["name"] for case in submission["cases"]] == expected
    assert (submission["possible"], result.exit_code) == (len(expected), expected != ["High"])


@pytest.mark.usefixtures("three_cases")
def test_only_with_an_unknown_name():
    result = run_grader("lab.asm", "--only", "Hihg")
    assert result.exit_code == 2
    assert '--only: lab.toml has no case "Hihg"; did you mean "High"?' in result.stderr


@pytest.mark.usefixtures("three_cases")
def test_only_keeps_the_number_of_the_case_in_the_replay():
    assert "--case lab.toml 3" in run_grader("lab.asm", "--only", "1").stdout


@pytest.mark.parametrize("is_hidden", [False, True])
def test_only_the_json_has_the_coverage_of_hidden_cases(is_hidden):
    Path("lab.asm").write_text(".ORIG x3000\nF ADD R0, R0, #0\nBRz END\nNOT R0, R0\nEND RET\n.END")
    second = f"[[case]]\nhidden = {json.dumps(is_hidden)}\nset = {{ R0 = -1 }}"
    write_spec(cases=f"call = 'F'\nexpect = {{ R0 = 0 }}\n[[case]]\n{second}")
    assert "coverage" not in run_grader("lab.asm").stdout
    reports = collect_reports("--coverage")
    coverage = json.loads(reports["r.json"])["submissions"][0]["coverage"]
    assert (coverage["executed_count"], coverage["gaps"]) == (4, [])
    for name in "table", "g.json", "out/lab.txt":
        assert f"coverage: {4 - is_hidden} of 4 instructions" in reports[name]
        assert ("lab.asm:4: never ran: NOT R0, R0" in reports[name]) == is_hidden
        assert ("leaves out the hidden cases" in reports[name]) == is_hidden
