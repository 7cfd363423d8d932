"""The files under one directory. Every path from the browser is checked here."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path

from lc3hw.errors import Error, UsageError
from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.files import read_bytes, rewrite_file, translate_os_errors, write_output
from lc3hw.gui.text_files import TextFile, decode_file
from lc3hw.toolchain.assembler.assembly import assemble
from lc3hw.toolchain.assembler.parser import MAX_SOURCE_SIZE
from lc3hw.toolchain.loader import FileContent, load_files
from lc3hw.toolchain.objects.formats import HAND_WRITTEN_FORMATS, identify_format
from lc3hw.toolchain.objects.formats.symbols import get_sidecar_path
from lc3hw.toolchain.objects.image import Image
lazy from lc3hw.toolchain.disassembler.image import disassemble

SOURCE_SUFFIXES = (".asm", ".bin", ".hex", ".s", ".lc3")
SUFFIXES = (*SOURCE_SUFFIXES, ".obj")
MAX_LISTED_FILE_COUNT = 1000
MAX_LISTED_DIRECTORY_COUNT = 500


def get_version(data: bytes | None) -> str | None:
    """Return what identifies a file's content, or None for a missing file."""
    return None if data is None else sha256(data).hexdigest()


def is_object_file(name: str, data: bytes) -> bool:
    """Whether `data` is machine code that the editor shows as a read-only disassembly."""
    with suppress(Error):
        return identify_format(name, data) not in (None, *HAND_WRITTEN_FORMATS)
    return False


class Workspace:
    """A file's `name` is its path from `root`, with slashes and without symbolic links.

    The process must run in `root`, because the loader finds a `.sym` file by the image's name.
    """

    def __init__(self, paths: Sequence[str] = ()) -> None:
        """`root` is the directory that holds all of `paths`: programs, or a directory."""
        files = [path for path in paths if not os.path.isdir(path)]
        parents = [os.path.dirname(path) if path in files else path for path in paths]
        try:
            self.root = Path(os.path.commonpath(map(os.path.realpath, parents or ["."])))
        except ValueError:
            raise UsageError("the programs must be on one drive") from None
        #: The names of the programs, which may have any suffix.
        self.programs = [self._get_relative_name(os.path.abspath(file)) for file in files]
        self.programs = list(dict.fromkeys(self.programs))
        for file in files:
            if os.path.exists(file) and not os.path.isfile(file):
                raise Error(f"{file} is not a regular file")
            read_bytes(file, MAX_SOURCE_SIZE)

    def resolve_path(self, name: str) -> Path:
        """Follow any symbolic links, and raise if the result lies outside `root`."""
        try:
            path = Path(os.path.realpath(self.root / name))
        except ValueError, OSError:
            raise Error(f"{name!r} is not a valid file name") from None
        if not path.is_relative_to(self.root):
            raise Error(f"{name} is outside {self.root}")
        return path

    def _get_relative_name(self, name: str) -> str:
        return self.resolve_path(name).relative_to(self.root).as_posix()

    def resolve_name(self, name: str) -> str:
        """Return the one name of the file `name`, or raise unless it may be a program."""
        name = self._get_relative_name(name)
        is_hidden = any(part.startswith(".") for part in name.split("/"))
        if name not in self.programs and (is_hidden or not name.lower().endswith(SUFFIXES)):
            expected = f"{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}"
            raise Error(f"{name} is hidden, or its name does not end with {expected}")
        return name

    def list_files(self) -> list[str]:
        return list(islice(self._iterate_files(), MAX_LISTED_FILE_COUNT))

    def _iterate_files(self) -> Iterator[str]:
        """Search breadth first, so that the limits cut off the deepest files."""
        directories = [self.root]
        for directory in islice(directories, MAX_LISTED_DIRECTORY_COUNT):
            with suppress(OSError), os.scandir(directory) as entries:
                for entry in sorted(entries, key=lambda entry: entry.name.casefold()):
                    if entry.is_dir(follow_symlinks=False) and entry.name[0] != ".":
                        directories.append(Path(entry))
                    elif entry.name.lower().endswith(SUFFIXES) and os.path.isfile(entry):
                        with suppress(Error):
                            self.resolve_name(entry.path)
                            yield Path(entry).relative_to(self.root).as_posix()

    def read_file(self, name: str) -> bytes | None:
        """Return None if there is no such file."""
        path = self.root / self.resolve_name(name)
        if os.path.exists(path) and not os.path.isfile(path):
            raise Error(f"{name} is not a regular file")
        return read_bytes(path, MAX_SOURCE_SIZE) if os.path.exists(path) else None

    def read_text(self, name: str) -> tuple[str, bytes]:
        """Return what the editor shows for a file, and the file's content."""
        if (data := self.read_file(name)) is None:
            raise Error(f"{name} does not exist")
        if is_object_file(name, data):
            return "\n".join(self.load_images([(name, data)])[0].source), data
        return decode_file(data).text, data

    def write_file(self, name: str, data: bytes) -> None:
        path = self.root / self.resolve_name(name)
        if len(data) > MAX_SOURCE_SIZE:
            raise Error(f"{name} is too large: the limit is {MAX_SOURCE_SIZE:,} bytes")
        if os.path.exists(path):
            rewrite_file(path, data)
        else:
            with translate_os_errors("write", name):
                path.parent.mkdir(parents=True, exist_ok=True)
            write_output(path, data)

    def get_text_file(self, name: str) -> TextFile:
        """Return the encoding and line ends that a save of `name` keeps."""
        return decode_file(self.read_file(name) or b"")

    def load_images(
        self, files: Sequence[FileContent], extensions: ExtensionSet = NO_EXTENSIONS
    ) -> list[Image]:
        """Load `files` as one program. An object file gets its disassembly as its source."""
        for name, data in files:
            if identify_format(name, data):
                for suffix in ".sym", ".SYM":
                    self.resolve_path(get_sidecar_path(name).removesuffix(".sym") + suffix)
        images = load_files(files, extensions)
        for image, file in zip(images, files, strict=True):
            if is_object_file(*file):
                # Without `extensions`, so that the lines are the same under any settings.
                listing = assemble(disassemble(load_files([file])[0]), image.name)
                image.lines, image.source = listing.lines, listing.source
        return images
