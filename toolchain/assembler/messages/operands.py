"""Diagnostics for operands: wrong kind, out of range, undefined or misleading."""

import re
from bisect import bisect
from functools import cached_property

from lc3hw import isa
from lc3hw.isa import Field
from lc3hw.isa.instruction_table import (
    BASE_R,
    OFFSET6,
    REGISTERS,
    SR2_OR_IMM5,
    TRAPVECT8,
    InstructionSpec,
    Operand,
)
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.messages.reporter import DiagnosticReporter, quote_token
from lc3hw.toolchain.assembler.messages.spelling import SpellingIndex, get_spelling_index
from lc3hw.toolchain.assembler.mnemonics import (
    ADDRESS,
    COUNT,
    INVALID,
    STRING,
    VALUE,
)
from lc3hw.toolchain.assembler.numbers import parse_number
from lc3hw.toolchain.assembler.parser import Statement
lazy from lc3hw.toolchain.assembler.layout import Assembly

_MAX_OTHER_USE_COUNT = 3
_REGISTER_VARIANTS = {"LD": "LDR", "ST": "STR", "JSR": "JSRR", "BR": "JMP", "BRnzp": "JMP"}
_LABEL_VARIANTS = {"LDR": "LD", "STR": "ST", "JSRR": "JSR", "JMP": "BR"}


