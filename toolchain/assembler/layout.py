"""Statements to words. One pass assigns addresses and encodes; then label operands are fixed up."""

from functools import cached_property
from itertools import pairwise

from lc3hw.isa import MEMORY_WORDS, USER_SPACE, WORD, to_signed
from lc3hw.isa.instruction_table import TRAPVECT8, InstructionSet, Operand
from lc3hw.toolchain.assembler import lexer, mnemonics
from lc3hw.toolchain.assembler.numbers import parse_number_with_base
from lc3hw.toolchain.assembler.parser import ParsedSource, Statement, is_label
from lc3hw.toolchain.objects.image import DATA, INSTRUCTION, RESERVED, Reference, encode_target
lazy from lc3hw.diagnostics import Diagnostic, SourceSpan
lazy from lc3hw.toolchain.assembler.messages.layout import LayoutReporter
lazy from lc3hw.toolchain.assembler.messages.operands import OperandReporter


class Section:
    """A block while it is being assembled. `origin` is None if it is missing or invalid."""

    def __init__(
        self, origin: int | None, statements: list[Statement], instruction_set: InstructionSet
    ) -> None:
        self.instruction_set = instruction_set
        self.has_valid_origin = origin is not None
        self.origin = USER_SPACE if origin is None else origin
        self.statements = statements
        self.words: list[int] = []
        self.kinds = bytearray()


class Assembly:
    """The sections and labels of a source, which may have errors. `run_layout` fills it in."""

    def __init__(self, parsed: ParsedSource) -> None:
        self.parsed = parsed
        self.sections: list[Section] = []
        self.labels: dict[str, Statement] = {}  #: by exact spelling, the defining statement
        self.label_indexes: dict[str, int] = {}  #: of labels that are not first in a statement
        self.spellings: dict[str, list[str]] = {}  #: by upper-case name, the labels defined
        self.symbols: dict[str, int] = {}
        self.externals: dict[str, Statement] = {}  #: by upper-case name, its `.EXTERNAL`
        self.references: list[Reference] = []  #: to the labels of other files

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return self.parsed.log.diagnostics

    def resolve_label(self, name: str) -> str | None:
        """Return the label spelled exactly as `name`, or else the only one that differs in case."""
        if name in self.labels:
            return name
        spellings = self.spellings.get(name.upper(), ())
        return spellings[0] if len(spellings) == 1 else None

    def get_definition_span(self, label: str, span_label: str = "") -> SourceSpan:
        index = self.label_indexes.get(label, 0)
        return self.parsed.get_span(self.labels[label], index, span_label)

    @cached_property
    def referenced_labels(self) -> set[str]:
        """The labels that an operand may refer to. Valid once every label is defined."""
        labels = self.parsed.referenced_names & self.labels.keys()
        for name in self.parsed.referenced_names - labels:
            labels.update(self.spellings.get(name.upper(), ()))
        return labels

    @cached_property
    def reporter(self) -> LayoutReporter:
        return LayoutReporter(self)


def run_layout(assembly: Assembly) -> None:
    """Assign an address to each statement of `assembly.parsed`, define labels and encode words."""
    layout, statements = _LayoutPass(assembly), assembly.parsed.statements
    starts = [i for i, statement in enumerate(statements) if statement.spec is mnemonics.ORIG]
    # Labels above the first .ORIG belong to its block.
    for index, (start, end) in enumerate(pairwise([0, *starts[1:], len(statements)])):
        origin = assembly.parsed.placement.origin
        if starts:
            origin = layout.parse_value(statements[starts[index]], mnemonics.ADDRESS)
        section = Section(origin, statements[start:end], assembly.parsed.instruction_set)
        assembly.sections.append(section)
        layout.encode_section(section)
        if section.has_valid_origin:
            layout.reserve_addresses(section)
    layout.apply_fixups()


