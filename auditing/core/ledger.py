"""The table as the rules see it, and the ledger in which they enter what they learn and what they blame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from inlier.auditing.core.settings import SETTINGS
from inlier.models.aliases import Array

MEASURES = ("quantity", "count", "levels")
"""The kinds of column whose numbers can be added, compared and predicted."""
WITHHELD = "(ignored)"
"""What an output has in place of a cell of an ignored column."""


def said(value: Any, width: int = 40, digits: int = 10) -> str:
    """A value inside a sentence."""
    if isinstance(value, float | np.floating):
        value = float(f"{value:.{digits}g}") if abs(value) < 10**digits else round(value, 2)
        return f"{value:,.15g}" if abs(value) >= 1e4 or value % 1 else f"{value:.15g}"  # A year has no comma.
    text = " ".join(str(value).split())
    text = text.removesuffix(" 00:00:00") if isinstance(value, datetime) else text
    return text if len(text) <= width else text[: width - 3] + "..."


@dataclass(eq=False)
class Field:
    """One column. A cell that has been blamed is repaired or emptied here, so that no later rule trips on it."""

    name: Any
    kind: str
    codes: Array
    """Each cell's place in `levels`; −1 if it is missing. Cells that mean the same share a code."""
    levels: Array
    numbers: Array | None = None
    """NaN where a cell is missing or is no number. Dates are in days, and clock times in minutes."""
    spell: Callable[[float], Any] = float
    """From such a number to what the column would write."""
    step: float = 0.0
    """The last decimal place that is written."""
    is_withheld: bool = False
    """For a key, group or time that is also ignored: no sentence quotes it."""

    def __str__(self) -> str:
        return said(self.name)

    @property
    def x(self) -> Array:
        """The numbers, of a kind that has them."""
        assert self.numbers is not None
        return self.numbers

    def from_row(self, first: int) -> "Field":
        return replace(self, codes=self.codes[first:], numbers=None if self.numbers is None else self.numbers[first:])

    def level(self, code: int) -> str:
        value = WITHHELD if self.is_withheld else self.levels[code]
        return said(value if self.kind in MEASURES or not isinstance(value, float) else f"{value:.15g}")

    def number(self, value: float) -> str:
        return WITHHELD if self.is_withheld else said(self.spell(value))


class Rule(NamedTuple):
    source: str
    text: str
    rows: int
    """Those to which it applies."""
    obeying: int


@dataclass
class CellFlags:
    """For one column: each cell's probability of being wrong, and why each flagged one was flagged."""

    proba: Array
    flagged: dict[int, tuple[Any, str, str]] = field(default_factory=dict)
    """By row: the expected value, the source and the reason."""

    def from_row(self, first: int) -> "CellFlags":
        return CellFlags(self.proba[first:], {row - first: one for row, one in self.flagged.items() if row >= first})


@dataclass
class Ledger:
    fields: list[Field]
    learned: Array
    """A mask of the rows that rules are learned from. All rows are judged."""
    group: Field | None = None
    time: Field | None = None
    rules: list[Rule] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cell_flags: dict[Field, CellFlags] = field(default_factory=dict)
    """Of each column that something has judged."""
    determined: dict[Field, Field] = field(default_factory=dict)
    """Each column that another one determines, and that one."""
    derived: set[Field] = field(default_factory=set)
    """The columns that are computed from others."""
    moved: set[Field] = field(default_factory=set)
    """The columns in which a batch lies beyond its reference, as the next year does. Only rules can judge them."""

    def of_kind(self, *kinds: str) -> list[Field]:
        return [column for column in self.fields if column.kind in kinds]

    def sample(self, most: int) -> Array:
        """Rows to learn from, in order. They do not depend on the seed, so that neither do the rules."""
        rows = np.flatnonzero(self.learned)
        return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))

    def judge(self, column: Field) -> CellFlags:
        return self.cell_flags.setdefault(column, CellFlags(np.zeros(len(self.learned))))

    def blame(
        self, column: Field, rows: Array, proba: Array | float, source: str, explain: Callable[[int], tuple[Any, str]]
    ) -> Array:
        """Enter these probabilities, and return a mask of the rows newly flagged. A cell keeps its first flag.

        `explain` gives the expected value and the reason for the row at a place in `rows`.
        """
        flags = self.judge(column)
        proba = np.broadcast_to(proba, len(rows))
        new = (proba > SETTINGS.flagged_above) & (flags.proba[rows] <= SETTINGS.flagged_above)
        for place in np.flatnonzero(new):
            expected, reason = explain(int(place))
            flags.flagged[int(rows[place])] = expected, source, reason
        flags.proba[rows] = np.maximum(flags.proba[rows], proba)
        return new


def put_numbers(column: Field, rows: Array, numbers: Array | float) -> None:
    column.x[rows], column.codes[rows] = numbers, -1


def put_codes(column: Field, rows: Array, codes: Array | int) -> None:
    if column.numbers is not None:
        by_code = np.full(len(column.levels) + 1, np.nan)
        by_code[column.codes] = column.numbers
        by_code[-1] = np.nan
        column.numbers[rows] = by_code[codes]
    column.codes[rows] = codes


def named(columns: Sequence[Any], most: int = 4) -> str:
    """As in "a, b and c"."""
    more = [f"{len(columns) - most} more"] if len(columns) > most else []
    names = [said(column) for column in columns[:most]] + more
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
