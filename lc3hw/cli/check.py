"""`lc3hw check`: the assembler's errors and warnings, with no files written."""

import json

import click

from lc3hw.cli.extension_option import extension_option
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.toolchain.loader import diagnose_files


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON list on standard output.")
@click.option("--link", "is_linked", is_flag=True, help="Check them as the files of one program.")
@extension_option
def command(
    sources: tuple[str, ...], as_json: bool, is_linked: bool, extensions: ExtensionSet
) -> None:
    """Report the errors and warnings in each SOURCE, and write nothing.

    A SOURCE is assembly language, or machine code in a .bin or .hex file. The status is 1
    if there is an error.

    \b
    Example:
      lc3hw check lab1.asm lab2.asm
    """
    records, has_failed = [], False
    for files in [sources] if is_linked else zip(sources):
        for diagnostic in diagnose_files(files, extensions, is_linked):
            has_failed |= diagnostic.severity == "error"
            if as_json:
                records.append(diagnostic.to_json())
            else:
                click.echo(diagnostic.report(colour=True) + "\n", err=True)
    if as_json:
        click.echo(json.dumps(records, indent=2))
    if has_failed:
        raise SystemExit(1)
