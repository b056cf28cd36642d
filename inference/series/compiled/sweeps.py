"""The compiled sweep: the shapes, the scale, the events and the tail, each given the rest.

A Student-t error is a normal one with a gamma weight. Given the weights, the state and the scale both sum out.
"""

import math
from typing import NamedTuple

import numpy as np

from inlier.inference.series.compiled.compiling import allocating, entry, helper
from inlier.inference.series.compiled.kalman import Filtered, empty_filtered, find_errors, find_gains
from inlier.inference.series.compiled.moves import move_events, size_prior
from inlier.models.aliases import Array
from inlier.models.series import story
from inlier.models.series.story import BURST_LENGTHS, HEAVIEST_TAIL, SHAPES, SHIFT, TAIL_POWER, Observed

TRACED = (*SHAPES, "scale", "tail", *story.RATES, "log_density")
_SCALE, _TAIL, _RATES, _LOG_DENSITY = (TRACED.index(name) for name in ("scale", "tail", "spike_rate", "log_density"))
_POWERS = np.array([story.SHARES.get(name, 0.0) for name in SHAPES])
_LOG_NORMALS = np.array([story.LOG_NORMALS.get(name, (0.0, 0.0)) for name in SHAPES])
_RATE_PRIORS = np.array(list(story.RATES.values()))
_TAIL_MOVES, _PROPOSAL_DOF, _COOLING = 4, 8.0, 0.8


class State(NamedTuple):
    """Of one chain. A sweep changes it in place."""

    point: Array
    """The normal scores of the tail and of the shapes in use, under their priors."""
    values: Array
    """In the order of `TRACED`."""
    lengths: Array
    sizes: Array
    """With `lengths`, of the event that starts at each value."""


class Proposal(NamedTuple):
    """An even mixture of Student-t's near the posterior of the shapes' normal scores."""

    means: Array
    roots: Array
    inverse_roots: Array
    fresh: int
    steps: int
    """How many of a sweep's moves draw from it, and how many take a step from where the chain is."""


class Totals(NamedTuple):
    """Sums over sweeps, for each value."""

    wrong: Array
    error: Array
    """What spikes and bursts add to it."""
    shift: Array
    surprise: Array
    """The size of its forecast's error, over the sd that an even spread gives it."""
    sd: Array
    """That sd, in units of the scale."""


@helper
def _uniform(score: float) -> float:
    return math.erfc(-score / math.sqrt(2)) / 2


@helper
def _set_shapes(point: Array, values: Array) -> None:
    for i in range(len(point) - 1):
        share, size = (
            _uniform(point[1 + i]) ** _POWERS[i],
            math.exp(_LOG_NORMALS[i, 0] + _LOG_NORMALS[i, 1] * point[1 + i]),
        )
        values[i] = share if _POWERS[i] else size


@helper
def _take_out_events(series: Observed, state: State, good: Array) -> None:
    n, moved = len(good), 0.0
    for t in range(n):
        moved += state.sizes[t] if state.lengths[t] == SHIFT else 0.0
        good[t] = series.values[t] - moved
    for t in range(n):
        if state.lengths[t] != SHIFT:
            for covered in range(t, min(n, t + state.lengths[t])):
                good[covered] -= state.sizes[t]


@helper
def _log_product(factors: Array, offset: float, slope: float) -> float:
    """The sum of log(offset + slope × factor), with few logarithms."""
    total, product = 0.0, 1.0
    for factor in factors:
        product *= offset + slope * factor
        if not 1e-100 < product < 1e100:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@helper
def _squares(series: Observed, filtered: Filtered, weights: Array) -> float:
    """The second parameter of the inverse gamma posterior of scale²."""
    total = series.scale_weight
    for t in range(len(weights)):
        total += weights[t] * filtered.errors[t] ** 2 / filtered.variances[t] / 2
    return total


@helper
def _log_posterior(series: Observed, filtered: Filtered, weights: Array, point: Array) -> float:
    """Of the shapes, with the scale summed out."""
    total = -(series.scale_weight + len(weights) / 2) * math.log(_squares(series, filtered, weights))
    for i in range(1, len(point)):
        total -= point[i] ** 2 / 2
    return total - _log_product(filtered.variances, 0.0, 1.0) / 2


