"""The control store of each edition: Appendix C's state machine, with the book's state numbers.

A row names the signals that it asserts. The next state is `j`, with one more bit set if `cond`
holds; the comments give that other state after a slash.
"""

from typing import Any

from lc3hw.hdl.control.word import (
    Addr1Mux,
    Addr2Mux,
    AluK,
    Cond,
    DrMux,
    MarMux,
    Micro,
    Microcode,
    PcMux,
    PsrMux,
    SpMux,
    Sr1Mux,
    TableMux,
    VectorMux,
)


def group_signals(**asserted: int) -> dict[str, Any]:
    """Return part of a row. Unpacking two parts that share a signal into one row is an error."""
    return asserted


# What the address adder adds
PC_OFFSET9 = group_signals(addr1mux=Addr1Mux.PC, addr2mux=Addr2Mux.PCOFFSET9)
PC_OFFSET11 = group_signals(addr1mux=Addr1Mux.PC, addr2mux=Addr2Mux.PCOFFSET11)
BASE = group_signals(sr1mux=Sr1Mux.IR_8_6, addr1mux=Addr1Mux.BASE)
BASE_OFFSET6 = group_signals(**BASE, addr2mux=Addr2Mux.OFFSET6)

# Transfers that several states make
ADDER_TO_BUS = group_signals(marmux=MarMux.ADDER, gate_marmux=1)
ADDER_TO_MAR = group_signals(**ADDER_TO_BUS, ld_mar=1)
ADDER_TO_PC = group_signals(pcmux=PcMux.ADDER, ld_pc=1)
ALU_TO_DR = group_signals(sr1mux=Sr1Mux.IR_8_6, gate_alu=1, ld_reg=1, ld_cc=1)
SR_TO_MDR = group_signals(sr1mux=Sr1Mux.IR_11_9, aluk=AluK.PASSA, gate_alu=1, ld_mdr=1)
MDR_TO_MAR = group_signals(gate_mdr=1, ld_mar=1)
MDR_TO_PC = group_signals(gate_mdr=1, pcmux=PcMux.BUS, ld_pc=1)
PC_TO_R7 = group_signals(gate_pc=1, drmux=DrMux.R7, ld_reg=1)
PSR_TO_MDR = group_signals(gate_psr=1, ld_mdr=1)
SP_TO_MAR = group_signals(sr1mux=Sr1Mux.SP, aluk=AluK.PASSA, gate_alu=1, ld_mar=1)
SPMUX_TO_SP = group_signals(sr1mux=Sr1Mux.SP, gate_sp=1, drmux=DrMux.SP, ld_reg=1)
INCREMENT_PC = group_signals(pcmux=PcMux.INCREMENT, ld_pc=1)
PUSH = group_signals(**SPMUX_TO_SP, spmux=SpMux.DECREMENT, ld_mar=1)
POP = group_signals(**SPMUX_TO_SP, spmux=SpMux.INCREMENT)
SUPERVISOR = group_signals(set_priv=0, ld_priv=1)
TRAPVECT8_TO_BUS = group_signals(marmux=MarMux.TRAPVECT8, gate_marmux=1)

# A memory state repeats until R, so its `j` is its own number and its exit state is `j` + 2.
READ = group_signals(mio_en=1, ld_mdr=1, cond=Cond.READY)
WRITE = group_signals(mio_en=1, r_w=1, cond=Cond.READY)

# The start of an interrupt or exception. The stacks are swapped (45) only from user mode.
ENTER_HANDLER = group_signals(**PSR_TO_MDR, **SUPERVISOR, ld_vector=1)
ENTER_HANDLER_3 = group_signals(**ENTER_HANDLER, tablemux=TableMux.INTERRUPTS)
SWAP_IF_USER = group_signals(cond=Cond.PRIVILEGE, j=37)

