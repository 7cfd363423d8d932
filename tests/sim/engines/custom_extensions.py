"""Extensions that use the parts of the hardware API which the examples do not."""

from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lc3hw.extensions import (
    BASE_R,
    DR,
    SR1,
    Countdown,
    Device,
    Extension,
    Interrupt,
    Register,
    register,
)

SR2 = register(2, 0)
muxes = Extension("muxes")


@muxes.instruction("XCHG", "1101 ... ... 00", DR, SR1)
def exchange_registers(m, dr, sr1):
    first, second = m.registers[dr], m.registers[sr1]
    m.registers[dr] = second
    m.registers[sr1] = first


@muxes.instruction("LEAX", "1101 ... ... 01", DR, BASE_R, SR2)
def add_index(m, dr, base, index):
    m.registers[dr] = m.registers[base] + m.registers[index]


@muxes.instruction("SKIP", "1101 ... ... 10", DR, SR1, SR2)
def rotate_and_skip(m, dr, sr1, sr2):
    """DR = SR2 rotated left by 3 bits; skips the next word"""
    m.set_result(dr, m.registers[sr2] << 3 | m.registers[sr2] >> 13)
    m.pc += 1


@muxes.instruction("LEAN", "1101 ... ... 11", DR)
def load_next_address(m, dr):
    m.registers[dr] = m.pc + 1


class Rotator(wiring.Component):
    value: In(16)
    amount: In(3)
    result: Out(16)

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.result.eq(self.value.replicate(2) << self.amount >> 16)
        return m


@muxes.hardware
def build_muxes(hw):
    hw.m.submodules.rotator = rotator = Rotator()
    hw.m.d.comb += [rotator.value.eq(hw.sr1_out), rotator.amount.eq(hw.add_signal("AMOUNT", 3))]
    hw.add_gate("GateROT", rotator.result)
    hw.add_choice("SPMUX", "TEMP", hw.add_register("TEMP"))
    hw.add_choice("DRMUX", "IR[8:6]", hw.ir[6:9])
    hw.add_choice("SR1MUX", "IR[2:0]", hw.ir[:3])
    hw.add_choice("ADDR1MUX", "PC+1", hw.pc + 1)
    hw.add_choice("ADDR2MUX", "SR2", hw.sr2_out)
    hw.add_choice("MARMUX", "SR1", hw.sr1_out)
    hw.add_choice("PCMUX", "NEXT", hw.pc + 1)
    hw.add_choice("ALUK", "ONES", -1)
    hw.add_condition("IR[5]", hw.ir[5], bit=2)
    hw.add_condition("IR[4]", hw.ir[4], bit=0)
    # RTI's states make up for the few spare ones, so RTI itself is an illegal opcode here.
    to_dr = "GateMARMUX LD.REG"
    hw.add_state(13, "COND=IR[5] ALUK=PASSA GateALU LD.TEMP", j=34)
    rows = {
        34: ("COND=IR[4]", 58),
        38: ("COND=IR[4]", 62),
        58: (f"SR1MUX=IR[8:6] MARMUX=SR1 {to_dr}", 39),
        39: ("SPMUX=TEMP GateSP DRMUX=IR[8:6] LD.REG", 18),
        59: (f"SR1MUX=IR[8:6] ADDR1MUX=BaseR ADDR2MUX=SR2 MARMUX=ADDER {to_dr}", 18),
        62: ("SR1MUX=IR[2:0] AMOUNT=3 GateROT LD.REG LD.CC PCMUX=NEXT LD.PC", 18),
        63: (f"ADDR1MUX=PC+1 MARMUX=ADDER {to_dr}", 18),
    }
    for state, (signals, j) in rows.items():
        hw.add_state(state, signals, j=j, replaces=True)
    hw.add_choice("VectorMUX", "ILLEGAL", 0x01)
    table = "TableMUX=x01" if hw.edition == 3 else ""
    signals = f"GatePSR LD.MDR LD.Priv LD.Vector {table} VectorMUX=ILLEGAL COND=PSR[15]"
    hw.add_state(8, signals, j=37, replaces=True)


@muxes.instruction("RTI", "1000", replaces=True)
def refuse_return(m):
    m.raise_illegal_opcode()


def create_alarm(name, address, priority):
    """Return a device that interrupts a stored number of instructions later, until it is read."""
    extension = Extension(name)

    class Alarm(Device):
        addresses = {"ALARM": address}
        interrupt = Interrupt(priority, 0x90 + priority)

        def is_requesting(self):
            return self.is_armed & self.countdown.is_expired

        def read(self, address):
            was_requesting = self.is_requesting()
            self.is_armed = 0
            return was_requesting

        def write(self, address, word):
            self.is_armed = 1
            self.countdown.start(word & 0x1F)

    fields = {"is_armed": Register(1), "countdown": Countdown()}
    declaration = extension.device(type(name.title(), (Alarm,), fields))

    @extension.hardware
    def build_alarm(hw):
        alarm = hw.add_device(declaration)
        m = alarm.m
        m.d.comb += alarm.request.eq(alarm.is_armed & alarm.countdown.is_expired)
        m.d.comb += alarm.read_data.eq(alarm.request)
        with m.If(alarm.is_read("ALARM")):
            m.d.sync += alarm.is_armed.eq(0)
        with m.If(alarm.is_written("ALARM")):
            m.d.sync += alarm.is_armed.eq(1)
            m.d.comb += alarm.countdown.start(alarm.write_data[:5])

    return extension


#: One has a priority below the keyboard's, and two above it. Two are below xFE00.
ALARMS = (create_alarm("low", 0x5001, 2), create_alarm("high", 0xFE01, 7))
ALARMS += (create_alarm("middle", 0x5002, 5),)

window = Extension("window")


@window.device
class Window(Device):
    """Each address reads as its XOR with the last word stored at any of them."""

    addresses = {"WINDOW": range(0x5008, 0x5018)}
    key = Register(16, initial=0x1234)

    def read(self, address):
        return address ^ self.key

    def write(self, address, word):
        self.key = word


@window.hardware
def build_window(hw):
    device = hw.add_device(Window)
    device.m.d.comb += device.read_data.eq(device.address ^ device.key)
    device.m.d.sync += device.key.eq(
        Mux(device.is_written("WINDOW"), device.write_data, device.key)
    )
