"""Turns a few instructions and their operands into a whole program, which starts from reset.

The setup has several forms, so that one wrong opcode does not fail the tests of the others.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import chain, product
from typing import NamedTuple

from lc3hw import isa
from lc3hw.isa import Opcode
from lc3hw.sim.cores.builder import (
    GeneratedProgram,
    PlacementError,
    ProgramBuilder,
    encode_immediate,
    encode_instruction,
    encode_jsr,
)

VALUE_BY_CC = {isa.N: isa.WORD, isa.Z: 0, isa.P: 1}
DATA_OFFSET = 0x60  #: from the code to its constants
RESULT_WORDS = 16
LOADERS = (("LD",), ("JSR", "LDR"), ("AND", "ADD"))


class Instruction(NamedTuple):
    word: int
    loads: Sequence[int] = ()  #: the words that it finds in memory, in order


class Case(NamedTuple):
    instructions: Sequence[Instruction]  #: each lies wherever the one before leaves PC
    registers: Mapping[int, int] = {}
    cc: int | None = None
    address: int | None = None  #: of the first instruction. None puts it right after the setup.
    latency: int | None = None


class Setup(NamedTuple):
    """The operations with which a program sets registers, jumps, and shows its results."""

    loader: tuple[str, ...]
    jump: str | None
    store: str | None  #: None if the registers can be compared directly
    can_branch: bool

    def initialize(
        self,
        builder: ProgramBuilder,
        values: Mapping[int, int],
        cc: int | None,
        address: int | None,
    ) -> None:
        """Set registers and the condition codes, and go to `address`."""
        values = dict(sorted(values.items()))
        if address is not None:
            if not self.jump or self.jump == "JSRR" and isa.LINK in values:
                raise PlacementError
            jump_register = _add_spare_register(values, address)
        values = dict(sorted(values.items()))
        if cc is not None:
            _add_spare_register(values, VALUE_BY_CC.get(cc, 0))
        self._load_registers(builder, values)
        if address is not None:
            opcode = Opcode.JMP if self.jump == "JMP" else Opcode.JSR
            builder.execute(encode_instruction(opcode, sr1=jump_register))

    def _load_registers(self, builder: ProgramBuilder, values: dict[int, int]) -> None:
        if "LDR" in self.loader and values:  # JSR jumps over the words, and R7 points at them
            if isa.LINK in list(values)[:-1]:
                raise PlacementError
            builder.execute(encode_jsr(len(values)))
        for index, (number, value) in enumerate(values.items()):
            if "LD" in self.loader:
                offset = _encode_offset(builder, _find_nearby_address(builder))
                builder.execute(encode_instruction(Opcode.LD, number, 0, offset), [value])
            elif "LDR" in self.loader:
                builder.execute(encode_instruction(Opcode.LDR, number, isa.LINK, index), [value])
            else:
                for word in _generate_constant(number, isa.to_signed(value)):
                    builder.execute(word)

    def build_program(self, builder: ProgramBuilder, case: Case) -> GeneratedProgram:
        values, cc, base_register = dict(case.registers), case.cc, 0
        if self.store:
            cc = isa.Z if cc is None else cc
        if self.store == "STR":
            candidates = range(builder.address + 0x110, builder.addresses.stop)
            results = builder.find_free_address(
                chain(candidates, builder.addresses[::-1]), RESULT_WORDS
            )
            builder.reserve_addresses(range(results, results + RESULT_WORDS))
            used = {isa.DR(word) for word, _ in case.instructions} | {isa.SP, isa.LINK}
            base_register = _add_spare_register(values, results, used)
        self.initialize(builder, values, cc, case.address)
        first_step = len(builder.accesses)
        for instruction in case.instructions:
            builder.execute(*instruction)
        tested_steps = range(first_step, len(builder.accesses))
        observations = self._store_results(builder, base_register) if self.store else {}
        return builder.get_program(
            tested_steps=tested_steps, observations=observations, latency=case.latency
        )

    def _store_results(self, builder: ProgramBuilder, base_register: int) -> dict[int, str]:
        """Store each register, and then one word for each condition code that is clear."""
        observations: dict[int, str] = {}

        def encode_store(number: int, name: str, address: int) -> int:
            if self.store == "STR":
                target = builder.registers[base_register] + len(observations)
                word = encode_instruction(Opcode.STR, number, base_register, len(observations))
            else:
                builder.reserve_addresses([target := _find_nearby_address(builder)])
                word = encode_instruction(
                    Opcode.ST, number, 0, isa.PCOFFSET9.encode(target - address - 1)
                )
            observations[target] = name
            return word

        numbers = sorted(builder.defined_registers)
        if builder.is_free(address := builder.address - 1):  # reached by a jump that falls short
            builder.place_word(address, encode_store(numbers[0], "PC", address), is_code=True)
        for number in numbers:
            builder.execute(encode_store(number, f"R{number}", builder.address))
        for name, bit in zip("NZP", VALUE_BY_CC, strict=True) if self.can_branch else ():
            address = builder.address + 1
            builder.place_word(
                address, word := encode_store(numbers[0], name, address), is_code=True
            )
            builder.execute(encode_instruction(Opcode.BR, bit, 0, 1))
            if builder.address == address:
                builder.execute(word)
        builder.execute(encode_store(numbers[0], "the end", builder.address))
        return observations


def list_setups(operations: Set[str], *, needs_stores: bool) -> list[Setup]:
    """Return each setup that uses only `operations`, the simplest first."""
    loaders = [loader for loader in LOADERS if set(loader) <= operations]
    jumps: list[str | None] = [name for name in ("JMP", "JSRR") if name in operations]
    stores: list[str | None] = [name for name in ("ST", "STR") if name in operations]
    options = product(loaders, jumps or [None], stores if needs_stores else [None])
    return [Setup(*option, "BR" in operations) for option in options]


def _add_spare_register(values: dict[int, int], value: int, used: Set[int] = frozenset()) -> int:
    for number in range(8):
        if number not in values and number not in used:
            values[number] = value
            return number
    raise PlacementError


def _find_nearby_address(builder: ProgramBuilder) -> int:
    """Return a free address in reach of a PC offset. Successive ones tend to be adjacent."""
    first = (builder.address & ~0x1F) + DATA_OFFSET
    return builder.find_free_address(
        chain(range(first, first + 0x80), range(first - 0x120, first - 0xA0))
    )


def _encode_offset(builder: ProgramBuilder, address: int) -> int:
    return isa.PCOFFSET9.encode(address - builder.address - 1)


def _generate_constant(number: int, value: int) -> Iterator[int]:
    """Yield instructions that compute `value` in a register, four bits at a time."""
    if -16 <= value < 16:
        yield encode_instruction(Opcode.AND, number, number, encode_immediate(0))
    else:
        yield from _generate_constant(number, value >> 4)
        yield from [encode_instruction(Opcode.ADD, number, number, number)] * 4
        value &= 15
    if value:
        yield encode_instruction(Opcode.ADD, number, number, encode_immediate(value))
