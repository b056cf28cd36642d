"""The optimiser, Laplace, NUTS and the diagnostics, on objectives whose answers are known."""

import io
import json
import subprocess
import sys
from pathlib import Path
from typing import get_args

import arviz as az
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn.exceptions import ConvergenceWarning

from inlier.inference.optimize.curvature import hessian
from inlier.inference.optimize.maximise import RUNS_AWAY, find_maxima, maximise
from inlier.inference.sampling.diagnostics import _moving_entries, diagnose
from inlier.inference.sampling.laplace import MAX_SIZE, laplace
from inlier.inference.sampling.nuts import nuts
from inlier.inference.verdict import Code, Remark, Verdict

CORRELATION = np.array([[1, 0.9, 0.5], [0.9, 1, 0.6], [0.5, 0.6, 1]])
DATA = np.array([4.2, 4.9, 5.1, 5.6, 6.3, 5.0, 11.0])


def normal(mean, covariance):
    precision = np.linalg.inv(covariance)
    return lambda x: (-(x - mean) @ precision @ (x - mean) / 2, precision @ (mean - x))


def student(centre, widths):
    def objective(x):
        z = (x - centre) / widths
        pull = np.linalg.solve(CORRELATION, z)
        return -100 - 3 * np.log1p(z @ pull), -6 * pull / (1 + z @ pull) / widths

    return objective


def logistic(X, y):
    def objective(w):
        margins = (2 * y - 1) * (X @ w)
        return special.log_expit(margins).sum(), ((2 * y - 1) * special.expit(-margins)) @ X

    return objective


def two_bumps(x):
    logps = stats.norm([-6, 6], 0.5).logpdf(x[0]) + np.log([0.4, 0.6])
    return special.logsumexp(logps), np.array([special.softmax(logps) @ ([-6, 6] - x[0]) / 0.25])


def as_tree(points, **statistics):
    posterior = xr.Dataset(
        {"theta": (("chain", "draw", "name"), points)}, coords={"name": list("abc")[: points.shape[2]]}
    )
    statistics = xr.Dataset({name: (("chain", "draw"), values) for name, values in statistics.items()})
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": statistics})


@pytest.mark.parametrize("start", [3.0, 0.0, -4.0])
def test_climb_follows_a_signal_of_one_part_in_a_hundred_million(start):
    heads, q = 1e-8, 0.01

    def objective(mu):
        p = heads * stats.norm.pdf(DATA - mu)
        mixture = p + (1 - heads) * q
        return np.log(mixture).sum(), np.array([(p / mixture) @ (DATA - mu)])

    expected = optimize.brentq(lambda mu: objective(mu)[1][0], 4, 6, xtol=1e-14)
    mode = maximise(objective, np.array([start]))
    assert mode.converged
    assert mode.point[0] == pytest.approx(expected, abs=1e-8)


@settings(deadline=None, derandomize=True, database=None, max_examples=40)
@given(st.lists(st.integers(-6, 6), min_size=3, max_size=3), st.integers(-12, 12))
def test_climb_and_hessian_are_indifferent_to_units(exponents, objective_exponent):
    widths, unit = 10.0 ** np.array(exponents), 10.0**objective_exponent
    centre = widths * [3, 0, -5]

    def objective(x):
        value, gradient = student(centre, widths)(x)
        return unit * value, unit * gradient

    mode = maximise(objective, widths * [-4, 2, 1])
    assert mode.converged
    np.testing.assert_allclose(mode.point / widths, centre / widths, atol=1e-6)
    unitless = hessian(objective, centre) * np.outer(widths, widths) / unit
    np.testing.assert_allclose(unitless, -6 * np.linalg.inv(CORRELATION), rtol=5e-3)


def test_climb_rescales_more_coordinates_than_newton_can_take():
    widths = np.logspace(-3, 3, 1000)

    def objective(x):
        z = x / widths - 2
        return -np.logaddexp(z, -z).sum() - z @ z / 2, -(np.tanh(z) + z) / widths

    mode = maximise(objective, np.zeros(1000))
    assert mode.converged
    np.testing.assert_allclose(mode.point / widths, 2, rtol=1e-6)


