"""Derives a control word's register transfers and successor states from its signals."""

from lc3hw.hdl.control.word import (
    AddedChoice,
    Cond,
    Micro,
    PsrMux,
    Sr1Mux,
    TableMux,
    VectorMux,
    get_added_signals,
    get_branch_bit,
)
from lc3hw.isa import Opcode


def get_successor_states(row: Micro) -> tuple[int, ...]:
    """Return the next states: by opcode, or with the condition false and then true."""
    if row.ird:
        return tuple(range(len(Opcode)))
    if row.cond == Cond.NONE or row.j >> get_branch_bit(row.cond) & 1:
        return (row.j,)
    return (row.j, row.j | 1 << get_branch_bit(row.cond))


def format_register_transfer(row: Micro, edition: int) -> str:
    """Return the transfers in the state diagram's notation: `MAR<-PC, PC<-PC+1, [INT]`."""
    bus = _format_bus(row, edition)
    loads = [
        (row.ld_mar, f"MAR<-{bus}"),
        (row.ld_mdr, "MDR<-M[MAR]" if row.mio_en else f"MDR<-{bus}"),
        (row.mio_en and row.r_w, "M[MAR]<-MDR"),
        (row.ld_ir, f"IR<-{bus}"),
        (row.ld_ben, "BEN<-IR[11]&N|IR[10]&Z|IR[9]&P"),
        (row.ld_reg, f"{_format_register(row.drmux, 'DR', 'R7', 'SP')}<-{bus}"),
        (row.ld_pc, f"PC<-{_format_choice(row.pcmux, 'PC+1', bus, _format_adder(row))}"),
        (row.ld_saved_ssp, f"Saved_SSP<-{_format_sr1(row)}"),
        (row.ld_saved_usp, f"Saved_USP<-{_format_sr1(row)}"),
    ]
    parts = [text for is_enabled, text in loads if is_enabled]
    if row.ld_vector:
        parts += _format_vector_loads(row, bus, edition)
    parts += _format_psr_loads(row, bus)
    parts += [
        f"{signal.register}<-{bus}" if signal.register else signal.format_setting(value)
        for signal, value in get_added_signals(row)
        if not signal.is_gate
    ]
    if row.ld_acv:
        parts.append("set ACV")
    if row.ird:
        parts.append("[IR[15:12]]")
    elif row.cond != Cond.NONE:
        parts.append(f"[{_format_choice(row.cond, *(cond.label for cond in Cond))}]")
    return ", ".join(parts) or "nothing"


def _format_bus(row: Micro, edition: int) -> str:
    sr1 = _format_sr1(row)
    alu = _format_choice(row.aluk, f"{sr1}+OP2", f"{sr1}&OP2", f"NOT({sr1})", sr1)
    if isinstance(row.aluk, AddedChoice):
        alu += f"({sr1},OP2)"
    sources = [
        (row.gate_pc, "PC"),
        (row.gate_mdr, "MDR"),
        (row.gate_alu, alu),
        (row.gate_marmux, _format_choice(row.marmux, "ZEXT(IR[7:0])", _format_adder(row))),
        (row.gate_vector, "x01'Vector" if edition == 2 else "Table'Vector"),
        (row.gate_pc_minus_1, "PC-1"),
        (row.gate_psr, "PSR"),
        (row.gate_sp, _format_choice(row.spmux, f"{sr1}+1", f"{sr1}-1", "Saved_SSP", "Saved_USP")),
    ]
    sources += [(1, s.name.removeprefix("Gate")) for s, _ in get_added_signals(row) if s.is_gate]
    return "|".join(text for gate, text in sources if gate) or "0"


def _format_choice(choice: int, *texts: str) -> str:
    """Return the label of an added choice, or else the text for the book's."""
    return choice.label if isinstance(choice, AddedChoice) else texts[choice]


def _format_register(choice: int, *names: str) -> str:
    name = _format_choice(choice, *names)
    return name if name.isidentifier() else f"R[{name}]"


def _format_sr1(row: Micro) -> str:
    return _format_register(row.sr1mux, "SR", "SR1", "SP")


def _format_adder(row: Micro) -> str:
    register = "BaseR" if row.sr1mux == Sr1Mux.IR_8_6 else _format_sr1(row)
    base = _format_choice(row.addr1mux, "PC", register)
    offset = _format_choice(row.addr2mux, "", "off6", "off9", "off11")
    return f"{base}+{offset}" if offset else base


def _format_vector_loads(row: Micro, bus: str, edition: int) -> list[str]:
    vector_load = (
        f"Vector<-{_format_choice(row.vectormux, *(choice.label for choice in VectorMux))}"
    )
    if edition == 2:
        return [vector_load]
    if row.tablemux == TableMux.INTERRUPTS:
        return ["Table<-x01", vector_load]
    low_byte = "IR[7:0]" if bus == "ZEXT(IR[7:0])" else _format_bit_slice(bus, "7:0")
    return ["Table<-x00", f"Vector<-{low_byte}"]


def _format_psr_loads(row: Micro, bus: str) -> list[str]:
    loads = {"15": row.ld_priv, "10:8": row.ld_priority, "2:0": row.ld_cc}
    if row.psrmux == PsrMux.INDIVIDUAL:
        texts = (f"PSR[15]<-{row.set_priv:d}", "PSR[10:8]<-priority", "set CC")
        return [text for text, load in zip(texts, loads.values(), strict=True) if load]
    if all(loads.values()):
        return [f"PSR<-{bus}"]
    return [f"PSR[{bits}]<-{_format_bit_slice(bus, bits)}" for bits, load in loads.items() if load]


def _format_bit_slice(value: str, bits: str) -> str:
    return f"{value}[{bits}]" if value.isidentifier() else f"({value})[{bits}]"
