"""The rules that a key names one row, and that no row is entered twice.

True rows can be equal, so a copy is sure only on evidence: it repeats a key or an ID, or lies in a repeated block.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import nbinom, poisson

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.ledger import MOST_IF_EVIDENT, MOST_IF_SURPRISING, ListedRule
from inlier.auditing.core.patterns import EXCEPTION_RATE, LOG_ODDS_AGAINST_A_RULE
from inlier.auditing.core.table import MEASURES, Field, Table
from inlier.auditing.core.words import named
from inlier.models.aliases import Array

_COPIES_PRIOR = 0.3
"""That a table has rows that were entered twice."""
_MOST_SCATTERED = 0.05
"""More repeats, with no sign of copying, are how the table is made, as with one row a person."""
_MOST_HELD_OUT, _MOST_BLOCKS, _LEAST_IDS = 8, 20, 20
_MOST_PASTES = 4
"""Rows that come round more often are a design."""
_ALIKE = 4
"""Rows that agree in all other cells agree in the last this many times as often as any two rows do."""


class Repeats(NamedTuple):
    """The arrays have an entry for each row of the user's table."""

    proba: Array
    first: Array
    """The earlier row that it repeats, or itself; −1 for a row of the reference."""
    same_key: Array
    same_cells: Array
    rules: list[ListedRule]
    notes: list[str]


def _hashes(column: Field, place: int) -> Array:
    return np.random.default_rng(place).integers(2**64, size=len(column.levels) + 1, dtype=np.uint64)[column.codes]


def _row_hashes(columns: list[Field], rows: int) -> Array:
    return sum((_hashes(column, place) for place, column in enumerate(columns)), np.zeros(rows, np.uint64))


def first_equal(values: Array) -> Array:
    """For each value, the place at which it first occurs."""
    codes = pd.factorize(values)[0]
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))[codes]


def distinct_rows(columns: list[Field], rows: int) -> Array:
    """A mask of the rows that repeat no earlier one in these columns."""
    return first_equal(_row_hashes(columns, rows)) == np.arange(rows)


def find_repeats(table: Table, key: list[Field]) -> Repeats:
    """Only the later row is blamed. With a key, rows that differ in nothing else count as repeats too."""
    rows, own, rules, notes = np.arange(len(table)), slice(table.start, None), [], list[str]()
    columns = [column for column in table.fields.values() if column not in key]
    hashes = _row_hashes(columns, len(table))
    first, proba, same_key = first_equal(hashes), np.zeros(len(table)), np.zeros(len(table), bool)
    if columns and (repeated := first != rows)[own].any():
        copied = repeated & (_repeat_an_id(columns, first) | _in_blocks(first))
        proba = np.where(copied, MOST_IF_EVIDENT, MOST_IF_SURPRISING * _copy_proba(columns, hashes, repeated, copied))
        still = repeated & ~copied & (np.roll(first, 1) == first)
        if still[own].any() and _move_slowly(columns):
            proba[still] = 0
            notes.append(
                f"{still[own].sum():,} rows repeat the one before, as a series does on a holiday. None is flagged."
            )
    if key:
        keyed = np.all([column.codes >= 0 for column in key], axis=0)
        by_key = np.where(keyed, first_equal(_row_hashes(key, len(rows))), rows)
        same_key, named_rows = by_key != rows, int(keyed[own].sum())
        proba, first = np.where(same_key, MOST_IF_EVIDENT, proba), np.where(same_key, by_key, first)
        rules.append(
            ListedRule("key", f"{named(key)} names one row", named_rows, named_rows - int(same_key[own].sum()))
        )
        if blank := int((~keyed[own]).sum()):
            notes.append(f"The key is blank in {blank:,} {'row' if blank == 1 else 'rows'}.")
    same_cells = (hashes == hashes[first]) & (first != rows)
    return Repeats(proba[own], (first[own] - table.start).clip(-1), same_key[own], same_cells[own], rules, notes)


def _ties(column: Field) -> float:
    """The chance that two rows have the same cell."""
    return float(((np.bincount(column.codes + 1) / len(column.codes)) ** 2).sum())


def _repeat_an_id(columns: list[Field], first: Array) -> Array:
    """An ID tells the distinct rows apart. Copies hide that from its kind, and a measure could do it by chance."""
    distinct, copies = np.unique(first, return_counts=True)
    found = np.zeros(len(first), bool)
    if len(distinct) < _LEAST_IDS or (2 * len(distinct) < len(first) and np.ptp(copies)):  # Each stands for many.
        return found
    ties = np.array([_ties(column) for column in columns])
    for column, own in zip(columns, ties, strict=True):
        codes = column.codes[distinct]
        # Two people can share a birthday or a name, so the rest of the row must be able to tell them apart.
        if len(np.unique(codes[codes >= 0])) >= 0.98 * len(distinct) and ties.prod() < 0.05 * own:
            x = column.x[distinct] if column.kind in MEASURES else np.zeros(1)
            if not (x % 1 > 0).any() and np.ptp(np.nanquantile(x, [0.1, 0.9])) < 2 * len(distinct):
                found |= column.codes >= 0
    return found


