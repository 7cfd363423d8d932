"""Reports a mistake in an extension at the extension's own line."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
lazy import linecache
lazy import traceback

from lc3hw.errors import Error
lazy from lc3hw.diagnostics import Diagnostic, SourceSpan

_PACKAGE_DIRECTORY = os.path.dirname(__file__)

#: The files of the extensions that have been loaded, as their code objects name them.
extension_files: set[str] = set()


class Origin(NamedTuple):
    """A line of an extension."""

    file: str
    line: int  #: counted from 1

    def create_span(self, label: str = "") -> SourceSpan:
        text = linecache.getline(self.file, self.line).rstrip()
        start = len(text) - len(text.lstrip())
        return SourceSpan(self.line - 1, start, len(text), text, label, self.file)


class ExtensionError(Error):
    """`origins` has the line that is wrong, then any that it clashes with."""

    def __init__(self, message: str, *origins: Origin) -> None:
        super().__init__(message, *origins)

    def __str__(self) -> str:
        return self.diagnostics[0].report(show_severity=False)

    @property
    def diagnostics(self) -> Sequence[Diagnostic]:
        message, *origins = self.args
        if not origins:
            return [Diagnostic("error", "", message)]
        span, *related = (origin.create_span() for origin in origins)
        return [Diagnostic("error", span.file, message, span, tuple(related))]


def get_caller_origin() -> Origin:
    """Return the line, outside this package's API, that led to the call."""
    frame = sys._getframe(1)
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == _PACKAGE_DIRECTORY:
        frame = frame.f_back
    extension_files.add(frame.f_code.co_filename)
    return Origin(frame.f_code.co_filename, frame.f_lineno)


@contextmanager
def locate_errors(function: Callable[..., Any] | None = None) -> Iterator[None]:
    """Turn an exception from extension code into an `ExtensionError` at its innermost line.

    If the traceback has no line of an extension, `function`'s definition is blamed.
    """
    try:
        yield
    except ExtensionError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        origins = [Origin(frame.filename, frame.lineno or 1) for frame in frames]
        message = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError) and error.filename:
            origins.append(Origin(error.filename, error.lineno or 1))
            message = f"{type(error).__name__}: {error.msg}"
        if code := getattr(function, "__code__", None):
            origins.insert(0, Origin(code.co_filename, code.co_firstlineno))
        origins = [origin for origin in origins if origin.file in extension_files]
        if not origins:
            raise
        raise ExtensionError(message, origins[-1]) from error
