"""What `tolerant` and `CoinFlip` do to a model: what goes on working, what is said, and what is refused."""

import logging
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from pymc.distributions import transforms

import inlier
from inlier.models.distributions.graph import QUICK_MODE, quick_function

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")]

QUICKLY = {"compile_kwargs": {"mode": QUICK_MODE}, "random_seed": 0}
LAB = np.arange(12) % 3
Y = np.array([2.1, 3.4, 2.8, 3.9, 2.2, 3.1, 1.7, 3.3, 2.6, 2.9, 3.0, 31.0])


def labs_model(initval=None):
    with pm.Model(coords={"row": list("abcdefghijkl"), "lab": ["north", "south", "west"]}, check_bounds=False) as model:
        mean = pm.Normal("mean", 3, 1, dims="lab", initval=initval)
        lab = pm.Data("of_lab", LAB, dims="row")
        pm.Normal("y", mean[lab], 0.6, observed=pm.Data("values", Y, dims="row"), dims="row")
    return model


def draws(n=1, **more):
    values = {"mean": (("chain", "draw", "lab"), np.full((1, n, 3), 3.0))}
    rates = {name: (("chain", "draw"), np.full((1, n), value)) for name, value in {"y_rate": 0.1, **more}.items()}
    return xr.Dataset(values | rates, {"chain": [0], "draw": range(n), "lab": ["north", "south", "west"]})


def test_the_users_model_is_unchanged():
    plain = labs_model([2.0, 3.0, 4.0])

    def state():
        logp = quick_function(plain.value_vars, plain.logp())(np.ones(3))
        return (
            float(logp),
            plain.str_repr(),
            dict(plain.named_vars),
            dict(plain.coords),
            list(plain.rvs_to_initial_values),
        )

    before = state()
    with plain:
        model = inlier.tolerant(plain, ["y", "mean"], groups={"y": LAB}, rate_by={"y": plain["of_lab"]})
    pm.set_data({"values": Y + 5}, model=model)
    assert state() == before and plain.rvs_to_initial_values[plain["mean"]] is not None
    assert model.initial_point()["mean"].tolist() == [2, 3, 4] and not model.check_bounds
    assert model.named_vars_to_dims["y"] == ("row",) and model.named_vars_to_dims["y_rate"] == ("lab",)


def test_what_was_chosen_is_shown(caplog):
    with caplog.at_level(logging.INFO, "pymc"):
        model = inlier.tolerant(labs_model(), strict=True)
    assert "StudentT(2, 3, 3.6)" in caplog.text and "Beta(1.5, 8.5)" in caplog.text
    assert "StudentT(2, 3, 3.6)" in model.str_repr()


def test_new_rows_are_judged_against_the_old_background_and_good_ones_predicted():
    model = inlier.tolerant(labs_model(), strict=True)
    before = inlier.outlier_proba(model, draws())["y"]
    pm.set_data({"of_lab": [2, 0], "values": [1e6, Y[0]]}, coords={"row": ["wild", "usual"]}, model=model)
    after = inlier.outlier_proba(model, draws())["y"]
    assert after.sel(row="wild") == pytest.approx(1) and after.sel(row="usual") == pytest.approx(before[0].item())

    def far_off(model):
        trace = xr.DataTree.from_dict({"posterior": draws(500, y_rate=0.5)})
        predicted = pm.sample_posterior_predictive(trace, model, progressbar=False, **QUICKLY)["posterior_predictive"]
        assert predicted["y"].row.values.tolist() == ["wild", "usual"]
        return (abs(predicted["y"] - 3) > 3.6).mean()

    assert far_off(model) == pytest.approx(0.5 * 0.4226, abs=4 * np.sqrt(0.17 / 1000))
    assert far_off(pm.do(model, {"y_rate": 0.0})) == 0


def test_a_new_value_outside_the_support_is_an_outlier_with_a_density():
    with pm.Model() as plain:
        pm.Gamma("y", 3, pm.Exponential("speed", 1), observed=pm.Data("times", Y))
    model = inlier.tolerant(plain, strict=True)
    pm.set_data({"times": [3.0, -2.0, 0.0]}, model=model)
    assert inlier.outlier_proba(model, draws(speed=1))["y"].values.round().tolist() == [0, 1, 1]
    assert np.isfinite(quick_function(model.value_vars, model.logp())(0.0, 0.0))


