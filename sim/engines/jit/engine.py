"""Runs slices in WebAssembly: copies a state in, runs it, and copies it out."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lc3hw.sim.backends import wasm
from lc3hw.sim.engines.jit import memory_layout as layout
from lc3hw.sim.engines.jit.cache import MAX_REGION_COUNT, TranslationCache
from lc3hw.sim.engines.jit.interpreter import compile_interpreter
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.engine import NO_MARKS, AdvanceResult, Engine
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_condition import StopCondition

MAX_SLICE_LENGTH = 30_000_000
MAX_INTERPRETED_STEPS = 1_000_000  #: in one slice
REGISTER_STRUCT = struct.Struct("<8H")


class JitEngine(Engine):
    """For one architecture. Translations outlive a state, if the next has the same code."""

    is_fast = True

    # After a window of interpreted steps, code that has run `hot_threshold` times is translated.
    min_window_length = 300_000
    max_window_length = 16_000_000
    hot_threshold = 20
    merge_threshold = 100  #: crossings between regions, for each of their instructions
    compile_timeout: float | None = 0.015  #: seconds to wait for that before interpreting on

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.variable_layout = layout.get_variable_layout(architecture)
        self.interpreted_count, self.window_length = 0, self.min_window_length
        self._create_host()

    def _create_host(self) -> None:
        self.host = wasm.Host(self.variable_layout.memory_size, MAX_REGION_COUNT)
        self.cache = TranslationCache(self.host, self.architecture)
        self.interpreters: dict[tuple[bool, bool], Callable[[], None]] = {}
        self.state: State | None = None

    def advance(
        self,
        state: State,
        instructions: int,
        *,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        if self.cache.is_full:
            self._create_host()
        if (mode := (record, condition is not None)) not in self.interpreters:
            module = compile_interpreter(self.architecture, *mode)
            self.interpreters[mode] = self.host.instantiate(module)["run"]
        self._load_memory(state, marks, self.cache.set_condition(condition))
        if self.interpreted_count >= self.window_length and not self.cache.is_busy:
            self.cache.start_translation(self.hot_threshold, self.compile_timeout)
            self.interpreted_count = 0
            self.window_length = min(2 * self.window_length, self.max_window_length)
        self.install_translations()

        quota = layout.LOG_STEPS if record else min(self.window_length, MAX_INTERPRETED_STEPS)
        self._load_variables(state, min(instructions, MAX_SLICE_LENGTH), quota)
        with self._share_variables(condition.variables if condition else []):
            self.interpreters[mode]()
        values = self._store_state(state)
        if not record:
            self.interpreted_count += quota - values["quota"]
        if values["code_changed"]:
            self.cache.drop_stale_regions()
        self.cache.count_crossings(
            values["crossing_count"], self.merge_threshold, self.compile_timeout
        )
        log = self.host.memory[layout.LOG.span][: 2 * values["log_size"]]
        watched = values["watched"] - 1 if values["watched"] else None
        return AdvanceResult(bytes(log), watched, is_condition_met=bool(values["is_condition_met"]))

    @contextmanager
    def _share_variables(self, variables: list[int]) -> Iterator[None]:
        """Machine code gets the low 32 bits of a condition's variables, which may be larger."""
        slots = layout.CONDITION_VARIABLES.get_view(self.host.memory)
        for index, value in enumerate(variables):
            slots[index] = value % (1 << 32)
        yield
        for index, value in enumerate(variables):
            variables[index] += (slots[index] - value + (1 << 31)) % (1 << 32) - (1 << 31)

    def install_translations(self) -> None:
        self.cache.install_finished_regions()

    def _load_memory(self, state: State, marks: bytes, is_new_condition: bool) -> None:
        words, ram = state.memory.tobytes(), self.host.memory[layout.RAM.span]
        was_stale = False
        if not words.startswith(ram):  # the quickest way to compare with a view
            ram[:] = words
            was_stale = self.cache.drop_stale_regions()
        is_new_program = state is not self.state and (was_stale or not self.cache.regions)
        for name, _, _, is_stable in self.architecture.arrays:
            values = memoryview(state.arrays[name]).cast("B")
            destination = self.host.memory[self.variable_layout.arrays[name].span]
            is_new_program |= is_stable and not values.tobytes().startswith(destination)
            destination[:] = values
        if is_new_program or is_new_condition or marks != self.cache.marks:
            self.cache.reset(marks)
            self.interpreted_count, self.window_length = 0, self.min_window_length
        self.state = state

    def _load_variables(self, state: State, limit: int, quota: int) -> None:
        memory = self.host.memory
        keys = state.keys[state.keys_read : state.keys_read + layout.KEYS.length]
        memory[layout.KEYS.span][: len(keys)] = keys
        values = dict.fromkeys(self.variable_layout.slots, 0)
        values.update(state.export_variables(), limit=limit, quota=quota, key_count=len(keys))
        self.variable_layout.struct.pack_into(memory, layout.VARIABLES.start, *values.values())
        REGISTER_STRUCT.pack_into(memory, layout.REGISTERS.start, *state.registers)

    def _store_state(self, state: State) -> dict[str, int]:
        memory = self.host.memory
        words = self.variable_layout.struct.unpack_from(memory, layout.VARIABLES.start)
        values = dict(zip(self.variable_layout.slots, words, strict=True))
        state.import_variables(values, values["instructions"])
        state.registers[:] = REGISTER_STRUCT.unpack_from(memory, layout.REGISTERS.start)
        memoryview(state.memory)[:] = layout.RAM.get_view(memory)
        for name, array in self.variable_layout.arrays.items():
            memoryview(state.arrays[name])[:] = array.get_view(memory)
        state.output += memory[layout.OUTPUT.span][: values["output_size"]]
        state.keys_read += values["keys_read"]
        return values
