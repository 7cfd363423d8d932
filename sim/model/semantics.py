"""What each instruction does (Patt and Patel, Appendix A), for both editions."""

from operator import index

from lc3hw import isa
from lc3hw.isa import DR, LINK, SP, SR1, WORD, Opcode
from lc3hw.sim.model import bus
from lc3hw.sim.model.abstract_machine import AbstractMachine, ControlTransfer
from lc3hw.sim.model.extension_calls import call_extension
from lc3hw.sim.model.variables import pack_psr, unpack_psr
from lc3hw.sim.model.word import Word
lazy from lc3hw.sim.model.extension_machine import execute_added_instruction


class InstructionFault(ControlTransfer):
    """Abandons an instruction, and raises the LC-3 exception with this `vector`."""

    def __init__(self, vector: int, address: Word | None = None) -> None:
        self.vector = vector
        self.address = address  #: that access control denied


def run_instruction(m: AbstractMachine) -> None:
    """What an engine calls: `execute`, under the architecture's monitor if it has one."""
    monitor = m.architecture.monitor
    (monitor.execute if monitor else execute)(m)


def run_interrupt(m: AbstractMachine) -> Word:
    """Likewise for `take_interrupt`."""
    monitor = m.architecture.monitor
    return (monitor.take_interrupt if monitor else take_interrupt)(m)


def execute(m: AbstractMachine) -> None:
    """One instruction. If it faults, that includes entering the handler."""
    address = m.pc
    try:
        fetch_and_execute(m)
    except InstructionFault as fault:
        m.call(enter_handler, isa.INTERRUPT_TABLE + fault.vector, address, m.priority)


def fetch_and_execute(m: AbstractMachine) -> None:
    address = m.pc
    m.pc = address + 1 & WORD
    word = m.decode(load(m, address))
    opcode = index(isa.OPCODE(word))
    for instruction in m.architecture.added_instructions[opcode]:
        if (word & instruction.mask & 0x0FFF) == instruction.spec.word & 0x0FFF:
            execute_added_instruction(m, instruction, word)
            return
    INSTRUCTIONS[opcode](m, word)


def take_interrupt(m: AbstractMachine) -> Word:
    """Between instructions: enter the handler of the most urgent request, and return 1 if so."""
    for interrupt, is_pending in bus.iterate_requests(m):
        if is_pending:
            m.call(enter_handler, isa.INTERRUPT_TABLE + interrupt.vector, m.pc, interrupt.priority)
            return 1
    return 0


def enter_handler(m: AbstractMachine, vector: Word, return_address: Word, priority: Word) -> None:
    """Go to a handler in supervisor mode, leaving a frame for RTI."""
    psr = pack_psr(m)
    if m.user:
        m.saved_usp, m.registers[SP] = m.registers[SP], m.saved_ssp
    m.user, m.priority = 0, priority
    push(m, psr)
    push(m, return_address)
    m.jump(m.read(vector))


def push(m: AbstractMachine, word: Word) -> None:
    m.registers[SP] = stack_top = m.registers[SP] - 1 & WORD
    m.write(stack_top, word)


def pop(m: AbstractMachine) -> Word:
    stack_top = m.registers[SP]
    m.registers[SP] = stack_top + 1 & WORD
    return m.read(stack_top)


def check_access(m: AbstractMachine, address: Word) -> None:
    if m.protect:
        is_outside_user_space = (
            address - isa.USER_SPACE & WORD
        ) >= isa.DEVICE_SPACE - isa.USER_SPACE
        if m.is_unlikely(is_outside_user_space & m.user):
            raise InstructionFault(isa.ACCESS_VECTOR, address)
    for device in m.architecture.access_checkers:
        is_forbidden = call_extension(device(m).forbids_access, address, returns=True) != 0
        if m.is_unlikely(is_forbidden & m.user):
            raise InstructionFault(isa.ACCESS_VECTOR, address)


def load(m: AbstractMachine, address: Word) -> Word:
    check_access(m, address)
    return m.read(address)


def store(m: AbstractMachine, address: Word, word: Word) -> None:
    check_access(m, address)
    m.write(address, word)


def get_pc_relative_address(m: AbstractMachine, word: Word) -> Word:
    return m.pc + isa.PCOFFSET9(word) & WORD


def get_base_offset_address(m: AbstractMachine, word: Word) -> Word:
    base: Word = m.registers[SR1(word)]
    return base + isa.OFFSET6(word) & WORD


