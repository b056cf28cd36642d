"""The explicit PyMC model is the definition. Everything else in the zoo must agree with it."""

from itertools import product

import numpy as np
import pytensor.tensor as pt
import pytest
from pymc_probe import at_values, draw, map_values, unconstrained
from pytensor.graph import ancestors, graph_replace
from scipy import sparse
from scipy.special import logsumexp, softmax
from zoo import ZOO, over

from inlier.inference.zoo import averaging
from inlier.inference.zoo.modes import posterior_of
from inlier.models.batches import single_batch
from inlier.models.data import Data
from inlier.models.e_step import EStep
from inlier.models.simulation import draw_latents, simulate

pytestmark = pytest.mark.slow


def enumerate_latents(model, params):
    """Every state of the discrete variables, by name, and the joint logp of each."""
    latents = [rv for rv in model.free_RVs if rv.dtype.startswith("int")]
    options = []
    for rv in latents:
        shape = tuple(len(model.coords[dim]) for dim in model.named_vars_to_dims.get(rv.name, ()))
        count = 2 if "tails" in rv.name else draw(rv.owner.inputs[-1], 1).shape[-1]
        options.append([np.reshape(state, shape) for state in product(range(count), repeat=int(np.prod(shape)))])
    states = [dict(zip((rv.name for rv in latents), state, strict=True)) for state in product(*options)]
    point, logps = unconstrained(model, params), np.zeros(len(states))
    # Each variable's term sees few of the latents, so most states repeat a value that is already known.
    for term in model.logp(jacobian=False, sum=False):
        evaluate, known = at_values(model, term), {}
        seen = {variable.name for variable in ancestors([term])}
        for number, state in enumerate(states):
            key = flattened({name: value for name, value in state.items() if name in seen})
            if key not in known:
                known[key] = evaluate(point | state).sum()
            logps[number] += known[key]
    return states, logps


def flattened(state):
    return tuple(int(value) for name in sorted(state) for value in np.ravel(state[name]))


def cell_table(estimator, tails_of):
    """Lay the explicit model's cells out as (row, column). `tails_of` gives one family's, as it lists them."""
    story, x = estimator._problem.story, estimator._problem.x
    x = x.toarray() if sparse.issparse(x) else x
    total, count = np.zeros(x.shape), np.zeros(x.shape)
    for family in story.families:
        cells = family.list_cells(x, ~np.isnan(x))
        place = np.nonzero(~np.isnan(x)) if family.dim is None else (cells.row, family.columns[cells.column])
        np.add.at(total, place, np.ravel(tails_of(family, cells)))
        np.add.at(count, place, 1)
    return total / np.maximum(count, 1)


@over(ZOO)
def test_summing_the_explicit_model_over_every_state_gives_the_fitted_one(case):
    X, y = case.data()
    estimator = case.estimator().fit(X, y)
    params, problem = map_values(estimator), estimator._problem
    states, logps = enumerate_latents(problem.build(explicit=True), params)

    model = problem.model
    summed_out, of_data = at_values(model, [model.logp(jacobian=False), model.datalogp])(unconstrained(model, params))
    assert logsumexp(logps) == pytest.approx(summed_out, abs=1e-9)
    by_part = (averaging.e_steps(part, [params], problem.data) for part in problem.story.parts)
    in_numpy = sum(e_step.log_likelihood.sum() for steps in by_part for _, e_step in steps)
    assert in_numpy == pytest.approx(of_data, abs=1e-9)

    def expected(question):
        return np.tensordot(softmax(logps), np.array([question(state) for state in states], float), 1)

    names, outliers, rows = set(states[0]), estimator.idata_["outliers"], np.arange(problem.x.shape[0])
    assert set(outliers.data_vars) == set(estimator.rates_)
    for site in set(outliers.data_vars) - {"cells"}:
        if f"{site[:-1]}_tails" in names:
            enumerated = expected(lambda state, site=site: state[f"{site[:-1]}_tails"])
        elif "inlier" in names:
            enumerated = expected(lambda state: state["inlier"] != rows)
        else:
            enumerated = expected(lambda state: state["true_class"] != problem.y)
        if chance_of_junk := problem.story.chance_of_junk:  # A row of another population is tails, but no junk.
            enumerated *= chance_of_junk(problem.x)
        np.testing.assert_allclose(outliers[site], enumerated, atol=1e-9)
    if "true_class" in names:
        wrong = expected(lambda state: state["true_class"] != problem.y)
        np.testing.assert_allclose(estimator.label_error_proba_, wrong, atol=1e-9)
    if "cells" in outliers:

        def tails_of(family, cells):
            if "inlier" in names:
                return expected(lambda state: family.slots(cells) != state["inlier"][cells.row])
            return expected(lambda state: state["cell_tails" + family.suffix])

        enumerated, found = cell_table(estimator, tails_of), estimator.cell_outlier_proba_
        if sparse.issparse(found):
            enumerated, found = enumerated * (X.toarray() > 0), found.toarray()
        np.testing.assert_allclose(found, enumerated, atol=1e-9)

    # The latents that `inlier.fit` returns must follow the enumerated joint, not only its margins.
    dense = problem.x.toarray() if sparse.issparse(problem.x) else problem.x
    listed = [family.list_cells(dense, ~np.isnan(dense)) for family in problem.story.families]
    rng = np.random.default_rng(0)
    surprise = {flattened(state): -logp for state, logp in zip(states, logps, strict=True)}
    with np.errstate(divide="ignore"):
        e_step = EStep(problem.story, params, single_batch(problem.story, Data(dense, problem.y)))
        draws = [draw_latents(e_step, listed, rng) for _ in range(400)]
    assert set(draws[0]) == names
    drawn = np.array([surprise[flattened(state)] for state in draws])
    weights, possible = softmax(logps), np.where(np.isfinite(logps), -logps, 0)
    mean = weights @ possible
    assert abs(drawn.mean() - mean) <= 4.5 * np.sqrt(weights @ (possible - mean) ** 2 / len(drawn)) + 0.05


