"""Writes the control store as CSV, and reads it as spreadsheets save it.

Spreadsheets convert 000010 to the number 10. So a field is binary whatever its length, and an
ambiguous value is an error.
"""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from string import ascii_uppercase
from unicodedata import normalize

from lc3hw.errors import Error
from lc3hw.files import Path, has_content, read_bytes
from lc3hw.foreign_files import UTF16_DESCRIPTION, describe_file_type, sample_unmarked_utf16
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.transfers import format_register_transfer, get_successor_states
from lc3hw.hdl.control.word import (
    FETCH,
    FIELDS,
    STATE_COUNT,
    ControlField,
    Micro,
    Microcode,
    create_row,
)
from lc3hw.hdl.extension import Extensions, describe_hardware

MAX_BYTES = 500_000
MAX_COLUMNS = 26 * 27  # A to ZZ
SEPARATORS = ",;\t"
STATE = "state"
STATE_HEADING = re.compile(r"state(?:number|num|no|nr|id|#)?(?:\(dec(?:imal)?\))?")
#: One bit of a signal, as in J5, J[5] or J bit 5, after `_normalize_heading`.
BIT_HEADING = re.compile(r"(.+?)(?:bit)?[\[(<]?([0-9])[\])>]?")
#: Columns that are not read. Any other might be a misspelt signal.
COMMENT_HEADINGS = ("comment", "comments", "note", "notes", "remark", "remarks", "description")

#: Digits as spreadsheets leave them: '0010 and ="0010" keep the zeros, and 10.0 has been a float.
#: Three zeros after the point are left alone, because 100.000 may be a hundred thousand.
NUMBER = re.compile(r"""(?:'|=")?([0-9]{1,20})(?:[.,]00?)?"?""")
DONT_CARE = re.compile(r"x*|-+")
BOOLEANS = {"false": 0, "true": 1}  #: how a spreadsheet saves check boxes


def format_microcode_csv(
    microcode: Microcode,
    edition: int,
    *,
    names: bool = False,
    blank: bool = False,
    extensions: Extensions = (),
) -> str:
    """Return `microcode` as CSV with binary fields.

    `names` writes mux selects by name, and `blank` leaves the signals empty. Either adds a comment
    column with each state's register transfers and successors.
    """
    fields = describe_hardware(edition, extensions).control_fields
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    has_comments = names or blank
    header = [STATE, *(field.name for field in fields)]
    writer.writerow([*header, COMMENT_HEADINGS[0]] if has_comments else header)
    for state, row in sorted(microcode.items()):
        cells = [
            "" if blank else _format_cell(field, field.get_value(row), names) for field in fields
        ]
        if has_comments:
            successors = (
                "the opcode" if row.ird else " or ".join(map(str, get_successor_states(row)))
            )
            cells.append(f"{format_register_transfer(row, edition)} then {successors}")
        writer.writerow([state, *cells])
    return text.getvalue()


def _format_cell(field: ControlField, value: int, use_label: bool = False) -> str:
    return field.choices[value].label if use_label and field.choices else f"{value:0{field.width}b}"


def read_microcode_csv(path: Path, edition: int, extensions: Extensions = ()) -> Microcode:
    """Return the control store in the CSV file `path`, without the states that are all 0."""
    data = read_bytes(path, MAX_BYTES)
    if file_type := describe_file_type(data) or sample_unmarked_utf16(data) and UTF16_DESCRIPTION:
        raise Error(f"{path} is not CSV: it is {file_type}\n  = help: save it as CSV (UTF-8)")
    return _MicrocodeReader(str(path), edition, extensions).read(
        data.decode("utf-8-sig", "replace")
    )


def is_unedited_export(path: str) -> bool:
    """Return whether `path` holds the book's microcode as `format_microcode_csv` writes it."""
    return any(
        has_content(path, format_microcode_csv(rows, edition, names=names, blank=blank).encode())
        for edition, rows in MICROCODE.items()
        for names, blank in ((False, False), (True, False), (False, True))
    )


def find_undefined_states(microcode: Microcode) -> list[int]:
    """Return the states that are reachable from state 18 but have no row in `microcode`."""
    reached = [FETCH]
    for state in reached:
        if state in microcode:
            reached += [
                successor
                for successor in get_successor_states(microcode[state])
                if successor not in reached
            ]
    return sorted(set(reached) - microcode.keys())


def _normalize_heading(text: str) -> str:
    """Return the same text for LD.MAR, ld_mar and LD MAR."""
    return re.sub(r'["./-]', "", _normalize_text(text))


def _normalize_text(text: str) -> str:
    """Return the same text for SP-1 and sp − 1."""
    return re.sub(r"[\s_]", "", re.sub("[−–—]", "-", text.casefold()))


SIGNALS = {_normalize_heading(field.name): field for field in FIELDS}


