"""The coin and the one-inlier index summed out, as PyTensor expressions of two tables of log densities.

Throughout, p is the inlier density of an entry, q its outlier density and e the rate.
"""

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from inlier.models.aliases import Tensor

# Reached only by a side whose weight is under 1e-300. Its exponential can still be summed over 1e8 entries.
_LARGEST_EXPONENT = 690.0


def coin_flip_logp(log_p: Tensor, log_q: Tensor, rate: Tensor) -> Tensor:
    """log[(1 − e) p + e q], elementwise. Exact, with finite gradients, at e = 0 and e = 1 too."""
    heads, tails, shift = _coin_sides(log_p, log_q, rate)
    return shift + _log_or_minus_infinity(heads + tails)


def coin_flip_outlier_proba(log_p: Tensor, log_q: Tensor, rate: Tensor) -> Tensor:
    """P(tails | entry) = e q / [(1 − e) p + e q], elementwise."""
    heads, tails, _ = _coin_sides(log_p, log_q, rate)
    return tails / (heads + tails)


def one_inlier_logp(log_p: Tensor, log_q: Tensor) -> Tensor:
    """Σ log q + log mean(p / q) over the last axis. An entry whose q is 0 has to be the inlier."""
    odds, shift = _inlier_odds(log_p, log_q)
    return shift + _log_or_minus_infinity(odds.mean(axis=-1))


def one_inlier_outlier_proba(log_p: Tensor, log_q: Tensor) -> Tensor:
    """1 − P(the entry is the inlier | all entries along the last axis)."""
    odds, _ = _inlier_odds(log_p, log_q)
    return 1 - odds / odds.sum(axis=-1, keepdims=True)


def _coin_sides(log_p: Tensor, log_q: Tensor, rate: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """(1 − e) p and e q, both divided by exp(shift), and the shift.

    The rate stays outside the logarithm: the gradient of logaddexp(log e + …) is 0 · ∞ at e = 0.
    """
    log_p, log_q, rate = _as_float(log_p), _as_float(log_q), _as_float(rate)
    shift = _as_shift(pt.maximum(log_p + pt.log1p(-rate), log_q + pt.log(rate)))
    heads = (1 - rate) * pt.exp(pt.minimum(log_p - shift, _LARGEST_EXPONENT))
    tails = rate * pt.exp(pt.minimum(log_q - shift, _LARGEST_EXPONENT))
    return heads, tails, shift


def _inlier_odds(log_p: Tensor, log_q: Tensor) -> tuple[Tensor, Tensor]:
    """Each entry's p times every other entry's q, divided by exp(shift), and the shift."""
    log_p, log_q = pt.broadcast_arrays(_as_float(log_p), _as_float(log_q))
    impossible = pt.isinf(log_q).astype("int64")
    finite_log_q = pt.where(impossible, 0.0, log_q)
    another_is_impossible = impossible.sum(axis=-1, keepdims=True) > impossible
    log_odds = pt.where(another_is_impossible, -np.inf, log_p - finite_log_q)
    largest = _as_shift(log_odds.max(axis=-1))
    return pt.exp(log_odds - largest[..., None]), largest + finite_log_q.sum(axis=-1)


def _as_shift(largest: Tensor) -> Tensor:
    """The shift cancels, so no gradient needs to pass through it."""
    return disconnected_grad(pt.where(pt.isinf(largest), 0.0, largest))


def _log_or_minus_infinity(density: Tensor) -> Tensor:
    """A logarithm whose gradient at 0 is 0, so that an enclosing mixture stays differentiable."""
    zero = pt.eq(density, 0)
    return pt.where(zero, -np.inf, pt.log(density + zero))


def _as_float(values: Tensor) -> Tensor:
    return pt.as_tensor_variable(values).astype("float64")
