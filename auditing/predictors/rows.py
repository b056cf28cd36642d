"""Predict each cell of a table from the rest of its row, and from its series."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from inlier.auditing.core.scales import to_scale
from inlier.auditing.core.table import MEASURES, Field, Table
from inlier.auditing.predictors.categories import PredictedCategories, predict_categories
from inlier.auditing.predictors.neighbours import nearest_rows
from inlier.auditing.predictors.numbers import NumberPredictor, PredictedNumbers
from inlier.auditing.predictors.series import Series
from inlier.auditing.predictors.structural_cells import find_structural_cells
from inlier.models.aliases import Array

MOST_CATEGORIES = 1_000
_ROWS = 6_000
"""That the models of numbers learn from. More would cost time and barely move a covariance."""
_COMMON_BLANKS = 0.05
"""A column with more has enough of them to be learned as a category."""


class RowPredictions(NamedTuple):
    numeric: list[Field]
    categorical: list[Field]
    numbers: Array
    """NaN where missing."""
    codes: Array
    """Numbered from 0 without gaps, and −1 where missing."""
    original_codes: list[Array]
    """For each categorical column, its field's code by that number."""
    trained: Array
    cells: PredictedNumbers | None
    forests: list[PredictedCategories]


def _is_category(column: Field) -> bool:
    present = column.codes[column.codes >= 0]
    used = int(np.count_nonzero(np.bincount(present)))
    return 1 <= used <= MOST_CATEGORIES and (column.kind == "category" or used <= len(present) / 2)


def predict_rows(
    table: Table, rng: np.random.Generator, step: Callable[[str], None], grow: bool = True
) -> RowPredictions:
    free = [column for column in table.fields.values() if column.name not in table.derived | table.moved]
    numeric = [column for column in free if column.kind in MEASURES and (~np.isnan(column.x[table.learned])).any()]
    categorical = [column for column in free if column.kind in ("category", "code") and _is_category(column)]
    numbers = np.array([to_scale(column, column.x) for column in numeric]).reshape(-1, len(table)).T
    compact = [pd.factorize(np.where(column.codes < 0, np.nan, column.codes)) for column in categorical]
    codes = np.array([own for own, _ in compact], int).reshape(-1, len(table)).T
    trained = np.sort(rng.permutation(np.flatnonzero(table.learned))[: max(_ROWS, 20 * len(numeric))])
    step("screening the numbers")
    structural = find_structural_cells(numbers, codes)
    predictor = NumberPredictor(numbers, structural, table.learned, trained) if numeric else None
    tidy, written = predictor.tidied() if predictor else (numbers, numbers)
    written, filled = np.where(np.isnan(numbers), tidy, written), _filled(codes, tidy, trained)
    wanted = np.array([grow and column.name not in table.determined for column in categorical], bool)
    forests, cells = predict_categories(codes, filled, tidy, written, wanted, table.learned, rng, step), None
    if predictor:
        step("predicting the numbers")
        for forest in forests:  # A wrong category would make the numbers look wrong too.
            doubted = np.flatnonzero(forest.present)[forest.is_contradicted]
            filled[doubted, forest.place] = forest.expected[forest.is_contradicted]
        cells = predictor.predict(filled, rng)
        if series := Series.of(table):
            varies = [column.name not in table.determined and column is not table.time for column in numeric]
            cells = cells.along(series, np.array(varies), table.learned)
        if table.time in numeric:  # The time of a measurement is set by design, so nothing predicts it.
            cells.mean[:, numeric.index(table.time)], cells.variance[:, numeric.index(table.time)] = 0, 1
    originals = [np.append(own, -1).astype(int) for _, own in compact]
    return RowPredictions(numeric, categorical, numbers, codes, originals, trained, cells, forests)


def _filled(codes: Array, z: Array, trained: Array) -> Array:
    """A missing cell is no evidence, so a rare blank takes the category of the row that is most like its own."""
    filled = codes.copy()
    for place in np.flatnonzero((codes < 0).any(0) & ((codes < 0).mean(0) < _COMMON_BLANKS)):
        rows = np.flatnonzero(codes[:, place] < 0)
        nearest = nearest_rows(z, np.delete(codes, place, axis=1), rows, trained[:: len(trained) // 2_000 + 1], 1)
        filled[rows, place] = codes[nearest[:, 0], place]
    return filled
