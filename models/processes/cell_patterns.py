"""Sum a multivariate normal over the patterns of its cells' coins: all of them, or the ones that matter.

A pattern *drops* the cells that are tails or missing, and scores the others by their marginal.
"""

from abc import ABC, abstractmethod
from functools import cache

import numpy as np

from inlier.models.aliases import Array
from inlier.models.families.base import choose
from inlier.models.families.multivariate_normal import Deviations
from inlier.models.log_space import LOG_2PI

IMPOSSIBLE = -1e200
"""Stands for log 0, and can be multiplied by 0."""
_LEAST_GAIN = 1e-6
_MOVES_PER_COLUMN = 3


class PatternSum(ABC):
    """`log_heads` and `log_tails`, one a column, are what a cell adds to a pattern's term beside the normal."""

    log_likelihood: Array
    """As (class, row)."""
    heads: Array
    """P(the cell is present and heads | class), as (class, row, column)."""

    @abstractmethod
    def __init__(self, deviations: Deviations, log_heads: Array, log_tails: Array) -> None: ...

    @abstractmethod
    def moments(self, weights: Array) -> tuple[Array, Array]:
        """Each class's weighted sums of the expected true residuals and of their outer products."""

    @abstractmethod
    def draw_dropped(self, classes: Array, rng: np.random.Generator) -> Array:
        """One pattern for each row, given its class."""


@cache
def every_pattern(side: int) -> Array:
    """As (pattern, column): 1 for a cell that is kept."""
    return (np.arange(2**side)[:, None] >> np.arange(side) & 1).astype(float)


def _log_sum_in_place(logs: Array) -> Array:
    """The log of the sum over the last axis. `logs` becomes each term's share of it."""
    top = logs.max(-1, keepdims=True)
    logs -= top
    # Subnormal numbers would slow every later product severalfold.
    negligible = logs < -100
    np.exp(np.maximum(logs, -100, out=logs), out=logs)
    logs *= ~negligible
    total = logs.sum(-1, keepdims=True)
    logs /= total
    return (np.log(total) + top)[..., 0]


def _inverse(matrices: Array) -> Array:
    """Equilibrated, since at the plain fit one wild cell can make its column's variance dwarf the others."""
    roots = np.sqrt(matrices.diagonal(axis1=-2, axis2=-1))
    units = roots[..., None] * roots[..., None, :]
    return np.linalg.inv(matrices / units) / units


class AllPatterns(PatternSum):
    """Exact. The rows share each pattern's matrix, so the sum is a few matrix products."""

    def __init__(self, deviations: Deviations, log_heads: Array, log_tails: Array) -> None:
        residuals, precision, present = deviations
        side = present.shape[1]
        self._kept = kept = every_pattern(side)
        self._residuals, self._covariance = residuals, _inverse(precision)[:, None]
        both = kept[:, :, None] * kept[:, None]
        masked = self._covariance * both + np.eye(side) * (1 - both)
        self._marginal_precision = _inverse(masked) * both
        self._products = (residuals[..., None] * residuals[..., None, :]).reshape(*residuals.shape[:2], -1)
        logs = self._products @ (-0.5 * self._marginal_precision).reshape(len(precision), len(kept), -1).mT
        logs -= 0.5 * np.linalg.slogdet(masked)[1][:, None]
        sides = np.where(present, log_heads - LOG_2PI / 2, 2 * side * IMPOSSIBLE), present * log_tails
        logs += np.hstack(sides) @ np.hstack([kept, 1 - kept]).T
        self.log_likelihood, self._shares = _log_sum_in_place(logs), logs
        self.heads = self._shares @ kept

    def moments(self, weights: Array) -> tuple[Array, Array]:
        by_pattern, weights = self._shares.mT, weights[..., None]
        fill = self._covariance @ self._marginal_precision
        first = fill @ (by_pattern @ (weights * self._residuals))[..., None]
        seen = (by_pattern @ (weights * self._products)).reshape(*first.shape[:3], -1)
        unseen = (by_pattern @ weights)[..., None] * (self._covariance - fill @ self._covariance)
        return first.sum(1)[..., 0], (fill @ seen @ fill.mT + unseen).sum(1)

    def draw_dropped(self, classes: Array, rng: np.random.Generator) -> Array:
        return self._kept[choose(self._shares[classes, np.arange(len(classes))], rng)] == 0


