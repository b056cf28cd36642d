"""What the raters' workloads say. Each pattern here would let "every item is of one class" explain the votes."""

import numpy as np
from scipy import sparse
from scipy.special import bdtr

from inlier.models.aliases import Array
from inlier.models.crowd.story import Workloads
from inlier.models.crowd.votes import Votes

_IMAGINED_ITEMS = 10
_LEAST_GAIN_FROM_MIXES = 0.08
"""In log-likelihood an item. One spammer in each team of three gives about half of this."""


def read_workloads(votes: Votes) -> Workloads:
    given = np.bincount(votes.rater * votes.n_classes + votes.label, minlength=votes.n_raters * votes.n_classes)
    given = given.reshape(votes.n_raters, -1)
    asked = sparse.csr_array((np.ones(len(votes.item)), (votes.rater, votes.item)), (votes.n_raters, votes.n_items))
    selective = _selective(votes, given, asked)
    stuck = {rater: label for rater, label in _stuck(votes, given, asked).items() if rater not in selective}
    ordinary = votes.where(~np.isin(votes.rater, [*selective, *stuck])) if selective or stuck else votes
    return Workloads(selective, stuck, _mixes(ordinary))


def _selective(votes: Votes, given: Array, asked: sparse.csr_array) -> list[int]:
    """Those who all but never give some label, and keep away from the items that others give it to.

    If most votes are from such lopsided raters, there are few others to tell by, and less evidence is asked for.
    """
    cast, usual = given.sum(axis=1, keepdims=True), given.sum(axis=0) / given.sum()
    shunned = (bdtr(given, cast, usual / 3) < 0.05) & (given < cast * usual / 5)
    single = ((given > 0).sum(axis=1, keepdims=True) == 1) & (cast > 3) & (given == 0)
    if mostly := cast[(shunned | single).any(axis=1)].sum() > cast.sum() / 2:
        shunned |= single
    else:  # Many an ordinary rater happens on no item of a rare class.
        shunned &= (shunned @ usual > 0.3)[:, None]
    lopsided = np.flatnonzero(shunned.any(axis=1))
    # By rater: how many votes others give to the shunned labels, on one of the rater's items and on any item.
    cast, shunned, own = cast[lopsided, 0], shunned[lopsided], given[lopsided] * shunned[lopsided]
    there = (((asked[lopsided] @ votes.tally) * shunned).sum(axis=1) - own.sum(axis=1)) / cast
    anywhere = (shunned @ given.sum(axis=0) - own.sum(axis=1)) / votes.n_items
    error = np.sqrt(anywhere / cast)
    avoids = (
        there < 0.8 * anywhere + (cast < 30) * error
        if mostly
        else there < np.minimum(0.6 * anywhere, anywhere - 3 * error)
    )

    # Raters who share a small batch with each other were given it, and did not choose it.
    shared = (asked[lopsided] @ asked.T).tocoo()
    union = cast[shared.row] + given.sum(axis=1)[shared.col] - shared.data
    twins = np.bincount(shared.row[shared.data > 0.5 * union], minlength=len(lopsided)) > 1
    in_batch = twins & (cast < votes.n_items / 4) if twins.sum() > len(twins) / 2 else False
    return lopsided[avoids & ~np.asarray(in_batch)].tolist()


def _stuck(votes: Votes, given: Array, asked: sparse.csr_array) -> dict[int, int]:
    """Those who give one label to nearly any item, with that label. Their rare other votes must find no support."""
    cast, stuck = given.sum(axis=1), {}
    for rater in np.flatnonzero((cast >= 20) & (given.max(axis=1) >= 0.95 * cast)):
        label, items = int(given[rater].argmax()), asked[[rater]].indices
        strayed = np.isin(items, votes.matrix[:, [rater * votes.n_classes + label]].nonzero()[0], invert=True)
        dissent = votes.counts[items] - votes.tally[items, label] - strayed
        informed = strayed.any() and dissent[strayed].mean() > 1.5 * dissent.mean()
        if (dissent > 0).mean() > 0.25 and not informed:
            stuck[int(rater)] = label
    return stuck


def _mixes(votes: Votes) -> Array | None:
    """By rater, each class's share of their items over its share of all items. None if those differ little.

    They differ when items go out in batches that were not shuffled.
    """
    if not len(votes.item):
        return None
    shares, cast = votes.tally / votes.counts[:, None].clip(min=1), np.bincount(votes.rater, minlength=votes.n_raters)
    asked = sparse.csr_array((np.ones(len(votes.item)), (votes.rater, votes.item)), (votes.n_raters, votes.n_items))
    usual = (shares.sum(axis=0) + 1) / (shares.sum() + votes.n_classes)
    totals = asked @ shares + _IMAGINED_ITEMS * usual
    # Each item is predicted from its raters' other items.
    weights = asked.T.multiply(1 / (cast + _IMAGINED_ITEMS - 1)).tocsr()
    voted = votes.counts > 0
    predicted = (weights @ totals - weights.sum(axis=1)[:, None] * shares)[voted] / votes.counts[voted, None]
    if (shares[voted] * np.log(predicted / usual)).sum(axis=1).mean() < _LEAST_GAIN_FROM_MIXES:
        return None
    return np.where(cast[:, None] > 0, totals / (cast[:, None] + _IMAGINED_ITEMS) / usual, 1)
