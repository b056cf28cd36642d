"""What a fitted series says in the user's units: its cleaned values, its events, its forecast and its effects."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from inlier.inference.series.compiled.kalman import MOVING, run_filter
from inlier.inference.series.compiled.sweeps import TRACED, Totals
from inlier.inference.series.fitting import SeriesFit
from inlier.models.aliases import Array
from inlier.models.series.story import SHIFT, Observed

EVENT_COLUMNS = ["kind", "start", "end", "size", "lower", "upper", "probability", "earliest", "latest"]
PLACE_COLUMNS = ["start", "end", "earliest", "latest"]
_INTERVAL = (0.05, 0.95)
_SHIFT_REACH = 2
"""Shifts this near each other, in different draws, are one event."""
_SCALE, _TAIL = TRACED.index("scale"), TRACED.index("tail")
_MOST_PATH_VALUES, _PATHS_A_DRAW = 5_000_000, 20


def cleaned(fit: SeriesFit) -> Array:
    """The values, with those that are more likely wrong than right replaced by what they probably were."""
    setting, values, good = fit.setting, fit.values.copy(), _good(fit)
    is_wrong = fit.outlier_proba[fit.seen] > 0.5
    values[fit.seen[is_wrong]] = _in_range(fit, setting.from_model(good[is_wrong]))
    if len(stuck := np.flatnonzero(fit.stuck > 0.5)):
        # A stuck sensor tells nothing, so its values are interpolated, around the season and the regressors.
        adjusted, coefficients = _adjusted(fit)
        between = np.interp(fit.times[stuck], setting.times, adjusted)
        between += setting.design(fit.times[stuck], fit.regressors[stuck]) @ coefficients
        values[stuck] = _in_range(fit, setting.from_model(between))
    return values


def _good(fit: SeriesFit) -> Array:
    """The model's values, with the probable errors taken out."""
    means = Totals(*fit.draws.means)
    errors = np.where(fit.outlier_proba[fit.seen] > 0.5, means.error / np.maximum(means.wrong, 1e-9), 0.0)
    return fit.setting.observed().values - errors


def _adjusted(fit: SeriesFit) -> tuple[Array, Array]:
    """The good values less the season and the regressors, and the coefficients of those."""
    series = fit.setting.observed()._replace(values=_good(fit))
    coefficients = run_filter(series, fit.draws.kept[-1], np.empty((0, 0)))[0].mean[MOVING:]
    return series.values - series.design @ coefficients, coefficients


def events(fit: SeriesFit) -> pd.DataFrame:
    """Those that are more likely than not, in order. Places are positions among the values."""
    good = cleaned(fit)
    table = pd.DataFrame([*_wrong_runs(fit, good), *_shifts(fit, good)], columns=EVENT_COLUMNS)
    kinds = dict.fromkeys(EVENT_COLUMNS[1:], float) | dict.fromkeys(PLACE_COLUMNS, int)
    return table.astype(kinds).sort_values("start", kind="stable", ignore_index=True)


def _wrong_runs(fit: SeriesFit, good: Array) -> Iterator[tuple]:
    """Wrong values in a row are one burst, whether they share an offset, are stuck, or are each wild."""
    setting, seen, proba, present = fit.setting, fit.seen, fit.outlier_proba, np.flatnonzero(~np.isnan(fit.values))
    values, (row, start, length), size = setting.observed().values, *_by_start(fit, shifts=False)
    adjusted = _adjusted(fit)[0] if len(seen) < len(present) else values
    edges = np.flatnonzero(np.diff(proba[present] > 0.5, prepend=False, append=False)).reshape(-1, 2)
    for run in (present[first:last] for first, last in edges):
        error, begins = float(np.mean(fit.values[run] - good[run])), [run[0]]
        places = np.arange(*np.searchsorted(seen, [run[0], run[-1] + 1]))
        if len(places) == len(run):
            near = np.arange(*np.searchsorted(start, [places[0] - SHIFT, places[-1] + 1]))
            near = near[start[near] + length[near] > places[0]]
            draws, draw = np.unique(row[near], return_inverse=True)
            offsets = np.zeros((len(draws), len(places)))
            covers = (start[near, None] <= places) & (places < start[near, None] + length[near, None])
            np.add.at(offsets, draw, covers * size[near, None])
            errors = (fit.values[run] - setting.from_model(values[places] - offsets)).mean(axis=1)
            if len(draws):
                begins = seen[pd.Series(start[near]).groupby(draw).min().to_numpy()]
        else:
            guesses = setting.to_model(good[run]).mean() + _interpolation_errors(adjusted, len(run))
            errors = error + setting.from_model(setting.to_model(good[run]).mean()) - setting.from_model(guesses)
        ends = np.quantile(errors, _INTERVAL) if len(errors) else (np.nan, np.nan)
        kind = "spike" if len(run) == 1 else "burst"
        yield kind, run[0], run[-1], error, *ends, proba[run].mean(), *np.quantile(begins, _INTERVAL, method="nearest")


