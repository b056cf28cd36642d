"""Fit each series of a panel, and say how that went."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from inlier.inference.series.chains import Effort
from inlier.inference.series.fitting import SeriesFit, UnfitSeries, fit_series
from inlier.inference.verdict import Remark, Verdict
from inlier.models.aliases import Array
from inlier.models.wording import argument
from inlier.tables.schema import shown
from inlier.tables.series import Member, Panel
from inlier.tables.series_times import Clock

MOST_SEASONS = 3


class FittedMember(NamedTuple):
    member: Member
    clock: Clock
    seasons: tuple[float, ...]
    fit: SeriesFit


def season_lengths(season: Any) -> tuple[float, ...] | None:
    if season is None:
        return None
    lengths = list(season) if isinstance(season, list | tuple) else [season]
    if len(lengths) > MOST_SEASONS or not all(
        isinstance(one, Real) and (2 <= float(one) < np.inf or one == 1) for one in lengths
    ):
        raise ValueError(
            f"{argument('season')} must be a length of 2 steps or more, up to {MOST_SEASONS} of them, or 1 for none; "
            f"not {shown(season)}."
        )
    return tuple(sorted({float(one) for one in lengths} - {1.0}))


def member_arrays(
    panel: Panel, member: Member, lengths: tuple[float, ...] | None
) -> tuple[Clock, tuple[Array, Array, Array], tuple[float, ...]]:
    """The clock, the values with their times and regressors, and the seasons."""
    times, values = panel.times[member.rows], panel.values.to_numpy()[member.rows, member.column]
    clock = Clock.of(times)
    steps = clock.steps(times)
    if lengths is None:
        present = steps[~np.isnan(values)]
        span = present[-1] - present[0] + 1 if len(present) else 0
        lengths = tuple(length for length in clock.seasons if 2 * length <= min(span, 2 * len(present)))
    return clock, (values, steps, panel.regressors.to_numpy()[member.rows]), lengths


def fit_member(
    panel: Panel,
    member: Member,
    lengths: tuple[float, ...] | None,
    effort: Effort,
    seed: int | None,
    n_jobs: int | None,
) -> FittedMember | str:
    """Or why it cannot be fitted."""
    clock, arrays, seasons = member_arrays(panel, member, lengths)
    try:
        return FittedMember(
            member, clock, seasons, fit_series(*arrays, seasons, effort=effort, seed=seed, n_jobs=n_jobs)
        )
    except UnfitSeries as error:
        return f"{panel.title(member)} {error}."


def panel_verdict(panel: Panel, each: list[FittedMember]) -> Verdict:
    verdicts = [one.fit.verdict for one in each]
    if not panel.is_several:
        return verdicts[0]
    failed = [(one.member.name, verdict) for one, verdict in zip(each, verdicts, strict=True) if not verdict.converged]
    if not failed:
        return Verdict.success(f"Converged: the chains of all {len(each):,} series pass the checks of R-hat and ESS.")
    first = failed[0][1].remarks[0]
    sentence = (
        f"{len(failed):,} of {len(each):,} series fall short: {shown([name for name, _ in failed])}. In the first,"
    )
    return Verdict.failure(Remark(first.code, sentence + first.sentence.partition(":")[2], first.advice))


def panel_remarks(panel: Panel, each: list[FittedMember], from_dates: bool) -> Iterator[Remark]:
    def of(chosen: list[FittedMember]) -> str:
        return f"{len(chosen):,} of {len(each):,} series" if panel.is_several else "the series"

    for seasons in dict.fromkeys(one.seasons for one in each if from_dates and one.seasons):
        lengths = " and ".join(f"{length:.6g}" for length in seasons)
        chosen = [one for one in each if one.seasons == seasons]
        yield Remark("model", f"The dates give {of(chosen)} a season of {lengths} steps.")
    if warped := [one for one in each if one.fit.setting.knee]:
        yield Remark(
            "model", f"The spread of {of(warped)} grows with the level, so it is modelled on a log-like scale."
        )
    if varying := [one for one in each if np.ptp(one.fit.setting.spread.each)]:
        yield Remark("model", f"The spread of {of(varying)} changes over time or with the season.")
    if uneven := [one for one in each if (np.diff(one.fit.setting.times) != 1).any()]:
        yield Remark("data", f"There are gaps or uneven times in {of(uneven)}.")
