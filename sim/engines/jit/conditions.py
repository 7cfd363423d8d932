"""Runs a `StopCondition` in WebAssembly: inline in translated code, and after interpreted steps."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lc3hw.sim.engines.jit import memory_layout as layout
from lc3hw.sim.engines.jit.tracer import Tracer
from lc3hw.sim.model.stop_condition import StepView, StopCondition
from lc3hw.sim.model.trace_record import RECORD_WORDS, Column
from lc3hw.sim.model.variables import pack_psr

if TYPE_CHECKING:
    from lc3hw.sim.engines.jit.translator import Translator


class NativeCondition:
    """A condition, and the tables that it has looked up, in the order of their slots."""

    def __init__(self, condition: StopCondition) -> None:
        self.condition = condition
        self.tables: list[Sequence[int]] = []

    def get_table_array(self, table: Sequence[int]) -> layout.WasmArray:
        if not any(table is known for known in self.tables):
            self.tables.append(table)
        return next(
            a for a, t in zip(layout.CONDITION_TABLES, self.tables, strict=False) if t is table
        )

    def test_step(self, step: TracedStep) -> bool:
        """Return whether to stop. If not, store the variables that the condition has assigned."""
        m, indexes = step.m, range(len(self.condition.variables))
        old_values = [m.load(layout.CONDITION_VARIABLES, index) for index in indexes]
        step.variables = old_values[:]
        if m.is_unlikely(self.condition.is_met(step) | step.is_uncertain):
            return True
        for index, old_value, value in zip(indexes, old_values, step.variables, strict=True):
            if value is not old_value:
                m.store(layout.CONDITION_VARIABLES, index, value)
        return False


class TracedStep(StepView):
    """The step that the interpreter has logged. The next record has the registers before it."""

    def __init__(self, m: Tracer, condition: NativeCondition) -> None:
        self.m, self.condition = m, condition

    def get_field(self, column: int) -> Any:
        return self.m.load(layout.LOG, column)

    def has_changed(self, register_number: int) -> Any:
        return self[register_number] != self.get_field(RECORD_WORDS + Column.R0 + register_number)

    def read_word(self, address: Any) -> Any:
        if isinstance(address, int):
            self.is_uncertain |= address in self.m.architecture.device_addresses
        else:
            self.is_uncertain |= (self.m.load(layout.GUARDS, address) & layout.DEVICE) != 0
        return self.m.read_ram(address)

    def look_up(self, table: Sequence[int], address: Any) -> Any:
        if isinstance(address, int):
            return table[address]
        return self.m.load(self.condition.get_table_array(table), address)

    def may_hold(self, condition: Any) -> bool:
        return self.m.may_hold(condition)


class TranslatedStep(TracedStep):
    """The path that the translator is about to commit. Most of its fields are constants."""

    m: Translator

    def get_field(self, column: int) -> Any:
        m = self.m
        if Column.R0 <= column <= Column.R7:
            return m.registers[column - Column.R0]
        if column == Column.PSR:
            return pack_psr(m)
        if column >= Column.STORE_ADDRESS_0:
            return (*m.logged_stores, 0, 0, 0, 0)[column - Column.STORE_ADDRESS_0]
        fields: dict[int, Any] = {Column.ADDRESS: m.address, Column.WORD: m.word}
        fields |= {Column.INTERRUPT: 0, Column.STORE_COUNT: len(m.logged_stores) // 2}
        return fields[column] if column in fields else m.get_variable(Column(column).name.lower())

    def has_changed(self, register_number: int) -> Any:
        name = f"r{register_number}"
        return name in self.m.locals and self.m.locals[name] != self.m.get_initial_local(name)
