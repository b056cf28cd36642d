"""Fit one series, given as plain arrays: choose its setting by short chains, and then sample."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from inlier.inference.sampling.diagnostics import diagnose
from inlier.inference.series.chains import FULL, Effort, SeriesDraws, pilot, sample
from inlier.inference.series.compiled.sweeps import TRACED, Totals
from inlier.inference.threads import one_thread
from inlier.inference.verdict import Verdict
from inlier.models.aliases import Array
from inlier.models.series.setting import Setting, knee_of_sizes, knees
from inlier.models.series.spread import Spread
from inlier.models.series.story import RATES
from inlier.models.series.stuck import stuck_proba

FEWEST_VALUES = 8
_CLEAR_GAIN = 5.0
"""In log density, for a transformation to be used."""
_EVENT_AS_ERROR = 3.0
_FINEST_UNIT = 0.2
"""Of the rough one. In a series without noise, the model's own small misfits would otherwise be events."""


class UnfitSeries(ValueError):
    """The series cannot be judged. The message is a clause to follow its name."""


class SeriesFit(NamedTuple):
    times: Array
    values: Array
    regressors: Array
    """These three are as given, but times count from the first value that the model sees."""
    stuck: Array
    """The probability of each value that it is a stuck sensor's. The model sees neither those over half nor NaN."""
    setting: Setting
    draws: SeriesDraws

    @property
    def seen(self) -> Array:
        return _seen(self.values, self.stuck)

    @property
    def outlier_proba(self) -> Array:
        proba = np.where(np.isnan(self.values), np.nan, self.stuck)
        proba[self.seen] += (1 - proba[self.seen]) * Totals(*self.draws.means).wrong
        return proba.clip(0, 1)

    @property
    def shift_proba(self) -> Array:
        """A shift at the first value is only where the level starts."""
        proba = np.where(np.isnan(self.values), np.nan, 0.0)
        proba[self.seen[1:]] = Totals(*self.draws.means).shift[1:]
        return proba

    @property
    def posterior(self) -> xr.Dataset:
        return _posterior(self.draws.trace, self.setting)

    @property
    def verdict(self) -> Verdict:
        return _verdict(self.draws.trace, self.setting)


def fit_series(
    values: Array,
    times: Array | None = None,
    regressors: Array | None = None,
    seasons: tuple[float, ...] = (),
    *,
    effort: Effort = FULL,
    seed: Any = None,
    n_jobs: int | None = None,
) -> SeriesFit:
    """`values` may hold NaN. `times` rise, and count usual steps, as the lengths of the `seasons` do."""
    rng = np.random.default_rng(seed)
    times = np.arange(float(len(values))) if times is None else times
    regressors = np.empty((len(values), 0)) if regressors is None else regressors
    stuck, setting, start = choose_setting(values, times, regressors, seasons, effort.pilot, rng)

    def has_mixed(trace: Array) -> bool:
        """Short runs were asked for to save time, and are left as they are."""
        return effort.draws < FULL.draws or _verdict(trace, setting).converged

    with one_thread():
        draws = sample(setting.observed(), effort, start, rng, has_mixed, n_jobs)
    return SeriesFit(times - times[_seen(values, stuck)[0]], values, regressors, stuck, setting, draws)


def choose_setting(
    values: Array, times: Array, regressors: Array, seasons: tuple[float, ...], sweeps: int, rng: np.random.Generator
) -> tuple[Array, Setting, Array]:
    """The probabilities of being stuck, the setting of the other values, and a point to start the chains at."""
    stuck, present = np.zeros(len(values)), ~np.isnan(values)
    _require_enough(values[present], times[present], seasons)
    stuck[present] = stuck_proba(values[present])
    if len(seen := _seen(values, stuck)) < FEWEST_VALUES:
        stuck[:], seen = 0.0, np.flatnonzero(present)
    own = times[seen] - times[seen[0]], values[seen], regressors[seen]

    tried = []
    # A smaller knee always gives zeros more density, so where they are the most, the pilots cannot choose it.
    is_mostly_zeros = np.mean(values[seen] == 0) >= 0.5
    for knee in [knee_of_sizes(values[seen])] if is_mostly_zeros else knees(values[seen]):
        setting = Setting.rough(*own, seasons, knee)
        draws, point = pilot(setting.observed(), 2 * sweeps, None, rng)
        score = draws.trace[..., TRACED.index("log_density")].mean() + setting.log_jacobian
        tried.append((score - (_CLEAR_GAIN if knee else 0), setting, draws, point))
    _, setting, draws, point = max(tried, key=lambda one: one[0])
    least_unit = _FINEST_UNIT * setting.unit
    setting = _refined(setting, draws, seasons, least_unit)
    draws, point = pilot(setting.observed(), sweeps, point, rng)
    return stuck, _refined(setting, draws, seasons, least_unit), point


def _require_enough(values: Array, times: Array, seasons: tuple[float, ...]) -> None:
    if len(values) < FEWEST_VALUES:
        raise UnfitSeries(f"has {len(values)} of the {FEWEST_VALUES} values that it takes to judge one")
    if values.min() == values.max():
        raise UnfitSeries(f"is {values[0]:g} throughout, so there is nothing to judge")
    if seasons and times[-1] - times[0] + 1 < 2 * max(seasons):
        raise UnfitSeries(
            f"spans {times[-1] - times[0] + 1:,.0f} steps, and a season of {max(seasons):g} must come round twice"
        )


def _seen(values: Array, stuck: Array) -> Array:
    return np.flatnonzero(~np.isnan(values) & (stuck <= 0.5))


def _refined(setting: Setting, draws: SeriesDraws, seasons: tuple[float, ...], least_unit: float) -> Setting:
    """With the unit and the spread of a pilot's errors. Repeats are left out, and so are the first, blind forecasts."""
    means, counted = Totals(*draws.means), ~setting.repeats
    counted[: 2 + setting.seasons.phases] = False
    if counted.sum() < 3:
        return setting
    errors = np.minimum(
        means.surprise, 6 * setting.spread.each * np.median((means.surprise / setting.spread.each)[counted])
    )
    usual = max(errors[counted].mean(), 1e-6)
    # A wild spell must not look calm because the pilot took its largest values for events.
    starts = np.maximum(np.diff(means.wrong, prepend=0), 0) + means.shift
    errors = np.maximum(errors / usual, _EVENT_AS_ERROR * starts * setting.spread.each)
    spread = Spread.learn(setting.times, errors / max(errors[counted].mean(), 1e-6), counted, seasons)
    unit = setting.unit * usual * np.sqrt(np.pi / 2) * np.median(means.sd[counted])
    setting = setting.with_unit(unit, least_unit)
    return setting._replace(spread=spread.with_rises(setting.to_model(setting.values)))


def _posterior(trace: Array, setting: Setting) -> xr.Dataset:
    """Under the names of the PyMC model."""
    unused = () if setting.seasons.phases else ("season_share", "season_size")
    names = [name for name in TRACED[: TRACED.index("spike_rate")] if name not in unused] + list(RATES)
    coords = {"chain": np.arange(trace.shape[0]), "draw": np.arange(trace.shape[1])}
    return xr.Dataset({name: (("chain", "draw"), trace[..., TRACED.index(name)].copy()) for name in names}, coords)


def _verdict(trace: Array, setting: Setting) -> Verdict:
    verdict = diagnose(xr.DataTree.from_dict({"posterior": _posterior(trace, setting)}))
    # The usual advice names priors, which a series does not take.
    advised = (replace(one, advice="Ask for more draws.") if one.advice else one for one in verdict.remarks)
    return Verdict(verdict.converged, tuple(advised))
