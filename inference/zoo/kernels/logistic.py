"""The log posterior of logistic regression with noisy labels."""

import numpy as np

from inlier.inference.zoo.kernels.parts import (
    LOWEST_EXPONENT,
    ROWS_PER_BLOCK,
    compiled,
    confusion_at,
    exp,
    log_product,
    noise_prior,
)
from inlier.models.aliases import Array


@compiled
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
            logits[i] = exp(LOWEST_EXPONENT if gap < LOWEST_EXPONENT else gap)


@compiled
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
        value += log_product(likelihoods)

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


@compiled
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

    confusion = confusion_at(point[:first], noise, classes)
    by_weights, by_confusion = np.zeros((classes, width)), np.zeros((classes, classes))
    value = _log_likelihood(weights, confusion, design, blocks, by_weights, by_confusion)
    value += noise_prior(point[:first], noise, confusion, by_confusion, gradient)
    for j in range(width):
        for f in range(free):
            place, slope = first + j * free + f, 0.0
            for c in range(classes):
                slope += by_weights[c, j] * contrasts[f, c]
            gradient[place] = terms[1, j] * slope - terms[2, j] * point[place]
            value -= 0.5 * terms[2, j] * point[place] ** 2
    return value if np.isfinite(value) else -np.inf, np.dot(gradient, root)
