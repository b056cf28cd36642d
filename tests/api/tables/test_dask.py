"""A Dask table gives the fit that it gives in memory, and is never computed whole."""

import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import asdict

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from dask.callbacks import Callback
from scipy import sparse

import inlier


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def blobs(rows, columns=3, seed=0):
    """Sorted by class, so that no partition is like the whole."""
    rng = np.random.default_rng(seed)
    y = np.sort(rng.integers(3, size=rows))
    x = rng.normal(size=(rows, columns)) + 4 * rng.normal(size=(3, columns))[y]
    x = np.where(rng.random(x.shape) < 0.02, rng.uniform(-30, 30, x.shape), x)
    return x, np.where(rng.random(rows) < 0.1, rng.integers(3, size=rows), y)


def mixed(rows):
    (x, y), rng = blobs(rows), np.random.default_rng(1)
    frame = pd.DataFrame(x, columns=["a", "b", "c"], index=np.arange(rows) * 2)
    frame.loc[rng.random(rows) < 0.05, "b"] = np.nan
    frame.loc[frame.index[: rows // 2], "c"] = np.nan
    frame["colour"] = np.array(["red", "green", "blue", "grey"])[y + (rng.random(rows) < 0.3)]
    frame.loc[frame.index[-1], "colour"] = "late"
    frame["flag"] = rng.random(rows) < 0.2 + 0.3 * y
    frame["halves"] = np.arange(rows) // (rows // 2)  # Constant in every partition.
    frame["thirds"] = np.arange(rows) % 2 + (np.arange(rows) == rows - 1) * 2  # Binary until the last row.
    frame["visits"] = rng.poisson(2 + 3 * y)
    frame["id"] = [f"r{row}" for row in range(rows)]
    frame = frame.assign(constant=1.5, empty=np.nan, twin=frame["a"], nearly_twin=np.append(x[:-1, 0], 0))
    return frame, pd.Series(np.array(["ant", "bee", "cat"])[y], frame.index, name="kind")


def in_chunks(x, y, parts=4):
    rows = len(x) // parts + 1
    return da.from_array(x, (rows, 2)), da.from_array(y, rows + 7)


def assert_same_fit(lazy, eager, tolerance=1e-5):
    assert lazy.converged_ and lazy.idata_.attrs["verdict"] == eager.idata_.attrs["verdict"]
    assert lazy.describe_priors() == eager.describe_priors()
    xr.testing.assert_allclose(
        lazy.idata_["posterior"].dataset, eager.idata_["posterior"].dataset, tolerance, tolerance
    )
    assert list(lazy.rates_) == list(eager.rates_)
    for site, rate in eager.rates_.items():
        np.testing.assert_allclose(lazy.rates_[site], rate, atol=tolerance)


def as_counts(x):
    return np.abs(x).round() // 3


CASES = [
    (inlier.Gaussian(), None),
    (inlier.Gaussian(outliers=("cells", "rows")), lambda x: x[:, :2]),
    (inlier.LDA(label_noise="confusion"), None),
    (inlier.QDA(outliers="rows"), None),
    (inlier.QDA(outliers=None, prior="flat"), None),
    (inlier.NaiveBayes(outliers=("labels", "cells"), background="marginal"), None),
    (inlier.NaiveBayes(process="one-inlier"), None),
    (inlier.NaiveBayes(training="counts"), None),
    (inlier.LogisticRegression(), None),
    (inlier.LinearRegression(outliers=("labels", "rows")), None),
    (inlier.BernoulliNB(), as_counts),
    (inlier.MultinomialNB(outliers="rows"), as_counts),
]


@pytest.mark.parametrize(("model", "prepare"), CASES, ids=lambda case: str(case) if hasattr(case, "fit") else "")
def test_an_array_gives_the_fit_and_the_answers_of_memory(model, prepare):
    x, y = blobs(6_500)
    x = prepare(x) if prepare else x
    y = x @ [1, 2, 3] + 5 * np.sin(np.arange(len(x))) if isinstance(model, inlier.LinearRegression) else y
    X, Y = in_chunks(x, y)
    eager, lazy = pickle.loads(pickle.dumps(model.fit(x, y))), model.fit(X, Y)
    assert_same_fit(lazy, eager, 1e-8)
    assert lazy.score(X, Y) == pytest.approx(eager.score(x, y))
    for method in "predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples":
        if hasattr(lazy, method):
            answer, expected = getattr(lazy, method)(X), getattr(eager, method)(x)
            assert isinstance(answer, da.Array) and (answer.shape, answer.dtype) == (expected.shape, expected.dtype)
            np.testing.assert_allclose(answer.compute(), expected, 1e-6, 1e-6)
    for site in lazy.rates_:
        np.testing.assert_allclose(lazy.outlier_proba(X, Y, site).compute(), eager.outlier_proba(x, y, site), atol=1e-6)


def test_the_summaries_of_long_columns_are_exactly_those_of_memory():
    x, y = blobs(45_000, 4)
    x[::7, 0], x[:44_000, 1], x[-1, 2] = np.nan, np.nan, 1e12
    x[:, 3], x[-3:, 3] = 0, [7, 7.5, 900]
    X, Y = in_chunks(x, y, 11)
    lazy, eager = (inlier.NaiveBayes(outliers=None).fit(*data)._training.summary for data in ((X, Y), (x, y)))
    np.testing.assert_equal(asdict(lazy), asdict(eager))
    assert lazy.upper[2] < 100 and lazy.resolution[3] == 0.5


def test_a_long_regression_agrees_within_the_stated_tolerance():
    """Its noise is first estimated from other rows than in memory."""
    x, y = blobs(45_000)
    y = x @ [1, 2, 3] + np.where(y == 0, 40, 1) * np.random.default_rng(5).normal(size=len(x))
    lazy, eager = (inlier.LinearRegression().fit(*data) for data in (in_chunks(x, y), (x, y)))
    for name in "coef_", "intercept_", "scale_":
        np.testing.assert_allclose(getattr(lazy, name), getattr(eager, name), atol=1e-3 * eager.scale_)


@pytest.fixture(scope="module")
def table():
    X, y = mixed(1_200)
    model = inlier.NaiveBayes(outliers=("cells", "labels"), kinds={"visits": "count"})
    whole = dd.from_pandas(X.assign(kind=y), npartitions=4)
    lazy_X, lazy_y = whole.drop(columns="kind"), whole["kind"]
    with dask.config.set(scheduler="synchronous"):
        return X, y, lazy_X, lazy_y, pickle.loads(pickle.dumps(model.fit(X, y))), model.fit(lazy_X, lazy_y)


def test_a_frame_has_its_kinds_and_categories_learned_from_all_partitions(table):
    X, _, lazy_X, lazy_y, eager, lazy = table
    assert_same_fit(lazy, eager, 1e-4)
    assert lazy._schema.columns == eager._schema.columns
    assert list(lazy.set_aside_) == ["id", "constant", "empty", "twin"]
    assert (lazy.kinds_["halves"], lazy.kinds_["thirds"], lazy.target_name_) == ("binary", "normal", "kind")
    assert list(lazy.feature_names_in_) == list(X) and list(lazy.rates_["cells"].index) == list(X)
    assert list(lazy.predict(lazy_X).compute()) == list(eager.predict(X))
    proba = pd.DataFrame(eager.predict_proba(X), X.index, ["ant", "bee", "cat"])
    pd.testing.assert_frame_equal(lazy.predict_proba(lazy_X).compute(), proba, atol=1e-3)
    cells, labels = dask.compute(*(lazy.outlier_proba(lazy_X, lazy_y, site) for site in ("cells", "labels")))
    pd.testing.assert_frame_equal(cells, eager.cell_outlier_proba_, atol=1e-3)
    pd.testing.assert_series_equal(labels, eager.label_error_proba_, atol=1e-3)


def test_predictions_are_lazy_and_a_later_fit_does_not_change_them():
    x, y = blobs(300)
    frame, fit, ran = dd.from_pandas(pd.DataFrame(x).assign(y=y), npartitions=3), inlier.LDA().fit(x, y), []
    X, expected = frame.drop(columns="y"), fit.outlier_proba(x, y)
    with Callback(start=ran.append):
        fit.predict(X), fit.predict_proba(X)
        proba = fit.outlier_proba(X, frame["y"])
        assert not ran
        fit.fit(-x, y)
        np.testing.assert_allclose(proba.compute(), expected)
        assert ran


def test_parquet_files_with_empty_partitions_and_an_index_that_restarts(tmp_path):
    x, y = blobs(900)
    frame = pd.DataFrame(x, columns=list("abc")).assign(y=y)
    for number, rows in enumerate([slice(0), slice(400), slice(0), slice(400, 401), slice(401, 900)]):
        frame[rows].to_parquet(tmp_path / f"part.{number}.parquet", index=False)
    whole = dd.read_parquet(tmp_path)
    X, eager = whole[list("abc")], inlier.QDA().fit(frame[list("abc")], frame["y"])
    for target in whole["y"], whole[["y"]], y, list(y), da.from_array(y, 250):
        lazy = inlier.QDA().fit(X, target)
        assert_same_fit(lazy, eager)
    judged = whole.assign(guess=lazy.predict(X), wrong=lazy.outlier_proba(X, whole["y"])).compute()
    np.testing.assert_array_equal(judged["guess"], eager.predict(frame[list("abc")]))
    np.testing.assert_allclose(judged["wrong"], eager.label_error_proba_, atol=1e-4)
    np.testing.assert_allclose(lazy.outlier_proba(X, y).compute(), judged["wrong"])


def test_chunks_of_unknown_size():
    x, y = blobs(600)
    X, Y = da.from_array(x, (200, 3)), da.from_array(y, 200)
    tame = abs(x[:, 0]) < 8
    lazy = inlier.QDA().fit(X[abs(X[:, 0]) < 8], Y[abs(X[:, 0]) < 8])
    assert_same_fit(lazy, inlier.QDA().fit(x[tame], y[tame]))
    np.testing.assert_array_equal(lazy.predict(X[abs(X[:, 0]) < 8]).compute(), lazy.predict(x[tame]))


@pytest.mark.parametrize("wrap", [da.from_array, dd.from_array])
def test_two_fits_with_the_same_arguments_are_not_taken_for_one(wrap):
    x, y = blobs(300)
    one, other = (inlier.QDA().fit(x, labels).predict(wrap(x)) for labels in (y, (y + 1) % 3))
    assert (one != other).all().compute()


@pytest.mark.slow
def test_the_table_is_never_held_whole():
    X = da.random.default_rng(0).normal(size=(600_000, 10), chunks=(10_000, 10))
    inlier.Gaussian(outliers=None).fit(X[:10])  # The imports are not to be counted.
    tracemalloc.start()
    fit = inlier.Gaussian(outliers=None).fit(X)
    assert fit.predict(X).sum().compute() > 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_the_fit_is_saved_and_pickled_without_rows(table, tmp_path):
    X, _, _, _, eager, lazy = table
    lazy.save(tmp_path / "fit.nc")
    pickled = pickle.dumps(lazy)
    assert len(pickled) < len(pickle.dumps(eager)) / 5 and b"dask" not in pickled
    for again in inlier.load(tmp_path / "fit.nc"), pickle.loads(pickled):
        np.testing.assert_array_equal(again.predict_proba(X), lazy.predict_proba(X))
        pd.testing.assert_frame_equal(again.summary(), lazy.summary())
    summary = lazy.summary()
    np.testing.assert_allclose(summary["estimate"], eager.summary()["estimate"], 1e-4, 1e-4)
    assert summary["lower"].isna().all() and summary.loc["label_rate", "note"] == "no interval from a Dask table"


def test_a_confusion_rate_survives_saving(tmp_path):
    fit = inlier.LDA(label_noise="confusion").fit(*in_chunks(*blobs(300)))
    fit.save(tmp_path / "fit.nc")
    assert inlier.load(tmp_path / "fit.nc").summary().loc["label_rate", "estimate"] == fit.rates_["labels"] > 0.01


@pytest.mark.parametrize(
    ("ask", "error", "advice"),
    [
        (lambda fit: fit.label_error_proba_, AttributeError, r"outlier_proba\(X, y, site='labels'\)"),
        (lambda fit: fit.cell_outlier_proba_, AttributeError, r"outlier_proba\(X, y, site='cells'\)"),
        (lambda fit: fit.suggested_labels_, AttributeError, r"predict\(X\)"),
        (lambda fit: fit.model_, AttributeError, "build on a sample"),
        (lambda fit: fit.simulate(5), ValueError, "Fit a sample"),
        (lambda fit: fit.compute_log_likelihood(), ValueError, "Fit a sample"),
        (lambda fit: fit.sample_posterior_predictive(), ValueError, "Fit a sample"),
    ],
)
def test_what_needs_the_rows_says_what_to_do(table, ask, error, advice):
    with pytest.raises(error, match=f"keeps no rows.*{advice}"):
        ask(table[-1])


def fitted(model):
    return model.fit(*blobs(60))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: inlier.QDA(method="nuts").fit(X, y), "takes method='map'"),
        (lambda X, y: inlier.QDA(method="laplace").fit(X, y), "takes method='map'"),
        (lambda X, y: inlier.MeanShift().fit(X), "compete"),
        (lambda X, y: inlier.LogisticRegression(process="one-inlier").fit(X, y), "compete"),
        (lambda X, y: fitted(inlier.Gaussian(process="one-inlier")).outlier_proba(X), "compete"),
        (lambda X, y: inlier.MultinomialNB().build(X, y), "build takes no Dask table"),
        (lambda X, y: inlier.audit(dd.from_dask_array(X)), "Dask"),
        (lambda X, y: inlier.QDA().fit(blobs(60)[0], y), "y is a Dask collection and X is not"),
        (lambda X, y: inlier.QDA().fit(X), "requires y"),
        (lambda X, y: inlier.QDA().fit(X, y[:50]), "60 rows but y has 50"),
        (lambda X, y: inlier.QDA().fit(X, X), "1d array"),
        (lambda X, y: inlier.QDA().fit(X[:, 0], y), "rows and columns"),
        (lambda X, y: inlier.QDA().fit(X, dd.from_dask_array(y.rechunk(60))), "not partitioned alike"),
        (lambda X, y: inlier.QDA().fit(xr.DataArray(X), y), r"pass X\.data"),
        (lambda X, y: inlier.QDA().fit(dask.delayed(X), y), "array or DataFrame"),
        (lambda X, y: inlier.BernoulliNB().fit(X.map_blocks(sparse.csr_matrix), y), "dense"),
        (lambda X, y: fitted(inlier.QDA()).predict(X[:, :2]), "2 features"),
        (lambda X, y: fitted(inlier.QDA()).outlier_proba(X), "needs y"),
        (lambda X, y: fitted(inlier.QDA()).score(X, y, sample_weight=y), "sample_weight"),
    ],
)
def test_a_refusal_computes_nothing(call, message):
    ran = []
    with Callback(start=ran.append), pytest.raises(ValueError, match=message):
        call(*in_chunks(*blobs(60)))
    assert not ran


