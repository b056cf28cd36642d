"""The model of numeric scores in NumPy, with each item's value integrated out. `pymc_form` is the definition."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from inlier.models.aliases import Array, Params
from inlier.models.crowd.ordinal import careless, noise
from inlier.models.crowd.posterior import Effect, Effects, NormalPosterior
from inlier.models.crowd.votes import Scores, robust_sd, rough_errors

VALUE_DF = 4
"""Values have a Student-t's tails, so that raters who agree on a far value are believed."""
CARELESS_DF, CARELESS_SCALE = 2, 1.3
"""A careless score is a Student-t about as wide as all scores, whose tails reach any slip of the pen."""
_NODES = (16, 6, 6, 4)


@dataclass(frozen=True)
class ScoreStory:
    """Parameters are in units of `spread`, and values count from `centre`."""

    effects: Effects
    centre: float
    spread: float
    rounding: float
    """The sd of the error that rounding adds to every careful score."""

    @classmethod
    def default(cls, scores: Scores) -> Self:
        centre, spread = float(np.median(scores.score)), robust_sd(scores.score)
        rounding = max(float(np.diff(np.unique(scores.score)).min()) / spread / np.sqrt(12), 1e-3)
        bias_sd, noise_sd = rough_errors(scores.item, scores.rater, (scores.score - centre) / spread)
        effects = {
            "value_mean": Effect((), 1.0),
            "log_value_scale": Effect((), 1.0, -0.3),
            "bias": Effect(("rater",), bias_sd),
            "noise_level": Effect((), 0.7, np.log(max(noise_sd, rounding))),
            "noise_effect": Effect(("rater",), 0.45),
            "careless_level": Effect((), 1.0, -3.0),
            "careless_effect": Effect(("rater",), 1.5),
        }
        if not np.isnan(scores.gold).all():  # Only known values can show a bias that all raters share.
            effects["shared_bias"] = Effect((), 0.5)
        return cls(effects, centre, spread, min(rounding, 0.5))

    def standard(self, values: Array) -> Array:
        return (values - self.centre) / self.spread

    def raters(self, params: Params) -> tuple[Array, Array, Array]:
        """Each rater's bias, noise, and chance of a careless score."""
        return params["bias"] + params.get("shared_bias", 0), np.hypot(noise(params), self.rounding), careless(params)


class Nodes(NamedTuple):
    """A quadrature rule for each item's value plus the average vote's bias, by node and item.

    Adding that bias keeps the rule good when all the biases shift together, which scores hardly resist.
    """

    points: Array
    log_weights: Array


class ValuePosterior(NamedTuple):
    log_likelihood: Array
    values: Array
    """By node and item, as are their `chances`."""
    chances: Array
    careful: Array
    """By node and vote, P(the value is there, and the vote was careful)."""


