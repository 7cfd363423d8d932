"""Reports the mistakes in an extension's logic that appear only when the design is elaborated."""

import os
import re
from functools import lru_cache

from amaranth.back import rtlil

from lc3hw.extensions.errors import ExtensionError, Origin, locate_errors
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.hdl.computer import Computer
from lc3hw.hdl.control.word import Microcode
from lc3hw.hdl.extension import describe_hardware


def check_extension_hardware(
    edition: int, microcode: Microcode | None, extensions: ExtensionSet
) -> None:
    """Raise unless a `Computer` with these arguments can be built and elaborated."""
    added = describe_hardware(edition, extensions)
    added.resolve_microcode(microcode)
    added.check_devices()
    _check_logic(edition, extensions)


@lru_cache(maxsize=16)
def _check_logic(edition: int, extensions: ExtensionSet) -> None:
    """Raise on a combinational loop, a signal with two drivers or a failing `elaborate`."""
    functions = [function for extension in extensions for function in extension.hardware_functions]
    if not functions:
        return
    top = Computer(edition, {}, extensions)
    try:
        with locate_errors():
            rtlil.convert(top)
    except ExtensionError:
        raise
    except Exception as error:  # Amaranth raises these with no frame of the extension's
        definitions = [Origin(f.__code__.co_filename, f.__code__.co_firstlineno) for f in functions]
        mentions = [
            Origin(file, int(line))
            for file, _ in definitions
            for line in re.findall(rf"{re.escape(os.path.basename(file))}:(\d+)", str(error))
        ]
        message = f"{type(error).__name__}: {str(error).splitlines()[0].rstrip(':')}"
        raise ExtensionError(
            message.removesuffix(", path"), (mentions or definitions)[0]
        ) from error
