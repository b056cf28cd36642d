"""Which columns show a fit's outliers best."""

import numpy as np
import pandas as pd

from inlier.models.aliases import Array
from inlier.plots.subject import PlotData

_MOST_ROWS = 5_000
_FARTHEST = 10


def ranked_columns(subject: PlotData, by_site: dict[str, Array], groups: pd.Series | None) -> list[int]:
    """Best first: numbers before categories, and those with bad cells, then junk rows, then distinct groups."""
    columns = subject.columns
    numeric = np.array([column.dtype != "category" for column in columns])
    scores = [numeric.astype(float)]
    if "cells" in by_site:
        scores.append((by_site["cells"] > 0.5).sum(0))
    if "rows" in by_site and (junk := by_site["rows"] > 0.5).any():
        scores.append(np.array([_distance(c, junk) if n else 0 for c, n in zip(columns, numeric, strict=True)]))
    if groups is not None:
        scores.append(np.array([_separation(c, groups) if n else 0 for c, n in zip(columns, numeric, strict=True)]))
    return np.lexsort([-np.nan_to_num(score) for score in reversed(scores)]).tolist()


def _distance(column: pd.Series, rows: Array) -> float:
    """Of the rows from the median, in interquartile ranges. It is capped, or one wild value would decide."""
    low, median, high = _sample(column).quantile([0.25, 0.5, 0.75])
    return float(((column[rows] - median).abs() / (high - low or np.inf)).clip(upper=_FARTHEST).mean())


def _separation(column: pd.Series, groups: pd.Series) -> float:
    """The share of the variance of the ranks that lies between the groups."""
    ranks = _sample(column).rank()
    return float(ranks.groupby(_sample(groups), observed=True).transform("mean").var() / (ranks.var() or np.inf))


def _sample(column: pd.Series) -> pd.Series:
    return column.iloc[:: 1 + len(column) // _MOST_ROWS]
