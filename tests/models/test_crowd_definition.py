"""The crowd's models: the explicit PyMC model is the definition, and every faster form must give its numbers."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from inlier.inference.checks.sbc.crowd import DESIGNS, draw_crowds, fit_crowd
from inlier.inference.checks.sbc.running import _judge
from inlier.inference.crowd.answers import item_proba, score_values
from inlier.models.crowd.pymc_form import crowd_model, score_model
from inlier.models.crowd.scores import ScorePosterior, ScoreStory
from inlier.models.crowd.story import CrowdPosterior, CrowdStory, Workloads
from inlier.models.crowd.votes import Scores, Votes
from inlier.models.distributions.graph import quick_function

MIXES = np.array([[1.5, 0.5, 1.0], [0.7, 1.1, 1.2], [1.0, 1.3, 0.7]])
STORIES = {
    "plain": ("nominal", [], Workloads(), "nothing"),
    "gold": ("nominal", [], Workloads(), "gold"),
    "prior and mixes": ("nominal", [], Workloads(mixes=MIXES), "prior"),
    "bloc": ("nominal", [[0, 2]], Workloads(), "gold"),
    "silence": ("nominal", [], Workloads([0, 1]), "nothing"),
    "silence in a bloc": ("nominal", [[0, 2]], Workloads([0]), "prior"),
    "ratings": ("ordinal", [], Workloads(), "prior"),
    "ratings by a bloc": ("ordinal", [[0, 2]], Workloads(), "gold"),
}


def tiny(name):
    """Three raters vote on one item, and the second alone on another."""
    scale, blocs, workloads, told = STORIES[name]
    prior = np.array([[0.2, 0.7, 0.1] if told == "prior" else [np.nan] * 3, [np.nan] * 3])
    gold = np.array([-1, -1 if told == "nothing" else 1])
    votes = Votes(np.array([0, 0, 0, 1]), np.array([0, 1, 2, 1]), np.array([0, 1, 1, 2]), 3, gold, prior)
    return CrowdPosterior(votes, CrowdStory.default(votes, scale, blocs, workloads))


def somewhere(posterior, seed=0):
    means, sds = posterior.prior_moments
    return means + np.minimum(sds, 0.7) * np.random.default_rng(seed).normal(size=len(means))


def coords_of(posterior, n_votes):
    return {dim: range(size) for dim, size in (posterior.sizes | {"vote": n_votes}).items() if size}


def assert_gradient(posterior):
    point = somewhere(posterior, 1)
    slopes = [(posterior(point + step)[0] - posterior(point - step)[0]) / 2e-6 for step in 1e-6 * np.eye(len(point))]
    np.testing.assert_allclose(posterior(point)[1], slopes, atol=1e-5)


@pytest.mark.parametrize("name", STORIES)
def test_the_gradient_is_the_slope(name):
    assert_gradient(tiny(name))


def sum_over_states(posterior, explicit, params):
    """The log joint, and each item's P(true class). Items are independent, so one varies while the other stays."""
    votes, logp = posterior.votes, quick_function(explicit.value_vars, [explicit.logp()])
    start = {name: value for name, value in explicit.initial_point().items() if name not in params}
    base, proba = float(logp(**params, **start)[0]), []
    total = base
    for item in range(2):
        owners = {"vote_tails": votes.item, "kept_back": np.ones(len(start.get("kept_back", ())))}
        entries = [(name, at) for name in start for at in np.flatnonzero(owners.get(name, np.arange(2)) == item)]
        by_class = np.full(3, -np.inf)
        for values in itertools.product(*(range({"vote_tails": 2, "place": 5}.get(name, 3)) for name, _ in entries)):
            state = {name: value.copy() for name, value in start.items()}
            for (name, at), value in zip(entries, values, strict=True):
                state[name][at] = value
            true = state["true_class"][item]
            by_class[true] = np.logaddexp(by_class[true], logp(**params, **state)[0])
        total += special.logsumexp(by_class) - base
        proba.append(special.softmax(by_class))
    return total, proba


