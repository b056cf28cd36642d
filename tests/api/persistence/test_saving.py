"""`save` and `inlier.load`."""

import datetime
import json
import pickle
import subprocess
import sys
from dataclasses import dataclass

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from fit_answers import answers, assert_same
from places import ROOT, SAVED
from scipy import sparse
from zoo import ZOO, mixed, numbers, one_of_each_kind, over

import inlier
from inlier.persistence.json_forms import pack, unpack
from inlier.persistence.record import FORMAT_VERSION

pytestmark = pytest.mark.filterwarnings("ignore:Not converged")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.nc"


@pytest.fixture(scope="module")
def fit():
    return inlier.NaiveBayes().fit(*mixed(20, np.random.default_rng(0)))


def assert_survives(fit, X, y, path):
    fit.save(path)
    loaded = inlier.load(path)
    assert type(loaded) is type(fit)
    assert_same(loaded.get_params(), fit.get_params())
    assert_same(answers(loaded, X, y), answers(fit, X, y))
    return loaded


@over(ZOO)
def test_a_map_fit_survives(case, path):
    X, y = case.data(20)
    fit = case.estimator().fit(X, y)
    assert assert_survives(fit, X, y, path).idata_.identical(fit.idata_)


def change_every_default(monkeypatch):
    monkeypatch.setattr("inlier.models.priors.hyperparameters.RATE_PRIOR", (5.0, 5.0))
    monkeypatch.setattr("inlier.models.priors.hyperparameters._PRIOR_VARIANCE_SHARE", 3.0)
    monkeypatch.setattr("inlier.models.families.logistic._COEF_SD", 0.1)
    monkeypatch.setattr("inlier.models.priors.column_summary._BOX_SDS", 50.0)
    monkeypatch.setattr("inlier.estimators.naive_bayes.UNIDENTIFIED_RATE", 0.4)
    monkeypatch.setattr("inlier.estimators.mean_shift._NEIGHBOUR_SHARE", 0.9)
    monkeypatch.setattr("inlier.inference.zoo.averaging.thinned", lambda draws, x: draws[:1])


@over(one_of_each_kind())
@pytest.mark.parametrize("method", ["laplace", "nuts"])
def test_a_posterior_survives_even_into_a_release_with_other_defaults(case, method, path, monkeypatch):
    X, y = case.data(20)
    fit = case.estimator(method=method, draws=8, chains=1, sampler_kwargs={"tune": 10, "maxdepth": 3}).fit(X, y)
    expected = answers(fit, X, y), fit.summary()
    fit.save(path)
    change_every_default(monkeypatch)
    loaded = inlier.load(path)
    assert_same((answers(loaded, X, y), loaded.summary()), expected)
    assert loaded.idata_.identical(fit.idata_)


@pytest.mark.slow
def test_a_new_process_gives_the_same_numbers(tmp_path):
    expected = {}
    for case in one_of_each_kind():
        X, y = case.data(20)
        fit = case.estimator().fit(X, y)
        fit.save(tmp_path / case.kind)
        expected[case.kind] = answers(fit, X, y)
    script = f"""
import pickle, sys, inlier
sys.path.append({str(ROOT / "tests" / "support")!r})
from fit_answers import answers
from scipy import sparse
from zoo import one_of_each_kind
said = {{case.kind: answers(inlier.load(case.kind), *case.data(20)) for case in one_of_each_kind()}}
sys.stdout.buffer.write(pickle.dumps(said))
"""
    run = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, cwd=tmp_path, check=True)
    assert_same(pickle.loads(run.stdout), expected)


def test_arviz_opens_the_file(path):
    import arviz as az

    fit = inlier.LDA(method="laplace", draws=50, chains=2, random_state=0).fit(*numbers(30, np.random.default_rng(0)))
    fit.save(path)
    opened = az.from_netcdf(path)
    pd.testing.assert_frame_equal(az.summary(opened), az.summary(fit.idata_))
    assert opened["log_likelihood"].to_dataset().identical(fit.idata_["log_likelihood"].to_dataset())


def test_the_file_holds_only_numbers_text_and_json(fit, path, monkeypatch):
    fit.save(path)
    for node in xr.load_datatree(path).subtree:
        for name, variable in node.variables.items():
            if name == "header":
                assert json.loads(variable.values.tobytes())["estimator"] == "NaiveBayes"
            else:
                assert variable.dtype.kind in "fiub" or all(isinstance(text, str) for text in variable.values)
    for name in "load", "loads", "Unpickler":
        monkeypatch.setattr(pickle, name, None)
    assert inlier.load(path).kinds_ == fit.kinds_


