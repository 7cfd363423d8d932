"""Diagnostics for files that are not source, and for syntax errors."""

from collections.abc import Sequence

from lc3hw.diagnostics import FILE_START, SourceSpan
from lc3hw.isa.instruction_table import (
    REGISTERS,
)
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.lint import suggest_operandless_mnemonic
from lc3hw.toolchain.assembler.messages.replacements import describe_replacement
from lc3hw.toolchain.assembler.messages.reporter import (
    DiagnosticReporter,
    format_count,
    quote_token,
)
from lc3hw.toolchain.assembler.messages.spelling import get_spelling_index
from lc3hw.toolchain.assembler.mnemonics import (
    BLKW,
    DIRECTIVES,
    FILL,
    FOREIGN_MNEMONICS,
    INVALID,
    LABEL_ONLY,
    STRINGZ,
)
from lc3hw.toolchain.assembler.numbers import parse_number
from lc3hw.toolchain.assembler.parser import (
    MAX_LINE_COUNT,
    MAX_LINE_LENGTH,
    MAX_SOURCE_SIZE,
    Statement,
    is_label,
)

_ORIGIN_HELP = "begin the program with `.ORIG x3000`"


class SyntaxReporter(DiagnosticReporter):
    def report_source_too_large(self) -> None:
        limits = f"{MAX_SOURCE_SIZE:,} characters and {MAX_LINE_COUNT:,} lines"
        self.add_error(f"the source is too large: the limits are {limits}", FILE_START)

    def report_line_too_long(self) -> None:
        line = next(n for n, text in enumerate(self.parsed.lines) if len(text) > MAX_LINE_LENGTH)
        self.add_error(
            f"the line is too long: the limit is {MAX_LINE_LENGTH:,} characters",
            SourceSpan(line, 0, 0, ""),
        )

    def report_binary_file(self) -> None:
        help_text = "if it is a source, save it as UTF-8 and not as UTF-16"
        self.add_error("this is not a text file: it holds zero bytes", FILE_START, help_text)

    def report_missing_origin(self) -> None:
        is_empty = not any(line.strip() for line in self.parsed.lines)
        self.add_error(
            "the file is empty" if is_empty else "there is no `.ORIG`", FILE_START, _ORIGIN_HELP
        )

    def report_code_before_origin(self, statement: Statement) -> None:
        if not self.parsed.log.error_count:  # otherwise the invalid line may be the .ORIG
            span = self.get_span(statement, statement.label_count, "this has no address")
            mnemonic = quote_token(statement.get_token(statement.label_count))
            self.add_error(f"{mnemonic} comes before any `.ORIG`", span, _ORIGIN_HELP)

    def report_invalid_label(self, statement: Statement, index: int) -> None:
        if self.report_invalid_character(statement):
            return
        name = statement.get_token(index)
        if name in REGISTERS:
            kind, help_text = "register", f"give it another name, such as `SAVE_{name.upper()}`"
        elif name[0] in "'\"":
            kind, help_text = "text", "to store text, put `.STRINGZ` before it"
        elif statement.spec is LABEL_ONLY:
            kind, help_text = "number", "to store it, put `.FILL` before it"
            if len(name) == 16 and not name.strip("01"):
                help_text = "a file of binary words is machine code: name it NAME.bin"
        else:
            kind, help_text = "number", "start the label with a letter, or remove the number"
        self.add_error(
            f"the {kind} {quote_token(name)} cannot be a label",
            self.get_span(statement, index),
            help_text,
        )

    def report_invalid_statement(self, statement: Statement) -> None:
        if self.report_invalid_character(statement):
            return
        second_key = statement.get_normalized_token(1) if len(statement.tokens) > 1 else ""
        if statement.spec is INVALID:
            self._report_missing_mnemonic(statement)
        elif not statement.label_count and second_key in self.parsed.mnemonics:
            name = statement.get_token(0)
            message = f"{quote_token(name)} is an instruction, so it cannot be a label"
            help_text = (
                f"write one instruction on each line, or rename the label, say to `{name}_1`"
            )
            self.add_error(message, self.get_span(statement, 0), help_text)
        else:
            self._report_operand_count(statement)

    def _report_operand_count(self, statement: Statement) -> None:
        spec, tokens = statement.spec, statement.tokens
        max_count = 2 if spec is BLKW else len(spec.operands)
        extra_index = statement.label_count + 1 + max_count
        actual_count = len(tokens) - statement.label_count - 1
        expected = format_count(len(spec.operands), "operand") if spec.operands else "no operands"
        message = f"`{spec.name}` takes {expected}, but has {actual_count or 'none'}"
        help_text = f"write `{spec.usage}`"
        if extra_index >= len(tokens):
            if spec.name in ("LDR", "STR") and actual_count == 2 and not _is_value(tokens[-1]):
                help_text = f"for a label, write `{self.parsed.mnemonics[spec.name[:2]].usage}`"
            span = self.get_span(statement, len(tokens) - 1)
            missing = f"expected {spec.operands[actual_count].name}"
            span = span._replace(start=span.end, end=span.end + 1, label=missing)
        else:
            span = self.get_span(statement, extra_index, "not expected", len(tokens) - 1)
            help_text = self._suggest_extra_operand_fix(statement, extra_index) or help_text
        self.add_error(message, span, help_text)

    def _suggest_extra_operand_fix(self, statement: Statement, extra_index: int) -> str:
        spec, tokens = statement.spec, statement.tokens
        if spec is STRINGZ:
            if tokens[extra_index - 1][0] != '"':
                return "put the string in double quotes"
            return 'write a quote inside a string as `\\"`, and `;` before a comment'
        if statement.get_normalized_token(extra_index) in self.parsed.mnemonics:
            return "write one instruction on each line"
        if tokens[extra_index - 1] in ("#", "-", "#-", "x", "R", "r"):
            return f"remove the space after `{tokens[extra_index - 1]}`"
        if tokens[extra_index][0] in "+-" and statement.has_label_operand:
            return "an operand cannot be a sum; put a label on the word that you mean"
        if spec.name in ("LD", "ST") and tokens[extra_index - 1] in REGISTERS:
            return f"to use a base register and an offset, write `{spec.name}R`"
        if spec.name == "BR" and not statement.get_normalized_token(extra_index - 1).strip("NZP"):
            return f"remove the space: `BR{tokens[extra_index - 1]}`"
        if _is_value(tokens[extra_index]):
            return "write one `.FILL` for each word" if spec is FILL else ""
        return "if this is a comment, put `;` before it"

    def _report_missing_mnemonic(self, statement: Statement) -> None:
        """Report a line in which neither of the first two tokens is a mnemonic."""
        tokens = statement.tokens
        first, second = statement.get_normalized_token(0), statement.get_normalized_token(1)
        third = statement.get_normalized_token(2) if len(tokens) > 2 else ""
        mnemonics = self.parsed.mnemonics
        line_span = self.get_span(statement, 0, last_index=len(tokens) - 1)
        if first.startswith(("#", "/*", "*", "--", "%")) and not _is_value(first):
            self.add_error("this is not an instruction", line_span, "a comment begins with `;`")
        elif tokens[0] in REGISTERS:
            self.add_error("these operands have no instruction before them", line_span)
        elif any(a == "." and f".{b}" in mnemonics for a, b in ((first, second), (second, third))):
            self.add_error(
                "a directive has no space after its dot",
                self.get_span(statement, 0 if first == "." else 1),
            )
        elif first in mnemonics:  # with a colon
            self._report_operand_count(Statement(statement.line, tokens, 0, mnemonics[first]))
        elif _is_prose(tokens):
            help_text = "if it is a comment, put `;` before it"
            self.add_error("this is not an instruction", line_span, help_text)
        elif third in mnemonics and is_label(tokens[1]) and not describe_replacement(first):
            message = "there are two words where one label can stand"
            help_text = "join them with `_`, or give each its own line"
            self.add_error(message, self.get_span(statement, 0, last_index=1), help_text)
        elif not third and self._lacks_directive(statement):
            directive = ".STRINGZ" if second[0] == '"' else ".FILL"
            help_text = f"to store it, put `{directive}` before it"
            self.add_error("a value needs a directive", self.get_span(statement, 1), help_text)
        else:
            self.report_unknown_mnemonic(statement, self._guess_mnemonic_index(statement))

    def _guess_mnemonic_index(self, statement: Statement) -> int:
        """Return 1 if the misspelt mnemonic follows a label (`L HLAT`), else 0 (`JRS L`)."""
        tokens = statement.tokens
        first, second = map(statement.get_normalized_token, (0, 1))
        has_third = len(tokens) > 2
        if _is_value(tokens[1]):
            return 0
        if tokens[0].endswith(":") or second[0] == "." or has_third and _is_value(tokens[2]):
            return 1
        if first.startswith("BR"):
            return 0
        instruction_set = self.parsed.instruction_set
        if second in FOREIGN_MNEMONICS or suggest_operandless_mnemonic(second, instruction_set):
            return 1
        is_first_plausible = not has_third and self._suggest_mnemonic(first)
        return 1 if self._suggest_mnemonic(second) and not is_first_plausible else 0

    def _lacks_directive(self, statement: Statement) -> bool:
        """Return whether this is a label and a value, not a misspelt mnemonic and its operand."""
        first, value = statement.get_normalized_token(0), statement.tokens[1]
        unary_mnemonics = ("FILL", "BLKW", "ORIG", "STRINGZ", "TRAP", "BRNZP")
        is_misspelt = (
            first[0] == "."
            or describe_replacement(first)
            or get_spelling_index(unary_mnemonics).find_closest_match(first, 0.75)
        )
        return _is_value(value) and value not in REGISTERS and is_label(first) and not is_misspelt

    def report_unknown_mnemonic(self, statement: Statement, index: int) -> None:
        name, key = statement.get_token(index), statement.get_normalized_token(index)
        kind = "directive" if key.startswith(".") else "instruction"
        help_text = self._suggest_mnemonic(key, statement.tokens[index + 1 :])
        help_text = help_text or "if it is a comment, put `;` before it"
        if key in FOREIGN_MNEMONICS and len(statement.tokens) == 1:
            help_text += f"; if it is a label, write `{name}:`"
        if kind == "directive" and not self._suggest_mnemonic(key):
            names = (spec.name for spec in DIRECTIVES)
            help_text = f"the directives are {', '.join(names)}"
        self.add_error(
            f"{quote_token(name)} is not an LC-3 {kind}", self.get_span(statement, index), help_text
        )

    def _suggest_mnemonic(self, key: str, operands: Sequence[str] = ()) -> str:
        if replacement := describe_replacement(key, operands):
            return replacement
        instructions = self.parsed.instruction_set.specs
        for spec in instructions:
            rest = key.removeprefix(spec.name)
            if spec.operands and rest != key and _is_value(rest) and rest[0] != "B":
                return f"put a space after `{spec.name}`"
        known = DIRECTIVES if key.startswith(".") else DIRECTIVES + instructions
        index = get_spelling_index(tuple(spec.name.upper() for spec in known))
        exact = (name for name in (f".{key}", key.lstrip(".")) if name in self.parsed.mnemonics)
        suggestion = next(exact, None) or index.find_closest_match(key)
        return f"did you mean `{self.parsed.mnemonics[suggestion].name}`?" if suggestion else ""


def _is_prose(tokens: list[str]) -> bool:
    """Return whether `tokens` are several words with no operand or directive among them."""
    return len(tokens) > 3 and not any(_is_value(token) or token[0] == "." for token in tokens)


def _is_value(token: str) -> bool:
    """Return whether `token` can only be an operand."""
    quoted = token.startswith('"') or lexer.is_character(token)
    return quoted or token in REGISTERS or parse_number(token) is not None
