"""The rule that a column is another on a new scale: its log, its square, or in other units."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

from inlier.auditing.core.ledger import MEASURES, Field, Ledger, Rule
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


def find_transforms(ledger: Ledger) -> None:
    """Only where every row obeys. The new column then adds nothing, and would make a smooth model all but singular.

    Where some do not, the two columns are left to predict each other, which finds those rows.
    """
    columns, rows = [one for one in ledger.of_kind(*MEASURES) if one not in ledger.derived], ledger.sample(_ROWS)
    if len(columns) < 2:
        return
    ranks = rankdata([column.x[rows] for column in columns], axis=1, nan_policy="omit")
    ranks = np.nan_to_num(ranks - (np.isfinite(ranks).sum(1, keepdims=True) + 1) / 2)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True).clip(1e-9)
    closeness = np.tril(np.abs(ranks @ ranks.T), -1)
    for place, column in enumerate(columns):
        for other in (columns[at] for at in np.flatnonzero(closeness[place] > 0.98)[:_MOST_TRIED]):
            if other not in ledger.derived and column not in ledger.derived and (scale := _scale(other, column)):
                known = int((~np.isnan(column.x)).sum())
                ledger.rules.append(Rule("arithmetic", f"{column} is {scale.format(other)}", known, known))
                ledger.derived.add(column)
                ledger.judge(column)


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
