"""The rules that a key names one row, and that no row is entered twice."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import nbinom, poisson

from inlier.auditing.core.bayes_rule import posterior_proba
from inlier.auditing.core.ledger import ListedRule
from inlier.auditing.core.patterns import EXCEPTION_RATE
from inlier.auditing.core.table import Field, Table
from inlier.auditing.core.words import named
from inlier.models.aliases import Array

_COPIES_PRIOR = 0.3
"""That a table has rows that were entered twice."""
_MOST_REPEATED_SHARE = 0.05, 0.5
"""In a table without names or IDs, and with. More repeated rows are how it is made, as with one row a person."""
_MOST_HELD_OUT = 8
_SURE = 0.999
_ALIKE = 4
"""Rows that agree in all other cells agree in the last this many times as often as any two rows do."""


class Repeats(NamedTuple):
    """The arrays have an entry for each row."""

    proba: Array
    first: Array
    """The earlier row that it repeats, or itself."""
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
    """Among the rows of the user's table, of which only the later are blamed.

    With a key, rows that differ in nothing else count as repeats too.
    """
    rows, own, rules, notes = np.arange(len(table) - table.start), slice(table.start, None), [], list[str]()
    content = [column.take(own) for column in table.fields.values() if column not in key]
    key = [column.take(own) for column in key]
    hashes = _row_hashes(content, len(rows))
    first = first_equal(hashes)
    proba, same_key = _copy_proba(notes, content, hashes, first != rows), np.zeros(len(rows), bool)
    if key:
        keyed = np.all([column.codes >= 0 for column in key], axis=0)
        by_key = np.where(keyed, first_equal(_row_hashes(key, len(rows))), rows)
        same_key = by_key != rows
        proba, first = np.where(same_key, _SURE, proba), np.where(same_key, by_key, first)
        rules.append(ListedRule("key", f"{named(key)} names one row", int(keyed.sum()), int((keyed & ~same_key).sum())))
        if blank := int((~keyed).sum()):
            notes.append(f"The key is blank in {blank:,} {'row' if blank == 1 else 'rows'}.")
    return Repeats(proba, first, same_key, (hashes == hashes[first]) & (first != rows), rules, notes)


def _copy_proba(notes: list[str], columns: list[Field], hashes: Array, repeated: Array) -> Array:
    """Two true rows can be equal by chance. Those that are equal in all but one cell tell how often."""
    # Rows that are mostly blank are alike for that reason.
    repeated = repeated & (2 * sum((column.codes >= 0).astype(np.int16) for column in columns) > len(columns))
    rows, repeats = len(hashes), int(repeated.sum())
    if not repeats or not columns:
        return np.zeros(rows)
    shares = [np.bincount(column.codes + 1) / rows for column in columns]
    ties = np.array([share @ share for share in shares])
    distinct, by_chance = len(pd.unique(hashes)), 0.0
    varied = [place for place in np.argsort(ties) if ties[place] < 0.9]
    if len(varied) < 3:
        return np.zeros(rows)
    odds = ties / np.maximum(1 - ties, 0.1)
    for place in varied[:_MOST_HELD_OUT]:
        near = distinct - len(pd.unique(hashes - _hashes(columns[place], int(place))))
        by_chance = max(by_chance, _ALIKE * near * odds[place])
    by_chance += _ALIKE * np.median(odds[varied[:_MOST_HELD_OUT]]) / 2  # Half a near repeat, where none was seen.
    if repeats < 3 * by_chance:
        return np.zeros(rows)
    is_named = any(column.kind in ("identifier", "text") for column in columns)
    if repeats > _MOST_REPEATED_SHARE[is_named] * rows:
        notes.append(f"{repeats:,} rows repeat an earlier row. So many may be meant, and none is flagged.")
        return np.zeros(rows)
    as_copies = nbinom.logpmf(repeats, 0.5, 0.5 / (0.5 + by_chance + EXCEPTION_RATE * rows))
    has_copies = posterior_proba(_COPIES_PRIOR, as_copies - poisson.logpmf(repeats, by_chance))
    # A row of common values, such as all zeros, is met again sooner than others.
    log_row = sum(np.log(share[column.codes + 1]) for share, column in zip(shares, columns, strict=True))
    chance = np.maximum(by_chance / rows, rows * np.exp(log_row))
    rate = (repeats - by_chance) / rows
    return repeated * has_copies * np.minimum(rate / (rate + chance), _SURE)
