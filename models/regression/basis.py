"""The standardised basis, on which the default priors stand.

Columns that are uncorrelated and of unit size are the same whatever the predictors' origins and units. Independent
normal priors on them are Zellner's g-prior.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from inlier.models.aliases import Array

_DECILES_IN_SDS = 2.563
_FAR_IN_SPREADS = 4.0
_ROUNDING = 1e-11


class Basis(NamedTuple):
    columns: Array
    to_written: Array
    """Takes coefficients of these columns to those of the columns as they were written."""
    constant: Array
    """The coefficients that come nearest to 1 in every row."""
    redundant: Array
    """The columns that earlier ones add up to. The data say nothing of their coefficients."""


def standardised(x: Array, predictors: pd.DataFrame, count: int | None = None) -> Basis:
    """Gram–Schmidt on the first `count` columns. The others lose what those explain, and keep their coefficients."""
    size, weights = x.shape[1], _weights(predictors)
    count = size if count is None else count
    # The triangle has the columns' lengths and angles, in fewer rows.
    *triangle, constant = np.linalg.qr(np.column_stack([x, np.ones(len(x))]) * weights[:, None], mode="r").T
    directions, recipes, redundant = np.zeros((count, len(constant))), np.eye(size), np.zeros(size, bool)
    for place, column in enumerate(triangle):
        earlier, left = min(place, count), column
        for _ in range(2):  # The second pass removes the rounding errors of the first.
            shares = directions[:earlier] @ left
            left = left - shares @ directions[:earlier]
            recipes[place] -= shares @ recipes[:earlier]
        if place < count:
            redundant[place] = (length := np.linalg.norm(left)) <= _ROUNDING * np.linalg.norm(column)
            directions[place] = 0 if redundant[place] else left / length
            recipes[place] /= spread_of(x[:, place]) if redundant[place] else length
    return Basis(x @ recipes.T, recipes.T, directions @ constant, redundant)


def _weights(predictors: pd.DataFrame) -> Array:
    """Rows far out in a predictor count for less, or one mistyped cell would narrow the prior of its slope."""
    numbers = predictors.select_dtypes("number").to_numpy(float)
    distance = np.zeros(len(numbers))
    for column in numbers.T:
        centred = column - np.median(column)
        distance = np.maximum(distance, np.abs(centred) / spread_of(centred))
    weights = 1 / np.maximum(distance / _FAR_IN_SPREADS, 1) ** 2
    return weights / np.linalg.norm(weights)


def spread_of(values: Array) -> Array:
    """By column, the sd that the deciles imply. Where they are equal, as in a rare dummy, it is the plain sd."""
    low, high = np.quantile(values, [0.1, 0.9], axis=0)
    candidates = np.broadcast_arrays((high - low) / _DECILES_IN_SDS, values.std(axis=0), np.abs(high), 1.0)
    rounding = 1e-9 * np.maximum(np.abs(low), np.abs(high))
    return np.select([candidate > rounding for candidate in candidates], candidates, 1.0)
