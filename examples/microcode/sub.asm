; Subtracts with opcode 1101, which sub.csv gives that meaning:
;   lc3hw sim sub.asm --microcode sub.csv --show R2 --show R3
; With --extension sub.py, --check checks the rows, and a source can use the mnemonic SUB.
; The destination must not be the register that is subtracted, which the first state would spoil.
        .ORIG x3000
        LD    R0, FIRST
        LD    R1, SECOND
        .FILL xD401             ; SUB R2, R0, R1    1101 010 000 0 00 001
        .FILL xD6A5             ; SUB R3, R2, #5    1101 011 010 1 00101
        HALT
FIRST   .FILL #50
SECOND  .FILL #8
        .END
