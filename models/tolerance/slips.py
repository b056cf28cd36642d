"""Which slips an observed variable may have suffered, and their shares of its outliers.

A slip is offered only if it would move a typical value clear of the others, and some value lies where it would land.
Any other would only compete for the good data's tails, and slow the fit.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.censored import CensoredRV

from inlier.models.aliases import Array, Tensor
from inlier.models.distributions.components import far_counts
from inlier.models.distributions.contaminated import CoinFlip
from inlier.models.distributions.slipped import SlippedRV
from inlier.models.distributions.support import is_discrete
from inlier.models.slips import DECIMAL_FACTORS, Slip, SlipKind
from inlier.models.tolerance.allowance import Allowance
from inlier.models.tolerance.backgrounds import count_classes, trials_of
from inlier.models.tolerance.graphs import evaluated

_REAL = (pm.Normal, pm.StudentT, pm.Laplace, pm.Logistic, pm.Gumbel, pm.SkewNormal)
_POSITIVE = (pm.LogNormal, pm.Gamma, pm.InverseGamma, pm.Weibull, pm.Exponential, pm.HalfNormal)
_LEAST_LOG_SPREAD = 0.1
_FAR = 4
"""Times the 90th percentile."""
_FEWEST_FOR_OFFSETS = 30
_LEAST_OFFSET = 3
"""In sds."""
_OFFSET_HANDICAP = 2
"""In log odds. An offset has a free size, so it fits any one or two stray values."""
_NEAR_NORMAL = 0.04
"""The log odds of an offset fall by 1 for each such step of the good values from the normal shape."""


def with_slips(
    name: str, dist: Tensor, background: Tensor, values: Array, rate: Tensor, allowance: Allowance | None
) -> tuple[Tensor, list[str]]:
    """The distribution of an outlier and the names of its slips, whose variables are declared in the open model."""
    true, *limits = dist.owner.inputs if isinstance(dist.owner.op, CensoredRV) else [dist]
    if allowance and is_discrete(dist) and trials_of(dist, pm.modelcontext(None)) is None:
        background = _with_far_counts(name, background, values)
    slips = {} if limits and is_discrete(true) else _suggested(true, values)
    handicaps: list[Tensor | float] = [0.0] * len(slips)
    if allowance and (offsets := _declare_offsets(name, dist, values)):
        # Among skewed values an offset would pass for the long tail.
        slips, handicaps = (
            slips | offsets,
            handicaps + [_OFFSET_HANDICAP + allowance.departure / _NEAR_NORMAL] * len(offsets),
        )
    if not slips:
        return background, []
    pm.modelcontext(None).add_coord(f"{name}_slip", list(slips))
    odds = pt.exp(pm.Normal(f"{name}_slip_log_odds", -1, 2, dims=f"{name}_slip") - pt.stack(handicaps).clip(0, 100))
    # The last factor keeps slips a minority. Else "nearly all are ten times too small" would fit as well as the truth.
    shares = odds / (1 + odds.sum()) * (1 - 0.99 * rate.max() ** 2)
    shares = pt.concatenate([1 - shares.sum(keepdims=True), shares])
    return SlippedRV.rv_op(true, background, shares, list(slips.values()), limits, dist.shape), list(slips)


def _with_far_counts(name: str, background: Tensor, values: Array) -> Tensor:
    """Counts beyond a gap get a background of their own. Else they raise the rate, and the coin takes the true tail."""
    fence = _FAR * (1 + np.nanquantile(np.abs(values), 0.9, method="nearest"))
    if (values >= fence).sum() <= ((values >= fence / 2) & (values < fence)).sum():
        return background
    return CoinFlip.dist(background, far_counts(fence), pt.sigmoid(pm.Normal(f"{name}_far_log_odds", 0, 2)))


def _suggested(true: Tensor, values: Array) -> dict[str, Slip]:
    op, model = true.owner.op, pm.modelcontext(None)
    if isinstance(op, _REAL + _POSITIVE):
        factors = [factor for factor in DECIMAL_FACTORS if _suggests_factor(values, factor)]
        return {f"times {factor:g}": Slip(SlipKind.DECIMAL, factor) for factor in factors}
    if isinstance(op, pm.Poisson | pm.NegativeBinomial) and _suggests_factor(values, 10):
        return {SlipKind.DIGIT.value: Slip(SlipKind.DIGIT)}
    if isinstance(op, pm.Binomial | pm.BetaBinomial) and not count_classes(true, model):
        trials = trials_of(true, model)
        if trials is not None and _suggests_reversal(values, evaluated(trials)):
            return {SlipKind.REVERSED.value: Slip(SlipKind.REVERSED, trials)}
    return {}


def _suggests_factor(values: Array, factor: float) -> bool:
    lower, middle, upper = np.nanquantile(values, [0.25, 0.5, 0.75], method="nearest")
    if lower <= 0:
        return False
    reach, logs = 2 * max(np.log(upper / lower), _LEAST_LOG_SPREAD), np.log(values[values > 0] / middle)
    # Good values crowd towards 0, so a slip that shrinks needs twice the room.
    is_clear = np.log(factor) > reach or np.log(factor) < -2 * reach
    return bool(is_clear and ((np.abs(logs) > reach) & (np.abs(logs - np.log(factor)) < reach)).any())


def _suggests_reversal(values: Array, trials: Array) -> bool:
    """Whether three quarters of the shares lie on one side of a half, and some on the other."""
    excess = 2 * values - trials
    lower, upper = np.nanquantile(excess, [0.25, 0.75])
    return bool(lower * upper > 0 and (excess * upper < 0).any())


def _declare_offsets(name: str, dist: Tensor, values: Array) -> dict[str, Slip]:
    """One up and one down, of learned sizes, for a normal with one sd."""
    op = dist.owner.op
    if not isinstance(op, pm.Normal) or np.isfinite(values).sum() < _FEWEST_FOR_OFFSETS:
        return {}
    sd = op.dist_params(dist.owner)[1]
    if not all(sd.broadcastable):
        return {}
    up, down = sd.squeeze() * (_LEAST_OFFSET + pt.exp(pm.Normal(f"{name}_offset_log_excess", 0.5, 1, shape=2)))
    return {"offset up": Slip(SlipKind.OFFSET, up), "offset down": Slip(SlipKind.OFFSET, -down)}