@over(ZOO)
def test_the_numpy_posterior_is_the_pymc_one_and_map_is_its_mode(case):
    X, y = case.data(40)
    estimator = case.estimator().fit(X, y)
    problem, model = estimator._problem, estimator._problem.model
    posterior = posterior_of(problem.story, problem.data)
    smoothed = [model[name] for name, prior in problem.story.priors.items() if prior.smoothed]
    # Smoothing reports count + alpha: the mode in log-ratio coordinates, so with those variables' Jacobians.
    objective = model.logp(jacobian=False)
    if smoothed:
        objective += model.logp(smoothed) - model.logp(smoothed, jacobian=False)
    evaluate = at_values(model, [objective, *pt.grad(objective, model.value_vars)])

    assert estimator.converged_
    mode = map_values(estimator)
    at_mode, *gradients = evaluate(unconstrained(model, mode))
    assert max(np.abs(gradient).max() for gradient in gradients) < (1e-3 if problem.story.has_heavy_tails else 1e-4)

    rng = np.random.default_rng(1)
    point = posterior.point(mode) + rng.normal(0, 0.3, posterior.size)
    away = evaluate(unconstrained(model, posterior.params(point)))[0]
    fall = posterior(posterior.point(mode), jacobian=False)[0] - posterior(point, jacobian=False)[0]
    assert fall == pytest.approx(at_mode - away, abs=1e-8)

    direction = 1e-6 * rng.normal(size=posterior.size)
    for jacobian in False, True:
        rise = posterior(point + direction, jacobian)[0] - posterior(point - direction, jacobian)[0]
        assert rise / 2 == pytest.approx(posterior(point, jacobian)[1] @ direction, rel=1e-5, abs=1e-11)


@over([case for case in ZOO if case.kind != "MeanShift" and not case.has_held_out_labels])
def test_the_explicit_model_draws_from_its_prior_as_the_simulator_does(case):
    X, y = case.data(12)
    estimator = case.estimator().fit(X, y)
    problem, params = estimator._problem, map_values(estimator)
    model = estimator.build(X, y, explicit=True)
    fixed = {model[name]: pt.as_tensor(params[name]).astype("float64") for name in problem.story.priors}
    drawn = draw(graph_replace(model.observed_RVs, fixed, strict=False), 300)
    by_name = dict(zip((rv.name for rv in model.observed_RVs), drawn, strict=True))

    dense = problem.x.toarray() if sparse.issparse(problem.x) else problem.x
    rng = np.random.default_rng(0)
    simulated = [simulate(problem.story, params, dense, rng) for _ in range(300)]
    pairs = [(by_name["y"], [y for _, y in simulated])] if problem.story.class_model else []
    for family in problem.story.families:
        ours = [family.read(family.list_cells(x, ~np.isnan(x)), y) for x, y in simulated]
        pairs.append((by_name[family.observed_name + family.suffix], ours))
    for theirs, ours in pairs:
        ours = np.array(ours, float).reshape(300, -1)
        theirs = np.where(np.isnan(ours), np.nan, theirs.reshape(300, -1))
        centre = np.nanmean(ours)
        for power in 1, 2:
            first, second = (np.nanmean((values - centre) ** power, axis=1) for values in (ours, theirs))
            assert abs(first.mean() - second.mean()) <= 4.5 * np.sqrt((first.var() + second.var()) / 300)
