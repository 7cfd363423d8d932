        .ORIG x3000
        LDI R0, POINTER
        HALT
POINTER .FILL VALUE
        .END
        .ORIG x4000
VALUE   .FILL #42
        .END
