"""The confusion process over pooled class scores, and its posterior along the overall rate of wrong labels.

    true class ~ Categorical(softmax(bias + sum of weight[model] * score[model])),    weight >= 0
    wrong      ~ Bernoulli(sigmoid(level + offset[true class]))
    label      ~ Categorical(destination[true class]) if wrong, else the true class

Overlap between classes and wrong labels can stand in for one another, so `level` is the parameter that the data pin
down least. It is summed over a grid, with the others at their mode for each of its values.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import entr, expit, log_expit, logit, softmax

from inlier.models.aliases import Array

LABEL_RATE_PRIOR = (0.5, 4.0)
"""Beta. Its mass near 0 lets a table be clean."""
TOTAL_WEIGHT_SD = 2.2
"""Of the sum of the pool's weights, so that pooling more models does not make the prior sharper or vaguer."""
BIAS_SD = 1.0
"""Of each class's offset in the pool. The models already know the classes' shares, so it is narrow."""
OFFSET_SD = 0.6
"""Of each class's log odds of a wrong label. Wide enough for mistakes that run one way only."""
DESTINATION_SD = 1.5
"""Of the log odds of where a wrong label goes. Wide, since people confuse particular pairs."""
SEPARATION = 30.0
"""Log prior for each nat that a row tells about its true class.

A model that has learned the noise can pass it off as overlap, and then the likelihood cannot choose. This favours
classes that are distinct.
"""
SEPARATION_ENDS = 0.55
"""That favour fades to nothing at this rate: any classes look distinct once half their labels are disowned."""
OCCAM_POWER = 4.0
"""Half the number of the pool's parameters that rows in doubt pin down.

To pass a few wrong labels off as overlap the weights must be finely tuned, while any large ones keep distinct
classes apart. A mode's height misses that difference in volume, which goes as this power of the rows' entropy.
"""
CLASS_SHARE_PRIOR = 2.0
"""Log prior on the log of each true class's share, so that a rare class is not explained away as wrong labels."""
LEVELS = (-14.0, 0.5)
WIDEST_GAP = 0.2
"""The grid is refined until no gap holds this much of the posterior."""
MOST_POINTS = 30
NEGLIGIBLE = 6.0
"""The grid ends where the log posterior has dropped by this much."""


class LabelNoise(NamedTuple):
    """One setting of the pool and of the confusion process."""

    weights: Array
    bias: Array
    confusion: Array

    def before_label(self, scores: Array) -> Array:
        """P(true class | row), as (class, row), from scores as (model, class, row)."""
        return softmax(np.tensordot(self.weights, scores, 1) + self.bias[:, None], axis=0)

    def after_label(self, scores: Array, labels: Array) -> Array:
        """P(true class | row, label). A label of -1 says nothing."""
        joint = self.before_label(scores) * np.where(labels >= 0, self.confusion[:, labels], 1.0)
        return joint / joint.sum(0)


class NoisePosterior(NamedTuple):
    """Settings in rising order of the rate, and the probability of each."""

    settings: list[LabelNoise]
    mass: Array


