"""Predictive intervals for a regression's good response."""

import numpy as np
from scipy.special import ndtri, stdtrit

from inlier.inference.zoo import averaging
from inlier.inference.zoo.bound_story import BoundStory
from inlier.models.aliases import Array, Params
from inlier.models.data import weighted
from inlier.models.families.linear import Response

_MOST_DRAWS = 100
_ROWS_AT_ONCE = 2_000
_STEPS = 2


def response_interval(bound: BoundStory, draws: list[Params], x: Array, extra_variance: Array, prob: float) -> Array:
    """As (row, end)."""
    response = bound.story.families[-1]
    assert isinstance(response, Response)
    chances = np.array([1 - prob, 1 + prob]) / 2
    if len(draws) == 1:
        return _around_mode(bound, response, draws[0], x, extra_variance, chances)
    draws = draws[:: -(-len(draws) // _MOST_DRAWS)]
    parts = np.array_split(np.arange(len(x)), 1 + len(x) // _ROWS_AT_ONCE)
    return np.vstack([_of_mixture(response, draws, x[rows], extra_variance[rows], chances) for rows in parts])


def _sd(response: Response, params: Params, x: Array, extra_variance: Array) -> Array:
    return np.sqrt(response.sd(params, x) ** 2 + extra_variance)[:, None]


def _around_mode(
    bound: BoundStory, response: Response, params: Params, x: Array, extra_variance: Array, chances: Array
) -> Array:
    """The errors' quantiles, widened as least squares would widen them, on the rows that are not outliers."""
    stretch = np.ones((len(x), 1))
    if len(bound.x):  # A Dask table is long enough to leave no doubt about the line.
        tails = averaging.average(bound.story, [params], bound.data, list(bound.story.processes)).values()
        good = np.prod(
            [weighted(np.ones(len(bound.x)), bound.data.weights), *(1 - np.ravel(own) for own in tails)], axis=0
        )
        rows, centre = good.sum(), np.average(bound.x, axis=0, weights=good + 1e-12)
        unit, prior_sd = bound.x.std(0), response.priors["coef"].sd  # type: ignore[attr-defined]
        old, new = (bound.x - centre) / unit, (x - centre) / unit
        from_prior = (response.sd(params, centre) / (prior_sd * unit)) ** 2
        information = old.T * good @ old + np.diag(from_prior)
        leverage = 1 / rows + np.vecdot(new @ np.linalg.pinv(information, hermitian=True), new)
        stretch = np.sqrt(1 + leverage)[:, None]
        if response.scale is None:
            left = max(rows - x.shape[1] - 1, 1)
            stretch = stretch * np.sqrt(rows / left) * stdtrit(left, chances[1]) / ndtri(chances[1])
    sd = _sd(response, params, x, extra_variance)
    return response.mean(params, x)[:, None] + sd * stretch * response.error_quantile(params, chances)


def _of_mixture(response: Response, draws: list[Params], x: Array, extra_variance: Array, chances: Array) -> Array:
    """By Newton's method on the normal score of the mixture's distribution function, which is nearly a line."""
    each = [(params, response.mean(params, x)[:, None], _sd(response, params, x, extra_variance)) for params in draws]
    own = np.array([mean + sd * response.error_quantile(params, chances) for params, mean, sd in each])
    ends, wanted = own.mean(0), ndtri(chances)
    spread = np.hypot(own.std(0), np.mean([sd for _, _, sd in each], axis=0))

    def normal_score(values: Array) -> Array:
        return ndtri(np.mean([response.error_cdf(params, (values - mean) / sd) for params, mean, sd in each], axis=0))

    score = normal_score(ends)
    slope = (normal_score(ends + 0.1 * spread) - score) / (0.1 * spread)
    for _ in range(_STEPS):
        ends = np.clip(ends + (wanted - score) / slope, own.min(0), own.max(0))
        score = normal_score(ends)
    return ends + (wanted - score) / slope