@helper
def _log_proposal(proposal: Proposal, point: Array) -> float:
    total, size = 0.0, len(point) - 1
    for part in range(len(proposal.means)):
        distance, height = 0.0, 1.0
        for i in range(size):
            whitened = 0.0
            for j in range(i + 1):
                whitened += proposal.inverse_roots[part, i, j] * (point[1 + j] - proposal.means[part, j])
            distance, height = distance + whitened**2, height * proposal.inverse_roots[part, i, i]
        total += height * (1 + distance / _PROPOSAL_DOF) ** (-(_PROPOSAL_DOF + size) / 2)
    return math.log(total)


@helper
def _propose(proposal: Proposal, move: int, point: Array, new: Array, rng: np.random.Generator) -> float:
    """Change one shape, or all by a little, or draw them afresh. Returns the log of Hastings' ratio."""
    size, part, afresh = len(point) - 1, int(rng.random() * len(proposal.means)), move < proposal.fresh
    for i in range(size):
        new[1 + i] = proposal.means[part, i] if afresh else point[1 + i]
    if not afresh and rng.random() < 0.7:
        new[1 + int(rng.random() * size)] += rng.standard_normal() * 3 * 0.05 ** rng.random()
        return 0.0
    stride = 1 / math.sqrt(rng.gamma(_PROPOSAL_DOF / 2, 2 / _PROPOSAL_DOF)) if afresh else 0.2 ** rng.random()
    for j in range(size):
        step = stride * rng.standard_normal()
        for i in range(j, size):
            new[1 + i] += proposal.roots[part, i, j] * step
    return _log_proposal(proposal, point) - _log_proposal(proposal, new) if afresh else 0.0


@helper
def _log_student(squares: Array, scale: float, tail: float) -> float:
    dof = 1 / tail
    constant = math.lgamma((dof + 1) / 2) - math.lgamma(dof / 2) - math.log(dof * math.pi * scale**2) / 2
    return len(squares) * constant - (dof + 1) / 2 * _log_product(squares, 1.0, tail / scale**2)


@helper
def _tail(score: float) -> float:
    return max(HEAVIEST_TAIL * _uniform(score) ** TAIL_POWER, 1e-6)  # Lighter ones are normal, but lose their digits.


@helper
def _move_tail(series: Observed, state: State, squares: Array, rng: np.random.Generator) -> float:
    """With the weights summed out. A heavier tail goes with a smaller scale. Returns the errors' log density."""
    values, point = state.values, state.point
    density = _log_student(squares, values[_SCALE], values[_TAIL])
    for _ in range(_TAIL_MOVES):
        score = point[0] + rng.standard_normal() * 2 * (10 / (10 + len(squares))) ** (rng.random() / 2)
        tail = _tail(score)
        scale = values[_SCALE] * math.exp(
            0.9 * (values[_TAIL] - tail) + rng.standard_normal() / math.sqrt(2 * len(squares))
        )
        new = _log_student(squares, scale, tail)
        prior = 2 * math.log(values[_SCALE] / scale) + values[_SCALE] ** -2 - scale**-2
        if math.log(rng.random()) < new - density + series.scale_weight * prior + (point[0] ** 2 - score**2) / 2:
            point[0], values[_SCALE], values[_TAIL], density = score, scale, tail, new
    return density


@helper
def _draw_rates(state: State, odds: Array, rng: np.random.Generator) -> None:
    flips, values = len(state.lengths), state.values
    for coin, (shortest, longest) in enumerate(((1, 1), (2, SHIFT - 1), (SHIFT, SHIFT))):
        tails = 0
        for length in state.lengths:
            tails += shortest <= length <= longest
        flips -= tails
        for_tails = rng.gamma(_RATE_PRIORS[coin, 0] + tails, 1.0)
        values[_RATES + coin] = for_tails / (for_tails + rng.gamma(_RATE_PRIORS[coin, 1] + flips, 1.0))
    spike, burst, shift = values[_RATES], values[_RATES + 1], values[_RATES + 2]
    odds[1], odds[SHIFT] = spike / ((1 - spike) * (1 - burst) * (1 - shift)), shift / (1 - shift)
    for length in range(2, SHIFT):
        odds[length] = burst * BURST_LENGTHS[length - 2] / ((1 - burst) * (1 - shift))


