"""The syntax and encoding of each instruction, for the assembler, `dis` and editor support."""

from collections.abc import Iterable

from lc3hw import isa
from lc3hw.isa.encodings import Field, Opcode

REGISTERS = {f"{prefix}{number}": number for prefix in "Rr" for number in range(8)}


class Operand:
    """An operand position, and the field that encodes a register or a value written there."""

    def __init__(
        self,
        name: str,
        *,
        register_field: Field | None = None,
        value_field: Field | None = None,
        value_flag: int = 0,
        allows_label: bool = False,
    ) -> None:
        self.name = name
        self.register_field = register_field
        self.value_field = value_field
        self.value_flag = value_flag  #: the bit that selects the value, where both are allowed
        self.allows_label = allows_label
        #: The encodings of the commonest tokens, so that most operands take one look-up.
        self.bits_by_token: dict[str, int] = {}
        if register_field:
            self.bits_by_token |= {r: n << register_field.low for r, n in REGISTERS.items()}
        if value_field and value_field.signed and not allows_label:
            limit = min(16, 1 << value_field.width - 1)
            for value in range(-limit, limit):
                self.bits_by_token[f"#{value}"] = value_flag | value & value_field.mask

    def select_field(self, word: int) -> Field:
        """Return the field that holds this operand in the instruction `word`."""
        is_register = self.register_field and not word & self.value_flag
        field = self.register_field if is_register else self.value_field
        assert field
        return field


DR = Operand("DR", register_field=isa.DR)
SR = Operand("SR", register_field=isa.DR)
SR1 = Operand("SR1", register_field=isa.SR1)
BASE_R = Operand("BaseR", register_field=isa.SR1)
SR2_OR_IMM5 = Operand(
    "SR2|imm5", register_field=isa.SR2, value_field=isa.IMM5, value_flag=isa.IMMEDIATE.encode(1)
)
OFFSET6 = Operand("offset6", value_field=isa.OFFSET6)
PCOFFSET9 = Operand("LABEL", value_field=isa.PCOFFSET9, allows_label=True)
PCOFFSET11 = Operand("LABEL", value_field=isa.PCOFFSET11, allows_label=True)
TRAPVECT8 = Operand("trapvect8", value_field=isa.TRAPVECT8)


class InstructionSpec:
    """A mnemonic and its operands. `word` has the bits that no operand sets."""

    def __init__(
        self,
        name: str,
        word: int,
        operands: tuple[Operand, ...],
        description: str,
        *,
        decoded_mask: int = 0,
        falls_through: bool | None = None,
    ) -> None:
        self.name = name
        self.word = word
        self.operands = operands
        self.description = description
        #: Of an instruction that an extension adds: the bits that the machine decodes.
        self.decoded_mask = decoded_mask
        #: Of such an instruction: whether the next word always or never follows; None if unknown.
        self.falls_through = falls_through
        self.is_instruction = name[:1].isalpha()  #: False for a directive
        self.takes_label = bool(operands) and operands[-1].allows_label
        self.is_branch = self.takes_label and name.startswith("BR") and not decoded_mask

    @property
    def usage(self) -> str:
        return f"{self.name} {', '.join(operand.name for operand in self.operands)}".strip()


class InstructionSet:
    """The instructions that are available to one assembly or disassembly."""

    def __init__(self, specs: Iterable[InstructionSpec]) -> None:
        self.specs = tuple(specs)
        self.specs_by_mnemonic = {spec.name.upper(): spec for spec in self.specs}
        self._added_specs = [spec for spec in self.specs if spec.decoded_mask]
        #: Those with fewer operands come first, so that `HALT` is decoded in preference to `TRAP`.
        self.specs_by_opcode: dict[int, list[InstructionSpec]] = {opcode: [] for opcode in Opcode}
        for spec in sorted(self.specs, key=lambda spec: len(spec.operands)):
            self.specs_by_opcode[isa.OPCODE(spec.word)].append(spec)

    def decode_word(self, word: int) -> InstructionSpec | None:
        """Return the first spec that can assemble to exactly `word`, or None."""
        for spec in self.specs_by_opcode[isa.OPCODE(word)]:
            operand_mask = 0
            for operand in spec.operands:
                operand_mask |= operand.select_field(word).encode(-1) | operand.value_flag
            if word & ~operand_mask == spec.word:
                return spec
        return None

    def find_added_spec(self, word: int) -> InstructionSpec | None:
        """Return the extension's instruction that the machine executes for `word`, if any."""
        for spec in self._added_specs:
            if word & spec.decoded_mask == spec.word:
                return spec
        return None


