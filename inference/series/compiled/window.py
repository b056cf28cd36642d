"""What the values say of the steps in a window of the series, with the state summed out.

An event is a step where it starts, and unless it lasts, a step back where it ends. The log-likelihood is quadratic in
the steps, so within a window any event can be weighed in constant time.
"""

from typing import NamedTuple

from inlier.inference.series.compiled.compiling import helper, inlined
from inlier.inference.series.compiled.kalman import Filtered, follow
from inlier.models.aliases import Array
from inlier.models.series.story import SHIFT, Observed

LEAST_INFORMATION = 1e-12


class Window(NamedTuple):
    """Places count from its start. The place after its last value takes steps back, and the next stands for never."""

    lengths: Array
    sizes: Array
    spread: Array
    is_last: bool
    odds: Array
    """The prior odds of an event against none, by length."""
    precisions: Array
    """Of the forecasts' errors: a row given their gamma weights, and a row with weights of 1."""
    errors: Array
    responses: Array
    """Of each error to a step at each place."""
    scores: Array
    information: Array
    steps: Array
    """What the moves have added so far."""
    weights: Array
    """Room to weigh each place and length."""
    groups: Array
    group_sizes: Array
    root: Array
    """Room for the starts, lengths and sizes of an old and a new group of events, and to weigh one."""


@inlined
def step_back(window: Window, start: int, length: int) -> int:
    """The place of the step back, or -1 if the event ends in a later window."""
    width = len(window.lengths)
    if length == SHIFT or (window.is_last and start + length >= width):
        return width + 1
    return start + length if start + length <= width else -1


@inlined
def evidence(window: Window, start: int, length: int) -> tuple[float, float]:
    """The score and the information for an event's size."""
    end, matrix = step_back(window, start, length), window.information
    information = matrix[start, start] - 2 * matrix[start, end] + matrix[end, end]
    return window.scores[start] - window.scores[end], max(information, LEAST_INFORMATION)


@helper
def change(window: Window, start: int, length: int, size: float, sign: int) -> None:
    """Add an event if `sign` is 1, and take it out if -1."""
    end = step_back(window, start, length)
    window.lengths[start], window.sizes[start] = (length, size) if sign > 0 else (0, 0.0)
    window.steps[start] += sign * size
    window.steps[end] -= sign * size
    for place in range(len(window.lengths) + 1):
        window.scores[place] -= sign * size * (window.information[start, place] - window.information[end, place])
        window.errors[place] -= sign * size * (window.responses[start, place] - window.responses[end, place])


@helper
def movable(window: Window, wanted: int) -> tuple[int, int]:
    """How many events lie wholly in the window, and the start of the one of rank `wanted`, or -1."""
    count, found = 0, -1
    for start in range(len(window.lengths)):
        if window.lengths[start] and step_back(window, start, window.lengths[start]) >= 0:
            found = start if count == wanted else found
            count += 1
    return count, found


@inlined
def _dot(crossed: Array, t: int, state: Array) -> float:
    total = 0.0
    for i in range(len(state)):
        total += crossed[t, i] * state[i]
    return total


@helper
def open_window(
    window: Window, first: int, series: Observed, filtered: Filtered, scores: Array, crossed: Array, trails: Array
) -> None:
    """Fill in what the values say of the window's steps.

    `trails[0]` is what the steps added in earlier windows leave in the forecast of the state, less the steps
    themselves, and `trails[1]` is room for the same of one step.
    """
    width, trail = len(window.lengths), trails[1]
    for place in range(width + 2):
        window.scores[place] = window.steps[place] = 0.0
        for other in range(width + 2):
            window.information[place, other] = window.responses[place, other] = 0.0
    places = width if window.is_last else width + 1
    for start in range(-1, places):
        for i in range(len(trail)):
            trail[i] = trails[0, i] if start < 0 else 1.0 if i == 0 else 0.0
        for place in range(max(start, 0), places):
            overlap = _dot(crossed, first + place, trail)
            error = follow(series, filtered, first + place, trail, 0.0)
            if start < 0:
                window.scores[place] = scores[first + place] - overlap
                window.errors[place] = filtered.errors[first + place] + error
            else:
                window.information[start, place], window.information[place, start] = overlap, overlap
                window.responses[start, place] = -error
