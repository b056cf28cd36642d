"""Gibbs sampling against SciPy where the posterior is known, and against NUTS where it is not."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse, stats

import inlier
from inlier.inference.zoo import gibbs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SHORT = {"method": "gibbs", "draws": 40, "chains": 2, "sampler_kwargs": {"tune": 10}, "random_state": 0}


def texts(rows=90, words=5, seed=0):
    rng, y = np.random.default_rng(seed), np.arange(rows) % 3
    probabilities = 0.1 / words + 0.9 * (np.eye(words)[:3] + np.eye(words)[-3:]) / 2
    counts = rng.multinomial(6, probabilities[y])
    y[:5] = (y[:5] + 1) % 3
    return sparse.csr_array(counts), y


def test_with_no_outliers_the_draws_are_the_conjugate_posteriors():
    X, y = texts()
    posterior = inlier.MultinomialNB(outliers=None, alpha=0.5, **SHORT | {"draws": 500}).fit(X, y).idata_["posterior"]
    counts = X[y == 1].sum(0) + 0.5
    draws = posterior["token_probs"].values[:, :, 1, 0].ravel()
    assert stats.kstest(draws, stats.beta(counts[0], counts[1:].sum()).cdf).pvalue > 1e-4


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        inlier.MultinomialNB(rate=0.3),
        inlier.MultinomialNB(outliers=("rows", "cells"), background="uniform", strict=True),
        inlier.MultinomialNB(outliers=("labels", "cells")),
        inlier.BernoulliNB(outliers=("labels", "cells"), rate={"cells": 0.3}, strict=True),
        inlier.BernoulliNB(outliers="labels", label_noise="confusion", strict=True),
        inlier.NaiveBayes(kinds={0: "categorical", 1: "categorical"}, rate=0.2),
    ],
    ids=repr,
)
def test_it_agrees_with_nuts_within_the_monte_carlo_error(model):
    X, y = texts()
    X = pd.DataFrame(X.toarray()[:, :3].clip(max=[2, 2, 1])) if isinstance(model, inlier.NaiveBayes) else X
    model.set_params(random_state=0, chains=2, draws=1500)
    one, other = (model.set_params(method=way).fit(X, y).idata_["posterior"].to_dataset() for way in ("gibbs", "nuts"))
    assert set(one) == set(other)
    for moment, summarise in ("mean", xr.Dataset.mean), ("sd", xr.Dataset.std):
        gap = summarise(one, ("chain", "draw")) - summarise(other, ("chain", "draw"))
        error = (az.mcse(one, method=moment) ** 2 + az.mcse(other, method=moment) ** 2) ** 0.5
        assert max(float(abs(gap[name] / error[name]).max()) for name in one) < 5


@pytest.mark.slow
@pytest.mark.parametrize("kind", [inlier.BernoulliNB, inlier.MultinomialNB])
def test_it_is_calibrated(kind):
    assert inlier.check_sbc(kind, replicates=20, method="gibbs", random_state=0).passed


def test_a_seed_gives_the_same_draws_for_any_n_jobs():
    alone, shared = (inlier.BernoulliNB(**SHORT, n_jobs=n_jobs).fit(*texts()).idata_ for n_jobs in (1, 2))
    xr.testing.assert_equal(alone["posterior"], shared["posterior"])
    assert "traces" not in alone.children and not np.array_equal(*alone["posterior"]["presence"])


@pytest.mark.parametrize("outliers", ["cells", ("labels", "cells")])
def test_a_large_model_keeps_few_whole_draws_and_whole_traces_of_few_entries(monkeypatch, tmp_path, outliers):
    X, y = texts(words=700)
    with pytest.raises(ValueError, match="Use method='gibbs' or 'map'"):
        inlier.MultinomialNB(method="nuts").fit(X, y)
    whole = inlier.MultinomialNB(outliers=outliers, **SHORT).fit(X, y).idata_["posterior"].to_dataset()
    monkeypatch.setattr(gibbs, "MOST_STORED", 30_000)
    fitted = inlier.MultinomialNB(outliers=outliers, **SHORT).fit(X, y)
    kept, traces = fitted.idata_["posterior"], fitted.idata_["traces"]
    assert kept["token_probs"].size <= 30_000 and "one draw in 6" in fitted.idata_.attrs["verdict"]
    for name in kept.data_vars:
        np.testing.assert_array_equal(kept[name], whole[name][:, 3::6])
    label, word = map(int, traces["token_probs_entry"].values[0].split(", "))
    assert traces["token_probs"].shape[2] <= gibbs.MOST_TRACED
    np.testing.assert_array_equal(traces["token_probs"][..., 0], whole["token_probs"][..., label, word])
    fitted.save(tmp_path / "fit.nc")
    loaded = inlier.load(tmp_path / "fit.nc")
    np.testing.assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X))
    np.testing.assert_array_equal(loaded.idata_["traces"]["token_probs"], traces["token_probs"])


def test_short_chains_are_not_converged_and_long_ones_are():
    assert not inlier.MultinomialNB(**SHORT).fit(*texts()).converged_
    assert inlier.MultinomialNB(method="gibbs", random_state=0, strict=True, rate=0.02).fit(*texts()).converged_


@pytest.mark.parametrize(
    ("model", "scale", "message"),
    [
        (inlier.LDA(method="gibbs"), 1, "naive Bayes on words or categories"),
        (inlier.MultinomialNB(method="gibbs", process="one-inlier"), 1, "under a coin flip"),
        (inlier.MultinomialNB(method="gibbs"), 0.3, "whole numbers.*tf-idf"),
        (inlier.MultinomialNB(method="gibbs", sampler_kwargs={"target_accept": 0.9}), 1, "no setting 'target_accept'"),
    ],
)
def test_what_it_cannot_sample_is_refused(model, scale, message):
    X, y = texts()
    with pytest.raises(ValueError, match=message):
        model.fit(scale * X.toarray(), y)
