import io
import tarfile
from pathlib import Path

import pytest

from tests.sim.grading.course.samples import (
    CASES,
    DATA,
    RIGHT,
    WRONG,
    create_zip,
    get_results,
    read_csv,
    run_grader,
    write_download,
    write_spec,
)

OBJECT = bytes.fromhex("3000 5020 1021 C1C0")
SYMBOLS = "// Symbol table\n//\tF  3000\n"


def create_tar(name, content):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content.encode()))
    return data.getvalue()


def test_a_directory_for_each_student(download_path):
    write_spec("lab.asm", "data.asm")
    files = {
        "all/a/LAB.ASM": RIGHT,
        "all/a/Data.asm.txt": DATA,
        "all/a/._LAB.ASM": b"\0\5\x16\7",
        "all/b/src/deep/lab (1).asm": WRONG,
        "all/b/data_LATE.asm": DATA,
        "all/c/lab.asm": RIGHT,
        "all/c/report.pdf": "%PDF-",
        "all/d/lab.asm": RIGHT,
        "all/d/old/lab.asm": WRONG,
        "all/d/data.asm": DATA,
        "all/e/lab.asm": RIGHT,
        "all/e/copy/lab.asm": RIGHT,
        "all/e/.git/lab.asm": WRONG,
        "all/e/data.asm": DATA,
        "all/f/": "",
        "all/g/.DS_Store": "",
        "all/h.zip": create_zip({"h\\lab.asm": RIGHT, "h\\data.asm": DATA}),
        "__MACOSX/all/a/._LAB.ASM": b"\0\5\x16\7",
    }
    empty = "missing lab.asm, data.asm: the submission has no files"
    expected = {
        "a": 1,
        "b": 0,
        "c": "missing data.asm: the submission has lab.asm, report.pdf",
        "d": "ambiguous: lab.asm could be any of lab.asm, old/lab.asm",
        "e": 1,
        "f": empty,
        "g": empty,
        "h.zip": 1,
    }
    assert list(get_results(write_download(download_path, files)).items()) == [
        (f"{download_path}/all/{name}", result) for name, result in expected.items()
    ]


@pytest.mark.parametrize("names", [(), ("lab.asm",)])
def test_a_file_for_each_student(download_path, names):
    write_spec(*names)
    files = {"a.asm": RIGHT, "a.obj": "old", "b.asm": WRONG, "c.obj": OBJECT, "c.sym": SYMBOLS}
    write_download(download_path, files | {"d.pdf": "%PDF-"})
    expected = {"a.asm": 1, "b.asm": 0, "c.obj": 1}
    assert get_results(download_path) == {f"{download_path}/{k}": v for k, v in expected.items()}
    assert "not part of any submission" in (stderr := run_grader(download_path).stderr)
    assert stderr.endswith("d.pdf\n")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"x.asm": RIGHT, "x.obj": "old", "notes.txt": ""}, 1),
        ({"x.OBJ": OBJECT, "X.SYM": SYMBOLS}, 1),
        ({"x.asm": RIGHT, "Support-1.asm": DATA}, 1),
        ({"x.tar.gz": create_tar("./x/x.asm", RIGHT)}, 1),
        ({"x.zip": create_zip({"y.zip": create_zip({"x.asm": RIGHT})})}, 1),
        ({"x.asm": RIGHT, "y.asm": WRONG}, "ambiguous: the program could be any of x.asm, y.asm"),
        ({"x.docx": ""}, "missing an .asm file: the submission has x.docx"),
    ],
)
def test_the_program_is_found_without_files(files, expected):
    write_spec(cases=f"support = 'support.asm'{CASES}")
    Path("support.asm").write_text(DATA)
    files = {f"a/{name}": content for name, content in files.items()} | {"b/b.asm": WRONG}
    assert get_results(write_download("class", files)) == {"class/a": expected, "class/b": 0}


def test_a_required_name_with_a_suffix_or_directory_of_its_own():
    write_spec("src/part.asm", "part-1.asm")
    files = {"src/part.asm": RIGHT, "old/part.asm": WRONG, "part-1-2.asm": DATA}
    assert get_results(write_download("mine", files), "--gradescope", "r.json") == {"mine": 1}


def test_one_students_directory_or_files_are_one_submission(download_path):
    write_spec("lab.asm", "data.asm")
    write_download(download_path, {"lab.asm": RIGHT, "lib/data.asm": DATA, "docs/notes.txt": ""})
    assert get_results(download_path) == {download_path: 1}
    write_download("a", {"lab.asm": RIGHT, "data.asm": DATA})
    write_download("b", {"lab.asm": WRONG, "data.asm": DATA})
    assert get_results("a/data.asm", "b/lab.asm", "a/lab.asm", "b/data.asm") == {"a": 1, "b": 0}


def test_several_paths_are_each_a_student_unless_they_hold_several():
    paths = [
        write_download("a", {"src/lab.asm": RIGHT}),
        write_download("b.zip", {"src/lab.asm": WRONG, "docs/notes.txt": ""}),
        write_download("c", {"docs/": ""}),
        write_download("section.zip", {"d/lab.asm": RIGHT, "e/lab.asm": WRONG}),
        "f.zip",
    ]
    Path("f.zip").write_text("text")
    results = get_results(*paths, "--csv", "grades.csv", "--csv-format", "canvas")
    assert results["f.zip"].startswith("cannot read f.zip: File is not a zip file")
    assert [row[3] + row[5] for row in read_csv()[2:]] == ["a1", "b0", "c0", "d1", "e0", "f0"]


def test_starter_code_does_not_make_a_class_one_submission():
    write_download("class", {"lab.asm": WRONG, "a/lab.asm": RIGHT, "b/lab.asm": WRONG})
    assert get_results("class") == {"class/a": 1, "class/b": 0, "class/lab.asm": 0}


def test_the_graders_own_files_are_no_submissions():
    write_spec(cases=f"support = 'support.asm'{CASES}")
    write_download(".", {"support.asm": DATA, "a.asm": RIGHT, "b.asm": WRONG})
    for _ in range(2):
        assert get_results(".", "--feedback", "out") == {"./a.asm": 1, "./b.asm": 0}


def test_the_directory_of_the_reference_can_be_graded():
    write_spec("lab.asm", cases=f"reference = 'solution/lab.asm'\ncompare = ['R0']{CASES}")
    assert get_results(write_download("solution", {"lab.asm": RIGHT})) == {"solution": 1}


def test_the_replay_names_the_file_for_its_reader():
    write_download("class", {"a_1_2_Lab-1.asm": WRONG})
    assert "a_1_2_Lab-1.asm --call F" in run_grader("class").stdout
    run_grader("class", "--feedback", "out")
    assert "lc3hw debug Lab.asm --call F" in Path("out/a_1_2_feedback.txt").read_text()


def test_a_download_with_no_submission_is_an_error(download_path):
    result = run_grader(write_download(download_path, {"notes.txt": ""}))
    assert result.exit_code == 1 and "holds no submission" in result.stderr
