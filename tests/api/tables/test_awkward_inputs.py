"""Types, indexes, labels and words, in the forms that break other tools."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from awkward import (
    ALL,
    CLASSIFIERS,
    NEED_EVERY_CELL,
    NUMERIC_CLASSIFIERS,
    ROW_COINS,
    SUPERVISED,
    TEXT,
    each,
    flagged,
    make,
    output,
    refused,
    table,
)
from fit_answers import answers, assert_same
from scipy import sparse
from zoo import mixed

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


def fit_to_clean_data(kind, site):
    X, y = table(kind, 500, 12 if kind in TEXT else 3)
    return make(kind, outliers=site).fit(X, y), X, y


@pytest.mark.parametrize(("kind", "site"), [*SITES, ("NaiveBayes", "cells")])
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
