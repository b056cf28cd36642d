"""Judge what no rule has: each cell against the rest of its row, and each row as a whole."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from inlier.auditing.cells.category_coin import category_posterior
from inlier.auditing.cells.junk_rows import junk_proba, log_distances
from inlier.auditing.cells.number_coin import Explanations, explain_numbers
from inlier.auditing.cells.row_reasons import NumberReasons, category_reason, row_reason
from inlier.auditing.cells.wrong_numbers import NumberCases, number_cases
from inlier.auditing.core.bayes_rule import FLAGGED_ABOVE, posterior_proba
from inlier.auditing.core.ledger import Ledger
from inlier.auditing.core.rule import Suspect
from inlier.auditing.core.scales import from_scale
from inlier.auditing.core.table import Field
from inlier.auditing.predictors.numbers import PredictedNumbers
from inlier.auditing.predictors.rows import RowPredictions
from inlier.auditing.predictors.screening import log_scrambled_density
from inlier.models.aliases import Array
from inlier.tables.schema import first_few

_REPAIRED_ABOVE = 0.25
"""A number is replaced before labels are predicted. Replacing a good one loses little, so the bar is low."""
_LEAST_NOTED, _NOTED_SHARE = 10, 0.05
_LOG_RATIO_OF_A_SWAP = 10.0
"""Against a junk row, whose cells would hardly fit each other's places."""


class RowModel(NamedTuple):
    junk: Array
    """Each row's probability."""
    reason: Callable[[int], str]
    numbers: Array
    codes: Array
    """Both are repaired, so that a bad cell does not make its label look wrong too."""
    notes: list[str]


def judge_rows(ledger: Ledger, predicted: RowPredictions, labels: Array | None) -> RowModel:
    """Enters the cells in the ledger. A cell is blamed only as far as its row is not junk."""
    table, cells, numbers = ledger.table, predicted.cells, predicted.numbers
    circles = [column.codes for column in table.of_kind("category", "code", "identifier", "text", "date")]
    circles += [codes for codes in (table.group.codes if table.group else None, labels) if codes is not None]
    categories, width, notes = category_posterior(predicted), numbers.shape[1] + predicted.codes.shape[1], []
    # The categorical columns' log ratios are not independent, so their sum is halved.
    scrambled = -categories.log_lift.sum(1) / 2
    if cells:
        found, expected = explain_numbers(cells, predicted.trained), cells.unwarped(cells.mean)
        cases = number_cases(predicted, found, circles)
        # A row is not remote for a cell or two that are surprising by themselves.
        worst = np.sort(found.surprise, axis=1)[:, -min(2, numbers.shape[1]), None]
        hidden = np.isnan(numbers) | ((found.surprise > FLAGGED_ABOVE) & (found.surprise >= worst))
        sound = np.column_stack([ledger.sound[column.name] for column in predicted.numeric])
        distances = log_distances(np.where(hidden, expected, numbers), predicted.trained)
        junk = junk_proba(scrambled + _log_scrambled(cells, found, cases), distances, width, circles)
        junk *= ~sound[np.arange(len(table)), found.surprise.argmax(1)]  # Its oddest cell is confirmed.
        _enter_numbers(ledger, predicted, found, cases, expected, 1 - junk)
        proba = posterior_proba(found.rate, cases.log_ratio) * ~sound
        categories = categories._replace(proba=categories.proba * _on_sound_numbers(predicted, proba))
        numbers = np.where(np.isnan(numbers) | (proba > _REPAIRED_ABOVE), expected, numbers)
        excused = ((found.surprise > FLAGGED_ABOVE) & (proba <= FLAGGED_ABOVE))[table.start :]
        notes = _notes(predicted.numeric, excused)
    else:
        junk = junk_proba(scrambled, None, width, circles)
    for place, column in enumerate(predicted.categorical):
        usual = predicted.original_codes[place][categories.expected[:, place]]
        reason = category_reason(predicted, place, usual)
        suspect = Suspect(column.name, reason, column.values_of(usual), exact=False, evident=0.0)
        ledger.enter("row", np.arange(len(table)), categories.proba[:, place], suspect, 1 - junk)
    codes = np.where(categories.proba > FLAGGED_ABOVE, categories.expected, predicted.codes)
    return RowModel(junk, partial(row_reason, predicted), numbers, codes, notes)


def _on_sound_numbers(predicted: RowPredictions, wrong: Array) -> Array:
    """For each categorical cell, the probability that the number which tells most about it is there, and right."""
    sound, first_number = np.ones(predicted.codes.shape), predicted.codes.shape[1]
    for forest in predicted.forests:
        if (at := forest.leading[0] - first_number) >= 0:
            sound[:, forest.place] = (1 - wrong[:, at]) * ~np.isnan(predicted.numbers[:, at])
    return sound


def _log_scrambled(cells: PredictedNumbers, found: Explanations, cases: NumberCases) -> Array:
    """A good row's likelihood is its visible cells' joint density, times that of each hidden cell by itself."""
    z, judged, log_good = cells.z[:, cells.joint], cells.judged[:, cells.joint], cells.log_density
    if cells.screened:
        log_good = log_good + (found.log_density[:, cells.joint] * (cells.screened.hidden & judged)).sum(1)
    return log_scrambled_density(z, judged) - log_good - _LOG_RATIO_OF_A_SWAP * (cases.swapped_with >= 0).any(1)


def _enter_numbers(
    ledger: Ledger, predicted: RowPredictions, found: Explanations, cases: NumberCases, expected: Array, sound: Array
) -> None:
    """`sound` is each row's probability of not being junk."""
    reasons = NumberReasons(ledger.table, predicted, found, cases)
    for place, column in enumerate(predicted.numeric):
        estimate, mended = from_scale(column, expected[:, place]), cases.mended[:, place]
        for source, rows in reasons.sources(place).items():
            # A value with more places than the column has would have to be rounded, so a digit is wrong as well.
            steps = mended[rows] / (column.step or np.inf)
            suspect = Suspect(
                column.name,
                reasons.of(place, rows),
                np.where(np.isnan(steps), estimate[rows], mended[rows]),
                np.abs(steps - steps.round()) < 1e-4,
                cases.log_ratio[rows, place],
                evident=cases.evident[rows, place],
            )
            ledger.enter(source, rows, found.rate[place], suspect, sound[rows])
        ledger.estimate(column.name, estimate)


def _notes(numeric: list[Field], excused: Array) -> list[str]:
    """On the columns with many surprises that are taken to be true."""
    counts = excused.sum(0)
    many = [numeric[at].name for at in np.flatnonzero(counts >= max(_LEAST_NOTED, _NOTED_SHARE * len(excused)))]
    note = f"Many values of {first_few(many)} lie apart from the rest, as a real group would, and are not flagged."
    return [note] if many else []