def test_new_rows_bring_their_own_groups_and_sources():
    plain = labs_model()
    model = inlier.tolerant(plain, groups=plain["of_lab"], strict=True)
    assert inlier.outlier_proba(model, draws())["y"].round().to_series().to_dict() == {
        "north": 0,
        "south": 0,
        "west": 1,
    }
    pm.set_data({"of_lab": [2, 0, 2], "values": [3, 50, 3]}, coords={"row": range(3)}, model=model)
    np.testing.assert_array_equal(inlier.outlier_proba(model, draws())["y"].round(), [1, np.nan, 0])

    model = inlier.tolerant(plain, rate_by=pd.Series(LAB).map({0: "x", 1: "y", 2: "z"}), strict=True)
    trace = draws(y_rate_typical=0.1, y_rate_spread=2).assign(
        y_rate_z=draws()["mean"] * xr.DataArray([-1, 0, 1], dims="lab")
    )
    pm.set_data({"of_lab": [0] * 4, "values": [4.5] * 4}, coords={"row": range(4)}, model=model)
    with pytest.raises(ValueError, match="rate_by has another length"):
        inlier.outlier_proba(model, trace)
    pm.set_data({"y_source_index": [0, 1, 2, 7]}, model=model)
    low, typical, high, unseen = inlier.outlier_proba(model, trace)["y"].values
    assert low < typical < high and unseen == pytest.approx(typical)


def test_grouped_entries_are_drawn_together():
    model = inlier.tolerant(labs_model(), groups=LAB, outlier=pm.Normal.dist(1000), rate=0.5)
    spoiled = pm.sample_prior_predictive(300, model=model, **QUICKLY)["prior_predictive"]["y"].values[0] > 500
    np.testing.assert_array_equal(spoiled, spoiled[:, LAB])
    assert spoiled.mean() == pytest.approx(0.5, abs=4 * np.sqrt(0.25 / 900))


@pytest.mark.parametrize("censored", [False, True])
def test_missing_observations_stay_missing(censored):
    y = np.where(np.arange(12) == 4, np.nan, Y)
    with pm.Model(coords={"row": range(12)}) as plain:
        mean = pm.Normal("mu", 3, 1)
        if censored:
            pm.Censored("y", pm.Normal.dist(mean, 0.6), lower=0, observed=y, dims="row")
        else:
            pm.Normal("y", mean, 0.6, observed=y, dims="row")
    idata = inlier.fit(inlier.tolerant(plain, "y"))
    np.testing.assert_array_equal(idata["outliers"]["y"].round(), np.where(np.isnan(y), np.nan, Y > 10))
    assert idata["outliers"]["y"].dims == ("row",) and "y_rate" in idata["posterior"]
    assert idata["posterior"]["y_unobserved"].item() == pytest.approx(idata["posterior"]["mu"].item(), abs=1e-4)
    by_lab = inlier.fit(inlier.tolerant(plain, "y", groups=LAB))["outliers"]["y"]
    assert by_lab.values.round().tolist() == [0, 0, 1]


@pytest.mark.parametrize(("predictor", "learned"), [(np.zeros(12), False), (LAB == 0, False), (Y, True)])
def test_a_rate_that_classes_cannot_tell_is_fixed_and_said_to_be(predictor, learned, caplog):
    with pm.Model() as plain:
        pm.Bernoulli("y", logit_p=pm.Normal("a") + pm.Normal("b") * predictor, observed=LAB == 1)
    with caplog.at_level(logging.INFO, "pymc"):
        model = inlier.tolerant(plain)
    assert (model["y_rate"] in model.free_RVs) == learned == ("fixed at 0.05" not in caplog.text)
    assert ("y_rate is fixed at 0.05" not in inlier.fit(model).attrs["verdict"]) == learned


def test_overrides_may_use_the_models_variables():
    plain = labs_model()
    model = inlier.tolerant(
        plain, outlier=pm.Normal.dist(plain["mean"].mean(), 20), rate=pm.Beta.dist(1, 19), strict=True
    )
    assert {rv.name for rv in model.free_RVs} == {"mean", "y_rate"} and "Beta(1, 19)" in model.str_repr()
    proba = inlier.outlier_proba(model, draws())["y"]
    assert proba.sel(row="k") == pytest.approx(0.1 / 20 / (0.1 / 20 + 0.9 / 0.6))


