"""Rewrites a grader's `assert` statements, so that one that fails shows the values it compared."""

import ast
import reprlib
from typing import Any

from lc3hw import isa
from lc3hw.sim.grading.differences import format_excerpt, format_text_mismatch, format_word

EXPLAIN_NAME = "@explain"  #: no source can spell these names
OPERAND_NAMES = "@left", "@right"
OPERATORS = dict(
    zip(
        (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn, ast.Is, ast.IsNot),
        ("==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not"),
        strict=True,
    )
)
_REPR = reprlib.Repr(maxlist=20, maxtuple=20, maxdict=10, maxstring=120, maxother=120)


class AssertRewriter(ast.NodeTransformer):
    """Gives a message to each `assert` that has none. Every operand is still evaluated once."""

    def __init__(self, text: str) -> None:
        self.text = text  #: of the file

    def visit_Assert(self, node: ast.Assert) -> list[ast.Assert]:
        if isinstance(node.test, ast.Tuple) and node.test.elts:
            message = "an `assert` of a tuple never fails: remove the parentheses"
            raise SyntaxError(message, ("", node.lineno, 0, ""))
        if node.msg:
            return [node]
        is_conjunction = isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.And)
        tests = getattr(node.test, "values", []) if is_conjunction else [node.test]
        return [ast.copy_location(_create_assert(test, self.text), node) for test in tests]


def _get_source(node: ast.expr, text: str) -> str:
    """Keep the file's spelling, in which addresses are hexadecimal, if it is on one line."""
    is_one_line = node.lineno == node.end_lineno
    return is_one_line and ast.get_source_segment(text, node) or ast.unparse(node)


def _create_assert(test: ast.expr, text: str) -> ast.Assert:
    source = _get_source(test, text)
    if not isinstance(test, ast.Compare) or len(test.ops) > 1:
        return ast.Assert(test, ast.Constant(f"`{source}` is false"))
    operands = [test.left, test.comparators[0]]
    left, right = (
        ast.NamedExpr(ast.Name(name, ast.Store()), operand)
        for name, operand in zip(OPERAND_NAMES, operands, strict=True)
    )
    values: list[ast.expr] = [ast.Name(name, ast.Load()) for name in OPERAND_NAMES]
    operator = OPERATORS[type(test.ops[0])]
    if operator == "==":  # the actual value is on the left, unless that is a constant
        is_reversed = isinstance(test.left, ast.Constant)
        source = _get_source(operands[is_reversed], text)
        values = values[::-1] if is_reversed else values
    arguments = [ast.Constant(source), ast.Constant(operator), *values]
    message = ast.Call(ast.Name(EXPLAIN_NAME, ast.Load()), arguments)
    return ast.Assert(ast.Compare(left, test.ops, [right]), message)


def explain_comparison(source: str, operator: str, left: Any, right: Any) -> str:
    """For `==`, `source` is the text of the actual value, `left`."""
    if operator != "==":
        return f"`{source}` is false: {_format_value(left)} {operator} {_format_value(right)}"
    if type(left) is type(right) and isinstance(left, str | bytes):
        return f"{source}: {format_text_mismatch(_encode(right), _encode(left))}"
    if (
        type(left) is type(right) is int
        and -0x8000 <= min(left, right) <= max(left, right) <= 0xFFFF
    ):
        if (left - right) & isa.WORD == 0:
            return f"{source}: expected {right}, got {left}; `read_signed` reads a signed word"
        expected, actual = format_word(right & isa.WORD), format_word(left & isa.WORD)
        return f"{source}: expected {expected}, got {actual}"
    return f"{source}: expected {_REPR.repr(right)}, got {_REPR.repr(left)}"


def _encode(text: str | bytes) -> bytes:
    if isinstance(text, bytes):
        return text
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace")


def _format_value(value: Any) -> str:
    if isinstance(value, str | bytes):
        return format_excerpt(_encode(value), length=200)
    return _REPR.repr(value)
