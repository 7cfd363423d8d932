"""The WebAssembly function that writes the text of each row's changes.

Every store may write past the end of its text, where the next store overwrites it.
"""

from itertools import groupby

from lc3hw.sim.backends.simulator import count_words
from lc3hw.sim.backends.vcd.layout import (
    AFFIX_STRUCT,
    AFFIXES,
    BYTE_DIGITS,
    MAX_MISS_COUNT,
    MISSES,
    PARAMETERS,
    TEXTS,
    TIME,
    TIME_DIGITS,
    EncoderLayout,
    HashTable,
    NumericColumn,
)

HASH_MULTIPLIER = 0x9E3779B97F4A7C15
LOCALS = {"old": 32, "index": 32, "word": 32, "length": 32, "text": 32, "slot": 32, "bits": 64}


def emit_function(layout: EncoderLayout, clock: NumericColumn, cycle: NumericColumn) -> str:
    """Return `encode`, which stops after the last row, a full block or MAX_MISS_COUNT misses."""
    slots = {name: f"offset={8 * index} (i32.const 0)" for index, name in enumerate(PARAMETERS)}
    return f"""(func (export "encode")
        {" ".join(f"(local ${name} i{bits})" for name, bits in (PARAMETERS | LOCALS).items())}
        {" ".join(f"(local.set ${n} (i{PARAMETERS[n]}.load {slot}))" for n, slot in slots.items())}
        loop $rows
            (local.set $old (i32.sub (local.get $row) (i32.const {layout.row_bytes})))
            {_emit_time("0", f"1{clock.suffix}")}
            {_emit_number("(local.get $cycle)", cycle)}
            {_emit_changes(layout)}
            {_emit_time("5", f"0{clock.suffix}")}
            {_emit_time_increment()}
            (local.set $cycle (i64.add (local.get $cycle) (i64.const 1)))
            {_emit_addition("row", f"(i32.const {layout.row_bytes})")}
            (i32.lt_u (local.get $row) (local.get $end))
            (i32.and (i32.lt_u (local.get $output) (i32.const {layout.block_end})))
            (i32.and (i32.lt_u (local.get $miss) (i32.const {MISSES + 4 * MAX_MISS_COUNT})))
            br_if $rows
        end
        {" ".join(f"(i{PARAMETERS[n]}.store {slot} (local.get ${n}))" for n, slot in slots.items())}
    )"""


def _emit_addition(local: str, amount: str) -> str:
    return f"(local.set ${local} (i32.add (local.get ${local}) {amount}))"


def _emit_literal(text: str) -> str:
    """Append up to eight characters."""
    word = int.from_bytes(text.encode(), "little")
    store = f"(i64.store (local.get $output) (i64.const {word}))"
    return store + _emit_addition("output", f"(i32.const {len(text)})")


def _emit_copy(size: int) -> str:
    """Copy `size` bytes from `$text` to the output, without advancing either."""
    return "".join(
        f"(v128.store offset={n} (local.get $output) (v128.load offset={n} (local.get $text)))"
        for n in range(0, size, 16)
    )


def _emit_time(last_digit: str, clock_change: str) -> str:
    return f"""{_emit_literal("#")}
        (local.set $text (i32.sub (i32.const {TIME + TIME_DIGITS}) (local.get $time_length)))
        {_emit_copy(TIME_DIGITS)}
        {_emit_addition("output", "(i32.sub (local.get $time_length) (i32.const 1))")}
        {_emit_literal(f"{last_digit}\n{clock_change}")}"""


def _emit_time_increment() -> str:
    """Add ten to the decimal digits."""
    digit = f"(i32.sub (i32.const {TIME + TIME_DIGITS}) (local.get $length))"
    return f"""(local.set $length (i32.const 2))
        loop $carry
            (if (i32.eq (local.tee $word (i32.load8_u {digit})) (i32.const {ord("9")})) (then
                (i32.store8 {digit} (i32.const {ord("0")}))
                {_emit_addition("length", "(i32.const 1)")}
                (br $carry)))
        end
        (i32.store8 {digit} (i32.add (local.get $word) (i32.const 1)))
        {_emit_addition("time_length", "(i32.gt_u (local.get $length) (local.get $time_length))")}
    """


def _emit_digits(offset: int, byte: str) -> str:
    digits = f"(i64.load offset={BYTE_DIGITS} (i32.shl {byte} (i32.const 3)))"
    return f"(i64.store offset={offset} (local.get $output) {digits})"


def _emit_number(value: str, column: NumericColumn) -> str:
    """Append the line of a variable of more than 16 bits."""
    return f"""{_emit_literal("b")}
        (local.set $bits {value})
        (local.set $word (i32.wrap_i64 (i64.clz (i64.or (local.get $bits) (i64.const 1)))))
        (local.set $bits (i64.shl (local.get $bits) (i64.extend_i32_u (local.get $word))))
        (local.set $text (i32.sub (i32.add (local.get $output) (i32.const 64)) (local.get $word)))
        loop $bytes
            {_emit_digits(0, "(i32.wrap_i64 (i64.shr_u (local.get $bits) (i64.const 56)))")}
            (local.set $bits (i64.shl (local.get $bits) (i64.const 8)))
            {_emit_addition("output", "(i32.const 8)")}
            (br_if $bytes (i32.lt_u (local.get $output) (local.get $text)))
        end
        (local.set $output (local.get $text))
        {_emit_literal(column.suffix)}"""