@pytest.mark.slow
@pytest.mark.parametrize("name", STORIES)
def test_summing_the_explicit_model_over_every_state_gives_the_fitted_one(name):
    posterior, gaps = tiny(name), []
    explicit, summed = (crowd_model(posterior, coords_of(posterior, 4), explicit=form) for form in (True, False))
    for seed in range(2):
        point = somewhere(posterior, seed)
        params = posterior.params(point)
        total, proba = sum_over_states(posterior, explicit, params)
        assert quick_function(summed.value_vars, [summed.logp()])(**params)[0] == pytest.approx(total)
        np.testing.assert_allclose(item_proba(posterior.votes, posterior.story, [params]), proba, atol=1e-9)
        gaps.append(total - posterior(point)[0])
    assert gaps[0] == pytest.approx(gaps[1])


def scored(noise_level):
    """Raters agree on one item, split on another, and one slips on a third, whose value is known."""
    score = np.array([50, 54, 47, 20, 80, 61, 58, 610.0])
    scores = Scores(
        np.repeat([0, 1, 2], [3, 2, 3]), np.array([0, 1, 2, 0, 1, 0, 1, 2]), score, 3, np.r_[np.nan, np.nan, 60]
    )
    story = replace(ScoreStory.default(scores), spread=20.0, rounding=0.02)
    params = {name: np.full([3] * len(dims), 0.1) for name, (dims, *_) in story.effects.items()}
    params |= {"noise_level": np.array(noise_level), "careless_level": np.array(-2.0), "bias": np.array([0.1, 0.2, 0])}
    return ScorePosterior.near(scores, story, params), params


def test_the_gradient_of_scores_is_the_slope():
    assert_gradient(scored(-1.0)[0])


@pytest.mark.slow
@pytest.mark.parametrize("noise_level", [-2.5, -1.0, 0.0])
def test_the_quadrature_is_the_integral_of_the_explicit_model(noise_level):
    posterior, params = scored(noise_level)
    scores, story = posterior.scores, posterior.story
    explicit, summed = (score_model(scores, story, coords_of(posterior, 8), explicit=form) for form in (True, False))
    with_coins, without = (
        quick_function(one.value_vars, one.logp([one["value"], one["votes"], *extra(one)], sum=False))
        for one, extra in ((explicit, lambda model: [model["vote_tails"]]), (summed, lambda model: []))
    )
    grid, joint, careless = np.linspace(-9, 9, 601), [], []
    for value in grid:
        at = params | {"value": np.full(3, value)}
        heads, tails = (sum(with_coins(**at, vote_tails=np.full(8, side))[1:]) for side in (0, 1))
        prior, votes = without(**at)
        np.testing.assert_allclose(np.logaddexp(heads, tails), votes)
        joint.append(prior + np.bincount(scores.item, votes))
        careless.append(np.exp(tails - votes))
    chances, (values, _, flagged) = special.softmax(joint, axis=0), score_values(posterior, [params])
    # Two raters who split have only six nodes each.
    errors = posterior.by_item(params) - special.logsumexp(joint, axis=0, b=0.03)
    assert abs(errors[0]) < 0.02 and abs(errors[1]) < 0.08
    np.testing.assert_allclose(story.standard(values), [*(grid @ chances)[:2], story.standard(60)], atol=0.04)
    np.testing.assert_allclose(flagged, (chances[:, scores.item] * careless).sum(axis=0), atol=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("design", [name for name in DESIGNS if name != "nominal"])
def test_calibration_by_simulation(design):
    truths = draw_crowds(20, np.random.default_rng(0), design)
    table = _judge([fit_crowd(truth, seed, design) for seed, truth in enumerate(truths)]).table
    assert table["passed"].all(), table.to_string()
