import pickle
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from lc3hw import Error, assemble
from lc3hw.toolchain.assembler.assembly import analyze_source
from lc3hw.toolchain.assembler.numbers import parse_number
from lc3hw.toolchain.assembler.parser import MAX_LINE_COUNT, MAX_LINE_LENGTH, MAX_SOURCE_SIZE
from lc3hw.toolchain.objects.image import DATA, INSTRUCTION, RESERVED
from tests.toolchain.samples import HI, check_image, check_source, get_words

CASES = tomllib.loads(Path(__file__).with_name("dialects.toml").read_text("utf-8"))["case"]
#: The cases are fragments, so these warnings are left to test_lints.py.
WHOLE_PROGRAM_WARNINGS = ("the program begins with data", "the code runs past the end of its block")


def parse_blocks(text):
    blocks = [] if text.startswith("@") else [(0x3000, [])]
    for item in text.split():
        if item.startswith("@"):
            blocks.append((int(item[1:], 16), []))
        else:
            word, _, count = item.partition("*")
            blocks[-1][1].extend([int(word, 16)] * int(count or 1))
    return blocks


@pytest.mark.parametrize("case", CASES, ids=lambda case: ascii(next(iter(case.values()))[:40]))
def test_dialect(case):
    source = case["source"] if "source" in case else f".ORIG x3000\n{case['body']}\n.END\n"
    if "error" in case:
        with pytest.raises(Error) as caught:
            assemble(source)
        (diagnostic,) = caught.value.diagnostics
        assert diagnostic.span.line + ("source" in case) == case["error"]
        report = diagnostic.report()
    else:
        image = assemble(source)
        assert get_words(image) == parse_blocks(case["words"])
        warnings = [w for w in image.warnings if w.message not in WHOLE_PROGRAM_WARNINGS]
        assert len(warnings) == case.get("warns", 0)
        report = "".join(warning.report() for warning in warnings)
        check_image(image)
    assert case.get("expected_text", "").lower() in report.lower()
    check_source(source)


def test_image_has_kinds_symbols_and_lines():
    image = assemble(HI, "hi.asm")
    assert list(image.blocks[0].kinds) == [INSTRUCTION] * 3 + [DATA] * 3 + [RESERVED] * 2 + [DATA]
    assert list(image.symbols.items())[:2] == [("GO", 0x3000), ("Msg", 0x3003)]
    assert image.lines[0x3004] == ("hi.asm", 5, 'Msg .STRINGZ "Hi"')
    assert list(image.lines) == list(range(0x3000, 0x3009))


def test_errors_are_reported_in_source_order():
    with pytest.raises(Error) as caught:
        assemble(".ORIG x3000\nBR NONE\n\tADD R1, R1, #20\nNOT R1\n.END", "sum.asm")
    first, second, third = pickle.loads(pickle.dumps(caught.value)).report().split("\n\n")
    assert "sum.asm:2:4" in first and "sum.asm:4:7" in third
    assert second.splitlines() == [
        "error: immediate `#20` does not fit in 5 bits",
        " --> sum.asm:3:14",
        "3 |     ADD R1, R1, #20",
        "  |                 ^^^ must be from -16 to 15",
        "  = help: add in two steps, or load the value with `LD`",
    ]
    assert "\x1b[1;31merror" in caught.value.report(colour=True)


@pytest.mark.parametrize("word, expected_text", [("RTT", "PennSim"), ("HLAT", "`HALT`?")])
def test_a_repeated_wrong_mnemonic_is_not_a_duplicate_label(word, expected_text):
    diagnostics = analyze_source(f".ORIG x3000\n{word}\n{word}").diagnostics
    assert [expected_text in diagnostic.help for diagnostic in diagnostics] == [True, True]


def test_a_label_with_only_a_common_prefix_is_not_suggested():
    (diagnostic,) = analyze_source(".ORIG x3000\nMULTFAIL JSR MULTIPLY").diagnostics
    assert not diagnostic.help


def test_carets_allow_for_wide_characters_and_escapes_stay_text():
    (diagnostic,) = analyze_source(".ORIG x3000\n循环 BR NONE ; \x1b[2J").diagnostics
    assert diagnostic.report().splitlines()[2:4] == [
        "2 | 循环 BR NONE ; \\x1b[2J",
        "  |         ^^^^",
    ]


@pytest.mark.parametrize(
    "piece, count, expected_text",
    [
        (" ", MAX_SOURCE_SIZE, "too large"),
        ("\n", MAX_LINE_COUNT, "too large"),
        ("A", MAX_LINE_LENGTH, "too long"),
    ],
)
def test_limits(piece, count, expected_text):
    with pytest.raises(Error, match=expected_text):
        assemble(piece * (count + 1))


@pytest.mark.parametrize("line, kind", [("NOT R0\n", "errors"), ("TRAP 25\n", "warnings")])
def test_reports_are_limited(line, kind):
    diagnostics = analyze_source(".ORIG x3000\n" + line * 500).diagnostics
    assert len(diagnostics) == 101
    assert diagnostics[-1].message.startswith(f"more than 100 {kind}")


def test_a_long_line_is_truncated():
    (diagnostic,) = analyze_source(".ORIG x3000\n" + " " * 5000 + "BR " + "Q" * 5000).diagnostics
    assert len(diagnostic.report()) < 600


def test_numbers():
    expected = {"x3000": 0x3000, "#-1": -1, "010": 10, "0X1f": 31, "b101": 5, "-x1": -1, "x-1": -1}
    assert {text: parse_number(text) for text in expected} == expected
    for text in ["", "x", "#", "--1", "-x-1", "1_0", " 1", "٣", "b2", "1.5", "9" * 5000]:
        assert parse_number(text) is None


def test_a_valid_program_imports_no_message_module():
    code = f"import lc3hw, sys; lc3hw.assemble({HI!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "lc3hw.toolchain.assembler.parser" in loaded
    assert not {
        "lc3hw.toolchain.assembler.messages",
        "lc3hw.toolchain.objects.formats",
        "difflib",
    } & set(loaded)
