"""Copies of a design's files for the sandbox that Yosys runs in, and their original locations."""

import os
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Sequence
from typing import NamedTuple

from lc3hw.diagnostics import Diagnostic, SourceSpan
from lc3hw.errors import Error
from lc3hw.files import read_bytes

MAX_FILE_BYTES = 16_000_000
MAX_FILE_COUNT = 1000
STRING_OR_COMMENT = r'"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/'
_TOKEN = re.compile(
    rf"(`include\s*)?({STRING_OR_COMMENT})|\balways_comb\b|\$(?:finish|stop)\b", re.S
)
#: The front ends differ on a latch in `always_comb`, and refuse tasks that end a simulation.
_REPLACEMENTS = {"always_comb": "always @(*)", "$finish": "$write ", "$stop": "$write"}
_DATA_FILE_NAME = re.compile(r"[^%]*\.(mem[hb]?|hex|bin|txt|data?|list|mif|vmem|rom|ram|ini)", re.I)
_STAGED_LOCATION = re.compile(r"(file\d+\.\w+):(\d+)(?:[.:](\d+))?")


class SourceError(Error):
    """A design has errors, each with its file and line."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__("\n\n".join(d.report(show_severity=False) for d in diagnostics))
        self._diagnostics = diagnostics

    @property
    def diagnostics(self) -> Sequence[Diagnostic]:
        return self._diagnostics


class SourceFile(NamedTuple):
    path: str
    text: str
    staged_text: str


def read_text(path: str) -> str:
    data = read_bytes(path, MAX_FILE_BYTES)
    encoding = "utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    return re.sub("\r\n?", "\n", data.decode(encoding, "replace"))


class StagedSources:
    """The files `paths`, and all that they include or load, under names that need no quoting.

    A file name in a source is looked up beside that source, and then in `directories`.
    """

    def __init__(self, paths: Sequence[str], directories: Sequence[str] = ()) -> None:
        self.directories = [*directories, *dict.fromkeys(map(os.path.dirname, paths))]
        self.files: dict[str, SourceFile] = {}  #: by staged name
        self.missing_names: list[str] = []  #: of data files, for which an empty one is staged
        self._names_by_path: dict[str, str] = {}
        self.included_names: set[str] = set()
        names = dict.fromkeys(self._stage_file(path, ".sv") for path in paths)
        #: The staged names to compile. A package must precede its users.
        self.source_names = sorted(
            (name for name in names if name not in self.included_names),
            key=lambda name: not re.search(r"^\s*package\s", self.files[name].text, re.M),
        )

    @property
    def texts(self) -> dict[str, str]:
        """By path, the text of each source and included file."""
        return {file.path: file.text for name, file in self.files.items() if name.endswith(".sv")}

    def _stage_file(self, path: str, extension: str) -> str:
        if (identity := os.path.realpath(path)) in self._names_by_path:
            return self._names_by_path[identity]
        if len(self._names_by_path) == MAX_FILE_COUNT:
            raise Error(f"the design has too many files: the limit is {MAX_FILE_COUNT:,}")
        name = self._names_by_path[identity] = f"file{len(self._names_by_path)}{extension}"
        staged_text = text = read_text(path)
        if extension == ".sv":
            staged_text = _TOKEN.sub(lambda match: self._rewrite_token(match, path), text)
        self.files[name] = SourceFile(path, text, staged_text + "\n")
        return name

    def _rewrite_token(self, match: re.Match[str], path: str) -> str:
        directive, literal = match.groups()
        if literal is None:
            return _REPLACEMENTS[match[0]]
        if not literal.startswith('"'):
            return match[0]
        if not directive:
            return f'"{self.stage_data_file(literal[1:-1], os.path.dirname(path))}"'
        if not (included_path := self._find_file(literal[1:-1], os.path.dirname(path))):
            return match[0]
        self.included_names.add(name := self._stage_file(included_path, ".sv"))
        return f'{directive}"{name}"'

    def stage_data_file(self, text: str, directory: str) -> str:
        """Return the staged name of the file that the string `text` names, or else `text`."""
        if path := self._find_file(text, directory):
            return self._stage_file(path, ".mem")
        if not _DATA_FILE_NAME.fullmatch(text):
            return text
        self.missing_names.append(text)
        self.files["empty.mem"] = SourceFile(os.devnull, "", "\n")
        return "empty.mem"

    def _find_file(self, name: str, directory: str) -> str | None:
        """A path from another computer is reduced to its last part."""
        name = re.sub(r"\\+", "/", name)
        for relative_path in name, name.rpartition("/")[2]:
            for parent in directory, *self.directories:
                if os.path.isfile(path := os.path.normpath(os.path.join(parent, relative_path))):
                    return path
        return None

    def create_diagnostic(self, message: str, location: str, help_text: str = "") -> Diagnostic:
        """Return an error at the last staged `NAME:LINE` of `location`, if it has one."""
        diagnostic = Diagnostic("error", "", self.restore_paths(message), help=help_text)
        for name, line, column in reversed(_STAGED_LOCATION.findall(location)):
            if (file := self.files.get(name)) and int(line):
                text = [*file.text.split("\n")[int(line) - 1 :], ""][0]
                start = min(max(int(column or 0) - 1, len(text) - len(text.lstrip())), len(text))
                span = SourceSpan(int(line) - 1, start, start, text, is_underlined=bool(column))
                return diagnostic._replace(file=file.path, span=span)
        return diagnostic

    def restore_paths(self, text: str) -> str:
        def get_path(match: re.Match[str]) -> str:
            return self.files[match[0]].path if match[0] in self.files else match[0]

        return re.sub(r"file\d+\.(sv|mem)", get_path, text)
