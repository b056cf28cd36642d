"""The explicit PyMC model of a series, which defines it. The coins are variables, and the state is a covariance."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from inlier.models.series import story
from inlier.models.series.story import SHIFT, Observed

MOST_VALUES = 2_000
"""The covariance is dense."""


def require_short(count: int) -> None:
    if count > MOST_VALUES:
        raise ValueError(f"The PyMC model is for up to {MOST_VALUES:,} values, not {count:,}. `fit` takes more.")


def series_model(series: Observed) -> pm.Model:
    """`values` is observed, in the model's units."""
    require_short(len(series.values))
    with pm.Model(coords={"time": np.arange(len(series.values))}) as model:
        shapes = {
            name: pm.Beta(name, 1 / story.SHARES[name], 1)
            if name in story.SHARES
            else pm.LogNormal(name, *story.LOG_NORMALS[name])
            for name in series.shapes
        }
        scale = pm.Deterministic(
            "scale", pt.sqrt(pm.InverseGamma("variance", series.scale_weight, series.scale_weight))
        )
        tail = pm.Deterministic("tail", story.HEAVIEST_TAIL * pm.Beta("tail_share", 1 / story.TAIL_POWER, 1))
        root = pt.linalg.cholesky(_covariance(series, **shapes))
        pm.CustomDist(
            "values",
            _events(series),
            root * scale * series.spread,
            1 / tail,
            logp=_logp,
            random=_random,
            signature="(n),(n,n),()->(n)",
            observed=series.values,
            dims="time",
        )
    return model


def _events(series: Observed) -> Any:
    """What they add to each value."""
    spike, burst, shift = (
        pm.Bernoulli(name.replace("rate", "tails"), pm.Beta(name, *prior), dims="time")
        for name, prior in story.RATES.items()
    )
    lasts = 2 + pm.Categorical("burst_beyond_two", story.BURST_LENGTHS, dims="time")
    length = pm.Deterministic("length", pt.where(spike, 1, pt.where(burst, lasts, shift * SHIFT)), dims="time")
    # A ratio with the density `size_density` has 1 / (1 + ratio⁶) ~ Beta(1/6, 5/6).
    nearness, is_up = pm.Beta("nearness", 1 / 6, 5 / 6, dims="time"), pm.Bernoulli("is_up", 0.5, dims="time")
    unit = series.spread * pt.where(pt.eq(length, SHIFT), story.CLEAR_SHIFT, story.CLEAR_ERROR)
    size = pm.Deterministic("size", (2 * is_up - 1) * unit * (1 / nearness - 1) ** (1 / 6), dims="time")
    since = np.subtract.outer(*[np.arange(len(series.values))] * 2)
    return pt.where((since >= 0) & (pt.eq(length, SHIFT) | pt.gt(length, since)), size, 0.0).sum(axis=1)


def _covariance(
    series: Observed,
    slope_share: Any,
    level_share: Any,
    cycle_share: Any,
    cycle_frequency: Any,
    cycle_damping: Any,
    slope_size: Any,
    season_share: Any = 0.0,
    season_size: Any = 0.0,
) -> Any:
    """Of the good values, in units of scale²."""
    times, phases, regressors = series.gaps.cumsum(), *np.split(series.design, [series.phases], axis=1)
    earlier, apart = np.minimum.outer(times, times), np.abs(np.subtract.outer(times, times))

    def correlations(lag: Any) -> tuple[Any, Any]:
        """Of the cycle with its earlier value, and with its earlier velocity."""
        angle = cycle_frequency * lag
        decay, beat = cycle_damping * angle, angle * pt.sqrt(abs(1 - cycle_damping**2)) + 1e-9
        slow, difference = pt.exp(pt.minimum(beat - decay, 0)), -pt.expm1(-2 * beat) / 2
        even = pt.where(cycle_damping < 1, pt.exp(-decay) * pt.cos(beat), slow * (1 - difference))
        odd = pt.where(cycle_damping < 1, pt.exp(-decay) * pt.sin(beat), slow * difference) / beat
        return even + decay * odd, angle * odd

    drift = (1 - slope_share) * season_share
    level = (1 - slope_share - drift) * level_share
    rest = 1 - slope_share - drift - level
    return (
        story.FIRST_LEVEL_SD**2
        + slope_size**2 * np.outer(times, times)
        + level * earlier
        + slope_share * (earlier**3 / 3 + apart * earlier**2 / 2)
        + (season_size**2 + drift * earlier / max(series.phases, 1)) * (phases @ phases.T)
        + rest * cycle_share * correlations(apart)[0] / (1 - sum(one**2 for one in correlations(1.0)))
        + regressors @ regressors.T
        + (rest * (1 - cycle_share) + series.least_noise) * np.eye(len(times))
    )


def _logp(values: Any, mean: Any, root: Any, dof: Any) -> Any:
    errors = pt.linalg.solve_triangular(root, values - mean, lower=True, b_ndim=1)
    return (pm.logp(pm.StudentT.dist(dof), errors) - pt.log(pt.diagonal(root))).sum()


def _random(mean: Any, root: Any, dof: Any, rng: Any = None, size: Any = None) -> Any:
    errors = rng.standard_t(np.asarray(dof)[..., None], (*(size or mean.shape[:-1]), mean.shape[-1]))
    return mean + (root @ errors[..., None])[..., 0]