def test_a_loaded_fit_has_its_model_and_can_be_saved_again(fit, path):
    fit.save(path)
    first = inlier.load(path)
    assert set(first.model_.named_vars) == set(fit.model_.named_vars)
    first.compute_log_likelihood()
    assert "log_likelihood" in assert_survives(first, *mixed(20, np.random.default_rng(1)), path).idata_


def test_the_fit_is_saved_and_not_later_changes(path):
    X, y = numbers(20, np.random.default_rng(0))
    rate = {"labels": 0.2}
    fit = inlier.LDA(rate=rate, method="laplace", draws=10, random_state=np.random.default_rng(0)).fit(X, y)
    rate["labels"] = 0.9
    fit.set_params(outliers="rows").idata_ = fit.idata_.isel(draw=slice(2))
    fit.save(path)
    assert_same(answers(inlier.load(path), X, y), answers(fit, X, y))


def test_a_subclass_comes_back_as_the_estimator_that_it_extends(path):
    @dataclass(kw_only=True, eq=False, repr=False)
    class Tagged(inlier.LDA):
        tag: str = "mine"

    Tagged().fit(*numbers(20, np.random.default_rng(0))).save(path)
    assert type(inlier.load(path)) is inlier.LDA


# Odd names


DAYS = pd.date_range("2020-03-20", periods=12, tz="Europe/Paris", name="day")
INDEXES = {
    "range": pd.RangeIndex(24, 0, -2, name=("a", 1)),
    "repeats": pd.Index([5] * 12),
    "text": pd.Index(["", "a/b", "né", "\0", "two\nlines", None, *"uvwxyz"]),
    "anything": pd.Index([1, "1", 2.5, None, ("a", 1), datetime.date(2020, 1, 1), DAYS[0], *range(5)], dtype=object),
    "times": DAYS,
    "durations": DAYS - DAYS[0],
    "periods": pd.period_range("2020", periods=12, freq="M"),
    "intervals": pd.interval_range(0, 12),
    "nullable": pd.Index([None, *range(11)], dtype="Int8"),
    "arrow": pd.Index(DAYS, dtype="timestamp[us, tz=UTC][pyarrow]"),
    "bins": pd.CategoricalIndex(pd.cut(np.arange(12), 3)),
    "multi": pd.MultiIndex.from_arrays([DAYS, list("ab") * 6]),
}


@pytest.mark.parametrize("name", INDEXES)
def test_an_index_has_an_exact_json_form(name):
    back = unpack(json.loads(json.dumps(pack(INDEXES[name]))))
    pd.testing.assert_series_equal(pd.Series(0, back), pd.Series(0, INDEXES[name]), check_freq=False)


@pytest.mark.parametrize("name", ["repeats", "text", "anything", "times", "multi"])
def test_an_index_survives(name, path):
    x, y = numbers(12, np.random.default_rng(0))
    X = pd.DataFrame(x, INDEXES[name])
    assert_survives(inlier.LDA().fit(X, y), X, y, path)


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        (["a/b", "a b", "a.b", ""], ["x", "né/e"]),
        (["row", "色", "draw", "\0"], [False, True]),
        ([3, "3", 2.5, 0], [0, "other"]),
        (pd.MultiIndex.from_product([["a", "b"], [1, 2]]), [2**62, 2**62 + 1]),
        (DAYS[:4], [-1.0, 1.0]),
    ],
)
def test_columns_and_labels_survive(columns, labels, path):
    X, y = mixed(20, np.random.default_rng(0))
    X["colour/shade"] = X["colour/shade"].map({"red": "", "blue": 1, "green": "1"})
    X, y = X.set_axis(columns, axis=1), pd.Series([labels[int(label == "yes")] for label in y], name="a/b")
    options = {"kinds": {columns[1]: "categorical"}, "bounds": {columns[0]: (0, 20)}, "outliers": ("cells", "labels")}
    assert_survives(inlier.NaiveBayes(**options).fit(X, y), X, y, path)


def test_arguments_survive(path):
    X = pd.DataFrame(numbers(20, np.random.default_rng(0))[0], columns=["a", "b"])
    for options in [
        {"bounds": (X.min()[::-1], X.max()), "scale": np.array([1, 30]), "outliers": ["rows"]},
        {"bounds": X.agg(["min", "max"]), "prior": {"mean": (np.zeros(2), [9, 99.0])}, "rate": {"rows": 0.1}},
    ]:
        assert_survives(inlier.Gaussian(**options).fit(X), X, None, path)


