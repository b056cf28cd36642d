"""Test the proposed sums and products on many rows. Each must beat chance, and every simpler account of them."""

from dataclasses import replace

import numpy as np

from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE
from inlier.auditing.core.patterns import beyond_chance, explained, proba_of_a_rule
from inlier.auditing.core.rule import Rule
from inlier.auditing.core.table import MEASURES, Field, Table
from inlier.auditing.rules.arithmetic import Addend, Equation
from inlier.auditing.rules.arithmetic_search import PROBES, ProposedEquation, propose
from inlier.models.aliases import Array

_ROWS, _LEAST_ROWS, _TELLING, _MOST_EXTRA_TERMS = 4_000, 12, 5.0, 6
_NEAR_MISS = 3
"""Within this many times the rounding, a miss may come from parts that were rounded twice."""


def learn_equations(table: Table) -> list[Rule]:
    sample = table.take(table.sample(_ROWS))
    columns = sample.of_kind(*MEASURES, "date")
    if len(columns) < 3 or len(sample) < _LEAST_ROWS:
        return []
    x, steps = np.column_stack([column.x for column in columns]), np.array([column.step for column in columns])
    shuffled = np.random.default_rng(0).permutation(x)
    probes = np.nan_to_num(shuffled[np.argsort(np.isnan(shuffled).sum(1), kind="stable")[:PROBES]])
    found: dict[ProposedEquation, Rule] = {}
    for proposal in propose(probes, steps):
        if _is_new(proposal, [*found]) and _is_new(proposal := _completed(proposal, x, steps), [*found]):
            equation = _with_its_rounding(proposal, columns, sample, x, steps)
            if equation and (holds := _proba(equation, sample, len(columns) ** 3)) > FLAGGED_ABOVE:
                found[proposal] = replace(equation, holds=holds)
    return list(found.values())


def _is_new(proposal: ProposedEquation, known: list[ProposedEquation]) -> bool:
    """Whether it does not follow from the known ones. Products are sums of logs."""
    alike = [one for one in known if (one.factor is None) == (proposal.factor is None)]
    if any(set(one.columns) < set(proposal.columns) for one in alike):
        return False  # The further terms cancel, or hide in the rounding.
    rows = np.zeros((len(alike) + 1, 1 + max(max(one.columns) for one in [proposal, *alike])))
    for row, one in zip(rows, [proposal, *alike], strict=True):
        row[one.columns] = -1, *one.signs
    return bool(np.linalg.matrix_rank(rows) == len(rows))


def _completed(proposal: ProposedEquation, x: Array, steps: Array) -> ProposedEquation:
    """With the terms that are nearly always 0 or blank, such as a late fee, which the probes cannot show."""
    for _ in range(_MOST_EXTRA_TERMS if proposal.factor is None else 0):
        off, allowed = x[:, proposal.target] - proposal.value(x), proposal.rounding(x, steps)
        off, allowed, cells = off[~np.isnan(off), None], allowed[~np.isnan(off), None], np.nan_to_num(x[~np.isnan(off)])
        misses = np.array([(np.abs(off - sign * cells) > allowed).sum(0) for sign in (1, -1)])
        misses[:, proposal.columns] = len(x)
        side, column = np.unravel_index(misses.argmin(), misses.shape)
        mended = (np.abs(off) > allowed) & (np.abs(off - (1 - 2 * side) * cells[:, [column]]) <= allowed)
        if misses[side, column] >= (np.abs(off) > allowed).sum() or not _is_telling(off[mended], allowed[mended]):
            break
        proposal = proposal._replace(terms=(*proposal.terms, int(column)), signs=(*proposal.signs, 1 - 2 * int(side)))
    return proposal


def _is_telling(changes: Array, allowed: Array) -> bool:
    """Whether a term could hardly make just these changes by chance. One amount may do, where it takes many counts."""
    return bool(np.log1p(np.abs(changes) / np.maximum(2 * allowed, 1e-300)).sum() > _TELLING)


