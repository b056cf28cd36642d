"""A formula means what it means in R and Python, whatever its predictors' origins and units, or is refused."""

import json

import bambi as bmb
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest
import statsmodels.formula.api as smf
import xarray as xr
from places import SAVED
from scipy import special, stats
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import inlier
from inlier.cli.main import main
from inlier.estimators.formula_fit import FormulaFit

ROWS = 240
UNCOMPILED = pytensor.compile.Mode("py", None)
GRADES = ["low", "mid", "high", "top"]
MAP = {"method": "map", "random_state": 0}


def trial(seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.normal(size=ROWS) for name in ("x", "z", "y")})
    for name, levels in {"f": "abc", "h": "uv", "k": "pq", "arm": "AB", "g": "mnopqr"}.items():
        table[name] = rng.choice(list(levels), ROWS)
    grade = pd.Categorical(rng.choice(GRADES[:3], ROWS), GRADES, ordered=True)
    return table.assign(
        year=rng.integers(2001, 2021, ROWS), w=rng.uniform(1, 9, ROWS), flag=table["z"] > 0.3, grade=grade
    )


def prepared(formula, table, **options):
    return FormulaFit.prepare(inlier.Regression(formula, **{"outliers": None} | options).get_params(), table)


def common(formula, table, new=None):
    fit = prepared(formula, table)
    return fit.design.matrices(fit.reader.read(table if new is None else new, response=False).predictors).common


def graph_of(model):
    """The response's parameters and the deterministic variables, from the free ones. Nothing is compiled."""
    [response] = model.observed_RVs
    outputs = {"parameters": response.owner.op.dist_params(response.owner)[-1 if response.dtype == "int64" else 0]}
    outputs |= {one.name: one for one in model.deterministics}
    function = pytensor.function(model.free_RVs, list(outputs.values()), mode=UNCOMPILED, on_unused_input="ignore")
    return lambda point: dict(zip(outputs, function(*(point[rv.name] for rv in model.free_RVs)), strict=True))


def with_draw(fit, point):
    """A `Regression` whose one draw is this point of its PyMC model, and that model's means there."""
    values = graph_of(fit.model_and_choices[0])(point)
    means = values.pop("parameters")
    arrays = {name: np.asarray(one)[None, None] for name, one in (values | point).items()}
    dims = {name: ["chain", "draw", *(f"{name}{axis}" for axis in range(one.ndim - 2))] for name, one in arrays.items()}
    regression = inlier.Regression(**fit.arguments)
    vars(fit)["idata"] = xr.DataTree.from_dict({"posterior": xr.Dataset({n: (dims[n], arrays[n]) for n in arrays})})
    regression._fit = fit
    return regression, means


def prior_draw(model, seed=0):
    values = pm.draw(model.free_RVs, random_seed=seed, mode=UNCOMPILED)
    return {rv.name: value for rv, value in zip(model.free_RVs, values, strict=True)}


def solved(formula, table):
    """The plain normal model's posterior mean for noise of sd 1, by linear algebra on the PyMC model's own graph."""
    fit = prepared(formula, table, priors={"sigma": 1.0})
    model = fit.model_and_choices[0]
    [free], graph = model.free_RVs, graph_of(model)
    size, sd = free.type.shape[0], free.owner.inputs[-1].eval(mode=UNCOMPILED).item()
    origin, *steps = (graph({free.name: point})["parameters"] for point in np.eye(size + 1, size, -1))
    x = (np.array(steps) - origin).T
    mean = np.linalg.solve(x.T @ x + np.eye(size) / sd**2, x.T @ (table["y"].to_numpy() - origin))
    return with_draw(fit, {free.name: mean})[0]


def generated_formula(rng):
    numbers = ["x", "year", "np.log(w)", "I(x ** 2)", "np.exp(-z ** 2)", "I((x + z) * z)", "I(x + z * z)"]
    numbers += ["bs(w, df=4)", "center(z)", "I(2 ** -x ** 2 / w)"]
    variables = iter(rng.permutation([*rng.choice(numbers, 4, False), "f", "h", "C(k, Sum)", "flag", "I(w > 4)"]))
    shapes = ["{}", "{} * {}", "{}:{}", "{} / {}", "{}:({} + {})", "({} + {}) / {}", "({} + {} + {}) ** 2"]
    shapes += ["{0} * {1} - {1}", "{0}:{1} + {0}", "{} * {} * {}"]
    parts = [shape.format(next(variables), next(variables), next(variables)) for shape in rng.choice(shapes, 2)]
    return "y ~ " + " + ".join(parts) + rng.choice(["", "", " - 1", " + 0"])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*rank-deficient")
