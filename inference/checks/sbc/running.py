"""Simulation-based calibration: draw from the explicit model's prior, fit the summed-out one, and compare."""

import sys
from itertools import repeat

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track

from inlier.inference.checks.outcome import Outcome
from inlier.inference.checks.sbc.crowd import draw_crowds, fit_crowd
from inlier.inference.checks.sbc.designs import design_for
from inlier.inference.checks.sbc.fitting import DRAWS, Fit, fit_replicate
from inlier.inference.checks.sbc.ranks import judge_ranks
from inlier.inference.checks.sbc.reliability import judge_reliability
from inlier.inference.checks.sbc.series import draw_series, fit_one_series
from inlier.inference.checks.sbc.simulation import draw_replicates
from inlier.models.wording import argument, model_name

LEAST_REPLICATES = 20
FALSE_ALARMS = 0.01
"""How often a sound model fails on any of its ranks, and again how often on any of its outlier probabilities."""
_MOST_DIVERGENT_SHARE = 0.01


def check_sbc(kind: type, *, replicates: int, seed: int | None, n_jobs: int | None, method: str = "nuts") -> Outcome:
    """`kind` is an estimator class. The result depends on `seed`, and not on `n_jobs`."""
    is_series = kind.__name__ == "TimeSeries"
    design = None if is_series or kind.__name__ == "Crowd" else design_for(kind)
    if method != "nuts" and not (method == "gibbs" and (is_series or (design and design.conjugate))):
        raise ValueError(
            f"{argument('method')} must be 'nuts', or 'gibbs' for {model_name('BernoulliNB')} and "
            f"{model_name('MultinomialNB')}; not {method!r}."
        )
    if not isinstance(replicates, int | np.integer) or replicates < LEAST_REPLICATES:
        raise ValueError(
            f"{argument('replicates')} must be a whole number, {LEAST_REPLICATES} or more, not {replicates!r}: with "
            "fewer, almost any sampler would pass."
        )
    for_tables, for_fits = np.random.default_rng(seed).spawn(2)
    seeds = for_fits.integers(2**31, size=replicates).tolist()
    if is_series:
        jobs = map(delayed(fit_one_series), draw_series(replicates, for_tables), seeds)
    elif design is None:
        jobs = map(delayed(fit_crowd), draw_crowds(replicates, for_tables), seeds)
    else:
        explicit = kind(strict=True, **design.options).build(*design.template(), explicit=True)
        jobs = map(delayed(fit_replicate), draw_replicates(explicit, replicates, for_tables), seeds, repeat(method))
    fits = track(
        Parallel(n_jobs=n_jobs, return_as="generator")(jobs),
        f"Calibrating {kind.__name__}",
        total=replicates,
        console=Console(stderr=True),
        transient=True,
        disable=sys.stderr is None or not sys.stderr.isatty(),
    )
    return _judge(list(fits))


def _judge(fits: list[Fit]) -> Outcome:
    sites = list(fits[0].judged)
    parts = [judge_ranks(pd.DataFrame([fit.ranks for fit in fits]), FALSE_ALARMS)]
    parts += [judge_reliability(site, [fit.judged[site] for fit in fits], FALSE_ALARMS / len(sites)) for site in sites]
    share = sum(fit.divergences for fit in fits) / (len(fits) * DRAWS)
    divergences = {
        "check": "share of draws that diverged",
        "figure": share,
        "wanted": f"at most {_MOST_DIVERGENT_SHARE}",
        "passed": share <= _MOST_DIVERGENT_SHARE,
    }
    return Outcome(
        pd.concat([*(part.table for part in parts), pd.DataFrame([divergences])], ignore_index=True),
        pd.concat([part.curves for part in parts], ignore_index=True),
    )
