"""Keeps translated regions installed for exactly as long as they are valid."""

import threading
from array import array
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from operator import length_hint

from lc3hw import isa
from lc3hw.sim.backends import wasm
from lc3hw.sim.engines.jit import memory_layout as layout
from lc3hw.sim.engines.jit.conditions import NativeCondition
from lc3hw.sim.engines.jit.interpreter import compile_condition
from lc3hw.sim.engines.jit.region import Region
from lc3hw.sim.engines.jit.region_selection import RegionSelector
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.engine import WATCH
from lc3hw.sim.model.stop_condition import StopCondition

MAX_REGION_COUNT = 1000  #: over the life of one host, which frees none
MAX_INSTRUCTION_COUNT = 150_000  #: likewise, in all regions
MAX_MERGED_TEXT_LENGTH = 4_000_000  #: about 30,000 instructions, and 250 MB to compile
PROFILE = slice(layout.EXECUTION_COUNTS.start, layout.JUMP_SOURCES.span.stop)
ONLY_WATCH = bytes(mark & WATCH for mark in range(256))
ZEROS = memoryview(bytes(PROFILE.stop - PROFILE.start))


class TranslationCache:
    """Regions are made on another thread, and installed between slices."""

    def __init__(self, host: wasm.Host, architecture: Architecture) -> None:
        self.host = host
        self.architecture = architecture
        self.guards = layout.GUARDS.get_view(host.memory)
        self.entries = layout.ENTRIES.get_view(host.memory)
        self.regions: list[Region] = []
        self.rewritten: set[int] = set()  #: constants that turned out not to be
        self.region_numbers = iter(range(1, MAX_REGION_COUNT))
        self.instruction_count = 0
        self.crossing_count = 0  #: jumps from one region to another
        self.marks = b""
        self.condition: NativeCondition | None = None
        self.worker: threading.Thread | None = None
        self.finished: deque[Region | Exception] = deque()

    @property
    def is_full(self) -> bool:
        return (
            not length_hint(self.region_numbers) or self.instruction_count > MAX_INSTRUCTION_COUNT
        )

    @property
    def is_busy(self) -> bool:
        return self.worker is not None and self.worker.is_alive() or bool(self.finished)

    def reset(self, marks: bytes) -> None:
        """Forget the program: its regions, those in progress, and its profile."""
        self.drop_regions(lambda region: True)
        self.worker, self.finished = None, deque()
        self.rewritten.clear()
        self.crossing_count = 0
        self.host.memory[PROFILE] = ZEROS
        if marks != self.marks:
            self.marks = bytes(marks)
            self.host.memory[layout.MARKS.span] = self.marks
            self.guards[:] = self.marks.translate(ONLY_WATCH)
            for address in self.architecture.device_addresses:
                self.guards[address] |= layout.DEVICE

    def set_condition(self, condition: StopCondition | None) -> bool:
        """Return whether it differs from the last, so that the cache must be reset."""
        if (condition and condition.key) == (self.condition and self.condition.condition.key):
            return False
        self.condition = NativeCondition(condition) if condition else None
        if self.condition:
            self.host.instantiate(compile_condition(self.architecture, self.condition))
            next(self.region_numbers)  # the host keeps this module too
            for table, slot in zip(self.condition.tables, layout.CONDITION_TABLES, strict=False):
                slot.get_view(self.host.memory)[:] = array("I", iter(table))
        return True

    def start_translation(self, hot_threshold: int, compile_timeout: float | None) -> None:
        """Translate the code that is hot now, and wait up to `compile_timeout` seconds for it."""
        selector = self.create_selector(hot_threshold)
        self.host.memory[layout.OBSERVED_BITS.span] = ZEROS[: 4 * isa.MEMORY_WORDS]
        self.start_worker(selector.translate_regions(self.region_numbers), compile_timeout)

    def count_crossings(self, count: int, merge_threshold: int, timeout: float | None) -> None:
        """Merge the regions once there have been `merge_threshold` crossings an instruction."""
        self.crossing_count += count
        if len(self.regions) > 1 and not self.is_busy:
            size = sum(len(region.members) for region in self.regions)
            is_small = sum(region.text_length for region in self.regions) <= MAX_MERGED_TEXT_LENGTH
            if self.crossing_count > merge_threshold * size and is_small:
                self.crossing_count = -self.crossing_count  # so that the next merge is later
                self.start_worker(
                    self.create_selector(0).merge_regions(self.region_numbers), timeout
                )

    def create_selector(self, hot_threshold: int) -> RegionSelector:
        return RegionSelector(
            self.architecture,
            self.host.memory,
            self.regions,
            self.rewritten,
            hot_threshold,
            self.condition,
        )

    def start_worker(self, regions: Iterator[Region], compile_timeout: float | None) -> None:
        self.worker = threading.Thread(
            target=self.run_worker, args=(regions, self.finished), daemon=True
        )
        self.worker.start()
        self.worker.join(compile_timeout)

    def run_worker(self, regions: Iterator[Region], finished: deque[Region | Exception]) -> None:
        try:
            for region in regions:
                if finished is not self.finished:  # the cache has been reset
                    break
                finished.append(region)
        except Exception as error:  # for the machine's thread to raise
            finished.append(error)

    def install_finished_regions(self) -> None:
        ram = layout.RAM.get_view(self.host.memory)
        while self.finished:
            region = self.finished.popleft()
            if isinstance(region, Exception):
                raise region
            if not self.is_stale(region, ram):
                self.install_region(region)

    def install_region(self, new: Region) -> None:
        self.drop_regions(
            lambda old: (
                not old.members.isdisjoint(new.members)
                or not old.unguarded.isdisjoint(new.constants)
                or not new.unguarded.isdisjoint(old.constants)
            )
        )
        self.host.instantiate(new.module)
        self.instruction_count += len(new.members)
        self.regions.append(new)
        self.add_guards(new)
        for label, address in enumerate(new.entries):
            self.entries[address] = new.number << 16 | label

    def add_guards(self, region: Region) -> None:
        for address in region.constants:
            self.guards[address] |= layout.TRANSLATED

    def drop_stale_regions(self) -> bool:
        """Drop the regions whose words have changed, and return whether there were any."""
        ram = layout.RAM.get_view(self.host.memory)
        return self.drop_regions(lambda region: self.is_stale(region, ram))

    def is_stale(self, region: Region, ram: Sequence[int]) -> bool:
        changed = [address for address, word in region.constants.items() if ram[address] != word]
        self.rewritten.update(changed)
        return bool(changed)

    def drop_regions(self, predicate: Callable[[Region], bool]) -> bool:
        dropped = list(filter(predicate, self.regions))
        for region in dropped:
            self.regions.remove(region)
            for address in region.entries:
                self.entries[address] = 0
            for address in region.constants:
                self.guards[address] &= ~layout.TRANSLATED
        if dropped:
            for region in self.regions:  # two regions may have relied on one pointer
                self.add_guards(region)
        return bool(dropped)
