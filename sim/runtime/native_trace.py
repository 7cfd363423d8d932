"""Assembles trace lines in WebAssembly, from fragments of text that `trace_format` supplies.

Each of a line's three fragments is found by its key in a hash table. Python runs only for a key
that is new, and the generated code knows nothing of the text.
"""

import struct
from collections.abc import Callable

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.sim.backends import wasm
from lc3hw.sim.model.trace_record import RECORD, Column
from lc3hw.sim.runtime.trace_format import PLACEHOLDER, TraceFormat, create_changes_template

BATCH_RECORDS = 2048
BATCH_BYTES = 1 << 18  #: a batch ends with the line that takes its text past this size
SLOT_BITS = 19
PROBE_STRIDE = 0x4F1BB  #: odd, so it visits every slot, and large, so it leaves a run of full ones
MAX_FRAGMENT_COUNT = 1 << SLOT_BITS - 1
MAX_FRAGMENT_BYTES = 32 << 20  #: of all fragments together

#: A slot of the table: a key, which is a kind and four arguments, then its fragment's span.
KEY, SPAN = struct.Struct("<BBHHH"), struct.Struct("<II")
SLOT_SIZE = KEY.size + SPAN.size
EMPTY, INSTRUCTION, CHANGES, SOURCE = range(4)
#: What a batch produced: its numbers of records, bytes of text and new keys.
RESULT = struct.Struct("<III")

# The layout of the memory. Pages that are never touched take no space.
_DIGIT_PAIRS = "".join(f"{byte:02X}" for byte in range(256))
_RESULT = len(_DIGIT_PAIRS)
_RECORDS = _RESULT + RESULT.size  #: the record before the batch, and then the batch
_NEW_SLOTS = _RECORDS + RECORD.size * (BATCH_RECORDS + 1)
_TABLE = _NEW_SLOTS + 4 * 3 * BATCH_RECORDS + SLOT_SIZE & -SLOT_SIZE
_FRAGMENTS = _TABLE + (SLOT_SIZE << SLOT_BITS)
_FRAGMENTS_END = _FRAGMENTS + MAX_FRAGMENT_BYTES
_TEXT = _FRAGMENTS_END + 1  # the zero between them stops the trimming of an empty line
_MEMORY_SIZE = _TEXT + BATCH_BYTES + MAX_FRAGMENT_BYTES + 64


def _emit_load(column: int, record: str = "$record", operation: str = "i32.load16_u") -> str:
    return f"({operation} offset={2 * column} (local.get {record}))"


def _emit_increment(name: str, amount: int, scope: str = "local") -> str:
    return f"({scope}.set {name} (i32.add ({scope}.get {name}) (i32.const {amount})))"


def _emit_digits(offset: int) -> str:
    """Return code for the two hex digits of the byte at `offset` from the address `$word`."""
    byte = f"(i32.load8_u offset={offset} (local.get $word))"
    return f"(i32.load16_u (i32.shl {byte} (i32.const 1)))"


def _emit_append(kind: int, *arguments: str) -> str:
    """Return code that appends the fragment for a key. Omitted `arguments` are 0."""
    key = f"(i64.const {kind})"
    for shift, argument in zip((8, 16, 32, 48), arguments, strict=False):
        key = f"(i64.or {key} (i64.shl (i64.extend_i32_u {argument}) (i64.const {shift})))"
    return f"(local.set $cursor (call $append (local.get $cursor) (call $find_slot {key})))"


_PRIORITY = f"""(i32.mul {_emit_load(Column.INTERRUPT)} (i32.and (i32.const {isa.PSR_PRIORITY.mask})
    (i32.shr_u {_emit_load(Column.PSR)} (i32.const {isa.PSR_PRIORITY.low}))))"""
_REGISTER_MASK = f"""(i16x8.bitmask (i16x8.ne
    {_emit_load(Column.R0, "$record", "v128.load")}
    {_emit_load(Column.R0, "$previous", "v128.load")}))"""
_OLD_AND_NEW_PSR = _emit_load(Column.PSR, "$previous"), _emit_load(Column.PSR)

