"""Decide which cells to hide, so that one bad cell does not make the rest of its row look bad too.

This is the cell coin under a full covariance, with its best pattern found greedily. It is liberal, since a hidden cell
is still judged afterwards, and it settles only which is responsible when several cells disagree with each other.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from inlier.auditing.core.bayes_rule import learn_rate, posterior_proba
from inlier.auditing.predictors.conditionals import chunks, condition
from inlier.models.aliases import Array
from inlier.models.families.missing_cells import find_gaps
from inlier.models.log_space import normalise
from inlier.models.student_t import log_student, student_weights

ROW_DOF = 8.0
"""Rows are Student-t, so that one which is unusual all over does not have each of its cells flagged."""
JUNK_RATE = 0.005
JUNK_PRIOR = JUNK_RATE, 200, 0.1
"""The prior rate of junk rows, its weight in rows, and the most that the rate can be while the model suits."""
_HIDDEN_BEYOND, _WILD = 3.2, 5.0
"""In sds, given the rest of the row and by itself."""
_REFITS = 4
_MOST_HIDDEN = 12
_LOG_COIN = np.log(0.02)
_TEMPER = 0.5
_JUNK_WIDTHS = (0.9, 1.6, 4.0)


class Screen(NamedTuple):
    hidden: Array
    filled: Array
    """The residuals from the offsets, with each hidden cell at its conditional mean."""
    fill_variance: Array
    """The conditional variance of each hidden cell, and 0 elsewhere."""
    weights: Array
    """For each row; low for one that is odd all over."""
    share: Array
    """A cell's share of the responsibility for the hidden cell in column `stands_for`, which is itself for most."""
    stands_for: Array
    log_scrambled: Array
    """The log likelihood ratio that the row is junk, by this one normal."""


def moments(z: Array, fill_variance: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean, and the scatter with the uncertainty of the filled cells put back."""
    mean = weights @ z / max(weights.sum(), 1e-9)
    scatter = (weights[:, None] * (z - mean)).T @ (z - mean)
    return mean, scatter + np.diag(weights @ fill_variance)


def regularised(scatter: Array, rows: float, floor: Array) -> Array:
    """Shrinks towards independence, hard only where the rows are few or the correlations are mostly noise."""
    side, covariance = len(scatter), scatter / rows
    variances = covariance.diagonal() + floor
    squares = (np.triu(covariance, 1) ** 2 / np.outer(variances, variances)).sum()
    noise = side * (side - 1) / 2 / rows / max(squares, 1e-12)
    # A small share of noise must cost next to nothing, or it would blur columns that all but determine each other.
    ridge = min(1.0, max(0.5 * (side / rows) ** 2, min(noise, 1) ** 2))
    return (1 - ridge) * covariance + np.diag(ridge * covariance.diagonal() + floor)


class Warped(NamedTuple):
    """Numeric cells on their normalising scales."""

    z: Array
    offset: Array
    """What the row's categories predict."""
    missing: Array

    def take(self, rows: Array) -> "Warped":
        return Warped(*(part[rows] for part in self))


def screen(cells: Warped, floor: Array, trained: Array) -> Screen:
    """Fit on the rows `trained` and hide, in turns. `floor` is each column's least variance."""
    sample = cells.take(trained)
    hidden = sample.missing | (np.abs(sample.z) > _WILD)
    filled, fill_variance, weights = np.where(hidden, 0, sample.z - sample.offset), hidden * 1.0, np.ones(len(trained))
    for refit in range(_REFITS):
        mean, scatter = moments(filled, fill_variance, weights)
        precision = np.linalg.inv(regularised(scatter, weights.sum(), floor))
        # At first the bad cells inflate the covariance, so cells are hidden more readily.
        threshold = _HIDDEN_BEYOND - 0.4 * (refit == 0)
        rows = trained if refit < _REFITS - 1 else np.arange(len(cells.z))
        pieces = [_hide(cells.take(chunk), mean, precision, threshold) for chunk in chunks(rows, len(mean))]
        result = Screen(*map(np.concatenate, zip(*pieces, strict=True)))
        rate = learn_rate(result.log_scrambled, *JUNK_PRIOR)
        junk = posterior_proba(rate, result.log_scrambled)
        # Junk must not shape the fit, or the mixtures would give it a component of its own and so excuse it.
        result = result._replace(weights=result.weights * np.maximum(1 - junk, 1e-3))
        filled, fill_variance, weights = result.filled, result.fill_variance, result.weights
    return result


def _hide(cells: Warped, mean: Array, precision: Array, threshold: float) -> Screen:
    (rows, columns), dof = cells.z.shape, ROW_DOF
    z, hidden, most = cells.z - cells.offset, cells.missing.copy(), min(_MOST_HIDDEN, (columns + 1) // 2)
    filled, fill_variance, weights = z.copy(), np.zeros(z.shape), np.ones(rows)
    share, stands_for = np.ones(z.shape), np.tile(np.arange(columns), (rows, 1))
    active, before, log_good = np.arange(rows), None, np.zeros(rows)
    for step in range(most + 1):
        now = condition(z[active], find_gaps(hidden[active].T), mean, precision)
        values, gone = z[active], hidden[active]
        filled[active], fill_variance[active] = np.where(gone, now.mean, values), now.variance * gone
        visible = columns - gone.sum(1)
        weights[active] = np.minimum(student_weights(now.distance, dof, visible), 1)
        log_good[active] = now.log_root + log_student(now.distance, ROW_DOF, visible)
        squares = np.where(gone, 0, (values - now.mean) ** 2 / now.variance)
        if before is not None:
            # Its rivals are the cells that looked bad only while it was visible.
            chosen, scores, was_bad = before
            rivals = was_bad & (squares < threshold**2)
            row, column = np.nonzero(rivals)
            share[active[row], column] = softmax(np.where(rivals, _TEMPER * scores, -np.inf), axis=1)[rivals]
            stands_for[active[row], column] = chosen[row]
        # The log odds against a background with the column's margin and wide tails.
        scores = (squares + np.log(now.variance)) / 2 + _log_background(cells.z[active])
        spread = np.clip((dof + now.distance[:, None] - squares) / (dof + visible[:, None] - 1), 1, 2)
        bad = squares > threshold**2 * spread
        chosen, going_on = np.where(bad, scores, -np.inf).argmax(1), bad.any(1)
        if step == most or not going_on.any():
            break
        active, before = active[going_on], (chosen[going_on], scores[going_on], squares[going_on] > threshold**2)
        hidden[active, before[0]] = True
    log_good += ((_log_background(cells.z) + _LOG_COIN) * (hidden & ~cells.missing)).sum(1)
    log_scrambled = log_scrambled_density(cells.z, ~cells.missing) - log_good
    return Screen(hidden, filled, fill_variance, weights, share, stands_for, log_scrambled)


def _log_background(z: Array) -> Array:
    return np.logaddexp(-(z**2) / 2, -np.log(4 + z**2 / 2)) - np.log(7)


def log_scrambled_density(z: Array, present: Array) -> Array:
    """A scrambled row's cells are independent, and on the warped scale as wide as their columns or wider."""
    widths = [((log_student((z / width) ** 2, 6.0) - np.log(width)) * present).sum(1) for width in _JUNK_WIDTHS]
    return normalise(np.array(widths))[0] - np.log(len(widths))
