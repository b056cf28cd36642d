"""Moves of the events, a window at a time.

Flipping one coin would not mix: a spike is two opposite shifts, and a burst is two shifts further apart.
"""

import math

import numpy as np

from inlier.inference.series.compiled.compiling import allocating, helper, inlined
from inlier.inference.series.compiled.kalman import Filtered, follow, score_steps
from inlier.inference.series.compiled.window import (
    LEAST_INFORMATION,
    Window,
    change,
    evidence,
    movable,
    open_window,
    step_back,
)
from inlier.models.aliases import Array
from inlier.models.series.story import (
    BURST_LENGTHS,
    CLEAR_ERROR,
    CLEAR_SHIFT,
    LONGEST_BURST,
    SHIFT,
    Observed,
    size_density,
)

_WIDTHS = (6, 6, 6, 6, 6, 6, 12, 12, 12, 12, 24, 2 * LONGEST_BURST)
_NEVER, _LARGE_ERROR = 10**9, 2.5
_size_density = inlined(size_density)
_OLD, _NEW, _NEAR = 0, 1, 8
_STRETCH_CHANCES = np.r_[0.0, 0.5, 0.3 * BURST_LENGTHS, 0.2]
_STRETCHES = np.r_[_STRETCH_CHANCES.cumsum()[:-1], 1.0]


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
    count = movable(window, -1)[0]
    old = movable(window, int(rng.random() * (count + 1)))[1]
    old_length, old_size, old_excess = 0, 0.0, 1.0
    if old >= 0:
        old_length, old_size, count = window.lengths[old], window.sizes[old], count - 1
        change(window, old, old_length, old_size, -1)
        score, information = evidence(window, old, old_length)
        spread = window.spread[old]
        old_excess = size_prior(old_length, old_size, spread) / _rough_prior(old_length, score, information, spread)

    weights, options, top = window.weights, 0, 0.0
    for start in range(len(window.lengths)):
        if not window.lengths[start]:
            fitting = LONGEST_BURST if window.is_last else min(LONGEST_BURST, len(window.lengths) - start)
            for option in range(fitting + 1):
                length = option if option else SHIFT
                score, information = evidence(window, start, length)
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
        score, information = evidence(window, new, length)
        size = score / information + rng.standard_normal() / math.sqrt(information)
        spread = window.spread[new]
        excess = size_prior(length, size, spread) / _rough_prior(length, score, information, spread)
    if rng.random() * old_excess >= excess:
        new, length, size = old, old_length, old_size
    if new >= 0:
        change(window, new, length, size, 1)


@helper
def _weigh(window: Window, side: int, count: int, rng: np.random.Generator) -> float:
    """The log posterior density of a group that is not in the window, over that of drawing its sizes by likelihood.

    The new group's sizes are so drawn. The last row of the Cholesky root takes the scores.
    """
    group, sizes, root, matrix = window.groups[side], window.group_sizes[side], window.root, window.information
    total = 0.0
    for j in range(count):
        start, end = group[j, 0], step_back(window, group[j, 0], group[j, 1])
        for i in range(j, count + 1):
            entry = window.scores[start] - window.scores[end]
            if i < count:
                other, other_end = group[i, 0], step_back(window, group[i, 0], group[i, 1])
                entry = matrix[start, other] - matrix[start, other_end] - matrix[end, other] + matrix[end, other_end]
            for k in range(j):
                entry -= root[i, k] * root[j, k]
            root[i, j] = math.sqrt(max(entry, LEAST_INFORMATION)) if i == j else entry / root[j, j]
    for j in range(count - 1, -1, -1):
        if side == _NEW:
            size = root[count, j] + rng.standard_normal()
            for i in range(j + 1, count):
                size -= root[i, j] * sizes[i]
            sizes[j] = size / root[j, j]
        prior = window.odds[group[j, 1]] * size_prior(group[j, 1], sizes[j], window.spread[group[j, 0]])
        total += math.log(prior * math.sqrt(2 * math.pi) / root[j, j]) + root[count, j] ** 2 / 2
    return total


