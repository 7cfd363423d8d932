"""Finds the calls that have not returned. The LC-3 keeps no call stack, so this reads history."""

import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from lc3hw import isa
from lc3hw.isa import WORD, Opcode
from lc3hw.sim.debugger.search import iterate_logs_backward
from lc3hw.sim.debugger.step_log import StepLog
from lc3hw.sim.debugger.stepping import encode_call
from lc3hw.sim.debugger.timeline import Poll, Timeline
from lc3hw.sim.model.control_flow import CALL_OPCODES, RET, RETURN_OPCODES
from lc3hw.sim.model.engine import BREAK
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.trace_record import RECORD_WORDS, Column, find_rows_by_opcode
from lc3hw.toolchain.objects.image import DATA, RESERVED

STATIC_ANALYSIS_DISTANCE = 1_000_000  #: instructions searched before the call graph is tried
MAX_UNMATCHED_RETURN_COUNT = 64
MAX_MEMOIZED_LOG_COUNT = 200
MAX_RECURSION_PERIOD = 16  #: frames
CALL_HIGH_BYTE = re.compile(b"[\x40-\x4f\xf0-\xff]")


class OpenCall(NamedTuple):
    site: int  #: the call, or the instruction that was interrupted
    entry: int  #: its target, or -1 if that is unknown
    is_interrupt: bool = False


class StackFrame(NamedTuple):
    name: str | None  #: of the routine; None if the search ended before its call was found
    address: int  #: the current instruction or, in an outer frame, the call
    is_interrupt: bool = False


class OpenCalls:
    """Innermost first. There may be millions, so each is a number that stands for an `OpenCall`."""

    def __init__(self) -> None:
        self.numbers = array("I")
        self.is_complete = False
        self._calls: list[OpenCall] = []
        self._number_by_call: dict[OpenCall, int] = {}

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> OpenCall:
        return self._calls[self.numbers[index]]

    def encode_calls(self, calls: Iterable[OpenCall]) -> array[int]:
        numbers = array("I")
        for call in calls:
            numbers.append(self._number_by_call.setdefault(call, len(self._calls)))
            if numbers[-1] == len(self._calls):
                self._calls.append(call)
        return numbers


class CallStack(Sequence[StackFrame]):
    """The frames, innermost first. Each is made when it is requested."""

    def __init__(self, calls: OpenCalls, pc: int, labels: Mapping[int, str], main: str) -> None:
        self._calls, self._pc, self._labels = calls, pc, labels
        self._outermost_name = main if calls.is_complete else None

    def __len__(self) -> int:
        return len(self._calls) + 1

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        index = range(len(self))[index]
        address = self._calls[index - 1].site if index else self._pc
        if index == len(self._calls):
            return StackFrame(self._outermost_name, address)
        _, entry, is_interrupt = self._calls[index]
        return StackFrame(self._labels.get(entry, f"x{entry:04X}"), address, is_interrupt)

    def find_repetition(self, start: int, min_length: int) -> tuple[int, int]:
        """Return a period and how many frames from `start` equal the one that far before them.

        They are 0 unless that is at least `min_length`.
        """
        numbers, first = memoryview(self._calls.numbers), start - 1  # a frame depends on two calls
        for period in range(1, min(MAX_RECURSION_PERIOD, first) + 1):
            end, length = first, min_length + 1
            while length:
                shifted = numbers[end - period : end - period + length]
                if numbers[end : end + length].tobytes() == shifted.tobytes() and shifted:
                    end, length = end + length, min(2 * length, 1 << 20)
                else:
                    length = length // 2 if end > first else 0
            if end > first:
                return period, end - start
        return 0, 0


def is_data(program: LoadedProgram, address: int) -> bool:
    return program.get_kind(address) in (DATA, RESERVED)


