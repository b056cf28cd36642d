"""What release 0.1.0 promised. Never write its fixtures again: a change that fails here needs a migration."""

import pickle

import numpy as np
import pytest
from fit_answers import answers, assert_same
from places import SAVED
from stored_pickles import unpickled
from zoo import ZOO, one_of_each_kind, over

import inlier

RELEASE = SAVED / "release_0.1.0"
FITS = sorted(path.name.removesuffix(".pkl.gz") for path in (RELEASE / "fits").iterdir())

pytestmark = pytest.mark.filterwarnings("ignore:Not converged")


def kept(name):
    return unpickled(RELEASE / f"{name}.pkl.gz")


def assert_answers_as_then(fit, then, **tolerances):
    """A later release may add attributes."""
    now = answers(fit, then["X"], then["y"])
    assert_same({name: now[name] for name in then["answers"]}, then["answers"], **tolerances)


@pytest.mark.parametrize("name", FITS)
@pytest.mark.slow
def test_a_pickled_fit_answers_as_it_did(name, tmp_path):
    then = kept(f"fits/{name}")
    fit = then["object"]
    assert_same({key: fit.get_params()[key] for key in then["params"]}, then["params"])
    assert fit.strict and fit.idata_.attrs["verdict"] == then["verdict"]
    summary = fit.summary()[then["summary"].columns]  # A later release may add columns.
    assert_same(summary, then["summary"], rtol=1e-4, atol=1e-8)  # After MAP it takes second differences.
    fit.save(tmp_path / "fit.nc")
    for copy in fit, pickle.loads(pickle.dumps(fit)), inlier.load(tmp_path / "fit.nc"):
        assert_answers_as_then(copy, then)


@over(one_of_each_kind())
def test_a_saved_fit_answers_as_it_did(case):
    assert_answers_as_then(inlier.load(RELEASE / "files" / f"{case}.nc"), kept(f"fits/{case}"))


@over([case for case in ZOO if str(case) in FITS])
def test_a_new_fit_has_the_released_numbers(case):
    then = kept(f"fits/{case}")
    assert_answers_as_then(case.estimator().fit(then["X"], then["y"]), then, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["dask", "changed_after_fit"])
def test_a_pickled_fit_predicts_from_what_it_was_fitted_with(name):
    then = kept(f"others/{name}")
    assert_same((then["object"].predict_proba(then["X"]), then["object"].rates_), (then["proba"], then["rates"]))


def test_a_pickled_fit_keeps_later_parameters_and_the_users_attributes():
    fit = kept("others/changed_after_fit")["object"]
    assert (fit.outliers, fit.rate, fit.note) == ("rows", None, "mine")


def test_a_pickled_unfitted_estimator_keeps_its_parameters_and_fits():
    then = kept("others/unfitted")
    for estimator, params, case in zip(then["object"], then["params"], one_of_each_kind(), strict=True):
        assert_same({key: estimator.get_params()[key] for key in params}, params)
        assert estimator.fit(*case.data(30)).converged_


def test_a_pickled_public_name_is_the_present_one():
    for name, thing in kept("others/public_names")["object"].items():
        assert thing is getattr(inlier.objectives if name == "log_sum" else inlier, name)


@pytest.mark.parametrize("name", ["audit", "audit_labels"])
def test_a_pickled_audit_answers_as_it_did(name, tmp_path):
    then = kept(f"others/{name}")
    audit = then["object"]
    for attribute, expected in then["answers"].items():
        got = getattr(audit, attribute)
        assert_same(got[expected.columns] if attribute == "findings" else got, expected, attribute)
    audit.to_html(tmp_path / "report.html")
    assert "kind" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", ["check", "check_sbc"])
def test_a_pickled_check_answers_and_plots(name):
    import matplotlib.pyplot as plt

    then = kept(f"others/{name}")
    assert_same((then["object"].table, then["object"].verdict), (then["table"], then["verdict"]))
    figure = then["object"].plot()
    assert np.any([axes.has_data() for axes in figure.axes])
    plt.close(figure)