def _define_spec(
    name: str, opcode: Opcode, operands: tuple[Operand, ...], description: str, fixed_bits: int = 0
) -> InstructionSpec:
    return InstructionSpec(name, isa.OPCODE.encode(opcode) | fixed_bits, operands, description)


def _define_trap(name: str, description: str) -> InstructionSpec:
    return _define_spec(name, Opcode.TRAP, (), description, isa.TRAPS[name])


def _define_branch(flags: str, condition: str) -> InstructionSpec:
    nzp = isa.NZP.encode(sum({"n": isa.N, "z": isa.Z, "p": isa.P}[flag] for flag in flags or "nzp"))
    return _define_spec(f"BR{flags}", Opcode.BR, (PCOFFSET9,), f"go to LABEL{condition}", nzp)


_SETS_CC = "; sets the condition codes"
_IF = " if the last result was "

_STANDARD_SPECS = (
    _define_spec(
        "ADD", Opcode.ADD, (DR, SR1, SR2_OR_IMM5), "DR = SR1 + SR2, or SR1 + imm5" + _SETS_CC
    ),
    _define_spec(
        "AND", Opcode.AND, (DR, SR1, SR2_OR_IMM5), "DR = SR1 AND SR2, or SR1 AND imm5" + _SETS_CC
    ),
    _define_spec(
        "NOT", Opcode.NOT, (DR, SR1), "DR = SR1 with each bit flipped" + _SETS_CC, 0b111111
    ),
    _define_spec("LD", Opcode.LD, (DR, PCOFFSET9), "DR = the word at LABEL" + _SETS_CC),
    _define_spec(
        "LDI", Opcode.LDI, (DR, PCOFFSET9), "DR = the word whose address is at LABEL" + _SETS_CC
    ),
    _define_spec(
        "LDR", Opcode.LDR, (DR, BASE_R, OFFSET6), "DR = the word at BaseR + offset6" + _SETS_CC
    ),
    _define_spec("LEA", Opcode.LEA, (DR, PCOFFSET9), "DR = the address of LABEL"),
    _define_spec("ST", Opcode.ST, (SR, PCOFFSET9), "store SR at LABEL"),
    _define_spec(
        "STI", Opcode.STI, (SR, PCOFFSET9), "store SR at the address that is held at LABEL"
    ),
    _define_spec("STR", Opcode.STR, (SR, BASE_R, OFFSET6), "store SR at BaseR + offset6"),
    _define_spec("NOP", Opcode.BR, (), "do nothing"),
    _define_branch("", ""),
    _define_branch("n", _IF + "negative"),
    _define_branch("z", _IF + "zero"),
    _define_branch("p", _IF + "positive"),
    _define_branch("nz", _IF + "negative or zero"),
    _define_branch("np", _IF + "not zero"),
    _define_branch("zp", _IF + "zero or positive"),
    _define_branch("nzp", ""),
    _define_spec("RET", Opcode.JMP, (), "return to the address in R7", isa.SR1.encode(isa.LINK)),
    _define_spec("JMP", Opcode.JMP, (BASE_R,), "go to the address in BaseR"),
    _define_spec(
        "JSR",
        Opcode.JSR,
        (PCOFFSET11,),
        "call LABEL; R7 = the return address",
        isa.RELATIVE.encode(1),
    ),
    _define_spec(
        "JSRR", Opcode.JSR, (BASE_R,), "call the address in BaseR; R7 = the return address"
    ),
    _define_spec("RTI", Opcode.RTI, (), "return from an interrupt or trap: pop PC, then PSR"),
    _define_trap("GETC", "wait for a key and put it in R0, without echoing it"),
    _define_trap("OUT", "print the character in R0"),
    _define_trap("PUTS", "print the string whose address is in R0, one character per word"),
    _define_trap("IN", "prompt for a key, echo it and put it in R0"),
    _define_trap("PUTSP", "print the string whose address is in R0, two characters per word"),
    _define_trap("HALT", "stop the machine"),
    _define_spec("TRAP", Opcode.TRAP, (TRAPVECT8,), "call the system routine numbered trapvect8"),
)
STANDARD_INSTRUCTIONS = InstructionSet(_STANDARD_SPECS)
