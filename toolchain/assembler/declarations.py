"""Comment lines that enable a built-in extension: `;@extension NAME`, and complx's `;@plugin`.

A source is untrusted, so a declaration never names a file.
"""

import re
from collections.abc import Sequence

from lc3hw.diagnostics import Diagnostic, SourceSpan
from lc3hw.errors import Error
from lc3hw.extensions.declaration import Extension
from lc3hw.extensions.loader import is_extension_file, load_builtin_extension, resolve_extensions
from lc3hw.toolchain.assembler.numbers import parse_number
lazy from lc3hw.toolchain.assembler.parser import ParsedSource

_DECLARATION = re.compile(r"(?i)[\s\ufeff]*(;@(extension|plugin)(?![^\s;])([^;]*))")
_MAX_WORD_LENGTH = 40

#: By complx's file name: the extension, and the value that each parameter must have.
_PLUGINS: dict[str, tuple[str, dict[str, int]]] = {
    "lc3_multiply": ("multiply", {}),
    "lc3_random": ("random", {"address": 0xFEED}),
    "lc3_udiv": ("udiv", {"vector": 0x80}),
}


def apply_declarations(parsed: ParsedSource, allow_declared: bool) -> None:
    """Add the declared extensions to `parsed.extensions`, and log each invalid declaration."""
    for line, text in enumerate(parsed.lines):
        if not (match := _DECLARATION.match(text)):
            continue
        words = [word[:_MAX_WORD_LENGTH] for word in match[3].split()]
        parse_words = _parse_plugin if match[2].lower() == "plugin" else _parse_extension
        try:
            extension = parse_words(words)
            if not allow_declared and extension not in parsed.extensions:
                enabled = ", ".join(parsed.extensions.names) or "none"
                raise Error(
                    f"the extension `{extension.name}` is not allowed here (enabled: {enabled})"
                )
            parsed.extensions = resolve_extensions([*parsed.extensions, extension])
        except Error as error:
            start = match.start(1)
            span = SourceSpan(line, start, start + len(match[1].rstrip()), text)
            message = error.diagnostics[0].message
            parsed.log.add_diagnostic(Diagnostic("error", parsed.name, message, span))


def _parse_extension(words: Sequence[str]) -> Extension:
    if len(words) != 1:
        raise Error(f"`;@extension` takes one name, but has {len(words) or 'none'}")
    if is_extension_file(words[0]):
        raise Error(f"a source cannot load the file `{words[0]}`: pass it with `--extension`")
    return load_builtin_extension(words[0])


def _parse_plugin(words: Sequence[str]) -> Extension:
    parameters = {key: value for key, _, value in (word.partition("=") for word in words)}
    file_name = parameters.pop("filename", "")
    if not file_name:
        raise Error("`;@plugin` needs `filename=NAME`")
    if file_name not in _PLUGINS:
        supported = ", ".join(_PLUGINS)
        raise Error(f"the complx plugin `{file_name}` is not supported; these are: {supported}")
    name, expected = _PLUGINS[file_name]
    if {key: parse_number(value) for key, value in parameters.items()} != expected:
        usage = " ".join(f"`{key}=x{value:X}`" for key, value in expected.items())
        raise Error(f"the plugin `{file_name}` is supported only with {usage or 'no parameters'}")
    return load_builtin_extension(name)
