"""Tell whole numbers that name things, such as patients or stores, from those that count or measure."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import stats

from inlier.auditing.core.table import Field
from inlier.models.aliases import Array

_NUMBERED = re.compile(
    r"(^| )(pat(ient)?|subj(ect)?|participant|person|respondent|customer|user|employee|student|household|family|case"
    r"|account|order|invoice|product|item|store|shop|branch|firm|company|plant|school|hospital|clinic|cent(er|re)|site"
    r"|inst(itution)?|provider|dep(artmen)?t|station|plot|block|batch|litter|herd|team|cluster|strat(um|a)|psu|region"
    r"|country|state|province|county|district|commune|municipality|city|town|village|tract|puma|diagnosis|dx|drg"
    r"|occ(upation)?|ind(ustry)?|sector|sic|naics)$"
)
"""Things that are often numbered. But "school" can be years of it, so the values must agree."""
_NUMBER = re.compile(r"((?<![aeiou])(?<!\bb)(?<!lip|val|sol|hum)(?<!ac|gr)id|code|idno| no| nr|num|number)$")
"""As in schid and villnum, but not in paid, bid or lipid."""
_MEASURED = re.compile(
    r"year|month|week|day|date|time|hour|quarter|period|rank|(^| )(age|yr|n|num|per|total|count|size)( |$)"
)
_ROWS, _LEAST_GROUPS = 2_000, 8
_CHANCE = 1e-4
"""That a column seems to differ between groups and does not. It is small because every column is tried."""


def _words(name: Any) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d\d+", str(name))).lower()


def is_a_code(column: Field, others: Iterable[Field], rows: Array) -> bool:
    """Of a column of whole numbers, from these rows. Any one sign will do if the name hints at it."""
    rows, name = rows[~np.isnan(column.x[rows])], _words(column.name)
    x = column.x[rows]
    values, sizes = np.unique(x, return_counts=True)
    if len(values) < 3 or (values % 1).any() or _MEASURED.search(re.sub(" num$", "", name)):
        return False
    if _go_by_hundreds(values):
        return True
    steps = np.diff(x)
    is_listed = (steps < 0).sum() <= 0.05 * len(values)
    # Counts thin out towards their ends, while the last store is as busy as any.
    is_even = np.abs(sizes.cumsum() / len(x) - np.arange(1, len(values) + 1) / len(values)).max() < 0.15
    is_serial = is_even and np.median(np.diff(values)) == 1
    is_named = bool(_NUMBER.search(name) or _NUMBERED.fullmatch(name))
    if is_named and np.median(values) >= 1_000 and np.ptp(np.log10(np.quantile(values, [0.25, 0.95]).clip(1))) < 1:
        return True  # They have one length.
    if len(values) > 0.9 * len(x):
        return bool(len(x) >= 20 and is_listed and (is_serial or is_named))
    if is_named or _NUMBERED.search(name):
        in_runs = np.count_nonzero(steps) < 1.1 * len(values)
        return bool(in_runs or is_serial or _order_is_idle(column, others, rows))
    is_plain = len(values) >= _LEAST_GROUPS and (is_listed or (is_serial and values[0] == 1))
    return bool(is_plain and _order_is_idle(column, others, rows))


def _go_by_hundreds(values: Array) -> bool:
    """As 101, 102, 201, 202, 203 do: a part's number, then a count within it that starts afresh."""
    for base in 100, 1_000, 10_000:
        part, within = np.divmod(values, base)
        parts = np.unique(part)
        if parts[0] > 0 and 2 <= len(parts) <= len(values) / 3 and np.median(np.diff(values)) <= base / 50:
            starts_afresh = np.mean([within[part == one].min() <= base / 50 for one in parts]) > 0.7
            if starts_afresh and len(values) >= _LEAST_GROUPS and np.quantile(within, 0.8) < base / 4:
                return True
    return False


def _order_is_idle(column: Field, others: Iterable[Field], rows: Array) -> bool:
    """Whether other columns differ from one value to another, and neighbouring values are no more alike for that."""
    rows, likeness = rows[:: len(rows) // _ROWS + 1], []
    for other in (other for other in others if other is not column):
        y = other.x[rows] if other.numbers is not None else other.codes[rows] == other.sizes.argmax()
        known = ~np.isnan(y) & (other.codes[rows] >= 0)
        _, group, sizes = np.unique(column.x[rows][known], return_inverse=True, return_counts=True)
        if not 3 <= len(sizes) <= known.sum() / 1.5:
            continue
        y = stats.rankdata(y[known]) - (known.sum() + 1) / 2
        means = np.bincount(group, y) / sizes
        explained = sizes @ means**2 / max(y @ y, 1)
        if stats.beta.sf(explained, (len(sizes) - 1) / 2, (len(y) - len(sizes)) / 2) < _CHANCE:
            # Von Neumann's ratio, of the steps between neighbours to what they would be in a random order.
            weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
            likeness.append(1 - weights @ np.diff(means) ** 2 / (sizes @ means**2))
    return bool(likeness) and bool(np.median(likeness) < 0.3)
