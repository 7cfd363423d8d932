"""Prepares a user's program, with the operating system and keys, for comparison on a core."""

from typing import NamedTuple

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.sim.cores.builder import GeneratedProgram, encode_instruction
from lc3hw.sim.cores.runner import ProgramRunner
from lc3hw.sim.engines.core.core_file import get_operation
from lc3hw.sim.engines.core.mismatch import run_reference
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import RECORD, Column, find_rows_by_opcode, get_column
from lc3hw.sim.runtime.machine import Machine
from lc3hw.toolchain.assembler.assembly import assemble
from lc3hw.toolchain.objects.image import Image

ENDINGS = {"halt": "halted", "input": "waits for a key", "limit": "reached the limit"}
INTERRUPT_TEST = """
        .ORIG x{start:04X}
        LD R6, STACK
        LD R0, ENABLE
        STI R0, KBSR
LOOP    ADD R1, R1, #-3
        BRn LOOP
        LD R1, COUNT
        BR LOOP
HANDLER LDI R2, KBDR
        ADD R3, R3, R2
        RTI
ENABLE  .FILL x4000
KBSR    .FILL xFE00
KBDR    .FILL xFE02
COUNT   .FILL #6
STACK   .FILL x2F00
        .END
        .ORIG x0180
        .FILL HANDLER
        .END
"""


class GivenProgram(NamedTuple):
    name: str
    program: GeneratedProgram
    loaded_program: LoadedProgram
    ending: str


def prepare_program(
    runner: ProgramRunner, image: Image, keys: bytes, limit: int, key_delay: int = 0
) -> GivenProgram:
    """The comparison ends where the program does, or before an opcode that the core lacks."""
    core = runner.core
    has_start = any(0 <= core.start - block.origin < len(block.words) for block in image.blocks[:1])
    start = core.start if has_start and image.blocks[0].origin == core.start else None
    machine = Machine(image, edition=core.edition, key_delay=key_delay, start=start)
    state = machine.state.copy()
    state.queue_keys(keys)
    runner.model.check_program_fits(machine.program)
    step_count = 0 if runner.model.has_steps else _start_from_reset(runner, state, machine.program)
    result = machine.run(keys, limit=limit)
    log = run_reference(state.copy(), step_count + result.instructions)
    ending = ENDINGS.get(result.stop, result.message.partition("\n")[0])

    opcodes = (isa.Opcode[name.replace("JSRR", "JSR")] for name in core.skip_opcodes)
    words, addresses = get_column(log, Column.WORD), get_column(log, Column.ADDRESS)
    for row in find_rows_by_opcode(log, *opcodes):
        if (operation := get_operation(words[row])) in core.skip_opcodes:
            ending = f"stopped before {operation} at x{addresses[row]:04X}, which the core skips"
            log = log[: row * RECORD.size]
            break
    return GivenProgram(image.name, GeneratedProgram(state, log), machine.program, ending)


def _start_from_reset(runner: ProgramRunner, state: State, program: LoadedProgram) -> int:
    """Give `state` the core's reset values, and return how many steps lead to the program."""
    start, entry = runner.core.start, state.pc
    state.pc, state.psr = start, runner.reset_state.psr
    state.saved_ssp, state.registers[isa.SP] = runner.reset_state.saved_ssp, 0
    if entry == start:
        return 0
    words = [
        encode_instruction(isa.Opcode.LD, low_bits=1),
        encode_instruction(isa.Opcode.JMP),
        entry,
    ]
    for address, word in enumerate(words, start):
        if program.find_image(address) in program.images or runner.core.skip_opcodes & {
            "LD",
            "JMP",
        }:
            raise Error(
                f"{program.images[0].name} starts at x{entry:04X}, but the core at x{start:04X}"
            )
        state.memory[address] = word
    return 2


def create_interrupt_test(runner: ProgramRunner) -> GivenProgram:
    """Keys interrupt a loop at each of its instructions."""
    image = assemble(INTERRUPT_TEST.format(start=isa.USER_SPACE), "interrupts")
    return prepare_program(runner, image, bytes(range(1, 100)), 2000, key_delay=12)
