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
"""Above this, holding logits at their lowest changes nothing but rounding error. Below it a row counts as impossible,
which takes a noise rate just as small."""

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
            return -np.inf
        product *= likelihood
        if product < 1e-250:
            value, product = value + np.log(product), 1.0
    return value + np.log(product)


@_compiled
def _log_likelihood(
    weights: Array, confusion: Array, design: Array, blocks: Array, by_weights: Array, by_confusion: Array
) -> float:
    """Σ log Σ_c softmax(weights · row)[c] confusion[c, given].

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
def _confusion(point: Array, noise: Array, classes: int) -> Array:
    confusion = np.empty((classes, classes))
    rate = noise[0, 0] if len(point) == 0 else 1 / (1 + np.exp(-point[0]))
    for true in range(classes):
        total = 0.0
        for given in range(classes):
            if len(point) <= 1:
                confusion[true, given] = rate / classes + (1 - rate) * (true == given)
            else:
                confusion[true, given] = np.exp(point[true * (classes - 1) + given]) if given < classes - 1 else 1.0
            total += confusion[true, given]
        for given in range(classes):
            confusion[true, given] /= total
    return confusion


@_compiled
def _noise_prior(point: Array, noise: Array, confusion: Array, by_confusion: Array, gradient: Array) -> float:
    """The log prior of the rate or the confusion matrix, Jacobian included. Fills their part of `gradient`."""
    classes, value = len(confusion), 0.0
    if len(point) == 1:
        a, b, rate, by_rate = noise[0, 0], noise[0, 1], 1 / (1 + np.exp(-point[0])), 0.0
        for true in range(classes):
            for given in range(classes):
                by_rate += by_confusion[true, given] * (1 / classes - (true == given))
        gradient[0] = (by_rate * rate + a) * (1 - rate) - b * rate
        return a * point[0] - (a + b) * np.logaddexp(0.0, point[0])
    for true in range(classes if len(point) else 0):
        total = 0.0
        for given in range(classes):
            total += noise[true, given] + confusion[true, given] * by_confusion[true, given]
            value += noise[true, given] * np.log(confusion[true, given])
        for given in range(classes - 1):
            slope = noise[true, given] + confusion[true, given] * (by_confusion[true, given] - total)
            gradient[true * (classes - 1) + given] = slope
    return value


@_compiled
def log_posterior(
    noise: Array, contrasts: Array, terms: Array, design: Array, blocks: Array, origin: Array, root: Array, z: Array
) -> tuple[float, Array]:
    """The log posterior at the point origin + root · z, and its gradient in z.

    A point begins with the noise's coordinates. With none, `noise` holds the fixed rate; with one, the rate's Beta;
    with more, the confusion matrix's Dirichlet. Then come each term's coordinates, which `contrasts` turns into logits
    against the first class. The rows of `terms` are each term's prior mean, unit and precision in those coordinates.
    """
    point, gradient = np.dot(root, z), np.empty(len(z))
    for place in range(len(z)):
        point[place] += origin[place]
    (free, classes), width = contrasts.shape, terms.shape[1]
    first = len(point) - width * free
    weights = np.empty((classes, width))
    for j in range(width):
        for c in range(classes):
            weight = 0.0
            for f in range(free):
                weight += point[first + j * free + f] * contrasts[f, c]
            weights[c, j] = terms[0, j] + terms[1, j] * weight

    confusion = _confusion(point[:first], noise, classes)
    by_weights, by_confusion = np.zeros((classes, width)), np.zeros((classes, classes))
    value = _log_likelihood(weights, confusion, design, blocks, by_weights, by_confusion)
    value += _noise_prior(point[:first], noise, confusion, by_confusion, gradient)
    for j in range(width):
        for f in range(free):
            place, slope = first + j * free + f, 0.0
            for c in range(classes):
                slope += by_weights[c, j] * contrasts[f, c]
            gradient[place] = terms[1, j] * slope - terms[2, j] * point[place]
            value -= 0.5 * terms[2, j] * point[place] ** 2
    return value if np.isfinite(value) else -np.inf, np.dot(gradient, root)