def _parse_heading(text: str, signals: Mapping[str, ControlField]) -> tuple[str, int | None]:
    """Return a column's signal, and the bit index if the column holds only one bit."""
    heading = _normalize_heading(text)
    if STATE_HEADING.fullmatch(heading):
        return STATE, None
    if heading in signals:  # GatePC-1 is not a bit of GatePC
        return heading, None
    for name, field in signals.items():
        has_width = heading == f"{name}{field.width}" and text.endswith(f"/{field.width}")
        if has_width or heading == f"{name}[{field.width - 1}:0]":  # J/6 or J[5:0]
            return name, None
    match = BIT_HEADING.fullmatch(heading)
    return (match[1], int(match[2])) if match and match[1] in signals else (heading, None)


class _MicrocodeReader:
    def __init__(self, name: str, edition: int, extensions: Extensions) -> None:
        self.name = name
        self.edition = edition
        fields = describe_hardware(edition, extensions).control_fields
        self.fields = {_normalize_heading(field.name): field for field in fields}
        self.row_number = 0  #: as the spreadsheet numbers it
        self.columns: dict[str, int] = {}  #: by heading; for a split signal, its first column
        self.bit_columns: dict[str, dict[int, int]] = {}  #: by heading, then by bit index

    def read(self, text: str) -> Microcode:
        rows = self.iterate_rows(text)
        header = next(rows)
        self.read_header(header)
        microcode: dict[int, Micro] = {}
        row_by_state: dict[int, int] = {}
        for cells in rows:
            if cells == header or self.is_comment_row(cells):
                continue
            for column, cell in enumerate(cells):
                if cell and not any(header[column : column + 1]):
                    raise self.create_error(
                        column, f"`{cell:.40}` has no heading: for notes, use `comment`"
                    )
            cells += [""] * (len(header) - len(cells))
            state = self.read_state(cells)
            if row_by_state.setdefault(state, self.row_number) != self.row_number:
                raise self.create_error(
                    STATE, f"state {state} is repeated: it is in row {row_by_state[state]} too"
                )
            microcode[state] = self.read_signals(state, cells)
        microcode = {state: row for state, row in microcode.items() if row != Micro()}
        if FETCH not in microcode:
            raise Error(f"{self.name} has nothing in state {FETCH}, where every instruction starts")
        return microcode

    def iterate_rows(self, text: str) -> Iterator[list[str]]:
        """Yield the header row and the non-empty rows after it. Skip any title above it."""
        lines = io.StringIO(text, newline=None).readlines()
        for start, line in enumerate(lines):
            separator = max(SEPARATORS, key=line.count)
            cells = line.split(separator)[:MAX_COLUMNS]
            if len(cells) > 3 and len(SIGNALS.keys() & map(_normalize_heading, cells)) > 3:
                self.row_number = start
                break
            if sum(cell.strip('" ') in ("0", "1") for cell in cells) > len(self.fields) / 2:
                raise Error(f"{self.name}:{start + 1}:1: this state has no header row above it")
        else:
            raise Error(
                f"{self.name} has no header row with `state`, `IRD`, `COND`, `J` and so on\n"
                "  = help: start from `lc3hw microcode`, and save it as CSV (UTF-8)"
            )
        try:
            reader = csv.reader(
                lines[start:], delimiter=separator, skipinitialspace=True, strict=True
            )
            for cells in reader:
                self.row_number += 1
                cells = [normalize("NFKC", cell).strip() for cell in cells]
                if any(cells[MAX_COLUMNS:]):
                    raise self.create_error(0, f"the row has more than {MAX_COLUMNS} columns")
                if any(cells):
                    yield cells[:MAX_COLUMNS]
        except csv.Error as error:
            self.row_number += 1
            raise self.create_error(
                0, f"a quotation mark in this row is not paired: {error}"
            ) from None

    def read_header(self, cells: list[str]) -> None:
        for column, cell in enumerate(cells):
            heading, bit = _parse_heading(cell, SIGNALS | self.fields)
            if cell and heading not in COMMENT_HEADINGS:
                self.add_column(column, cell, heading, bit)
        self.check_missing_columns()

    def add_column(self, column: int, cell: str, heading: str, bit: int | None) -> None:
        bit_columns = self.bit_columns.get(heading, {})
        if heading in self.columns and (bit is None or not bit_columns or bit in bit_columns):
            raise self.create_error(column, f"there are two columns for `{cell:.40}`")
        if heading in SIGNALS.keys() - self.fields.keys():
            raise self.create_error(
                column, f"{cell:.40} is a signal of edition 3, but this is edition 2"
            )
        if heading != STATE and heading not in self.fields:
            matches = get_close_matches(heading[:40], self.fields, n=1)
            hint = (
                f"is it {self.fields[matches[0]].name}?" if matches else "for notes, use `comment`"
            )
            raise self.create_error(column, f"unknown signal `{cell:.40}`: {hint}")
        self.columns.setdefault(heading, column)
        if bit is not None:
            field = self.fields[heading]
            if bit >= field.width:
                cause = f"{field.name} has no bit {bit}: its highest is {field.width - 1}"
                raise self.create_error(column, f"unknown signal `{cell:.40}`: {cause}")
            self.bit_columns.setdefault(heading, {})[bit] = column

    def check_missing_columns(self) -> None:
        for heading, bit_columns in self.bit_columns.items():
            field = self.fields[heading]
            if names := [f"{field.name}[{i}]" for i in range(field.width) if i not in bit_columns]:
                raise self.create_error(heading, f"no column for {', '.join(names)}")
        if STATE not in self.columns:
            raise self.create_error(0, f"there is no `{STATE}` column")
        missing = [field for heading, field in self.fields.items() if heading not in self.columns]
        if missing:
            message = f"no column for {', '.join(field.name for field in missing)}"
            if all(field.first_edition > 2 for field in missing):
                message += ": if the file is for the 2nd edition, set `edition` to 2"
                raise self.create_error(0, message, options=["edition"])
            raise self.create_error(0, message)

    def is_comment_row(self, cells: list[str]) -> bool:
        """Return whether the row starts with `# `, or is empty under `state` and each signal."""
        filled = {column for column, cell in enumerate(cells) if cell}
        first = cells[min(filled)]
        used = set(self.columns.values()).union(*map(dict.values, self.bit_columns.values()))
        commented = min(filled) == 0 and first.startswith("#") and 0 in used
        return filled.isdisjoint(used) or commented and first[1:2] in ("", " ")

    def read_state(self, cells: list[str]) -> int:
        cell = cells[self.columns[STATE]]
        number = NUMBER.fullmatch(cell)
        if not number or len(number[1]) > 2 or int(number[1]) >= STATE_COUNT:
            actual = f"`{cell:.40}`" if cell else "empty"
            raise self.create_error(
                STATE, f"a state is 0 to {STATE_COUNT - 1} in decimal, not {actual}"
            )
        return int(number[1])

    def read_signals(self, state: int, cells: list[str]) -> Micro:
        signals: dict[ControlField, int] = {}
        gate = None
        for heading, field in self.fields.items():
            column = self.columns[heading]
            cell = cells[column]
            if heading in self.bit_columns:
                cell = self.join_bits(state, heading, cells)
            value = self.read_cell(state, field, column, cell)
            if field.is_gate and value:
                if gate:
                    conflict = f"{gate} and {field.name} both drive the bus"
                    raise self.create_error(
                        heading, f"in state {state}, {conflict}: open one gate at a time"
                    )
                gate = field.name
            signals[field] = value
        return create_row(signals)

    def join_bits(self, state: int, heading: str, cells: list[str]) -> str:
        """Return the binary digits of a signal that has a column for each bit."""
        field, digits = self.fields[heading], ""
        for bit, column in sorted(self.bit_columns[heading].items(), reverse=True):
            bit_field = field._replace(name=f"{field.name}[{bit}]", width=1, choices=())
            digits += str(self.read_cell(state, bit_field, column, cells[column]))
        return digits

    def read_cell(self, state: int, field: ControlField, column: int, cell: str) -> int:
        try:
            return _parse_value(field, cell)
        except ValueError as error:
            raise self.create_error(column, f"in state {state}, {error}") from None

    def create_error(self, column: int | str, text: str, options: Sequence[str] = ()) -> Error:
        """Return an error at a cell of the current row. `column` is an index or a heading."""
        number = self.columns[column] if isinstance(column, str) else column
        high, low = divmod(number, 26)
        letters = ascii_uppercase[high - 1 : high] + ascii_uppercase[low]
        location = (
            f"{self.name}:{self.row_number}:{number + 1} (row {self.row_number}, column {letters})"
        )
        return Error(f"{text}\n --> {location}", options=options)


def _parse_value(field: ControlField, cell: str) -> int:
    text = _normalize_text(cell)
    names = {_normalize_text(choice.label): int(choice) for choice in field.choices}
    if field.width == 1 and not names:
        names = BOOLEANS
    if text in names:
        return names[text]
    if DONT_CARE.fullmatch(text):
        return 0
    number = NUMBER.fullmatch(text)
    if number and set(number[1]) <= {"0", "1"} and int(number[1], 2) in field.values:
        return int(number[1], 2)

    if field.choices:
        allowed = ", ".join(
            f"{_format_cell(field, choice)} ({choice.label})" for choice in field.choices
        )
    elif field.width == 1:
        allowed = "0 or 1"
    else:
        allowed = f"up to {field.width} binary digits"
        if number and int(number[1]) in field.values:
            subject = f"{'state ' if field.name == 'J' else ''}{int(number[1])}"
            allowed += f", so {subject} is {_format_cell(field, int(number[1]))}"
    raise ValueError(f"{field.name} cannot be `{cell:.40}`: it takes {allowed}")
