"""The design that `verilog` and `fpga` build, from their common options."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lc3hw.cli import options
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.extensions.loader import resolve_extensions
lazy from lc3hw.hdl.control.microcode_csv import read_microcode_csv
lazy from lc3hw.hdl.control.word import Microcode
lazy from lc3hw.sim.model.state import State


class DesignOptions(NamedTuple):
    state: State | None  #: None without a program
    edition: int
    extensions: ExtensionSet
    microcode: "Microcode | None"  # noqa: UP037  # NamedTuple would import Amaranth


def load_design(
    programs: Sequence[str], edition: int, microcode_path: str | None, booting: dict[str, Any]
) -> DesignOptions:
    """A program may name more extensions, and an extension may choose the edition."""
    if programs:
        state = options.create_machine(programs, edition=edition, **booting).state
        extensions = state.architecture.extensions
    else:
        state, extensions = None, resolve_extensions(booting["extensions"] or ())
    edition = extensions.edition or edition
    microcode = (
        None if microcode_path is None else read_microcode_csv(microcode_path, edition, extensions)
    )
    return DesignOptions(state, edition, extensions, microcode)