class _NoiseDensity:
    """The log posterior of (level, weights, bias, offsets, destinations), laid end to end."""

    def __init__(self, scores: Array, labels: Array, trusted: int = 0) -> None:
        self.models, self.classes, _ = scores.shape
        self.least_weights = np.arange(self.models) >= self.models - trusted
        order = np.argsort(labels, kind="stable")
        self.scores, self.labels = np.ascontiguousarray(scores[:, :, order], dtype=float), labels[order]
        self.present, self.firsts = np.unique(self.labels, return_index=True)
        self.cuts = np.cumsum([1, self.models, self.classes, self.classes])
        sizes = [1, self.models, self.classes, self.classes, self.classes**2]
        sds = np.array([np.inf, TOTAL_WEIGHT_SD / np.sqrt(self.models), BIAS_SD, OFFSET_SD, DESTINATION_SD])
        self.precision = np.repeat(sds**-2, sizes)
        # L-BFGS takes far fewer steps when every parameter has about the same curvature.
        rows, spread = len(labels), self.scores.var(axis=1).mean(axis=1)
        per_class = rows / self.classes / 10
        curvature = np.repeat([rows / 10, 0, per_class, per_class, per_class / self.classes], sizes)
        curvature[1 : self.cuts[1]] = rows * spread / 20
        self.unit = (curvature + self.precision) ** -0.5

    def start(self) -> Array:
        theta = np.zeros(len(self.unit))
        theta[0], theta[1 : self.cuts[1]] = logit(0.1), 1 / self.models
        return theta

    def _parts(self, theta: Array) -> tuple[LabelNoise, Array, Array]:
        level, weights, bias, offsets, pulls = np.split(theta, self.cuts)
        diagonal = np.eye(self.classes, dtype=bool)
        rates = expit(level + offsets - offsets.mean())
        destinations = softmax(np.where(diagonal, -np.inf, pulls.reshape(diagonal.shape)), axis=1)
        confusion = np.diag(1 - rates) + rates[:, None] * destinations
        return LabelNoise(weights, bias, confusion), rates, destinations

    def noise(self, theta: Array) -> LabelNoise:
        return self._parts(theta)[0]

    def _loss(self, scaled: Array) -> tuple[float, Array]:
        theta = scaled * self.unit
        noise, rates, destinations = self._parts(theta)
        before = noise.before_label(self.scores)
        after = before * noise.confusion[:, self.labels]
        likelihood = after.sum(0)
        after /= likelihood
        counts = np.zeros_like(destinations)
        counts[:, self.present] = np.add.reduceat(after, self.firsts, axis=1)
        moved = counts - np.diag(counts.diagonal())
        by_rate = moved.sum(1) - rates * counts.sum(1)
        shares = before.mean(1, keepdims=True) + 1e-300
        scarcity = before / shares
        surprise = after - before + CLASS_SHARE_PRIOR / len(likelihood) * (scarcity - before * scarcity.sum(0))
        a, b = LABEL_RATE_PRIOR
        gradient = np.concatenate(
            [
                [by_rate.sum() + a - (a + b) * expit(theta[0])],
                np.tensordot(self.scores, surprise, 2),
                surprise.sum(1),
                by_rate - by_rate.mean(),
                (moved - moved.sum(1, keepdims=True) * destinations).ravel(),
            ]
        )
        prior = a * log_expit(theta[0]) + b * log_expit(-theta[0]) - self.precision @ theta**2 / 2
        prior += CLASS_SHARE_PRIOR * np.log(shares).sum()
        return -(np.log(likelihood).sum() + prior), (self.precision * theta - gradient) * self.unit

    def mode(self, start: Array, level: float | None = None) -> "_GridPoint":
        """The best parameters, at `level` if it is given."""
        bounds = np.tile([-np.inf, np.inf], (len(start), 1))
        bounds[0] = LEVELS if level is None else level
        bounds[1 : self.cuts[1], 0] = self.least_weights
        bounds /= self.unit[:, None]
        scaled = np.clip(start / self.unit, *bounds.T)
        options = {"maxiter": 200, "gtol": 0.02}
        found = minimize(self._loss, scaled, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        theta = found.x * self.unit
        before = self.noise(theta).before_label(self.scores)
        doubt = entr(before).sum(0)
        information = entr(before.mean(1)).sum() - doubt.mean()
        favour = SEPARATION * information * max(0, 1 - expit(theta[0]) / SEPARATION_ENDS)
        return _GridPoint(theta[0], favour - OCCAM_POWER * np.log1p(doubt.sum()) - found.fun, theta)


class _GridPoint(NamedTuple):
    level: float
    height: float
    theta: Array


def fit_noise(scores: Array, labels: Array, trusted: int = 0) -> NoisePosterior:
    """Learn from held-out scores, as (model, class, row), and the rows' labels, none of them blank.

    The last `trusted` scores are log likelihoods, which the pool may not discount.
    """
    density = _NoiseDensity(scores, labels, trusted)
    grid = _walk(density, density.mode(density.start()))
    while True:
        grid.sort(key=lambda point: point.level)
        levels, heights = np.array([point[:2] for point in grid]).T
        # A gap counts at its higher end, since a narrow peak may hide in it.
        gaps = softmax(np.maximum(heights[1:], heights[:-1]) + np.log(np.diff(levels)))
        if gaps.max() < WIDEST_GAP or len(grid) >= MOST_POINTS:
            break
        low, high = grid[gaps.argmax() :][:2]
        grid.append(density.mode((low.theta + high.theta) / 2, (low.level + high.level) / 2))
    mass = softmax(heights + np.log(np.gradient(levels)))
    kept = np.flatnonzero(mass > 1e-3)
    return NoisePosterior([density.noise(grid[place].theta) for place in kept], mass[kept] / mass[kept].sum())


def _walk(density: _NoiseDensity, first: _GridPoint) -> list[_GridPoint]:
    """Points on both sides of the first, as far as they matter."""
    grid, rate = [first], expit(first.level)
    # The standard error that the level would have if the wrong labels could be seen: the least it can be.
    least_step = min(0.5, (len(density.labels) * rate * (1 - rate)) ** -0.5)
    for direction in 1, -1:
        here, step = first, least_step
        while LEVELS[0] <= (level := here.level + direction * step) <= LEVELS[1]:
            grid.append(here := density.mode(here.theta, level))
            if here.height < max(point.height for point in grid) - NEGLIGIBLE:
                break
            step = min(1.5 * step, max(0.3, -level / 3))
    return grid
