"""Functional coverage: the situations, or *bins*, in which each opcode should be checked."""

from collections.abc import Callable, Iterator
from functools import cache

from lc3hw import isa
from lc3hw.isa import Opcode
from lc3hw.sim.engines.core.mismatch import StepAccesses
from lc3hw.sim.model.trace_record import Step

type Predicate = Callable[[StepAccesses, Step], object]

OPERATES = (Opcode.ADD, Opcode.AND, Opcode.NOT)
LOADS = (Opcode.LD, Opcode.LDI, Opcode.LDR)
STORES = (Opcode.ST, Opcode.STI, Opcode.STR)
PC_RELATIVE = (Opcode.LD, Opcode.LDI, Opcode.LEA, Opcode.ST, Opcode.STI, Opcode.BR)
OFFSET_FIELDS = dict.fromkeys(PC_RELATIVE, isa.PCOFFSET9) | {Opcode.JSR: isa.PCOFFSET11}
OFFSET_FIELDS |= dict.fromkeys((Opcode.LDR, Opcode.STR), isa.OFFSET6)
OFFSET_FIELDS |= dict.fromkeys((Opcode.ADD, Opcode.AND), isa.IMM5)
BOUNDARY_VALUES = (0, 0x7FFF, 0x8000, 0xFFFF)


def _has_offset(word: int) -> bool:
    opcode = isa.OPCODE(word)
    if opcode in (Opcode.ADD, Opcode.AND):
        return bool(isa.IMMEDIATE(word))
    return bool(isa.RELATIVE(word)) if opcode == Opcode.JSR else opcode in OFFSET_FIELDS


def _get_register_field(name: str, word: int) -> int | None:
    if name in ("DR", "SR"):
        return isa.DR(word)
    if name == "SR2":
        return None if _has_offset(word) else isa.SR2(word)
    return None if isa.OPCODE(word) == Opcode.JSR and _has_offset(word) else isa.SR1(word)


def _get_addends(accesses: StepAccesses) -> tuple[int, int]:
    """Return the base and the signed offset that the instruction adds."""
    opcode, word = Opcode(isa.OPCODE(accesses.word)), accesses.word
    offset = OFFSET_FIELDS[opcode](word) if _has_offset(word) else 0
    if opcode in (Opcode.LDR, Opcode.STR, Opcode.ADD):
        return accesses.registers[isa.SR1(word)], offset
    return accesses.address + 1, offset


def _iterate_register_bins(opcode: Opcode) -> Iterator[tuple[str, Predicate]]:
    fields = ["DR"] * (opcode in (*OPERATES, *LOADS, Opcode.LEA)) + ["SR"] * (opcode in STORES)
    fields += ["SR1"] * (opcode in OPERATES) + ["SR2"] * (opcode in (Opcode.ADD, Opcode.AND))
    fields += ["BaseR"] * (opcode in (Opcode.LDR, Opcode.STR, Opcode.JMP, Opcode.JSR))

    def create_predicate(name: str, other: str | int) -> Predicate:
        return lambda a, _: (
            _get_register_field(name, a.word)
            == (_get_register_field(other, a.word) if isinstance(other, str) else other)
        )

    for index, name in enumerate(fields):
        yield from ((f"{name} = R{n}", create_predicate(name, n)) for n in range(8))
        yield from (
            (f"{name} = {other}", create_predicate(name, other)) for other in fields[:index]
        )


def _iterate_offset_bins(opcode: Opcode) -> Iterator[tuple[str, Predicate]]:
    field = OFFSET_FIELDS[opcode]
    limit = 1 << field.width - 1

    def create_predicate(offset: int) -> Predicate:
        return lambda a, _: _has_offset(a.word) and field(a.word) == offset

    for offset in -limit, -2, 0 if opcode not in (Opcode.ST, Opcode.STI) else 1, limit - 1:
        yield f"{'imm5' if field is isa.IMM5 else 'offset'} = {offset}", create_predicate(offset)
    if opcode != Opcode.AND:
        yield "carry into bit 12", lambda a, _: sum(p := _get_addends(a)) >> 12 > p[0] >> 12
        yield "borrow from bit 12", lambda a, _: sum(p := _get_addends(a)) >> 12 < p[0] >> 12
        yield "wrap-around", lambda a, _: sum(_get_addends(a)) >> 16


def _iterate_value_bins(opcode: Opcode) -> Iterator[tuple[str, Predicate]]:
    def has_result(value: int) -> Predicate:
        return lambda a, step: step.registers[isa.DR(a.word)] == value

    def has_condition(before: int | None, after: int | None, nzp: int | None = None) -> Predicate:
        return lambda a, step: (
            before in (None, a.cc)
            and after in (None, isa.PSR_CC(step.psr))
            and nzp in (None, isa.NZP(a.word))
        )

    if opcode in (*OPERATES, *LOADS, *STORES):
        yield from ((f"value x{value:04X}", has_result(value)) for value in BOUNDARY_VALUES)
    for name, cc in zip("NZP", (isa.N, isa.Z, isa.P), strict=True):
        if opcode in (*OPERATES, *LOADS, Opcode.RTI):
            yield f"sets {name}", has_condition(None, cc)
        if opcode == Opcode.BR:
            yield from (
                (f"nzp = {nzp:03b} with {name}", has_condition(cc, None, nzp)) for nzp in range(8)
            )
        else:
            yield f"starts with {name}", has_condition(cc, None)
    if opcode == Opcode.TRAP:
        yield "vector below x80", lambda a, _: not a.word & 0x80
        yield "vector from x80", lambda a, _: a.word & 0x80
    if opcode == Opcode.RTI:
        yield "to user mode", lambda _, step: isa.PSR_USER(step.psr)
        yield "to supervisor mode", lambda _, step: not isa.PSR_USER(step.psr) and not step.stores


@cache
def get_bins(opcode: Opcode) -> dict[str, Predicate]:
    """Return, by its name, the test for each bin."""
    offset_bins = _iterate_offset_bins(opcode) if opcode in OFFSET_FIELDS else ()
    return dict([*_iterate_register_bins(opcode), *offset_bins, *_iterate_value_bins(opcode)])
