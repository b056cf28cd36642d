"""The log posterior of the half of a default classifier that judges the labels: noise on recalibrated logits."""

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
def _add_block(
    logits: Array, sharpness: float, shifts: Array, chances: Array, odds: Array, by_shifts: Array, by_chances: Array
) -> tuple[float, float]:
    """For rows of one label, which each class gives with its `chances`: the value, and its slope in the sharpness."""
    classes, rows = len(shifts), odds.shape[1]
    top, total, likelihood = np.full(rows, -np.inf), np.zeros(rows), np.zeros(rows)
    for c in range(classes):
        for i in range(rows):
            odds[c, i] = shifts[c] + sharpness * logits[c, i]
            top[i] = odds[c, i] if odds[c, i] > top[i] else top[i]
    for c in range(classes):
        for i in range(rows):
            odds[c, i] = exp(max(odds[c, i] - top[i], LOWEST_EXPONENT))
            total[i] += odds[c, i]
            likelihood[i] += chances[c] * odds[c, i]
    by_sharpness = 0.0
    for c in range(classes):
        for i in range(rows):
            share = odds[c, i] / likelihood[i]
            surplus = chances[c] * share - odds[c, i] / total[i]
            by_chances[c] += share
            by_shifts[c] += surplus
            by_sharpness += surplus * logits[c, i]
    return log_product(likelihood / total), by_sharpness


@compiled
def log_posterior(
    noise: Array,
    base: Array,
    basis: Array,
    precisions: Array,
    table: Array,
    blocks: Array,
    origin: Array,
    root: Array,
    z: Array,
) -> tuple[float, Array]:
    """At the point origin + root · z, which holds the noise, the log sharpness and the offsets in their `basis`.

    `table` is (block, class, row), and `precisions` are those of the priors on the sharpness and the offsets.
    """
    point, gradient, classes = origin + np.dot(root, z), np.empty(len(z)), len(base)
    first = len(z) - classes
    sharpness, offsets = np.exp(point[first]), point[first + 1 :]
    shifts, confusion = base + np.dot(offsets, basis), confusion_at(point[:first], noise, classes)
    chances, by_shifts, by_chances = confusion.T.copy(), np.zeros(classes), np.zeros((classes, classes))
    value, by_sharpness, room = 0.0, 0.0, np.empty(classes * ROWS_PER_BLOCK)
    for block in range(len(blocks)):
        given, rows = blocks[block, 0], blocks[block, 1]
        odds = room[: classes * rows].reshape(classes, rows)
        term, slope = _add_block(table[block], sharpness, shifts, chances[given], odds, by_shifts, by_chances[given])
        value, by_sharpness = value + term, by_sharpness + slope
    value += noise_prior(point[:first], noise, confusion, by_chances.T.copy(), gradient)
    value -= 0.5 * (precisions[0] * point[first] ** 2 + precisions[1] * np.dot(offsets, offsets))
    gradient[first] = sharpness * by_sharpness - precisions[0] * point[first]
    gradient[first + 1 :] = np.dot(basis, by_shifts) - precisions[1] * offsets
    return value if np.isfinite(value) else -np.inf, np.dot(gradient, root)
