"""Times become steps, seasons and later times."""

import numpy as np
import pandas as pd
import pytest

from inlier.tables.series_times import Clock, read_times

YEAR = 365.25


@pytest.mark.parametrize(
    ("times", "seasons"),
    [
        (pd.date_range("2019", periods=40, freq="MS"), (12,)),
        (pd.date_range("2019", periods=40, freq="ME"), (12,)),
        (pd.date_range("2019", periods=40, freq="BME"), (12,)),
        (pd.date_range("2019", periods=40, freq="BMS"), (12,)),
        (pd.date_range("2019", periods=40, freq="QS"), (4,)),
        (pd.date_range("1950", periods=40, freq="YE"), ()),
        (pd.period_range("2019-01", periods=40, freq="M"), (12,)),
        (pd.period_range("2019Q1", periods=40, freq="Q"), (4,)),
        (pd.date_range("2019", periods=40, freq="W"), (YEAR / 7,)),
        (pd.date_range("2019", periods=40, freq="4W"), (YEAR / 28,)),
        (pd.date_range("2019", periods=40, freq="B"), (5, YEAR * 5 / 7)),
        (pd.date_range("2019-03-01", periods=40, tz="Europe/Paris"), (7, YEAR)),
        (pd.date_range("2019-10-26", periods=40, freq="h", tz="Europe/Paris"), (24, 168, 24 * YEAR)),
        (pd.Index(np.arange(1900, 2100, 5)), ()),
    ],
)
def test_a_regular_index_with_holes_has_whole_steps_and_is_continued(times, seasons):
    kept = np.delete(np.arange(36), [3, 4, 20])
    clock = Clock.of(times[kept])
    assert clock.steps(times[kept]).tolist() == kept.tolist() and clock.seasons == pytest.approx(seasons)
    assert clock.after(times[kept], 4).tolist() == times[36:].tolist()


def test_rounded_or_jittered_times_do_not_drift():
    months = pd.Index((1949 + np.arange(600) / 12).round(3))
    assert Clock.of(months).steps(months).tolist() == list(range(600))
    late = pd.to_timedelta(np.random.default_rng(0).uniform(0, 20, 2000), "s")
    hours = pd.date_range("2024", periods=2000, freq="h") + late
    assert Clock.of(hours).steps(hours).tolist() == list(range(2000)) and Clock.of(hours).seasons[:2] == (24, 168)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%Y-%m", "%b %Y", "%Y%m", "%Y%m%d", "%Y-%m-%dT%H:%M"]
)
def test_months_are_read_however_they_are_written(form):
    months = pd.date_range("2019", periods=30, freq="MS")
    assert read_times(months.strftime(form)).tolist() == months.tolist()


def test_midnights_written_with_their_zone_keep_their_dates():
    days = pd.date_range("2021-03-20", periods=20, tz="Europe/Paris")
    assert read_times(days.astype(str)).tolist() == days.tz_localize(None).tolist()
