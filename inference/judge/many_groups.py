"""Learn the judge of a long table with groups from a sample of them, and then fit every group's effects."""

from dataclasses import replace

import numpy as np

from inlier.inference.judge.learning import MOST_ROWS, learn_judge
from inlier.inference.threads import one_thread
from inlier.models.aliases import Array
from inlier.models.judge.judge import Judge
from inlier.models.judge.reading import Reading, SlipChances, WildValues
from inlier.models.judge.scale import Responses, Values
from inlier.models.judge.terms import JudgeDesign
from inlier.models.log_space import normalise

LONG = 2 * MOST_ROWS
_FEWEST_GROUPS = 100
_ROWS_AT_ONCE = 4_000
_MOST_SWEEPS, _SETTLED = 30, 0.2
"""The second is the largest step that is left, in posterior sds of an effect."""


@one_thread()
def learn_from_some_groups(values: Values, rows: Responses) -> Judge:
    """The readings' curves, spread and slips come from the sample."""
    sample = rows.take(_sample(max((index for index, _ in rows.by_group), key=np.max)))
    renumbered = tuple((np.unique(index, return_inverse=True)[1], columns) for index, columns in sample.by_group)
    judge = learn_judge(values, sample._replace(by_group=renumbered))
    rows = rows.take(~judge.is_tied(rows).any(axis=0))
    # Each reading's terms are summed, since those of all rows would not fit in memory.
    locations = np.transpose([weighed.reading.location for weighed in judge.readings])
    spreads = np.transpose([weighed.reading.spread for weighed in judge.readings])
    parts = []
    for start in range(0, len(rows.y), _ROWS_AT_ONCE):
        design = judge.terms.design(rows.take(slice(start, start + _ROWS_AT_ONCE)))
        columns = [own for _, own in design.by_group]
        parts.append((design.location @ locations, design.spread @ spreads, design.remoteness, design.beyond, *columns))
    location, spread, remoteness, beyond, *columns = map(np.concatenate, zip(*parts, strict=True))
    by_group = tuple((index, own) for (index, _), own in zip(rows.by_group, columns, strict=True))
    readings = []
    for number, weighed in enumerate(judge.readings):
        design = JudgeDesign(location[:, [number]], spread[:, [number]], by_group, remoteness, beyond)
        summed = replace(weighed.reading, location=np.ones(1), spread=np.ones(1))
        effects = _effects(summed, design, rows, judge.wild)
        readings.append(weighed._replace(reading=replace(weighed.reading, effects=effects)))
    return replace(judge, readings=tuple(readings))


def _sample(index: Array) -> Array:
    """Whole groups, since a row says little without the others of its group. Large groups give only some rows."""
    rng = np.random.default_rng(0)
    order = np.lexsort((rng.random(len(index)), rng.permutation(index.max() + 1)[index]))
    starts = np.flatnonzero(np.diff(index[order], prepend=-1))
    place_in_group = np.arange(len(index)) - np.repeat(starts, np.diff(starts, append=len(index)))
    return np.sort(order[place_in_group < MOST_ROWS / min(len(starts), _FEWEST_GROUPS)][:MOST_ROWS])


def _effects(reading: Reading, design: JudgeDesign, rows: Responses, wild: WildValues) -> tuple[Array, ...]:
    """By Newton's steps, a column at a time. At first every group is as wide as a new one, so that none looks wrong."""
    effects = tuple(np.zeros((index.max() + 1, columns.shape[1])) for index, columns in design.by_group)
    reading = replace(reading, effects=effects)
    terms = [
        (index, column, effect)
        for (index, columns), own in zip(design.by_group, effects, strict=True)
        for column, effect in zip(columns.T, own.T, strict=True)
    ]
    sds, chances = reading.prior_sds[-len(terms) :], SlipChances(reading, rows, wild)
    doubt = sum((sd * column) ** 2 for sd, (_, column, _) in zip(sds, terms, strict=True))
    log_priors = reading.log_priors(design.remoteness)
    for _ in range(_MOST_SWEEPS):
        location, largest = reading.locate(design), 0.0
        with np.errstate(all="ignore"):
            log_spread = reading.log_spread(design, reading.extra_variance(location, design, rows) + doubt)
            found = chances.at(reading, location, log_spread, slopes=True)
            proba = normalise(np.array([np.broadcast_to(own[0], location.shape) for own in found]) + log_priors)[1]
        informing = [(share, np.nan_to_num(own[1])) for share, own in zip(proba, found, strict=True) if own[1:]]
        slope = sum(share * own for share, own in informing)
        precision = sum(share for share, _ in informing) * np.exp(-2 * log_spread)
        for sd, (index, column, effect) in zip(sds, terms, strict=True):
            information = np.bincount(index, precision * column**2) + sd**-2
            step = (np.bincount(index, slope * column) - effect / sd**2) / information
            effect += step
            slope = slope - precision * column * step[index]
            largest = max(largest, np.max(abs(step) * np.sqrt(information)))
        if largest < _SETTLED and np.mean(doubt * precision) < _SETTLED**2:
            break
        doubt /= 16
    return effects
