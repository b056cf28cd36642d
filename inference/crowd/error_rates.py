"""Each rater's share of wrong votes, measured against the truth as far as that is known."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from inlier.inference.crowd.answers import VoteDiscount, item_proba
from inlier.models.aliases import Array, Params
from inlier.models.crowd.story import CrowdPosterior

_IMAGINED_VOTES = 4
"""At the crowd's usual rate. They pool a rater who has few votes."""
_MOST_DRAWS_FOR_DOUBT = 20


class ErrorRates(NamedTuple):
    draws: Array
    """By draw and rater. A mode is one draw."""
    sds: Array
    """Of a mode's log odds: downwards and upwards, by rater."""

    def table(self, chosen: Array, prob: float) -> Array:
        """By rater: the estimate, and the ends of its interval, from the `chosen` draws."""
        rates, tails = self.draws[chosen], np.array([(1 - prob) / 2, (1 + prob) / 2])
        if len(rates) > 1:
            return np.vstack([rates.mean(axis=0), np.quantile(rates, tails, axis=0)]).T
        return np.vstack([rates, expit(logit(rates) + ndtri(tails)[:, None] * self.sds)]).T


def _pooled(wrong: Array, rater: Array, n_raters: int) -> Array:
    cast, errors = np.bincount(rater, minlength=n_raters), np.bincount(rater, wrong, n_raters)
    usual = ((errors / (cast + _IMAGINED_VOTES)).sum() + 0.02) / ((cast / (cast + _IMAGINED_VOTES)).sum() + 0.1)
    return (errors + _IMAGINED_VOTES * usual) / (cast + _IMAGINED_VOTES)


def from_wrong_votes(
    by_draw: Iterable[Array], rater: Array, n_raters: int, rng: np.random.Generator, doubt: Array | float = 0.0
) -> ErrorRates:
    """From each draw's probability that each vote is wrong. `doubt` adds to the sds of the log odds."""
    cast, rates, unsure = np.bincount(rater, minlength=n_raters), [], []
    for wrong in by_draw:
        rates.append(_pooled(wrong, rater, n_raters))
        unsure.append(np.bincount(rater, wrong * (1 - wrong), n_raters))
    means, lost, doubt = np.array(rates), np.array(unsure), doubt + np.zeros((2, n_raters))
    each = means * (1 - means)
    if len(means) == 1:  # A vote informs less as its item's class is in doubt (Louis, 1982).
        information = (cast * each - lost).clip(min=0) + (_IMAGINED_VOTES * each).clip(min=0.6)
        return ErrorRates(means, np.hypot(information**-0.5, doubt))
    whole, z = (cast + _IMAGINED_VOTES) * each, rng.normal(size=means.shape)
    sds = np.hypot(np.sqrt(whole + lost) / whole.clip(min=0.6), np.where(z < 0, *doubt))
    return ErrorRates(expit(logit(means) + z * sds), doubt)


def against_the_truth(
    posterior: CrowdPosterior, draws: Sequence[Params], discount: VoteDiscount, rng: np.random.Generator
) -> ErrorRates:
    """Intervals stretch down towards a world with no misleading items, and up towards the discounted one."""
    votes, story = posterior.votes, posterior.story

    def wrong(proba: Array) -> Array:
        return (1 - proba[votes.item, votes.label]).clip(0, 1)

    few = draws[:: -(-len(draws) // _MOST_DRAWS_FOR_DOUBT)]
    unmisled = item_proba(votes, replace(story, misleading=1e-9), few)
    fitted, *others = (
        logit(_pooled(wrong(proba), votes.rater, votes.n_raters))
        for proba in (item_proba(votes, story, few), unmisled, item_proba(votes, story, few, discount))
    )
    shifts = np.array(others) - fitted
    shifts[0] /= np.sqrt(1 + story.misleading * (votes.gold >= 0).sum())  # Known answers count the misleading items.
    doubt = np.array([-shifts.min(axis=0), shifts.max(axis=0)]).clip(min=0) / ndtri(0.95)
    by_draw = (wrong(item_proba(votes, story, [params])) for params in draws)
    return from_wrong_votes(by_draw, votes.rater, votes.n_raters, rng, doubt)
