"""The confusion process over pooled class scores, at one overall rate of wrong labels.

true class ~ Categorical(softmax(bias + sum of weight[model] * score[model]))
wrong      ~ Bernoulli(sigmoid(level + log(classes * share[true class])))
label      ~ Categorical(destination[true class]) if wrong, else the true class
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import entr, expit, softmax

from inlier.models.aliases import Array

CLASS_SHARE_PRIOR = 2.0
"""Log prior on the log of each true class's share, so that a rare class is not explained away as wrong labels."""
DISTINCT_CLASSES = 16.0
"""Log prior for classes that the scores tell apart. It goes as the fourth power of the share of entropy told.

Where the scores lie in separate clumps, the likelihood cannot tell wrong labels from a fixed overlap in each clump, and
this decides. Where the scores run together, no rate of wrong labels earns much of it.
"""
DESTINATIONS_CHARGED = 1 / 3
"""The part of the destinations' Occam factor that counts.

People confuse classes that look alike. The prior does not know which those are, so it overstates what it costs to
learn them.
"""


class Pool(NamedTuple):
    """Normal priors on how the scores become probabilities. The arrays have one entry for each score."""

    mean: Array
    sd: Array
    least: Array
    bias_sd: float


class Pattern(NamedTuple):
    """How unevenly the mistakes may fall, as sds of log odds."""

    share_sd: float
    """Among the true classes."""
    destination_sd: float
    """Among the labels that a class is mistaken for."""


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


class NoiseMode(NamedTuple):
    """The best parameters at one level."""

    level: float
    theta: Array
    noise: LabelNoise
    log_evidence: float
    """With those parameters summed out, by Laplace's method."""


class _Fit(NamedTuple):
    """What the parameters say of the rows. Tables of rows are (class, row)."""

    noise: LabelNoise
    shares: Array
    rates: Array
    destinations: Array
    before: Array
    after: Array
    likelihood: Array


def shares_of_ties(scores: Array) -> Array:
    """The share of the rows that have each distinct set of scores, which are (class, row)."""
    classes, rows = scores.shape
    keys = (np.sqrt(np.arange(2, classes + 2))[:, None] * scores).sum(0)
    return np.unique(keys, return_counts=True)[1] / rows


