"""Turns a probe's rows into the value changes of a VCD.

The generated code prints numeric variables. For all others, Python formats each distinct transition
of a key once, and the generated code copies that text from a hash table.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache

from lc3hw.sim.backends import wasm
from lc3hw.sim.backends.simulator import count_words
from lc3hw.sim.backends.vcd import layout
from lc3hw.sim.backends.vcd.emit import emit_function
from lc3hw.sim.backends.vcd.layout import Column, EncoderLayout, KeyColumn, NumericColumn

TICKS_PER_CYCLE = 10  #: the clock rises at a time that ends in 0, and falls at one that ends in 5

_compile_module = lru_cache(maxsize=4)(wasm.compile_module)


class VcdEncoder:
    """Each row of `columns` is a cycle, for which `clock` and `cycle` are written too."""

    def __init__(self, clock: NumericColumn, cycle: NumericColumn, columns: Sequence[Column]):
        self._layout = EncoderLayout(columns)
        size, function = self._layout.size, emit_function(self._layout, clock, cycle)
        host = wasm.Host(size)
        module = _compile_module(f"(module {wasm.format_imports(size)}\n{function})")
        self._encode = host.instantiate(module)["encode"]
        self._memory = memory = host.memory
        digits = "".join(f"{byte:08b}" for byte in range(256))
        memory[layout.BYTE_DIGITS : layout.MISSES] = digits.encode()
        for column, offset in zip(columns, self._layout.offsets, strict=True):
            if isinstance(column, NumericColumn):
                address = layout.AFFIXES + layout.AFFIX_STRUCT.size * offset // 2
                affixes = column.suffix.encode(), column.width > 1, len(column.suffix)
                layout.AFFIX_STRUCT.pack_into(memory, address, *affixes)
        self._filled_slots: list[int] = []
        self._texts_end = layout.TEXTS
        self._last_row: bytes | None = None

    def encode_rows(self, cycle: int, rows: memoryview) -> Iterator[tuple[int, memoryview]]:
        """Encode `rows` from `cycle` on. Yield blocks, each with the number of the next cycle.

        A block is valid until the next is requested.
        """
        memory, row_bytes = self._memory, self._layout.row_bytes
        # Before the first row, every bit differs, so that every variable is written.
        last_row = self._last_row or bytes(byte ^ 0xFF for byte in rows[:row_bytes])
        row = layout.INPUT + row_bytes
        end = row + len(rows)
        memory[layout.INPUT : row], memory[row:end] = last_row, rows
        while row < end:
            time = str(TICKS_PER_CYCLE * cycle).encode()
            memory[layout.TIME : layout.TIME + layout.TIME_DIGITS] = time.rjust(
                layout.TIME_DIGITS, b"0"
            )
            parameters = row, end, len(time), layout.OUTPUT, layout.MISSES, cycle
            layout.PARAMETER_STRUCT.pack_into(memory, 0, *parameters)
            self._encode()
            next_row, _, _, output, miss, next_cycle = layout.PARAMETER_STRUCT.unpack_from(memory)
            if miss > layout.MISSES:  # so the pass must be repeated
                self._fill_slots(memory[layout.MISSES : miss].cast("I"))
            else:
                cycle, row = next_cycle, next_row
                self._last_row = bytes(memory[row - row_bytes : row])
                yield cycle, memory[layout.OUTPUT : output]
                if len(self._filled_slots) >> layout.SLOT_BITS - 1 or self._is_heap_half_full:
                    self._clear_tables()

    @property
    def _is_heap_half_full(self) -> bool:
        return 2 * self._texts_end > layout.TEXTS + layout.OUTPUT

    def _fill_slots(self, slots: memoryview) -> None:
        """Give each slot the text of its transition."""
        memory = self._memory
        self._filled_slots += slots
        for index, table in self._layout.tables.items():
            key = self._layout.columns[index]
            assert isinstance(key, KeyColumn)
            all_bits, shift = (1 << 16 * count_words(key.width)) - 1, 8 * table.key_bytes
            for slot in filter(range(table.start, table.end).__contains__, slots):
                pair = int.from_bytes(memory[slot + 8 : slot + table.slot_bytes], "little")
                old, new = pair & all_bits, pair >> shift
                text = key.format_changes(None if old ^ new == all_bits else old, new)
                start, self._texts_end = self._texts_end, self._texts_end + len(text)
                memory[start : self._texts_end] = text
                struct.pack_into("<II", memory, slot, start, len(text))

    def _clear_tables(self) -> None:
        for slot in self._filled_slots:
            struct.pack_into("<I", self._memory, slot, 0)
        self._filled_slots, self._texts_end = [], layout.TEXTS
