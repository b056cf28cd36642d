"""Notice a table of repeated visits, whose rows are not independent, and say which options would use that."""

import numpy as np

from inlier.auditing.core.table import MEASURES, Field, Table
from inlier.auditing.rules.dependency_search import determinants_in
from inlier.models.aliases import Array
from inlier.models.wording import setting

_LEAST_GROUPS, _MOST_TRIED, _ALIKE = 8, 20, 0.5


def grouping_notes(table: Table) -> list[str]:
    rows = table.sample(20_000)
    measures = table.of_kind(*MEASURES)[:50]
    ranks = {column: _ranks(column.x[rows]) for column in measures}
    times = [column for column in table.of_kind("date", *MEASURES) if _is_coarse(column, rows)][:_MOST_TRIED]
    names = sorted(determinants_in(table), key=lambda column: column.kind in MEASURES)[:_MOST_TRIED]
    for group in (column for column in names if column.kind != "date"):
        codes = group.codes[rows] + 1
        sizes = np.bincount(codes)
        if (sizes > 1).sum() < _LEAST_GROUPS or sizes[codes].mean() < 2.5:
            continue
        # Rows with one count are alike in whatever rises with it. A patient's are alike beyond any such trend.
        trend = _ranks(group.x[rows]) if group.kind in MEASURES else np.zeros(len(rows))
        alike = [_likeness(codes, _beyond(trend, ranks[one])) > _ALIKE for one in measures if one is not group]
        time = next((one for one in times if one is not group and _orders(codes, one.x[rows])), None)
        if time and sum(alike) >= max(1, len(alike) / 3):
            return [
                f"The table seems to follow each {group} over {time}. With {setting(group=group.name)} and "
                f"{setting(time=time.name)}, a value is judged against its own series."
            ]
    return []


def _ranks(x: Array) -> Array:
    ranks = np.searchsorted(np.sort(x), x).astype(float)
    return np.where(np.isnan(x), 0, ranks - ranks[~np.isnan(x)].mean()) if (~np.isnan(x)).any() else np.zeros(len(x))


def _beyond(trend: Array, ranks: Array) -> Array:
    return ranks - trend * (trend @ ranks) / max(trend @ trend, 1e-12)


def _is_coarse(column: Field, rows: Array) -> bool:
    """Unlike a counter of the rows, which orders any group's."""
    return column.kind == "date" or len(np.unique(column.x[rows])) < 0.9 * len(rows)


def _likeness(codes: Array, ranks: Array) -> float:
    """The correlation between two rows of one group."""
    sizes, sums, squares = (np.bincount(codes, weights) for weights in (None, ranks, ranks**2))
    return float((sums**2 - squares).sum() / (sizes @ (sizes - 1)) / max(ranks.var(), 1e-12))


def _orders(codes: Array, x: Array) -> bool:
    """Whether each group's rows come in the order of these values, with no ties."""
    order = np.argsort(codes, kind="stable")
    steps = np.diff(x[order])[np.diff(codes[order]) == 0]
    return bool(max((steps > 0).mean(), (steps < 0).mean()) > 0.97)
