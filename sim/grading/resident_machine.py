"""Runs many short cases on one `Machine`, without a driver and without copying its state.

A case of a hundred instructions takes a microsecond, while building a machine and copying it in and
out of the JIT takes hundreds. A run that needs the driver's judgement, such as one that waits for a
key or leaves its code, is abandoned, and the caller repeats it on a new machine.
"""

import threading
from collections.abc import Sequence

from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.engine import BREAK, NO_MARKS, WATCH
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_reason import StopReason
from lc3hw.sim.runtime.checks.trap_conventions import TrapConventionCheck
from lc3hw.sim.runtime.driver import Listener
from lc3hw.sim.runtime.machine import Machine
from lc3hw.sim.runtime.stop_decoding import stop_machine
lazy from lc3hw.sim.engines.jit.resident import ResidentEngine

WARM_UP_RUNS = 10  #: on ordinary machines, which need not start wasmtime
FIRST_SLICE_LENGTH = 16_000  #: the instructions that a program may waste in waiting for a key


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.run_count = 0
        self.engines: dict[Architecture, ResidentEngine] = {}


_thread = _ThreadState()


def is_resident_faster() -> bool:
    """Count a run, and return whether this thread has made enough to pay for the start-up."""
    _thread.run_count += 1
    return _thread.run_count > WARM_UP_RUNS


class ResidentMachine:
    """Takes over a behavioural `machine` that has just booted. `is_call` stops it at the return."""

    def __init__(self, machine: Machine, is_call: bool) -> None:
        self.machine, program = machine, machine.program
        architecture = machine.state.architecture
        if architecture not in _thread.engines:
            _thread.engines[architecture] = ResidentEngine(architecture)
        self.engine = _thread.engines[architecture]
        if machine.strict:
            machine.strict.engine = self.engine
        self.boot_state = object.__new__(State)  # which takes over the arrays
        vars(self.boot_state).update(vars(machine.state))
        self.trap_check = TrapConventionCheck(program)
        self.return_address = program.return_address if is_call else None
        self.return_stop = StopReason("mark", "stopped", program.return_address)

        # The marks of `add_runtime_checks`. Strict mode does its own check of stray execution.
        has_stray_check = not machine.strict or "executed-data" in machine.config.allow
        marks = bytearray(program.unloaded_marks if has_stray_check else NO_MARKS)
        for vector in program.trap_vectors:
            marks[vector] |= WATCH
        if is_call:
            marks[program.return_address] |= BREAK
        self.marks = bytes(marks)

    def reset(self) -> Machine:
        """Return the machine as it booted. This thread's other residents become invalid."""
        self.engine.load_state(self.machine.state, self.boot_state, self.marks)
        return self.machine

    def run(
        self, keys: bytes, limit: int, max_output_length: int, listeners: Sequence[Listener]
    ) -> StopReason | None:
        """Return the stop that `Driver.run` would, or None. The output stays in the state."""
        machine, marks = self.machine, self.marks
        state, engine = machine.state, machine.strict or self.engine
        self.trap_check.get_marks(state)
        if self.trap_check.vectors_by_return or marks[state.pc] & BREAK:
            return None
        state.queue_keys(keys)
        while (start := state.instructions) < limit:
            length = limit - start if start else min(limit, FIRST_SLICE_LENGTH)
            result = engine.advance(state, length, marks=marks, record=bool(listeners))
            for listener in listeners:
                listener(result)
            if result.stop_reason:
                return result.stop_reason
            if not state.running:
                return stop_machine(state, machine.program)
            if state.pc == self.return_address:
                return self.return_stop
            if len(state.output) > max_output_length:
                return StopReason("cancelled", "interrupted", state.pc)
            is_at_mark = marks[state.pc] & BREAK or result.watched is not None
            if is_at_mark or state.is_listening or state.instructions == start:
                return None
        return StopReason("limit", f"reached the limit of {limit:,} instructions", state.pc)
