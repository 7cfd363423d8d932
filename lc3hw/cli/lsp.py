"""`lc3hw lsp`: the language server."""

import click

from lc3hw.cli.extension_option import extension_option
from lc3hw.extensions.extension_set import ExtensionSet
lazy from lc3hw.toolchain.editor.lsp.server import server


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # VS Code passes it
@extension_option
def command(extensions: ExtensionSet) -> None:
    """Serve an editor over standard input and output.

    It speaks the Language Server Protocol: errors as you type, hover, go to definition,
    references, rename, completion, symbols and formatting.

    \b
    Example, in Neovim:
      :lua vim.lsp.start({ cmd = { "lc3hw", "lsp" } })
    """
    server.extensions = extensions
    server.serve_stdio()
