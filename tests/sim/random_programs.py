"""Seeded random machine states that loop, call, fault, take interrupts and rewrite themselves."""

from array import array
from random import Random

from lc3hw import isa
from lc3hw.isa import Opcode
from lc3hw.sim.model.state import State

DEVICES = (isa.KBSR, isa.KBSR, isa.KBDR, isa.DSR, isa.DDR, isa.DDR, isa.PSR, isa.MCR, 0xFE01)
EDGES = (0x0000, 0x0001, 0x2FFF, 0x3000, 0x4000, 0x7FFF, 0x8000, 0xFDFF, 0xFFFF)
POOL = 16  #: words of pointers and data after each piece of code
WEIGHTS = {
    **dict.fromkeys(Opcode, 4),
    Opcode.ADD: 20,
    Opcode.BR: 20,
    Opcode.LD: 8,
    Opcode.JMP: 2,
    Opcode.TRAP: 1,
    Opcode.RTI: 0.5,
    Opcode.RESERVED: 0.5,
}


def create_blank_state(random, edition, protect):
    state = State(edition, protect, key_delay=random.choice([0, 1, 3, 20, 300]))
    state.keys = random.randbytes(random.choice([0, 2, 200]))
    state.key_interrupts = random.getrandbits(1)
    state.user = random.getrandbits(1)
    state.priority = random.choice([0, 0, 1, 3, 4, 7])
    state.cc = random.choice([isa.N, isa.Z, isa.P, isa.P, random.getrandbits(3)])
    return state


def create_noise_state(seed, edition=3, protect=False):
    """Every register and word of memory is random."""
    random = Random(seed)
    state = create_blank_state(random, edition, protect)
    state.memory = array("H", random.randbytes(2 * isa.MEMORY_WORDS))
    state.pc, state.saved_ssp, state.saved_usp, *state.registers = array("H", random.randbytes(22))
    return state


def create_program_state(seed, edition=3, protect=False):
    """A main loop in user space, and a handler in system space that every vector leads to."""
    random = Random(seed)
    state = create_blank_state(random, edition, protect)
    main = range(0x3000, 0x3000 + random.choice([6, 15, 40, 120]))
    handler = range(0x1000, 0x1000 + random.choice([1, 4, 12]))
    code_store_probability = random.choice([0, 0.05, 0.3])  # how often a store is aimed at code

    def create_pointer():
        kinds = [main, handler, DEVICES, EDGES, range(0x5000, 0x5040), range(isa.MEMORY_WORDS)]
        return random.choice(random.choices(kinds, [6, 1, 3, 1, 6, 2])[0])

    for code in main, handler:
        pool = range(code.stop + 3, code.stop + 3 + POOL)
        for address in code:
            state.memory[address] = create_instruction(
                random, address, code, pool, code_store_probability
            )
        for address in pool:
            state.memory[address] = create_pointer()
    back = isa.PCOFFSET9.encode(-len(main) - 2)
    write_words(state, main.stop, [0x1020, 0x0E00 | back])  # ADD R0, R0, #0 and BR to the top
    write_words(state, handler.stop, [0xA001, 0x8000, isa.KBDR])  # LDI R0, KBDR; RTI
    state.memory[: isa.SYSTEM_SPACE] = array("H", random.choices(handler, k=isa.SYSTEM_SPACE))
    state.registers = [create_pointer() for _ in range(8)]
    state.registers[isa.SP] = 0x5020 if state.user else 0x2F00
    # Whatever strays is sent back by an illegal opcode, rather than sliding through zeros.
    stray = array("H", [0xD000]) * 0x100
    for start in 0x0200, main.stop + 3 + POOL, 0x4000, 0x5040, 0x8000:
        state.memory[start : start + len(stray)] = stray
    write_words(state, 0x2000, [0x2201, 0xC040, main.start])  # LD R1, main; JMP R1
    state.memory[isa.INTERRUPT_TABLE + isa.ILLEGAL_OPCODE_VECTOR] = 0x2000
    return state


def create_maze_state(seed, edition=3, protect=False):
    """Branches, calls and returns at random, steered by a running sum so that no loop holds it."""
    random = Random(seed)
    state = create_blank_state(random, edition, protect)
    state.key_interrupts = 0
    blocks = [0x3000 + 8 * number for number in range(random.choice([3, 8, 25]))]

    def encode_offset(address, field):
        return field.encode(random.choice(blocks) - address - 1)

    for block in blocks:
        patch = isa.PCOFFSET9.encode(random.choice(blocks) + 3 - (block + 6) - 1)
        words = [
            0x1200,  # ADD R1, R0, R0
            0x1001,  # ADD R0, R0, R1
            0x1022,  # ADD R0, R0, #2
            0x14A0 | random.getrandbits(5),  # ADD R2, R2, #n, which a store may patch
            0x5600 | random.choice([0x00, 0x01, 0x28]),  # AND R3, R0, something
            random.choice([0x0800, 0x0200, 0x0C00]) | encode_offset(block + 5, isa.PCOFFSET9),  # BR
            *random.choice(
                [
                    [
                        0x4800 | encode_offset(block + 6, isa.PCOFFSET11),
                        0x1920,
                    ],  # JSR; ADD
                    [0x5628, random.choice([0, 0xC1C0])],  # perhaps RET
                    [0x3A00 | patch, 0x1B61],  # ST R5 over an ADD; ADD R5, R5, #1
                ]
            ),
        ]
        write_words(state, block, words)
    top = isa.PCOFFSET9.encode(-8 * len(blocks) - 2)
    write_words(state, blocks[-1] + 8, [0x2A01, 0x0E00 | top, 0x14A0])  # LD R5 with a fresh ADD; BR
    state.registers[5], state.registers[isa.LINK] = 0x14A0, blocks[0]
    return state


def write_words(state, start, words):
    state.memory[start : start + len(words)] = array("H", words)


def create_instruction(random, address, code, pool, code_store_probability):
    (opcode,) = random.choices(list(WEIGHTS), list(WEIGHTS.values()))
    word = isa.OPCODE.encode(opcode) | random.getrandbits(12)

    def aim_at(field, targets):
        return word & ~field.mask | field.encode(random.choice(targets) - address - 1)

    if opcode in (Opcode.BR, Opcode.LEA):
        return aim_at(
            isa.PCOFFSET9, code if random.random() < 0.4 else range(address + 1, code.stop + 1)
        )
    if opcode == Opcode.JSR and random.random() < 0.8:
        return aim_at(isa.PCOFFSET11, code) | isa.RELATIVE.encode(1)
    if opcode in (Opcode.LD, Opcode.LDI, Opcode.ST, Opcode.STI):
        return aim_at(isa.PCOFFSET9, code if random.random() < code_store_probability else pool)
    if opcode in (Opcode.JMP, Opcode.JSR) and random.random() < 0.7:
        return word & 0xF000 | isa.SR1.encode(isa.LINK)
    if opcode in (Opcode.LDR, Opcode.STR) and random.random() < 0.6:
        return word & ~isa.OFFSET6.mask
    return word