@pytest.mark.parametrize("seed", range(100))
def test_a_generated_formula_has_statsmodels_fitted_means(seed):
    rng, table = np.random.default_rng(seed), trial(seed)
    formula = generated_formula(rng)
    x = smf.ols(formula, table).exog
    signal = np.linalg.svd(x / np.abs(x).max(axis=0).clip(min=1e-9), full_matrices=False)[0]
    table["y"] += 50 + signal @ rng.normal(0, 60, signal.shape[1])
    expected = smf.ols(formula, table).fit().fittedvalues
    # The prior moves a mean by about a thousandth of the noise, and a missing column by several times the noise.
    np.testing.assert_allclose(solved(formula, table).predict(table), expected, atol=0.05, err_msg=formula)


@pytest.mark.slow
@pytest.mark.parametrize("outliers", ["labels", None])
def test_a_strong_interaction_with_years_is_found(outliers):
    table = trial()
    table["y"] += np.where(table["arm"] == "A", 0.5, -0.5) * (table["year"] - 2010)
    estimates = inlier.Regression("y ~ year * arm", outliers=outliers, **MAP).fit(table).summary()["estimate"]
    expected = smf.ols("y ~ year * arm", table).fit()
    names = {"Intercept": "Intercept", "year": "year", "arm[B]": "arm[T.B]", "year:arm[B]": "year:arm[T.B]"}
    for ours, theirs in names.items():
        assert estimates[ours] == pytest.approx(expected.params[theirs], abs=0.2 * expected.bse[theirs])


@pytest.mark.parametrize(
    ("terms", "family", "shift"),
    [
        ("x * f", "gaussian", 2000),
        ("x * z + I(x ** 2)", "poisson", -300),
        ("0 + f + f:x", "gaussian", 2000),
        ("0 + x + z", "gaussian", 0),
        ("x * h", "cumulative", 2000),
        ("x * h + (x * h|g)", "gaussian", 2000),
        ("x + (x + f|g)", "categorical", 2000),
        ("x + (1|g) + (0 + x|g)", "bernoulli", 0),
    ],
)
@pytest.mark.slow
def test_origins_and_units_change_no_prior_and_predictions_are_the_models(terms, family, shift):
    """The same seed draws the same means from the prior, and they are what `predict` gives, also for a new group."""
    table = trial().assign(y=lambda t: np.digitize(t["y"], [-0.5, 0.5] if family != "bernoulli" else [0]))
    found = []
    for one in table, table.assign(x=1e3 * (table["x"] + shift), z=1e-4 * (table["z"] - shift)):
        fit = prepared(f"y ~ {terms}", one, family=family)
        regression, means = with_draw(fit, prior_draw(fit.model_and_choices[0]))
        predict = regression.predict_proba if fit.reader.classes else regression.predict
        predicted = predict(one).to_numpy()
        np.testing.assert_allclose(predicted[:, 1] if family == "bernoulli" else predicted, means, 1e-6, 1e-7)
        found.append([predicted, predict(one.assign(g="new"))])
    np.testing.assert_allclose(*found, 1e-6, 1e-7)


@pytest.mark.parametrize("name", ["year", "arm", "year:arm", "Intercept"])
def test_a_users_prior_is_on_the_coefficient_as_written(name):
    table = trial()
    fit = prepared("y ~ year * arm", table, priors={name: bmb.Prior("Normal", mu=7, sigma=1e-9)})
    regression, means = with_draw(fit, prior_draw(fit.model_and_choices[0]))
    assert (means.mean() if name == "Intercept" else fit.posterior[name].item()) == pytest.approx(7)
    np.testing.assert_allclose(regression.predict(table), means, atol=1e-6)


def test_a_mistyped_predictor_does_not_narrow_the_prior_of_its_slope():
    def slope(table):
        fit = prepared("y ~ x", table)
        return with_draw(fit, prior_draw(fit.model_and_choices[0]))[0].summary().loc["x", "estimate"]

    table = trial()
    assert slope(table.assign(x=table["x"].mask(table.index == 3, 1e9))) == pytest.approx(slope(table), rel=0.05)


