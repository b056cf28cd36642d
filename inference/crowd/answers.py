"""What a fitted crowd says of items and of raters, averaged over its draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr, expit, logit, ndtri, softmax

from inlier.models.aliases import Array, Params
from inlier.models.crowd.story import CrowdPosterior, Raters, class_priors, true_class_proba, vote_logps
from inlier.models.crowd.votes import Votes


class VoteDiscount(NamedTuple):
    """Real raters share more of their errors than any model of them has. These two allow for that."""

    correlation: float = 0.1
    """n votes count as n / (1 + correlation · (n − 1)) independent ones."""
    plain_share: float = 0.2
    """The weight of an item's plain vote shares, which no misjudged rater can sway."""


UNCALIBRATED = VoteDiscount(0.0, 0.0)


def item_proba(votes: Votes, draws: Sequence[Params], misleading: float, calibration: VoteDiscount) -> Array:
    """A rater past those of the draws is a new one, and gets their average confusion."""
    counts = votes.tally.sum(axis=1, keepdims=True)
    weight, total = 1 / (1 + calibration.correlation * (counts - 1).clip(min=0)), np.zeros(votes.tally.shape)
    for params in draws:
        log_confusion, shares = Raters.of(params).log_confusion, softmax(params["class_logit"])
        if votes.n_raters > len(log_confusion):
            log_confusion = np.concatenate([log_confusion, np.log(np.exp(log_confusion).mean(axis=0, keepdims=True))])
        logps = weight * vote_logps(votes, log_confusion)
        total += true_class_proba(logps, class_priors(votes, shares)[0], shares, misleading)
    plain = calibration.plain_share * ((counts > 0) & (votes.gold[:, None] < 0))
    return (1 - plain) * total / len(draws) + plain * votes.tally / counts.clip(min=1)


def unjudged_proba(votes: Votes, error_rate: float) -> Array:
    """Where nothing can contradict a vote, each is taken to be wrong at an assumed rate."""
    shares = votes.tally.sum(axis=0) / votes.tally.sum()
    return np.where(
        votes.tally.any(axis=1, keepdims=True), (1 - error_rate) * votes.tally + error_rate * shares, shares
    )


def confusions(draws: Sequence[Params]) -> Array:
    return sum(np.exp(Raters.of(params).log_confusion) for params in draws) / np.array(len(draws))


def drawn_error_rates(draws: Sequence[Params]) -> Array:
    """By draw and rater: the chance of a wrong vote on an item of a random class."""
    return np.array([expit(Raters.of(params).log_odds) @ softmax(params["class_logit"]) for params in draws])


def error_rates(posterior: CrowdPosterior, draws: Sequence[Params], prob: float) -> Array:
    """By rater: the error rate, and the ends of its interval."""
    rates = drawn_error_rates(draws)
    tails = np.array([[(1 - prob) / 2], [(1 + prob) / 2]])
    if len(draws) > 1:
        return np.vstack([rates.mean(axis=0), np.quantile(rates, tails[:, 0], axis=0)]).T
    return np.vstack([rates, expit(logit(rates) + ndtri(tails) * _sd_at_mode(posterior, draws[0]))]).T


def _sd_at_mode(posterior: CrowdPosterior, params: Params) -> Array:
    """Of each rater's log odds. A vote informs less as its item's class is in doubt (Louis, 1982)."""
    votes, raters, sds = posterior.votes, Raters.of(params), posterior.priors.sds
    apparent = posterior.e_step(params, raters)[1]
    rates, wrong = expit(raters.log_odds), 1 - apparent[votes.item, votes.label]
    seen = (votes.matrix.T @ apparent).reshape(votes.n_raters, votes.n_classes, -1).sum(axis=1)
    lost = np.bincount(votes.rater, wrong * (1 - wrong), votes.n_raters)
    information = ((seen * rates * (1 - rates)).sum(axis=1) - lost).clip(min=0)
    return (information + 1 / (sds["rater_effect"] ** 2 + sds["rater_class_effect"] ** 2 / votes.n_classes)) ** -0.5


def value_of_a_vote(proba: Array, confusion: Array) -> Array:
    """The information, in bits, that a vote with this confusion matrix is expected to give on each item's class."""
    return (entr(proba @ confusion).sum(axis=1) - proba @ entr(confusion).sum(axis=1)).clip(min=0) / np.log(2)
