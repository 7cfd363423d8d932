        .ORIG x4000
TABLE   .BLKW 3
        .END
