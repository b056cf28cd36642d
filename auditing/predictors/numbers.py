"""What each numeric cell should be: warp the columns, hide the worst cells, and predict each from the rest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from inlier.auditing.predictors.covariates import category_offsets
from inlier.auditing.predictors.mixtures import predict_cells
from inlier.auditing.predictors.numeric_columns import NumericColumn
from inlier.auditing.predictors.screening import Screen, Warped, screen
from inlier.auditing.predictors.series import Series, SeriesPrediction, predict_in_series
from inlier.models.aliases import Array

_LEAST_SMOOTH = 0.4
"""The share of a column that spikes and gaps must leave, for it to be related to the others."""


class PredictedNumbers(NamedTuple):
    """The arrays are (row, column), and on the warped scale but for `x`."""

    columns: list[NumericColumn]
    x: Array
    z: Array
    mean: Array
    variance: Array
    rounding: Array
    """The variance that rounding adds, and a category that no other row has. The coin does not rescale it."""
    judged: Array
    joint: Array
    """The places of the columns that were modelled together. `screened` has only these."""
    screened: Screen | None
    log_density: Array
    """Of each row's visible cells."""
    in_series: dict[int, SeriesPrediction]

    def along(self, series: Series, varies: Array, learned: Array) -> "PredictedNumbers":
        """With what each cell's own group and neighbours in time say of it, in the columns that `varies` marks."""
        mean, variance, rounding, found = self.mean.copy(), self.variance.copy(), self.rounding.copy(), {}
        no_series = np.full((2, len(mean)), -1), np.zeros(len(mean), bool)
        for place in map(int, np.flatnonzero(varies)):
            by_row = SeriesPrediction(mean[:, place], variance[:, place], rounding[:, place], *no_series)
            cells = self.columns[place].warp, self.z[:, place], by_row, self.judged[:, place]
            found[place] = predict_in_series(series, *cells, learned)
            mean[:, place], variance[:, place], rounding[:, place] = found[place][:3]
        return self._replace(mean=mean, variance=variance, rounding=rounding, in_series=found)

    def unwarped(self, z: Array) -> Array:
        return np.column_stack([column.warp.backward(one) for column, one in zip(self.columns, z.T, strict=True)])


class NumberPredictor:
    """A cell at a spike, such as an honest zero, is never flagged, and informs the others as a category would.
    One that is `structural` is not flagged either, and counts as missing.

    A column that is mostly spikes or gaps has too little left to relate to the others, and is judged by itself.
    """

    def __init__(self, numbers: Array, structural: Array, learned: Array, trained: Array) -> None:
        self._trained, self._columns = trained, [NumericColumn.of(column[learned]) for column in numbers.T]
        self._x = np.where(np.isnan(numbers), np.nanmedian(numbers, axis=0), numbers)
        self._z = self._each(lambda column, x: column.warp.forward(x), self._x)
        self._spike_codes = self._each(NumericColumn.spike_codes, numbers)
        self._judged = ~np.isnan(numbers) & (self._spike_codes < 0) & ~structural
        step = self._each(lambda column, x: column.resolution * np.exp(column.warp.log_slope(x)), self._x)
        self._rounding = step**2 / 24
        self._joint = joint = np.flatnonzero(self._judged.mean(0) >= _LEAST_SMOOTH)
        self._floor = np.median(self._rounding[:, joint], axis=0) + 1e-5
        self._cells = Warped(self._z[:, joint], np.zeros((len(numbers), len(joint))), ~self._judged[:, joint])
        self._screened = screen(self._cells, self._floor, trained) if len(joint) else None

    def _each(self, function: Callable[[NumericColumn, Array], Array], table: Array) -> Array:
        return np.column_stack([function(column, x) for column, x in zip(self._columns, table.T, strict=True)])

    def tidied(self) -> tuple[Array, Array]:
        """The warped cells with the missing and the suspect ones replaced; and as they were written."""
        tidy = self._z.copy()
        if self._screened:
            at_spike = self._spike_codes[:, self._joint] >= 0
            tidy[:, self._joint] = np.where(at_spike, self._cells.z, self._screened.filled)
        return tidy, self._z

    def predict(self, codes: Array, rng: np.random.Generator) -> PredictedNumbers:
        """`codes` are the rows' categories, which are trusted here."""
        joint, z, cells, screened, found = self._joint, self._z, self._cells, self._screened, None
        codes = np.column_stack([codes, self._spike_codes[:, self._spike_codes.max(0) >= 0]])
        if screened and codes.shape[1] and (found := category_offsets(codes, screened, self._floor, self._trained)):
            cells = cells._replace(offset=found.mean)
            screened = screen(cells, self._floor, self._trained)
        mean, variance, log_density = np.zeros(z.shape), np.ones(z.shape), np.zeros(len(z))
        rounding = self._rounding.copy()
        if screened:
            prediction = predict_cells(cells.z - cells.offset, screened, self._floor, self._trained, rng)
            mean[:, joint], variance[:, joint] = prediction.mean + cells.offset, prediction.variance
            if found:
                variance[:, joint] *= found.inflation
                rounding[:, joint] += found.unknown
            log_density = prediction.log_density
        return PredictedNumbers(
            self._columns, self._x, z, mean, variance, rounding, self._judged, joint, screened, log_density, {}
        )
