"""The rule that one column is a sum, a difference or a product of others, to within rounding."""

from typing import NamedTuple

import numpy as np

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.ledger import MEASURES, Field, Ledger, Rule, put_numbers
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.predictors.warping import normalising_warp
from inlier.auditing.rules.arithmetic_search import PROBES, Equation, propose
from inlier.auditing.rules.exception_rate import beyond_chance, log_ratio_of_a_rule
from inlier.auditing.rules.stand_ins import explained
from inlier.models.aliases import Array
from inlier.models.student_t import log_student

SOURCE = "arithmetic"
_ROWS, _LEAST_ROWS, _MOST_EXTRA_TERMS = 4_000, 12, 6
_NEAR_MISS = 3
"""Within this many times the rounding, a miss may come from parts that were rounded twice."""


class Identity(NamedTuple):
    formula: Equation
    steps: Array
    """Each column's rounding, as far as it shows in this formula."""
    proba: float

    def misses(self, x: Array) -> Array:
        """False where a cell is missing."""
        off = np.abs(x[:, self.formula.target] - self.formula.value(x))
        return off > _NEAR_MISS * self.formula.rounding(x, self.steps)


def check_arithmetic(ledger: Ledger) -> None:
    columns, rows = ledger.of_kind(*MEASURES, "date"), ledger.sample(_ROWS)
    if len(columns) < 3 or len(rows) < _LEAST_ROWS:
        return
    x, steps = np.column_stack([column.x[rows] for column in columns]), np.array([column.step for column in columns])
    shuffled = np.random.default_rng(0).permutation(x)
    probes = np.nan_to_num(shuffled[np.argsort(np.isnan(shuffled).sum(1), kind="stable")[:PROBES]])
    categories = np.array([column.codes[rows] for column in ledger.of_kind("category")], int).reshape(-1, len(rows)).T
    identities: list[Identity] = []
    for formula in propose(probes, steps):
        if _is_new(formula, identities) and (found := _tested(_completed(formula, x, steps), x, steps, categories)):
            identities += [found] if _is_new(found.formula, identities) else []
    if identities:
        _enter(ledger, columns, identities)


def _is_new(formula: Equation, identities: list[Identity]) -> bool:
    """Whether it does not follow from the known ones. Products are sums of logs."""
    alike = [one.formula for one in identities if (one.formula.factor is None) == (formula.factor is None)]
    if any(set(one.columns) < set(formula.columns) for one in alike):
        return False  # The further terms cancel, or hide in the rounding.
    rows = np.zeros((len(alike) + 1, 1 + max(max(one.columns) for one in [formula, *alike])))
    for row, one in zip(rows, [formula, *alike], strict=True):
        row[one.columns] = -1, *one.signs
    return bool(np.linalg.matrix_rank(rows) == len(rows))


def _completed(formula: Equation, x: Array, steps: Array) -> Equation:
    """With the terms that are nearly always 0 or blank, such as a late fee, which the probes cannot show."""
    for _ in range(_MOST_EXTRA_TERMS if formula.factor is None else 0):
        off, allowed = x[:, formula.target] - formula.value(x), formula.rounding(x, steps)
        off, allowed, cells = off[~np.isnan(off), None], allowed[~np.isnan(off), None], np.nan_to_num(x[~np.isnan(off)])
        misses = np.array([(np.abs(off - sign * cells) > allowed).sum(0) for sign in (1, -1)])
        misses[:, formula.columns] = len(x)
        side, column = np.unravel_index(misses.argmin(), misses.shape)
        if misses[side, column] >= (np.abs(off) > allowed).sum():
            break
        formula = formula._replace(terms=(*formula.terms, int(column)), signs=(*formula.signs, 1 - 2 * int(side)))
    return formula


def _tested(formula: Equation, x: Array, steps: Array, categories: Array) -> Identity | None:
    whole = ~np.isnan(x[:, formula.columns]).any(1)
    x, categories = x[whole], categories[whole]
    if len(x) < _LEAST_ROWS:
        return None
    value, target = formula.value(x), x[:, formula.target]
    off = np.abs(target - value)
    # Whole numbers are exact counts, unless many rows show that they were rounded.
    counted = np.where(steps >= 1, 0, steps)
    if (off <= formula.rounding(x, counted)).mean() >= 0.9:
        steps = counted
    allowed = formula.rounding(x, steps)
    broken = off > allowed
    count = int(broken.sum())
    shuffled = np.random.default_rng(0).permutation(len(x))
    chance = float((np.abs(target[shuffled] - value) > allowed).mean())
    if not beyond_chance(len(x), count, chance, x.shape[1] ** 3):
        return None
    proba = float(posterior_proba(SETTINGS.rule_prior, log_ratio_of_a_rule(len(x), count, chance)))
    identity = Identity(formula, steps, proba)
    misses = identity.misses(x)
    # Noise makes mostly near misses, and a slip seldom does. Misses that one category explains follow another rule.
    noisy = (broken & ~misses).sum() > max(misses.sum(), 0.02 * len(x))
    excused = misses.any() and explained(misses, categories)
    return None if proba <= SETTINGS.flagged_above or noisy or excused else identity


