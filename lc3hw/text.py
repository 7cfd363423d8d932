"""Text for a terminal."""

lazy import unicodedata


def escape_control_characters(text: str) -> str:
    """Return `text` with all that a terminal would act on escaped, except newlines and tabs."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def get_display_width(text: str) -> int:
    """Return the number of terminal columns that `text` takes."""
    if text.isascii():
        return len(text)
    wide_count = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide_count - sum(bool(unicodedata.combining(c)) for c in text)


def escape_line(text: str) -> str:
    return escape_control_characters(text).replace("\n", "\\n").replace("\t", "\\t")
