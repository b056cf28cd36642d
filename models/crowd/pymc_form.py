"""The crowd's models in PyMC: with every class and coin as a variable, or with those summed out."""

from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from inlier.models.aliases import Array, Tensor
from inlier.models.crowd.ordinal import OFF_CENTRE, PLACES
from inlier.models.crowd.posterior import Effects
from inlier.models.crowd.scores import CARELESS_DF, CARELESS_SCALE, VALUE_DF, ScoreStory
from inlier.models.crowd.story import CrowdPosterior, Grouped
from inlier.models.crowd.votes import Scores


def _declare(effects: Effects) -> dict[str, Tensor]:
    """A bloc's source is one more rater, so its effects follow the raters'."""
    own = {name: pm.Normal(name, mean, sd, dims=dims or None) for name, (dims, sd, mean) in effects.items()}
    return own | {name: pt.concatenate([own[name], own[f"bloc_{name}"]]) for name in own if f"bloc_{name}" in own}


class _Coin(NamedTuple):
    """By rater, place and class: the chance of tails, and then of each label on heads and on tails."""

    tails: Tensor
    if_heads: Tensor
    if_tails: Tensor
    place_shares: Tensor

    @property
    def chances(self) -> Tensor:
        return (1 - self.tails[..., None]) * self.if_heads + self.tails[..., None] * self.if_tails


def _nominal(own: dict[str, Tensor], n_classes: int) -> _Coin:
    same, by_rater = np.eye(n_classes), own["rater_effect"][:, None] + own["rater_class_effect"]
    error_rate = pt.sigmoid(own["error_level"] + own["class_effect"] + by_rater)
    pull = (pt.exp(own["mix_up"] + own["habit"][:, None, :]) * (1 - same))[:, None]
    return _Coin(error_rate[:, None], pt.zeros_like(pull) + same, pull / pull.sum(axis=-1, keepdims=True), pt.ones(1))


def _ordinal(own: dict[str, Tensor], n_classes: int) -> _Coin:
    perceived = own["bias"][:, None, None] + np.add.outer(PLACES, np.arange(n_classes))
    noise = pt.exp(own["noise_level"] + own["noise_effect"])[:, None, None, None]
    below = pm.math.invprobit((np.arange(n_classes - 1) + 0.5 - perceived[..., None]) / noise)
    edge = pt.zeros_like(perceived)[..., None]
    careful = pt.diff(pt.concatenate([edge, below, edge + 1], axis=-1), axis=-1)
    careless = pt.sigmoid(own["careless_level"] + own["careless_effect"])[:, None, None] + edge[..., 0]
    habit = pt.special.softmax(own["habit"], axis=-1)[:, None, None, :] + edge
    return _Coin(careless, careful, habit, pt.special.softmax(-own["centring"] * OFF_CENTRE, axis=-1))


def crowd_model(posterior: CrowdPosterior, coords: dict[str, Any], *, explicit: bool) -> pm.Model:
    votes, story = posterior.votes, posterior.story
    same, known = np.eye(votes.n_classes), np.flatnonzero(votes.gold >= 0)
    with pm.Model(model=None, coords=coords) as model:
        own = _declare(story.effects)
        coin = (_ordinal if story.scale == "ordinal" else _nominal)(own, votes.n_classes)
        shares = pt.special.softmax(own["class_logit"], axis=-1)
        lure = pt.exp((1 - same) * (own.get("misleading_level", 0) + own.get("lure", 0)))
        pull = ((1 - story.misleading) * same + story.misleading * shares) * lure
        appearance = pull / pull.sum(axis=-1, keepdims=True)

        prior = pt.where(votes.has_prior[:, None], np.nan_to_num(votes.item_prior), shares)
        of_answer = pt.zeros(votes.n_items)[known].set(pt.log(prior[known, votes.gold[known]]))
        prior = pt.where(votes.gold[:, None] >= 0, same[votes.gold], prior)
        speaking = pt.sigmoid(own.get("speaking", np.zeros((0, votes.n_classes))))

        if posterior.selected.any() or not explicit:
            logps, unheard = _vote_logps(posterior, coin, speaking)
            listed = 0
            if posterior.selected.any():  # Had nobody spoken, these items would not be in the table.
                listed = -pt.log1p(-coin.place_shares @ pt.exp(unheard) @ (shares @ appearance)) * posterior.selected
        leanings = Grouped.of(votes, story).leanings
        if explicit:
            _add_coins(posterior, coin, speaking, prior, appearance)
            if leanings is not None:
                pm.Potential("who_voted", pt.as_tensor(leanings)[np.arange(votes.n_items), model["apparent_class"]])
            if len(known):
                pm.Potential("known_answers", of_answer.sum())
            if posterior.selected.any():
                pm.Potential("listed", pt.sum(listed))
        else:
            log_prior = pt.log(coin.place_shares)[:, None] + pt.log(prior @ appearance)[:, None, :]
            logps += 0 if leanings is None else leanings[:, None, :]
            by_item = of_answer + pt.logsumexp(log_prior + logps, axis=(1, 2))
            pm.Potential("votes", by_item * posterior.counted + listed, dims="item")
    return model


def _silences(posterior: CrowdPosterior) -> tuple[Array, Array]:
    """The item and the rater of each opinion that was kept back."""
    votes, selective = posterior.votes, np.array(posterior.story.selective, int)
    silent = np.repeat(posterior.counted[:, None], len(selective), axis=1)
    cast = np.isin(votes.rater, selective)
    silent[votes.item[cast], np.searchsorted(selective, votes.rater[cast])] = False
    item, place = np.nonzero(silent)
    return item, selective[place]


