"""Converts between bytes and text with backslash escapes."""

import warnings

from lc3hw.errors import UsageError


def escape_keys(keys: bytes) -> str:
    """Return `keys` as printable ASCII that `unescape_keys` reads back."""
    return keys.decode("latin-1").encode("unicode_escape").decode()


def unescape_keys(text: str) -> bytes:
    r"""Decode escapes such as `\n` and `\x1b`. An unknown escape raises `UsageError`."""
    with warnings.catch_warnings(action="error"):
        try:
            data = text.encode("utf-8", "surrogateescape")
            return data.decode("unicode_escape").encode("latin-1")
        except UnicodeError, DeprecationWarning:
            raise UsageError(rf"`{text}` has a bad escape: use \n, \t, \xHH or \\") from None
