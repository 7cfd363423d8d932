"""Number syntax: `#10`, `10`, `x1F`, `0x1F`, `b101`, `0b101`, each with a sign."""

_PREFIXES = {"x": 16, "0x": 16, "b": 2, "0b": 2}
_DIGITS = {2: "01", 10: "0123456789", 16: "0123456789abcdef"}
_MAX_DIGIT_COUNT = 100  # Python refuses to convert very long decimals


def parse_number_with_base(text: str) -> tuple[int, int] | None:
    """Return the value and base of a number, or None if `text` is not one."""
    digits = text.removeprefix("#")
    if digits.isdecimal() and digits.isascii() and len(digits) <= _MAX_DIGIT_COUNT:
        return int(digits), 10  # the common case
    rest, signs = text.lower(), ""
    if rest.startswith(("-", "+")):
        signs, rest = rest[0], rest[1:]
    rest = rest.removeprefix("#")
    if rest.startswith(("-", "+")):
        signs, rest = signs + rest[0], rest[1:]
    prefix = rest[:2] if rest.startswith("0") else rest[:1]
    base = _PREFIXES.get(prefix, 10)
    if base != 10:
        rest = rest[len(prefix) :]
        if rest.startswith(("-", "+")):
            signs, rest = signs + rest[0], rest[1:]
    if not 0 < len(rest) <= _MAX_DIGIT_COUNT or len(signs) > 1 or rest.strip(_DIGITS[base]):
        return None
    return int(signs + rest, base), base


def parse_number(text: str) -> int | None:
    """Return the value of a number of any size, or None if `text` is not one."""
    number = parse_number_with_base(text)
    return number[0] if number else None
