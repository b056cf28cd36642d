"""The rule that a column is another on a new scale, such as its log, or a weighted sum of others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import MEASURES, Field, Table
from inlier.auditing.core.words import named, said
from inlier.models.aliases import Array

_ROWS, _LEAST_VALUES, _MOST_TRIED, _MOST_SUMMED = 500, 12, 3, 60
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
    """Learned only where every row obeys. Where some do not, the columns predict each other, which finds those.

    It does not confirm the originals, since a slip there is carried over.
    """

    source = "arithmetic"
    column: Any
    meaning: str

    @property
    def text(self) -> str:
        return f"{said(self.column)} is {self.meaning}"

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
                rules[column] = Transform(column.name, scale.format(other))
    return [*rules.values(), *_weighted_sums([column for column in columns if column not in rules], rows)]


def _weighted_sums(columns: list[Field], rows: Array) -> list[Rule]:
    """Each column that the earlier ones give to within its rounding, as a score or an average does."""
    rules, earlier = list[Rule](), list[Field]()
    for column in (column for column in columns[:_MOST_SUMMED] if not np.isnan(column.x).any()):
        if 2 <= len(earlier) <= len(rows) / 5 and len(np.unique(y := column.x[rows])) >= _LEAST_VALUES:
            x = np.column_stack([one.x[rows] - one.x[rows].mean() for one in earlier])
            weights = np.linalg.lstsq(x, y - y.mean())[0]
            allowed = min(column.step + np.abs(weights) @ [one.step for one in earlier], y.std() / 50) + 1e-5 * y.std()
            left = y - x @ weights
            if np.ptp(left) <= 2 * allowed:  # Then in all the rows.
                left = column.x - sum(weight * one.x for weight, one in zip(weights, earlier, strict=True))
            if np.ptp(left) <= 2 * allowed:
                parts = [one for one, size in zip(earlier, np.abs(weights) * x.std(0), strict=True) if size > allowed]
                rules.append(Transform(column.name, f"a weighted sum of {named(parts or earlier)}"))
                continue
        earlier.append(column)
    return rules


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
