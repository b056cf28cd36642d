"""Which values a PyMC distribution can produce, read from its graph."""

from functools import reduce
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.distributions.censored import CensoredRV
from pymc.distributions.distribution import DiracDeltaRV
from pymc.distributions.mixture import _BaseMixtureRV, _HurdleRV
from pymc.distributions.truncated import TruncatedRV
from pymc.logprob.censoring import MeasurableClip
from pymc.logprob.transforms import IntervalTransform
from pytensor.tensor.basic import get_underlying_scalar_constant_value

from inlier.models.aliases import Tensor
from inlier.models.distributions.variables import ContaminatedRV

type Limits = tuple[Tensor | None, Tensor | None]

_COUNTS = (pm.Poisson, pm.NegativeBinomial, pm.Geometric, pm.DiscreteWeibull, pm.HyperGeometric)
_BOUNDED_COUNTS = (pm.Binomial, pm.BetaBinomial, pm.Bernoulli, pm.Categorical)
# The density of any other positive distribution is 0 or infinite at 0.
_FINITE_AT_ZERO = (pm.Exponential, pm.HalfNormal, pm.HalfCauchy, pm.HalfStudentT, pm.HalfFlat)


class Range(NamedTuple):
    """The values that a kind of distribution keeps to, whatever its parameters."""

    lower: float = -np.inf
    upper: float = np.inf
    closed: bool = True

    def holds(self, value: Tensor) -> Tensor:
        if self.closed:
            return (value >= self.lower) & (value <= self.upper)
        return (value > self.lower) & (value < self.upper)


def natural_range(dist: Tensor) -> Range:
    """Censoring and truncation do not narrow it."""
    op = dist.owner.op
    if inner := parts_of(dist):
        lowers, uppers, closed = zip(*map(natural_range, inner), strict=True)
        return Range(min(lowers), max(uppers), any(closed))
    if isinstance(op, DiracDeltaRV):
        at = get_underlying_scalar_constant_value(dist.owner.inputs[-1], raise_not_constant=False)
        return Range(float(at), float(at)) if isinstance(at, np.ndarray | np.generic) else Range()
    if isinstance(op, _COUNTS + _BOUNDED_COUNTS):
        return Range(0.0)
    transform = transforms._default_transform(op, dist)
    if transform is transforms.log:
        return Range(0.0, closed=isinstance(op, _FINITE_AT_ZERO))
    return Range(0.0, 1.0, closed=False) if transform in (transforms.logodds, transforms.simplex) else Range()


def parts_of(dist: Tensor) -> list[Tensor]:
    """The distributions that this one censors, truncates or mixes, if any."""
    op, inputs = dist.owner.op, dist.owner.inputs
    if isinstance(op, CensoredRV | MeasurableClip):
        return [inputs[0]]
    if isinstance(op, TruncatedRV):
        return [op.base_rv_op.make_node(*inputs[:-2]).default_output()]
    if isinstance(op, _BaseMixtureRV):
        return inputs[2:]
    return inputs[1:3] if isinstance(op, ContaminatedRV) else []


def bounds_of(dist: Tensor) -> Limits:
    """The ends of a continuous support, as the distribution's parameters set them. None is no end."""
    if isinstance(dist.owner.op, _BaseMixtureRV | ContaminatedRV):
        return widest_bounds(parts_of(dist))
    transform = transforms._default_transform(dist.owner.op, dist)
    if isinstance(transform, IntervalTransform):
        return transform.args_fn(*dist.owner.inputs)
    lower, upper = (-np.pi, np.pi) if transform is transforms.circular else natural_range(dist)[:2]
    return pt.constant(lower) if np.isfinite(lower) else None, pt.constant(upper) if np.isfinite(upper) else None


def widest_bounds(dists: list[Tensor]) -> Limits:
    lowers, uppers = zip(*map(bounds_of, dists), strict=True)
    lower = None if any(end is None for end in lowers) else reduce(pt.minimum, lowers)
    return lower, None if any(end is None for end in uppers) else reduce(pt.maximum, uppers)


def point_masses(dist: Tensor) -> list[tuple[Tensor, Range]]:
    """Where a continuous distribution has a probability and not a density, each with the range that it must be in."""
    op = dist.owner.op
    if not dist.dtype.startswith("float"):
        return []
    found = [mass for part in parts_of(dist) for mass in point_masses(part)]
    if isinstance(op, CensoredRV | MeasurableClip):
        base, *limits = dist.owner.inputs
        return found + [(limit, natural_range(base)) for limit in limits if limit is not base]
    return [(pt.constant(0.0), Range())] if isinstance(op, _HurdleRV) else found


def on_point_mass(dist: Tensor, value: Tensor) -> Tensor:
    hits = (pt.eq(value, at) & allowed.holds(value) for at, allowed in point_masses(dist))
    return reduce(pt.or_, hits, pt.constant(False))
