"""A crowd's draws, turned into tables by item, vote and rater."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, softmax

from inlier.estimators.parameter_table import LabelledDraws, labels_of, rows_of
from inlier.inference.crowd import answers
from inlier.inference.crowd.error_rates import ErrorRates
from inlier.models.aliases import Array, Params
from inlier.models.crowd import nominal
from inlier.models.crowd.scores import ScorePosterior
from inlier.tables.ballots import Ballots, as_numbers

_MOST_DRAWS = 400


@dataclass(frozen=True)
class CrowdAnswers:
    """A method that takes ballots answers for those, which may be new. The others answer for the `fitted` ones."""

    fitted: Ballots
    story: Any
    posterior: xr.Dataset
    discount: answers.VoteDiscount
    rates: ErrorRates
    by_truth: bool
    """Whether confusions are by the true class, and not the apparent one."""

    @cached_property
    def _draws(self) -> list[Params]:
        return spaced_draws(self.posterior, _MOST_DRAWS)

    @property
    def scale(self) -> str:
        return "numeric" if self.fitted.numeric else self.story.scale

    @property
    def _levels(self) -> Array:
        """The number that each rating stands for."""
        numbers = as_numbers(self.fitted.classes)
        return numbers if (np.diff(numbers) > 0).all() else np.arange(1.0, len(numbers) + 1)

    @property
    def _members(self) -> list[list[int]]:
        return [] if self.fitted.numeric else self.story.blocs

    def proba(self, ballots: Ballots) -> pd.DataFrame:
        proba = answers.item_proba(ballots.votes, self.story, self._draws, self.discount)
        return pd.DataFrame(proba, ballots.items, ballots.classes)

    def fitted_proba(self) -> pd.DataFrame:
        if (ballots := self.fitted).votes.can_judge_raters:
            return self.proba(ballots)
        assumed = answers.unjudged_proba(ballots.votes, expit(nominal.EFFECTS["error_level"].mean))
        return pd.DataFrame(assumed, ballots.items, ballots.classes)

    def _scored(self, ballots: Ballots) -> tuple[Array, Array, Array]:
        """Values, their sds, and the probability that each counted vote was careless."""
        scores, draws = ballots.votes, self._draws
        centre = {name: np.mean([params[name] for params in draws], axis=0) for name in draws[0]}
        values, sds, careless = answers.score_values(ScorePosterior.near(scores, self.story, centre), draws)
        if not self.fitted.votes.can_judge_raters:  # Nothing tells noise from value, so no score is shrunk.
            cast = np.bincount(scores.item, minlength=scores.n_items)
            values = np.where(cast > 0, np.bincount(scores.item, scores.score, len(cast)) / cast.clip(min=1), values)
        return np.where(np.isnan(scores.gold), values, scores.gold), sds * np.isnan(scores.gold), careless

    def values(self, ballots: Ballots) -> pd.Series:
        if ballots.numeric:
            return pd.Series(self._scored(ballots)[0], ballots.items, name="value")
        steps = answers.item_values(ballots.votes, self.story, self._draws)
        return pd.Series(np.interp(steps, np.arange(len(self._levels)), self._levels), ballots.items, name="value")

    def value_sds(self) -> pd.Series:
        return pd.Series(self._scored(self.fitted)[1], self.fitted.items, name="sd")

    def careless_scores(self) -> pd.Series:
        wrong = np.full(len(self.fitted.index), np.nan)
        wrong[self.fitted.counted] = self._scored(self.fitted)[2]
        return pd.Series(wrong, self.fitted.index)

    def wrong_labels(self, proba: pd.DataFrame) -> pd.Series:
        ballots = self.fitted
        right = proba.to_numpy()[ballots.codes[:, 0], ballots.codes[:, 2]]
        return pd.Series(np.where(ballots.complete, (1 - right).clip(0, 1), np.nan), ballots.index)

    def raters(self, prob: float) -> pd.DataFrame:
        votes, story, numeric = self.fitted.votes, self.story, self.fitted.numeric
        rates = self.rates.table(_spaced(len(self.rates.draws), _MOST_DRAWS), prob)
        table = pd.DataFrame(rates, columns=["error_rate", "lower", "upper"])
        if self.scale != "nominal":
            unit = story.spread if numeric else np.diff(self._levels).mean()
            habits = [story.raters(one) if numeric else answers.rating_habits(story, one) for one in self._draws]
            table[["bias", "noise", "careless"]] = np.mean(habits, axis=0).T * [unit, unit, 1]
        if not votes.can_judge_raters:
            table *= np.nan
        table.insert(0, "votes", np.bincount(votes.rater, minlength=votes.n_raters))
        if self._members:
            numbers = {member: number for number, members in enumerate(self._members, 1) for member in members}
            table["bloc"] = [numbers.get(rater, 0) for rater in range(votes.n_raters)]
        return table.set_axis(self.fitted.raters)

    def blocs(self) -> pd.DataFrame:
        members = [self.fitted.raters[members].tolist() for members in self._members]
        rates = answers.source_error_rates(self.story, self._draws) if members else np.zeros(0)
        return pd.DataFrame({"raters": members, "error_rate": rates}, pd.RangeIndex(1, len(members) + 1, name="bloc"))

    def _confusions(self) -> Array:
        return answers.confusions(self.story, self._draws, by_true_class=self.by_truth)

    def confusion(self) -> pd.DataFrame:
        rows = pd.MultiIndex.from_product([self.fitted.raters, self.fitted.classes.rename("true_class")])
        return pd.DataFrame(self._confusions().reshape(len(rows), -1), rows, self.fitted.classes)

    def vote_value(self, proba: pd.DataFrame | None) -> pd.Series:
        """Scores have no `proba`."""
        ballots = self.fitted
        cast = np.bincount(ballots.votes.rater, minlength=ballots.votes.n_raters)
        if proba is None:
            _, noise, careless = self.story.raters(self._draws[0])
            precision = np.average((1 - careless) / (self.story.spread * noise) ** 2, weights=cast)
            bits = np.log2(1 + precision * self._scored(ballots)[1] ** 2) / 2
        else:
            bits = answers.value_of_a_vote(proba.to_numpy(), np.average(self._confusions(), 0, cast))
        return pd.Series(bits, ballots.items, name="bits").sort_values(ascending=False, kind="stable")

    def estimates(self, prob: float) -> pd.DataFrame:
        sampled = len(self.rates.draws) > 1
        rates = self.raters(prob)[["error_rate", "lower", "upper"]].assign(note="" if sampled else "approximate")
        rates = rates.rename(columns={"error_rate": "estimate"}, index="error_rate[{}]".format)
        if self.fitted.numeric:
            return rates
        shares = np.array([softmax(params["class_logit"]) for params in self._draws])
        labels = labels_of("class_share", [self.fitted.classes])
        return pd.concat([rows_of(labels, shares.mean(0), shares if sampled else None, prob, ""), rates])

    def summarised_draws(self) -> list[LabelledDraws]:
        ballots, posterior, drawn = self.fitted, self.posterior, []
        if not ballots.numeric:
            shares = softmax(posterior["class_logit"].values, axis=-1)
            drawn.append(LabelledDraws(labels_of("class_share", [ballots.classes]), shares))
        if ballots.votes.can_judge_raters:
            rates = self.rates.draws.reshape(posterior.sizes["chain"], posterior.sizes["draw"], -1)
            drawn.append(LabelledDraws(labels_of("error_rate", [ballots.raters]), rates))
        return drawn


def _spaced(total: int, most: float) -> Array:
    return np.linspace(0, total - 1, int(min(total, most))).round().astype(int)


def spaced_draws(posterior: xr.Dataset, most: float = np.inf) -> list[Params]:
    total = posterior.sizes["chain"] * posterior.sizes["draw"]
    values = {str(name): one.values.reshape(total, *one.shape[2:]) for name, one in posterior.data_vars.items()}
    return [{name: one[number] for name, one in values.items()} for number in _spaced(total, most)]
