import click

from lc3hw.cli import options
from lc3hw.extensions.loader import resolve_extensions
from lc3hw.file_formats import CSV_TABLE
from lc3hw.files import has_content, open_output
lazy from lc3hw.hdl.control.microcode_csv import (
    find_undefined_states,
    format_microcode_csv,
    is_unedited_export,
    read_microcode_csv,
)
lazy from lc3hw.hdl.extension import describe_hardware


@click.command("microcode")
@click.argument("csv_path", metavar="[FILE]", required=False)
@options.edition
@options.extensions
@click.option("--names", is_flag=True, help="Name each mux's choice, and say what each state does.")
@click.option("--blank", is_flag=True, help="A worksheet: what each state does, and no signals.")
@options.output
@options.force
def command(
    csv_path: str | None,
    edition: int,
    extensions: tuple[str, ...],
    names: bool,
    blank: bool,
    output: str,
    force: bool,
) -> None:
    """Print the control store as CSV, for `sim --microcode`.

    It is the book's, or else the one in FILE, checked and rewritten.

    \b
    Examples:
      lc3hw microcode --names -o mine.csv
      lc3hw microcode --edition 2 --blank -o worksheet.csv
      lc3hw microcode worksheet.csv --edition 2 --names
    """
    edition = resolve_extensions(extensions).edition or edition
    if csv_path is None:
        microcode = describe_hardware(edition, extensions).resolve_microcode(None)
    else:
        microcode = read_microcode_csv(csv_path, edition, extensions)
    if empty_states := find_undefined_states(microcode):
        states = ", ".join(map(str, empty_states))
        click.echo(f"warning: these states can be reached, but are empty: {states}", err=True)
    data = format_microcode_csv(
        microcode, edition, names=names, blank=blank, extensions=extensions
    ).encode()
    with open_output(
        output,
        CSV_TABLE,
        inputs=[csv_path] if csv_path else [],
        force=force,
        is_reproducible=lambda: has_content(output, data) or is_unedited_export(output),
    ) as file:
        file.write(data)
