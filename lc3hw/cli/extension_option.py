"""`--extension` for the toolchain's commands, which do not import the simulator's options."""

import click

from lc3hw.extensions.loader import resolve_extensions

#: The command receives an `ExtensionSet`.
extension_option = click.option(
    "--extension",
    "extensions",
    metavar="NAME|FILE.py",
    multiple=True,
    callback=lambda context, parameter, sources: resolve_extensions(sources),
    help="Add a built-in extension, or the one in a Python file. Repeats.",
)
