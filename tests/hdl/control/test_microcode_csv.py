import csv
import io
import re
from dataclasses import replace
from random import Random

import pytest

from lc3hw.errors import Error
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.microcode_csv import MAX_BYTES, format_microcode_csv, read_microcode_csv
from lc3hw.hdl.control.word import Micro, get_control_fields


@pytest.fixture
def read_csv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read_csv(text, edition=3):
        (tmp_path / "my.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_microcode_csv("my.csv", edition)

    return read_csv


def export_rows(edition=3, **options):
    return list(
        csv.reader(io.StringIO(format_microcode_csv(MICROCODE[edition], edition, **options)))
    )


def format_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def map_cells(rows, change):
    return format_csv([rows[0], *([change(cell) for cell in row] for row in rows[1:])])


def replace_zeros(rows, text):
    return format_csv([[row[0], *(c if c.strip("0") else text for c in row[1:])] for row in rows])


def edit_cell(state, signal, text, edition=3):
    rows = export_rows(edition)
    next(row for row in rows if row[0] == str(state))[rows[0].index(signal)] = text
    return format_csv(rows)


def split_bits(rows, heading="{}{}"):
    """Give each bit of a wide signal its own column, the most significant first."""
    widths = {field.name: field.width for field in get_control_fields(3)}
    columns = []
    for name, *cells in zip(*rows, strict=True):
        width = widths.get(name, 1)
        for index in range(width):
            bit_name = heading.format(name, width - 1 - index)
            columns.append([bit_name, *(c[index] for c in cells)] if width > 1 else [name, *cells])
    return [list(row) for row in zip(*columns, strict=True)]


EQUIVALENT_FORMATS = {
    "as written": format_csv,
    "BOM and CRLF": lambda rows: "\ufeff" + format_csv(rows, lineterminator="\r\n"),
    "CR": lambda rows: format_csv(rows, lineterminator="\r"),
    "semicolons": lambda rows: "sep=;\n" + format_csv(rows, delimiter=";"),
    "tabs": lambda rows: format_csv(rows, delimiter="\t"),
    "all quoted": lambda rows: format_csv(rows, delimiter=";", quoting=csv.QUOTE_ALL),
    "spaces": lambda rows: re.sub(",(?! )", " , ", format_csv(rows)),
    "columns reversed": lambda rows: format_csv(row[::-1] for row in rows),
    "rows reversed": lambda rows: format_csv([rows[0], *rows[:0:-1]]),
    "lower case": lambda rows: format_csv(rows).lower(),
    "upper case": lambda rows: format_csv(rows).upper(),
    "underscores": lambda rows: format_csv(rows).replace("LD.", "ld_"),
    "minus signs": lambda rows: format_csv(rows).replace("-1", "−1"),
    "titles": lambda rows: 'Lab 6: "state, IRD, J\n,,,,Loads,,,,Gates\n\n' + format_csv(rows),
    "Windows-1252": lambda rows: ("Contrôle\n" + format_csv(rows)).encode("cp1252"),
    "empty rows": lambda rows: format_csv(rows).replace("\n", "\n\n,,,\n"),
    "empty columns": lambda rows: format_csv(["", *row, "", ""] for row in rows),
    "header again": lambda rows: format_csv([*rows[:30], rows[0], *rows[30:]]),
    "remarks": lambda rows: format_csv([*rows[:9], ["# 13", "1", "1"], *rows[9:]]),
    "a spare state": lambda rows: format_csv([*rows, ["63"]]),
    "blanks": lambda rows: replace_zeros(rows, ""),
    "short rows": lambda rows: re.sub(",+\n", "\n", replace_zeros(rows, "")),
    "x": lambda rows: replace_zeros(rows, "x"),
    "XX": lambda rows: replace_zeros(rows, "XX"),
    "zeros lost": lambda rows: map_cells(rows, lambda c: int(c) if c.isdigit() else c),
    "floats": lambda rows: map_cells(rows, lambda c: float(c) if c.isdigit() else c),
    "apostrophes": lambda rows: map_cells(rows, lambda c: f"'{c}" if c.isdigit() else c),
    "full width": lambda rows: map_cells(rows, lambda c: c.replace("1", "１")),
    "a column of remarks": lambda rows: format_csv(
        [["Remarks", *rows[0]], *(["1", *r] for r in rows[1:])]
    ),
    "State Number": lambda rows: format_csv([["State Number", *rows[0][1:]], *rows[1:]]),
    "State #": lambda rows: format_csv([["State #", *rows[0][1:]], *rows[1:]]),
    "bit ranges": lambda rows: format_csv(rows).replace(",COND,J,", ",COND/3,J[5:0],"),
    "formulas": lambda rows: map_cells(rows, lambda c: f'="{c}"' if c.isdigit() else c),
}


@pytest.mark.parametrize("variant", EQUIVALENT_FORMATS)
@pytest.mark.parametrize(("edition", "names"), [(2, False), (3, False), (3, True)])
def test_equivalent_formats_give_the_same_microcode(read_csv, variant, edition, names):
    assert (
        read_csv(EQUIVALENT_FORMATS[variant](export_rows(edition, names=names)), edition)
        == MICROCODE[edition]
    )


@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize("names", [False, True])
def test_every_value_is_read_without_leading_zeros(read_csv, edition, names):
    for field in get_control_fields(edition):
        microcode = {18: Micro(j=1)} | {
            value: replace(Micro(ld_ir=1), **{field.attribute: value}) for value in field.values[1:]
        }
        text = re.sub(r",0+(?=\d)", ",", format_microcode_csv(microcode, edition, names=names))
        assert read_csv(text, edition) == microcode


@pytest.mark.parametrize(
    ("signal", "text", "change"),
    [
        ("J", "10", {"j": 2}),
        ("J", "110 010", {"j": 50}),
        ("COND", "psr[15]", {"cond": 4}),
        ("VectorMUX", "x01", {"vectormux": 2}),
        ("VectorMUX", "01", {"vectormux": 1}),
        ("VectorMUX", "x00", {"vectormux": 1}),
        ("LD.PC", "TRUE", {"ld_pc": 1}),
    ],
)
def test_cell_values(read_csv, signal, text, change):
    assert read_csv(edit_cell(1, signal, text))[1] == replace(MICROCODE[3][1], **change)


@pytest.mark.parametrize(
    ("signal", "text", "expected_message", "column_letters"),
    [
        ("J", "18", "J cannot be `18`: it takes up to 6 binary digits, so state 18 is 010010", "D"),
        ("J", "1000000", "J cannot be `1000000`", "D"),
        ("J", "100.000", "J cannot be `100.000`", "D"),
        ("J", "1.00E+05", "J cannot be `1.00E+05`", "D"),
        ("J", "x10", "J cannot be `x10`", "D"),
        ("J", "-1", "J cannot be `-1`", "D"),
        ("COND", "111", "it takes 000 (none), 001 (R), 010 (BEN)", "C"),
        ("PCMUX", "2", "it takes 00 (PC+1), 01 (BUS), 10 (ADDER)", "Z"),
        ("DRMUX", "11", "in state 1, DRMUX cannot be `11`", "AA"),
        ("VectorMUX", "x1", "VectorMUX cannot be `x1`", "AH"),
        ("LD.MAR", "10", "LD.MAR cannot be `10`: it takes 0 or 1", "E"),
        ("LD.MAR", "#REF!", "LD.MAR cannot be `#REF!`", "E"),
        ("GateSP", "1", "GateALU and GateSP both drive the bus", "Y"),
        ("state", "0", "state 0 is repeated: it is in row 2 too", "A"),
        ("state", "64", "a state is 0 to 63 in decimal, not `64`", "A"),
        ("state", "000010", "in decimal, not `000010`", "A"),
        ("state", "#1", "in decimal, not `#1`", "A"),
        ("state", "", "in decimal, not empty", "A"),
    ],
)
def test_an_invalid_cell_is_reported_with_its_location(
    read_csv, signal, text, expected_message, column_letters
):
    with pytest.raises(Error) as error:
        read_csv(edit_cell(1, signal, text))
    assert expected_message in str(error.value)
    column = export_rows()[0].index(signal) + 1
    assert str(error.value).endswith(f"\n --> my.csv:3:{column} (row 3, column {column_letters})")


@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize("heading", ["{}{}", "{} {}", "{}[{}]", "{}_{}", "{} bit {}", "{}<{}>"])
def test_a_column_for_each_bit(read_csv, edition, heading):
    rows = split_bits(export_rows(edition), heading)
    assert read_csv(format_csv(rows), edition) == MICROCODE[edition]
    assert read_csv(replace_zeros(rows, ""), edition) == MICROCODE[edition]
    assert read_csv(format_csv(row[::-1] for row in rows), edition) == MICROCODE[edition]


BOOK = format_csv(export_rows())
SPLIT_BOOK = format_csv(split_bits(export_rows()))


@pytest.mark.parametrize(
    ("text", "edition", "expected_message"),
    [
        (
            BOOK.replace("LD.MDR", "LD.MBR"),
            3,
            r"unknown signal `LD.MBR`: is it LD.M.R\?\n.*column F",
        ),
        (BOOK.replace("Set.Priv", "Set.Priv,Owner"), 3, "`Owner`: for notes, use `comment`"),
        (BOOK.replace("LD.MDR", "ld mar"), 3, "two columns for `ld mar`"),
        (BOOK.replace("state", "comment"), 3, "no `state` column"),
        (BOOK.replace("ALUK", "comment"), 3, "no column for ALUK\n"),
        (BOOK, 2, "LD.ACV is a signal of edition 3"),
        (format_csv(export_rows(2)), 3, "no column for LD.ACV, TableMUX: .* set `edition` to 2"),
        (edit_cell(33, "COND", "110", 2), 2, "COND cannot be `110`"),
        (BOOK.replace("\n1,", "\n1,0,"), 3, "`0` has no heading.*\n.*row 3, column AN"),
        (BOOK.replace("\n1,", '\n1,"'), 3, "quotation mark.*\n.*row 3"),
        ("Title\n\n" + edit_cell(1, "J", "2"), 3, "row 5, column D"),
        (
            format_csv([export_rows()[1], export_rows()[0], *export_rows()[2:]]),
            3,
            "my.csv:1:1: .* no header row above it",
        ),
        (format_csv(export_rows(blank=True)), 3, "nothing in state 18"),
        ("", 3, "no header row"),
        (BOOK.encode("utf-16"), 3, r"save it as CSV \(UTF-8\)"),
        (BOOK.encode("utf-16-be"), 3, "it is UTF-16 text"),
        ("{\\rtf1 " + BOOK, 3, "it is rich text"),
        (b"PK\3\4", 3, "an office document"),
        (SPLIT_BOOK.replace("J0", "J6"), 3, "J has no bit 6: its highest is 5"),
        (SPLIT_BOOK.replace("J3", "comment"), 3, r"no column for J\[3\]"),
        (SPLIT_BOOK.replace("J3", "J[4]"), 3, r"two columns for `J\[4\]`"),
        (SPLIT_BOOK.replace("J3", "J"), 3, "two columns for `J`"),
        (SPLIT_BOOK.replace("J5", "J"), 3, "two columns for `J4`"),
        (SPLIT_BOOK.replace("\n1,0,0,0,", "\n1,0,0,10,"), 3, r"COND\[1\] cannot be `10`.*\n.*n D"),
        (SPLIT_BOOK.replace("\n1,0,0,0,0,", "\n1,0,1,1,1,"), 3, "COND cannot be `111`"),
        (BOOK + "," * 1000 + "1", 3, "more than 702 columns"),
        (b"\n" * (MAX_BYTES + 1), 3, "too large"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_an_invalid_file_is_rejected(read_csv, text, edition, expected_message):
    with pytest.raises(Error, match=expected_message):
        read_csv(text, edition)


def test_corrupt_files_raise_only_error(read_csv):
    random, error_count = Random(1), 0
    for _ in range(150):
        text = bytearray(BOOK.encode())
        offset = random.randrange(random.choice([300, len(text)]))
        text[offset : offset + random.randrange(3)] = random.choices(b'01x,;"\n\r\0\xff# ', k=2)
        try:
            read_csv(bytes(text))
        except Error:
            error_count += 1
    assert error_count > 100


@pytest.mark.parametrize("options", [{}, {"names": True}, {"blank": True}])
def test_no_cell_is_a_formula(options):
    assert not [c for row in export_rows(**options) for c in row if c.startswith(tuple("=+-@"))]
