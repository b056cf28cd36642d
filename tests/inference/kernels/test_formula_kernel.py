"""The one kernel of all formulas is the twin of each formula's PyMC model."""

import bambi as bmb
import numpy as np
import pandas as pd
import pytensor
import pytest
from bambi.defaults import get_builtin_family
from scipy import optimize

import inlier
from inlier.estimators.formula_fit import FormulaFit
from inlier.inference.regression.problem import FormulaProblem
from inlier.inference.settings import Settings
from inlier.models.regression.families import FAMILIES, ResponseFamily
from inlier.models.regression.flat import FlatFormula

ROWS = 60
UNCOMPILED = pytensor.compile.Mode("py", None)


def trial():
    rng = np.random.default_rng(0)
    x, count = rng.normal(size=ROWS), rng.poisson(6, ROWS) * (rng.random(ROWS) < 0.8)
    group, size = rng.integers(6, size=ROWS), rng.gamma(9, 0.5, ROWS)
    return pd.DataFrame(
        {
            "x": x,
            "f": rng.choice(list("abc"), ROWS),
            "g": group.astype(str),
            "h": rng.choice(list("pqrs"), ROWS),
            "y": 50 + x + 3 * group + rng.normal(size=ROWS),
            "count": count,
            "trials": 20 + np.arange(ROWS) % 3,
            "yes": rng.random(ROWS) < 0.4,
            "size": size,
            "amount": size * (count > 0),
            "share": rng.beta(4, 5, ROWS),
            "w": rng.uniform(0.5, 2, ROWS),
            "status": rng.choice(["none", "left", "right"], ROWS),
        }
    )


def case(formula, family="gaussian", **options):
    return pytest.param(formula, {"family": family, "outliers": None} | options, id=f"{formula} {family} {options}")


CASES = [
    case("y ~ x * f + offset(w)"),
    case("weighted(y, w) ~ x + (x + f|g) + (0 + f|h); sigma ~ x + f", outliers="labels"),
    case("y ~ x + (x|g) + (x||h)", outliers="groups"),
    case("se(y, w) ~ 0 + x", "t"),
    case("se(y, w) ~ 1", priors={"sigma": 0}),
    case("y ~ 0 + (1|g)", priors={"1|g": bmb.Prior("Normal", mu=0, sigma=bmb.Prior("Gamma", alpha=2, beta=0.1))}),
    case("censored(y, status) ~ x", link="log"),
    case("censored(size, status) ~ x", "lognormal"),
    case("censored(size, status) ~ x; alpha ~ x", "weibull"),
    *(case("yes ~ x", "bernoulli", link=link) for link in ("logit", "probit", "cloglog")),
    case("count ~ x", "poisson", link="identity"),
    case("count ~ x + (1|g)", "negativebinomial"),
    case("size ~ x", "gamma"),
    case("share ~ x; kappa ~ f", "beta"),
    case("p(count, trials) ~ x", "zero_inflated_binomial"),
    case("count ~ x; psi ~ x", "zero_inflated_poisson"),
    *(case("count ~ x", name) for name in ("zero_inflated_negativebinomial", "hurdle_poisson")),
    case("count ~ x", "hurdle_negativebinomial"),
    *(case("amount ~ x", name) for name in ("hurdle_gamma", "hurdle_lognormal")),
]


@pytest.mark.parametrize(("formula", "options"), CASES)
@pytest.mark.slow
def test_the_density_and_every_variable_are_those_of_the_pymc_model(formula, options):
    table = trial()
    table.loc[[3, 9], "y"] *= 10 if options["outliers"] == "labels" else 1
    fit = FormulaFit.prepare(inlier.Regression(formula, **options).get_params(), table)
    assert FlatFormula.describes(fit.model)
    problem, model = FormulaProblem(fit.judge, fit.judgement, Settings("nuts")), fit.model_and_choices[0]
    kernel, named = problem.kernel, [*model.free_RVs, *model.deterministics]
    outputs = [model.logp(), *model.replace_rvs_by_values(named)]
    definition = pytensor.function(model.value_vars, outputs, mode=UNCOMPILED, on_unused_input="ignore")

    gaps, start = [], kernel.flat.start
    for point in start + np.random.default_rng(1).normal(0, 0.03, (3, len(start))):
        logp, *values = definition(*(point[kernel.flat.free[rv.name]] for rv in model.free_RVs))
        variables = kernel.flat.variables(point)
        assert variables.keys() == {variable.name for variable in named}
        for variable, expected in zip(named, values, strict=True):
            np.testing.assert_allclose(variables[variable.name], expected, rtol=1e-9, atol=1e-12, strict=True)
        gaps.append(kernel(point)[0] - logp)
    assert np.isfinite(gaps).all() and np.ptp(gaps) < 1e-6 + 1e-12 * abs(logp)

    step = 1e-6
    ahead, behind = (optimize.approx_fprime(point, lambda at: kernel(at)[0], own) for own in (step, -step))
    np.testing.assert_allclose(kernel(point)[1], (ahead + behind) / 2, rtol=1e-5, atol=1e-8 * abs(logp) + 1e-6)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_table_of_families_is_bambis(name):
    ours, theirs = ResponseFamily(name), get_builtin_family(name)
    assert ours.parent == theirs.likelihood.parent
    assert set(FAMILIES[name][1]) == set(theirs.SUPPORTED_LINKS[ours.parent])
    assert ours.link_function.name == theirs.link[ours.parent].name
    assert all(ours.link_of(other).name == theirs.link[other].name for other in ours.others)
    assert {key: bmb.Prior(prior.name, **prior.args) for key, prior in ours.default_priors.items()} == (
        theirs.default_priors
    )
    values = np.array([0.1, 0.4, 0.7])
    for link in set(FAMILIES[name][1]) - {"softmax"}:
        own, known = ResponseFamily(name, link).link_function, bmb.Link(link)
        np.testing.assert_allclose([own.link(values), own.linkinv(values)], [known.link(values), known.linkinv(values)])
