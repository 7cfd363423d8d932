"""A generated program of some 20,000 instructions in 400 routines, with no one hot loop."""

from random import Random

ROUTINES = 400
STATEMENTS = 32  #: in each routine; about 50 instructions


def create_statement(random):
    """Works on R0 to R3. R5 points at data."""
    a, b, c = (f"R{random.randrange(4)}" for _ in range(3))
    offset, small = random.randrange(-32, 32), random.randrange(-16, 16)
    return random.choice(
        [
            f"ADD {a}, {b}, {c}",
            f"ADD {a}, {a}, {b}",
            f"ADD {a}, {b}, #{small}",
            f"NOT {a}, {a}",
            f"AND R4, {b}, {c}\nADD {a}, {a}, R4",
            f"LDR R4, R5, #{offset}\nADD {a}, {a}, R4",
            f"STR {a}, R5, #{offset}",
            f"AND R4, {a}, #15\nBRnp #1\nADD {b}, {b}, #{small}",
        ]
    )


def read_source(rounds=55, seed=1):
    random = Random(seed)
    order = random.sample(range(ROUTINES), ROUTINES)
    main = f""".ORIG x3000
              LD R5, DATA
        ROUND LD R4, COUNT
              ST R4, LEFT
        PASS  LEA R6, TABLE
        CALL  LDR R4, R6, #0
              BRz PASSED
              JSRR R4
              ADD R6, R6, #1
              BR CALL
        PASSED LD R4, LEFT
              ADD R4, R4, #-1
              ST R4, LEFT
              BRp PASS
              AND R4, R0, #15
              LD R0, LETTER
              ADD R0, R0, R4
              OUT
              LD R4, ROUNDS
              ADD R4, R4, #-1
              ST R4, ROUNDS
              BRp ROUND
              HALT
        ROUNDS .FILL #{rounds}
        COUNT .FILL #1000
        LEFT  .FILL #0
        LETTER .FILL x41
        DATA  .FILL xE000
        TABLE"""
    lines = [main, *(f".FILL F_{number}" for number in order), ".FILL #0"]
    for number in range(ROUTINES):
        lines += [f"F_{number}", *(create_statement(random) for _ in range(STATEMENTS)), "RET"]
    return "\n".join([*lines, ".END"])
