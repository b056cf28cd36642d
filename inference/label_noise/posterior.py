"""From held-out class scores to the probability that each label is wrong."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from inlier.inference.label_noise.confusion import shares_of_ties
from inlier.inference.label_noise.folds import LEAST_CLASS_ROWS
from inlier.inference.label_noise.rates import (
    NoisePosterior,
    any_scale,
    as_stated,
    fit_noise,
    prior_rates,
)
from inlier.models.aliases import Array

SHARED_ERROR = 0.5
"""The sd of an error in the log odds that all rows share: real classes and mistakes follow no model exactly."""
BLIND_IF_BARE, BLIND_IF_ABSURD = 0.6, 0.12
"""The prior that all errors are the model's and none the labels', if it gives bare choices; or odds of a billion."""
MOST_ROWS = 20_000
"""Rows that the forest and the confusion process learn from, since rare confusions need many."""
DRAWS = 4_000
MOST_SCORES = 400_000
"""Rows times classes that are learned from, or judged, at once."""

type LoneRule = Callable[[Array, int, Array], Array]
"""P(a lone label is wrong), from its row's best fit to another class, the number of lone classes, and its own size."""


def trust_lone_labels(fit: Array, lone_classes: int, sizes: Array) -> Array:
    return np.zeros(len(fit))


class LabelPosterior(NamedTuple):
    proba: Array
    """P(the given label is wrong); 0 where it is blank."""
    suggested: Array
    """The most probable true class other than the given one."""
    confusion: Array
    """P(given label | true class), as (true, given)."""
    wrong_interval: tuple[float, float]
    """A 90% interval for the number of wrong labels."""
    lone: Array
    """Whether the row's class has too few rows to be learned."""
    summary: str
    labelled: int
    """How many labels are not blank."""
    true_class: Array | None = None
    """P(true class | row, label), as (row, class), if it was asked for."""

    @property
    def rate(self) -> float:
        """The share of the labels that are wrong."""
        return float(self.proba.sum()) / self.labelled

    @property
    def rate_interval(self) -> tuple[float, float]:
        return self.wrong_interval[0] / self.labelled, self.wrong_interval[1] / self.labelled