class StackUnwinder:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.memory = timeline.state.memory[:]
        self.program = timeline.machine.program
        self._bodies: dict[int, set[int]] = {}
        self._memo: dict[object, tuple[array[int], list[int]]] = {}

    def build_call_table(self) -> array[int]:
        """Return by address how the call there returns, as `encode_call` gives it, or 0."""
        table = array("I", [0]) * isa.MEMORY_WORDS
        for match in CALL_HIGH_BYTE.finditer(self.memory.tobytes()[1::2]):
            site = match.start()
            if is_data(self.program, site - 1) and is_data(self.program, site):
                continue  # the search for the end of a table would make this quadratic
            opcode = isa.OPCODE(self.memory[site])
            ends_with_rti = opcode == Opcode.TRAP and self.program.edition == 3
            other_address = self._get_return_addresses(site, opcode)[-1]
            table[site] = encode_call(Opcode.RTI if ends_with_rti else Opcode.JMP, other_address)
        return table

    def _get_return_addresses(self, site: int, opcode: int) -> list[int]:
        """A call returns to the next word, past one word or past inline arguments.

        An exception handler returns to the faulting instruction or to the next.
        """
        if opcode not in CALL_OPCODES:
            return [site, site + 1]
        end = after = site + 1 & WORD
        while is_data(self.program, end):
            end += 1
        if end != after:
            return [after, end & WORD]
        is_before_call = isa.OPCODE(self.memory[after]) in CALL_OPCODES
        return [after] if is_before_call else [after, after + 1 & WORD]

    def collect_calls(self, calls: OpenCalls, max_count: int | None, poll: Poll) -> None:
        """Append the calls that have not returned to `calls`. This moves the timeline."""
        pc, instructions = self.timeline.state.pc, self.timeline.state.instructions
        returns: list[int] = []  #: the targets of returns whose call has not been found yet
        analysed_pc, chain = None, None
        for log in iterate_logs_backward(self.timeline, self._marks, poll):
            calls.numbers += self._encode_open_calls(calls, log, returns)
            pc = calls[-1].site if calls else pc
            distance = instructions - log.before.instructions
            if distance > STATIC_ANALYSIS_DISTANCE and analysed_pc != pc:
                analysed_pc, chain = pc, self._find_unique_call_chain(pc)
                calls.numbers += calls.encode_calls(chain or ())
            if max_count is not None and len(calls) >= max_count:
                del calls.numbers[max_count:]
                return
            if chain is not None:
                break
        calls.is_complete = True

    def _encode_open_calls(self, calls: OpenCalls, log: StepLog, returns: list[int]) -> array[int]:
        """Deep recursion repeats itself, so most of its logs have the control flow of another."""
        if len(returns) > MAX_UNMATCHED_RETURN_COUNT:
            return calls.encode_calls(self._find_open_calls(log, returns))
        if (key := (log.get_control_flow(), *returns)) not in self._memo:
            if len(self._memo) == MAX_MEMOIZED_LOG_COUNT:
                self._memo.clear()
            self._memo[key] = calls.encode_calls(self._find_open_calls(log, returns)), returns[:]
        numbers, returns[:] = self._memo[key]
        return numbers

    def _find_open_calls(self, log: StepLog, returns: list[int]) -> Iterator[OpenCall]:
        rows = set(find_rows_by_opcode(log.data, *CALL_OPCODES, *RETURN_OPCODES))
        rows.update(log.find_rows(Column.STORE_COUNT, 2))  # an exception shows only by its pushes
        fields = log.words
        for row in sorted(rows, reverse=True):
            offset = row * RECORD_WORDS
            site, word = fields[offset], fields[offset + Column.WORD]
            pc, opcode = fields[offset + Column.PC], word >> 12
            if word == RET:
                returns.append(pc)
            elif opcode in RETURN_OPCODES and fields[offset + Column.STORE_COUNT] < 2:
                # A JMP may be a return through a copy of R7, or go through a table to a label.
                follows_call = isa.OPCODE(self.memory[pc - 1]) in CALL_OPCODES
                if opcode == Opcode.RTI or follows_call and pc not in self.program.labels:
                    returns.append(pc)
            elif word and returns and returns[-1] == site + 1:
                returns.pop()
            else:
                is_interrupt = bool(fields[offset + Column.INTERRUPT])
                targets = [site] if is_interrupt else self._get_return_addresses(site, opcode)
                if not _pop_matching_return(targets, returns):
                    yield OpenCall(site, pc, is_interrupt)

    @cached_property
    def _marks(self) -> bytes:
        """A segment of the run that reaches none of these has no call or return."""
        opcodes = CALL_OPCODES + RETURN_OPCODES
        marks = bytearray(BREAK if word >> 12 in opcodes else 0 for word in self.memory)
        for handler in set(self.memory[isa.INTERRUPT_TABLE : isa.SYSTEM_SPACE]):
            marks[handler] = BREAK
        return bytes(marks)

    def _find_unique_call_chain(self, address: int) -> list[OpenCall] | None:
        """Return the chain of calls from the start to `address`, if the code allows only one."""
        main_body = self._find_body(self.timeline.checkpoints[0].snapshot.state.pc)
        chain: list[OpenCall] = []
        calls = [
            OpenCall(site, site + 1 + isa.PCOFFSET11(word) & WORD if isa.RELATIVE(word) else -1)
            for site, word in enumerate(self.memory)
            if word >> 12 == Opcode.JSR
            and self.program.get_kind(site) not in (None, DATA, RESERVED)
        ]
        while True:
            callers = [call for call in calls if address in self._find_body(call.entry)]
            if address in main_body:
                return None if callers else chain
            if len(callers) != 1 or callers[0] in chain or any(call.entry < 0 for call in calls):
                return None
            chain += callers
            address = callers[0].site

    def _find_body(self, entry: int) -> set[int]:
        """Return the addresses that a routine reaches by branching and falling through."""
        if entry not in self._bodies:
            self._bodies[entry] = body = set()
            pending = [entry] if entry >= 0 else []
            while pending:
                if (address := pending.pop()) in body or not self.program.find_image(address):
                    continue
                body.add(address)
                word = self.memory[address]
                is_added = self.program.extensions.instruction_set.find_added_spec(word)
                if isa.OPCODE(word) == Opcode.BR and isa.NZP(word) and not is_added:
                    pending.append(address + 1 + isa.PCOFFSET9(word) & WORD)
                if self.program.can_fall_through(word):
                    pending.append(address + 1 & WORD)
        return self._bodies[entry]


def _pop_matching_return(targets: Sequence[int], returns: list[int]) -> bool:
    """Remove from `returns` the one that goes to `targets`, and the unmatched ones above it."""
    for depth in range(1, min(len(returns), MAX_UNMATCHED_RETURN_COUNT) + 1):
        if returns[-depth] in (targets if depth == 1 else targets[:1]):
            del returns[-depth:]
            return True
    return False
