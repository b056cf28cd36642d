"""The audit with `time` and `group`: its quick form of `TimeSeries`' model, and what it flags."""

import numpy as np
import pandas as pd
import pytest

import inlier
from inlier.auditing.predictors.trend import Shapes, forecast, one_side
from inlier.models.series.pymc_form import _covariance
from inlier.models.series.story import Observed

seeds = pytest.mark.parametrize("seed", range(3))


def flagged(table, **options):
    return set(inlier.audit(table, random_state=0, **options).findings["row"])


def daily(**columns):
    table = pd.DataFrame(columns)
    return table.assign(day=pd.date_range("2021-01-01", periods=len(table)))


# The story puts the slope's prior at the first value. That is the same if the slope is fixed, or its prior is vague.
@pytest.mark.parametrize(
    ("shapes", "places"),
    [(Shapes(0.0, 0.4, 0.5), range(9)), (Shapes(0.3, 0.5, 300.0), range(9)), (Shapes(0.3, 0.5, 0.5), [0])],
)
def test_with_every_neighbour_the_quick_form_is_the_conditional_of_the_definition(shapes, places):
    rng = np.random.default_rng(0)
    gaps, values = np.r_[0, rng.exponential(size=8)], rng.normal(size=9).cumsum()
    series = Observed(values, gaps, np.empty((9, 0)), 0, np.ones(9), 1.0, 0.0)
    covariance = _covariance(series, *shapes[:2], 0.0, 1.0, np.array(2.0), shapes.slope_size).eval(mode="FAST_COMPILE")
    precision, times = np.linalg.inv(covariance), gaps.cumsum()
    for at in places:
        sides = [near for near in (np.arange(at)[::-1], np.arange(at + 1, 9)) if len(near)]
        found = forecast(
            shapes,
            sum(one_side(shapes, times[near] - times[at], values[near] - values[at], near >= 0) for near in sides),
        )
        others = np.delete(np.arange(9), at)
        misfit = values[others] @ np.linalg.solve(covariance[np.ix_(others, others)], values[others])
        exact = precision[at] @ values / precision[at, at], 1 / precision[at, at], misfit, 8
        np.testing.assert_allclose(found, exact, atol=1e-3)


@pytest.mark.slow
@seeds
def test_the_audit_and_time_series_flag_the_same_values(seed):
    rng = np.random.default_rng(seed)
    values = 100 + rng.normal(0, 0.5, 300).cumsum() + rng.normal(size=300)
    values[[40, 120, 121, 122, 260]] += [25, -30, -30, -30, 30]
    values[200:] += 20
    fit = inlier.TimeSeries(random_state=seed).fit(pd.Series(values))
    assert flagged(daily(level=values), time="day") == set(np.flatnonzero(fit.row_outlier_proba_ > 0.5))


@seeds
@pytest.mark.parametrize("spread", [0.0, 1.0])
@pytest.mark.parametrize("first", [20, 100, 195])
def test_a_running_total_is_clean_but_for_five_days_that_hold_the_daily_count(seed, spread, first):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(30 * rng.lognormal(0, spread, 200))
    table, days = daily(total=counts.cumsum()), range(first, first + 5)
    assert not flagged(table, time="day")
    table.loc[days, "total"] = counts[days]
    assert flagged(table, time="day") == set(days)


@seeds
def test_a_counter_that_is_reset_passes(seed):
    counts = np.random.default_rng(seed).poisson(30, (2, 100))
    assert not flagged(daily(total=counts.cumsum(1).ravel()), time="day")


@seeds
def test_a_true_fall_is_not_blamed_on_the_steady_years_before_it(seed):
    steps = np.random.default_rng(seed).normal(50, 5, (30, 25))
    steps[3, 15] = -300
    table = pd.DataFrame({"country": np.arange(30).repeat(25), "year": np.tile(np.arange(1970, 1995), 30)})
    assert not flagged(table.assign(people=4000 + steps.cumsum(1).ravel()), group="country", time="year")


@seeds
def test_a_value_in_line_with_its_series_is_not_blamed_for_another_columns_slip(seed):
    rng = np.random.default_rng(seed)
    inside = 20 + rng.normal(0, 0.5, 400).cumsum()
    table = daily(inside=inside, outside=inside + rng.normal(0, 0.2, 400))
    table.loc[[50, 150, 250, 350], "outside"] += 8
    found = inlier.audit(table, time="day", random_state=seed).findings
    assert set(zip(found["row"], found["column"], strict=True)) == {(row, "outside") for row in (50, 150, 250, 350)}


@seeds
def test_values_off_smooth_uneven_curves_are_flagged_and_their_neighbours_are_not(seed):
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(0, 10, (60, 15)))
    level, size, phase = rng.normal([[[50]], [[8]], [[0]]], [[[10]], [[2]], [[2]]], (3, 60, 1))
    values = level + size * np.sin(time / 3 + phase) + rng.normal(0, 0.3, time.shape)
    table = pd.DataFrame({"subject": np.arange(60).repeat(15), "time": time.ravel(), "value": values.ravel()})
    assert not flagged(table, group="subject", time="time")
    wrong = 15 * rng.choice(60, 6, replace=False) + rng.integers(2, 13, 6)  # Next to an end, either could be wrong.
    table.loc[wrong, "value"] += 15 * 0.3 * rng.choice([-1, 1], 6)
    assert flagged(table.sample(frac=1, random_state=seed), group="subject", time="time") == set(wrong)


@seeds
def test_a_shift_is_no_error_and_a_burst_is(seed):
    rng = np.random.default_rng(seed)
    values = 100 + rng.normal(0, 0.3, 400).cumsum() + rng.normal(size=400)
    values[150:] += 30
    assert not flagged(daily(level=values), time="day")
    values[300:304] -= 25
    assert flagged(daily(level=values), time="day") == set(range(300, 304))


@seeds
@pytest.mark.parametrize(("length", "frequency"), [(7, "D"), (12, "MS")])
def test_a_seasons_peak_passes_and_hides_no_spike(seed, length, frequency):
    rng, size = np.random.default_rng(seed), 20 * length
    pattern = rng.normal(0, 10, length) + 40 * (np.arange(length) == 5)
    sales = 200 + np.tile(pattern, 20) + rng.normal(0, 0.3, size).cumsum() + rng.normal(size=size)
    table = pd.DataFrame({"date": pd.date_range("2001-01-01", periods=size, freq=frequency), "sales": sales})
    assert not flagged(table, time="date")
    table.loc[10 * length + 5, "sales"] -= 25
    assert flagged(table, time="date") == {10 * length + 5}


@seeds
def test_without_a_time_a_value_is_compared_with_its_group(seed):
    rng = np.random.default_rng(seed)
    height = rng.normal(170, 10, (150, 1)) + rng.normal(0, 0.4, (150, 4))
    table = pd.DataFrame({"person": np.arange(150).repeat(4), "height": height.ravel()})
    assert not flagged(table, group="person")
    table.loc[[5, 302], "height"] += 10
    assert flagged(table, group="person") == {5, 302}
