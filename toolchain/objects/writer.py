"""Writes an image's object and symbol files, both or neither, and chooses format and paths."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack

from lc3hw.arguments import check_boolean, check_choice, check_path, check_type
from lc3hw.errors import Error, UsageError
from lc3hw.file_formats import OutputFormat
from lc3hw.files import (
    STANDARD_OUTPUT,
    Path,
    get_identity,
    has_content,
    is_stream,
    open_output,
    read_bytes,
)
from lc3hw.toolchain.assembler.parser import MAX_SOURCE_SIZE
from lc3hw.toolchain.objects.formats import (
    FORMATS,
    HAND_WRITTEN_FORMATS,
    identify_format,
    symbols,
    words,
)
from lc3hw.toolchain.objects.image import Image
from lc3hw.toolchain.objects.linker import link

_FORMATS_BY_EXTENSION = {".hex": "hex", ".bin": "bin", ".memh": "memh", ".mem": "memh"}


def save(
    image: Image,
    path: Path,
    format: str | None = None,
    *,
    force: bool = False,
    inputs: Sequence[Path] = (),
) -> str:
    """Write an object file, and a `.sym` beside it unless `path` is a stream. Returns the format.

    With none given, the format is the one that the file's extension names, else `classic`, or
    `lc3tools` for a program that `classic` cannot hold. `force` replaces a hand-written file.
    Neither the image's own file nor any of `inputs` is ever replaced.
    """
    check_type("image", image, Image, "an Image from `assemble` or `load`")
    (image,) = link([image])  # no format records a reference
    path, force = check_path("path", path), check_boolean("force", force)
    format = check_choice("format", format, [*FORMATS, None])
    format = format or _FORMATS_BY_EXTENSION.get(os.path.splitext(path)[1].lower())
    format = format or ("classic" if _is_classic_unambiguous(image, path) else "lc3tools")
    if FORMATS[format].is_single_block and len(image.blocks) > 1:
        raise Error(
            f"{image.name} has {len(image.blocks)} blocks, and a {format} file holds only one; "
            "use `format` lc3tools, ensemble or memh",
            options=["format"],
        )
    data = FORMATS[format].write(image)
    output_format = OutputFormat(f"in the {format} format", FORMATS[format].extensions)
    symbol_path = symbols.get_sidecar_path(path)
    with ExitStack() as stack:  # neither file is replaced until both are written
        file = stack.enter_context(
            open_output(
                path,
                output_format,
                inputs=[image.name, *inputs],
                force=force,
                is_reproducible=lambda: has_content(path, data) or _has_checksum(path),
            )
        )
        if not is_stream(path):
            if not force:
                _check_not_hand_written(path, data)
            symbol_data = symbols.write(image, _collect_checksums(path, format, data))
            symbol_file = stack.enter_context(
                open_output(symbol_path, inputs=[image.name, *inputs], force=force)
            )
            symbol_file.write(symbol_data)
            symbol_file.flush()
        file.write(data)
        file.flush()
    return format


def _check_not_hand_written(path: str, data: bytes) -> None:
    """Raise if `path` holds words in text that no checksum identifies as generated."""
    old_data = read_bytes(path, MAX_SOURCE_SIZE) if os.path.isfile(path) else data
    if old_data != data and words.recognize_format(old_data) and not _has_checksum(path):
        message = f"will not replace {path} without `force`: it may have been typed by hand"
        raise Error(message, options=["force"])


def _has_checksum(path: str) -> bool:
    """Return whether the sidecar symbol file has the checksum of the file at `path`."""
    checksums = symbols.read_checksums(symbols.get_sidecar_path(path))
    return (
        bool(checksums) and symbols.compute_checksum(read_bytes(path, MAX_SOURCE_SIZE)) in checksums
    )


def _collect_checksums(path: str, format: str, data: bytes) -> list[str]:
    """Return the checksums of `data` and of its generated `hex` and `bin` siblings."""
    stem = os.path.splitext(path)[0]
    other_paths = (stem + FORMATS[name].suffix for name in HAND_WRITTEN_FORMATS)
    contents = [data] if format in HAND_WRITTEN_FORMATS else []
    contents += [
        read_bytes(other_path, MAX_SOURCE_SIZE)
        for other_path in other_paths
        if other_path != path and os.path.isfile(other_path) and _has_checksum(other_path)
    ]
    return list(map(symbols.compute_checksum, contents))


def _is_classic_unambiguous(image: Image, path: str) -> bool:
    """Return whether `image` is read back as classic, a format that has no signature."""
    try:
        return len(image.blocks) == 1 and (
            identify_format(path, FORMATS["classic"].write(image)) == "classic"
        )
    except Error:
        return False


def plan_outputs(sources: Sequence[str], output: str | None, format: str | None) -> dict[str, str]:
    """Return the object path for each source, or raise if one would overwrite another file.

    `output` is a file, or a directory for all of them. A source that is named twice counts once.
    """
    is_directory = output is not None and (os.path.isdir(output) or output.endswith(("/", os.sep)))
    is_directory = is_directory and output != STANDARD_OUTPUT
    unique = {os.path.abspath(source): source for source in sources}.values()
    if output is not None and not is_directory and len(unique) > 1:
        raise UsageError(
            f"with several sources, `output` must be a directory, got {output!r}",
            options=["output"],
        )
    outputs = {}
    for source in unique:
        name = os.path.splitext(source)[0] + FORMATS[format or "classic"].suffix
        if output is not None:
            name = os.path.join(output, os.path.basename(name)) if is_directory else output
        outputs[source] = name
    _check_output_conflicts(outputs.items())
    return outputs


def _check_output_conflicts(outputs: Iterable[tuple[str, str]]) -> None:
    readers, writers = {}, defaultdict(list)
    for source, output in outputs:
        readers[get_identity(os.path.abspath(source))] = source
        for path in (output, symbols.get_sidecar_path(output)):
            writers[get_identity(path)].append((source, path))
    for identity, ((source, path), *others) in writers.items():
        # A file that would replace itself is refused by `save`, and the others are still written.
        if readers.get(identity, source) != source:
            raise Error(f"will not write {path} over the input {readers[identity]}")
        if others and others[0][0] != source:
            raise Error(f"{source} and {others[0][0]} would both be written to {path}")
