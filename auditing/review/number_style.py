"""How a column of text writes its numbers, so that a new one looks like the others."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np

from inlier.tables.reading.numbers import SPACES, TextColumn

_PARTS = re.compile(rf"(?P<before>[^\d.,]*)(?P<digits>[\d.,'’{SPACES}]*\d)(?P<after>\D*)")


def _commonest[T](choices: Iterable[T], default: T) -> T:
    return next(iter(Counter(choices).most_common(1)), (default,))[0]


@dataclass(frozen=True)
class NumberStyle:
    decimal: str
    unit: str
    positive: tuple[str, str]
    negative: tuple[str, str]
    """What stands before the digits, and after them."""
    thousands: str
    places: int
    width: int
    """The fewest digits after the decimal mark, and before it."""

    @classmethod
    def of(cls, column: TextColumn, decimal: str | None) -> Self:
        decimal = decimal or (column.shown_mark() or ".")[0]
        values = column.values[decimal]
        at = np.flatnonzero(~np.isnan(values))
        read = [
            (parts, number)
            for text, number in zip(column.cells.take(at).to_pylist(), values[at], strict=True)
            if (parts := _PARTS.fullmatch(text))
        ]
        before, after = _commonest(((parts["before"], parts["after"]) for parts, x in read if x > 0), ("", ""))
        negative = _commonest(((parts["before"], parts["after"]) for parts, x in read if x < 0), None)
        split = [parts["digits"].partition(decimal) for parts, _ in read]
        wholes = [whole for whole, _, _ in split]
        thousands = _commonest((re.sub(r"\d", "", whole)[:1] for whole in wholes if len(whole) > 3), "")
        places = _commonest((len(fraction) for _, _, fraction in split), 0)
        # 1.25 and 1.50 have a fixed number of places. 1.25 and 1.5 have not.
        is_fixed = sum(len(fraction) >= places for _, _, fraction in split) >= 0.95 * len(split)
        width = _commonest((len(whole) for whole in wholes if whole.startswith("0") and len(whole) > 1), 1)
        width = width if sum(len(whole) >= width for whole in wholes) >= 0.9 * len(wholes) else 1
        negative = negative or (before.removesuffix("+") + "-", after)
        return cls(decimal, column.unit, (before, after), negative, thousands, places * is_fixed, width)

    def write(self, number: float) -> str:
        """No digit is rounded away."""
        digits = repr(abs(number))
        if "e" in digits and 1e-12 < abs(number) < 1e21:
            digits = format(Decimal(digits), "f")
        if "e" in digits:
            digits = digits.replace(".", self.decimal)
        else:
            whole, _, fraction = digits.partition(".")
            whole = f"{int(whole):,}".replace(",", self.thousands) if self.thousands else whole.zfill(self.width)
            fraction = fraction.rstrip("0").ljust(self.places, "0")
            digits = whole + self.decimal + fraction if fraction else whole
        before, after = self.negative if number < 0 else self.positive
        return before + digits + after
