"""The API that an extension is written against. See docs/extensions.md."""

lazy from lc3hw.extensions.declaration import Extension, Framebuffer
lazy from lc3hw.extensions.device import Countdown, Device, Interrupt, Register
lazy from lc3hw.extensions.operands import immediate, register
lazy from lc3hw.isa.instruction_table import (
    BASE_R,
    DR,
    OFFSET6,
    PCOFFSET9,
    PCOFFSET11,
    SR,
    SR1,
    SR2_OR_IMM5,
    TRAPVECT8,
)

__all__ = [
    "BASE_R",
    "DR",
    "OFFSET6",
    "PCOFFSET9",
    "PCOFFSET11",
    "SR",
    "SR1",
    "SR2_OR_IMM5",
    "TRAPVECT8",
    "Countdown",
    "Device",
    "Extension",
    "Framebuffer",
    "Interrupt",
    "Register",
    "immediate",
    "register",
]
