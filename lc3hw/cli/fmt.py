"""`lc3hw fmt`: format sources in place."""

import click

from lc3hw.cli import print_error
from lc3hw.cli.extension_option import extension_option
from lc3hw.errors import Error
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.files import STANDARD_OUTPUT, read_standard_input, write_output
from lc3hw.text import escape_control_characters
from lc3hw.toolchain.assembler.parser import MAX_SOURCE_SIZE
from lc3hw.toolchain.editor.formatter import format_bytes, format_file

STANDARD_INPUT_NAME = "<stdin>"


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Change nothing; fail if a file is not formatted.")
@extension_option
def command(sources: tuple[str, ...], check: bool, extensions: ExtensionSet) -> None:
    """Lay out each SOURCE in columns, in place.

    Comments, strings and the assembled words stay the same. A file that cannot be parsed is
    left as it is. A SOURCE of - filters standard input to standard output.

    \b
    Example:
      lc3hw fmt lab1.asm
    """
    has_failed = False
    for source in sources:
        try:
            if source == "-":
                source, is_changed = (
                    STANDARD_INPUT_NAME,
                    filter_standard_input(write=not check, extensions=extensions),
                )
                is_changed &= check  # a filter prints only its result
            else:
                is_changed = format_file(source, write=not check, extensions=extensions)
            if is_changed:
                verb = "would reformat" if check else "reformatted"
                click.echo(f"{verb} {escape_control_characters(source)}", err=True)
                has_failed |= check
        except Error as error:
            print_error(error)
            has_failed = True
    if has_failed:
        raise SystemExit(1)


def filter_standard_input(write: bool, extensions: ExtensionSet) -> bool:
    """Return whether formatting changes standard input. With `write`, print the result."""
    data = read_standard_input(MAX_SOURCE_SIZE)
    formatted = format_bytes(data, STANDARD_INPUT_NAME, extensions)
    if write:
        write_output(STANDARD_OUTPUT, formatted)
    return formatted != data
