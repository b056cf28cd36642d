"""Moves of the events, a window at a time, with the state summed out.

An event is a step where it starts, and unless it lasts, a step back where it ends. The log-likelihood is quadratic in
the steps, so within a window any event can be weighed in constant time. Flipping one coin would not mix: a spike is
two opposite shifts, and a burst is two shifts further apart.
"""

import math
from typing import NamedTuple

import numpy as np

from inlier.inference.series.compiled.compiling import allocating, helper, inlined
from inlier.inference.series.compiled.kalman import Filtered, follow, score_steps
from inlier.models.aliases import Array
from inlier.models.series.story import CLEAR_ERROR, CLEAR_SHIFT, LONGEST_BURST, SHIFT, Observed, size_density

_WIDTHS = (6, 6, 6, 6, 12, 12, 24, 2 * LONGEST_BURST)
_LEAST_INFORMATION, _NEVER = 1e-12, 10**9
_size_density = inlined(size_density)

type Pair = tuple[int, int, int, int]
"""The start and length of an event, and of a later one, whose length may be 0."""
type Triple = tuple[float, float, float]


class Window(NamedTuple):
    """Places count from its start. The place after its last value takes steps back, and the next stands for never."""

    lengths: Array
    sizes: Array
    spread: Array
    is_last: bool
    odds: Array
    """The prior odds of an event against none, by length."""
    scores: Array
    information: Array
    steps: Array
    """What the moves have added so far."""
    weights: Array
    """Room to weigh each place and length."""


@inlined
def _end(window: Window, start: int, length: int) -> int:
    """The place of the step back, or -1 if the event ends in a later window."""
    width = len(window.lengths)
    if length == SHIFT or (window.is_last and start + length >= width):
        return width + 1
    return start + length if start + length <= width else -1


@inlined
def _evidence(window: Window, start: int, length: int) -> tuple[float, float]:
    """The score and the information for an event's size."""
    end, matrix = _end(window, start, length), window.information
    information = matrix[start, start] - 2 * matrix[start, end] + matrix[end, end]
    return window.scores[start] - window.scores[end], max(information, _LEAST_INFORMATION)


@helper
def _change(window: Window, start: int, length: int, size: float, sign: int) -> None:
    """Add an event if `sign` is 1, and take it out if -1."""
    end = _end(window, start, length)
    window.lengths[start], window.sizes[start] = (length, size) if sign > 0 else (0, 0.0)
    window.steps[start] += sign * size
    window.steps[end] -= sign * size
    for place in range(len(window.lengths) + 1):
        window.scores[place] -= sign * size * (window.information[start, place] - window.information[end, place])


@helper
def _movable(window: Window, wanted: int) -> tuple[int, int]:
    """How many events lie wholly in the window, and the start of the one of rank `wanted`, or -1."""
    count, found = 0, -1
    for start in range(len(window.lengths)):
        if window.lengths[start] and _end(window, start, window.lengths[start]) >= 0:
            found = start if count == wanted else found
            count += 1
    return count, found


@inlined
def size_prior(length: int, size: float, spread: float) -> float:
    unit = spread * (CLEAR_SHIFT if length == SHIFT else CLEAR_ERROR)
    return _size_density(size / unit) / unit


@inlined
def _rough_prior(length: int, score: float, information: float, spread: float) -> float:
    """Near the prior's mean over the sizes that the values allow. It only guides the proposals."""
    unit = spread * (CLEAR_SHIFT if length == SHIFT else CLEAR_ERROR)
    variance = 1 / (information * unit**2)
    square = (score * variance * unit) ** 2
    fourth = square**2 + 6 * square * variance + 3 * variance**2
    return 0.5 * fourth / (1 + fourth * (square + variance)) / unit