def _text(formula: Equation, columns: list[Field]) -> str:
    """The right-hand side."""
    names = [str(columns[term]) for term in formula.terms]
    if formula.factor is not None:
        return " × ".join(names) + {1.0: "", 100.0: " × 100", 0.01: " / 100"}[formula.factor]
    signed = sorted(zip(formula.signs, names, strict=True), key=lambda term: -term[0])
    text = " ".join(f"{'+' if sign > 0 else '−'} {name}" for sign, name in signed)
    return f"{formula.whole:g} {text}" if formula.whole else text.removeprefix("+ ")


def _enter(ledger: Ledger, columns: list[Field], identities: list[Identity]) -> None:
    used = sorted({place for one in identities for place in one.formula.columns})
    x = np.zeros((len(ledger.learned), len(columns)), order="F")
    for place in used:
        x[:, place] = columns[place].x
    # A cell that is in two identities breaks both, and one that obeys another is sound.
    standing = np.zeros(x.shape, np.int8)
    for identity in identities:
        formula, misses = identity.formula, identity.misses(x)
        whole = ~np.isnan(x[:, formula.columns]).any(1)
        standing[:, formula.columns] += (np.where(misses, 1, -1) * whole).astype(np.int8)[:, None]
        text = f"{columns[formula.target]} = {_text(formula, columns)}"
        ledger.rules.append(Rule(SOURCE, text, int(whole.sum()), int((whole & ~misses).sum())))
        if not ledger.derived.intersection(columns[term] for term in formula.terms):
            ledger.derived.add(columns[formula.target])
        for place in formula.columns:
            ledger.judge(columns[place])
    for identity in identities:
        if len(rows := np.flatnonzero(identity.misses(x))):
            _blame(ledger, columns, identity, x, rows, standing[rows])


def _implied(formula: Equation, x: Array) -> Array:
    """For each of the formula's columns, the value that would mend each row."""
    target, value, cells = x[:, [formula.target]], formula.value(x)[:, None], x[:, formula.terms]
    if formula.factor is None:
        return np.hstack([value, cells + (target - value) * np.array(formula.signs)])
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.hstack([value, target / (formula.factor * cells[:, ::-1])])


def _log_plausibility(column: Field, given: Array, implied: Array) -> Array:
    """That this is the cell that slipped: the implied value suits the column, and the given one does not."""
    values = column.x[~np.isnan(column.x)]
    values = values[:: len(values) // _ROWS + 1]
    warp, possible = normalising_warp(values), np.isfinite(implied)
    implied = np.where(possible, implied, given)
    possible &= (implied >= 0) | (np.quantile(values, 0.005) < 0)
    possible &= (column.step < 1) | (np.abs(implied - implied.round()) < 0.02)

    def log_margin(numbers: Array) -> Array:
        ties = np.append((values == np.median(values)).mean(), 0)[(numbers != np.median(values)).astype(int)]
        return np.logaddexp(log_student(warp.forward(numbers) ** 2, 6.0), np.log(1e3 * ties**4 + 1e-300))

    with np.errstate(divide="ignore", invalid="ignore"):
        power = np.log10(np.abs(given / implied))
    point_slipped = np.abs(power - power.round().clip(-6, 6)) < 1e-3
    return log_margin(implied) - log_margin(given) + 6 * point_slipped - 30 * ~possible


def _blame(ledger: Ledger, columns: list[Field], identity: Identity, x: Array, rows: Array, standing: Array) -> None:
    """One cell for each broken row: the result, unless the numbers point to a term."""
    formula = identity.formula
    implied = _implied(formula, x[rows])
    scores = 8.0 * standing[:, formula.columns]
    for at, place in enumerate(formula.columns):
        scores[:, at] += _log_plausibility(columns[place], x[rows, place], implied[:, at])
    scores[:, 0] += SETTINGS.log_odds_of_the_result
    sums, result, right = implied[:, 0], columns[formula.target], _text(formula, columns)
    for at, place in enumerate(formula.columns):
        column, chosen = columns[place], np.flatnonzero(scores.argmax(1) == at)

        def explain(which: int, at: int = at, column: Field = column, chosen: Array = chosen) -> tuple[object, str]:
            row, mended = chosen[which], implied[chosen[which], at]
            but = f", but {result} is {result.number(x[rows[row], formula.target])}" if at > 0 else ""
            return column.spell(mended) if np.isfinite(mended) else None, f"{right} is {result.number(sums[row])}{but}"

        ledger.blame(column, rows[chosen], min(identity.proba, SETTINGS.groups_that_follow), SOURCE, explain)
        x[rows[chosen], place] = np.nan
        put_numbers(column, rows[chosen], np.nan)
