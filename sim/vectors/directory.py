"""Writes a directory of test vectors: a memory image, a trace, a test bench and its adapter."""

import os
from functools import partial
from importlib.resources import files
from typing import NamedTuple

from lc3hw.errors import UsageError
from lc3hw.files import (
    Path,
    check_output,
    has_content,
    is_stream,
    open_output,
    translate_os_errors,
    write_output,
)
from lc3hw.sim.engines.rtl.export import format_memory_image
from lc3hw.sim.runtime.machine import Machine, Result, require
from lc3hw.sim.vectors.trace import TraceWriter

DEFAULT_LIMIT = 100_000
MAX_LIMIT = 1_000_000  #: instructions, whose trace takes about 140 MB
ASSETS = files("lc3hw.sim.vectors") / "assets"


class VectorSummary(NamedTuple):
    step_count: int
    result: Result


def write_vectors(
    machine: Machine,
    directory: Path,
    keys: bytes = b"",
    *,
    limit: int | None = None,
    force: bool = False,
) -> VectorSummary:
    """Run `machine`, which has a hardware engine, and write its vectors into `directory`."""
    limit = DEFAULT_LIMIT if limit is None else limit
    message = f"`limit` must be from 1 to {MAX_LIMIT:,}, got {limit:,}"
    require(1 <= limit <= MAX_LIMIT, message, "limit")
    if machine.hardware is None:
        raise UsageError("test vectors need a `machine` with a hardware engine")
    if is_stream(directory):
        raise UsageError(f"test vectors are four files, so they need a directory, not {directory}")
    with translate_os_errors("create the directory", directory):
        os.makedirs(directory, exist_ok=True)
    get_path, inputs = partial(os.path.join, directory), machine.files
    bench_path, bench = get_path("testbench.v"), (ASSETS / "testbench.v").read_bytes()
    is_unedited = partial(has_content, bench_path, bench)
    check_output(bench_path, inputs=inputs, force=force, is_reproducible=is_unedited)
    with (
        open_output(get_path("memory.memh"), inputs=inputs, force=force) as memory_file,
        open_output(get_path("trace.txt"), inputs=inputs, force=force) as trace_file,
    ):
        memory_file.write(format_memory_image(machine.state))
        memory_file.flush()
        writer = TraceWriter(machine, trace_file)
        with machine.hardware.observing(writer.SIGNALS, writer.add_signals):
            result = machine.run(keys, limit=limit, record=True, listeners=[writer.add_steps])
        writer.write_end(result.stop)
    write_output(bench_path, bench, force=force)
    if not os.path.lexists(adapter_path := get_path("adapter.v")):  # it is there to be edited
        write_output(adapter_path, (ASSETS / "adapter.v").read_bytes())
    return VectorSummary(writer.step_count, result)
