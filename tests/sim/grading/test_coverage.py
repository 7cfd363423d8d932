from lc3hw.sim.grading.coverage import format_coverage
from lc3hw.sim.grading.grader import grade
from lc3hw.sim.grading.spec import read_spec
from lc3hw.sim.grading.submission import Submission, SubmittedFile

SOURCE = b""".ORIG x3000
ADD R0, R0, #0
BRzp DONE
NOT R0, R0
ADD R0, R0, #1
DONE HALT
.FILL 5
.END"""
OBJECT = bytes.fromhex("3000 1020 0602 903F 1021 F025 0005")


def report_coverage(directory, file, *inputs):
    text = "".join(f"[[case]]\nset = {{R0 = {value}}}\nstop = 'halt'\n" for value in inputs)
    (directory / "spec.toml").write_text(text)
    submission = Submission("student", [SubmittedFile(*file)])
    result = grade(read_spec(directory / "spec.toml"), submission, coverage=True)
    return format_coverage(result.coverage).splitlines()


def test_lines_and_branches_that_no_case_reached(tmp_path):
    assert report_coverage(tmp_path, ("p.asm", SOURCE), 1) == [
        "coverage: 3 of 5 instructions, 1 of 2 branch directions",
        "  p.asm:3: always taken: BRzp DONE",
        "  p.asm:4-5: never ran: NOT R0, R0",
    ]
    assert report_coverage(tmp_path, ("p.asm", SOURCE), -1)[1:] == [
        "  p.asm:3: never taken: BRzp DONE"
    ]


def test_the_cases_add_up(tmp_path):
    assert report_coverage(tmp_path, ("p.asm", SOURCE), 1, -1) == [
        "coverage: 5 of 5 instructions, 2 of 2 branch directions"
    ]


def test_an_object_file_is_reported_by_address(tmp_path):
    assert report_coverage(tmp_path, ("p.obj", OBJECT), 1) == [
        "coverage: 3 of 5 instructions, 1 of 2 branch directions",
        "  p.obj:x3001: always taken",
        "  p.obj:x3002: never ran",
    ]
