"""High-breakdown fits that start the search for the mode. Their columns come centred and scaled."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtri

from inlier.models.aliases import Array
from inlier.models.priors.column_summary import robust_sd

_CANDIDATES = 200
_DENSEST_ROWS = 8
_ELEMENTAL_FITS = 500
_REFINED_FITS = 10
_WELL_CONDITIONED = 1e6
_PASSING_SDS = 3.0
_LEAST_START_SCALE = 0.25


def rows_of_class(x: Array, y: Array | None, label: int) -> Array:
    """A class that has no rows, as in a table drawn from the prior, starts from them all."""
    own = x[y == label]
    return own if len(own) else x


def _distances_from_candidates(x: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    candidates = x if len(x) <= _CANDIDATES else x[rng.choice(len(x), _CANDIDATES, replace=False)]
    return candidates, cdist(candidates, x, "sqeuclidean")


def densest_rows(x: Array, rng: np.random.Generator) -> list[Array]:
    """The rows where a unit normal kernel finds the most mass, no two of them close."""
    candidates, distances = _distances_from_candidates(x, rng)
    peaks: list[Array] = []
    for candidate in candidates[np.argsort(-np.exp(-distances / 2).sum(1), kind="stable")]:
        if all(((candidate - peak) ** 2).sum() > 2.25 for peak in peaks):
            peaks.append(candidate)
            if len(peaks) == _DENSEST_ROWS:
                break
    return peaks


def _moments(x: Array) -> tuple[Array, Array]:
    mean = x.mean(0)
    # Two imaginary rows keep the matrix invertible when columns outnumber rows.
    return mean, ((x - mean).T @ (x - mean) + 0.5 * np.eye(x.shape[1])) / (len(x) + 2)


def _concentrate(x: Array, distances: Array, size: int) -> tuple[Array, Array]:
    """Refit to the `size` nearest rows a few times, as in the minimum covariance determinant."""
    for _ in range(3):
        mean, covariance = _moments(x[np.argpartition(distances, size - 1)[:size]])
        distances = np.vecdot((x - mean) @ np.linalg.inv(covariance), x - mean)
    # Trimming shrinks the covariance. Widen it as if the rows kept were the inner half of the inliers.
    return mean, covariance * max(1.0, np.partition(distances, size - 1)[size - 1] / chdtri(x.shape[1], 0.5))


def core_fits(x: Array, rng: np.random.Generator) -> list[tuple[Array, Array]]:
    """Means and covariances of the half around the median, and of the tightest eighth for heavy contamination."""
    x = np.clip(x, -1e4, 1e4)
    half = (len(x) + 1) // 2
    eighth = min(half, max(len(x) // 8, 5 * (x.shape[1] + 1)))
    _, distances = _distances_from_candidates(x, rng)
    tightest = np.partition(distances, eighth - 1, axis=1)[:, eighth - 1].argmin()
    return [
        _concentrate(x, ((x - np.median(x, axis=0)) ** 2).sum(1), half),
        _concentrate(x, distances[tightest], eighth),
    ]


def trimmed_lines(design: Array, y: Array, rng: np.random.Generator) -> list[tuple[Array, float]]:
    """Least trimmed squares fits, best first: the coefficients and a robust sd of the residuals."""
    rows, terms = design.shape
    kept = min(rows, (rows + terms + 1) // 2)
    # A subset of many rows is seldom free of outliers, and costs more: there the central rows must do.
    tries = _ELEMENTAL_FITS if terms <= 20 else 0
    subsets = np.empty((tries, min(terms, rows)), int)
    for subset in subsets:  # One at a time, here and below, so that no array is as large as tries × rows.
        subset[:] = np.argpartition(rng.random(rows), len(subset) - 1)[:terms]
    elemental = _through(design[subsets], y[subsets][..., None])[..., 0]

    def refit(badness: Array) -> Array:
        chosen = np.argpartition(badness, kept - 1)[:kept]
        return np.linalg.lstsq(design[chosen], y[chosen])[0]

    def best_first(coefs: Array) -> Array:
        squares = [np.partition((y - design @ coef) ** 2, kept - 1)[:kept].sum() for coef in coefs]
        return coefs[np.argsort(squares, kind="stable")]

    fits = [*best_first(elemental)[:_REFINED_FITS], refit((design**2).sum(1) + y**2), refit(y**2)]
    for _ in range(5):
        fits = [refit(np.abs(y - design @ coef)) for coef in fits]
    return [(coef, _residual_sd(y - design @ coef, kept, terms)) for coef in best_first(np.array(fits))]


def _through(designs: Array, responses: Array) -> Array:
    """The shortest coefficients that fit each set of rows best. The decomposition is kept for the singular sets."""
    if designs.shape[1] != designs.shape[2]:
        return np.linalg.pinv(designs) @ responses
    plain, coefs = np.linalg.cond(designs, 1) < _WELL_CONDITIONED, np.empty(responses.shape)
    coefs[plain] = np.linalg.solve(designs[plain], responses[plain])
    coefs[~plain] = np.linalg.pinv(designs[~plain]) @ responses[~plain]
    return coefs


def _residual_sd(residuals: Array, kept: int, terms: int) -> float:
    if len(residuals) <= 2 * terms:
        return 1.0
    largest_kept = np.partition(np.abs(residuals), kept - 1)[kept - 1]
    return float(1.4826 * largest_kept * (1 + 5 / (len(residuals) - terms)))


def cellwise_fit(groups: list[Array], shared: bool) -> tuple[Array, Array]:
    """Each group's mean and covariance, for when most rows hold a bad cell. Missing cells are NaN.

    Columns are judged one at a time, by their medians. The correlations come from the cells that pass.
    """
    centres = np.array([[_over_present(np.median, column, 0.0) for column in group.T] for group in groups])
    deviations = [group - centre for group, centre in zip(groups, centres, strict=True)]
    covariances = []
    for rows in [np.vstack(deviations)] if shared else deviations:
        scale = np.maximum([_over_present(robust_sd, column, 1.0) for column in rows.T], _LEAST_START_SCALE)
        standard = rows / scale
        covariance = _moments(np.where(np.abs(standard) < _PASSING_SDS, standard, 0.0))[1]
        factor = scale / np.sqrt(covariance.diagonal())
        covariances.append(covariance * np.outer(factor, factor))
    return centres, np.array(covariances)


def _over_present(statistic: Callable[[Array], Any], values: Array, otherwise: float) -> float:
    present = values[~np.isnan(values)]
    return float(statistic(present)) if len(present) else otherwise
