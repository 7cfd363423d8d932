"""Queries on one source by line and column, independent of the protocol."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from lc3hw import isa
from lc3hw.diagnostics import SourceSpan
from lc3hw.errors import Error
from lc3hw.isa.instruction_table import (
    REGISTERS,
    InstructionSpec,
)
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.layout import Assembly
from lc3hw.toolchain.assembler.messages.reporter import format_count
from lc3hw.toolchain.assembler.mnemonics import (
    DIRECTIVES,
    FOREIGN_MNEMONICS,
    INVALID,
)
from lc3hw.toolchain.assembler.numbers import parse_number
from lc3hw.toolchain.assembler.parser import Statement, is_portable_label

_REGISTER_ROLES = {
    isa.SP: ", by convention the stack pointer",
    isa.LINK: ", where `JSR` saves the return address",
}


class CompletionItem(NamedTuple):
    text: str
    kind: str  #: "mnemonic", "register" or "label"
    detail: str = ""


class Document:
    """Wraps the result of `analyze_source`, and uses the instruction set that it was given."""

    def __init__(self, assembly: Assembly) -> None:
        self.assembly = assembly
        self.parsed = self.assembly.parsed
        self._by_line = {statement.line: statement for statement in self.parsed.statements}

    def find_token(self, line: int, column: int) -> tuple[Statement, int] | None:
        """Return the statement and index of the token at, or just before, a position."""
        if statement := self._by_line.get(line):
            spans = lexer.get_token_spans(self.parsed.lines[line])[: len(statement.tokens)]
            for index, (start, end) in reversed(list(enumerate(spans))):
                if start <= column <= end:
                    return statement, index
        return None

    def resolve_label(self, name: str) -> str | None:
        """Return the label as its definition spells it or, failing that, its `.EXTERNAL`."""
        declaration = self.assembly.externals.get(name.upper())
        external_name = declaration.get_token(-1) if declaration else None
        return self.assembly.resolve_label(name) or external_name

    def find_label(self, line: int, column: int) -> str | None:
        """Return the label that is defined or used at a position, as its definition spells it."""
        if match := self.find_token(line, column):
            statement, index = match
            if index in _get_label_indexes(statement):
                return self.resolve_label(statement.get_token(index))
        return None

    def find_occurrences(self, label: str) -> list[SourceSpan]:
        """Return the spans of the definition and the uses of `label`."""
        return [
            self.parsed.get_span(statement, index)
            for statement in self.parsed.statements
            for index in _get_label_indexes(statement)
            if self.resolve_label(statement.get_token(index)) == label
        ]

    def check_new_name(self, label: str, name: str) -> None:
        """Raise unless renaming `label` to `name` preserves the program's meaning."""
        key = name.upper()
        is_reserved = key in FOREIGN_MNEMONICS or parse_number(name) is not None
        if is_reserved or not is_portable_label(name, self.parsed.mnemonics):
            raise Error(f"`{name}` cannot be a label")
        spellings = self.assembly.spellings.get(key, [label] if key == label.upper() else [])
        if (
            name != label
            and spellings != [label]
            and (spellings or key in self.parsed.referenced_keys)
        ):
            raise Error(f"the name `{name}` is already in use")

    def get_hover(self, line: int, column: int, markdown: bool) -> tuple[SourceSpan, str] | None:
        """Return the span and description of the token at a position, as Markdown or text."""
        match = self.find_token(line, column)
        if match is None:
            return None
        statement, index = match
        token, spec = (
            statement.get_token(index),
            self.parsed.mnemonics.get(statement.get_normalized_token(index)),
        )
        excerpts = []
        if (label := self.find_label(line, column)) and label not in self.assembly.labels:
            parts = ["External label, which another file defines"]
        elif label:
            target = self.assembly.labels[label]
            parts = [f"Label at x{target.address:04X}, line {target.line + 1}"]
            excerpts = [self.parsed.lines[target.line].strip()[:200]]
        elif spec and index == statement.label_count:
            parts = [f"`{spec.usage}`: {spec.description}", *self._describe_encoding(statement)]
        elif token in REGISTERS:
            number = REGISTERS[token]
            parts = [f"Register {number}{_REGISTER_ROLES.get(number, '')}"]
        elif (value := parse_number(token)) is not None and -0x8000 <= value <= isa.WORD:
            word = value & isa.WORD
            parts = [f"`#{isa.to_signed(word)}` = `x{word:04X}` = `b{word:016b}`"]
        else:
            parts = self._describe_encoding(statement)
        if markdown:  # an indented block, which nothing in the line can break out of
            text = "\n\n".join([*parts, *(f"    {excerpt}" for excerpt in excerpts)])
        else:
            text = "\n".join([*(part.replace("`", "") for part in parts), *excerpts])
        return (self.parsed.get_span(statement, index), text) if text else None

    def _describe_encoding(self, statement: Statement) -> list[str]:
        has_error = any(
            diagnostic.severity == "error" and diagnostic.span.line == statement.line
            for diagnostic in self.assembly.diagnostics
        )
        if has_error or not statement.size:
            return []
        address = f"At x{statement.address:04X}"
        if statement.size > 1:
            return [f"{address}: {format_count(statement.size, 'word')}"]
        section = next(s for s in self.assembly.sections if statement in s.statements)
        word = section.words[statement.address - section.origin]
        return [f"{address}: `x{word:04X}` = `{_format_fields(statement.spec, word)}`"]

    def get_completions(self, line: int, column: int) -> tuple[SourceSpan, list[CompletionItem]]:
        """Return the span of the partial token before a position, and its completions."""
        text = self.parsed.lines[line] if line < len(self.parsed.lines) else ""
        prefix = text[:column]
        tokens, spans = lexer.tokenize_line(prefix), lexer.get_token_spans(prefix)
        start = len(prefix)
        is_quoted = line in self.parsed.continuation_lines or (
            bool(tokens) and tokens[-1][0] in "\"'"
        )
        if spans and spans[-1][1] == start and not prefix.endswith(":"):
            tokens, start = tokens[:-1], spans[-1][0]
        items = (
            []
            if is_quoted or lexer.get_comment(prefix)
            else list(self._generate_completions(tokens))
        )
        return SourceSpan(line, start, len(prefix), text), items

    def _generate_completions(self, previous_tokens: list[str]) -> Iterator[CompletionItem]:
        mnemonic_index = next(
            (
                i
                for i, token in enumerate(previous_tokens[:2])
                if token.upper() in self.parsed.mnemonics
            ),
            None,
        )
        if mnemonic_index is None:
            if len(previous_tokens) < 2:
                for spec in self.parsed.instruction_set.specs + DIRECTIVES:
                    yield CompletionItem(spec.name, "mnemonic", f"{spec.usage}: {spec.description}")
            return
        position = len(previous_tokens) - mnemonic_index - 1
        for operand in self.parsed.mnemonics[previous_tokens[mnemonic_index].upper()].operands[
            position : position + 1
        ]:
            if operand.register_field:
                yield from (CompletionItem(f"R{number}", "register") for number in range(8))
            if operand.allows_label:
                for name, address in self.assembly.symbols.items():
                    yield CompletionItem(name, "label", f"x{address:04X}")
                for key, declaration in self.assembly.externals.items():
                    if key not in self.assembly.spellings:
                        yield CompletionItem(declaration.get_token(-1), "label", "external")


def _get_label_indexes(statement: Statement) -> list[int]:
    """Return the indexes of the tokens of `statement` that are, or may be, labels."""
    if statement.spec is INVALID:
        return [i for i in range(len(statement.tokens)) if i != statement.label_count]
    indexes = list(range(statement.label_count))
    return [*indexes, len(statement.tokens) - 1] if statement.has_label_operand else indexes


def _format_fields(spec: InstructionSpec, word: int) -> str:
    """Return `word` in binary, with a space between its fields."""
    boundaries = {12} if spec.is_instruction else {4, 8, 12}
    for operand in spec.operands if spec.is_instruction else ():
        field = operand.select_field(word)
        boundaries |= {field.low, field.low + field.width}
    offsets = sorted(16 - bit for bit in {0, 16, *boundaries})
    return " ".join(f"{word:016b}"[start:end] for start, end in pairwise(offsets))
