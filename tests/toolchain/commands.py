"""Running a toolchain command in a directory."""

from contextlib import chdir

from click.testing import CliRunner

from lc3hw.cli import main


def run_cli(directory, line, stdin=None, **sources):
    """Write each source to NAME.asm in `directory`, then run a command line there."""
    for name, text in sources.items():
        (directory / f"{name}.asm").write_bytes(text if isinstance(text, bytes) else text.encode())
    with chdir(directory):
        return CliRunner().invoke(main, line.split(), stdin, catch_exceptions=False)


def list_files(directory):
    return sorted(path.name for path in directory.iterdir())