def refusals():
    def series():
        pm.AR("y", [pm.Normal("rho")], 1, init_dist=pm.Normal.dist(), observed=Y)

    def process():
        pm.gp.Marginal(cov_func=pm.gp.cov.ExpQuad(1, 1)).marginal_likelihood("y", LAB[:, None], Y, pm.HalfNormal("s"))

    def usual():
        pm.Normal("y", pm.Deterministic("twice", 2 * pm.Normal("mu")), observed=Y)

    return [
        (series, {}, r"'y'.*one event.*past\[:-1\]"),
        (process, {}, "one event.*pm.gp.Latent"),
        (lambda: pm.Potential("y", pm.Normal("mu")), {}, "no observed variable.*Potential"),
        (lambda: pm.ZeroSumNormal("z", shape=(2, 3)), {"var": "z"}, "no default background.*Pass outlier="),
        (lambda: inlier.CoinFlip("y", pm.Normal.dist(), pm.Normal.dist(), 0.1, observed=Y), {"var": "y"}, "already"),
        (usual, {"var": "why"}, "'why' is not in the model.*y, mu"),
        (usual, {"var": "twice"}, "not a random variable"),
        (usual, {"rate": 1.5}, "rate must be a number from 0 to 1"),
        (usual, {"outlier": 3}, "outlier must be a distribution"),
        (usual, {"outlier": pm.Poisson.dist(1)}, "both continuous or both discrete"),
        (usual, {"groups": [1, 2]}, r"groups has the shape \(2,\).*\(12,\)"),
        (usual, {"groups": "lab"}, "groups must hold a label for each row"),
        (usual, {"rate_by": ["a", None] * 6}, "rate_by has no label at position 1"),
        (usual, {"groups": LAB, "rate_by": np.arange(12) % 2}, "differs within a group"),
        (usual, {"rate": {"z": 0.1}}, "rate names 'z'"),
    ]


@pytest.mark.parametrize(("declare", "arguments", "reason"), refusals())
def test_what_cannot_be_wrapped_gets_the_reason(declare, arguments, reason):
    with pm.Model() as model:
        declare()
    with pytest.raises(ValueError, match=reason):
        inlier.tolerant(model, **arguments)


def test_draws_that_do_not_suit_the_model_are_named():
    with pytest.raises(ValueError, match="has no coins"):
        inlier.outlier_proba(labs_model(), draws())
    with pytest.raises(ValueError, match="no draws of y_rate"):
        inlier.outlier_proba(inlier.tolerant(labs_model(), strict=True), draws().drop_vars("y_rate"))


@pytest.mark.parametrize(
    ("good", "bad", "ends"),
    [
        (pm.Gamma.dist(2, 1), pm.LogNormal.dist(0, 3), (0, np.inf)),
        (pm.Beta.dist(2, 2), pm.HalfNormal.dist(), (0, np.inf)),
        (pm.Beta.dist(2, 2), pm.Uniform.dist(0, 1), (0, 1)),
        (pm.Uniform.dist(-2, 1), pm.Exponential.dist(1), (-2, np.inf)),
        (pm.HalfNormal.dist(), pm.Normal.dist(), (-np.inf, np.inf)),
    ],
)
def test_a_coin_flip_prior_is_transformed_onto_both_supports(good, bad, ends):
    with pm.Model() as model:
        rv = inlier.CoinFlip("x", good, bad, 0.1)
    constrain = quick_function(model.value_vars, model.replace_rvs_by_values([rv])[0])
    np.testing.assert_allclose([constrain(-1e9), constrain(1e9)], np.clip(ends, -1e9, 1e9 if ends[0] < -9 else np.inf))
    assert (model.rvs_to_transforms[rv] is transforms.log) == (ends == (0, np.inf))


def test_minibatches_scale_the_density_and_are_fitted_whole():
    y = np.tile(Y, 5)
    with pm.Model() as plain:
        pm.Normal("y", pm.Normal("mu", 0, 10), observed=pm.Minibatch(y, batch_size=10), total_size=60)
    model = inlier.tolerant(plain, rate=0.1)
    with pm.Model() as whole:
        pm.Normal("y", pm.Normal("mu", 0, 10), observed=y)
    whole = inlier.tolerant(whole, rate=0.1, strict=True)
    estimate = quick_function(model.value_vars, model.logp(), random_seed=0)
    estimates = np.array([estimate(3.0) for _ in range(400)])
    exact = quick_function(whole.value_vars, whole.logp())(3.0)
    assert estimates.mean() == pytest.approx(exact, abs=4 * estimates.std() / 20) and estimates.std() > 0
    np.testing.assert_allclose(inlier.fit(model)["outliers"]["y"], inlier.fit(whole)["outliers"]["y"], atol=1e-8)

    with pm.Model() as by_hand:
        batch = pm.Minibatch(y, batch_size=10)
        inlier.CoinFlip("y", pm.Normal.dist(pm.Normal("mu")), pm.Normal.dist(0, 50), 0.1, observed=batch, total_size=60)
    assert np.isfinite(quick_function(by_hand.value_vars, by_hand.logp())(3.0))


def test_pairs_that_mislead_are_warned_of():
    with pm.Model():
        series = pm.AR.dist([0.5], 1, init_dist=pm.Normal.dist(), steps=11)
        with pytest.warns(UserWarning, match=r"one coin for a whole series.*past\[:-1\]"):
            inlier.CoinFlip("series", series, pm.Normal.dist(0, 50), 0.1, observed=Y)
        with pytest.warns(UserWarning, match="wrap outlier_dist in pm.Censored"):
            inlier.CoinFlip("y", pm.Censored.dist(pm.Normal.dist(), upper=31), pm.Normal.dist(0, 50), 0.1, observed=Y)