_MODULE = f"""(module {wasm.format_imports(_MEMORY_SIZE)}
(data (i32.const 0) "{_DIGIT_PAIRS}")
(global $new_count (mut i32) (i32.const 0))

;; The first probe goes by address, so that straight-line code reads adjacent slots. Later probes
;; start from the key's hash. A new key takes an empty slot, which has an empty fragment.
(func $find_slot (param $key i64) (result i32)
  (local $index i32) (local $next i32) (local $slot i32)
  (local.set $index (i32.or
    (i32.shl (i32.shr_u (i32.wrap_i64 (local.get $key)) (i32.const 16)) (i32.const 1))
    (i32.eq (i32.and (i32.wrap_i64 (local.get $key)) (i32.const 0xFF)) (i32.const {SOURCE}))))
  (local.set $next (i32.wrap_i64 (i64.shr_u
    (i64.mul (local.get $key) (i64.const 0x9E3779B97F4A7C15)) (i64.const {64 - SLOT_BITS}))))
  (loop $probe
    (local.set $slot (i32.add (i32.const {_TABLE}) (i32.mul (i32.const {SLOT_SIZE})
      (i32.and (local.get $index) (i32.const {(1 << SLOT_BITS) - 1})))))
    (if (i64.eq (i64.load (local.get $slot)) (local.get $key)) (then (return (local.get $slot))))
    (local.set $index (local.get $next))
    {_emit_increment("$next", PROBE_STRIDE)}
    (br_if $probe (i32.load8_u (local.get $slot))))
  (i64.store (local.get $slot) (local.get $key))
  (i32.store offset={_NEW_SLOTS} (i32.shl (global.get $new_count) (i32.const 2)) (local.get $slot))
  {_emit_increment("$new_count", 1, "global")}
  (local.get $slot))

;; Copies 16 bytes at a time, and returns the cursor after the fragment.
(func $append (param $cursor i32) (param $slot i32) (result i32)
  (local $source i32) (local $end i32)
  (local.set $source (i32.load offset={KEY.size} (local.get $slot)))
  (local.set $end (i32.add (local.get $cursor) (i32.load offset={KEY.size + 4} (local.get $slot))))
  (loop $copy
    (v128.store (local.get $cursor) (v128.load (local.get $source)))
    {_emit_increment("$source", 16)} {_emit_increment("$cursor", 16)}
    (br_if $copy (i32.lt_u (local.get $cursor) (local.get $end))))
  (local.get $end))

;; Searches 16 bytes at a time for the NUL that starts a placeholder.
(func $fill_placeholders (param $cursor i32) (param $end i32) (param $record i32)
  (local $distance i32) (local $word i32)
  (loop $scan
    (local.set $distance (i32.ctz (i32.or (i32.const 0x10000) (i8x16.bitmask
      (i8x16.eq (v128.load (local.get $cursor)) (v128.const i64x2 0 0))))))
    (local.set $cursor (i32.add (local.get $cursor) (local.get $distance)))
    (if (i32.ge_u (local.get $cursor) (local.get $end)) (then (return)))
    (br_if $scan (i32.eq (local.get $distance) (i32.const 16)))
    (local.set $word (i32.add (local.get $record) (i32.load8_u offset=1 (local.get $cursor))))
    (i32.store16 (local.get $cursor) {_emit_digits(1)})
    (i32.store16 offset=2 (local.get $cursor) {_emit_digits(0)})
    {_emit_increment("$cursor", 4)}
    (br $scan)))

(func (export "format_batch") (param $record_count i32)
  (local $row i32) (local $previous i32) (local $record i32) (local $cursor i32) (local $start i32)
  (global.set $new_count (i32.const 0))
  (local.set $record (i32.const {_RECORDS}))
  (local.set $cursor (i32.const {_TEXT}))
  (loop $line
    (local.set $previous (local.get $record))
    {_emit_increment("$record", RECORD.size)}
    {_emit_append(INSTRUCTION, _PRIORITY, _emit_load(Column.ADDRESS), _emit_load(Column.WORD))}
    (local.set $start (local.get $cursor))
    {_emit_append(CHANGES, _REGISTER_MASK, _emit_load(Column.STORE_COUNT), *_OLD_AND_NEW_PSR)}
    (call $fill_placeholders (local.get $start) (local.get $cursor) (local.get $record))
    {_emit_append(SOURCE, _PRIORITY, _emit_load(Column.ADDRESS))}
    (loop $trim
      {_emit_increment("$cursor", -1)}
      (br_if $trim (i32.eq (i32.load8_u (local.get $cursor)) (i32.const {ord(" ")}))))
    (i32.store8 offset=1 (local.get $cursor) (i32.const {ord("\n")}))
    {_emit_increment("$cursor", 2)} {_emit_increment("$row", 1)}
    (br_if $line (i32.and (i32.lt_u (local.get $row) (local.get $record_count))
      (i32.lt_u (local.get $cursor) (i32.const {_TEXT + BATCH_BYTES})))))
  (i32.store (i32.const {_RESULT}) (local.get $row))
  (i32.store (i32.const {_RESULT + 4}) (i32.sub (local.get $cursor) (i32.const {_TEXT + 1})))
  (i32.store (i32.const {_RESULT + 8}) (global.get $new_count))))
"""


