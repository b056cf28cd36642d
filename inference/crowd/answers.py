"""What a fitted crowd says of its items, averaged over its draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from inlier.models.aliases import Array, Params
from inlier.models.crowd.ordinal import PLACES, careless, noise
from inlier.models.crowd.scores import ScorePosterior
from inlier.models.crowd.story import Behaviour, CrowdStory, Grouped, class_priors
from inlier.models.crowd.votes import Votes


class VoteDiscount(NamedTuple):
    """Real raters share more of their errors than any model of them has. These allow for that."""

    correlation: float = 0.0
    """n votes count as n / (1 + correlation · (n − 1)) independent ones."""
    plain_share: float = 0.0
    """The weight of an item's plain vote shares, which no misjudged rater can sway."""
    temperature: float = 1.0
    """It divides the evidence of two votes or more, besides."""
    keeps_order: bool = True
    """Whether the prior is tempered along with the votes, so that the commonest class gains nothing."""
    source_is_truth: float = 0.0
    """The chance that the one bloc's source is the truth, and that it is the other raters who err together."""


NO_DISCOUNT = VoteDiscount()


class Evidence(NamedTuple):
    """What one draw knows of the items. Arrays are by item and class."""

    votes: Votes
    logps: Array
    """Of the item's votes, by its apparent class."""
    prior: Array
    appearance: Array

    def proba(self, discount: VoteDiscount = NO_DISCOUNT) -> Array:
        """P(true class)."""
        counts, apparent = self.votes.counts[:, None], self.prior @ self.appearance
        heat = np.where(counts > 1, discount.temperature * (1 + discount.correlation * (counts - 1)), 1)
        logs = self.logps / heat + discount.keeps_order * (1 / heat - 1) * np.log(apparent)
        joint = self.prior * (np.exp(logs - logs.max(axis=1, keepdims=True)) @ self.appearance.T)
        plain = discount.plain_share * ((counts > 0) & (self.votes.gold[:, None] < 0))
        return (1 - plain) * joint / joint.sum(axis=1, keepdims=True) + plain * self.votes.tally / counts.clip(min=1)


def evidence(votes: Votes, story: CrowdStory, params: Params) -> Evidence:
    """A rater past those of the parameters is a new one."""
    behaviour = Behaviour(story, params)
    logps = behaviour.vote_logps(Grouped.of(votes, story))[0]
    by_class = np.logaddexp.reduce(logps + np.log(behaviour.raters.place_shares)[:, None, None], axis=0).T
    return Evidence(votes, by_class, class_priors(votes, behaviour.shares)[0], behaviour.appearance)


def item_proba(votes: Votes, story: CrowdStory, draws: Sequence[Params], discount: VoteDiscount = NO_DISCOUNT) -> Array:
    proba = sum(evidence(votes, story, params).proba(discount) for params in draws) / np.array(len(draws))
    if not discount.source_is_truth:
        return proba
    of_source = np.mean([_source_proba(votes, story, params, proba) for params in draws], axis=0)
    # The doubt stops short of changing a label, so that the labels and the raters' rates follow one reading.
    best = proba.argmax(axis=1)[:, None]
    lead, rival_lead = (np.take_along_axis(one, best, 1) - one for one in (proba, of_source))
    at_a_tie = np.divide(lead, lead - rival_lead, out=np.ones(lead.shape), where=rival_lead < 0).min(axis=1)
    weight = np.minimum(discount.source_is_truth, 0.99 * at_a_tie) * (votes.gold < 0)
    return proba + weight[:, None] * (of_source - proba)


def _source_proba(votes: Votes, story: CrowdStory, params: Params, proba: Array) -> Array:
    """By item, the probability of each label of the first bloc's source, given that of each true class."""
    behaviour = Behaviour(story, params)
    fits = behaviour.vote_logps(Grouped.of(votes, story))[1][0]
    by_class = np.einsum("p,kpc->ck", behaviour.raters.place_shares, behaviour.sources[0])
    joint = fits * ((proba / (fits @ by_class.T)) @ by_class)
    return joint / joint.sum(axis=1, keepdims=True)


