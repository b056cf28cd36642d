"""Replicates for the crowd: votes drawn from its explicit model, and fitted in the summed-out form."""

from dataclasses import replace

import numpy as np

from inlier.inference.checks.sbc.fitting import DRAWS, SAMPLER, Fit, fractional_rank
from inlier.inference.crowd.answers import UNCALIBRATED, item_proba
from inlier.inference.crowd.problem import CrowdProblem
from inlier.inference.driver import run_chains
from inlier.inference.settings import Settings
from inlier.models.aliases import Params
from inlier.models.crowd.story import DIMS, CrowdPosterior, CrowdPriors, Raters
from inlier.models.crowd.votes import Votes

_ITEMS, _RATERS, _CLASSES, _VOTES_AN_ITEM = 24, 8, 3, 5


def _template() -> CrowdPosterior:
    """Some answers are known, as they are to most who run a crowd."""
    item, turn = np.divmod(np.arange(_ITEMS * _VOTES_AN_ITEM), _VOTES_AN_ITEM)
    no_prior = np.full((_ITEMS, _CLASSES), np.nan)
    votes = Votes(item, (item + turn) % _RATERS, item % _CLASSES, _RATERS, np.full(_ITEMS, -1), no_prior)
    return CrowdPosterior(votes, CrowdPriors.default(votes))


def draw_crowds(count: int, rng: np.random.Generator) -> list[Params]:
    from inlier.models.crowd.pymc_form import crowd_model
    from inlier.models.distributions.graph import quick_function

    template = _template()
    sizes = {"item": _ITEMS, "rater": _RATERS, "class": _CLASSES, "given": _CLASSES, "vote": len(template.votes.item)}
    coords = {dim: range(size) for dim, size in sizes.items()}
    variables = crowd_model(template.votes, template.priors, coords, explicit=True).basic_RVs
    draw = quick_function([], variables, random_seed=int(rng.integers(2**31)))
    return [{rv.name: values for rv, values in zip(variables, draw(), strict=True)} for _ in range(count)]


def fit_crowd(truth: Params, seed: int) -> Fit:
    template, rng = _template(), np.random.default_rng(seed)
    gold = np.where(np.arange(_ITEMS) < _ITEMS // 3, truth["true_class"], -1)
    posterior = replace(template, votes=replace(template.votes, label=truth["votes"], gold=gold))
    settings = Settings("nuts", DRAWS, chains=1, seed=seed, n_jobs=1, sampler_kwargs=SAMPLER)
    points, statistics, *_ = run_chains(CrowdProblem(posterior, {}).target(settings, rng), settings, rng)

    draws, votes = [posterior.params(point) for point in points[0]], posterior.votes
    quantities = {"log-likelihood": [posterior.e_step(one, Raters.of(one))[0].sum() for one in (truth, *draws)]}
    # Raters and classes are alike, so one entry stands for each parameter. The diagonal of `mix_up` is not used.
    quantities |= {
        name: [np.ravel(one[name])[-1 if len(dims) < 2 else 1] for one in (truth, *draws)]
        for name, dims in DIMS.items()
    }
    wrong = 1 - item_proba(votes, draws, posterior.priors.misleading, UNCALIBRATED)[votes.item, votes.label]
    return Fit(
        {name: fractional_rank(values[0], np.array(values[1:]), rng) for name, values in quantities.items()},
        {"votes": (wrong.clip(0, 1), votes.label != truth["true_class"][votes.item])},
        int(statistics["diverging"].sum()),
    )
