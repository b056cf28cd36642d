"""Votes as codes, with what is known of the items beforehand."""

from dataclasses import dataclass
from functools import cached_property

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
    def has_prior(self) -> Array:
        return ~np.isnan(self.item_prior[:, 0])

    @cached_property
    def told(self) -> Array:
        """The items that have a known answer or a prior of their own."""
        return np.flatnonzero((self.gold >= 0) | self.has_prior)

    @property
    def can_judge_raters(self) -> bool:
        """Only another vote, a known answer or a classifier can contradict a vote."""
        counts = self.tally.sum(axis=1)
        return bool((counts + (counts > 0) * ((self.gold >= 0) | self.has_prior) > 1).any())
