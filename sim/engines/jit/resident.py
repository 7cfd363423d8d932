"""A JIT engine for many short runs, whose states' arrays are views of its own memory."""

from operator import itemgetter
from typing import Any

from lc3hw.sim.backends.direct_call import bind_procedure
from lc3hw.sim.engines.jit import memory_layout as layout
from lc3hw.sim.engines.jit.engine import REGISTER_STRUCT, JitEngine
from lc3hw.sim.engines.jit.interpreter import compile_interpreter
from lc3hw.sim.model.engine import NO_MARKS, AdvanceResult
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_condition import StopCondition

#: A first slice up to this long is interpreted, and fits in the buffers for keys and output.
MAX_FIRST_SLICE_LENGTH = layout.KEYS.length
_NO_RESULT = AdvanceResult()


class ResidentEngine(JitEngine):
    """A state that `load_state` has filled cannot be copied, and is valid until the next call."""

    compile_timeout = 0.1  # in a batch, other processes keep the other cores busy

    def _create_host(self) -> None:
        super()._create_host()
        memory, arrays = self.host.memory, self.variable_layout.arrays
        self.ram: Any = layout.RAM.get_view(memory)
        self.arrays: dict[str, Any] = {name: a.get_view(memory) for name, a in arrays.items()}
        self.boot_state: State | None = None
        run = self.host.instantiate(compile_interpreter(self.architecture, False, False))["run"]
        self.interpreters[False, False] = bind_procedure(run)

        slots = self.variable_layout.slots
        self._zeros = dict.fromkeys(slots, 0)
        self._get_slots = itemgetter(*slots)
        self._field_names = [*self.architecture.initial_values, "instructions", "keys_read"]
        self._get_fields = itemgetter(*map(slots.__getitem__, self._field_names))

    def load_state(self, state: State, boot_state: State, marks: bytes) -> None:
        """Make `state` equal to `boot_state`, for slices that have these `marks`."""
        cache = self.cache
        is_new_program = boot_state is not self.boot_state
        self.ram[:] = boot_state.memory
        for name, _, _, is_stable in self.architecture.arrays:
            values, view = boot_state.arrays[name], self.arrays[name]
            is_new_program |= is_stable and not values.tobytes().startswith(view)
            view[:] = values
        if is_new_program or marks is not cache.marks:
            cache.reset(marks)
            cache.marks = marks  # the same object, which compares at no cost
            self.interpreted_count, self.window_length = 0, self.min_window_length
        self.boot_state = boot_state
        fields = vars(state)
        fields.update(vars(boot_state), memory=self.ram, arrays=self.arrays, output=bytearray())
        fields["registers"] = boot_state.registers[:]

    def _load_memory(self, state: State, marks: bytes, is_new_condition: bool) -> None:
        if state.memory is not self.ram:  # the host has been replaced during this run
            super()._load_memory(state, marks, is_new_condition)
        elif not state.instructions:
            self.cache.drop_stale_regions()

    def advance(
        self,
        state: State,
        instructions: int,
        *,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        is_first_slice = not state.instructions and instructions <= MAX_FIRST_SLICE_LENGTH
        is_cold = self.interpreted_count < self.window_length and not self.cache.regions
        if is_first_slice and is_cold and state.memory is self.ram and not (record or condition):
            return self._interpret_first_slice(state, instructions)
        return super().advance(state, instructions, marks=marks, record=record, condition=condition)

    def _interpret_first_slice(self, state: State, limit: int) -> AdvanceResult:
        """At the count 0, a state's fields equal a slice's variables, so none is converted."""
        memory, fields, variables = self.host.memory, vars(state), self.variable_layout
        values = self._zeros | fields
        values["limit"], values["quota"] = limit, 2 * limit  # an interrupt is a step too
        if keys := state.keys[: layout.KEYS.length]:
            memory[layout.KEYS.span][: len(keys)], values["key_count"] = keys, len(keys)
        variables.struct.pack_into(memory, layout.VARIABLES.start, *self._get_slots(values))
        REGISTER_STRUCT.pack_into(memory, layout.REGISTERS.start, *state.registers)

        self.interpreters[False, False]()

        words = variables.struct.unpack_from(memory, layout.VARIABLES.start)
        fields.update(zip(self._field_names, self._get_fields(words), strict=True))
        for name in self.architecture.deadlines:
            fields[name] = max(fields[name], state.instructions)
        state.registers[:] = REGISTER_STRUCT.unpack_from(memory, layout.REGISTERS.start)
        self.interpreted_count += state.instructions
        if output_size := words[layout.FIXED_SLOTS["output_size"]]:
            state.output += memory[layout.OUTPUT.span][:output_size]
        watched = words[layout.FIXED_SLOTS["watched"]]
        return AdvanceResult(watched=watched - 1) if watched else _NO_RESULT
