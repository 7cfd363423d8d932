"""Seeded random loops that keep to given operations and addresses, whatever their data becomes."""

from collections.abc import Set
from random import Random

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
from lc3hw.sim.cores.cases import Setup
from lc3hw.sim.cores.directed import BOUNDARY_VALUES, SERVICE_VECTORS
from lc3hw.sim.engines.core.mismatch import run_reference

DATA_WORDS = POINTER_WORDS = 32  #: together, the reach of a base register
MAX_BODY_WORDS = 150
#: By kind of block, its weight, its length, and the operations that it needs besides its own
BLOCKS: dict[str, tuple[int, int, tuple[str, ...]]] = {
    "ADD": (10, 1, ()),
    **dict.fromkeys(("AND", "NOT", "LD", "LDR", "ST", "STR"), (4, 1, ())),
    **dict.fromkeys(("LEA", "LDI", "STI", "JSR", "TRAP"), (2, 1, ())),
    "BR": (7, 1, ()),
    **dict.fromkeys(
        ("JMP", "JSRR", "LDR through a pointer", "STR through a pointer"), (2, 2, ("LDR",))
    ),
    "JSR and return": (1, 3, ("BR", "JMP")),
    "TRAP and return": (1, 3, ("BR", "RTI")),
}


class RandomLoop:
    """Every jump but the last goes forwards. Pointers are in words that nothing stores to."""

    def __init__(self, builder: ProgramBuilder, random: Random, operations: Set[str]) -> None:
        self.builder, self.random = builder, random
        self.operations = operations
        has_table = builder.is_available(isa.TRAP_TABLE) and builder.is_available(0xFF)
        excluded = {"TRAP" if builder.edition == 3 else "TRAP and return"}
        excluded |= set() if has_table else {"TRAP", "TRAP and return"}
        self.kinds = [
            kind
            for kind, (_, _, needs) in BLOCKS.items()
            if {kind.split()[0], *needs} <= operations and kind not in excluded
        ]
        self.has_stack = "TRAP and return" in self.kinds and bool(random.getrandbits(1))
        if not self.has_stack:
            self.kinds = [kind for kind in self.kinds if kind != "TRAP and return"]
        #: A base that points between the data and the pointers, and a counter that keeps changing
        self.base, self.counter = random.sample(range(isa.SP if self.has_stack else isa.LINK), 2)
        fixed_registers = {self.base, self.counter, *[isa.SP] * self.has_stack}
        self.destinations = [number for number in range(8) if number not in fixed_registers]
        self.pointer_count = 0

    def build_program(self, setup: Setup, step_count: int) -> GeneratedProgram:
        builder, random = self.builder, self.random
        if not self.kinds or self.operations.isdisjoint(("BR", "JMP")):
            raise PlacementError
        body_words = random.randint(20, min(MAX_BODY_WORDS, max(len(builder.addresses) // 6, 20)))
        origin = random.choice(builder.addresses)
        is_data_first = random.getrandbits(1)
        self.data: int = (
            origin - DATA_WORDS - POINTER_WORDS if is_data_first else origin + body_words + 8
        )
        self.far_data = random.choice(builder.addresses)
        stack = random.choice(builder.addresses)
        values = {number: self._choose_word() for number in range(isa.LINK)}
        values |= {self.base: self.data + DATA_WORDS & isa.WORD} | (
            {isa.SP: stack} if self.has_stack else {}
        )
        del values[spare := random.choice([n for n in self.destinations if n != isa.LINK])]
        if "LDR" not in setup.loader and setup.jump == "JMP":
            values[isa.LINK] = self._choose_word()
        setup.initialize(builder, values, None, origin)
        if len(builder.defined_registers) < 8:
            raise PlacementError
        for address in (
            *range(self.data, self.data + DATA_WORDS),
            *range(self.far_data, self.far_data + 4),
        ):
            builder.place_word(address, self._choose_word())
            builder.reserve_addresses([address])
        for top in (stack, int(builder.saved_ssp)) if self.has_stack else ():
            builder.reserve_addresses([builder.find_free_address([top - 2], 2), top - 1])
        self._place_body(origin, body_words, spare)
        builder.log[:] = run_reference(builder.start.copy(), step_count)
        return builder.get_program(tested_steps=range(step_count))

    def _choose_word(self) -> int:
        is_boundary = self.random.random() < 0.2
        return self.random.choice(BOUNDARY_VALUES) if is_boundary else self.random.getrandbits(16)

    def _place_body(self, origin: int, word_count: int, scratch: int) -> None:
        words, counter = [], self.counter
        if "ADD" in self.operations:  # counter = 3 * counter + an odd number
            words = [
                encode_instruction(Opcode.ADD, scratch, counter, counter),
                encode_instruction(Opcode.ADD, counter, counter, scratch),
                encode_instruction(
                    Opcode.ADD,
                    counter,
                    counter,
                    encode_immediate(self.random.randrange(-15, 16, 2)),
                ),
            ]
        kinds, starts = [], [origin + len(words)]
        weights = [BLOCKS[kind][0] * self.random.uniform(0.2, 1) for kind in self.kinds]
        while starts[-1] < origin + word_count:
            kinds += self.random.choices(self.kinds, weights)
            starts.append(starts[-1] + BLOCKS[kinds[-1]][1])
        for index, kind in enumerate(kinds):
            words += self._create_block(
                kind, starts[index], self.random.choice(starts[index + 1 : index + 4])
            )
        if "BR" in self.operations:
            words.append(encode_instruction(Opcode.BR, 7, 0, isa.PCOFFSET9.encode(-len(words) - 1)))
        else:
            words += self._create_block("JMP", starts[-1], origin)
        for address, word in enumerate(words, origin):
            self.builder.place_word(address, word, is_code=True)

    def _add_pointer(self, word: int) -> int:
        """Return the address of a new constant."""
        if self.pointer_count == POINTER_WORDS:
            raise PlacementError
        self.builder.place_word(
            address := self.data + DATA_WORDS + self.pointer_count, word & isa.WORD
        )
        self.pointer_count += 1
        return address

    def _load_pointer(self, number: int, word: int) -> int:
        if "LDR" not in self.operations:
            raise PlacementError
        offset = self._add_pointer(word) - self.data - DATA_WORDS
        return encode_instruction(Opcode.LDR, number, self.base, offset)

    def _create_block(self, kind: str, address: int, target: int) -> list[int]:
        """Return the words at `address`, which go on to the next block or to `target`."""
        random, operation = self.random, kind.split()[0]
        opcode = Opcode.JSR if operation == "JSRR" else Opcode[operation]
        dr, source = random.choice(self.destinations), random.choice([*range(8), self.counter])
        register = source if opcode in (Opcode.ST, Opcode.STI, Opcode.STR) else dr
        word_address = self.data + random.randrange(DATA_WORDS)
        any_address = random.choice([word_address, self.far_data + random.randrange(4)])

        def encode_relative(field: int, destination: int) -> list[int]:
            return [
                encode_instruction(
                    opcode, field, 0, isa.PCOFFSET9.encode(destination - address - 1)
                )
            ]

        match kind:
            case "ADD" | "AND":
                operand = random.choice(
                    [random.randrange(8), encode_immediate(random.getrandbits(5))]
                )
                return [encode_instruction(opcode, dr, source, operand)]
            case "NOT":
                return [encode_instruction(opcode, dr, source, 0x3F)]
            case "LEA":
                return encode_relative(dr, random.getrandbits(9))
            case "LD" | "ST":
                return encode_relative(register, word_address)
            case "LDI" | "STI":
                return encode_relative(register, self._add_pointer(any_address))
            case "BR":
                return encode_relative(random.randrange(8), target)
            case "JSR":
                return [encode_jsr(target - address - 1)]
            case "JMP" | "JSRR":
                return [self._load_pointer(dr, target), encode_instruction(opcode, 0, dr)]
            case "LDR" | "STR":
                offset = isa.OFFSET6.encode(word_address - self.data - DATA_WORDS)
                return [encode_instruction(opcode, register, self.base, offset)]
            case "LDR through a pointer" | "STR through a pointer":
                base, offset = random.choice(self.destinations), random.randrange(-32, 32)
                access = encode_instruction(opcode, register, base, isa.OFFSET6.encode(offset))
                return [self._load_pointer(base, any_address - offset), access]
            case "TRAP":
                return [self._create_trap(target)]
        skip = encode_instruction(Opcode.BR, 7, 0, 1)
        if kind == "JSR and return":
            return [encode_jsr(1), skip, encode_instruction(Opcode.JMP, 0, isa.LINK)]
        return [self._create_trap(address + 2), skip, encode_instruction(Opcode.RTI)]

    def _create_trap(self, handler: int) -> int:
        vectors = (v for v in self.random.sample(range(0x100), 20) if v not in SERVICE_VECTORS)
        self.builder.place_word(vector := self.builder.find_free_address(vectors), handler)
        return encode_instruction(Opcode.TRAP, low_bits=vector)
