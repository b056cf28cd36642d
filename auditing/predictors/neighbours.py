"""The rows that are most like a given one."""

from typing import Any

import numpy as np

from inlier.models.aliases import Array

_MOST_COLUMNS, _AT_ONCE, _FARTHEST = 30, 500, 4.0


def nearest_rows(z: Array, codes: Array, rows: Array, among: Array, count: int, columns: Any = ...) -> Array:
    """For each of `rows`, `count` others. `z` are standard scores, and another category counts as 1.4 of those."""

    def placed(rows: Array) -> Array:
        return z[rows][:, columns][:, :_MOST_COLUMNS].clip(-_FARTHEST, _FARTHEST).astype(np.float32)

    points, nearest = placed(among), []
    for part in np.array_split(rows, len(rows) // _AT_ONCE + 1):
        distance = (points**2).sum(1) - 2 * placed(part) @ points.T
        for column in codes.T[:_MOST_COLUMNS]:
            distance += np.float32(2) * (column[part, None] != column[among])
        distance[part[:, None] == among] = np.inf
        nearest.append(among[np.argpartition(distance, count - 1, axis=1)[:, :count]])
    return np.concatenate(nearest)
