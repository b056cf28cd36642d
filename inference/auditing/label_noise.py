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
from scipy.special import expit, log_expit, logit, softmax

from inlier.models.aliases import Array

WEIGHT_SD = 1.0
BIAS_SD = 1.0
OFFSET_SD = 0.5
DESTINATION_SD = 1.5
RATE_PRIOR = (0.5, 4.0)
"""Beta. Its mass near 0 lets a table be clean."""
SEPARATION = 20.0
"""Log prior for each nat that a row tells about its true class.

A model that has learned the noise can pass it off as overlap, and then the likelihood cannot choose. This favours
classes that are distinct.
"""
SURVIVAL = 2.0
"""Log prior on the log of each true class's share, so that a rare class is not explained away as wrong labels."""
LEVELS = (-12.0, 0.5)
NEGLIGIBLE = 5.0
"""The grid ends where the log posterior has dropped by this much."""


class Noise(NamedTuple):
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

    settings: list[Noise]
    mass: Array


class _Density:
    """The log posterior of (level, weights, bias, offsets, destinations), laid end to end."""

    def __init__(self, scores: Array, labels: Array) -> None:
        self.models, self.classes, _ = scores.shape
        order = np.argsort(labels, kind="stable")
        self.scores, self.labels = np.ascontiguousarray(scores[:, :, order], dtype=float), labels[order]
        self.present, self.firsts = np.unique(self.labels, return_index=True)
        self.cuts = np.cumsum([1, self.models, self.classes, self.classes])
        sizes = [1, self.models, self.classes, self.classes, self.classes**2]
        self.precision = np.repeat(np.array([np.inf, WEIGHT_SD, BIAS_SD, OFFSET_SD, DESTINATION_SD]) ** -2.0, sizes)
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

    def _parts(self, theta: Array) -> tuple[Noise, Array, Array]:
        level, weights, bias, offsets, pulls = np.split(theta, self.cuts)
        diagonal = np.eye(self.classes, dtype=bool)
        rates = expit(level + offsets - offsets.mean())
        destinations = softmax(np.where(diagonal, -np.inf, pulls.reshape(diagonal.shape)), axis=1)
        confusion = np.diag(1 - rates) + rates[:, None] * destinations
        return Noise(weights, bias, confusion), rates, destinations

    def noise(self, theta: Array) -> Noise:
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
        preference, pull = _preference(before)
        surprise = after - before + pull
        a, b = RATE_PRIOR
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
        prior += preference
        return -(np.log(likelihood).sum() + prior), (self.precision * theta - gradient) * self.unit

    def mode(self, start: Array, level: float | None = None) -> tuple[Array, float]:
        """The best parameters, at `level` if it is given, and their log posterior."""
        bounds = np.tile([-np.inf, np.inf], (len(start), 1))
        bounds[0] = LEVELS if level is None else level
        bounds[1 : self.cuts[1], 0] = 0
        bounds /= self.unit[:, None]
        scaled = np.clip(start / self.unit, *bounds.T)
        options = {"maxiter": 200, "gtol": 0.02}
        found = minimize(self._loss, scaled, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return found.x * self.unit, -found.fun


def _preference(before: Array) -> tuple[float, Array]:
    """The log prior on the true classes' probabilities, and its gradient in their logits."""
    shares = before.mean(1, keepdims=True) + 1e-300
    lift, rows = np.log(before / shares + 1e-300), before.shape[1]
    slope = (SEPARATION * lift + SURVIVAL / shares) / rows
    value = SEPARATION * np.vdot(before, lift) / rows + SURVIVAL * np.log(shares).sum()
    return value, before * (slope - (before * slope).sum(0))


def fit_noise(scores: Array, labels: Array) -> NoisePosterior:
    """Learn from held-out scores, as (model, class, row), and the rows' labels, none of them blank."""
    density = _Density(scores, labels)
    best, peak = density.mode(density.start())
    grid = [(best, peak)]
    rate = expit(best[0])
    # The standard error that the level would have if the wrong labels could be seen: the least it can be.
    least_step = min(0.5, (len(labels) * rate * (1 - rate)) ** -0.5)
    for direction in -1, 1:
        theta, height, step = best, peak, least_step
        while height > peak - NEGLIGIBLE and LEVELS[0] <= (level := theta[0] + direction * step) <= LEVELS[1]:
            previous = height
            theta, height = density.mode(theta, level)
            grid.append((theta, height))
            if previous - height < 0.5:
                step *= 1.5
    grid.sort(key=lambda point: point[0][0])
    levels, heights = np.array([(theta[0], height) for theta, height in grid]).T
    return NoisePosterior([density.noise(theta) for theta, _ in grid], softmax(heights + np.log(np.gradient(levels))))
