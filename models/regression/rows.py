"""The rows of a table that a regression can use, as numbers and labels."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from inlier.models.aliases import Array


@dataclass(frozen=True)
class UsableRows:
    positions: Array
    """In the table."""
    predictors: pd.DataFrame
    """Under their names in the model, on the table's index."""
    y: Any = None
    """Numbers, or the codes of classes. None for rows that are only to be predicted."""
    stray: Any = None
    """Where `y` is a value that the family cannot produce."""
    trials: Any = None
    censoring: Any = None
    """−1, 0 or 1: the true response is at most, just, or at least `y`."""
    weights: Any = None
    """How many rows each stands for."""
    errors: Any = None
    """The responses' known standard errors."""
    groups: Any = None
    sources: Any = None
    """Labels, for `groups` and `rate_by`."""

    @property
    def limits(self) -> tuple[Array, Array]:
        """Where each response is censored, below and above."""
        return np.where(self.censoring < 0, self.y, -np.inf), np.where(self.censoring > 0, self.y, np.inf)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, chosen: Any) -> Self:
        parts = {name: part for name, part in vars(self).items() if part is not None}
        return replace(self, **{name: getattr(part, "iloc", part)[chosen] for name, part in parts.items()})