@pytest.mark.parametrize("start", [1e-9, 0.5, 400.0])
def test_climb_backs_away_from_impossible_regions(start):
    mode = maximise(lambda x: (2 * np.log(x[0]) - 1000 * x[0], 2 / x - 1000), np.array([start]))
    assert mode.converged
    assert mode.point[0] == pytest.approx(0.002, rel=1e-6)


def test_a_steep_start_does_not_end_the_climb_early():
    mode = maximise(lambda x: (3 * x[0] - np.exp(x[0]), 3 - np.exp(x)), np.array([100.0]))
    assert mode.converged
    assert mode.point[0] == pytest.approx(np.log(3), abs=1e-8)


def test_climb_adds_few_gradients_to_plain_lbfgs():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 10))
    y = rng.random(len(X)) < special.expit(X @ rng.normal(size=10))
    objective, calls = logistic(X, y), []
    mode = maximise(lambda w: calls.append(w) or objective(w), np.zeros(10))
    plain = optimize.minimize(
        lambda w: tuple(-part for part in objective(w)), np.zeros(10), jac=True, method="L-BFGS-B", tol=1e-14
    )
    reference = optimize.root(lambda w: objective(w)[1], plain.x, tol=1e-13).x

    assert mode.converged
    np.testing.assert_allclose(mode.point, reference, atol=1e-8)
    assert len(calls) <= plain.nfev + 8


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("case", ["separable", "partly separable", "sum"])
def test_a_run_away_is_reported(case, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 3))
    y = X @ [1, -2, 0.5] > 0
    if case == "partly separable":  # A rare feature that only one class has, in a rotated basis.
        y = rng.random(60) < 0.5
        X[:, 0] = y & (rng.random(60) < 0.3)
        X = X @ stats.ortho_group.rvs(3, random_state=seed)

    def total(w):
        p = special.expit((2 * y - 1) * (X @ w))
        return np.log(p.sum()), ((2 * y - 1) * p * (1 - p)) @ X / p.sum()

    mode = maximise(total if case == "sum" else logistic(X, y), rng.normal(size=3) / 3)
    assert (mode.converged, mode.remark) == (False, RUNS_AWAY)


def test_a_level_ridge_is_one_maximum():
    def ridge(x):
        return -7 - (x.sum() - 3) ** 2, np.full(2, -2 * (x.sum() - 3))

    [mode] = find_maxima(ridge, [np.zeros(2), np.array([9.0, -1.0])])
    assert mode.converged
    assert mode.point.sum() == pytest.approx(3)


def test_climb_leaves_a_saddle():
    def objective(x):
        return -((x[0] ** 2 - 1) ** 2) - 9 * x[1] ** 2, np.array([-4 * x[0] * (x[0] ** 2 - 1), -18 * x[1]])

    np.testing.assert_allclose(np.abs(maximise(objective, np.zeros(2)).point), [1, 0], atol=1e-8)


def test_failed_climbs_say_why():
    def rosenbrock(x):
        return -optimize.rosen(x), -optimize.rosen_der(x)

    for mode, reason in [
        (maximise(lambda x: (np.nan, x), np.zeros(2)), "not finite"),
        (maximise(lambda x: (-3.0, 0 * x), np.ones(2)), "flat"),
        (maximise(rosenbrock, np.full(4, -2.0), max_iter=3), "after 3 iterations"),
    ]:
        assert not mode.converged
        assert reason in mode.remark.text


def test_find_peaks_returns_each_once_highest_first():
    modes = find_maxima(two_bumps, np.array([[-7.0], [5.0], [-5.5], [8.0], [np.nan]]))
    np.testing.assert_allclose([mode.point[0] for mode in modes], [6, -6])


