"""Users' text, made safe to show."""

import re
import unicodedata

_DIRECTION_OVERRIDES = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(value: object, width: int | None = None) -> str:
    """One line in which control characters, terminal escapes among them, are spelled out."""
    text = "".join(
        repr(character)[1:-1]
        if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") or character in _DIRECTION_OVERRIDES
        else character
        for character in str(value)
    )
    return text if width is None or len(text) <= width else text[: width - 3] + "..."


def inert(value: object) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = printable(value)
    is_formula = text.startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-\d+(\.\d*)?(e[-+]?\d+)?", text)
    return "'" + text if is_formula else text


def as_text(value: object) -> str:
    """A cell as text, with 1.0 and 1 the same: blanks make a column of whole numbers floats."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)
