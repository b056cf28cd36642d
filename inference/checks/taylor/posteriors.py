"""Posteriors: near e = 1 the coin flip's is a mixture of the prior and the one-inlier posterior, and NUTS finds it.

Quadrature is by the midpoint rule over the prior's quantiles, where the prior is uniform.
"""

import arviz as az
import numpy as np
from scipy.special import softmax

from inlier.inference.checks.taylor.findings import Findings, log_log_slope
from inlier.inference.checks.taylor.subject import Subject
from inlier.models.aliases import Array, Params
from inlier.models.objectives import log_sum

_ROWS = 30
_HEADS = np.append(0.5, np.logspace(-1, -8, 8))
_ASYMPTOTIC = (_HEADS < 2e-4) & (_HEADS > 5e-7)
# The mixture holds on any grid. Only the comparison with NUTS needs one that resolves the posterior.
_COARSE, _FINE = 8, 40
_QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_CHAINS, _DRAWS = 2, 2_000
_STANDARD_ERRORS = 4.5


class _SmallWorld:
    def __init__(self, subject: Subject, rng: np.random.Generator) -> None:
        self.scenario, self.options, priors = subject.scenario.small()
        self.subject, self.priors = subject.within(self.scenario), list(priors.values())
        # The truth lies in the prior's tails, so that the little evidence there is has something to say.
        truth = self.scenario.at(self.priors[0].ppf(0.95), self.priors[1].ppf(0.1))
        self.sample = self.scenario.simulate(truth, _ROWS, 0.05, rng)
        self._likelihood = self.subject.likelihood(self.sample, **self.options)

    def grid(self, side: int) -> list[Params]:
        first, second = (prior.ppf((np.arange(side) + 0.5) / side) for prior in self.priors)
        return [self.scenario.at(one, other) for one in first for other in second]

    def sums(self, grid: list[Params]) -> Array:
        """Σ p/q at each point: the one-inlier likelihood. Its mean is Σ E_prior[p/q]."""
        tables = ((self.scenario.log_p(at, self.sample).ravel(), self.scenario.log_q(at, self.sample)) for at in grid)
        return np.exp([log_sum(*table) for table in tables])

    def posterior(self, grid: list[Params], rate: float) -> Array:
        return softmax([self._likelihood(params, rate).sum() for params in grid])


def check_mixture(subject: Subject, seeds: int, rng: np.random.Generator) -> Findings:
    findings = Findings()
    slopes: dict[str, list[float]] = {"the mixture": [], "the prior alone": []}
    for seed in range(seeds):
        world = _SmallWorld(subject, rng)
        grid = world.grid(_COARSE)
        sums, prior = world.sums(grid), 1 / len(grid)
        odds = (_HEADS / (1 - _HEADS) * sums.mean())[:, None]
        posteriors = np.array([world.posterior(grid, 1 - heads) for heads in _HEADS])
        mixture = (prior + odds * sums / sums.sum()) / (1 + odds)
        for name, approximation in zip(slopes, (mixture, prior), strict=True):
            distances = np.abs(posteriors - approximation).sum(1) / 2
            slopes[name].append(log_log_slope(_HEADS[_ASYMPTOTIC], distances[_ASYMPTOTIC]))
            findings.curve("posterior", name, _HEADS, distances, seed)
    findings.slope("posterior: slope of the distance from the mixture", slopes["the mixture"], 2, 0.05)
    findings.slope("posterior: slope of the distance from the prior", slopes["the prior alone"], 1, 0.05, "the control")
    return findings


def check_nuts(subject: Subject, rng: np.random.Generator) -> Findings:
    findings, world = Findings(), _SmallWorld(subject, rng)
    total = world.sums(world.grid(_FINE // 2)).mean()
    rate = total / (1 + total)
    masses = world.posterior(world.grid(_FINE), rate).reshape(_FINE, _FINE)
    below = np.array([masses.sum(axis).cumsum()[np.rint(_QUANTILES * _FINE).astype(int) - 1] for axis in (1, 0)])

    model = world.subject.model(world.sample, rate=rate, **world.options)
    extras = {"log_likelihood": False, "predictive": False, "progressbar": False}
    idata = subject.fit(model, "nuts", draws=_DRAWS, chains=_CHAINS, random_seed=int(rng.integers(2**31)), **extras)
    draws = world.scenario.two_of({name: values.values for name, values in idata["posterior"].data_vars.items()})
    by_nuts = np.array([prior.cdf(values) for prior, values in zip(world.priors, draws, strict=True)])

    worst = {}
    for name, quantiles in ("NUTS", by_nuts), ("prior draws", rng.random(by_nuts.shape)):
        events = (quantiles[:, None] < _QUANTILES[:, None, None]).reshape(below.size, _CHAINS, _DRAWS).astype(float)
        errors = np.sqrt(below * (1 - below)).ravel() / np.sqrt([az.ess(event, method="mean") for event in events])
        scores = (events.mean((1, 2)) - below.ravel()) / errors
        findings.curve("NUTS against quadrature", name, below.ravel(), scores)
        worst[name] = np.abs(scores).max()
    note = f"in standard errors, at e = {rate:.4f}, where the odds are 1"
    findings.at_most("posterior: NUTS against quadrature", worst["NUTS"], _STANDARD_ERRORS, note)
    control, wanted = worst["prior draws"], f"> {_STANDARD_ERRORS:g}"
    findings.claim(
        "posterior: prior draws against quadrature", control, wanted, control > _STANDARD_ERRORS, "the control"
    )
    return findings
