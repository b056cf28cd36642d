"""Judge what no rule has: each cell against the rest of its row, and each row as a whole."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from inlier.auditing.cells.category_coin import category_posterior
from inlier.auditing.cells.junk_rows import far_group, junk_proba, log_distances, log_remoteness
from inlier.auditing.cells.number_coin import Explanations, explain_numbers
from inlier.auditing.cells.row_reasons import NumberReasons, category_reason, row_reason
from inlier.auditing.cells.wrong_numbers import NumberCases, number_cases
from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, posterior_proba
from inlier.auditing.core.ledger import Ledger
from inlier.auditing.core.rule import Breaches, Suspect
from inlier.auditing.core.scales import from_scale
from inlier.auditing.predictors.rows import RowPredictions
from inlier.auditing.predictors.screening import log_scrambled_density
from inlier.models.aliases import Array

_REPAIRED_ABOVE = 0.25
"""A number is replaced before labels are predicted. Replacing a good one loses little, so the bar is low."""
_LOG_RATIO_OF_A_SWAP = 10.0
"""Against a junk row, whose cells would hardly fit each other's places."""


class RowModel(NamedTuple):
    junk: Array
    """Each row's probability."""
    far: Array
    """A mask of the rows in a group apart from the rest."""
    reason: Callable[[int], str]
    numbers: Array
    codes: Array
    """Both are repaired, so that a bad cell does not make its label look wrong too."""


def judge_rows(ledger: Ledger, predicted: RowPredictions, labels: Array | None) -> RowModel:
    """Enters the cells in the ledger. A cell is blamed only as far as its row is not junk."""
    table, cells, rows = ledger.table, predicted.cells, np.arange(len(ledger.table))
    circles = [column.codes for column in table.of_kind("category", "code", "identifier", "date")]
    circles += [codes for codes in (table.group.codes if table.group else None, labels) if codes is not None]
    categories = category_posterior(predicted.codes, predicted.forests)
    # The categorical columns' log ratios are not independent, so their sum is halved.
    scrambled, remote = -categories.log_lift.sum(1) / 2, np.full(len(rows), -np.inf)
    numbers, far, reasons = predicted.numbers, np.zeros(len(rows), bool), None
    if cells:
        found = explain_numbers(cells, predicted.trained)
        cases = number_cases(cells, found, predicted.codes, circles, predicted.trained)
        proba, expected = posterior_proba(found.rate, cases.log_ratio), cells.unwarped(cells.mean)
        scrambled += _log_scrambled(predicted, found, cases)
        # A row is not remote for a cell or two that are surprising by themselves.
        worst = np.sort(found.surprise, axis=1)[:, -min(2, proba.shape[1]), None]
        hidden = np.isnan(numbers) | ((found.surprise > FLAGGED_ABOVE) & (found.surprise >= worst))
        distances = log_distances(np.where(hidden, expected, numbers), predicted.trained)
        remote, far = log_remoteness(distances, numbers.shape[1]), far_group(distances)
        numbers = np.where(np.isnan(numbers) | (proba > _REPAIRED_ABOVE), expected, numbers)
        reasons = NumberReasons(table, predicted, found, cases)
    junk = junk_proba(scrambled, remote, numbers.shape[1] + predicted.codes.shape[1], circles)
    every = np.ones(len(rows), bool)
    for place, column in enumerate(predicted.numeric):
        assert reasons
        estimate, mended = from_scale(column, expected[:, place]), cases.mended[:, place]
        exact = ~np.isnan(mended) & (column.kind != "levels")
        for source, own in reasons.sources(place).items():
            suspect = Suspect(
                column.name,
                reasons.of(place, own := np.flatnonzero(own)),
                np.where(exact, mended, estimate)[own],
                exact[own],
                cases.log_ratio[own, place],
                evident=cases.evident[own, place],
            )
            ledger.enter(source, Breaches(every, own, found.rate[place], [suspect]), 1 - junk[own])
        ledger.estimate(column.name, estimate)
    for place, column in enumerate(predicted.categorical):
        usual = predicted.original_codes[place][categories.expected[:, place]]
        reason = category_reason(predicted, place, usual)
        suspect = Suspect(column.name, reason, column.values_of(usual), exact=False, evident=0.0)
        ledger.enter("row", Breaches(every, rows, categories.proba[:, place], [suspect]), 1 - junk)
    codes = np.where(categories.proba > FLAGGED_ABOVE, categories.expected, predicted.codes)
    return RowModel(junk, far, lambda row: row_reason(predicted, row), numbers, codes)


def _log_scrambled(predicted: RowPredictions, found: Explanations, cases: NumberCases) -> Array:
    """A good row's likelihood is its visible cells' joint density, times that of each hidden cell by itself."""
    cells = predicted.cells
    assert cells
    z, judged, log_good = cells.z[:, cells.joint], cells.judged[:, cells.joint], cells.log_density
    if cells.screened:
        log_good = log_good + (found.log_density[:, cells.joint] * (cells.screened.hidden & judged)).sum(1)
    return log_scrambled_density(z, judged) - log_good - _LOG_RATIO_OF_A_SWAP * (cases.swapped_with >= 0).any(1)
