"""An interpreter in WebAssembly: the semantics, traced with a symbolic instruction word.

It runs cold code and the instructions at which translated code bails out, collects the profile,
 and passes control from one translated region to the next.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from lc3hw import isa
from lc3hw.sim.engines.jit import memory_layout as layout
from lc3hw.sim.engines.jit.conditions import NativeCondition, TracedStep
from lc3hw.sim.engines.jit.memory_layout import WasmArray, emit_get_variable, emit_set_variable
from lc3hw.sim.engines.jit.tracer import Tracer
from lc3hw.sim.engines.jit.values import WasmValue, get_low_half_wat, get_possible_bits, get_wat
from lc3hw.sim.model import bus, semantics
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.engine import BREAK, WATCH
from lc3hw.sim.model.trace_record import (
    MAX_LOGGED_STORES,
    RECORD_WORDS,
    Column,
    get_recorded_registers,
)
from lc3hw.sim.model.word import Word
lazy from lc3hw.sim.backends import wasm

CONDITION_FUNCTION = 0  #: its index in the table, before those of the regions
IN_LOCALS = ("pc", "instructions", "quota")  #: in the main loop; elsewhere they are in memory
SAVE = "".join(emit_set_variable(name, f"(local.get ${name})") for name in IN_LOCALS)
RESTORE = "".join(f"(local.set ${name} {emit_get_variable(name)})" for name in IN_LOCALS)


class MemoryRegisters:
    def __init__(self, m: Tracer) -> None:
        self.m = m

    def __getitem__(self, number: Word) -> Word:
        return self.m.load(layout.REGISTERS, number)

    def __setitem__(self, number: Word, value: Word) -> None:
        self.m.store(layout.REGISTERS, number, value)


class FunctionWriter(Tracer):
    """Writes one function. Each action is emitted at once, and each value read goes in a local."""

    store_count: Word
    log_size: Word

    def __init__(self, module: ModuleWriter, in_locals: tuple[str, ...] = ()) -> None:
        super().__init__(module.architecture)
        self.module = module
        self.in_locals = in_locals
        self.registers = MemoryRegisters(self)
        self.temporary_count = self.max_temporary_count = 0

    def emit_body(self, action: Callable[..., Word | None], *arguments: Word) -> str:
        """Return code that does `action`, and leaves what it returns in $result."""

        def run_path() -> None:
            self.temporary_count = 0
            result = action(self, *arguments)
            if result is not None:
                self.code.append(f"(local.set $result {get_wat(result)})")

        return " ".join(self.trace(run_path))

    def emit_declarations(self) -> str:
        names = ["result", *self.in_locals, *(f"t{n}" for n in range(self.max_temporary_count))]
        return "".join(f"(local ${name} i32)" for name in names)

    def get_local(self, name: str, possible_bits: int = isa.WORD) -> WasmValue:
        return WasmValue(self.choose_case, f"(local.get ${name})", possible_bits)

    def store_temporary(self, wat: str, possible_bits: int) -> WasmValue:
        name = f"t{self.temporary_count}"
        self.temporary_count += 1
        self.max_temporary_count = max(self.max_temporary_count, self.temporary_count)
        self.code.append(f"(local.set ${name} {wat})")
        return self.get_local(name, possible_bits)

    def store_common(self, word: Any) -> Any:
        if isinstance(word, WasmValue):
            return self.store_temporary(word.wat, word.possible_bits)
        return word

    def may_hold(self, condition: Word) -> bool:
        return True  # a test would double the code that follows

    def get_variable(self, name: str) -> Word:
        wat = layout.VARIABLES.load(self.variable_layout.slots[name])
        wat = f"(local.get ${name})" if name in self.in_locals else wat
        return self.store_temporary(wat, self.variable_layout.masks[name])

    def set_variable(self, name: str, value: Word) -> None:
        if name in self.in_locals:
            self.code.append(f"(local.set ${name} {get_wat(value)})")
        else:
            self.store(layout.VARIABLES, self.variable_layout.slots[name], value)

    def load(self, array: WasmArray, index: Word) -> Word:
        return self.store_temporary(array.load(index), array.possible_bits)

    def store(self, array: WasmArray, index: Word, value: Word) -> None:
        self.code.append(array.store(index, array.format_value(value)))

    def call(self, function: Callable[..., Word | None], *arguments: Word) -> Word:
        return self.store_temporary(self.emit_call(function, *arguments), isa.WORD)

    def emit_call(self, function: Callable[..., Word | None], *arguments: Word) -> str:
        name = self.module.define_function(function, len(arguments))
        call = f"(call {name} {' '.join(map(get_wat, arguments))})"
        return f"(block (result i32) {SAVE} {call} {RESTORE})" if self.in_locals else call

    def read(self, address: Word) -> Word:
        address = self.store_temporary(get_wat(address), get_possible_bits(address))
        device, ram = self.emit_call(bus.read, address), layout.RAM.load(address)
        is_device = get_wat(address >= self.architecture.first_device_address)
        return self.store_temporary(
            f"(if (result i32) {is_device} (then {device}) (else {ram}))", isa.WORD
        )

    def write(self, address: Word, word: Word) -> None:
        address = self.store_temporary(get_wat(address), get_possible_bits(address))
        if self.module.is_logging:
            count = self.store_count
            # A store that is not logged goes to the next record, which has yet to be opened.
            slot = count + (count > MAX_LOGGED_STORES) * (MAX_LOGGED_STORES - count)
            self.log_word(slot * 2 + Column.STORE_ADDRESS_0, address)
            self.log_word(slot * 2 + Column.STORE_VALUE_0, word)
            self.store_count = count + 1
        guarded = self.emit_call(FunctionWriter.write_guarded, address, word)
        plain = layout.RAM.store(address, get_low_half_wat(word))
        guard = layout.GUARDS.load(address)
        self.code.append(f"(if {guard} (then (drop {guarded})) (else {plain}))")

    def write_guarded(self, address: Word, word: Word) -> None:
        if self.load(layout.GUARDS, address) & WATCH:
            self.watched = address + 1
            self.end_slice()
        if self.load(layout.GUARDS, address) & layout.DEVICE:
            self.call(bus.write, address, word)
        else:
            self.write_ram(address, word)

    def write_ram(self, address: Word, word: Word) -> None:
        translated = (self.load(layout.GUARDS, address) & layout.TRANSLATED) != 0
        if translated & (self.read_ram(address) != word):
            self.code_changed = 1
            self.end_slice()
        self.store(layout.RAM, address, word)

    def decode(self, word: Word) -> Word:
        address = self.get_local("address")
        if self.module.is_logging:
            self.log_word(Column.WORD, word)
        if not self.module.record:
            self.store(
                layout.EXECUTION_COUNTS, address, self.load(layout.EXECUTION_COUNTS, address) + 1
            )
            observed_bits = word | (word ^ -1) << 16
            self.store(
                layout.OBSERVED_BITS,
                address,
                self.load(layout.OBSERVED_BITS, address) | observed_bits,
            )
        return word

    def jump(self, target: Word) -> None:
        self.pc = target
        self.store(layout.IS_JUMP_TARGET, target, 1)
        if self.in_locals:
            self.store(layout.JUMP_SOURCES, target, self.get_local("address"))

    def open_record(self) -> None:
        self.store_count = 0
        for column in Column:
            self.log_word(column, self.pc if column is Column.ADDRESS else 0)
        for number in range(8 if self.module.has_condition else 0):
            self.log_word(RECORD_WORDS + Column.R0 + number, self.registers[number])

    def close_record(self, interrupt: Word) -> None:
        self.log_word(Column.INTERRUPT, interrupt)
        self.log_word(Column.STORE_COUNT, self.store_count)
        for column, word in enumerate(get_recorded_registers(self), Column.R0):
            self.log_word(column, word)
        if self.module.record:
            self.log_size += RECORD_WORDS

    def log_word(self, column: Word, word: Word) -> None:
        self.store(layout.LOG, self.log_size + column, word)


class ModuleWriter:
    """Collects the functions that the main loop calls."""

    def __init__(
        self, architecture: Architecture, record: bool, has_condition: bool = False
    ) -> None:
        self.architecture, self.record, self.has_condition = architecture, record, has_condition
        self.is_logging = record or has_condition  #: a condition reads the first record of the log
        self.functions: dict[str, str] = {}

    def define_function(self, action: Callable[..., Word | None], parameters: int) -> str:
        name = f"${action.__name__}"
        if name not in self.functions:
            function = FunctionWriter(self)
            body = function.emit_body(
                action, *(function.get_local(f"p{n}") for n in range(parameters))
            )
            signature = "".join(f"(param $p{n} i32)" for n in range(parameters)) + "(result i32)"
            header = f"{name} {signature} {function.emit_declarations()}"
            self.functions[name] = f"(func {header} {body} (local.get $result))"
        return name

    def compile(self, fields: str) -> wasm.WasmModule:
        imports = wasm.format_imports(layout.get_variable_layout(self.architecture).memory_size)
        return wasm.compile_module(
            f"(module {imports} {fields} {' '.join(self.functions.values())})"
        )

    def emit_main_loop(self) -> str:
        m = FunctionWriter(self, IN_LOCALS)
        is_breakpoint = f"(i32.and {layout.MARKS.load(m.get_local('pc'))} (i32.const {BREAK}))"
        test_condition = f"""(if (call_indirect (result i32) (i32.const {CONDITION_FUNCTION}))
            (then {emit_set_variable("is_condition_met", "(i32.const 1)")} (br $done)))"""
        loop = f"""(block $done (loop $step
            (block $test_breakpoint {self.emit_step(m)}
                {test_condition if self.has_condition else ""}
                (local.set $quota (i32.sub (local.get $quota) (i32.const 1)))
                (br_if $done (i32.eqz (local.get $quota)))
                {"" if self.record else self.emit_region_calls(m)})
            (br_if $step (i32.eqz {is_breakpoint}))))"""
        declarations = f"(local $address i32) {m.emit_declarations()}"
        return f'(func (export "run") {declarations} {RESTORE} {loop} {SAVE})'

    def emit_step(self, m: FunctionWriter) -> str:
        """Enter an interrupt handler, or else run an instruction."""
        open_record = close_record = close_interrupt = ""
        if self.is_logging:
            open_record = m.emit_body(FunctionWriter.open_record)
            close_record = m.emit_body(FunctionWriter.close_record, 0)
            close_interrupt = m.emit_body(FunctionWriter.close_record, 1)
        count = "(local.get $instructions)"
        return f"""(local.set $address (local.get $pc)) {open_record}
            (block $stepped
                (if (i32.ge_u {count} {emit_get_variable("next_event_time")}) (then
                    (br_if $done (i32.ge_u {count} {emit_get_variable("limit")}))
                    (drop {m.emit_call(bus.poll)})
                    (if {m.emit_call(semantics.run_interrupt)}
                        (then {close_interrupt} (br $stepped)))))
                {m.emit_body(semantics.run_instruction)} {close_record}
                (local.set $instructions (i32.add {count} (i32.const 1))))"""

    def emit_region_calls(self, m: FunctionWriter) -> str:
        """Run translated regions for as long as PC is at an entry of one."""
        return f"""(loop $next_region
            (if (local.tee $result {layout.ENTRIES.load(m.get_local("pc"))}) (then {SAVE}
                (call_indirect (result i32) (i32.shr_u (local.get $result) (i32.const 16)))
                {RESTORE} (br_if $next_region (i32.eqz)) (br $test_breakpoint))))"""


@lru_cache(maxsize=64)
def check_semantics(architecture: Architecture) -> None:
    """Follow every path, so that a mistake in an extension is raised before a program runs."""
    ModuleWriter(architecture, record=False).emit_main_loop()


@lru_cache(maxsize=64)
def compile_interpreter(
    architecture: Architecture, record: bool, has_condition: bool
) -> wasm.WasmModule:
    """Return a module whose `run` takes one slice, and logs it (`record`) or profiles it."""
    module = ModuleWriter(architecture, record, has_condition)
    return module.compile(module.emit_main_loop())


def compile_condition(architecture: Architecture, condition: NativeCondition) -> wasm.WasmModule:
    """Return a module that installs the function by which the interpreter tests each step."""

    def test_step(m: FunctionWriter) -> int:
        return condition.test_step(TracedStep(m, condition))

    module = ModuleWriter(architecture, record=False)
    name = module.define_function(test_step, 0)
    return module.compile(f"(elem (i32.const {CONDITION_FUNCTION}) {name})")