BOTH_EDITIONS = {
    32: Micro(ld_ben=1, ird=1),
    # ADD, AND, NOT
    1: Micro(**ALU_TO_DR, aluk=AluK.ADD, j=18),
    5: Micro(**ALU_TO_DR, aluk=AluK.AND, j=18),
    9: Micro(**ALU_TO_DR, aluk=AluK.NOT, j=18),
    # BR
    0: Micro(cond=Cond.BRANCH, j=18),  # / 22
    22: Micro(**PC_OFFSET9, **ADDER_TO_PC, j=18),
    # JMP
    12: Micro(**BASE, **ADDER_TO_PC, j=18),
    # JSRR and JSR. R7 is written with PC, as the errata have it, so that JSRR R7 works.
    4: Micro(cond=Cond.ADDRESSING_MODE, j=20),  # / 21
    20: Micro(**PC_TO_R7, **BASE, **ADDER_TO_PC, j=18),
    21: Micro(**PC_TO_R7, **PC_OFFSET11, **ADDER_TO_PC, j=18),
    # Loads: LDI's pointer, then the data
    24: Micro(**READ, j=24),
    25: Micro(**READ, j=25),
    27: Micro(gate_mdr=1, ld_reg=1, ld_cc=1, j=18),
    # Stores: STI's pointer, then the data
    29: Micro(**READ, j=29),
    16: Micro(**WRITE, j=16),
    # RTI
    8: Micro(**SP_TO_MAR, cond=Cond.PRIVILEGE, j=36),  # / 44
    36: Micro(**READ, j=36),
    38: Micro(**MDR_TO_PC, j=39),
    39: Micro(**POP, ld_mar=1, j=40),
    40: Micro(**READ, j=40),
    42: Micro(gate_mdr=1, psrmux=PsrMux.BUS, ld_priv=1, ld_priority=1, ld_cc=1, j=34),
    34: Micro(**POP, cond=Cond.PRIVILEGE, j=51),  # / 59
    51: Micro(j=18),
    59: Micro(**SPMUX_TO_SP, spmux=SpMux.SAVED_USP, ld_saved_ssp=1, j=18),
    # Entering a handler: swap the stacks, push the PSR
    45: Micro(**SPMUX_TO_SP, spmux=SpMux.SAVED_SSP, ld_saved_usp=1, j=37),
    37: Micro(**PUSH, j=41),
    41: Micro(**WRITE, j=41),
}

SECOND_EDITION = BOTH_EDITIONS | {
    # Fetch
    18: Micro(gate_pc=1, ld_mar=1, **INCREMENT_PC, cond=Cond.INTERRUPT, j=33),  # / 49
    33: Micro(**READ, j=33),
    35: Micro(gate_mdr=1, ld_ir=1, j=32),
    # LEA
    14: Micro(**PC_OFFSET9, **ADDER_TO_BUS, ld_reg=1, ld_cc=1, j=18),
    # LD, LDR, LDI
    2: Micro(**PC_OFFSET9, **ADDER_TO_MAR, j=25),
    6: Micro(**BASE_OFFSET6, **ADDER_TO_MAR, j=25),
    10: Micro(**PC_OFFSET9, **ADDER_TO_MAR, j=24),
    26: Micro(**MDR_TO_MAR, j=25),
    # ST, STR, STI
    3: Micro(**PC_OFFSET9, **ADDER_TO_MAR, j=23),
    7: Micro(**BASE_OFFSET6, **ADDER_TO_MAR, j=23),
    11: Micro(**PC_OFFSET9, **ADDER_TO_MAR, j=29),
    31: Micro(**MDR_TO_MAR, j=23),
    23: Micro(**SR_TO_MDR, j=16),
    # TRAP
    15: Micro(**TRAPVECT8_TO_BUS, ld_mar=1, j=28),
    28: Micro(**READ, **PC_TO_R7, j=28),
    30: Micro(**MDR_TO_PC, j=18),
    # An interrupt, the reserved opcode, and RTI in user mode
    49: Micro(**ENTER_HANDLER, vectormux=VectorMux.INTV, ld_priority=1, **SWAP_IF_USER),
    13: Micro(**ENTER_HANDLER, vectormux=VectorMux.OPCODE, **SWAP_IF_USER),
    44: Micro(**ENTER_HANDLER, vectormux=VectorMux.PRIVILEGE, j=45),
    # Entering a handler: push the PC, and jump through the table
    43: Micro(gate_pc_minus_1=1, ld_mdr=1, j=47),
    47: Micro(**PUSH, j=48),
    48: Micro(**WRITE, j=48),
    50: Micro(gate_vector=1, ld_mar=1, j=52),
    52: Micro(**READ, j=52),
    54: Micro(**MDR_TO_PC, j=18),
}

