"""The directed tests: for each opcode, the operands at which cores tend to go wrong."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle, product
from random import Random

from lc3hw import isa
from lc3hw.isa import Opcode
from lc3hw.sim.cores.builder import encode_immediate, encode_instruction, encode_jsr
from lc3hw.sim.cores.cases import Case, Instruction
from lc3hw.sim.model.state import State

BOUNDARY_VALUES = (1, 0, 0xFFFF, 0x7FFF, 0x8000, 0x8001, 0x00FF, 0x0100, 0x5555, 0xAAAA)
ONE_HOT_VALUES = tuple(1 << bit for bit in range(16))
CONDITION_CODES = (isa.P, isa.N, isa.Z)
REGISTERS = range(8)
#: Cores often build these service routines into the hardware.
SERVICE_VECTORS = range(0x20, 0x28)


def list_offsets(field: isa.Field) -> list[int]:
    """Return the limits of a signed field, and each bit set or clear alone."""
    limit = 1 << field.width - 1
    bits = [1 << bit for bit in range(field.width - 1)]
    return list(dict.fromkeys([5, -9, 0, -1, limit - 1, -limit, *bits, *(~bit for bit in bits)]))


class DirectedTests:
    """Simple cases come first. The caller leaves out any that do not fit into the memory."""

    def __init__(self, reset_state: State, addresses: range) -> None:
        self.reset_state, self.addresses = reset_state, addresses
        self.random = Random(0)
        self.condition_codes = cycle(CONDITION_CODES)
        #: Where an addition carries far, and both ends of the memory
        edges = {addresses.start + 0x200 & ~0xFF, 0x1000, 0x4000, 0x8000, 0xC000}
        self.edges = sorted(edge for edge in edges if edge in addresses)
        self.code_addresses = [edge + offset for edge in self.edges for offset in (-2, -1, 0)]
        self.code_addresses += [addresses.start + 1, addresses.stop - 0x20, addresses.stop - 1]

    def generate_cases(self, opcode: Opcode) -> Iterator[Case]:
        generators: dict[tuple[Opcode, ...], Callable[[Opcode], Iterator[Case]]] = {
            (Opcode.ADD, Opcode.AND): self._generate_binary,
            (Opcode.NOT,): self._generate_not,
            (Opcode.LD, Opcode.LDI, Opcode.LEA, Opcode.ST, Opcode.STI): self._generate_pc_relative,
            (Opcode.LDR, Opcode.STR): self._generate_base_offset,
            (Opcode.BR,): self._generate_branches,
            (Opcode.JMP, Opcode.JSR): self._generate_jumps,
            (Opcode.TRAP, Opcode.RESERVED): self._generate_handler_entries,
            (Opcode.RTI,): self._generate_returns,
        }
        return next(generate for group, generate in generators.items() if opcode in group)(opcode)

    def _create_case(
        self,
        word: int,
        registers: Mapping[int, int] = {},
        loads: Sequence[int] = (),
        address: int | None = None,
    ) -> Case:
        return Case([Instruction(word, loads)], registers, next(self.condition_codes), address)

    def _choose_word(self) -> int:
        return self.random.randrange(1, isa.WORD)

    def _choose_address(self) -> int:
        return self.random.choice(self.addresses)

    def _list_pointers(self) -> list[int]:
        pointers = [self._choose_address() for _ in range(8)]
        first = self.addresses.start
        return pointers + self.code_addresses + [first, *(first | bit for bit in ONE_HOT_VALUES)]

    def _generate_binary(self, opcode: Opcode) -> Iterator[Case]:
        def create_case(dr: int, sr1: int, low_bits: int, sources: dict[int, int]) -> Case:
            word = encode_instruction(opcode, dr, sr1, low_bits)
            return self._create_case(word, {dr: self._choose_word()} | sources)

        pairs = [(5, 3), *product(BOUNDARY_VALUES, repeat=2)]
        pairs += [pair for bit in ONE_HOT_VALUES for pair in ((bit, bit), (isa.WORD, bit))]
        for a, b in pairs:
            yield create_case(1, 2, 3, {2: a, 3: b})
        for value, immediate in product((5, isa.WORD, 0x8000), range(-16, 16)):
            yield create_case(1, 2, encode_immediate(immediate), {2: value})
        for dr, sr1 in product(REGISTERS, repeat=2):
            for sr2 in {(dr + 3 * sr1) % 8, sr1 if dr % 2 else dr}:
                yield create_case(
                    dr, sr1, sr2, {sr1: self._choose_word(), sr2: self._choose_word()}
                )
            immediate = encode_immediate(self.random.randrange(-16, 16))
            yield create_case(dr, sr1, immediate, {sr1: self._choose_word()})

    def _generate_not(self, opcode: Opcode) -> Iterator[Case]:
        operands = [(1, 2, value) for value in (*BOUNDARY_VALUES, *ONE_HOT_VALUES)]
        operands += [(1, 2, value ^ isa.WORD) for value in ONE_HOT_VALUES]
        operands += [(dr, sr, self._choose_word()) for dr, sr in product(REGISTERS, repeat=2)]
        for dr, sr, value in operands:
            word = encode_instruction(opcode, dr, sr, 0x3F)
            yield self._create_case(word, {dr: self._choose_word(), sr: value})

    def _generate_pc_relative(self, opcode: Opcode) -> Iterator[Case]:
        def create_case(
            dr: int,
            offset: int,
            address: int | None = None,
            value: int | None = None,
            pointer: int | None = None,
        ) -> Case:
            value = self._choose_word() if value is None else value
            pointer = self._choose_address() if pointer is None else pointer
            is_store = opcode in (Opcode.ST, Opcode.STI)
            loads = [pointer, value] if opcode in (Opcode.LDI, Opcode.STI) else [value]
            word = encode_instruction(opcode, dr, 0, isa.PCOFFSET9.encode(offset))
            return self._create_case(
                word, {dr: value if is_store else self._choose_word()}, loads, address
            )

        for dr in REGISTERS:
            yield create_case(dr, 40)
        for value in *BOUNDARY_VALUES, *ONE_HOT_VALUES:
            yield create_case(1, 40, value=value)
        for address, offset in product([None, *self.edges[:1]], list_offsets(isa.PCOFFSET9)):
            yield create_case(2, offset, address)
        for address, offset in product(self.code_addresses, (30, -2, 255, -256)):
            yield create_case(3, offset, address)
        for pointer in self._list_pointers() if opcode in (Opcode.LDI, Opcode.STI) else ():
            yield create_case(4, 40, pointer=pointer)

    def _generate_base_offset(self, opcode: Opcode) -> Iterator[Case]:
        def create_case(dr: int, base: int, offset: int, target: int, value: int) -> Case:
            registers = {dr: value if opcode == Opcode.STR else self._choose_word()}
            word = encode_instruction(opcode, dr, base, isa.OFFSET6.encode(offset))
            return self._create_case(word, registers | {base: target - offset & isa.WORD}, [value])

        for value in *BOUNDARY_VALUES, *ONE_HOT_VALUES:
            yield create_case(1, 2, 3, self._choose_address(), value)
        for offset in range(-32, 32):
            yield create_case(1, 2, offset, self._choose_address(), self._choose_word())
        for dr, base in product(REGISTERS, repeat=2):
            yield create_case(dr, base, dr - base, self._choose_address(), self._choose_word())
        for target, offset in product(self._list_pointers(), (31, -32)):
            yield create_case(3, 4, offset, target, self._choose_word())

    def _generate_branches(self, opcode: Opcode) -> Iterator[Case]:
        def create_case(nzp: int, offset: int, address: int | None = None) -> Case:
            word = encode_instruction(opcode, nzp, 0, isa.PCOFFSET9.encode(offset))
            return self._create_case(word, address=address)

        for offset, nzp, cc in product((24, -40), range(7, -1, -1), CONDITION_CODES):
            yield create_case(nzp, offset)._replace(cc=cc)
        for address, offset in product([None, *self.edges[:1]], list_offsets(isa.PCOFFSET9)):
            yield create_case(7, offset, address)
        for address, nzp, offset in product(self.code_addresses, (7, 0), (3, -30, 255, -256)):
            yield create_case(nzp, offset, address)

    def _generate_jumps(self, opcode: Opcode) -> Iterator[Case]:
        link = {isa.LINK: 0x1234}
        if opcode == Opcode.JSR:
            for address, offset in product([None, *self.edges[:1]], list_offsets(isa.PCOFFSET11)):
                yield self._create_case(encode_jsr(offset), address=address)
            for address, offset in product(self.code_addresses, (3, -30, 1023, -1024)):
                yield self._create_case(encode_jsr(offset), address=address)
        for base, _ in product(REGISTERS, CONDITION_CODES):
            yield self._create_case(
                encode_instruction(opcode, 0, base), {base: self._choose_address()}
            )
        for target in self._list_pointers():
            yield self._create_case(encode_instruction(opcode, 0, 2), link | {2: target})

    def _get_stack_registers(self) -> dict[int, int]:
        return {isa.SP: self._choose_address(), isa.LINK: self._choose_word()}

    def _generate_handler_entries(self, opcode: Opcode) -> Iterator[Case]:
        vectors = [v for v in range(0x28, 0x128, 5) if v & 0xFF not in SERVICE_VECTORS] + [
            0,
            0x7F,
            0x80,
            0xFF,
        ]
        for vector, address in zip(vectors, cycle([None, None, None, *self.edges])):
            word = encode_instruction(opcode, low_bits=vector & 0xFF)
            yield self._create_case(
                word, self._get_stack_registers(), [self._choose_address()], address
            )
        entry = Instruction(encode_instruction(opcode, low_bits=0x30), [self._choose_address()])
        nested_entry = Instruction(entry.word + 1, [self._choose_address()])
        yield Case([entry, nested_entry], self._get_stack_registers(), isa.N)

    def _generate_returns(self, opcode: Opcode) -> Iterator[Case]:
        """From user mode, the first RTI raises an exception, whose handler runs the second."""
        word, is_user = encode_instruction(opcode), self.reset_state.user
        for user, priority, cc in product((0, 1), (0, 2, 5, 7), CONDITION_CODES):
            psr = isa.PSR_USER.encode(user) | isa.PSR_PRIORITY.encode(priority) | cc
            instructions = [Instruction(word, [self._choose_address(), psr])]
            if is_user:
                entry = Instruction(word, [self._choose_address()])
                yield Case([entry], self._get_stack_registers(), cc)
                yield Case([entry, Instruction(word)], self._get_stack_registers(), cc)
                move = encode_instruction(Opcode.ADD, isa.SP, isa.SP, encode_immediate(-8))
                instructions = [entry, Instruction(move), *instructions]
            yield Case(instructions, self._get_stack_registers(), next(self.condition_codes))
