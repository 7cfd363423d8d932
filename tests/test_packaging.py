import importlib
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
INSTALLED_AS = {"lc3hw": "lc3hw", "sim": "lc3hw/sim", "toolchain": "lc3hw/toolchain"}
INSTALLED_AS["examples"] = "lc3hw/examples"
VS_CODE_EXTENSION = "toolchain/editor/vscode"  #: it is packaged on its own


def list_source_files(root):
    return {
        f"{installed}/{path.relative_to(root / directory).as_posix()}"
        for directory, installed in INSTALLED_AS.items()
        for path in (root / directory).rglob("*")
        if path.is_file()
        if "__pycache__" not in path.parts and not path.is_relative_to(root / VS_CODE_EXTENSION)
    }


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    modules = [name for name in list_source_files(ROOT) if name.endswith(".py")]
    modules = [name for name in modules if not re.match("lc3hw/examples/.*/", name)]  # data
    assert set(listed) == {name.rpartition("/")[0].replace("/", ".") for name in modules}


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_fresh_install_works_from_another_folder(origin, tmp_path):
    def call(*arguments):
        return subprocess.check_output(arguments, cwd=tmp_path, input=b"")

    pip, lc3hw = tmp_path / "env/bin/pip", tmp_path / "env/bin/lc3hw"
    call(sys.executable, "-m", "venv", "env")
    call("git", "clone", "-q", ROOT, "clone")
    if origin == "git":
        call(pip, "install", "-q", f"git+{ROOT.as_uri()}")
    else:
        expected = list_source_files(tmp_path / "clone")
        call(pip, "wheel", "-q", "--no-deps", "./clone")
        (wheel,) = tmp_path.glob("*.whl")
        names = zipfile.ZipFile(wheel).namelist()
        assert {name for name in names if ".dist-info/" not in name} == expected
        call(pip, "install", "-q", wheel)

    call(lc3hw, "examples")
    assert (tmp_path / "examples/gradescope/run_autograder").stat().st_mode & 0o100
    call(lc3hw, "asm", "examples/hello.asm", "-o", "hello.obj")
    assert call(lc3hw, "run", "hello.obj") == b"Hello, LC-3!\n"
    assert call(lc3hw, "sim", "hello.obj", "--vcd", "hello.vcd") == b"Hello, LC-3!\n"
    assert b"$enddefinitions" in (tmp_path / "hello.vcd").read_bytes()
    call(lc3hw, "view", "hello.obj", "-o", "hello.html")
    assert b"fpga" in call(lc3hw, "--help")


@pytest.mark.parametrize("name", ["tests", "docs"])
def test_the_rest_of_a_checkout_is_not_in_the_package(name):
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(f"lc3hw.{name}")
