"""The operands that an extension's instruction can have."""

from lc3hw.arguments import check_integer
from lc3hw.isa import Field
from lc3hw.isa.instruction_table import Operand


def register(high: int, low: int, name: str = "R") -> Operand:
    """Return an operand that is a register, whose number is in bits `high` down to `low`."""
    low = check_integer("low", low, 0, 9)
    return Operand(name, register_field=Field(check_integer("high", high, low + 2, low + 2), low))


def immediate(high: int, low: int, *, signed: bool = True) -> Operand:
    """Return an operand that is a number, in bits `high` down to `low`."""
    low = check_integer("low", low, 0, 11)
    field = Field(check_integer("high", high, low, 11), low, signed=signed)
    return Operand(f"imm{field.width}", value_field=field)
