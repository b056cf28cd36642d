"""Tables, labels and arguments of the kinds that break other tools."""

from contextlib import contextmanager
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from fit_answers import answers, assert_same
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from zoo import mixed

import inlier

NUMERIC_CLASSIFIERS = ["LogisticRegression", "LDA", "QDA", "NaiveBayes"]
TEXT = ["BernoulliNB", "MultinomialNB"]
CLASSIFIERS = [*NUMERIC_CLASSIFIERS, *TEXT]
NUMERIC = [*NUMERIC_CLASSIFIERS, "LinearRegression", "Gaussian", "MeanShift"]
SUPERVISED = [*CLASSIFIERS, "LinearRegression"]
ALL = [*NUMERIC, *TEXT]
NEED_EVERY_CELL = ["LogisticRegression", "LinearRegression"]
ROW_COINS = ["Gaussian", "LDA", "QDA", "NaiveBayes", "LinearRegression"]


def each(kinds):
    return pytest.mark.parametrize("kind", kinds)


def make(kind, **options):
    return getattr(inlier, kind)(**{"random_state": 0} | options)


def table(kind, rows=60, columns=3, seed=0):
    """Clean data for that estimator, with columns a, b, c… and rows numbered from 100."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % 2
    x = rng.normal(size=(rows, columns))
    if kind in TEXT:
        x = rng.poisson(np.where((np.arange(columns) + y[:, None]) % 2, 3.0, 0.3)).astype(float)
    elif kind == "LinearRegression":
        y = x[:, :3].sum(1) + rng.normal(0, 0.3, rows)
    elif kind != "Gaussian":
        x += 3 * y[:, None]
    names = [chr(ord("a") + place % 26) * (1 + place // 26) for place in range(columns)]
    return pd.DataFrame(x, 100 + np.arange(rows), names), y


def output(fit, X):
    method = next(name for name in ("predict_proba", "decision_function", "predict") if hasattr(fit, name))
    return getattr(fit, method)(X)


def flagged(proba):
    return np.flatnonzero(np.asarray(proba) > 0.5).tolist()


@contextmanager
def refused(*parts):
    with pytest.raises(ValueError) as caught:
        yield
    message = str(caught.value)
    assert "\n" not in message and len(message) < 400
    assert all(part in message for part in parts), message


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
    fit = make(kind, outliers="labels").fit(X, y)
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
def test_other_models_name_the_missing_cell(kind):
    X, y = table(kind)
    fit = make(kind).fit(X, y)
    X.loc[104, "b"] = np.nan
    for call in lambda: make(kind).fit(X, y), lambda: fit.predict(X):
        with refused("'b', row 104", "NaN"):
            call()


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


# Types, indexes and names


@each(ALL)
def test_any_dtype_of_numbers(kind):
    X, y = table(kind)
    X = (X * (1 if kind in TEXT else 8)).round()
    if kind not in NEED_EVERY_CELL:
        X.iloc[2, 1] = np.nan
    expected = output(make(kind).fit(X, y), X)
    forms = [X.astype(dtype) for dtype in ("float32", "Int16", "Float64", "int64[pyarrow]", object)]
    forms += [X.astype("string"), X.map(Decimal).where(X.notna(), None), pa.table(X.reset_index(drop=True))]
    forms += [X.astype("category")] * (kind != "NaiveBayes")
    for form in forms:
        np.testing.assert_allclose(output(make(kind).fit(form, y), form), expected, atol=1e-9)


def test_any_dtype_of_categories():
    X, y = mixed(40, np.random.default_rng(0))
    X.loc[50, "colour/shade"] = None
    fit = make("NaiveBayes").fit(X, y)
    unused = pd.CategoricalDtype(["red", "mauve", "green", "blue"])
    dictionary = pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))
    texts = [object, "string", "category", unused, pd.ArrowDtype(pa.string()), dictionary]
    for text, flag in zip(texts, [object, "bool[pyarrow]", "category", "Int8", float, "boolean"], strict=True):
        form = X.astype({"colour/shade": text, "paid": flag})
        np.testing.assert_allclose(make("NaiveBayes").fit(form, y).predict_proba(form), fit.predict_proba(X))
        np.testing.assert_allclose(fit.predict_proba(form), fit.predict_proba(X))
    assert make("NaiveBayes").fit(X.astype({"visits": "category"}), y).kinds_["visits"] == "categorical"


INDEXES = {
    "duplicate": pd.Index(np.arange(60) // 2),
    "string": pd.Index([f"row {number}" for number in range(60)], name="who"),
    "date": pd.date_range("2020-03-01", periods=60, tz="Europe/Paris"),
    "multi": pd.MultiIndex.from_product([["x", "y"], range(30)], names=["site", "visit"]),
    "with gaps": pd.Index([np.nan, np.nan, *range(58)]),
}


@each(ALL)
def test_results_are_on_the_tables_own_index(kind):
    X, y = table(kind)
    expected = make(kind).fit(X, y).outlier_proba(X, y)
    for index in INDEXES.values():
        X.index = index
        fit = make(kind).fit(X, pd.Series(y, index))
        assert_same(fit.outlier_proba(X, y), expected.set_axis(index))
        assert fit.idata_["outliers"].indexes["row"].is_unique


@each(SUPERVISED)
def test_a_target_in_another_order_is_refused(kind):
    X, y = table(kind)
    fit, y = make(kind).fit(X, y), pd.Series(y, X.index)
    for call in make(kind).fit, fit.score, fit.outlier_proba:
        with refused("another order", "y.loc[X.index]"):
            call(X, y[::-1])
    unrelated = y.reset_index(drop=True)
    assert_same(make(kind).fit(X, unrelated).outlier_proba(X, unrelated), fit.outlier_proba(X, y))


@each(ALL)
def test_column_names_that_are_not_strings(kind):
    X, y = table(kind)
    expected = output(make(kind).fit(X, y), X)
    tuples = pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)])
    for names in [2, 0, 1], [1, "1", 2.5], tuples, pd.date_range("2020", periods=3):
        X.columns = names
        fit = make(kind).fit(X, y)
        np.testing.assert_array_equal(output(fit, X), expected)
        assert not hasattr(fit, "feature_names_in_")
        assert "cells" not in fit.rates_ or fit.cell_outlier_proba_.columns.equals(X.columns)
        with refused("another order"):
            fit.predict(X.iloc[:, ::-1])


@each(ALL)
def test_other_columns_at_prediction(kind):
    X, y = table(kind)
    fit = make(kind).fit(X, y)
    for bad, cause in [
        (X[["a", "c"]], "lacks the column 'b'"),
        (X.assign(d=1), "has the column 'd'"),
        (X[["b", "a", "c"]], "'b' stands where 'a' stood"),
        (X[["a", "b", "c", "c"]], "named 'c'"),
    ]:
        with refused(cause):
            fit.predict(bad)


@each(ALL)
def test_the_callers_table_is_neither_changed_nor_kept(kind):
    X, y = table(kind)
    x, before = X.to_numpy(copy=True), y.copy()
    fit = make(kind).fit(x, y)
    said = answers(fit, x, y)
    assert_same((x, y), (X.to_numpy(), before))
    x[:], y[:] = 1, 0
    assert_same(answers(fit, X.to_numpy(), before), said)


# Labels


@each(CLASSIFIERS)
def test_labels_come_back_as_they_were_spelled(kind):
    X, y = table(kind)
    codes = make(kind).fit(X, y).predict(X)
    for names in ["no", "yes"], [2, 1], [False, True], [-1.0, 1.0], [0, "other"], [2**62, 2**62 + 1]:
        labels, expected = [names[code] for code in y], [names[code] for code in codes]
        forms = (
            labels,
            pd.Series(labels, dtype="category"),
            pd.array(labels, object if "other" in names else None),
        )
        for form in forms:
            fit = make(kind).fit(X, form)
            assert list(map(repr, fit.predict(X).tolist())) == list(map(repr, expected))
            assert fit.score(X, form) == np.mean(codes == y)


@each(CLASSIFIERS)
def test_bad_labels(kind):
    X, y = table(kind)
    for blank in None, np.nan, pd.NA, "", " ":
        with refused("'y', row 102", "no label"):
            make(kind).fit(X, ["no", "yes", blank, *["no"] * 57])
    for bad, cause in [
        (np.zeros(60, int), "only one class"),
        (y + 0.5, "continuous"),
        (y[:-1], "60 rows but y has 59"),
        (np.c_[y, y], "1d array"),
        ("label", "'label'"),
        (None, "requires y"),
    ]:
        with refused(cause):
            make(kind).fit(X, bad)
    fit = make(kind, outliers="labels").fit(X, y)
    with refused("row 101", "label 7", "never saw"):
        fit.outlier_proba(X, y * 7)
    with refused("needs y"):
        fit.outlier_proba(X)


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), ("high", "'high'"), (np.inf, "infinite")])
def test_a_bad_response(value, cause):
    X, y = table("LinearRegression")
    with refused("'price', row 100", cause):
        make("LinearRegression").fit(X, pd.Series([value, *y[1:]], name="price"))


@each(CLASSIFIERS)
@pytest.mark.parametrize("options", [{}, {"outliers": "labels", "label_noise": "confusion"}], ids=["", "confusion"])
def test_a_class_with_one_row(kind, options):
    X, y = table(kind)
    y[0] = 2
    fit = make(kind, **options).fit(X, y)
    assert fit.converged_ and list(fit.classes_) == [0, 1, 2] and fit.score(X, y) > 0.85


# Clean data


@each(NUMERIC_CLASSIFIERS)
@pytest.mark.parametrize("label_noise", ["uniform", "confusion"])
def test_correct_labels_of_overlapping_classes_raise_next_to_no_flags(kind, label_noise):
    flags = []
    for seed in range(5):
        y = np.arange(1000) % 2
        X = np.random.default_rng(seed).normal(size=(1000, 2)) + np.outer(y, [2, 0])
        flags.append(len(flagged(make(kind, outliers="labels", label_noise=label_noise).fit(X, y).label_error_proba_)))
    assert np.mean(flags) <= 5, flags


SITES = [*((kind, "rows") for kind in ROW_COINS), *((kind, "labels") for kind in SUPERVISED)]
FAR_TAIL = pytest.mark.xfail(strict=True, reason="One of the 1,500 cells lies 3.9 sd out by chance, and is flagged.")


def fit_to_clean_data(kind, site):
    X, y = table(kind, 500, 12 if kind in TEXT else 3)
    return make(kind, outliers=site).fit(X, y), X, y


@pytest.mark.parametrize(("kind", "site"), [*SITES, pytest.param("NaiveBayes", "cells", marks=FAR_TAIL)])
def test_clean_data_raise_no_flags(kind, site):
    fit, X, y = fit_to_clean_data(kind, site)
    assert flagged(fit.outlier_proba(X, y)) == []


@pytest.mark.parametrize(("kind", "site"), [*SITES, ("NaiveBayes", "cells")])
def test_clean_data_give_a_rate_near_zero(kind, site):
    assert np.max(fit_to_clean_data(kind, site)[0].rates_[site]) < 0.01


# New rows


@each(ALL)
@pytest.mark.parametrize("rows", [16, 18])
def test_new_rows_reuse_no_coin_and_change_nothing(kind, rows):
    X, y = table(kind, 16)
    X.iloc[0, 0], y[1] = 30, 1 - y[1]
    fit, (new, new_y) = make(kind).fit(X, y), table(kind, rows, seed=1)
    before, idata = answers(fit, X, y), fit.idata_.copy(deep=True)
    np.testing.assert_allclose(output(fit, new), np.concatenate([output(fit, new[n : n + 1]) for n in range(rows)]))
    np.testing.assert_allclose(fit.outlier_proba(new[::-1], new_y[::-1])[::-1], fit.outlier_proba(new, new_y))
    assert_same(answers(fit, X, y), before)
    assert fit.idata_.identical(idata)


@each([kind for kind in ALL if kind != "MeanShift"])
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_loo_has_one_log_likelihood_a_row(kind):
    import arviz as az

    loo = az.loo(make(kind, method="laplace", draws=100, chains=2).fit(*table(kind)).idata_, pointwise=True)
    assert loo.elpd_i.shape == (60,) and np.isfinite(loo.elpd)


# Words


@each(TEXT)
def test_sparse_formats(kind):
    X, y = table(kind, columns=6)
    x = X.to_numpy()
    expected = make(kind).fit(x, y).predict_proba(x)
    rows, columns = (np.tile(axis.ravel(), 2) for axis in np.indices(x.shape))
    repeats_and_zeros = sparse.coo_array((np.tile(x.ravel() / 2, 2), (rows, columns)))
    forms = [sparse.csr_array(x).asformat(name) for name in ("csr", "csc", "coo", "lil", "dok", "bsr")]
    forms += [sparse.csr_matrix(x, dtype=np.uint8), repeats_and_zeros]
    for form in forms:
        fit = make(kind).fit(form, y)
        np.testing.assert_allclose(fit.predict_proba(form), expected)
        np.testing.assert_allclose(fit.predict_proba(x), expected)
        assert fit.cell_outlier_proba_.nnz == np.count_nonzero(x)
    frame = X.astype(pd.SparseDtype(float, 0))
    fit = make(kind).fit(frame, y)
    np.testing.assert_allclose(fit.predict_proba(frame), expected)
    assert sparse.issparse(fit.cell_outlier_proba_) and list(fit.feature_names_in_) == list(X.columns)


@each(TEXT)
def test_sparse_input_is_never_made_dense(kind, monkeypatch):
    x, y = sparse.random_array((40, 500), density=0.05, format="csr", rng=0).ceil(), np.arange(40) % 2
    for form in sparse.csr_array, sparse.csc_array, sparse.coo_array:
        monkeypatch.setattr(form, "toarray", None)
    fit = make(kind, outliers=("labels", "rows", "cells")).fit(x, y)
    assert fit.predict(x).shape == (40,) and sparse.issparse(fit.outlier_proba(x, site="cells"))


def test_bad_counts():
    X, y = table("MultinomialNB")
    X.iloc[4, 1] = -1
    for form, cell in (X, "'b', row 104"), (sparse.csr_array(X), "1, row 4"):
        with refused("Negative", cell):
            make("MultinomialNB").fit(form, y)
    with refused("1, row 4", "infinite"):
        make("BernoulliNB").fit(sparse.csr_array(X.replace(-1, np.inf)), y)


@each(TEXT)
def test_raw_text(kind):
    texts, y = ["Red red rose", "blue sea", None, "deep BLUE sky", "red wine, rosé", ""], ["r", "b"] * 3
    new = ["a red unicorn", "unicorn", None]
    fit = make(kind).fit(texts, y)
    assert fit.vocabulary_ == ["blue", "deep", "red", "rose", "rosé", "sea", "sky", "wine"]
    expected = fit.predict_proba(new)
    assert fit.predict(new)[0] == "r" and expected[1].tolist() == expected[2].tolist()
    forms = tuple, np.array, pd.Series, pd.Categorical, lambda texts: pd.DataFrame({"body": texts}, dtype="string")
    for form in forms:
        fit = make(kind).fit(form(texts), y)
        np.testing.assert_allclose(fit.predict_proba(form(new)), expected)
        assert len(fit.predict(fit.simulate(5)[0])) == 5
    for bad in "red rose", np.ones((2, 8)), [1.0, 2.0], sparse.eye_array(8):
        with refused("fitted on raw text"):
            fit.predict(bad)
    with refused("no word"):
        make(kind).fit(["a", "?"], [0, 1])


# Arguments


def background_density(fit):
    return np.exp(fit.offset_) * (1 - fit.rates_["rows"]) / fit.rates_["rows"]


@pytest.mark.parametrize(
    ("columns", "bounds", "volume"),
    [
        (3, (-5, 5), 1000),
        (3, [-5, 5], 1000),
        (3, (-5, [5, 15, 25]), 6000),
        (3, np.array([[-5, -5, -5], [5, 15, 25]]), 6000),
        (3, [(-5, 5), (-5, 15), (-5, 25)], 6000),
        (3, {"c": (-5, 25), "a": (-5, 5), "b": (-5, 15)}, 6000),
        (3, (pd.Series({"c": -25, "a": -5, "b": -15}), [5, 15, 25]), 15000),
        (2, ([-9, -8], [5, 7]), 14 * 15),
        (2, [(-9, -8), (5, 7)], 2),
        (2, np.array([[-5, 5], [-5, 15]]), 200),
        (2, pd.DataFrame({"b": [-10, 10], "a": [-5, 5]}), 200),
    ],
)
def test_the_forms_of_bounds(columns, bounds, volume):
    X, _ = table("Gaussian", columns=columns)
    assert background_density(make("Gaussian", bounds=bounds, rate=0.1).fit(X)) == pytest.approx(1 / volume)


def test_bounds_for_some_columns_and_for_the_response():
    X, _ = table("Gaussian")
    narrow, wide = (make("Gaussian", bounds={"b": (-end, end)}).fit(X) for end in (5, 50))
    assert background_density(narrow) == pytest.approx(10 * background_density(wide))
    X, y = table("LinearRegression")
    for outliers, name in ("labels", "y"), ("rows", "price"):
        fit = make("LinearRegression", outliers=outliers, rate=0.5, bounds={name: (100, 101)})
        assert 100 < fit.fit(X, y if name == "y" else pd.Series(y, name=name)).simulate()[1].max() < 101
    X, y = mixed(40, np.random.default_rng(0))
    by_name = make("NaiveBayes", bounds={"size": (0, 20), "visits": (0, 30)}).fit(X, y)
    by_place = make("NaiveBayes", bounds=(0, [20, 30, np.nan, np.nan])).fit(X, y)
    assert_same(by_name.cell_outlier_proba_, by_place.cell_outlier_proba_)
    with refused("'paid'", "not a numeric column"):
        make("NaiveBayes", bounds={"paid": (0, 1)}).fit(X, y)


def test_the_forms_of_rate():
    X, y = table("LDA")
    sites = {"outliers": ("labels", "rows")}
    assert make("LDA", rate=0.2, **sites).fit(X, y).rates_ == {"labels": 0.2, "rows": 0.2}
    fit = make("LDA", rate={"rows": 0.3}, **sites).fit(X, y)
    assert fit.rates_["rows"] == 0.3 and fit.rates_["labels"] < 0.05
    assert "row_rate = 0.3 (fixed)" in fit.describe_priors()


@each([kind for kind in ALL if kind != "MeanShift"])
def test_the_ends_of_the_rate(kind):
    X, y = table(kind)
    assert not np.any(make(kind, rate=0).fit(X, y).outlier_proba(X, y))
    assert np.isfinite(make(kind, rate=1).fit(X, y).outlier_proba(X, y)).all(axis=None)


@pytest.mark.parametrize(
    ("kind", "options", "prior", "read", "expected"),
    [
        ("Gaussian", {}, {"rate": (3e6, 7e6)}, lambda fit: fit.rates_["rows"], 0.3),
        ("LDA", {}, {"rate": (1, 1), "label_rate": (2e6, 8e6)}, lambda fit: fit.rates_["labels"], 0.2),
        ("NaiveBayes", {}, {"cell_rate": (1e6, 9e6)}, lambda fit: fit.rates_["cells"], 0.1),
        ("Gaussian", {}, {"mean": ([0.1, 0.2, 0.3], 1e-5)}, lambda fit: fit.location_, [0.1, 0.2, 0.3]),
        ("Gaussian", {}, {"scale": (10**7, 2)}, lambda fit: fit.covariance_, 4 * np.eye(3)),
        ("NaiveBayes", {}, {"scale": (1e7, 2)}, lambda fit: fit.var_, 4),
        ("QDA", {}, {"class_weights": [3e6, 1e6]}, lambda fit: fit.class_prior_, [0.75, 0.25]),
        ("LDA", {"label_noise": "confusion"}, {"confusion": (9e6, 1e6)}, lambda fit: np.diag(fit.confusion_), 0.9),
        ("LogisticRegression", {}, {"coef": (0.5, 1e-4), "intercept": (0, 1)}, lambda fit: fit.coef_, 0.5),
        ("LinearRegression", {}, {"noise": (1e7, 2), "intercept": (0, 9)}, lambda fit: fit.scale_, 2),
    ],
)
def test_an_overwhelming_prior_sets_its_parameter(kind, options, prior, read, expected):
    np.testing.assert_allclose(read(make(kind, prior=prior, **options).fit(*table(kind))), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "options", "parts"),
    [
        ("Gaussian", {"bounds": (5, -5)}, ["'a'", "rising"]),
        ("Gaussian", {"bounds": (0, [1, np.inf, 1])}, ["'b'", "finite"]),
        ("Gaussian", {"bounds": {"d": (0, 1)}}, ["bounds", "'d'"]),
        ("Gaussian", {"bounds": {"a": 5}}, ["'a'", "(lower, upper)"]),
        ("Gaussian", {"bounds": np.zeros((4, 4))}, ["bounds must be"]),
        ("Gaussian", {"bounds": "auto"}, ["bounds must be"]),
        ("LinearRegression", {"bounds": {"a": (0, 1)}}, ["bounds", "'a'"]),
        ("LogisticRegression", {"bounds": (0, 1)}, ["no bounds"]),
        ("BernoulliNB", {"bounds": (0, 1)}, ["no bounds"]),
        ("LDA", {"rate": 1.5}, ["rate", "1.5"]),
        ("LDA", {"rate": np.nan}, ["rate", "nan"]),
        ("LDA", {"rate": np.eye(3)}, ["rate must be"]),
        ("LDA", {"rate": {"rows": 0.1}}, ["'rows'", "labels"]),
        ("Gaussian", {"rate": 0.1, "process": "one-inlier"}, ["rate must be None"]),
        ("LDA", {"prior": np.ones(2)}, ["'weak', 'flat'"]),
        ("LDA", {"prior": "strong"}, ["'weak', 'flat'"]),
        ("LDA", {"prior": {"means": (0, 1)}}, ["'means'", "mean, rate, scale"]),
        ("LDA", {"prior": {"mean": (0, -1)}}, ["prior['mean']", "positive"]),
        ("LDA", {"prior": {"mean": (np.zeros((4, 4)), 1)}}, ["prior['mean']", "(2, 3)"]),
        ("LDA", {"prior": {"rate": 0.1}}, ["prior['rate']", "(a, b)"]),
        ("LDA", {"prior": {"class_weights": "equal"}}, ["prior['class_weights']"]),
        ("LDA", {"method": "advi"}, ["'map', 'laplace' or 'nuts'"]),
        ("LDA", {"method": "nuts", "prior": "flat"}, ["improper"]),
        ("LDA", {"draws": 0}, ["draws"]),
        ("LDA", {"chains": 1.5}, ["chains"]),
        ("LDA", {"n_jobs": 0}, ["n_jobs"]),
        ("LDA", {"random_state": -1}, ["random_state"]),
        ("LDA", {"sampler_kwargs": 5}, ["sampler_kwargs"]),
        ("LDA", {"sampler_kwargs": {"tune": 0}}, ["tune", "1 or more"]),
        ("LDA", {"sampler_kwargs": {"target_accept": 95}}, ["target_accept", "95"]),
        ("LDA", {"sampler_kwargs": {"cores": 2}}, ["'cores'", "n_jobs"]),
        ("LDA", {"method": "nuts", "sampler_kwargs": {"max_treedepth": 3}}, ["sampler", "max_treedepth"]),
        ("LDA", {"sampler_kwargs": {"draws": 5}}, ["sampler_kwargs", "'draws'"]),
        ("Gaussian", {"scale": np.eye(3)}, ["scale", "3 columns"]),
        ("MeanShift", {"bandwidth": 0}, ["bandwidth"]),
        ("MeanShift", {"max_seeds": 0}, ["max_seeds"]),
        ("LogisticRegression", {"max_norm": -1}, ["max_norm"]),
        ("MultinomialNB", {"alpha": -1}, ["alpha"]),
    ],
)
def test_bad_arguments(kind, options, parts):
    with refused(*parts):
        make(kind, **options).fit(*table(kind))


def test_bounds_that_can_be_read_two_ways():
    with refused("two ways", "dict"):
        make("Gaussian", bounds=[[-9, -8], [5, 7]]).fit(table("Gaussian", columns=2)[0])


def test_bad_questions_to_a_fit():
    X, y = table("LDA")
    fit = make("LDA").fit(X, y)
    for call, cause in [
        (lambda: fit.outlier_proba(X, site="rows"), "Its sites: labels"),
        (lambda: make("LDA", outliers=None).fit(X, y).outlier_proba(X), "textbook"),
        (lambda: fit.simulate(-1), "n_samples"),
        (lambda: fit.summary(90), "prob"),
    ]:
        with refused(cause):
            call()


@pytest.mark.parametrize(
    ("kind", "options", "shape", "classes", "limit"),
    [
        ("Gaussian", {}, (6, 1001), 2, "1,000 columns"),
        ("QDA", {}, (6, 1001), 2, "1,000 columns"),
        ("NaiveBayes", {}, (1001, 2), 1001, "limit is 1,000"),
        ("MultinomialNB", {"method": "nuts"}, (6, 1100), 2, "method='map'"),
        ("LDA", {"method": "laplace"}, (6, 70), 2, "method='map'"),
    ],
)
def test_limits_are_refused_before_any_fitting(kind, options, shape, classes, limit, monkeypatch):
    monkeypatch.setattr("inlier.inference.zoo_engines.find_modes", None)
    with refused(limit):
        make(kind, **options).fit(np.random.default_rng(0).random(shape), np.arange(shape[0]) % classes)