@helper
def _add_up(series: Observed, state: State, filtered: Filtered, good: Array, odds: Array, totals: Totals) -> float:
    """Returns the log prior of the events."""
    wrong_until, moved, log_prior = 0, 0.0, 0.0
    for t in range(len(good)):
        length = state.lengths[t]
        if length:
            log_prior += math.log(odds[length] * size_prior(length, state.sizes[t], series.spread[t]))
        if length == SHIFT:
            totals.shift[t], moved = totals.shift[t] + 1, moved + state.sizes[t]
        else:
            wrong_until = max(wrong_until, t + length)
        if t < wrong_until:
            totals.wrong[t] += 1
            totals.error[t] += series.values[t] - moved - good[t]
        totals.surprise[t] += abs(filtered.errors[t]) / math.sqrt(filtered.variances[t])
        totals.sd[t] += math.sqrt(filtered.variances[t])
    return log_prior


@allocating
def _place_largest_first(
    series: Observed, state: State, filtered: Filtered, good: Array, odds: Array, rng: np.random.Generator
) -> float:
    """Start with the noise so wide that only the wildest value stands out, or its neighbours would take the blame.

    It narrows to 1, or to the errors' own scale while the shapes fit badly. Returns where it stopped.
    """
    scale, precisions = 1.0, np.empty((2, len(good)))
    for t in range(len(good)):
        scale = max(scale, abs(filtered.errors[t]) / math.sqrt(filtered.variances[t]) / series.spread[t] / 4)
    while scale > 1:
        for t in range(len(good)):
            precisions[:, t] = 1 / (filtered.variances[t] * (scale * series.spread[t]) ** 2)
        for _ in range(3):
            move_events(series, filtered, precisions, 1e6, odds, state.lengths, state.sizes, rng)
            _take_out_events(series, state, good)
            find_errors(series, good, filtered)
        if (filtered.errors**2 * precisions[0] > 1).sum() > 0.4 * len(good):
            break
        scale *= _COOLING
    return scale


@entry
def sweep(
    series: Observed, state: State, proposal: Proposal, totals: Totals, trace: Array, rng: np.random.Generator
) -> None:
    """One sweep for each row of `trace`, which gets the values and then the point. A scale of 0 marks a new chain."""
    n, values, point = len(series.values), state.values, state.point
    filtered, trial = empty_filtered(series), empty_filtered(series)
    good, weights, work, odds = np.empty(n), np.empty(n), np.empty(n), np.empty(SHIFT + 1)
    precisions, new_point, new_values = np.empty((2, n)), point.copy(), values.copy()
    _set_shapes(point, values)
    _take_out_events(series, state, good)
    find_gains(series, values, filtered)
    find_errors(series, good, filtered)
    if values[_SCALE] == 0:
        _draw_rates(state, odds, rng)
        values[_SCALE] = _place_largest_first(series, state, filtered, good, odds, rng)
        values[_TAIL] = _tail(point[0])

    for row in range(len(trace)):
        dof = 1 / values[_TAIL]
        for t in range(n):
            square = (filtered.errors[t] / (values[_SCALE] * series.spread[t])) ** 2 / filtered.variances[t]
            weights[t] = rng.gamma((dof + 1) / 2, 2 / (dof + square)) / series.spread[t] ** 2
        height = _log_posterior(series, filtered, weights, point)
        for move in range(proposal.fresh + proposal.steps):
            hastings = _propose(proposal, move, point, new_point, rng)
            _set_shapes(new_point, new_values)
            find_gains(series, new_values, trial)
            find_errors(series, good, trial)
            new_height = _log_posterior(series, trial, weights, new_point)
            if math.log(rng.random()) < new_height - height + hastings:
                filtered, trial, height = trial, filtered, new_height
                for i in range(len(point) - 1):
                    point[1 + i], values[i] = new_point[1 + i], new_values[i]
        values[_SCALE] = math.sqrt(_squares(series, filtered, weights) / rng.gamma(series.scale_weight + n / 2, 1.0))

        for t in range(n):
            precisions[0, t] = weights[t] / (filtered.variances[t] * values[_SCALE] ** 2)
            precisions[1, t] = 1 / (filtered.variances[t] * (values[_SCALE] * series.spread[t]) ** 2)
        _draw_rates(state, odds, rng)
        move_events(series, filtered, precisions, dof, odds, state.lengths, state.sizes, rng)
        _take_out_events(series, state, good)
        find_errors(series, good, filtered)

        for t in range(n):
            weights[t] = filtered.variances[t] * series.spread[t] ** 2
            work[t] = filtered.errors[t] ** 2 / weights[t]
        density = _move_tail(series, state, work, rng) - _log_product(weights, 0.0, 1.0) / 2
        values[_LOG_DENSITY] = density + _add_up(series, state, filtered, good, odds, totals)
        for i in range(trace.shape[1]):
            trace[row, i] = values[i] if i < len(values) else point[i - len(values)]
