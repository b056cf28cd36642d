"""The inner loop of NUTS for logistic regression. It is compiled once, for every table, and numba caches it on disk.

Every loop over rows runs along a one-dimensional view, which is what lets the compiler use vector instructions.
"""

import numba
import numpy as np

from inlier.models.aliases import Array

ROWS_PER_BLOCK = 256
"""Few enough that a block is still in the cache when the gradient reads it again."""
_LOWEST_LOGIT = -150.0
_LEAST_LIKELIHOOD = 1e-45
"""Above this, holding logits at their lowest changes nothing but rounding error."""

_compiled = numba.njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract"})


@_compiled
def _exp(x: float) -> float:
    """To 12 digits from −150 to 0, as exp(x/1024)¹⁰²⁴. The C library's cannot be vectorised, and is 4 times slower."""
    t = x / 1024
    tail = 1 / 720 + t * (1 / 5040 + t * (1 / 40320 + t * (1 / 362880 + t / 3628800)))
    power = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * tail)))))
    for _ in range(10):
        power *= power
    return power


@_compiled
def _fill_odds(weights: Array, design: Array, odds: Array, top: Array) -> None:
    """Each class's probability over that of the row's likeliest class. The first class's weights are 0."""
    rows = len(top)
    for i in range(rows):
        top[i] = 0.0
    for c in range(len(odds)):
        logits = odds[c]
        for i in range(rows):
            logits[i] = 0.0
        for j in range(len(design) if c else 0):
            weight, values = weights[c, j], design[j]
            for i in range(rows):
                logits[i] += weight * values[i]
        for i in range(rows):
            top[i] = logits[i] if logits[i] > top[i] else top[i]
    for c in range(len(odds)):
        logits = odds[c]
        for i in range(rows):
            gap = logits[i] - top[i]
            logits[i] = _exp(_LOWEST_LOGIT if gap < _LOWEST_LOGIT else gap)


@_compiled
def _log_product(likelihoods: Array) -> float:
    """One log serves hundreds of rows."""
    value, product = 0.0, 1.0
    for likelihood in likelihoods:
        if not likelihood > _LEAST_LIKELIHOOD:
            return np.nan
        product *= likelihood
        if product < 1e-250:
            value, product = value + np.log(product), 1.0
    return value + np.log(product)


@_compiled
def log_likelihood(
    weights: Array, confusion: Array, design: Array, blocks: Array, by_weights: Array, by_confusion: Array
) -> float:
    """Σ log Σ_c softmax(weights · row)[c] confusion[c, given], or NaN where that takes log space.

    `design` is (block, term, row), and `blocks` holds each block's given label and number of rows. The gradients are
    added to the last two arguments.
    """
    classes, width = weights.shape
    odds, scratch = np.empty((classes, ROWS_PER_BLOCK)), np.empty((3, ROWS_PER_BLOCK))
    value = 0.0
    for block in range(len(blocks)):
        given, rows = blocks[block, 0], blocks[block, 1]
        total, joint, likelihoods = scratch[0, :rows], scratch[1, :rows], scratch[2, :rows]
        _fill_odds(weights, design[block], odds, total)
        for i in range(rows):
            total[i], joint[i] = 0.0, 0.0
        for c in range(classes):
            chance, own = confusion[c, given], odds[c]
            for i in range(rows):
                total[i] += own[i]
                joint[i] += own[i] * chance
        for i in range(rows):
            total[i] = 1 / total[i]
            likelihoods[i] = joint[i] * total[i]
            joint[i] = 1 / joint[i]
        value += _log_product(likelihoods)

        for c in range(classes):
            chance, own, share = confusion[c, given], odds[c], 0.0
            for i in range(rows):
                share += own[i] * joint[i]
                own[i] *= chance * joint[i] - total[i]
            by_confusion[c, given] += share
            for j in range(width if c else 0):
                slope, values = 0.0, design[block, j]
                for i in range(rows):
                    slope += own[i] * values[i]
                by_weights[c, j] += slope
    return value


@_compiled
def log_posterior(
    point: Array, contrasts: Array, terms: Array, confusion: Array, design: Array, blocks: Array, gradient: Array
) -> tuple[float, Array]:
    """Adds the weights' prior. Fills the weights' part of `gradient`, and returns the gradient in the confusion.

    The point ends with each term's coordinates, which `contrasts` turns into logits against the first class. The rows
    of `terms` are each term's prior mean, unit and precision in those coordinates.
    """
    free, classes = contrasts.shape
    width = terms.shape[1]
    first = len(point) - width * free
    weights, by_weights = np.empty((classes, width)), np.zeros((classes, width))
    by_confusion = np.zeros((classes, classes))
    for j in range(width):
        for c in range(classes):
            weight = 0.0
            for f in range(free):
                weight += point[first + j * free + f] * contrasts[f, c]
            weights[c, j] = terms[0, j] + terms[1, j] * weight
    value = log_likelihood(weights, confusion, design, blocks, by_weights, by_confusion)
    for j in range(width):
        for f in range(free):
            place, slope = first + j * free + f, 0.0
            for c in range(classes):
                slope += by_weights[c, j] * contrasts[f, c]
            gradient[place] = terms[1, j] * slope - terms[2, j] * point[place]
            value -= 0.5 * terms[2, j] * point[place] ** 2
    return value, by_confusion
