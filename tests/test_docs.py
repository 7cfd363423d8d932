"""Follows the README and every docs page literally, in a directory with a copy of examples/.

A `console` block is `$ command` lines, each followed by its output, where `...` matches anything.
The text after each `(lc3) ` is typed into that command, and a block that starts with that prompt
continues the session. A command must succeed unless its output shows an error or a failure.
The `python` blocks of a page are one script. A block marked `file=NAME` is saved by that name, and
a `diff` block with that mark edits the file.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from lc3hw.cli import COMMANDS, main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
DEBUGGER_COMMAND = re.compile(r"^\(lc3\) (.*\n)", re.MULTILINE)
FAILURE = re.compile(r"^error: |\bFAIL\b", re.MULTILINE)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_command(arguments, directory, input_text="", may_fail=False):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    result = subprocess.run(
        arguments,
        cwd=directory,
        env={**os.environ, "PATH": path},
        input=input_text,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert may_fail or result.returncode == 0, f"{arguments[-1]}\n{result.stdout}"
    return result.stdout


def read_blocks(page):
    """Return each block's language, file name and text, with a debugger session as one block."""
    blocks = []
    for language, name, text in BLOCK.findall(page.read_text()):
        if language == "console" and DEBUGGER_COMMAND.match(text):
            text = blocks.pop()[2] + text
        blocks.append((language, name, text))
    return blocks


def apply_diff(path, diff):
    """Replace the lines marked `-`, which must occur once in the file, with those marked `+`."""
    old, new = ("\n" + "".join(re.findall(rf"(?m)^[{sign}](.*\n)", diff)) for sign in "-+")
    text = path.read_text()
    assert text.count(old) == 1, diff
    path.write_text(text.replace(old, new))


def check_transcript(command, expected, directory):
    typed_text = "".join(DEBUGGER_COMMAND.findall(expected))
    may_fail = bool(FAILURE.search(expected))
    output = run_command(["bash", "-c", command], directory, typed_text, may_fail)
    pattern = ".*".join(map(re.escape, expected.strip().split("...")))
    assert re.fullmatch(pattern, output.strip(), re.DOTALL), f"{command}\n{output}"


@pytest.mark.slow
@every_page
def test_commands_and_examples(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = ""
    for language, name, text in read_blocks(page):
        if language == "diff":
            apply_diff(tmp_path / name, text)
        elif name:
            (tmp_path / name).write_text(text)
        elif language == "python":
            script += text
        elif language == "console":
            for command, expected in COMMAND.findall(text):
                check_transcript(command, expected, tmp_path)
    (tmp_path / "page.py").write_text(script)
    run_command([sys.executable, "page.py"], tmp_path)


def get_anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in get_anchors(target)), link


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*pytest.*$", PAGES[0].read_text(), re.MULTILINE)
    assert f"\n{command}\n" in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(name):
    command = main.get_command(click.Context(main), name)
    assert re.search(rf"Examples?\b.*lc3hw.{{0,4}}{name}", command.help, re.DOTALL)
