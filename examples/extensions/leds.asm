; Run with --extension leds.py. It leaves 42 in R2.
        .ORIG x3000
        LD    R1, VALUE
        STI   R1, LEDR
        LDI   R2, LEDR
        HALT
VALUE   .FILL x012A
LEDR    .FILL xFE20
        .END
