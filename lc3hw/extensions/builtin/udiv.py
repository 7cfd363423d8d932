"""complx's division trap. Despite its name it is signed, and rounds toward zero as C does."""

from lc3hw.extensions import Extension

extension = Extension("udiv")

extension.trap(
    "UDIV",
    0x80,
    """
        ADD R1, R1, #0
        BRnp DIVIDE
        ADD R0, R1, #-1         ; division by 0 gives -1 for both results
        ADD R1, R1, #-1
        RET

DIVIDE  ST R0, DIVIDEND
        ST R1, DIVISOR
        ST R2, SAVED_R2
        ST R3, SAVED_R3
        ST R4, SAVED_R4
        ADD R2, R1, #0          ; R2 = -|divisor|
        BRn ABSOLUTE
        NOT R2, R2
        ADD R2, R2, #1
ABSOLUTE
        ADD R0, R0, #0          ; R0 = |dividend|, unsigned
        BRzp START
        NOT R0, R0
        ADD R0, R0, #1
START   AND R1, R1, #0
        ADD R3, R1, #-16

; Restoring division: shift R1:R0 left, and subtract the divisor from R1 if it fits.
SHIFT   ADD R1, R1, R1
        ADD R0, R0, #0
        BRzp COMPARE
        ADD R1, R1, #1
COMPARE ADD R0, R0, R0
        ADD R4, R1, R2
        BRn NEXT
        ADD R1, R4, #0
        ADD R0, R0, #1
NEXT    ADD R3, R3, #1
        BRn SHIFT

        LD R2, DIVIDEND         ; a negative dividend negates both results
        BRzp SIGN
        NOT R0, R0
        ADD R0, R0, #1
        NOT R1, R1
        ADD R1, R1, #1
SIGN    LD R2, DIVISOR          ; a negative divisor negates the quotient
        BRp RESTORE
        NOT R0, R0
        ADD R0, R0, #1
RESTORE LD R2, SAVED_R2
        LD R3, SAVED_R3
        LD R4, SAVED_R4
        RET

DIVIDEND .BLKW 1
DIVISOR  .BLKW 1
SAVED_R2 .BLKW 1
SAVED_R3 .BLKW 1
SAVED_R4 .BLKW 1
""",
    "R0 = R0 / R1, and R1 = the remainder; both are signed",
)
