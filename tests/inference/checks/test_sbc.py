"""Simulation-based calibration: sound models pass, planted faults fail, and the judges err as rarely as stated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import inlier
from inlier.inference.checks.sbc import fitting as sbc_fitting
from inlier.inference.checks.sbc.designs import DESIGNS
from inlier.inference.checks.sbc.ranks import judge_ranks
from inlier.inference.checks.sbc.reliability import judge_reliability
from inlier.inference.checks.sbc.running import LEAST_REPLICATES, check_sbc
from inlier.inference.checks.sbc.simulation import draw_replicates
from inlier.inference.zoo.posterior import Posterior
from inlier.models import priors
from inlier.models.data import Data
from inlier.models.processes.coin import Coin
from inlier.models.pymc_forms import parameters
from inlier.plots.sbc import plot_sbc

pytestmark = pytest.mark.slow


def run(kind=inlier.LogisticRegression, replicates=LEAST_REPLICATES, n_jobs=1):
    return check_sbc(kind, replicates=replicates, seed=0, n_jobs=n_jobs)


def failures(outcome):
    return set(outcome.table.loc[~outcome.table["passed"], "check"])


def replicates_of(name, count):
    design = DESIGNS[name]
    explicit = getattr(inlier, name)(strict=True, **design.options).build(*design.template(), explicit=True)
    return draw_replicates(explicit, count, np.random.default_rng(0))


def test_a_sound_model_passes_alike_for_any_number_of_jobs():
    alone, shared = run(), run(n_jobs=2)
    assert not failures(alone)
    assert {"ranks of log-likelihood", "outlier probabilities of labels"} < set(alone.table["check"])
    pd.testing.assert_frame_equal(alone.table, shared.table)
    pd.testing.assert_frame_equal(alone.curves, shared.curves)


def test_every_other_family_is_calibrated_when_they_are_pooled():
    """A few replicates of each: the log-likelihood's rank is uniform whatever the family."""
    others = [replicate for name in list(DESIGNS)[1:] for replicate in replicates_of(name, 4)]
    fits = [sbc_fitting.fit_replicate(replicate, seed) for seed, replicate in enumerate(others)]
    assert not failures(judge_ranks(pd.DataFrame([fit.ranks for fit in fits])[["log-likelihood"]], 0.01))
    judged = [tuple(map(np.concatenate, zip(*fit.judged.values(), strict=True))) for fit in fits]
    assert not failures(judge_reliability("every site", judged, 0.01))


def test_every_estimator_with_a_coin_has_a_design():
    public = [getattr(inlier, name) for name in inlier.__all__]
    assert set(DESIGNS) == {
        kind.__name__ for kind in public if hasattr(kind, "_supported") and kind._supported.coin_sites
    }


def test_one_function_is_built_for_all_replicates(builds):
    assert not failures(run(inlier.Gaussian))
    assert len(builds) == 1


def test_a_missing_jacobian_is_caught(monkeypatch, general_pass):
    sound = Posterior.__call__
    monkeypatch.setattr(Posterior, "__call__", lambda self, point, jacobian=True: sound(self, point, False))
    assert "ranks of label_rate" in failures(run(replicates=60))


def test_a_prior_that_differs_from_the_simulators_is_caught(monkeypatch):
    declare = parameters._declare

    def with_higher_rate(name, prior):
        return declare(name, priors.Beta((), (), 4.0, 6.0) if name == "label_rate" else prior)

    monkeypatch.setattr(parameters, "_declare", with_higher_rate)
    assert "ranks of label_rate" in failures(run())


def test_e_swapped_with_its_complement_is_caught_and_shown(monkeypatch, general_pass):
    value, statistics = Coin.value, Coin.statistics

    def swapped_in_numpy(self, params):
        rate = value(self, params)
        return 1 - rate if isinstance(rate, np.ndarray | np.floating) else rate

    monkeypatch.setattr(Coin, "value", swapped_in_numpy)
    monkeypatch.setattr(Coin, "statistics", lambda *args: {k: pair[::-1] for k, pair in statistics(*args).items()})
    outcome = run()
    assert "outlier probabilities of labels" in failures(outcome)
    assert "labels: failed" in plot_sbc(outcome.curves, outcome.table).axes[1].get_legend_handles_labels()[1]


def test_a_sampler_that_ignores_the_data_is_caught_by_the_log_likelihood(monkeypatch):
    from_prior = [replicate.truth for replicate in replicates_of("Gaussian", 500)]

    posterior = Posterior(replicates_of("Gaussian", 1)[0].problem.story, ())

    def draw_from_prior(target, settings, rng):
        points = [posterior.point(from_prior[place]) for place in rng.choice(len(from_prior), settings.draws)]
        return np.array([points]), {"diverging": np.zeros(1)}, ""

    monkeypatch.setattr(sbc_fitting, "run_chains", draw_from_prior)
    assert "ranks of log-likelihood" in failures(run(inlier.Gaussian))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["LogisticRegression", "QDA", "NaiveBayes"])
def test_a_class_without_rows_can_be_fitted(name):
    [replicate] = replicates_of(name, 1)
    problem = replace(replicate.problem, data=Data(replicate.problem.x, np.zeros_like(replicate.problem.y)))
    ranks = sbc_fitting.fit_replicate(replicate._replace(problem=problem), 0).ranks
    assert all(0 < rank < 1 for rank in ranks.values())


@pytest.mark.parametrize("replicates", [LEAST_REPLICATES, 200])
def test_uniform_ranks_fail_no_more_often_than_stated(replicates):
    rng, trials, stated = np.random.default_rng(0), 300, 0.05
    alarms = sum(bool(failures(judge_ranks(pd.DataFrame(rng.random((replicates, 3))), stated))) for _ in range(trials))
    assert 0 < alarms <= stats.binom.isf(0.001, trials, stated)


def test_reliability_allows_for_coins_that_fall_together():
    def judged(rng, bias):
        # Each table has its own rate, which the probabilities know only on average.
        return [(np.full(50, 0.4 + bias), rng.random(50) < rate) for rate in rng.beta(2, 3, 100)]

    rng, trials, stated = np.random.default_rng(0), 200, 0.05
    alarms = sum(bool(failures(judge_reliability("rows", judged(rng, 0), stated))) for _ in range(trials))
    assert alarms <= stats.binom.isf(0.001, trials, stated)
    assert failures(judge_reliability("rows", judged(rng, 0.15), stated))


def test_what_cannot_be_calibrated_is_refused():
    with pytest.raises(ValueError, match="MeanShift has none"):
        run(inlier.MeanShift)
    with pytest.raises(ValueError, match="20 or more"):
        run(replicates=5)
