"""`lc3hw gui`: the browser application."""

import threading
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any
lazy import webbrowser

import click

from lc3hw.cli import options
from lc3hw.errors import Error
from lc3hw.extensions.loader import is_extension_file
from lc3hw.text import escape_control_characters
lazy from lc3hw.extensions.loader import resolve_extensions
lazy from lc3hw.gui.endpoint import Endpoint
lazy from lc3hw.gui.server import run_server
lazy from lc3hw.gui.workspace import Workspace
lazy from lc3hw.sim.runtime.machine_config import create_config
lazy from lc3hw.sim.runtime.run_config import RunConfig

LIBRARIES = ("nicegui", "starlette", "uvicorn", "websockets")
MISSING_EXTRA_MESSAGE = (
    "the `gui` extra is not installed: in lc3hw's directory, run `pip install '.[gui]'`"
)


@click.command("gui")
@click.argument("programs", metavar="[PROGRAM]...", nargs=-1)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Listen on this port; 0 is any free one.  [default: one for each directory]",
)
@click.option("--no-browser", is_flag=True, help="Only print the URL.")
@options.booting
@options.create_config_option("key_delay")
@options.keys
@options.strict
def command(
    programs: Sequence[str],
    port: int | None,
    no_browser: bool,
    presets: Sequence[str],
    extensions: Sequence[str],
    keys: bytes,
    **settings: Any,
) -> None:
    """Edit, run and debug in the browser, down to the clock cycle and backwards.

    The browser can open the files under the directory that holds every PROGRAM, or else under the
    current one. A PROGRAM may be a directory too. Ctrl-C stops the server.

    \b
    Examples:
      lc3hw gui
      lc3hw gui main.asm library.asm --strict
    """
    if not all(map(find_spec, LIBRARIES)):
        raise Error(MISSING_EXTRA_MESSAGE)
    workspace = Workspace(programs)
    # The server changes directory.
    settings["extensions"] = [Path(s).absolute() if is_extension_file(s) else s for s in extensions]
    resolve_extensions(create_config(settings).extensions)
    config = RunConfig(settings, list(map(options.parse_preset, presets)), input=keys)
    endpoint = Endpoint(str(workspace.root), port)
    click.echo(endpoint.url)
    message = f"serving the files under {workspace.root}; press Ctrl-C to stop"
    click.echo(escape_control_characters(message), err=True)
    if not no_browser:  # it starts while the server's modules load, and may block
        threading.Thread(target=webbrowser.open, args=[endpoint.url], daemon=True).start()
    run_server(endpoint, workspace, config)
