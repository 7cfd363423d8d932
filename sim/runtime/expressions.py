"""Expressions over registers and memory, compiled to closures."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from lc3hw import isa
from lc3hw.errors import UsageError
from lc3hw.isa import WORD
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.runtime.machine import REGISTERS

#: Takes R0 to R7, PC and PSR, and a function that reads a word of memory. It never branches, so
#: the words may be those of any back end.
type Evaluate = Callable[[Any, Callable[[Any], Any]], Any]

MAX_TOKEN_COUNT = 100
TOKEN_PATTERN = re.compile(r"'.'|[mM]\[|(?:#|\b0?[xX])-\w+|[#$]?\w+(?:\.\w+)*|[=!<>]=|&&|\|\||\S")
COMPARISONS = {
    **dict.fromkeys(("==", "="), operator.eq),
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "&": operator.and_}
UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "~": operator.inv,
    "!": lambda a: a == 0,
}
CONDITION_CODES = {"N": isa.N, "Z": isa.Z, "P": isa.P}


class Expression(NamedTuple):
    evaluate: Evaluate
    is_constant: bool = False
    is_address: bool = False  #: a label or a hexadecimal number, with any offset
    is_label: bool = False


ZERO = Expression(lambda *_: 0, is_constant=True)


def parse_expression(text: str, program: LoadedProgram) -> Expression:
    parser = ExpressionParser(text, program)
    expression = parser.parse_or()
    if parser.tokens:
        raise UsageError(f"unexpected `{parser.tokens[-1]}` in `{text}`")
    return expression


def _dereference(address: Expression) -> Expression:
    evaluate_address = address.evaluate
    return Expression(
        lambda registers, read_word: read_word(evaluate_address(registers, read_word))
    )


def _combine_operands(
    operation: Callable[[int, int], int], left: Expression, right: Expression
) -> Expression:
    first, second = left.evaluate, right.evaluate
    return Expression(
        lambda registers, read_word: (
            operation(first(registers, read_word), second(registers, read_word)) & WORD
        ),
        left.is_constant and right.is_constant,
    )


class ExpressionParser:
    def __init__(self, text: str, program: LoadedProgram) -> None:
        self.text, self.program = text, program
        self.tokens: list[str] = TOKEN_PATTERN.findall(text)[::-1]
        if len(self.tokens) > MAX_TOKEN_COUNT:
            raise UsageError(f"an expression may have up to {MAX_TOKEN_COUNT} parts")

    def accept_token(self, *choices: str) -> str | None:
        if self.tokens and self.tokens[-1].lower() in choices:
            return self.tokens.pop().lower()
        return None

    # or = and {"||" and}
    def parse_or(self) -> Expression:
        left = self.parse_and()
        while self.accept_token("||", "or"):
            left = _combine_operands(lambda a, b: (a | b) != 0, left, self.parse_and())
        return left

    # and = comparison {"&&" comparison}
    def parse_and(self) -> Expression:
        left = self.parse_comparison()
        while self.accept_token("&&", "and"):
            left = _combine_operands(
                lambda a, b: (a != 0) & (b != 0), left, self.parse_comparison()
            )
        return left

    # comparison = sum [("==" | "<" | ...) sum]
    def parse_comparison(self) -> Expression:
        left = self.parse_sum()
        if not (symbol := self.accept_token(*COMPARISONS)):
            return left
        right, compare = self.parse_sum(), COMPARISONS[symbol]
        if left.is_constant and right.is_constant:  # `COUNT == 3` can only mean the word at COUNT
            if left.is_label:
                left = _dereference(left)
            elif right.is_label:
                right = _dereference(right)
        if left.is_address or right.is_address or compare in (operator.eq, operator.ne):
            return _combine_operands(compare, left, right)
        return _combine_operands(lambda a, b: compare(a ^ 0x8000, b ^ 0x8000), left, right)

    # sum = unary {("+" | "-" | "&") unary}
    def parse_sum(self) -> Expression:
        left = self.parse_unary()
        while symbol := self.accept_token(*ARITHMETIC):
            right = self.parse_unary()
            is_offset = symbol != "&" and not right.is_label
            left = _combine_operands(ARITHMETIC[symbol], left, right)._replace(
                is_address=left.is_address and is_offset, is_label=left.is_label and is_offset
            )
        return left

    # unary = ("-" | "~" | "!" | "*") unary | "(" or ")" | "[" or "]" | name | number
    def parse_unary(self) -> Expression:
        if symbol := self.accept_token(*UNARY):
            operand = self.parse_unary()
            return _combine_operands(lambda a, _: UNARY[symbol](a), operand, ZERO)
        if self.accept_token("*"):
            return _dereference(self.parse_unary())
        if bracket := self.accept_token("(", "[", "m["):
            inner, closing = self.parse_or(), ")" if bracket == "(" else "]"
            if not self.accept_token(closing):
                raise UsageError(f"`{self.text}` lacks a `{closing}`")
            return inner if bracket == "(" else _dereference(inner)
        if not self.tokens:
            raise UsageError(f"`{self.text}` ends too soon" if self.text else "a value is missing")
        return self.parse_atom(self.tokens.pop())

    def parse_atom(self, token: str) -> Expression:
        name = token.upper().removeprefix("$")
        is_label = self.program.has_label(name)
        if name in REGISTERS:
            number = REGISTERS.index(name)
            return Expression(lambda registers, _: registers[number])
        if name == "CC":
            return Expression(lambda registers, _: isa.PSR_CC(registers[REGISTERS.index("PSR")]))
        if len(token) == 3 and token[0] == "'":
            word = ord(token[1]) & WORD
        elif name in CONDITION_CODES and (not is_label or re.search(r"(?i)\bcc\b", self.text)):
            word, is_label = CONDITION_CODES[name], False
        else:
            word = self.program.parse_word(token)
        is_hexadecimal = "X" in name[:2] and "'" not in name
        return Expression(lambda *_: word, True, is_label or is_hexadecimal, is_label)