def _emit_load(row: str, offset: int, size: int) -> str:
    """Return the i64 value of up to eight bytes of a row."""
    mask = (1 << 8 * min(size, 8)) - 1
    return f"(i64.and (i64.load offset={offset} (local.get ${row})) (i64.const {mask}))"


def _emit_changes(layout: EncoderLayout) -> str:
    code, word_offsets = [], []
    for index, (column, offset) in enumerate(zip(layout.columns, layout.offsets, strict=True)):
        size = 2 * count_words(column.width)
        old, new = (
            [_emit_load(row, offset + start, size - start) for start in range(0, size, 8)]
            for row in ("old", "row")
        )
        if not isinstance(column, NumericColumn):
            change = _emit_lookup(layout.tables[index], old + new)
        elif size > 2:
            change = _emit_number(new[0], column)
        else:
            word_offsets.append(offset)
            continue
        tests = "".join(f"(i32.or (i64.ne {a} {b}))" for a, b in zip(old, new, strict=True))
        code.append(f"(i32.const 0) {tests} if {change} end")
    for _, offsets in groupby(word_offsets, lambda offset: offset // 128):
        code.append(_emit_word_changes(list(offsets)))
    return "\n".join(code)


def _emit_word_changes(offsets: list[int]) -> str:
    """Compare up to 64 one-word columns at once, and append a line for each that differs."""
    base = offsets[0]
    comparisons = "".join(
        f"""(i16x8.ne (v128.load offset={offset} (local.get $old))
                (v128.load offset={offset} (local.get $row)))
            i16x8.bitmask i64.extend_i32_u (i64.shl (i64.const {(offset - base) // 2})) i64.or """
        for offset in range(base, offsets[-1] + 1, 16)
    )
    mask = sum(1 << (offset - base) // 2 for offset in offsets)
    second_byte = "(i32.and (i32.shr_u (local.get $word) (i32.const 16)) (i32.const 255))"
    affix = AFFIXES + AFFIX_STRUCT.size * base // 2
    return f"""(i64.const 0) {comparisons} (local.tee $bits (i64.and (i64.const {mask})))
        (if (i64.ne (i64.const 0)) (then loop $words
            (local.set $index (i32.shl (i32.wrap_i64 (i64.ctz (local.get $bits))) (i32.const 1)))
            (local.set $word
                (i32.load16_u offset={base} (i32.add (local.get $row) (local.get $index))))
            (local.set $index (i32.shl (local.get $index) (i32.const 3)))
            (local.set $length (i32.clz (i32.or (local.get $word) (i32.const 1))))
            (local.set $word (i32.shl (local.get $word) (local.get $length)))
            (i32.store8 (local.get $output) (i32.const {ord("b")}))
            {_emit_addition("output", f"(i32.load offset={affix + 8} (local.get $index))")}
            {_emit_digits(0, "(i32.shr_u (local.get $word) (i32.const 24))")}
            {_emit_digits(8, second_byte)}
            {_emit_addition("output", "(i32.sub (i32.const 32) (local.get $length))")}
            (i64.store (local.get $output) (i64.load offset={affix} (local.get $index)))
            {_emit_addition("output", f"(i32.load offset={affix + 12} (local.get $index))")}
            (local.set $bits (i64.and (local.get $bits) (i64.sub (local.get $bits) (i64.const 1))))
            (br_if $words (i64.ne (local.get $bits) (i64.const 0)))
        end))"""


def _emit_lookup(table: HashTable, key_parts: list[str]) -> str:
    """Append the text of a transition, or take a free slot for it and report that as a miss."""
    fields = {f"offset={8 + 8 * n} (local.get $slot)": part for n, part in enumerate(key_parts)}
    mixing = "".join(
        f"(i64.rotl (i64.const 29)) (i64.xor {part}) (i64.mul (i64.const {HASH_MULTIPLIER}))"
        for part in key_parts
    )
    return f"""(i64.const 0) {mixing} (i64.shr_u (i64.const {64 - table.index_bits}))
        (local.set $index (i32.wrap_i64))
        loop $probe
            (i32.and (local.get $index) (i32.const {(1 << table.index_bits) - 1}))
            (i32.mul (i32.const {table.slot_bytes}))
            (local.set $slot (i32.add (i32.const {table.start})))
            (if (i32.eqz (i32.load (local.get $slot))) (then
                (i64.store (local.get $slot) (i64.const {TEXTS}))
                {"".join(f"(i64.store {field} {part})" for field, part in fields.items())}
                (i32.store (local.get $miss) (local.get $slot))
                {_emit_addition("miss", "(i32.const 4)")}))
            {_emit_addition("index", "(i32.const 1)")}
            {"".join(f"(br_if $probe (i64.ne (i64.load {f}) {p}))" for f, p in fields.items())}
        end
        (local.set $text (i32.load (local.get $slot)))
        (local.set $length (i32.add (local.get $output) (i32.load offset=4 (local.get $slot))))
        loop $copy
            {_emit_copy(64)}
            {_emit_addition("text", "(i32.const 64)")}
            {_emit_addition("output", "(i32.const 64)")}
            (br_if $copy (i32.lt_u (local.get $output) (local.get $length)))
        end
        (local.set $output (local.get $length))"""
