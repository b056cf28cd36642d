"""How far to discount the votes: learned from votes that are held out, and then from known answers that are."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, logit, softmax

from inlier.inference.crowd.answers import Evidence, VoteDiscount, evidence
from inlier.inference.crowd.modes import climb
from inlier.models.aliases import Array
from inlier.models.crowd.story import Behaviour, CrowdPosterior, Grouped, class_priors

_TEMPERATURE, _CORRELATION_OVER_SEEN = 1.5, 1.5
"""Votes cannot show the errors that all raters share. These allow for as many as real crowds have."""
_MOST_CELLS, _FEWEST_ANSWERS = 200_000, 10


def learn_discount(posterior: CrowdPosterior, mode: Array) -> VoteDiscount:
    seen = _correlation(posterior, mode)
    by_votes = VoteDiscount(_CORRELATION_OVER_SEEN * seen, seen / 2, _TEMPERATURE)
    known = np.flatnonzero((posterior.votes.gold >= 0) & (posterior.votes.counts > 0))
    discount = by_votes if len(known) < _FEWEST_ANSWERS else _by_answers(posterior, mode, known, by_votes)
    return discount._replace(source_is_truth=_chance_that_source_is_truth(posterior, mode))


def _chance_that_source_is_truth(posterior: CrowdPosterior, mode: Array) -> float:
    """With one bloc, the votes fit as well if the other raters are the bloc. Only a prior, or an answer, can choose.

    Copies tend to stray less from their source than raters from the truth, and to be the smaller group.
    """
    votes, story = posterior.votes, posterior.story
    if len(story.blocs) != 1 or votes.n_raters - len(members := story.blocs[0]) < 2:
        return 0.0
    behaviour, cast = Behaviour(story, posterior.params(mode)), np.bincount(votes.rater, minlength=votes.n_raters)
    strays = 1 - np.einsum("rcc->r", behaviour.chances[:, :, behaviour.centre]) / votes.n_classes
    others = np.setdiff1d(np.arange(votes.n_raters), members)
    of_members, of_others = (np.average(strays[own], weights=cast[own] + 1) for own in (members, others))
    odds = min(of_members / of_others, 1) * np.sqrt(min(len(members) / len(others), 1))
    odds *= np.exp(-len(votes.told) / _FEWEST_ANSWERS)
    return float(odds / (1 + odds))


def _correlation(posterior: CrowdPosterior, mode: Array) -> float:
    """The correlation under which an item's other votes best predict each lone rater's."""
    votes, story, rng = posterior.votes, posterior.story, np.random.default_rng(0)
    behaviour, grouped = Behaviour(story, posterior.params(mode)), Grouped.of(votes, story)
    usable = grouped.is_lone[votes.rater] & ~np.isin(votes.rater, story.selective) & (votes.counts[votes.item] > 2)
    if not usable.any():
        return 0.0
    held = votes.where(rng.permutation(np.flatnonzero(usable))[: _MOST_CELLS // behaviour.chances[0, 0].size])
    own = behaviour.chances[held.rater, held.label].transpose(1, 2, 0)
    others, counts = behaviour.vote_logps(grouped)[0][..., held.item] - np.log(own), votes.counts[held.item] - 1
    apparent = class_priors(votes, behaviour.shares, held.item)[0] @ behaviour.appearance
    log_prior = np.log(behaviour.raters.place_shares[:, None, None] * apparent.T)

    def loss(correlation: float) -> float:
        states = softmax(log_prior + others / (1 + correlation * (counts - 1)), axis=(0, 1))
        return -np.log((states * own).sum(axis=(0, 1))).sum() + 10 * correlation  # The prior's mean is 0.1.

    return float(minimize_scalar(loss, bounds=(0, 0.5), options={"xatol": 1e-3}).x)


def _by_answers(posterior: CrowdPosterior, mode: Array, known: Array, start: VoteDiscount) -> VoteDiscount:
    """Each half of the answers is predicted by a fit that knows only the other half. `start` is the prior's centre."""
    votes, halves = posterior.votes, list[tuple[Evidence, Array]]()
    for held in np.array_split(np.random.default_rng(0).permutation(known), 2):
        hidden = replace(votes, gold=np.where(np.isin(np.arange(votes.n_items), held), -1, votes.gold))
        params = posterior.params(climb(replace(posterior, votes=hidden), mode, rough=True).point)
        halves.append((evidence(hidden.on(held), posterior.story, params), votes.gold[held]))

    def discount(point: Array) -> VoteDiscount:
        return VoteDiscount(float(np.exp(point[0])), float(expit(point[1])), float(np.exp(point[2])))

    def loss(point: Array) -> float:
        right = [half.proba(discount(point))[np.arange(len(gold)), gold] for half, gold in halves]
        return -np.log(np.concatenate(right)).sum() + (((point - centre) / [1.0, 1.5, 0.4]) ** 2).sum() / 2

    centre = np.array([np.log(start.correlation + 0.01), logit(start.plain_share + 0.02), np.log(start.temperature)])
    return discount(minimize(loss, centre, method="L-BFGS-B", bounds=[(-8, 2), (-8, 4), (-0.3, 3)]).x)
