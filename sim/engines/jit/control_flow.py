"""The control flow graph of a region: its basic blocks, its loops, and their entries."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence

from lc3hw.sim.engines.jit.loops import Loop, nest_loops
from lc3hw.sim.engines.jit.translator import Goto, InstructionCode


class FlowGraph:
    def __init__(
        self,
        code: Mapping[int, InstructionCode],
        jump_targets: Container[int],
        returns: Mapping[int, Sequence[int]],
    ) -> None:
        """Other code may enter at `jump_targets`. `returns` has computed jumps' likely targets."""
        self.code = code
        self.successors = {a: self._get_targets(code[a], returns.get(a, ())) for a in code}
        predecessor_counts = Counter(
            target for targets in self.successors.values() for target in targets
        )
        entries = {
            address
            for address in code
            if address in jump_targets or not predecessor_counts[address]
        }

        # In a block, each instruction but the first is reached only from the one before.
        self._inner = {
            address + 1
            for address in code
            if self.successors[address] == [address + 1] and code[address][-1] == Goto(address + 1)
            if predecessor_counts[address + 1] == 1 and address + 1 not in entries
        }
        blocks = {a: self.successors[self.get_block(a)[-1]] for a in code if a not in self._inner}

        self.body = nest_loops(blocks, [*sorted(entries), *blocks])
        self.enclosing: dict[int, tuple[Loop, ...]] = {}  #: each block's loops, outermost first
        self._assign_loops(self.body, ())
        # A slice may start in any loop.
        entries.update(loops[-1].head for loops in self.enclosing.values() if loops)
        self.entries = sorted(entries)

        #: For each loop, the blocks other than its head that are jumped to from outside it.
        self.secondary_entries: dict[Loop, set[int]] = {}
        for source, targets in [(None, self.entries), *blocks.items()]:
            for target in targets:
                for loop in self.enclosing[target]:
                    if source not in loop.nodes and target != loop.head:
                        self.secondary_entries.setdefault(loop, set()).add(target)

        #: For each block, the most instructions from its start to a loop's head or a dispatch.
        self.path_lengths: dict[int, int] = {}
        for start in reversed(self.enclosing):  # the only backward edges lead to heads
            later = (t for t in blocks[start] if not self.find_loop_by_head(t))
            rest = max((self.path_lengths[target] for target in later), default=0)
            self.path_lengths[start] = len(self.get_block(start)) + rest

    def get_block(self, start: int) -> range:
        end = start + 1
        while end in self._inner:
            end += 1
        return range(start, end)

    def find_loop_by_head(self, start: int) -> Loop | None:
        loops = self.enclosing[start]
        return loops[-1] if loops and loops[-1].head == start else None

    def _get_targets(self, code: InstructionCode, guesses: Sequence[int]) -> list[int]:
        targets = [part.target for part in code if isinstance(part, Goto)]
        known = dict.fromkeys([*targets, *(guesses if None in targets else ())])
        return [target for target in known if target is not None and target in self.code]

    def _assign_loops(self, items: list[int | Loop], loops: tuple[Loop, ...]) -> None:
        for item in items:
            if isinstance(item, Loop):
                self._assign_loops(item.body, (*loops, item))
            else:
                self.enclosing[item] = loops
