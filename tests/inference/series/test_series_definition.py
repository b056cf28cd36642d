"""The compiled sampler against statsmodels, against the PyMC model, and against enumeration."""

from itertools import combinations

import numpy as np
import pytest
from arviz_stats.base import array_stats
from pymc_probe import draw, quick_function, unconstrained
from scipy import integrate, linalg, special, stats
from statsmodels.tsa.api import UnobservedComponents
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

import inlier
from inlier.inference.series import chains
from inlier.inference.series.compiled.kalman import run_filter
from inlier.inference.series.compiled.sweeps import TRACED
from inlier.models.series import story
from inlier.models.series.pymc_form import series_model
from inlier.models.series.story import SHIFT, Observed


def observed(values, times=None, phases=0, regressors=0):
    times = np.arange(len(values)) if times is None else times
    seasons = np.eye(phases)[times % phases] if phases else np.empty((len(times), 0))
    design = np.c_[seasons, np.random.default_rng(0).normal(size=(len(times), regressors))]
    return Observed(values, np.diff(times, prepend=0).astype(float), design, phases, np.ones(len(times)), 4.0, 0.0)


def normal_log_densities(series, shapes):
    filtered = run_filter(series, np.array(shapes), np.empty((0, 0)))[0]
    return stats.norm.logpdf(filtered.errors, scale=np.sqrt(filtered.variances))


def test_a_local_level_has_the_likelihood_of_statsmodels():
    values = np.random.default_rng(0).normal(size=60).cumsum()
    theirs = UnobservedComponents(values, "llevel")
    theirs.initialize_known(np.zeros(1), [[story.FIRST_LEVEL_SD**2]])
    ours = normal_log_densities(observed(values), [0.0, 0.3, 0.0, 1.0, 2.0, 0.0, 0.0, 0.0])
    results = theirs.filter([0.7, 0.3]).filter_results
    sds = np.sqrt(results.forecasts_error_cov[0, 0])
    np.testing.assert_allclose(ours, stats.norm.logpdf(results.forecasts_error[0], scale=sds), atol=1e-7)


@pytest.mark.parametrize("damping", [0.2, 1.0, 4.0])
def test_the_likelihood_without_events_is_that_of_statsmodels_filter(damping):
    """Its matrices come from the differential equations, by SciPy, and it takes the gaps as missing values."""
    rng, times = np.random.default_rng(1), np.delete(np.arange(50), [7, 20, 21, 22])
    series = observed(rng.normal(size=len(times)).cumsum(), times, phases=4, regressors=1)
    slope, drift, level, cycle, noise = 0.1, 0.9 * 0.2, 0.72 * 0.5, 0.36 * 0.25, 0.27
    turn = linalg.expm(0.8 * np.array([[0, 1], [-1, -2 * damping]]))
    cycle /= 1 - turn[0] @ turn[0]
    values, design = np.full(50, np.nan), np.zeros((1, 9, 50))
    values[times], design[0, [0, 2]], design[0, 4:, times] = series.values, 1, series.design

    theirs = KalmanFilter(1, 9)
    theirs.bind(values)
    theirs["design"], theirs["obs_cov"], theirs["selection"] = design, [[noise]], np.eye(9)
    theirs["transition"] = linalg.block_diag([[1, 1], [0, 1]], turn, np.eye(5))
    trend = [[level + slope / 3, slope / 2], [slope / 2, slope]]
    theirs["state_cov"] = linalg.block_diag(trend, cycle * (np.eye(2) - turn @ turn.T), np.eye(4) * drift / 4, 0)
    theirs.initialize_known(np.zeros(9), np.diag([story.FIRST_LEVEL_SD**2, 0.25, cycle, cycle, 9, 9, 9, 9, 1]))
    ours = normal_log_densities(series, [0.1, 0.5, 0.25, 0.8, damping, 0.5, 0.2, 3.0])
    np.testing.assert_allclose(ours, theirs.loglikeobs()[times], atol=1e-6)


def test_the_sampler_and_the_pymc_model_have_one_density():
    rng, times = np.random.default_rng(2), np.delete(np.arange(62), [5, 6])
    values = rng.normal(size=60) + 9 * (times == 9) + 9 * (abs(times - 15) < 2) + 30 * (times > 22)
    series = observed(values, times, 3, 1)._replace(spread=np.linspace(0.8, 1.2, 60), least_noise=0.01)
    draws, model = chains.pilot(series, 200, None, rng)[0], series_model(series)
    named, (_, start, length), size = dict(zip(TRACED, draws.kept[0], strict=True)), draws.events.T, draws.sizes
    assert {1, 3, SHIFT} <= set(length)

    unit = series.spread[start] * np.where(length == SHIFT, story.CLEAR_SHIFT, story.CLEAR_ERROR)
    coins = {"spike_tails": length == 1, "shift_tails": length == SHIFT, "burst_tails": (length > 1) & (length < SHIFT)}
    coins |= {"burst_beyond_two": (length - 2).clip(0, 30), "is_up": size > 0}
    nearness = np.full(60, 0.5)
    nearness[start] = 1 / (1 + (size / unit) ** 6)
    others = {"nearness": nearness, "variance": named["scale"] ** 2, "tail_share": named["tail"] / story.HEAVIEST_TAIL}
    point = unconstrained(model, named | others)
    point |= {name: np.bincount(start, own, 60).astype(int) for name, own in coins.items()}
    logp = quick_function(model.value_vars, model.logp([model["values"]]))(*(point[v.name] for v in model.value_vars))

    spike, burst, shift = (named[name] for name in story.RATES)
    chances = np.r_[0, spike, (1 - spike) * burst * story.BURST_LENGTHS, (1 - spike) * (1 - burst) * shift]
    odds = chances[length] / (1 - chances.sum())
    assert logp + np.log(odds * story.size_density(size / unit) / unit).sum() == pytest.approx(named["log_density"])


