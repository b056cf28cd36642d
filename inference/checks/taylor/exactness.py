"""Exactness: the one-inlier model is the sum with no limit taken, and its class posterior is eq. 18."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from inlier.inference.checks.taylor.cell_scenarios import CellScenario
from inlier.inference.checks.taylor.findings import Findings, rounding_error
from inlier.inference.checks.taylor.subject import ONE_INLIER, Subject, point_estimate
from inlier.models.aliases import Array, Params
from inlier.models.objectives import log_sum

_ROWS = 50
_VALUES_A_SEED = 20
_ROUNDING_ERRORS = 4
_PROBABILITY_ROUNDING = 1e-12


def check_exactness(subject: Subject, seeds: int, rng: np.random.Generator) -> Findings:
    findings, scenario, gaps = Findings(), subject.scenario, []
    for seed in range(seeds):
        sample = scenario.simulate(scenario.truth(rng), _ROWS, 0.3, rng)
        likelihood = subject.likelihood(sample, **ONE_INLIER)
        sums, fulls = [], []
        for params in (scenario.truth(rng) for _ in range(_VALUES_A_SEED)):
            log_p, log_q = scenario.log_p(params, sample), scenario.log_q(params, sample)
            entries = log_p.shape[-1]
            full = likelihood(params)
            constant = (entries - 1) * log_q - np.log(entries)  # Eq. 7.
            stripped = full - scenario.log_trusted(params, sample) - constant
            gaps.append(np.abs((stripped - log_sum(log_p)) / rounding_error(full, entries)).max())
            sums.append(np.ravel(log_sum(log_p))[0])
            fulls.append(stripped[0])
        findings.curve("exactness", "parameter values", sums, fulls, seed)
    findings.at_most("exactness: one-inlier logp against the sum", gaps, _ROUNDING_ERRORS, "in rounding errors")
    return findings


def check_posterior_average(subject: Subject, seeds: int, rng: np.random.Generator) -> Findings:
    assert isinstance(subject.scenario, CellScenario)
    findings, scenario = Findings(), replace(subject.scenario, columns=4)
    subject, options = subject.within(scenario), ONE_INLIER | {"background": "marginal"}
    by_pymc, by_estimator = [], []
    for _ in range(seeds):
        params = scenario.truth(rng)
        sample = scenario.simulate(params, _ROWS, 0.3, rng)
        posterior = softmax(subject.likelihood(sample, **options).by_class(params), axis=0)
        by_pymc.append(np.abs(posterior - _average_of_posteriors(scenario, params, sample.x)).max())
        fitted = subject.fitted(sample, training="counts", **options)
        average = _average_of_posteriors(scenario, point_estimate(fitted.idata_), sample.x)
        by_estimator.append(np.abs(fitted.predict_proba(scenario.table(sample.x)).T - average).max())
    findings.at_most("exactness: class posterior by logp against eq. 18", by_pymc, _PROBABILITY_ROUNDING)
    findings.at_most("exactness: predict_proba against eq. 18", by_estimator, _PROBABILITY_ROUNDING)
    return findings


def _average_of_posteriors(scenario: CellScenario, params: Params, x: Array) -> Array:
    """Eq. 18, as (class, row)."""
    joint = scenario.log_p_by_class(params, x) + np.log(params["class_weights"])[:, None, None]
    return softmax(joint, axis=0).mean(-1)
