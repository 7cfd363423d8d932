; Reads two digits, and stores their product.
        .ORIG x3000
        GETC
        OUT
        AND R1, R0, xF
        GETC
        OUT
        AND R0, R0, xF
        JSR MULT
        ST R2, PRODUCT
        HALT
PRODUCT .BLKW 1

; R2 = R0 * R1, for R1 of 0 or more.
MULT    ST R1, SAVE_R1
        AND R2, R2, #0
        ADD R1, R1, #0
        BRz DONE
AGAIN   ADD R2, R2, R0
        ADD R1, R1, #-1
        BRp AGAIN
DONE    LD R1, SAVE_R1
        RET
SAVE_R1 .BLKW 1
        .END
