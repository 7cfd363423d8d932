"""Finds extensions by name or path. Loading a file runs its Python."""

import importlib
import os
import sys
from collections.abc import Iterable
from functools import cache, lru_cache
from types import ModuleType
lazy from difflib import get_close_matches

from lc3hw.errors import Error, UsageError
from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
lazy from lc3hw.arguments import check_type, create_argument_error
lazy from lc3hw.extensions.declaration import Extension
lazy from lc3hw.extensions.errors import extension_files, locate_errors
lazy from lc3hw.files import read_bytes

MAX_EXTENSION_SIZE = 1 << 20  #: bytes

#: The name of a built-in extension, the path of a Python file, or an `Extension`
type ExtensionSource = str | os.PathLike[str] | Extension


@cache
def get_builtin_names() -> list[str]:
    file_names = os.listdir(os.path.join(os.path.dirname(__file__), "builtin"))
    return sorted(name[:-3] for name in file_names if name.endswith(".py") and name[0] != "_")


def is_builtin(extension: Extension) -> bool:
    name = extension.name
    return name in get_builtin_names() and extension is load_builtin_extension(name)


def is_extension_file(source: ExtensionSource) -> bool:
    return isinstance(source, os.PathLike) or isinstance(source, str) and source.endswith(".py")


def resolve_extensions(sources: Iterable[ExtensionSource]) -> ExtensionSet:
    """Load `sources` and all that they require. Raise if two of them clash."""
    if isinstance(sources, ExtensionSet):
        return sources
    if isinstance(sources, str) or not isinstance(sources, Iterable):
        raise create_argument_error("extensions", sources, "a list")
    extensions: dict[Extension, None] = {}

    def add_extension(extension: Extension) -> None:
        for name in extension.requires:
            add_extension(load_builtin_extension(name))
        extensions[extension] = None

    for source in sources:
        add_extension(_load_extension(source))
    if not extensions:
        return NO_EXTENSIONS
    return _create_set(*sorted(extensions, key=lambda extension: extension.name))


@lru_cache(maxsize=64)
def _create_set(*extensions: Extension) -> ExtensionSet:
    extension_set = ExtensionSet(extensions)
    extension_set.check_clashes()
    return extension_set


def _load_extension(source: ExtensionSource) -> Extension:
    expected = "names, paths of Python files, or Extensions"
    check_type("extensions", source, str | os.PathLike | Extension, expected)
    if isinstance(source, Extension):
        return source
    path = os.fspath(source)
    if not is_extension_file(source):
        return load_builtin_extension(path)
    return _run_file(path, os.path.realpath(path), read_bytes(path, MAX_EXTENSION_SIZE))


def load_builtin_extension(name: str) -> Extension:
    """This never loads a file of the user's, so `name` may come from an untrusted source."""
    names = get_builtin_names()
    if name.lower() not in names:
        matches = get_close_matches(name.lower(), names, 1)
        hint = f"did you mean `{matches[0]}`?" if matches else f"they are {', '.join(names)}"
        raise UsageError(f"`{name}` is not a built-in extension; {hint}")
    module = importlib.import_module(f"lc3hw.extensions.builtin.{name.lower()}")
    extension: Extension = module.extension
    return extension


_extensions_by_file: dict[tuple[str, bytes], Extension] = {}


def _run_file(path: str, real_path: str, source: bytes) -> Extension:
    """A file is run again only if its text has changed. No bytecode is written beside it."""
    if (real_path, source) not in _extensions_by_file:
        module = ModuleType(f"lc3hw_extension_{len(_extensions_by_file)}")
        module.__file__ = path
        del module.__spec__, module.__loader__  # linecache warns if they are None
        sys.modules[module.__name__] = module  # dataclasses and annotations look there
        extension_files.add(path)
        with locate_errors():
            exec(compile(source, path, "exec"), vars(module))
        extension = getattr(module, "extension", None)
        if not isinstance(extension, Extension):
            raise Error(f'{path} is not an extension: it needs `extension = Extension("NAME")`')
        _extensions_by_file[real_path, source] = extension
    return _extensions_by_file[real_path, source]
