"""The table as the rules see it. Nothing changes one: a repair makes a new table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from inlier.auditing.core.words import WITHHELD, said
from inlier.models.aliases import Array

MEASURES = ("quantity", "count", "levels")
"""The kinds of column whose numbers can be added, compared and predicted."""


@dataclass(frozen=True, eq=False)
class Field:
    """One column. Its *values* are its numbers if it has them, with NaN for none, and else its levels, with None."""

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
    readings: Array | None = None
    """For each level that is no number, the number that its characters suggest, or NaN."""
    sure_readings: Array | None = None
    """A mask of those that can mean nothing else. By default all."""
    is_withheld: bool = False
    """For a key, group or time that is also ignored: no sentence quotes it."""

    def __post_init__(self) -> None:
        for cells in self.codes, self.numbers:
            if cells is not None:
                cells.flags.writeable = False

    def __str__(self) -> str:
        return said(self.name)

    @property
    def x(self) -> Array:
        """The numbers, of a kind that has them."""
        assert self.numbers is not None
        return self.numbers

    @cached_property
    def sizes(self) -> Array:
        """The number of cells of each level."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.levels))

    def take(self, rows: Array | slice) -> "Field":
        return replace(self, codes=self.codes[rows], numbers=None if self.numbers is None else self.numbers[rows])

    def level(self, code: int) -> str:
        value = WITHHELD if self.is_withheld else self.levels[code]
        return said(value if self.kind in MEASURES or not isinstance(value, float) else f"{value:.15g}")

    def number(self, value: float) -> str:
        return WITHHELD if self.is_withheld else said(self.spell(value))

    def values_of(self, codes: Array) -> Array:
        if self.numbers is None:
            return np.append(self.levels, np.array(None))[codes]
        by_code = np.full(len(self.levels) + 1, np.nan)
        by_code[self.codes] = self.numbers
        by_code[-1] = np.nan
        return by_code[codes]

    def codes_of(self, values: Array) -> Array:
        """−1 for a value that no cell has."""
        own = self.values_of(np.arange(len(self.levels)))
        codes = pd.Series(np.arange(len(own)), pd.Index(own, dtype=own.dtype, tupleize_cols=False))
        codes = codes[codes.index.notna() & ~codes.index.duplicated()]
        return np.append(codes, -1)[codes.index.get_indexer(pd.Index(values, dtype=own.dtype, tupleize_cols=False))]

    def written(self, values: Array) -> list[Any]:
        """As the column would write them, with None for no value."""
        spell = self.spell if self.numbers is not None else lambda text: text
        return [
            self.levels[code] if code >= 0 else None if pd.isna(value) else spell(value)
            for value, code in zip(values, self.codes_of(values), strict=True)
        ]

    def repaired(self, rows: Array, values: Array) -> "Field":
        codes, numbers = self.codes.copy(), None if self.numbers is None else self.numbers.copy()
        codes[rows] = self.codes_of(values)
        if numbers is not None:
            numbers[rows] = values
        return replace(self, codes=codes, numbers=numbers)


@dataclass(frozen=True)
class Table:
    fields: Mapping[Any, Field]
    """The columns to judge, by name."""
    learned: Array
    """A mask of the rows that rules are learned from. All rows are judged."""
    distinct: Array
    """A mask of the rows that repeat no earlier one."""
    start: int = 0
    """The first row of the user's table. Those before it are a reference's."""
    group: Field | None = None
    time: Field | None = None
    moved: frozenset[Any] = frozenset()
    """The columns in which a batch lies beyond its reference, as the next year does."""
    derived: frozenset[Any] = frozenset()
    """The columns that are computed from others."""
    determined: Mapping[Any, Any] = field(default_factory=dict)
    """Each column that another one determines, and that one."""

    def __len__(self) -> int:
        return len(self.learned)

    def __getitem__(self, name: Any) -> Field:
        return self.fields[name]

    def of_kind(self, *kinds: str) -> list[Field]:
        return [column for column in self.fields.values() if column.kind in kinds]

    def sample(self, most: int) -> Array:
        """Rows to learn from, in order. They do not depend on the seed, so that neither do the rules."""
        rows = np.flatnonzero(self.learned)
        return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))

    def take(self, rows: Array) -> "Table":
        """These rows as a table of their own, without group or time."""
        fields = {name: column.take(rows) for name, column in self.fields.items()}
        return Table(fields, self.learned[rows], self.distinct[rows])

    def repaired(self, name: Any, rows: Array, values: Array) -> "Table":
        old, new = self[name], self[name].repaired(rows, values)
        group, time = (new if role is old else role for role in (self.group, self.time))
        return replace(self, fields={**self.fields, name: new}, group=group, time=time)
