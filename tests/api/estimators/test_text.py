"""Stray words leave the classes' shares alone, and a text model that cannot classify says so."""

import numpy as np
import pytest
from scipy import sparse

import inlier


def corpus(seed, rows=400, words=600):
    """A rare class of long texts, and texts that mix the classes' words more than the model expects."""
    rng = np.random.default_rng(seed)
    y, topics = (rng.random(rows) < 0.2).astype(int), rng.dirichlet(np.full(words, 0.1), 2)
    mixed = rng.beta(0.5, 2, rows)[:, None]
    return sparse.csr_array(rng.multinomial(10 + 60 * y, (1 - mixed) * topics[y] + mixed * topics[1 - y])), y


@pytest.mark.filterwarnings("ignore:A one-inlier")
@pytest.mark.parametrize(
    "model",
    [
        inlier.MultinomialNB(),
        inlier.MultinomialNB(rate=0.5),
        inlier.MultinomialNB(process="one-inlier"),
        inlier.BernoulliNB(),
    ],
    ids=repr,
)
def test_the_class_prior_is_the_labels_shares(model, tmp_path):
    X, y = corpus(0)
    np.testing.assert_allclose(model.fit(X, y).class_prior_, np.bincount(y) / len(y), atol=1e-6)
    model.save(tmp_path / "fit.nc")
    np.testing.assert_allclose(inlier.load(tmp_path / "fit.nc").predict_proba(X), model.predict_proba(X))


@pytest.mark.filterwarnings("ignore:A one-inlier")
def test_one_inlier_word_gives_the_average_of_the_words_posteriors():
    X, y = corpus(1)
    fit = inlier.MultinomialNB(process="one-inlier", alpha=0.01).fit(X, y)
    joint = np.exp(fit.feature_log_prob_.T) * fit.class_prior_
    np.testing.assert_allclose(fit.predict_proba(X), X @ (joint / joint.sum(1, keepdims=True)) / X.sum(1)[:, None])


@pytest.mark.parametrize("options", [{}, {"training": "counts"}, {"strict": True}, {"background": "uniform"}], ids=str)
def test_one_inlier_among_absent_words_is_refused(options):
    with pytest.raises(ValueError, match="hardly ever predict 1 of these 2 classes"):
        inlier.BernoulliNB(process="one-inlier", **options).fit(*corpus(2))


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({}, ", or training='counts' and a small alpha"),
        ({"alpha": 0.01}, ", or training='counts'"),
        ({"training": "counts"}, ", or a small alpha"),
        ({"training": "counts", "alpha": 0.01}, ""),
    ],
    ids=str,
)
def test_a_one_inlier_warning_advises_only_what_is_not_set(options, advice):
    counts, y = np.ones((100, 5)), np.arange(100) < 10
    with pytest.warns(UserWarning, match=f"Use process='coin-flip'{advice}\\.$"):
        inlier.MultinomialNB(process="one-inlier", **options).fit(counts, y)