def _interpolation_errors(values: Array, length: int) -> Array:
    """By how much a straight line misses the mean of each run of this length."""
    totals = np.cumsum(values)
    return (values[: -length - 1] + values[length + 1 :]) / 2 - (totals[length:-1] - totals[: -length - 1]) / length


def _shifts(fit: SeriesFit, good: Array) -> Iterator[tuple]:
    setting, seen = fit.setting, fit.seen
    (row, start, _), size = _by_start(fit, shifts=True)
    left = fit.shift_proba[seen]
    nearby = np.convolve(left, np.ones(2 * _SHIFT_REACH + 1), "same")
    for place in sorted(map(int, np.flatnonzero(nearby > 0.5)), key=lambda place: -left[place]):
        first, last = max(place - _SHIFT_REACH, 1), place + _SHIFT_REACH + 1
        near = np.arange(*np.searchsorted(start, [first, last]))
        near = near[left[start[near]] > 0]
        if not left[place] or left[first:last].sum() <= 0.5 or not len(near):
            continue
        sizes = pd.Series(size[near]).groupby(row[near]).sum().to_numpy()
        probability = min(left[first:last].sum() * len(sizes) / len(near), 1.0)  # A draw with two of them counts once.
        if probability > 0.5:
            left[first:last] = 0.0
            moved = good[seen[place]] - setting.from_model(setting.to_model(good[seen[place]]) - sizes)
            begins = np.quantile(seen[start[near]], _INTERVAL, method="nearest")
            yield (
                "shift",
                seen[place],
                len(good) - 1,
                moved.mean(),
                *np.quantile(moved, _INTERVAL),
                probability,
                *begins,
            )


def _by_start(fit: SeriesFit, shifts: bool) -> tuple[Array, Array]:
    chosen = np.flatnonzero((fit.draws.events[:, 2] == SHIFT) == shifts)
    chosen = chosen[np.argsort(fit.draws.events[chosen, 1], kind="stable")]
    return fit.draws.events[chosen].T, fit.draws.sizes[chosen]


def forecast(fit: SeriesFit, times: Array, regressors: Array, prob: float) -> Array:
    """The median and the interval of a good value at each time. Each draw reads the last values in its own way."""
    setting, rng, steps = fit.setting, np.random.default_rng(0), len(times)
    series, spread = setting.observed(), setting.spread.ahead(times)
    longer = series._replace(
        gaps=np.r_[series.gaps, np.diff(times, prepend=setting.times[-1])],
        design=np.concatenate([series.design, setting.design(times, regressors)]),
    )
    pairs, paths = int(np.clip(_MOST_PATH_VALUES // (steps * len(fit.draws.kept)), 2, _PATHS_A_DRAW)) // 2, []
    for draw, good, moved in _without_events(fit, series):
        errors = draw[_SCALE] * spread * rng.standard_t(1 / draw[_TAIL], (pairs, steps))
        own = longer._replace(values=np.r_[good, np.zeros(steps)])
        paths.append(moved + run_filter(own, draw, np.concatenate([errors, -errors]))[1])
    ends = np.quantile(np.concatenate(paths), [0.5, (1 - prob) / 2, (1 + prob) / 2], axis=0)
    return _in_range(fit, setting.from_model(ends)).T


def effects(fit: SeriesFit) -> Array:
    """Draws of each regressor's coefficient, on the model's transformed scale, from the filter's last state."""
    setting, rng, count = fit.setting, np.random.default_rng(0), fit.regressors.shape[1]
    series, drawn = setting.observed(), []
    for draw, good, _ in _without_events(fit, series):
        state = run_filter(series._replace(values=good), draw, np.empty((0, 0)))[0]
        error_sd = np.sqrt(np.mean(state.errors**2 / state.variances))
        drawn.append(rng.normal(state.mean[-count:], error_sd * np.sqrt(np.diag(state.covariance[MOVING:])[-count:])))
    stretches = setting.stretches[-count:]
    return np.array(drawn) * np.where(stretches > 0, stretches, np.nan) * setting.unit


def _without_events(fit: SeriesFit, series: Observed) -> Iterator[tuple[Array, Array, float]]:
    """For each kept draw: its parameters, the values less its events, and the sum of its shifts."""
    n, (row, start, length), size = len(series.values), fit.draws.events.T, fit.draws.sizes
    bounds = np.searchsorted(row, np.arange(len(fit.draws.kept) + 1))
    for draw, own in zip(fit.draws.kept, map(slice, bounds[:-1], bounds[1:]), strict=True):
        end = np.where(length[own] == SHIFT, n, np.minimum(start[own] + length[own], n))
        steps = np.bincount(start[own], size[own], n + 1) - np.bincount(end, size[own], n + 1)
        yield draw, series.values - steps[:n].cumsum(), size[own][length[own] == SHIFT].sum()


def _in_range(fit: SeriesFit, values: Array) -> Array:
    """Counts and amounts stay at or above 0."""
    least = fit.setting.values.min()
    return np.maximum(values, 0.0) if least == 0 or (least > 0 and fit.setting.knee) else values
