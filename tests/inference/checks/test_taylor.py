"""The Taylor check passes on the zoo, and fails on each fault that is planted in it."""

import numpy as np
import pandas as pd
import pytest
from pytensor.tensor import zeros_like

import inlier
from inlier.inference.checks.taylor.exactness import check_exactness
from inlier.inference.checks.taylor.forward import check_forward
from inlier.inference.checks.taylor.maximiser import check_maximiser, check_ranking
from inlier.inference.checks.taylor.posteriors import check_mixture, check_nuts
from inlier.inference.checks.taylor.running import SCENARIOS
from inlier.inference.checks.taylor.subject import Subject
from inlier.inference.checks.taylor.value import check_value
from inlier.inference.optimize.maximise import Mode
from inlier.inference.pymc import problem as pymc_problem
from inlier.inference.zoo.posterior import Posterior
from inlier.models.distributions import marginals

pytestmark = pytest.mark.slow

ONE_FOR_EACH_SITE = ["LogisticRegression", "Gaussian", "NaiveBayes"]


def run(part, name, **arguments):
    subject = Subject(getattr(inlier, name), inlier.fit, SCENARIOS[name])
    return pd.DataFrame(part(subject, rng=np.random.default_rng(0), **arguments).claims).set_index("check")["passed"]


@pytest.mark.parametrize("name", ONE_FOR_EACH_SITE)
def test_all_five_points_hold_at_each_site(name):
    check = inlier.check_taylor(getattr(inlier, name), seeds=1, random_state=0)
    assert check.passed, check
    points = set(check.table["check"].str.extract(r"(\w+)")[0].replace("ranking", "maximiser"))
    assert points == {"value", "maximiser", "exactness", "forward", "posterior"}
    assert len(check.plot().axes) == 7


@pytest.mark.parametrize("name", ["LinearRegression", "BernoulliNB", "MultinomialNB", "QDA"])
def test_the_value_converges_in_the_other_families(name):
    assert run(check_value, name, seeds=1, sizes=(10,)).all()


@pytest.mark.parametrize("name", ["LinearRegression", "MeanShift", "BernoulliNB", "MultinomialNB"])
def test_the_other_one_inlier_models_are_the_sum(name):
    assert run(check_exactness, name, seeds=1).all()


def test_claims_that_do_not_apply_are_named_with_the_reason():
    check = inlier.check_taylor(inlier.LDA, seeds=1, random_state=0)
    assert check.passed and "Left out" in check.verdict and "q depends on the parameters" in check.verdict


def plant_in_the_coin(monkeypatch, fault):
    sound = marginals._coin_sides
    monkeypatch.setattr(marginals, "_coin_sides", lambda *sides: sound(*fault(*sides)))


def test_a_dropped_background_density_is_caught(monkeypatch):
    plant_in_the_coin(monkeypatch, lambda log_p, log_q, rate: (log_p, zeros_like(log_q), rate))
    assert not run(check_value, "LogisticRegression", seeds=1, sizes=(10,)).any()
    assert not run(check_mixture, "LogisticRegression", seeds=1)["posterior: slope of the distance from the mixture"]
    assert not run(check_forward, "NaiveBayes", process="coin-flip").any()


def test_a_swap_of_heads_and_tails_is_caught(monkeypatch):
    plant_in_the_coin(monkeypatch, lambda log_p, log_q, rate: (log_p, log_q, 1 - rate))
    assert not run(check_value, "Gaussian", seeds=1, sizes=(10,)).any()
    assert not run(check_ranking, "NaiveBayes", seeds=1)["ranking: rows ranked unlike the sum at 1−e = 1e-8"]
    assert not run(check_forward, "NaiveBayes", process="coin-flip").any()


def test_a_background_dropped_from_the_one_inlier_model_is_caught(monkeypatch):
    sound = marginals._inlier_odds
    monkeypatch.setattr(marginals, "_inlier_odds", lambda log_p, log_q: sound(log_p, zeros_like(log_q)))
    assert not run(check_exactness, "LogisticRegression", seeds=1).any()


def test_a_missing_jacobian_in_the_sampler_is_caught(monkeypatch, general_pass):
    sound = Posterior.__call__
    monkeypatch.setattr(Posterior, "__call__", lambda self, point, jacobian=True: sound(self, point, False))
    assert not run(check_nuts, "Gaussian")["posterior: NUTS against quadrature"]


def test_an_optimiser_that_stops_where_it_started_is_caught(monkeypatch):
    monkeypatch.setattr(pymc_problem, "modes_of", lambda flat, _, starts, **__: [Mode(starts.points[0], 0.0, True)])
    passed = run(check_maximiser, "Gaussian", seeds=1)
    assert not passed.filter(like="inlier.fit").any() and passed.filter(like="estimator").all()
