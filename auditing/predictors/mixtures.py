"""Held-out predictions of each numeric cell from the rest of its row, by mixtures of multivariate t distributions."""

from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from inlier.auditing.predictors.conditionals import chunks, condition
from inlier.auditing.predictors.screening import ROW_DOF, Screen, moments, regularised
from inlier.inference.label_noise.folds import FOLDS
from inlier.models.aliases import Array
from inlier.models.families.missing_cells import find_gaps
from inlier.models.log_space import normalise
from inlier.models.student_t import log_student, student_weights

_COMPONENT_COUNTS = 1, 3, 3, 8, 8
"""The mixtures that are averaged. Each size of several has two random starts, to even out their luck."""
_LEAST_ROWS = 20
"""For a component. With fewer it would fit the errors themselves."""
_EM_STEPS = 6


class CellPrediction(NamedTuple):
    mean: Array
    variance: Array
    log_density: Array
    """Of each row's visible cells."""


class StudentComponent(NamedTuple):
    log_weight: float
    mean: Array
    precision: Array


def _components(z: Array, fill_variance: Array, memberships: Array, floor: Array) -> list[StudentComponent]:
    """Each covariance is shrunk towards the pooled one, by a prior worth one row for every two columns."""
    sizes = memberships.sum(1)
    means, scatters = zip(*(moments(z, fill_variance, weights) for weights in memberships), strict=True)
    pooled = regularised(np.sum(scatters, axis=0), max(sizes.sum() - len(sizes), 1), floor)
    if len(sizes) == 1:
        return [StudentComponent(0.0, means[0], np.linalg.inv(pooled))]
    prior_rows, parts = z.shape[1] / 2 + 2, []
    for size, mean, scatter in zip(sizes, means, scatters, strict=True):
        if size >= min(2, sizes.max()):
            covariance = (scatter + prior_rows * pooled) / (size + prior_rows) + np.diag(floor)
            parts.append(StudentComponent(np.log(size / sizes.sum()), mean, np.linalg.inv(covariance)))
    return parts


def _cluster(
    z: Array, fill_variance: Array, weights: Array, count: int, floor: Array, rng: np.random.Generator
) -> Array:
    """Each row's weight in each component: a few steps of k-means from random rows, then of EM."""
    if count == 1:
        return weights[None]
    sound = np.minimum(10 * weights, 1)
    centres = z[rng.choice(len(z), count, replace=False, p=weights / weights.sum())]
    for _ in range(4):
        nearest = (z @ centres.T - (centres**2).sum(1) / 2).argmax(1)
        memberships = (nearest == np.unique(nearest)[:, None]) * weights
        centres = memberships @ z / memberships.sum(1, keepdims=True)
    for _ in range(_EM_STEPS):
        parts = _components(z, fill_variance, memberships, floor)
        distances = np.array([np.vecdot((z - c.mean) @ c.precision, z - c.mean) for c in parts])
        offsets = np.array([c.log_weight + np.linalg.slogdet(c.precision)[1] / 2 for c in parts])
        shares = normalise(offsets[:, None] + log_student(distances, ROW_DOF, z.shape[1]))[1]
        memberships = shares * sound * np.minimum(student_weights(distances, ROW_DOF, z.shape[1]), 1)
    return memberships


def _predict(z: Array, hidden: Array, parts: list[StudentComponent]) -> CellPrediction:
    gaps, dof = find_gaps(hidden.T), ROW_DOF
    visible = z.shape[1] - hidden.sum(1)
    others = visible[:, None] - ~hidden
    logs, means, variances, whole = [], [], [], []
    for part in parts:
        given = condition(z, gaps, part.mean, part.precision)
        squares = np.where(hidden, 0, (z - given.mean) ** 2 / given.variance)
        rest = 1 + np.maximum(given.distance[:, None] - squares, 0) / dof
        # A component's weight must not see the cell that it is to predict.
        log_root = given.log_root[:, None] + np.log(given.variance) / 2 * ~hidden
        logs.append(part.log_weight + log_root - (dof + others) / 2 * np.log(rest))
        means.append(given.mean)
        variances.append(given.variance * rest * dof / (dof + others))
        whole.append(part.log_weight + given.log_root + log_student(given.distance, ROW_DOF, visible))
    shares = normalise(np.array(logs))[1]
    mean = (shares * means).sum(0)
    return CellPrediction(mean, (shares * (variances + (means - mean) ** 2)).sum(0), normalise(np.array(whole))[0])


def _cross_predict(
    z: Array, screened: Screen, floor: Array, trained: Array, count: int, rng: np.random.Generator
) -> CellPrediction:
    """Each row is predicted by `count` components whose parameters were fitted without it."""
    filled, fill_variance = screened.filled[trained], screened.fill_variance[trained]
    memberships = _cluster(filled, fill_variance, screened.weights[trained], count, floor, rng)
    folds = rng.permutation(len(z)) % FOLDS
    result = CellPrediction(np.empty(screened.hidden.shape), np.empty(screened.hidden.shape), np.empty(len(z)))

    def fill(fold: int) -> None:
        kept = folds[trained] != fold
        parts = _components(filled[kept], fill_variance[kept], memberships[:, kept], floor)
        for rows in chunks(np.flatnonzero(folds == fold), z.shape[1]):
            for whole, part in zip(result, _predict(z[rows], screened.hidden[rows], parts), strict=True):
                whole[rows] = part

    Parallel(require="sharedmem")(delayed(fill)(fold) for fold in range(FOLDS))
    return result


def predict_cells(z: Array, screened: Screen, floor: Array, trained: Array, rng: np.random.Generator) -> CellPrediction:
    """The average of mixtures of several sizes, as many as the rows can support."""
    room = len(trained) / max(_LEAST_ROWS, z.shape[1])
    counts = [count for count in _COMPONENT_COUNTS if count == 1 or count <= room]
    if len(z) > 2 * len(trained):  # With so many rows luck counts for little, and predicting them is the cost.
        counts = list(dict.fromkeys(counts))
    (mean, square, log_variance), log_densities = np.zeros((3, *z.shape)), []
    for count in counts:
        one = _cross_predict(z, screened, floor, trained, count, rng)
        mean += one.mean / len(counts)
        square += one.mean**2 / len(counts)
        log_variance += np.log(one.variance) / len(counts)
        log_densities.append(one.log_density - np.log(len(counts)))
    # Where the mixtures disagree, the prediction hangs on a random start, and is the less sure for it.
    variance = np.exp(log_variance) + np.maximum(square - mean**2, 0)
    return CellPrediction(mean, variance, normalise(np.array(log_densities))[0])
