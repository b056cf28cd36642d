"""The densities of `CoinFlip` and `OneInlier`, and what PyMC needs to censor, truncate and transform them."""

from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.truncated import _truncated
from pymc.logprob.abstract import _logccdf, _logcdf, _logprob
from pymc.logprob.basic import logccdf

from inlier.models.aliases import Tensor
from inlier.models.distributions.marginals import (
    coin_flip_logp,
    coin_flip_outlier_proba,
    one_inlier_logp,
    one_inlier_outlier_proba,
)
from inlier.models.distributions.safe_logp import logp_within
from inlier.models.distributions.support import (
    Limits,
    is_discrete,
    natural_range,
    on_point_mass,
    point_masses,
    widest_bounds,
)
from inlier.models.distributions.variables import (
    CoinFlipRV,
    ContaminatedRV,
    GroupedCoinRV,
    OneInlierRV,
    SwitchRV,
    checked_index,
    count_groups,
)
from inlier.models.distributions.weights import times, weights_of, without_weights


class Sides(NamedTuple):
    """For each coin, the log density of its entries on heads and on tails. A one-inlier index has no rate."""

    log_p: Tensor
    log_q: Tensor
    rate: Tensor | None
    weights: Tensor | None = None
    """How many times each coin counts, with its entry."""

    @classmethod
    def of(cls, op: ContaminatedRV, value: Tensor, inlier: Tensor, outlier: Tensor, *others: Tensor) -> "Sides":
        value = pt.atleast_Nd(value, n=inlier.ndim)
        logps, weights = _entry_logps(value, inlier, outlier), weights_of(inlier)
        if weights is not None and not (isinstance(op, CoinFlipRV) and weights.ndim == value.ndim - op.entry_ndim):
            # Where entries share a coin, so do all the copies of an entry that its weight stands for.
            logps = [
                times(weights, _sum_after(one, weights.ndim)) if one.ndim >= weights.ndim else one for one in logps
            ]
            weights = None
        if isinstance(op, GroupedCoinRV):
            rate, groups = others
            log_p, log_q = (sum_by_group(logp, value, rate, groups) for logp in logps)
            return cls(log_p, log_q, rate)
        log_p, log_q = (_sum_after(logp, value.ndim - op.entry_ndim) for logp in logps)
        return cls(log_p, log_q, None if isinstance(op, OneInlierRV) else others[0], weights)

    @property
    def logp(self) -> Tensor:
        if self.rate is None:
            return one_inlier_logp(self.log_p, self.log_q)
        logp = _mix(self.log_p, self.log_q, self.rate)
        return logp if self.weights is None else times(self.weights, logp)

    @property
    def outlier_proba(self) -> Tensor:
        """An entry that the inlier cannot produce is an outlier, even if the outlier cannot produce it either."""
        if self.rate is None:
            return one_inlier_outlier_proba(self.log_p, self.log_q)
        return pt.where(pt.isneginf(self.log_p), 1.0, coin_flip_outlier_proba(self.log_p, self.log_q, self.rate))


def _entry_logps(value: Tensor, inlier: Tensor, outlier: Tensor) -> list[Tensor]:
    good, bad = without_weights(inlier), without_weights(outlier)
    log_p = logp_within(inlier, value, natural_range(good))
    log_q = logp_within(outlier, value, natural_range(bad).closed)
    if not (point_masses(good) or point_masses(bad)) or min(log_p.ndim, log_q.ndim) < value.ndim:
        return [log_p, log_q]
    # Where one side has a probability, the other's density counts for nothing.
    on_p, on_q = (on_point_mass(side, value) for side in (good, bad))
    return [pt.where(on_q & ~on_p, -np.inf, log_p), pt.where(on_p & ~on_q, -np.inf, log_q)]


def sum_by_group(logp: Tensor, value: Tensor, rate: Tensor, groups: Tensor) -> Tensor:
    totals = pt.zeros((count_groups(groups, rate),), dtype="float64")
    return totals[checked_index(groups, tuple(value.shape))].inc(_sum_after(logp, groups.ndim))