def _create_placeholder(column: int) -> str:
    """Return NUL, the column's offset in a record, and padding to the width of its digits."""
    return f"\0{2 * column:c}.."


class NativeTraceWriter:
    def __init__(self, trace_format: TraceFormat, write_text: Callable[[str], None]) -> None:
        self._format, self._write_text = trace_format, write_text
        host = wasm.Host(_MEMORY_SIZE)
        self._memory = host.memory
        self._format_batch = host.instantiate(wasm.compile_module(_MODULE))["format_batch"]
        self._fragment_count, self._free_offset = 0, _FRAGMENTS

    def write_lines(self, records: bytes) -> None:
        """Write a line for each of `records` but the first, which is the step before them."""
        start, max_count = 0, BATCH_RECORDS
        while record_count := min((len(records) - start) // RECORD.size - 1, max_count):
            batch = records[start : start + RECORD.size * (record_count + 1)]
            self._memory[_RECORDS : _RECORDS + len(batch)] = batch
            self._format_batch(record_count)
            was_empty = not self._fragment_count
            row_count, text_size, new_count = RESULT.unpack_from(self._memory, _RESULT)
            if not new_count:
                self._write_text(str(self._memory[_TEXT : _TEXT + text_size], "utf-8"))
                start += row_count * RECORD.size
            elif not self._add_fragments(new_count):
                if record_count == 1 and was_empty:
                    raise Error(f"a trace line is longer than {MAX_FRAGMENT_BYTES:,} bytes")
                self._clear_table()
                if was_empty:  # this batch alone fills the table
                    max_count = record_count // 2

    def _add_fragments(self, new_count: int) -> bool:
        """Supply the fragments of the new keys. Return False if they do not fit."""
        self._fragment_count += new_count
        for slot in struct.unpack_from(f"<{new_count}I", self._memory, _NEW_SLOTS):
            fragment = self._create_fragment(*KEY.unpack_from(self._memory, slot)).encode()
            start, end = self._free_offset, self._free_offset + len(fragment)
            if end > _FRAGMENTS_END:
                return False
            self._memory[start:end], self._free_offset = fragment, end
            SPAN.pack_into(self._memory, slot + KEY.size, start, len(fragment))
        return self._fragment_count <= MAX_FRAGMENT_COUNT

    def _create_fragment(self, kind: int, *arguments: int) -> str:
        if kind == CHANGES:
            template, columns = create_changes_template(*arguments)
            return template.replace(PLACEHOLDER, "%s") % tuple(map(_create_placeholder, columns))
        priority, address, word, _ = arguments
        if kind == INSTRUCTION:
            return self._format.format_instruction(address, word, priority)
        return self._format.format_source(address, priority)

    def _clear_table(self) -> None:
        self._memory[_TABLE:_FRAGMENTS] = bytes(_FRAGMENTS - _TABLE)
        self._fragment_count, self._free_offset = 0, _FRAGMENTS
