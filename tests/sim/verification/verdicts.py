"""What the prover finds, and what docs/verification.md says that it finds."""

import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from lc3hw.cli import main
from lc3hw.sim.verification.counterexample import ProofFailure

PAGE = Path(__file__).parents[3] / "docs/verification.md"


def read_documented_table(heading):
    """Return the numbers in the page's table with first column `heading`, by row name."""
    table = re.search(rf"^\| {heading} \|.*\n(\|.*\n)+", PAGE.read_text(), re.MULTILINE)[0]
    cells = (row.strip("| ").split(" | ") for row in table.splitlines()[2:])
    return {name: [int(item.replace(",", "")) for item in counts] for name, *counts in cells}


def find_failure(prove, *arguments):
    try:
        prove(*arguments)
    except ProofFailure as failure:
        return failure
    return None


def run_prove(*arguments):
    return CliRunner().invoke(main, ["prove", *map(str, arguments)], catch_exceptions=False)


def run_printed_command(report):
    program, command, *arguments = shlex.split(report.splitlines()[-1])
    assert (program, command) == ("lc3hw", "prove")
    return run_prove(*arguments)
