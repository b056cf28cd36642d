"""The rule that a column is another on a new scale: its log, its square, or in other units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import MEASURES, Field, Table
from inlier.auditing.core.words import said
from inlier.models.aliases import Array

_ROWS, _LEAST_VALUES, _MOST_TRIED = 500, 12, 3
_SCALES: dict[str, Callable[[Array], Array]] = {
    "{} on another scale": np.positive,
    "the log of {}": np.log,
    "the log of 1 + {}": np.log1p,
    "the square of {}": np.square,
    "the square root of {}": np.sqrt,
    "the inverse of {}": np.reciprocal,
}


@dataclass(frozen=True)
class Transform(Rule):
    """Learned only where every row obeys. Where some do not, the two columns predict each other, which finds those.

    It does not confirm the original, since a slip there is carried over.
    """

    source = "arithmetic"
    column: Any
    original: Any
    scale: str

    @property
    def text(self) -> str:
        return f"{said(self.column)} is {self.scale.format(said(self.original))}"

    @property
    def derives(self) -> tuple[Any, ...]:
        return (self.column,)

    def judge(self, table: Table) -> Breaches:
        filled = ~np.isnan(table[self.column].x)
        return Breaches(
            filled, np.zeros(0, int), 1.0, [Suspect(self.column, lambda _: self.text)], {self.column: filled}
        )


def learn_transforms(table: Table) -> list[Rule]:
    columns, rows = [one for one in table.of_kind(*MEASURES) if one.name not in table.derived], table.sample(_ROWS)
    if len(columns) < 2:
        return []
    ranks = rankdata([column.x[rows] for column in columns], axis=1, nan_policy="omit")
    ranks = np.nan_to_num(ranks - (np.isfinite(ranks).sum(1, keepdims=True) + 1) / 2)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True).clip(1e-9)
    closeness, rules = np.tril(np.abs(ranks @ ranks.T), -1), dict[Field, Rule]()
    for place, column in enumerate(columns):
        for other in (columns[at] for at in np.flatnonzero(closeness[place] > 0.98)[:_MOST_TRIED]):
            if other not in rules and column not in rules and (scale := _scale(other, column)):
                rules[column] = Transform(column.name, other.name, scale)
    return list(rules.values())


def _scale(source: Field, column: Field) -> str | None:
    known = ~np.isnan(column.x)
    x, y = source.x[known], column.x[known]
    if np.isnan(x).any() or len(np.unique(x[:_ROWS])) < _LEAST_VALUES:
        return None
    for name, function in _SCALES.items():
        with np.errstate(all="ignore"):
            scaled = function(x)
        if np.isfinite(scaled).all() and scaled.std():
            line = np.polynomial.Polynomial.fit(scaled, y, 1)
            if np.abs(y - line(scaled)).max() <= min(column.step, y.std() / 20) + 1e-6 * np.abs(y).max():
                return name
    return None