def test_a_censored_inlier_beside_a_plain_outlier_is_free_of_units():
    def proba(unit):
        with pm.Model() as model, pytest.warns(UserWarning, match="censored"):
            good = pm.Censored.dist(pm.Normal.dist(3 * unit, unit), upper=3.9 * unit)
            inlier.CoinFlip("y", good, pm.Normal.dist(0, 50 * unit), 0.1, observed=Y * unit)
        return inlier.outlier_proba(model, draws())["y"]

    np.testing.assert_allclose(proba(1.0), proba(1e-3))


@pytest.mark.parametrize("form", ["centred", "non-centred", "fixed", "heights of a curve"])
@pytest.mark.filterwarnings("ignore:Not converged")
def test_the_mode_of_random_effects_comes_with_a_caution(form):
    with pm.Model() as model:
        spread, noise = pm.HalfNormal("spread"), pm.HalfNormal("noise")
        effects = pm.Normal("effects", 0, 1 if form in ("non-centred", "fixed") else spread, shape=3)
        factor = spread if form == "non-centred" else 1
        if form == "heights of a curve":
            factor = pm.math.sigmoid(np.arange(len(Y)) - pm.Normal("midpoint"))
        pm.Normal("y", factor * effects[LAB], noise, observed=Y)
    assert ("no estimate of their scale (spread)" in inlier.fit(model).attrs["verdict"]) == (form != "fixed")


def test_a_custom_distribution_is_fitted_as_the_one_that_it_is_made_of():
    def fitted(declare):
        with pm.Model() as plain:
            declare("y", pm.Normal("mu", 0, 10), observed=Y)
        return inlier.fit(inlier.tolerant(plain, strict=True))["posterior"]["mu"].item()

    custom = partial(pm.CustomDist, dist=lambda mu, size: pm.Normal.dist(mu, size=size))
    assert fitted(custom) == pytest.approx(fitted(pm.Normal)) == pytest.approx(Y[:-1].mean(), abs=0.05)


def test_a_truncation_with_one_end_is_fitted():
    with pm.Model() as plain:
        pm.TruncatedNormal("y", pm.Normal("mu", 0, 10), 1, lower=0, observed=Y)
    np.testing.assert_array_equal(inlier.fit(inlier.tolerant(plain))["outliers"]["y"].round(), Y > 10)


def test_vectors_with_a_zero_share_or_with_gaps():
    rng = np.random.default_rng(0)
    shares, rows = rng.dirichlet([8, 4, 6], 12), rng.normal(size=(12, 2))
    shares[0], rows[0], rows[1, 0], rows[2] = [0, 0.5, 0.5], 30, np.nan, np.nan
    with pm.Model() as plain:
        pm.Dirichlet("shares", pm.HalfNormal("a", 10, shape=3), observed=shares)
        pm.MvNormal("rows", pm.Normal("mu", shape=2), np.eye(2), observed=rows)
    proba = inlier.fit(inlier.tolerant(plain))["outliers"]
    np.testing.assert_array_equal([proba["shares"][:3].round(), proba["rows"][:3].round()], [[1, 0, 0], [1, 0, np.nan]])


def test_a_new_group_does_not_take_an_old_ones_label():
    model = inlier.tolerant(labs_model(), groups=LAB + 1, strict=True)
    pm.set_data({"of_lab": [0, 0], "values": [3, 50], "y_group_index": [0, 3]}, coords={"row": [0, 1]}, model=model)
    assert inlier.outlier_proba(model, draws())["y"].to_series().dropna().round().to_dict() == {
        "1": 0,
        "new group 3": 1,
    }


@pytest.mark.filterwarnings("ignore:The intercept is omitted")
def test_the_model_inside_a_bambi_model():
    import bambi as bmb

    table = pd.DataFrame({"y": Y, "x": LAB, "grade": pd.Categorical(np.arange(12) // 4, ordered=True)})
    line, ordinal = bmb.Model("y ~ x", table), bmb.Model("grade ~ x", table, family="cumulative")
    model = inlier.tolerant(line)
    idata = inlier.fit(model)
    np.testing.assert_array_equal(idata["outliers"]["y"].round(), Y > 10)
    assert inlier.fit(inlier.tolerant(ordinal))["outliers"]["grade"].size == 12

    as_bambi_gives = idata["posterior"].to_dataset().assign_attrs(modeling_interface="bambi")
    shifted = as_bambi_gives.drop_vars("Intercept_centered")
    with pytest.warns(UserWarning, match="Bambi centred"):
        model = inlier.tolerant(line.backend.model)
    np.testing.assert_allclose(inlier.outlier_proba(model, shifted)["y"], idata["outliers"]["y"])
    with pytest.raises(ValueError, match="include_response_params=True"):
        inlier.outlier_proba(model, shifted.drop_vars("mu"))