@helper
def _exchange(window: Window, old_count: int, new_count: int, hastings: float, rng: np.random.Generator) -> None:
    """Metropolis-Hastings between the two groups. `hastings` is the chance of the reverse move over that of this."""
    groups, sizes = window.groups, window.group_sizes
    for i in range(old_count):
        sizes[_OLD, i] = window.sizes[groups[_OLD, i, 0]]
        change(window, groups[_OLD, i, 0], groups[_OLD, i, 1], sizes[_OLD, i], -1)
    fits = True
    for i in range(new_count):
        start, length = groups[_NEW, i, 0], groups[_NEW, i, 1]
        fits = fits and length > 0 and start < len(window.lengths) and window.lengths[start] == 0
        fits = fits and step_back(window, start, length) >= 0
    side, count = _OLD, old_count
    if fits:
        gain = _weigh(window, _NEW, new_count, rng) - _weigh(window, _OLD, old_count, rng)
        if math.log(rng.random() / hastings) < gain:
            side, count = _NEW, new_count
    for i in range(count):
        change(window, groups[side, i, 0], groups[side, i, 1], sizes[side, i], 1)


@inlined
def _list(window: Window, side: int, place: int, start: int, length: int) -> None:
    window.groups[side, place, 0], window.groups[side, place, 1] = start, length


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
    count, move = movable(window, -1)[0], int(rng.random() * 3)
    if count < (2 if move else 1):
        return
    rank = int(rng.random() * count)
    start = movable(window, rank)[1]
    if move == 0:
        length = window.lengths[start]
        if _cuts(window, start, length):
            cut, stop = start + 1 + int(rng.random() * _cuts(window, start, length)), _stop(start, length)
            _list(window, _OLD, 0, start, length)
            _list(window, _NEW, 0, start, SHIFT if cut == stop else cut - start)
            _list(window, _NEW, 1, cut, SHIFT if cut == stop else _length(cut, stop))
            _exchange(window, 1, 2, 2 * _cuts(window, start, length) / (count + 1), rng)
        return

    other = movable(window, (rank + 1 + int(rng.random() * (count - 1))) % count)[1]
    start, other = min(start, other), max(start, other)
    _list(window, _OLD, 0, start, window.lengths[start])
    _list(window, _OLD, 1, other, window.lengths[other])
    stop, other_stop = _stop(start, window.lengths[start]), _stop(other, window.lengths[other])
    if move == 1 and (stop == other or stop == other_stop == _NEVER):
        whole = _length(start, other_stop if stop == other else other)
        _list(window, _NEW, 0, start, whole)
        _exchange(window, 2, 1, count / (2 * max(_cuts(window, start, whole), 1)), rng)
    elif move == 2 and stop != other and stop != other_stop:
        partner, left = (other, other_stop) if rng.random() < 0.5 else (other_stop, other)
        _list(window, _NEW, 0, start, _length(start, partner))
        _list(window, _NEW, 1, min(stop, left), _length(min(stop, left), max(stop, left)))
        _exchange(window, 2, 2, 1.0, rng)


@helper
def _stretch(window: Window, rng: np.random.Generator) -> None:
    """Give one event another length, and its neighbours new sizes. It untangles a run of wild values."""
    chosen = movable(window, int(rng.random() * movable(window, -1)[0]))[1]
    if chosen < 0:
        return
    old, new, count, drawn = window.lengths[chosen], 1, 0, rng.random()
    while _STRETCHES[new] < drawn:
        new += 1
    for start in range(max(chosen - _NEAR, 0), min(chosen + _NEAR + 1, len(window.lengths))):
        length = window.lengths[start]
        if length and step_back(window, start, length) >= 0:
            _list(window, _OLD, count, start, length)
            _list(window, _NEW, count, start, new if start == chosen else length)
            count += 1
    _exchange(window, count, count, _STRETCH_CHANCES[old] / _STRETCH_CHANCES[new], rng)


