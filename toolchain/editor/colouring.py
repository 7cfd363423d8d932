"""The kind of each token of a line, by which an editor colours it."""

from collections.abc import Container, Iterator

from lc3hw.isa.instruction_table import REGISTERS
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.numbers import parse_number


def classify_tokens(line: str, mnemonics: Container[str]) -> Iterator[tuple[int, int, str]]:
    """Yield the start column, the end column and the kind of each token, and of any comment."""
    for start, end in lexer.get_token_spans(line):
        yield start, end, _classify_token(line[start:end], mnemonics)
    if comment := lexer.get_comment(line):
        yield len(line) - len(comment), len(line), "comment"


def _classify_token(token: str, mnemonics: Container[str]) -> str:
    if token[0] in "\"'":
        return "string"
    if token.upper() in mnemonics:
        return "directive" if token[0] == "." else "mnemonic"
    if token in REGISTERS:
        return "register"
    return "label" if parse_number(token) is None else "number"
