"""Translates one instruction: the semantics, traced with a known instruction word.

A path first checks that nothing rare is about to happen, and only then changes anything. So it can
bail out, and leave the whole instruction to the interpreter.
"""

import operator
from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple

from lc3hw import isa
from lc3hw.isa import WORD, N, Opcode, P, Z
from lc3hw.sim.engines.jit import memory_layout as layout
from lc3hw.sim.engines.jit.conditions import NativeCondition, TranslatedStep
from lc3hw.sim.engines.jit.memory_layout import VARIABLES, WasmArray
from lc3hw.sim.engines.jit.tracer import Tracer
from lc3hw.sim.engines.jit.values import WasmValue, get_low_half_wat, get_wat
from lc3hw.sim.model import bus, semantics
from lc3hw.sim.model.abstract_machine import ControlTransfer, get_condition_codes
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.word import Operation, Word, WordOperators

#: How the last result compares with zero when a branch on these codes is taken.
COMPARISONS = {N: "lt_s", Z: "eq", P: "gt_s", N | Z: "le_s", N | P: "ne", Z | P: "ge_s"}
UNLIKELY = r'(@metadata.code.branch_hint "\00")'  #: moves the code out of line
RELOCATABLE_OPCODES = (Opcode.ADD, Opcode.AND, Opcode.NOT, Opcode.LDR, Opcode.STR)


class SideExit(NamedTuple):
    """Leave the instruction to the interpreter if `condition` holds."""

    condition: str = "(i32.const 1)"
    store_to: int | None = None  #: the known address whose guard `condition` reads


class Goto(NamedTuple):
    """The end of a path. Without a `target`, the next address is in $pc."""

    target: int | None


InstructionCode = list[str | SideExit | Goto]


class TranslationBailout(ControlTransfer):
    """The path cannot be translated."""


class LazyConditionCodes(WasmValue):
    """N, Z and P, which a branch can test without computing them."""

    def __init__(self, result: WasmValue) -> None:
        super().__init__(result.choose_case, get_wat(get_condition_codes(result)), 0b111)
        self.result = result

    def __and__(self, mask: Any) -> Any:
        if isinstance(mask, WasmValue):
            return super().__and__(mask)
        if mask not in COMPARISONS:
            return mask
        test = (
            f"(i32.{COMPARISONS[mask]} (i32.extend16_s {self.result.low_half_wat}) (i32.const 0))"
        )
        return WasmValue(self.choose_case, test, 1)


class SelfModifiedInstruction(WordOperators):
    """An instruction whose low bits the program keeps changing. Its other fields are known."""

    def __init__(self, known: int, changing: Any) -> None:
        self.known = known
        self.changing = changing

    def apply(self, operation: Operation, left: Any, right: Any) -> Any:
        if operation is operator.rshift and isinstance(right, int):
            return SelfModifiedInstruction(self.known >> right, self.changing >> right)
        if operation is operator.and_ and isinstance(right, int):
            return self.known & right | self.changing & right
        word = self.known | self.changing
        return operation(word if left is self else left, word if right is self else right)


def get_result_for_cc(cc: Word) -> Any:
    """Return a result that sets `cc`, which must be exactly one of N, Z and P."""
    return (cc & P) | (cc & N) << 13


def is_irregular_cc(cc: Word) -> Any:
    """RTI can set any three bits, but no result stands for none of them, or for several."""
    return (cc == 0) | (cc & cc - 1)


class LocalRegisters:
    def __init__(self, m: Translator) -> None:
        self.m = m

    def __getitem__(self, number: Word) -> Any:
        return self.m.get_local(self.get_name(number))

    def __setitem__(self, number: Word, value: Word) -> None:
        self.m.locals[self.get_name(number)] = value

    def get_name(self, number: Word) -> str:
        if isinstance(number, WasmValue):
            raise TranslationBailout  # locals cannot be indexed
        return f"r{number}"


