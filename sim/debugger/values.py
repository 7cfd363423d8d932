"""The text of a word, as every front end shows it."""

from lc3hw import isa

PRINTABLE = range(0x20, 0x7F)


def format_value(word: int) -> str:
    character = f", '{chr(word)}'" if word in PRINTABLE else ""
    return f"x{word:04X} ({isa.to_signed(word)}{character})"


def format_psr(psr: int) -> str:
    mode, codes = "user" if isa.PSR_USER(psr) else "supervisor", isa.format_condition_codes(psr)
    return f"x{psr:04X} ({mode}, priority {isa.PSR_PRIORITY(psr)}, {codes})"


def format_named_value(name: str, word: int) -> str:
    return {"PSR": format_psr, "CC": isa.format_condition_codes}.get(name, format_value)(word)