def _vote_logps(posterior: CrowdPosterior, coin: _Coin, speaking: Tensor) -> tuple[Tensor, Tensor]:
    """log P(votes and silences) by item, place and class; and that of no vote at all."""
    votes, story, chances = posterior.votes, posterior.story, coin.chances
    selective, n_places = np.array(story.selective, int), len(PLACES) if story.scale == "ordinal" else 1
    quiet_item, quiet_rater = _silences(posterior)
    # A last item stands for one that nobody voted on.
    item = np.concatenate([votes.item, quiet_item, np.full(len(selective), votes.n_items)])
    rater = np.concatenate([votes.rater, quiet_rater, selective])
    speaks = pt.ones((votes.n_raters, votes.n_classes))[selective].set(speaking)
    spoken = chances[votes.rater, :, :, votes.label] * speaks[votes.rater, votes.label][:, None, None]
    silent = (chances[: votes.n_raters] * (1 - speaks[:, None, None, :])).sum(axis=-1)[rater[len(votes.item) :]]
    logs = pt.log(pt.concatenate([spoken, silent]) if story.selective else spoken)

    def by_item(rows: Array) -> Tensor:
        return pt.zeros((votes.n_items + 1, n_places, votes.n_classes))[item[rows]].inc(logs[np.flatnonzero(rows)])

    total = by_item(~np.isin(rater, [member for members in story.blocs for member in members]))
    for number, members in enumerate(story.blocs):
        given_source = by_item(np.isin(rater, members))[:, n_places // 2, None, None, :]
        total += pt.logsumexp(pt.log(chances[votes.n_raters + number]) + given_source, axis=-1)
    return total[:-1], total[-1]


def _add_coins(posterior: CrowdPosterior, coin: _Coin, speaking: Tensor, prior: Tensor, appearance: Tensor) -> None:
    votes, story, chances = posterior.votes, posterior.story, coin.chances
    start = np.where(votes.gold >= 0, votes.gold, votes.tally.argmax(axis=1))
    true_class = pm.Categorical("true_class", prior, dims="item", initval=start)
    apparent = pm.Categorical("apparent_class", appearance[true_class], dims="item", initval=start)
    place, centre = pt.zeros(votes.n_items, int), 0
    if story.scale == "ordinal":
        place, centre = pm.Categorical("place", coin.place_shares, dims="item"), len(PLACES) // 2

    # What a rater looks at is the item, or the label that the rater's bloc got from its source.
    sights, sight_of = apparent[:, None], np.zeros(votes.n_raters, int)
    if story.blocs:
        of_sources = chances[votes.n_raters + np.arange(len(story.blocs)), place[:, None], apparent[:, None]]
        initval = np.repeat(start[:, None], len(story.blocs), axis=1)
        source_label = pm.Categorical("source_label", of_sources, dims=("item", "bloc"), initval=initval)
        sights = pt.concatenate([sights, source_label], axis=1)
        for number, members in enumerate(story.blocs, 1):
            sight_of[members] = number

    def seen(item: Array, rater: Array) -> tuple[Array, Tensor, Tensor]:
        return rater, pt.where(sight_of[rater] > 0, centre, place[item]), sights[item, sight_of[rater]]

    at, disagrees = seen(votes.item, votes.rater), (votes.label != start[votes.item]).astype(int)
    tails = pm.Bernoulli("vote_tails", coin.tails[at], dims="vote", initval=disagrees)
    given = pt.where(tails[:, None], coin.if_tails[at], coin.if_heads[at])
    opinion = pm.Categorical("votes", given, observed=votes.label, dims="vote")
    if story.selective:
        cast = np.flatnonzero(np.isin(votes.rater, story.selective))
        speaks = speaking[np.searchsorted(story.selective, votes.rater[cast]), opinion[cast]]
        pm.Bernoulli("spoken", speaks, observed=np.ones(len(cast), int))
        item, rater = _silences(posterior)
        if len(item):
            kept_back = pm.Categorical("kept_back", chances[seen(item, rater)])
            speaks = speaking[np.searchsorted(story.selective, rater), kept_back]
            pm.Bernoulli("unspoken", speaks, observed=np.zeros(len(item), int))


def score_model(scores: Scores, story: ScoreStory, coords: dict[str, Any], *, explicit: bool) -> pm.Model:
    """In the story's standard units. Values stay variables in both forms, and a known one replaces its variable."""
    known, observed = np.flatnonzero(~np.isnan(scores.gold)), story.standard(scores.score)
    with pm.Model(model=None, coords=coords) as model:
        own = _declare(story.effects)
        usual = {"nu": VALUE_DF, "mu": own["value_mean"], "sigma": pt.exp(own["log_value_scale"])}
        value = pm.StudentT("value", **usual, dims="item")
        if len(known):
            value = value[known].set(pm.StudentT("known_values", **usual, observed=story.standard(scores.gold[known])))
        noise = pt.sqrt(pt.exp(2 * (own["noise_level"] + own["noise_effect"])) + story.rounding**2)
        bias = own["bias"] + own.get("shared_bias", 0)
        careless = pt.sigmoid(own["careless_level"] + own["careless_effect"])[scores.rater]
        tails = pm.Bernoulli("vote_tails", careless, dims="vote") if explicit else careless
        kinds = [
            pm.Normal.dist(value[scores.item] + bias[scores.rater], noise[scores.rater]),
            pm.StudentT.dist(CARELESS_DF, sigma=CARELESS_SCALE, shape=len(observed)),
        ]
        pm.Mixture("votes", pt.stack([1.0 - tails, 1.0 * tails], axis=-1), kinds, observed=observed, dims="vote")
    return model
