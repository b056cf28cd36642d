"""Rows that lie together, apart from every class, under a mix of labels: those of a class that was not on the list."""

import warnings

import numpy as np
from sklearn.cluster import KMeans

from inlier.models.aliases import Array

_ROWS, _MOST_CLASSES, _LEAST_ROWS = 3_000, 20, 15
_PURE, _MIXED = 0.8, 0.72
_APART = 4.2
"""In sds along the line between two centres. The two halves of one normal cloud are 2.7 apart."""


def rows_of_no_class(numbers: Array, labels: Array) -> Array:
    """A mask. `numbers` have no gaps, and `labels` are −1 where blank."""
    rows, classes, found = np.flatnonzero(labels >= 0), labels.max() + 1, np.zeros(len(labels), bool)
    if not numbers.shape[1] or classes > _MOST_CLASSES or len(rows) < _LEAST_ROWS * (classes + 1):
        return found
    sample = np.random.default_rng(0).permutation(rows)[:_ROWS]
    x = ((numbers - numbers[sample].mean(0)) / np.maximum(numbers[sample].std(0), 1e-300)).clip(-8, 8)
    # Columns that are mostly noise would drown the clusters, so those with light tails, as clusters give, count most.
    x *= np.clip(3 / np.maximum((x[sample] ** 4).mean(0), 1), 1, 2) ** 2
    for count in classes + 1, classes + 2:
        with warnings.catch_warnings(action="ignore"):  # Of fewer distinct rows than clusters.
            means = KMeans(count, n_init=2, max_iter=30, random_state=0).fit(x[sample])
        counts = np.zeros((count, classes))
        np.add.at(counts, (means.labels_, labels[sample]), 1)
        purity = counts.max(1) / np.maximum(counts.sum(1), 1)
        pure, mixed = purity >= _PURE, (purity <= _MIXED) & (counts.sum(1) >= _LEAST_ROWS)
        if len(set(counts[pure].argmax(1))) < classes:
            continue
        for cluster in np.flatnonzero(mixed).tolist():
            if all(_is_apart(x[sample], means.labels_, cluster, other) for other in np.flatnonzero(pure).tolist()):
                found[rows] |= means.predict(x[rows]) == cluster
        if found.any():
            break
    return found


def _is_apart(x: Array, clusters: Array, one: int, other: int) -> bool:
    first, second = x[clusters == one], x[clusters == other]
    line = first.mean(0) - second.mean(0)
    return bool(line @ line > _APART * np.sqrt(((first @ line).var() + (second @ line).var()) / 2))
