import json

from tests.toolchain.commands import list_files, run_cli
from tests.toolchain.samples import HI


def test_warnings_pass_and_nothing_is_written(tmp_path):
    result = run_cli(tmp_path, "check a.asm b.asm", a=HI, b=HI.replace("PUTS", "PUST"))
    assert (result.exit_code, result.stdout) == (0, "")
    assert "b.asm:3:1" in result.stderr
    assert list_files(tmp_path) == ["a.asm", "b.asm"]


def test_json(tmp_path):
    result = run_cli(tmp_path, "check --json a.asm none.asm", a=HI.replace("BUF", "go"))
    duplicate, missing = json.loads(result.stdout)
    assert (result.exit_code, result.stderr) == (1, "")
    assert [duplicate[key] for key in ("file", "line", "column", "end_column")] == [
        "a.asm",
        6,
        1,
        3,
    ]
    assert duplicate["notes"][0]["line"] == 2
    assert (missing["file"], missing["severity"]) == ("none.asm", "error")


def test_an_object_file_is_rejected(tmp_path):
    run_cli(tmp_path, "asm a.asm", a=HI)
    assert "machine code" in run_cli(tmp_path, "check a.obj").stderr
