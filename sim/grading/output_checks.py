"""The checks of what a program printed."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

lazy import regex

from lc3hw.errors import Error
from lc3hw.sim.grading.case import Case
from lc3hw.sim.grading.differences import (
    format_excerpt,
    format_tail,
    format_text_mismatch,
    get_ignored_bytes,
    normalize_output,
)

REGEX_TIMEOUT = 1.0  #: seconds
#: The opening of a group, a counted repeat, or else an atom: a set, an escape or a character.
PATTERN_TOKEN = re.compile(
    rb"\(\?(?:#[^)]*|P?<\w+>|P=\w+|<?[=!]|>|[a-zA-Z-]*:?)|\{\d*,?\d*\}"
    rb"|(?P<atom>\[\^?\]?(?:\\.|[^]])*\]|\\x\w\w|\\.|[^()|*+?^$.])",
    re.DOTALL,
)


class RegexTimeoutError(Error):
    pass


def check_output(case: Case, output: bytes) -> Iterator[str]:
    """Yield a message for each check of `case` that `output` fails."""
    ignore = case.ignore
    text = normalize_output(output, ignore)
    title = f"output (ignoring {', '.join(ignore)})" if ignore else "output"
    if case.output is not None and normalize_output(case.output, ignore) != text:
        yield f"{title}: {format_text_mismatch(case.output, output, ignore)}"
    for substring in case.output_contains:
        if normalize_output(substring, ignore) not in text:
            expected = format_excerpt(substring)
            yield f"{title}: expected it to contain {expected}, got {format_tail(output)}"
    for substring in case.output_lacks:
        if (offset := text.find(normalize_output(substring, ignore))) >= 0:
            context = format_excerpt(text, max(offset - 20, 0))
            yield f"{title}: expected it not to contain {format_excerpt(substring)}, got {context}"
    for pattern in case.output_matches:
        original, stripped = compile_patterns(pattern, tuple(ignore))
        if not (_search(original, output) or stripped and _search(stripped, text)):
            expected = pattern.decode(errors="backslashreplace")
            yield f"{title}: expected it to match /{expected}/, got {format_tail(output)}"


def _search(pattern: regex.Pattern[bytes], text: bytes) -> bool:
    try:
        return bool(pattern.search(text, timeout=REGEX_TIMEOUT))
    except TimeoutError, MemoryError:
        source = pattern.pattern.decode(errors="backslashreplace")
        message = f"/{source}/ was not found within {REGEX_TIMEOUT:g} s, in {len(text):,} bytes"
        raise RegexTimeoutError(f"output: {message}") from None


@lru_cache(maxsize=256)
def compile_patterns(
    pattern: bytes, ignore: tuple[str, ...]
) -> tuple[regex.Pattern[bytes], regex.Pattern[bytes] | None]:
    """Return `pattern` compiled, and a version for output whose ignored bytes are removed."""
    flags = regex.IGNORECASE if "case" in ignore else 0
    try:
        original = regex.compile(pattern, flags)
        if not (ignored := get_ignored_bytes(ignore)):
            return original, None
        return original, regex.compile(_remove_ignored_atoms(pattern, ignored), flags)
    except (regex.error, ValueError, RecursionError) as error:
        source = pattern.decode(errors="backslashreplace")
        raise Error(f"/{source:.80}/ is not a regular expression: {error}") from None


def _remove_ignored_atoms(pattern: bytes, ignored: Collection[int]) -> bytes:
    def replace_token(token: re.Match[bytes]) -> bytes:
        try:
            matches = regex.findall(token["atom"], bytes(range(256))) if token["atom"] else []
        except regex.error:  # a backreference
            return token[0]
        is_ignored = matches and all(match and match[0] in ignored for match in matches)
        return b"(?:)" if is_ignored else token[0]

    return PATTERN_TOKEN.sub(replace_token, pattern)
