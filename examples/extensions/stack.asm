; Run with --extension stack.py. It leaves 42 in R2.
        .ORIG x3000
        LD    R6, BASE
        LD    R1, VALUE
        PUSH  R1
        POP   R2
        HALT
BASE    .FILL x4000
VALUE   .FILL #42
        .END