@pytest.mark.slow
def test_engines_import_no_heavy_library_until_they_need_it():
    script = (
        "import sys; from inlier.inference import driver;"
        "sys.exit(', '.join({'pymc', 'pytensor', 'nutpie', 'arviz', 'arviz_stats'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_laplace_is_exact_for_a_normal():
    widths = np.array([1e-3, 1, 1e3])
    objective = normal(widths, CORRELATION * np.outer(widths, widths))
    points = laplace(
        objective, maximise(objective, np.zeros(3)).point, draws=5000, chains=2, rng=np.random.default_rng(0)
    )
    assert points.shape == (2, 5000, 3)
    unitless = points.reshape(-1, 3) / widths
    np.testing.assert_allclose(unitless.mean(axis=0), 1, atol=4 / np.sqrt(10_000))
    np.testing.assert_allclose(np.cov(unitless.T), CORRELATION, atol=4 * np.sqrt(2 / 10_000))


def test_laplace_refuses_without_a_peak_or_with_too_many_parameters():
    options = {"draws": 1, "chains": 1, "rng": np.random.default_rng(0)}
    with pytest.raises(ValueError, match="does not curve downward"):
        laplace(lambda x: (-(x.sum() ** 2), np.full(2, -2 * x.sum())), np.zeros(2), **options)
    with pytest.raises(ValueError, match="too many"):
        laplace(lambda x: (-x @ x, -2 * x), np.zeros(MAX_SIZE + 1), **options)


@pytest.mark.parametrize("whiten", [True, False])
def test_nuts_draws_from_a_skewed_correlated_density(whiten):
    from arviz_stats.base import array_stats

    shapes, mixing = np.array([4.0, 9.0]), np.array([[1, 0.5], [10, 20]])

    def objective(x):  # Each entry of mixing · x is the logarithm of a gamma variable.
        u = mixing @ x
        return shapes @ u - np.exp(u).sum(), (shapes - np.exp(u)) @ mixing

    mode = maximise(objective, np.zeros(2)).point
    points, statistics = nuts(
        objective, [mode], whiten_at=mode if whiten else None, draws=1000, chains=2, rng=np.random.default_rng(1)
    )
    u = np.moveaxis(points @ mixing.T, -1, 0)
    assert np.all(np.abs(u.mean(axis=(1, 2)) - special.digamma(shapes)) < 4 * array_stats.mcse(u))
    spread = np.sqrt(special.polygamma(1, shapes))
    assert np.all(np.abs(u.std(axis=(1, 2)) - spread) < 4 * array_stats.mcse(u, method="sd"))
    assert statistics["lp"][1, 7] == pytest.approx(objective(points[1, 7])[0])
    assert {"diverging", "energy", "tree_depth", "step_size", "n_steps"} <= statistics.keys()


def test_whitening_shortens_trajectories_and_gives_way_where_it_cannot_work():
    objective = normal(np.zeros(2), np.array([[1, 0.999], [0.999, 1]]))

    def run(objective, whiten_at):
        return nuts(objective, [np.zeros(2)], whiten_at=whiten_at, draws=200, chains=1, rng=np.random.default_rng(0))

    assert run(objective, np.zeros(2))[1]["n_steps"].mean() < run(objective, None)[1]["n_steps"].mean() / 3

    def heavy_tailed(x):
        return -3 * np.log1p(x @ x), -6 * x / (1 + x @ x)

    np.testing.assert_array_equal(run(heavy_tailed, np.full(2, 5.0))[0], run(heavy_tailed, None)[0])


@pytest.mark.slow
def test_nuts_gives_the_same_draws_with_any_number_of_workers():
    def run(seed, n_jobs):
        options = {"whiten_at": np.zeros(3), "draws": 20, "chains": 2, "n_jobs": n_jobs, "tune": 30}
        return nuts(lambda x: (-x @ x, -2 * x), [np.zeros(3)], rng=np.random.default_rng(seed), **options)[0]

    points = run(0, None)
    np.testing.assert_array_equal(points, run(0, 2))
    assert not np.array_equal(points, run(1, None))
    assert not np.array_equal(points[0], points[1])


@pytest.mark.parametrize(("terminal", "wanted"), [(True, True), (True, False), (False, True)])
def test_progress_is_shown_only_at_a_terminal(monkeypatch, capsys, terminal, wanted):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    options = {"whiten_at": None, "draws": 5, "chains": 1, "tune": 20, "progressbar": wanted}
    nuts(lambda x: (-x @ x, -2 * x), [np.zeros(1)], rng=np.random.default_rng(0), **options)
    assert "Chain 1" in stream.getvalue() if terminal and wanted else stream.getvalue() == ""
    assert capsys.readouterr().out == ""


def test_chains_in_separate_modes_are_reported():
    starts = [mode.point for mode in find_maxima(two_bumps, np.array([[-4.0], [4.0]]))]
    points, statistics = nuts(two_bumps, starts, whiten_at=starts[0], draws=100, chains=2, rng=np.random.default_rng(0))
    verdict = diagnose(as_tree(points, **statistics))
    assert not verdict.converged
    assert "several modes" in verdict.text


@pytest.mark.parametrize(("several_modes", "advice"), [(True, "second mode"), (False, "more draws")])
def test_more_draws_are_not_the_advice_for_a_second_mode(several_modes, advice):
    points = np.random.default_rng(0).normal(size=(4, 1000, 1))
    points[0, :150] += 8  # One chain strays, and comes back.
    verdict = diagnose(as_tree(points), several_modes=several_modes)
    assert verdict.remarks[0].code == "r_hat" and advice in verdict.remarks[0].advice
    assert ("more draws" in verdict.text) != several_modes


def test_the_manual_lists_every_code():
    manual = (Path(__file__).parents[2] / "docs" / "inference.md").read_text()
    rows = manual.partition("| code | the remark says |")[2].partition("\n\n")[0].splitlines()[2:]
    assert {code for row in rows for code in row.split("|")[1].split("`")[1::2]} == set(get_args(Code.__value__))


@pytest.mark.parametrize("chains", [1, 4])
def test_diagnose_passes_independent_draws_and_names_a_drifting_entry(chains):
    points = np.random.default_rng(0).normal(size=(chains, 1001, 3))
    points[..., 0] = 1
    assert diagnose(as_tree(points)).converged

    points[..., 2] += np.linspace(0, 2, 1001)
    verdict = diagnose(as_tree(points))
    assert not verdict.converged
    assert "disagree about theta[c]" in verdict.text


@pytest.mark.filterwarnings("ignore:invalid value")  # ArviZ's, on the evenly split coin.
@pytest.mark.parametrize(("chains", "draws"), [(4, 400), (2, 301), (1, 400), (1, 303)])
def test_the_diagnostics_are_those_of_arviz(chains, draws):
    rng = np.random.default_rng(draws)
    smooth = rng.standard_t(3, size=(chains, draws))
    even_coin = rng.permuted(np.broadcast_to(np.arange(draws) % 2, smooth.shape), axis=1)
    entries = np.stack([smooth, smooth.round(), smooth.cumsum(1), smooth > 1.5, even_coin], axis=-1)
    theta = xr.DataArray(entries, dims=("chain", "draw", "entry"), name="theta")
    # ArviZ has no R-hat for one chain.
    compared = theta if chains > 1 else xr.DataArray(entries[0, : draws // 2 * 2].reshape(2, -1, 5), dims=theta.dims)
    theirs = az.rhat(compared), az.ess(theta, method="bulk"), az.ess(theta, method="tail")
    ours = np.array([entry[1:] for entry in _moving_entries(theta)])
    assert np.isfinite(ours).all()
    np.testing.assert_allclose(ours.T, theirs, rtol=1e-9)


def test_diagnose_catches_each_other_fault():
    points = np.random.default_rng(0).normal(size=(4, 1000, 1))
    repetitive = np.tile(np.repeat(points[:1, :20], 25, axis=1), (4, 2, 1))
    for tree, complaint in [
        (as_tree(points, diverging=np.eye(4, 1000, dtype=bool)), "4 of 4000 draws diverged"),
        (as_tree(repetitive), "Not converged: the draws of theta[a] are worth only"),
        (as_tree(np.ones_like(points)), "never moved"),
        (as_tree(np.where(points > 3, np.nan, points)), "not finite"),
        (as_tree(points[:, :3]), "too few"),
    ]:
        verdict = diagnose(tree)
        assert not verdict.converged
        assert complaint in verdict.text


def test_record_warns_and_survives_netcdf(tmp_path):
    tree = as_tree(np.zeros((1, 1, 1)))
    verdict = Verdict.failure(Remark("r_hat", "it went badly.", "Try again.")).followed_by(
        None, Remark("data", "Größe.")
    )
    with pytest.warns(ConvergenceWarning, match="Not converged: it went badly"):
        verdict.record(tree)
    tree.to_netcdf(tmp_path / "fit.nc")
    loaded = xr.load_datatree(tmp_path / "fit.nc")
    assert loaded.attrs["verdict"] == "Not converged: it went badly. Try again. Größe."
    assert json.loads(loaded.attrs["remarks"])[1] == {"code": "data", "sentence": "Größe.", "advice": ""}
    assert Verdict.of(loaded) == verdict
