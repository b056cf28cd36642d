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
    given = votes.matrix.sum(axis=0).astype(int).reshape(votes.n_raters, -1)
    selective = _selective(votes, given)
    stuck = {rater: label for rater, label in _stuck(votes, given).items() if rater not in selective}
    ordinary = votes.where(~np.isin(votes.rater, [*selective, *stuck])) if selective or stuck else votes
    return Workloads(selective, stuck, _mixes(ordinary))


def _asked(votes: Votes) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(votes.item)), (votes.rater, votes.item)), (votes.n_raters, votes.n_items))


def _selective(votes: Votes, given: Array) -> list[int]:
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
    lopsided, asked = np.flatnonzero(shunned.any(axis=1)), _asked(votes)
    # By rater: how many votes others give to the shunned labels, on one of the rater's items and on any item.
    cast, shunned, own = cast[lopsided, 0], shunned[lopsided], given[lopsided] * shunned[lopsided]
    there = (((asked[lopsided] @ votes.tally) * shunned).sum(axis=1) - own.sum(axis=1)) / cast
    anywhere = (shunned @ given.sum(axis=0) - own.sum(axis=1)) / votes.n_items
    error = np.sqrt(anywhere / cast)
    most = 0.8 * anywhere + (cast < 30) * error if mostly else np.minimum(0.6 * anywhere, anywhere - 3 * error)

    # Raters who share a small batch with each other were given it, and did not choose it. A few such may be copies.
    shared = (asked[lopsided] @ asked.T).tocoo()
    union = cast[shared.row] + given.sum(axis=1)[shared.col] - shared.data
    twins = np.bincount(shared.row[shared.data > 0.5 * union], minlength=len(lopsided)) > 1
    in_batch = twins & (cast < votes.n_items / 4) & (twins.sum() > len(twins) / 2)
    return lopsided[(there < most) & ~in_batch].tolist()


def _stuck(votes: Votes, given: Array) -> dict[int, int]:
    """Those who give one label to nearly any item, with that label. Their rare other votes must find no support."""
    cast, favourite = given.sum(axis=1), given.argmax(axis=1)
    strayed = votes.label != favourite[votes.rater]
    dissent = votes.counts[votes.item] - votes.tally[votes.item, favourite[votes.rater]] - strayed
    strays, on_strays, on_all, disputed = (
        np.bincount(votes.rater, one, votes.n_raters) for one in (strayed, strayed * dissent, dissent, dissent > 0)
    )
    supported = on_strays * cast > 1.5 * on_all * strays
    stuck = (cast >= 20) & (strays <= 0.05 * cast) & (disputed > 0.25 * cast) & ~supported
    return {int(rater): int(favourite[rater]) for rater in np.flatnonzero(stuck)}


def _mixes(votes: Votes) -> Array | None:
    """By rater, each class's share of their items over its share of all items. None if those differ little.

    They differ when items go out in batches that were not shuffled.
    """
    if not len(votes.item):
        return None
    shares, cast = votes.tally / votes.counts[:, None].clip(min=1), np.bincount(votes.rater, minlength=votes.n_raters)
    asked = _asked(votes)
    usual = (shares.sum(axis=0) + 1) / (shares.sum() + votes.n_classes)
    totals = asked @ shares + _IMAGINED_ITEMS * usual
    # Each item is predicted from its raters' other items.
    weights = asked.T.multiply(1 / (cast + _IMAGINED_ITEMS - 1)).tocsr()
    voted = votes.counts > 0
    predicted = (weights @ totals - weights.sum(axis=1)[:, None] * shares)[voted] / votes.counts[voted, None]
    if (shares[voted] * np.log(predicted / usual)).sum(axis=1).mean() < _LEAST_GAIN_FROM_MIXES:
        return None
    return np.where(cast[:, None] > 0, totals / (cast[:, None] + _IMAGINED_ITEMS) / usual, 1)
