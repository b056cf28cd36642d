"""Replicates for the crowd: votes drawn from its explicit model, and fitted in the summed-out form."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from inlier.inference.checks.sbc.fitting import DRAWS, SAMPLER, Fit, fractional_rank
from inlier.inference.crowd.answers import item_proba, score_values
from inlier.inference.crowd.problem import CrowdProblem
from inlier.inference.driver import run_chains
from inlier.inference.settings import Settings
from inlier.models.aliases import Params
from inlier.models.crowd.scores import ScorePosterior, ScoreStory
from inlier.models.crowd.story import CrowdPosterior, CrowdStory, Workloads
from inlier.models.crowd.votes import Scores, Votes

_ITEMS, _RATERS, _CLASSES, _VOTES_AN_ITEM = 24, 8, 3, 5
_ITEM, _TURN = np.divmod(np.arange(_ITEMS * _VOTES_AN_ITEM), _VOTES_AN_ITEM)
_KNOWN = np.arange(_ITEMS) < _ITEMS // 3
"""Some answers are known, as they are to most who run a crowd."""


def _classes(scale: str, blocs: Sequence[list[int]] = (), selective: Sequence[int] = ()) -> tuple[Votes, CrowdStory]:
    """A selective rater, who takes the first turn, is shown every item."""
    rater = np.where(_TURN == 0, 0, 1 + (_ITEM + _TURN) % (_RATERS - 1))
    no_prior, label = np.full((_ITEMS, _CLASSES), np.nan), (_ITEM + (_TURN == 1)) % _CLASSES
    votes = Votes(_ITEM, rater, label, _RATERS, np.full(_ITEMS, -1), no_prior)
    return votes, CrowdStory.default(replace(votes, gold=_KNOWN - 1), scale, blocs, Workloads(selective))


def _scores() -> tuple[Scores, ScoreStory]:
    scores = Scores(_ITEM, (_ITEM + _TURN) % _RATERS, _ITEM + 2.0 * _TURN, _RATERS, np.full(_ITEMS, np.nan))
    return scores, ScoreStory.default(replace(scores, gold=np.zeros(_ITEMS)))


DESIGNS: dict[str, Callable[[], tuple[Any, Any]]] = {
    "nominal": lambda: _classes("nominal"),
    "bloc and silence": lambda: _classes("nominal", [[1, 2, 3]], [0]),
    "ordinal": lambda: _classes("ordinal", [[1, 2, 3]]),
    "numeric": _scores,
}


def draw_crowds(count: int, rng: np.random.Generator, design: str = "nominal") -> list[Params]:
    from inlier.models.crowd.pymc_form import crowd_model, score_model
    from inlier.models.distributions.graph import quick_function

    votes, story = DESIGNS[design]()
    sizes = {"item": _ITEMS, "rater": _RATERS, "class": _CLASSES, "given": _CLASSES, "vote": len(_ITEM)}
    coords = {dim: range(size) for dim, size in (sizes | {"bloc": 1, "selective": 1}).items()}
    if isinstance(votes, Scores):
        variables = score_model(votes, story, coords, explicit=True).basic_RVs
    else:
        variables = crowd_model(CrowdPosterior(votes, story), coords, explicit=True).basic_RVs
    draw = quick_function([], variables, random_seed=int(rng.integers(2**31)))
    return [{rv.name: values for rv, values in zip(variables, draw(), strict=True)} for _ in range(count)]


def fit_crowd(truth: Params, seed: int, design: str = "nominal") -> Fit:
    (votes, story), rng = DESIGNS[design](), np.random.default_rng(seed)
    if isinstance(votes, Scores):
        score, value = (story.centre + story.spread * truth[name] for name in ("votes", "value"))
        votes = replace(votes, score=score, gold=np.where(_KNOWN, value, np.nan))
    else:
        spoken = np.ones(len(_ITEM), bool)
        spoken[_TURN == 0] = truth.get("spoken", True)
        votes = replace(votes, label=truth["votes"], gold=np.where(_KNOWN, truth["true_class"], -1)).where(spoken)
    problem = CrowdProblem(votes, story, {})
    settings = Settings("nuts", DRAWS, chains=1, seed=seed, n_jobs=1, sampler_kwargs=SAMPLER)
    points, statistics, *_ = run_chains(problem.target(settings, rng), settings, rng)

    posterior = problem.posterior
    draws = [posterior.params(point) for point in points[0]]
    quantities = {"log-likelihood": [posterior.by_item(one).sum() for one in (truth, *draws)]}
    # One entry stands for each parameter. The diagonals of `mix_up` and `lure` are not used.
    quantities |= {
        name: [np.ravel(one[name])[-1 if len(effect.dims) < 2 else 1] for one in (truth, *draws)]
        for name, effect in story.effects.items()
    }
    if isinstance(posterior, ScorePosterior):
        judged = score_values(posterior, draws)[2], truth["vote_tails"] > 0
    else:
        wrong = 1 - item_proba(votes, story, draws)[votes.item, votes.label]
        judged = wrong.clip(0, 1), votes.label != truth["true_class"][votes.item]
    return Fit(
        {name: fractional_rank(values[0], np.array(values[1:]), rng) for name, values in quantities.items()},
        {"votes": judged},
        int(statistics["diverging"].sum()),
    )
