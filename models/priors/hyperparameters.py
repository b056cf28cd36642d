"""The user's choice of prior, turned into a `Prior` for each kind of parameter."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from inlier.models.aliases import Array
from inlier.models.priors import Beta, Dirichlet, Gamma, Normal, Wishart
from inlier.models.priors.column_summary import ColumnSummary
from inlier.models.priors.gamma import ExcessDof

RATE_PRIOR = (1.5, 8.5)
UNIDENTIFIED_RATE = 0.05
"""Used where the data cannot tell the rate, as on discrete cells and after training by plain counts."""
_DOF_PRIOR = (2.0, 0.1)  # That of Juárez and Steel (2010).
_PRIOR_VARIANCE_SHARE = 0.25
_LEAST_VARIANCE_SHARE = 1e-9

type Axes = dict[str, int]
"""Dimension names with their lengths."""


class Hyperparameters:
    """Makes priors: the user's own where `choice` is a dict that has the key, else the weak or the flat one."""

    def __init__(self, choice: str | Mapping[str, Any], tolerant: bool) -> None:
        if not isinstance(choice, Mapping) and choice not in ("weak", "flat"):
            raise ValueError(f"prior must be 'weak', 'flat' or a dict of hyperparameters, not {choice!r}.")
        self.flat = choice == "flat"
        self._tolerant = tolerant
        self._own = dict(choice) if isinstance(choice, Mapping) else {}
        self._known: set[str] = set()

    def refuse_unused(self) -> None:
        """Call once the model is made: a misspelt key must not pass for a prior that was applied."""
        if unused := set(self._own) - self._known:
            raise ValueError(
                f"prior has the key {min(map(str, unused))!r}, which this model does not use. "
                f"It takes: {', '.join(sorted(self._known)) or 'none'}."
            )

    def _pair(self, key: str, meaning: str, shape: tuple[int, ...], default: Any, signed: bool = False) -> Any:
        self._known.add(key)
        if key not in self._own:
            return default
        try:
            first, second = (np.asarray(value, float) for value in self._own[key])
            np.broadcast_to(first + second, shape)
            valid = bool((np.isfinite(first + second) & (second > 0) & (signed | (first > 0))).all())
        except (TypeError, ValueError):
            valid = False
        if not valid:
            sizes = f", each a number or an array that broadcasts to {shape}" if shape else ""
            positive = "the second" if signed else "both"
            given = " ".join(repr(self._own[key]).split())
            raise ValueError(f"prior[{key!r}] must be ({meaning}), {positive} positive{sizes}; got {given}.")
        return first, second

    def rate(self, name: str, axes: Axes) -> Beta:
        shared = self._pair("rate", "a, b", (), (1, 1) if self.flat else RATE_PRIOR)
        a, b = self._pair(name, "a, b", (), shared)
        return Beta(tuple(axes), tuple(axes.values()), float(a), float(b))

    def class_weights(self, classes: int) -> Dirichlet:
        self._known.add("class_weights")
        try:
            concentration = np.asarray(self._own.get("class_weights", 1.0), float)
        except (TypeError, ValueError):
            concentration = np.zeros(())
        if concentration.shape not in ((), (classes,)) or not ((concentration > 0) & (concentration < np.inf)).all():
            raise ValueError(f"prior['class_weights'] must be one positive number, or {classes} of them.")
        return Dirichlet(("class",), (classes,), concentration)

    def confusion(self, classes: int) -> Dirichlet:
        # With two classes the default is the rate's prior. Every entry is above 1, so the mode is interior.
        weak = RATE_PRIOR[1] + classes - 2, 1 + (RATE_PRIOR[0] - 1) / (classes - 1)
        right, wrong = self._pair("confusion", "diagonal, off-diagonal", (), (1, 1) if self.flat else weak)
        concentration = np.where(np.eye(classes, dtype=bool), right, wrong)
        return Dirichlet(("class", "given_class"), (classes, classes), concentration)

    def normal(self, key: str, axes: Axes, mean: Any, sd: Any, unit: Any, zero_sum: bool = False) -> Normal:
        shape = tuple(axes.values())
        given_shape = shape[:-1] if zero_sum else shape
        mean, sd = self._pair(key, "mean, sd", given_shape, (mean, sd), signed=True)
        if zero_sum:
            if np.any(mean):
                raise ValueError(f"prior[{key!r}] must have mean 0: with more than two classes it sums to zero.")
            mean, sd, unit = 0.0, np.asarray(sd)[..., None], np.asarray(unit)[..., None]
        return Normal(tuple(axes), shape, mean, None if self.flat else sd, unit, zero_sum)

    def mean(self, axes: Axes, summary: ColumnSummary) -> Normal:
        return self.normal("mean", axes, summary.centre, (summary.upper - summary.lower) / 2, summary.noise)

    def count_mean(self, axes: Axes, summary: ColumnSummary) -> Gamma:
        shape, typical = tuple(axes.values()), np.maximum(summary.centre, 1.0)
        a, rate = self._pair("count_mean", "shape, rate", shape, (1.0, 0.0) if self.flat else (1.5, 0.5 / typical))
        return Gamma(tuple(axes), shape, a, rate, typical)

    def excess_dof(self, axes: Axes, least: Any, prior_rows: float) -> ExcessDof:
        """`prior_rows` strengthens the prior about its mean, where the tails are nearly normal."""
        shape, rate = self._pair("dof", "shape, rate", (), np.multiply(_DOF_PRIOR, 1 + prior_rows))
        return ExcessDof(tuple(axes), tuple(axes.values()), shape, rate, least)

    def precision(
        self, axes: Axes, summary: ColumnSummary, rows: Array, key: str = "scale", prior_rows: float = 0.0
    ) -> Gamma:
        """For independent columns. `rows` inform each variance; the prior adds `prior_rows` at the summary's noise."""
        weight, scatter, floor = self._scatter(key, summary, rows)
        if prior_rows and key not in self._own:
            weight, scatter = weight + prior_rows, scatter + prior_rows * summary.noise**2
        ceiling = 1 / floor if self.flat else np.inf
        return Gamma(tuple(axes), tuple(axes.values()), 1 + weight / 2, scatter / 2, summary.noise**-2.0, ceiling)

    def precision_matrix(self, axes: Axes, summary: ColumnSummary, rows: Array) -> Wishart:
        weight, scatter, floor = self._scatter("scale", summary, rows)
        if np.ndim(weight) or weight != int(weight):
            raise ValueError("The weight in prior['scale'] must be one whole number under a full covariance.")
        shape = tuple(axes.values())
        scatter = np.broadcast_to(scatter, shape[:-1])
        return Wishart(tuple(axes), shape, shape[-1] + 1 + int(weight), scatter, summary.noise, floor)

    def least_variance(self, summary: ColumnSummary, rows: float) -> Array:
        """What the prior on a variance adds to that of so many rows."""
        return self._scatter("scale", summary, np.array(rows))[1] / (rows + 1)

    def _scatter(self, key: str, summary: ColumnSummary, rows: Array) -> tuple[Any, Array, Array]:
        """A conjugate prior as imaginary rows: how many, and their sum of squares. Also the variance's floor."""
        rounding = summary.resolution**2 / 12
        least = _LEAST_VARIANCE_SHARE * summary.noise**2
        # Without outliers the flat prior must stay exact maximum likelihood, so only a singular fit is floored.
        floor = np.maximum(rounding, least) if self._tolerant else least
        if self.flat:
            return 0, np.zeros_like(floor), floor
        if own := self._pair(key, "weight in rows, sd", np.shape(floor), None):
            return own[0], own[0] * own[1] ** 2 * np.ones_like(floor), floor
        # The sum of squares alone keeps the variance above the floor, smoothly, however many rows tie.
        return 1, np.maximum(_PRIOR_VARIANCE_SHARE * summary.noise**2, (rows + 1) * floor), floor
