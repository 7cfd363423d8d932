"""Chooses from the interpreter's profile what to translate, hottest first."""

from array import array
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import compress, islice, pairwise

from lc3hw import isa
from lc3hw.isa import Opcode
from lc3hw.sim.engines.jit import memory_layout as layout
from lc3hw.sim.engines.jit.conditions import NativeCondition
from lc3hw.sim.engines.jit.control_flow import FlowGraph
from lc3hw.sim.engines.jit.loops import LoopDepthError
from lc3hw.sim.engines.jit.region import Region
from lc3hw.sim.engines.jit.translator import InstructionCode, Translator
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.control_flow import CALL_OPCODES, RETURN_OPCODES
from lc3hw.sim.model.engine import BREAK

MAX_REGION_SIZE = 800  #: instructions; compiling takes more than linear time
MAX_RETURN_GUESSES = 4  #: a return is compared with this many call sites before it is looked up
PATCHABLE_MASKS = (0, isa.IMM5.mask, isa.OFFSET6.mask, isa.PCOFFSET9.mask, isa.WORD)
TRANSFER_OPCODES = (Opcode.BR, *CALL_OPCODES, *RETURN_OPCODES)
MAX_GAP = 16  #: words that have not run, inside one routine


class RegionSelector:
    """Works on a copy of the profile, so that the program can run on meanwhile."""

    def __init__(
        self,
        architecture: Architecture,
        memory: memoryview,
        regions: Iterable[Region],
        rewritten: set[int],
        hot: int,
        condition: NativeCondition | None,
    ) -> None:
        def copy_table(table: layout.WasmArray) -> array[int]:
            return array(table.get_view(memory).format, bytes(memory[table.span]))

        self.ram, self.guards = copy_table(layout.RAM), copy_table(layout.GUARDS)
        self.architecture, arrays = architecture, layout.get_variable_layout(architecture).arrays
        stable_names = (spec.name for spec in architecture.arrays if spec.is_stable)
        self.stable_arrays = {name: copy_table(arrays[name]) for name in stable_names}
        self.marks = copy_table(layout.MARKS)
        self.execution_counts, self.observed_bits = (
            copy_table(layout.EXECUTION_COUNTS),
            copy_table(layout.OBSERVED_BITS),
        )
        self.is_jump_target, self.jump_sources = (
            copy_table(layout.IS_JUMP_TARGET),
            copy_table(layout.JUMP_SOURCES),
        )
        self.regions, self.condition = list(regions), condition
        self.rewritten = set(rewritten)
        self.memo: dict[object, InstructionCode] = {}
        self.hot_threshold = hot  #: interpreted executions that make code worth translating

    @cached_property
    def executed(self) -> list[int]:
        addresses = compress(range(isa.DEVICE_SPACE), self.execution_counts)
        devices = self.architecture.device_addresses
        return self.add_skipped_code([address for address in addresses if address not in devices])

    @cached_property
    def guarded(self) -> set[int]:
        return {*self.executed, *compress(range(isa.MEMORY_WORDS), self.guards)}

    @cached_property
    def jump_targets(self) -> set[int]:
        return set(compress(range(isa.DEVICE_SPACE), self.is_jump_target))

    def get_patches(self) -> dict[int, int]:
        return {a: bits for region in self.regions for a, bits in region.patches.items()}

    def create_translator(self, patches: dict[int, int], changing: Container[int]) -> Translator:
        shared = self.stable_arrays, self.condition, self.memo
        return Translator(self.architecture, self.ram, patches, changing, *shared)

    def merge_regions(self, numbers: Iterator[int]) -> Iterator[Region]:
        """Yield one region to replace all: slow to compile, but with no crossings."""
        translator = self.create_translator(self.get_patches(), ())
        translator.constants.update(*(region.constants for region in self.regions))
        code = dict(sorted(item for region in self.regions for item in region.code.items()))
        with suppress(LoopDepthError):
            flow = FlowGraph(code, self.jump_targets, self.predict_returns(self.jump_targets))
            for number in islice(numbers, 1):
                yield Region(number, flow, translator, self.guarded)

    def translate_regions(self, numbers: Iterator[int]) -> Iterator[Region]:
        """Yield new regions, until `numbers` is exhausted."""
        executed, guarded, jump_targets = self.executed, self.guarded, self.jump_targets
        returns, patches = self.predict_returns(jump_targets), self.get_patches()
        patches |= {
            a: bits for a in executed if (bits := self.get_changed_bits(a) | patches.get(a, 0))
        }
        translatable = [
            a for a in executed if patches.get(a) != isa.WORD and not self.marks[a] & BREAK
        ]

        groups = [sorted(group) for group in self.group_addresses(translatable, jump_targets)]
        for members, number in zip(groups, numbers, strict=False):
            others = [region for region in self.regions if region.members.isdisjoint(members)]
            changing = self.rewritten.union(*(region.unguarded for region in others))
            translator = self.create_translator(patches, changing)
            try:
                flow = FlowGraph(
                    {a: translator.translate(a) for a in members}, jump_targets, returns
                )
            except LoopDepthError:
                groups += members[: len(members) // 2], members[len(members) // 2 :]
                continue
            region = Region(number, flow, translator, guarded)
            self.regions = [*others, region]
            guarded.update(region.constants)
            yield region

    def add_skipped_code(self, executed: list[int]) -> list[int]:
        """Add the few instructions that a forward branch has always skipped so far.

        Otherwise they would later go in another region, and crossing between two is slow.
        """
        addresses = set(executed)
        for address, following in pairwise(executed):
            word, gap = self.ram[address], range(address + 1, following)
            is_conditional = isa.OPCODE(word) == Opcode.BR and isa.NZP(word) != isa.PSR_CC.mask
            if not is_conditional or len(gap) > MAX_GAP:
                continue
            for skipped in gap:
                if skipped in self.rewritten or self.guards[skipped] & layout.DEVICE:
                    break
                addresses.add(skipped)
                if isa.OPCODE(self.ram[skipped]) in TRANSFER_OPCODES:
                    break
        return sorted(addresses)

    def group_addresses(
        self, translatable: list[int], jump_targets: set[int]
    ) -> Iterator[list[int]]:
        """Yield the members of each new region."""
        taken = set().union(*(region.members for region in self.regions))
        runs = self.split_runs(address for address in translatable if address not in taken)
        execution_counts = [max(self.execution_counts[address] for address in run) for run in runs]
        hot = [
            run
            for execution_count, run in sorted(zip(execution_counts, runs, strict=True))
            if execution_count >= self.hot_threshold
        ]

        # New code joins the latest region while it has capacity: crossing between two is slow.
        group = list(self.regions[-1].members) if hot and self.regions else []
        if hot and len(group) + len(hot[-1]) > MAX_REGION_SIZE:
            group = []
        merged = set(group)
        while hot:
            group += hot.pop()
            if not hot or len(group) + len(hot[-1]) > MAX_REGION_SIZE:
                yield group
                group = []

        # A region is translated again if it is often entered where it has no entry.
        for region in self.regions:
            missing = (jump_targets & region.members).difference(region.entries)
            is_busy = any(
                self.execution_counts[address] >= 100 * self.hot_threshold for address in missing
            )
            if is_busy and region.members != merged:
                yield list(region.members)

    def get_changed_bits(self, address: int) -> int:
        """Return the narrowest field that covers the recent changes to an instruction."""
        word = self.ram[address]
        observed_bits = self.observed_bits[address] | word | ~word << 16
        changed = observed_bits & observed_bits >> 16 & isa.WORD
        return next(bits for bits in PATCHABLE_MASKS if changed <= bits)

    def split_runs(self, addresses: Iterable[int]) -> list[list[int]]:
        """Split `addresses` at gaps and returns, which gives roughly one run for each routine."""
        runs: list[list[int]] = []
        for address in addresses:
            last = runs[-1][-1] if runs else -isa.MEMORY_WORDS
            if (
                address - last > MAX_GAP
                or isa.OPCODE(self.ram[last]) in RETURN_OPCODES
                or len(runs[-1]) == MAX_REGION_SIZE
            ):
                runs.append([])
            runs[-1].append(address)
        return runs

    def predict_returns(self, jump_targets: set[int]) -> dict[int, list[int]]:
        """For each return instruction, return its most frequent targets."""
        sites: dict[int, list[int]] = {}
        for address in sorted(jump_targets, key=self.execution_counts.__getitem__, reverse=True):
            if isa.OPCODE(self.ram[address - 1]) in CALL_OPCODES:
                sites.setdefault(self.jump_sources[address], []).append(address)
        return {source: targets[:MAX_RETURN_GUESSES] for source, targets in sites.items()}
