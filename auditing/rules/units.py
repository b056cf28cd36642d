"""A slip of units that many cells of a column share.

    log cell ~ Student-t about a regression on the other columns, plus log(factor) if it is in the other unit

Two true groups can lie apart too, but by any ratio, with any spreads, and they mostly show in the other columns.
"""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, ndtri
from scipy.stats import norm, rankdata, t

from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, posterior_proba
from inlier.auditing.core.ledger import MOST_IF_SURPRISING
from inlier.auditing.core.rule import Breaches, Rule, Suspect
from inlier.auditing.core.table import Field, Table
from inlier.auditing.core.true_surprises import odds_of_a_second_kind
from inlier.auditing.core.words import said
from inlier.models.aliases import Array
from inlier.models.log_space import coin_sides
from inlier.models.student_t import log_student, student_weights

_ROWS, _LEAST_ROWS, _LEAST_SLIPS, _PREDICTORS, _EM_STEPS, _DOF = 2_000, 20, 3, 6, 15, 6.0
_LEAST_SEPARATION, _LEAST_GROUPS = 3.5, 10
_PRIOR = 0.1
"""That a column which falls into two groups has two units. Most have two kinds of thing."""
_GROUP_RATE = 0.003
"""That all the values of a given group are in another unit."""


class Conversion(NamedTuple):
    factor: float
    share: float
    """Of all slips of units."""
    units: str = ""
    names: str = ""
    """Of the columns in which it is the likeliest slip."""

    def prior(self, name: str) -> float:
        return 0.6 if self.names and re.search(self.names, name, re.IGNORECASE) else self.share

    def text(self, too_large: bool) -> str:
        """What to do to a cell that slipped."""
        return f"{'÷' if too_large else '×'}{self.factor:,.10g}" + (f" ({self.units})" if self.units else "")


CONVERSIONS = (
    Conversion(10.0, 0.05),
    Conversion(100.0, 0.3),
    Conversion(1000.0, 0.3),
    Conversion(1e6, 0.05),
    Conversion(2.20462, 0.06, "pounds and kilograms", r"weight|mass|wt|kg|lb"),
    Conversion(2.54, 0.04, "centimetres and inches", r"height|length|width|depth|waist|girth|diam|cm|ht\b"),
    Conversion(3.28084, 0.02, "feet and metres", r"alt|elev|height|depth"),
    Conversion(1.609344, 0.02, "kilometres and miles", r"dist|mile|km|speed"),
    Conversion(12.0, 0.02, "months and years", r"^age|tenure|month"),
    Conversion(60.0, 0.03, "seconds, minutes and hours", r"time|duration|min|sec|hour"),
)


class TwoLevels(NamedTuple):
    """A regression of log values with a lower and a higher intercept."""

    coef: Array
    shift: float
    scale: float
    share: float
    """Of the higher."""
    log_likelihood: float = 0.0

    def log_joint(self, design: Array, logs: Array) -> Array:
        residuals = logs - design @ self.coef - np.array([[0], [self.shift]])
        log_t = log_student((residuals / self.scale) ** 2, _DOF) - np.log(self.scale)
        return np.array(coin_sides(self.share, *log_t))

    def higher(self, design: Array, logs: Array) -> Array:
        low, high = self.log_joint(design, logs)
        return expit(high - low)


def _normal_scores(x: Array, sample: Array) -> Array:
    known = np.sort(sample[~np.isnan(sample)])
    ranks = (np.searchsorted(known, x, "left") + np.searchsorted(known, x, "right") + 1) / 2
    return np.where(np.isnan(x), 0, ndtri(ranks / (len(known) + 1)))


@dataclass(frozen=True)
class OneUnit(Rule):
    source = "units"
    column: Any
    predictors: dict[Any, Array]
    """Each with a sample of its values, among which a cell is ranked."""
    fit: TwoLevels
    conversion: Conversion
    holds: float

    @property
    def text(self) -> str:
        return f"{said(self.column)} is in one unit"

    @property
    def goes_without_saying(self) -> bool:
        return True

    def judge(self, table: Table) -> Breaches:
        column, fit, too_large = table[self.column], self.fit, self.fit.share < 0.5
        rows = np.flatnonzero(column.x > 0)
        scores = [_normal_scores(table[name].x[rows], sample) for name, sample in self.predictors.items()]
        x, design = column.x[rows], np.column_stack([np.ones(len(rows)), *scores])
        slipped = fit.higher(design, np.log(x)) if too_large else 1 - fit.higher(design, np.log(x))
        # A cell that is wild in either unit is another fault.
        wild = np.abs(np.log(x) - design @ fit.coef - fit.shift * too_large) > max(5 * fit.scale, fit.shift / 10)
        at = np.flatnonzero((slipped > FLAGGED_ABOVE) & ~wild)
        mended = x[at] / self.conversion.factor if too_large else x[at] * self.conversion.factor
        count, change = (rows[at] >= table.start).sum(), self.conversion.text(too_large)
        reason = f"{count:,} values of {column} seem to be in another unit, and fit the rest after {change}"
        suspect, notes = (
            Suspect(self.column, lambda _: reason, mended),
            [f"A slip of units: {reason}."] if count else [],
        )
        return Breaches(column.x > 0, rows[at], self.holds * slipped[at], [suspect], notes=notes)


