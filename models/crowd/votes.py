"""Votes as codes or as scores, with what is known of the items beforehand."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from inlier.models.aliases import Array


@dataclass(frozen=True)
class Votes:
    """At most one for each item and rater."""

    item: Array
    rater: Array
    label: Array
    n_raters: int
    gold: Array
    """By item, its known class, or −1."""
    item_prior: Array
    """By item and class, a classifier's probabilities. NaN for an item that has none."""

    @property
    def n_items(self) -> int:
        return self.item_prior.shape[0]

    @property
    def n_classes(self) -> int:
        return self.item_prior.shape[1]

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Items by pairs of a rater and a label. Both halves of an E-step are products with it."""
        places = self.item, self.rater * self.n_classes + self.label
        return sparse.csr_array((np.ones(len(self.item)), places), (self.n_items, self.n_raters * self.n_classes))

    @cached_property
    def tally(self) -> Array:
        cells = np.bincount(self.item * self.n_classes + self.label, minlength=self.item_prior.size)
        return cells.reshape(self.item_prior.shape)

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.item, minlength=self.n_items)

    @cached_property
    def has_prior(self) -> Array:
        return ~np.isnan(self.item_prior[:, 0])

    @cached_property
    def told(self) -> Array:
        """The items that have a known answer or a prior of their own."""
        return np.flatnonzero((self.gold >= 0) | self.has_prior)

    @property
    def can_judge_raters(self) -> bool:
        """Only another vote, a known answer or a classifier can contradict a vote."""
        return bool((self.counts > 1).any() or self.counts[self.told].any())

    def where(self, kept: Array) -> Self:
        """Some of the votes, on the same items."""
        return replace(self, item=self.item[kept], rater=self.rater[kept], label=self.label[kept])

    def on(self, items: Array) -> Self:
        """The votes on some items, which are numbered anew."""
        places = np.full(self.n_items, -1)
        places[items] = np.arange(len(items))
        some = self.where(places[self.item] >= 0)
        return replace(some, item=places[some.item], gold=self.gold[items], item_prior=self.item_prior[items])


@dataclass(frozen=True)
class Scores:
    """Votes that are numbers, at most one for each item and rater."""

    item: Array
    rater: Array
    score: Array
    n_raters: int
    gold: Array
    """By item, its known value, or NaN."""

    @property
    def n_items(self) -> int:
        return len(self.gold)

    @property
    def can_judge_raters(self) -> bool:
        return bool(np.bincount(self.item).max() > 1 or not np.isnan(self.gold[self.item]).all())


def robust_sd(values: Array) -> float:
    """From the middle four fifths, unless those are all the same."""
    return float(np.ptp(np.quantile(values, [0.1, 0.9])) / 2.56 or values.std())


def rough_errors(item: Array, rater: Array, value: Array) -> tuple[float, float]:
    """The sd of the raters' biases and of their noise, by moments. They scale the priors."""
    counts = np.bincount(item)[item]
    if not (shared := counts > 1).any():
        return 0.1 * robust_sd(value), 0.5 * robust_sd(value)
    others = (np.bincount(item, value)[item] - value)[shared] / (counts[shared] - 1)
    misses, rater = value[shared] - others, rater[shared]
    spread = max(robust_sd(misses), 0.01 * robust_sd(value))
    misses, cast = misses.clip(-3 * spread, 3 * spread), np.bincount(rater).clip(min=1)
    # Two misses by one rater covary by the variance of the biases. A few imagined ones keep that above zero.
    products = (np.bincount(rater, misses) ** 2 - np.bincount(rater, misses**2)) / cast
    bias = (max(products.sum(), 0) + 5 * spread**2) / ((cast - 1).sum() + 20)
    return float(np.sqrt(bias)), float(np.sqrt(max(spread**2 - bias, 0.1 * spread**2) * 0.75))
