"""PennSim's machine: the 2nd edition with its devices, SUB, and its own privilege model."""

from typing import Any

from lc3hw.extensions import BASE_R, DR, SR1, TRAPVECT8, Device, Extension, Register, register

extension = Extension(
    "pennsim",
    requires=["multiply", "timer", "video"],
    edition=2,
    start=0x0200,
    stops_on_exception=True,
    assembles_after_end=True,
)


@extension.instruction(
    "SUB", "0001 ... ... 010", DR, SR1, register(2, 0, "SR2"), falls_through=True
)
def subtract(m: Any, dr: Any, sr1: Any, sr2: Any) -> None:
    """DR = SR1 - SR2; sets the condition codes"""
    m.set_result(dr, m.registers[sr1] - m.registers[sr2])


@extension.instruction("JMPT", "1100 ... ... ..... 1", BASE_R, falls_through=False)
def jump_to_user_mode(m: Any, base: Any) -> None:
    """go to the address in BaseR, in user mode"""
    m.user = 1
    m.pc = m.registers[base]


extension.alias("RTT", 0xC1C1, "return from a trap to the address in R7, in user mode")


@extension.instruction("TRAP", "1111", TRAPVECT8, replaces=True)
def call_system_routine(m: Any, vector: Any) -> None:
    """call the system routine numbered trapvect8, in supervisor mode"""
    m.user = 0
    m.trap(vector)


@extension.device
class MemoryProtection(Device):
    addresses = {"MPR": 0xFE12}
    #: Bit N admits user mode to xN000 to xNFFF. PennSim resets it to 0, but there a program cannot
    #: start in user mode without an operating system that sets it.
    allowed_pages = Register(16, initial=0xFFFF)

    def read(self, address: int) -> Any:
        return self.allowed_pages

    def write(self, address: int, word: Any) -> None:
        self.allowed_pages = word

    def forbids_access(self, address: Any) -> Any:
        return (self.allowed_pages >> (address >> 12) & 1) ^ 1
