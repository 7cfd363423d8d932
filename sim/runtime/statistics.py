"""Where a run on the hardware spends its instructions and cycles: by opcode and by subroutine."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lc3hw import isa
from lc3hw.isa.instruction_table import InstructionSet
from lc3hw.sim.engines.rtl.profiler import FETCHED, INTERRUPT, PROBE, Profiler
from lc3hw.sim.engines.rtl.sampling import ClockedEngine
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.toolchain.objects.image import DATA, RESERVED


class OpcodeStatistics(NamedTuple):
    name: str  #: an opcode, an extension's mnemonic, "interrupt" or "denied fetch"
    steps: int
    cycles: int


class SubroutineStatistics(NamedTuple):
    """The totals include what the subroutine calls, and count a recursive call once."""

    name: str  #: its label, or else its address
    address: int
    calls: int
    instructions: int
    cycles: int
    total_instructions: int
    total_cycles: int


class Statistics(NamedTuple):
    """Both lists are sorted by cycles, in descending order."""

    opcodes: list[OpcodeStatistics]
    subroutines: list[SubroutineStatistics]


class StatisticsCollector:
    """Counts the steps that `hardware` runs within `collecting`, from the address `start` on."""

    def __init__(self, hardware: ClockedEngine, program: LoadedProgram, start: int) -> None:
        self._labels = program.labels
        self._instruction_set = hardware.extensions.instruction_set
        ranges = dict(_iterate_data_ranges(program))
        self._profiler = Profiler(hardware.edition, self._instruction_set, start, ranges)
        self.collecting = hardware.sampling(PROBE, self._profiler.receive_rows)

    def get_statistics(self) -> Statistics:
        steps: Counter[str] = Counter()
        cycles: Counter[str] = Counter()
        for index, step_count, cycle_count in self._profiler.iterate_words():
            name = _get_step_name(index, self._instruction_set)
            steps[name] += step_count
            cycles[name] += cycle_count
        subroutines = [
            SubroutineStatistics(self._labels.get(address, f"x{address:04X}"), address, *counts)
            for address, counts in self._profiler.iterate_routines()
        ]
        return Statistics(
            [OpcodeStatistics(name, steps[name], count) for name, count in cycles.most_common()],
            sorted(subroutines, key=lambda subroutine: -subroutine.cycles),
        )


def _get_step_name(index: int, instruction_set: InstructionSet) -> str:
    if index & INTERRUPT:
        return "interrupt"
    if not index & FETCHED:
        return "denied fetch"
    spec = instruction_set.find_added_spec(index & isa.WORD)
    return spec.name if spec else isa.Opcode(isa.OPCODE(index & isa.WORD)).name


def _iterate_data_ranges(program: LoadedProgram) -> Iterator[tuple[int, int]]:
    """Yield the address and length of each run of data words, which may be inline arguments."""
    for image in program.layers:
        for block in image.blocks:
            flags = bytes(kind in (DATA, RESERVED) for kind in block.kinds)
            for run in re.finditer(b"\1+", flags):
                yield block.origin + run.start(), min(len(run[0]), isa.WORD)
