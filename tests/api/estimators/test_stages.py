"""A default classifier is two explicit models: one judges the labels, and one is fitted."""

import numpy as np
import pytest
from sklearn.datasets import load_iris

import inlier
from inlier.inference.zoo.modes import posterior_of

X, Y = (values[::3].copy() for values in load_iris(return_X_y=True))
Y[2] = 2


@pytest.mark.parametrize(
    ("kind", "noise"), [("LogisticRegression", "uniform"), ("LogisticRegression", "confusion"), ("LDA", "uniform")]
)
def test_the_two_stages_are_generative_and_make_up_the_fit(kind, noise):
    fit = getattr(inlier, kind)(label_noise=noise).fit(X, Y)
    judge, model, problem = fit.judge_model_, fit.model_, fit._problem
    assert judge.observed_RVs and model.observed_RVs and not judge.potentials and not model.potentials
    assert sorted(rv.name for rv in judge.free_RVs + model.free_RVs) == sorted(problem.story.priors)
    [params] = fit._draws()
    by_stage = [posterior_of(stage.story, stage.data).expect(params)[0] for stage in problem.stages.values()]
    assert sum(by_stage) == pytest.approx(posterior_of(problem.story, problem.data).expect(params)[0])


@pytest.mark.slow
@pytest.mark.parametrize(("stage", "name"), [("judge", "label_rate"), ("fit", "coef")])
def test_fitting_a_stage_gives_the_estimators_values(stage, name):
    estimator = inlier.LogisticRegression()
    alone = inlier.fit(estimator.build(X, Y, stage=stage), random_seed=0)
    np.testing.assert_allclose(alone["posterior"][name], estimator.fit(X, Y).idata_["posterior"][name], atol=2e-3)


def test_a_strict_model_has_no_judge():
    assert not hasattr(inlier.LDA(strict=True).fit(X, Y), "judge_model_")
    with pytest.raises(ValueError, match="one joint model"):
        inlier.LDA(strict=True).build(X, Y, stage="judge")
    with pytest.raises(ValueError, match="'fit' or 'judge'"):
        inlier.LDA().build(X, Y, stage="both")