def item_values(votes: Votes, story: CrowdStory, draws: Sequence[Params]) -> Array:
    """Of rated items, in steps from the lowest class: the expected class, plus the expected place within it."""
    values, grouped = item_proba(votes, story, draws) @ np.arange(votes.n_classes), Grouped.of(votes, story)
    for params in draws:
        behaviour = Behaviour(story, params)
        logps = behaviour.vote_logps(grouped)[0]
        apparent = class_priors(votes, behaviour.shares)[0] @ behaviour.appearance
        fits = np.exp(logps - logps.max(axis=(0, 1)))
        by_place = np.einsum("p,pci,ic->ip", behaviour.raters.place_shares, fits, apparent)
        values += by_place @ PLACES / by_place.sum(axis=1) / len(draws)
    return values


def score_values(posterior: ScorePosterior, draws: Sequence[Params]) -> tuple[Array, Array, Array]:
    """Each item's expected value and its sd, in the scores' units; and the probability that each vote was careless."""
    means, variances, careful = [], [], np.zeros(len(posterior.scores.item))
    for params in draws:
        _, values, chances, by_node = posterior.e_step(params)
        means.append((chances * values).sum(axis=0))
        variances.append((chances * (values - means[-1]) ** 2).sum(axis=0))
        careful += by_node.sum(axis=0) / len(draws)
    story, sds = posterior.story, np.sqrt(np.mean(variances, axis=0) + np.var(means, axis=0))
    return story.centre + story.spread * np.mean(means, axis=0), story.spread * sds, (1 - careful).clip(0, 1)


def unjudged_proba(votes: Votes, error_rate: float) -> Array:
    """Where nothing can contradict a vote, each is taken to be wrong at an assumed rate."""
    shares = votes.tally.sum(axis=0) / votes.tally.sum()
    return np.where(
        votes.tally.any(axis=1, keepdims=True), (1 - error_rate) * votes.tally + error_rate * shares, shares
    )


def confusions(story: CrowdStory, draws: Sequence[Params], *, by_true_class: bool = True) -> Array:
    """P(label) by rater, class and label. A selective rater's are opinions, spoken or not."""
    total = np.zeros(())
    for params in draws:
        behaviour = Behaviour(story, params)
        by_apparent = np.einsum("p,rkpc->rck", behaviour.raters.place_shares, behaviour.opinions)
        total = total + (behaviour.appearance @ by_apparent if by_true_class else by_apparent)
    return total / len(draws)


def source_error_rates(story: CrowdStory, draws: Sequence[Params]) -> Array:
    """By bloc, the chance that its source's label is not the true class."""
    right = [
        np.einsum("t,tc,p,btpc->b", one.shares, one.appearance, one.raters.place_shares, one.sources)
        for one in (Behaviour(story, params) for params in draws)
    ]
    return 1 - np.mean(right, axis=0)


def rating_habits(story: CrowdStory, params: Params) -> tuple[Array, Array, Array]:
    """Each rater's bias, noise and chance of a careless rating. A bloc's members have their source's besides."""
    bias, sds, rates = params["bias"].copy(), noise(params), careless(params)
    sources = params | {name.removeprefix("bloc_"): one for name, one in params.items() if name.startswith("bloc_")}
    for number, members in enumerate(story.blocs):
        bias[members] += sources["bias"][number]
        sds[members] = np.hypot(sds[members], noise(sources)[number])
        rates[members] += (1 - rates[members]) * careless(sources)[number]
    return bias, sds, rates


def value_of_a_vote(proba: Array, confusion: Array) -> Array:
    """The information, in bits, that a vote with this confusion matrix is expected to give on each item's class."""
    return (entr(proba @ confusion).sum(axis=1) - proba @ entr(confusion).sum(axis=1)).clip(min=0) / np.log(2)
