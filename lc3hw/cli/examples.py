"""`lc3hw examples`: write out the examples of an installed copy."""

import click

from lc3hw.cli import options
from lc3hw.text import escape_control_characters
lazy from lc3hw.example_files import write_examples


@click.command()
@click.argument("directory", default="examples")
@options.force
def command(directory: str, force: bool) -> None:
    """Write the example programs into DIRECTORY.

    The default is `examples`, in the current directory.

    \b
    Example:
      lc3hw examples && lc3hw run examples/hello.asm
    """
    file_count = write_examples(directory, force)
    click.echo(escape_control_characters(f"wrote {file_count} files to {directory}"), err=True)
