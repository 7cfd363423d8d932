import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lc3hw.sim.grading.course.canvas import parse_file_name
from tests.sim.grading.course.samples import (
    RIGHT,
    WRONG,
    create_zip,
    get_results,
    read_csv,
    run_grader,
    write_download,
    write_spec,
)

HEADER = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
ROSTER = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),Lab (81),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,10.00,1.00,(read only)
"A, Zoë",11,0071,za,S1,,,
"B, Student",12,0072,sb,S2,,EX,
"C, Student",13,0073,sc,S2,,,
"Student, Test",99,,abc123,S1,,,
"""


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ab_11_500_lab.asm", ("ab", "11", False, 500, "lab.asm")),
        ("ab_LATE_11_500_lab-2.asm", ("ab", "11", True, 500, "lab-2.asm")),
        ("a--b-late_11_500_lab.asm", ("a--b", "11", True, 500, "lab.asm")),
        ("slate_11_500_x_12_3_late.asm", ("slate", "11", False, 500, "x_12_3_late.asm")),
        ("late_11_500_lab.asm", ("late", "11", False, 500, "lab.asm")),
        ("group2_11_500_lab.asm", ("group2", "11", False, 500, "lab.asm")),
        ("李_11_text.html", ("李", "11", False, 0, "text.html")),
        ("a_b11_question_7_500_lab.asm", ("a_b", "11", False, 500, "lab.asm")),
        ("a_11_5_12_question_7_8_x.asm", ("a", "11", False, 5, "12_question_7_8_x.asm")),
        ("LATE_anon_Xy3zQ_500_lab.asm", ("anon_Xy3zQ", "", True, 500, "lab.asm")),
        ("lab_3.asm", None),
    ],
)
def test_file_names(name, expected):
    parsed = parse_file_name(name)
    assert (parsed and (*parsed.student[:2], *parsed[1:])) == expected


def test_from_the_download_to_the_gradebook(download_path):
    files = {
        "same_11_501_LAB.asm": RIGHT,
        "same_11_502_report.pdf": "",
        "same_LATE_12_503_lab-1.asm": WRONG,
        "c_13_504_lab.asm": WRONG,
        "c_13_1505_lab-1.asm": RIGHT,
        "d_14_506_lab.asm": RIGHT,
        "d_14_507_Lab.asm": WRONG,
        "e_15_text.html": "",
        "f_16_508_work.zip": create_zip({"w/lab.asm": RIGHT, "__MACOSX/w/._lab.asm": ""}),
        "__MACOSX/._same_11_501_LAB.asm": "",
    }
    write_download(download_path, files)
    assert get_results(download_path, "--csv", "grades.csv", "--feedback", "out") == {
        "same (11)": 1,
        "same (12)": 0,
        "c (13)": 1,
        "d (14)": "ambiguous: lab.asm could be any of Lab.asm, lab.asm",
        "e (15)": "missing lab.asm: the submission has text.html",
        "f (16)": 1,
    }
    header, points, *rows = read_csv()
    assert (header, points) == ([*HEADER, "lab"], ["Points Possible", "", "", "", "", "1"])
    assert {row[1]: row[5] for row in rows} == dict(
        zip(map(str, range(11, 17)), "101001", strict=True)
    )
    assert len(os.listdir("out")) == 6
    assert Path("out/same_12_503_feedback.txt").read_text() == (
        "lc3hw feedback for same (12)\nscore: 0/1\n\n"
        "FAIL  one (0/1)\n"
        "      R0: expected 1 (x0001), got 2 (x0002)\n"
        "      replay: lc3hw debug lab.asm --call F --limit 100\n\n"
        "note: submitted late\n"
    )
    feedback = Path("out/c_13_1505_feedback.txt").read_text()
    assert "note: graded lab-1.asm, which was uploaded after lab.asm" in feedback


def test_two_downloads_and_loose_files_are_merged_by_id():
    write_download("first.zip", {"a_11_1_lab.asm": WRONG, "b_12_2_lab.asm": WRONG})
    write_download(".", {"renamed_LATE_11_3_lab-1.asm": RIGHT})
    assert get_results("first.zip", "renamed_LATE_11_3_lab-1.asm") == {"a (11)": 1, "b (12)": 0}


@pytest.mark.parametrize(
    "files",
    [
        {"s1/a_11_1_lab.asm": RIGHT, "s2/b_12_2_lab.asm": WRONG},
        {"submissions.zip": create_zip({"a_11_1_lab.asm": RIGHT, "b_12_2_lab.asm": WRONG})},
    ],
)
def test_a_directory_of_downloads(files):
    assert get_results(write_download("class", files)) == {"a (11)": 1, "b (12)": 0}


def test_loose_files_keep_their_format_unless_it_is_chosen():
    write_spec()
    write_download(".", {"a_11_1_x.asm": RIGHT})
    assert "a_11_1_x.asm,1,1,1" in run_grader("a_11_1_x.asm", "--csv", "-").stdout
    assert '"a","11",,,,1' in run_grader("a_11_1_x.asm", "--csv", "-", "--csv-format=canvas").stdout


def test_only_earlier_outputs_are_replaced():
    write_download("class", {"a_11_1_lab.asm": RIGHT})
    arguments = ["class", "--csv", "grades.csv", "--feedback", "out"]
    assert [run_grader(*arguments).exit_code for _ in range(2)] == [0, 0]
    for path, text in ("out/a_11_1_feedback.txt", "Well done"), ("grades.csv", ROSTER):
        Path(path).write_text(text, "utf-8")
        assert "without --force" in run_grader(*arguments).stderr
        assert Path(path).read_text("utf-8") == text
        assert run_grader(*arguments, "--force").exit_code == 0


def test_an_empty_feedback_path_writes_nothing():
    result = run_grader(write_download("class", {"a_11_1_lab.asm": RIGHT}), "--feedback", "")
    assert "the output path is empty" in result.stderr and len(os.listdir()) == 2


def test_the_format_of_the_csv_can_be_chosen():
    write_download("class", {"a_11_1_lab.asm": RIGHT})
    run_grader("class", "--csv", "grades.csv", "--csv-format", "cases")
    assert read_csv() == [["submission", "points", "possible", "one"], ["a (11)", "1", "1", "1"]]
    write_download("logins", {"za/lab.asm": RIGHT, "sb/lab.asm": WRONG})
    run_grader("logins", "--csv", "grades.csv", "--assignment", "Lab 3")
    assert read_csv()[::3] == [[*HEADER, "Lab 3"], ["za", "", "", "za", "", "1"]]


def test_names_stay_text_in_every_report():
    name = '=1+1;@"<b>&\x1b[2J\nPoints Possible'
    write_download("class.zip", {f"{name}_11_1_{name}.pdf": "", f"{name}_12_2_lab.asm": WRONG})
    reports = ["--csv", "grades.csv", "--junit", "r.xml", "--json", "r.json", "--feedback", "out"]
    result = run_grader("class.zip", *reports)
    texts = [path.read_text() for path in [*Path("out").iterdir(), Path("grades.csv")]]
    assert all(text.replace("\n", "").isprintable() for text in [result.output, *texts])
    assert read_csv()[2][:2] == ["'=1+1;'@\"<b>&\\x1b[2J\\npoints possible", "11"]
    assert ElementTree.parse("r.xml").getroot()[0].get("name").startswith('=1+1;@"<b>&\\x1b')
    assert json.loads(Path("r.json").read_text())["submissions"][0]["students"][0]["name"] == name


@pytest.mark.parametrize(
    "roster",
    [
        ROSTER,
        ROSTER.replace(",11,", ",11.0,"),
        "\ufeffGrades\r\n\r\n" + ROSTER.replace("\n", "\r\n\r\n").replace("ID", "Id"),
        ROSTER.replace(",", ";").replace("; ", ", ").replace(".00", ",00"),
    ],
)
def test_a_roster_supplies_names_and_the_assignment(roster):
    Path("roster.csv").write_bytes(roster.encode())
    write_download("class", {"a_11_1_lab.asm": RIGHT, "sb_14_2_lab.asm": WRONG})
    result = run_grader("class", "--roster", "roster.csv", "--csv", "grades.csv")
    assert read_csv() == [
        [*HEADER, "Lab (81)"],
        ["Points Possible", "", "", "", "", "1"],
        ["A, Zoë", "11", "0071", "za", "S1", "1"],
        ["sb", "14", "", "", "", "0"],
    ]
    assert result.stderr == (
        "warning: not in roster.csv: sb (14)\n"
        "warning: no submission, so no grade: B, Student (12); C, Student (13)\n"
    )


def test_a_roster_identifies_directories():
    Path("roster.csv").write_text(ROSTER, "utf-8")
    write_download("class", {"ZA/lab.asm": RIGHT, "72/lab.asm": WRONG, "13/lab.asm": RIGHT})
    arguments = ["class", "--roster", "roster.csv", "--csv", "grades.csv", "--assignment"]
    assert "Quiz (7) is out of 10 points in Canvas" in run_grader(*arguments, "quiz").stderr
    assert {row[1]: row[5] for row in read_csv()[1:]} == {"": "10", "11": "1", "12": "0", "13": "1"}
    assert "(Quiz (7), Lab (81))" in run_grader(*arguments, "exam").stderr
    write_download("class", {"11/lab.asm": WRONG})
    assert "A, Zoë (11) has two submissions" in run_grader(*arguments, "lab").stderr


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        (b"name,grade\n", "has no header row with `Student` and `ID`"),
        (b"Student,ID\n", "lists no students"),
        (b"Student,ID\nA,1.2E+07\n", "the ID of A is 1.2E+07, not a whole number"),
        (b'Student,ID\n"A,1\n', "is not valid CSV"),
        (b"Student,ID\n\xeb,1\n", "is not UTF-8 text"),
        (b"PK\3\4", "it is a zip archive or an office document"),
    ],
)
def test_an_invalid_roster(data, expected_message):
    write_download(".", {"roster.csv": data, "lab.asm": RIGHT})
    assert expected_message in run_grader("lab.asm", "--roster", "roster.csv").stderr
