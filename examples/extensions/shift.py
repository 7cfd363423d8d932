"""SHL and SHR, with a shifter added to the datapath."""

from lc3hw.extensions import DR, SR1, Extension, immediate

extension = Extension("shift")
AMOUNT = immediate(3, 0, signed=False)


@extension.instruction("SHL", "1101 ... ... 0", DR, SR1, AMOUNT)
def shift_left(m, dr, sr1, amount):
    """DR = SR1 << amount; sets the condition codes"""
    m.set_result(dr, m.registers[sr1] << amount)


@extension.instruction("SHR", "1101 ... ... 1", DR, SR1, AMOUNT)
def shift_right(m, dr, sr1, amount):
    """DR = SR1 >> amount, with zeros shifted in; sets the condition codes"""
    m.set_result(dr, m.registers[sr1] >> amount)


@extension.hardware
def build_hardware(hw):
    from amaranth import Mux

    is_right = hw.add_signal("SHFK", choices=["LEFT", "RIGHT"])
    amount = hw.ir[:4]
    hw.add_gate("GateSHF", Mux(is_right, hw.sr1_out >> amount, hw.sr1_out << amount))
    hw.add_condition("IR[5]", hw.ir[5], bit=2)
    hw.add_state(13, "COND=IR[5]", j=58)  # or 62
    hw.add_state(58, "SR1MUX=IR[8:6] SHFK=LEFT GateSHF LD.REG LD.CC", j=18)
    hw.add_state(62, "SR1MUX=IR[8:6] SHFK=RIGHT GateSHF LD.REG LD.CC", j=18)
