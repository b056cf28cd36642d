"""Replicates for a series: values drawn from its explicit model, and fitted by the compiled sampler."""

import numpy as np

from inlier.inference.checks.sbc.fitting import DRAWS, Fit, fractional_rank
from inlier.inference.series.chains import Effort, pilot, sample
from inlier.inference.series.compiled.sweeps import TRACED, Totals
from inlier.models.aliases import Params
from inlier.models.series.story import RATES, SHIFT, Observed

_VALUES, _PHASES, _SWEEPS_TO_A_DRAW = 48, 4, 20
_EFFORT = Effort(draws=DRAWS * _SWEEPS_TO_A_DRAW, chains=1, tune=450)


def _template() -> Observed:
    """With a season, gaps, a regressor and a spread that changes. A firm prior on the scale keeps events in sight."""
    times = np.delete(np.arange(_VALUES + 3), [9, 30, 31])
    design = np.c_[np.eye(_PHASES)[times % _PHASES], times % 7 == 0]
    gaps, spread = np.diff(times, prepend=0).astype(float), np.linspace(0.7, 1.3, _VALUES)
    return Observed(np.zeros(_VALUES), gaps, design, _PHASES, spread, 4.0, 1e-3)


def draw_series(count: int, rng: np.random.Generator) -> list[Params]:
    from inlier.models.distributions.graph import quick_function
    from inlier.models.series.pymc_form import series_model

    model = series_model(_template())
    names = [*_template().shapes, "scale", "tail", *RATES, "length", "values"]
    draw = quick_function([], [model[name] for name in names], random_seed=int(rng.integers(2**31)))
    return [dict(zip(names, draw(), strict=True)) for _ in range(count)]


def fit_one_series(truth: Params, seed: int) -> Fit:
    series, rng = _template()._replace(values=np.array(truth["values"])), np.random.default_rng(seed)
    draws = sample(series, _EFFORT, pilot(series, _EFFORT.pilot, None, rng)[1], rng)
    trace, means, lengths = draws.trace[0, ::_SWEEPS_TO_A_DRAW], Totals(*draws.means), truth["length"]
    ends = np.arange(_VALUES) + np.where(lengths == SHIFT, 0, lengths)
    return Fit(
        {
            name: fractional_rank(float(truth[name]), own, rng)
            for name, own in zip(TRACED, trace.T, strict=True)
            if name in truth
        },
        {
            "spikes and bursts": (means.wrong, np.maximum.accumulate(ends) > np.arange(_VALUES)),
            "shifts": (means.shift, lengths == SHIFT),
        },
        divergences=0,
    )
