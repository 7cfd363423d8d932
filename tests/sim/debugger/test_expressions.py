import pytest

from lc3hw import Error, Machine
from lc3hw.sim.debugger.evaluator import Evaluator
from tests.sim.suite import assemble_program

MACHINE = Machine(assemble_program("HALT\nCOUNT .FILL 3\nN .FILL x3001\nZ .FILL -2"))
MACHINE["R1"], MACHINE["R2"], MACHINE["R6"] = -1, 0x3001, 0x9000
EVALUATOR = Evaluator(MACHINE)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("r1", 0xFFFF),
        ("$pc + #-1", 0x2FFF),
        ("x10-b11+0x1", 14),
        ("count + 1", 0x3002),
        ("[COUNT]", 3),
        ("M[[N]] + *R2", 6),
        ("~R1 + -(2 - 3)", 1),
        ("R2 & xF", 1),
        ("'a'", 97),
        ("R1 < 0", 1),
        ("R1 == -1 && R2 != 0", 1),
        ("R0 or !R1", 0),
        ("R6 > x3000", 1),
        ("R6 > 3000", 0),
        ("COUNT == 3", 1),
        ("0 > Z", 1),
        ("R2 == COUNT", 1),
        ("CC == Z", 1),
        ("N", 0x3002),
        ("R1 <= -1 && R1 >= -1", 1),
        ("R1 && R0", 0),
        ("R0 || R1", 1),
        ("R1 < COUNT", 0),
        ("COUNT + 1 == x3001", 1),
    ],
)
def test_value(text, word):
    assert EVALUATOR.evaluate(text) == word


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("R1 +", "ends too soon"),
        ("[R1", "lacks a `]`"),
        ("R1 R2", "unexpected `R2`"),
        ("R8", "neither a number nor a label"),
        ("70000", "does not fit"),
        ("(" * 5000, "up to 100 parts"),
    ],
)
def test_invalid_expression(text, expected_message):
    with pytest.raises(Error, match=expected_message):
        EVALUATOR.evaluate(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$r2", [("R2", 0x3001)]),
        ("COUNT", [(0x3001, 3)]),
        ("R2:2", [(0x3001, 3), (0x3002, 0x3001)]),
        ("N - COUNT", [("N - COUNT", 1)]),
        ("':'", [("':'", 0x3A)]),
    ],
)
def test_inspect_expression(text, expected):
    assert EVALUATOR.inspect_expression(text) == expected


def test_range_ends_with_memory():
    assert EVALUATOR.resolve_range("xFFFE 9") == range(0xFFFE, 0x10000)
    with pytest.raises(Error, match="`COUNT:0` must be 1 or more"):
        EVALUATOR.resolve_range("COUNT:0")
