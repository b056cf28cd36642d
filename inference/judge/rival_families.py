"""Advice on another family. Each is fitted to the good rows, and named only if it scores clearly better there."""

from typing import NamedTuple

import numpy as np
import scipy  # Its `stats` is slow to import, and most fits never reach it.
from scipy import linalg, optimize, special

from inlier.models.aliases import Array
from inlier.models.log_space import LOG_2PI
from inlier.models.student_t import log_student
from inlier.models.wording import setting

_LEAST_GAIN = 0.01
"""In the log-likelihood of a row."""
_MOST_EXTRA_ERROR = 1.05
"""A family can win on density and yet predict wild means, so its squared error may be only this many times as large."""


class Advice(NamedTuple):
    for_sizes: str
    """A family whose spread grows with its mean, and which is skewed to the right."""
    for_tails: str


def for_numbers(y: Array, mean: Array, variance: Array, dof: float, design: Array) -> Advice:
    """For a normal regression, or a Student-t one whose squared scale is `variance`."""
    residuals, are_counts = y - mean, bool((y >= 0).all() and (y == y.round()).all())
    scale = np.sqrt(variance if np.isfinite(dof) else np.mean(residuals**2))
    own = _log_t(residuals, dof, scale)
    of_t = max((_student_t(residuals, nu) for nu in (3, 5, 10)), key=np.sum)
    for_tails = _advice(family="t") if _scores_better(of_t, own) else ""
    if not (are_counts or (y > 0).all()):
        return Advice("", for_tails)
    if (y > 0).all():
        rival = _log_linear(y, design, np.inf)
        shape = _gamma_shape(np.mean(y / rival - np.log(y / rival) - 1))
        density, advice = scipy.stats.gamma.logpdf(y, shape, scale=rival / shape), _advice(family="gamma", link="log")
    else:
        rival = _log_linear(y, design, 0)
        rival = _log_linear(y, design, 1 / negative_binomial_size(y, rival))
        density, advice = (
            _negative_binomial(y, rival, negative_binomial_size(y, rival)),
            _advice(family="negativebinomial"),
        )
    keeps_the_mean = np.sum((y - rival) ** 2) <= _MOST_EXTRA_ERROR * np.sum(residuals**2)
    return Advice(advice if keeps_the_mean and _scores_better(density, own) else "", for_tails)


def for_counts(y: Array, mean: Array) -> str:
    """For a Poisson regression. The rival has the same means, which can only understate it."""
    rival = _negative_binomial(y, mean, negative_binomial_size(y, mean))
    return _advice(family="negativebinomial") if _scores_better(rival, scipy.stats.poisson.logpmf(y, mean)) else ""


def logarithm_scores_better(values: Array) -> bool:
    """Whether a column is likelier lognormal than normal."""
    if values.min() <= 0 or not np.ptp(values):
        return False
    logs = np.log(values)
    as_it_is = scipy.stats.norm.logpdf(values, values.mean(), values.std())
    return _scores_better(scipy.stats.norm.logpdf(logs, logs.mean(), logs.std()) - logs, as_it_is)


def negative_binomial_size(y: Array, mean: Array) -> float:
    """By maximum likelihood, for these means."""
    found = optimize.minimize_scalar(
        lambda log_size: -_negative_binomial(y, mean, np.exp(log_size)).sum(), bounds=(-5, 12), options={"xatol": 0.01}
    )
    return float(np.exp(found.x))


def _scores_better(rival: Array, own: Array) -> bool:
    """By enough to matter, and by more than Akaike's criterion asks of two more parameters."""
    return bool(np.sum(rival - own) > max(_LEAST_GAIN * len(own), 2))


def _advice(**arguments: str) -> str:
    named = " and ".join(setting(**{name: value}) for name, value in arguments.items())
    return f"A formula with {named} scores better."


def _student_t(residuals: Array, dof: float) -> Array:
    variance = np.mean(residuals**2)
    for _ in range(15):
        variance = np.mean(residuals**2 * (dof + 1) / (dof + residuals**2 / variance))
    return _log_t(residuals, dof, np.sqrt(variance))


def _negative_binomial(y: Array, mean: Array, size: float) -> Array:
    ways = special.gammaln(y + size) - special.gammaln(size) - special.gammaln(y + 1)
    return ways - size * np.log1p(mean / size) + special.xlogy(y, mean / (size + mean))


def _gamma_shape(half_deviance: float) -> float:
    """A close approximation to the maximum of the likelihood."""
    return float((3 - half_deviance + np.sqrt((half_deviance - 3) ** 2 + 24 * half_deviance)) / (12 * half_deviance))


def _log_linear(y: Array, design: Array, excess: float) -> Array:
    """The means under a log link and the variance mean + excess · mean². An infinite excess gives the gamma's."""
    centred = design - design.mean(axis=0)
    basis = linalg.orth(np.column_stack([np.ones(len(y)), centred / np.maximum(centred.std(axis=0), 1e-300)]), 1e-8)
    eta = basis @ (basis.T @ np.log((y + y.mean()) / 2))
    for _ in range(40):
        mean = np.exp(eta)
        weighted = basis.T if np.isinf(excess) else basis.T * (mean / (1 + excess * mean))
        step = basis @ np.linalg.lstsq(weighted @ basis, weighted @ (y / mean - 1))[0]
        eta += step / max(1, np.abs(step).max() / 2)
        if np.abs(step).mean() < 1e-4:
            break
    return np.exp(eta)


def _log_t(residuals: Array, dof: float, scale: Array | float) -> Array:
    squares = (residuals / scale) ** 2
    return (log_student(squares, dof) if np.isfinite(dof) else -(squares + LOG_2PI) / 2) - np.log(scale)
