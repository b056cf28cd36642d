"""The Kalman filter and smoother, which sum the state out.

The state is the level, the slope, the cycle, its velocity, and a coefficient for each column of the design. Variances
are in units of `scale`².
"""

import math
from typing import NamedTuple

import numpy as np

from inlier.inference.series.compiled.compiling import allocating, entry, helper, inlined
from inlier.models.aliases import Array
from inlier.models.series.story import FIRST_LEVEL_SD, Observed

MOVING = 4
"""The entries of the state that come before the coefficients."""


class Filtered(NamedTuple):
    errors: Array
    """Of each value's forecast from the earlier ones."""
    variances: Array
    gains: Array
    """How far each entry of the state follows each error."""
    turns: Array
    """The cycle's transition matrix into each time, flat."""
    mean: Array
    covariance: Array
    """The state's mean after the last value, and its covariance with the coefficients."""


@allocating
def empty_filtered(series: Observed) -> Filtered:
    n, m = len(series.values), MOVING + series.design.shape[1]
    return Filtered(
        np.empty(n), np.empty(n), np.empty((n, m)), np.empty((n, 4)), np.empty(m), np.empty((m, m - MOVING))
    )


@helper
def _turn(frequency: float, damping: float, gap: float) -> tuple[float, float, float, float]:
    decay, beat = damping * frequency * gap, frequency * gap * math.sqrt(abs(1 - damping**2)) + 1e-9
    if damping < 1:
        even, odd = math.exp(-decay) * math.cos(beat), math.exp(-decay) * math.sin(beat) / beat
    else:
        slow, difference = math.exp(beat - decay), -math.expm1(-2 * beat) / 2
        even, odd = slow * (1 - difference), slow * difference / beat
    return even + decay * odd, frequency * gap * odd, -frequency * gap * odd, even - decay * odd


@inlined
def _mix(matrix: Array, first: int, a: float, b: float, c: float, d: float) -> None:
    """Replace `matrix` by T matrix T', where T is [[a, b], [c, d]] at `first`, and the identity elsewhere."""
    for j in range(len(matrix)):
        one, other = matrix[first, j], matrix[first + 1, j]
        matrix[first, j], matrix[first + 1, j] = a * one + b * other, c * one + d * other
    for j in range(len(matrix)):
        one, other = matrix[j, first], matrix[j, first + 1]
        matrix[j, first], matrix[j, first + 1] = a * one + b * other, c * one + d * other


@inlined
def _forecast(series: Observed, t: int, state: Array) -> float:
    total = state[0] + state[2]
    for j in range(series.design.shape[1]):
        total += series.design[t, j] * state[MOVING + j]
    return total


@inlined
def follow(series: Observed, filtered: Filtered, t: int, state: Array, value: float) -> float:
    """Update `state` by the value at `t`, and move it on to the next time. Returns the forecast's error."""
    error = value - _forecast(series, t, state)
    for i in range(len(state)):
        state[i] += filtered.gains[t, i] * error
    if t + 1 < len(series.gaps):
        turns, cycle, velocity = filtered.turns, state[2], state[3]
        state[0] += series.gaps[t + 1] * state[1]
        state[2] = turns[t + 1, 0] * cycle + turns[t + 1, 1] * velocity
        state[3] = turns[t + 1, 2] * cycle + turns[t + 1, 3] * velocity
    return error


@helper
def find_errors(series: Observed, values: Array, filtered: Filtered) -> None:
    """The errors for these values, under the gains that `filtered` has."""
    for i in range(len(filtered.mean)):
        filtered.mean[i] = 0.0
    for t in range(len(values)):
        filtered.errors[t] = follow(series, filtered, t, filtered.mean, values[t])


