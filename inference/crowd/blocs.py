"""Which raters err together. Agreement suggests blocs, and the likelihood decides."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage, to_tree
from scipy.spatial.distance import squareform

from inlier.inference.crowd.modes import best_mode
from inlier.models.aliases import Array, Params
from inlier.models.crowd.story import Behaviour, Blocs, CrowdPosterior, CrowdStory, Workloads
from inlier.models.crowd.votes import Votes

_MOST_RATERS, _MOST_ITEMS, _MOST_CELLS, _MOST_ROUNDS = 100, 3000, 5_000_000, 6
_LEAST_SHARED = 20
"""Two raters are compared if they voted on this many of the same items."""
_LEAST_CORRELATION = 0.3
"""Of a bloc's errors. Hard items alone give all raters up to about half of this."""
_LEAST_KAPPA, _LEAST_GAP = 0.45, 0.08
_PRICE, _PRICE_AN_ITEM, _PRICE_OF_DISSENT = 10.0, 0.04, 0.1
"""The log-likelihood that a bloc must add. The parts by item keep out the faint likenesses that enough votes reveal in
any real crowd."""
_AGAINST_LOOSENESS = 0.4
"""Votes alone fit about as well whichever of two groups is taken for the bloc. This picks the one that agrees more."""


class _Trial(NamedTuple):
    posterior: CrowdPosterior
    params: Params
    worth: float
    """The log-likelihood, less the price of the blocs and 1 for each member."""
    height: float
    """The log posterior, less the price of the blocs and their looseness. It ranks trials."""