class NoiseDensity:
    """The log posterior of (weights, bias, shares, destinations), laid end to end.

    `known` has each row's true class where someone has checked it, and -1 elsewhere.
    """

    def __init__(self, scores: Array, labels: Array, known: Array, pool: Pool, pattern: Pattern) -> None:
        models, classes, rows = scores.shape
        self.scores, self.labels = scores, labels
        self.by_label = sparse.csr_array((np.ones(rows), (np.arange(rows), labels)), (rows, classes))
        self.possible = (known < 0) | (known == np.arange(classes)[:, None])
        self.label_entropy = rows * entr(np.bincount(labels) / rows).sum()
        # A model's bare choices lie in clumps whatever the classes do.
        self.distinct = DISTINCT_CLASSES * max(0, 1 - classes * (shares_of_ties(scores.sum(0)) ** 2).sum())
        sizes = [classes, classes, classes**2]
        self.cuts = np.cumsum([models, *sizes[:-1]])
        self.precision = np.r_[pool.sd, np.repeat([pool.bias_sd, *pattern], sizes)] ** -2
        self.mean = np.r_[pool.mean, np.zeros(sum(sizes))]
        self.least = np.r_[pool.least, np.full(sum(sizes), -np.inf)]
        # L-BFGS takes far fewer steps when every parameter has about the same curvature.
        per_class = rows / classes / 10
        of_weights = rows * scores.var(axis=1).mean(axis=1) / 20
        of_others = np.repeat([per_class, per_class / 2, per_class / classes], sizes)
        self.unit = (np.r_[of_weights, of_others] + self.precision) ** -0.5

    def _fit(self, theta: Array, level: float) -> _Fit:
        weights, bias, shares, pulls = np.split(theta, self.cuts)
        diagonal, shares = np.eye(len(bias), dtype=bool), softmax(shares)
        rates = expit(level + np.log(len(shares) * shares))
        destinations = softmax(np.where(diagonal, -np.inf, pulls.reshape(diagonal.shape)), axis=1)
        confusion = np.diag(1 - rates) + rates[:, None] * destinations
        noise = LabelNoise(weights, bias, confusion)
        before = noise.before_label(self.scores)
        joint = before * confusion[:, self.labels] * self.possible
        likelihood = joint.sum(0) + 1e-300
        return _Fit(noise, shares, rates, destinations, before, joint / likelihood, likelihood)

    def _prior_on_classes(self, proba: Array) -> tuple[float, Array]:
        """The log prior of P(true class | row), as (class, row), and its gradient in the logits."""
        rows, sizes, logs = proba.shape[1], proba.mean(1, keepdims=True) + 1e-300, np.log(proba + 1e-300)
        overlap, entropy = -(proba * logs).sum(), rows * entr(sizes).sum()
        # Shrinking a class to one sharp corner tells little of the labels, so their entropy is the least measure.
        measure = max(entropy, self.label_entropy)
        told = (entropy - overlap) / measure
        by_told = (logs - np.log(sizes) * (1 - told if entropy > self.label_entropy else 1)) / measure
        # This one has no floor, so that one wrong label between distant classes is not passed off as overlap.
        apart, by_apart = np.log1p(entropy) - np.log1p(overlap), logs / (1 + overlap) - np.log(sizes) / (1 + entropy)
        value = CLASS_SHARE_PRIOR * np.log(sizes).sum() + self.distinct * told**4 + apart
        by_proba = CLASS_SHARE_PRIOR / (rows * sizes) + 4 * self.distinct * told**3 * by_told + by_apart
        return value, proba * (by_proba - (proba * by_proba).sum(0))

    def loss(self, scaled: Array, level: float) -> tuple[float, Array]:
        """Minus the log posterior, and its gradient, in units of `self.unit`."""
        theta = scaled * self.unit
        fit, from_mean = self._fit(theta, level), theta - self.mean
        counts = fit.after @ self.by_label
        moved = counts - np.diag(counts.diagonal())
        by_rate = moved.sum(1) - fit.rates * counts.sum(1)
        prior, surprise = self._prior_on_classes(fit.before)
        surprise += fit.after - fit.before
        gradient = np.concatenate(
            [
                np.tensordot(self.scores, surprise, 2),
                surprise.sum(1),
                by_rate - fit.shares * by_rate.sum(),
                (moved - moved.sum(1, keepdims=True) * fit.destinations).ravel(),
            ]
        )
        prior -= self.precision @ from_mean**2 / 2
        return -(np.log(fit.likelihood).sum() + prior), (self.precision * from_mean - gradient) * self.unit

    def _occam_factor(self, fit: _Fit) -> float:
        """The log of the posterior's volume over the prior's. The curvature is the sum of the rows' squared scores."""
        surprise, moved = fit.after - fit.before, fit.after.copy()
        moved[self.labels, np.arange(len(self.labels))] = 0
        by_rate = moved - fit.rates[:, None] * fit.after
        of_weights, of_shares = np.einsum("mcr,cr->mr", self.scores, surprise), np.outer(fit.shares, by_rate.sum(0))
        by_row = np.concatenate([of_weights, surprise, by_rate - of_shares])
        by_row /= np.sqrt(self.precision[: len(by_row), None])
        jointly = np.linalg.slogdet(np.eye(len(by_row)) + by_row @ by_row.T).logabsdet
        # The destinations are many, so each is taken alone.
        squares = moved**2 @ self.by_label
        curvature = squares * (1 - 2 * fit.destinations) + squares.sum(1, keepdims=True) * fit.destinations**2
        alone = np.log1p(curvature / self.precision[-1]).sum()
        return -(jointly + DESTINATIONS_CHARGED * alone) / 2

    def mode(self, level: float, start: Array) -> NoiseMode:
        bounds = np.column_stack([self.least / self.unit, np.full(len(start), np.inf)])
        options = {"maxiter": 200, "gtol": 0.02}
        scaled = np.maximum(start, self.least) / self.unit
        found = minimize(self.loss, scaled, (level,), "L-BFGS-B", jac=True, bounds=bounds, options=options)
        fit = self._fit(theta := found.x * self.unit, level)
        return NoiseMode(level, theta, fit.noise, self._occam_factor(fit) - found.fun)
