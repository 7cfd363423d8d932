; Run with --extension shift.py. It leaves 42 in R2.
        .ORIG x3000
        LD    R1, VALUE
        SHL   R2, R1, #4
        SHR   R2, R2, #3
        HALT
VALUE   .FILL #21
        .END