@pytest.mark.parametrize(
    "text", ["exp(-x**2)", "I(2**-x**2)", "I(w**0.5**2)", "I(x - (z - w))", "I(x / (z * w))", "I((-x)**2)", "I(1e-3*x)"]
)
def test_arithmetic_is_pythons(text):
    table = trial()
    expected = eval(text, {"exp": np.exp, "I": np.asarray}, table)
    np.testing.assert_allclose(common(f"y ~ 0 + {text}", table)[:, 0], expected)


def test_terms_that_differ_in_their_brackets_are_both_kept():
    names = [term.name for term in prepared("y ~ I((x+z)*z) + I(x+z*z) + I((x>0)+(z>0))", trial()).design.slopes]
    assert names == ["I((x + z) * z)", "I(x + z * z)", "I((x > 0) + (z > 0))"]
    assert set(common("y ~ 0 + I((x>0)+(z>0))", trial()).ravel()) == {0, 1, 2}


def test_ordered_labels_are_compared_by_rank():
    new = pd.DataFrame({"grade": ["low", "mid", "high"]})
    assert common("y ~ I(grade >= 'mid')", trial(), new)[:, 1].tolist() == [0, 1, 1]


def test_nested_groups_are_those_that_occur():
    table = trial().assign(clinic=np.arange(ROWS) % 48, region=np.arange(ROWS) % 12)
    fit = prepared("y ~ (1|region/clinic)", table)
    assert [len(one) for one in fit.model_and_choices[0].coords.values()] == [ROWS, 12, 48]


@pytest.mark.parametrize("terms", ["f/x", "f:(h+k)", "x + offset(-2)", "x + (z - x)"])
def test_nesting_and_a_constant_offset_fit(terms):
    table = trial()
    expected = smf.ols(f"y ~ {terms.partition(' + offset')[0]}", table).fit().fittedvalues
    np.testing.assert_allclose(solved(f"y ~ {terms}", table).predict(table), expected, atol=0.01)


def test_a_redundant_column_is_named():
    assert prepared("y ~ x + again + f", trial().assign(again=lambda t: 2 * t["x"] + 1)).model.redundant == ["again"]


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ('f["a"] + x', r"Only the response may name a level.*I\(f == 'a'\)"),
        ("C(id)", "3,000 columns"),
        ("C(a):C(b)", "4,200 columns"),
        ("C(a) * poly(x, 30) + C(b) * poly(z, 10)", "The formula makes .* columns"),
        ("bs(x, df=10**9)", "1,000,000,000 columns"),
        ("*".join(f"I(x + {n})" for n in range(40)), "more terms than the limit"),
        ("(C(a)|id)", "180,000 effects"),
        ("I(x*9**(9**9))", "not a finite number"),
        ("I('a' * 9**9)", "is no number"),
        ("(" * 3000 + "x" + ")" * 3000, "nested too deeply"),
        ("I(" + "+".join("x" * 3000) + ")", "nested too deeply"),
        ("x**2", r"write I\(x \*\* 2\)"),
        ("I(0 < x < 1)", "chains comparisons"),
        ("I(f > 'a')", "ordered pandas Categorical"),
        ("x - offset(z)", "cannot take away"),
        ("x + (z - 1)", "cannot have 1 as a term there"),
        ("x:offset(z)", "only be added"),
        ("C(f, exp)", "no column 'exp'"),
        ("`open`('ran', 'w')", "may call only"),
        ("np.exp.__call__(x)", "may call only"),
        ("exp(x, out=z)", "takes one argument"),
    ],
    ids=lambda text: text[:30],
)
def test_a_formula_is_refused_in_one_line(terms, cause):
    rows = np.arange(3000)
    table = pd.DataFrame({"id": rows, "a": rows % 60, "b": rows % 70, "f": np.where(rows % 2, "a", "b")})
    with pytest.raises(ValueError, match=cause) as raised:
        prepared(f"y ~ {terms}", table.assign(x=np.sin(rows), z=np.cos(rows), y=np.tan(rows)))
    assert "\n" not in str(raised.value)


