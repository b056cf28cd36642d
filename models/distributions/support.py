"""Which values a PyMC distribution can produce, read from its graph."""

from collections.abc import Callable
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
from pymc.logprob.transforms import IntervalTransform
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import graph_inputs
from pytensor.scalar.basic import Cast, Clip
from pytensor.tensor.basic import get_underlying_scalar_constant_value

from inlier.models.aliases import Tensor
from inlier.models.distributions import looser
from inlier.models.distributions.graph import quick_function
from inlier.models.distributions.variables import ContaminatedRV

type Limits = tuple[Tensor | None, Tensor | None]

_COUNTS = (pm.Poisson, pm.NegativeBinomial, pm.Geometric, pm.DiscreteWeibull, pm.HyperGeometric, *looser.COUNTS)
_BOUNDED_COUNTS = (pm.Binomial, pm.BetaBinomial, pm.Bernoulli, pm.Categorical)
_FINITE_AT_ZERO = (pm.Exponential, pm.HalfNormal, pm.HalfCauchy, pm.HalfStudentT, pm.HalfFlat)
# Near an end of its range, the density of these is a power of the distance: finite only where that shape is 1.
_WITH_SHAPES = (pm.Gamma, pm.Weibull, pm.Beta, pm.Kumaraswamy, pm.Dirichlet)


class Range(NamedTuple):
    """The values that a kind of distribution keeps to, whatever its parameters."""

    lower: float = -np.inf
    upper: float = np.inf
    has_lower: bool = True
    has_upper: bool = True

    @property
    def closed(self) -> "Range":
        return Range(self.lower, self.upper)

    def holds(self, value: Tensor) -> Tensor:
        above = value >= self.lower if self.has_lower else value > self.lower
        return above & (value <= self.upper if self.has_upper else value < self.upper)


class Censoring(NamedTuple):
    """A distribution and the limits at which it is censored. None is no limit."""

    base: Tensor
    lower: Tensor | None
    upper: Tensor | None


def censoring_of(dist: Tensor) -> Censoring | None:
    """PyMC turns `pm.Censored` into a clip before it asks for a density, and casts that if a count has float limits."""
    scalar_op = getattr(dist.owner.op, "scalar_op", None)
    if isinstance(scalar_op, Cast):
        return censoring_of(dist.owner.inputs[0])
    if not isinstance(dist.owner.op, CensoredRV) and not isinstance(scalar_op, Clip):
        return None
    base, *limits = dist.owner.inputs
    lower, upper = (None if limit is base or is_no_limit(limit) else limit for limit in limits)
    if (inner := censoring_of(base)) is None:
        return Censoring(base, lower, upper)
    return Censoring(inner.base, _tighter(pt.maximum, lower, inner.lower), _tighter(pt.minimum, upper, inner.upper))


def is_no_limit(limit: Tensor) -> bool:
    return isinstance(limit, Constant) and bool(np.isinf(limit.data).all())


def _tighter(choose: Callable[..., Tensor], one: Tensor | None, other: Tensor | None) -> Tensor | None:
    if one is None or other is None:
        return other if one is None else one
    return choose(one, other)


def is_discrete(dist: Tensor) -> bool:
    """Its own dtype does not tell: counts that are censored at 6.0 are floats."""
    parts = parts_of(dist)
    return all(map(is_discrete, parts)) if parts else not dist.dtype.startswith("float")


