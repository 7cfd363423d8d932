"""The control word: Appendix C's tables of datapath and microsequencer control signals.

Each signal is declared once, in `Micro`. The book gives no binary codes for the choices of a mux,
so they are numbered in the order in which it lists them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import IntEnum
from typing import Any, NamedTuple, Self

from lc3hw.errors import Error

STATE_COUNT = 64
FETCH = 18  #: every instruction starts in this state


class MuxSelect(IntEnum):
    """One input of a mux: its code, its name in the book, and the first edition to have it."""

    label: str
    first_edition: int

    def __new__(cls, code: int, label: str = "", first_edition: int = 2) -> Self:
        choice = int.__new__(cls, code)
        choice._value_ = code
        choice.label = label
        choice.first_edition = first_edition
        return choice


class AddedChoice(int):
    """An input that an extension adds to a mux. As with a `MuxSelect`, its value is its code."""

    label: str
    first_edition = 2
    branch_bit: int  #: of a choice for COND: the bit of J that it sets

    def __new__(cls, code: int, label: str = "", branch_bit: int = 0) -> Self:
        choice = super().__new__(cls, code)
        choice.label, choice.branch_bit = label, branch_bit
        return choice


class Cond(MuxSelect):
    """What the microsequencer tests."""

    NONE = 0, "none"
    READY = 1, "R"
    BRANCH = 2, "BEN"
    ADDRESSING_MODE = 3, "IR[11]"
    PRIVILEGE = 4, "PSR[15]"
    INTERRUPT = 5, "INT"
    ACV = 6, "ACV", 3


#: The bit of J that each condition sets when it holds.
BRANCH_BIT = {
    Cond.ADDRESSING_MODE: 0,
    Cond.READY: 1,
    Cond.BRANCH: 2,
    Cond.PRIVILEGE: 3,
    Cond.INTERRUPT: 4,
    Cond.ACV: 5,
}


def get_branch_bit(cond: int) -> int:
    return cond.branch_bit if isinstance(cond, AddedChoice) else BRANCH_BIT[Cond(cond)]


class PcMux(MuxSelect):
    INCREMENT = 0, "PC+1"
    BUS = 1, "BUS"
    ADDER = 2, "ADDER"


class DrMux(MuxSelect):
    IR_11_9 = 0, "IR[11:9]"
    R7 = 1, "R7"
    SP = 2, "SP"


class Sr1Mux(MuxSelect):
    IR_11_9 = 0, "IR[11:9]"
    IR_8_6 = 1, "IR[8:6]"
    SP = 2, "SP"


class Addr1Mux(MuxSelect):
    PC = 0, "PC"
    BASE = 1, "BaseR"  # whichever register SR1MUX selects


class Addr2Mux(MuxSelect):
    ZERO = 0, "ZERO"
    OFFSET6 = 1, "offset6"
    PCOFFSET9 = 2, "PCoffset9"
    PCOFFSET11 = 3, "PCoffset11"


class SpMux(MuxSelect):
    INCREMENT = 0, "SP+1"
    DECREMENT = 1, "SP-1"
    SAVED_SSP = 2, "Saved_SSP"
    SAVED_USP = 3, "Saved_USP"


class MarMux(MuxSelect):
    TRAPVECT8 = 0, "IR[7:0]"
    ADDER = 1, "ADDER"


class TableMux(MuxSelect):
    TRAPS = 0, "x00"  # and Vector loads from the bus
    INTERRUPTS = 1, "x01"  # and Vector loads from VectorMUX


class VectorMux(MuxSelect):
    INTV = 0, "INTV"
    PRIVILEGE = 1, "x00"
    OPCODE = 2, "x01"
    ACV = 3, "x02", 3


class PsrMux(MuxSelect):
    INDIVIDUAL = 0, "individual"  # Set.Priv, the device's priority, and the sign of the bus
    BUS = 1, "BUS"


class AluK(MuxSelect):
    ADD = 0, "ADD"
    AND = 1, "AND"
    NOT = 2, "NOT"
    PASSA = 3, "PASSA"


def _declare_bits(name: str, width: int = 1, first_edition: int = 2) -> Any:
    return field(
        default=0,
        metadata={"name": name, "width": width, "choices": (), "first_edition": first_edition},
    )


def _declare_mux(name: str, choices: type[MuxSelect], first_edition: int = 2) -> Any:
    width = max(choices).bit_length()
    metadata = {
        "name": name,
        "width": width,
        "choices": tuple(choices),
        "first_edition": first_edition,
    }
    return field(default=choices(0), metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Micro:
    """One row of the control store. A signal that is not named is 0."""

    ird: int = _declare_bits("IRD")
    cond: Cond = _declare_mux("COND", Cond)
    j: int = _declare_bits("J", 6)

    ld_mar: int = _declare_bits("LD.MAR")
    ld_mdr: int = _declare_bits("LD.MDR")
    ld_ir: int = _declare_bits("LD.IR")
    ld_ben: int = _declare_bits("LD.BEN")
    ld_reg: int = _declare_bits("LD.REG")
    ld_cc: int = _declare_bits("LD.CC")
    ld_pc: int = _declare_bits("LD.PC")
    ld_priv: int = _declare_bits("LD.Priv")
    ld_priority: int = _declare_bits(
        "LD.Priority"
    )  # in the 2nd edition's figure, but not in its table
    ld_saved_ssp: int = _declare_bits("LD.SavedSSP")
    ld_saved_usp: int = _declare_bits("LD.SavedUSP")
    ld_acv: int = _declare_bits("LD.ACV", first_edition=3)
    ld_vector: int = _declare_bits("LD.Vector")

    gate_pc: int = _declare_bits("GatePC")
    gate_mdr: int = _declare_bits("GateMDR")
    gate_alu: int = _declare_bits("GateALU")
    gate_marmux: int = _declare_bits("GateMARMUX")
    gate_vector: int = _declare_bits("GateVector")
    gate_pc_minus_1: int = _declare_bits("GatePC-1")
    gate_psr: int = _declare_bits("GatePSR")
    gate_sp: int = _declare_bits("GateSP")

    pcmux: PcMux = _declare_mux("PCMUX", PcMux)
    drmux: DrMux = _declare_mux("DRMUX", DrMux)
    sr1mux: Sr1Mux = _declare_mux("SR1MUX", Sr1Mux)
    addr1mux: Addr1Mux = _declare_mux("ADDR1MUX", Addr1Mux)
    addr2mux: Addr2Mux = _declare_mux("ADDR2MUX", Addr2Mux)
    spmux: SpMux = _declare_mux("SPMUX", SpMux)
    marmux: MarMux = _declare_mux("MARMUX", MarMux)
    tablemux: TableMux = _declare_mux("TableMUX", TableMux, first_edition=3)
    vectormux: VectorMux = _declare_mux("VectorMUX", VectorMux)
    psrmux: PsrMux = _declare_mux("PSRMUX", PsrMux)
    aluk: AluK = _declare_mux("ALUK", AluK)

    mio_en: int = _declare_bits("MIO.EN")
    r_w: int = _declare_bits("R.W")  # 1 writes
    set_priv: int = _declare_bits("Set.Priv")  # 1 is user mode


@dataclass(frozen=True, kw_only=True)
class ExtendedMicro(Micro):
    """A row that also asserts signals of extensions."""

    added_signals: tuple[tuple[ControlField, int], ...]  #: those that are not 0


#: A control store, by state number. A state that is left out has every signal at 0.
Microcode = Mapping[int, Micro]


class ControlField(NamedTuple):
    """The declaration of one signal of the control word."""

    attribute: str  #: of `Micro`, and the name of the wire in the hardware
    name: str  #: in the book
    width: int
    choices: tuple[MuxSelect | AddedChoice, ...]  #: by code; empty unless it selects something
    first_edition: int
    is_added: bool = False  #: by an extension
    register: str = ""  #: the added register that it loads from the bus

    @property
    def values(self) -> range:
        return range(len(self.choices) or 1 << self.width)

    @property
    def is_gate(self) -> bool:
        return self.name.startswith("Gate")

    def get_value(self, row: Micro) -> int:
        if self.is_added:
            return int(dict(get_added_signals(row)).get(self, 0))
        return int(getattr(row, self.attribute))

    def format_setting(self, value: int) -> str:
        """Return `LD.REG` for a bit, `ALUK=NOT` for a choice, or `COUNT=5` for a number."""
        if self.choices:
            return f"{self.name}={self.choices[value].label}"
        return self.name if self.width == 1 else f"{self.name}={value}"


FIELDS = tuple(ControlField(signal.name, **signal.metadata) for signal in fields(Micro))


def get_added_signals(row: Micro) -> tuple[tuple[ControlField, int], ...]:
    return row.added_signals if isinstance(row, ExtendedMicro) else ()


def create_row(values: Mapping[ControlField, int]) -> Micro:
    """Return a row in which each mux's code is its choice, and so has a label."""
    signals: dict[str, Any] = {
        signal.attribute: signal.choices[value] if signal.choices else value
        for signal, value in values.items()
        if not signal.is_added
    }
    added = tuple(sorted(item for item in values.items() if item[0].is_added and item[1]))
    return ExtendedMicro(**signals, added_signals=added) if added else Micro(**signals)


def get_control_fields(edition: int) -> tuple[ControlField, ...]:
    """Return the fields of `edition`, each with only that edition's choices."""
    return tuple(
        signal._replace(
            choices=tuple(choice for choice in signal.choices if choice.first_edition <= edition)
        )
        for signal in FIELDS
        if signal.first_edition <= edition
    )


def check_microcode(
    microcode: Microcode, edition: int, control_fields: Sequence[ControlField]
) -> None:
    """Raise unless every row of `microcode` fits `control_fields`, the columns of `edition`."""
    allowed = {signal.name: signal.values for signal in control_fields}
    for state, row in microcode.items():
        if state not in range(STATE_COUNT):
            raise Error(f"there is no state {state}: states go from 0 to {STATE_COUNT - 1}")
        for signal in (*FIELDS, *dict(get_added_signals(row))):
            if signal.get_value(row) not in allowed.get(signal.name, [0]):
                raise Error(
                    f"state {state}: {signal.name} cannot be {signal.get_value(row)} "
                    f"in edition {edition}"
                )
