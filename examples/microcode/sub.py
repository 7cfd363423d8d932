"""The mnemonic and semantics of SUB, against which `--check` checks the rows of sub.csv."""

from lc3hw.extensions import DR, SR1, SR2_OR_IMM5, Extension

extension = Extension("sub")


@extension.instruction("SUB", "1101", DR, SR1, SR2_OR_IMM5)
def subtract_operand(m, dr, sr1, operand):
    """DR = SR1 - SR2, or SR1 - imm5; sets the condition codes"""
    m.set_result(dr, m.registers[sr1] - operand)