@pytest.mark.slow
def test_groups_that_a_spreadsheet_respelled_match(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site = np.arange(ROWS) % 3 + 1
    table = pd.DataFrame({"y": trial()["y"] + 10 * site, "site": [f"0{one}" for one in site]})
    table.to_csv("table.csv", index=False)
    pd.DataFrame({"site": [1, 2, 3]}).to_csv("new.csv", index=False)
    main(["fit", "regression", "table.csv", "--formula", "y ~ (1|site)", "--method", "map", "--out", "kept"])
    assert main(["predict", "kept", "new.csv", "--out", "predicted.csv"]) == 0
    np.testing.assert_allclose(pd.read_csv("predicted.csv")["prediction"], [10, 20, 30], atol=0.5)


def test_a_respelled_label_matches_only_where_that_is_sure():
    fit = prepared("y ~ (1|g)", trial().assign(g=np.resize(["01", "1.1", "07", "007", "5"], ROWS)))
    rows = fit.reader.read(pd.DataFrame({"g": ["1", "1.10", "05", "2"]}), response=False)
    assert rows.predictors["g"].tolist() == ["01", "1.10", "5", "2"]
    with pytest.raises(ValueError, match="'7' could be the fit's '007' or its '07'"):
        fit.reader.read(pd.DataFrame({"g": [7]}), response=False)


@pytest.mark.slow
def test_a_pipeline_passes_the_response_apart():
    table = trial()
    scaler = make_column_transformer(
        (StandardScaler(), ["w"]), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(
        scaler.set_output(transform="pandas"), inlier.Regression("y ~ w + f", outliers=None, **MAP)
    )
    predicted = pipeline.fit(table[["w", "f"]], table["y"].to_numpy()).predict(table[["w", "f"]])
    np.testing.assert_allclose(predicted, smf.ols("y ~ w + f", table).fit().fittedvalues, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "outliers", "strict"),
    [
        *((family, outliers, False) for family in ("poisson", "negativebinomial") for outliers in ("labels", None)),
        ("poisson", "labels", True),  # It shares its censored density with the default.
    ],
)
def test_censored_counts_fit(family, outliers, strict):
    table, rng = trial(), np.random.default_rng(1)
    counts = rng.poisson(np.exp(1.2 + 0.6 * table["x"]) * (1 if family == "poisson" else rng.gamma(8, 1 / 8, ROWS)))
    table = table.assign(y=counts.clip(1, 6), s=np.select([counts >= 6, counts <= 1], ["right", "left"], "none"))
    options = {"family": family, "outliers": outliers, "method": "laplace", "draws": 100, "random_state": 0}
    fit = inlier.Regression("censored(y, s) ~ x", strict=strict, **options).fit(table)
    posterior, y = fit.idata_["posterior"], table["y"].to_numpy()
    assert posterior["x"].mean() == pytest.approx(0.6, abs=4 * posterior["x"].std().item())
    assert fit.converged_ and "posterior_predictive" in fit.idata_.children
    assert fit.idata_["posterior_predictive"]["y"][..., y == 6].max() == 6
    if outliers:
        np.testing.assert_allclose(fit.label_error_proba_, fit.idata_["outliers"]["y"], atol=1e-6)
        return
    draw = {name: one.values[0, 0] for name, one in posterior.items()}
    mean, alpha = np.exp(draw["Intercept"] + draw["x"] * table["x"].to_numpy()), draw.get("alpha")
    good = stats.poisson(mean) if alpha is None else stats.nbinom(alpha, special.expit(np.log(alpha / mean)))
    expected = np.select([y == 6, y == 1], [good.logsf(5), good.logcdf(1)], good.logpmf(y))
    np.testing.assert_allclose(fit.idata_["log_likelihood"]["y"][0, 0], expected, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["arithmetic", "groups"])
def test_a_fit_of_release_0_2_0_keeps_the_model_that_was_fitted(name, tmp_path):
    folder = SAVED / "release_0.2.0" / "formulas"
    fit, then = inlier.load(folder / f"{name}.nc"), json.loads((folder / f"{name}.json").read_text())
    fit.save(tmp_path / "again.nc")
    for copy in fit, inlier.load(tmp_path / "again.nc"):
        np.testing.assert_allclose(copy.predict(pd.DataFrame(then["rows"])), then["predicted"], rtol=1e-8)
    stored = fit.idata_["log_likelihood"].to_dataset().copy(deep=True)
    xr.testing.assert_allclose(fit.compute_log_likelihood()["log_likelihood"].to_dataset(), stored)


def test_a_fit_that_release_0_2_0_mixed_up_opens_but_does_not_predict():
    fit = inlier.load(SAVED / "release_0.2.0" / "formulas" / "classes.nc")
    assert "f|g_sigma[b, v]" in fit.summary().index
    with pytest.raises(ValueError, match="Fit it again"):
        fit.predict(trial())
