import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack

import click

from lc3hw.cli import options
from lc3hw.errors import Error, UsageError
from lc3hw.file_formats import CORE_FILE, JSON_REPORT, JUNIT_REPORT
from lc3hw.files import (
    STANDARD_OUTPUT,
    check_output,
    is_standard_output,
    is_stream,
    open_output,
    write_output,
)
from lc3hw.sim.runtime.console.escapes import unescape_keys
lazy from lc3hw.sim.cores.campaign import Campaign
lazy from lc3hw.sim.cores.draft import draft_core_file
lazy from lc3hw.sim.cores.failure_files import write_failure_files
lazy from lc3hw.sim.cores.given_programs import prepare_program
lazy from lc3hw.sim.cores.reports import (
    build_report,
    format_json_report,
    format_junit_report,
    format_text_report,
)
lazy from lc3hw.sim.engines.core.model import load_core

MAX_LIMIT = 10_000_000  #: a program's whole log is kept in memory

failure_directory = click.option(
    "--failures",
    "failure_directory",
    metavar="DIRECTORY",
    help="Where a core's failing programs and waveforms go.  [default: CORE-failures]",
)


def get_failure_directory(core_path: str, directory: str | None) -> str:
    return directory or f"{os.path.splitext(core_path)[0]}-failures"


@click.command("verify")
@click.argument("paths", metavar="CORE.toml [PROGRAM...]", nargs=-1, required=True)
@click.option("--init", is_flag=True, help="Draft a core file from the Verilog sources given.")
@click.option("--top", metavar="MODULE", help="With --init, the module that is the core.")
@click.option(
    "-o", "--output", metavar="OUT", help="With --init, write to OUT, not standard output."
)
@click.option(
    "--instructions",
    type=options.Count(),
    default=1_000_000,
    show_default=True,
    help="How many random instructions to check.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Of the random programs.")
@click.option(
    "--input", "keys", metavar="TEXT", default="", help=r"Keys for each PROGRAM, with \n and \xHH."
)
@click.option(
    "--limit",
    type=options.Count(1),
    default=1_000_000,
    show_default=True,
    help="Check at most N instructions of each PROGRAM.",
)
@click.option("--json", "json_path", metavar="FILE", help="Write the results as JSON.")
@click.option("--junit", "junit_path", metavar="FILE", help="Write the results as JUnit XML.")
@failure_directory
@options.force
def command(
    paths: Sequence[str],
    init: bool,
    top: str | None,
    output: str | None,
    instructions: int,
    seed: int,
    keys: str,
    limit: int,
    json_path: str | None,
    junit_path: str | None,
    failure_directory: str | None,
    force: bool,
) -> None:
    """Test a Verilog or SystemVerilog LC-3 against the semantics. This needs the `verify` extra.

    \b
    Examples:
      lc3hw verify --init *.sv -o core.toml
      lc3hw verify core.toml
      lc3hw verify core.toml sort.asm --junit results.xml
    """
    if init:
        write_draft(paths, top, output or STANDARD_OUTPUT, force)
        return
    if top or output:
        raise UsageError("--top and --output go with --init")
    if limit > MAX_LIMIT:
        raise UsageError(
            f"--limit may be at most {MAX_LIMIT:,}: `sim --core --check` has no maximum"
        )
    core_path, *program_paths = paths
    formats = [
        (json_path, JSON_REPORT, format_json_report),
        (junit_path, JUNIT_REPORT, format_junit_report),
    ]
    campaign, files, failure = None, {}, None
    with ExitStack() as stack:
        outputs = [
            (
                stack.enter_context(open_output(path, format, inputs=paths, force=force)),
                format_report,
            )
            for path, format, format_report in formats
            if path is not None
        ]
        images = options.load_programs(program_paths)
        try:
            campaign = Campaign(load_core(core_path))
            programs = [
                prepare_program(campaign.runner, image, unescape_keys(keys), limit)
                for image in images
            ]
            campaign.run_directed_tests()
            campaign.run_interrupt_test()
            campaign.run_random_programs(instructions, seed)
            for program in programs:
                campaign.run_given_program(program)
            directory = get_failure_directory(core_path, failure_directory)
            files = {
                f.name: write_failure_files(campaign.runner, f, directory, force)
                for f in campaign.failures
            }
        except Error as error:  # a grader needs a report for this too
            campaign, failure = None, error
        report = build_report(core_path, campaign, files, failure.report() if failure else None)
        for file, format_report in outputs:
            file.write(format_report(report).encode())
            file.flush()
    if not campaign:
        assert failure
        raise failure
    is_stdout_taken = any(path and is_standard_output(path) for path in (json_path, junit_path))
    click.echo(format_text_report(campaign, files, is_passed=report["passed"]), err=is_stdout_taken)
    sys.exit(0 if report["passed"] else 1)


def write_draft(sources: Sequence[str], top: str | None, output: str, force: bool) -> None:
    check_output(output, CORE_FILE, inputs=sources, force=True)
    directory = "" if is_stream(output) else os.path.dirname(output)
    text = draft_core_file(sources, directory, top)
    write_output(output, text.encode(), CORE_FILE, inputs=sources, force=force)
    if not is_stream(output):
        count = text.count("# TODO")
        click.echo(f"wrote {output}" + f", with {count} marked TODO" * bool(count), err=True)