def _sum_after(logp: Tensor, ndim: int) -> Tensor:
    # By now PyMC may have replaced a component by its inner graph, so only its logp tells what is left to sum.
    return logp.sum(axis=tuple(range(ndim, logp.ndim)))


def _mix(log_p: Tensor, log_q: Tensor, rate: Tensor) -> Tensor:
    return check_parameters(coin_flip_logp(log_p, log_q, rate), rate >= 0, rate <= 1, msg="0 <= rate <= 1")


@_logprob.register(ContaminatedRV)
def _contaminated_logprob(op: Any, values: list[Tensor], rng: Tensor, *parameters: Tensor, **kwargs: Any) -> Tensor:
    return Sides.of(op, values[0], *parameters).logp


@_logprob.register(SwitchRV)
def _switch_logprob(op: Any, values: list[Tensor], rng: Tensor, *parameters: Tensor, **kwargs: Any) -> Tensor:
    off, on = (logp_within(side, values[0], natural_range(side)) for side in parameters[:2])
    return pt.where(parameters[2], on, off)


@_logcdf.register(CoinFlipRV)
def _coin_flip_logcdf(op: Any, value: Tensor, rng: Tensor, *parameters: Tensor, **kwargs: Any) -> Tensor:
    inlier, outlier, rate = parameters[:3]
    return _mix(pm.logcdf(inlier, value, warn_rvs=False), pm.logcdf(outlier, value, warn_rvs=False), rate)


@_logccdf.register(CoinFlipRV)
def _coin_flip_logccdf(op: Any, value: Tensor, rng: Tensor, *parameters: Tensor, **kwargs: Any) -> Tensor:
    inlier, outlier, rate = parameters[:3]
    return _mix(logccdf(inlier, value, warn_rvs=False), logccdf(outlier, value, warn_rvs=False), rate)


@_truncated.register(CoinFlipRV)
def _truncated_coin_flip(op: Any, lower: Any, upper: Any, size: Any, rng: Tensor, *parameters: Tensor) -> Tensor:
    """Both sides are truncated, and the coin favours the side that keeps more of its mass."""
    inlier, outlier, rate = parameters[:3]
    try:
        sides = [pm.Truncated.dist(side, lower, upper) for side in (inlier, outlier)]
    except NotImplementedError as error:  # PyMC would take that as a cue to try its own way, which is wrong here.
        raise ValueError(f"This CoinFlip cannot be truncated, because one of its sides cannot: {error}.") from error
    kept_p, kept_q = (_log_mass_between(side, lower, upper) for side in (inlier, outlier))
    return op.rv_op(sides[0], sides[1], coin_flip_outlier_proba(kept_p, kept_q, rate), size=size)


def _log_mass_between(dist: Tensor, lower: Any, upper: Any) -> Tensor:
    if lower is None:
        return pm.logcdf(dist, pt.as_tensor(upper), warn_rvs=False)
    below = pt.as_tensor(lower) - int(is_discrete(dist))
    if upper is None:
        return logccdf(dist, below, warn_rvs=False)
    return pm.math.logdiffexp(*(pm.logcdf(dist, pt.as_tensor(end), warn_rvs=False) for end in (upper, below)))


@transforms._default_transform.register(CoinFlipRV)
@transforms._default_transform.register(GroupedCoinRV)
def _covering_transform(op: Any, rv: Tensor) -> Any:
    """One onto the values that either side can take."""
    sides = rv.owner.inputs[1:3]
    own = [transforms._default_transform(side.owner.op, side) for side in sides]
    if own[0] is own[1] or None in own:
        return None if None in own else own[0]
    if all(transform in (transforms.log, transforms.logodds) for transform in own):
        return transforms.log
    if any(side.owner.op.ndim_supp for side in sides) or all(end is None for end in widest_bounds(sides)):
        return None
    return transforms.Interval(bounds_fn=_bounds_of_both)


def _bounds_of_both(rng: Tensor, inlier: Tensor, outlier: Tensor, *_: Tensor) -> Limits:
    return widest_bounds([inlier, outlier])
