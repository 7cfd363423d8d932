"""PUSH and POP on the stack that R6 points to, in microcode."""

from lc3hw.extensions import DR, SR, Extension

extension = Extension("stack")


@extension.instruction("PUSH", "1101 ... ... 0", SR)
def push_register(m, sr):
    """R6 = R6 - 1, then memory[R6] = SR"""
    m.registers[6] -= 1
    m.store(m.registers[6], m.registers[sr])


@extension.instruction("POP", "1101 ... ... 1", DR)
def pop_register(m, dr):
    """R6 = R6 + 1, then DR = memory[R6 - 1]; sets the condition codes"""
    address = m.registers[6]
    m.registers[6] = address + 1
    m.set_result(dr, m.load(address))


@extension.hardware
def build_hardware(hw):
    update_sp = "SR1MUX=SP GateSP DRMUX=SP LD.REG"
    load_mar = "LD.MAR LD.ACV" if hw.edition == 3 else "LD.MAR"
    hw.add_condition("IR[5]", hw.ir[5], bit=2)
    hw.add_state(13, "COND=IR[5]", j=58)  # or 62
    hw.add_state(58, f"{update_sp} SPMUX=SP-1 {load_mar}", j=23)  # continues as ST
    hw.add_state(62, f"SR1MUX=SP ALUK=PASSA GateALU {load_mar}", j=63)
    hw.add_state(63, f"{update_sp} SPMUX=SP+1", j=35 if hw.edition == 3 else 25)  # continues as LD
