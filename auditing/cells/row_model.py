"""Judge what no rule has: each cell against the rest of its row, and each row as a whole."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.cells.cells_and_rows import Context, TablePosterior, table_posterior
from inlier.auditing.cells.row_reasons import RowReasons
from inlier.auditing.cells.shared_patterns import (
    among_odd_neighbours,
    filling_a_category,
    set_by_a_category,
    share_in_a_long_tail,
)
from inlier.auditing.core.ledger import MEASURES, Field, Ledger, put_codes
from inlier.auditing.core.scales import from_scale, to_scale
from inlier.auditing.core.settings import SETTINGS
from inlier.auditing.labels.distant_classes import in_distant_classes
from inlier.auditing.predictors.series import Series
from inlier.auditing.rules.spelling import misspelling_proba
from inlier.models.aliases import Array

MOST_CATEGORIES = 1_000
_LEAST_NOTED = 10


class RowModel(NamedTuple):
    numeric: list[Field]
    posterior: TablePosterior
    reasons: RowReasons
    numbers: Array
    codes: Array
    """Both are repaired, so that a bad cell does not make its label look wrong too."""


def check_spelling(ledger: Ledger) -> None:
    """Flag rare spellings, unless other rows of the same group share them, such as one hospital's town."""
    for column in ledger.of_kind("category", "code"):
        counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.levels))
        proba, meant = misspelling_proba(column.levels, counts)
        rows = np.flatnonzero((np.append(proba, 0)[column.codes] > 0.01) & ~_agrees_with_group(ledger, column))
        if len(rows):
            proba, meant = proba[column.codes[rows]], meant[column.codes[rows]]
            reasons = [(column.levels[code], f"{counts[code]:,} rows spell it {column.level(code)}") for code in meant]
            new = ledger.blame(column, rows, proba, "spelling", reasons.__getitem__)
            put_codes(column, rows[new], meant[new])


def _agrees_with_group(ledger: Ledger, column: Field) -> Array:
    """The cells that other rows of their group agree with."""
    if (group := ledger.determined.get(column)) is None:
        return np.zeros(len(column.codes), bool)
    pairs = pd.factorize(group.codes.astype(np.int64) * (len(column.levels) + 1) + column.codes)[0]
    return (np.bincount(pairs)[pairs] > 1) & (group.codes >= 0) & (column.codes >= 0)


def _is_category(column: Field) -> bool:
    present = column.codes[column.codes >= 0]
    used = int(np.count_nonzero(np.bincount(present)))
    return 1 <= used <= MOST_CATEGORIES and (column.kind == "category" or used <= len(present) / 2)


