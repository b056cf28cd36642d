"""Fit one replicate by Markov chains, and place the truth among the draws."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inlier.inference.checks.sbc.simulation import Replicate
from inlier.inference.driver import run_chains
from inlier.inference.settings import Settings
from inlier.inference.zoo import averaging, results
from inlier.inference.zoo.bound_story import BoundStory
from inlier.inference.zoo.gibbs import sample_by_gibbs
from inlier.inference.zoo.posterior import Posterior
from inlier.models.aliases import Array, Params
from inlier.models.priors import Dirichlet, Prior, Wishart

DRAWS = 50
_SWEEPS_TO_A_DRAW = 3
# Chains start in the bulk, already whitened, so a short warm-up serves. It is most of a replicate's cost.
SAMPLER = {"tune": 40, "progressbar": False}


class Fit(NamedTuple):
    ranks: dict[str, float]
    """Of the truth among the draws, for each test quantity. Uniform on (0, 1) if the posterior is right."""
    judged: dict[str, tuple[Array, Array]]
    """For each site, the entries' outlier probabilities and whether they were outliers."""
    divergences: int


def fit_replicate(replicate: Replicate, seed: int, method: str = "nuts") -> Fit:
    problem, rng, divergences = replicate.problem, np.random.default_rng(seed), 0
    settings = Settings(method, DRAWS, chains=1, seed=seed, n_jobs=1, sampler_kwargs=SAMPLER)
    if method == "gibbs":
        sweeps = sample_by_gibbs(problem, replace(settings, draws=_SWEEPS_TO_A_DRAW * DRAWS), rng).kept
        posterior = {name: values[:, ::_SWEEPS_TO_A_DRAW] for name, values in sweeps.items()}
    else:
        points, statistics, *_ = run_chains(problem.target(settings, rng), settings, rng)
        posterior, divergences = Posterior(problem.story, ()).params(points), int(statistics["diverging"].sum())
    draws = averaging.each_draw(problem.story, posterior)
    quantities = _test_quantities(problem, [replicate.truth, *draws])
    tails = results.responsibilities(problem, {"posterior": posterior})
    return Fit(
        {name: fractional_rank(values[0], values[1:], rng) for name, values in quantities.items()},
        {site: (tails[site][coins.places], coins.tails) for site, coins in replicate.coins.items()},
        divergences,
    )


def fractional_rank(truth: float, chain: Array, rng: np.random.Generator) -> float:
    """Thinned to about its ESS, since correlated draws push ranks outwards. The jitter makes the rank continuous."""
    from arviz_stats.base import array_stats

    ess = np.nan_to_num(array_stats.ess(chain[None], method="bulk"), nan=1.0)
    kept = chain[:: int(np.ceil(len(chain) / ess))]
    return float(((kept < truth).sum() + rng.random()) / (len(kept) + 1))


def _test_quantities(problem: BoundStory, draws: list[Params]) -> dict[str, Array]:
    """Draws from the prior rank every parameter uniformly too. Only the log-likelihood shows that data were used."""
    quantities = {"log-likelihood": averaging.log_likelihood(problem.story, draws, problem.data).sum(1)}
    for name, prior in problem.story.priors.items():
        values = np.stack([draw[name] for draw in draws], axis=-1)
        for index in _free_entries(prior):
            quantities[f"{name}{list(index) or ''}"] = values[index]
    return quantities


def _free_entries(prior: Prior) -> list[tuple[int, ...]]:
    """Without the entries whose rank repeats or mirrors another's."""
    entries = list(np.ndindex(prior.shape))
    if isinstance(prior, Wishart):
        return [index for index in entries if index[-1] <= index[-2]]
    if isinstance(prior, Dirichlet) and prior.shape[-1] == 2:
        return [index for index in entries if index[-1] == 0]
    return entries