def natural_range(dist: Tensor) -> Range:
    """Censoring and truncation do not narrow it."""
    op = dist.owner.op
    if inner := parts_of(dist):
        lowers, uppers, has_lower, has_upper = zip(*map(natural_range, inner), strict=True)
        widest = Range(min(lowers), max(uppers), any(has_lower), any(has_upper))
        return widest.closed if censoring_of(dist) else widest  # A time may be censored at 0.
    if isinstance(op, DiracDeltaRV):
        at = get_underlying_scalar_constant_value(dist.owner.inputs[-1], raise_not_constant=False)
        return Range(float(at), float(at)) if isinstance(at, np.ndarray | np.generic) else Range()
    if isinstance(op, _COUNTS + _BOUNDED_COUNTS):
        return Range(0.0)
    transform = transforms._default_transform(op, dist)
    shapes = op.dist_params(dist.owner) if isinstance(op, _WITH_SHAPES) else [None]
    if transform is transforms.log:
        return Range(0.0, has_lower=isinstance(op, _FINITE_AT_ZERO) or _least_is_one(shapes[0]))
    if transform in (transforms.logodds, transforms.simplex):
        return Range(0.0, 1.0, _least_is_one(shapes[0]), _least_is_one(shapes[-1]))
    return Range()


def _least_is_one(shape: Tensor | None) -> bool:
    """A shape that is learned is 1 only by accident."""
    if shape is None:
        return False
    fixed = all(
        isinstance(root, Constant) or (isinstance(root, SharedVariable) and isinstance(root.type, pt.TensorType))
        for root in graph_inputs([shape])
    )
    return fixed and bool(np.min(shape.data if isinstance(shape, Constant) else quick_function([], shape)()) == 1)


def parts_of(dist: Tensor) -> list[Tensor]:
    """The distributions that this one censors, truncates or mixes, if any."""
    op, inputs = dist.owner.op, dist.owner.inputs
    if censoring := censoring_of(dist):
        return [censoring.base]
    if isinstance(op, TruncatedRV):
        return [op.base_rv_op.make_node(*inputs[:-2]).default_output()]
    if isinstance(op, _BaseMixtureRV):
        return inputs[2:]
    return inputs[1:3] if isinstance(op, ContaminatedRV) else []


def bounds_of(dist: Tensor) -> Limits:
    """The ends of a continuous support, as the distribution's parameters set them. None is no end."""
    if is_batched_mixture(dist):
        lower, upper = bounds_of(parts_of(dist)[0])
        return over_components(pt.min, lower), over_components(pt.max, upper)
    if isinstance(dist.owner.op, _BaseMixtureRV | ContaminatedRV):
        return widest_bounds(parts_of(dist))
    transform = transforms._default_transform(dist.owner.op, dist)
    if isinstance(transform, IntervalTransform):
        return transform.args_fn(*dist.owner.inputs)
    lower, upper = (-np.pi, np.pi) if transform is transforms.circular else natural_range(dist)[:2]
    return pt.constant(lower) if np.isfinite(lower) else None, pt.constant(upper) if np.isfinite(upper) else None


def is_batched_mixture(dist: Tensor) -> bool:
    """Whether it mixes along the last axis of one distribution, and not over a list."""
    return isinstance(dist.owner.op, _BaseMixtureRV) and len(parts_of(dist)) == 1


def over_components(extreme: Callable[..., Tensor], parameter: Tensor | None) -> Tensor | None:
    return parameter if parameter is None or parameter.ndim == 0 else extreme(parameter, axis=-1)


def widest_bounds(dists: list[Tensor]) -> Limits:
    lowers, uppers = zip(*map(bounds_of, dists), strict=True)
    lower = None if any(end is None for end in lowers) else reduce(pt.minimum, lowers)
    return lower, None if any(end is None for end in uppers) else reduce(pt.maximum, uppers)


def point_masses(dist: Tensor) -> list[tuple[Tensor, Range]]:
    """Where a continuous distribution has a probability and not a density, each with the range that it must be in."""
    op = dist.owner.op
    if is_discrete(dist):
        return []
    found = [mass for part in parts_of(dist) for mass in point_masses(part)]
    if censoring := censoring_of(dist):
        return found + [(limit, natural_range(dist)) for limit in censoring[1:] if limit is not None]
    return [(pt.constant(0.0), Range())] if isinstance(op, _HurdleRV) else found


def on_point_mass(dist: Tensor, value: Tensor) -> Tensor:
    hits = (pt.eq(value, at) & allowed.holds(value) for at, allowed in point_masses(dist))
    return reduce(pt.or_, hits, pt.constant(False))