@dataclass(frozen=True)
class ScorePosterior(NormalPosterior):
    scores: Scores
    story: ScoreStory
    nodes: Nodes

    @classmethod
    def near(cls, scores: Scores, story: ScoreStory, params: Params) -> Self:
        """With nodes that suit parameters near these. A rater past those of the parameters is a new one."""
        unplaced = cls(scores, story, Nodes(np.zeros(0), np.zeros(0)))
        return replace(unplaced, nodes=unplaced._nodes(params))

    @property
    def effects(self) -> Effects:
        return self.story.effects

    @property
    def sizes(self) -> dict[str, int]:
        return {"item": self.scores.n_items, "rater": self.scores.n_raters}

    @cached_property
    def information(self) -> Array:
        cast, precision = self._by_rater(None), np.exp(-2 * self.effects["noise_level"].mean)
        by_rater = {"bias": 0.7 * precision * cast, "noise_effect": cast, "careless_effect": 0.02 * cast}
        levels = {"noise_level": cast.sum(), "careless_level": 0.02 * cast.sum()}
        shared = {"shared_bias": precision * self._known.sum()}
        return self.point(dict.fromkeys(self.effects, self.scores.n_items) | by_rater | levels | shared)

    @cached_property
    def _known(self) -> Array:
        return ~np.isnan(self.scores.gold)

    @cached_property
    def _log_careless(self) -> Array:
        return stats.t.logpdf(self.story.standard(self.scores.score), CARELESS_DF, scale=CARELESS_SCALE)

    def _by_item(self, values: Array) -> Array:
        return np.bincount(self.scores.item, values, self.scores.n_items)

    def _by_rater(self, values: Array | None) -> Array:
        return np.bincount(self.scores.rater, values, self.scores.n_raters)

    def _votes(self, params: Params) -> tuple[Array, Array, Array, Array, float]:
        """By vote: its score less its bias, its noise, its log density if careless, and the log odds of a careful vote
        that is exact. And the average bias."""
        raters = self.story.raters(params)
        bias, sd, rate = (np.append(own, own.mean())[self.scores.rater] for own in raters)
        sd = np.where(self.scores.rater < len(raters[0]), sd, np.hypot(sd, raters[0].std()))
        floor = np.log(rate) + self._log_careless
        peak = np.log1p(-rate) - np.log(sd * np.sqrt(2 * np.pi)) - floor
        return self.story.standard(self.scores.score) - bias, sd, floor, peak, bias.mean()

    def _nodes(self, params: Params) -> Nodes:
        """Around the value that most votes suggest; around the lowest and the highest vote, in case the others were
        careless; and over all values. Where these rules overlap, the finest counts most (Veach and Guibas, 1995)."""
        (unbiased, sd, _, peak, shift), item = self._votes(params), self.scores.item
        mean, scale = params["value_mean"], np.exp(params["log_value_scale"])
        by_item, everywhere = pd.Series(unbiased).groupby(item), np.ones(self.scores.n_items)
        centre = by_item.median().reindex(range(self.scores.n_items), fill_value=float(mean)).to_numpy()
        for _ in range(8):
            weights = expit(peak - ((unbiased - centre[item]) / sd) ** 2 / 2) / sd**2
            pull = 1 / (scale**2 + (centre - mean) ** 2)
            precision = self._by_item(weights) + pull
            centre = (self._by_item(weights * unbiased) + pull * mean) / precision
        centres, widths = np.outer([0, 0, 0, mean], everywhere), np.outer([1, 1, 1, scale], everywhere)
        centres[0], widths[0] = centre, 1.5 * precision**-0.5
        for row, votes in enumerate((by_item.idxmin().to_numpy(), by_item.idxmax().to_numpy()), 1):
            centres[row, item[votes]], widths[row, item[votes]] = unbiased[votes], sd[votes]

        rule = np.repeat(np.arange(len(_NODES)), _NODES)
        quantiles = np.concatenate([stats.cauchy.ppf((np.arange(n) + 0.5) / n) for n in _NODES])
        points, log_weights = centres[rule] + widths[rule] * quantiles[:, None], np.empty((len(rule), len(centre)))
        for node, own in enumerate(rule):
            densities = np.array(_NODES)[:, None] * widths / (np.pi * (widths**2 + (points[node] - centres) ** 2))
            log_weights[node] = np.log(densities[own] ** 3 / (densities**4).sum(axis=0))
        points += shift
        points[:, self._known] = self.story.standard(self.scores.gold[self._known])
        log_weights[:, self._known] = -np.log(len(rule))
        return Nodes(points, log_weights)

    def e_step(self, params: Params) -> ValuePosterior:
        (unbiased, sd, floor, peak, shift), item = self._votes(params), self.scores.item
        values = self.nodes.points - shift * ~self._known
        z = (values - params["value_mean"]) / np.exp(params["log_value_scale"])
        joint = self.nodes.log_weights - (VALUE_DF + 1) / 2 * np.log1p(z**2 / VALUE_DF)
        careful = np.empty((len(values), len(item)))
        for node, at in enumerate(values):
            odds = np.exp((peak - ((unbiased - at[item]) / sd) ** 2 / 2).clip(-60, 600))
            joint[node] += self._by_item(np.log1p(odds))
            careful[node] = odds / (1 + odds)
        chances = np.exp(joint - (largest := joint.max(axis=0)))
        chances /= (total := chances.sum(axis=0))
        for node, chance in enumerate(chances):
            careful[node] *= chance[item]
        constant = stats.t.logpdf(0, VALUE_DF) - params["log_value_scale"]
        return ValuePosterior(largest + np.log(total) + self._by_item(floor) + constant, values, chances, careful)

    def by_item(self, params: Params) -> Array:
        return self.e_step(params).log_likelihood

    def log_likelihood(self, params: Params) -> tuple[float, Params]:
        (by_item, values, chances, careful), item = self.e_step(params), self.scores.item
        (unbiased, sd, *_), (_, own_sd, rate) = self._votes(params), self.story.raters(params)
        misses, squares, heads = np.zeros(len(item)), np.zeros(len(item)), careful.sum(axis=0)
        for at, weights in zip(values, careful, strict=True):
            miss = unbiased - at[item]
            misses += weights * miss
            squares += weights * miss**2
        scale, cast = np.exp(params["log_value_scale"]), self._by_rater(None)
        z = (values - params["value_mean"]) / scale
        pulls = chances * (VALUE_DF + 1) * z / (VALUE_DF + z**2)
        by_shift = (pulls.sum(axis=0) / scale - self._by_item(misses / sd**2))[~self._known].sum()
        by_bias = self._by_rater(misses / sd**2) + by_shift * cast / cast.sum()
        by_noise = self._by_rater(squares / sd**2 - heads) * (noise(params) / own_sd) ** 2
        by_careless = cast * (1 - rate) - self._by_rater(heads)
        return by_item.sum(), {
            "value_mean": pulls.sum() / scale,
            "log_value_scale": (pulls * z).sum() - len(by_item),
            "bias": by_bias,
            "shared_bias": by_bias.sum(),
            "noise_level": by_noise.sum(),
            "noise_effect": by_noise,
            "careless_level": by_careless.sum(),
            "careless_effect": by_careless,
        }
