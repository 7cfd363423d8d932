        .ORIG x3000
START   LEA R0, TEXT
        PUTS
        HALT
Buffer  .BLKW 2
TEXT    .STRINGZ "Hi"
LAST    .FILL xBEEF
        .END
