"""The rows that a story explains."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from inlier.models.aliases import Array


@dataclass(frozen=True, eq=False)
class Data:
    x: Any
    """The encoded columns, dense or sparse."""
    y: Array | None = None
    """The labels or responses."""
    weights: Array | None = None
    """Frequency weights: in the likelihood, a row of weight 3 counts as three such rows. None counts each once.

    What is reported by row, such as its log-likelihood or its outlier probability, is that of one of the three.
    """

    def __post_init__(self) -> None:
        weights = self.weights
        if weights is not None and not (
            weights.shape == (len(self),) and (np.isfinite(weights) & (weights >= 0)).all()
        ):
            raise ValueError(f"The weights must be {len(self):,} finite numbers, one a row, and none negative.")

    def __len__(self) -> int:
        return int(self.x.shape[0])

    def __getitem__(self, rows: slice | Array) -> "Data":
        return Data(self.x[rows], *(None if own is None else own[rows] for own in (self.y, self.weights)))

    def followed_by(self, other: "Data") -> "Data":
        """The rows of two dense chunks of one table."""
        pairs = (self.y, other.y), (self.weights, other.weights)
        joined = (None if first is None or second is None else np.append(first, second) for first, second in pairs)
        return Data(np.vstack([self.x, other.x]), *joined)


def weighted(values: Array, weights: Array | None) -> Array:
    """`values` has the rows on its last axis."""
    return values if weights is None else values * weights
