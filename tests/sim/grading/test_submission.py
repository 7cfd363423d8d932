from itertools import count, islice

import pytest

from lc3hw import Error
from lc3hw.sim.grading.grader import grade, grade_all
from lc3hw.sim.grading.spec import read_spec
from lc3hw.sim.grading.submission import Submission, SubmittedFile

MAIN = SubmittedFile("main.asm", b".ORIG x3000\nLDI R0, P\nHALT\nP .FILL x4000\n.END")
DATA = SubmittedFile("data.obj", bytes.fromhex("4000 0007"))
SYMBOLS = SubmittedFile("DATA.SYM", b"//\tN  4000\n")


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "files = ['main.asm', 'data.obj']\n[[case]]\nhidden = true\nexpect = {R0 = 7, N = 7}"
    (tmp_path / "spec.toml").write_text(text)
    return read_spec("spec.toml")


def test_files_in_memory_load_together(spec):
    assert (spec.files, spec.cases[0].hidden) == (("main.asm", "data.obj"), True)
    result = grade(spec, Submission("student", [MAIN, DATA, SYMBOLS]))
    assert (result.path, result.points) == ("student", 1)


def test_a_file_name_is_never_opened(spec, tmp_path):
    (tmp_path / "data.sym").write_bytes(SYMBOLS.data)
    (outcome,) = grade(spec, Submission("student", [MAIN, DATA])).outcomes
    assert outcome.problems == ["`N` is neither a number nor a label of the program"]


def test_submissions_are_taken_lazily(spec):
    submissions = (Submission(str(number), problem="main.asm is missing") for number in count())
    _, result = islice(grade_all(spec, submissions), 2)
    assert (result.path, result.error, result.points) == ("1", "error: main.asm is missing", 0)


def test_files_is_not_a_key_of_a_case(tmp_path):
    (tmp_path / "spec.toml").write_text("[[case]]\nfiles = 'a.asm'\noutput = ''")
    with pytest.raises(Error, match="`files` holds for every case"):
        read_spec(tmp_path / "spec.toml")
