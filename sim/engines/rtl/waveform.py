"""Records a run as a VCD waveform, with a GTKWave save file for its layout."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase

from vcd.gtkw import GTKWSave

from lc3hw.errors import Error
from lc3hw.file_formats import WAVEFORM
from lc3hw.files import Path, is_stream, open_output, translate_os_errors
from lc3hw.sim.backends.vcd.encoder import TICKS_PER_CYCLE
from lc3hw.sim.engines.core.engine import CoreEngine
from lc3hw.sim.engines.core.waveform import CORE_GROUPS, create_core_variables
from lc3hw.sim.engines.rtl.block_writer import BlockWriter
from lc3hw.sim.engines.rtl.engine import HardwareEngine
from lc3hw.sim.engines.rtl.vcd import CLOCK, CYCLE, VcdVariable, VcdWriter
from lc3hw.sim.engines.rtl.waveform_variables import create_variables, select_variables

MAX_VARIABLE_COUNT = 900  #: that the encoder has room for, if each is 64 bits wide
DECIMAL = ("cycle", "state", "next_state", "J")
BINARY = ("NZP",)
GTKWAVE_HEADER = b"[*] GTKWave Analyzer"  #: near the start of a layout that GTKWave saved

#: In GTKWave's display order. A variable is shown at the first pattern that its name matches.
GROUPS = {
    "Machine": "instruction state transfer BUS",
    "Registers": "PC IR NZP R[0-7]",
    "Memory": "MAR MDR MIO.EN R.W R",
    "Gates": "Gate*",
    "Loads": "LD.[!D]*",
    "Datapath": "DR SR1 SR*.out ALU.out *.out",
    "Muxes": "*MUX* ALUK* Set.Priv",
    "Microsequencer": "IRD COND* J BEN INT next_state",
    "Privilege": "PSR Saved_* ACV Table Vector",
    "Devices": "KBSR KBDR DSR DDR LD.DDR MCR.run",
    "Extensions": "*",
}


def format_save_file(
    variables: Sequence[VcdVariable],
    first_cycle: int,
    vcd_path: str,
    save_path: str,
    groups: Mapping[str, str] = GROUPS,
) -> bytes:
    text = io.StringIO()
    save = GTKWSave(text)
    save.dumpfile(vcd_path)
    save.savefile(save_path)
    save.timestart(TICKS_PER_CYCLE * first_cycle * 100)  # in nanoseconds
    save.zoom_markers(-10.3)  # about eight cycles across
    save.size(1600, 900)
    save.sst_expanded(False)
    for variable in CLOCK, CYCLE:
        _add_trace(save, variable)
    for title, patterns in groups.items():
        members = dict.fromkeys(
            variable
            for pattern in patterns.split()
            for variable in variables
            if fnmatchcase(variable.name, pattern)
        )
        variables = [variable for variable in variables if variable not in members]
        if members:
            with save.group(title):
                for variable in members:
                    _add_trace(save, variable)
    return os.fsencode(text.getvalue())


def _add_trace(save: GTKWSave, variable: VcdVariable) -> None:
    name = variable.name
    bits = f"[{variable.width - 1}:0]" if variable.width > 1 else ""
    data_format = "dec" if name in DECIMAL else "bin" if name in BINARY else "hex"
    save.trace(variable.path + bits, datafmt=data_format)


def _is_saved_layout(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with translate_os_errors("read", path), open(path, "rb") as file:
        return GTKWAVE_HEADER in file.read(100)


@contextmanager
def open_waveform(
    hardware: HardwareEngine | CoreEngine,
    path: Path,
    *,
    window: tuple[int, int] | None = None,
    signals: Sequence[str] | None = None,
    labels: Mapping[int, str] | None = None,
    inputs: Iterable[Path] = (),
    force: bool = False,
) -> Iterator[None]:
    """Record the cycles that `hardware` runs within the block, or only those in `window`.

    `signals` has names, scopes or wildcard patterns; without it, every signal is recorded.

    The waveform is kept if an `Error`, Ctrl-C or SIGTERM interrupts the run. A layout that the
    user saved from GTKWave is not overwritten unless `force` is set.
    """
    path, inputs = os.fspath(path), list(inputs)
    is_compressed = path.lower().endswith(".vcd.gz")
    save_path = os.path.splitext(path[: -len(".gz")] if is_compressed else path)[0] + ".gtkw"
    if isinstance(hardware, CoreEngine):
        variables, groups = create_core_variables(hardware.model), CORE_GROUPS
    else:
        variables, groups = create_variables(hardware, labels or {}), GROUPS
    if signals is not None:
        variables = select_variables(variables, signals)
    variables = variables[:MAX_VARIABLE_COUNT]
    interruption: BaseException | None = None
    with ExitStack() as stack:
        file = stack.enter_context(open_output(path, WAVEFORM, inputs=inputs, force=force))
        save = None
        if not is_stream(path) and (force or not _is_saved_layout(save_path)):
            save = stack.enter_context(open_output(save_path, inputs=inputs, force=force))
        blocks = BlockWriter(file, is_compressed=is_compressed, is_stream=is_stream(path))
        stack.callback(blocks.close)
        writer = VcdWriter(blocks, variables, hardware.widths)
        with hardware.sampling(writer.probe, writer.write_rows, window):
            try:
                yield
            except (Error, KeyboardInterrupt, BrokenPipeError) as error:
                if writer.first_cycle is None:
                    raise
                interruption = error
        if window and writer.first_cycle is None:
            raise Error(f"the run never reached cycle {window[0]:,}, so {path} was not written")
        writer.close()
        blocks.flush()
        if save:
            first_cycle = writer.first_cycle or 0
            save.write(format_save_file(variables, first_cycle, path, save_path, groups))
    if interruption:
        raise interruption
