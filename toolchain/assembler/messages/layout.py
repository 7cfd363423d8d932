"""Diagnostics for labels, block placement and control flow."""

from functools import cached_property

from lc3hw.isa import MEMORY_WORDS, Field
from lc3hw.toolchain.assembler.lint import suggest_operandless_mnemonic
from lc3hw.toolchain.assembler.messages.replacements import describe_extension
from lc3hw.toolchain.assembler.messages.reporter import (
    DiagnosticReporter,
    describe_distance,
    quote_token,
    suggest_indirection,
)
from lc3hw.toolchain.assembler.mnemonics import (
    FOREIGN_MNEMONICS,
    ORIG,
)
from lc3hw.toolchain.assembler.numbers import parse_number
from lc3hw.toolchain.assembler.parser import Statement, is_label
lazy from lc3hw.toolchain.assembler.layout import Assembly, Section

_MAX_CANDIDATE_COUNT = 4  #: labels listed for an ambiguous operand


class LayoutReporter(DiagnosticReporter):
    def __init__(self, assembly: Assembly) -> None:
        super().__init__(assembly.parsed)
        self.assembly = assembly
        self._duplicate_keys: set[str] = set()

    @cached_property
    def _has_invalid_origin(self) -> bool:
        """Valid once every section is laid out."""
        return not all(section.has_valid_origin for section in self.assembly.sections)

    def report_duplicate_label(self, statement: Statement, index: int) -> None:
        name, key = statement.get_token(index), statement.get_normalized_token(index)
        if not is_label(name):  # the parser has reported it
            return
        self._duplicate_keys.add(key)
        is_foreign = key in FOREIGN_MNEMONICS and statement.tokens == [name]
        if is_foreign and key not in self.parsed.referenced_keys:
            self.parsed.reporter.report_unknown_mnemonic(statement, index)
            return
        first = self.assembly.get_definition_span(name, "first defined here")
        help_text = "rename one of them"
        suggestion = suggest_operandless_mnemonic(key, self.parsed.instruction_set)
        if suggestion and key not in self.parsed.referenced_keys:
            help_text = f"did you mean `{suggestion}`?"
        span = self.get_span(statement, index, "defined again here")
        self.add_error(f"the label {quote_token(name)} is defined twice", span, help_text, first)

    def report_case_collision(self, label: str, first_label: str) -> None:
        message = (
            f"the labels {quote_token(label)} and {quote_token(first_label)} differ only in case"
        )
        help_text = "rename one: here they are two labels, but most assemblers ignore case"
        note = self.assembly.get_definition_span(first_label, "the other label")
        self.add_warning(message, self.assembly.get_definition_span(label), help_text, note)

    def report_ambiguous_label(self, statement: Statement) -> None:
        labels = self.assembly.spellings[statement.get_normalized_token(-1)][:_MAX_CANDIDATE_COUNT]
        message = f"the label {quote_token(statement.get_token(-1))} is ambiguous"
        span = self.get_span(
            statement, len(statement.tokens) - 1, "no label has this exact spelling"
        )
        notes = [self.assembly.get_definition_span(label, "it could be this") for label in labels]
        self.add_error(message, span, f"write {' or '.join(map(quote_token, labels))}", *notes)

    def report_foreign_label(self, statement: Statement) -> None:
        name, assembler = (
            statement.get_token(0),
            FOREIGN_MNEMONICS[statement.get_normalized_token(0)],
        )
        message = f"{quote_token(name)} is read as a label, but is an instruction in {assembler}"
        span = self.get_span(statement, 0, "makes no instruction, and nothing refers to it")
        hints = describe_extension(name.upper()), f"if it is a label, write `{name}:`"
        self.add_warning(message, span, "; ".join(filter(None, hints)))

    def report_label_out_of_range(
        self, statement: Statement, target: Statement, distance: int, field: Field
    ) -> None:
        if self._has_invalid_origin or statement.get_normalized_token(-1) in self._duplicate_keys:
            return  # the address may be wrong
        index, name = len(statement.tokens) - 1, statement.spec.name
        token = statement.get_token(index)
        message, span_label = describe_distance(token, name, distance, field)
        help_text = suggest_indirection(name)
        label = self.assembly.resolve_label(token)
        assert label
        note = self.assembly.get_definition_span(label, f"at x{target.address:04X}")
        self.add_error(message, self.get_span(statement, index, span_label), help_text, note)

    def report_memory_overflow(self, section: Section) -> None:
        first = next(s for s in section.statements if s.address + s.size > MEMORY_WORDS)
        span = self.get_span(first, first.label_count if first.spec.name else 0, "goes past xFFFF")
        help_text = "begin the block at a lower address, or make it smaller"
        self.add_error("the block extends past the end of memory", span, help_text)

    def report_overlap(self, section: Section, address: int) -> None:
        def contains_address(start: int, size: int) -> bool:
            return start <= address < start + size

        sections = self.assembly.sections
        other = next(
            s for s in sections if s.has_valid_origin and contains_address(s.origin, len(s.words))
        )
        occupant = next(s for s in other.statements if contains_address(s.address, s.size))
        origin = next(s for s in section.statements if s.spec is ORIG)
        span = self.get_span(
            origin, origin.label_count + 1, f"this block is {_format_extent(section)}"
        )
        label = f"x{address:04X} is taken by this, in the block {_format_extent(other)}"
        note = self.get_span(occupant, occupant.label_count if occupant.spec.name else 0, label)
        self.add_error(f"two blocks overlap at x{address:04X}", span, "move one of them", note)

    def report_label_shadows_number(self, label: str) -> None:
        span = self.assembly.get_definition_span(label)
        message = f"the label {quote_token(label)} is also the number {parse_number(label)}"
        help_text = "rename it: as an operand it means the label here, but the number in lc3as"
        self.add_warning(message, span, help_text)

    def report_unintended_label(self, statement: Statement, suggestion: str) -> None:
        span = self.get_span(statement, 0, "makes no instruction, and nothing refers to it")
        message = f"{quote_token(statement.tokens[0])} is read as a label"
        self.add_warning(message, span, f"did you mean {quote_token(suggestion)}?")

    def report_foreign_comment(self, statement: Statement) -> None:
        message = (
            f"{quote_token(statement.tokens[0])} is read as a label, and the line is assembled"
        )
        self.add_warning(message, self.get_span(statement, 0), "a comment begins with `;`")

    def report_code_after_end(self, statement: Statement) -> None:
        span = self.get_span(statement, statement.label_count, "not assembled")
        help_text = "move `.END` below it, or begin another block with `.ORIG`"
        self.add_warning("code after `.END` is ignored", span, help_text)

    def report_fallthrough_into_data(self, code: Statement, data: Statement) -> None:
        span = self.get_span(code, code.label_count, "execution continues at the next word")
        note = self.get_span(
            data, data.label_count, "which is data, and will be run as an instruction"
        )
        help_text = "put `HALT`, `RET` or a `BR` between them"
        self.add_warning("the code falls through into data", span, help_text, note)

    def report_data_at_entry(self, data: Statement, code: Statement) -> None:
        span = self.get_span(
            data, data.label_count, "execution starts here, and runs this as an instruction"
        )
        note = self.get_span(code, code.label_count, "the first instruction")
        help_text = "move the data below `HALT`, or put a `BR` to the first instruction above it"
        self.add_warning("the program begins with data", span, help_text, note)

    def report_missing_halt(self, code: Statement, end_address: int) -> None:
        span = self.get_span(
            code, code.label_count, f"leads to x{end_address:04X}, after the last word"
        )
        help_text = "end the block with `HALT`, or with `RET` if it is a subroutine"
        self.add_warning("the code runs past the end of its block", span, help_text)


def _format_extent(section: Section) -> str:
    return f"from x{section.origin:04X} to x{section.origin + len(section.words) - 1:04X}"
