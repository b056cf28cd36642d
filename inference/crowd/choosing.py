"""Which model the votes call for: their scale, and with that their workloads and blocs."""

from dataclasses import replace

import numpy as np

from inlier.inference.crowd.blocs import find_blocs
from inlier.inference.crowd.modes import best_mode
from inlier.inference.crowd.workloads import read_workloads
from inlier.models.aliases import Array
from inlier.models.crowd.story import CrowdPosterior, CrowdStory, Workloads
from inlier.models.crowd.votes import Votes

MOST_RATINGS = 11
"""As from 0 to 10. A finer scale is taken for scores."""
_CLEAR = 2.5
"""In standard errors."""
_LEAST_GAIN = 0.03
"""In log-likelihood an item. Where it is closer, the freer model of classes is the safer."""
_MOST_PAIRS, _MOST_ITEMS, _FOLDS, _ENOUGH_HELD_OUT = 100_000, 4000, 4, 500


def choose_story(votes: Votes, scale: str) -> CrowdStory:
    """A rating's noise and bias cannot explain away a class, so only nominal votes need their workloads read."""
    workloads = read_workloads(votes) if scale == "nominal" and votes.can_judge_raters else Workloads()
    return CrowdStory.default(votes, scale, find_blocs(votes, scale, workloads), workloads)


def _pairs(item: Array, label: Array) -> tuple[Array, Array]:
    """The distance in rank between votes on one item, each with the next; and between votes on different items."""
    rng, sampled = np.random.default_rng(0), item % (1 + len(item) // _MOST_PAIRS) == 0
    item, label = item[sampled], label[sampled]
    order = np.lexsort((rng.random(len(item)), item))
    same = np.diff(item[order]) == 0
    return np.abs(np.diff(label[order]))[same], np.abs(np.diff(rng.choice(label, _MOST_PAIRS)))


def _nearness(within: Array, between: Array) -> float:
    """How far apart raters are when they disagree, over how far by chance. It is 1 unless they are clearly nearer."""
    within, between = within[within > 0], between[between > 0]
    if not len(within) or between.mean() - within.mean() <= _CLEAR * between.std() / np.sqrt(len(within)):
        return 1.0
    return float(within.mean() / between.mean())


def are_scores(item: Array, rank: Array) -> bool:
    """Whether many distinct numbers are scores, and no codes of classes.

    Related classes may have neighbouring codes, but raters then agree exactly far more often than they miss by one.
    """
    within, between = _pairs(item, rank)
    exact, by_one = ((within == gap).sum() / max((between == gap).mean(), 1e-9) for gap in (0, 1))
    nearness = _nearness(within, between)
    return nearness < 0.3 or (nearness < 1 and exact <= 3 * by_one) or (within == 0).sum() < 0.1 * len(within)


def order_by_mix_ups(votes: Votes) -> Array:
    """The classes along the first axis of a correspondence analysis, so that those that share items are neighbours."""
    together = votes.tally.T @ votes.tally
    roots = np.sqrt(together.sum(axis=1).clip(min=1))
    order = np.argsort(np.linalg.eigh(together / np.outer(roots, roots))[1][:, -2] / roots, kind="stable")
    return order if order[0] < order[-1] else order[::-1]


def are_ratings(votes: Votes) -> bool:
    """Whether raters miss by little, and the model of ratings also predicts held-out items' votes better."""
    if votes.n_classes < 3 or _nearness(*_pairs(votes.item, votes.label)) == 1:
        return False
    # The busiest raters' items, so that a sample still tells the raters apart.
    busyness = np.zeros(votes.n_items)
    np.maximum.at(busyness, votes.item, np.argsort(np.argsort(np.bincount(votes.rater)))[votes.rater])
    votes = votes.on(np.argsort(-busyness, kind="stable")[:_MOST_ITEMS])
    raters, rater = np.unique(votes.rater, return_inverse=True)
    votes, gains = replace(votes, rater=rater, n_raters=len(raters)), np.zeros(0)
    folds = np.random.default_rng(0).permutation(votes.n_items) % _FOLDS
    for fold in np.unique(folds):
        if len(gains) < _ENOUGH_HELD_OUT:
            as_ratings, as_classes = (_held_out(votes, scale, folds == fold) for scale in ("ordinal", "nominal"))
            gains = np.append(gains, as_ratings - as_classes)
    return bool(gains.mean() > _LEAST_GAIN)


def _held_out(votes: Votes, scale: str, held: Array) -> Array:
    whole = CrowdPosterior(votes, CrowdStory.default(votes, scale))
    mode = best_mode(replace(whole, votes=votes.on(np.flatnonzero(~held))), rough=True)
    return whole.by_item(whole.params(mode.point))[held]
