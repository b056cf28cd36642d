"""Units, wild values, degenerate columns and gaps: the cells that break other tools."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from awkward import (
    ALL,
    CLASSIFIERS,
    NEED_EVERY_CELL,
    NUMERIC,
    ROW_COINS,
    TEXT,
    each,
    flagged,
    make,
    output,
    refused,
    table,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from zoo import mixed

# Units and wild values


@each(NUMERIC)
@pytest.mark.parametrize("factors", [[1e6, 1, 1], [1e-3] * 3], ids=["one by 1e6", "all by 1e-3"])
def test_units_change_nothing(kind, factors):
    X, y = table(kind)
    X.iloc[3, 0], y[5] = 9, 1 - y[5]
    plain, scaled = make(kind).fit(X, y), make(kind).fit(X * factors, y)
    np.testing.assert_allclose(output(scaled, X * factors), output(plain, X), atol=1e-5)
    np.testing.assert_allclose(scaled.outlier_proba(X * factors, y), plain.outlier_proba(X, y), atol=1e-5)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(ROW_COINS), st.lists(st.integers(-30, 30), min_size=4, max_size=4), st.floats(-1e6, 1e6))
def test_any_units_and_origin_give_the_same_junk_rows(kind, powers, origin):
    X, y = table(kind)
    X.iloc[3, 0] = 9
    moved_X = (X + origin) * 10.0 ** np.array(powers[:3])
    moved_y = (y + origin) * 10.0 ** powers[3] if kind == "LinearRegression" else y
    plain, moved = make(kind, outliers="rows").fit(X, y), make(kind, outliers="rows").fit(moved_X, moved_y)
    np.testing.assert_allclose(moved.row_outlier_proba_, plain.row_outlier_proba_, atol=1e-5)


@pytest.mark.parametrize("wild", [9999, 1e99])
@pytest.mark.parametrize("column", ["a", "count", "flag"])
@pytest.mark.parametrize("in_training", [True, False])
def test_a_wild_cell_is_blamed_and_the_prediction_stands(wild, column, in_training):
    clean, y = table("NaiveBayes", 200, 4)
    rng = np.random.default_rng(1)
    clean["count"], clean["flag"] = rng.poisson(3.0 + y) * 1.0, rng.integers(2, size=200) * 1.0
    spoiled = clean.copy()
    spoiled.loc[106, column] = wild
    kinds = {"count": "count"}
    fit = make("NaiveBayes", kinds=kinds).fit(spoiled if in_training else clean, y)
    blame = fit.outlier_proba(spoiled).loc[106]
    assert blame[column] > 0.99 and blame.drop(column).max() < 0.5
    np.testing.assert_array_equal(fit.predict(spoiled), make("NaiveBayes", kinds=kinds).fit(clean, y).predict(clean))


@each(ROW_COINS)
@pytest.mark.parametrize("wild", [9999, -1e99])
def test_one_wild_value_hides_no_other_outlier(kind, wild):
    X, y = table(kind, 200)
    X.iloc[[0, 2, 4], 0] = -6.5, -7, -7.5
    without = make(kind, outliers="rows").fit(X, y).row_outlier_proba_
    X.iloc[6, 0] = wild
    with_it = make(kind, outliers="rows").fit(X, y).row_outlier_proba_
    assert flagged(without)[:3] == [0, 2, 4] and flagged(with_it) == sorted([6, *flagged(without)])


def test_one_wild_cell_or_response_hides_no_other():
    X, y = table("NaiveBayes", 200)
    X.iloc[[0, 2, 4], 0] = -5, -5.5, 1e9
    assert flagged(make("NaiveBayes").fit(X, y).cell_outlier_proba_["a"])[:3] == [0, 2, 4]
    X, y = table("LinearRegression", 200)
    y[:3] += 2, -2, 1e9
    assert flagged(make("LinearRegression").fit(X, y).label_error_proba_) == [0, 1, 2]


@each(ROW_COINS)
@pytest.mark.parametrize("bounds", [None, (-10, 10)])
def test_a_later_value_outside_the_bounds_is_an_outlier(kind, bounds):
    X, y = table(kind)
    fit = make(kind, outliers="rows", bounds=bounds).fit(X, y)
    X.iloc[:3, 1] = 50, -9999, 1e99
    assert flagged(fit.outlier_proba(X, y)) == [0, 1, 2]
    assert np.isfinite(output(fit, X)).all()


@each(NUMERIC)
def test_a_wild_value_breaks_no_default_fit(kind):
    X, y = table(kind)
    X.iloc[0, 0] = 9999
    fit = make(kind).fit(X, y)
    assert np.isfinite(output(fit, X)).all() and np.isfinite(fit.outlier_proba(X, y)).all(axis=None)


# Degenerate columns


@each(NUMERIC)
def test_constant_repeated_and_empty_columns_are_set_aside_by_name(kind):
    X, y = table(kind)
    wider = X.assign(same=7.0, again=X["b"]) if kind in NEED_EVERY_CELL else X.assign(same=7.0, again=X["b"], no=None)
    fit = make(kind).fit(wider, y)
    reasons = {"same": "constant", "again": "repeats column 'b'", "no": "empty"}
    assert fit.set_aside_ == {name: reasons[name] for name in wider.columns[3:]}
    np.testing.assert_allclose(output(fit, wider), output(make(kind).fit(X, y), X), atol=1e-9)
    for name in "coef_", "means_", "location_", "cluster_centers_", "covariance_":
        assert not hasattr(fit, name) or getattr(fit, name).shape[-1] == wider.shape[1]


@each(ALL)
@pytest.mark.parametrize("options", [{}, {"prior": "flat"}], ids=["weak", "flat"])
@pytest.mark.filterwarnings("ignore:Not converged")
def test_wide_and_collinear_tables_fit(kind, options):
    wide, collinear = table(kind, *((8, 12) if options else (20, 50))), table(kind)
    collinear[0]["sum"] = collinear[0]["a"] + 2 * collinear[0]["b"]
    for X, y in wide, collinear:
        fit = make(kind, **options).fit(X, y)
        assert np.isfinite(output(fit, X)).all() and np.isfinite(fit.outlier_proba(X, y)).all(axis=None)
        assert options or fit.converged_
        assert kind not in CLASSIFIERS or fit.score(X, y) > 0.85


@each(NUMERIC)
def test_columns_with_no_usable_spread(kind):
    X, y = table(kind)
    with refused("'b'", "Rescale"):
        make(kind).fit(X * [1, 1e-200, 1], y)
    with refused("No column is left"):
        make(kind).fit(X * 0, y)


@pytest.mark.parametrize("prior", ["weak", "flat"])
@pytest.mark.parametrize("values", [[107, 108, 108, 109, 108, 107, 108, 108], [108] * 6 + [107, 109]])
def test_scales_are_floored_by_the_resolution(prior, values):
    X, rounding = np.array(values)[:, None], (1 - 1e-9) / 12
    gaussian, clusters = make("Gaussian", prior=prior).fit(X), make("MeanShift").fit(X)
    assert gaussian.covariance_.item() >= rounding
    assert prior == "flat" or flagged(gaussian.row_outlier_proba_) == []
    assert clusters.bandwidth_.item() >= 1 and len(clusters.cluster_centers_) == 1
    y = [0, 0, 0, 1, 1, 1, 1, 1]
    assert make("NaiveBayes", prior=prior).fit(X, y).var_.min() >= rounding
    assert make("LDA", prior=prior).fit(X, y).covariance_.item() >= rounding
    # The weak prior's floor is set for a class's given size, and label noise can lend the class another row.
    assert make("QDA", prior=prior).fit(X, y).covariance_.min() >= rounding * (1 if prior == "flat" else 4 / 5)
    assert make("LinearRegression", prior=prior).fit(np.arange(8)[:, None], values).scale_ ** 2 >= rounding


def test_an_exact_line_and_a_constant_response():
    X, _ = table("LinearRegression")
    np.testing.assert_allclose(make("LinearRegression").fit(X, 2 * X["a"] + 1).coef_, [2, 0, 0], atol=1e-6)
    np.testing.assert_allclose(make("LinearRegression").fit(X, np.full(60, 5.0)).predict(X), 5)


# Mixed and missing cells


def test_kinds_are_inferred_shown_and_overridden():
    X, y = mixed(40, np.random.default_rng(0))
    X["id"] = [f"customer {number}" for number in range(40)]
    fit = make("NaiveBayes").fit(X, y)
    assert fit.kinds_ == {"size": "normal", "visits": "normal", "colour/shade": "categorical", "paid": "binary"}
    assert list(fit.set_aside_) == ["id"]
    kinds = {"visits": "count", "paid": "normal", "id": "categorical"}
    assert make("NaiveBayes", kinds=kinds).fit(X, y).kinds_ == fit.kinds_ | kinds
    np.testing.assert_array_equal(
        make("NaiveBayes").fit(X.to_numpy().tolist(), y).predict(X.to_numpy()), fit.predict(X)
    )


@pytest.mark.parametrize(
    ("kinds", "parts"),
    [
        ({"weight": "count"}, ["'weight'", "does not have"]),
        ({"size": "gaussian"}, ["'size'", "normal, binary, categorical, count"]),
        ({"size": "count"}, ["'size', row 0", "not a count"]),
        ({"colour/shade": "normal"}, ["'colour/shade', row 0", "'red'"]),
        ({"colour/shade": "binary"}, ["'colour/shade', row 20", "third value"]),
        (["normal"], ["kinds must be a dict"]),
    ],
)
def test_wrong_kinds(kinds, parts):
    with refused(*parts):
        make("NaiveBayes", kinds=kinds).fit(*mixed(40, np.random.default_rng(0)))


@pytest.mark.parametrize("options", [{}, {"outliers": None}, {"outliers": "rows"}, {"process": "one-inlier"}], ids=str)
@pytest.mark.parametrize("column", ["colour/shade", "paid"])
def test_an_unseen_category_counts_as_missing(options, column):
    X, y = mixed(40, np.random.default_rng(0))
    fit = make("NaiveBayes", **options).fit(X, y)
    unseen = X.assign(**{column: "mauve"})
    assert np.isfinite(fit.predict_proba(unseen)).all()
    np.testing.assert_array_equal(fit.predict_proba(unseen), fit.predict_proba(X.assign(**{column: None})))
    assert "cells" not in fit.rates_ or (fit.outlier_proba(unseen)[column] == 1).all()


@each(["NaiveBayes", "LDA", "QDA"])
def test_a_missing_cell_is_left_out_of_the_likelihood(kind):
    X, y = table(kind)
    X.iloc[::7, 1] = X.iloc[3] = np.nan
    fit = make(kind, outliers="labels", strict=True).fit(X, y)
    covariances = map(np.diag, fit.var_) if kind == "NaiveBayes" else np.broadcast_to(fit.covariance_, (2, 3, 3))
    normals = [stats.multivariate_normal(m[::2], c[::2, ::2]) for m, c in zip(fit.means_, covariances, strict=True)]
    joint = fit.class_prior_ * [normal.pdf([1.5, 1.4]) for normal in normals]
    new = pd.DataFrame([[1.5, None, 1.4], [None] * 3], columns=X.columns)
    np.testing.assert_allclose(fit.predict_proba(new), [joint / joint.sum(), fit.class_prior_])


def test_missing_cells_in_the_other_models_that_take_them():
    X, _ = table("Gaussian")
    X.iloc[::7, 1] = X.iloc[3] = np.nan
    fit = make("Gaussian").fit(X)
    assert fit.row_outlier_proba_.iloc[3] == pytest.approx(fit.rates_["rows"])
    masked = np.ma.array(X.fillna(9999).to_numpy(), mask=X.isna())
    np.testing.assert_allclose(make("Gaussian").fit(masked).location_, fit.location_)
    X, y = table("MeanShift")
    X.iloc[::7, 1] = np.nan
    assert np.mean(make("MeanShift").fit(X).labels_ == y) in (pytest.approx(0, abs=0.05), pytest.approx(1, abs=0.05))
    X, y = table("BernoulliNB")
    for kind in TEXT:
        fit = make(kind, outliers=None).fit(X.mask(X == 4), y)
        np.testing.assert_allclose(fit.predict_proba(X[:1] * np.nan), [fit.class_prior_])


@each(NEED_EVERY_CELL)
def test_the_regressions_fill_in_a_missing_cell_openly(kind):
    X, y = table(kind)
    fit = make(kind).fit(X, y)
    X.loc[104, "b"] = np.nan
    assert not pd.isna(fit.predict(X)).any()
    assert "filled in from the rest of their row, and marked: 'b'" in make(kind).fit(X, y).idata_.attrs["verdict"]


@each(ALL)
@pytest.mark.parametrize(
    ("cell", "cause"),
    [(np.inf, "infinite"), (1e200, "beyond 1e+100"), ("n|a\n?", r"'n|a\n?'"), ([1, 2], "list"), ({}, "dict")],
)
def test_a_bad_cell_is_named(kind, cell, cause):
    X, y = table(kind)
    fit = make(kind).fit(X, y)
    X["b"] = pd.Series([*X["b"].iloc[:4], cell, *X["b"].iloc[5:]], X.index)
    for call in lambda: make(kind).fit(X, y), lambda: fit.predict(X):
        with refused("'b', row 104", cause):
            call()


@each(ALL)
def test_a_bad_table_is_refused(kind):
    X, y = table(kind)
    dates = pd.date_range("2020", periods=60)
    cases = [
        (X.assign(when=dates), "'when' holds dates"),
        (X.assign(when=pd.array(dates, pd.ArrowDtype(pa.timestamp("us")))), "'when' holds dates"),
        (X.assign(vast=pd.Series([10**400, *range(59)], X.index, object)), "'vast', row 100"),
        (X.assign(wave=1j), "column 'wave'"),
        (X.assign(tags=pd.array([[1]] * 60, pd.ArrowDtype(pa.list_(pa.int8())))), "'tags', row 100"),
        (X.set_axis(["a", "b", "a"], axis=1), "named 'a'"),
        (X[:0], "0 rows"),
        (X[[]], "0 feature(s)"),
        (X["a"].to_numpy(), "Reshape"),
        (np.zeros((60, 2, 2)), "(60, 2, 2)"),
        ([[1, 2]] * 59 + [[1]], "differ in length"),
        ("table.csv", "'table.csv'"),
        (None, "not None"),
    ]
    for bad, cause in cases + [(sparse.csr_array(X), "sparse")] * (kind not in TEXT):
        with refused(cause):
            make(kind).fit(bad, y)
    with refused("Too few rows"):
        make(kind).fit(X[:1], y[:1])