def _sample(table: Table) -> Array:
    """A reference shows the right unit, and only its batch can show the other."""
    rows, batch = table.sample(_ROWS), np.flatnonzero(~table.learned)
    return np.append(rows, batch[:: len(batch) // len(rows) + 1])


def learn_units(table: Table) -> list[Rule]:
    columns = [column for column in table.of_kind("quantity", "count") if column.name not in table.moved]
    rows, rules = _sample(table), list[Rule]()
    if not columns or len(rows) < _LEAST_ROWS:
        return []
    scores = np.column_stack([_normal_scores(column.x[rows], column.x[rows]) for column in columns])
    closeness = np.abs(scores.T @ scores) / len(rows)
    groupings = [column.codes for column in (*table.of_kind("category", "code", "identifier"), table.group) if column]
    for place, column in enumerate(columns):
        x = column.x[rows]
        usable = x > 0
        if usable.sum() < _LEAST_ROWS or (x < 0).mean() > 0.01 or len(np.unique(x[usable])) < 12:
            continue
        others = [at for at in np.argsort(-closeness[place]) if at != place][: min(_PREDICTORS, len(x[usable]) // 15)]
        design = np.column_stack([np.ones(len(rows)), scores[:, others]])[usable]
        fit = _best_fit(design, np.log(x[usable]))
        slip = fit and _slip(column, fit, design, x[usable], [codes[rows][usable] for codes in groupings])
        if fit and not slip and table.group:
            slip = _slip_of_a_group(column, fit, design, x[usable], table.group.codes[rows][usable])
        if fit and slip:
            rules.append(OneUnit(column.name, {columns[at].name: columns[at].x[rows] for at in others}, fit, *slip))
    return rules


def _best_fit(design: Array, logs: Array) -> TwoLevels | None:
    """Started from the split that best divides the values, and from the widest gap."""
    ordered = np.sort(logs)
    below = np.arange(1, len(logs))
    between = (ordered.cumsum()[:-1] - below * ordered.mean()) ** 2 / (below * below[::-1])
    gaps = np.diff(ordered)[_LEAST_SLIPS - 1 : 1 - _LEAST_SLIPS]
    splits = {ordered[between.argmax()], ordered[gaps.argmax() + _LEAST_SLIPS - 1]}
    starts = [logs > split for split in splits]
    residuals = logs - design @ np.linalg.lstsq(design, logs)[0]
    starts += [side for side in (residuals > 0.45, residuals > -0.45) if side.std() > 0 and residuals.std() < 0.4]
    fits = [fit for start in starts if (fit := _em(design, logs, start * 1.0))]
    return max(fits, key=lambda fit: fit.log_likelihood, default=None)


def _em(design: Array, logs: Array, higher: Array) -> TwoLevels | None:
    doubled = np.block([[design, np.zeros((len(logs), 1))], [design, np.ones((len(logs), 1))]])
    target, weights = np.tile(logs, 2), np.ones(2 * len(logs))
    for step in range(_EM_STEPS):
        if min(higher.sum(), (1 - higher).sum()) < _LEAST_SLIPS - 0.5:
            return None
        weighted = doubled.T * (weights := weights * np.append(1 - higher, higher))
        coef = np.linalg.solve(weighted @ doubled + 1e-6 * np.eye(doubled.shape[1]), weighted @ target)
        squares = (target - doubled @ coef) ** 2
        fit = TwoLevels(coef[:-1], coef[-1], max(np.sqrt(weights @ squares / len(logs)), 1e-3), higher.mean())
        if step >= 3 and fit.shift < 0.8 * _LEAST_SEPARATION * fit.scale:
            return None
        higher, weights = fit.higher(design, logs), student_weights(squares / fit.scale**2, _DOF)
    fit = fit._replace(log_likelihood=float(np.logaddexp(*fit.log_joint(design, logs)).sum()))
    return fit if fit.shift > _LEAST_SEPARATION * fit.scale else None


def _clustered_error(residuals: Array, minority: Array, groupings: list[Array]) -> float:
    """Of the shift, in sds. The rows of one patient or country are not independent, and count as one."""
    scores = residuals / max(residuals.std(), 1e-300) / np.where(minority, minority.sum(), -(~minority).sum())
    return max((np.linalg.norm(np.bincount(codes + 1, scores)) for codes in groupings), default=0.0)


def _slip(
    column: Field, fit: TwoLevels, design: Array, x: Array, groupings: list[Array]
) -> tuple[Conversion, float] | None:
    """The likeliest conversion, and the probability that the two levels are two units."""
    logs = np.log(x)
    higher = fit.higher(design, logs) > 0.5
    minority = higher if fit.share < 0.5 else ~higher
    if len(np.unique(x[minority])) < max(_LEAST_SLIPS, min(minority.sum() / 4, 8)) or minority.all():
        return None  # A few values that recur are codes or set levels.
    residuals = logs - design @ fit.coef - fit.shift * higher
    # A long tail runs up to the halfway mark from one side. Two units leave a valley there.
    valley = (np.abs(residuals + fit.shift * (higher - 0.5)) < fit.shift / 8).sum()
    if valley > 0.4 * (np.abs(residuals[minority]) < fit.shift / 8).sum():
        return None
    least_error = np.sqrt(1 / minority.sum() + 1 / (~minority).sum())
    error = max(least_error, _clustered_error(residuals, minority, groupings))
    priors = np.array([one.prior(str(column.name)) for one in CONVERSIONS])
    # Those who slip may differ a little from the rest, as one site's patients do.
    spread = np.hypot(1.2 * fit.scale * error, 0.1 * fit.scale)
    matches = priors * norm.pdf(fit.shift, np.log([one.factor for one in CONVERSIONS]), spread)
    if matches.max() < 1e-12:
        return None
    # The ratio of two true groups is about log-uniform in its log.
    log_ratio = np.log(matches.max() * 3.2 * fit.shift)
    spreads = [max(np.abs(residuals[side]).clip(max=3 * fit.scale).mean(), 1e-3) for side in (minority, ~minority)]
    unequal = np.log(spreads[0] / spreads[1])
    as_units, as_groups = t.logpdf(unequal, _DOF, scale=np.hypot(0.8 * error, [0.15, 0.7]))
    log_ratio += as_units - as_groups
    ranks = rankdata(design[:, 1:], axis=0) / len(x)
    apart = np.abs(ranks[minority].mean(0) - ranks[~minority].mean(0)).max(initial=0) * np.sqrt(12)
    are_groups = apart > 0.3 + 2.5 * error or error > 2 * least_error
    log_ratio += np.log(0.1 if are_groups else 3.0 if design.shape[1] > 1 else 1.0)
    proba = float(posterior_proba(_PRIOR, log_ratio))
    return (CONVERSIONS[matches.argmax()], proba) if proba > FLAGGED_ABOVE else None


def _slip_of_a_group(
    column: Field, fit: TwoLevels, design: Array, x: Array, group: Array
) -> tuple[Conversion, float] | None:
    """As `_slip`, where a few whole groups lie apart. Each is one value: a slip, or a far one of the groups' tail."""
    logs, sizes = np.log(x), np.bincount(group := np.unique(group, return_inverse=True)[1])
    slipped = np.bincount(group, (fit.higher(design, logs) > 0.5) == (fit.share < 0.5)) / sizes
    levels, apart = np.bincount(group, logs) / sizes, slipped > 0.9
    if (~apart).sum() < _LEAST_GROUPS or not apart.any() or slipped[~apart].max() > 0.5:
        return None
    distance, spread = np.abs(levels[apart] - levels[~apart].mean()), max(levels[~apart].std(), fit.scale)
    log_fits = np.array([t.logpdf(distance, _DOF, np.log(one.factor), spread).sum() for one in CONVERSIONS])
    log_fits += np.log([one.prior(str(column.name)) / 2 for one in CONVERSIONS])
    # Groups that are truly apart would be so together, so the tail has to reach only the nearest.
    log_ratio = log_fits.max() - t.logpdf(distance - distance.min(), _DOF, scale=spread).sum()
    log_ratio += t.logpdf(0, _DOF) - t.logpdf(distance.min() / spread, _DOF)
    proba = MOST_IF_SURPRISING * float(
        posterior_proba(_GROUP_RATE, log_ratio) / (1 + odds_of_a_second_kind(apart.mean()))
    )
    return (CONVERSIONS[log_fits.argmax()], proba) if proba > FLAGGED_ABOVE else None
