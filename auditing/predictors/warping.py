"""Monotone maps that bring a numeric column near the standard normal."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from inlier.models.aliases import Array
from inlier.models.priors.column_summary import robust_sd

_WORTH_BENDING = 0.5


def _tail(values: Array) -> float:
    """The share trimmed from each end, so that outliers cannot influence the choice of warp."""
    return float(np.clip(4 / len(values), 0.03, 0.1))


class Warp(NamedTuple):
    """z = (asinh((x − pivot) / knee) − centre) / scale. It is linear within `knee` of the pivot, and a log beyond."""

    pivot: float
    knee: float
    centre: float = 0.0
    scale: float = 1.0

    def forward(self, x: Array) -> Array:
        return (np.arcsinh((x - self.pivot) / self.knee) - self.centre) / self.scale

    def backward(self, z: Array) -> Array:
        return self.pivot + self.knee * np.sinh(np.clip(z * self.scale + self.centre, -230, 230))

    def log_slope(self, x: Array) -> Array:
        return -np.log(np.hypot(x - self.pivot, self.knee) * self.scale)

    def standardised(self, values: Array) -> "Warp":
        """The same shape, with `values` centred and scaled. The outermost few cannot move it."""
        bent = np.arcsinh((values - self.pivot) / self.knee)
        centre = float(np.median(bent))
        tamed = np.clip(bent, *np.quantile(bent, [_tail(values), 1 - _tail(values)]))
        robust = robust_sd(bent - centre)
        spread = min(tamed.std() or np.inf, 3 * robust if np.median(np.abs(bent - centre)) else np.inf)
        return self._replace(centre=centre, scale=float(spread if np.isfinite(spread) else robust or 1.0))


def straight_warp(values: Array) -> Warp:
    """Linear over any plausible value. Far beyond, it keeps a wild one from overflowing."""
    centre = float(np.median(values))
    return Warp(centre, 100 * (robust_sd(values - centre) or abs(centre) or 1.0)).standardised(values)


def normalising_warp(values: Array) -> Warp:
    """The warp under which the central quantiles are most nearly normal."""
    levels = np.linspace(_tail(values), 1 - _tail(values), 33)
    straight, ordered = straight_warp(values), np.sort(values)
    quantiles = np.quantile(ordered, levels, method="nearest")
    # Tied values share the middle of their ranks, so that a small count shows its skew.
    scores = ndtri(np.mean([ordered.searchsorted(quantiles, side) for side in ("left", "right")], axis=0) / len(values))
    low, middle, high = quantiles[[0, len(quantiles) // 2, -1]]
    if not high > low:
        return straight
    knees = (high - low) * np.array([1, 0.5, 0.25, 0.1, 0.03, 0.01, 0.001])
    candidates = [Warp(pivot, knee) for pivot in (low, middle, high) for knee in knees[:5]]
    if low >= 0:
        candidates += [Warp(0.0, knee) for knee in knees]

    def misfit(warp: Warp) -> float:
        return 1 - np.corrcoef(warp.forward(quantiles), scores)[0, 1] ** 2

    # A pivot at 0 suits sizes and amounts, whose relations are products. It wins unless another is clearly better.
    best = min(candidates, key=lambda warp: misfit(warp) * (1 if warp.pivot == 0 else 2))
    # Even a normal sample misfits by about 1 / n.
    worth_it = misfit(best) < _WORTH_BENDING * misfit(straight) - 1 / len(values)
    return best.standardised(values) if worth_it else straight
