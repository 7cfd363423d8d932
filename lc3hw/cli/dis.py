"""`lc3hw dis`: a program back to source."""

import click

from lc3hw.cli.extension_option import extension_option
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.file_formats import SOURCE
from lc3hw.files import STANDARD_OUTPUT, write_output
from lc3hw.toolchain.disassembler.image import disassemble
from lc3hw.toolchain.loader import load
from lc3hw.toolchain.objects.linker import link


@click.command()
@click.argument("program")
@click.option("-o", "--output", metavar="OUT", default=STANDARD_OUTPUT, help="Write to this file.")
@click.option("--force", is_flag=True, help="Replace an existing source.")
@extension_option
def command(program: str, output: str, force: bool, extensions: ExtensionSet) -> None:
    """Print PROGRAM as source that assembles to the same words.

    Labels come from the .sym file beside it, or are made up.

    \b
    Example:
      lc3hw dis hello.obj
    """
    source = disassemble(*link([load(program, extensions)])).encode()
    inputs = [program, *(extension.origin.file for extension in extensions)]
    write_output(output, source, SOURCE, inputs=inputs, force=force)