@helper
def find_gains(series: Observed, shapes: Array, filtered: Filtered) -> None:
    """`shapes` are in the order of `SHAPES`."""
    slope, frequency, damping = shapes[0], shapes[3], shapes[4]
    drift = (1 - slope) * shapes[6] if series.phases else 0.0
    level = (1 - slope - drift) * shapes[1]
    noise = (1 - slope - drift - level) * (1 - shapes[2]) + series.least_noise
    a, b, c, d = _turn(frequency, damping, 1.0)
    cycle = (1 - slope - drift - level) * shapes[2] / (1 - a * a - b * b)  # Its stationary variance.

    # The moving entries' own covariances are local numbers, named by their places, since that is faster.
    p00, p11, p22, p33 = FIRST_LEVEL_SD**2, shapes[5] ** 2, cycle, cycle
    p01 = p02 = p03 = p12 = p13 = p23 = 0.0
    rest, with_value, count = filtered.covariance, filtered.mean, series.design.shape[1]
    for i in range(MOVING + count):
        for j in range(count):
            rest[i, j] = 0.0 if i != MOVING + j else shapes[7] ** 2 if j < series.phases else 1.0

    gap, a, b, c, d = 0.0, 1.0, 0.0, 0.0, 1.0
    for t in range(len(series.gaps)):
        if series.gaps[t] != gap:
            gap = series.gaps[t]
            a, b, c, d = _turn(frequency, damping, gap)
        filtered.turns[t, 0], filtered.turns[t, 1], filtered.turns[t, 2], filtered.turns[t, 3] = a, b, c, d
        p00 += gap * (2 * p01 + gap * p11 + level + slope * gap**2 / 3)
        p01, p11 = p01 + gap * (p11 + slope * gap / 2), p11 + slope * gap
        p02, p03 = p02 + gap * p12, p03 + gap * p13
        p02, p03, p12, p13 = a * p02 + b * p03, c * p02 + d * p03, a * p12 + b * p13, c * p12 + d * p13
        p22, p33 = p22 - cycle, p33 - cycle  # What departs from the cycle's stationary covariance decays.
        e, f, g, h = a * p22 + b * p23, a * p23 + b * p33, c * p22 + d * p23, c * p23 + d * p33
        p22, p23, p33 = cycle + a * e + b * f, c * e + d * f, cycle + c * g + d * h
        for j in range(count):
            rest[0, j] += gap * rest[1, j]
            rest[2, j], rest[3, j] = a * rest[2, j] + b * rest[3, j], c * rest[2, j] + d * rest[3, j]
            with_value[MOVING + j] = rest[0, j] + rest[2, j]
        for j in range(series.phases):
            rest[MOVING + j, j] += drift * gap / series.phases

        w0, w1, w2, w3, variance = p00 + p02, p01 + p12, p02 + p22, p03 + p23, noise
        for j in range(count):
            x = series.design[t, j]
            if x != 0:
                w0, w1, w2, w3 = w0 + x * rest[0, j], w1 + x * rest[1, j], w2 + x * rest[2, j], w3 + x * rest[3, j]
                for i in range(count):
                    with_value[MOVING + i] += x * rest[MOVING + j, i]
        for j in range(count):
            variance += series.design[t, j] * with_value[MOVING + j]
        variance += w0 + w2
        filtered.variances[t], inverse = variance, 1 / variance
        with_value[0], with_value[1], with_value[2], with_value[3] = w0, w1, w2, w3
        k0, k1, k2, k3 = w0 * inverse, w1 * inverse, w2 * inverse, w3 * inverse
        p00, p01, p02, p03, p11 = p00 - k0 * w0, p01 - k0 * w1, p02 - k0 * w2, p03 - k0 * w3, p11 - k1 * w1
        p12, p13, p22, p23, p33 = p12 - k1 * w2, p13 - k1 * w3, p22 - k2 * w2, p23 - k2 * w3, p33 - k3 * w3
        for i in range(MOVING + count):
            gain = with_value[i] * inverse
            filtered.gains[t, i] = gain
            for j in range(count):
                rest[i, j] -= gain * with_value[MOVING + j]


@allocating
def score_steps(series: Observed, filtered: Filtered, precisions: Array) -> tuple[Array, Array]:
    """What the values say of a lasting step at each time, by the smoother of de Jong and Penzer (1998).

    Returns the log-likelihood's gradient in the step's size, and its information on the step crossed with the state.
    `precisions` are those of the errors.
    """
    n, m = filtered.gains.shape
    scores, crossed = np.empty(n), np.empty((n, m))
    score, information, row, pulled = np.zeros(m), np.zeros((m, m)), np.zeros(m), np.empty(m)
    row[0] = row[2] = 1.0
    for t in range(n - 1, -1, -1):
        surprise, weight = precisions[t] * filtered.errors[t], precisions[t]
        for j in range(m - MOVING):
            row[MOVING + j] = series.design[t, j]
        for i in range(m):
            total = 0.0
            for j in range(m):
                total += information[i, j] * filtered.gains[t, j]
            pulled[i] = total
            surprise -= filtered.gains[t, i] * score[i]
            weight += filtered.gains[t, i] * total
        for i in range(m):
            if row[i] != 0:
                score[i] += row[i] * surprise
                for j in range(m):
                    change = row[i] * (weight * row[j] / 2 - pulled[j])
                    information[i, j] += change
                    information[j, i] += change
        scores[t] = score[0]
        for i in range(m):
            crossed[t, i] = information[0, i]
        a, b, c, d = filtered.turns[t, 0], filtered.turns[t, 1], filtered.turns[t, 2], filtered.turns[t, 3]
        score[1] += series.gaps[t] * score[0]
        score[2], score[3] = a * score[2] + c * score[3], b * score[2] + d * score[3]
        _mix(information, 0, 1.0, 0.0, series.gaps[t], 1.0)
        _mix(information, 2, a, c, b, d)
    return scores, crossed


@entry
def run_filter(series: Observed, shapes: Array, later_errors: Array) -> tuple[Filtered, Array]:
    """Filter the series. Each row of `later_errors`, in sds, also makes up a path in place of its last values."""
    filtered, paths = empty_filtered(series), later_errors.copy()
    find_gains(series, shapes, filtered)
    known = len(series.values) - paths.shape[1]
    find_errors(series, series.values[:known], filtered)
    for path in range(len(paths)):
        state = filtered.mean.copy()
        for t in range(known, len(series.values)):
            paths[path, t - known] *= math.sqrt(filtered.variances[t])
            paths[path, t - known] += _forecast(series, t, state)
            follow(series, filtered, t, state, paths[path, t - known])
    return filtered, paths
