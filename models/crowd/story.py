"""The crowd's model with its classes and coins summed out, in NumPy. `pymc_form` is the definition."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, log_expit, softmax

from inlier.models.aliases import Array, Params
from inlier.models.crowd.votes import Votes

DIMS = {
    "error_level": (),
    "rater_effect": ("rater",),
    "class_effect": ("class",),
    "rater_class_effect": ("rater", "class"),
    "mix_up": ("class", "given"),
    "habit": ("rater", "given"),
    "class_logit": ("class",),
}
_PRIOR_SDS = dict(zip(DIMS, (0.6, 1.2, 0.4, 0.7, 0.6, 0.5, 0.5), strict=True))
_USUAL_LOG_ODDS = -1.4
"""Of a wrong vote: one in five. This prior is also what tells the classes from a permutation of them."""
_MISLEADING = 0.03


@dataclass(frozen=True)
class CrowdPriors:
    """Every parameter is normal."""

    means: Params
    sds: dict[str, float]
    misleading: float
    """The share of items that look like a class drawn at random. Votes alone cannot tell it, so it is fixed."""

    @classmethod
    def default(cls, votes: Votes) -> Self:
        shares = (votes.tally / votes.tally.sum(axis=1, keepdims=True).clip(min=1)).sum(axis=0) + 1
        means = {"error_level": np.array(_USUAL_LOG_ODDS), "class_logit": np.log(shares / shares.sum())}
        return cls({name: means.get(name, np.array(0.0)) for name in DIMS}, dict(_PRIOR_SDS), _MISLEADING)


class Raters(NamedTuple):
    """How each rater treats an item, by the class that it appears to be."""

    log_odds: Array
    """Of a wrong vote, by rater and class."""
    log_wrong: Array
    """Of each label given that the vote is wrong, by rater, class and label."""

    @classmethod
    def of(cls, params: Params) -> Self:
        shared = params["error_level"] + params["class_effect"]
        mix_up = np.where(np.eye(len(shared), dtype=bool), -np.inf, params["mix_up"])
        totals = np.exp(params["habit"]) @ np.exp(mix_up).T
        log_wrong = mix_up + params["habit"][:, None, :] - np.log(totals)[..., None]
        return cls(shared + params["rater_effect"][:, None] + params["rater_class_effect"], log_wrong)

    @property
    def log_confusion(self) -> Array:
        right = np.eye(self.log_odds.shape[1], dtype=bool)
        return np.where(
            right, log_expit(-self.log_odds)[..., None], log_expit(self.log_odds)[..., None] + self.log_wrong
        )


def vote_logps(votes: Votes, log_confusion: Array) -> Array:
    """By item and apparent class, the log probability of the item's votes."""
    return votes.matrix @ log_confusion.transpose(0, 2, 1).reshape(-1, votes.n_classes)


def class_priors(votes: Votes, shares: Array, items: Array | slice = slice(None)) -> tuple[Array, Array]:
    """By item, P(true class) given what is known before the votes, and the probability of its known answer."""
    prior, gold = np.where(votes.has_prior[items, None], votes.item_prior[items], shares), votes.gold[items]
    of_answer, known = np.ones(len(gold)), np.flatnonzero(gold >= 0)
    of_answer[known] = prior[known, gold[known]]
    prior[known] = np.eye(votes.n_classes)[gold[known]]
    return prior, of_answer


def true_class_proba(logps: Array, prior: Array, shares: Array, misleading: float) -> Array:
    fits = np.exp(logps - logps.max(axis=1, keepdims=True))
    joint = prior * ((1 - misleading) * fits + misleading * (fits @ shares)[:, None])
    return joint / joint.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class CrowdPosterior:
    """An `Objective`: the log posterior of all parameters laid end to end, up to a constant."""

    votes: Votes
    priors: CrowdPriors

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        sizes = {"rater": self.votes.n_raters, "class": self.votes.n_classes, "given": self.votes.n_classes}
        return {name: tuple(sizes[dim] for dim in dims) for name, dims in DIMS.items()}

    def point(self, params: Params | dict[str, float]) -> Array:
        return np.concatenate([np.broadcast_to(params[name], shape).ravel() for name, shape in self.shapes.items()])

    def params(self, points: Array) -> Params:
        """The leading axes are kept."""
        pieces = np.split(points, np.cumsum([prod(shape) for shape in self.shapes.values()])[:-1], axis=-1)
        return {
            name: one.reshape(points.shape[:-1] + self.shapes[name]) for name, one in zip(DIMS, pieces, strict=True)
        }

    @cached_property
    def prior_moments(self) -> tuple[Array, Array]:
        return self.point(self.priors.means), self.point(self.priors.sds)

    def e_step(self, params: Params, raters: Raters) -> tuple[Array, Array, Array]:
        """By item, its log-likelihood and P(apparent class); and how often each class was drawn from the shares."""
        votes, shares, misleading = self.votes, softmax(params["class_logit"]), self.priors.misleading
        # Classes come first here, since NumPy is slow along a short last axis.
        joint = np.ascontiguousarray(vote_logps(votes, raters.log_confusion).T)
        largest, told = joint.max(axis=0), votes.told
        prior, of_answer = class_priors(votes, shares, told)
        appears = (1 - misleading) * prior + misleading * shares
        np.exp(joint - largest, out=joint)
        joint *= shares[:, None]
        joint[:, told] *= (appears / shares).T
        total = joint.sum(axis=0)
        joint /= total
        total[told] *= of_answer
        # An item that was told its class draws from the shares only if it misleads.
        drawn = joint.sum(axis=1) - (joint[:, told].T * (1 - misleading * shares / appears)).sum(axis=0)
        drawn += np.bincount(votes.gold[told][~votes.has_prior[told]], minlength=votes.n_classes)
        return largest + np.log(total), joint.T, drawn

    def __call__(self, point: Array) -> tuple[float, Array]:
        params, n_classes = self.params(point), self.votes.n_classes
        raters = Raters.of(params)
        log_likelihood, apparent, drawn = self.e_step(params, raters)
        counts = (self.votes.matrix.T @ apparent).reshape(-1, n_classes, n_classes).transpose(0, 2, 1)
        wrong = counts * (1 - np.eye(n_classes))
        n_wrong = np.einsum("rck->rc", wrong)
        by_odds = n_wrong - (n_wrong + np.einsum("rcc->rc", counts)) * expit(raters.log_odds)
        by_pull = wrong - n_wrong[..., None] * np.exp(raters.log_wrong)
        gradient = {
            "error_level": by_odds.sum(),
            "rater_effect": by_odds.sum(axis=1),
            "class_effect": by_odds.sum(axis=0),
            "rater_class_effect": by_odds,
            "mix_up": by_pull.sum(axis=0),
            "habit": np.einsum("rck->rk", by_pull),
            "class_logit": drawn - drawn.sum() * softmax(params["class_logit"]),
        }
        means, sds = self.prior_moments
        z = (point - means) / sds
        return float(log_likelihood.sum() - z @ z / 2), self.point(gradient) - z / sds
