"""The judge takes a response of any kind for a latent number that was transformed, and then rounded or censored."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit, ndtri

from inlier.models.aliases import Array
from inlier.models.judge.noise import Span
from inlier.models.priors.column_summary import robust_sd
from inlier.models.priors.ties import constant_but_for_exceptions
from inlier.models.slips import NINES, Slip

type Values = Literal["real", "positive", "share", "count", "successes", "classes"]

FAR = 1e15
"""In place of an open end."""


class Responses(NamedTuple):
    """The rows that a judge sees. Every `y` is a value that the family can produce."""

    x: Array
    """With no constant column."""
    y: Array
    by_group: tuple[tuple[Array, Array], ...] = ()
    """For each grouping, the rows' groups (−1 for a new one), and the columns whose effects vary by group."""
    trials: Array | None = None
    censoring: Array | None = None
    """−1, 0 or 1: the true response is at most, just, or at least `y`."""
    errors: Array | None = None
    """Known standard errors."""
    spread_x: Array | None = None
    """The columns that the user's model of the spread has, with no constant."""

    def take(self, rows: Any) -> "Responses":
        by_group = tuple((index[rows], columns[rows]) for index, columns in self.by_group)
        others = (None if part is None else part[rows] for part in self[3:])
        return Responses(self.x[rows], self.y[rows], by_group, *others)  # type: ignore[index]

    @property
    def whole(self) -> Any:
        return 1.0 if self.trials is None else np.maximum(self.trials, 1)


@dataclass(frozen=True)
class LatentScale:
    """Real values as they are; sizes and counts by their logs; shares by their logits; classes by thresholds."""

    values: Values
    resolution: float
    """The step in which responses are written."""
    cuts: Array
    """Between ordered classes."""
    shift: float = 0.0
    """Added before a log is taken."""
    centre: float = 0.0
    unit: float = 1.0
    """These two standardise the latent number."""
    noise: float = 1.0
    """A rough sd of its errors."""

    @classmethod
    def of(cls, values: Values, rows: Responses, shift: float = 0.0) -> Self:
        if values == "classes":
            below = (np.bincount(rows.y.astype(int), minlength=2) + 0.5).cumsum()
            return cls(values, 1.0, ndtri(below[:-1] / below[-1]))
        scale = cls(values, 1.0 if values in ("count", "successes") else _resolution(rows.y), np.zeros(0), shift)
        latent = scale.middle(rows)
        latent = rows.y if values == "real" else latent[abs(latent) < FAR]  # Real values may be in any unit.
        centre = float(np.median(latent))
        unit = robust_sd(latent - centre) or (scale.resolution if values == "real" else 1.0)
        return replace(scale, centre=centre, unit=float(unit))

    @property
    def is_discrete(self) -> bool:
        return self.values in ("count", "successes", "classes")

    @property
    def is_logarithmic(self) -> bool:
        return self.values in ("positive", "count")

    def is_narrow(self, slip: Slip | None, rows: Responses) -> bool:
        """Whether the rounding is so fine that a density will do."""
        if self.is_discrete or rows.censoring is not None:
            return False
        step = self.resolution / (slip.size if slip and slip.rescales else 1)
        middle = self.response(np.zeros(1))
        return bool(self._latent(middle + step, 1.0)[0] < 0.5 * self.noise)

    def half_step(self, y: Array) -> Array:
        """Half the width of what `y` stands for. It never reaches across 0, or for a share across 1."""
        if self.is_discrete:
            return np.full(len(y), 0.5)
        room = np.minimum(y, 1 - y) if self.values == "share" else np.where(y == 0, np.inf, abs(y))
        return np.maximum(np.minimum(self.resolution, room), 1e-10 * abs(y)) / 2

    def span(self, rows: Responses, slip: Slip | None = None) -> Span:
        """Of the true values, if the responses came about by a `slip` that can be undone."""
        y, half = rows.y, self.half_step(rows.y)
        if slip:
            y, half = slip.undo(y, rows.whole), half / slip.size if slip.rescales else half
        low, high = self._latent(y - half, rows.whole), self._latent(y + half, rows.whole)
        if rows.censoring is None:
            return Span(low, high)
        return Span(np.where(rows.censoring < 0, -FAR, low), np.where(rows.censoring > 0, FAR, high))

    def middle(self, rows: Responses) -> Array:
        """One latent value for each response, finite even at the end of the range."""
        if self.values == "classes":
            ends = np.concatenate([self.cuts[:1] - 1.6, self.cuts, self.cuts[-1:] + 1.6])
            return (ends[:-1] + ends[1:])[rows.y.astype(int)] / 2
        most = np.inf if self.values == "count" else rows.whole - 0.25
        return self._latent(np.clip(rows.y, 0.25, most) if self.is_discrete else rows.y, rows.whole)

    def response(self, latent: Array, whole: Any = 1.0) -> Array:
        latent = self.centre + self.unit * latent
        if self.values == "classes":
            return np.searchsorted(self.cuts, latent).astype(float)
        if self.values != "real":
            latent = np.exp(np.minimum(latent, 700)) - self.shift if self.is_logarithmic else whole * expit(latent)
        return latent.round() if self.is_discrete else latent

    def least_variance(self, location: Array, rows: Responses) -> Array | float:
        """What counting, rounding or a known error alone gives the latent value."""
        if rows.errors is not None:
            return (rows.errors / self.unit) ** 2
        if self.values not in ("count", "successes"):
            return (0.3 * self.resolution / self.unit) ** 2 if self.values == "real" else 1e-12
        location = np.clip(self.centre + self.unit * location, -30, 30)
        counted = np.exp(location) if self.values == "count" else rows.whole * expit(location) * expit(-location)
        return 1 / (counted + 1) / self.unit**2

    def _latent(self, y: Array, whole: Any) -> Array:
        if self.values == "classes":
            return np.concatenate([[-FAR], self.cuts, [FAR]])[np.clip(y + 0.5, 0, len(self.cuts) + 1).astype(int)]
        with np.errstate(divide="ignore", over="ignore"):
            if self.is_logarithmic:
                y = np.log(np.maximum(y + self.shift, 0))
            elif self.values != "real":
                y = logit(np.clip(y / whole, 0, 1))
            return np.clip((y - self.centre) / self.unit, -FAR, FAR)


def _resolution(y: Array) -> float:
    """A small gap between distinct values, but not so small that the two ends of a span could not be told apart."""
    values, counts = np.unique(y, return_counts=True)
    gaps, spread = np.diff(values), robust_sd(y - np.median(y))
    if (constant := constant_but_for_exceptions(y)) is not None:  # Wild values say nothing of the rounding.
        return 1e-6 * float(abs(constant) or gaps.min(initial=1.0))
    if len(gaps) < 3 and len(shared := values[(counts >= 3) & ~np.isin(values, NINES)]) > 1:
        return float(np.diff(shared).min())  # Such as a response of 0 or 1.
    if len(gaps) < 3:  # One wild value among ties says nothing of the rounding.
        return 1e-6 * float(abs(np.median(y)) or gaps.min(initial=1.0))
    return float(max(np.quantile(gaps, 0.1, method="lower"), 1e-7 * spread))
