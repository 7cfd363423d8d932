"""Runs the shell commands of faults.toml."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

CASES = tomllib.loads(Path(__file__).with_name("faults.toml").read_text())["case"]


@pytest.mark.linux
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_fault(case, tmp_path):
    programs = case.get("programs", {}).items()
    files = case.get("files", {}) | {
        name: f".ORIG x3000\n{body}\n.END\n" for name, body in programs
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    search_path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    result = subprocess.run(
        ["bash", "-c", case["run"]],
        cwd=tmp_path,
        env=os.environ | {"PATH": search_path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
    )
    output = (result.stdout + result.stderr).lower()
    assert result.returncode in case.get("status", [0]), output
    assert result.stdout == case.get("stdout", result.stdout)
    assert [text for text in case.get("contains", []) if text.lower() not in output] == []
    assert [text for text in [*case.get("lacks", []), "traceback"] if text.lower() in output] == []
    for name in case.get("unchanged", []):
        assert (tmp_path / name).read_text() == files[name]
