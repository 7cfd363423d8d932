; Catch nine falling balls. `a` and `d` move the paddle, and `q` quits.
; A pixel is the word at xC000 + row * x80 + column. Each timer tick is one frame.
;@extension video
;@extension timer
;@extension random

                    .ORIG x3000
                    LD R0, FRAME_TIME
                    STI R0, TMI
                    LD R4, PADDLE_START     ; R4 = the paddle's column
                    AND R6, R6, #0          ; R6 = the score

SERVE               LDI R0, RNG
                    LD R1, LANE_MASK
                    AND R0, R0, R1
                    ST R0, LANE
                    LD R5, BALL_START       ; R5 = the address of the ball's first pixel
                    ADD R5, R5, R0

FRAME               LD R0, YELLOW
                    JSR DRAW_BALL
                    LD R0, GREEN
                    JSR DRAW_PADDLE
WAIT                LDI R0, TMR
                    BRzp WAIT
                    AND R0, R0, #0          ; erase both
                    JSR DRAW_BALL
                    JSR DRAW_PADDLE

                    LDI R0, KBSR
                    BRzp FALL
                    LDI R0, KBDR
                    LD R1, MINUS_A
                    ADD R0, R0, R1
                    BRz LEFT
                    ADD R0, R0, #-3         ; d
                    BRz RIGHT
                    ADD R0, R0, #-13        ; q
                    BRz FINISH
                    BR FALL
RIGHT               ADD R4, R4, #15
                    ADD R4, R4, #1
                    BR WRAP
LEFT                ADD R4, R4, #-16
WRAP                LD R1, LANE_MASK        ; past one edge, the paddle enters at the other
                    AND R4, R4, R1

FALL                LD R0, FALL_STEP
                    ADD R5, R5, R0
                    LD R0, MINUS_PADDLE_ROW
                    ADD R0, R5, R0
                    BRn FRAME

                    LD R0, LANE             ; the ball has reached the paddle's row
                    NOT R0, R0
                    ADD R0, R0, #1
                    ADD R0, R0, R4
                    BRnp NEXT_BALL
                    ADD R6, R6, #1
NEXT_BALL
                    LD R0, BALL_COUNT
                    ADD R0, R0, #-1
                    ST R0, BALL_COUNT
                    BRp SERVE

FINISH              LEA R0, SCORE_TEXT
                    PUTS
                    LD R0, DIGIT_ZERO
                    ADD R0, R0, R6
                    OUT
                    LD R0, NEWLINE
                    OUT
                    HALT

; Each of these fills a rectangle, 4 pixels high, with the colour R0. They change R1 to R3.
DRAW_BALL
                    ADD R1, R5, #0
                    AND R2, R2, #0
                    ADD R2, R2, #4
                    BR FILL_COLUMN
DRAW_PADDLE
                    LD R1, PADDLE_ROW
                    ADD R1, R1, R4
                    LD R2, PADDLE_WIDTH
FILL_COLUMN                                 ; R1 = the address of its top, R2 = the count of columns
                    LD R3, ROW_STEP
                    STR R0, R1, #0
                    ADD R1, R1, R3
                    STR R0, R1, #0
                    ADD R1, R1, R3
                    STR R0, R1, #0
                    ADD R1, R1, R3
                    STR R0, R1, #0
                    LD R3, COLUMN_STEP
                    ADD R1, R1, R3
                    ADD R2, R2, #-1
                    BRp FILL_COLUMN
                    RET

KBSR                .FILL xFE00
KBDR                .FILL xFE02
TMR                 .FILL xFE08
TMI                 .FILL xFE0A
RNG                 .FILL xFEED

FRAME_TIME          .FILL #40               ; milliseconds
YELLOW              .FILL x7FE0
GREEN               .FILL x03E0
LANE_MASK           .FILL x0070             ; 8 lanes of 16 pixels
PADDLE_WIDTH        .FILL #16
PADDLE_START        .FILL #48
PADDLE_ROW          .FILL xFC00             ; row 120
MINUS_PADDLE_ROW    .FILL x0400
BALL_START          .FILL xC006
ROW_STEP            .FILL x0080
COLUMN_STEP         .FILL #-383             ; up 3 rows, and right 1 column
FALL_STEP           .FILL x0200             ; 4 rows
MINUS_A             .FILL #-97
DIGIT_ZERO          .FILL x0030
NEWLINE             .FILL x000A
SCORE_TEXT          .STRINGZ "Score: "

BALL_COUNT          .FILL #9
LANE                .BLKW 1
                    .END
