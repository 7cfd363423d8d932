"""A submission whose files are in memory, and the loading of any submission."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from lc3hw.errors import Error
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.toolchain.assembler.parser import MAX_SOURCE_SIZE
from lc3hw.toolchain.loader import load_files
from lc3hw.toolchain.objects import formats
from lc3hw.toolchain.objects.formats import symbols
from lc3hw.toolchain.objects.formats.blocks import ObjectFormatError, check_no_overlap
from lc3hw.toolchain.objects.image import Image


class SubmittedFile(NamedTuple):
    name: str  #: for messages and the replay command; it is never opened
    data: bytes


class Submission(NamedTuple):
    name: str  #: becomes `Grade.path`
    #: In the order of loading. A `.sym` file holds the labels of the object file with its stem.
    files: Sequence[SubmittedFile] = ()
    problem: str | None = None  #: why it cannot be graded; every case fails with this message


def get_submission_name(submission: Submission | str) -> str:
    return submission if isinstance(submission, str) else submission.name


def load_submission(
    submission: Submission | str, extensions: ExtensionSet, private_paths: Iterable[str]
) -> list[Image]:
    """Return the images of `submission`, which is a path or has its files in memory.

    A path must not be a link to one of `private_paths`.
    """
    if isinstance(submission, str):
        _check_link(submission, private_paths)
        return load_files([submission], extensions, allow_declared=False)
    if submission.problem is not None:
        raise Error(submission.problem)
    symbol_files = {
        name.lower().removesuffix(".sym"): data
        for name, data in submission.files
        if name.lower().endswith(".sym")
    }
    files = [
        _read_file(file, symbol_files, extensions)
        for file in submission.files
        if not file.name.lower().endswith(".sym")
    ]
    if not files:
        raise Error(f"{submission.name} holds no instructions or data")
    return load_files(files, extensions, allow_declared=False)


def _check_link(path: str, private_paths: Iterable[str]) -> None:
    """A student's repository may hold a symbolic link, to a private file or to a terminal."""
    if not os.path.islink(path) or not os.path.exists(path):
        return
    if not os.path.isfile(path) and not path.startswith(("/dev/", "/proc/")):
        raise Error(f"{path} is a link, and not to a regular file")
    for private_path in filter(os.path.exists, private_paths):
        is_same_name = os.path.abspath(private_path) == os.path.abspath(path)
        if not is_same_name and os.path.samefile(private_path, path):
            raise Error(f"{path} is a link to a file of the grader")


def _read_file(
    file: SubmittedFile, symbol_files: Mapping[str, bytes], extensions: ExtensionSet
) -> Image | SubmittedFile:
    """Return a source as it is. An object is read here, since the loader would open its `.sym`."""
    name, data = file
    if len(data) > MAX_SOURCE_SIZE:
        raise Error(f"{name} is too large: the limit is {MAX_SOURCE_SIZE:,} bytes")
    format = formats.identify_format(name, data)
    if not (read_image := format and formats.FORMATS[format].read):
        return file
    try:
        image = read_image(name, data)
        check_no_overlap(image.blocks)
        symbol_data = symbol_files.get(os.path.splitext(name)[0].lower(), b"")
        image.symbols = {**symbols.read(symbol_data), **image.symbols}
    except ObjectFormatError as error:
        raise Error(f"{name}: not a valid {format} file: {error}") from None
    image.extensions = extensions
    return image
