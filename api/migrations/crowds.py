"""A crowd that was stored without a `story`: nominal classes, lone raters, and errors against the apparent class."""

import numpy as np

from inlier.inference.crowd.error_rates import ErrorRates
from inlier.models.aliases import Params
from inlier.models.crowd import nominal
from inlier.models.crowd.posterior import Effect
from inlier.models.crowd.story import Behaviour, CrowdPosterior, CrowdStory
from inlier.models.crowd.votes import Votes


def story_from_priors(priors: dict) -> CrowdStory:
    dims = {name: effect.dims for name, effect in nominal.EFFECTS.items()} | {"class_logit": ("class",)}
    effects = {name: Effect(dims[name], sd, priors["means"][name]) for name, sd in priors["sds"].items()}
    return CrowdStory("nominal", effects, misleading=priors["misleading"])


def rates_by_appearance(votes: Votes, story: CrowdStory, draws: list[Params]) -> ErrorRates:
    """The chance of a wrong vote on an item of a random class, with the sd of its log odds at the first draw."""
    rates = np.array([(one := Behaviour(story, params)).raters.rates @ one.shares for params in draws])
    first, effects = Behaviour(story, draws[0]), story.effects
    apparent = CrowdPosterior(votes, story).e_step(first)[1][0, :, :-1].T
    by_class, wrong = first.raters.rates, 1 - apparent[votes.item, votes.label]
    seen = (votes.matrix.T @ apparent).reshape(votes.n_raters, votes.n_classes, -1).sum(axis=1)
    lost = np.bincount(votes.rater, wrong * (1 - wrong), votes.n_raters)
    information = ((seen * by_class * (1 - by_class)).sum(axis=1) - lost).clip(min=0)
    variance = effects["rater_effect"].sd ** 2 + effects["rater_class_effect"].sd ** 2 / votes.n_classes
    return ErrorRates(rates, np.tile((information + 1 / variance) ** -0.5, (2, 1)))