def get_second_operand(m: AbstractMachine, word: Word) -> Word:
    return isa.IMM5(word) & WORD if isa.IMMEDIATE(word) else m.registers[isa.SR2(word)]


def write_result(m: AbstractMachine, word: Word, value: Word) -> None:
    m.registers[DR(word)] = value
    m.set_cc(value)


def execute_add(m: AbstractMachine, word: Word) -> None:
    write_result(m, word, m.registers[SR1(word)] + get_second_operand(m, word) & WORD)


def execute_and(m: AbstractMachine, word: Word) -> None:
    write_result(m, word, m.registers[SR1(word)] & get_second_operand(m, word))


def execute_not(m: AbstractMachine, word: Word) -> None:
    write_result(m, word, m.registers[SR1(word)] ^ WORD)


def execute_ld(m: AbstractMachine, word: Word) -> None:
    write_result(m, word, load(m, get_pc_relative_address(m, word)))


def execute_ldi(m: AbstractMachine, word: Word) -> None:
    write_result(m, word, load(m, load(m, get_pc_relative_address(m, word))))


def execute_ldr(m: AbstractMachine, word: Word) -> None:
    write_result(m, word, load(m, get_base_offset_address(m, word)))


def execute_lea(m: AbstractMachine, word: Word) -> None:
    m.registers[DR(word)] = address = get_pc_relative_address(m, word)
    if m.edition == 2:
        m.set_cc(address)


def execute_st(m: AbstractMachine, word: Word) -> None:
    store(m, get_pc_relative_address(m, word), m.registers[DR(word)])


def execute_sti(m: AbstractMachine, word: Word) -> None:
    store(m, load(m, get_pc_relative_address(m, word)), m.registers[DR(word)])


def execute_str(m: AbstractMachine, word: Word) -> None:
    store(m, get_base_offset_address(m, word), m.registers[DR(word)])


def execute_br(m: AbstractMachine, word: Word) -> None:
    if m.cc & isa.NZP(word):
        m.pc = get_pc_relative_address(m, word)


def execute_jmp(m: AbstractMachine, word: Word) -> None:
    m.jump(m.registers[SR1(word)])


def execute_jsr(m: AbstractMachine, word: Word) -> None:
    target = m.pc + isa.PCOFFSET11(word) & WORD if isa.RELATIVE(word) else m.registers[SR1(word)]
    m.registers[LINK] = m.pc  # only now, so that JSRR R7 goes to the old R7
    m.jump(target)


def execute_trap(m: AbstractMachine, word: Word) -> None:
    vector = isa.TRAP_TABLE + isa.TRAPVECT8(word)
    if m.edition == 2:
        m.r7_before_trap, m.cc_before_trap = m.registers[LINK], m.cc
        m.registers[LINK] = m.pc
        m.jump(m.read(vector))
    else:
        m.call(enter_handler, vector, m.pc, m.priority)


def execute_rti(m: AbstractMachine, word: Word) -> None:
    if m.is_unlikely(m.user):
        raise InstructionFault(isa.PRIVILEGE_VECTOR)
    return_from_handler(m)


def return_from_handler(m: AbstractMachine) -> None:
    """Undo `enter_handler`."""
    m.jump(pop(m))
    unpack_psr(m, pop(m))
    bus.allow_interrupt(m)
    if m.user:
        m.saved_ssp, m.registers[SP] = m.registers[SP], m.saved_usp


def execute_reserved(m: AbstractMachine, word: Word) -> None:
    raise InstructionFault(isa.ILLEGAL_OPCODE_VECTOR)


SEMANTICS = {
    Opcode.ADD: execute_add,
    Opcode.AND: execute_and,
    Opcode.NOT: execute_not,
    Opcode.LD: execute_ld,
    Opcode.LDI: execute_ldi,
    Opcode.LDR: execute_ldr,
    Opcode.LEA: execute_lea,
    Opcode.ST: execute_st,
    Opcode.STI: execute_sti,
    Opcode.STR: execute_str,
    Opcode.BR: execute_br,
    Opcode.JMP: execute_jmp,
    Opcode.JSR: execute_jsr,
    Opcode.TRAP: execute_trap,
    Opcode.RTI: execute_rti,
    Opcode.RESERVED: execute_reserved,
}
INSTRUCTIONS = [SEMANTICS[opcode] for opcode in Opcode]
