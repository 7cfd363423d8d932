"""Prints the log of a run, as a line for each instruction."""

from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from itertools import batched, compress, pairwise, starmap
from operator import itemgetter, ne

from lc3hw import isa
from lc3hw.sim.model import trace_record
from lc3hw.sim.model.engine import AdvanceResult
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import RECORD, Column
from lc3hw.sim.runtime.trace_format import TraceFormat, create_changes_template
lazy from lc3hw.sim.runtime.native_trace import NativeTraceWriter

#: Lines that are formatted in Python, so that a short trace does not wait for wasmtime to load.
WARM_UP_LINES = 10_000
LINES_PER_WRITE = 256
_get_fields = itemgetter(
    Column.ADDRESS, Column.WORD, Column.INTERRUPT, Column.STORE_COUNT, Column.PSR
)
_REGISTERS = slice(Column.R0, Column.R7 + 1)
_REGISTER_BITS = [1 << number for number in range(8)]


class TracePrinter:
    """A listener that prints each instruction, what it changed and where it is in the source."""

    def __init__(
        self, program: LoadedProgram, state: State, write_text: Callable[[str], None]
    ) -> None:
        """`write_text` receives whole lines, without the last newline."""
        self._format, self._write_text = TraceFormat(program, state.architecture), write_text
        self._format_instruction = cache(self._format.format_instruction)
        self._format_source = lru_cache(maxsize=1024)(self._format.format_source)
        self._last_record = trace_record.pack_record(0, 0, False, state, ())
        self._line_count = 0

    @cached_property
    def _native_writer(self) -> NativeTraceWriter:
        return NativeTraceWriter(self._format, self._write_text)

    def __call__(self, result: AdvanceResult) -> None:
        records = self._last_record + result.log
        self._last_record = records[-RECORD.size :]
        self._line_count += len(result.log) // RECORD.size
        if self._line_count > WARM_UP_LINES:
            self._native_writer.write_lines(records)
            return
        lines = starmap(self._format_line, pairwise(RECORD.iter_unpack(records)))
        for batch in batched(lines, LINES_PER_WRITE, strict=False):
            self._write_text("\n".join(batch))

    def _format_line(self, previous: tuple[int, ...], record: tuple[int, ...]) -> str:
        address, word, is_interrupt, store_count, psr = _get_fields(record)
        priority = isa.PSR_PRIORITY(psr) if is_interrupt else 0
        are_changed = map(ne, previous[_REGISTERS], record[_REGISTERS], strict=True)
        mask = sum(compress(_REGISTER_BITS, are_changed))
        template, columns = create_changes_template(mask, store_count, previous[Column.PSR], psr)
        changes = template % tuple([record[column] for column in columns])
        instruction = self._format_instruction(address, word, priority)
        return f"{instruction}{changes}{self._format_source(address, priority)}".rstrip(" ")
