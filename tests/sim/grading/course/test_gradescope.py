import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sim.grading.course.samples import (
    RIGHT,
    WRONG,
    get_results,
    read_csv,
    run_grader,
    write_download,
)

EXAMPLES = Path(__file__).parents[4] / "examples"
METADATA = """---
submission_1:
  :submitters:
  - :name: Student A
    :sid: '0071'
    :email: a@example.edu
  - :name: !binary |-
      Wm/Dqw==
    :sid:
    :email: z@example.edu
  :created_at: 2026-12-02 02:52:07.938335000 Z
  :results:
    tests: &1 []
    extra_data: {name: other, submitters: [{name: other}]}
  :history:
  - :submitters:
    - :name: Former Partner
    :results: *1
submission_2:
  :history: []
  :submitters:
  - :name: No
    :sid: 0072
    :email: b@example.edu
submission_3:
  :submitters:
  - {":name": Student C, ":sid": 73}
"""


def test_an_export_with_a_group(download_path):
    files = {
        "submission_metadata.yml": METADATA,
        "submission_1/src/Lab.asm": RIGHT,
        "submission_2/lab.asm": WRONG,
        "submission_2/submission_metadata.yml": "[",
        "submission_4/lab.asm": RIGHT,
    }
    write_download(download_path, {f"assignment_9_export/{k}": v for k, v in files.items()})
    assert get_results(download_path, "--csv", "grades.csv", "--feedback", "out") == {
        "Student A (0071), Zoë (z@example.edu)": 1,
        "No (0072)": 0,
        "Student C (73)": "missing lab.asm: the submission has no files",
        "submission_4": 1,
    }
    assert read_csv()[2:5] == [
        ["Student A", "", "0071", "a@example.edu", "", "1"],
        ["Zoë", "", "", "z@example.edu", "", "1"],
        ["No", "", "0072", "b@example.edu", "", "0"],
    ]
    assert (
        len(os.listdir("out")) == 5 and "score: 1/1" in Path("out/student-a_0071.txt").read_text()
    )
    result = run_grader(download_path, "--gradescope", "results.json")
    assert "--gradescope describes one submission, but there are 4" in result.stderr


@pytest.mark.parametrize(
    ("metadata", "expected_message"),
    [("a: [", "cannot read"), ("", "lists no submitters"), ("[" * 200, "nested more than 100")],
)
def test_invalid_metadata(metadata, expected_message):
    write_download("class", {"submission_metadata.yml": metadata, "submission_1/lab.asm": RIGHT})
    assert expected_message in run_grader("class").stderr


def test_a_submission_with_directories_is_never_taken_for_a_class():
    write_download("submission", {"a/lab.asm": RIGHT, "b/lab.asm": WRONG})
    for _ in range(2):
        assert not run_grader("submission", "--gradescope", "results.json").stderr
    results = json.loads(Path("results.json").read_text())
    assert "ambiguous: lab.asm could be any of" in results["output"]
    assert (results["score"], results["output_format"]) == (0, "text")
    assert [test["status"] for test in results["tests"]] == ["failed"]


@pytest.mark.slow
@pytest.mark.posix
@pytest.mark.parametrize(
    ("source", "expected_scores"),
    [("right.asm", [2, 1, 2]), ("wrong.asm", [2, 0, 0]), ("multiply.toml", [0, 0, 0])],
)
def test_the_example_autograder(source, expected_scores):
    shutil.copytree(EXAMPLES / "gradescope", "source")
    shutil.copy("source/run_autograder", ".")
    os.symlink(sys.prefix, "venv")
    content = (EXAMPLES / "grading" / source).read_text()
    write_download(".", {"results/": "", "submission/lab/Multiply.asm": content})
    environment = {**os.environ, "AUTOGRADER_ROOT": os.getcwd()}
    subprocess.run(["./run_autograder"], env=environment, check=True, timeout=120)
    text = Path("results/results.json").read_text()
    results = json.loads(text)
    assert [test["score"] for test in results["tests"]] == expected_scores
    assert results["score"] == sum(expected_scores)
    assert [test["visibility"] for test in results["tests"]][1:] == ["visible", "after_published"]
    assert source == "multiply.toml" or "1234" not in text
