"""The rules of a date: it lies within its column's span, keeps a sorted column's order, and agrees with its parts."""

import numpy as np
import pandas as pd

from inlier.auditing.core.bayes_rule import learn_rate, posterior_proba
from inlier.auditing.core.ledger import Field, Ledger, Rule, put_numbers
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.rules.exception_rate import beyond_chance, log_ratio_of_a_rule
from inlier.models.aliases import Array
from inlier.tables.calendar import from_parts, parts, swapped

_LEAST_DATES = 12
_LEAST_SPAN = 30.0
_SWAP = "day and month swapped"
_WIDEST_ZONE = 14 / 24
_TURN = {"year": 31, "quarter": 10, "month": 5, "day": 1}


def check_dates(ledger: Ledger) -> None:
    for column in ledger.of_kind("date"):
        ledger.judge(column)
        if len(known := column.x[ledger.learned & ~np.isnan(column.x)]) >= _LEAST_DATES:
            _check_span(ledger, column, np.sort(known))
            _check_sequence(ledger, column)


def _span(dates: Array) -> tuple[float, float]:
    """The central dates, and all that follow on from them with no wide gap."""
    low, high = len(dates) // 10, len(dates) - 1 - len(dates) // 10
    wide = np.flatnonzero(np.diff(dates) > max((dates[high] - dates[low]) / 3, _LEAST_SPAN / 2))
    return dates[max(wide[wide < low] + 1, default=0)], dates[min(wide[wide >= high], default=len(dates) - 1)]


def _widest_gap(beyond: Array) -> Array:
    """On the way out to each date. A thin tail of true dates has no wide one."""
    steps, places = np.unique(np.append(beyond.clip(0), 0), return_inverse=True)
    return np.maximum.accumulate(np.diff(steps, prepend=0))[places[:-1]]


def _check_span(ledger: Ledger, column: Field, known: Array) -> None:
    """A good date beyond the span has a tail that falls as the square of the distance. A slip lands anywhere."""
    low, high = _span(known)
    rows, width = np.flatnonzero((column.x < low) | (column.x > high)), max(high - low, _LEAST_SPAN)
    x = column.x[rows]
    # A new batch follows its reference, so later dates are no surprise there.
    if not ledger.learned.all():
        high = max(high, np.nanmedian(np.append(column.x[~ledger.learned], high)) + width)
    year, month, day = parts(x)
    centuries = 100 * np.round((parts(np.array([(low + high) / 2]))[0] - year) / 100)
    repairs = np.array([swapped(x), from_parts(year + centuries, month, day) + x % 1])
    fits = (repairs >= low - 1) & (repairs <= high + 1)
    mended = np.where(fits[0], repairs[0], np.where(fits[1], repairs[1], np.nan))
    distance = np.maximum(_widest_gap(x - high), _widest_gap(low - x))
    log_ratio = 2 * np.log1p(distance / width)
    # An honest date fits when swapped if its day is one of the span's months. The others tell if these are swaps.
    as_swap = np.where(fits[0], log_ratio - np.log(min(width / 365, 1) * 12 / 30.4), -np.inf)
    swaps = learn_rate(as_swap[np.unique(np.floor(x), return_index=True)[1]], SETTINGS.stray_date_prior / 3, 10, 0.9)
    stray = posterior_proba(SETTINGS.stray_date_prior, log_ratio + 3 * fits[1])
    proba = np.maximum(stray, posterior_proba(swaps, as_swap)) * (distance > 0)
    # In months, since the first and the last day are cells of good rows, such as someone's date of birth.
    years, months, _ = parts(np.array([known[known >= low][0], known[known <= high][-1]]))
    span = " to ".join(f"{one:04.0f}-{its_month:02.0f}" for one, its_month in zip(years, months, strict=True))

    def explain(at: int) -> tuple[object, str]:
        cause = f"; it fits with {_SWAP}" if fits[0, at] else "; it fits in another century" if fits[1, at] else ""
        return None if np.isnan(mended[at]) else column.spell(mended[at]), f"the other dates run from {span}{cause}"

    present, new = int((~np.isnan(column.x)).sum()), ledger.blame(column, rows, proba, "date", explain)
    ledger.rules.append(Rule("date", f"{column} runs from {span}", present, present - int(new.sum())))
    put_numbers(column, rows[new], mended[new])