class NearbyPatterns(PatternSum):
    """A lower bound: the best pattern that a greedy search finds, and all that differ from it in one or two cells.

    Each (class, row) holds its precision matrix G swept on the dropped cells, and a score u. Flipping the cells F
    then adds ½ u_F' G_FF⁻¹ u_F − ½ log|det G_FF| to the normal's log density, whether it drops or restores them.
    """

    def __init__(self, deviations: Deviations, log_heads: Array, log_tails: Array) -> None:
        residuals, precision, present = deviations
        self._shape = classes, rows, side = residuals.shape
        self._residuals, self._present = residuals.reshape(-1, side), np.tile(present, (classes, 1))
        self._pairs = np.triu_indices(side, 1)
        self._swept = np.repeat(precision, classes * rows // len(precision), axis=0)
        self._log_det = np.repeat(np.linalg.slogdet(precision)[1], classes * rows // len(precision))
        self._dropped = np.zeros(self._present.shape, bool)
        log_heads = log_heads - LOG_2PI / 2
        self._log_odds = log_tails - log_heads
        for column in np.flatnonzero(~present.all(0)):
            gaps = np.flatnonzero(~self._present[:, column])
            self._flip(gaps, np.full(len(gaps), column))
        self._shares = self._search()
        self._score = self._scores(slice(None))
        at_best = np.where(self._dropped, log_tails * self._present, log_heads - self._residuals * self._score / 2)
        log_likelihood = at_best.sum(1) + self._log_det / 2 + _log_sum_in_place(self._shares)
        self.log_likelihood = log_likelihood.reshape(classes, rows)
        self._flips = np.vstack([np.zeros(side), np.eye(side), np.eye(side)[list(self._pairs), :].sum(0)])
        flipped = self._shares @ self._flips
        self.heads = np.where(self._dropped, flipped, 1 - flipped).reshape(self._shape)

    def _scores(self, rows: Array | slice) -> Array:
        """Computed afresh, so that a wild value leaves no rounding error behind once it is dropped."""
        residuals, dropped = self._residuals[rows], self._dropped[rows]
        return (self._swept[rows] @ (residuals * ~dropped)[..., None])[..., 0] + residuals * dropped

    def _flip(self, rows: Array, columns: Array) -> None:
        line, pivot = self._swept[rows, columns], self._swept[rows, columns, columns]
        scaled = line / pivot[:, None]
        self._swept[rows] -= np.einsum("ni,nj->nij", line, scaled)
        self._swept[rows, columns] = self._swept[rows, :, columns] = scaled * np.sign(pivot)[:, None]
        self._swept[rows, columns, columns] = -1 / pivot
        self._log_det[rows] -= np.log(np.abs(pivot))
        self._dropped[rows, columns] ^= True

    def _single_gains(self, rows: Array) -> tuple[Array, Array]:
        """What flipping each cell adds to the log of the pattern's term, and the cell's standardised score."""
        pivots = self._swept.diagonal(axis1=1, axis2=2)[rows]
        standard, signs = self._scores(rows) / np.sqrt(np.abs(pivots)), np.where(self._dropped[rows], -1.0, 1.0)
        gains = signs * (standard**2 / 2 + self._log_odds) - np.log(np.abs(pivots)) / 2
        return np.where(self._present[rows], gains, IMPOSSIBLE), standard

    def _couplings(self, rows: Array) -> tuple[Array, Array, Array]:
        """For each pair: G's entry once its diagonal is scaled to ±1, and the determinant. Also the cells' signs."""
        first, second = self._pairs
        swept, signs = self._swept[rows], np.where(self._dropped[rows], -1.0, 1.0)
        roots = np.abs(swept.diagonal(axis1=1, axis2=2)) ** -0.5
        coupling = swept.reshape(len(swept), -1).take(first * self._shape[2] + second, axis=1)
        coupling *= roots.take(first, axis=1) * roots.take(second, axis=1)
        determinant = signs.take(first, axis=1) * signs.take(second, axis=1) - coupling**2
        return coupling, np.copysign(np.maximum(np.abs(determinant), 1e-15), determinant), signs

    def _gains(self, rows: Array) -> Array:
        """Of staying, of each single flip, and of each pair of flips."""
        first, second = self._pairs
        singles, standard = self._single_gains(rows)
        coupling, determinant, signs = self._couplings(rows)
        # The second flip's own gain is replaced by its gain once the first is made.
        first_signs = signs.take(first, axis=1)
        after = standard.take(second, axis=1) - coupling * first_signs * standard.take(first, axis=1)
        pivots = np.abs(self._swept.diagonal(axis1=1, axis2=2)[rows])
        fixed = np.where(self._present[rows], signs * self._log_odds - np.log(pivots) / 2, IMPOSSIBLE)
        pairs = (after**2 * first_signs / determinant - np.log(np.abs(determinant))) / 2
        pairs += singles.take(first, axis=1) + fixed.take(second, axis=1)
        return np.hstack([np.zeros((len(rows), 1)), singles, pairs])

    def _search(self) -> Array:
        """Ascend by single flips, and by a pair where none helps. Returns the gains around the patterns reached."""
        side = self._shape[2]
        unsettled = np.arange(len(self._dropped))
        gains = np.empty((len(unsettled), 1 + side + len(self._pairs[0])))
        for rounds_left in reversed(range(side)):
            self._flip_greedily(unsettled)
            gains[unsettled] = found = self._gains(unsettled)
            pairs = found[:, 1 + side :]
            moving = pairs.max(1, initial=0) > _LEAST_GAIN
            if not (rounds_left and moving.any()):
                break
            unsettled, best = unsettled[moving], pairs[moving].argmax(1)
            for columns in self._pairs:
                self._flip(unsettled, columns[best])
        return gains

    def _flip_greedily(self, rows: Array) -> None:
        for _ in range(_MOVES_PER_COLUMN * self._shape[2]):
            gains, _ = self._single_gains(rows)
            moving = gains.max(1) > _LEAST_GAIN
            if not moving.any():
                return
            rows = rows[moving]
            self._flip(rows, gains[moving].argmax(1))

    def moments(self, weights: Array) -> tuple[Array, Array]:
        """Flipping F moves the filled row by −B_F G_FF⁻¹ u_F, and adds B_F G_FF⁻¹ B_F' to its covariance."""
        classes, rows, side = self._shape
        first, second = self._pairs
        swept, dropped = self._swept, self._dropped
        coupling, determinant, signs = self._couplings(np.arange(len(swept)))
        roots = np.abs(swept.diagonal(axis1=1, axis2=2)) ** -0.5
        standard, singles, pairs = self._score * roots, self._shares[:, 1 : 1 + side], self._shares[:, 1 + side :]
        shift, spread = singles * signs * standard, singles * (standard**2 + signs)
        steps = []
        for own, other in (first, second), (second, first):
            inverse = signs.take(other, axis=1) / determinant
            step = inverse * standard.take(own, axis=1) - coupling / determinant * standard.take(other, axis=1)
            weighted = pairs * step
            shift += weighted @ np.eye(side)[own]
            spread += (weighted * step + pairs * inverse) @ np.eye(side)[own]
            steps.append(step)
        across = pairs * (steps[0] * steps[1] - coupling / determinant)
        places = np.diag(np.arange(side))
        places[first, second] = places[second, first] = side + np.arange(len(first))
        inner = np.hstack([spread, across]).take(places, axis=1)

        unseen = -swept * dropped[:, :, None]
        directions = unseen * roots[:, None]
        np.einsum("nii->ni", directions)[...] += roots * ~dropped
        kept = self._residuals * ~dropped
        filled = kept + (unseen @ kept[..., None])[..., 0]
        move = (directions @ shift[..., None])[..., 0]
        unseen *= dropped[:, None]
        unseen += directions @ inner @ directions.mT
        filled, move, weights = filled.reshape(self._shape), move.reshape(self._shape), weights[..., None]
        mean = weights * (filled - move)
        scatter = (weights.mT @ unseen.reshape(classes, rows, -1)).reshape(classes, side, side)
        return mean.sum(1), scatter + mean.mT @ filled - (weights * filled).mT @ move

    def draw_dropped(self, classes: Array, rng: np.random.Generator) -> Array:
        chosen = classes * len(classes) + np.arange(len(classes))
        return self._dropped[chosen] ^ (self._flips[choose(self._shares[chosen], rng)] == 1)
