"""Builds downloads, and runs `lc3hw test` on them."""

import csv
import io
import json
import zipfile
from pathlib import Path

from click.testing import CliRunner

from lc3hw.cli import main

CASES = """
call = "F"
limit = 100
[[case]]
name = "one"
expect = { R0 = 1 }
"""


def create_source(value):
    return f".ORIG x3000\nF AND R0, R0, #0\nADD R0, R0, #{value}\nRET\n.END\n"


RIGHT, WRONG = create_source(1), create_source(2)
DATA = ".ORIG x4000\n.FILL 1\n.END\n"


def write_spec(*names, cases=CASES):
    Path("lab.toml").write_text((f"files = {json.dumps(names)}\n" if names else "") + cases)


def create_zip(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def write_download(path, files):
    """Write `files` as a zip archive or a directory, according to `path`."""
    if path.endswith(".zip"):
        Path(path).write_bytes(create_zip(files))
        return path
    for name, content in files.items():
        file = Path(path, name)
        (file if name.endswith("/") else file.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            file.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def run_grader(*arguments, spec_path="lab.toml"):
    return CliRunner().invoke(main, ["test", spec_path, *arguments], catch_exceptions=False)


def get_results(*arguments):
    """Return the error, or else the points, of each submission by name."""
    submissions = json.loads(run_grader(*arguments, "--json", "-").stdout)["submissions"]
    results = {
        item["file"].replace("\\", "/"): (item["error"] or "").removeprefix("error: ")
        or item["points"]
        for item in submissions
    }
    assert len(results) == len(submissions)
    return results


def read_csv(path="grades.csv"):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))
