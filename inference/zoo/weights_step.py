"""A Metropolis step on the class weights, with the cells' coins summed out.

In a strict model each stray token's class is a draw from the class weights. Given those classes, the weights
can hardly move, so Gibbs sweeps alone would take a hundred turns to cross their posterior.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, helmert, solve_triangular

from inlier.models.aliases import Array


class HeldValues(NamedTuple):
    """One family's pairs of a class and a value that some cell holds."""

    probabilities: Array
    """Of good cells, as (class, value)."""
    rate: float
    places: Array
    """Of the pairs, in that table when it is flattened."""
    values: Array
    counts: Array
    good: Array
    """Each pair's chance of heads, times its probability."""


class _Newton(NamedTuple):
    """The log density at some weights, and the normal that has the same slope and curvature there."""

    log_density: float
    mean: Array
    factor: Array

    def log_chance_of(self, free: Array) -> float:
        return np.log(self.factor.diagonal()).sum() - (((free - self.mean) @ self.factor) ** 2).sum() / 2


def step_weights(
    weights: Array, powers: Array, families: Sequence[HeldValues], settling: bool, rng: np.random.Generator
) -> Array:
    """Apart from the cells, the density is Π weights^powers. While `settling`, any proposal in the simplex is taken."""
    basis = helmert(len(weights))
    here = _newton_at(weights, powers, families, basis)
    free = here.mean + solve_triangular(here.factor.T, rng.standard_normal(len(basis)))
    proposed = 1 / len(weights) + free @ basis
    if (proposed <= 0).any():
        return weights
    if settling:
        return proposed
    there = _newton_at(proposed, powers, families, basis)
    log_ratio = there.log_density - here.log_density + there.log_chance_of(basis @ weights) - here.log_chance_of(free)
    return proposed if -rng.standard_exponential() < log_ratio else weights


def _newton_at(weights: Array, powers: Array, families: Sequence[HeldValues], basis: Array) -> _Newton:
    value, slope = powers @ np.log(weights), powers / weights
    # Any positive curvature keeps the step exact.
    curvature = np.diag(np.maximum(powers, 1) / np.maximum(weights, 1e-6) ** 2)
    for own in families:
        mixture = own.good + own.rate * (weights @ own.probabilities)[own.values]
        pull, width = own.rate / mixture, own.probabilities.shape[1]
        value += own.counts @ np.log(mixture)
        slope += own.probabilities @ np.bincount(own.values, own.counts * pull, width)
        rooted = own.probabilities * np.sqrt(np.bincount(own.values, own.counts * pull**2, width))
        curvature += rooted @ rooted.T
    factor = np.linalg.cholesky(basis @ curvature @ basis.T)
    return _Newton(float(value), basis @ weights + cho_solve((factor, True), basis @ slope), factor)