def _check_sequence(ledger: Ledger, column: Field) -> None:
    """Where the table is sorted by date, one that is out of place and fits there when swapped was swapped."""
    rows = np.flatnonzero(~np.isnan(column.x))
    x = column.x[rows]
    if (np.diff(x) >= 0).mean() < 0.85 and (np.diff(x) <= 0).mean() < 0.85:
        return
    window = pd.Series(x).rolling(5, min_periods=1).median().to_numpy()
    sides = np.sort([np.append(x[1], window[:-1]), np.append(window[5:], np.full(5, window[-1]))], axis=0)
    mended, tolerance = swapped(x), 1 + 3 * np.median(np.abs(np.diff(x)))
    inside = [(sides[0] - tolerance <= date) & (date <= sides[1] + tolerance) for date in (x, mended)]
    at = np.flatnonzero(~inside[0] & inside[1] & (sides[1] - sides[0] < np.abs(mended - x) / 2))
    # An honest date that is out of place would seldom fit when swapped.
    log_ratio = np.log(365 / (sides[1] - sides[0] + 2 * tolerance)[at]) + np.log(3)
    proba = posterior_proba(SETTINGS.stray_date_prior, log_ratio)

    def explain(which: int) -> tuple[object, str]:
        near = column.number(sides[0, at[which]])
        return column.spell(mended[at[which]]), f"the rows around it are from about {near}; it fits with {_SWAP}"

    new = ledger.blame(column, rows[at], proba, "date", explain)
    put_numbers(column, rows[at[new]], mended[at[new]])


def check_parts(ledger: Ledger) -> None:
    """A column that holds a date's year, quarter, month or day."""
    sample, others = ledger.sample(300), ledger.of_kind("count", "levels", "quantity", "category", "code")
    others = [column for column in others if column.numbers is not None]
    dates = ledger.of_kind("date")[:20]
    candidates = [(date, part, values) for date in dates for part, values in _named_parts(date.x[sample]).items()]
    for column in others:
        fits = {}
        for date, part, values in candidates:
            both = ~np.isnan(values + column.x[sample])
            differ = (values != column.x[sample])[both]
            if differ.sum() < 0.1 * both.sum() and _is_telling(part, values[both], differ):
                fits[date, part] = differ.mean()
        if fits:  # An order's year is mostly its delivery's too, so only the best fit is a rule.
            _check_part(ledger, *min(fits, key=fits.__getitem__), column)


def _is_telling(part: str, values: Array, differ: Array) -> bool:
    """A column that is nearly always 1 is not the quarter of dates that all lie in the first."""
    chance = 1 - np.unique(values, return_counts=True)[1].max() / len(values)
    return len(values) >= _LEAST_DATES and (part == "year" or beyond_chance(len(values), differ.sum(), chance, 1))


def _named_parts(days: Array) -> dict[str, Array]:
    year, month, day = parts(days)
    return {"year": year, "quarter": (month + 2) // 3, "month": month, "day": day}


def _check_part(ledger: Ledger, date: Field, part: str, column: Field) -> None:
    values = _named_parts(date.x)[part]
    both = ~np.isnan(values + column.x)
    broken = both & (values != column.x)
    for shift in (-_WIDEST_ZONE, _WIDEST_ZONE) if date.step < 1 else ():  # The two may be of different time zones.
        broken &= _named_parts(date.x + shift)[part] != column.x
    # Misses that gather at the turn of the year or month show that the part is that of another, nearby date.
    near = [_named_parts(date.x + side * _TURN[part])[part] == column.x for side in (-1, 1)]
    if (at_the_turn := broken & (near[0] | near[1])).sum() >= max(2, 0.6 * broken.sum()):
        broken &= ~at_the_turn
    learned, rows = both & ledger.learned, np.flatnonzero(broken)
    log_ratio = log_ratio_of_a_rule(int(learned.sum()), int((broken & learned).sum()), 1.0)
    if (proba := float(posterior_proba(SETTINGS.rule_prior, log_ratio))) <= SETTINGS.flagged_above:
        return
    ledger.rules.append(Rule("date", f"{column} is the {part} of {date}", int(both.sum()), int((both & ~broken).sum())))
    mended = swapped(date.x[rows])
    is_swap = _named_parts(mended)[part] == column.x[rows]
    proba = min(proba, SETTINGS.groups_that_follow)
    swaps, mended, rows = rows[is_swap], mended[is_swap], rows[~is_swap]
    reasons = [f"{column} is {column.number(x)}; it fits with {_SWAP}" for x in column.x[swaps]]
    ledger.blame(date, swaps, proba, "date", lambda at: (date.spell(mended[at]), reasons[at]))
    put_numbers(date, swaps, mended)
    reasons = [f"{date} is {date.number(x)}" for x in date.x[rows]]
    ledger.blame(column, rows, proba, "date", lambda at: (column.spell(values[rows[at]]), reasons[at]))
    put_numbers(column, rows, np.nan)
    ledger.derived.add(column)