def _spellings(proposal: ProposedEquation, columns: list[Field]) -> list[Equation]:
    """A product is also two ratios. The one whose result has the finest step says the most, and comes first."""
    result, names = columns[proposal.target].name, [columns[term].name for term in proposal.terms]
    if proposal.factor is None:
        terms = [Addend(sign, (name,)) for sign, name in zip(proposal.signs, names, strict=True)]
        whole = [Addend(proposal.whole)] if proposal.whole else []
        return [Equation(result, (*whole, *sorted(terms, key=lambda term: -term.factor)))]
    forms = [Equation(result, (Addend(proposal.factor, tuple(names)),))]
    forms += [Equation(one, (Addend(1 / proposal.factor, (result,), (other,)),)) for one, other in (names, names[::-1])]
    return [forms[at] for at in np.argsort([columns[place].step for place in proposal.columns], kind="stable")]


def _with_its_rounding(
    proposal: ProposedEquation, columns: list[Field], sample: Table, x: Array, steps: Array
) -> Equation | None:
    """With the least allowance that covers what rounding explains. None if the misses look like noise."""
    off = np.abs(x[:, proposal.target] - proposal.value(x))
    # Whole numbers are exact counts, unless many rows show that they were rounded.
    if (off > (rounding := proposal.rounding(x, np.where(steps >= 1, 0, steps)))).sum() > 0.1 * (off >= 0).sum():
        rounding = proposal.rounding(x, steps)
    near, forms = off <= _NEAR_MISS * rounding, _spellings(proposal, columns)
    if near.sum() < _LEAST_ROWS:
        return None
    for form in forms:
        if not (form.off(sample) > form.allowed(sample))[near].any():
            return form
    # Noise makes mostly near misses, and a slip seldom does.
    if (near & (off > rounding)).sum() > max((off > _NEAR_MISS * rounding).sum(), 0.02 * near.sum()):
        return None
    form = next(one for one in forms if one.result == columns[proposal.target].name)
    off, size = off[near], np.abs(x[near, proposal.target])
    share = (off / np.maximum(size, 1e-300)).max()
    is_relative = bool(proposal.factor and share * np.median(size) < off.max())
    return replace(form, within=_rounded_up(share if is_relative else off.max()), is_relative=is_relative)


def _rounded_up(size: float) -> float:
    unit = 10 ** np.floor(np.log10(size))
    return float(f"{np.ceil(size / unit - 1e-6) * unit:.1g}")


def _proba(equation: Equation, sample: Table, tried: int) -> float:
    """That it is a rule, and not a tendency."""
    sample = sample.take(np.flatnonzero(~np.isnan(equation.off(sample))))
    if len(sample) < _LEAST_ROWS:
        return 0.0
    result, value = sample[equation.result].x, equation.solved(sample, equation.result)
    allowed = equation.allowed(sample)
    broken = np.abs(result - value) > allowed
    chance = float((np.abs(np.random.default_rng(0).permutation(result) - value) > allowed).mean())
    if not beyond_chance(len(sample), int(broken.sum()), chance, tried):
        return 0.0
    # Misses that one category explains follow another rule.
    if broken.any() and explained(broken, [column.codes for column in sample.of_kind("category")]):
        return 0.0
    # A simpler account has a constant in place of a column. The rule must hold in the rows that tell the two apart.
    probas = []
    for name in equation.columns:
        usual = sample.repaired(name, np.arange(len(sample)), np.full(len(sample), np.median(sample[name].x)))
        change = result - value - usual[equation.result].x + equation.solved(usual, equation.result)
        telling = ~(np.abs(change) <= allowed)
        enough = _is_telling(np.nan_to_num(change, nan=np.inf)[telling & ~broken], allowed[telling & ~broken])
        probas.append(proba_of_a_rule(telling.sum(), broken[telling].sum()) * enough)
    return proba_of_a_rule(len(sample), int(broken.sum()), chance) if min(probas) > FLAGGED_ABOVE else 0.0