class Translator(Tracer):
    """Registers live in locals $r0 to $r7, and the last result in $cc, all unmasked."""

    def __init__(
        self,
        architecture: Architecture,
        memory: Sequence[int],
        patches: Mapping[int, int],
        changing: Container[int],
        stable_arrays: Mapping[str, Sequence[int]],
        condition: NativeCondition | None,
        memo: dict[object, InstructionCode],
    ) -> None:
        super().__init__(architecture)
        self.condition, self.memo = condition, memo
        self.memory, self.stable_arrays = memory, stable_arrays
        self.patches = patches  #: by address, the bits of an instruction that keep changing
        self.changing = changing  #: addresses of data that must not be taken for constants
        self.constants: set[int] = set()  #: the addresses of all words taken for constants
        self.registers = LocalRegisters(self)
        self.locals: dict[str, Any] = {}
        self.codes = LazyConditionCodes(self.get_local("cc"))  #: as the instruction finds them
        # Of the path that is being traced
        self.address, self.has_fetched = 0, False
        self.word: Any = 0
        self.logged_stores: list[Word] = []  #: the address and value of each of the program's
        self.variables: dict[str, Word] = {}
        self.stores: list[tuple[WasmArray, Word, Word]] = []

    def translate(self, address: int) -> InstructionCode:
        self.address, word = address, self.memory[address]
        if not self.is_relocatable(word):
            return self.trace(self.trace_path)
        key = word, address < isa.USER_SPACE  # access control tests the fetch
        if key not in self.memo:
            self.memo[key] = self.trace(self.trace_path)
        self.constants.add(address)
        return [Goto(address + 1) if isinstance(part, Goto) else part for part in self.memo[key]]

    def is_relocatable(self, word: int) -> bool:
        """Whether the instruction's code is the same at any address, but for where it goes next."""
        architecture, opcode = self.architecture, isa.OPCODE(word)
        if self.condition or architecture.monitor or self.address in self.patches:
            return False
        is_extended = architecture.added_instructions[opcode] or architecture.access_checkers
        return opcode in RELOCATABLE_OPCODES and not is_extended

    def trace_path(self) -> None:
        self.locals = {"pc": self.address}
        self.variables, self.stores, self.has_fetched = {}, [], False
        self.word, self.logged_stores = 0, []
        try:
            semantics.run_instruction(self)
            if self.condition and self.condition.test_step(TranslatedStep(self, self.condition)):
                raise TranslationBailout
        except TranslationBailout:
            self.code.append(SideExit())
        else:
            self.commit()

    def commit(self) -> None:
        """Make the path's changes, with every new value on the stack before any is assigned."""
        target = self.locals["pc"]
        if isinstance(target, WasmValue):
            self.locals["pc"] = WasmValue(self.choose_case, target.wat)  # so that $pc is masked
        else:
            del self.locals["pc"]
        for name, value in self.variables.items():
            self.store(VARIABLES, self.variable_layout.slots[name], value)
        values, assignments = [], []
        for array, index, value in reversed(self.stores):
            values += [array.format_offset(index), array.format_value(value)]
            assignments.append(f"{array.store_op} offset={array.start}")
        previous = None
        for name, value in self.locals.items():
            if value is previous:
                assignments.append(f"local.tee ${name}")
            else:
                values.append(get_low_half_wat(value))
                assignments.append(f"local.set ${name}")
            previous = value
        self.code.append(" ".join(values + assignments[::-1]))
        self.code.append(Goto(None if isinstance(target, WasmValue) else target))

    def get_local(self, name: str) -> Any:
        return self.locals[name] if name in self.locals else self.get_initial_local(name)

    def get_initial_local(self, name: str) -> WasmValue:
        low = f"(local.get ${name})"
        return WasmValue(self.choose_case, f"(i32.and {low} (i32.const {WORD}))", WORD, low)

    def get_variable(self, name: str) -> Any:
        if name == "pc":
            return self.locals[name]
        if name == "cc":
            if "cc" not in self.locals:
                return self.codes
            return get_condition_codes(self.locals["cc"] & WORD)
        if name == "instructions":
            raise TranslationBailout  # a region counts in $fuel, so the variable is out of date
        if name in self.variables:
            return self.variables[name]
        return WasmValue(
            self.choose_case,
            VARIABLES.load(self.variable_layout.slots[name]),
            self.variable_layout.masks[name],
        )

    def set_variable(self, name: str, value: Word) -> None:
        if name == "pc":
            self.locals[name] = value
        elif name == "cc":
            if self.is_unlikely(is_irregular_cc(value)):
                raise TranslationBailout
            self.set_cc(get_result_for_cc(value))
        else:
            self.variables[name] = value

    def set_cc(self, result: Word) -> None:
        self.locals["cc"] = result

    def request_device_poll(self) -> None:
        raise TranslationBailout

    def is_unlikely(self, condition: Word) -> bool:
        if isinstance(condition, WasmValue):
            self.code.append(SideExit(condition.wat))
            return False
        return bool(condition)

    def load(self, array: WasmArray, index: Word) -> Word:
        word: Word = WasmValue(self.choose_case, array.load(index), array.possible_bits)
        for stored_array, stored_index, value in self.stores:  # which have yet to be made
            if stored_array is not array:
                continue
            if isinstance(is_same := index == stored_index, WasmValue):
                wat = f"(select {get_wat(value)} {get_wat(word)} {is_same.wat})"
                word = WasmValue(self.choose_case, wat, array.possible_bits)
            elif is_same:
                word = value
        return word

    def load_array(self, name: str, index: Word) -> Any:
        if name in self.stable_arrays and isinstance(index, int) and index == self.address:
            return self.stable_arrays[name][index]
        return super().load_array(name, index)

    def store(self, array: WasmArray, index: Word, value: Word) -> None:
        self.stores.append((array, index, value))

    def read(self, address: Any) -> Any:
        if isinstance(address, WasmValue):
            is_high = address >= self.architecture.first_device_address
            is_device = self.load(layout.GUARDS, address) & layout.DEVICE
            self.code += f"{is_high.wat} {UNLIKELY} if", SideExit(get_wat(is_device)), "end"
        elif address in self.architecture.device_addresses:
            return bus.read(self, address)
        elif self.is_constant(address):
            self.constants.add(address)
            return self.memory[address]
        return self.read_ram(address)

    def is_constant(self, address: int) -> bool:
        """Instructions, vectors and pointers to devices count as constants until they change."""
        if not self.has_fetched:
            return address not in self.patches
        is_stable = (
            address < isa.SYSTEM_SPACE or self.memory[address] in self.architecture.device_addresses
        )
        return is_stable and address not in self.changing

    def decode(self, word: Word) -> Any:
        self.has_fetched, self.word = True, word
        if isinstance(word, int):
            return word
        patch = self.patches[self.address]
        known = self.memory[self.address] & ~patch
        self.is_unlikely((word & (WORD ^ patch)) != known)
        self.word = SelfModifiedInstruction(known, word & patch)
        return self.word

    def write(self, address: Word, word: Word) -> None:
        self.logged_stores += address, word
        if isinstance(address, int) and address in self.architecture.device_addresses:
            self.is_unlikely(self.load(layout.GUARDS, address) != layout.DEVICE)
            bus.write(self, address, word)
        else:
            known = address if isinstance(address, int) else None
            self.code.append(SideExit(layout.GUARDS.load(address), known))
            self.write_ram(address, word)

    def write_ram(self, address: Word, word: Word) -> None:
        self.store(layout.RAM, address, word)
