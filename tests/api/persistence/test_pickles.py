"""A fitted estimator's pickle holds its record, and none of the classes behind it."""

import pickle
import pickletools

import numpy as np
import pytest
from fit_answers import answers, assert_same
from zoo import numbers, one_of_each_kind, over

import inlier
from inlier import pickling


class Mine(inlier.LDA):
    def shout(self, X):
        return self.predict(X) + self.offset


@over(one_of_each_kind())
def test_it_names_no_internal_module(case):
    X, y = case.data(30)
    fit = case.estimator().fit(X, y)
    pickled = pickle.dumps(fit)
    named = {text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str) and text.startswith("inlier.")}
    assert named == {type(fit).__module__}
    assert_same(answers(pickle.loads(pickled), X, y), answers(fit, X, y))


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