def test_raw_text_survives(path):
    texts = pd.Series(["red rosé", "blue sea", None, "青い 海辺"], list("wxyz"), name="body")
    assert_survives(inlier.MultinomialNB().fit(texts, [0, 1, 0, 1]), texts, [0, 1, 0, 1], path)


# Writing


def test_attributes_of_any_type_survive(path):
    fit = inlier.Gaussian().fit([[1.0], [2.0], [4.0]])
    added = {"checked": True, "note": None, "by": ["a"], "run": {"seed": 1, 2: (False, "b")}, "version": 3}
    for holder in fit.idata_, fit.idata_["outliers"], fit.idata_["observed_data"]["x"]:
        holder.attrs.update(added)
    fit.save(path)
    for idata in inlier.load(path).idata_, fit.idata_:
        assert idata["outliers"].attrs == idata["observed_data"]["x"].attrs == added
        assert idata.attrs["checked"] is True and "inlier_attributes" not in idata.attrs


def test_a_full_disk_leaves_the_old_file_and_no_litter(fit, path):
    resource = pytest.importorskip("resource")
    path.write_bytes(b"the old file")
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5_000, hard))
    try:
        with pytest.raises(OSError, match="too large"):
            fit.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
    assert path.read_bytes() == b"the old file" and list(path.parent.iterdir()) == [path]


def test_where_a_fit_is_written(fit, path):
    link = path.with_name("latest")
    link.symlink_to(path)
    fit.save(str(link))
    assert link.is_symlink() and set(path.parent.iterdir()) == {path, link}
    assert inlier.load(path).kinds_ == fit.kinds_
    with pytest.raises(FileNotFoundError, match="does not exist"):
        fit.save(path.parent / "absent" / "fit.nc")
    with pytest.raises(IsADirectoryError, match="is a folder"):
        fit.save(path.parent)


# Files that cannot be read


def assert_refused(path, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        inlier.load(path)
    assert str(path) in str(caught.value) and "\n" not in str(caught.value)


def test_a_truncated_file(fit, path):
    fit.save(path)
    whole = path.read_bytes()
    for length in 0, 7, 600, len(whole) // 2, len(whole) - 1:
        path.write_bytes(whole[:length])
        assert_refused(path, "truncated")


def test_a_foreign_or_absent_file(fit, path):
    with pytest.raises(FileNotFoundError, match="no file"):
        inlier.load(path)
    for content in b"a,b\n1,2\n", pickle.dumps(fit):
        path.write_bytes(content)
        assert_refused(path, "not a saved inlier fit")
    fit.idata_.to_netcdf(path)
    assert_refused(path, "not a fit saved by inlier")


def test_a_newer_file(path):
    xr.Dataset(attrs={"inlier_format": FORMAT_VERSION + 1}).to_netcdf(path, engine="h5netcdf")
    assert_refused(path, "newer inlier.*Upgrade")


@pytest.mark.parametrize("part", ["inlier", "inlier/header", "inlier/x", "posterior/mean"])
def test_a_file_that_lacks_a_part(fit, path, part):
    fit.save(path)
    with h5py.File(path, "r+") as file:
        del file[part]
    assert_refused(path, "damaged")


# Earlier releases


KEPT = [
    (version, path.stem)
    for version in range(1, FORMAT_VERSION + 1)
    for path in sorted(SAVED.glob(f"format_{version}/*.nc"))
]


def test_every_format_has_kept_files_and_the_first_is_strict():
    assert {version for version, _ in KEPT} == set(range(1, FORMAT_VERSION + 1))
    assert inlier.load(SAVED / "format_1/naive_bayes.nc").strict


@pytest.mark.parametrize(("version", "name"), KEPT)
def test_a_kept_file_gives_the_numbers_that_it_gave_when_written(version, name):
    """Never write these files again: a change that fails here needs a new format version, and a reader for this one."""
    folder = SAVED / f"format_{version}"
    expected = json.loads((folder / f"{name}.json").read_text())
    fit, X = inlier.load(folder / f"{name}.nc"), pd.DataFrame(expected["X"])
    if not isinstance(fit, inlier.Crowd | inlier.TimeSeries):
        assert fit.predict(X).tolist() == pytest.approx(expected["predict"])
    for method, values in expected["methods"].items():
        got = getattr(fit, method)(X)
        np.testing.assert_allclose(got.toarray() if sparse.issparse(got) else got, values, rtol=1e-9, atol=1e-12)
    for attribute, values in expected["attributes"].items():
        np.testing.assert_allclose(getattr(fit, attribute), values, rtol=1e-9, atol=1e-12)