class _LayoutPass:
    def __init__(self, assembly: Assembly) -> None:
        self.assembly = assembly
        self.occupied = bytearray(MEMORY_WORDS)
        self.fixups: list[tuple[Section, Statement, Operand]] = []  #: operands that may be labels

    @cached_property
    def reporter(self) -> OperandReporter:
        return OperandReporter(self.assembly)

    def encode_section(self, section: Section) -> None:
        words, kinds, address = section.words, section.kinds, section.origin
        for statement in section.statements:
            spec, index = statement.spec, statement.label_count
            statement.address = address
            if index:
                self.define_labels(statement)
            if spec.is_instruction:
                word, tokens = spec.word, statement.tokens
                for operand in spec.operands:
                    index += 1
                    bits = operand.bits_by_token.get(tokens[index])
                    if bits is not None:
                        word |= bits
                    elif operand.allows_label:
                        self.fixups.append((section, statement, operand))
                    else:
                        word |= self.encode_operand(statement, index, operand)
                words.append(word)
                kinds.append(INSTRUCTION)
                statement.size = 1
                address += 1
            else:
                self.encode_directive(section, statement)
                address += statement.size

    def define_labels(self, statement: Statement) -> None:
        assembly = self.assembly
        for index in range(statement.label_count):
            name = statement.get_token(index)
            if name in assembly.labels:
                assembly.reporter.report_duplicate_label(statement, index)
            else:
                assembly.labels[name] = statement
                if index:
                    assembly.label_indexes[name] = index
                assembly.spellings.setdefault(name.upper(), []).append(name)
                assembly.symbols[name] = statement.address & WORD

    def encode_directive(self, section: Section, statement: Statement) -> None:
        spec, kind = statement.spec, DATA
        data: bytes | list[int] = b""
        if spec is mnemonics.FILL:
            data = [0]
            self.fixups.append((section, statement, mnemonics.VALUE))
        elif spec is mnemonics.STRINGZ:
            data = self.parse_string(statement) + b"\0"
        elif spec is mnemonics.BLKW:
            data = bytes(self.parse_value(statement, mnemonics.COUNT) or 0)
            if statement.has_label_operand:
                self.fixups.append((section, statement, mnemonics.VALUE))
            else:
                kind = RESERVED
        elif spec is mnemonics.EXTERNAL and not is_label(statement.get_token(-1)):
            self.reporter.report_invalid_operand(
                statement, statement.label_count + 1, mnemonics.LABEL
            )
        elif spec is mnemonics.EXTERNAL:
            self.assembly.externals.setdefault(statement.get_normalized_token(-1), statement)
        elif spec is mnemonics.INVALID:
            data = [0]
        if statement.address <= MEMORY_WORDS:  # otherwise `reserve_addresses` reports the overflow
            statement.size = len(data)
            section.words += data
            section.kinds += bytes([kind]) * len(data)

    def reserve_addresses(self, section: Section) -> None:
        """Check that `section` fits in memory and overlaps no earlier one."""
        start, end = section.origin, section.origin + len(section.words)
        if end > MEMORY_WORDS:
            self.assembly.reporter.report_memory_overflow(section)
        elif (address := self.occupied.find(1, start, end)) >= 0:
            self.assembly.reporter.report_overlap(section, address)
        else:
            self.occupied[start:end] = b"\1" * (end - start)

    def apply_fixups(self) -> None:
        assembly, labels = self.assembly, self.assembly.labels
        for section, statement, operand in self.fixups:
            name, field = statement.get_token(-1), operand.value_field
            target = labels.get(name) or labels.get(assembly.resolve_label(name) or name)
            assert field
            if target is None and name.upper() in assembly.spellings:
                assembly.reporter.report_ambiguous_label(statement)
                bits = 0
            elif target is None and self.is_imported(name.upper()):
                addresses = range(statement.address, statement.address + statement.size)
                span = assembly.parsed.get_span(statement, len(statement.tokens) - 1)
                reference = Reference(name, addresses, field, statement.spec.name, span)
                assembly.references.append(reference)
                continue
            elif target is None:
                bits = self.encode_operand(statement, len(statement.tokens) - 1, operand)
            else:
                target_bits, distance = encode_target(field, statement.address, target.address)
                if target_bits is None:
                    assembly.reporter.report_label_out_of_range(statement, target, distance, field)
                bits = target_bits or 0
            offset = statement.address - section.origin
            if statement.size == 1:
                section.words[offset] |= bits
            else:
                section.words[offset : offset + statement.size] = [bits] * statement.size

    def is_imported(self, key: str) -> bool:
        return key in self.assembly.externals or key in self.assembly.parsed.placement.shared_labels

    def encode_operand(self, statement: Statement, index: int, operand: Operand) -> int:
        """Return the bits of token `index`, which is not a label; 0 after reporting an error."""
        if (bits := operand.bits_by_token.get(statement.get_token(index))) is not None:
            return bits
        value = self.parse_value(statement, operand, index)
        if value is None or operand.value_field is None:
            return 0
        return operand.value_flag | operand.value_field.encode(value)

    def parse_value(self, statement: Statement, operand: Operand, index: int = 0) -> int | None:
        """Return the number or character at `index` (default: the first operand), if it fits."""
        index = index or statement.label_count + 1
        if index >= len(statement.tokens):  # the parser has reported it
            return None
        token, field = statement.get_token(index), operand.value_field
        number = parse_number_with_base(token) or _parse_character(token)
        if number is None or field is None:
            self.reporter.report_invalid_operand(statement, index, operand)
            return None
        value, base = number
        if field.signed:
            if base != 10 and WORD - field.mask // 2 <= value <= WORD:
                value = to_signed(value)
            is_in_range = -field.mask <= 2 * value + 1 <= field.mask
            if not is_in_range and base != 10 and 0 <= value <= field.mask:
                self.reporter.report_sign_bit_set(statement, index, field, value)
                return value
        else:
            is_in_range = (-0x8000 if operand is mnemonics.VALUE else 0) <= value <= field.mask
        if not is_in_range:
            self.reporter.report_value_out_of_range(statement, index, operand, value)
            return None
        if base == 10 and _looks_like_another_base(token, operand, value):
            self.reporter.report_suspicious_decimal(statement, index, operand, value)
        return value

    def parse_string(self, statement: Statement) -> bytes:
        token = statement.tokens[-1]
        if not lexer.is_string(token):
            self.reporter.report_invalid_operand(
                statement, statement.label_count + 1, mnemonics.STRING
            )
            return b""
        data, unknown_offsets = lexer.decode_literal(token)
        if unknown_offsets:
            self.reporter.report_unknown_escape(statement, unknown_offsets[0])
        return data


def _parse_character(token: str) -> tuple[int, int] | None:
    """Return the value and base of a character literal, which counts as decimal."""
    data = lexer.decode_literal(token)[0] if lexer.is_character(token) else b""
    return (data[0], 10) if len(data) == 1 else None


def _looks_like_another_base(token: str, operand: Operand, value: int) -> bool:
    if operand is TRAPVECT8:
        return 20 <= value <= 25
    if operand is mnemonics.ADDRESS:
        return value > 0 and value % 1000 == 0
    return len(token) == 16 and value > 1 and not token.strip("01")