@helper
def _replace(window: Window, rng: np.random.Generator) -> None:
    """Take out one event or none, and put in one of any place and length, or none."""
    count = _movable(window, -1)[0]
    old = _movable(window, int(rng.random() * (count + 1)))[1]
    old_length, old_size, old_excess = 0, 0.0, 1.0
    if old >= 0:
        old_length, old_size, count = window.lengths[old], window.sizes[old], count - 1
        _change(window, old, old_length, old_size, -1)
        score, information = _evidence(window, old, old_length)
        spread = window.spread[old]
        old_excess = size_prior(old_length, old_size, spread) / _rough_prior(old_length, score, information, spread)

    weights, options, top = window.weights, 0, 0.0
    for start in range(len(window.lengths)):
        if not window.lengths[start]:
            fitting = LONGEST_BURST if window.is_last else min(LONGEST_BURST, len(window.lengths) - start)
            for option in range(fitting + 1):
                length = option if option else SHIFT
                score, information = _evidence(window, start, length)
                prior = window.odds[length] * _rough_prior(length, score, information, window.spread[start])
                weights[options, 0] = prior * math.sqrt(2 * math.pi / information)
                weights[options, 1], weights[options, 2] = score**2 / information / 2, start * (SHIFT + 1) + length
                top, options = max(top, weights[options, 1]), options + 1
    total = none = math.exp(-top) * (count + 2) / (count + 1)  # The ratio of the chances of picking each to take out.
    for option in range(options):
        total += weights[option, 0] * math.exp(weights[option, 1] - top)
        weights[option, 0] = total

    new, length, size, excess, drawn = -1, 0, 0.0, 1.0, rng.random() * total
    if drawn > none:
        option = 0
        while weights[option, 0] < drawn:
            option += 1
        new, length = divmod(int(weights[option, 2]), SHIFT + 1)
        score, information = _evidence(window, new, length)
        size = score / information + rng.standard_normal() / math.sqrt(information)
        spread = window.spread[new]
        excess = size_prior(length, size, spread) / _rough_prior(length, score, information, spread)
    if rng.random() * old_excess >= excess:
        new, length, size = old, old_length, old_size
    if new >= 0:
        _change(window, new, length, size, 1)


@inlined
def _log_weight(window: Window, start: int, length: int, size: float, score: float, information: float) -> float:
    """An event's posterior density over that of proposing its size from the likelihood."""
    prior = window.odds[length] * size_prior(length, size, window.spread[start])
    return math.log(prior * math.sqrt(2 * math.pi / information)) + score**2 / information / 2


@helper
def _weigh(window: Window, pair: Pair, size: float, other_size: float, rng: np.random.Generator) -> Triple:
    """The log weight of a pair that is not in the window, and its sizes. They are drawn if given as NaN."""
    start, length, other, other_length = pair
    score, information = _evidence(window, start, length)
    other_score, other_information, shared, weight = 0.0, 1.0, 0.0, 0.0
    if other_length:  # The first is weighed with the other's size summed out.
        other_score, other_information = _evidence(window, other, other_length)
        end, other_end, matrix = _end(window, start, length), _end(window, other, other_length), window.information
        shared = matrix[start, other] - matrix[start, other_end] - matrix[end, other] + matrix[end, other_end]
        score -= shared * other_score / other_information
        information = max(information - shared**2 / other_information, _LEAST_INFORMATION)
    if math.isnan(size):
        size = score / information + rng.standard_normal() / math.sqrt(information)
        other_size = (
            other_score - shared * size + rng.standard_normal() * math.sqrt(other_information)
        ) / other_information
    if other_length:
        weight = _log_weight(window, other, other_length, other_size, other_score, other_information)
    return weight + _log_weight(window, start, length, size, score, information), size, other_size


@helper
def _change_pair(window: Window, pair: Pair, size: float, other_size: float, sign: int) -> None:
    _change(window, pair[0], pair[1], size, sign)
    if pair[3]:
        _change(window, pair[2], pair[3], other_size, sign)


@helper
def _exchange(window: Window, old: Pair, new: Pair, hastings: float, rng: np.random.Generator) -> None:
    """Metropolis-Hastings. `hastings` is the chance of choosing the reverse move, over that of choosing this one."""
    if not new[1] or (new[3] and new[2] != old[2] and (new[2] >= len(window.lengths) or window.lengths[new[2]])):
        return
    size, other_size = window.sizes[old[0]], window.sizes[old[2]]
    _change_pair(window, old, size, other_size, -1)
    weight = _weigh(window, old, size, other_size, rng)[0]
    new_weight, new_size, new_other_size = _weigh(window, new, math.nan, math.nan, rng)
    if math.log(rng.random() / hastings) < new_weight - weight:
        _change_pair(window, new, new_size, new_other_size, 1)
    else:
        _change_pair(window, old, size, other_size, 1)


@inlined
def _stop(start: int, length: int) -> int:
    return _NEVER if length == SHIFT else start + length


@inlined
def _length(start: int, stop: int) -> int:
    """0 if no event is that long."""
    return SHIFT if start < stop == _NEVER else stop - start if 0 < stop - start <= LONGEST_BURST else 0


@inlined
def _cuts(window: Window, start: int, length: int) -> int:
    return min(length, LONGEST_BURST, len(window.lengths) - 1 - start)