class OperandReporter(DiagnosticReporter):
    def __init__(self, assembly: Assembly) -> None:
        super().__init__(assembly.parsed)
        self.assembly = assembly
        self._undefined_keys: set[str] = set()
        self._early_ends: set[int] = set()

    def report_invalid_operand(self, statement: Statement, index: int, operand: Operand) -> None:
        """Report that token `index` is not of a kind that `operand` accepts."""
        if self.report_invalid_character(statement, index):
            return
        token = statement.get_token(index)
        span = self.get_span(statement, index)
        if token[0] == '"' and not lexer.is_string(token):
            self.report_unterminated_string(statement, index)
        elif operand is STRING:
            self.add_error(
                f"expected a string, found {quote_token(token)}", span, "put it in double quotes"
            )
        elif operand.register_field and re.fullmatch(r"[Rr](\d+|[Ool])", token):
            self.add_error(
                f"there is no register {quote_token(token)}", span, "registers are R0 to R7"
            )
        elif operand.value_field and lexer.is_character(token):
            message = f"{quote_token(token)} is not one ASCII character"
            self.add_error(message, span, "for more than one byte, use `.STRINGZ`")
        elif operand.allows_label and token not in REGISTERS and token[0] != '"':
            self._report_undefined_label(statement, index)
        else:
            allowed = {
                "a register": operand.register_field,
                "a label": operand.allows_label,
                "a number": operand.value_field,
            }
            expected = " or ".join(kind for kind, is_allowed in allowed.items() if is_allowed)
            help_text = self._suggest_operand_fix(statement.spec, operand, token)
            self.add_error(f"expected {expected}, found {quote_token(token)}", span, help_text)

    def _suggest_operand_fix(self, spec: InstructionSpec, operand: Operand, token: str) -> str:
        find_spec = self.parsed.mnemonics.get
        if token[0] == '"':
            return "store text with `.STRINGZ`, or write one character as `'A'`"
        if token in REGISTERS and (variant := find_spec(_REGISTER_VARIANTS.get(spec.name, ""))):
            return f"for an address in a register, write `{variant.usage}`"
        if operand.value_field and (hint := _suggest_number_fix(token)):
            return hint
        if token not in REGISTERS and parse_number(token) is None:
            if operand is BASE_R and (variant := find_spec(_LABEL_VARIANTS.get(spec.name, ""))):
                return f"for a label, write `{variant.usage}`"
            if operand is SR2_OR_IMM5:
                return "to use the word at a label, first load it into a register with `LD`"
        return f"write `{spec.usage}`"

    def _report_undefined_label(self, statement: Statement, index: int) -> None:
        name, key = statement.get_token(index), statement.get_normalized_token(index)
        if key in self._undefined_keys or key in self._keys_on_invalid_lines:
            return
        self._undefined_keys.add(key)
        message, help_text = f"the label {quote_token(name)} is not defined", ""
        uses = [s for s in self._uses_by_key.get(key, []) if s is not statement]
        notes = [
            self.get_span(s, len(s.tokens) - 1, "also used here")
            for s in uses[:_MAX_OTHER_USE_COUNT]
        ]
        if ignored_statement := self._ignored_by_key.get(key):
            end = bisect(self.parsed.statements, ignored_statement.line, key=lambda s: s.line)
            if end in self._early_ends:  # one `.END` too early is one mistake
                return
            self._early_ends.add(end)
            message = f"the label {quote_token(name)} comes after `.END`"
            help_text = "move `.END` below it: all that follows `.END` is ignored"
            notes = [self.get_span(ignored_statement, 0, "ignored")]
        elif file := self.parsed.placement.private_labels.get(key):
            help_text = f"{file} defines it: to use that, add `.EXTERNAL {name}`"
        elif key in self.parsed.mnemonics:
            help_text = f"`{key}` is an instruction; put a label before it, and use that"
        elif re.split("[-+]", key)[0] in self.assembly.spellings:
            help_text = "an operand cannot be a sum; put a label on the word that you mean"
        elif name[0] in "#0123456789" and (hint := _suggest_number_fix(name)):
            message, help_text = f"{quote_token(name)} is not a number", hint
        elif suggestion := self._label_index.find_closest_match(key, _get_similarity_cutoff(key)):
            labels = self.assembly.spellings[suggestion][:2]
            help_text = f"did you mean {' or '.join(map(quote_token, labels))}?"
        elif hint := _suggest_number_fix(name):
            message, help_text = f"{quote_token(name)} is neither a label nor a number", hint
        self.add_error(message, self.get_span(statement, index), help_text, *notes)

    @cached_property
    def _keys_on_invalid_lines(self) -> set[str]:
        """Tokens that may be labels, on lines with a syntax error."""
        invalid = (s for s in self.parsed.statements if s.spec is INVALID)
        words = [word for s in invalid for word in s.tokens[: 1 if s.label_count else 2]]
        return {re.split("[:：；，]", word)[0].upper() for word in words}

    @cached_property
    def _ignored_by_key(self) -> dict[str, Statement]:
        return {
            statement.get_normalized_token(0): statement
            for statement in reversed(self.parsed.ignored_statements)
        }

    @cached_property
    def _uses_by_key(self) -> dict[str, list[Statement]]:
        uses: dict[str, list[Statement]] = {}
        for statement in self.parsed.statements:
            if statement.has_label_operand:
                uses.setdefault(statement.get_normalized_token(-1), []).append(statement)
        return uses

    @cached_property
    def _label_index(self) -> SpellingIndex:
        return get_spelling_index(tuple(self.assembly.spellings))

    def report_value_out_of_range(
        self, statement: Statement, index: int, operand: Operand, value: int
    ) -> None:
        field, token = operand.value_field, statement.get_token(index)
        assert field
        limit = (field.mask + 1) // 2
        limits = f"{-limit} to {limit - 1}" if field.signed else f"x0 to x{field.mask:X}"
        message = f"{quote_token(token)} does not fit in {field.width} bits"
        help_text = ""
        if operand is SR2_OR_IMM5:
            message = f"immediate {message}"
            help_text = "put the value in a `.FILL`, and load it into a register with `LD`"
            if statement.spec.name == "ADD" and -32 <= value <= 30:
                help_text = "add in two steps, or load the value with `LD`"
            elif limit <= value <= field.mask:
                mask = field(value)
                help_text += f"; lc3as makes it `#{mask}`, which is x{mask & isa.WORD:04X}"
        elif operand is OFFSET6:
            message, help_text = f"offset {message}", "add to the base register first"
        elif field.signed:
            message = f"offset {message}"
            help_text = (
                "a number here is an offset from the next instruction, not an address; use a label"
            )
        elif operand is COUNT:
            message, limits = f"cannot reserve {quote_token(token)} words", "0 to 65535"
        elif operand is VALUE:
            limits = "-32768 to 65535"
        if len(token) > 4 and not token.removeprefix("#").strip("01") and operand is not COUNT:
            help_text = (
                f"this is read as decimal; for binary, write {quote_token('b' + token.lstrip('#'))}"
            )
        self.add_error(
            message, self.get_span(statement, index, f"must be from {limits}"), help_text
        )

    def report_sign_bit_set(
        self, statement: Statement, index: int, field: Field, value: int
    ) -> None:
        token, signed_value = statement.get_token(index), field(value)
        span = self.get_span(statement, index, f"the top bit of these {field.width} is the sign")
        help_text = f"write `#{signed_value}` if you mean that; {value} itself does not fit here"
        self.add_warning(
            f"{quote_token(token)} acts as {signed_value}, not {value}", span, help_text
        )

    def report_suspicious_decimal(
        self, statement: Statement, index: int, operand: Operand, value: int
    ) -> None:
        token = statement.get_token(index)
        help_text = f"for hexadecimal, write `x{value}`"
        if operand is TRAPVECT8:
            word = statement.spec.word | int(str(value), 16)
            trap = self.parsed.instruction_set.decode_word(word)
            if trap and not trap.operands:
                help_text = f"for {trap.name}, write `x{value}`"
        elif operand is not ADDRESS:
            help_text = f"for binary, write `b{token}`"
        message = f"{quote_token(token)} is decimal, and so means x{value:02X}"
        self.add_warning(message, self.get_span(statement, index), help_text)

    def report_unknown_escape(self, statement: Statement, offset: int) -> None:
        span = self.get_span(statement, statement.label_count + 1, "kept as these two characters")
        *earlier_lines, last = statement.tokens[-1][:offset].split("\n")
        start = len(last) if earlier_lines else span.start + offset
        line = span.line + len(earlier_lines)
        span = span._replace(line=line, text=self.parsed.lines[line])
        message = f"unknown escape {quote_token(span.text[start : start + 2])}"
        help_text = "write `\\\\` for a backslash: some assemblers drop this one"
        self.add_warning(message, span._replace(start=start, end=start + 2), help_text)


def _get_similarity_cutoff(key: str) -> float:
    """Accept less similarity for a short `key`, where one wrong letter weighs more."""
    return 0.6 if len(key) <= 3 else 0.75 if len(key) <= 6 else 0.8


def _suggest_number_fix(token: str) -> str:
    """Return help for a `token` that looks like a malformed number, or an empty string."""
    if re.fullmatch(r"(?i)#?\d[\da-f]{0,3}h?", token):
        return f"for hexadecimal, write `x{token.lstrip('#').rstrip('hH')}`"
    if re.fullmatch(r"(?i)0?x-?\w{0,4}\d\w{0,4}", token):
        return "hexadecimal digits are 0 to 9 and A to F"
    if re.match(r"#|-?\d", token):
        return "write a whole number as `#10`, `xA` or `b1010`"
    return ""
