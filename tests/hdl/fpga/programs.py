"""Programs for the tests of a board."""

from lc3hw import Machine, assemble
from tests.sim.suite import assemble_program

#: Prints each key from its interrupt handler, while the main program does nothing.
ECHO = assemble(
    """
        .ORIG x0180
        .FILL HANDLER
        .END
        .ORIG x1000
HANDLER LDI R1, KBDR
WAIT    LDI R2, DSR
        BRzp WAIT
        STI R1, DDR
        RTI
KBDR    .FILL xFE02
DSR     .FILL xFE04
DDR     .FILL xFE06
        .END
        .ORIG x3000
        LD R0, ENABLE
        STI R0, KBSR
IDLE    BR IDLE
ENABLE  .FILL x4000
KBSR    .FILL xFE00
        .END
    """,
    "echo.asm",
)
POLLING_ECHO = assemble_program("AGAIN GETC\nOUT\nBR AGAIN")
HELLO = assemble_program('LEA R0, TEXT\nPUTS\nHALT\nTEXT .STRINGZ "hello"')
EVERY_BYTE = bytes(range(256))


def create_state(image, **options):
    return Machine(image, **options).state
