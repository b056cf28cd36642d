"""Pairs of distributions that are valid, and seldom mean what their author thinks."""

import warnings

import numpy as np
import pymc as pm
from pymc.distributions.timeseries import GARCH11RV, AutoRegressiveRV, EulerMaruyamaRV, RandomWalkRV
from pytensor.graph.traversal import ancestors

from inlier.models.aliases import Tensor
from inlier.models.distributions.graph import quick_function
from inlier.models.distributions.support import point_masses
from inlier.models.distributions.variables import CoinFlipRV, ContaminatedRV

TIME_SERIES = (AutoRegressiveRV, EulerMaruyamaRV, GARCH11RV, RandomWalkRV)
PER_STEP_FORM = (
    "For a coin on each step, use inlier.TimeSeries. In a model of your own, observe the steps given a cleaned past, "
    'as in pm.Normal("y", c + rho * past[:-1], sd, observed=y[1:]) with past = inlier.TimeSeries().fit(y).cleaned_.'
)


def warn_of_pitfalls(name: str, rv: Tensor, inlier: Tensor, outlier: Tensor) -> None:
    if isinstance(inlier.owner.op, TIME_SERIES) and isinstance(rv.owner.op, CoinFlipRV):
        _warn(f"{name!r} gets one coin for a whole series, which PyMC takes as one event. {PER_STEP_FORM}")
    if point_masses(inlier) and not point_masses(outlier):
        _warn(
            f"inlier_dist of {name!r} is censored, or has a hurdle, and outlier_dist is not. So an entry at a limit "
            "counts as an inlier. If outliers are censored too, wrap outlier_dist in pm.Censored with the same limits."
        )
    elif (impossible := _impossible_outliers(rv, outlier)).any():
        _warn(
            f"outlier_dist cannot produce {impossible.sum()} of the {impossible.size} entries of {name!r} (the first "
            f"is at index {np.argwhere(impossible)[0].tolist()}), so they count as inliers however wild they are. "
            "Widen outlier_dist."
        )


def _impossible_outliers(rv: Tensor, outlier: Tensor) -> np.ndarray:
    model = pm.modelcontext(None)
    whole = rv in model.observed_RVs and isinstance(rv.owner.op, ContaminatedRV)  # Not a minibatch.
    value = model.rvs_to_values[rv] if whole else None
    # With random parameters the support may move, so nothing is certain yet.
    if value is None or not set(model.basic_RVs).isdisjoint(ancestors([value, outlier])):
        return np.zeros(0, dtype=bool)
    entry_ndim = max(outlier.owner.op.ndim_supp, rv.owner.inputs[1].owner.op.ndim_supp)
    log_q = pm.logp(outlier, value, warn_rvs=False)
    return np.isneginf(quick_function([], log_q.sum(axis=tuple(range(value.ndim - entry_ndim, log_q.ndim))))())


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=2, skip_file_prefixes=(__file__.removesuffix("pitfalls.py"),))
