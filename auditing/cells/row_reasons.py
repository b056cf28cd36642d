"""Why the row model doubts a cell or a row, in the table's own terms."""

from collections.abc import Callable
from functools import cache

import numpy as np

from inlier.auditing.cells.number_coin import Explanations
from inlier.auditing.cells.wrong_numbers import NumberCases
from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE
from inlier.auditing.core.scales import from_scale
from inlier.auditing.core.table import Field, Table
from inlier.auditing.core.words import named, said
from inlier.auditing.predictors.rows import RowPredictions
from inlier.models.aliases import Array

_NAMED, _ROWS, _LEAST_ROWS = 2, 2_000, 4
_LEAST_WEIGHT = 0.15
"""A column with less weight in a prediction, on the scale of correlations, is not named."""


def _like(columns: list[Field], row: int) -> str:
    """The row's first cells in these columns. Of a category with next to no other rows, nothing was learned."""
    cells = []
    for column in columns:
        if column.kind not in ("category", "code"):
            cells += [] if np.isnan(column.x[row]) else [f"{column} {said(column.x[row], digits=5)}"]
        elif (code := column.codes[row]) >= 0 and column.sizes[code] >= _LEAST_ROWS:
            cells.append(f"{column} {column.level(code)}")
    return " and ".join(cells[:_NAMED])


class NumberReasons:
    def __init__(self, table: Table, predicted: RowPredictions, found: Explanations, cases: NumberCases) -> None:
        assert predicted.cells
        self._table, self._cells, self._found, self._cases = table, predicted.cells, found, cases
        self._numeric, self._categorical = predicted.numeric, predicted.categorical
        self._leading, self._range = cache(self._leading_for), cache(self._range_of)

    def sources(self, place: int) -> dict[str, Array]:
        """The rows for each."""
        if (in_series := self._cells.in_series.get(place)) is None:
            return {"row": np.arange(len(self._table))}
        return {"series": np.flatnonzero(in_series.by_series), "row": np.flatnonzero(~in_series.by_series)}

    def of(self, place: int, rows: Array) -> Callable[[int], str]:
        return lambda at: self._usual(place, rows[at]) + self._slip(place, rows[at])

    def _leading_for(self, place: int) -> list[Field]:
        """The columns that this one's predictions follow most closely."""
        rows = self._table.sample(_ROWS)
        mean, weights = self._cells.mean[rows, place], dict[Field, float]()
        size = np.sqrt(len(rows)) * np.linalg.norm(mean := mean - mean.mean())
        if not size:
            return []
        z = self._cells.z[rows].clip(-4, 4)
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
        mean, reach = self._cells.mean[:, place], 2 * np.sqrt(self._found.variance[:, place])
        # The range keeps to values that occur, unless the prediction itself lies beyond them.
        rows = self._table.sample(_ROWS)
        usual = np.where(self._found.surprise[rows, place] > FLAGGED_ABOVE, mean[rows], self._cells.z[rows, place])
        low, high = np.quantile(usual, [0.002, 0.998])
        inside = (low < mean) & (mean < high)
        ends = [np.where(inside, end.clip(low, high), end) for end in (mean - reach, mean + reach)]
        return [from_scale(self._numeric[place], self._cells.columns[place].warp.backward(end)) for end in ends]

    def _usual(self, place: int, row: int) -> str:
        column, in_series = self._numeric[place], self._cells.in_series.get(place)
        usual = " to ".join(dict.fromkeys(column.number(side[row]) for side in self._range(place)))
        if in_series and in_series.by_series[row]:
            group, time = self._table.group, self._table.time
            whose = f"{group} {group.level(group.codes[row])}" if group else "the series"
            if time and (near := [at for at in in_series.neighbours[:, row] if at >= 0]):
                values = " and ".join(f"{said(column.x[at])} at {time} {time.number(time.x[at])}" for at in near)
                return f"{whose} has {column} of {values}"
            return f"the other rows of {whose} suggest {column} of {usual}"
        unused = [self._numeric[at] for at in np.flatnonzero(self._found.surprise[row] > FLAGGED_ABOVE)]
        like = _like([other for other in self._leading(place) if other not in unused], row)
        values, spikes = f"about {usual}" if " to " in usual else usual, self._cells.columns[place].spikes
        if len(spikes):  # The range is that of the other values.
            common = column.number(from_scale(column, spikes)[0]) if len(spikes) == 1 else "one of a few set values"
            values = " or ".join(dict.fromkeys([common, values]))
        return f"rows with {like} have {column} of {values}" if like else f"most rows have {column} of {values}"

    def _slip(self, place: int, row: int) -> str:
        column, mended = self._numeric[place], self._cases.mended[row, place]
        if (other := self._cases.swapped_with[row, place]) >= 0:
            return f"; it fits if swapped with {self._numeric[other]}"
        if np.isnan(mended):
            return ""
        return f"; it fits with its {'sign turned' if mended * column.x[row] < 0 else 'decimal point moved'}"


def category_reason(predicted: RowPredictions, place: int, usual: Array) -> Callable[[int], str]:
    column, others = predicted.categorical[place], [*predicted.categorical, *predicted.numeric]
    leading = [others[at] for forest in predicted.forests if forest.place == place for at in forest.leading]

    def reason(row: int) -> str:
        like = _like(leading, row)
        rows = f"rows like this one, with {like}," if like else "rows like this one"
        return f"{rows} nearly all have {column} {column.level(usual[row])}"

    return reason


def row_reason(predicted: RowPredictions, row: int) -> str:
    if not (cells := predicted.cells):
        return "its categories do not go together in other rows"
    z, mean = cells.z[row], cells.mean[row]
    oddness = np.maximum(np.abs(z - mean) / np.sqrt(cells.variance[row] + cells.rounding[row]), np.abs(z))
    oddest = [predicted.numeric[at] for at in np.argsort(-oddness) if cells.judged[row, at]][:3]
    listed = named([f"{column} {said(column.x[row])}" for column in oddest] or ["its categories"])
    return f"it is unlike the other rows, and no one cell is to blame; the oddest are {listed}"
