"""MUL, as PennSim and complx have it: opcode 1101, in the two forms of ADD."""

from typing import Any

from lc3hw.extensions import DR, SR1, SR2_OR_IMM5, Extension

extension = Extension("multiply")


@extension.instruction("MUL", "1101", DR, SR1, SR2_OR_IMM5, falls_through=True)
def multiply(m: Any, dr: Any, sr1: Any, operand: Any) -> None:
    """DR = the low 16 bits of SR1 * SR2, or of SR1 * imm5; sets the condition codes"""
    m.set_result(dr, m.registers[sr1] * operand)


@extension.hardware
def build_hardware(hw: Any) -> None:
    hw.add_choice("ALUK", "MUL", hw.sr1_out * hw.sr2mux_out)
    hw.add_state(13, "SR1MUX=IR[8:6] ALUK=MUL GateALU LD.REG LD.CC", j=18)
