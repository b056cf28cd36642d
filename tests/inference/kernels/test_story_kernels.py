"""The kernels against the NumPy posterior, which test_zoo_definition holds equal to the PyMC model."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from zoo import ZOO, over

import inlier
from inlier.inference.kernels.crowd_kernel import CrowdKernel
from inlier.inference.kernels.story_kernel import kernel_of
from inlier.inference.zoo import averaging
from inlier.inference.zoo.modes import posterior_of
from inlier.models.crowd.story import CrowdPosterior, CrowdStory
from inlier.tables.ballots import Ballots


def problem_of(estimator, x, y):
    return estimator._make_problem(estimator._encoder().learn(x, y))


def odd_problem(
    classes=3, rows=700, wild=False, kind="LogisticRegression", gaps=False, repeats=1, together=False, **options
):
    rng = np.random.default_rng(classes)
    x, y = rng.normal(5, [1, 1e3, 1e-3] * repeats, (rows, 3 * repeats)), np.arange(rows) % classes
    x[:50, 0] += 12 * together
    x[0, 0] = 1e6 if wild else x[0, 0]
    x[rng.random(x.shape) < 0.2 * gaps] = np.nan
    problem = problem_of(getattr(inlier, kind)(**{"strict": True} | options), x, y)
    assert not together or problem.story.families[0].clusters
    return problem


def kernel_for(problem):
    return kernel_of(problem.story, problem.data)


def assert_twins(problem):
    story, kernel, general = problem.story, kernel_for(problem), posterior_of(problem.story, problem.data)
    points = np.random.default_rng(0).normal(size=(3, general.size)) * [[0.1], [1], [2]]
    for point in points:
        (value, gradient), (expected, expected_gradient) = kernel(point), general(point)
        assert value == pytest.approx(expected, rel=1e-10)
        np.testing.assert_allclose(gradient, expected_gradient, 1e-7, 1e-9 * np.abs(gradient).max())
    draws = [general.params(point) for point in points]
    by_row = averaging.log_likelihood(story, draws, problem.data)
    np.testing.assert_allclose(kernel.as_generated().log_likelihood(points), by_row, 1e-8, 1e-8)
    found = kernel.average(points, [*story.processes, "wrong", "class"])
    assert set(found) >= {"wrong", "class", "labels"} if story.labels else "class" not in found
    for name, expected in averaging.average(story, draws, problem.data, found).items():
        np.testing.assert_allclose(found[name], expected, 1e-7, 1e-9)


def stays_on_numpy(case):
    full_covariance = case.kind in ("Gaussian", "LDA", "QDA")
    by_cell = "cells" in (case.options.get("outliers") or "") or "gaps" in str(case) or "together" in str(case)
    one_inlier = case.options.get("process") or case.kind == "MeanShift"
    return bool(one_inlier or "max_norm" in case.options or (full_covariance and by_cell))


@over([case for case in ZOO if not stays_on_numpy(case)])
def test_every_pairing_of_family_and_process_is_the_general_posterior(case):
    assert_twins(problem_of(case.estimator(), *case.data(600)))


OWN_PRIOR = {"mean": ([4, 0, 5], [1, 500, 2]), "scale": (4, [2, 900, 0.01]), "class_weights": [1, 2, 7], "rate": (3, 2)}
MORE = [
    *({"classes": classes, "wild": True} for classes in (2, 5)),
    *({"rate": 0.2}, {"rate": 1}, {"outliers": None, "wild": True}),
    {"classes": 2, "prior": {"rate": (3, 2), "coef": ([1, 0, -2], [1, 2, 3]), "intercept": (3, 1)}},
    {"kind": "NaiveBayes", "bounds": (-1e60, 1e60)},
    {"kind": "NaiveBayes", "repeats": 200, "rows": 40},
    {"kind": "NaiveBayes", "background": "marginal", "outliers": ("labels", "rows", "cells"), "gaps": True},
    *({"kind": kind, "outliers": None} for kind in ("Gaussian", "LDA", "QDA", "NaiveBayes")),
    {"kind": "Gaussian", "wild": True},
    {"kind": "Gaussian", "rate": 0.3, "repeats": 5},
    {"kind": "Gaussian", "outliers": None, "prior": "flat"},
    {"kind": "LDA"},
    {"kind": "LDA", "outliers": ("rows", "labels"), "label_noise": "confusion", "wild": True},
    {"kind": "QDA", "outliers": "rows", "rows": 4000},
    {"kind": "QDA", "outliers": ("labels", "rows"), "rate": {"labels": 0.2}, "prior": OWN_PRIOR},
    {"kind": "NaiveBayes", "wild": True},
    {"kind": "NaiveBayes", "rate": 1e-9, "repeats": 20},
    {"kind": "NaiveBayes", "rate": 1},
    {"kind": "NaiveBayes", "outliers": ("labels", "rows", "cells"), "gaps": True, "prior": OWN_PRIOR},
    {"kind": "NaiveBayes", "outliers": "labels", "label_noise": "confusion", "gaps": True},
    {"strict": False, "kind": "Gaussian", "wild": True},
    {"strict": False, "kind": "Gaussian", "together": True},
    {"strict": False, "kind": "QDA", "outliers": "rows"},
    {"strict": False, "kind": "NaiveBayes", "outliers": ("rows", "cells"), "gaps": True, "wild": True},
    {"strict": False, "kind": "NaiveBayes", "outliers": "rows", "prior": {"dof": (3, 2)}},
]


@pytest.mark.parametrize("options", MORE, ids=str)
def test_so_it_is_with_wild_values_odd_units_and_own_priors(options):
    assert_twins(odd_problem(**options))


@over([case for case in ZOO if stays_on_numpy(case)])
def test_a_model_that_lacks_a_part_has_no_kernel(case):
    assert kernel_for(problem_of(case.estimator(), *case.data(40))) is None


def test_labels_at_a_rate_of_zero_have_no_kernel():
    assert kernel_for(odd_problem(rows=30, rate=0)) is None


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("told", ["nothing", "gold", "prior", "both"])
def test_the_crowds_kernel_is_its_general_posterior(classes, told):
    rng = np.random.default_rng(classes)
    votes = pd.DataFrame({"item": rng.integers(300, size=1500), "rater": rng.integers(40, size=1500)})
    votes = votes.drop_duplicates().assign(label=lambda rows: rng.integers(classes, size=len(rows)))
    items = votes["item"].unique()
    gold = {item: item % classes for item in items[:20]} if told in ("gold", "both") else None
    prior = pd.DataFrame(rng.dirichlet(np.ones(classes), 50), items[10:60]) if told in ("prior", "both") else None
    coded = Ballots.read(votes, list(votes), gold, prior).votes
    general = CrowdPosterior(coded, CrowdStory.default(coded, "nominal"))
    kernel, gaps = CrowdKernel(general), []
    for point in rng.normal(size=(3, len(general.prior_moments[0]))):
        (value, gradient), (expected, expected_gradient) = kernel(point), general(point)
        np.testing.assert_allclose(gradient, expected_gradient, 1e-8, 1e-8)
        gaps.append(value - expected)
    assert np.ptp(gaps) < 1e-7


@pytest.mark.parametrize("options", [{}, {"label_noise": "confusion"}, {"kind": "QDA"}, {"kind": "NaiveBayes"}])
@pytest.mark.parametrize("coordinate", [np.nan, np.inf, -1e300])
def test_an_absurd_point_is_impossible_and_raises_nothing(options, coordinate):
    problem = odd_problem(rows=60, **options)
    kernel, size = kernel_for(problem), sum(prior.size for prior in problem.story.priors.values())
    before = kernel(np.zeros(size))
    assert kernel(np.full(size, coordinate))[0] == -np.inf
    np.testing.assert_equal(kernel(np.zeros(size)), before)


def test_threads_and_pickles_of_one_kernel_share_no_scratch():
    kernel = kernel_for(odd_problem(kind="QDA", rows=4000))
    points = np.random.default_rng(0).normal(size=(200, len(kernel.runner().program.point)))
    alone = [kernel(point) for point in points]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(kernel, points)), alone)
    np.testing.assert_equal(pickle.loads(pickle.dumps(kernel))(points[0]), alone[0])
