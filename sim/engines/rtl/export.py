"""Exports a `State` as Verilog and a memory file."""

import os
from collections.abc import Iterable

from lc3hw.errors import UsageError
from lc3hw.file_formats import VERILOG
from lc3hw.files import Path, is_stream, open_output
from lc3hw.hdl import Computer, Register
from lc3hw.hdl.control.word import Microcode
from lc3hw.hdl.export import StandaloneSystem
from lc3hw.hdl.extension_check import check_extension_hardware
from lc3hw.hdl.ram import check_latency
from lc3hw.sim.engines.rtl.state_transfer import check_no_device_presets
from lc3hw.sim.engines.rtl.verilog import convert_to_verilog
from lc3hw.sim.model.state import State


def format_memory_image(state: State) -> bytes:
    """Return all of memory, for `$readmemh`."""
    return "".join(f"{word:04X}\n" for word in state.memory).encode()


def write_system(
    state: State,
    path: Path,
    *,
    memory_latency: int = 1,
    microcode: Microcode | None = None,
    inputs: Iterable[Path] = (),
    force: bool = False,
) -> str:
    """Write the module `lc3_system` to `path` and its RAM to a .memh file. Return that path."""
    path, inputs = os.fspath(path), list(inputs)
    memory_path = os.path.splitext(path)[0] + ".memh"
    if is_stream(path):
        raise UsageError(f"a system is two files, so it cannot be written to the stream {path}")
    check_latency(memory_latency)
    check_no_device_presets(state)
    check_extension_hardware(state.edition, microcode, state.architecture.extensions)
    values = (*state.registers, state.pc, state.psr, state.saved_ssp, state.saved_usp)
    with (
        open_output(path, VERILOG, inputs=inputs, force=force) as file,
        open_output(memory_path, inputs=inputs, force=force) as memory,
    ):
        system = StandaloneSystem(
            Computer(state.edition, microcode, state.architecture.extensions),
            os.path.basename(memory_path),
            dict(zip(Register, values, strict=True)),
            latency=memory_latency,
            protect=state.protect,
        )
        file.write(convert_to_verilog(system).encode())
        file.flush()
        memory.write(format_memory_image(state))
    return memory_path
