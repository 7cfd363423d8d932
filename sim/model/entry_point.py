"""Chooses the block in which execution starts."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.sim.model.control_flow import HALT, find_exits
from lc3hw.toolchain.objects.image import DATA, INSTRUCTION, UNKNOWN, Block, Image

SETUP_ORIGINS = (0x0200, 0x0800)  #: where the books and lc3tools put code that starts a program
MIN_INSTRUCTION = 0x0200  #: smaller words are characters or counts, which run as no-ops
JUMPS = (isa.Opcode.BR, isa.Opcode.JMP, isa.Opcode.RTI, isa.Opcode.TRAP)
MAX_LISTED_ORIGINS = 3


class EntryPoint(NamedTuple):
    address: int
    note: str = ""  #: for the user, if another block could have been meant


class Candidate:
    """A block, and the evidence on whether it is the main program."""

    def __init__(self, image: Image, block: Block) -> None:
        self.image, self.instruction_set = image, image.extensions.instruction_set
        self.origin, self.words, self.kinds = block

    @cached_property
    def constants(self) -> set[int]:
        """The words that may be addresses."""
        pairs = zip(self.words, self.kinds, strict=True)
        return {word for word, kind in pairs if kind in (DATA, UNKNOWN)}

    @cached_property
    def has_code(self) -> bool:
        if self.kinds[0] != UNKNOWN:
            return INSTRUCTION in self.kinds
        if self.origin >= isa.SYSTEM_SPACE:
            has_jump = any(word >= MIN_INSTRUCTION and word >> 12 in JUMPS for word in self.words)
            return self.begins_with_instruction and has_jump or HALT in self.words
        # Vectors point into the system's space, or into the block itself if it is a whole system.
        limit = self.origin + len(self.words)
        is_table = self.origin or self.words[0] < 0x1000 and len(self.words) >= isa.TRAPS["GETC"]
        return not is_table and self.words[0] >= max(limit, MIN_INSTRUCTION)

    @property
    def begins_with_instruction(self) -> bool:
        if self.kinds[0] != UNKNOWN:
            return self.kinds[0] == INSTRUCTION
        word = self.words[0]
        if self.instruction_set.find_added_spec(word):
            return True
        return MIN_INSTRUCTION <= word < 0xF100 and isa.OPCODE(word) != isa.Opcode.RESERVED

    @property
    def is_routine(self) -> bool:
        """Whether it returns to a caller, and cannot halt."""
        exits = find_exits(self._read_word, self.origin, self.instruction_set).values()
        return bool(exits) and HALT not in exits

    def _read_word(self, address: int) -> int | None:
        index = address - self.origin
        is_code = 0 <= index < len(self.words) and self.kinds[index] in (INSTRUCTION, UNKNOWN)
        return self.words[index] if is_code else None

    def get_vectors(self) -> Sequence[int]:
        """The words that it puts in the vector tables."""
        count = max(isa.SYSTEM_SPACE - self.origin, 0)
        return (
            ()
            if not count or self.has_code and self.begins_with_instruction
            else self.words[:count]
        )


def find_entry_point(images: Sequence[Image]) -> EntryPoint:
    """Rank the blocks by how likely each is to be the main program. See docs/running.md."""
    blocks = [Candidate(image, block) for image in images for block in image.blocks if block.words]
    vectors = {word for block in blocks for word in block.get_vectors()} - {0}
    candidates = [b for b in blocks if b.origin not in vectors and not b.get_vectors()]
    candidates = [block for block in candidates if not block.image.is_fragment] or candidates
    if not candidates:
        names = ", ".join(image.name for image in images)
        raise Error(f"{names} has no code to start at, other than handlers: say where with --start")
    candidates = [block for block in candidates if block.has_code] or candidates
    if len(candidates) == 1:
        return EntryPoint(candidates[0].origin)

    candidates.sort(key=lambda block: block.origin < isa.SYSTEM_SPACE)
    holder_counts = Counter(word for block in blocks for word in block.constants - {0})
    user_origins = {block.origin for block in candidates if block.origin >= isa.USER_SPACE}

    def rank(block: Candidate) -> tuple[int, bool]:
        is_held = holder_counts[block.origin] > (block.origin in block.constants)
        starts_user_code = block.origin < isa.USER_SPACE and block.constants & user_origins
        if starts_user_code and (block.origin in SETUP_ORIGINS or not is_held):
            return -1, not block.begins_with_instruction
        return is_held + block.is_routine, not block.begins_with_instruction

    ranks = {block: rank(block) for block in candidates}
    best_rank = min(ranks.values())
    best = [block for block in candidates if ranks[block] == best_rank]
    chosen = best[0]
    usual = next((block for block in candidates if block.origin == isa.USER_SPACE), None)
    # Only a driver, which holds the address x3000, takes precedence over x3000 from above.
    is_driver = isa.USER_SPACE in chosen.constants and not chosen.is_routine
    if usual and chosen.origin > isa.USER_SPACE and (usual in best or not is_driver):
        chosen = usual
    if usual and best_rank[0] >= 0:
        best.append(usual)
    others = sorted({block.origin for block in best} - {chosen.origin})
    if not others:
        return EntryPoint(chosen.origin)
    listed = ", ".join(f"x{origin:04X}" for origin in others[:MAX_LISTED_ORIGINS])
    return EntryPoint(
        chosen.origin,
        f"starting at x{chosen.origin:04X} in {chosen.image.name}; "
        f"to start at another block ({listed}), use --start",
    )
