"""The engine of `--strict`: the behavioural engine, on a state with a `StrictMonitor`."""

from collections.abc import Collection
from typing import Any

from lc3hw import isa
from lc3hw.sim.engines.behavioural import BehaviouralEngine
from lc3hw.sim.engines.strict import shadow
from lc3hw.sim.engines.strict.shadow import MEMORY_TAGS, REGISTER_TAGS
from lc3hw.sim.engines.strict.violations import create_violation_stop, format_origin
from lc3hw.sim.model.engine import AdvanceResult, EngineWrapper
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import RECORD


class StrictEngine(EngineWrapper):
    """For one `state`, which has just booted. `allowed` names kinds of finding."""

    def __init__(self, program: LoadedProgram, state: State, allowed: Collection[str]) -> None:
        super().__init__(BehaviouralEngine())
        self.program, self.state = program, state
        shadow.initialize_shadow(state, program, allowed)

    def advance(self, state: State, instructions: int, **options: Any) -> AdvanceResult:
        result = self.engine.advance(state, instructions, **options)
        if getattr(state, shadow.VIOLATION):
            stop_reason = create_violation_stop(self.program, state)
            setattr(state, shadow.VIOLATION, 0)
            return AdvanceResult(result.log[: -RECORD.size], stop_reason=stop_reason)
        if not state.running and self.program.in_system[state.pc - 1]:
            self._leave_default_handler(state)
        return result

    def _leave_default_handler(self, state: State) -> None:
        """Restore the tags of the registers whose values the driver is about to restore."""
        is_linked = state.edition == 2 and state.memory[state.registers[isa.LINK] - 1] >> 8 == 0xF0
        saved_psr = state.memory[state.registers[isa.SP] + 1 & isa.WORD]
        for register_array, memory_array in zip(REGISTER_TAGS, MEMORY_TAGS, strict=True):
            tags = state.arrays[register_array]
            saved_tag = state.arrays[memory_array][self.program.system[0].symbols["OS_SAVED_R0"]]
            tags[0] = (
                saved_tag & ~shadow.STORED if register_array == REGISTER_TAGS[1] else saved_tag
            )
            if is_linked:
                tags[isa.LINK] = tags[shadow.R7_BEFORE_TRAP]
            elif isa.PSR_USER(saved_psr):
                tags[isa.SP] = tags[shadow.SAVED_USP]

    def suspend_checks(self) -> None:
        """Let the next instruction run, whatever it does."""
        setattr(self.state, shadow.SUSPENSION, self.state.instructions + 1)

    def notify_write(self, location: str | int) -> None:
        """Count a register or address as written, since it was set from outside."""
        if isinstance(location, int):
            self.state.arrays[shadow.USES][location] &= ~shadow.RESERVED_FOR_SYSTEM
        if tag := self._locate_tag(location):
            (taints, origins), index = tag
            is_link = taints == REGISTER_TAGS[0] and index == isa.LINK
            flag = shadow.STORED if isinstance(location, int) else is_link * shadow.RETURN_ADDRESS
            self.state.arrays[taints][index], self.state.arrays[origins][index] = 0, flag

    def find_uninitialized_origin(self, location: str | int) -> str | None:
        """Return the register or word, never written, that `location` depends on, if any."""
        if location in ("PC", "PSR") or not (tag := self._locate_tag(location)):
            return None
        taint, origin = (self.state.arrays[name][tag[1]] for name in tag[0])
        return format_origin(self.program, origin) if taint & isa.WORD else None

    def _locate_tag(self, location: str | int) -> tuple[tuple[str, str], int] | None:
        if isinstance(location, str):
            index = (
                shadow.CC if location == "PSR" else None if location == "PC" else int(location[1])
            )
            return None if index is None else (REGISTER_TAGS, index)
        is_device = location in self.state.architecture.device_addresses
        return None if is_device else (MEMORY_TAGS, location)
