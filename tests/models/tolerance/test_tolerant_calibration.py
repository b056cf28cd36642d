"""Calibration by simulation for a grouped coin and for rates by source.

Parameters and data are drawn in NumPy, from the story in the manual. The posterior is a second set of prior draws,
weighted by the tolerant model's likelihood, so that hundreds of data sets take seconds.
"""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import inlier
from inlier.inference.pymc.flat_model import FlatModel

pytestmark = pytest.mark.slow

ROWS, PARTICLES, REPLICATES = 12, 1200, 300
LAB = np.arange(ROWS) // 4


def from_prior(argument, n, rng):
    """The free variables on their unconstrained scales, and each lab's rate."""
    typical = special.logit(rng.beta(1.5, 8.5, (n, 1)))
    free = {"mu": rng.normal(size=(n, 1)), "y_rate": typical, "y_rate_typical": typical}
    spread, z = abs(rng.normal(0, 2, (n, 1))), rng.normal(size=(n, 3))
    log_odds = typical + spread * z * (argument == "rate_by")
    return free | {"y_rate_spread": np.log(spread), "y_rate_z": z}, special.expit(log_odds)


def least_p_value(argument, told, seed=0):
    """Of the ranks of the mean and the first lab's rate, and of the coins against their probabilities."""
    rng = np.random.default_rng(seed)
    with pm.Model() as plain:
        pm.Normal("y", pm.Normal("mu"), 1, observed=pm.Data("values", np.zeros(ROWS)))
    model = inlier.tolerant(plain, outlier=pm.Normal.dist(0, 4), strict=True, **{argument: told})
    flat = FlatModel(model)
    sides = flat.observations[0].sides(model.replace_rvs_by_values)
    judge = flat.batch_function([model.logp(model["y"]), sides.outlier_proba])
    particles, rates = from_prior(argument, PARTICLES, rng)
    points = np.hstack([particles[rv.name] for rv in model.free_RVs])

    ranks, surprises = [], []
    for _ in range(REPLICATES):
        truth, [rate] = from_prior(argument, 1, rng)
        tails = (rng.random(3) < rate)[LAB] if argument == "groups" else rng.random(ROWS) < rate[LAB]
        pm.set_data(
            {"values": np.where(tails, rng.normal(0, 4, ROWS), rng.normal(truth["mu"][0], 1, ROWS))}, model=model
        )
        log_likelihood, proba = judge(points)
        weights = special.softmax(log_likelihood)
        ranks.append(weights @ np.column_stack([particles["mu"] < truth["mu"], rates[:, 0] < rate[0]]))
        proba = (weights @ proba)[told if argument == "groups" else slice(None)]
        surprises.append([(tails - proba).sum(), (tails - proba) @ (proba > 0.5)])
    uniform = [stats.kstest(one, "uniform").pvalue for one in np.transpose(ranks)]
    return min(*uniform, *stats.ttest_1samp(surprises, 0).pvalue)


@pytest.mark.parametrize("argument", ["groups", "rate_by"])
def test_the_posterior_and_the_probabilities_are_calibrated(argument):
    assert least_p_value(argument, LAB) > 1e-3


def test_the_wrong_groups_are_noticed():
    assert least_p_value("groups", np.arange(ROWS) % 3) < 1e-6
