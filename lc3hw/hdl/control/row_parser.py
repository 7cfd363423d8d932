"""Parses a row of the control store as an extension writes it: "GateALU ALUK=NOT LD.REG"."""

from collections.abc import Mapping
from difflib import get_close_matches

from lc3hw.errors import Error
from lc3hw.hdl.control.word import FIELDS, ControlField, Micro, create_row


def parse_row(text: str, j: int, fields: Mapping[str, ControlField]) -> Micro:
    """`fields` has the control store's columns, by name."""
    values: dict[ControlField, int] = {}
    for name, _, label in (item.partition("=") for item in text.split()):
        if name == "J":
            raise Error("J is not among the signals: pass it as `j`")
        if name not in fields:
            if any(field.name == name for field in FIELDS):
                raise Error(f"{name} is a signal of edition 3, but this is edition 2")
            hints = "".join(f": is it {hint}?" for hint in get_close_matches(name, fields, 1))
            raise Error(f"unknown signal `{name}`{hints}")
        if fields[name] in values:
            raise Error(f"{name} is given twice")
        values[fields[name]] = _parse_value(fields[name], label)
    if len(gates := [field.name for field in values if field.is_gate and values[field]]) > 1:
        raise Error(f"{' and '.join(gates)} both drive the bus")
    return create_row(values | {fields["J"]: j})


def _parse_value(field: ControlField, label: str) -> int:
    if field.choices:
        choices = {choice.label: int(choice) for choice in field.choices}
        if label in choices:
            return choices[label]
        expected = ", ".join(choices)
    else:
        if not label and field.width == 1:
            return 1
        if label.isdecimal() and int(label) in field.values:
            return int(label)
        expected = f"0 to {field.values[-1]} in decimal"
    raise Error(f"{field.name} cannot be `{label}`: it takes {expected}")
