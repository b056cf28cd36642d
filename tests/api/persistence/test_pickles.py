"""The pickle of a fit or a result holds its record, and none of the classes behind it."""

import io
import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from fit_answers import answers, assert_same
from places import SAVED
from record_tables import invoices
from stored_pickles import unpickled
from zoo import numbers, one_of_each_kind, over

import inlier
from inlier import pickling


class Mine(inlier.LDA):
    def shout(self, X):
        return self.predict(X) + self.offset


def through_a_pickle(thing):
    pickled = pickle.dumps(thing)
    named = {text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str) and text.startswith("inlier.")}
    assert named == {type(thing).__module__}
    classes = []

    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            classes.extend([name] if module.startswith("inlier") else [])
            return super().find_class(module, name)

    copy = Listing(io.BytesIO(pickled)).load()
    assert classes == [type(thing).__name__]
    return copy


@over(one_of_each_kind())
def test_it_names_no_internal_class(case):
    X, y = case.data(30)
    fit = case.estimator().fit(X, y)
    assert_same(answers(through_a_pickle(fit), X, y), answers(fit, X, y))


@pytest.mark.parametrize(
    "name",
    [
        *(f"0.1.0/others/{name}" for name in ("audit", "check", "check_sbc", "dask")),
        *(f"0.2.0/{name}" for name in ("Audit", "Audit_of_a_batch", "Crowd", "LDA", "Regression")),
    ],
)
def test_an_old_pickle_pickled_again_names_none_either(name):
    old = unpickled(SAVED / f"release_{name}.pkl.gz")["object"]
    assert repr(through_a_pickle(old)) == repr(old)


def test_an_audit_keeps_its_earlier_decisions_and_its_report(tmp_path):
    table = invoices(0, 300).assign(secret="x")
    table.loc[[5, 40], "total"] += 70
    table = pd.concat([table, table.loc[[20]]], ignore_index=True)
    decided = inlier.audit(table, ignore=["secret"], random_state=0).findings.iloc[:1].assign(decision="keep")
    audit = inlier.audit(table, ignore=["secret"], decisions=decided, random_state=0)
    assert len(audit.kept) == 1 and len(audit.findings) and len(audit.rules)
    copy = through_a_pickle(audit)
    for name in "findings", "kept", "carried", "counts", "rules", "kinds", "cell_outlier_proba":
        assert_same(getattr(copy, name), getattr(audit, name), name)
    audit.to_html(tmp_path / "before.html")
    copy.to_html(tmp_path / "after.html")
    assert (tmp_path / "after.html").read_bytes() == (tmp_path / "before.html").read_bytes()


def test_a_crowd_and_its_remarks_survive_whatever_is_done_to_its_draws(tmp_path):
    votes = pd.DataFrame({"item": [1, 1, 1, 2, 2, 2], "rater": list("abcabc"), "label": [*"xxyyy", None]})
    fit = inlier.Crowd().fit(votes)
    expected = fit.proba_, fit.raters_, fit.idata_.attrs.copy()
    fit.idata_["posterior"]["error_level"].values[:] = 3
    fit.save(tmp_path / "fit.nc")
    for copy in fit, through_a_pickle(fit), inlier.load(tmp_path / "fit.nc"):
        assert_same((copy.proba_, copy.raters_), expected[:2])
        assert copy.idata_.attrs == expected[2] and "blank" in copy.idata_.attrs["verdict"]


@pytest.mark.slow
def test_a_regression_keeps_its_plain_fit_and_any_column(tmp_path):
    table = pd.DataFrame({"date": np.arange(8, dtype="float16"), "prior": [0.2, 2.1, 3.7, 6.4, 8.1, 99, 11.8, 14.3]})
    fit = inlier.Regression("prior ~ date", method="map").fit(table)
    expected = fit.changes(), fit.predict(table)
    fit.save(tmp_path / "fit.nc")
    for copy in through_a_pickle(fit), inlier.load(tmp_path / "fit.nc"):
        assert_same((copy.changes(), copy.predict(table)), expected, rtol=1e-6)


def test_a_name_that_an_old_pickle_holds_outlives_its_class(monkeypatch):
    assert inlier.Check
    monkeypatch.delattr("inlier.inference.checks.outcome.Outcome")
    then = unpickled(SAVED / "release_0.1.0/others/check.pkl.gz")
    assert then["object"].verdict == then["verdict"]


def test_a_subclass_its_attributes_and_later_parameters_survive():
    X, y = numbers(30, np.random.default_rng(0))
    fit = Mine().fit(X, y).set_params(outliers="rows")
    fit.offset = 10
    copy = pickle.loads(pickle.dumps(fit))
    assert copy.outliers == "rows" and list(copy.rates_) == ["labels"]
    np.testing.assert_array_equal(copy.shout(X), fit.predict(X) + 10)


def test_a_newer_pickle_is_refused(monkeypatch):
    monkeypatch.setattr(pickling, "FORMAT_VERSION", pickling.FORMAT_VERSION + 1)
    with pytest.raises(ValueError, match="newer inlier"):
        pickle.loads(pickle.dumps(inlier.Gaussian().fit([[1.0], [2.0], [4.0]])))