def test_the_sizes_of_the_pymc_model_have_the_density_that_the_sampler_uses():
    model = series_model(observed(np.zeros(8)))
    length, size = draw([model["length"], model["size"]], 400)
    ratios = size[length != SHIFT] / story.CLEAR_ERROR
    for end in -2, -1, 0.5, 1, 5:
        share = integrate.quad(story.size_density, -np.inf, end)[0]
        assert stats.binomtest(int((ratios < end).sum()), len(ratios), share).pvalue > 1e-4


def enumerated(series, rng, count=3000):
    """Each set of up to two events, and its share of the posterior at each draw of the parameters.

    The rates are integrated exactly. The parameters come from the PyMC model's prior, and the sizes by importance.
    """
    model, n = series_model(series), len(series.values)
    root, dof = map(np.array, draw(model["values"].owner.inputs[3:5], count))
    whitening, log_det = np.linalg.inv(root), np.log(np.einsum("kii->ki", root)).sum(axis=1)
    white, dof = whitening @ series.values, dof.reshape(-1, 1)
    events = [(t, length) for t in range(n) for length in (1, SHIFT, *range(2, max(n - t, 2) + 1))]
    sets = [(), *((one,) for one in events), *(two for two in combinations(events, 2) if two[0][0] != two[1][0])]
    weights = []
    for chosen in sets:
        start, length = np.array(chosen, int).reshape(-1, 2).T
        is_burst, flips, log_prior = (length > 1) & (length < SHIFT), n, 0.0
        for tails, (a, b) in zip([length == 1, is_burst, length == SHIFT], story.RATES.values(), strict=True):
            flips -= tails.sum()
            log_prior += special.betaln(a + tails.sum(), b + flips)
        for t, own in zip(start[is_burst], length[is_burst], strict=True):  # Those that reach the end look alike.
            log_prior += np.log(story.BURST_LENGTHS[own - 2 : None if t + own >= n else own - 1].sum())
        columns = whitening @ ((np.arange(n)[:, None] >= start) & (np.arange(n)[:, None] < start + length))
        precision = columns.mT @ columns + np.eye(len(chosen)) / 100
        spread, noise = 1.3 * np.linalg.cholesky(np.linalg.inv(precision)), rng.standard_t(2, (count, len(chosen)))
        size = (np.linalg.solve(precision, columns.mT @ white[..., None]) + spread @ noise[..., None])[..., 0]
        unit = np.where(length == SHIFT, story.CLEAR_SHIFT, story.CLEAR_ERROR)
        ratio = story.size_density(size / unit) / unit * np.einsum("kii->ki", spread) * (2 + noise**2) ** 1.5
        errors = white - (columns @ size[..., None])[..., 0]
        likelihood = n * stats.t.logpdf(0, dof[:, 0]) - ((dof + 1) / 2 * np.log1p(errors**2 / dof)).sum(axis=1)
        weights.append(np.exp(log_prior + likelihood - log_det) * ratio.prod(axis=1))
    return sets, np.array(weights) / np.sum(weights)


def marks(events, n=8):
    """For each value whether it is wrong, and then whether it starts a shift."""
    wrong = [any(t <= at < t + length for t, length in events if length != SHIFT) for at in range(n)]
    return np.array(wrong + [(at, SHIFT) in events for at in range(n)], float)


@pytest.mark.parametrize(
    "values", [[0.3, -0.5, 0.2, 6.0, 5.6, 0.4, -0.3, 0.1], [0.3, -0.4, 0.6, 0.1, -0.5, 0.2, 8.9, 9.4]]
)
@pytest.mark.slow
def test_the_coins_have_the_posterior_of_enumeration(values, monkeypatch):
    series, rng = observed(np.array(values))._replace(least_noise=0.3, scale_weight=20.0), np.random.default_rng(0)
    sets, weights = enumerated(series, rng)
    by_draw = weights.T @ np.array([marks(chosen) for chosen in sets])
    exact = by_draw.sum(axis=0)
    exact_error = np.sqrt(((by_draw - weights.sum(axis=0)[:, None] * exact) ** 2).sum(axis=0))

    monkeypatch.setattr(chains, "_SNAPSHOTS", 10_000)
    draws = chains.sample(series, chains.Effort(draws=60_000, chains=1), np.zeros(7), rng)
    drawn = np.split(draws.events[:, 1:], np.searchsorted(draws.events[:, 0], np.arange(1, len(draws.kept))))
    found = np.array([marks(list(map(tuple, own.tolist()))) for own in drawn if len(own) <= 2])
    error = np.hypot(exact_error, [array_stats.mcse(own[None]) for own in found.T])
    assert ((exact > 0.1) & (exact < 0.9)).sum() >= 2 and error.max() < 0.025
    assert (np.abs(found.mean(axis=0) - exact) < 4 * error + 0.002).all()


@pytest.mark.slow
def test_the_sampler_is_calibrated():
    assert inlier.check_sbc(inlier.TimeSeries, replicates=200, random_state=0).passed


@pytest.mark.slow
def test_calibration_notices_a_sampler_whose_values_are_not_the_models(monkeypatch):
    assert inlier.check_sbc(inlier.TimeSeries, replicates=20, random_state=0).passed

    def halved(series, *arguments):
        return chains.sample(series._replace(values=series.values / 2), *arguments)

    monkeypatch.setattr("inlier.inference.checks.sbc.series.sample", halved)
    assert "ranks of scale" in inlier.check_sbc(inlier.TimeSeries, replicates=20, random_state=0).verdict
