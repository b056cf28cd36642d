"""Log densities whose gradients survive wild values.

PyMC gives −inf, or a value that underflows, with a gradient of NaN. A coin gives such an entry no weight, but 0 · NaN
spoils the whole sum. So the wild value never reaches the part of the graph that is differentiated.
"""

from collections.abc import Callable

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.censored import CensoredRV
from pymc.distributions.distribution import _support_point, support_point
from pymc.logprob.basic import logccdf
from pymc.logprob.censoring import MeasurableClip
from pytensor.gradient import disconnected_grad
from pytensor.graph.basic import Constant

from inlier.models.aliases import Tensor
from inlier.models.distributions.support import Range
from inlier.models.distributions.variables import ContaminatedRV

_LEAST_LOG_TAIL = -600.0


def logp_within(dist: Tensor, value: Tensor, allowed: Range) -> Tensor:
    """−inf for a value that is not `allowed`."""
    if allowed == Range() or isinstance(dist.owner.op, ContaminatedRV):
        return _logp(dist, value)
    inside = allowed.holds(value)
    spare = 0.5 if dist.dtype.startswith("float") else 0
    least = disconnected_grad(pt.concatenate([pt.where(inside, value, np.inf).ravel(), [np.inf]]).min())
    stand_in = pt.where(pt.isinf(least), spare, least).astype(value.dtype)
    logp = _logp(dist, pt.where(inside, value, stand_in))
    return pt.where(inside.all(axis=tuple(range(logp.ndim, inside.ndim))), logp, -np.inf)


def _logp(dist: Tensor, value: Tensor) -> Tensor:
    op = dist.owner.op
    if isinstance(op, pm.Categorical):
        rng, size, chances = dist.owner.inputs
        dist = op.make_node(rng, size, chances + np.finfo(chances.dtype).tiny).default_output()
    elif isinstance(op, CensoredRV | MeasurableClip) and dist.dtype.startswith("float"):
        base, lower, upper = dist.owner.inputs
        if _support_point.dispatch(type(base.owner.op)) is not _support_point.dispatch(object):
            return _censored_logp(base, lower, upper, value)
    return pm.logp(dist, value, warn_rvs=False)


def _censored_logp(base: Tensor, lower: Tensor, upper: Tensor, value: Tensor) -> Tensor:
    logp = pm.logp(base, value, warn_rvs=False)
    for limit, tail, beyond in (upper, logccdf, pt.gt), (lower, pm.logcdf, pt.lt):
        if limit is not base and not (isinstance(limit, Constant) and np.isinf(limit.data).all()):
            at_limit = pt.eq(value, limit)
            logp = pt.where(beyond(value, limit), -np.inf, logp)
            logp = pt.where(at_limit, _log_tail(tail, base, value, at_limit), logp)
    return logp


def _log_tail(tail: Callable[..., Tensor], base: Tensor, value: Tensor, wanted: Tensor) -> Tensor:
    exact = disconnected_grad(tail(base, value, warn_rvs=False))
    usable = wanted & (exact > _LEAST_LOG_TAIL)
    tame = pt.where(usable, value, disconnected_grad(support_point(base)))
    return pt.where(usable, tail(base, tame, warn_rvs=False), exact)
