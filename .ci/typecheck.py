"""Run mypy and the import contracts on the source, laid out as the wheel installs it."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / "pyproject.toml"
DIRECTORIES = {"lc3hw": "lc3hw", "sim": "lc3hw/sim", "toolchain": "lc3hw/toolchain"}

with tempfile.TemporaryDirectory() as scratch:
    for directory, installed in DIRECTORIES.items():
        shutil.copytree(ROOT / directory, Path(scratch, installed), dirs_exist_ok=True)
    mypy = ["mypy", "--config-file", CONFIG, "lc3hw"]
    imports = ["lint-imports", CONFIG, "--no-cache", "--no-logo"]
    tools = {**os.environ, "PATH": str(Path(sys.executable).parent)}
    checks = [
        [*mypy, "--platform", platform, "--cache-dir", ROOT / ".mypy_cache" / platform]
        for platform in ("linux", "win32")
    ]
    statuses = [subprocess.call(check, cwd=scratch, env=tools) for check in (*checks, imports)]
sys.exit(any(statuses))
