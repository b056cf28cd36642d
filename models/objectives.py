"""The product, the sum, the coin flip between them, and its expansion. All in NumPy and in log space.

Each takes `log_p`, the entries' log-likelihoods as inliers, and reduces its last axis. `log_q`, their
log-likelihoods as outliers, broadcasts against it: −log C for labels, −log A for rows and cells.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, xlog1py, xlogy

from inlier.models.aliases import Array
from inlier.models.log_space import coin_sides


def log_product(log_p: ArrayLike) -> Array:
    """log Π p, the likelihood with no outliers (Minka's eq. 1, 8, 13).

    Parameters
    ----------
    log_p : array_like of shape (..., n)
        The log-likelihood of each of n entries as an inlier.

    Returns
    -------
    float or numpy.ndarray
        One value for each set of n entries.

    Examples
    --------
    >>> import numpy as np
    >>> from inlier.objectives import log_product
    >>> print(np.exp(log_product(np.log([0.2, 0.4]))).round(3))
    0.08
    """
    return _tables(log_p, 0.0)[0].sum(-1)


def log_sum(log_p: ArrayLike, log_q: ArrayLike = 0.0) -> Array:
    """log Σ p, the summation hack (eq. 2, 9, 14). Where the entries' backgrounds differ, it is log Σ p/q.

    Parameters
    ----------
    log_p : array_like of shape (..., n)
        The log-likelihood of each of n entries as an inlier.
    log_q : array_like, default 0.0
        Their log-likelihoods as outliers. It is finite, and broadcasts against `log_p`.

    Returns
    -------
    float or numpy.ndarray
        One value for each set of n entries.

    Examples
    --------
    >>> import numpy as np
    >>> from inlier.objectives import log_sum
    >>> print(np.exp(log_sum(np.log([0.2, 0.4]))).round(3))
    0.6
    """
    inlier, outlier = _tables(log_p, log_q)
    return logsumexp(inlier - outlier, axis=-1)


def log_coin_flip(log_p: ArrayLike, log_q: ArrayLike, rate: float) -> Array:
    """log Π [e q + (1−e) p], where e is `rate` (eq. 3, 11, 15).

    Parameters
    ----------
    log_p : array_like of shape (..., n)
        The log-likelihood of each of n entries as an inlier.
    log_q : array_like
        Their log-likelihoods as outliers. It is finite, and broadcasts against `log_p`.
    rate : float
        The chance that an entry is an outlier, from 0 to 1.

    Returns
    -------
    float or numpy.ndarray
        One value for each set of n entries.

    Examples
    --------
    >>> import numpy as np
    >>> from inlier.objectives import log_coin_flip
    >>> print(np.exp(log_coin_flip(np.log([0.2, 0.4]), np.log(0.6), rate=0.5)).round(3))
    0.2
    """
    inlier, outlier = _tables(log_p, log_q)
    _check_rate(rate)
    with np.errstate(divide="ignore"):
        return np.logaddexp(*coin_sides(rate, inlier, outlier)).sum(-1)


def log_expansion(log_p: ArrayLike, log_q: ArrayLike, rate: float, *, order: int = 1) -> Array:
    """The coin flip's terms with at most `order` inliers: log Π q · Σ_{j ≤ order} e^(n−j) (1−e)^j S_j(p/q).

    S_j is the elementary symmetric polynomial of degree j. Order 1 is the two terms of eq. 4, 12 and 16, and order n
    is `log_coin_flip`. As in those equations, the powers of e are kept whole and not themselves expanded.

    Parameters
    ----------
    log_p : array_like of shape (..., n)
        The log-likelihood of each of n entries as an inlier.
    log_q : array_like
        Their log-likelihoods as outliers. It is finite, and broadcasts against `log_p`.
    rate : float
        The chance that an entry is an outlier, from 0 to 1.
    order : int, default 1
        The most inliers that a term may have; 0 or more.

    Returns
    -------
    float or numpy.ndarray
        One value for each set of n entries.

    Examples
    --------
    >>> import numpy as np
    >>> from inlier.objectives import log_expansion
    >>> print(np.exp(log_expansion(np.log([0.2, 0.4]), np.log(0.6), rate=0.5, order=1)).round(3))
    0.18
    """
    inlier, outlier = _tables(log_p, log_q)
    _check_rate(rate)
    if not isinstance(order, int | np.integer) or order < 0:
        raise ValueError(f"order must be a whole number, 0 or more, not {order!r}.")
    entries = inlier.shape[-1]
    inliers = np.arange(min(order, entries) + 1)
    log_weights = xlogy(entries - inliers, rate) + xlog1py(inliers, -rate)
    return outlier.sum(-1) + logsumexp(_log_symmetric(inlier - outlier, inliers[-1]) + log_weights, axis=-1)


def _log_symmetric(log_ratios: Array, degree: int) -> Array:
    """log S_0 … log S_degree on the last axis. Every term is positive, so nothing cancels."""
    of_prefixes = np.zeros_like(log_ratios)
    logs = [of_prefixes[..., 0]]
    for done in range(degree):
        # A product of one more factor ends at some entry, and takes its other factors from before that.
        of_prefixes = np.logaddexp.accumulate(log_ratios[..., done:] + of_prefixes, axis=-1)
        logs.append(of_prefixes[..., -1])
        of_prefixes = of_prefixes[..., :-1]
    return np.stack(logs, axis=-1)


def _tables(log_p: ArrayLike, log_q: ArrayLike) -> tuple[Array, Array]:
    inlier, outlier = np.asarray(log_p, float), np.asarray(log_q, float)
    if inlier.ndim == 0 or inlier.shape[-1] == 0:
        raise ValueError(f"log_p needs at least one entry along its last axis, but has the shape {inlier.shape}.")
    if not np.isfinite(outlier).all():
        raise ValueError("log_q must be finite: every entry has to be possible as an outlier.")
    inlier, outlier = np.broadcast_arrays(inlier, outlier)
    return inlier, outlier


def _check_rate(rate: float) -> None:
    if np.ndim(rate) or not 0 <= rate <= 1:
        raise ValueError(f"rate must be one number from 0 to 1, not {rate!r}.")
