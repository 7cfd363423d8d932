"""The examples, which are installed as `lc3hw.examples`."""

import os
from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable

from lc3hw.files import check_output, has_content, translate_os_errors, write_output

#: What Python, or a run of an example, leaves beside them in a checkout
IGNORED_SUFFIXES = ("__", "__.py", ".obj", ".sym", ".vcd", ".gtkw", ".html")


def read_example_files(directory: Traversable | None = None) -> Iterator[tuple[str, bytes]]:
    """Yield the relative path and content of each."""
    for item in (directory or files("lc3hw.examples")).iterdir():
        if item.name.endswith(IGNORED_SUFFIXES) or item.name.startswith("."):
            continue
        if item.is_file():
            yield item.name, item.read_bytes()
        else:
            yield from ((f"{item.name}/{name}", data) for name, data in read_example_files(item))


def write_examples(directory: str, force: bool) -> int:
    """Return how many files there are. If any has been edited, none is written without `force`."""
    contents = {os.path.join(directory, name): data for name, data in read_example_files()}
    changed = {
        path: data
        for path, data in contents.items()
        if not (os.path.isfile(path) and has_content(path, data))
    }
    for path in filter(os.path.exists, changed):
        check_output(path, force=force)
    for path, data in changed.items():
        with translate_os_errors("write", path):
            os.makedirs(os.path.dirname(path) or os.curdir, exist_ok=True)
            write_output(path, data, force=force)
            if data.startswith(b"#!"):
                os.chmod(path, 0o755)
    return len(contents)
