"""`lc3hw asm`: sources to object and symbol files."""

import click

from lc3hw.cli import print_error
from lc3hw.cli.extension_option import extension_option
from lc3hw.errors import Error, UsageError
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.files import STANDARD_OUTPUT, is_standard_output
from lc3hw.text import escape_control_characters
from lc3hw.toolchain.loader import assemble_file, load_files
from lc3hw.toolchain.objects.formats import FORMATS
from lc3hw.toolchain.objects.formats.listing import format_listing
from lc3hw.toolchain.objects.linker import link, merge_images
from lc3hw.toolchain.objects.writer import plan_outputs, save


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="The file to write, a directory for them all, or - for standard output.",
)
@click.option(
    "--format",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="Default: classic, or lc3tools for a program with several blocks.",
)
@click.option("--link", "is_linked", is_flag=True, help="Link them all into one object file.")
@click.option("--listing", "print_listing", is_flag=True, help="Print each line beside its words.")
@click.option("--force", is_flag=True, help="Replace a .hex or .bin that may have been typed.")
@extension_option
def command(
    sources: tuple[str, ...],
    output: str | None,
    format: str | None,
    is_linked: bool,
    print_listing: bool,
    force: bool,
    extensions: ExtensionSet,
) -> None:
    """Assemble each SOURCE to NAME.obj and NAME.sym beside it.

    A SOURCE is assembly language, or machine code in a .bin or .hex file. With --link it
    may be an object file too, and the output is named after the first.

    \b
    Example:
      lc3hw asm hello.asm --listing
    """
    if print_listing and output and is_standard_output(output):
        raise UsageError(f"--listing and -o {output} cannot both be written to standard output")
    has_failed = False
    for source, path in plan_outputs(sources[:1] if is_linked else sources, output, format).items():
        try:
            if is_linked:
                images = load_files(sources, extensions)
                image = merge_images(images)
            else:
                images = [image := assemble_file(source, extensions)]
            for warning in (warning for part in images for warning in part.warnings):
                click.echo(warning.report(colour=True) + "\n", err=True)
            actual_format = save(image, path, format, force=force, inputs=sources[1:] * is_linked)
        except Error as error:
            print_error(error)
            has_failed = True
            continue
        if actual_format == "lc3tools" and not format:
            count = len(image.blocks)
            content = f"{count} blocks" if count > 1 else "this program unmistakably"
            name = "the output" if path == STANDARD_OUTPUT else path
            note = f"note: {name} is in the lc3tools format, as classic cannot hold {content}"
            click.echo(escape_control_characters(note), err=True)
        for part in link(images) if print_listing else ():
            if part.source:
                title = f"{escape_control_characters(part.name)}\n" if len(sources) > 1 else ""
                click.echo(title + format_listing(part))
    if has_failed:
        raise SystemExit(1)