def find_blocs(votes: Votes, scale: str, workloads: Workloads) -> Blocs:
    """The search is among the busiest raters, on a sample of their items."""
    rng = np.random.default_rng(0)  # So that the same votes always give the same model.
    by_load = np.argsort(-np.bincount(votes.rater, minlength=votes.n_raters), kind="stable")
    if len(busiest := by_load[~np.isin(by_load, list(workloads.stuck))][:_MOST_RATERS]) < 2:
        return []
    shared = np.bincount(votes.item[np.isin(votes.rater, busiest)], minlength=votes.n_items) > 1
    items = rng.permutation(np.flatnonzero(shared | (votes.gold >= 0)))
    most = min(_MOST_ITEMS, _MOST_CELLS // (len(busiest) * votes.n_classes))
    votes = votes.on(items[np.argsort(votes.gold[items] < 0, kind="stable")][:most])
    said = votes.matrix[:, (busiest[:, None] * votes.n_classes + np.arange(votes.n_classes)).ravel()].toarray()
    said = said.reshape(votes.n_items, len(busiest), votes.n_classes)
    asked = (said.any(axis=2) | np.isin(busiest, workloads.selective)).astype(float)
    overlap = asked.T @ asked
    if not len(compared := busiest[(overlap >= _LEAST_SHARED).sum(axis=1) > 1]):
        return []

    alike = _correlation(said - asked[..., None] * said.sum(axis=0) / asked.sum(axis=0).clip(min=1)[:, None], asked)
    cliques = [sorted(busiest[members].tolist()) for members in _cliques(np.where(overlap >= _LEAST_SHARED, alike, 0))]

    def attempt(blocs: Blocs) -> _Trial:
        kappas = [
            alike[np.ix_(*[np.isin(busiest, members)] * 2)][np.triu_indices(len(members), 1)].mean()
            for members in blocs
        ]
        return _try(CrowdPosterior(votes, CrowdStory.default(votes, scale, blocs, workloads)), np.array(kappas))

    best, tried = attempt([]), list[Blocs]([[]])
    for _ in range(_MOST_ROUNDS):
        together = _correlation(said - asked[..., None] * _expected(best, busiest, rng), asked)
        # Each correlation is taken at the low end of what chance allows.
        together = np.where(overlap >= _LEAST_SHARED, together - 2 / np.sqrt(overlap.clip(min=1)), 0)
        groups = fcluster(_tree(together), 1 - _LEAST_CORRELATION, "distance")
        erring = [sorted(busiest[groups == one].tolist()) for one in np.flatnonzero(np.bincount(groups) > 1)]
        trials, blocs = [], best.posterior.story.blocs
        for proposal in _proposals(best, erring, cliques, compared):
            if proposal not in tried:
                tried.append(proposal)
                trials.append(attempt(proposal))
        better = [
            trial
            for trial in trials
            if (
                trial.height > best.height
                if len(trial.posterior.story.blocs) == len(blocs)
                else trial.worth > best.worth
            )
        ]
        if not better:
            break
        best = max(better, key=lambda trial: trial.height)
    return sorted(best.posterior.story.blocs, key=len, reverse=True)


def _try(posterior: CrowdPosterior, kappas: Array) -> _Trial:
    """`kappas` is how well each bloc's members agree. The first bloc costs most, since one makes others likelier."""
    mode, votes, blocs = best_mode(posterior, rough=True), posterior.votes, posterior.story.blocs
    shared = np.array([(np.bincount(votes.item[np.isin(votes.rater, members)]) > 1).sum() for members in blocs])
    dissent, params = shared * (1 - kappas), posterior.params(mode.point)
    prices = _PRICE + _PRICE_AN_ITEM * shared + _PRICE_OF_DISSENT * dissent
    price = 0.95 * prices.max(initial=0) + 0.05 * prices.sum() + len(blocs) * votes.n_classes
    looseness = _AGAINST_LOOSENESS * dissent.mean() if blocs and not len(votes.told) else 0
    worth = posterior.by_item(params).sum() - price - sum(map(len, blocs))
    return _Trial(posterior, params, worth, mode.value - price - looseness)


def _proposals(best: _Trial, erring: Blocs, cliques: Blocs, compared: Array) -> list[Blocs]:
    """A bloc that outvotes the rest passes for the truth, and then it is the rest who seem to err together.

    So raters who merely agree are tried too, and so is each bloc's place swapped with the lone raters who look better.
    """
    story = best.posterior.story
    proposals = [_joined(story.blocs, new) for new in (erring, *([one] for one in erring[:3] + cliques))]
    wrong = 1 - np.einsum("rcpc->r", Behaviour(story, best.params).opinions) / best.posterior.votes.n_classes
    lone = np.setdiff1d(compared, [member for members in story.blocs for member in members])
    for members in story.blocs[:3]:
        others, swapped = [one for one in story.blocs if one != members], lone[wrong[lone] < wrong[members].min()]
        proposals += [others, _joined(others, [swapped.tolist()])]
    return proposals


def _joined(blocs: Blocs, new: Blocs) -> Blocs:
    """The new blocs take their members from the old."""
    taken = {member for members in new for member in members}
    rest = [[member for member in members if member not in taken] for members in blocs]
    return sorted(members for members in [*rest, *new] if len(members) > 1)


def _expected(trial: _Trial, raters: Array, rng: np.random.Generator) -> Array:
    """P(vote) by item, rater and label, given a state that is drawn for each item from its posterior."""
    story = trial.posterior.story
    behaviour = Behaviour(story, trial.params)
    states = trial.posterior.e_step(behaviour)[1][..., :-1]
    below = states.reshape(-1, states.shape[-1]).cumsum(axis=0)[:-1]
    chances = behaviour.opinions.copy()
    chances[story.selective] *= behaviour.speaking[..., None, None]
    by_state = chances[raters].reshape(len(raters), chances.shape[1], -1).transpose(2, 0, 1)
    return by_state[(below < rng.random(below.shape[1])).sum(axis=0)]


def _correlation(residuals: Array, asked: Array) -> Array:
    """Between each two raters, on the items that both were asked about."""
    squares = (residuals**2).sum(axis=2).T @ asked
    return np.tensordot(residuals, residuals, ((0, 2), (0, 2))) / np.sqrt(squares * squares.T).clip(min=1e-9)


def _tree(similarity: Array) -> Array:
    return linkage(squareform((1 - similarity).clip(min=0), checks=False), "average")


def _cliques(agreement: Array) -> Blocs:
    """Up to three groups whose members agree clearly more with each other than with anyone else."""
    root, nodes = to_tree(_tree(agreement), rd=True)
    gaps = [(1 - root.dist, root)]
    gaps += [(node.dist - child.dist, child) for node in nodes if node.count > 1 for child in (node.left, node.right)]
    clear = [(gap, node) for gap, node in gaps if node.count > 1 and gap > _LEAST_GAP and node.dist < 1 - _LEAST_KAPPA]
    clear.sort(key=lambda pair: -pair[0] * pair[1].count)
    return [node.pre_order() for _, node in clear[:3]]