@pytest.mark.parametrize(
    ("model", "column", "value", "message"),
    [
        (inlier.Gaussian(), "b", np.inf, "^Partition 4: Column 'b', row 997, holds inf"),
        (inlier.LinearRegression(), "y", np.nan, "^Partition 4: Column 'y', row 997, holds no value"),
        (inlier.LDA(), "b", "n/a", "^Partition 4: Column 'b', row 997, holds the text 'n/a'"),
        (inlier.NaiveBayes(), "b", "n/a", "Column 'b', row 997, holds the text 'n/a'"),
        (inlier.NaiveBayes(kinds={"b": "count"}), "b", -1, "^Partition 4: Column 'b', row 997, .* not a count"),
        (inlier.MultinomialNB(), "b", -1, "^Partition 4: .*Column 'b', row 997, is not a count"),
        (inlier.QDA(), "y", np.nan, "^Partition 4: Column 'y', row 997, holds no label"),
    ],
)
def test_a_bad_value_in_a_late_partition_is_named(model, column, value, message):
    x, y = blobs(1_000)
    frame = pd.DataFrame(np.abs(x).round(), columns=list("abc")).assign(y=y).astype({column: type(value)})
    frame.loc[997, column] = value
    whole = dd.from_pandas(frame, npartitions=5)
    with pytest.raises(ValueError, match=message):
        model.fit(whole.drop(columns="y"), whole["y"])
    assert not hasattr(model, "idata_")


