"""The instructions and branch directions of a submission that no case reached."""

from collections.abc import Iterator, Sequence
from itertools import compress, groupby
from operator import not_
from typing import NamedTuple

from lc3hw import isa
from lc3hw.isa import WORD, Opcode
from lc3hw.sim.model.control_flow import can_fall_through
from lc3hw.sim.model.engine import AdvanceResult
from lc3hw.sim.model.trace_record import Column, count_interrupts, get_column
from lc3hw.text import escape_control_characters
from lc3hw.toolchain.objects.image import INSTRUCTION, UNKNOWN, Image

MAX_LISTED_GAPS = 100
MAX_TEXT_LENGTH = 60


class CoverageGap(NamedTuple):
    """Consecutive instructions that never ran, or one direction of a branch. It is printable."""

    kind: str  #: "never ran", "never taken" or "always taken"
    file: str
    first_line: int | None  #: None in an object file without line numbers
    last_line: int | None
    address: int  #: of the first instruction
    text: str  #: its source line


class Coverage(NamedTuple):
    executed_count: int
    instruction_count: int
    followed_count: int
    direction_count: int  #: two for each conditional branch
    gaps: Sequence[CoverageGap]


def format_coverage(coverage: Coverage) -> str:
    """Return a summary line, then an indented line for each gap. Each line ends with a newline."""
    lines = [
        f"coverage: {coverage.executed_count:,} of {coverage.instruction_count:,} instructions, "
        f"{coverage.followed_count:,} of {coverage.direction_count:,} branch directions"
    ]
    for kind, file, first, last, address, text in coverage.gaps[:MAX_LISTED_GAPS]:
        position = f"x{address:04X}" if first is None else first
        suffix = "" if first == last else f"-{last}"
        lines.append(f"  {file}:{position}{suffix}: {kind}{f': {text}' if text else ''}")
    if (omitted_count := len(coverage.gaps) - MAX_LISTED_GAPS) > 0:
        lines.append(f"  and {omitted_count:,} more")
    return "".join(f"{line}\n" for line in lines)


class CoverageCollector:
    """Collects the logs of all the runs of one submission."""

    def __init__(self) -> None:
        self.edges: set[tuple[int, int]] = set()  #: each instruction's address, and the next PC

    def observe_slice(self, result: AdvanceResult) -> None:
        log = result.log
        edges: Iterator[tuple[int, int]]
        edges = zip(get_column(log, Column.ADDRESS), get_column(log, Column.PC), strict=True)
        if count_interrupts(log):
            edges = compress(edges, map(not_, get_column(log, Column.INTERRUPT)))
        self.edges.update(edges)

    def summarize(self, images: Sequence[Image]) -> Coverage:
        """Return the coverage of `images`, which are the submission's."""
        successors: dict[int, set[int]] = {}
        for address, pc in self.edges:
            successors.setdefault(address, set()).add(pc)
        executed_count = instruction_count = followed_count = direction_count = 0
        gaps: list[CoverageGap] = []
        for image in images:
            code = _find_code(image, set(successors))
            branches = {address for address, word in code.items() if _is_conditional(word)}
            instruction_count += len(code)
            executed_count += len(code.keys() & successors)
            direction_count += 2 * len(branches)
            for has_run, group in groupby(sorted(code), successors.__contains__):
                addresses = list(group)
                if not has_run:
                    gaps.append(_create_gap("never ran", image, addresses[0], addresses[-1]))
                    continue
                for address in filter(branches.__contains__, addresses):
                    is_taken = bool(successors[address] - {address + 1})
                    direction_total = is_taken + (address + 1 in successors[address])
                    followed_count += direction_total
                    if direction_total == 1:
                        kind = "always taken" if is_taken else "never taken"
                        gaps.append(_create_gap(kind, image, address, address))
        return Coverage(executed_count, instruction_count, followed_count, direction_count, gaps)


def _is_conditional(word: int) -> bool:
    is_branch = isa.OPCODE(word) == Opcode.BR and isa.PCOFFSET9(word) != 0
    return is_branch and isa.NZP(word) not in (0, 0b111)


def _find_code(image: Image, executed: set[int]) -> dict[int, int]:
    """Return the instructions by address. In an object file, these are what `executed` leads to."""
    words_by_kind: dict[int, dict[int, int]] = {INSTRUCTION: {}, UNKNOWN: {}}
    for origin, words, kinds in image.blocks:
        for address, (word, kind) in enumerate(zip(words, kinds, strict=True), origin):
            if kind in words_by_kind:
                words_by_kind[kind][address] = word
    code, unknown = words_by_kind.values()
    pending = list(executed)
    while pending:
        if (address := pending.pop()) not in unknown:
            continue
        code[address] = word = unknown.pop(address)
        if can_fall_through(word, image.extensions.instruction_set):
            pending.append(address + 1)
        if isa.OPCODE(word) == Opcode.BR and isa.NZP(word):
            pending.append(address + 1 + isa.PCOFFSET9(word) & WORD)
        elif isa.OPCODE(word) == Opcode.JSR and isa.RELATIVE(word):
            pending.append(address + 1 + isa.PCOFFSET11(word) & WORD)
    return code


def _create_gap(kind: str, image: Image, first_address: int, last_address: int) -> CoverageGap:
    first, last = image.lines.get(first_address), image.lines.get(last_address)
    file = escape_control_characters(first.file if first else image.name).replace("\n", "\\n")
    if not (first and last):
        return CoverageGap(kind, file, None, None, first_address, "")
    text = escape_control_characters(" ".join(first.text.split())[:MAX_TEXT_LENGTH])
    return CoverageGap(kind, file, first.number, last.number, first_address, text)
