"""Each family of `Regression` as a distribution of PyMC's, in the way that Bambi has it."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from bambi.backend import links
from bambi.defaults import get_builtin_family

from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.graph import quick_function
from inlier.models.regression.families import ResponseFamily
from inlier.models.regression.rows import UsableRows


def mean_of(family: ResponseFamily, eta: Tensor) -> Tensor:
    """For classes, the probability of each. The cumulative family's `eta` is taken from each threshold."""
    if family.name == "categorical":
        return pt.special.softmax(pt.concatenate([pt.zeros_like(eta[:, :1]), eta], axis=1), axis=1)
    name = family.link_function.name
    mean = ({"log": pt.exp, "inverse": pt.reciprocal}.get(name) or getattr(links, name))(eta)
    if family.name != "cumulative":
        return mean
    return pt.concatenate([mean[:, :1], mean[:, 1:] - mean[:, :-1], 1 - mean[:, -1:]], axis=1)


def in_pymc(
    family: ResponseFamily, mean: Any, others: dict[str, Any], trials: Any, errors: Any = None
) -> tuple[Any, dict[str, Any]]:
    """PyMC's distribution, and its arguments. Beside known `errors`, sigma is the sd of the true values."""
    if errors is not None:
        others = others | {"sigma": pt.sqrt(others["sigma"] ** 2 + errors**2)}
    if not family.has_a_mean:
        return pm.Categorical, {"p": mean}
    if family.name.endswith("gamma"):  # Bambi goes by way of the sd, on which one of PyTensor's rewrites fails aloud.
        return pm.HurdleGamma if family.has_zeros else pm.Gamma, others | {"beta": others["alpha"] / mean}
    of_bambi, parameters = get_builtin_family(family.name), {family.parent: mean, **others}
    if trials is not None:
        parameters["n"] = trials
    elif hasattr(of_bambi, "transform_backend_kwargs"):
        parameters = of_bambi.transform_backend_kwargs(parameters)
    return getattr(pm, of_bambi.likelihood.name), parameters


def distribution(family: ResponseFamily, mean: Any, others: dict[str, Any], trials: Any, errors: Any = None) -> Tensor:
    """Of a good response."""
    kind, parameters = in_pymc(family, pt.as_tensor(mean), others, trials, errors)
    return kind.dist(**parameters)


def log_hurdle_count(y: Tensor, psi: Tensor, **parameters: Tensor) -> Tensor:
    """PyMC's truncates by the cdf, whose gradient takes a minute to compile. The chance of 0 is all it needs."""
    count = (pm.NegativeBinomial if "alpha" in parameters else pm.Poisson).dist(**parameters)
    return pt.where(pt.eq(y, 0), pt.log1p(-psi), pt.log(psi) + pm.logp(count, y) - pt.log1mexp(pm.logp(count, 0)))


def draw_hurdle_count(psi: Tensor, mu: Tensor, alpha: Tensor | None = None, size: Any = None) -> Tensor:
    """PyMC draws until a count is above 0, which may be never. This draws the first event's time, and then the rest."""
    size = pt.broadcast_shape(psi, mu, *([] if alpha is None else [alpha])) if size is None else size
    share = pm.Uniform.dist(size=size)
    if alpha is None:
        first = -pt.log1p(share * pt.expm1(-mu)) / mu
        rest = pm.Poisson.dist(mu * pt.maximum(1 - first, 0), size=size)
    else:
        first = alpha / mu * pt.expm1(-pt.log1p(share * pt.expm1(-alpha * pt.log1p(mu / alpha))) / alpha)
        rate = pm.Gamma.dist(alpha + 1, alpha / mu + first, size=size)
        rest = pm.Poisson.dist(rate * pt.maximum(1 - first, 0), size=size)
    return pm.Bernoulli.dist(psi, size=size) * (1 + rest)


def draw_responses(
    family: ResponseFamily, mean: Array, others: dict[str, Array], rows: UsableRows, rng: np.random.Generator
) -> Array:
    if family.is_hurdle_count:
        dist = draw_hurdle_count(mu=pt.as_tensor(mean), **{name: pt.as_tensor(one) for name, one in others.items()})
    else:
        dist = distribution(family, mean, others, rows.trials, rows.errors)
    return quick_function([], dist, random_seed=int(rng.integers(2**31)))()


def log_density(family: ResponseFamily, mean: Array, others: dict[str, Array], rows: UsableRows) -> Array:
    dist = distribution(family, mean, others, rows.trials, rows.errors)
    if rows.censoring is not None:
        dist = pm.Censored.dist(dist, *rows.limits)
    return quick_function([], pm.logp(dist, rows.y.astype(dist.dtype), warn_rvs=False))()