def judge_rows(ledger: Ledger, labels: Array | None, rng: np.random.Generator, step: Callable[[str], None]) -> RowModel:
    rows, learned = len(ledger.learned), ledger.learned
    free = [column for column in ledger.fields if column not in ledger.derived | ledger.moved]
    numeric = [column for column in free if column.kind in MEASURES and (~np.isnan(column.x[learned])).any()]
    categorical = [column for column in free if column.kind in ("category", "code") and _is_category(column)]
    numbers = np.array([to_scale(column, column.x) for column in numeric]).reshape(-1, rows).T
    compact = [pd.factorize(np.where(column.codes < 0, np.nan, column.codes)) for column in categorical]
    codes = np.array([own for own, _ in compact], int).reshape(-1, rows).T
    agreeing = [_agrees_with_group(ledger, column) for column in categorical]
    context = Context(
        learned,
        Series.of(ledger),
        np.array([column not in ledger.determined and column is not ledger.time for column in numeric], bool),
        np.array([mask.mean() < 0.5 for mask in agreeing], bool),
        np.array([column.x for column in numeric]).reshape(-1, rows).T,
        np.array([column.kind != "levels" for column in numeric], bool),
    )
    posterior = table_posterior(numbers, codes, context, rng, step)
    if labels is not None and numeric:
        belongs, sound = in_distant_classes(numbers, labels, posterior.row_proba, posterior.number_proba)
        posterior = posterior._replace(
            row_proba=posterior.row_proba * ~belongs,
            number_proba=posterior.number_proba * ~(sound & ~posterior.is_stand_in),
            far=posterior.far & ~belongs,
        )
    reasons, sound_row = RowReasons(ledger, numeric, categorical, posterior), 1 - posterior.row_proba
    for place, column in enumerate(numeric):
        proba = _shared_by_groups(ledger, column, posterior.number_proba[:, place]) * sound_row
        if column is ledger.time:  # The time of a measurement is set by design, so it is not predicted.
            low, high = np.nanquantile(column.x, [0.01, 0.99])
            high += (high - low) * (not learned.all())  # A batch follows its reference.
            proba *= (column.x < low) | (column.x > high)
        if proba.max() > SETTINGS.doubtful_above and posterior.predicted:
            unexplained = proba * ~posterior.is_stand_in[:, place]
            sample = ledger.sample(SETTINGS.number_rows)
            pattern = among_odd_neighbours(posterior.predicted, codes, place, unexplained, sample)
            pattern = np.maximum(pattern, filling_a_category(unexplained, categorical))
            alone = (1 - pattern) * ~set_by_a_category(column, proba, categorical) * share_in_a_long_tail(column, proba)
            proba = np.where(posterior.is_stand_in[:, place], proba, proba * alone)
            if (excused := ((unexplained > SETTINGS.flagged_above) & (pattern > 0.5)).sum()) >= _LEAST_NOTED:
                ledger.notes.append(
                    f"{excused:,} odd values of {column} lie in rows that are like each other. They are taken for a "
                    "pattern, and are not flagged."
                )
        _enter_numbers(ledger, column, place, proba, posterior, reasons)
    for place, column in enumerate(categorical):
        expected = np.append(compact[place][1], -1).astype(int)[posterior.expected_codes[:, place]]
        proba = posterior.category_proba[:, place] * ~agreeing[place] * sound_row
        proba *= np.bincount(codes[:, place] + 1, learned)[codes[:, place] + 1] > 0  # No forest knows a new category.
        for leading in (at for at in posterior.leading.get(place, ())[:1] if at < len(categorical)):
            # A forest knows nothing of a rare category, and reads it as whichever has the next code.
            proba *= np.bincount(codes[:, leading] + 1)[codes[:, leading] + 1] >= SETTINGS.least_examples
        ledger.blame(column, np.arange(rows), proba, "row", reasons.of_category(place, expected))
    suspect = np.isnan(numbers) | (posterior.number_proba > SETTINGS.repaired_above)
    numbers = np.where(suspect, posterior.expected_numbers, numbers)
    codes = np.where(posterior.category_proba > SETTINGS.flagged_above, posterior.expected_codes, codes)
    return RowModel(numeric, posterior, reasons, numbers, codes)


def _shared_by_groups(ledger: Ledger, column: Field, proba: Array) -> Array:
    """A value that a group's rows share is one entry, and is wrong only if it is wrong in each of them."""
    if (group := ledger.determined.get(column)) is None:
        return proba
    least = pd.Series(np.where(np.isnan(column.x), np.nan, proba)).groupby(group.codes).transform("min")
    return np.where(_agrees_with_group(ledger, column), np.minimum(proba, least.fillna(0)), proba)


def _enter_numbers(
    ledger: Ledger, column: Field, place: int, proba: Array, posterior: TablePosterior, reasons: RowReasons
) -> None:
    expected = from_scale(column, posterior.expected_numbers[:, place])
    sources = np.where(posterior.is_stand_in[:, place], 0, np.where(reasons.by_series(place), 1, 2))
    for at, source in enumerate(("stand-in", "series", "row")):
        rows = np.flatnonzero(sources == at)

        def explain(which: int, rows: Array = rows) -> tuple[object, str]:
            return column.spell(expected[rows[which]]), reasons.of_number(place, rows[which])

        ledger.blame(column, rows, proba[rows], source, explain)
    # A cell that could not be read has a flag already, and now gets its expected value.
    flagged = ledger.judge(column).flagged
    for row, (value, source, reason) in flagged.items():
        if value is None and source == "unreadable":
            flagged[row] = column.spell(expected[row]), source, reason
