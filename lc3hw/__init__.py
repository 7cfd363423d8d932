"""The LC-3 computer: `assemble` or `load` a program, then run it on a `Machine`."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

lazy from lc3hw.errors import Error
lazy from lc3hw.sim.runtime.machine import Machine
lazy from lc3hw.toolchain.assembler.assembly import assemble
lazy from lc3hw.toolchain.loader import load
lazy from lc3hw.toolchain.objects.image import Image

__all__ = ["Error", "Image", "Machine", "assemble", "load"]

_PACKAGE_DIRECTORY = os.path.dirname(__file__)


class _CheckoutFinder:
    """In a checkout, `sim` and `toolchain` lie beside this package; in a wheel, inside it."""

    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        if name not in ("lc3hw.sim", "lc3hw.toolchain"):
            return None
        return PathFinder.find_spec(name, [os.path.dirname(_PACKAGE_DIRECTORY)])


if not os.path.isdir(os.path.join(_PACKAGE_DIRECTORY, "sim")):
    sys.meta_path.insert(0, _CheckoutFinder)