def test_an_array_names_a_bad_row_by_its_place_in_the_whole():
    x, y = blobs(1_000)
    fit, x[997, 1] = inlier.QDA().fit(x, y), np.inf
    with pytest.raises(ValueError, match="Column 1, row 997, holds inf"):
        fit.predict(in_chunks(x, y)[0]).compute()


def test_partitions_of_x_and_y_that_differ_in_length_are_refused():
    x, y = blobs(60)
    X, Y = dd.from_dask_array(da.from_array(x, (30, 3))), dd.from_dask_array(da.from_array(y, 40))
    with pytest.raises(ValueError, match="not partitioned alike"):
        inlier.QDA().fit(X, Y)


def test_too_many_categories_are_refused_unless_they_are_an_id(monkeypatch):
    monkeypatch.setattr("inlier.tables.chunked.surveying.MAX_CATEGORIES", 50)
    x, y = blobs(600)
    frame = pd.DataFrame({"a": x[:, 0], "id": [f"r{row}" for row in range(600)]})
    assert list(inlier.NaiveBayes().fit(dd.from_pandas(frame, npartitions=3), y).set_aside_) == ["id"]
    frame["town"] = [f"t{row % 60}" for row in range(600)]
    with pytest.raises(ValueError, match="'town' has over 50 categories"):
        inlier.NaiveBayes().fit(dd.from_pandas(frame, npartitions=3), y)


def test_a_fit_on_raw_text_predicts_a_dask_series():
    texts = pd.Series(["red green", "green red red", "cat dog", "dog dog cat"])
    fit = inlier.MultinomialNB().fit(texts, list("aabb"))
    assert list(fit.predict(dd.from_pandas(texts, npartitions=2)).compute()) == list("aabb")


@pytest.mark.slow
def test_dask_is_not_imported_for_a_table_in_memory():
    script = """
import sys, xarray
xarray.DataArray([0], {"a": [0]}).to_series()  # An old xarray imports dask and numba by itself.
before = set(sys.modules)
import inlier, numpy as np
x = np.random.default_rng(0).normal(size=(50, 2))
fit = inlier.QDA().fit(x, np.arange(50) % 2)
fit.predict(x), fit.summary()
print(sorted({"dask", "distributed", "numba", "pymc", "sklearn"} & (set(sys.modules) - before)))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "['sklearn']\n", run.stderr