@helper
def _regroup(window: Window, rng: np.random.Generator) -> None:
    """Explain the same steps by other events: cut one in two, join two, or pair the steps of two in another way.

    A cut at an event's very end makes it a shift there and a shift back.
    """
    count, move = _movable(window, -1)[0], int(rng.random() * 3)
    if count < (2 if move else 1):
        return
    rank = int(rng.random() * count)
    start = _movable(window, rank)[1]
    if move == 0:
        length = window.lengths[start]
        if _cuts(window, start, length):
            cut, stop = start + 1 + int(rng.random() * _cuts(window, start, length)), _stop(start, length)
            halves = (start, SHIFT, cut, SHIFT) if cut == stop else (start, cut - start, cut, _length(cut, stop))
            _exchange(window, (start, length, start, 0), halves, 2 * _cuts(window, start, length) / (count + 1), rng)
        return

    other = _movable(window, (rank + 1 + int(rng.random() * (count - 1))) % count)[1]
    start, other = min(start, other), max(start, other)
    old = start, window.lengths[start], other, window.lengths[other]
    stop, other_stop = _stop(start, old[1]), _stop(other, old[3])
    if move == 1:
        whole = (
            _length(start, other_stop)
            if stop == other
            else _length(start, other)
            if stop == other_stop == _NEVER
            else 0
        )
        if whole:
            _exchange(window, old, (start, whole, start, 0), count / (2 * _cuts(window, start, whole)), rng)
    elif stop not in (other, other_stop):
        partner, left = (other, other_stop) if rng.random() < 0.5 else (other_stop, other)
        second, second_stop = min(stop, left), max(stop, left)
        if _length(second, second_stop):
            _exchange(window, old, (start, _length(start, partner), second, _length(second, second_stop)), 1.0, rng)


@helper
def _resize(window: Window, rng: np.random.Generator) -> None:
    for start in range(len(window.lengths)):
        length, old = window.lengths[start], window.sizes[start]
        if length and _end(window, start, length) >= 0:
            score, information = _evidence(window, start, length)
            size = old + score / information + rng.standard_normal() / math.sqrt(information)
            spread = window.spread[start]
            if rng.random() * size_prior(length, old, spread) < size_prior(length, size, spread):
                _change(window, start, length, size - old, 1)
                window.sizes[start] = size


@inlined
def _dot(crossed: Array, t: int, state: Array) -> float:
    total = 0.0
    for i in range(len(state)):
        total += crossed[t, i] * state[i]
    return total


@helper
def _open(
    window: Window, first: int, series: Observed, filtered: Filtered, scores: Array, crossed: Array, trails: Array
) -> None:
    """Fill in the scores and the information.

    `trails[0]` is what the steps added in earlier windows leave in the forecast of the state, less the steps
    themselves, and `trails[1]` is room for the same of one step.
    """
    width, trail = len(window.lengths), trails[1]
    for place in range(width + 2):
        window.scores[place] = window.steps[place] = 0.0
        for other in range(width + 2):
            window.information[place, other] = 0.0
    places = width if window.is_last else width + 1
    for start in range(-1, places):
        for i in range(len(trail)):
            trail[i] = trails[0, i] if start < 0 else 1.0 if i == 0 else 0.0
        for place in range(max(start, 0), places):
            if start < 0:
                window.scores[place] = scores[first + place] - _dot(crossed, first + place, trail)
            else:
                window.information[start, place] = window.information[place, start] = _dot(
                    crossed, first + place, trail
                )
            follow(series, filtered, first + place, trail, 0.0)


@allocating
def move_events(
    series: Observed,
    filtered: Filtered,
    precisions: Array,
    odds: Array,
    lengths: Array,
    sizes: Array,
    rng: np.random.Generator,
) -> None:
    """One pass over the series, in windows of a random width. `filtered` has the errors left by the present events."""
    n, m = filtered.gains.shape
    scores, crossed = score_steps(series, filtered, precisions)
    width = _WIDTHS[int(rng.random() * len(_WIDTHS))]
    room = np.empty(width + 2), np.empty((width + 2, width + 2)), np.empty(width + 2), np.empty((width * SHIFT, 3))
    trails, first, last = np.zeros((2, m)), 0, min(n, 1 + int(rng.random() * width))
    while first < n:
        window = Window(lengths[first:last], sizes[first:last], series.spread[first:last], last == n, odds, *room)
        _open(window, first, series, filtered, scores, crossed, trails)
        _replace(window, rng)
        for _ in range(max(4, width // 3)):
            _regroup(window, rng)
        _resize(window, rng)
        trail = trails[0]
        for place in range(last - first):
            trail[0] += window.steps[place]
            follow(series, filtered, first + place, trail, 0.0)
        trail[0] += window.steps[last - first]
        first, last = last, min(n, last + width)