class LabelClasses(NamedTuple):
    """The labels, and the same recoded over the classes that can be learned."""

    given: Array
    total: int
    learned: Array
    codes: Array
    """Each row's place in `learned`; -1 where the label is blank or lone."""
    known: Array
    """Likewise for its true class, where someone has checked that."""
    lone_rule: LoneRule

    @classmethod
    def of(
        cls, labels: Array, count: int, lone_rule: LoneRule = trust_lone_labels, checked: Array | None = None
    ) -> "LabelClasses":
        learned = np.flatnonzero(np.bincount(labels[labels >= 0], minlength=count) >= LEAST_CLASS_ROWS)
        places = np.full(count + 1, -1)
        places[learned] = np.arange(len(learned))
        known = np.full(len(labels), -1) if checked is None else places[checked]
        return cls(labels, count, learned, places[labels], known, lone_rule)

    @property
    def lone(self) -> Array:
        return (self.given >= 0) & (self.codes < 0)

    @property
    def lone_classes(self) -> int:
        return len(np.unique(self.given[self.lone]))

    @property
    def sizes(self) -> Array:
        """For each row, how many have its label."""
        return np.bincount(self.given + 1)[self.given + 1]

    def sample(self, rng: np.random.Generator) -> Array:
        """The rows to learn from, in random order."""
        rows = rng.permutation(np.flatnonzero(self.codes >= 0))
        return rows[leading_rows(self.codes[rows], self.rows_at_once)]

    @property
    def rows_at_once(self) -> int:
        return min(MOST_ROWS, MOST_SCORES // len(self.learned))


def leading_rows(labels: Array, count: int) -> Array:
    """A mask of the first `count` rows, and of the first few of every class, however rare."""
    kept = np.arange(len(labels)) < count
    for label in np.unique(labels):
        kept[np.flatnonzero(labels == label)[: 3 * LEAST_CLASS_ROWS]] = True
    return kept


class AlikeClasses:
    """A reading of probabilities, as (class, row), in which each class shares those of the classes like it.

    A model may tell cars from buses better than it says, and yet not tell one car from another. Without this reading
    the two cars would pass for distinct classes that people confuse.
    """

    def __init__(self, sample: Array) -> None:
        roots = np.sqrt(sample / sample.sum(1, keepdims=True))
        overlaps = roots @ roots.T
        # What all pairs of classes share is the mark of wrong labels, so only the rest counts as likeness.
        shared = min(overlaps.min(), 0.99)
        self.likeness = np.clip(2 * (overlaps - shared) / (1 - shared), 0, 1) ** 2

    def __call__(self, proba: Array, least: float = 3e-3) -> Array:
        return 1.5 * np.log(self.likeness @ proba + least)


class _Readings:
    """Ways to read one model's probabilities, as (class, row), for the pool to weigh.

    Each mends a common flaw of calibration. A flaw that the pool could not mend would pass for wrong labels.
    """

    COUNT = 5

    def __init__(self, sample: Array, of_test_set: bool) -> None:
        self.floors = np.quantile(sample, 0.01, axis=1, keepdims=True)
        self.half_step = min(sample[sample > 1e-20].min() / 2, 0.1) if sample.min() < 1e-20 else 0.0
        self.alike = AlikeClasses(sample)
        usual = np.eye(len(sample))
        np.add.at(usual, sample.argmax(0), sample.T)
        self.usual_roots = np.sqrt(usual / usual.sum(1, keepdims=True))
        absurd = (np.partition(sample, -2, axis=0)[-2] < 1e-9).mean() if self.half_step < 1e-4 else 0.0
        # Choices with one stated confidence are believed when they judge labels, but not when they are being scored.
        bare = min(1, len(sample) / len(shares_of_ties(sample))) ** 2 if self.half_step or of_test_set else 0.0
        self.blind = max(BLIND_IF_BARE * bare, BLIND_IF_ABSURD * absurd)

    def __call__(self, proba: Array) -> list[Array]:
        # A model that counts votes says 0 for anything under one vote, so no reading takes that for certainty.
        least = max(self.half_step, 3e-3)
        # The factors give each reading about the same range, since their weights share one prior.
        return [
            np.log(proba + least),
            # An overconfident model keeps most of what it knows in tiny values.
            np.log(proba + self.half_step) / 8,
            # One that has learned the noise gives every class a floor, and speaks of the true class above it.
            np.log(np.maximum(proba - self.floors, 0) + 1e-3),
            self.alike(proba, least),
            # Where it has learned that cats get labelled dogs, a row that is half cat and half dog is a usual cat.
            10 * self.usual_roots @ np.sqrt(proba),
        ]


class PooledProba:
    """The noise model, fitted to one or more models' held-out probabilities, each as (row, class).

    `of_test_set` says that they may be calibrated to the true classes. Those of a model that learned from the same
    wrong labels are not.
    """

    def __init__(
        self,
        classes: LabelClasses,
        probabilities: Sequence[Array],
        rng: np.random.Generator,
        of_test_set: bool = False,
    ) -> None:
        self._learned, self._probabilities, sample = classes.learned, probabilities, classes.sample(rng)
        self._readings = [_Readings(shares, of_test_set) for shares in self._shares(sample)]
        mean_log = np.tile(np.eye(_Readings.COUNT)[0], len(probabilities)) / len(probabilities)
        pools = any_scale(len(mean_log)), as_stated(mean_log) if of_test_set else None
        self.posterior = fit_noise(self.scores(sample), classes.codes[sample], *pools, classes.known[sample])
        blind = min(one.blind for one in self._readings)
        if blind > 1e-3 and ((classes.known < 0) | (classes.known == classes.codes)).all():
            self.posterior = self.posterior.or_clean(blind)

    def _shares(self, rows: Array) -> list[Array]:
        kept = (one[rows][:, self._learned].T.astype(float) + 1e-30 for one in self._probabilities)
        return [one / one.sum(0) for one in kept]

    def scores(self, rows: Array) -> Array:
        """As (reading, class, row)."""
        return np.concatenate([read(shares) for read, shares in zip(self._readings, self._shares(rows), strict=True)])


def posterior_from_proba(
    labels: Array,
    probabilities: Sequence[Array],
    rng: np.random.Generator,
    lone_rule: LoneRule = trust_lone_labels,
    by_class: bool = False,
) -> LabelPosterior:
    """Judge labels (-1 where blank) from one or more models' held-out probabilities, each as (row, class).

    `by_class` asks for `true_class`, which is as large as one model's probabilities.
    """
    classes = LabelClasses.of(labels, probabilities[0].shape[1], lone_rule)
    if len(classes.learned) < 2:
        return posterior_without_models(classes, rng, "Too few classes have enough rows to compare.", by_class)
    pooled, summary = PooledProba(classes, probabilities, rng), "Recalibrated the probabilities that were given."
    return posterior_from_scores(classes, pooled.scores, pooled.posterior, rng, summary, by_class)


def posterior_from_scores(
    classes: LabelClasses,
    scores: Callable[[Array], Array],
    posterior: NoisePosterior,
    rng: np.random.Generator,
    summary: str,
    by_class: bool = False,
) -> LabelPosterior:
    """`scores(rows)` gives (model, learned class, row). It is asked for a few rows at a time, to bound memory."""
    size, learned, lone = len(classes.given), classes.learned, classes.lone
    lone_classes, sizes = classes.lone_classes, classes.sizes
    proba, suggested = np.zeros(size), np.zeros(size, dtype=int)
    counts = np.zeros((classes.total, classes.total))
    true_class = np.zeros((size, classes.total)) if by_class else None
    means, variances = np.zeros((2, len(posterior.mass)))
    for rows in np.array_split(np.arange(size), -(-size // classes.rows_at_once)):
        chunk, codes = scores(rows), classes.codes[rows]
        judged = np.flatnonzero(codes >= 0)
        true = np.zeros(chunk.shape[1:])
        for place, noise in enumerate(posterior.settings):
            after = noise.after_label(chunk, codes)
            true += posterior.mass[place] * after
            wrong = 1 - after[codes[judged], judged]
            means[place] += wrong.sum()
            variances[place] += wrong @ (1 - wrong)
        true[codes[judged], judged] = 0
        suggested[rows] = learned[true.argmax(0)]
        doubt = classes.lone_rule(true.max(0), lone_classes, sizes[rows])
        true *= np.where(lone[rows], doubt, 1)
        if true_class is not None:
            true_class[np.ix_(rows, learned)] = true.T
        true *= classes.given[rows] >= 0
        proba[rows] = np.where(lone[rows], doubt, np.minimum(true.sum(0), 1))
        np.add.at(counts, (learned[:, None], classes.given[rows]), true)
    draws = _wrong_draws(posterior.mass, means, variances, rng)
    return _assemble(classes, proba, suggested, counts, draws, rng, summary, true_class)


def posterior_without_models(
    classes: LabelClasses, rng: np.random.Generator, summary: str, by_class: bool = False
) -> LabelPosterior:
    """Nothing can be predicted, so no label is flagged, lone ones aside, and any number may be wrong."""
    given = classes.given
    first, second = np.argsort(-np.bincount(given[given >= 0], minlength=classes.total), kind="stable")[:2]
    proba = classes.lone * classes.lone_rule(np.zeros(len(given)), classes.lone_classes, classes.sizes)
    suggested = np.where(given == first, second, first)
    counts = np.zeros((classes.total, classes.total))
    np.add.at(counts, (suggested, given), proba)
    true_class = np.eye(classes.total)[suggested] * np.where(given < 0, 1, proba)[:, None] if by_class else None
    return _assemble(classes, proba, suggested, counts, _prior_draws(classes, rng), rng, summary, true_class)


def _prior_draws(classes: LabelClasses, rng: np.random.Generator) -> Array:
    return rng.binomial((classes.given >= 0).sum(), prior_rates(DRAWS, rng))


def _wrong_draws(mass: Array, means: Array, variances: Array, rng: np.random.Generator) -> Array:
    """Draws of the number wrong: a rate from between the grid's points, then the rows' coins at that rate."""
    shares, middles = (np.arange(DRAWS) + 0.5) / DRAWS, mass.cumsum() - mass / 2
    mean, variance = (np.interp(shares, middles, moment) for moment in (means, variances))
    # The coins' variance is also the slope of their sum in a shared shift of the log odds.
    spread = np.sqrt(np.maximum(variance, 0) + (SHARED_ERROR * variance) ** 2)
    return np.maximum(rng.normal(mean, spread).round(), 0)


def _assemble(
    classes: LabelClasses,
    proba: Array,
    suggested: Array,
    moved: Array,
    draws: Array,
    rng: np.random.Generator,
    summary: str,
    true_class: Array | None,
) -> LabelPosterior:
    """`true_class` comes without the probability of the given label."""
    labelled, lone = classes.given >= 0, classes.lone
    if true_class is not None:
        true_class[labelled, classes.given[labelled]] = 1 - proba[labelled]
    stayed = np.bincount(classes.given[labelled], 1 - proba[labelled], classes.total)
    counts = moved + np.diag(stayed + 1e-9)
    draws = draws + (rng.random((DRAWS, lone.sum())) < proba[lone]).sum(1)
    low, high = np.minimum(np.quantile(draws, [0.05, 0.95]), labelled.sum())
    expected = float(proba.sum())  # Where nearly all the mass is at 0, the mean lies past the 95% point.
    interval = min(float(low), expected), max(float(high), expected)
    return LabelPosterior(
        proba,
        suggested,
        counts / counts.sum(1, keepdims=True),
        interval,
        lone,
        summary,
        int(labelled.sum()),
        true_class,
    )
