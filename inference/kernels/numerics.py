"""Arithmetic along rows, in forms that the compiler turns into vector instructions."""

import numpy as np

from inlier.inference.kernels.compiling import Cube, Matrix, RowBlock, Vector, inlined

_LOWEST_EXPONENT = -150.0
"""Products of a few such exponentials are still normal floats. Subnormal ones are a hundred times slower."""
_LOG_2 = float(np.log(2))
_BITS_OF_ROOT_HALF = int(np.sqrt(0.5).view(np.int64))
_TO_EXPONENT_BITS = 1.5 * 2**52 + 1023
"""Added to a whole number, this leaves it in the lowest bits, with the bias of a float's exponent."""


@inlined
def exp(x: float) -> float:
    """To 12 digits from −150 to 700, and held below that. The C library's is not vectorised."""
    x = _LOWEST_EXPONENT if x < _LOWEST_EXPONENT else x
    twos = np.rint(x * (1 / _LOG_2))
    t = x - twos * _LOG_2
    u = t * t  # The even and the odd terms do not wait for each other.
    even = 1 + u * (1 / 2 + u * (1 / 24 + u * (1 / 720 + u * (1 / 40320 + u * (1 / 3628800)))))
    series = even + t * (1 + u * (1 / 6 + u * (1 / 120 + u * (1 / 5040 + u * (1 / 362880)))))
    return series * np.int64(np.float64(twos + _TO_EXPONENT_BITS).view(np.int64) << 52).view(np.float64)


@inlined
def log(x: float) -> float:
    """To 13 digits for positive, finite x: the binary exponent, and a series for what is left, which lies near 1."""
    exponent, rest = _split(x)
    return _log_by_series(exponent, (rest - 1) / (rest + 1))


@inlined
def digamma(x: float) -> float:
    """To 12 digits for positive x, by the recurrence and then the asymptotic series."""
    shift = 0.0
    while 0 < x < 12:
        shift, x = shift - 1 / x, x + 1
    t = 1 / (x * x)
    return shift + np.log(x) - 0.5 / x - t * (1 / 12 - t * (1 / 120 - t * (1 / 252 - t * (1 / 240 - t / 132))))


@inlined
def log_and_inverse(x: float) -> tuple[float, float]:
    """With one division for both, which is the dearest instruction in either."""
    exponent, rest = _split(x)
    inverse = 1 / (x * (rest + 1))
    return _log_by_series(exponent, (rest - 1) * (x * inverse)), (rest + 1) * inverse


@inlined
def _split(x: float) -> tuple[np.int64, float]:
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _BITS_OF_ROOT_HALF) >> 52
    return exponent, np.int64(bits - (exponent << 52)).view(np.float64)


@inlined
def _log_by_series(exponent: np.int64, s: float) -> float:
    t = s * s
    u = t * t  # Pairs of terms do not wait for each other.
    series = 1 + t * (1 / 3) + u * (1 / 5 + t * (1 / 7)) + u * u * (1 / 9 + t * (1 / 11) + u * (1 / 13 + t * (1 / 15)))
    return np.int32(exponent) * _LOG_2 + 2 * s * series


@inlined
def place_in(cube: Cube, block: RowBlock) -> int:
    """A cube of one matrix serves every block."""
    return min(block.number, len(cube) - 1)


@inlined
def fill(values: Vector, value: float, count: int) -> None:
    for i in range(count):
        values[i] = value


@inlined
def total(values: Vector, count: int) -> float:
    result = 0.0
    for i in range(count):
        result += values[i]
    return result


@inlined
def dot(one: Vector, other: Vector, count: int) -> float:
    result = 0.0
    for i in range(count):
        result += one[i] * other[i]
    return result


@inlined
def add_multiple(factor: float, values: Vector, sums: Vector, count: int) -> None:
    for i in range(count):
        sums[i] += factor * values[i]


@inlined
def add_combination(weights: Vector, terms: Matrix, first: int, sums: Vector, count: int) -> None:
    """Add weights[j] · terms[j] for each j from `first` on. Four at a time, which spares loads and stores."""
    rest = len(weights) - (len(weights) - first) % 4
    for j in range(first, rest, 4):
        a, b, c, d = terms[j], terms[j + 1], terms[j + 2], terms[j + 3]
        of_a, of_b, of_c, of_d = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        for i in range(count):
            sums[i] += of_a * a[i] + of_b * b[i] + of_c * c[i] + of_d * d[i]
    for j in range(rest, len(weights)):
        add_multiple(weights[j], terms[j], sums, count)


@inlined
def add_projections(values: Vector, terms: Matrix, first: int, sums: Vector, count: int) -> None:
    """The transpose of `add_combination`: add values · terms[j] to sums[j]."""
    rest = len(sums) - (len(sums) - first) % 4
    for j in range(first, rest, 4):
        a, b, c, d = terms[j], terms[j + 1], terms[j + 2], terms[j + 3]
        on_a = on_b = on_c = on_d = 0.0
        for i in range(count):
            on_a += values[i] * a[i]
            on_b += values[i] * b[i]
            on_c += values[i] * c[i]
            on_d += values[i] * d[i]
        sums[j] += on_a
        sums[j + 1] += on_b
        sums[j + 2] += on_c
        sums[j + 3] += on_d
    for j in range(rest, len(sums)):
        sums[j] += dot(values, terms[j], count)


@inlined
def raise_to(top: Vector, values: Vector, shift: float, count: int) -> None:
    for i in range(count):
        top[i] = values[i] + shift if values[i] + shift > top[i] else top[i]


@inlined
def exponentiate(values: Vector, shift: float, top: Vector, sums: Vector, count: int) -> None:
    """Replace the values by exp(value + shift − top), and add those to `sums`."""
    for i in range(count):
        values[i] = exp(values[i] + shift - top[i])
        sums[i] += values[i]
