"""The machine as an extension's instruction sees it. Whatever is assigned is masked to fit."""

from typing import Any

from lc3hw import isa
from lc3hw.extensions.declaration import Instruction
from lc3hw.extensions.device import Device
from lc3hw.isa.instruction_table import Operand
from lc3hw.sim.model import bus, semantics
from lc3hw.sim.model.abstract_machine import AbstractMachine
from lc3hw.sim.model.extension_calls import call_extension
from lc3hw.sim.model.word import Word


class MaskedRegisters:
    def __init__(self, registers: Any) -> None:
        self._registers = registers

    def __getitem__(self, number: Word) -> Any:
        return self._registers[number & 7]

    def __setitem__(self, number: Word, value: Word) -> None:
        self._registers[number & 7] = value & isa.WORD


class ExtensionMachine:
    __slots__ = ("_machine", "has_used_device")

    def __init__(self, machine: AbstractMachine) -> None:
        self._machine = machine
        self.has_used_device = False

    @property
    def edition(self) -> int:
        return self._machine.edition

    @property
    def registers(self) -> MaskedRegisters:
        return MaskedRegisters(self._machine.registers)

    @property
    def pc(self) -> Word:
        """The address of the next instruction."""
        return self._machine.pc

    @pc.setter
    def pc(self, address: Word) -> None:
        self._machine.jump(address & isa.WORD)

    @property
    def cc(self) -> Word:
        """N, Z and P, in bits 2 to 0."""
        return self._machine.cc

    @property
    def user(self) -> Word:
        """PSR[15]. Assigning it does not swap the stack pointers."""
        return self._machine.user

    @user.setter
    def user(self, value: Word) -> None:
        self._machine.user = value & 1

    def set_cc(self, value: Word) -> None:
        self._machine.set_cc(value & isa.WORD)

    def set_result(self, number: Word, value: Word) -> None:
        """Write the register `number`, and set the condition codes."""
        self.registers[number] = value = value & isa.WORD
        self._machine.set_cc(value)

    def load(self, address: Word) -> Word:
        return semantics.load(self._machine, address & isa.WORD)

    def store(self, address: Word, value: Word) -> None:
        semantics.store(self._machine, address & isa.WORD, value & isa.WORD)

    def trap(self, vector: Word) -> None:
        """Do what the book's TRAP does."""
        semantics.execute_trap(self._machine, vector)

    def raise_illegal_opcode(self) -> None:
        raise semantics.InstructionFault(isa.ILLEGAL_OPCODE_VECTOR)

    def get_device[T: Device](self, device: type[T]) -> T:
        """Return a device of the machine, to read or assign its registers."""
        if device not in self._machine.architecture.devices:
            raise TypeError(f"{device!r} was not declared with `@extension.device`")
        self.has_used_device = True
        return device(self._machine)


def execute_added_instruction(m: AbstractMachine, instruction: Instruction, word: Word) -> None:
    assert instruction.semantics
    arguments = [_decode_operand(m, operand, word) for operand in instruction.spec.operands]
    machine = ExtensionMachine(m)
    try:
        call_extension(instruction.semantics, machine, *arguments)
    except semantics.InstructionFault:
        m.request_device_poll()
        raise
    if machine.has_used_device:
        bus.allow_interrupt(m)


def _decode_operand(m: AbstractMachine, operand: Operand, word: Word) -> Word:
    """Return a register's number, a label's address, or the value of any other operand."""
    if operand.value_flag:
        return semantics.get_second_operand(m, word)
    if operand.register_field:
        return operand.register_field(word)
    assert operand.value_field
    return (m.pc if operand.allows_label else 0) + operand.value_field(word) & isa.WORD
