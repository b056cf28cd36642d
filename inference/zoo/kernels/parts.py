"""What the kernels share: quick exponentials and logs, and the noise on the labels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np

from inlier.models.aliases import Array

ROWS_PER_BLOCK = 256
"""Few enough that a block is still in the cache when the gradient reads it again."""
LOWEST_EXPONENT = -150.0
_LEAST_LIKELIHOOD = 1e-45
"""Above this, holding exponents at their lowest changes nothing but rounding error. Below it a row counts as
impossible, which takes a noise rate just as small."""
_BITS_OF_ROOT_HALF = int(np.sqrt(0.5).view(np.int64))
_LOG_2 = float(np.log(2))


def compiled(function: Callable[..., Any]) -> Any:
    jit = partial(numba.njit, error_model="numpy", fastmath={"reassoc", "contract"})
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # Neither the install nor the home folder can be written, so each process compiles anew.
        return jit(cache=False)(function)


@compiled
def exp(x: float) -> float:
    """To 12 digits from −150 to 150, as exp(x/1024)¹⁰²⁴. The C library's is not vectorised, and 4 times slower."""
    t = x / 1024
    tail = 1 / 720 + t * (1 / 5040 + t * (1 / 40320 + t * (1 / 362880 + t / 3628800)))
    power = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * tail)))))
    for _ in range(10):
        power *= power
    return power


@compiled
def log(x: float) -> float:
    """To 13 digits for finite x from 1 up: the binary exponent, and a series for what is left, which lies near 1."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _BITS_OF_ROOT_HALF) >> 52
    rest = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (rest - 1) / (rest + 1)
    t = s * s
    series = 1 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9 + t * (1 / 11 + t * (1 / 13 + t / 15))))))
    return np.int32(exponent) * _LOG_2 + 2 * s * series


@compiled
def log_product(likelihoods: Array) -> float:
    """One log serves hundreds of rows."""
    value, product = 0.0, 1.0
    for likelihood in likelihoods:
        if not likelihood > _LEAST_LIKELIHOOD:
            return -np.inf
        product *= likelihood
        if product < 1e-250:
            value, product = value + np.log(product), 1.0
    return value + np.log(product)


@compiled
def confusion_at(point: Array, noise: Array, classes: int) -> Array:
    confusion = np.empty((classes, classes))
    rate = noise[0, 0] if len(point) == 0 else 1 / (1 + np.exp(-point[0]))
    for true in range(classes):
        total = 0.0
        for given in range(classes):
            if len(point) <= 1:
                confusion[true, given] = rate / classes + (1 - rate) * (true == given)
            else:
                confusion[true, given] = np.exp(point[true * (classes - 1) + given]) if given < classes - 1 else 1.0
            total += confusion[true, given]
        for given in range(classes):
            confusion[true, given] /= total
    return confusion


@compiled
def noise_prior(point: Array, noise: Array, confusion: Array, by_confusion: Array, gradient: Array) -> float:
    """The log prior of the rate or the confusion matrix, Jacobian included. Fills their part of `gradient`."""
    classes, value = len(confusion), 0.0
    if len(point) == 1:
        a, b, rate, by_rate = noise[0, 0], noise[0, 1], 1 / (1 + np.exp(-point[0])), 0.0
        for true in range(classes):
            for given in range(classes):
                by_rate += by_confusion[true, given] * (1 / classes - (true == given))
        gradient[0] = (by_rate * rate + a) * (1 - rate) - b * rate
        return a * point[0] - (a + b) * np.logaddexp(0.0, point[0])
    for true in range(classes if len(point) else 0):
        total = 0.0
        for given in range(classes):
            total += noise[true, given] + confusion[true, given] * by_confusion[true, given]
            value += noise[true, given] * np.log(confusion[true, given])
        for given in range(classes - 1):
            slope = noise[true, given] + confusion[true, given] * (by_confusion[true, given] - total)
            gradient[true * (classes - 1) + given] = slope
    return value