@helper
def _resize(window: Window, rng: np.random.Generator) -> None:
    for start in range(len(window.lengths)):
        length, old = window.lengths[start], window.sizes[start]
        if length and step_back(window, start, length) >= 0:
            score, information = evidence(window, start, length)
            size = old + score / information + rng.standard_normal() / math.sqrt(information)
            spread = window.spread[start]
            if rng.random() * size_prior(length, old, spread) < size_prior(length, size, spread):
                change(window, start, length, size - old, 1)
                window.sizes[start] = size


@helper
def _against_the_tail(window: Window, start: int, dof: float, rng: np.random.Generator) -> None:
    """Turn a large error into a spike or a shift, or back, with the window's gamma weights summed out.

    Given the weights, each reading would confirm itself. They are stale after this, so it is the window's last move.
    """
    old, size, given, plain = window.lengths[start], window.sizes[start], window.precisions[0], window.precisions[1]
    if 1 < old < SHIFT or (window.errors[start] + size) ** 2 * plain[start] < _LARGE_ERROR**2:
        return
    length = old if old else 1 if rng.random() < 0.5 else SHIFT
    if old:
        change(window, start, old, size, -1)
    end, (score, information) = step_back(window, start, length), evidence(window, start, length)
    for place in range(start, len(window.lengths)):
        response = window.responses[start, place] - window.responses[end, place]
        score += (plain[place] - given[place]) * response * window.errors[place]
        information += (plain[place] - given[place]) * response**2
    if not old:
        size = score / information + rng.standard_normal() / math.sqrt(information)
    prior = 2 * window.odds[length] * size_prior(length, size, window.spread[start])
    for_event = math.log(prior * math.sqrt(2 * math.pi / information)) + score**2 / information / 2
    for place in range(start, len(window.lengths)):  # From normal errors to Student-t's.
        error = window.errors[place] - size * (window.responses[start, place] - window.responses[end, place])
        before, after = plain[place] * window.errors[place] ** 2, plain[place] * error**2
        for_event += (after - before - (dof + 1) * math.log((dof + after) / (dof + before))) / 2
    accepted = math.log(rng.random()) < (-for_event if old else for_event)
    if accepted == (old == 0):
        change(window, start, length, size, 1)


@allocating
def move_events(
    series: Observed,
    filtered: Filtered,
    precisions: Array,
    dof: float,
    odds: Array,
    lengths: Array,
    sizes: Array,
    rng: np.random.Generator,
) -> None:
    """One pass over the series, in windows of a random width. `filtered` has the errors left by the present events."""
    n, m = filtered.gains.shape
    scores, crossed = score_steps(series, filtered, precisions[0])
    width = _WIDTHS[int(rng.random() * len(_WIDTHS))]
    rows, squares = np.zeros((3, width + 2)), np.empty((2, width + 2, width + 2))
    room = rows[0], squares[0], rows[1], squares[1], rows[2], np.empty((width * SHIFT, 3))
    most = 2 * _NEAR + 1
    room_for_groups = np.zeros((2, most, 2), np.int64), np.empty((2, most)), np.empty((most + 1, most))
    trails, first, last = np.zeros((2, m)), 0, min(n, 1 + int(rng.random() * width))
    while first < n:
        own = slice(first, last)
        window = Window(
            lengths[own], sizes[own], series.spread[own], last == n, odds, precisions[:, own], *(room + room_for_groups)
        )
        open_window(window, first, series, filtered, scores, crossed, trails)
        _replace(window, rng)
        for _ in range(max(4, width // 3)):
            _regroup(window, rng)
            _stretch(window, rng)
        _resize(window, rng)
        for place in range(last - first):
            _against_the_tail(window, place, dof, rng)
        trail = trails[0]
        for place in range(last - first):
            trail[0] += window.steps[place]
            follow(series, filtered, first + place, trail, 0.0)
        trail[0] += window.steps[last - first]
        first, last = last, min(n, last + width)
