"""The table as the classifiers see it: free of units, and of bounded width."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.extmath import randomized_svd

from inlier.models.aliases import Array

MOST_LEVELS = 100
MOST_INDICATORS = 600
"""Shared out among the categorical columns. Only the trees tell the rarer levels apart."""
MOST_COLUMNS = 200
MOST_COMPONENTS = 40
FARTHEST = 5.0
MOST_WORDS = 20_000
LONGEST_TEXT = 20_000


class Predictors(NamedTuple):
    """`numbers` has no missing cell, and −1 marks a missing category in `codes`."""

    numbers: Array
    codes: Array
    texts: list[Array]
    group: Array | None = None

    def take(self, rows: Array) -> "Predictors":
        group = None if self.group is None else self.group[rows]
        return Predictors(self.numbers[rows], self.codes[rows], [texts[rows] for texts in self.texts], group)

    @property
    def documents(self) -> list[str]:
        return [" ".join(texts)[:LONGEST_TEXT] for texts in zip(*self.texts, strict=True)]


class Views(NamedTuple):
    plain: Array
    """Standardised numbers and indicators of the common levels."""
    ranked: Array
    """The same, with normal scores for the numbers."""
    ordinal: Array
    """Normal scores, and each category's place by frequency: for trees."""
    whitened: Array
    """The leading principal components of `plain`, all but the faintest scaled to about unit variance."""
    words: sparse.csr_array
    """Counts of the words of the free text. Without any, it has no columns."""
    group: Array | None = None


class Features:
    """Learned from some rows, without their labels, and then applied to any."""

    def __init__(self, table: Predictors) -> None:
        numbers, codes, self._words = table.numbers, table.codes, _vocabulary(table.documents)
        self._varying = np.flatnonzero(numbers.max(0) > numbers.min(0))
        numbers = numbers[:, self._varying]
        self._centre, self._spread = numbers.mean(0), numbers.std(0)
        self._ranks = [_normal_scores(column) for column in numbers.T]
        self._levels = {place: levels for place, column in enumerate(codes.T) if len(levels := _by_count(column)) > 1}
        self.has_columns, self.has_words = bool(self._ranks or self._levels), self._words is not None
        self._narrowing: list[Array | None] = [None, None]
        if self.has_columns:
            plain, ranked, _ = self._wide(numbers[:4000], codes[:4000])
            if plain.shape[1] > MOST_COLUMNS:
                self._narrowing = [_axes(plain, MOST_COLUMNS), _axes(ranked, MOST_COLUMNS)]
            axes = _axes(plain, MOST_COMPONENTS)
            variances = (plain @ axes).var(0)
            self._axes = axes / np.sqrt(variances + 0.02 * variances.mean())

    def _wide(self, numbers: Array, codes: Array) -> tuple[Array, Array, Array]:
        # Single precision rounds away the last bits, which are all that a change of units alters.
        plain = np.clip((numbers - self._centre) / self._spread, -FARTHEST, FARTHEST).astype(np.float32)
        ranked = np.empty_like(plain)
        for place, (values, scores) in enumerate(self._ranks):
            ranked[:, place] = np.interp(numbers[:, place], values, scores)
        indicators, places = [], []
        shown = np.clip(MOST_INDICATORS // max(len(self._levels), 1), 3, MOST_LEVELS)
        for place, levels in self._levels.items():
            lookup = np.full(max(levels.max(), codes[:, place].max()) + 2, len(levels), dtype=np.float32)
            lookup[levels] = np.arange(len(levels))
            places.append(lookup[codes[:, place]])
            # At this height a change of level is about as far as two standard deviations of a number.
            indicators.append(np.float32(1.5) * (codes[:, [place]] == levels[:shown]))
        return np.hstack([plain, *indicators]), np.hstack([ranked, *indicators]), np.column_stack([ranked, *places])

    def views(self, table: Predictors) -> Views:
        words = sparse.csr_array(self._words.transform(table.documents) if self._words else (len(table.numbers), 0))
        if not self.has_columns:
            empty = table.numbers[:, :0]
            return Views(empty, empty, empty, empty, words, table.group)
        plain, ranked, ordinal = self._wide(table.numbers[:, self._varying], table.codes)
        narrow = (v if axes is None else v @ axes for v, axes in zip((plain, ranked), self._narrowing, strict=True))
        return Views(
            next(narrow).astype(float),
            next(narrow).astype(float),
            ordinal,
            (plain @ self._axes).astype(float),
            words,
            table.group,
        )


def _vocabulary(documents: list[str]) -> CountVectorizer | None:
    try:
        words = CountVectorizer(min_df=2, max_features=MOST_WORDS, dtype=float).fit(documents)
    except ValueError:  # No word comes twice.
        return None
    return words if len(words.vocabulary_) > 1 else None


def _normal_scores(column: Array) -> tuple[Array, Array]:
    values, counts = np.unique(column, return_counts=True)
    scores = ndtri((counts.cumsum() - counts / 2) / len(column))
    return values, scores - np.average(scores, weights=counts)


def _by_count(column: Array) -> Array:
    """The levels, commonest first. Missing counts as one."""
    levels, counts = np.unique(column, return_counts=True)
    return levels[np.argsort(-counts, kind="stable")]


def _axes(x: Array, most: int) -> Array:
    _, sizes, axes = randomized_svd((x - x.mean(0)).astype(float), min(most, *x.shape), random_state=0)
    return axes[sizes > 1e-4 * sizes[0]].T
