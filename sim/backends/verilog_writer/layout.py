"""The layout of Verilog text: declarations, strings and long lines."""

import re
import textwrap
from itertools import accumulate, pairwise

MAX_LINE_LENGTH = 94  #: before the indentation of a module and a block


def format_range(width: int) -> str:
    return f"[{width - 1}:0] " if width > 1 else ""


def format_string(text: str) -> str:
    """Return a string literal. Any byte but plain ASCII becomes an octal escape."""
    data = text.encode(errors="surrogateescape")
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: rb"\%03o" % match[0][0], data)
    return f'"{escaped.decode()}"'


def indent_lines(lines: list[str]) -> list[str]:
    return [line and f"  {line}" for line in lines]


def wrap_line(line: str, indent: int = 4) -> list[str]:
    """Break `line` at spaces, and indent the later lines by `indent` more than the first."""
    margin = " " * (len(line) - len(line.lstrip()) + indent)
    return textwrap.wrap(
        line,
        MAX_LINE_LENGTH,
        subsequent_indent=margin,
        break_long_words=False,
        break_on_hyphens=False,
    )


def format_statement(condition: str, assignment: str) -> list[str]:
    """`condition` is text such as `else if (ld_pc) `, or empty."""
    if condition and len(condition + assignment) > MAX_LINE_LENGTH:
        return wrap_line(condition) + wrap_line(f"  {assignment}")
    return wrap_line(condition + assignment)


def format_assignment(start: str, expression: str) -> list[str]:
    """Return lines for `start expression;`. A long one has a line for each choice or term."""
    text = f"{expression};"
    is_long = len(start) + len(text) >= MAX_LINE_LENGTH
    depths = list(accumulate((char in "({[") - (char in ")}]") for char in text))
    for separator, min_count in (" : ", 2), (" | ", 4):
        matches = re.finditer(re.escape(separator), text)
        ends = [match.end() for match in matches if not depths[match.start()]]
        if len(ends) >= (1 if is_long else min_count):
            terms = (text[low:high] for low, high in pairwise([0, *ends, len(text)]))
            return [start, *(line for term in terms for line in wrap_line(f"    {term}"))]
    return wrap_line(f"{start} {text}")
