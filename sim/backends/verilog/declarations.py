"""What the sources declare and a netlist loses: modules, named constants and array directions.

The text is scanned, not parsed, so a constant is known only if its value is a literal.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from lc3hw.sim.backends.verilog.sources import STRING_OR_COMMENT

LITERAL = r"\d*\s*'[sS]?[bodhBODH]\s*[0-9a-fA-F_]+|0[xX][0-9a-fA-F_]+|\d[\d_]*"
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}
_MODULE = re.compile(
    r"\b(?:module|interface)\s+(?:automatic\s+)?(\w+|\\\S+)(.*?)\bend(?:module|interface)", re.S
)


class ModuleText(NamedTuple):
    path: str
    text: str  #: from after its name to its end, without comments and strings


def parse_literal(text: str) -> tuple[int, int | None] | None:
    """Return the value of a number, and its width if it has one."""
    if not re.fullmatch(LITERAL, text := text.strip()):
        return None
    width, apostrophe, digits = re.sub(r"[\s_]", "", text).lower().rpartition("'")
    try:
        if not apostrophe:
            return int(digits, 16 if "x" in digits else 10), None
        digits = digits.removeprefix("s")
        return int(digits[1:], _BASES[digits[0]]), int(width) if width else None
    except ValueError:
        return None


class Declarations:
    def __init__(self, texts: Mapping[str, str]) -> None:
        """`texts` is by path."""
        self.texts = {
            path: re.sub(STRING_OR_COMMENT, " ", text, flags=re.S) for path, text in texts.items()
        }
        self.text = "\n".join(self.texts.values())

    @cached_property
    def modules(self) -> dict[str, ModuleText]:
        return {
            name: ModuleText(path, body)
            for path, text in self.texts.items()
            for name, body in _MODULE.findall(text)
        }

    def find_hierarchy(self, top: str) -> set[str]:
        """Return `top` and every module below it."""
        names, pending = {top}, [top]
        while pending:
            body = self.modules[pending.pop()].text
            instances = re.findall(r"(?<![.\w])(\w+|\\\S+)(?=\s*#|\s+[\w\\]\S*\s*[(\[])", body)
            pending += (new_names := (self.modules.keys() & instances) - names)
            names |= new_names
        return names

    @cached_property
    def constants(self) -> dict[str, int]:
        """Enum members, parameters and macros, other than those with several values."""
        values: dict[str, set[int]] = {}
        for name, value in self._iterate_constants():
            values.setdefault(name, set()).add(value)
        return {name: min(options) for name, options in values.items() if len(options) == 1}

    def _iterate_constants(self) -> Iterator[tuple[str, int]]:
        for members in re.findall(r"\benum\b[^{;]*\{([^}]*)\}", self.text):
            value = -1
            for name, _, text in (member.partition("=") for member in members.split(",")):
                literal = parse_literal(text) if text else (value + 1, None)
                if not literal or not name.strip().isidentifier():
                    break
                yield name.strip(), (value := literal[0])
        for declaration in re.findall(r"\b(?:localparam|parameter)\b[^;]*", self.text):
            for name, text in re.findall(r"(\w+)\s*=\s*([^,)]*)", declaration):
                if literal := parse_literal(text):
                    yield name, literal[0]
        for name, text in re.findall(r"`define[ \t]+(\w+)[ \t]+(.*)", self.text):
            if literal := parse_literal(text):
                yield name, literal[0]

    def find_state_names(self, register_name: str) -> dict[int, str]:
        """Return, by value, the constants that are assigned to a state register or its input."""
        leaf = re.escape(register_name.rpartition(".")[2])
        pattern = rf"\b(?:\w*(?:{leaf}|next|nxt)\w*|ns)\s*<?=(?!=)([^;]*)"
        names: dict[int, str] = {}
        for expression in re.findall(pattern, self.text, re.I):
            for name in re.findall(r"(\w+)\s*(?=:(?!:)|$)", expression):
                if name in self.constants:
                    names.setdefault(self.constants[name], name)
        for members in re.findall(r"\benum\b[^{;]*\{([^}]*)\}", self.text):
            member_names = self.constants.keys() & re.findall(r"\w+", members)
            if len(member_names & {*names.values()}) > len(names) // 2:
                return {self.constants[name]: name for name in sorted(member_names)}
        return names

    def is_ascending_array(self, name: str) -> bool:
        """Whether the array of 8 words `name` has index 0 on the left, in its high bits."""
        leaf = re.escape(name.rpartition(".")[2])
        packed = rf"\[\s*0\s*:[^\]]*\]\s*\[[^\]]*\]\s*{leaf}\s*[;,]"
        unpacked = rf"(?:\]|\w\s)\s*{leaf}\s*\[\s*(?:0\s*:[^\]]*|8|[A-Z_]+)\s*\]\s*[;,]"
        return bool(re.search(f"{packed}|{unpacked}", self.text))
