"""The posterior along the overall rate of wrong labels.

Overlap between classes and wrong labels can stand in for one another, so the rate is what the data pin down least. It
is summed over a grid, once for each prior on the pool and each pattern of mistakes. That no label is wrong has a point
of its own. The priors were chosen on nineteen public tables, untouched and with labels moved.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax
from scipy.stats import beta

from inlier.inference.label_noise.confusion import LabelNoise, NoiseDensity, NoiseMode, Pattern, Pool
from inlier.models.aliases import Array

LABEL_RATE_PRIOR = (0.5, 4.0)
"""Beta, up to the last of `RATES`, for a table that has wrong labels."""
CLEAN_PRIOR = 0.2
"""The prior probability that it has none."""
PATTERNS = {Pattern(0.1, 0.2): 2 / 3, Pattern(2.0, 2.0): 1 / 3}
"""Mistakes fall evenly, or on particular classes and pairs. With the prior probability of each."""
EVIDENCE_POWER = 0.6
"""No pool is the true model of real classes, and its misfit passes for evidence on the rate. So that is discounted."""
TOTAL_WEIGHT_SD = 1.2
"""Of the sum of the pool's weights, so that pooling more models does not make the prior sharper or vaguer."""
CALIBRATED_TO = {"true classes": 0.35, "given labels": 0.45, "neither": 0.2}
"""The prior on a model's probabilities for a test set. One that learned from like labels is calibrated to those."""

CLEAN_RATE = 1e-6
RATES = (0.001, 0.005, 0.02, 0.05, 0.1, 0.17, 0.25, 0.35, 0.5)
WIDEST_GAP = 0.2
"""The grid is refined until no gap holds this much of the posterior."""
MOST_REFINEMENTS = 12
NEGLIGIBLE = 8.0
"""The grid ends where the log posterior has dropped by this much."""


class NoisePosterior(NamedTuple):
    """Settings in rising order of the rate, and the probability of each."""

    settings: list[LabelNoise]
    mass: Array

    def or_clean(self, chance: float) -> "NoisePosterior":
        """With this chance that all the seeming mistakes are the model's, and none the labels'."""
        best = self.settings[self.mass.argmax()]
        clean = best._replace(confusion=np.eye(len(best.bias)) + 1e-100)
        return NoisePosterior([clean, *self.settings], np.r_[chance, (1 - chance) * self.mass])


def any_scale(scores: int, trusted: int = 0) -> Pool:
    """Scores whose scale is not known. The last `trusted` are log likelihoods, which the pool may not discount."""
    sd, least = np.full(scores, TOTAL_WEIGHT_SD / np.sqrt(scores)), np.arange(scores) >= scores - trusted
    return Pool(np.zeros(scores), sd, least, bias_sd=1.0)


def as_stated(logs: Array) -> Pool:
    """Probabilities that are nearly calibrated. `logs` has the weights that make them from the scores."""
    return Pool(logs, np.where(logs > 0, 0.2, 0.1), np.full(len(logs), -np.inf), bias_sd=0.2)


def prior_rates(count: int, rng: np.random.Generator) -> Array:
    rates = beta.ppf(rng.uniform(0, beta.cdf(RATES[-1], *LABEL_RATE_PRIOR), count), *LABEL_RATE_PRIOR)
    return np.where(rng.random(count) < CLEAN_PRIOR, 0, rates)


class _Ridge:
    """The modes along the rate, under one pool and one pattern."""

    def __init__(self, density: NoiseDensity, log_prior: float, start: NoiseMode) -> None:
        self.density, self.log_prior = density, log_prior
        self.modes: list[NoiseMode] = []
        for rate in RATES:
            self.modes.append(density.mode(logit(rate), (self.modes or [start])[-1].theta))
            if self.heights[-1] < self.heights.max() - NEGLIGIBLE:
                break

    @property
    def rates(self) -> Array:
        return expit([mode.level for mode in self.modes])

    @property
    def heights(self) -> Array:
        return EVIDENCE_POWER * np.array([mode.log_evidence for mode in self.modes])

    def _log_mass(self, heights: Array, edges: Array) -> Array:
        """Of the stretches between `edges`, each at its height."""
        shares = np.diff(beta.cdf(edges, *LABEL_RATE_PRIOR)) / beta.cdf(RATES[-1], *LABEL_RATE_PRIOR)
        return self.log_prior + heights + np.log((1 - CLEAN_PRIOR) * shares)

    def of_modes(self) -> Array:
        return self._log_mass(self.heights, np.r_[0, (self.rates[1:] + self.rates[:-1]) / 2, self.rates[-1]])

    def of_gaps(self) -> Array:
        """A gap counts at its higher end, since a narrow peak may hide in it."""
        return self._log_mass(np.maximum(self.heights[1:], self.heights[:-1]), self.rates)

    def halve(self, gap: int) -> None:
        low, high = self.modes[gap : gap + 2]
        self.modes.insert(gap + 1, self.density.mode((low.level + high.level) / 2, (low.theta + high.theta) / 2))


def fit_noise(
    scores: Array, labels: Array, pool: Pool, stated: Pool | None = None, known: Array | None = None
) -> NoisePosterior:
    """Learn from held-out scores, as (model, class, row), and the rows' labels, none of them blank.

    `stated` is a rival to `pool`, for a test set. `known` has the true classes that were checked, and -1 elsewhere.
    """
    scores, known = np.ascontiguousarray(scores, float), np.full(len(labels), -1) if known is None else known
    pools = [pool, stated] if stated else [pool]
    densities = [[NoiseDensity(scores, labels, known, one, pattern) for pattern in PATTERNS] for one in pools]
    clean = [even.mode(logit(CLEAN_RATE), even.mean) for even, _ in densities]
    heights = EVIDENCE_POWER * np.array([mode.log_evidence for mode in clean])
    log_priors = _log_priors_of_rivals(*heights) if stated else np.zeros(1)
    of_clean = log_priors + heights + np.log(CLEAN_PRIOR)
    ridges = [
        _Ridge(density, log_prior + np.log(share), start)
        for by_pattern, log_prior, start in zip(densities, log_priors, clean, strict=True)
        for density, share in zip(by_pattern, PATTERNS.values(), strict=True)
    ]
    for _ in range(MOST_REFINEMENTS):
        places = [(ridge, gap) for ridge in ridges for gap in range(len(ridge.modes) - 1)]
        gaps = softmax(np.concatenate([*(ridge.of_gaps() for ridge in ridges), of_clean]))[: len(places)]
        if gaps.max() < WIDEST_GAP:
            break
        ridge, gap = places[gaps.argmax()]
        ridge.halve(gap)
    modes = [*clean, *(mode for ridge in ridges for mode in ridge.modes)]
    mass = softmax(np.concatenate([of_clean, *(ridge.of_modes() for ridge in ridges)]))
    kept = [place for place in np.argsort([mode.level for mode in modes], kind="stable") if mass[place] > 1e-3]
    return NoisePosterior([modes[place].noise for place in kept], mass[kept] / mass[kept].sum())


def _log_priors_of_rivals(free_when_clean: float, stated_when_clean: float) -> Array:
    """A model that is calibrated to the given labels fits them as stated, whatever the rate.

    That good fit is then no evidence of clean labels. So it is credited to the free pool too, along its whole ridge.
    """
    true, given, neither = np.log(list(CALIBRATED_TO.values()))
    return np.array([np.logaddexp(neither, given + stated_when_clean - free_when_clean), true])
