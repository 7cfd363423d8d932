import os
import random
import stat
import zipfile
from pathlib import Path

import pytest

from lc3hw.sim.grading.course import archives
from tests.sim.grading.course.samples import (
    RIGHT,
    WRONG,
    create_zip,
    get_results,
    run_grader,
    write_download,
)


def grade_student(files):
    """Return the result for `files`, after checking that the next student is still graded."""
    files = {f"a/{name}": content for name, content in files.items()} | {"b/lab.asm": RIGHT}
    first, second = get_results(write_download("class.zip", files)).values()
    assert second == 1
    return first


def test_no_name_in_an_archive_is_written(tmp_path):
    names = ["../../up", f"{tmp_path}/absolute", "C:\\drive", "con", "x" * 300, "A", "a", "\x1b\n"]
    write_download("class.zip", {f"{name}/lab.asm": RIGHT for name in names})
    assert run_grader("class.zip", "--feedback", "out").exit_code == 0
    written = {path.relative_to(tmp_path / "work") for path in tmp_path.rglob("*.*")}
    assert {path.parent for path in written} == {Path(), Path("out")}
    assert len(written) == len(names) + 2 and os.listdir(tmp_path) == ["work"]
    expected = {"up.txt", "student-con.txt", "a.txt", "a.2.txt", "student.txt", "x" * 30 + ".txt"}
    assert expected < set(os.listdir("out"))


@pytest.mark.parametrize(
    ("limit", "value", "expected_message"),
    [
        ("MAX_ENTRY_COUNT", 2, "has too many entries: the limit is 2"),
        ("MAX_ENTRY_COUNT", 1, "its index is too large: the limit is 250 bytes"),
        ("MAX_UNPACKED_BYTES", 100, "too large when unpacked: the limit is 100 bytes"),
    ],
)
def test_a_download_past_a_limit_is_refused(monkeypatch, limit, value, expected_message):
    monkeypatch.setattr(archives, limit, value)
    result = run_grader(write_download("class.zip", {f"{n}.asm": RIGHT for n in range(6)}))
    assert expected_message in result.stderr and result.exit_code == 1 and not result.stdout


def test_a_directory_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(archives, "MAX_ENTRY_COUNT", 2)
    write_download("class", {f"{n}.asm": RIGHT for n in range(3)})
    assert "class has too many entries" in run_grader("class").stderr


def test_a_submission_past_a_limit_fails_alone(monkeypatch):
    monkeypatch.setattr(archives, "MAX_NESTED_BYTES", 10_000)
    monkeypatch.setattr(archives, "MAX_NESTED_ENTRY_COUNT", 3)
    assert "lab.asm is too large: the limit is" in grade_student({"lab.asm": bytes(9 << 20)})
    large = create_zip({"lab.asm": bytes(10_001)})
    assert "x.zip is too large when unpacked" in grade_student({"x.zip": large})
    pair = create_zip({"p": "", "q": ""})
    assert "y.zip has too many entries" in grade_student({"x.zip": pair, "y.zip": pair})
    deep = create_zip({"y.zip": create_zip({"z.zip": create_zip({"lab.asm": RIGHT})})})
    assert "z.zip is nested too deeply" in grade_student({"x.zip": deep})
    assert grade_student({"lab.asm": RIGHT, "x.zip": large}) == 1


def test_an_unreadable_archive_or_entry_fails_alone():
    assert "cannot read x.zip: File is not a zip file" in grade_student({"x.zip": "text"})
    assert "cannot read x.tgz: Not a gzipped file" in grade_student({"x.tgz": "text"})
    encrypted = bytearray(create_zip({"lab.asm": RIGHT}))
    encrypted[encrypted.index(b"PK\1\2") + 8] |= archives.ENCRYPTED_FLAG
    assert grade_student({"x.zip": encrypted}) == "cannot read x.zip/lab.asm: it is encrypted"
    link = zipfile.ZipInfo("lab.asm")
    link.external_attr = stat.S_IFLNK << 16
    assert "it is a link" in grade_student({"x.zip": create_zip({link: "../solution.asm"})})


def test_a_corrupt_download_gives_no_traceback():
    generator = random.Random(1)
    original = create_zip({"a/lab.asm": RIGHT, "b/x.zip": create_zip({"lab.asm": WRONG})})
    for _ in range(15):
        data = bytearray(original)
        data[generator.randrange(len(data))] = generator.randrange(256)
        Path("class.zip").write_bytes(data)
        result = run_grader("class.zip")
        assert result.stdout.startswith("submission") or result.stderr.startswith("error: ")


def test_utf_8_names_without_the_flag():
    data = create_zip({"zoXX/lab.asm": RIGHT}).replace(b"XX", "ë".encode())
    Path("class.zip").write_bytes(data)
    assert get_results("class.zip") == {"class.zip/zoë": 1}


@pytest.mark.posix
def test_links_and_pipes_in_a_directory_are_not_opened():
    write_download(".", {"secret/lab.asm": RIGHT, "class/a/": "", "class/b/": "", "class/c/": ""})
    os.symlink("../../secret/lab.asm", "class/a/lab.asm")
    os.symlink("../../secret", "class/b/src")
    os.mkfifo("class/c/lab.asm")
    refusal = "cannot read lab.asm: it is a link or a special file, not a regular file"
    missing = "missing lab.asm: the submission has src"
    assert get_results("class") == {"class/a": refusal, "class/b": missing, "class/c": refusal}