def _in_blocks(first: Array) -> Array:
    """A mask of the runs of rows that repeat earlier ones in their order, for longer than chance would."""
    rows, found = np.arange(len(first)), np.zeros(len(first), bool)
    shares = np.bincount(first) / len(first)
    # A row that equals the one before it says nothing of the order.
    is_new = np.append(True, np.diff(first) != 0)
    alike = max(shares @ shares, 1 - is_new.mean())  # Neighbours are more alike, as the pupils of one class are.
    lags = rows - first_equal(np.convolve(first, 30_011 ** np.arange(4))[: len(first)])  # Of four rows in a row.
    tried = pd.Series(lags[is_new & (lags > 0)]).value_counts().index[:_MOST_BLOCKS]
    agreeing = {lag: (first[lag:] == first[:-lag]).sum() / len(first) for lag in tried}
    for lag in tried:
        same = first[lag:] == first[:-lag]
        runs = np.cumsum(~same)
        lengths, steps = (np.bincount(runs, same & weight) for weight in (True, is_new[lag:]))
        # In a design, rows agree at other distances too, and at this one outside the run.
        elsewhere = max([alike, *(share for other, share in agreeing.items() if other != lag)])
        chance = np.maximum(elsewhere, (same.sum() - lengths) / (len(same) - lengths + 1))
        surprise = (steps - 1) * -np.log(chance)
        is_block = (surprise > 2 * np.log(len(first)) + LOG_ODDS_AGAINST_A_RULE) & (lengths < _MOST_PASTES * lag)
        found[lag:] |= same & is_block[runs]
    return found


def _move_slowly(columns: list[Field]) -> bool:
    """Whether most columns of numbers, and more than the one that a table may be sorted by, are smooth series."""
    series = [column.x[~np.isnan(column.x)] for column in columns if column.kind in MEASURES]
    smooth = sum(len(x) > 1 and np.abs(np.diff(x)).mean() < 0.2 * x.std() for x in series)
    return bool(smooth > max(len(columns) / 2, 1))


def _copy_proba(columns: list[Field], hashes: Array, repeated: Array, copied: Array) -> Array:
    """Of the repeats that are not known to be `copied`. Rows that are equal in all but one cell tell their chance."""
    # Rows that are mostly blank, or have just the commonest value of each column, are alike for that reason.
    filled = sum((column.codes >= 0).astype(np.int16) for column in columns)
    is_plain = np.all([column.codes == column.sizes.argmax() for column in columns], axis=0)
    repeated = repeated & (2 * filled > len(columns)) & ~is_plain
    rows, distinct, repeats = int((~copied).sum()), len(pd.unique(hashes)), int((repeated & ~copied).sum())
    shares = [np.bincount(column.codes + 1) / len(hashes) for column in columns]
    ties = np.array([_ties(column) for column in columns])
    varied = [int(place) for place in np.argsort(ties) if ties[place] < 0.9][:_MOST_HELD_OUT]
    if not repeats or len(varied) < 3:
        return np.zeros(len(hashes))
    near = np.array([distinct - len(pd.unique(hashes - _hashes(columns[place], place))) for place in varied])
    odds = ties[varied] / (1 - ties[varied])
    by_chance = _ALIKE * ((near * odds).max() + np.median(odds) / 2)  # Half a near repeat, where none was seen.
    # A file that was pasted twice, and then sorted or shuffled, has no third copy of a row.
    are_pairs = np.unique(hashes[repeated & ~copied]).size > 0.95 * repeats
    if repeats < 3 * by_chance or (repeats > _MOST_SCATTERED * rows and not are_pairs):
        return np.zeros(len(hashes))
    as_copies = nbinom.logpmf(repeats, 0.5, 0.5 / (0.5 + by_chance + EXCEPTION_RATE * rows))
    has_copies = posterior_proba(_COPIES_PRIOR, as_copies - poisson.logpmf(repeats, by_chance))
    # A row of common values, such as all zeros, is met again sooner than others.
    log_row = sum(np.log(share[column.codes + 1]) for share, column in zip(shares, columns, strict=True))
    rate = (repeats - by_chance) / rows
    return repeated * has_copies * rate / (rate + np.maximum(by_chance / rows, rows * np.exp(log_row)))
