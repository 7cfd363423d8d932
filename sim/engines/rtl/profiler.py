"""Adds up the steps of a run by instruction word and by subroutine, in generated WebAssembly.

The LC-3 has no call stack, so this keeps one. A jump is a return only if it goes to the return
address of a call on that stack, because compilers also use RET as a plain jump.
"""

import struct
from array import array
from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import cache
from itertools import compress
from typing import NamedTuple

from lc3hw import isa
from lc3hw.isa.instruction_table import InstructionSet
from lc3hw.sim.backends import wasm
from lc3hw.sim.backends.simulator import MAX_SAMPLE_BYTES, Probe
from lc3hw.sim.model.control_flow import RET

#: After each step. The first column is the step's index into the table of words.
PROBE = Probe(
    (
        ("step.word", "step.fetched", "step.interrupt"),
        "step.address",
        "PC",
        "step_cycles",
        "store_count",
    ),
    when="between_steps",
)
ROW_BYTES = 12
FETCHED, INTERRUPT, INDEX_COUNT = 1 << 16, 2 << 16, 4 << 16  #: bits of that index, and its range

MAX_SEARCH_DEPTH = 16  #: frames in which a jump's target is looked for
MAX_FRAME_COUNT = 1 << 16  #: the innermost calls that are kept, if more have not returned


class StepKind(IntEnum):
    OTHER, RET, JUMP, RTI, CALL, SYSTEM_CALL = range(6)  # a system call returns by RTI


class Counts(NamedTuple):
    """Of one subroutine. The totals include what it calls, and count a recursive call once."""

    calls: int
    instructions: int
    cycles: int
    total_instructions: int
    total_cycles: int


HEADER = struct.Struct("<4Q")  #: instructions, cycles, the top frame, and the end of the rows
WORD_ENTRY = struct.Struct("<2Q")  #: steps and cycles
#: `Counts`, then the number of its open calls. While there is one, the totals lack the header's.
ROUTINE_ENTRY = struct.Struct("<3Q2qQ")
FRAME = struct.Struct("<IHH")  #: the routine's entry in its table, the return address, the kind

