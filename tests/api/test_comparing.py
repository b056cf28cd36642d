"""`changes` and `sensitivity` against fits that are made apart, and the pictures of one's own model."""

import matplotlib
import matplotlib.dates
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import optimize, stats

import inlier
from inlier.inference.pymc.flat_model import FlatModel
from inlier.models.tolerance.unwrapping import without_coins
from inlier.models.tolerance.wrapping import Request, with_coins

matplotlib.use("Agg")

VALUES = np.array([2.1, 3.4, 2.8, 3.7, 2.4, 3.1, 6.5, 88.0])
GROUPS = np.arange(8) // 2


@pytest.fixture(autouse=True)
def closing_figures():
    yield
    plt.close("all")


def level():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 100), 1, observed=pm.Data("values", VALUES))
    return model


@pytest.mark.slow
def test_changes_sets_the_exact_plain_posterior_beside_the_draws():
    model = inlier.tolerant(level(), strict=True)
    idata = inlier.fit(model, "laplace", random_seed=0, predictive=False, log_likelihood=False, log_prior=False)
    table, draws = inlier.changes(model, idata, 0.8, random_seed=0), idata["posterior"]["mu"].values
    exact = stats.norm(VALUES.sum() / (8 + 1e-4), (8 + 1e-4) ** -0.5)
    assert table.index.tolist() == ["mu"]
    np.testing.assert_allclose(table.iloc[0, :3], exact.ppf([0.5, 0.1, 0.9]), atol=0.12 * exact.std())
    np.testing.assert_allclose(table.iloc[0, 3:6], [draws.mean(), *np.quantile(draws, [0.1, 0.9])])
    assert table["shift"].item() == pytest.approx((exact.mean() - draws.mean()) / draws.std(), rel=0.01)
    for ax, prob in (inlier.plot_changes(table), "80%"), (inlier.plot_changes(model, idata), "90%"):
        written = [float(text.get_text()) for text in ax.texts]
        np.testing.assert_allclose(written, [exact.mean(), draws.mean()], rtol=0.005)
        assert f"plain fit, {prob} interval" in [text.get_text() for text in ax.get_legend().texts]


def test_mistakes_are_named():
    model = inlier.tolerant(level(), strict=True)
    groups = {"posterior": {"mu": (("chain", "draw"), [[3.0]])}, "observed_data": {"y": ("row", VALUES)}}
    idata = xr.DataTree.from_dict({name: xr.Dataset(group) for name, group in groups.items()})
    moved = inlier.tolerant(level(), strict=True)
    pm.set_data({"values": VALUES + 1}, model=moved)
    for call, error, words in [
        (lambda: inlier.changes(level(), idata), ValueError, "has no coins"),
        (lambda: inlier.changes(moved, idata), ValueError, "not what was fitted"),
        (lambda: inlier.changes(model, idata, var_names="y_rate"), ValueError, "plain model has mu"),
        (lambda: inlier.plot_changes(model), TypeError, "and its draws"),
        (lambda: inlier.sensitivity(model), ValueError, "Pass the plain one"),
        (lambda: inlier.sensitivity(level(), rates=[1]), ValueError, "between 0 and 1"),
        (lambda: inlier.sensitivity(level(), widths=[0]), ValueError, "above 0"),
        (lambda: inlier.sensitivity(level(), width=2), TypeError, "'width'"),
        (lambda: inlier.sensitivity(inlier.Gaussian()), TypeError, "not a Gaussian"),
        (lambda: inlier.sensitivity(inlier.Regression("y ~ x"), widths=[2]), TypeError, "widths is for"),
    ]:
        with pytest.raises(error, match=words):
            call()


def line(values):
    mean = pm.Deterministic("mean", pm.Normal("a", 0, 10) + pm.Normal("b", 0, 10) * np.arange(len(values)))
    pm.Normal("y", mean, pm.HalfNormal("sd", 5, initval=2), observed=values)


def effects():
    effect = pm.TruncatedNormal("effect", pm.Normal("mu"), 1, lower=-1, shape=4)
    pm.Poisson("y", pm.math.exp(effect[GROUPS]), observed=VALUES.round())


