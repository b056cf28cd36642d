"""Judge the numeric cells: warp them, hide the worst, predict each from the rest, and flip its coin."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from inlier.inference.auditing import cell_coins, junk_rows
from inlier.inference.auditing.covariates import category_offsets
from inlier.inference.auditing.mixtures import predict_cells
from inlier.inference.auditing.numeric_columns import NumericColumn
from inlier.inference.auditing.screening import Screen, Warped, screen
from inlier.models.aliases import Array

_LEAST_SMOOTH_SHARE = 0.4
_FITS_WITHIN_SDS = 3.0
_LOG_EVIDENCE_OF_A_SWAP = 10.0


class JudgedNumbers(NamedTuple):
    proba: Array
    expected: Array
    log_scrambled: Array
    """For each row, the log likelihood ratio that its cells have nothing to do with each other."""


class Numbers:
    """A cell at a spike, such as an honest zero, is never blamed, and informs the others as a category would.
    One that is `vouched` for is not blamed either, and counts as missing.

    A column that is mostly spikes or gaps has too little left to relate to the others, and is judged by itself.
    """

    def __init__(self, numbers: Array, vouched: Array, trained: Array) -> None:
        self._trained, self._columns = trained, [NumericColumn.of(column) for column in numbers.T]
        self._x = np.where(np.isnan(numbers), np.nanmedian(numbers, axis=0), numbers)
        self._z = self._each(lambda column, x: column.warp.forward(x), self._x)
        self._spike_codes = self._each(NumericColumn.spike_codes, numbers)
        self._judged = ~np.isnan(numbers) & (self._spike_codes < 0) & ~vouched
        step = self._each(lambda column, x: column.resolution * np.exp(column.warp.log_slope(x)), self._x)
        self._rounding = step**2 / 24
        self._joint = joint = np.flatnonzero(self._judged.mean(0) >= _LEAST_SMOOTH_SHARE)
        self._floor = np.median(self._rounding[:, joint], axis=0) + 1e-5
        self._cells = Warped(self._z[:, joint], np.zeros((len(numbers), len(joint))), ~self._judged[:, joint])
        self._screened = screen(self._cells, self._floor, trained) if len(joint) else None

    def _each(self, function: Callable[[NumericColumn, Array], Array], table: Array) -> Array:
        return np.column_stack([function(column, x) for column, x in zip(self._columns, table.T, strict=True)])

    def tidied(self) -> Array:
        """The warped cells, with the missing and the suspect ones replaced, for predicting categories from."""
        tidy = self._z.copy()
        if self._screened:
            at_spike = self._spike_codes[:, self._joint] >= 0
            tidy[:, self._joint] = np.where(at_spike, self._cells.z, self._screened.filled)
        return tidy

    def judge(self, codes: Array, rng: np.random.Generator) -> JudgedNumbers:
        """`codes` are the rows' categories, which are trusted here."""
        joint, z = self._joint, self._z
        mean, variance, log_density = np.zeros(z.shape), np.ones(z.shape), np.zeros(len(z))
        hidden = np.zeros(z.shape, bool)
        if screened := self._screen_given(codes):
            prediction = predict_cells(self._cells.z - self._cells.offset, screened, self._floor, self._trained, rng)
            mean[:, joint], variance[:, joint] = prediction.mean + self._cells.offset, prediction.variance
            log_density, hidden[:, joint] = prediction.log_density, screened.hidden
        tapers, log_bad = zip(*map(cell_coins.weigh_column, self._columns, self._x.T, mean.T), strict=True)
        densities = np.stack(tapers, -1), np.stack(log_bad, -1)
        evidence = cell_coins.Evidence((z - mean) ** 2, variance, self._rounding, *densities, self._judged)
        coins = cell_coins.learn_coins(evidence.take(self._trained))
        proba, log_cell_density, variance, _ = cell_coins.flip(evidence, coins)
        # A good row explains its visible cells together, and pays a coin for each of its hidden ones.
        log_density = log_density + (log_cell_density * (hidden & self._judged)).sum(1)
        scrambled = junk_rows.log_scrambled_density(z[:, joint], self._judged[:, joint]) - log_density
        if screened:
            proba[:, joint] = _shared_out(proba[:, joint], screened) * self._judged[:, joint]
        rows, worst, partner = self._swaps(proba, mean, variance)
        proba[rows, partner] = proba[rows, worst]
        scrambled[rows] -= _LOG_EVIDENCE_OF_A_SWAP
        return JudgedNumbers(proba, self._each(lambda column, values: column.warp.backward(values), mean), scrambled)

    def _screen_given(self, codes: Array) -> Screen | None:
        codes = np.column_stack([codes, self._spike_codes[:, self._spike_codes.max(0) >= 0]])
        offset = None
        if self._screened and codes.shape[1]:
            offset = category_offsets(codes, self._screened, self._floor, self._trained)
        if offset is None:
            return self._screened
        self._cells = self._cells._replace(offset=offset)
        return screen(self._cells, self._floor, self._trained)

    def _swaps(self, proba: Array, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        """The rows, and pairs of columns, where a bad cell and another odd one would each fit in the other's place."""
        reach = _FITS_WITHIN_SDS * np.sqrt(variance)
        odd = (np.abs(self._z - mean) > reach) & self._judged
        # Among many odd cells, some pair would fit by chance.
        rows = np.flatnonzero((proba.max(1) > 0.5) & (odd.sum(1) == 2))
        worst, x, mean, reach = proba[rows].argmax(1), self._x[rows], mean[rows], reach[rows]
        low, high = (self._each(lambda column, z: column.warp.backward(z), mean + side * reach) for side in (-1, 1))
        at = np.arange(len(rows)), worst
        fits = odd[rows] & (low < x[at][:, None]) & (x[at][:, None] < high)
        fits &= (low[at][:, None] < x) & (x < high[at][:, None])
        found = fits.any(1)
        return rows[found], worst[found], fits.argmax(1)[found]


def _shared_out(proba: Array, screened: Screen) -> Array:
    """A hidden cell shares its blame with the cells whose hiding would have served as well."""
    share_of_hidden = np.take_along_axis(proba, screened.stands_for, axis=1) * screened.share
    return np.maximum(np.where(screened.hidden, 0, proba), share_of_hidden)
