"""The table of commands, and the parsing of a command line."""

import inspect
import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import NamedTuple

from lc3hw.errors import UsageError
from lc3hw.sim.debugger.repl.session import ReplSession

type Handler = Callable[[ReplSession, str], None]


class ReplCommand(NamedTuple):
    usage: str
    aliases: tuple[str, ...]
    repeats: bool  #: whether an empty line at the terminal runs it again
    handler: Handler

    @property
    def help_text(self) -> str:
        return inspect.getdoc(self.handler) or ""


class CommandTable(dict[str, ReplCommand]):
    def register_command(
        self, usage: str, *aliases: str, repeats: bool = False
    ) -> Callable[[Handler], Handler]:
        def add_handler(handler: Handler) -> Handler:
            self[usage.split()[0]] = ReplCommand(usage, aliases, repeats, handler)
            return handler

        return add_handler

    def find_command(self, word: str) -> ReplCommand:
        """Return the command that has `word` as its name, an alias or a unique prefix."""
        word = word.lower()
        for name, command in self.items():
            if word in (name, *command.aliases):
                return command
        names = [name for name in self if name.startswith(word)]
        if len(names) == 1:
            return self[names[0]]
        choices = " or ".join(f"`{name}`" for name in names or get_close_matches(word, self, 2))
        hint = f"did you mean {choices}?" if choices else "`help` lists the commands"
        raise UsageError(f"unknown command `{word}`; {hint}")

    def parse_line(self, line: str) -> tuple[ReplCommand, str]:
        """Return the command of `line`, and its argument text."""
        word, text = [*line.split(None, 1), ""][:2]
        if match := re.fullmatch(r"(x|p|print)/(\d*)[a-z]*", word):  # gdb's `x/8x ADDRESS`
            word, text = match[1], f"{text}:{match[2]}" if match[2] else text
        command, text = self.find_command(word), text.strip()
        takes_argument, needs_argument = " " in command.usage, re.match(r"\S+ [^[]", command.usage)
        if text and not takes_argument or needs_argument and not text:
            raise UsageError(f"the usage is `{command.usage}`")
        return command, text


def parse_count(text: str, default: int = 1) -> int:
    digits = text.replace(",", "").replace("_", "").removeprefix("#")
    if text and not (digits.isdecimal() and len(digits) < 19 and int(digits)):
        raise UsageError(f"expected a count of 1 or more, not `{text}`")
    return int(digits) if text else default
