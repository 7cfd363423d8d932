"""Other assemblers' mnemonics, and programs that execute words which are not their code."""

import re
from itertools import product

import pytest

from lc3hw import Machine, assemble
from lc3hw.toolchain.assembler.assembly import analyze_source
from lc3hw.toolchain.system import assemble_operating_system

MNEMONICS = {"UDIV": "complx", "putn": "lace", "reg": "lace", "Rets": "lace", "RTT": "PennSim"}


def get_diagnostics(body, origin="x3000"):
    """`body` has `|` between its lines."""
    return analyze_source(f".ORIG {origin}\n{body}\n.END".replace("|", "\n")).diagnostics


@pytest.mark.parametrize("mnemonic", MNEMONICS)
@pytest.mark.parametrize(
    "body, error_count",
    [
        ("{}|HALT", 1),
        ("ADD R0, R0, #1|{}|HALT", 1),
        ("JSR F|{} ; note|HALT|F RET", 1),
        ("JSR F|HALT|F|{}|RET", 1),
        ("L {}|BR L", 1),
        ("L: {}|BR L", 1),
        ("OUT|{0}|{0}|HALT", 2),
    ],
)
def test_a_foreign_mnemonic_is_an_error(mnemonic, body, error_count):
    diagnostics = get_diagnostics(body.format(mnemonic))
    expected = ("error", f"`{mnemonic}` is not an LC-3 instruction")
    assert [(d.severity, d.message) for d in diagnostics] == [expected] * error_count
    assert MNEMONICS[mnemonic] in diagnostics[0].help


def test_a_foreign_mnemonic_is_not_hidden_by_a_label_in_another_case():
    (diagnostic,) = get_diagnostics("LD R0, REG|reg|HALT|REG .FILL 1")
    assert diagnostic.message == "`reg` is not an LC-3 instruction"


@pytest.mark.parametrize("mnemonic", MNEMONICS)
@pytest.mark.parametrize(
    "body", ["JSR {0}|HALT|{0}|RET", "OUT|{0}|BR {1}", "OUT|{0}:|HALT", "HALT|{0} .FILL 1"]
)
def test_a_real_label_may_have_a_foreign_name(mnemonic, body):
    assert get_diagnostics(body.format(mnemonic, mnemonic.swapcase())) == []


@pytest.mark.parametrize("body", ["HALT|REG|.BLKW 8", "UDIV|RET", "HALT|UDIV|RET"])
def test_a_label_that_another_file_may_use_is_only_a_warning(body):
    (diagnostic,) = get_diagnostics(body)
    assert (diagnostic.severity, "read as a label" in diagnostic.message) == ("warning", True)


@pytest.mark.parametrize(
    "line, expected_help",
    [
        ("PUSH R3", "`ADD R6, R6, #-1`, then `STR R3, R6, #0`"),
        ("L pop r7", "`LDR R7, R6, #0`, then `ADD R6, R6, #1`"),
        ("INC R2", "`ADD R2, R2, #1`"),
        ("L: DEC R4", "`ADD R4, R4, #-1`"),
        ("INC COUNT", "`ADD DR, DR, #1`"),
        ("MOV R1, R5", "`ADD R1, R5, #0`"),
        ("MOV R1, x41", "`LD R1, VALUE`, then `VALUE .FILL x41` among the data"),
        ("CALL PRINT", "`JSR PRINT`"),
        ("CALL R2", "`JSRR R2`"),
        ("BNE AGAIN", "`BRnp AGAIN`"),
        (".break", "lace"),
    ],
)
def test_help_names_the_operands_that_were_written(line, expected_help):
    (diagnostic,) = get_diagnostics(line)
    assert expected_help in diagnostic.help


REGISTER_VALUES = {"R1": 100, "R2": 30, "R3": 7}


@pytest.mark.parametrize(
    "line, expected",
    [
        *(
            (f"SUB R1, {a}, {b}", REGISTER_VALUES[a] - REGISTER_VALUES[b])
            for a, b in product(REGISTER_VALUES, repeat=2)
        ),
        *{"SUB R1, R2, #16": 14, "SUB R1, R3": 93, "NEG R1": -100, "NEG R1, R2": -30}.items(),
        *{"MOV R1, #-9": -9, "MOV R1, #0": 0, "CLR R1": 0}.items(),
    ],
)
def test_the_suggested_code_computes_the_result(line, expected):
    (diagnostic,) = get_diagnostics(line)
    code = "\n".join(re.findall("`(.*?)`", diagnostic.help.split("without it")[-1]))
    machine = Machine(assemble(f".ORIG x3000\n{code}\nHALT"))
    for name, value in REGISTER_VALUES.items():
        machine[name] = value
    registers = machine.run(limit=1000).registers
    assert {name: registers[name] for name in REGISTER_VALUES} == REGISTER_VALUES | {
        "R1": expected & 0xFFFF
    }


@pytest.mark.parametrize(
    "body, origin, expected_message, line_number",
    [
        ("N .FILL #3|LD R0, N|HALT", "x3000", "begins with data", 2),
        ('.BLKW 0|.STRINGZ "a"|HALT', "x3000", "begins with data", 3),
        (".BLKW 2|HALT", "x4000", "begins with data", 2),
        ("RTI|.ORIG x3000|.FILL 7|L BR L", "x1000", "begins with data", 4),
        ("ADD R0, R0, #1", "x3000", "past the end", 2),
        ("GETC|OUT", "x3000", "past the end", 3),
        ("L ADD R0, R0, #-1|BRp L", "x3000", "past the end", 3),
        ("JSR F|HALT|F NOT R0, R0", "x3000", "past the end", 4),
        ("L BRz DONE|BR L|DONE", "x3000", "past the end", 2),
    ],
)
def test_flow_warnings(body, origin, expected_message, line_number):
    (diagnostic,) = get_diagnostics(body, origin)
    assert (diagnostic.severity, diagnostic.span.line + 1) == ("warning", line_number)
    assert expected_message in diagnostic.message


@pytest.mark.parametrize(
    "body, origin",
    [
        (".FILL 1|.FILL 2", "x3000"),
        (".FILL x5020|HALT", "x3000"),  # an instruction encoded by hand
        ("SAVE .BLKW 1|F RET", "x4000"),
        ("HALT|.ORIG x4000|N .FILL 1|HALT", "x3000"),
        ("L BRn L|BRzp L", "x3000"),
        ("HALT|NOP", "x3000"),
        ("BR MAIN|F HALT|MAIN JSR F", "x3000"),
        ("OUT|.ORIG x3001|HALT", "x3000"),
        ("LEA R0, HEAP|HALT|HEAP", "x3000"),
    ],
)
def test_no_flow_warning_where_it_is_not_certain(body, origin):
    assert get_diagnostics(body, origin) == []


@pytest.mark.parametrize("edition", [2, 3])
def test_the_operating_system_has_no_warnings(edition):
    assert [w for image in assemble_operating_system(edition) for w in image.warnings] == []