KINDS = HEADER.size
RETURN_RANGES = KINDS + INDEX_COUNT
WORDS = RETURN_RANGES + 2 * isa.MEMORY_WORDS
ROUTINES = WORDS + WORD_ENTRY.size * INDEX_COUNT
ROWS = ROUTINES + ROUTINE_ENTRY.size * isa.MEMORY_WORDS
STACK = ROWS + MAX_SAMPLE_BYTES
MEMORY_BYTES = STACK + FRAME.size * (2 * MAX_FRAME_COUNT + MAX_SAMPLE_BYTES // ROW_BYTES + 1)


class Profiler:
    """Receives the rows of PROBE, for a run that starts at `start`.

    `return_ranges` has, by return address, how many inline arguments a RET may skip. Elsewhere it
    may skip one word.
    """

    def __init__(
        self,
        edition: int,
        instruction_set: InstructionSet,
        start: int,
        return_ranges: Mapping[int, int],
    ) -> None:
        host = wasm.Host(MEMORY_BYTES)
        self._count_rows = host.instantiate(_compile_module())["count_rows"]
        self._memory = memory = host.memory
        for word, kind in _iterate_step_kinds(edition):
            if not instruction_set.find_added_spec(word):
                memory[KINDS + FETCHED + word] = kind
        ranges = memory[RETURN_RANGES:WORDS].cast("H")
        ranges[:] = array("H", [1]) * isa.MEMORY_WORDS
        for address, count in return_ranges.items():
            ranges[address] = count
        routine = ROUTINES + ROUTINE_ENTRY.size * start
        ROUTINE_ENTRY.pack_into(memory, routine, 0, 0, 0, 0, 0, 1)
        FRAME.pack_into(memory, STACK, routine, 0, StepKind.OTHER)
        HEADER.pack_into(memory, 0, 0, 0, STACK, 0)

    def receive_rows(self, _first_cycle: int, _cycle_count: int, rows: memoryview) -> None:
        if not rows:
            return
        memory, end = self._memory, ROWS + rows.nbytes
        memory[ROWS:end] = rows.cast("B")
        instructions, cycles, top, _ = HEADER.unpack_from(memory)
        size = FRAME.size * MAX_FRAME_COUNT
        if top >= STACK + 2 * size:  # the outer calls count as open from now on
            memory[STACK : STACK + size + FRAME.size] = memory[top - size : top + FRAME.size]
            top = STACK + size
        HEADER.pack_into(memory, 0, instructions, cycles, top, end)
        self._count_rows()

    def iterate_words(self) -> Iterator[tuple[int, int, int]]:
        """Yield each index into the table of words that occurred, with its steps and cycles."""
        table = self._memory[WORDS:ROUTINES].cast("Q")
        for index in compress(range(INDEX_COUNT), table[::2]):
            yield index, table[2 * index], table[2 * index + 1]

    def iterate_routines(self) -> Iterator[tuple[int, Counts]]:
        """Yield the entry address and the counts of each subroutine that was called or ran."""
        all_instructions, all_cycles, *_ = HEADER.unpack_from(self._memory)
        entries = ROUTINE_ENTRY.iter_unpack(self._memory[ROUTINES:ROWS])
        for address, entry in enumerate(entries):
            if entry[0] or entry[2]:
                *own_counts, instructions, cycles, open_count = entry
                if open_count:
                    instructions, cycles = instructions + all_instructions, cycles + all_cycles
                yield address, Counts._make([*own_counts, instructions, cycles])


def _iterate_step_kinds(edition: int) -> Iterator[tuple[int, StepKind]]:
    kinds = {
        isa.Opcode.JMP: StepKind.JUMP,
        isa.Opcode.RTI: StepKind.RTI,
        isa.Opcode.JSR: StepKind.CALL,
        isa.Opcode.TRAP: StepKind.SYSTEM_CALL if edition == 3 else StepKind.CALL,
    }
    for opcode, kind in kinds.items():
        first = isa.OPCODE.encode(opcode)
        for word in range(first, first + (1 << 12)):
            yield word, StepKind.RET if word == RET else kind


def _emit_update(operator: str, local: str, offset: int, amount: str) -> str:
    """Add to, or subtract from, the 64-bit field at `offset` from the address in `local`."""
    field = f"offset={offset} (local.get ${local})"
    return f"(i64.store {field} (i64.{operator} (i64.load {field}) {amount}))"


def _emit_open_count_change(operator: str, boundary_count: int) -> str:
    """Open or close a call of `$routine`. The outermost one also starts or stops its totals."""
    inverse = "sub" if operator == "add" else "add"
    return f"""
        (if (i64.eq (i64.load offset=40 (local.get $routine)) (i64.const {boundary_count})) (then
            {_emit_update(inverse, "routine", 24, "(local.get $instructions)")}
            {_emit_update(inverse, "routine", 32, "(local.get $cycles)")}))
        {_emit_update(operator, "routine", 40, "(i64.const 1)")}"""


def _emit_call(return_offset: int) -> str:
    return f"""
        (local.set $top (i32.add (local.get $top) (i32.const {FRAME.size})))
        (local.set $routine (i32.add (i32.const {ROUTINES})
            (i32.mul (local.get $pc) (i32.const {ROUTINE_ENTRY.size}))))
        (i32.store (local.get $top) (local.get $routine))
        (i32.store16 offset=4 (local.get $top)
            (i32.add (i32.load16_u offset=4 (local.get $row)) (i32.const {return_offset})))
        (i32.store16 offset=6 (local.get $top) (local.get $kind))
        {_emit_update("add", "routine", 0, "(i64.const 1)")}
        {_emit_open_count_change("add", 0)}"""


def _emit_return() -> str:
    """Find the frame that a jump or RTI returns from, if any, and close the calls down to it."""
    return_address = "(i32.load16_u offset=4 (local.get $frame))"
    frame_kind = "(i32.load16_u offset=6 (local.get $frame))"
    distance = f"(i32.and (i32.sub (local.get $pc) {return_address}) (i32.const {isa.WORD}))"
    return f"""
        (local.set $frame (local.get $top))
        (local.set $range (select
            (i32.load16_u offset={RETURN_RANGES} (i32.shl {return_address} (i32.const 1)))
            (i32.const 0)
            (i32.eq (local.get $kind) (i32.const {StepKind.RET}))))
        block $found loop $search
            (br_if $next (i32.eq (local.get $frame) (i32.const {STACK})))
            (br_if $found (select
                (i32.eq {frame_kind} (i32.const {StepKind.SYSTEM_CALL}))
                (i32.le_u {distance} (local.get $range))
                (i32.eq (local.get $kind) (i32.const {StepKind.RTI}))))
            (local.set $range (i32.const 0))
            (local.set $frame (i32.sub (local.get $frame) (i32.const {FRAME.size})))
            (br_if $search (i32.lt_u (i32.sub (local.get $top) (local.get $frame))
                (i32.const {FRAME.size * MAX_SEARCH_DEPTH})))
            br $next
        end end
        loop $close
            {_emit_open_count_change("sub", 1)}
            (local.set $top (i32.sub (local.get $top) (i32.const {FRAME.size})))
            (local.set $routine (i32.load (local.get $top)))
            (br_if $close (i32.ge_u (local.get $top) (local.get $frame)))
        end"""


@cache
def _compile_module() -> wasm.WasmModule:
    addresses = ("row", "top", "routine", "frame", "entry", "index", "kind", "pc", "range")
    counters = ("instructions", "cycles", "step_instructions", "step_cycles")
    return wasm.compile_module(f"""(module {wasm.format_imports(MEMORY_BYTES)}
    (func (export "count_rows")
        {"".join(f"(local ${name} i32)" for name in addresses)}
        {"".join(f"(local ${name} i64)" for name in counters)}
        (local.set $instructions (i64.load (i32.const 0)))
        (local.set $cycles (i64.load (i32.const 8)))
        (local.set $routine (i32.load (local.tee $top (i32.load (i32.const 16)))))
        (local.set $row (i32.const {ROWS}))
        loop $rows block $next
            (local.set $index (i32.load (local.get $row)))
            (local.set $pc (i32.load16_u offset=6 (local.get $row)))
            (local.set $kind (i32.load8_u offset={KINDS} (local.get $index)))
            (local.set $step_cycles (i64.load16_u offset=8 (local.get $row)))
            (local.set $step_instructions
                (i64.extend_i32_u (i32.lt_u (local.get $index) (i32.const {INTERRUPT}))))
            ;; The cycles of an interrupt's entry are its handler's.
            (if (i64.eqz (local.get $step_instructions)) (then
                (local.set $kind (i32.const {StepKind.SYSTEM_CALL}))
                {_emit_call(0)}))

            (local.set $entry (i32.mul (local.get $index) (i32.const {WORD_ENTRY.size})))
            {_emit_update("add", "entry", WORDS, "(i64.const 1)")}
            {_emit_update("add", "entry", WORDS + 8, "(local.get $step_cycles)")}
            {_emit_update("add", "routine", 8, "(local.get $step_instructions)")}
            {_emit_update("add", "routine", 16, "(local.get $step_cycles)")}
            (local.set $instructions
                (i64.add (local.get $instructions) (local.get $step_instructions)))
            (local.set $cycles (i64.add (local.get $cycles) (local.get $step_cycles)))
            (br_if $next (i64.eqz (local.get $step_instructions)))

            ;; An exception shows only by its two pushes and its jump.
            (if (i32.ge_u (i32.load16_u offset=10 (local.get $row)) (i32.const 2)) (then
                (if (i32.ne (local.get $pc)
                        (i32.add (i32.load16_u offset=4 (local.get $row)) (i32.const 1)))
                    (then (local.set $kind (i32.const {StepKind.SYSTEM_CALL}))))))
            (br_if $next (i32.eqz (local.get $kind)))
            (if (i32.ge_u (local.get $kind) (i32.const {StepKind.CALL}))
                (then {_emit_call(1)})
                (else {_emit_return()}))
        end
            (local.set $row (i32.add (local.get $row) (i32.const {ROW_BYTES})))
            (br_if $rows (i32.lt_u (local.get $row) (i32.load (i32.const 24))))
        end
        (i64.store (i32.const 0) (local.get $instructions))
        (i64.store (i32.const 8) (local.get $cycles))
        (i32.store (i32.const 16) (local.get $top))))""")