THIRD_EDITION = BOTH_EDITIONS | {
    # Fetch
    18: Micro(gate_pc=1, ld_mar=1, ld_acv=1, **INCREMENT_PC, cond=Cond.INTERRUPT, j=33),  # / 49
    33: Micro(cond=Cond.ACV, j=28),  # / 60
    28: Micro(**READ, j=28),
    30: Micro(gate_mdr=1, ld_ir=1, j=32),
    # LEA
    14: Micro(**PC_OFFSET9, **ADDER_TO_BUS, ld_reg=1, j=18),
    # LD, LDR, LDI
    2: Micro(**PC_OFFSET9, **ADDER_TO_MAR, ld_acv=1, j=35),
    6: Micro(**BASE_OFFSET6, **ADDER_TO_MAR, ld_acv=1, j=35),
    10: Micro(**PC_OFFSET9, **ADDER_TO_MAR, ld_acv=1, j=17),
    17: Micro(cond=Cond.ACV, j=24),  # / 56
    26: Micro(**MDR_TO_MAR, ld_acv=1, j=35),
    35: Micro(cond=Cond.ACV, j=25),  # / 57
    # ST, STR, STI
    3: Micro(**PC_OFFSET9, **ADDER_TO_MAR, ld_acv=1, j=23),
    7: Micro(**BASE_OFFSET6, **ADDER_TO_MAR, ld_acv=1, j=23),
    11: Micro(**PC_OFFSET9, **ADDER_TO_MAR, ld_acv=1, j=19),
    19: Micro(cond=Cond.ACV, j=29),  # / 61
    31: Micro(**MDR_TO_MAR, ld_acv=1, j=23),
    23: Micro(**SR_TO_MDR, cond=Cond.ACV, j=16),  # / 48
    # TRAP. PC is incremented again, because state 43 will push PC-1.
    15: Micro(**PSR_TO_MDR, **INCREMENT_PC, tablemux=TableMux.TRAPS, ld_vector=1, j=47),
    47: Micro(
        **TRAPVECT8_TO_BUS, tablemux=TableMux.TRAPS, ld_vector=1, **SUPERVISOR, **SWAP_IF_USER
    ),
    # An interrupt, the reserved opcode, RTI in user mode, and an access control violation
    49: Micro(**ENTER_HANDLER_3, vectormux=VectorMux.INTV, ld_priority=1, **SWAP_IF_USER),
    13: Micro(**ENTER_HANDLER_3, vectormux=VectorMux.OPCODE, **SWAP_IF_USER),
    44: Micro(**ENTER_HANDLER_3, vectormux=VectorMux.PRIVILEGE, j=45),
    **dict.fromkeys((48, 56, 57, 60, 61), Micro(**ENTER_HANDLER_3, vectormux=VectorMux.ACV, j=45)),
    # Entering a handler: push the PC, and jump through the table
    43: Micro(gate_pc_minus_1=1, ld_mdr=1, j=46),
    46: Micro(**PUSH, j=52),
    52: Micro(**WRITE, j=52),
    54: Micro(gate_vector=1, ld_mar=1, j=53),
    53: Micro(**READ, j=53),
    55: Micro(**MDR_TO_PC, j=18),
}

MICROCODE: dict[int, Microcode] = {2: SECOND_EDITION, 3: THIRD_EDITION}
