"""Log densities whose gradients survive wild values.

PyMC gives −inf, or a value that underflows, with a gradient of NaN. A coin gives such an entry no weight, but 0 · NaN
spoils the whole sum. So the wild value never reaches the part of the graph that is differentiated.
"""

from collections.abc import Callable

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import _support_point, support_point
from pymc.logprob.basic import logccdf
from pytensor.gradient import disconnected_grad

from inlier.models.aliases import Tensor
from inlier.models.distributions.support import Range, censoring_of, is_discrete, natural_range
from inlier.models.distributions.variables import ContaminatedRV
from inlier.models.distributions.weights import split_weights

_LEAST_LOG_TAIL = -600.0


def logp_within(dist: Tensor, value: Tensor, allowed: Range) -> Tensor:
    """−inf for a value that is not `allowed`. Any weights are left out."""
    if allowed == Range() or isinstance(dist.owner.op, ContaminatedRV):
        return _logp(dist, value)
    inside = allowed.holds(value)
    spare = 0 if is_discrete(dist) else 0.5
    least = disconnected_grad(pt.concatenate([pt.where(inside, value, np.inf).ravel(), [np.inf]]).min())
    stand_in = pt.where(pt.isinf(least), spare, least).astype(value.dtype)
    logp = _logp(dist, pt.where(inside, value, stand_in))
    return pt.where(inside.all(axis=tuple(range(logp.ndim, inside.ndim))), logp, -np.inf)


def _logp(dist: Tensor, value: Tensor) -> Tensor:
    op = dist.owner.op
    if isinstance(op, pm.Categorical):
        rng, size, chances = dist.owner.inputs
        dist = op.make_node(rng, size, chances + np.finfo(chances.dtype).tiny).default_output()
    elif split := split_weights(dist, value):
        return split[1]
    elif (censoring := censoring_of(dist)) and _has_support_point(censoring.base):
        return censored_logp(*censoring, value)
    return pm.logp(dist, value, warn_rvs=False)


def _has_support_point(dist: Tensor) -> bool:
    return _support_point.dispatch(type(dist.owner.op)) is not _support_point.dispatch(object)


def censored_logp(base: Tensor, lower: Tensor | None, upper: Tensor | None, value: Tensor) -> Tensor:
    given = value.astype(base.dtype) if isinstance(base.owner.op, pm.Categorical) else value  # There it is an index.
    logp = uncensored = logp_within(base, given, natural_range(base))
    if upper is not None:
        above = _log_tail(logccdf, base, given, pt.eq(value, upper))
        at_limit = pt.logaddexp(above, uncensored) if is_discrete(base) else above
        logp = pt.where(pt.eq(value, upper), at_limit, pt.where(value > upper, -np.inf, logp))
    if lower is not None:
        at_limit = _log_tail(pm.logcdf, base, given, pt.eq(value, lower))
        logp = pt.where(pt.eq(value, lower), at_limit, pt.where(value < lower, -np.inf, logp))
    return logp


def _log_tail(tail: Callable[..., Tensor], base: Tensor, value: Tensor, wanted: Tensor) -> Tensor:
    exact = disconnected_grad(tail(base, value, warn_rvs=False))
    usable = wanted & (exact > _LEAST_LOG_TAIL) & (exact < 0)
    tame = pt.where(usable, value, disconnected_grad(support_point(base)))
    return pt.where(usable, tail(base, tame, warn_rvs=False), exact)
