"""The quick ways through a fit give what the plain ways do."""

import numpy as np
import pytest
from scipy import optimize, stats
from zoo import line, line_with_a_factor_and_gaps

import inlier
from inlier.inference.judge.doubt import IMPUTATIONS
from inlier.inference.zoo.judged_line import responses_of, with_same_moments
from inlier.inference.zoo.modes import plain_start, posterior_of
from inlier.models.data import Data
from inlier.models.families.heavy_tails import Tails
from inlier.models.priors.hyperparameters import Hyperparameters
from inlier.models.processes.coin import Coin


def judged_line(table):
    rng = np.random.default_rng(0)
    problem = inlier.LinearRegression().fit(*table(60, rng), rng.gamma(2, 0.5, 60))._problem
    posterior = posterior_of(problem.story, problem.data)
    return problem, posterior.point(plain_start(problem.story, problem.data)) + rng.normal(0, 0.2, posterior.size)


def test_a_few_rows_with_the_same_moments_give_a_line_the_same_posterior():
    problem, point = judged_line(line)
    few = with_same_moments(problem.data)
    assert len(few) == 6
    np.testing.assert_allclose(*(np.hstack(posterior_of(problem.story, data)(point)) for data in (few, problem.data)))


@pytest.mark.parametrize("table", [line, line_with_a_factor_and_gaps])
def test_the_doubt_has_the_gradient_of_each_imputed_table(table):
    problem, point = judged_line(table)
    imputations = problem.judge.imputations(responses_of(problem.given), IMPUTATIONS, np.random.default_rng(1))
    weights = problem.given.weights / np.sqrt(problem.given.weights.clip(1))  # The mean of w rows varies by 1/√w.
    tables = (Data(problem.x, y, present * weights) for present, y in imputations)
    expected = [posterior_of(problem.story, data)(point)[1] for data in tables]
    np.testing.assert_allclose(list(problem._gradients(point, np.random.default_rng(1))), expected, atol=1e-9)


def test_a_long_table_is_judged_as_its_rows_are():
    problem, _ = judged_line(line)
    rows, copies = responses_of(problem.given), np.arange(9_000) % 60
    for of_long, of_short in zip(problem.judge(rows.take(copies))[:-1], problem.judgement, strict=False):
        np.testing.assert_allclose(of_long, of_short[copies], atol=1e-12)


@pytest.mark.parametrize(("rate", "log_q"), [(0.1, -3.0), (0.1, -900.0), (0.0, -3.0), (1.0, -3.0)])
def test_the_coin_is_summed_out_alike_near_and_far_from_its_background(rate, log_q):
    log_p = np.array([[-2000, -50, -1, 5.0]])
    with np.errstate(divide="ignore"):
        heads, mixed = log_p + np.log1p(-rate), Coin("rows", rate).mix({}, log_p, log_q)
        expected = np.logaddexp(heads, log_q + np.log(rate))
    np.testing.assert_allclose(mixed, [expected, np.exp(heads - expected)], rtol=1e-12)


@pytest.mark.parametrize("dof", [4, 12, 1e6])
def test_six_steps_find_the_degrees_of_freedom(dof):
    values = np.random.default_rng(0).standard_t(dof, 50_000) * np.sqrt(1 - 2 / dof)
    tails, params = Tails("dof", Hyperparameters("weak", tolerant=True), 3.0), {"excess_dof": np.array(10.0)}
    for _ in range(6):
        evidence = tails.evidence(params, tails.weigh(params, values**2).statistics(np.ones(1)))
        params = {name: prior.mode(params[name], evidence[name]) for name, prior in tails.priors.items()}

    def loss(excess):
        of_values = stats.t.logpdf(values, 3 + excess, scale=np.sqrt(1 - 2 / (3 + excess))).sum()
        return -of_values - stats.gamma.logpdf(excess, 2, scale=10)

    assert params["excess_dof"] == pytest.approx(optimize.minimize_scalar(loss, bounds=(0.1, 500)).x, rel=0.01)