def ordered():
    effect = pm.Normal("effect", shape=4, transform=pm.distributions.transforms.ordered, initval=np.arange(4.0))
    pm.Normal("y", effect[GROUPS], observed=VALUES)


def censored():
    pm.Censored("y", pm.Normal.dist(pm.Normal("mu"), 2), None, 6.5, observed=VALUES.clip(max=6.5))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
@pytest.mark.parametrize(
    ("declare", "arguments"),
    [
        (lambda: line(np.tile(VALUES, 4)), {}),
        (lambda: line(VALUES), {"groups": GROUPS, "rate_by": GROUPS // 2}),
        (lambda: line(np.append(VALUES, np.nan)), {"rate": 0.1}),
        (effects, {"var": ["effect", "y"]}),
        (ordered, {"var": "effect"}),
        (censored, {}),
    ],
)
def test_without_its_coins_a_model_is_the_users_again(declare, arguments):
    with pm.Model() as plain:
        declare()
    back = without_coins(inlier.tolerant(plain, **arguments))
    assert {one.name for one in back.unobserved_RVs} == {one.name for one in plain.unobserved_RVs}
    logps = []
    for flat in FlatModel(plain), FlatModel(back):
        point = np.concatenate([np.linspace(0.1, 0.4, size) for size in flat.sizes.values()])
        logps.append(flat.function([flat.logp(list(flat.sizes))])(point))
    np.testing.assert_allclose(*logps)


@pytest.mark.slow
def test_the_plain_fit_leaves_out_what_it_cannot_produce_and_the_table_has_no_rows():
    with pm.Model() as plain:
        scale = pm.HalfFlat("scale", initval=3)
        pm.Deterministic("half", scale / 2)
        pm.Exponential("y", scale=pm.Deterministic("means", scale * np.ones(9)), observed=[*VALUES, -4])
    model = inlier.tolerant(plain)
    table = inlier.changes(model, inlier.fit(model))
    assert table["plain"].to_dict() == pytest.approx({"scale": VALUES.mean(), "half": VALUES.mean() / 2}, rel=1e-4)


@pytest.mark.slow
def test_each_setting_is_the_mode_of_a_mixture_written_in_scipy():
    def mode(mean_rate, width):
        low, centre, high = np.quantile(VALUES, [0.1, 0.5, 0.9], method="nearest")
        bad = stats.t.pdf(VALUES, 2, centre, 2 * (high - low) * width)

        def loss(point):
            mu, rate = point
            prior = stats.norm.logpdf(mu, 0, 100) + stats.beta.logpdf(rate, 1.5, 1.5 / mean_rate - 1.5)
            return -prior - np.log((1 - rate) * stats.norm.pdf(VALUES, mu) + rate * bad).sum()

        return optimize.minimize(loss, [3, 0.1], bounds=[(0, 9), (1e-4, 0.9)], tol=1e-12).x[0]

    table = inlier.sensitivity(level(), "map", rates=[0.02], widths=[10], strict=True).loc["mu"]
    expected = [mode(0.15, 1), mode(0.02, 1), mode(0.15, 10)]
    assert table.index.tolist() == ["as given", "rate about 0.02", "background 10 times as wide"]
    assert np.abs(np.diff(np.sort(expected))).min() > 2e-3
    np.testing.assert_allclose(table["estimate"], expected, atol=2e-4)
    assert table["converged"].all() and table["flagged"].tolist()[1:] == [1, 1]


@pytest.mark.slow
def test_a_background_without_a_width_gets_no_row_for_it():
    table = inlier.sensitivity(level(), "map", rates=[], outlier=pm.Uniform.dist(0, 100))
    assert table.index.tolist() == [("mu", "as given")]


@pytest.mark.parametrize("kind", [pm.Exponential, pm.Poisson])
def test_the_width_multiplies_the_scale_of_other_backgrounds(kind):
    with pm.Model() as plain:
        kind("y", pm.HalfNormal("level"), observed=VALUES.round())
    sentences = [with_coins(plain, {"y": Request(width=width)})[1][0] for width in (1, 2)]
    scales = [float(words.partition(")")[0].replace("(", " ").split()[-1]) for words in sentences]
    assert scales[1] == pytest.approx(2 * scales[0], rel=0.01)


@pytest.mark.slow
def test_a_regressions_rows_are_its_refits():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": np.arange(30.0), "y": np.arange(30) + rng.normal(size=30) + 40 * (np.arange(30) == 7)})
    given, strict = (
        inlier.Regression("y ~ x", method="laplace", random_state=0, **more).fit(data) for more in ({}, {"rate": 0.3})
    )
    table = inlier.sensitivity(given, rates=[0.3])
    first, last = given.summary(), strict.summary()
    assert table.loc["x"].index.tolist() == ["as given", "strict, rate learned", "strict, rate 0.3"]
    assert table.index.unique("parameter").tolist() == ["Intercept", "x", "sigma"]
    row = table.loc[("sigma", "strict, rate 0.3")]
    assert row["estimate"] == pytest.approx(last.loc["sigma", "estimate"]) and row["flagged"] == 1
    assert row["shift"] == pytest.approx(((last["estimate"] - first["estimate"]) / first["sd"])["sigma"])


@pytest.fixture
def by_day_and_lab():
    days, labs = pd.date_range("2020-03-01", periods=4), ["west", "east"]
    coords = {"day": days, "lab": labs, "depth": ("day", [5.0, 3, 9, 1])}
    observed = xr.Dataset({"y": ("day", [1.0, 2, 30, 4]), "z": (("day", "lab"), VALUES.reshape(4, 2))}, coords)
    return xr.DataTree.from_dict({"observed_data": observed, "outliers": (observed > 20) * 0.9})


def points(ax):
    return sorted(map(tuple, np.vstack([one.get_offsets() for one in ax.collections])), key=lambda point: point[1])


def test_a_coordinate_is_the_axis_and_the_site_is_the_variable(by_day_and_lab):
    days, order = matplotlib.dates.date2num(by_day_and_lab["outliers"]["day"]), np.argsort(VALUES)
    for x, places, jitter in ("depth", [5, 3, 9, 1], 0), ("day", days, 0), ("lab", None, 0.25):
        ax = inlier.plot_outliers(by_day_and_lab, x, site="z")
        across = np.tile([0, 1], 4) if places is None else np.repeat(places, 2)
        np.testing.assert_allclose(points(ax), np.column_stack([across, VALUES])[order], atol=jitter)
        assert (ax.get_xlabel(), ax.get_ylabel()) == (x, "z")
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["west", "east"]
    assert [text.get_text() for text in ax.texts] == ["2020-03-04, east"]
    ax = inlier.plot_outliers(by_day_and_lab)
    assert points(ax)[-1] == (days[2], 30) and [text.get_text() for text in ax.texts] == ["2020-03-03"]


def test_a_site_or_an_axis_that_the_result_lacks_is_refused(by_day_and_lab):
    for plot, arguments, words in [
        (inlier.plot_outliers, {"site": "rows"}, "It has them on: y, z"),
        (inlier.plot_rate, {"site": "rows"}, "It has them on: y, z"),
        (inlier.plot_outliers, {"site": "z", "y": "y"}, "just one"),
        (inlier.plot_outliers, {"x": "lab"}, "a coordinate of 'y': day, depth"),
    ]:
        with pytest.raises(ValueError, match=words):
            plot(by_day_and_lab, **arguments)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Not converged")  # The plain model is a funnel.
def test_effects_that_an_outlier_drowns_are_found_and_their_plain_model_is_sampled():
    group = np.arange(40) % 8
    y = np.random.default_rng(0).normal(group, 0.1)
    y[0] = 500
    with pm.Model() as plain:
        effects = pm.Normal("effects", pm.Normal("level", 0, 10), pm.HalfNormal("spread", 5), shape=8)
        pm.Normal("y", effects[group], pm.HalfNormal("noise", 100), observed=y)
    with pytest.raises(ValueError, match="does not exist"):
        inlier.fit(plain, "laplace", random_seed=0)
    model = inlier.tolerant(plain, strict=True)
    idata = inlier.fit(model, "laplace", draws=100, random_seed=0)
    np.testing.assert_allclose(idata["posterior"]["effects"].mean(("chain", "draw")), np.arange(8), atol=0.2)
    noise = inlier.changes(model, idata, random_seed=0).loc["noise"]
    assert noise["plain_lower"] < y.std() < noise["plain_upper"] and noise["tolerant"] < 0.2
