"""Why the row model doubts a cell or a row, in the table's own terms."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from inlier.auditing.cells.cells_and_rows import TablePosterior
from inlier.auditing.core.ledger import Field, Ledger, named, said
from inlier.auditing.core.scales import from_scale
from inlier.auditing.core.settings import SETTINGS
from inlier.models.aliases import Array

_NAMED, _ROWS, _LEAST_ROWS = 2, 2_000, 4
_LEAST_WEIGHT = 0.15
"""A column with less weight in a prediction, on the scale of correlations, is not named."""


class RowReasons:
    def __init__(self, ledger: Ledger, numeric: list[Field], categorical: list[Field], found: TablePosterior) -> None:
        self._ledger, self._numeric, self._categorical, self._found = ledger, numeric, categorical, found
        self._predicted: Any = found.predicted
        self._leading, self._range = cache(self._leading_for), cache(self._range_of)
        self._sizes = cache(lambda column: np.bincount(column.codes[column.codes >= 0]))

    def by_series(self, place: int) -> Array:
        found = self._predicted.in_series.get(place)
        return np.zeros(len(self._ledger.learned), bool) if found is None else found.by_series

    def _cell(self, column: Field, row: int) -> str | None:
        """Nothing for a cell that is missing or suspect, which the prediction did not use."""
        if column in self._numeric:
            usable = self._found.number_proba[row, self._numeric.index(column)] <= SETTINGS.flagged_above
            return f"{column} {said(column.x[row], digits=5)}" if usable and not np.isnan(column.x[row]) else None
        code = column.codes[row]
        # Of a category with next to no other rows, nothing was learned.
        return f"{column} {column.level(code)}" if code >= 0 and self._sizes(column)[code] >= _LEAST_ROWS else None

    def _like(self, columns: list[Field], row: int) -> str:
        return " and ".join([cell for column in columns if (cell := self._cell(column, row))][:_NAMED])

    def _leading_for(self, place: int) -> list[Field]:
        """The columns that this one's predictions follow most closely."""
        rows = self._ledger.sample(_ROWS)
        mean, weights = self._predicted.mean[rows, place], dict[Field, float]()
        size = np.sqrt(len(rows)) * np.linalg.norm(mean := mean - mean.mean())
        if not size:
            return []
        z = self._predicted.z[rows].clip(-4, 4)
        weights.update(zip(self._numeric, np.abs(mean @ z) / size / z.std(0).clip(1e-9), strict=True))
        for column in self._categorical:
            codes = column.codes[rows] + 1
            sizes = np.bincount(codes)
            between = (np.bincount(codes, mean) ** 2 / np.maximum(sizes, 1)).sum() / (mean @ mean)
            weights[column] = np.sqrt(max(between - np.count_nonzero(sizes) / len(rows), 0))
        del weights[self._numeric[place]]
        leading = [column for column, weight in weights.items() if weight * mean.std() > _LEAST_WEIGHT]
        return sorted(leading, key=weights.__getitem__, reverse=True)[: 3 * _NAMED]

    def _range_of(self, place: int) -> list[Array]:
        mean, reach = self._predicted.mean[:, place], 2 * np.sqrt(self._found.variance[:, place])
        warp = self._predicted.columns[place].warp
        return [from_scale(self._numeric[place], warp.backward(mean + side * reach)) for side in (-1, 1)]

    def of_number(self, place: int, row: int) -> str:
        column = self._numeric[place]
        if self._found.is_stand_in[row, place]:
            return f"{said(column.x[row])} lies apart from the other values of {column}, and seems to stand for unknown"
        usual = " to ".join(dict.fromkeys(column.number(side[row]) for side in self._range(place)))
        if self.by_series(place)[row]:
            return self._of_series(place, row, usual)
        like = self._like(self._leading(place), row)
        return f"rows with {like} have {column} of about {usual}" if like else f"most rows have {column} of {usual}"

    def _of_series(self, place: int, row: int, usual: str) -> str:
        column, group, time = self._numeric[place], self._ledger.group, self._ledger.time
        whose = f"{group} {group.level(group.codes[row])}" if group else "the series"
        near = [at for at in self._predicted.in_series[place].neighbours[:, row] if at >= 0]
        if time and near:
            values = " and ".join(f"{said(column.x[at])} at {time} {time.number(time.x[at])}" for at in near)
            return f"{whose} has {column} of {values}"
        return f"the other rows of {whose} suggest {column} of {usual}"

    def of_category(self, place: int, expected: Array) -> Callable[[int], tuple[Any, str]]:
        column, others = self._categorical[place], [*self._categorical, *self._numeric]
        leading = [others[at] for at in self._found.leading.get(place, ())]

        def explain(row: int) -> tuple[Any, str]:
            like = self._like(leading, row)
            rows = f"rows like this one, with {like}," if like else "rows like this one"
            return column.levels[expected[row]], f"{rows} nearly all have {column} {column.level(expected[row])}"

        return explain

    def of_row(self, row: int) -> str:
        if not self._predicted:
            return "its categories do not go together in other rows"
        z, mean = self._predicted.z[row], self._predicted.mean[row]
        oddness = np.maximum(np.abs(z - mean) / np.sqrt(self._found.variance[row]), np.abs(z))
        oddest = [at for at in np.argsort(-oddness) if self._predicted.judged[row, at]][:3]
        cells = named([f"{self._numeric[at]} {said(self._numeric[at].x[row])}" for at in oddest] or ["its categories"])
        return f"no other row is like it, and no one cell is to blame; the oddest are {cells}"
